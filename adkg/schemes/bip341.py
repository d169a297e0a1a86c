"""From a key to the one under which BIP 340 signs, with or without Taproot's tweak (section P)."""

from hashlib import sha256
from typing import NamedTuple

from adkg.schemes.secp256k1 import EVEN_Y, ORDER, shifted

NO_SCRIPTS = b""
"""As a Merkle root, it still tweaks the key, which shows that no script can spend the output."""

_TAG = sha256(b"TapTweak").digest()


class TweakedKey(NamedTuple):
    """The `point` is the members' key, or its negative, plus the offset times G."""

    point: bytes
    is_negated: bool = False
    offset: int = 0

    @property
    def x(self) -> bytes:
        return self.point[1:]

    def plus(self, offset: int) -> "TweakedKey":
        point = shifted(self.point, offset)
        return TweakedKey(point, self.is_negated, (self.offset + offset) % ORDER)

    def with_even_y(self) -> "TweakedKey":
        if self.point.startswith(EVEN_Y):
            return self
        return TweakedKey(EVEN_Y + self.x, not self.is_negated, -self.offset % ORDER)

    def output_key(self, merkle_root: bytes) -> "TweakedKey":
        """Rule P.2, for this internal key."""
        tweak = sha256(_TAG + _TAG + self.x + merkle_root).digest()
        return self.with_even_y().plus(int.from_bytes(tweak))
