"""The picture of `bench adkg`, from the JSON of one or more runs."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import msgspec

from adkg.ceremony import files, syntax
from adkg.errors import UsageError
from experiments.saving import FIGURE_SUFFIXES, save_figure
from experiments.scaling import picture

_DPI = 110


class _Saved(msgspec.Struct):
    bench: Literal["adkg"]
    figures: dict[str, float]
    against: str | None = None


def write_picture(paths: Sequence[Path], out: Path) -> None:
    """Where two runs have the same figure, the later one's is drawn."""
    if out.suffix.lower() not in FIGURE_SUFFIXES:
        known = ", ".join(FIGURE_SUFFIXES)
        raise UsageError(f"-o {out}: its ending names no format. Use {known}.")
    runs = [_read(path) for path in paths]
    others = sorted({run.against for run in runs if run.against})
    if len(others) > 1:
        raise UsageError(
            f"the runs were made against {' and '.join(others)}, and the picture has room for one "
            "other commit. Leave some out."
        )
    figures = {name: value for run in runs for name, value in run.figures.items()}
    if not picture.can_draw(figures):
        raise UsageError("the runs have no size to draw. Add one with a `simulate_*` case.")
    save_figure(picture.draw(figures, others[0] if others else None), out, dpi=_DPI)


def write_picture_beside(path: Path) -> None:
    """Of one run, unless it has no size to draw."""
    if picture.can_draw(_read(path).figures):
        write_picture([path], path.with_suffix(".png"))


def _read(path: Path) -> _Saved:
    try:
        text = files.decode(path.read_bytes(), str(path))
    except OSError as error:
        raise UsageError(f"{path}: cannot read it: {error.strerror}. Check the path.") from None
    try:
        return msgspec.convert(syntax.parse_json(text), _Saved)
    except (ValueError, msgspec.ValidationError) as error:
        raise UsageError(
            f"{path}: it does not hold a run of `bench adkg` ({error}). Give the adkg.json that "
            "its --out wrote."
        ) from None
