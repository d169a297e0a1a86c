"""Runs that differ in one respect, side by side."""

from collections.abc import Sequence
from typing import NamedTuple, Self

from msgspec.structs import replace

from experiments.report import paper
from experiments.report.points import BASELINE, OURS, Point
from experiments.results import Cost


class Saving(NamedTuple):
    """Fractions of the baseline's cost. The time is None where computing takes no time."""

    time: float | None
    bandwidth: float

    @classmethod
    def of(
        cls,
        ours: Cost | paper.Published,
        baseline: Cost | paper.Published,
        *,
        has_time: bool = True,
    ) -> Self:
        return cls(
            time=1 - ours.seconds / baseline.seconds if has_time else None,
            bandwidth=1 - ours.bytes_sent / baseline.bytes_sent,
        )


class Comparison(NamedTuple):
    """Both protocols on the same terms."""

    ours: Point
    baseline: Point

    @property
    def saving(self) -> Saving:
        has_time = self.ours.setting.times_the_computing
        return Saving.of(self.ours.mean, self.baseline.mean, has_time=has_time)

    @property
    def tests_the_claims(self) -> bool:
        """It has one of the paper's sizes and curves, and on AWS its machines and regions."""
        run = self.ours.run
        return run.n in paper.published(OURS, run.curve) and not self.ours.setting.placement

    @property
    def published_saving(self) -> Saving | None:
        run = self.ours.run
        baseline = paper.published(BASELINE, run.curve).get(run.n)
        if baseline is None:
            return None
        return Saving.of(paper.published(OURS, run.curve)[run.n], baseline)


def against_baseline(points: Sequence[Point]) -> list[Comparison]:
    """Only runs on the paper's terms count: k = 2t+1, and no faults, schedule or limits."""
    ours = [point for point in points if point.series == OURS]
    divisors = [point for point in points if point.mean.seconds and point.mean.bytes_sent]
    return [Comparison(*pair) for pair in _pairs(ours, divisors, protocol="baseline")]


def calibrations(points: Sequence[Point]) -> list[tuple[Point, Point]]:
    """Each point of the timed simulator that local processes have measured too."""
    timed = [point for point in points if point.run.backend == "timed"]
    return _pairs(timed, [point for point in points if point.mean.seconds], backend="local")


def _pairs(
    firsts: Sequence[Point], among: Sequence[Point], **change: str
) -> list[tuple[Point, Point]]:
    """Each of `firsts` with the point whose run differs only by this change, if there is one."""
    by_run = {point.run: point for point in among}
    pairs = []
    for first in firsts:
        if second := by_run.get(replace(first.run, **change)):
            pairs.append((first, second))
    return pairs
