"""The benchmark's cases run, with few keys."""

import json

import pytest
from click.testing import CliRunner

from experiments.bench import keys
from experiments.group import main


def test_each_target_has_a_case():
    names = {case.name for case in keys.cases([])}
    assert {target.removesuffix("_mib") for target in keys.TARGETS} <= names


@pytest.mark.slow
def test_it_reports_the_cost_of_a_further_key(monkeypatch):
    monkeypatch.setattr(keys, "_COUNT_TIMES_N", 40)
    arguments = ["bench", "keys", "--json", "--repeats=1", "--only=further_key_4"]
    output = json.loads(CliRunner().invoke(main, arguments).stdout)
    [[row]] = output["tables"].values()
    assert output["figures"]["further_key_4"] == row["each further key, units"]
    assert (row["keys"], round(row["its KB"])) == (10, 1)
