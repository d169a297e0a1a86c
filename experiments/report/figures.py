"""The report's pictures. Each has a panel for every setting and curve, titled with both."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import cycle, product
from pathlib import Path
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator, PercentFormatter

from experiments.report import paper
from experiments.report.points import (
    BASELINE,
    LOW_BASELINE,
    MIB,
    OURS,
    Point,
    Series,
    Setting,
    figure,
    grouped,
)
from experiments.results import PHASES

# The colours are Okabe and Ito's, which colour-blind readers can tell apart.
_STYLES = {OURS: ("#0072B2", "o"), BASELINE: ("#D55E00", "s"), LOW_BASELINE: ("#009E73", "^")}
_SPARE_COLOURS = ("#CC79A7", "#E69F00", "#56B4E9", "#000000")
_PHASE_COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7")
_PANEL_INCHES, _MAX_BARS = 5.6, 40

Style = tuple[str, str]
Panel = tuple[Setting, str]


class Plot(NamedTuple):
    file: str
    title: str
    field: str
    unit: str
    scale: float
    has_paper: Callable[[Setting], bool]


PLOTS = (
    Plot("runtime.png", "Runtime", "seconds", "seconds", 1, lambda s: s.is_like_the_papers),
    Plot("bytes.png", "Bytes sent per member", "bytes_sent", "MiB", MIB, lambda _: True),
    Plot("cpu.png", "CPU per member", "cpu_seconds", "seconds", 1, lambda _: False),
)


def draw_all(points: Sequence[Point], folder: Path) -> None:
    for plot in PLOTS:
        against_n(points, plot).savefig(folder / plot.file, dpi=140)
    by_phase(points).savefig(folder / "phases.png", dpi=140)


def against_n(points: Sequence[Point], plot: Plot) -> Figure:
    panels, styles = _panels(points), _styles(points)
    page, frames = _page(plot.title, panels, [3.7] * len(panels), share=True)
    sizes = {point.run.n for point in points}
    has_paper = False
    for axes, ((setting, curve), group) in zip(frames, panels.items(), strict=True):
        for series, line in grouped(group, lambda point: point.series).items():
            _draw_ours(axes, line, plot, styles[series])
            if plot.has_paper(setting) and (published := paper.published(series, curve)):
                _draw_published(axes, published, plot, styles[series])
                sizes |= published.keys()
                has_paper = True
    for axes in frames:
        _label_logarithmically(axes, sorted(sizes), plot.unit)

    keys = [Line2D([], [], color=c, marker=m, label=str(s)) for s, (c, m) in styles.items()]
    if has_paper:
        keys.append(Line2D([], [], color="0.4", linestyle="--", label="published, on AWS"))
    columns = min(len(keys), 4 if len(panels) > 1 else 2)
    page.legend(handles=keys, loc="outside lower center", ncols=columns, frameon=False)
    return page


def by_phase(points: Sequence[Point]) -> Figure:
    """As shares, because the runtimes span orders of magnitude."""
    panels = _panels(points)
    heights = [0.9 + 0.24 * min(len(group), _MAX_BARS) for group in panels.values()]
    page, frames = _page("Runtime by phase", panels, heights, share=False, widen=1.25)
    for axes, group in zip(frames, panels.values(), strict=True):
        rows, lefts = range(len(group)), [0.0] * len(group)
        for index, (phase, colour) in enumerate(zip(PHASES, _PHASE_COLOURS, strict=True)):
            shares = [p.mean.phase_seconds[index] / (p.mean.seconds or 1) for p in group]
            axes.barh(rows, shares, left=lefts, height=0.75, color=colour, label=phase)
            lefts = [left + share for left, share in zip(lefts, shares, strict=True)]
        size = 9 * min(1, _MAX_BARS / len(group))
        for row, point in enumerate(group):
            axes.text(1.02, row, f"{figure(point.mean.seconds)} s", va="center", fontsize=size)
        axes.set_yticks(rows, [f"{p.series}, n = {p.run.n}" for p in group], fontsize=size)
        axes.set(xlim=(0, 1), ylim=(len(group) - 0.5, -0.5))
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        axes.tick_params(axis="y", length=0)
        axes.spines["left"].set_visible(False)
    keys = frames[0].get_legend_handles_labels()
    page.legend(*keys, loc="outside lower center", ncols=len(PHASES), frameon=False)
    return page


def _panels(points: Sequence[Point]) -> dict[Panel, list[Point]]:
    return grouped(points, lambda point: (point.setting, point.run.curve))


def _styles(points: Sequence[Point]) -> dict[Series, Style]:
    spare: Iterator[Style] = cycle((c, m) for m, c in product("DvPX*", _SPARE_COLOURS))
    return {s: _STYLES.get(s) or next(spare) for s in grouped(points, lambda point: point.series)}


def _page(
    title: str,
    panels: dict[Panel, list[Point]],
    heights: Sequence[float],
    share: bool,
    widen: float = 1,
) -> tuple[Figure, list[Axes]]:
    columns = min(len(panels), 2)
    rows = [max(heights[i : i + columns]) for i in range(0, len(panels), columns)]
    page = Figure((widen * _PANEL_INCHES * columns, sum(rows) + 0.9), layout="constrained")
    page.suptitle(title, fontweight="bold")
    grid = page.add_gridspec(len(rows), columns, height_ratios=rows, hspace=0.05, wspace=0.04)
    frames: list[Axes] = []
    for index, (setting, curve) in enumerate(panels):
        first = frames[0] if share and frames else None
        axes = page.add_subplot(grid[divmod(index, columns)], sharex=first, sharey=first)
        axes.set_title(f"{setting}\n{curve}", fontsize=10)
        axes.spines[["top", "right"]].set_visible(False)
        frames.append(axes)
    return page, frames


def _draw_ours(axes: Axes, line: Sequence[Point], plot: Plot, style: Style) -> None:
    colour, marker = style
    sizes = [point.run.n for point in line]
    means = [getattr(point.mean, plot.field) / plot.scale for point in line]
    repeats = [[getattr(cost, plot.field) / plot.scale for cost in p.repeats] for p in line]
    axes.vlines(sizes, list(map(min, repeats)), list(map(max, repeats)), color=colour)
    axes.plot(sizes, means, color=colour, marker=marker, markersize=5, linewidth=1.8, zorder=3)


def _draw_published(
    axes: Axes, published: dict[int, paper.Published], plot: Plot, style: Style
) -> None:
    colour, marker = style
    values = [getattr(cell, plot.field) / plot.scale for cell in published.values()]
    axes.plot(
        list(published),
        values,
        color=colour,
        marker=marker,
        markersize=5,
        markerfacecolor="white",
        linestyle="--",
        linewidth=1,
    )


def _label_logarithmically(axes: Axes, sizes: Sequence[int], unit: str) -> None:
    axes.set(xscale="log", yscale="log", xlabel="members, n", ylabel=unit)
    ticks = [sizes[0]]
    for size in sizes[1:]:  # Leave out those whose labels would touch.
        if size / ticks[-1] > (sizes[-1] / sizes[0]) ** (1 / 20):
            ticks.append(size)
    axes.set_xticks(ticks, [str(size) for size in ticks])
    low, high = axes.get_ylim()
    axes.set_ylim(min(low, high / 4), max(high, low * 4))
    steps = (1,) if math.log10(high / low) > 3 else (1, 2, 5)
    axes.yaxis.set_major_locator(LogLocator(subs=steps, numticks=20))
    axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_minor_locator(NullLocator())
    axes.grid(color="0.9")
    axes.set_axisbelow(True)
