"""`bench adkg`: the key generation, beside its floor, its peers and another commit.

See docs/performance.md.
"""

from experiments.bench import Options, Results, Row, announced, ticking
from experiments.bench.checkout import THIS
from experiments.bench.keygen import comparisons, peers, start_up
from experiments.bench.keygen.catalogue import (
    LARGEST_COMPARED,
    LARGEST_PEER,
    RISTRETTO,
    Case,
    cases,
)
from experiments.bench.keygen.floor import floor_seconds
from experiments.bench.keygen.sampling import Sample, best_of
from experiments.bench.keygen.targets import TARGETS, TARGETS_AGAINST_RELEASE
from experiments.bench.machine import unit_seconds
from experiments.bench.probe import PHASES


def run(options: Options) -> Results:
    results = Results(targets=dict(TARGETS))
    results.add_targets_against_release(TARGETS_AGAINST_RELEASE, options.against)
    chosen = options.select(cases(options.sizes))
    if any(map(_is_beside_frost, chosen)):
        peers.build(peers.FROST)
    if any(case.mode == "commonware" for case in chosen):
        peers.build(peers.COMMONWARE)
    for case in announced(chosen):
        with ticking(case.name, seconds=60):
            if case.mode == "help":
                start_up.measure(options.against, results)
            elif case.mode == "commonware":
                _measure_commonware(case, results)
            else:
                _measure(case, options, results)
    comparisons.among_cases(chosen, results)
    return results


def _is_beside_frost(case: Case) -> bool:
    return case.is_plain and case.curve == RISTRETTO and case.n <= LARGEST_PEER


def _measure(case: Case, options: Options, results: Results) -> None:
    other = options.against
    if other and case.n > LARGEST_COMPARED:
        results.note(f"{case.name} is not compared: no other commit runs above {LARGEST_COMPARED}.")
        other = None
    unit, best, theirs, their_failure = best_of(case, options.repeats, other)
    name = case.name
    figures = results.figures
    figures[name] = best.cpu / unit
    figures[f"unit_us_{case.curve}"] = 1e6 * unit
    figures[f"{name}_bytes"] = best.bytes_sent
    figures[f"{name}_seconds"] = best.seconds
    figures[f"{name}_peak_mib"] = best.peak_mib
    row: Row = {"case": name, "units": best.cpu / unit, "ms": 1e3 * best.cpu}
    if case.is_plain:
        _add_details(case, best, unit, row, results)
        _add_whole_command(case, best, results)
    else:
        results.add_row("Other runs", row | {"bytes": best.bytes_sent, "seconds": best.seconds})
    if other and theirs:
        comparisons.with_other(case, best, theirs, unit, other.label, results)
    elif other and their_failure:
        results.note_not_compared(case, other, their_failure)


def _add_details(case: Case, best: Sample, unit: float, row: Row, results: Results) -> None:
    """Set a run beside the floor and FROST, and split its CPU and its bytes."""
    figures = results.figures
    units = best.cpu / unit
    floor = floor_seconds(case.n, case.curve) / unit
    figures[f"floor_{case.curve}_{case.n}"] = floor
    row |= {"floor": floor, "over floor": units / floor}
    traffic: Row = {
        "case": case.name,
        "total": best.bytes_sent,
        "frames per peer": best.frames_per_peer,
    }
    if _is_beside_frost(case):
        frost = peers.frost(case.n)
        row["FROST"] = frost.seconds / unit
        traffic["FROST"] = frost.bytes_sent
        figures[f"frost_{case.n}"] = frost.seconds / unit
        figures[f"frost_{case.n}_bytes"] = frost.bytes_sent
        figures[f"{case.name}_over_frost"] = best.cpu / frost.seconds
    if case.is_repeated:
        words = "experiments.bench.probe", case.mode, str(case.n), case.curve
        probe = THIS.python("-m", *words).json()
        rust = probe["rust_ns"] / 1e9 / unit
        kernel = best.kernel / unit
        row |= {"Rust": rust, "Python": units - rust - kernel, "kernel": kernel}
        traffic |= {phase: round(probe[phase]) for phase in PHASES}
        traffic["framing"] = round(best.bytes_sent - sum(probe[phase] for phase in PHASES))
    results.add_row("CPU per node", row | {"peak MiB": best.peak_mib})
    results.add_row("Bytes sent per node", traffic)


def _add_whole_command(case: Case, best: Sample, results: Results) -> None:
    results.figures[f"{case.name}_whole_seconds"] = best.whole_seconds
    results.figures[f"{case.name}_whole_cpu_seconds"] = best.whole_cpu
    results.figures[f"{case.name}_whole_peak_mib"] = best.whole_peak_mib
    row: Row = {
        "case": case.name,
        "seconds": best.whole_seconds,
        "CPU seconds of all processes": best.whole_cpu,
        "peak MiB of the largest": best.whole_peak_mib,
    }
    results.add_row("The whole command, with start-up", row)


def _measure_commonware(case: Case, results: Results) -> None:
    unit_before = unit_seconds(case.curve)
    cost = peers.commonware(case.n)
    unit = min(unit_before, unit_seconds(case.curve))
    results.figures[case.name] = cost.seconds / unit
    results.figures[f"{case.name}_ms"] = 1e3 * cost.seconds
    results.figures[f"{case.name}_decoding"] = cost.decoding_seconds / unit
    results.figures[f"{case.name}_bytes"] = cost.bytes_sent
    row: Row = {
        "n": case.n,
        "units": cost.seconds / unit,
        "of which decoding": cost.decoding_seconds / unit,
        "ms": 1e3 * cost.seconds,
        "bytes": cost.bytes_sent,
    }
    results.add_row("One member of commonware's DKG, on BLS12-381", row)
