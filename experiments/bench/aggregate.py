"""`bench aggregate`: combining threshold BLS signatures, and NTT in the exponent in the ADKG."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import mean
from typing import NamedTuple

import click

import adkg
from adkg.crypto import SampleShares
from adkg.sim.costs import peak_rss_bytes
from experiments.bench import Options, Results, Row, announced
from experiments.bench.checkout import Checkout, Failed
from experiments.bench.machine import unit_seconds
from experiments.saving import save_figure

BLS = "bls12-381"
ROOTS = "roots-of-unity"
INTEGERS = "integers"
TARGETS: dict[str, float] = {
    "aggregate_2048": 350,
    "aggregate_peak_mib": 2048,
}
TARGETS_AGAINST_RELEASE = {"aggregate_1048576_over_other": 0.75}
_LARGEST_NAIVE = 2**13
_LARGEST_AT_INTEGERS = 2**16
_LARGEST_SHORT = {"naive": 512, "fast": 4096}
"""Up to so many signers a run takes milliseconds, and is repeated three times as often: a few such
runs may all meet one busy moment."""
_AGGREGATION = "Units of CPU to aggregate t decoded G1 shares, of n = 2t - 1"


@dataclass(frozen=True)
class Case:
    name: str
    size: int


def cases(sizes: Sequence[int]) -> Iterator[Case]:
    for count in sorted({*(2**power for power in (*range(4, 15), 16, 18, 20)), *sizes}):
        yield Case(f"aggregate_{count}", count)
    for n in (16, 64):
        yield Case(f"domain_{n}", n)


def run(options: Options) -> Results:
    results = Results(targets=dict(TARGETS))
    results.add_targets_against_release(TARGETS_AGAINST_RELEASE, options.against)
    for case in announced(options.select(cases(options.sizes))):
        if case.name.startswith("aggregate"):
            _aggregate(case.size, options.repeats, results)
            if options.against:
                _compare_with(options.against, case, options.repeats, results)
        else:
            _compare_domains(case.size, options.repeats, results)
    if (folder := options.folder()) and (rows := results.tables.get(_AGGREGATION)):
        _plot(rows, folder / "aggregate.png")
    return results


class _Seconds(NamedTuple):
    cpu: float
    """On all threads."""
    clock: float
    unit: float


def _aggregate(count: int, repeats: int, results: Results) -> None:
    row: Row = {"signers": count}
    domains = (ROOTS, INTEGERS) if count <= _LARGEST_AT_INTEGERS else (ROOTS,)
    methods = ("naive", "fast") if count <= _LARGEST_NAIVE else ("fast",)
    for domain in domains:
        shares = SampleShares(domain, count)
        for method in methods:
            tries = 3 * repeats if count <= _LARGEST_SHORT[method] else repeats
            runs = [_time(shares, fast=method == "fast") for _ in range(tries)]
            units = min(run.cpu for run in runs) / min(run.unit for run in runs)
            row[f"{method}, {domain}"] = units
            if (method, domain) == ("fast", ROOTS):
                row["seconds, fast at roots"] = min(run.clock for run in runs)
                results.figures[f"aggregate_{count}"] = units
    results.figures["aggregate_peak_mib"] = peak_rss_bytes() / 2**20
    results.add_row(_AGGREGATION, row)


def _compare_with(other: Checkout, case: Case, repeats: int, results: Results) -> None:
    """By the other commit's own benchmark, which gives units and no seconds of CPU."""
    flags = f"--only={case.name}", f"--size={case.size}", f"--repeats={repeats}", "--json"
    try:
        figures = other.python("-m", "experiments", "bench", "aggregate", *flags).json()["figures"]
    except Failed as error:
        results.note_not_compared(case, other, error.last_words)
        return
    ours = results.figures[case.name]
    theirs = figures[case.name]
    results.figures[f"{case.name}_other"] = theirs
    results.figures[f"{case.name}_over_other"] = ours / theirs
    row: Row = {"signers": case.size, "units": ours, "its units": theirs, "ratio": ours / theirs}
    results.add_row(f"This tree over {other.label}, fast at roots of unity", row)


def _time(shares: SampleShares, *, fast: bool) -> _Seconds:
    unit_before = unit_seconds(BLS)
    cpu_at_start = time.process_time()
    clock_at_start = time.perf_counter()
    signature = shares.aggregate(fast)
    cpu = time.process_time() - cpu_at_start
    clock = time.perf_counter() - clock_at_start
    if signature != shares.signature:
        raise click.ClickException("the aggregate is wrong")
    return _Seconds(cpu=cpu, clock=clock, unit=min(unit_before, unit_seconds(BLS)))


def _compare_domains(n: int, repeats: int, results: Results) -> None:
    t = (n - 1) // 3
    liars = dict.fromkeys(range(1, t + 1), "bad-key")
    for faults, faulty, suffix in (("none", {}, ""), ("t bad-key", liars, "_bad-key")):
        row: Row = {"n": n, "faults": faults}
        for domain in (INTEGERS, ROOTS):
            costs = []
            units = []
            for seed in range(repeats):
                report = adkg.simulate(n, curve=BLS, domain=domain, faulty=faulty, seed=seed)
                costs.append(mean(j.cpu_seconds for j in report.nodes if j.status == "done"))
                units.append(unit_seconds(BLS))
            best = min(costs) / min(units)
            row[domain] = best
            results.figures[f"domain_{domain}_{n}{suffix}"] = best
        results.add_row("Units of CPU per node in `simulate`, by domain", row)


def _plot(rows: list[Row], path: Path) -> None:
    try:
        from matplotlib.figure import Figure
    except ImportError:
        raise click.ClickException("plots need matplotlib: uv sync --extra experiments") from None

    figure = Figure(figsize=(7, 4.2), layout="constrained")
    axes = figure.subplots()
    for domain, colour in ((ROOTS, "tab:blue"), (INTEGERS, "tab:orange")):
        for method, style in (("naive", "o--"), ("fast", "s-")):
            column = f"{method}, {domain}"
            points = [(row["signers"], row[column]) for row in rows if column in row]
            axes.plot(*zip(*points, strict=True), style, color=colour, markersize=4, label=column)
    axes.set_xscale("log", base=2)
    axes.set_yscale("log")
    axes.set(xlabel="Signers t, of n = 2t - 1", ylabel="Units of CPU (G1 multiplications)")
    axes.set_title("Aggregating a threshold BLS signature")
    axes.grid(alpha=0.3)
    axes.legend(title="Lagrange coefficients")
    save_figure(figure, path, dpi=110)
