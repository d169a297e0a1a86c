"""Ceremonies whose size, thresholds, faults, schedule and curve follow from a seed."""

from random import Random

from adkg.ceremony import method
from adkg.sim import FAULTS, SCHEDULES
from adkg.sim.faulty import ADVERSARIES
from tests.support.checks import (
    BLS_CURVES,
    CURVE_NAMES,
    checked_refresh,
    checked_reshare,
    checked_run,
    guests_of,
)

SMALLEST = 4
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
