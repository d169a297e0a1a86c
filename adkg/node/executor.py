"""The real host's executor. Long jobs run on threads, and the extension spreads each over cores."""

import asyncio
import logging
import math
import time
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

from adkg.protocols.runtime.executor import Job, Progress

log = logging.getLogger("adkg")

_PROGRESS_SECONDS = 2.0
_THREAD_COUNT = 2

_threads = ThreadPoolExecutor(max_workers=_THREAD_COUNT, thread_name_prefix="adkg")
"""Not the event loop's own, or opening a home would queue behind other sessions' presigning."""


class Threads:
    """For one session, whose progress it logs."""

    def __init__(self, is_alone: Callable[[], bool]) -> None:
        self.is_busy = False
        self.last_active = time.monotonic()
        self._is_alone = is_alone
        self._turns = asyncio.Semaphore(_THREAD_COUNT)
        """A long batch waits here and not in the threads' queue, so other sessions get turns."""
        self._done = Counter[str]()
        self._last_said = 0.0

    async def __call__(self, jobs: Sequence[Job], /) -> None:
        if jobs:
            self.is_busy = True
            try:
                await asyncio.gather(*map(self._run, jobs))
            finally:
                self.is_busy = False
                self.last_active = time.monotonic()
        elif not self._is_alone():
            await asyncio.sleep(0)

    def idle_seconds(self) -> float:
        return 0.0 if self.is_busy else time.monotonic() - self.last_active

    async def _run(self, job: Job) -> None:
        progress = job.progress
        if progress and progress.stage not in self._done:
            self._done[progress.stage] = 0
            self._say(progress)
        async with self._turns:
            await asyncio.get_running_loop().run_in_executor(_threads, job.run)
        if progress:
            self._done[progress.stage] += 1
            if time.monotonic() - self._last_said > _PROGRESS_SECONDS:
                self._say(progress)

    def _say(self, progress: Progress) -> None:
        self._last_said = time.monotonic()
        done = self._done[progress.stage]
        attempts = max(1, math.ceil(done / progress.total))  # Each takes as many jobs again.
        counted = f", {done} of {attempts * progress.total} done" if progress.total > 1 else ""
        log.info(f"{progress.stage}{counted}.")
