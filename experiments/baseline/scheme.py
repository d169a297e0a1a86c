"""What the two forms of secret sharing have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import cast

from msgspec import Struct

from adkg.crypto import InvalidData, Party, Secret, digest
from adkg.protocols.runtime.committee import Committee
from experiments.baseline.group import group_of, hash_below, split
from experiments.baseline.polynomials import evaluate


class Dealing(Struct, frozen=True):
    """A dealing that has passed the public checks."""

    dealer: int
    commitment: list[bytes]
    rest: bytes
    """The encrypted shares, and their proofs."""


class Share(Struct, frozen=True):
    """Boxed, because `Sharings` tests a share for truth, and a faulty dealer may deal 0."""

    value: int


class Scheme(ABC):
    """One member's computations: the methods of `Party` that `Sharings` calls."""

    keys = 1

    def __init__(self, committee: Committee, me: int, seed: Secret) -> None:
        self.n = committee.n
        self.t = committee.t
        self.k = committee.k
        self.me = me
        self.sid = committee.sid
        self.group = group_of(committee.curve)
        self.members = range(1, self.n + 1)
        self._seed = digest("baseline-seed", self.sid, me, seed.reveal())

    def as_party(self) -> Party:
        """`Party` is the extension's, and cannot be subclassed."""
        return cast(Party, self)

    def randomness(self, label: str) -> Secret:
        return Secret.from_bytes(digest("baseline-randomness", self._seed, label))

    def deal(self, given: Sequence[bytes] = ()) -> bytes:
        """A dealing of a random secret: no other is ever `given`."""
        polynomial = self.polynomial()
        return self.encode(polynomial, self.shares_of(polynomial))

    def polynomial(self) -> list[int]:
        return [hash_below(self.group.order, "coefficient", self._seed, i) for i in range(self.k)]

    def shares_of(self, polynomial: Sequence[int]) -> dict[int, int]:
        return {j: evaluate(polynomial, j, self.group.order) for j in self.members}

    def help(self, dealing: Dealing, share: Share, victim: int) -> bytes:
        """The links are confidential, so the share goes as it is."""
        return self.group.encode(share.value)

    def receive_dealings(
        self, payloads: dict[int, bytes]
    ) -> dict[int, tuple[Dealing, Share | None] | str]:
        """Each is checked alone. One that fails a public check gets the reason."""
        verdicts: dict[int, tuple[Dealing, Share | None] | str] = {}
        for dealer, payload in payloads.items():
            try:
                verdicts[dealer] = self.receive_dealing(dealer, payload)
            except InvalidData as error:
                verdicts[dealer] = str(error)
        return verdicts

    @abstractmethod
    def dealing_size(self, dealer: int) -> int: ...

    @abstractmethod
    def encode(self, polynomial: Sequence[int], shares: dict[int, int]) -> bytes:
        """Commit to the polynomial, and encrypt the shares."""

    @abstractmethod
    def receive_dealing(self, dealer: int, payload: bytes) -> tuple[Dealing, Share | None]:
        """Raise if a public check fails. The share is None if it is not good."""

    @abstractmethod
    def verify_complaint(self, dealing: Dealing, victim: int, complaint: bytes) -> None: ...

    @abstractmethod
    def summed(self, dealings: Sequence[Dealing]) -> Callable[[int], bytes]:
        """For any member, the commitment to the sum of its shares."""

    def _parse(self, dealer: int, payload: bytes, points: int) -> Dealing:
        if len(payload) != self.dealing_size(dealer):
            raise InvalidData("the length is wrong")
        end = points * self.group.point_size
        return Dealing(dealer, split(payload[:end], self.group.point_size), payload[end:])
