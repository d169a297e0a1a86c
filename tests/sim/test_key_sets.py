"""Whole runs that make, refresh and reshare a key set."""

import pytest

import adkg
from adkg import UsageError, blocks
from adkg.sim.faulty import ADVERSARIES
from tests.sim import test_dispersal, test_faults
from tests.support.checks import (
    SETTINGS,
    blames,
    checked_refresh,
    checked_reshare,
    checked_run,
    dispersal_from,
    paths,
    slow_but_first,
    without_measurements,
)


@pytest.mark.parametrize(("curve", "domain"), SETTINGS)
def test_a_set_lives_through_a_refresh_and_a_reshare(curve, domain):
    made = checked_run(4, curve=curve, domain=domain, count=3, faulty={2: "silent"})
    reshared = checked_reshare(made, [4, None, 1, 2, None], k=4)
    refreshed = checked_refresh(reshared)
    assert refreshed.public_keys == made.public_keys
    for number in (1, 2, 3):
        old, new = (report.record.key(number) for report in (reshared, refreshed))
        assert not {*old.public_shares} & {*new.public_shares}


@pytest.mark.parametrize(("n", "t", "k"), [(4, 1, 2), (7, 2, 4), (7, 1, 2), (7, 1, 6)])
def test_every_threshold(n, t, k):
    checked_run(n, t=t, k=k, count=4)


def test_a_set_of_one_is_the_key_that_is_made_without_a_count():
    one, plain = adkg.simulate(count=1), adkg.simulate()
    assert one.record.to_json() == plain.record.to_json()
    assert without_measurements(one) == without_measurements(plain)
    assert '"version": 1' in one.record.to_json()
    assert one.public_keys == [one.public_key]


@pytest.mark.parametrize(
    ("kind", "is_dispersed"),
    [
        *((kind, False) for kind in test_faults.EXPECTED),
        *slow_but_first(*((kind, True) for kind in ADVERSARIES)),
    ],
)
def test_t_members_of_one_kind_are_survived_and_blamed(kind, is_dispersed):
    fault, path = (test_dispersal if is_dispersed else test_faults).EXPECTED[kind]
    schedule = {"bad-coin": "split", "bad-randex": "random"}.get(kind, "lockstep")
    report = checked_run(
        7, count=3, faulty={1: kind, 5: kind}, schedule=schedule, dispersal=is_dispersed
    )
    assert not fault or blames(report) >= {(1, fault), (5, fault)}
    assert not path or paths(report)[path]


def test_a_latecomer_gets_every_share():
    assert paths(checked_run(4, count=3, schedule="laggard"))["catch-up"]


def test_a_holder_whose_last_share_is_wrong_is_left_out():
    report = checked_reshare(
        checked_run(4, count=3), [1, 2, 3, None], faulty_leavers={4: "bad-key"}
    )
    assert blames(report) == {(5, "bad-dealing")}
    assert sorted(report.record.endorsements) == [1, 2, 3]


@pytest.mark.parametrize("dispersal", slow_but_first(4, 16))
@pytest.mark.parametrize("kind", slow_but_first("bad-share", "withhold"))
def test_repairs_of_long_dealings_stay_within_the_budget(kind, dispersal):
    """At this k a holder deals more secrets than a member does."""
    with dispersal_from(dispersal):
        made = checked_run(4, k=2, count=60, faulty={1: kind})
        options = {"k": 2, "faulty_leavers": {1: kind}, "schedule": "laggard"}
        checked_reshare(made, [2, 3, 4, None, None, None], **options)


@pytest.mark.sweep
@pytest.mark.parametrize("schedule", ["laggard", "chaos"])
def test_messages_that_outgrow_the_allowance_for_early_ones_still_arrive(schedule):
    made = checked_run(4, count=4200, schedule=schedule, faulty={4: "bad-share"})
    assert adkg.sim.refresh(made, schedule=schedule).public_keys == made.public_keys


def test_a_variant_makes_a_set_too():
    async def lowest(node, sharings):
        await node.until(lambda: {1, 2, 3} <= sharings.complete)
        return [1, 2, 3]

    assert checked_run(4, count=2, protocol=blocks.variant(dealer_agreement=lowest)).variant


@pytest.mark.parametrize("count", [0, -1, 2.0, True, "2"])
def test_a_count_must_be_a_positive_number(count):
    with pytest.raises(UsageError, match="give a whole number of keys"):
        adkg.simulate(count=count)


def test_a_count_that_the_machine_cannot_hold_is_refused(monkeypatch):
    monkeypatch.setattr("adkg.sim.simulation.physical_memory", lambda: 1 << 20)
    with pytest.raises(UsageError, match=r"Use at most (\d+)\.") as refusal:
        adkg.simulate(count=1000)
    assert len(adkg.simulate(count=int(str(refusal.value).split()[-1][:-1])).public_keys) > 1


def test_the_class_group_method_makes_no_set():
    with pytest.raises(UsageError, match="count is not possible with method class-group"):
        adkg.simulate(count=2, curve="secp256k1", method="class-group")
