"""A ceremony under way: the true bytes, and how far each member can have come by the log."""

from .ceremony import Ceremony
from .coin import Coin
from .dealing import Dealing
from .derivation import Derivation
from .dispersal import Dispersal
from .hashes import H
from .log import Log
from .refusal import require

DEALINGS, PROPOSALS = 0, 1


class Run:
    def __init__(self, c: Ceremony) -> None:
        self.c, self.log = c, Log(c)
        self.dealings = {d: Dealing(c, d) for d in sorted(c.dealers)}
        self.dispersals = {d: Dispersal(x) for d, x in self.dealings.items() if c.file.dispersal}
        self.payloads = {
            (DEALINGS, d): self.dispersals[d].payload() if c.file.dispersal else dealing.whole()
            for d, dealing in self.dealings.items()
        }
        self.good_shares = {
            (j, d) for j in c.members for d, x in self.dealings.items() if x.opens_well(j)
        }
        self.proposals: dict[int, list[int]] = {}
        self.estimates: set[tuple[int, int, int, int]] = set()
        """By member, instance, round and step, the ESTs that rule R1 does not explain."""
        self.echoes_owed: set[tuple[int, int, int]] = set()
        """By member, topic and instance, the ECHOs that an empty READY has gone ahead of."""
        self.coins_needed: set[tuple[int, int]] = set()
        self.derivation: Derivation | None = None

    def instances(self, topic: int) -> int:
        return self.c.dealing_count if topic == DEALINGS else self.c.t + 1

    def payload(self, topic: int, instance: int) -> bytes:
        require((topic, instance) in self.payloads, f"nobody has led instance {instance}")
        return self.payloads[topic, instance]

    def digest(self, topic: int, instance: int) -> bytes:
        payload = self.payload(topic, instance)
        if topic == PROPOSALS and not self.c.file.coin:
            return payload
        return H("rbc", self.c.sid, topic, instance, payload)

    def coin_dealings(self, instance: int) -> list[Dealing]:
        require(instance in self.proposals, f"there is no proposal {instance}")
        return [self.dealings[d] for d in self.proposals[instance][: self.c.t + 1]]

    def coin(self, instance: int, round: int) -> Coin:
        return Coin(self.c, self.coin_dealings(instance), instance, round)

    def derive(self, T: list[int]) -> Derivation:
        self.derivation = self.derivation or Derivation(self.c, {d: self.dealings[d] for d in T})
        require(self.derivation.T == T, "two members have different T")
        return self.derivation

    def has_propose(self, j: int, topic: int, instance: int) -> bool:
        leader = self.c.dealers.get(instance, 0) if topic == DEALINGS else instance
        return self.log.has(j, leader, "PROPOSE", topic, instance)

    def is_fixed(self, j: int, topic: int, instance: int) -> bool:
        """A.4."""
        return self.log.count(j, "READY", topic, instance) > 2 * self.c.t

    def has_delivered(self, j: int, topic: int, instance: int) -> bool:
        """A.5 and A.10."""
        fragments = self.log.senders(j, "MINE", topic, instance)
        if self.log.count(j, "YOURS", topic, instance, j) > self.c.t:
            fragments.add(j)
        has_payload = self.has_propose(j, topic, instance) or len(fragments) > self.c.t
        return has_payload and self.is_fixed(j, topic, instance)

    def was_sent_piece(self, j: int, d: int) -> bool:
        dealer = self.c.dealers[d]
        return j == dealer or self.log.has(j, dealer, "PIECE", d)

    def finds_roots_differ(self, j: int, d: int) -> bool | None:
        """J.5, or None without t + 1 fragments."""
        senders = self.log.senders(j, "FRAGMENT", d) | ({j} if self.was_sent_piece(j, d) else set())
        return self.dispersals[d].roots_differ(senders) if len(senders) > self.c.t else None

    def has_ciphertext(self, j: int, d: int) -> bool:
        """Once it has the payload. With dispersal, that takes a piece under the root."""
        if not self.c.file.dispersal or self.was_sent_piece(j, d):
            return True
        return self.finds_roots_differ(j, d) is False

    def is_complete(self, j: int, d: int) -> bool:
        """B.6, B.10, J.3 and J.6."""
        if not self.has_delivered(j, DEALINGS, d):
            return False
        if (j, d) in self.good_shares and (j <= self.c.t + 1 or self.has_ciphertext(j, d)):
            return True
        return self.log.count(j, "HELP", d, j) > self.c.t

    def finds_valid(self, j: int, instance: int) -> bool:
        """D.2. The proposal's size was checked when it was sent."""
        return all(self.is_complete(j, d) for d in self.proposals[instance])

    def can_input_1(self, j: int, instance: int) -> bool:
        """D.3."""
        return self.has_delivered(j, PROPOSALS, instance) and self.finds_valid(j, instance)
