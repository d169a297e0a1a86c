"""Which of one peer's frames one session has had, so that it can ask for just the others."""

from collections.abc import Collection

from adkg.net.packets import MAX_ASKED

_MOST_AHEAD = 1024
"""Frames past a gap that are remembered. Any further ones would merely come twice after a cut."""

_NONE: frozenset[int] = frozenset()


class Incoming:
    __slots__ = (
        "_ahead",
        "_furthest",
        "_furthest_run",
        "has_gone_back",
        "position",
        "run",
        "wanted",
    )

    def __init__(self) -> None:
        self.run = 0
        """The peer's present run."""
        self.position = 0
        """The first frame of that run which has not arrived."""
        self.has_gone_back = False
        """Whether `position` has ever been moved back in that run."""
        self.wanted: frozenset[int] = _NONE
        """Frames that arrived too early to be kept, and have been asked for again."""
        self._ahead: frozenset[int] = _NONE
        self._furthest_run = -1
        self._furthest = 0
        """The highest number seen of that run, even if the frame overtook the run's OPEN."""

    @property
    def is_gapless(self) -> bool:
        return self._furthest_run == self.run and self._furthest < self.position and not self.wanted

    def restart(self, run: int) -> None:
        self.run = run
        self.position = 0
        self.has_gone_back = False
        self._ahead = _NONE

    def arrived(self, run: int, number: int) -> None:
        if number in self.wanted:
            self.wanted -= {number}
        if number > self._furthest or run != self._furthest_run:
            self._furthest_run = run
            self._furthest = number
        if run != self.run:
            return
        if number == self.position:
            self.position += 1
            while self.position in self._ahead:
                self._ahead -= {self.position}
                self.position += 1
        elif self.position < number < self.position + _MOST_AHEAD:
            self._ahead |= {number}

    def want(self, numbers: Collection[int], onwards: int | None) -> int | None:
        """Note what is to be asked for. Returns from where all is, which may have moved back."""
        self.wanted = self.wanted.union(numbers)
        if len(self.wanted) > MAX_ASKED:
            first = min(self.wanted)
            onwards = first if onwards is None else min(onwards, first)
        if onwards is not None:
            self.position = min(self.position, onwards)
            self.has_gone_back = True
            self._ahead = _NONE
            self.wanted = frozenset(number for number in self.wanted if number < onwards)
        return onwards
