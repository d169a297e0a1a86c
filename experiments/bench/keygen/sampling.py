"""Running a case in this tree and in the other commit, in turn."""

import json
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import mean
from typing import NamedTuple

import click

from experiments.bench.checkout import THIS, Checkout, Failed, Finished
from experiments.bench.keygen.catalogue import Case
from experiments.bench.machine import unit_seconds

_MIB = 2**20


@dataclass(frozen=True)
class Sample:
    """One run's means over the honest nodes. Times are in seconds."""

    cpu: float
    kernel: float
    bytes_sent: int
    frames_per_peer: float
    seconds: float
    peak_mib: float
    """Of the largest node."""
    whole_seconds: float
    """The whole command's, with start-up, as are the next two."""
    whole_cpu: float
    whole_peak_mib: float


class Best(NamedTuple):
    unit: float
    ours: Sample
    theirs: Sample | None
    their_failure: str | None


def best_of(case: Case, repeats: int, other: Checkout | None) -> Best:
    units = [unit_seconds(case.curve)]
    ours = []
    theirs = []
    failure = None
    for seed in range(repeats if case.is_repeated else 1):
        ours.append(_run_once(THIS, case, seed))
        units.append(unit_seconds(case.curve))
        if other and not failure:
            try:
                theirs.append(_run_once(other, case, seed))
            except Failed as error:
                failure = error.last_words
    return Best(
        # The best unit is taken apart, so that a run beside which it was slow cannot win.
        unit=min(units),
        ours=_best(case, ours),
        theirs=_best(case, theirs) if other and not failure else None,
        their_failure=failure,
    )


def _best(case: Case, samples: list[Sample]) -> Sample:
    return replace(
        min(samples, key=lambda sample: sample.seconds if case.is_for_time else sample.cpu),
        whole_seconds=min(sample.whole_seconds for sample in samples),
        whole_cpu=min(sample.whole_cpu for sample in samples),
        whole_peak_mib=max(sample.whole_peak_mib for sample in samples),
    )


def _run_once(checkout: Checkout, case: Case, seed: int) -> Sample:
    if case.mode == "timed":
        return _run_timed(checkout, case)
    words = [case.mode, "-n", str(case.n), "--curve", case.curve, "--json", *case.flags]
    if case.mode == "simulate":
        words += ["--seed", str(seed)]
    finished = checkout.python("-m", "adkg", *words)
    nodes = [node for node in finished.json()["nodes"] if node["status"] == "done"]
    if finished.cpu_seconds < sum(node["cpu_seconds"] for node in nodes):
        raise click.ClickException(
            f"{case.name}: in {checkout.label} the nodes used more CPU than the whole command, "
            "so some went uncounted. Have every process wait for those that it starts."
        )
    return _sample(case, nodes, finished)


def _run_timed(checkout: Checkout, case: Case) -> Sample:
    """An experiment's first run always has the seed 0."""
    terms = f'backend = "timed"\nwan = "aws"\nsizes = [{case.n}]\ncurves = ["{case.curve}"]\n'
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "timed.toml")
        out = Path(folder, "out")
        file.write_text(f"[[sweep]]\n{terms}")
        finished = checkout.python("-m", "experiments", "run", str(file), "--out", str(out))
        [run] = json.loads((out / "results.json").read_text())["runs"]
    return _sample(case, list(run["members"].values()), finished)


def _sample(case: Case, nodes: list[dict[str, float]], finished: Finished) -> Sample:
    return Sample(
        cpu=mean(node["cpu_seconds"] for node in nodes),
        kernel=mean(node.get("kernel_seconds", 0) for node in nodes),
        bytes_sent=round(mean(node["bytes_sent"] for node in nodes)),
        frames_per_peer=mean(node["frames_sent"] for node in nodes) / (case.n - 1),
        seconds=mean(node["seconds"] for node in nodes),
        peak_mib=max(node["peak_rss_bytes"] for node in nodes) / _MIB,
        whole_seconds=finished.seconds,
        whole_cpu=finished.cpu_seconds,
        whole_peak_mib=finished.peak_bytes / _MIB,
    )
