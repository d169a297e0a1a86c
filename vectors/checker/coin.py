"""One coin of one agreement: "Coins"."""

from . import proofs
from .ceremony import Ceremony
from .dealing import Dealing
from .hashes import W, secret
from .polynomials import weights_at


class Coin:
    def __init__(self, c: Ceremony, dealings: list[Dealing], instance: int, round: int) -> None:
        """`dealings` are the t + 1 lowest of the instance's proposal."""
        self.c, self.dealings, self.name = c, dealings, (c.sid, instance, round)
        self.P = c.group.curve(b"adkg-v1-coin", W("coin", *self.name))

    def _key(self, j: int) -> int:
        return sum(dealing.sharing.share(j)[-1] for dealing in self.dealings) % self.c.q

    def share(self, j: int) -> bytes:
        group, kappa = self.c.group, self._key(j)
        committed = group.add(*(dealing.committed_coin(j) for dealing in self.dealings))
        images = [committed, group.mul(kappa, self.P)]
        context = ("coin-proof", *self.name, j)
        statement = proofs.Statement(group, context, [group.G, self.P], images)
        proof = proofs.prove(statement, self.c.seeds[j], kappa)
        proofs.verify(statement, proof)
        return images[1] + proof

    def value(self, senders: set[int]) -> bytes:
        """From the shares of t + 1 of these senders."""
        group, chosen = self.c.group, sorted(senders)[: self.c.t + 1]
        shares = [group.mul(self._key(j), self.P) for j in chosen]
        return secret("coin-bit", *self.name, group.combine(weights_at(0, chosen, group.q), shares))
