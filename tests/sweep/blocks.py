"""Runs of the building blocks whose size, faults, schedule and curve follow from a seed."""

from random import Random

from adkg.sim.faults import FAULTS
from adkg.sim.schedules import SCHEDULES
from tests.support.checks import CURVE_NAMES


def drawn(seed):
    random = Random(seed)
    n = random.choice([4, 4, 4, 5, 6, 7, 7, 8, 10])
    t = random.choice([1, (n - 1) // 3, (n - 1) // 3])
    candidates = range(1, random.choice([t + 1, n]) + 1)  # Only the first t + 1 propose.
    return {
        "n": n,
        "t": t,
        "faulty": {j: random.choice(list(FAULTS)) for j in random.sample(candidates, t)},
        "schedule": random.choice([*SCHEDULES, "chaos", "split"]),
        "curve": random.choice(CURVE_NAMES) if random.random() < 0.1 else "ristretto255",
        "seed": seed,
    }
