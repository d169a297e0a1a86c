"""Whole runs with t faulty members."""

from itertools import combinations
from random import Random

import pytest

from adkg.protocols.blocks import bitmap
from adkg.sim import FAULTS, SCHEDULES, messages
from tests.support.checks import (
    CURVE_NAMES,
    SETTINGS,
    blames,
    checked_refresh,
    checked_reshare,
    checked_run,
    paths,
    slow_but_first,
)

# The fault that each of the kind's members must be blamed for, and the path that it must force.
EXPECTED = {
    "silent": (None, None),
    "crash": (None, None),
    "equivocate": (None, "dissemination"),
    "withhold": (None, "dissemination"),
    "bad-share": ("bad-share", "recovery"),
    "false-complaint": ("false-complaint", None),
    "bad-fragment": ("bad-fragment", "dissemination"),
    "split-vote": (None, None),
    "bad-coin": ("bad-coin", "coin"),
    "bad-randex": ("bad-randex", "error-correction"),
    "bad-key": ("bad-key", "key-culprit"),
    "garbage": ("malformed", None),
    "flood": ("flood", None),
}


@pytest.mark.parametrize(("curve", "domain"), slow_but_first(*SETTINGS))
@pytest.mark.parametrize("kind", FAULTS)
def test_t_members_of_one_kind_are_survived_and_blamed(kind, curve, domain):
    fault, path = EXPECTED[kind]
    # At random, all may retire before anyone misses a withheld dealing.
    schedules = {"bad-coin": "split", "withhold": "lockstep", "bad-fragment": "lockstep"}
    schedule = schedules.get(kind, "random")
    faulty = {1: kind, 5: kind}
    report = checked_run(7, curve=curve, domain=domain, faulty=faulty, schedule=schedule)
    assert not fault or blames(report) >= {(1, fault), (5, fault)}
    assert not path or paths(report)[path]
    if kind == "equivocate":  # The other one splits evenly, and neither dealing is delivered.
        assert (1, "equivocation") in blames(report)
    if kind in ("silent", "crash", "withhold"):
        assert not blames(report)
    if kind == "false-complaint":
        assert not paths(report)["help"]


@pytest.mark.parametrize("schedule", SCHEDULES)
@pytest.mark.parametrize("kind", FAULTS)
def test_each_kind_is_survived_under_each_schedule(kind, schedule):
    random = Random(kind + schedule)
    n = random.choice([4, 5, 6])
    faulty = {random.randint(1, n): kind}
    checked_run(n, k=random.randint(2, n - 1), faulty=faulty, schedule=schedule, seed=n)


def run_pair(kinds, curve, schedule):
    random = Random(f"{kinds} {curve} {schedule}")
    faulty = dict(zip(random.sample(range(1, 8), 2), kinds, strict=True))
    checked_run(7, k=random.randint(3, 5), curve=curve, faulty=faulty, schedule=schedule)


@pytest.mark.parametrize("kind", FAULTS)
def test_an_adversary_survives_a_colleague_that_sends_garbage(kind):
    run_pair((kind, "garbage"), CURVE_NAMES[0], "split")


@pytest.mark.parametrize(
    "schedule",
    [
        pytest.param("chaos", marks=pytest.mark.slow),
        *(pytest.param(name, marks=pytest.mark.sweep) for name in ("random", "split")),
    ],
)
@pytest.mark.parametrize("kinds", list(combinations(FAULTS, 2)), ids="+".join)
def test_every_pair_of_kinds_is_survived(kinds, schedule):
    run_pair(kinds, Random(f"{kinds} {schedule}").choice(CURVE_NAMES), schedule)


@pytest.mark.parametrize(("curve", "domain"), slow_but_first(*SETTINGS))
def test_mixed_kinds_force_the_rare_paths_in_one_run(curve, domain):
    faulty = {2: "bad-share", 5: "bad-fragment", 8: "bad-randex", 11: "bad-key"}
    report = checked_run(13, curve=curve, domain=domain, faulty=faulty, schedule="split")
    assert paths(report).keys() >= {"coin", "dissemination", "recovery", "help", "key-culprit"}
    assert blames(report) >= {(2, "bad-share"), (8, "bad-randex"), (11, "bad-key")}


@pytest.mark.parametrize(
    "curve",
    [
        pytest.param(CURVE_NAMES[0], marks=pytest.mark.slow),
        *(pytest.param(name, marks=pytest.mark.sweep) for name in CURVE_NAMES[1:]),
    ],
)
def test_all_kinds_at_once_are_survived(curve):
    faulty = {3 * position + 1: kind for position, kind in enumerate(FAULTS)}
    checked_run(3 * len(FAULTS) + 1, curve=curve, faulty=faulty)


class LaggardHearsLiarsFirst(SCHEDULES["laggard"]):
    """With t + 1 honest RANDEX ahead of it, a wrong one would never be looked at."""

    def hold(self, sender, recipient, message):
        held = super().hold(sender, recipient, message)
        is_honest_randex = isinstance(message, messages.Randex) and sender in self.honest
        return held + 100 if held and is_honest_randex else held


@pytest.mark.parametrize(("curve", "domain"), SETTINGS)
def test_a_laggard_catches_up_despite_a_liar(curve, domain):
    report = checked_run(
        4, curve=curve, domain=domain, faulty={1: "bad-randex"}, schedule=LaggardHearsLiarsFirst
    )
    [laggard] = [node for node in report.nodes if node.paths.get("catch-up")]
    assert laggard.blamed == [1]


@pytest.mark.parametrize("coin", ["lazy", "aggregated"])
@pytest.mark.parametrize("n", [4, 5, 6, 7, 10])
def test_the_split_schedule_forces_coins(n, coin):
    report = checked_run(n, schedule="split", coin=coin)
    assert sum(node.coins for node in report.nodes) == paths(report)["coin"] > 0


@pytest.mark.parametrize("coin", ["lazy", "aggregated"])
@pytest.mark.parametrize("curve", slow_but_first(*CURVE_NAMES))
def test_forced_coins_expose_a_wrong_share_in_every_operation(curve, coin):
    options = {"faulty": {2: "bad-coin"}, "schedule": "split", "coin": coin}
    made = checked_run(4, curve=curve, **options)
    later = checked_refresh(made, **options), checked_reshare(made, [3, 2, None, 1], **options)
    for report in made, *later:
        assert paths(report)["coin"]
        assert blames(report) == {(2, "bad-coin")}


@pytest.mark.parametrize("width", [1, 32])
def test_the_split_schedule_takes_apart_a_ready_that_spells_out_its_values(width):
    def ready(*instances):
        values = b"".join(bytes([j]) * width for j in instances)
        return messages.Ready(bitmap.pack(instances, 9), values, topic=messages.PROPOSALS)

    schedule = SCHEDULES["split"](25, 8, list(range(1, 26)), Random(0), wan=False)
    parts = sorted(schedule.route_frame(2, 1, messages.encode([ready(1, 2, 4, 9)])))
    assert [messages.decode(frame) for _, frame in parts] == [[ready(2, 4)], [ready(1, 9)]]


def test_both_proposals_of_an_equivocating_proposer_are_valid_in_a_reshare():
    report = checked_reshare(checked_run(4), [1, 2, 3, 4], faulty={1: "equivocate"})
    assert blames(report) == {(1, "equivocation")}
