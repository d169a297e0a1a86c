"""A crash at each write and send of a refresh and of a reshare.

Member 4 stays away, so whoever fails is needed: for n - t members, or for k old shares.

One run shows that the key survives at every point. Rerunning from a point takes a whole ceremony,
so only `-m sweep` does that from all of them.
"""

import asyncio
import shutil
from contextlib import ExitStack, closing
from itertools import count

import pytest

from adkg import Home
from adkg.home import epochs
from adkg.home.keys import describe_keys
from tests.support.changes import Change, open_epochs, refreshing, resharing, secret_files
from tests.support.disk import CURRENT, Crash, Disk
from tests.support.world import World, make_homes, virtually

STAYER, JOINER, AWAY, LEAVER = 1, 2, 4, 5
ROLES = {
    "refresh": ("refresh", STAYER),
    "reshare-stayer": ("reshare", STAYER),
    "reshare-joiner": ("reshare", JOINER),
    "reshare-leaver": ("reshare", LEAVER),
}


def strides(quick):
    return [
        quick,
        pytest.param(29, marks=pytest.mark.slow),
        pytest.param(1, marks=pytest.mark.sweep),
    ]


def copies_of(folder, operation, **terms):
    """The same ceremony and schedule, afresh for as long as it is asked."""
    a, b, c, d, joiner = make_homes(folder / "model", 5).values()
    virtually(World(dict(enumerate((a, b, c, d), 1)), **terms).complete(1, 2, 3, 4))
    record = a.record()
    if operation == "refresh":
        model = refreshing(record, [a, b, c, d])
    else:
        joiner.seed_path(joiner.card()).unlink()
        model = resharing(record, [a, joiner, b, c], [d])
    paths = [home.path for j, home in model.homes.items() if j != AWAY]
    while True:
        shutil.rmtree(folder / "copy", ignore_errors=True)
        homes = [Home(shutil.copytree(path, folder / "copy" / path.name)) for path in paths]
        yield Change(homes, model.ceremony)


def checked_epochs(world, j, home):
    """Those whose share opens. The current one does, unless the home is yet to join or has left."""
    held, current = open_epochs(home), epochs.current(home.key_folder("default"))
    is_joining = world.ceremony.operation == "reshare" and j == JOINER and not home.key_names()
    assert current in held or is_joining or (j, current) == (LEAVER, 1)
    return held


def assert_k_shares(held):
    assert any(sum(epoch in found for found in held) >= 3 for epoch in (0, 1))


def assert_durably_retired(world, j):
    world.disks[j].lose_power()
    assert secret_files(world.homes[j]) == ["keys/default/epoch-1/share.json"] * (j != LEAVER)
    assert epochs.current(world.homes[j].key_folder("default")) == 1


async def crash(world, victims, point, *, loses_power):
    """The first victim dies at the point, and the others with it. None if that is past the end."""
    disk = world.disks[victims[0]]
    disk.boot(fail_at=point)
    world.start(*world.homes)
    await asyncio.wait([world.tasks[victims[0]]])
    if not disk.has_failed:
        await world.finish(*world.homes)
        return None
    kind = disk.points[-1]
    for j in victims:
        world.disks[j].kill()
    await world.stop(*victims)
    assert isinstance(world.tasks[victims[0]].exception(), Crash)
    was_unsynced = any(world.disks[j].unsynced() for j in victims)
    for j in victims:
        assert world.tasks[j].cancelled() or isinstance(world.tasks[j].exception(), Crash | None)
        if loses_power:
            world.disks[j].lose_power(names_land=point % 3 == 2)
        world.disks[j].boot()
    assert_k_shares([checked_epochs(world, j, home) for j, home in world.homes.items()])
    assert not any("error" in key for key in describe_keys(world.homes[victims[0]]))
    world.start(*(j for j, task in world.tasks.items() if task.done()))
    await world.finish(*world.homes)
    for j in victims:
        assert_durably_retired(world, j)
    return kind, was_unsynced


def crash_a_copy(worlds, victims, point, *, loses_power):
    world = next(worlds)
    with ExitStack() as stack:
        for j in victims:
            world.disks[j] = stack.enter_context(closing(Disk(world.homes[j].path)))
        try:
            return virtually(crash(world, victims, point, loses_power=loses_power))
        except BaseException as error:
            error.add_note(f"at point {point}, {loses_power=}")
            raise


@pytest.mark.slow
@pytest.mark.parametrize("operation", ["refresh", "reshare"])
def test_the_key_survives_if_any_or_all_stop_at_any_write_or_send(tmp_path, operation):
    world, image = next(copies_of(tmp_path, operation)), tmp_path / "image"
    sure = {j: set(open_epochs(home)) for j, home in world.homes.items()}
    seen = set()

    def inspect(j, disk):
        """What this home is sure to have, whether it is now killed or loses power."""
        shutil.rmtree(image, ignore_errors=True)
        disk.restore(image, disk.root.stat().st_ino)
        killed, cut = (checked_epochs(world, j, home) for home in (world.homes[j], Home(image)))
        sure[j] = set(killed) & set(cut)
        seen.add((j, *sorted(sure[j])))
        assert_k_shares(sure.values())

    class Inspected(Disk):
        def call(self, name, arguments, options):
            result = super().call(name, arguments, options)
            token = CURRENT.set(None)
            inspect(self.member, self)
            CURRENT.reset(token)
            return result

    with ExitStack() as stack:
        for j, home in world.homes.items():
            world.disks[j] = stack.enter_context(closing(Inspected(home.path)))
            world.disks[j].member = j
        virtually(world.complete())
    assert seen >= {(STAYER, 0), (STAYER, 0, 1), (STAYER, 1)}
    assert operation == "refresh" or seen >= {(JOINER,), (JOINER, 1), (LEAVER, 0), (LEAVER,)}


@pytest.mark.parametrize("stride", strides(quick=71))
@pytest.mark.parametrize("role", ROLES)
def test_a_crash_at_any_write_or_send_loses_nothing(tmp_path, role, stride):
    operation, victim = ROLES[role]
    worlds, kinds, kills = copies_of(tmp_path, operation), set(), 0
    for point in count((stride // 2 + list(ROLES).index(role)) % stride, stride):
        if not (result := crash_a_copy(worlds, [victim], point, loses_power=True)):
            break
        kind, was_unsynced = result
        kinds.add(kind)
        if was_unsynced:  # Otherwise a mere kill leaves the same files.
            kills += bool(crash_a_copy(worlds, [victim], point, loses_power=False))
    assert point > 70
    if stride == 1:
        assert kills > 10
        assert kinds >= {"send", "open", "write", "torn write", "fsync", "rename", "unlink"}


@pytest.mark.parametrize("stride", strides(quick=89))
@pytest.mark.parametrize("operation", ["refresh", "reshare"])
def test_everybody_may_crash_at_once(tmp_path, operation, stride):
    worlds = copies_of(tmp_path, operation)
    victims = list(next(worlds).homes)
    for point in count(stride // 2, stride):
        if not crash_a_copy(worlds, victims, point, loses_power=point % 4 != 3):
            break
    assert point > 100
