"""Among real processes nothing shows that no message is left. All being long at rest stands in."""

import asyncio
from collections.abc import Callable

from adkg.cluster.member import MeasuredMember
from adkg.node.host import HostedSession
from adkg.protocols.runtime.timing import Timing

_LOOK_SECONDS = 0.5
_LEAST_LOOKS = 8
_MEMBERS_PER_LOOK = 4
"""The more processes share the machine, the longer a frame may wait to be read."""
_TICKS = 3
"""A rule that waits briefly has fired by then."""


async def watch_for_rest(
    member: MeasuredMember, hosted: HostedSession, tell: Callable[[bool], None]
) -> None:
    """Tell True when the member has long taken no step and held no frame.

    Tell False before its next step, which may keep the process busy for any length of time.
    """
    gauge = member.gauge
    n = hosted.runner.node.n
    timing = gauge.options.timing or Timing.for_size(n)
    needed = _LEAST_LOOKS + n // _MEMBERS_PER_LOOK + int(_TICKS * timing.tick / _LOOK_SECONDS)
    quiet_looks = 0

    def wake() -> None:
        nonlocal quiet_looks
        if quiet_looks >= needed:
            tell(False)
        quiet_looks = 0

    gauge.before_step = wake
    while True:
        await asyncio.sleep(_LOOK_SECONDS)
        if gauge.holds_frames or hosted.threads.is_busy or member.is_busy_otherwise():
            wake()
        else:
            quiet_looks += 1
            if quiet_looks == needed:
                tell(True)
