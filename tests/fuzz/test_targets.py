"""Keeps the fuzz targets working where atheris is not installed."""

import pytest

from tests.fuzz.targets import TARGETS


@pytest.mark.parametrize("name", TARGETS)
def test_target_accepts_a_valid_input_and_refuses_a_damaged_one(name, tmp_path):
    target = TARGETS[name](tmp_path)
    valid = target.seeds[0]
    assert target.feed(valid)
    assert not target.feed(valid[: len(valid) // 2])


@pytest.mark.parametrize("name", TARGETS)
def test_no_seed_is_a_finding(name, tmp_path):
    target = TARGETS[name](tmp_path)
    for seed in target.seeds:
        target.feed(seed)
