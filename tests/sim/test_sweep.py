"""Seeded adversarial runs, each with its own size, thresholds, faults, schedule and curve.

`pytest -m sweep` runs 10,000. A failure names its seed, which `run_seed` repeats.
"""

from collections import Counter
from random import Random

import pytest

from adkg.crypto import CURVES
from adkg.sim import FAULTS, SCHEDULES
from tests.sim.checks import checked_run, paths

RUNS, CHUNK = 10_000, 100
SIZES = {4: 72, 5: 12, 6: 5, 7: 10, 8: 0.4, 9: 0.3, 10: 0.3}
"""Weights. Small committees are cheap, and one faulty member sways them most."""


def options_of(seed):
    random = Random(seed)
    [n] = random.choices(list(SIZES), list(SIZES.values()))
    most = (n - 1) // 3
    t = most if random.random() < 0.9 else random.randint(1, most)
    return {
        "n": n,
        "t": t,
        "k": random.randint(t + 1, n - t),
        "curve": random.choice(CURVES[1:]) if random.random() < 0.05 else CURVES[0],
        "faulty": {j: random.choice(list(FAULTS)) for j in random.sample(range(1, n + 1), t)},
        "schedule": random.choice(list(SCHEDULES)),
        "seed": seed,
    }


def run_seed(seed):
    options = options_of(seed)
    try:
        return checked_run(**options)
    except BaseException as error:
        error.add_note(f"in run_seed({seed}): {options}")
        raise


def test_a_slice_of_the_sweep_finds_no_violation_and_takes_the_rare_paths():
    taken = sum((paths(run_seed(seed)) for seed in range(RUNS, RUNS + CHUNK)), Counter())
    assert taken.keys() >= {"coin", "dissemination", "recovery", "catch-up"}


@pytest.mark.sweep
@pytest.mark.parametrize("start", range(0, RUNS, CHUNK))
def test_the_sweep_finds_no_violation(start):
    for seed in range(start, start + CHUNK):
        run_seed(seed)
