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
from adkg.sim import FAULTS, SCHEDULES
from adkg.sim.faulty import ADVERSARIES
from tests.support.checks import (
    BLS_CURVES,
    CURVE_NAMES,
    checked_refresh,
    checked_reshare,
    checked_run,
    dispersal_from,
    guests_of,
    paths,
)

RUNS = 10_000
CHAINS = 2_000
DISPERSED_RUNS = 3_000
DISPERSED_CHAINS = 400
LARGE_RUNS = 100
SET_CHAINS = 200
SMALLEST = 4
CHUNK = 100
COINS = "lazy", "aggregated"
SIZES = {4: 72, 5: 12, 6: 5, 7: 10, 8: 0.4, 9: 0.3, 10: 0.3}
"""Weights. Small committees are cheap, and one faulty member sways them most."""


def thresholds(random):
    [n] = random.choices(list(SIZES), list(SIZES.values()))
    most = (n - 1) // 3
    t = most if random.random() < 0.9 else random.randint(1, most)
    return n, t, random.randint(t + 1, n - t)


def kinds_for(members, random):
    kinds = list(ADVERSARIES if method.DISPERSAL_FROM == SMALLEST else FAULTS)
    return {j: random.choice(kinds) for j in members}


def conditions(random):
    return {"schedule": random.choice(list(SCHEDULES)), "coin": random.choice(COINS)}


def options_of(seed):
    random = Random(seed)
    n, t, k = thresholds(random)
    return {
        "n": n,
        "t": t,
        "k": k,
        "curve": random.choice(CURVE_NAMES[1:]) if random.random() < 0.05 else CURVE_NAMES[0],
        "faulty": kinds_for(random.sample(range(1, n + 1), t), random),
        **conditions(random),
        "seed": seed,
    }


def run_seed(seed, count=1):
    options = options_of(seed) | {"count": count}
    try:
        return checked_run(**options)
    except BaseException as error:
        error.add_note(f"in run_seed({seed}): {options}")
        raise


def unreliable(report, random):
    """t members, who include all that may lack a share."""
    lacking = [j for j in range(1, report.record.n + 1) if j not in report.keys]
    return lacking + random.sample(list(report.keys), report.record.faults - len(lacking))


def refresh_options(previous, random):
    suspects = unreliable(previous, random)
    absent = [j for j in suspects if random.random() < 0.2]
    return {"absent": absent, "faulty": kinds_for((j for j in suspects if j not in absent), random)}


def reshare_options(previous, random):
    """With t faulty or absent members in the new committee, and up to t faulty in the old."""
    old, (n, t, k) = previous.record, thresholds(random)
    suspects = unreliable(previous, random)
    stayers = random.sample(range(1, old.n + 1), random.randint(0, min(n, old.n)))
    members = random.sample(stayers + [None] * (n - len(stayers)), n)
    allowed = [j for j, i in enumerate(members, 1) if i is None or i in suspects]
    chosen = random.sample(allowed, min(t, len(allowed)))
    others = [j for j, i in enumerate(members, 1) if i and j not in chosen]
    absent = [j for j in chosen if members[j - 1] and random.random() < 0.2]
    absent += random.sample(others, t - len(chosen))
    guests = guests_of(old.n, members, absent)
    return {
        "members": members,
        "t": t,
        "k": k,
        "domain": random.choice(["integers", "roots-of-unity"][: 1 + (old.curve in BLS_CURVES)]),
        "absent": absent,
        "faulty": kinds_for((j for j in chosen if j not in absent), random),
        "faulty_leavers": kinds_for((i for i in suspects if i in guests), random),
    }


def run_chain(seed, count=1):
    """The reports of three further epochs."""
    random, reports = Random(f"chain {seed}"), [run_seed(seed, count)]
    for _ in range(3):
        is_refresh = random.random() < 0.3
        options = (refresh_options if is_refresh else reshare_options)(reports[-1], random)
        options |= conditions(random)
        try:
            run = checked_refresh if is_refresh else checked_reshare
            reports.append(run(reports[-1], **options))
        except BaseException as error:
            error.add_note(f"in run_chain({seed}), epoch {len(reports)}: {options}")
            raise
    return reports[1:]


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
