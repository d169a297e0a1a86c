"""`adkg.simulate` as a user's own tests would call it."""

import asyncio
import gc
import os
import subprocess
import sys
from pathlib import Path

import pytest

import adkg
from adkg.crypto import CURVES
from adkg.sim import SCHEDULES, Adversary, Schedule, Stalled, messages
from tests.support.checks import blames, checked_run, paths, without_measurements

ROOT = Path(__file__).resolve().parents[2]


@pytest.mark.parametrize("schedule", SCHEDULES)
def test_a_seed_repeats_the_run_and_another_gives_another_key(schedule):
    first, again, other = (
        checked_run(5, faulty={2: "garbage"}, schedule=schedule, seed=seed) for seed in (7, 7, 8)
    )
    assert without_measurements(first) == without_measurements(again)
    assert first.public_key != other.public_key
    assert first.record.test


TRACE = """
import hashlib
import adkg
from adkg.sim import SCHEDULES

trace = hashlib.sha256()
for name in ("split", "chaos", "laggard"):
    class Traced(SCHEDULES[name]):
        def hold(self, sender, recipient, message):
            trace.update(repr((self.now, sender, recipient, message)).encode())
            return super().hold(sender, recipient, message)

    adkg.simulate(7, faulty={1: "bad-share", 4: "bad-fragment"}, schedule=Traced)
print(trace.hexdigest())
"""


@pytest.mark.slow
def test_every_message_is_the_same_whatever_pythons_hash_seed():
    traces = {
        subprocess.check_output(
            [sys.executable, "-c", TRACE], cwd=ROOT, env=os.environ | {"PYTHONHASHSEED": seed}
        )
        for seed in ("1", "2")
    }
    assert len(traces) == 1


@pytest.mark.parametrize("curve", CURVES)
@pytest.mark.parametrize("n", [4, 6, 10])
def test_the_good_case_takes_at_most_14_ticks_and_no_rare_path(n, curve):
    report = checked_run(n, curve=curve, schedule="lockstep")
    assert all(0 < node.seconds <= 14 for node in report.nodes)
    assert not paths(report)


def test_wide_area_delays_slow_the_run():
    near, far = checked_run(8), checked_run(8, wan="aws")
    assert min(node.seconds for node in far.nodes) > max(node.seconds for node in near.nodes)


def test_it_runs_inside_an_event_loop():
    async def application():
        return adkg.simulate(seed=3)

    assert asyncio.run(application()).public_key == adkg.simulate(seed=3).public_key


def test_a_stall_is_reported_with_its_seed_and_who_is_stuck():
    with pytest.raises(Stalled, match=r"seed 9 stalled.* member 3 in sharing, member 4") as error:
        adkg.simulate(seed=9, faulty={1: Mute, 2: Mute}, allow_more_faults=True)
    assert "PROPOSE of dealing 1 from member 1" in str(error.value)
    assert "ECHO of dealing 3 from 1 more of members 1, 2" in str(error.value)
    statuses = [node["status"] for node in error.value.summary["nodes"]]
    assert statuses == ["faulty", "faulty", "failed", "failed"]
    assert gc.isenabled()


class Mute(Adversary):
    def send(self, recipient, message):
        return []


def test_the_plain_adversary_is_as_good_as_honest():
    report = checked_run(4, faulty={1: Adversary})
    assert not blames(report)
    assert report.nodes[0].status == "faulty"


def test_a_users_adversary_rewrites_messages():
    class Forger(Adversary):
        def send(self, recipient, message):
            is_target = isinstance(message, messages.Confirm) and recipient == 3
            yield messages.Confirm(bytes(64)) if is_target else message

    report = checked_run(4, faulty={1: Forger})
    assert [node.blamed for node in report.nodes] == [[], [], [1], []]
    assert blames(report) == {(1, "bad-signature")}


def test_a_users_adversary_listens_and_injects():
    class Parrot(Adversary):
        def receive(self, sender, message):
            if sender == 2 and isinstance(message, messages.Propose):
                self.inject(b"\xc1", to=[sender])

    report = checked_run(4, faulty={4: Parrot})
    assert [node.blamed for node in report.nodes] == [[], [4], [], []]


def test_a_users_schedule_holds_single_messages():
    class SlowDealer(Schedule):
        def hold(self, sender, recipient, message):
            return 10_000 if sender == 2 and isinstance(message, messages.Propose) else 0

    report = checked_run(4, schedule=SlowDealer)
    assert report.record.dealers == [1, 3, 4]


@pytest.mark.parametrize("method", ["start", "send", "receive", "hold"])
def test_an_error_in_a_users_class_reaches_the_caller(method):
    def fail(*_):
        raise ZeroDivisionError

    if method == "hold":
        options = {"schedule": type("Broken", (Schedule,), {method: fail})}
    else:
        options = {"faulty": {1: type("Broken", (Adversary,), {method: fail})}}
    with pytest.raises(ZeroDivisionError):
        adkg.simulate(**options)


@pytest.mark.parametrize(
    ("options", "remedy"),
    [
        ({"n": 3}, "from 4 to"),
        ({"n": 100_000}, "from 4 to"),
        ({"n": 6, "t": 2}, "t from 1 to 1"),
        ({"t": 0}, "t from 1 to 1"),
        ({"n": 7, "k": 2}, "k from 3 to 5"),
        ({"n": 7, "k": 6}, "k from 3 to 5"),
        ({"curve": "p-256"}, "ristretto255"),
        ({"curve": "ed25519", "domain": "roots-of-unity"}, "bls12-381"),
        ({"faulty": {1: "silent", 2: "silent"}}, "at most 1"),
        ({"faulty": {5: "silent"}}, "from 1 to 4"),
        ({"faulty": {1: "rude"}}, "bad-share"),
        ({"faulty": {1: int}}, "subclass of Adversary"),
        ({"schedule": "never"}, "lockstep"),
        ({"schedule": Adversary}, "subclass of Schedule"),
        ({"wan": "moon"}, "'aws'"),
        ({"wan": "aws", "schedule": "lockstep"}, "Drop one"),
    ],
)
def test_impossible_options_are_refused_with_the_remedy(options, remedy):
    with pytest.raises(adkg.UsageError, match=remedy):
        adkg.simulate(**options)


def test_a_committee_that_cannot_fit_in_memory_is_refused_at_once(monkeypatch):
    monkeypatch.setattr("adkg.sim.simulation.physical_memory", lambda: 8 << 30)
    with pytest.raises(adkg.UsageError, match=r"-n 1024: .* has 8\.0\. Use at most \d{3}\."):
        adkg.simulate(1024)
