"""Where a protocol's long jobs run. The step that asked for them stays open meanwhile."""

import asyncio
from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol


class Progress(NamedTuple):
    """What to tell an operator of a job: it is one of about `total` in this stage."""

    stage: str
    total: int


class Job(NamedTuple):
    run: Callable[[], None]
    progress: Progress | None


class Executor(Protocol):
    async def __call__(self, jobs: Sequence[Job], /) -> None:
        """Run these, if there are any. A real host also lets other sessions have a turn."""


async def inline(jobs: Sequence[Job]) -> None:
    """The simulated host's executor. It takes no virtual time."""
    for job in jobs:
        job.run()


async def after_a_turn(jobs: Sequence[Job]) -> None:
    """On the event loop, once the other sessions that are ready have come as far."""
    if jobs:
        await asyncio.sleep(0)
        await inline(jobs)
