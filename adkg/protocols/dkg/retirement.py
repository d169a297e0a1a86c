"""Stopping, and what is owed afterwards (section G).

A member with output may not just leave: slower ones may need its votes. Nor may it stay, since any
t + 1 members' ACSS shares give the whole key. So it retires once t + 1 honest members are known to
have sent everybody a RANDEX and to hold the outcome, which is all that a latecomer needs.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator

from adkg.crypto import Held, InvalidData, Secret, point_size, verify_signature
from adkg.protocols.dkg.events import Confirmed, Departed, Farewell, Output
from adkg.protocols.dkg.outcome import Outcome, keeps_the_keys, most_vectors_size, outcome_digest
from adkg.protocols.dkg.sampling import RANDEX_SIZE, Randex
from adkg.protocols.runtime.committee import Committee
from adkg.protocols.runtime.directory import Awaited
from adkg.protocols.runtime.events import Entered, Fault, Phase
from adkg.protocols.runtime.message import (
    DIGEST_SIZE,
    MAX_SHORT,
    SIGNATURE_SIZE,
    Digest,
    Message,
    Pair,
)
from adkg.protocols.runtime.node import Node

_REPEATS = 8
"""After a restart a member says its closing messages again. They are the same, but may share their
frame with others, in fewer ways than this."""


class Confirm(Message, frozen=True, tag=13):
    """The sender has stored its share, and signs the outcome's digest."""

    signature: Pair


class Done(Message, frozen=True, tag=14):
    """The sender has this outcome, and has sent RANDEX to all."""

    digest: Digest


class Retire(Message, frozen=True, tag=15):
    """The sender knows that every honest member can finish."""


class Retired(Message, frozen=True, tag=16):
    """The sender has erased its ceremony secrets, and needs nothing more."""


class Fetch(Message, frozen=True, tag=17):
    """Asks for the OUTCOME."""


class Retirement:
    def __init__(self, node: Node, committee: Committee, identity: Secret) -> None:
        self.outcome: Outcome | None = None
        self._node = node
        self._committee = committee
        self._identity = identity
        self._changed = node.signal()
        self._digest = b""
        self._owed: dict[int, bytes] | None = None
        """The RANDEX ciphertexts, once this member has sent DONE."""
        self._dones: dict[int, bytes] = {}
        self._done_counts = Counter[bytes]()
        self._retires: set[int] = set()
        self._has_sent_retire = False
        self._signatures: dict[int, bytes] = {}
        self._confirmed: set[int] = set()
        self._departed: set[int] = set()
        self._departed_guests: set[int] = set()
        self._fetchers: list[int] = []
        self._asked: set[int] = set()
        self._offers: dict[int, bytes] = {}
        """The digest of the outcome with which each member has answered FETCH."""
        self._offered: dict[bytes, Outcome] = {}
        """Those outcomes by digest, but for any that were known to be wrong when they came."""
        self._points_size = committee.batch * (node.n + 1) * point_size(committee.curve)

        node.on(Done, self._on_done, count=_REPEATS, size=DIGEST_SIZE)
        node.on(Retire, self._on_retire, count=_REPEATS)
        node.on(Confirm, self._on_confirm, count=_REPEATS, size=SIGNATURE_SIZE)
        node.on(Retired, self._on_retired, count=_REPEATS, guests=True)
        node.on(Fetch, self._on_fetch, count=_REPEATS, guests=True)
        node.on(Outcome, self._on_outcome, count=0, is_due=self._is_awaited)
        node.allow(count=_REPEATS, size=committee.batch * RANDEX_SIZE)
        node.explain_with(self._awaited)

    def output(self, outcome: Outcome, share: Held | None) -> None:
        """The node stores the share before this step's messages leave, CONFIRM among them."""
        if not keeps_the_keys(outcome, self._committee):
            raise AssertionError("the public key has changed")  # It must hold under -O too.
        if self.outcome is None:
            self._node.emit(Output(outcome, share))
            self._node.emit(Entered(Phase.RETIRING))
            self._adopt(outcome, confirm=share is not None)

    def recall(self, outcome: Outcome) -> None:
        """Take up an output that an earlier run has stored."""
        self._node.emit(Entered(Phase.RETIRING))
        self._adopt(outcome, confirm=True)

    def done(self, randex: dict[int, bytes]) -> None:
        """Rule 1: only with output, and with RANDEX sent to everyone."""
        self._owed = randex
        self._node.announce(Done(self._digest))

    async def fetch(self, on_falling_behind: Callable[[], None] = lambda: None) -> Outcome | None:
        """Rule 4: the outcome that t + 1 members vouch for. None if this one gets there first."""
        node = self._node
        changed = self._changed
        vouched = await changed.until(self._vouched)
        await changed.briefly(lambda: self.outcome)
        if self.outcome is None and node.me in node.members:
            node.emit(Entered(Phase.CATCHING_UP))
            on_falling_behind()

        def next_source() -> int | None:
            sources = (member for member, named in self._dones.items() if named == vouched)
            return next((member for member in sources if member not in self._asked), None)

        def found() -> Outcome | None:
            return self.outcome or self._offered.get(vouched)

        # An outcome is large, so ask one member at a time. Late answers still count.
        while not (outcome := found()):
            if source := next_source():
                self._ask(source)
                await changed.briefly(found)
            else:
                await changed.until(lambda: bool(found() or next_source()))
        for sender, named in self._offers.items():
            if named != vouched:
                reason = "it sent another outcome than the one that t + 1 members vouch for"
                node.blame(sender, Fault.BAD_OUTCOME, reason, named)
        return None if self.outcome else outcome

    async def signed_off(self) -> Outcome:
        """The outcome, once t + 1 signatures make its record verifiable."""
        t = self._node.t
        return await self._changed.until(lambda: self.outcome if len(self._confirmed) > t else None)

    async def may_retire(self) -> Outcome:
        """Rule 3. Of 2t + 1 RETIRE, t + 1 are honest, so every member will join and retire too.

        Of t + 1 RETIRED one is honest, and shows the same to a latecomer who meets no more members.
        """
        t = self._node.t
        await self._changed.until(lambda: len(self._retires) > 2 * t or self._retired_members() > t)
        self._send_retire()
        return await self.signed_off()

    def retire(self) -> None:
        """Stop everything but the service to latecomers. The caller erases its secrets."""
        node = self._node
        node.stop_all_but(Confirm, Retired, Fetch)
        served = {*self._confirmed, *self._committee.absent}
        owed = {j: pair for j, pair in (self._owed or {}).items() if j not in served}
        node.emit(Farewell(done=self._owed is not None, randex=owed))
        node.emit(Entered(Phase.RETIRED))
        node.announce(Retired())

    def resume(
        self,
        outcome: Outcome,
        farewell: Farewell,
        confirmed: Iterable[int],
        departed: Iterable[int],
    ) -> None:
        """Say again, after a restart, all that a retired member still owes."""
        node = self._node
        node.stop_all_but(Confirm, Retired, Fetch)
        node.emit(Entered(Phase.RETIRED))
        self._confirmed.update(confirmed)
        self._departed.update(departed)
        self._adopt(outcome, confirm=node.me in node.members)
        for member, ciphertext in farewell.randex.items():
            node.send(member, Randex(ciphertext))
        if farewell.done:
            node.announce(Done(self._digest))
        node.announce(Retire())
        node.announce(Retired())

    async def all_departed(self) -> None:
        """Until nobody that this one can hear has anything left to ask for."""
        others = {self._node.me, *self._committee.peers_of(self._node.me)}
        holders = self._node.n - len(self._committee.absent)
        await self._changed.until(
            lambda: len(self._confirmed) == holders and others <= self._departed
        )

    def _awaited(self) -> Iterator[Awaited]:
        node = self._node
        n, t = node.n, node.t
        if self.outcome is None:
            if asked := self._asked - self._offers.keys():
                yield node.awaiting("OUTCOME", count=1, among=sorted(asked))
        elif not self._has_sent_retire:
            missing = n - t - self._done_counts[self._digest]
            yield node.awaiting("DONE", count=missing, heard=self._dones)
        elif len(self._retires) <= 2 * t and self._retired_members() <= t:
            yield node.awaiting("RETIRE", count=2 * t + 1 - len(self._retires), heard=self._retires)
        elif len(self._confirmed) <= t:
            missing = t + 1 - len(self._confirmed)
            yield node.awaiting("CONFIRM", count=missing, heard=self._signatures)

    def _retired_members(self) -> int:
        """Guests are in no quorum."""
        return len(self._departed) - len(self._departed_guests)

    def _ask(self, source: int) -> None:
        self._asked.add(source)
        size = MAX_SHORT + most_vectors_size(self._committee) + self._points_size
        self._node.allow(count=2, size=size, peer=source)  # It may answer again after a restart.
        self._node.reconsider(Outcome)
        self._node.send(source, Fetch())

    def _is_awaited(self, sender: int, _: Outcome) -> bool:
        """One that comes unasked answers a FETCH from before this member lost its journal."""
        return self.outcome is None and sender in self._asked and sender not in self._offers

    def _adopt(self, outcome: Outcome, confirm: bool) -> None:
        self.outcome = outcome
        self._digest = outcome_digest(self._committee, outcome)
        if confirm:
            self._node.announce(Confirm(self._identity.sign(self._digest)))
        for member in self._signatures:
            self._check_signature(member)
        for member in self._fetchers:
            self._node.send(member, outcome)
        self._changed.notify()

    def _vouched(self) -> bytes | None:
        counts = self._done_counts.items()
        return next((named for named, count in counts if count > self._node.t), None)

    def _send_retire(self) -> None:
        if not self._has_sent_retire:
            self._has_sent_retire = True
            self._node.announce(Retire())

    def _check_signature(self, member: int) -> None:
        if member in self._confirmed:
            return
        signature = self._signatures[member]
        try:
            verify_signature(self._committee.identity_keys[member - 1], self._digest, signature)
        except InvalidData:
            reason = "its CONFIRM is not its signature on the agreed outcome"
            self._node.blame(member, Fault.BAD_SIGNATURE, reason, signature)
        else:
            self._confirmed.add(member)
            self._node.emit(Confirmed(member, signature))
            self._changed.notify()

    def _on_done(self, sender: int, message: Done) -> None:
        if self._node.keep_first(self._dones, sender, message.digest, "DONE"):
            self._done_counts[message.digest] += 1
            if self._done_counts[message.digest] >= self._node.n - self._node.t:  # Rule 2.
                self._send_retire()
            self._changed.notify()

    def _on_retire(self, sender: int, _: Retire) -> None:
        self._retires.add(sender)
        if len(self._retires) > self._node.t:  # Rule 2.
            self._send_retire()
        self._changed.notify()

    def _on_confirm(self, sender: int, message: Confirm) -> None:
        is_new = self._node.keep_first(self._signatures, sender, message.signature, "CONFIRM")
        if is_new and self.outcome:
            self._check_signature(sender)

    def _on_retired(self, sender: int, _: Retired) -> None:
        if sender not in self._departed:
            self._departed.add(sender)
            if sender > self._node.n:
                self._departed_guests.add(sender)
            self._node.emit(Departed(sender))
            self._changed.notify()

    def _on_fetch(self, sender: int, _: Fetch) -> None:
        if sender not in self._fetchers:
            self._fetchers.append(sender)
            if self.outcome:
                self._node.send(sender, self.outcome)

    def _on_outcome(self, sender: int, outcome: Outcome) -> None:
        most_vectors = most_vectors_size(self._committee)
        if len(outcome.vectors) > most_vectors or len(outcome.points) > self._points_size:
            raise InvalidData("it is longer than any outcome")
        if not keeps_the_keys(outcome, self._committee):
            raise InvalidData("it is of another key")
        if self.outcome is None and sender not in self._offers:
            named = outcome_digest(self._committee, outcome)
            self._offers[sender] = named
            if self._vouched() in (None, named):
                self._offered[named] = outcome
            self._changed.notify()
