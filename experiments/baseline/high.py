"""The high-threshold ACSS, for k > t + 1.

The t + 1 honest members behind a delivery are too few to rebuild a victim's share. So there must be
no victims: every member checks everybody's ciphertext, at the price of n^2 Paillier proofs each.

A dealing is V_0..V_n, where V_j = p(j)H, and then for each member p(j), verifiably encrypted.
"""

from collections.abc import Callable, Sequence

from adkg.crypto import InvalidData, digest, verify_degree
from experiments.baseline import paillier
from experiments.baseline.fouque_stern import ENCRYPTION_SIZE, Encryption, Statement, decrypt
from experiments.baseline.group import split
from experiments.baseline.scheme import Dealing, Scheme, Share


class HighThreshold(Scheme):
    def dealing_size(self, dealer: int) -> int:
        return (self.n + 1) * self.group.point_size + self.n * ENCRYPTION_SIZE

    def encode(self, polynomial: Sequence[int], shares: dict[int, int]) -> bytes:
        values = polynomial[0], *self.shares_of(polynomial).values()
        commitment = [self.group.times(value, self.group.H) for value in values]
        encryptions = (
            self.statement(self.me, j, commitment[j]).encrypt(share, self._seed).encode()
            for j, share in shares.items()
        )
        return b"".join((*commitment, *encryptions))

    def receive_dealing(self, dealer: int, payload: bytes) -> tuple[Dealing, Share]:
        dealing = self._parse(dealer, payload, self.n + 1)
        try:
            verify_degree(self.group.curve, dealing.commitment, self.k)
        except InvalidData:
            raise InvalidData("the commitment is not to a polynomial of degree k - 1") from None
        encryptions = list(map(Encryption.decode, split(dealing.rest, ENCRYPTION_SIZE)))
        for j, encryption in enumerate(encryptions, 1):
            self.statement(dealer, j, dealing.commitment[j]).verify(encryption)
        share = decrypt(self.group, paillier.key_of(self.me), encryptions[self.me - 1])
        return dealing, Share(share)

    def verify_complaint(self, dealing: Dealing, victim: int, complaint: bytes) -> None:
        raise InvalidData("every share of it is proven good")

    def summed(self, dealings: Sequence[Dealing]) -> Callable[[int], bytes]:
        return lambda member: self.group.add(dealing.commitment[member] for dealing in dealings)

    def statement(self, dealer: int, member: int, commitment: bytes) -> Statement:
        context = digest("baseline-share", self.sid, dealer, member)
        return Statement(self.group, context, paillier.key_of(member).public, commitment)
