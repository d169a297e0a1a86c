"""Keeps the fuzz targets working where atheris is not installed."""

from random import Random

import pytest

from tests.fuzz.structure import Structured
from tests.fuzz.targets import TARGETS

pytestmark = pytest.mark.model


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


def test_the_mutator_of_frames_can_change_every_seed(tmp_path):
    target = TARGETS["frames"](tmp_path)
    random = Random(0)
    for seed in target.seeds:
        assert {target.mutate(seed, random, lambda data: data[::-1]) for _ in range(30)} != {seed}


@pytest.mark.parametrize("name", [n for n, kind in TARGETS.items() if issubclass(kind, Structured)])
def test_well_formed_changes_are_no_finding(name, tmp_path):
    target = TARGETS[name](tmp_path)
    random = Random(0)
    seeds = random.choices(target.seeds, k=20)
    changed = {target.mutate(seed, random, lambda data: data[::-1]) for seed in seeds}
    assert len(changed - set(seeds)) >= 10
    for data in sorted(changed):
        target.feed(data)


def test_an_xpub_with_a_byte_that_is_no_text_is_refused(tmp_path):
    target = TARGETS["typed"](tmp_path)
    assert not target.feed(target.seeds[-1][:-1] + b"\xbd")


def test_a_reply_that_is_shorter_than_its_length_is_refused(tmp_path):
    target = TARGETS["control"](tmp_path)
    body = target.seeds[-1][1:]
    assert target.feed(b"\1" + len(body).to_bytes(8) + body)
    assert not target.feed(b"\1" + (len(body) + 1).to_bytes(8) + body)
