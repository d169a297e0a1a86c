import asyncio
import shutil
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import msgspec
import pytest
from click.testing import CliRunner
from msgspec.structs import replace

from adkg.errors import AdkgError, UsageError
from adkg.protocols.runtime.events import Entered, Phase
from adkg.sim.setup import KeyProtocol
from experiments import member, protocols
from experiments.backends.docker import copy_member_sources
from experiments.check import verify
from experiments.experiment import load
from experiments.runs import Run
from tests.experiments.own_files import DATA, HELLO_BYTES, write_own_files

OURS = Run("adkg", "aws", "ristretto255", 4, 1, 3)


class Machines:
    """Four homes, whose members share this process."""

    def __init__(self, folder):
        self.homes = {j: folder / f"home-{j}" for j in (1, 2, 3, 4)}
        with ExitStack() as stack:
            held = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(4)]
            self._ports = [listener.getsockname()[1] for listener in held]

    def cards(self):
        return [
            CliRunner()
            .invoke(member.card, [f"--home={home}", f"--name=m{j}", f"--address=127.0.0.1:{port}"])
            .stdout
            for (j, home), port in zip(self.homes.items(), self._ports, strict=True)
        ]

    def carry_out(self, fault="none", lead=1.0, allowed=600, present=(1, 2, 3, 4), run=OURS):
        run, cards = replace(run, fault=fault), self.cards()
        start = time.time() + lead
        data = member.orders_for(run, cards, start, start + allowed)
        self.orders = orders = msgspec.json.decode(data, type=member.Orders)

        async def together():
            jobs = [member.take_part(self.homes[j], orders, self.homes[j] / "out") for j in present]
            return await asyncio.gather(*jobs, return_exceptions=True)

        errors = [error for error in asyncio.run(together()) if error]
        return run, errors

    def once_linked(self, fault, run=OURS):
        """How long linking takes depends on what else the machine is doing."""
        for lead in (0.7, 3, 10, 30):
            run, errors = self.carry_out(fault, lead, 30 * lead, run=run)
            if not any(member.NOT_LINKED in str(error) for error in errors):
                break
        return run, errors

    def results(self):
        return [member.read_result((home / "out").read_bytes()) for home in self.homes.values()]


@pytest.fixture
def machines(tmp_path):
    return Machines(tmp_path)


def own_run(folder, name, more=""):
    write_own_files(folder)
    (folder / "e.toml").write_text(f"sizes = 4\nbackend = 'aws'\n{DATA}protocol = '{name}'\n{more}")
    [run] = load(folder / "e.toml").runs
    shutil.rmtree(folder)
    return run


@pytest.mark.slow
def test_a_program_and_a_variant_take_turns_at_the_same_homes(machines, tmp_path):
    for name, fault in [("program", "garbage"), ("VARIANT", "none"), ("program", "silent")]:
        run, errors = machines.once_linked(fault, own_run(tmp_path / "own", f"mine:{name}"))
        assert errors == []
        results = machines.results()[len(run.faulty) :]
        assert (verify(run, results) is None) == (name == "program")
        for result in results:
            assert "Hello" in result.node.bytes_by_kind
            assert (result.setup is not None) == (name == "program")
    assert member.setup_seconds(replace(run, n=128)) > member.setup_seconds(run) > 0
    assert member.setup_seconds(OURS) == 0


def test_a_program_whose_key_is_not_made_by_the_start_does_not_wait_for_the_deadline(
    machines, tmp_path
):
    run = own_run(tmp_path / "own", "mine:program")
    for lead in (0.3, 3, 30):
        _, [error] = machines.carry_out(lead=lead, present=[4], run=run)
        if "this machine's clock" not in str(error):
            break
    assert member.NOT_LINKED in str(error)
    assert "making the key for the coins" in str(error)


def test_a_program_at_the_deadline_says_what_it_waits_for(machines, tmp_path):
    run = own_run(tmp_path / "own", "mine:stuck")
    for lead in (0.7, 3, 10, 30):
        _, errors = machines.carry_out(lead=lead, allowed=lead / 2, run=run)
        if all("Hello" in str(error) for error in errors):
            break
    assert "member 1 reached the deadline in the phase program" in str(errors[0])
    assert "Hello" in str(errors[0]).partition("waits for")[2]


@pytest.mark.slow
def test_the_same_homes_serve_runs_in_turn_and_everybody_leaves(machines):
    keys = set()
    for fault, blamed in [("none", []), ("silent", []), ("garbage", [1])]:
        run, errors = machines.once_linked(fault)
        assert errors == []
        results = machines.results()
        if run.faulty:
            assert results.pop(0).node.status == "faulty"
        keys.add(verify(run, results))
        assert {j for result in results for j in result.node.blamed} == set(blamed)
    assert len(keys) == 3


@pytest.mark.slow
@pytest.mark.parametrize(
    ("protocol", "k", "fault", "wan"),
    [
        ("adkg", 3, "crash", "aws"),
        ("baseline", 2, "bad-share", None),
        ("mine:program", None, "crash", "aws"),
    ],
)
def test_processes_need_only_the_sources_of_the_image(machines, tmp_path, protocol, k, fault, wan):
    copy_member_sources(tmp_path / "image")
    run = Run(protocol, "docker", "ristretto255", 4, 1, k, fault, wan=wan)
    if run.is_program:
        more = "schedule = 'mine:SlowHello'\nuplink_mbit = 1"
        run = replace(own_run(tmp_path / "own", protocol, more), fault=fault, wan=wan)
    orders = tmp_path / "orders"

    def carry_out(home):
        command = [sys.executable, "-m", "experiments.member", "run", f"--orders={orders}"]
        command += [f"--home={home}", f"--out={home / 'out'}"]
        done = subprocess.run(command, cwd=tmp_path / "image", capture_output=True, text=True)
        return done.returncode, done.stderr

    for lead in (3, 10, 30):
        start = time.time() + lead
        orders.write_bytes(member.orders_for(run, machines.cards(), start, start + 10 * lead))
        with ThreadPoolExecutor(4) as threads:
            endings = list(threads.map(carry_out, machines.homes.values()))
        if not any(member.NOT_LINKED in errors for _, errors in endings):
            break
    assert endings == 4 * [(0, "")]
    faulty, *honest = machines.results()
    assert faulty.node.status == "faulty"
    verify(run, honest)
    if run.is_program:
        assert all(result.node.seconds > 0.7 for result in honest)
        assert all(result.node.bytes_sent > HELLO_BYTES / 2 for result in honest)


def test_a_member_that_is_not_linked_by_the_start_says_who_is_missing(machines):
    machines.cards()
    (stale := machines.homes[4] / "out").write_text("an earlier result")
    for lead in (0.3, 3, 30):
        _, [error] = machines.carry_out(lead=lead, present=[4])
        if "before it was ready" not in str(error):
            break
    assert f"member 4 {member.NOT_LINKED}. Missing: 1, 2, 3" in str(error)
    assert not stale.exists()


def test_orders_that_come_after_the_start_are_refused(machines):
    _, [error] = machines.carry_out(lead=-5, present=[2])
    assert member.NOT_LINKED in str(error)
    assert "check this machine's clock" in str(error)


def test_a_stalled_run_ends_at_the_deadline_and_is_never_resumed(machines, monkeypatch):
    async def stall(node, committee, secrets):
        node.emit(Entered(Phase.SHARING))
        await node.signal().until(lambda: None)

    monkeypatch.setattr(protocols, "OURS", KeyProtocol(generate=stall))
    for lead in (0.7, 3, 10, 30):
        _, errors = machines.carry_out(lead=lead, allowed=lead / 2)
        if all("deadline in the phase sharing" in str(error) for error in errors):
            break
    assert len(errors) == 4
    assert "member 1 reached the deadline in the phase sharing" in str(errors[0])
    assert "Not retired: 2, 3, 4." in str(errors[0])

    monkeypatch.undo()
    again = replace(machines.orders, start_at=time.time() + 60, deadline=time.time() + 120)
    with pytest.raises(AdkgError, match="never resumed"):
        asyncio.run(member.take_part(machines.homes[1], again, machines.homes[1] / "out"))


def test_the_coordinator_is_told_of_its_mistakes(machines):
    run, cards = Run("adkg", "aws", "ristretto255", 4, 1, 3), machines.cards()
    with pytest.raises(UsageError, match="needs 4 cards"):
        member.orders_for(run, cards[:3], 100, 200)
    with pytest.raises(UsageError, match="deadline is not after the start"):
        member.orders_for(run, cards, 100, 60)
    with pytest.raises(AdkgError, match="result cannot be read"):
        member.read_result(b'{"node": ')


def test_the_program_refuses_bad_orders_and_needs_neither_matplotlib_nor_boto3(tmp_path):
    (orders := tmp_path / "orders").write_text("{}")
    command = [sys.executable, "-X", "importtime", "-m", "experiments.member", "run"]
    command += [f"--home={tmp_path}", f"--orders={orders}", f"--out={tmp_path / 'out'}"]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert done.returncode == 2
    assert "holds no orders" in done.stderr
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "adkg.cluster.member" in imported
    assert imported.isdisjoint({"matplotlib", "boto3"})
