"""Seeded adversarial runs, each with its own size, thresholds, faults, schedule and curve.

`pytest -m sweep` runs 10,000 key generations, and 2,000 chains of a key generation and three
refreshes or reshares. With dispersal it runs 3,000 and 400 more, and 100 key generations of the
sizes at which that is usual. Of key sets it runs 400 chains, half of them with dispersal.
A failure names its seed, which `run_seed` or `run_chain` repeats.
"""

from collections import Counter
from random import Random

import pytest

from adkg.ceremony import method
from adkg.sim.faulty import ADVERSARIES
from tests.support.checks import (
    checked_run,
    dispersal_from,
    paths,
)
from tests.sweep.ceremonies import SMALLEST, conditions, run_chain, run_seed

RUNS = 10_000
CHAINS = 2_000
DISPERSED_RUNS = 3_000
DISPERSED_CHAINS = 400
LARGE_RUNS = 100
SET_CHAINS = 200
CHUNK = 100


@pytest.mark.slow
def test_a_slice_of_the_sweep_finds_no_violation_and_takes_the_rare_paths():
    taken = sum((paths(run_seed(seed)) for seed in range(RUNS, RUNS + CHUNK)), Counter())
    assert taken.keys() >= {"coin", "dissemination", "recovery", "catch-up"}


def test_a_slice_of_the_chains_finds_no_violation_and_takes_the_rare_paths():
    reports = [report for seed in range(CHAINS, CHAINS + 8) for report in run_chain(seed)]
    taken = sum(map(paths, reports), Counter())
    assert taken.keys() >= {"coin", "dissemination", "recovery"}


@pytest.mark.sweep
@pytest.mark.parametrize("start", range(0, CHAINS, CHUNK))
def test_the_chains_find_no_violation(start):
    for seed in range(start, start + CHUNK):
        run_chain(seed)


@pytest.mark.sweep
@pytest.mark.parametrize("start", range(0, RUNS, CHUNK))
def test_the_sweep_finds_no_violation(start):
    for seed in range(start, start + CHUNK):
        run_seed(seed)


@pytest.mark.slow
def test_a_slice_with_dispersal_finds_no_violation_and_takes_its_rare_paths():
    with dispersal_from(SMALLEST):
        taken = sum((paths(run_seed(seed)) for seed in range(RUNS, RUNS + 50)), Counter())
    assert taken.keys() >= {"spelled-out", "rebuild", "denounce", "recovery"}


@pytest.mark.sweep
@pytest.mark.parametrize("start", range(0, DISPERSED_CHAINS, CHUNK))
def test_the_chains_with_dispersal_find_no_violation(start):
    with dispersal_from(SMALLEST):
        for seed in range(start, start + CHUNK):
            run_chain(seed)


@pytest.mark.sweep
@pytest.mark.parametrize("start", range(0, DISPERSED_RUNS, CHUNK))
def test_the_sweep_with_dispersal_finds_no_violation(start):
    with dispersal_from(SMALLEST):
        for seed in range(start, start + CHUNK):
            run_seed(seed)


@pytest.mark.sweep
@pytest.mark.parametrize("seed", range(LARGE_RUNS))
def test_sizes_that_have_dispersal_show_no_violation(seed):
    random = Random(f"large {seed}")
    n = random.randint(method.DISPERSAL_FROM, 25)
    t = (n - 1) // 3
    kinds = random.sample(list(ADVERSARIES), random.choice([1, 2, t]))
    faulty = {j: random.choice(kinds) for j in random.sample(range(1, n + 1), t)}
    k = random.randint(t + 1, n - t)
    report = checked_run(n, k=k, faulty=faulty, seed=seed, **conditions(random))
    assert report.record.terms.dispersal


@pytest.mark.parametrize("dispersal", [SMALLEST, method.DISPERSAL_FROM])
@pytest.mark.parametrize(
    "seeds",
    [
        range(SET_CHAINS, SET_CHAINS + 2),
        *(
            pytest.param(range(s, s + 50), marks=pytest.mark.sweep)
            for s in range(0, SET_CHAINS, 50)
        ),
    ],
    ids=lambda seeds: seeds.start,
)
def test_chains_of_key_sets_show_no_violation(seeds, dispersal):
    with dispersal_from(dispersal):
        for seed in seeds:
            run_chain(seed, count=2 + seed % 5)
