"""Whole runs with dispersal. Most make it begin at n = 4, since small committees are cheap."""

from random import Random

import pytest

import adkg
from adkg.ceremony.method import DISPERSAL_FROM
from adkg.sim import SCHEDULES
from adkg.sim.dispersal_faults import DISPERSAL_FAULTS
from adkg.sim.faulty import ADVERSARIES
from tests.sim import test_faults
from tests.support.checks import (
    CURVE_NAMES,
    blames,
    checked_refresh,
    checked_reshare,
    checked_run,
    dispersal_from,
    paths,
    slow_but_first,
)

EXPECTED = test_faults.EXPECTED | {
    "withhold": (None, "rebuild"),
    "equivocate": (None, "spelled-out"),
    "bad-piece": ("bad-dealing", "rebuild"),
    "bad-encoding": ("bad-share", "denounce"),
    "false-denounce": ("false-complaint", "rebuild"),
    "bad-echo": (None, "spelled-out"),
}


@pytest.fixture
def early():
    with dispersal_from(4):
        yield


@pytest.mark.usefixtures("early")
@pytest.mark.parametrize("curve", slow_but_first(*CURVE_NAMES))
@pytest.mark.parametrize("kind", ADVERSARIES)
def test_t_members_of_one_kind_are_survived_and_blamed(kind, curve):
    fault, path = EXPECTED[kind]
    schedule = {"bad-coin": "split", "bad-randex": "random"}.get(kind, "lockstep")
    report = checked_run(7, curve=curve, faulty={1: kind, 5: kind}, schedule=schedule)
    assert report.record.terms.dispersal
    assert not fault or blames(report) >= {(1, fault), (5, fault)}
    assert not path or paths(report)[path]
    if kind in ("silent", "crash", "withhold", "bad-echo"):
        assert not blames(report)
    if kind in ("false-complaint", "false-denounce", "bad-piece"):
        assert not paths(report)["help"]


@pytest.mark.usefixtures("early")
@pytest.mark.parametrize("schedule", SCHEDULES)
@pytest.mark.parametrize("kind", DISPERSAL_FAULTS)
def test_each_abuse_is_survived_under_each_schedule(kind, schedule):
    random = Random(kind + schedule)
    n = random.choice([4, 5, 6])
    faulty = {random.randint(1, n): kind}
    checked_run(n, k=random.randint(2, n - 1), faulty=faulty, schedule=schedule, seed=n)


@pytest.mark.usefixtures("early")
@pytest.mark.parametrize(
    "kind", ["withhold", "equivocate", "bad-share", "bad-piece", "bad-encoding"]
)
def test_a_guests_dispersed_dealing_is_repaired_like_any_other(kind):
    first = checked_refresh(checked_run(4))
    report = checked_reshare(
        first, [1, 2, 3, None], faulty_leavers={4: kind}, schedule="lockstep", seed=1
    )
    assert report.record.terms.dispersal
    assert paths(report)[EXPECTED[kind][1]]


def test_it_begins_at_the_size_that_the_docs_give_and_saves_bytes_there():
    assert not checked_run(DISPERSAL_FROM - 1).record.terms.dispersal
    report = checked_run(DISPERSAL_FROM)
    whole = checked_run(DISPERSAL_FROM, dispersal=False)
    assert report.nodes[0].bytes_sent < 0.75 * whole.nodes[0].bytes_sent
    assert report.nodes[0].bytes_by_kind.keys() - whole.nodes[0].bytes_by_kind.keys() == {"PIECE"}


def test_it_adds_no_message_delay():
    report = checked_run(DISPERSAL_FROM, schedule="lockstep")
    assert report.nodes[0].seconds == checked_run(4, schedule="lockstep").nodes[0].seconds


@pytest.mark.parametrize("kind", DISPERSAL_FAULTS)
def test_without_it_its_abuses_are_reported_as_idle(kind):
    """The pause lets one ECHO vote on several dealings."""
    assert checked_run(7, faulty={1: kind}, seed=1, pause_ms=50).nodes[0].idle_fault


def test_it_can_be_asked_for_in_each_operation():
    made = checked_run(4, dispersal=True)
    refreshed = checked_refresh(made, dispersal=True)
    reshared = checked_reshare(refreshed, [1, 2, 3, 4], dispersal=True)
    assert all("PIECE" in each.nodes[0].bytes_by_kind for each in (made, refreshed, reshared))
    assert not checked_refresh(reshared).record.terms.dispersal


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"dispersal": "no"}, "'no' is not True, False or None"),
        ({"dispersal": True, "method": "class-group", "curve": "secp256k1"}, "not possible with"),
    ],
)
def test_a_wrong_choice_is_refused(options, cause):
    with pytest.raises(adkg.UsageError, match=cause):
        adkg.simulate(4, **options)
