"""The picture of `bench adkg` is drawn from the JSON of several runs."""

import json

import pytest
from click.testing import CliRunner

from experiments import scaling
from experiments.group import main

SMALL = {
    "simulate_ristretto255_16": 600,
    "simulate_ristretto255_128": 9999,
    "simulate_ristretto255_16_bytes": 50_000,
    "simulate_ristretto255_16_other": 900,
    "simulate_ristretto255_16_over_other": 0.67,
    "frost_16": 400,
}
LARGE = {"simulate_ristretto255_1024": 90_000, "simulate_ristretto255_128": 3000}


def saved(path, figures, **fields):
    path.write_text(json.dumps({"bench": "adkg", "figures": figures, **fields}))
    return str(path)


def test_runs_are_joined_and_the_later_one_wins(tmp_path, monkeypatch):
    drawn = []
    monkeypatch.setattr(scaling, "save_figure", lambda figure, path, dpi: drawn.append(figure))
    files = saved(tmp_path / "a", SMALL, against="0b97170"), saved(tmp_path / "b", LARGE)
    CliRunner().invoke(main, ["scaling", *files, "-o", "scaling.svg"])
    cpu, sent = (
        {line.get_label(): dict(line.get_xydata()) for line in axes.lines} for axes in drawn[0].axes
    )
    assert cpu == {
        "adkg, simulate": {16: 600, 128: 3000, 1024: 90_000},
        "adkg at 0b97170, simulate": {16: 900},
        "FROST's DKG, arithmetic alone": {16: 400},
    }
    assert sent["adkg, simulate"] == {16: 50}
    assert sent["The paper's Table 3"][128] == pytest.approx(13_740, abs=5)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("a -o out.txt", "names no format"),
        ("missing -o out.png", "cannot read it"),
        ("mpc -o out.png", "does not hold a run of `bench adkg`"),
        ("a b -o out.png", "room for one other commit"),
        ("empty -o out.png", "no size to draw"),
        ("endless -o out.png", "no size to draw"),
    ],
)
def test_what_cannot_be_drawn_is_refused(words, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    saved(tmp_path / "a", SMALL, against="0b97170")
    saved(tmp_path / "b", SMALL, against="1234567")
    saved(tmp_path / "mpc", SMALL, bench="mpc")
    saved(tmp_path / "empty", {"help_ms": 60})
    saved(tmp_path / "endless", {"frost_0": 1, "frost_" + "9" * 5000: 1})
    result = CliRunner().invoke(main, ["scaling", *words.split()])
    assert result.exit_code == 2
    assert cause in result.stderr
