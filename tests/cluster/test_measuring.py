"""Phases, kinds, traces, bandwidth and the pause, among real processes."""

import asyncio
import signal
import subprocess
import time

import pytest

import adkg
from adkg.cluster.delays import Delays
from adkg.cluster.launcher import launch
from adkg.cluster.processes import TookTooLong
from adkg.sim.clock import run_virtually
from adkg.sim.conditions import Conditions
from adkg.sim.setup import Setup
from adkg.sim.trial import Trial
from tests.support.commands import COMMAND, adkg_json, environment, finish, heed_ctrl_c
from tests.support.traces import bytes_by_kind, check_sums, load, messages_of, phases_of


@pytest.mark.slow
def test_a_narrow_uplink_is_obeyed_and_every_byte_on_it_is_accounted_for(tmp_path):
    flags = ["--bandwidth=0.1", "--pause=20", "--wan=aws", "--fault=silent:4"]
    report = adkg_json("local", *flags, "--trace", tmp_path / "t", "--json")
    trace = load(tmp_path / "t")
    for node in report["nodes"][:3]:
        me = node["index"]
        check_sums(node)
        kinds = node["bytes_by_kind"]
        assert node["phases"]["connecting"]["bytes_sent"] == kinds.pop("handshakes")
        frames = node["frames_sent"] * 2 / 3  # Those for the silent member never leave.
        assert kinds.pop("framing") / frames == pytest.approx(31, abs=6)
        assert kinds == bytes_by_kind(trace, me, recipients=(1, 2, 3))
        assert [span["name"] for span in phases_of(trace, me)] == list(node["phases"])

        # These are lower bounds on time, which no load on the machine can break.
        own = [m for m in messages_of(trace) if m["sender"] == me and m["recipient"] != 4]
        assert max(m["delivered"] for m in own) > 80 * sum(m["size"] for m in own)
        assert all(m["delivered"] - m["sent"] > 80 * m["size"] for m in own)
        proposal, *later = [m["sent"] for m in own if m["recipient"] == me % 3 + 1]
        assert min(time for time in later if time > proposal) - proposal > 18_000
    assert all(m["delivered"] is None for m in messages_of(trace) if m["recipient"] == 4)


def test_the_splits_add_up_beside_a_crash_whose_last_messages_are_traced(tmp_path):
    report = adkg.local(faulty={1: "crash"}, trace=tmp_path / "t")
    for node in report.to_dict()["nodes"]:
        check_sums(node)
    spans = phases_of(load(tmp_path / "t"), 1)
    assert not spans[-1]["args"]["finished"]


@pytest.mark.slow
def test_a_run_that_is_stopped_leaves_its_trace(tmp_path):
    conditions = Conditions(bandwidth=0.001)  # A dealing takes five seconds to leave.
    with pytest.raises(TookTooLong):
        launch(Setup.checked(4), Trial(conditions=conditions), trace=tmp_path / "t", timeout=4)
    trace = load(tmp_path / "t")
    assert trace["otherData"]["outcome"] == "failed"
    assert {(m["kind"], m["delivered"]) for m in messages_of(trace)} >= {("PROPOSE", None)}
    assert phases_of(trace, 1)[-1]["name"] == "sharing"


def test_the_wait_at_the_end_is_for_the_frames_that_were_queued_and_no_later_ones():
    order = []

    def release(peer, frame):
        order.append(peer)

    async def main():
        delays = Delays(1, Conditions(wan="aws"))
        delays.send(2, b"", release)
        delays.send(4, b"", release)
        delays.after_queued(lambda: order.append("over"))
        delays.send(7, b"", release)
        await asyncio.sleep(1)
        delays.after_queued(lambda: order.append("idle"))
        await asyncio.sleep(1)

    run_virtually(main())
    assert order == [4, 2, "over", 7, "idle"]


@pytest.mark.slow
def test_ctrl_c_leaves_a_trace(tmp_path):
    words = [*COMMAND, "local", "--bandwidth=0.001", "--trace", tmp_path / "t"]
    with subprocess.Popen(
        words,
        env=environment(),
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=heed_ctrl_c,
    ) as launcher:
        try:
            assert "under way" in launcher.stderr.readline()
            time.sleep(1.5)  # That line can come before any dealing, which then takes far longer.
            launcher.send_signal(signal.SIGINT)
            finish(launcher, status=1)
        finally:
            launcher.kill()
    trace = load(tmp_path / "t")
    assert trace["otherData"]["outcome"] == "interrupted"
    assert ("PROPOSE", None) in {(m["kind"], m["delivered"]) for m in messages_of(trace)}
