"""Runs that differ in one respect, side by side."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from experiments.report import paper
from experiments.report.points import BASELINE, OURS, Point


class Saving(NamedTuple):
    """Fractions of the baseline's cost. There is no time where computing takes none."""

    time: float | None
    bandwidth: float


class Duel(NamedTuple):
    ours: Point
    baseline: Point

    @property
    def saving(self) -> Saving:
        ours, baseline = self.ours.mean, self.baseline.mean
        time = (
            1 - ours.seconds / baseline.seconds if self.ours.setting.times_the_computing else None
        )
        return Saving(time, 1 - ours.bytes_sent / baseline.bytes_sent)

    @property
    def published_saving(self) -> Saving | None:
        run = self.ours.run
        if (baseline := paper.published(BASELINE, run.curve).get(run.n)) is None:
            return None
        ours = paper.published(OURS, run.curve)[run.n]
        return Saving(
            1 - ours.seconds / baseline.seconds, 1 - ours.bytes_sent / baseline.bytes_sent
        )


def duels(points: Sequence[Point]) -> list[Duel]:
    """On the paper's terms: k = 2t+1, and no faults."""
    ours = [point for point in points if point.series == OURS]
    return [Duel(*pair) for pair in _pairs(ours, points, protocol="baseline")]


def calibrations(points: Sequence[Point]) -> list[tuple[Point, Point]]:
    """Each point of the timed simulator that local processes have measured too."""
    timed = [point for point in points if point.run.backend == "timed"]
    return _pairs(timed, points, backend="local")


def _pairs(
    firsts: Sequence[Point], among: Sequence[Point], **change: str
) -> list[tuple[Point, Point]]:
    known = {point.run: point for point in among}
    return [(one, known[run]) for one in firsts if (run := replace(one.run, **change)) in known]
