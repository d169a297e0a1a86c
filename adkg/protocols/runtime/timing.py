"""How long a member pauses after a step, and how often its clock ticks."""

from collections.abc import Callable
from typing import Self

from msgspec import Struct

_FADING = 0.8
"""So much of a load is still counted one step later."""
_PAUSE_OVER_LOAD = 4
"""So a member that always has work takes a fifth of its core, up to the longest pause."""
_FEWEST_PACES = 1 / 3
_MOST_PACES = 4
_FEWEST_MEMBERS = 16
"""With fewer, even the usual pause is too short to matter."""


class Timing(Struct, frozen=True):
    """Seconds. They affect cost only: the protocol is right whatever they are."""

    pace: float
    """The usual pause after a step. In a pause, votes gather into fewer, fuller frames."""
    tick: float
    """A rule that waits `briefly` waits one to two of these."""
    follows_load: bool = False

    @classmethod
    def for_size(cls, n: int) -> Self:
        # A step costs n writes, and a phase has up to n to merge: 6 ms at n = 16, 145 ms at 128.
        return cls.of_pace(min(1e-4 * n**1.5, 0.5), follows_load=n >= _FEWEST_MEMBERS)

    @classmethod
    def of_pace(cls, pace: float, *, follows_load: bool = False) -> Self:
        return cls(pace=pace, tick=0.15 + _MOST_PACES * pace, follows_load=follows_load)


class Pacer:
    """Chooses each pause by the load: how long after it was due the last step ended.

    That is long if the step had much to do, or had to wait for a core. Then merging pays most.
    """

    def __init__(self, timing: Timing, clock: Callable[[], float] | None) -> None:
        self._pace = timing.pace
        self._clock = clock if timing.follows_load else None
        self._due = 0.0
        self._load = 0.0

    def woken(self) -> None:
        """A step is due now, after a wait that was no load."""
        if self._clock:
            self._due = self._clock()

    def next_pause(self) -> float:
        if not self._clock:
            return self._pace
        now = self._clock()
        self._load = max(now - self._due, _FADING * self._load)
        wanted = _PAUSE_OVER_LOAD * self._load
        pause = min(max(wanted, _FEWEST_PACES * self._pace), _MOST_PACES * self._pace)
        self._due = now + pause
        return pause
