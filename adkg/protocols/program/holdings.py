"""What one member's blocks share: its secrets, and the means to erase all that comes of them."""

from collections.abc import Sequence

from msgspec.structs import replace

from adkg.crypto import Party, Secret, digest
from adkg.protocols.mpc.shared import Field
from adkg.protocols.program.randomness import HashedRandom
from adkg.protocols.runtime.committee import INPUT, INTEGERS, Committee
from adkg.protocols.runtime.message import Path


class Holdings:
    def __init__(
        self, committee: Committee, me: int, seed: Secret, test_seed: int | None = None
    ) -> None:
        """`seed` is behind the member's card. A `test_seed` takes its place in `random`."""
        self.field = Field(committee.curve)
        self.committee = committee
        self._me = me
        self._seed = seed
        self._test_seed = test_seed
        self._parties: list[Party] = []
        self._secrets: list[Secret] = []

    def for_sharing(self, sid: bytes, count: int) -> Committee:
        k = self.committee.t + 1
        committee = replace(self.committee, domain=INTEGERS, dispersal=False)
        return replace(committee, sid=sid, k=k, operation=INPUT, batch=count)

    def party(self, committee: Committee, values: Sequence[bytes] = ()) -> Party:
        """A dealer's randomness covers its `values`, so that it never masks two sets alike."""
        salt = self.keep(Secret.from_bytes(digest("values", *values))) if values else None
        party = committee.party(self._me, self._seed, salt)
        self._parties.append(party)
        return party

    def secret(self, sid: bytes, label: str) -> Secret:
        """Known to this member alone, and the same after a restart."""
        party = self.committee.party(self._me, self._seed)
        secret = self.keep(party.randomness(f"{label} {sid.hex()}"))
        party.erase()
        return secret

    def random(self, sid: bytes, path: Path) -> HashedRandom:
        if self._test_seed is not None:
            return HashedRandom(digest("test-random", str(self._test_seed), self._me, path))
        return HashedRandom(self.secret(sid, "random").reveal())

    def keep(self, secret: Secret) -> Secret:
        self._secrets.append(secret)
        return secret

    def erase(self) -> None:
        for party in self._parties:
            party.erase()
        for secret in (*self._secrets, self._seed):
            secret.erase()
