"""The words and tables of report.md."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from experiments.report import paper
from experiments.report.comparisons import Duel, calibrations, duels
from experiments.report.points import MIB, Point, figure, grouped
from experiments.results import Cost, Results, in_words

_MEANINGS = {
    "simulator": "One process on virtual time. Computing takes none of that time, so the runtime "
    "is only delays and pauses. CPU is the process's, divided among the members.",
    "timed": "One process on virtual time, in which each step of a member lasts as long as it kept "
    "this machine's processor busy. Sockets, link encryption and the journal cost nothing. "
    "Bandwidth is unlimited unless `uplink_mbit` is set.",
    "local": "A process per member, over encrypted TCP. The members share this machine's cores, "
    "which stretches the runtime once they are busy.",
    "docker": "A container per member, over encrypted TCP. The members share the engine's cores, "
    "which stretches the runtime once they are busy.",
    "aws": "A machine per member, over encrypted TCP. They start by their own clocks.",
}

_Measure = Callable[[Cost | paper.Published], float]
_TABLE_3: dict[str, _Measure] = {
    "Runtime in seconds": lambda cost: cost.seconds,
    "MiB sent per member": lambda cost: cost.bytes_sent / MIB,
}


def compose(results: Results, points: Sequence[Point]) -> str:
    sections = [_summary(results), _failures(results)]
    if points:
        sections += [part(points) for part in (_claims, _table_3, _figures, _calibration, _all)]
    sections.append(_provenance(results))
    return "\n\n".join(block for section in sections for block in section) + "\n"


def _summary(results: Results) -> Iterator[str]:
    yield f"# {results.title}"
    valid = sum(outcome.error is None for outcome in results.runs)
    left = results.planned - len(results.runs)
    yield (
        f"{valid} of {results.planned} runs gave a valid key{f'; {left} are not done' * bool(left)}"
        ". A figure is the mean over the honest members, and then over the repeats. Runtime lasts "
        "from the common start to a member's output; CPU and bytes count until it retires."
    )
    if any(outcome.emulated for outcome in results.runs):
        yield (
            "**Figures marked as emulated come from one machine.** The published ones come from "
            "one t3a.medium per member, in eight regions."
        )


def _failures(results: Results) -> Iterator[str]:
    if failed := [outcome for outcome in results.runs if outcome.error]:
        yield "## Failed runs"
        yield "No figure below includes them."
        yield _table(["Run", "Cause"], ([f"`{o.run.name}`", o.error] for o in failed), words=2)


def _claims(points: Sequence[Point]) -> Iterator[str]:
    yield "## Against the baseline"
    claim = (
        f"The paper claims {paper.LESS_TIME:.0%} less time and {paper.LESS_BANDWIDTH:.0%} less "
        "bandwidth than the earlier protocol of Das et al., both at k = 2t+1."
    )
    if not (found := duels(points)):
        yield f"{claim} These runs cannot test that: none has both protocols on those terms."
        return
    yield f"{claim} Here both run on the same links and agreement. At the largest n with both:"
    groups = grouped(found, lambda duel: (duel.ours.setting, duel.ours.run.curve))
    yield "\n".join(_verdict(group[-1]) for group in groups.values())
    for setting, group in grouped(found, lambda duel: duel.ours.setting).items():
        yield f"**{setting}**"
        heads = ["Curve", "n", "adkg, s", "Baseline, s", "Less time", "Paper"]
        heads += ["adkg, MiB", "Baseline, MiB", "Less bandwidth", "Paper"]
        yield _table(heads, map(_duel_row, group))


def _verdict(duel: Duel) -> str:
    def judge(name: str, saved: float | None, claimed: float) -> str:
        if saved is None:
            return f"the {name} claim cannot be tested, since computing takes no time"
        holds = "holds" if saved >= claimed else "does not hold"
        return f"the {name} claim **{holds}** ({abs(saved):.1%} {'more' if saved < 0 else 'less'})"

    run, saving = duel.ours.run, duel.saving
    small = f" The paper's sizes start at {paper.SIZES[0]}." * (run.n < paper.SIZES[0])
    return (
        f"- {duel.ours.setting}, {run.curve}, n = {run.n}: "
        f"{judge('time', saving.time, paper.LESS_TIME)}, and "
        f"{judge('bandwidth', saving.bandwidth, paper.LESS_BANDWIDTH)}.{small}"
    )


def _duel_row(duel: Duel) -> list[object]:
    row: list[object] = [duel.ours.run.curve, duel.ours.run.n]
    published = duel.published_saving or (None, None)
    for measure, *savings in zip(_TABLE_3.values(), duel.saving, published, strict=True):
        row += [figure(measure(point.mean)) for point in duel]
        row += [None if saved is None else f"{saved:.1%}" for saved in savings]
    return row


def _table_3(points: Sequence[Point]) -> Iterator[str]:
    yield "## Table 3"
    yield (
        'The paper\'s "Megabytes" are taken as MiB, 2^20 bytes. Its curve25519 is ristretto255, '
        "and its degree is k - 1."
    )
    matching = [
        p for p in points if p.run.n in paper.SIZES and (p.series, p.run.curve) in paper.TABLE_3
    ]
    if not matching:
        yield "No run has the paper's terms, so these are the published values alone."
        yield from _beside_the_paper([], "Ours")
    for setting, group in grouped(matching, lambda point: point.setting).items():
        yield f"### {setting}"
        if not setting.is_like_the_papers:
            lacking = "the regions' delays" if setting.times_the_computing else "the computing"
            yield f"These runtimes leave out {lacking}, so only the bytes compare with the paper's."
        yield from _beside_the_paper(
            group, "Ours, emulated" if group[0].run.is_emulated else "Ours"
        )


def _beside_the_paper(points: Sequence[Point], ours: str) -> Iterator[str]:
    means = {(point.series, point.run.curve, point.run.n): point.mean for point in points}
    for title, measure in _TABLE_3.items():
        rows = []
        for (series, curve), published in paper.TABLE_3.items():
            row: list[object] = [series, curve]
            for n in paper.SIZES:
                mean = means.get((series, curve, n))
                row.append(f"**{figure(measure(mean))}**" if mean else None)
                row.append(f"{measure(published[n]):.2f}" if n in published else None)
            rows.append(row)
        yield f"{title}. **{ours},** in bold."
        heads = [head for n in paper.SIZES for head in (f"n = {n}", "Paper")]
        yield _table(["Protocol", "Curve", *heads], rows, words=2)


def _figures(points: Sequence[Point]) -> Iterator[str]:
    yield "## Figures"
    yield "Bars on a line span the repeats."
    yield "![Runtime against n](runtime.png)"
    yield "![Bytes sent against n](bytes.png)"
    yield "![CPU against n](cpu.png)"
    yield "![Runtime by phase](phases.png)"
    yield (
        "Sharing ends when a member proposes its dealers, agreement when they are decided, "
        "sampling when it has its share, and derivation when it has the public key."
    )


def _calibration(points: Sequence[Point]) -> Iterator[str]:
    if not (pairs := calibrations(points)):
        return
    yield "## The timed simulator against local processes"
    yield (
        "Both are emulated. A ratio is timed over local. Load is the local members' CPU over what "
        "the cores offer in the runtime. The runtimes should agree where it is low; elsewhere the "
        "processes queue for a core, as separate machines would not. Only they pay for sockets, "
        "link encryption and the journal."
    )
    measures: list[Callable[[Cost], float]] = [
        lambda cost: cost.seconds,
        lambda cost: 1000 * cost.cpu_seconds,
        lambda cost: cost.bytes_sent / 2**10,
    ]
    rows = []
    for timed, local in pairs:
        run, real = local.run, local.mean
        load = local.cores and f"{run.n * real.cpu_seconds / local.cores / real.seconds:.0%}"
        row = [local.series, run.curve, run.wan or "none", run.n, load]
        for measure in measures:
            ratio = measure(timed.mean) / measure(real)
            row += [figure(measure(timed.mean)), figure(measure(real)), f"{ratio:.2f}"]
        rows.append(row)
    heads = [
        head for unit in ("s", "CPU ms", "KiB") for head in (f"Timed, {unit}", "Local", "Ratio")
    ]
    yield _table(["Protocol", "Curve", "Delays", "n", "Load", *heads], rows, words=3)


def _all(points: Sequence[Point]) -> Iterator[str]:
    yield "## All figures"
    heads = ["Protocol", "Curve", "n", "t", "k", "Runs", "Runtime, s", "Range, s", "MiB sent"]
    for setting, group in grouped(points, lambda point: point.setting).items():
        yield f"### {setting}"
        yield _MEANINGS[setting.backend]
        yield _table([*heads, "CPU, s", "Coins"], map(_point_row, group), words=2)


def _point_row(point: Point) -> list[object]:
    run, mean, times = point.run, point.mean, [cost.seconds for cost in point.repeats]
    spread = f"{figure(min(times))} to {figure(max(times))}" if times[1:] else None
    costs = figure(mean.bytes_sent / MIB), figure(mean.cpu_seconds), f"{mean.coins:.3g}"
    terms = point.series, run.curve, run.n, run.t, run.k, len(times)
    return [*terms, figure(mean.seconds), spread, *costs]


def _provenance(results: Results) -> Iterator[str]:
    yield "## Commit and hardware"
    groups = grouped(results.runs, lambda o: (o.run.backend, o.commit, in_words(o.hardware)))
    rows = [
        [backend, commit, hardware, in_words(results.settings.get(backend, {})), len(outcomes)]
        for (backend, commit, hardware), outcomes in groups.items()
    ]
    yield _table(["Back end", "Commit", "Hardware", "Settings", "Runs"], rows, words=4)


def _table(heads: Sequence[str], rows: Iterable[Sequence[object]], words: int = 1) -> str:
    """The first columns hold `words`, and the rest numbers."""

    def line(cells: Iterable[object]) -> str:
        texts = ("-" if cell in (None, "") else str(cell).replace("|", "\\|") for cell in cells)
        return f"| {' | '.join(texts)} |"

    rule = ["---" if column < words else "---:" for column in range(len(heads))]
    return "\n".join(map(line, [heads, rule, *rows]))
