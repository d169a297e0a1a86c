"""A results.json that was edited or damaged is refused before anything is computed from it."""

import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from experiments.group import main
from experiments.report import text
from experiments.report.comparisons import against_baseline, calibrations
from experiments.report.points import points_of
from experiments.results import Results

SAMPLE = Path(__file__).parent / "samples" / "0.1.0" / "results.json"
PAIR = Path(__file__).parents[1] / "fuzz" / "seeds" / "results.json"


@pytest.mark.parametrize(
    ("table", "field", "value", "cause"),
    [
        ("run", "backend", "4", "run 2 is on the unknown back end '4'"),
        ("mean", "seconds", 1e308, "run 2 has the figure 1e+308"),
        ("mean", "bytes_sent", 1e-320, "run 2 has the figure 1e-320"),
        pytest.param("hardware", "cores", 10**400, "run 2 has the figure 1000", id="huge"),
        ("hardware", "cores", "two", "the hardware of run 2"),
        ("hardware", "processor", 7, "the hardware of run 2"),
        ("hardware", "regions", [[]], "the hardware of run 2"),
    ],
)
def test_a_value_that_no_run_gives_is_named(table, field, value, cause, tmp_path):
    results = json.loads(SAMPLE.read_text())
    results["runs"][1][table][field] = value
    (tmp_path / "results.json").write_text(json.dumps(results))
    refused = CliRunner().invoke(main, ["report", str(tmp_path)])
    assert refused.exit_code == 2
    assert cause in refused.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["results.json"]


@pytest.mark.parametrize(
    ("terms", "field", "pairs_among"),
    [
        ({}, "bytes_sent", against_baseline),
        ({}, "seconds", against_baseline),
        ({"protocol": "adkg", "backend": "local"}, "seconds", calibrations),
    ],
)
def test_a_cost_of_zero_is_compared_with_nothing(terms, field, pairs_among, tmp_path):
    def reported_pairs():
        (tmp_path / "results.json").write_text(json.dumps(values))
        results = Results.load(tmp_path)
        text.compose(results, points_of(results))
        return pairs_among(points_of(results))

    values = json.loads(PAIR.read_text())
    other = values["runs"][0]
    other["run"] |= terms
    assert len(reported_pairs()) == 1
    other["mean"][field] = 0
    assert reported_pairs() == []
