"""Crashes, power loss and a full disk. Member 4 stays away, so the one that fails is needed."""

import asyncio
import logging
import shutil
from contextlib import closing
from itertools import count

import pytest

from adkg import AdkgError, Home, UsageError, plan, run
from adkg.home import results
from adkg.home.journal import Journal
from adkg.net import packets
from adkg.protocols.runtime.session import Entry
from tests.support import loopback
from tests.support.checks import slow_but_first
from tests.support.disk import CURRENT, Crash, Disk
from tests.support.memory import Hub, Port
from tests.support.processes import Operators
from tests.support.world import World, eventually, make_homes, packet_in, virtually

STRIDES = [11, pytest.param(1, marks=pytest.mark.sweep)]
AFTERMATHS = {
    "kill": lambda disk: None,
    "power-loss": lambda disk: disk.lose_power(),
    "power-loss-with-zeros": lambda disk: disk.lose_power(names_land=True),
}


@pytest.fixture
def worlds(tmp_path):
    return worlds_in(tmp_path)


def worlds_in(tmp_path, **terms):
    """The same ceremony and schedule, afresh for as long as it is asked."""
    homes = make_homes(tmp_path / "model", 4)
    ceremony = plan([home.card() for home in homes.values()], **terms)

    def copies():
        while True:
            shutil.rmtree(tmp_path / "copy", ignore_errors=True)
            shutil.copytree(tmp_path / "model", tmp_path / "copy")
            yield World({j: Home(tmp_path / "copy" / f"home-{j}") for j in homes}, ceremony)

    return copies()


def assert_durably_retired(world, j):
    world.disks[j].lose_power()
    home = world.homes[j]
    results.read_share(home, home.epoch_folder(None))
    assert not list(home.path.glob("cards/*.secret"))
    assert not list(home.path.rglob("journal"))
    assert len(list(home.path.rglob("*share.json*"))) == 1


def sweep(worlds, scenario, start, stride):
    """Runs `scenario(world, disk, point)` until the point lies beyond the run's end."""
    kinds = set()
    for point, world in zip(count(start, stride), worlds):
        with closing(Disk(world.homes[1].path)) as world.disks[1]:
            try:
                kind = virtually(scenario(world, world.disks[1], point))
            except BaseException as error:
                error.add_note(f"at point {point}")
                raise
        if kind is None:
            break
        kinds.add(kind)
    assert point > 100
    return kinds


async def rerun(world):
    """If member 1 ends or dies late, the others may have left, and are asked back."""
    world.start(1, *(j for j in (2, 3) if world.tasks[j].done()))
    await world.finish(1, 2, 3)
    assert_durably_retired(world, 1)


@pytest.mark.parametrize(
    ("aftermath", "stride"),
    [
        *slow_but_first(*((name, 11) for name in AFTERMATHS)),
        *(pytest.param(name, 1, marks=pytest.mark.sweep) for name in AFTERMATHS),
    ],
)
def test_a_crash_at_any_write_or_send_loses_nothing(worlds, aftermath, stride):
    async def scenario(world, disk, point):
        disk.boot(fail_at=point)
        world.start(1, 2, 3)
        await asyncio.wait([world.tasks[1]])
        if not disk.has_failed:
            await world.finish(1, 2, 3)
            return None
        assert isinstance(world.tasks[1].exception(), Crash)
        kind = disk.points[-1]
        AFTERMATHS[aftermath](disk)
        disk.boot()
        await rerun(world)
        return kind

    kinds = sweep(worlds, scenario, list(AFTERMATHS).index(aftermath) % stride, stride)
    assert kinds >= {"send", "fsync"}
    if stride == 1:
        assert kinds >= {"open", "write", "torn write", "replace", "rename", "unlink", "mkdir"}


@pytest.mark.parametrize("stride", STRIDES)
def test_a_full_disk_is_an_error_and_a_rerun_finishes(worlds, caplog, stride):
    claims = []

    class Witness(logging.Handler):
        def emit(self, record):
            if getattr(record, "event", "") == "stored" and (disk := CURRENT.get()):
                claims.append((disk.root / "keys/default/share.json").exists())
                claims.append(not disk.unsynced())

    async def scenario(world, disk, point):
        disk.boot(fail_at=point, full=True)
        world.start(1, 2, 3)
        await asyncio.wait([world.tasks[1]])
        if not disk.has_failed:
            await world.finish(1, 2, 3)
            return None
        if error := world.tasks[1].exception():
            assert isinstance(error, AdkgError)
            assert "No space left on device" in str(error)
        else:  # Only the status was left to write.
            assert_durably_retired(world, 1)
        assert not [path for path in disk.root.rglob(".*.new") if path.is_file()]
        disk.boot()
        await rerun(world)
        return "refused" if error else "unharmed"

    caplog.set_level(logging.INFO, "adkg")
    logging.getLogger("adkg").addHandler(witness := Witness())
    try:
        assert "refused" in sweep(worlds, scenario, 0, stride)
    finally:
        logging.getLogger("adkg").removeHandler(witness)
    assert claims
    assert all(claims)


@pytest.mark.parametrize("stride", [37, pytest.param(5, marks=pytest.mark.sweep)])
def test_all_members_may_lose_power_at_once_and_again_while_resuming(worlds, stride):
    async def scenario(world, disk, point):
        world.disks |= {j: Disk(world.homes[j].path) for j in (2, 3, 4)}
        for attempt, fail_at in enumerate((point, 20 + point % 40)):
            disk.boot(fail_at=fail_at)
            world.start(1, 2, 3, 4)
            await asyncio.wait([world.tasks[1]])
            if attempt == 0:
                has_crashed = disk.has_failed
            for each in world.disks.values():
                each.kill()
            await world.stop(1, 2, 3, 4)
            for j, each in world.disks.items():
                task = world.tasks[j]
                assert task.cancelled() or isinstance(task.exception(), Crash | None)
                each.lose_power()
                each.boot()
        await world.complete(1, 2, 3, 4)
        for j in (2, 3, 4):
            world.disks[j].close()
        return has_crashed or None

    sweep(worlds, scenario, 0, stride)


async def stop_in_mid_run(world):
    world.start(1, 2, 3)
    await eventually(lambda: world.nodes[1].monitor.phase == "sampling")
    await world.stop(1)
    return world.folder(1) / "journal"


def flip(path, position):
    data = bytearray(path.read_bytes())
    data[position] ^= 1
    path.write_bytes(data)


@pytest.mark.parametrize("tail", [b"\0\0\1", bytes(5000)], ids=["torn", "zero-filled"])
def test_a_last_write_that_did_not_land_does_not_stop_a_member_voting(worlds, tail):
    async def main(world):
        journal = await stop_in_mid_run(world)
        journal.write_bytes(journal.read_bytes() + tail)
        world.start(1)
        await eventually(lambda: world.nodes[1].monitor.phase == "derivation")
        await world.stop(1)
        await rerun_plainly(world)

    virtually(main(next(worlds)))


async def rerun_plainly(world):
    world.start(1)
    await world.finish(1, 2, 3)


@pytest.mark.parametrize(
    "harm",
    [
        pytest.param(lambda path: path.unlink(), id="missing"),
        pytest.param(lambda path: path.write_bytes(b""), id="empty"),
        pytest.param(lambda path: flip(path, 20), id="another-ceremony"),
        pytest.param(lambda path: flip(path, 100), id="damaged-early"),
        pytest.param(lambda path: flip(path, -5), id="damaged-in-the-last-block"),
    ],
)
def test_a_member_without_a_sound_journal_keeps_quiet_and_still_gets_its_share(
    worlds, caplog, harm
):
    async def main(world):
        harm(await stop_in_mid_run(world))
        world.start(1)
        await asyncio.sleep(10)
        assert not any(world.lives[1][-1].values())
        world.start(4)
        await world.finish(1, 2, 3, 4)

    virtually(main(next(worlds)))
    assert "will not vote again" in caplog.text


@pytest.mark.parametrize("goes_back", [False, True])
def test_a_version_that_replays_otherwise_sends_nothing_and_spoils_nothing(
    worlds, caplog, monkeypatch, goes_back
):
    async def main(world):
        journal = await stop_in_mid_run(world)
        await asyncio.sleep(10)
        before = journal.read_bytes()
        with monkeypatch.context() as patch:
            patch.setattr("adkg.protocols.blocks.acss.Sharings._propose", lambda *_: None)
            world.start(1)
            await asyncio.sleep(10)
        assert not any(world.lives[1][-1].values())
        assert journal.read_bytes() == before
        if goes_back:
            await world.stop(1)
            await rerun_plainly(world)
        else:
            world.start(4)
            await world.finish(1, 2, 3, 4)

    virtually(main(next(worlds)))
    assert "another version" in caplog.text


def test_losing_the_mark_on_the_card_does_not_wipe_the_journal(worlds):
    async def main(world):
        await stop_in_mid_run(world)
        next(world.homes[1].path.glob("cards/*.used")).unlink()
        await rerun_plainly(world)

    virtually(main(next(worlds)))


@pytest.mark.parametrize("key", [None, "other"])
def test_one_home_cannot_run_a_ceremony_twice_at_once(worlds, key):
    async def main(world):
        world.start(1)
        await asyncio.sleep(1)
        twin = World(world.homes, world.ceremony)
        twin.start(1, key=key)
        with pytest.raises(UsageError, match="another adkg is running"):
            await twin.tasks[1]
        world.start(2, 3)
        await world.finish(1, 2, 3)

    virtually(main(next(worlds)))


@pytest.mark.parametrize(
    ("name", "position"), [("outcome.bin", 100), ("outcome.bin", 14), ("record.json", 0)]
)
def test_a_finished_member_with_a_damaged_file_names_it_and_signs_nothing(worlds, name, position):
    async def main(world):
        await world.complete(1, 2, 3)
        flip(world.homes[1].path / "keys" / "default" / name, position)
        world.start(1)
        with pytest.raises(UsageError, match=name):
            await world.tasks[1]
        assert not any(world.lives[1][-1].values())

    virtually(main(next(worlds)))


def test_a_run_that_begins_while_another_is_leaving_the_transport_loses_no_packet(tmp_path):
    class Restarting(Port):
        """Member 1 begins its second ceremony just as its first says CLOSE."""

        second = None

        async def send(self, recipient, packet):
            if isinstance(packet_in(packet), packets.Close) and not self.second:
                self.second = asyncio.create_task(run(homes[1], second, transport=self, linger=1))
            await super().send(recipient, packet)

    async def main():
        hub = Hub()
        ports = {1: Restarting(hub, 1), 2: Port(hub, 2), 3: Port(hub, 3)}
        waiting = [asyncio.create_task(run(homes[j], second, transport=ports[j])) for j in (2, 3)]
        await asyncio.gather(*(run(homes[j], first, transport=ports[j], linger=1) for j in ports))
        keys = await asyncio.gather(ports[1].second, *waiting)
        assert len({key.public_key for key in keys}) == 1

    homes = make_homes(tmp_path, 4)
    first = plan([home.card() for home in homes.values()], key="first")
    second = plan([home.new_card() for home in homes.values()], key="second")
    virtually(main())


@pytest.mark.slow
def test_a_member_whose_journal_diverges_links_again_over_tcp_and_catches_up(tmp_path, caplog):
    async def stop_while_agreeing(world):
        world.start(1, 2, 3)
        await eventually(lambda: world.nodes[1].monitor.phase == "agreement")
        await world.stop(1, 2, 3)

    async def resume(homes, ceremony):
        return await asyncio.gather(*(run(home, ceremony) for home in homes.values()))

    with Operators(tmp_path) as operators:
        world = World(operators.homes, operators.ceremony)
        virtually(stop_while_agreeing(world))
        with closing(Journal(world.folder(1) / "journal", world.ceremony.committee.sid)) as journal:
            journal.open()
            journal.append(Entry(frames=[], tick=False, sent=b"something else"))
        keys = loopback.run(resume(operators.homes, operators.ceremony))
    assert len({key.public_key for key in keys}) == 1
    assert keys[0].record.signers == [1, 2, 3, 4]
    assert caplog.text.count("will not vote again") == 1
    assert "is faulty" not in caplog.text
