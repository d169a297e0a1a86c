"""The first valid shares. None is tested twice."""

from collections import Counter

import pytest

from adkg.crypto import InvalidData
from adkg.protocols.blocks.acss import Sharings
from adkg.protocols.blocks.coin import Coins
from adkg.protocols.blocks.collector import Collector
from adkg.protocols.runtime.events import Fault
from adkg.sim.messages import Coin, Complain, Echo, Help, Propose, Ready
from tests.protocols.blocks.test_acss import deal
from tests.support.stage import World

GOOD, BAD = b"good", b"bad"


class Watched:
    """A party that counts how often it tests each sender's share."""

    def __init__(self, party):
        self.tested = Counter()
        self._party = party

    def __getattr__(self, name):
        method = getattr(self._party, name)

        def counting(*arguments):
            self.tested.update(arguments[-1].keys())
            return method(*arguments)

        return counting if name in ("find_bad_coin_shares", "find_bad_help") else method


@pytest.fixture
def collecting(stage_of):
    """Member 1 awaits `collect(collector, find_bad)`. Also returns the batches that it tests."""

    def make(collect):
        batches = []

        def find_bad(shares):
            batches.append(list(shares))
            return [sender for sender, share in shares.items() if share != GOOD]

        async def program(node):
            collector = Collector(node, "shares", fault=Fault.BAD_KEY, reason="it is bad")
            node.on(Propose, lambda j, message: collector.add(j, message.payload), count=2)
            return await collect(collector, find_bad)

        return stage_of(World(7), program, corrupt=range(2, 8)), batches

    return make


def arrive(stage, shares):
    """All in one step."""
    for sender, share in shares.items():
        stage.post(sender, [1], Propose(share))
    stage.deliver()


@pytest.mark.parametrize("is_slow", [False, True])
@pytest.mark.parametrize(("test_spares", "last"), [(False, [6]), (True, [6, 7])])
def test_bad_shares_are_dropped_and_only_new_ones_tested(collecting, is_slow, test_spares, last):
    stage, batches = collecting(
        lambda shares, find_bad: shares.first_valid(
            3, find_bad, test_spares=test_spares, is_slow=is_slow
        )
    )
    arrive(stage, {2: GOOD, 3: BAD})
    assert not batches
    arrive(stage, {4: GOOD})
    arrive(stage, {5: BAD, 3: GOOD})
    arrive(stage, {6: GOOD, 7: GOOD})
    assert batches == [[2, 3, 4], [5], last]
    assert list(stage.results[1]) == [2, 4, *last]
    assert stage.blamed() == {(3, Fault.BAD_KEY), (3, Fault.EQUIVOCATION), (5, Fault.BAD_KEY)}


@pytest.mark.parametrize(
    ("second", "used", "tested"), [(GOOD, [2, 3], []), (BAD, [2, 4], [[2, 3, 4]])]
)
def test_shares_are_tested_only_if_they_fail_to_combine(collecting, second, used, tested):
    def combine(shares):
        if BAD in shares.values():
            raise InvalidData("they do not combine")
        return list(shares)

    stage, batches = collecting(lambda shares, find_bad: shares.combine(2, combine, find_bad))
    arrive(stage, {2: GOOD, 3: second, 4: GOOD})
    assert (stage.results[1], batches) == (used, tested)


def test_no_coin_share_is_tested_twice(stage_of):
    world = World(7)
    parties = {j: Watched(world.party(j)) for j in world.members}

    async def program(node):
        async def key_of(instance):
            return world.coin_key(parties[node.me], instance)

        coins = Coins(node, parties[node.me], 1, key_of)
        coins.open_round()
        coins.release(1, 1)
        return await coins.toss(1, 1)

    stage = stage_of(world, program, corrupt=[6, 7])
    stage.deliver(by=[2], to=[1])
    for liar in (6, 7):
        stage.send(liar, [1], stage.sent(Coin, by=[2])[0])
    stage.deliver()
    stage.common_result()
    assert parties[1].tested == dict.fromkeys([1, 2, 6, 7, 3], 1)


def test_no_help_is_tested_twice(stage_of):
    world = World(7)
    parties = {j: Watched(world.party(j)) for j in world.members}

    async def program(node):
        sharings = Sharings(node, parties[node.me])
        sharings.start(only=7)
        return sharings

    stage = stage_of(world, program, corrupt=[6, 7])
    deal(stage, 7, world.other_dealing(7, victims=[1]))
    stage.deliver((Propose, Echo, Ready, Complain))
    stage.deliver(Help, by=[2, 3])
    for liar in (6, 7):
        stage.send(liar, [1], stage.sent(Help, by=[2])[0])
    stage.deliver(Help, by=[4])
    assert stage.paths(1)["recovery"] == 1
    assert parties[1].tested == dict.fromkeys([2, 3, 6, 7, 4], 1)


def test_a_sender_that_another_collector_has_caught_is_not_tested_again(stage_of):
    tested = []

    def find_bad(shares):
        tested.extend(shares)
        return [sender for sender, share in shares.items() if share != GOOD]

    async def program(node):
        caught = set()
        both = [Collector(node, "", fault=Fault.BAD_KEY, reason="", caught=caught) for _ in "ab"]
        for collector in both:
            for sender, share in {2: BAD, 3: GOOD, 4: GOOD}.items():
                collector.add(sender, share)
        return [list(await collector.first_valid(2, find_bad)) for collector in both]

    stage = stage_of(World(7), program, corrupt=range(2, 8))
    assert stage.results[1] == [[3, 4], [3, 4]]
    assert tested == [2, 3, 4, 3, 4]


def test_a_valid_share_still_counts_after_its_sender_is_caught_elsewhere(stage_of):
    async def program(node):
        caught = set()
        collector = Collector(node, "", fault=Fault.BAD_KEY, reason="", caught=caught)
        collector.add(2, GOOD)
        await collector.first_valid(1, lambda _: [])
        caught.add(2)
        collector.add(3, GOOD)
        return list(await collector.first_valid(2, lambda _: []))

    assert stage_of(World(7), program, corrupt=range(2, 8)).results[1] == [2, 3]
