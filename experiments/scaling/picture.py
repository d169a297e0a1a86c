"""CPU and bytes per member as n grows, beside the peers and the floor."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from experiments.bench.keygen.catalogue import BLS, RISTRETTO
from experiments.report import paper
from experiments.report.points import OURS

_KB = 1000


class _Line(NamedTuple):
    label: str
    figure: str
    """The name of its figures, with N for the size."""
    colour: str
    style: str

    def points(self, figures: Mapping[str, float]) -> dict[int, float]:
        pattern = re.compile(self.figure.replace("N", r"([1-9][0-9]{0,8})"))
        matches = {name: pattern.fullmatch(name) for name in figures}
        return dict(sorted((int(m[1]), figures[name]) for name, m in matches.items() if m))


class _Panel(NamedTuple):
    title: str
    axis: str
    lines: list[_Line]
    divisor: int = 1


def can_draw(figures: Mapping[str, float]) -> bool:
    return bool(_panels_with_points(figures, None))


def draw(figures: Mapping[str, float], other: str | None) -> Figure:
    """`other` is the label of the other commit."""
    panels = _panels_with_points(figures, other)
    figure = Figure(figsize=(4.6 * len(panels), 6.2), layout="constrained")
    for axes, panel in zip(figure.subplots(1, len(panels), squeeze=False)[0], panels, strict=True):
        _draw_panel(axes, panel, {**figures, **_papers_bytes()})
    return figure


def _draw_panel(axes: Axes, panel: _Panel, figures: Mapping[str, float]) -> None:
    sizes = set[int]()
    for place, line in enumerate(panel.lines):
        if points := line.points(figures):
            values = [value / panel.divisor for value in points.values()]
            axes.plot(
                list(points),
                values,
                line.style,
                color=line.colour,
                label=line.label,
                markersize=4,
                zorder=20 - place,
            )
            sizes |= points.keys()
    axes.set_xscale("log", base=2)
    axes.set_yscale("log")
    axes.set_xticks(sorted(sizes), [f"{n:,}" for n in sorted(sizes)])
    axes.set_xticks([], minor=True)
    axes.yaxis.set_major_formatter("{x:,.10g}")
    axes.yaxis.set_minor_formatter("")
    axes.set(title=panel.title, xlabel="Members n", ylabel=panel.axis)
    axes.grid(alpha=0.3)
    axes.legend(fontsize="small", loc="upper center", bbox_to_anchor=(0.5, -0.13), frameon=False)


def _panels_with_points(figures: Mapping[str, float], other: str | None) -> list[_Panel]:
    def adkg(curve: str, suffix: str = "") -> list[_Line]:
        return [
            _Line(f"{who}, {mode}", f"{mode}_{curve}_N{whose}{suffix}", colour, style)
            for who, whose, colour in (
                ("adkg", "", "tab:blue"),
                (f"adkg at {other}", "_other", "0.6"),
            )
            for mode, style in (("local", "o-"), ("simulate", "s--"))
        ]

    def floor(curve: str) -> _Line:
        return _Line("The floor: checking n dealings", f"floor_{curve}_N", "black", ".:")

    frost = _Line("FROST's DKG, arithmetic alone", "frost_N", "tab:orange", "^-")
    commonware = _Line("commonware's DKG, with no network", "commonware_N", "tab:green", "v-")
    traffic = [
        *adkg(RISTRETTO, "_bytes"),
        frost._replace(label="FROST's DKG, with no agreement", figure="frost_N_bytes"),
        commonware._replace(
            label="commonware's DKG on BLS12-381, with no agreement", figure="commonware_N_bytes"
        ),
        _Line("The paper's Table 3", "paper_N_bytes", "tab:red", "D-"),
    ]
    units = "Units (scalar multiplications)"
    panels = [
        _Panel("CPU per member, ristretto255", units, [*adkg(RISTRETTO), frost, floor(RISTRETTO)]),
        _Panel("CPU per member, BLS12-381", units, [*adkg(BLS), commonware, floor(BLS)]),
        _Panel("Bytes sent per member, ristretto255", "KB", traffic, _KB),
    ]
    return [panel for panel in panels if any(line.points(figures) for line in panel.lines)]


def _papers_bytes() -> dict[str, float]:
    cells = paper.published(OURS, RISTRETTO)
    return {f"paper_{n}_bytes": cell.bytes_sent for n, cell in cells.items()}
