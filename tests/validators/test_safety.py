"""No slashable pair is ever signed, whatever is asked, killed, restored or reshared.

A duty counts as signed once its honest partials and t more would make a signature, since the faulty
members sign anything. They also pass on anything that they are asked.
"""

import asyncio
import shutil
from collections import Counter, defaultdict
from random import Random

import pytest

import adkg
from adkg import eth
from adkg.home.slashing.marks import Marks
from adkg.protocols.signing import bls
from adkg.service import guard
from adkg.sim.messages import Done, Retire, Retired
from tests.support.validators import (
    STAKING,
    Services,
    attestation,
    block,
    history_folder,
    slashable_pairs,
)
from tests.support.world import World, carrying, make_homes, virtually

STEPS = 24


class Story:
    def __init__(self, seed, folder, monkeypatch, sizes):
        self.random = random = Random(seed)
        self.folder = folder
        n = random.choice(sizes)
        homes = make_homes(folder, 2 * n)
        self.old = {j: homes[j] for j in range(1, n + 1)}
        staying = random.sample(list(self.old), random.choice([0, 0, n - 1, n]))
        self.new = {j: homes[j if j in staying else n + j] for j in self.old}
        self.homes = list(dict.fromkeys([*self.old.values(), *self.new.values()]))
        self.t = (n - 1) // 3
        liars = random.sample(list(self.old), self.t)
        self.faulty = {members[j] for members in (self.old, self.new) for j in liars}
        self.honest = [home for home in self.homes if home not in self.faulty]
        self.services = Services(random, self.old, self.new)
        self.services.skews = {home: random.uniform(-190, 190) for home in self.homes}
        self.partials = defaultdict(set)
        self.events = Counter()
        self.backups = {}
        self.asked = []
        self.world = None

        sign, objection = bls.sign, guard.Guard.objection

        def noting_sign(node, signer, message):
            if signer.me not in liars:
                self.partials[signer.committee.sid, message].add(signer.me)
            return sign(node, signer, message)

        async def faulty_objection(own, *duty):
            is_faulty = any(home.path in own._key_folder.parents for home in self.faulty)
            return None if is_faulty else await objection(own, *duty)

        monkeypatch.setattr(bls, "sign", noting_sign)
        monkeypatch.setattr(guard.Guard, "objection", faulty_objection)

    async def tell(self):
        random, services = self.random, self.services
        world = World(self.old, validators=1, **STAKING)
        await world.complete(*self.old)
        self.k = world.ceremony.threshold
        reshare_at = random.randrange(2, STEPS // 2)
        async with services:
            await services.start(*self.homes)
            for step in range(STEPS):
                if step == reshare_at:
                    self.plan_reshare()
                self.ask_conflicts()
                for _ in range(3):
                    await asyncio.sleep(random.choice([0.005, 0.02, 0.1, 1]))
                    await self.upset()
                await asyncio.sleep(random.choice([1, 1, 12, 12, 400]))
                if random.random() < 0.7:
                    await services.follow_homes()
            await self.heal()

    def ask_conflicts(self):
        random, services = self.random, self.services
        slot = services.slot() + random.choice([0, 0, 0, 1, 16, 32])
        target = slot // 32
        is_block = random.random() < 0.4
        for home in random.sample(list(services.desks), min(3, len(services.desks))):
            variant = random.randrange(2)
            if is_block:
                body = block(slot, variant)
            else:
                last = target - random.choice([0, 0, 0, 1])
                body = attestation(last - random.choice([1, 1, 1, 3]), last, variant)
            self.asked.append(asyncio.create_task(self.ask(home, body)))

    async def ask(self, home, body):
        if home in self.services.desks:
            await self.services.sign(home, body, wait=self.random.choice([1, 30, 2000]))

    async def upset(self):
        random, services = self.random, self.services
        home = random.choice(self.honest)
        if self.world:
            j = random.choice(list(self.world.homes))
            task = self.world.tasks.get(j)
            if task is None or task.cancelled():
                self.world.start(j, linger=1e6)
            elif not task.done() and random.random() < 0.2:
                await self.world.stop(j)
                self.events["a reshare's member is killed"] += 1
        if random.random() < 0.3:
            if home in services.desks:
                await services.kill(home)
                self.events["killed"] += 1
                self.back_up_or_restore(home)
            if random.random() < 0.8:
                await services.start(home)

    def back_up_or_restore(self, home):
        if not (home.key_names() and (folder := history_folder(home)).exists()):
            return
        if folder not in self.backups:
            self.backups[folder] = shutil.copytree(
                folder, self.folder / f"copy-{len(self.backups)}"
            )
        elif self.random.random() < 0.2:
            shutil.copytree(self.backups[folder], folder, dirs_exist_ok=True)
            self.events["restored"] += 1
            if home.is_seated(home.record()):
                eth.resume(home)  # Truthfully: the marks of any reshare are still there.

    def plan_reshare(self):
        cards = [home.new_card() for home in self.new.values()]
        ceremony = adkg.plan(cards, reshare=self.old[1].record())
        by_key = {home.identity.public_key: home for home in self.homes}
        homes = {j: by_key[key] for j, key in ceremony.committee.participants.items()}
        self.world = World(homes, ceremony, seed=self.random.random())
        if self.random.random() < 0.5:  # The leavers deal, and never hear that it has finished.
            route, n = self.world.route, len(self.new)
            is_news = carrying((Done, Retire, Retired))
            self.world.route = lambda i, j, sent: (j > n and is_news(sent)) or route(i, j, sent)

    async def heal(self):
        """Once all are back, the new committee signs."""
        services, world = self.services, self.world
        await world.stop(*world.tasks)
        vars(world).pop("route", None)
        world.start(*world.homes, linger=1e6, stay=True)
        await asyncio.wait(world.tasks.values(), timeout=100)
        self.ask_conflicts()  # Some still serve the old epoch.
        await asyncio.sleep(1)
        await services.start(*(home for home in self.homes if home not in services.desks))
        await services.follow_homes()
        self.ask_conflicts()
        await asyncio.sleep(2500)
        await asyncio.gather(*self.asked)
        last = await services.sign(self.new[1], block(services.slot()))
        self.events["signed at the end"] += bool(last and last.signature)
        await world.stop(*world.homes)
        assert not any(c.faults for d in services.desks.values() for c in d.circles.values())

    def signed(self):
        needed = self.k - self.t
        return [duty for (_, duty), members in self.partials.items() if len(members) >= needed]


def told(seed, tmp_path, monkeypatch, sizes=(4,)):
    (folder := tmp_path / str(seed)).mkdir()
    with monkeypatch.context() as patch:
        story = Story(seed, folder, patch, sizes)
        virtually(story.tell(), seconds=20_000)
    shutil.rmtree(folder)
    return story


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(s, marks=pytest.mark.sweep) for s in range(1, 200))]
)
def test_no_slashable_pair_is_signed(seed, tmp_path, monkeypatch):
    story = told(seed, tmp_path, monkeypatch, sizes=(4,) if seed < 3 else (4, 4, 5, 6, 7))
    assert slashable_pairs(story.signed()) == []
    assert story.events["killed"]
    assert story.events["signed at the end"]
    assert len(story.signed()) > 1


def without_history(monkeypatch):
    monkeypatch.setattr(Marks, "merged", lambda self, other: Marks())


def without_wait(monkeypatch):
    monkeypatch.setattr(Marks, "furthest", lambda _: Marks())


@pytest.mark.slow
@pytest.mark.parametrize("remove", [without_history, without_wait])
def test_the_story_finds_a_pair_once_a_guard_is_removed(remove, tmp_path, monkeypatch):
    remove(monkeypatch)
    assert any(slashable_pairs(told(seed, tmp_path, monkeypatch).signed()) for seed in range(40))


@pytest.mark.parametrize("stops", [True, False])
def test_leavers_who_never_hear_of_the_end_sign_nothing_beside_the_new_committee(
    stops, tmp_path, monkeypatch
):
    if not stops:
        monkeypatch.setattr(guard, "has_stopped", lambda *_: False)
    homes = make_homes(tmp_path, 8)
    old, new = ({j: homes[first + j] for j in range(1, 5)} for first in (0, 4))

    async def main():
        await World(old, validators=1, **STAKING).complete(*old)
        reshare = adkg.plan([home.new_card() for home in new.values()], reshare=old[1].record())
        world = World(new | {4 + j: home for j, home in old.items()}, reshare)
        route, is_news = world.route, carrying((Done, Retire, Retired))
        world.route = lambda i, j, sent: (j > 4 and is_news(sent)) or route(i, j, sent)
        world.start(*world.homes)
        await asyncio.sleep(100)
        await world.stop(*world.homes)
        async with Services(Random(0), old, new) as services:
            await services.start(*homes.values())
            await asyncio.sleep(800)
            slot = services.slot()
            assert (await services.sign(new[1], block(slot))).signature
            assert bool((await services.sign(old[1], block(slot, 1))).signature) != stops

    virtually(main(), seconds=2000)
