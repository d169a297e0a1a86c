"""What has gone wrong in the key ceremonies of other tools, each with its right outcome here."""

import asyncio
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import closing, suppress
from pathlib import Path

import pytest

from adkg import AdkgError, Ceremony, Home, Record, UsageError, plan, run
from adkg.home.abort import abort
from adkg.net import dialler, packets
from adkg.net.packets import WIRE_VERSION
from adkg.node import overview
from adkg.node.ceremony import Participant
from adkg.protocols.runtime import early
from tests.support import loopback
from tests.support.disk import Disk
from tests.support.ends import preamble
from tests.support.loopback import Ports, read_to_end, until
from tests.support.processes import Operators, adkg, freezing_at, is_frozen, wait_until
from tests.support.world import World, make_homes, packet_in, virtually

PHASES = ("sharing", "agreement", "sampling", "derivation", "retiring", "retired")


@pytest.fixture
def operators(tmp_path):
    with Operators(tmp_path) as made:
        yield made


def status_of(home):
    return overview.ceremonies(home)[-1]


@pytest.mark.slow
def test_crash_recovery_from_sigkill_in_every_phase(operators):
    operators.start(2, 3)
    for phase in PHASES:
        operators.start(1, prelude=freezing_at(phase))
        wait_until(lambda: is_frozen(operators.processes[1]))
        operators.kill(1)
    operators.start(1)
    wait_until(lambda: [m.retired for m in operators.status(1).members[:3]] == [True] * 3)
    operators.start(4)
    operators.finish(1, 2, 3, 4)
    assert operators.homes[4].key().record.dealers == [1, 2, 3]


@pytest.mark.parametrize(
    "phase",
    [p if p == "sampling" else pytest.param(p, marks=pytest.mark.slow) for p in PHASES[:-1]],
)
def test_crash_recovery_when_all_are_killed_at_once(operators, phase):
    operators.start(1, 2, 3, 4, prelude=freezing_at(phase))
    wait_until(lambda: any(map(is_frozen, operators.processes.values())))
    operators.kill(1, 2, 3, 4)
    operators.start(1, 2, 3, 4)
    operators.finish(1, 2, 3, 4)


def test_liveness_with_two_of_seven_never_started(tmp_path):
    key = virtually(World(make_homes(tmp_path, 7)).complete(1, 3, 4, 6, 7))
    assert key.record.signers == key.record.dealers == [1, 3, 4, 6, 7]


def test_liveness_status_names_three_absent_and_one_arrival_completes(tmp_path):
    async def main():
        with Ports() as ports:
            homes = make_homes(tmp_path, 7, {j: ports.take() for j in range(1, 8)})
            ceremony = plan([home.card() for home in homes.values()])
            runs = [asyncio.create_task(run(homes[j], ceremony, linger=600)) for j in (1, 2, 4, 6)]
            await until(lambda: [s.waiting_for for s in overview.ceremonies(homes[1])] == [absent])
            shown = await asyncio.to_thread(adkg, "status", "--home", homes[1].path)
            assert "Waiting for: 3 (node-3), 5 (node-5), 7 (node-7)" in shown.stdout
            assert not homes[1].key_names()
            key = await run(homes[5], ceremony, linger=0)
            for j in (1, 2, 4, 6):
                await until(homes[j].key_names)
                assert homes[j].key().public_key == key.public_key
            for task in runs:
                task.cancel()
            await asyncio.wait(runs)

    absent = [3, 5, 7]
    loopback.run(main())


@pytest.mark.sweep
@pytest.mark.skipif(sys.platform != "linux", reason="it finds the launcher's children in /proc")
def test_timing_assumption_none_with_64_members_and_one_paused_for_a_minute(tmp_path):
    command = [sys.executable, "-m", "adkg", "local", "-n", "64", "--wan", "aws", "--json"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*command, "--out", tmp_path / "out"], **pipes) as launcher:
        try:
            assert any("under way" in line for line in launcher.stderr)
            warm = int(Path(f"/proc/{launcher.pid}/task/{launcher.pid}/children").read_text())
            children = Path(f"/proc/{warm}/task/{warm}/children").read_text()
            paused = os.pidfd_open(int(children.split()[-1]))
            try:
                signal.pidfd_send_signal(paused, signal.SIGSTOP)
                assert not (tmp_path / "out/node-64/keys/default").exists()
                time.sleep(60)
            finally:
                with suppress(ProcessLookupError):
                    signal.pidfd_send_signal(paused, signal.SIGCONT)
                os.close(paused)
            output, errors = launcher.communicate(timeout=900)
        finally:
            launcher.terminate()
    assert launcher.returncode == 0, errors
    nodes = json.loads(output)["nodes"]
    assert [(node["status"], node["blamed"]) for node in nodes] == [("done", [])] * 64


def test_connectivity_a_member_that_is_cut_off_is_unconfirmed_and_then_gets_its_share(tmp_path):
    class Cut(World):
        held = None

        def route(self, *packet):
            if self.held is not None and 4 in packet[:2]:
                self.held.append(packet)
            else:
                super().route(*packet)

    async def main():
        world = Cut(make_homes(tmp_path, 4))
        world.held = []
        world.start(1, 2, 3, 4, linger=100)
        await asyncio.sleep(30)
        status = status_of(world.homes[1])
        assert (status.phase, status.unconfirmed, status.waiting_for) == ("retired", [4], [4])
        assert status_of(world.homes[4]).waiting_for == [1, 2, 3]
        held, world.held = world.held, None
        for packet in held:
            world.route(*packet)
        await world.finish(1, 2, 3, 4)
        assert status_of(world.homes[1]).confirmed == [1, 2, 3, 4]

    virtually(main())


@pytest.mark.parametrize(("n", "k"), [(4, 2), (4, 3), (7, 5)])
def test_connectivity_a_latecomer_is_served_by_restarted_members(tmp_path, n, k):
    async def main():
        world = World(make_homes(tmp_path, n), k=k)
        key = await world.complete(*range(1, n))
        late = await world.complete(n, *range(1, n))
        assert late.public_key == key.public_key
        assert n not in late.record.dealers
        assert n in world.homes[1].key().record.signers

    virtually(main())


def test_connectivity_t_plus_one_finished_members_give_a_latecomer_its_share(tmp_path):
    async def main():
        world = World(make_homes(tmp_path, 7))
        key = await world.complete(1, 2, 3, 4, 5)
        world.start(7)
        await world.complete(1, 2, 3)
        await world.stop(7)
        assert world.homes[7].key().public_key == key.public_key
        world.homes[7].key().secret_share()

    virtually(main())


def test_connectivity_t_plus_one_finished_members_let_a_latecomer_retire(tmp_path):
    async def main():
        world = World(make_homes(tmp_path, 7))
        await world.complete(1, 2, 3, 4, 5)
        await world.complete(7, 1, 2, 3)

    virtually(main())


@pytest.mark.parametrize("k", [2, 3])
def test_resource_bounds_a_latecomer_that_keeps_nothing_early_asks_again(tmp_path, monkeypatch, k):
    class Watching(World):
        has_asked = False

        def route(self, sender, recipient, packet):
            self.has_asked |= sender == 4 and isinstance(packet_in(packet), packets.Again)
            super().route(sender, recipient, packet)

    async def main():
        world = Watching(make_homes(tmp_path, 4), k=k)
        await world.complete(1, 2, 3)
        world.start(1, 2, linger=100)
        await asyncio.sleep(1)
        await world.complete(4)
        await world.finish(1, 2, 4)
        assert world.has_asked

    monkeypatch.setattr(early, "ALLOWANCE", 0)
    virtually(main())


def test_state_machine_abort_then_propose_again(tmp_path):
    async def main():
        first = World(homes := make_homes(tmp_path, 4))
        first.start(1, 2)
        await asyncio.sleep(10)
        with pytest.raises(UsageError, match="running"):
            abort(homes[1], first.ceremony)
        await first.stop(1, 2)
        for j in (1, 2):
            abort(homes[j], first.ceremony)
            assert not list(homes[j].path.glob("cards/*.secret"))
        with pytest.raises(UsageError, match=r"already used.*adkg card"):
            World(homes).start(1)
        for j in (1, 2):
            homes[j].new_card()
        await World(homes).complete(1, 2, 3, 4)

    virtually(main())


def test_state_machine_a_second_identity_is_refused(tmp_path):
    home = make_homes(tmp_path, 1)[1]
    before = (home.path / "identity.json").read_bytes()
    with pytest.raises(UsageError, match="never replaced"):
        Home.create(home.path, name="again", address="127.0.0.1:1", passphrase=None)
    assert (home.path / "identity.json").read_bytes() == before


async def facing(operators, answer, words):
    """Member 1's node, with something at member 2's address that gives this answer."""
    received = []

    async def respond(reader, writer):
        writer.write(answer)
        received.append(await read_to_end(reader))
        writer.close()

    async with await asyncio.start_server(respond, *operators.addresses[2]):
        node = Participant(operators.homes[1], operators.ceremony)
        running = asyncio.create_task(node.run())
        await until(lambda: len(received) >= 3)
        await until(lambda: words in (node.monitor.status().members[1].problem or ""))
        running.cancel()
        await asyncio.wait([running])
    assert not node.ledger.has_begun
    return received[:3]


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (b"HTTP/1.1 400 Bad Request\r\n\r\n", "something other than adkg"),
        (preamble(2) + b"\0\x51" + bytes(0x51), "the connection failed"),
        (preamble(2, version=0), "wire version 0"),
    ],
    ids=["plain-text", "bad-noise", "older-version"],
)
def test_state_machine_a_failed_handshake_never_falls_back(operators, answer, words):
    received = loopback.run(facing(operators, answer, words))
    first_noise_message = 2 + 48
    assert {(data[:8], len(data)) for data in received} == {(preamble(1), 8 + first_noise_message)}
    assert len(set(received)) == 3


@pytest.mark.parametrize("obstacle", ["keys", "keys/default", "keys/default/notes", "ceremonies"])
def test_storage_an_occupied_path_is_refused_before_connecting(tmp_path, obstacle):
    async def main():
        world = World(make_homes(tmp_path, 4))
        path = world.homes[1].path / obstacle
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("mine")
        world.start(1)
        with pytest.raises(UsageError, match=r"not writable|never replaced"):
            await world.tasks[1]
        assert path.read_text() == "mine"
        assert not (world.lives[1][0])
        assert not (world.nodes[1].ledger.has_begun)

    virtually(main())


def test_storage_a_rerun_recovers_a_share_whose_last_write_failed(tmp_path, caplog):
    class Refusing(Disk):
        def point(self, name):
            if name == "rename":
                self.boot(fail_at=0, full=True)
            super().point(name)

    async def main():
        world = World(make_homes(tmp_path, 4))
        with closing(Refusing(world.homes[1].path)) as world.disks[1]:
            world.start(1, 2, 3, 4)
            with pytest.raises(AdkgError, match=r"No space left.*run the same command"):
                await world.tasks[1]
        key = await world.finish(2, 3, 4)
        assert caplog.text.count("Share stored") == 3
        assert key.record.signers == [2, 3, 4]
        assert not status_of(world.homes[1]).has_share
        del world.disks[1]
        world.start(1, key="elsewhere")
        await world.complete(2, 3, 4)
        assert (await world.finish(1)).public_key == key.public_key
        assert len(list(world.homes[1].path.rglob("share.json"))) == 1

    caplog.set_level("INFO", "adkg")
    virtually(main())


def test_version_skew_names_the_peer_both_versions_and_the_remedy(operators):
    old, new = WIRE_VERSION, WIRE_VERSION + 1
    operators.start(1)
    operators.start(2, prelude=f"import adkg.net.packets as p; p.WIRE_VERSION = {new}")
    for j, peer, there, here, who in ((1, 2, new, old, "This"), (2, 1, old, new, "Its")):
        line = (
            f"member {peer} (node-{peer}): it speaks wire version {there}, and this node version "
            f"{here}. {who} operator must upgrade adkg"
        )
        wait_until(lambda j=j, line=line: line in operators.log(j))


def test_version_skew_a_damaged_key_in_the_roster_names_its_member(operators):
    good = operators.ceremony.cards[2].encryption_key.hex()
    operators.file.write_text(operators.file.read_text().replace(good, "ff" * 32))
    result = adkg("run", "--home", operators.homes[1].path, operators.file)
    assert result.returncode == 2
    assert "member 3" in result.stderr
    assert "Traceback" not in result.stderr


def test_diagnosis_a_differing_file_names_member_and_field_and_spares_the_card(
    operators, caplog, monkeypatch
):
    async def main():
        homes, ceremony = operators.homes, operators.ceremony
        other = Ceremony.from_toml(ceremony.to_toml().replace("threshold = 3", "threshold = 2"))
        runs = [asyncio.create_task(run(homes[j], ceremony)) for j in (1, 2, 3)]
        mistaken = asyncio.create_task(run(homes[4], other))
        for who, there, here in (("4 (node-4)", 2, 3), ("1 (node-1)", 3, 2)):
            line = f"{who}: its ceremony file differs (threshold is '{there}' there and '{here}'"
            await until(lambda line=line: line in caplog.text)
        mistaken.cancel()
        await asyncio.wait([mistaken])
        assert not list(homes[4].path.glob("cards/*.used"))
        keys = await asyncio.gather(*runs, run(homes[4], ceremony))
        assert len({key.public_key for key in keys}) == 1

    monkeypatch.setattr(dialler, "LAST_RETRY", 0.2)
    loopback.run(main())


def test_state_loss_without_the_cards_secret_gives_the_result_and_says_no_share(tmp_path):
    async def main():
        world = World(make_homes(tmp_path, 4))
        key = await world.complete(1, 2, 3)
        for folder in ("keys", "ceremonies", "cards"):
            shutil.rmtree(world.homes[1].path / folder)
        world.start(1, 2, 3)
        with pytest.raises(
            AdkgError, match=f"{key.public_key.hex()}, but this member has no share"
        ):
            await world.tasks[1]
        record = Record.load(world.folder(1) / "record.json")
        record.verify()
        assert record.public_shares == key.record.public_shares
        assert not (status_of(world.homes[1]).has_share)
        assert not (world.homes[1].key_names())
        await world.finish(2, 3)

    virtually(main())


def test_state_loss_in_mid_run_is_repaired_from_the_cards_secret(tmp_path):
    async def main():
        world = World(make_homes(tmp_path, 4))
        world.start(1, 2)
        await asyncio.sleep(10)
        await world.stop(1)
        shutil.rmtree(world.homes[1].path / "ceremonies")
        world.start(1, 3, 4)
        await world.finish(1, 2, 3, 4)

    virtually(main())


@pytest.mark.parametrize("seed", range(3))
def test_ceremony_binding_with_reordered_repeated_and_crossed_packets(tmp_path, seed):
    class Mixed(World):
        def route(self, sender, recipient, packet):
            for world in worlds:
                for _ in range(self.random.randint(1, 3)):
                    delay = self.random.expovariate(5)
                    loop = asyncio.get_running_loop()
                    loop.call_later(delay, World.route, world, sender, recipient, packet)

    async def main():
        for world in worlds:
            world.start(1, 2, 3, 4, linger=100)
        keys = [await world.finish(1, 2, 3, 4) for world in worlds]
        assert keys[0].public_key != keys[1].public_key
        assert homes[1].key_names() == ["one", "two"]
        for status in overview.ceremonies(homes[1]):
            assert status.foreign_frames > 0
            assert status.duplicate_frames > 0

    homes = make_homes(tmp_path, 5)
    worlds = [Mixed({j: homes[j] for j in (1, 2, 3, 4)}, seed=seed, key="one")]
    for j in (1, 2, 3):
        homes[j].new_card()
    worlds.append(
        Mixed(dict(enumerate((homes[j] for j in (1, 3, 2, 5)), 1)), seed=~seed, key="two")
    )
    virtually(main())
