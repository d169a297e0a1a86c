"""What a member brings to any signing."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto

from adkg.crypto import Secret, SharedKey, digest
from adkg.protocols.blocks.key_coins import KeyShare
from adkg.protocols.runtime.committee import Committee
from adkg.protocols.signing.bls_checks import SharedChecks
from adkg.protocols.signing.pool import Allocator, Pool


class Part(Enum):
    """Who gathers the shares. It changes only the cost: a member signs the same in each."""

    EQUAL = auto()
    """Every member was given the request, and wants the signature."""
    ASKER = auto()
    """This member has proposed it to the others."""
    HELPER = auto()
    """It was proposed to this member."""


@dataclass(frozen=True, kw_only=True)
class Signer:
    committee: Committee
    """That of the ceremony which made this epoch of the key."""
    me: int
    public_key: bytes
    key: SharedKey
    share: Secret
    identity: Secret
    pool: Pool
    allocator: Allocator
    """Shared by all sessions of this key at this member."""
    fresh_seed: Callable[[], Secret]
    fresh_tag: Callable[[], bytes]
    """Gives 32 bytes that are new each time, and greater than before any restart."""
    part: Part = Part.EQUAL
    checks: SharedChecks | None = None
    """Of all the keys of a set, whose messages are short."""

    @property
    def key_share(self) -> KeyShare:
        k = self.committee.k
        return KeyShare(key=self.key, threshold=k, share=self.share, proof_seed=self.fresh_seed)

    @property
    def key_name(self) -> bytes:
        """Covers the key and its epoch."""
        return digest("signing-key", self.committee.sid.hex(), self.public_key)
