"""The kinds of run in the sweep. A seed chooses its kind, and then everything in it."""

import traceback
from random import Random

from tests.blocks.support import checked_everything
from tests.support.checks import checked_refresh, checked_reshare, checked_run, dispersal_from
from tests.sweep.blocks import drawn
from tests.sweep.ceremonies import SMALLEST, options_of, run_chain, run_seed
from tests.sweep.mutator import Mutator
from tests.sweep.service import run_services


def dispersed(seed):
    with dispersal_from(SMALLEST):
        return run_seed(seed)


def key_set(seed):
    with dispersal_from(Random(f"dispersal {seed}").choice([SMALLEST, 16])):
        return run_seed(seed, count=2 + seed % 5)


def chain(seed):
    random = Random(f"terms {seed}")
    with dispersal_from(random.choice([SMALLEST, 16])):
        return run_chain(seed, count=random.choice([1, 1, 3]))


def mutated(seed):
    random = Random(f"mutated {seed}")
    options = options_of(seed) | {"count": random.choice([1, 1, 2])}
    faulty = options["faulty"] = dict.fromkeys(options["faulty"], Mutator)
    with dispersal_from(random.choice([SMALLEST, 16])):
        report = checked_run(**options)
        later = {"faulty": faulty, "schedule": options["schedule"]}
        if (choice := random.random()) < 0.1:
            return checked_refresh(report, **later)
        if choice < 0.2:
            members = list(range(1, options["n"] + 1))
            return checked_reshare(report, members, t=options["t"], **later)
        return report


def blocks(seed):
    options = drawn(seed)
    if seed % 2:
        options["faulty"] = dict.fromkeys(options["faulty"], Mutator)
    return checked_everything(**options)


WEIGHTS = {
    run_seed: 30,
    dispersed: 22,
    key_set: 10,
    chain: 3,
    mutated: 25,
    blocks: 2,
    run_services: 8,
}


def family_of(seed):
    [family] = Random(f"family {seed}").choices(list(WEIGHTS), list(WEIGHTS.values()))
    return family


def attempt(seed):
    family = family_of(seed)
    try:
        family(seed)
    except Exception:  # noqa: BLE001  The other seeds go on.
        return seed, family.__name__, traceback.format_exc()
    return seed, family.__name__, None
