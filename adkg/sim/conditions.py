"""The network and the pace under which a run is measured, on either host."""

import math
import sys
from typing import Self

from msgspec import Struct

from adkg.errors import Option, UsageError
from adkg.protocols.runtime.timing import Timing
from adkg.sim.wan import check_wan

_LEAST_MBIT = 0.001
_LONGEST_PAUSE_MS = 60_000
_BITS_PER_BYTE = 8


class Conditions(Struct, frozen=True, kw_only=True):
    wan: str | None = None
    """The network whose delays are emulated."""
    bandwidth: float | None = None
    """Megabits a second that each member can send."""
    pause_ms: float | None = None
    """The pause after each step, in place of the one that suits the committee's size."""

    @classmethod
    def checked(
        cls,
        *,
        wan: str | None = None,
        bandwidth: float | None = None,
        pause_ms: float | None = None,
    ) -> Self:
        check_wan(wan)
        if bandwidth is not None and not _is_within(bandwidth, _LEAST_MBIT, math.inf):
            raise UsageError(
                Option("bandwidth"),
                f" {bandwidth!r:.40} is not a usable rate. Give megabits a second, "
                f"{_LEAST_MBIT} or more.",
            )
        if pause_ms is not None and not _is_within(pause_ms, 0, _LONGEST_PAUSE_MS):
            raise UsageError(
                Option("pause_ms"),
                f" {pause_ms!r:.40} is not a usable pause. Give milliseconds, from 0 to "
                f"{_LONGEST_PAUSE_MS}.",
            )
        return cls(
            wan=wan, bandwidth=None if bandwidth == math.inf else bandwidth, pause_ms=pause_ms
        )

    @property
    def delays_frames(self) -> bool:
        return self.wan is not None or self.bandwidth is not None

    def refuse_under_lockstep(self) -> None:
        for name in self.__struct_fields__:
            if getattr(self, name) is not None:
                raise UsageError(
                    Option(name), " has no meaning under lockstep, which counts ticks. Drop one."
                )

    def timing(self) -> Timing | None:
        """None if the host is to choose."""
        return None if self.pause_ms is None else Timing.of_pace(self.pause_ms / 1000)


IDEAL = Conditions()


class Uplink:
    """One member's way out. It carries one frame at a time, in the order in which they come."""

    def __init__(self, mbit: float) -> None:
        self._ms_per_byte = _BITS_PER_BYTE / (1000 * mbit)
        self._busy_until = -math.inf

    def carry(self, size: int, now_ms: float) -> float:
        """The milliseconds from now until the last of these bytes has left."""
        self._busy_until = max(self._busy_until, now_ms) + size * self._ms_per_byte
        return self._busy_until - now_ms


def _is_within(value: object, least: float, most: float) -> bool:
    if isinstance(value, bool) or not isinstance(value, int | float):
        return False
    return least <= value <= most and (isinstance(value, float) or value < sys.float_info.max)
