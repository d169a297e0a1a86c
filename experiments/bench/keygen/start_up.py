"""What starting an interpreter and importing adkg takes."""

from experiments.bench import Results, Row
from experiments.bench.checkout import THIS, Checkout

_TRIES = 10
_STARTS = {
    "help_ms": ("adkg --help", ("-m", "adkg", "--help")),
    "node_start_up_ms": ("a node's interpreter and imports", ("-c", "import adkg.cluster.process")),
}


def measure(other: Checkout | None, results: Results) -> None:
    for name, (what, arguments) in _STARTS.items():
        ours = []
        theirs = []
        for _ in range(_TRIES):
            ours.append(1e3 * THIS.python(*arguments).seconds)
            if other:
                theirs.append(1e3 * other.python(*arguments).seconds)
        results.figures[name] = min(ours)
        row: Row = {"what": what, "ms": min(ours)}
        if other:
            ratio = min(ours) / min(theirs)
            results.figures[f"{name}_over_other"] = ratio
            row[f"over {other.label}"] = ratio
        results.add_row("Start-up, which the CPU figures leave out", row)
