"""The benchmark's cases run, with few requests."""

import json

import pytest
from click.testing import CliRunner

from experiments.bench import service, validators
from experiments.group import main


def test_each_target_has_a_case():
    names = {case.name for case in service.cases([])}
    assert {target.removesuffix("_slowdown") for target in service.TARGETS} <= names


@pytest.mark.slow
def test_it_reports_costs_with_and_without_a_liar(monkeypatch):
    monkeypatch.setattr(service, "REQUESTS_TIMES_N", 120)
    monkeypatch.setattr(service, "ONE_BY_ONE", 4)
    arguments = ["bench", "service", "--json", "--repeats=1"]
    result = CliRunner().invoke(main, [*arguments, "--only=service_bls", "--only=bls_lying"])
    output = json.loads(result.stdout)
    [[honest, lying]] = output["tables"].values()
    assert output["figures"]["service_bls"] == honest["units"] > 0
    assert (lying["t members"], output["figures"]["bls_lying_slowdown"] > 0) == ("lying", True)


@pytest.mark.slow
def test_it_reports_a_slot_of_attestations(monkeypatch):
    monkeypatch.setattr(validators, "COUNT", 40)
    arguments = ["bench", "service", "--json", "--repeats=1", "--only=attestations_4"]
    output = json.loads(CliRunner().invoke(main, arguments).stdout)
    [[row]] = output["tables"].values()
    assert output["figures"]["attestations_4"] == row["all attest, s"] >= row["median, s"] > 0
