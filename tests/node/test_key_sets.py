"""Real members and homes with a key set: crashes, latecomers, damage, and using its keys."""

import asyncio
import shutil
from itertools import count

import pytest

import adkg
import adkg.mpc
from adkg import Home, UsageError
from adkg.home import results, set_files
from adkg.home.abort import abort
from adkg.home.inspection import inspect
from adkg.home.keys import describe_keys
from tests.node import test_resume, test_succession_crashes
from tests.support import memory
from tests.support.changes import refreshing, resharing
from tests.support.keys import flipped
from tests.support.world import World, eventually, make_homes, virtually

COUNT = 3
slow, sweep = pytest.mark.slow, pytest.mark.sweep


@pytest.mark.parametrize("stride", [41, pytest.param(7, marks=slow), pytest.param(1, marks=sweep)])
def test_a_power_loss_at_any_write_or_send_loses_no_key(tmp_path, stride):
    worlds = test_resume.worlds_in(tmp_path, count=COUNT)
    test_resume.test_a_crash_at_any_write_or_send_loses_nothing(worlds, "power-loss", stride)


@pytest.mark.parametrize("stride", [pytest.param(29, marks=slow), pytest.param(1, marks=sweep)])
@pytest.mark.parametrize("role", test_succession_crashes.ROLES)
def test_nor_does_it_in_a_refresh_or_a_reshare(tmp_path, role, stride):
    operation, victim = test_succession_crashes.ROLES[role]
    worlds = test_succession_crashes.copies_of(tmp_path, operation, count=COUNT)
    for point in count(0, stride):
        if not test_succession_crashes.crash_a_copy(worlds, [victim], point, loses_power=True):
            break
    assert point > 30


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """Member 4 has not started."""
    folder = tmp_path_factory.mktemp("set")
    world = World(make_homes(folder, 4), curve="ed25519", count=COUNT)
    virtually(world.complete(1, 2, 3))
    return folder, world.ceremony


@pytest.fixture
def world(finished, tmp_path):
    folder = shutil.copytree(finished[0], tmp_path / "homes")
    return World({j: Home(folder / f"home-{j}") for j in (1, 2, 3, 4)}, finished[1])


def test_a_latecomer_gets_every_share_from_t_plus_1_retired_members(world):
    virtually(world.complete(4, 1, 2))
    assert world.homes[4].record().public_keys == world.homes[1].record().public_keys
    results.read_share(world.homes[4], world.homes[4].epoch_folder(None))


def test_one_refresh_and_one_reshare_carry_the_whole_set(world, tmp_path):
    a, b, c, d = world.homes.values()
    first = a.record()
    virtually(refreshing(first, [a, b, c]).complete(1, 2, 3))
    joiner = make_homes(tmp_path / "new", 5)[5]
    virtually(resharing(a.record(), [joiner, d, b, c], [a]).complete())
    assert joiner.record().public_keys == first.public_keys
    assert not list(a.path.rglob("shares.bin"))
    assert [path.parent.name for path in b.path.rglob("shares.bin")] == ["epoch-2"]
    adkg.Record.from_json(b.record("default/2", epoch=1).to_json()).verify(b.record("default/2", 0))
    assert not inspect(b)


def test_two_keys_sign_the_same_message_at_once(world):
    async def main():
        hub = memory.Hub()
        ports = {j: memory.Port(hub, j) for j in (1, 2, 3)}
        calls = (
            adkg.sign(
                world.homes[j], b"m", key=f"default/{number}", transport=ports[j], linger=0.05
            )
            for j in ports
            for number in (2, 3)
        )
        return await asyncio.gather(*calls)

    for number, signed in zip((2, 3) * 3, virtually(main()), strict=True):
        public_key = world.homes[1].key(f"default/{number}").public_key
        adkg.verify_signature("ed25519", public_key, signed.value, b"m")


def test_using_one_key_reads_no_other(world):
    """All but that key's entries are spoiled."""
    home = world.homes[1]
    expected = home.key("default/2").export(secret=True)
    for name in ("keys.bin", "shares.bin"):
        path = home.key_folder("default") / name
        path.write_bytes(flipped(flipped(path.read_bytes(), 50)))
    (home.key_folder("default") / "outcome.bin").unlink()
    assert home.key("default/2").export(secret=True) == expected
    with pytest.raises(UsageError, match=r"keys\.bin: the file is damaged"):
        home.key("default/3")
    with pytest.raises(UsageError, match=r"shares\.bin: share\.json does not open it"):
        home.key("default/1").secret_share()


@pytest.mark.parametrize("name", ["keys.bin", "shares.bin"])
@pytest.mark.parametrize(
    "harm",
    [None, lambda data: data[:-1], flipped, lambda data: data + b"\0"],
    ids=["missing", "cut", "flipped", "padded"],
)
def test_damage_is_named_and_nothing_is_erased_for_it(world, name, harm):
    home = world.homes[1]
    path = home.key_folder("default") / name
    if harm:
        path.write_bytes(harm(path.read_bytes()))
    else:
        path.unlink()
    assert [flaw.file for flaw in inspect(home)] == [str(path)]
    assert name in describe_keys(home)[0]["error"]
    with pytest.raises(UsageError, match=f"{name}: the file is damaged"):
        virtually(world.complete(1))


def test_shares_that_are_lost_before_retirement_come_back_from_the_journal(tmp_path):
    world = World(make_homes(tmp_path, 4), count=COUNT)
    home = world.homes[1]

    async def main():
        world.start(1, 2, 3)
        await eventually(lambda: world.nodes[1].ledger.is_stored)
        await world.stop(1, 2, 3)
        set_files.shares_path(home.key_folder("default")).unlink()
        [flaw] = inspect(home)
        assert "works it out again from the journal" in flaw.remedy
        with pytest.raises(UsageError, match="share is missing or damaged"):
            abort(home, world.ceremony)
        await world.complete(1, 2, 3)

    virtually(main())
    results.read_share(home, home.epoch_folder(None))


def test_the_shares_follow_a_new_passphrase(world):
    home = world.homes[1]
    expected = home.key("default/3").export(secret=True)
    adkg.change_passphrase(home, "new horse")
    assert Home(home.path, "new horse").key("default/3").export(secret=True) == expected
    assert (
        bytes.fromhex(expected["share"])
        not in set_files.shares_path(home.key_folder("default")).read_bytes()
    )


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        (None, "'default' is a set of 3 keys. Choose one with key, from default/1 to default/3"),
        ("default", "is a set of 3 keys"),
        ("default/0", "there is no key 0, since this is a set of keys 1 to 3"),
        ("default/4", "there is no key 4"),
        ("default/x", "cannot name a key"),
        ("other/1", "no key named 'other'"),
    ],
)
def test_a_key_of_a_set_must_be_named(finished, name, cause):
    with pytest.raises(UsageError, match=cause):
        Home(finished[0] / "home-1").key(name)


def test_a_set_plans_no_computation(world):
    async def program(_):
        raise AssertionError

    with pytest.raises(UsageError, match="it plans a key set"):
        virtually(adkg.mpc.run(world.homes[4], world.ceremony, program))


def test_the_shares_of_another_epoch_or_member_are_named(world):
    a, b, c, _ = world.homes.values()
    old = set_files.shares_path(a.epoch_folder(None)).read_bytes()
    virtually(refreshing(a.record(), [a, b, c]).complete(1, 2, 3))
    path = set_files.shares_path(a.epoch_folder(None))
    path.write_bytes(old)
    assert [flaw.file for flaw in inspect(a)] == [str(path)]
    shutil.copy(set_files.shares_path(b.epoch_folder(None)), path)
    with pytest.raises(UsageError, match="of another epoch or member"):
        a.key("default/2").secret_share()


def test_damaged_shares_keep_their_passphrase(world):
    home = world.homes[1]
    path = set_files.shares_path(home.epoch_folder(None))
    path.write_bytes(flipped(path.read_bytes()))
    with pytest.raises(UsageError, match=r"shares\.bin"):
        adkg.change_passphrase(home, "new horse")
    Home(home.path).unlock()


def test_a_folder_named_like_the_pool_of_no_key_does_not_stop_a_new_passphrase(world):
    home = world.homes[1]
    (home.epoch_folder(None) / "presignatures-20261231").mkdir()
    adkg.change_passphrase(home, "new horse")
    assert not (home.path / "old-key.json").exists()


def test_a_refresh_does_without_the_old_table_of_keys(world):
    a, b, c, _ = world.homes.values()
    change = refreshing(a.record(), [a, b, c])
    set_files.keys_path(b.epoch_folder(None)).unlink()
    virtually(change.complete(1, 2, 3))
    assert b.record().epoch == 1
