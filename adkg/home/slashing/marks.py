"""Rule V2: EIP-3076's minimal strategy, with exact repeats of the latest messages."""

from typing import Self

from msgspec import Struct
from msgspec.structs import replace

from adkg.ceremony.eth_networks import EPOCH_SLOTS

SLOTS_AHEAD = EPOCH_SLOTS
"""Of its own clock, a member signs a block or an attestation at most so far."""
CLOCK_SKEW_SLOTS = EPOCH_SLOTS
"""Honest members' clocks are assumed to differ by no more."""

NONE = -1


class Slashable(Exception):
    """Its text says why."""


class Marks(Struct, frozen=True):
    """The highest that one key has signed. A root is that of the only message at its mark."""

    slot: int = NONE
    block_root: bytes | None = None
    source: int = NONE
    target: int = NONE
    attestation_root: bytes | None = None

    @classmethod
    def furthest(cls, slot_now: int) -> Self:
        """Beyond all that any honest member can have signed so far."""
        slot = slot_now + CLOCK_SKEW_SLOTS + SLOTS_AHEAD
        return cls(slot=slot, source=slot // EPOCH_SLOTS, target=slot // EPOCH_SLOTS)

    def after_block(self, slot: int, root: bytes) -> Self:
        if slot <= self.slot and (slot, root) != (self.slot, self.block_root):
            raise Slashable(f"its history allows only blocks after slot {self.slot}")
        return replace(self, slot=slot, block_root=root)

    def after_attestation(self, source: int, target: int, root: bytes) -> Self:
        if source > target:
            raise Slashable("the attestation's source is after its target")
        is_repeat = (source, target, root) == (self.source, self.target, self.attestation_root)
        if not is_repeat and (source < self.source or target <= self.target):
            raise Slashable(
                f"its history allows only a source from epoch {self.source}, with a target after "
                f"{self.target}"
            )
        return replace(self, source=source, target=target, attestation_root=root)

    def merged(self, other: Self) -> Self:
        """Marks that refuse whatever either does."""
        both = self, other
        slot = max(self.slot, other.slot)
        source = max(self.source, other.source)
        target = max(self.target, other.target)
        return type(self)(
            slot=slot,
            block_root=_the_one({marks.block_root for marks in both if marks.slot == slot}),
            source=source,
            target=target,
            attestation_root=_the_one(
                {
                    m.attestation_root if m.source == source else None
                    for m in both
                    if m.target == target
                }
            ),
        )


def _the_one(roots: set[bytes | None]) -> bytes | None:
    return roots.pop() if len(roots) == 1 else None
