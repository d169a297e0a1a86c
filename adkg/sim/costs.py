"""What this process has used."""

import os
import resource
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Self


class CpuTimes(NamedTuple):
    total: float
    kernel: float

    def since(self, earlier: Self) -> Self:
        return type(self)(self.total - earlier.total, self.kernel - earlier.kernel)

    def divided(self, among: int) -> Self:
        return type(self)(self.total / among, self.kernel / among)


def cpu_times() -> CpuTimes:
    return CpuTimes(time.process_time(), resource.getrusage(resource.RUSAGE_SELF).ru_stime)


def peak_rss_bytes() -> int:
    with suppress(OSError):  # On Linux, getrusage would include the parent's peak.
        for line in Path("/proc/self/status").read_text().splitlines():
            if line.startswith("VmHWM:"):
                return 1024 * int(line.split()[1])
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak if sys.platform == "darwin" else 1024 * peak


def physical_memory() -> int:
    return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
