"""How long a member pauses after a step, and how often its clock ticks."""

from typing import Self

from msgspec import Struct

_LEAST_PAUSE = 0.005
_PAUSE_OVER_STEP = 4
"""So a member that always has work takes a fifth of its core, until the longest pause."""


class Timing(Struct, frozen=True):
    """Seconds. They affect cost only: the protocol is right whatever they are."""

    pace: float
    """The longest pause after a step. In a pause, votes gather into fewer, fuller frames."""
    tick: float
    """A rule that waits `briefly` waits one to two of these."""
    follows_load: bool = False

    @classmethod
    def for_size(cls, n: int) -> Self:
        # A step costs n writes, and a phase has up to n to merge: 6 ms at n = 16, 145 ms at 128.
        return cls.of_pace(min(1e-4 * n**1.5, 0.5), follows_load=True)

    @classmethod
    def of_pace(cls, pace: float, *, follows_load: bool = False) -> Self:
        return cls(pace=pace, tick=0.15 + 4 * pace, follows_load=follows_load)

    def pause_after(self, step: float) -> float:
        """A step is slow if it had much to do or had to share its core. Then merging pays most."""
        if not self.follows_load:
            return self.pace
        return min(self.pace, max(_LEAST_PAUSE, _PAUSE_OVER_STEP * step))
