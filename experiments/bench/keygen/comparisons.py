"""The figures that set one measurement over another."""

from collections.abc import Sequence

from experiments.bench import Results, Row
from experiments.bench.keygen.catalogue import BLS, Case, plain
from experiments.bench.keygen.sampling import Sample


def with_other(
    case: Case, ours: Sample, theirs: Sample, unit: float, label: str, results: Results
) -> None:
    """The other's CPU is in this tree's unit, so the ratio is one of seconds."""
    name = case.name
    figures = results.figures
    figures[f"{name}_other"] = theirs.cpu / unit
    figures[f"{name}_other_bytes"] = theirs.bytes_sent
    figures[f"{name}_other_seconds"] = theirs.seconds
    ratios = {
        "CPU": (name, ours.cpu / theirs.cpu),
        "bytes": (f"{name}_bytes", ours.bytes_sent / theirs.bytes_sent),
        "time to the key": (f"{name}_seconds", ours.seconds / theirs.seconds),
    }
    if case.is_plain:
        ratios["whole time"] = (f"{name}_whole_seconds", ours.whole_seconds / theirs.whole_seconds)
        ratios["whole CPU"] = (f"{name}_whole_cpu_seconds", ours.whole_cpu / theirs.whole_cpu)
    row: Row = {"case": name}
    for column, (figure, ratio) in ratios.items():
        figures[f"{figure}_over_other"] = ratio
        row[column] = ratio
    row |= {"its ms": 1e3 * theirs.cpu, "its bytes": theirs.bytes_sent}
    results.add_row(f"This tree over {label}", row)


def among_cases(cases: Sequence[Case], results: Results) -> None:
    for case in cases:
        if case.attack:
            _with_fault_free(case, results, is_bounded="flood" not in case.attack.kinds)
        elif case.is_plain and case.curve == BLS:
            _with_commonware(case, results)
    smaller = results.figures.get(plain("simulate", 128).name)
    larger = results.figures.get(plain("simulate", 256).name)
    if smaller and larger:
        results.figures["simulate_256_over_128"] = larger / smaller


def _with_fault_free(case: Case, results: Results, *, is_bounded: bool) -> None:
    figures = results.figures

    def count_towards(worst: str, ratio: float | None) -> None:
        if is_bounded and ratio is not None:
            figures[worst] = max(ratio, figures.get(worst, 0))

    bytes_ratio = figures.get(f"{case.name}_bytes_over_other")
    count_towards(f"worst_fault_bytes_over_other_{case.n}", bytes_ratio)
    fault_free = plain("simulate", case.n).name
    if fault_free not in figures:
        results.note(f"To set faults over the fault-free CPU, add --only {fault_free}.")
        return
    ratio = figures[case.name] / figures[fault_free]
    figures[f"{case.name}_over_fault_free"] = ratio
    count_towards(f"worst_fault_ratio_{case.n}", ratio)
    _row_of(case, "Other runs", results)["over fault-free"] = ratio


def _with_commonware(case: Case, results: Results) -> None:
    figures = results.figures
    if theirs := figures.get(f"commonware_{case.n}"):
        figures[f"{case.name}_over_commonware"] = figures[case.name] / theirs
        row = _row_of(case, "CPU per node", results)
        row["commonware"] = theirs
        row["commonware, ms"] = figures[f"commonware_{case.n}_ms"]


def _row_of(case: Case, title: str, results: Results) -> Row:
    return next(row for row in results.tables[title] if row["case"] == case.name)
