"""`bench keys`: what each further key of a set costs. See docs/performance.md."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import mean
from typing import NamedTuple

from adkg import local
from adkg.ceremony.count import most_keys
from experiments.bench import Options, Results, announced, ticking
from experiments.bench.machine import unit_seconds

TARGETS: dict[str, float] = {
    "further_key_4": 32,
    "further_key_7": 62,
    "further_key_16": 140,
    "bls_4_10000_mib": 512,
    "bls_16_1000_mib": 512,
}

_COUNT_TIMES_N = 4000
"""So many keys outweigh the noise in the cost of the first."""
_TITLE = "Key sets among real processes, per member"


@dataclass(frozen=True)
class Case:
    name: str
    curve: str
    n: int
    count: int
    is_long: bool = False


class Sample(NamedTuple):
    cpu_seconds: float
    bytes_sent: float
    peak_bytes: int
    seconds: float
    """Of the whole call, with its checks of the result."""


def cases(sizes: Sequence[int]) -> Iterator[Case]:
    for n in sorted({4, 7, 16, *sizes}):
        t = (n - 1) // 3
        count = min(_COUNT_TIMES_N // n, most_keys(n, t, 2 * t + 1, "ristretto255", n))
        if count > 1:
            yield Case(f"further_key_{n}", "ristretto255", n, count)
    for n, count in ((4, 2500), (4, 10_000), (16, 250), (16, 1000)):
        yield Case(f"bls_{n}_{count}", "bls12-381", n, count, is_long=True)


def run(options: Options) -> Results:
    results = Results(targets=TARGETS)
    for case in announced(options.select(cases(options.sizes))):
        repeats = 1 if case.is_long else options.repeats
        unit = unit_seconds(case.curve)
        with ticking(case.name):
            one = min(_sample(case, 1) for _ in range(repeats))
            many = min(_sample(case, case.count) for _ in range(repeats))
        unit = min(unit, unit_seconds(case.curve))
        further = (many.cpu_seconds - one.cpu_seconds) / (case.count - 1) / unit
        mib = many.peak_bytes / 2**20
        results.figures |= {
            case.name: further,
            f"{case.name}_mib": mib,
            f"unit_us_{case.curve}": 1e6 * unit,
        }
        results.add_row(
            _TITLE,
            {
                "curve": case.curve,
                "n": case.n,
                "keys": case.count,
                "one key, units": one.cpu_seconds / unit,
                "each further key, units": further,
                "its KB": (many.bytes_sent - one.bytes_sent) / (case.count - 1) / 1000,
                "peak MiB": mib,
                "seconds": many.seconds,
            },
        )
    return results


def _sample(case: Case, count: int) -> Sample:
    started = time.monotonic()
    nodes = local(case.n, curve=case.curve, count=count).nodes
    return Sample(
        cpu_seconds=mean(node.cpu_seconds for node in nodes),
        bytes_sent=mean(node.bytes_sent for node in nodes),
        peak_bytes=max(node.peak_rss_bytes for node in nodes),
        seconds=time.monotonic() - started,
    )
