"""A slice of each kind of run, which must reach its rare paths, and the sweep's command."""

import subprocess
import sys
from pathlib import Path

import pytest

from adkg.service.claims import APPROVED
from adkg.service.judge import Judge, Verdict
from tests.support.checks import blames
from tests.sweep import families
from tests.sweep.service import run_services

pytestmark = pytest.mark.model


def test_mutated_messages_get_past_the_decoder_to_the_checks():
    faults = {fault for seed in range(60) for _, fault in blames(families.mutated(seed))}
    assert faults >= {"bad-key", "bad-randex", "bad-dealing", "equivocation"}


def test_services_sign_some_requests_and_not_others():
    signed, unsigned = map(sum, zip(*map(run_services, range(12)), strict=True))
    assert signed > unsigned > 0


def test_a_service_that_ignores_its_policy_is_found(monkeypatch):
    async def approve(self, claim):
        return Verdict(APPROVED, "")

    monkeypatch.setattr(Judge, "verdict", approve)
    with pytest.raises(AssertionError):
        list(map(run_services, range(12)))


def test_the_command_runs_its_range_and_the_seeds_reach_every_family():
    arguments = [sys.executable, "-m", "tests.sweep", "0", "12", "--jobs=1"]
    output = subprocess.check_output(arguments, text=True, cwd=Path(__file__).parents[2])
    assert "12 seeds" in output
    assert set(map(families.family_of, range(300))) == set(families.WEIGHTS)


def test_a_failure_is_reported_with_its_seed(monkeypatch):
    monkeypatch.setattr(families, "family_of", lambda seed: int.bit_length if seed else len)
    assert families.attempt(1) == (1, "bit_length", None)
    assert "TypeError" in families.attempt(0)[2]
