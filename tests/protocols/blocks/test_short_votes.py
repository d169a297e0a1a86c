"""Short votes. Each member leads one instance, and sends its votes on all in as few as it can."""

from hashlib import sha256

import pytest

from adkg.crypto import digest
from adkg.protocols.blocks import bitmap
from adkg.protocols.blocks.broadcast import payload_digest
from adkg.protocols.blocks.short_votes import ShortVoteBroadcasts
from adkg.protocols.runtime.events import Fault
from adkg.sim.messages import Echo, Propose, Ready, ShortEcho, ShortReady, Spell
from tests.protocols.runtime.test_budget import charge
from tests.support.stage import World

SIZE = 40


def payload(leader):
    return bytes([leader]) * SIZE


@pytest.fixture
def broadcasts(stage_of):
    """Each member's result is what it has delivered so far."""

    def make(n=4, corrupt=(), refusing=(), in_votes=False, sure=0):
        world = World(n)

        async def program(node):
            async def is_valid(leader, payload):
                return node.me not in refusing

            async def deliver(j):
                delivered[j] = await family.deliver(j)

            delivered = {}
            seed = None if in_votes else world.seed(node.me)
            family = ShortVoteBroadcasts(node, 0, [SIZE] * n, is_valid, seed, sure=sure)
            family.propose(payload(node.me))
            for j in node.members:
                node.spawn(deliver(j))
            return delivered

        return stage_of(world, program, corrupt=corrupt)

    return make


def short(stage, kind, payloads):
    """As docs/formats.md has it."""
    sid = stage.world.sid
    digests = b"".join(payload_digest(sid, 0, j, value) for j, value in payloads.items())
    hashed = sha256(digest("short-vote", sid, 0) + digests).digest()
    return kind(bitmap.pack(payloads, stage.world.n), hashed)


def of(*leaders):
    return {j: payload(j) for j in leaders}


@pytest.mark.parametrize("in_votes", [False, True])
def test_without_faults_no_vote_is_longer_than_a_hash_and_none_is_asked_for(broadcasts, in_votes):
    stage = broadcasts(7, in_votes=in_votes)
    stage.deliver()
    assert stage.common_result() == of(*range(1, 8))
    assert stage.sent(ShortEcho)
    assert max(len(vote.digests) for vote in stage.sent((Echo, Ready))) == 32
    assert not stage.sent(Spell)


@pytest.mark.parametrize("in_votes", [False, True])
@pytest.mark.parametrize("n", [4, 5, 7, 9])
def test_honest_payloads_arrive_in_any_order_with_t_members_silent(broadcasts, n, in_votes):
    stage = broadcasts(n, corrupt=range(1, 1 + (n - 1) // 3), in_votes=in_votes)
    stage.shuffle(n)
    assert stage.common_result() == of(*stage.honest)


def test_a_vote_that_overtakes_a_payload_counts_when_that_comes(broadcasts):
    stage = broadcasts(corrupt=[4])
    stage.deliver(Propose, to=[1, 2], patient=False)
    stage.deliver(Echo, patient=False)
    assert not stage.sent(Ready, by=[3])
    stage.deliver(patient=False)
    assert stage.common_result() == of(1, 2, 3)
    assert not stage.sent(Spell)


@pytest.mark.parametrize("to_third", [None, payload(9)], ids=["withheld", "another"])
def test_a_faulty_leader_in_a_batch_does_not_hold_up_the_honest_ones(broadcasts, to_third):
    stage = broadcasts(corrupt=[4])
    stage.post(4, [1, 2], Propose(payload(4)))
    if to_third:
        stage.post(4, [3], Propose(to_third))
    stage.deliver(patient=bool(not to_third))
    assert stage.common_result() == of(1, 2, 3)
    assert stage.paths(3)["spelled-out"] == 2


def test_a_member_that_has_not_echoed_sends_a_short_ready_which_counts(broadcasts):
    stage = broadcasts(corrupt=[4], refusing=[3])
    stage.post(4, stage.honest, short(stage, ShortEcho, of(1, 2, 3)))
    stage.deliver(Propose, patient=False, by=stage.honest)
    stage.deliver()
    assert stage.sent(ShortReady, by=[3])
    assert stage.common_result() == of(1, 2, 3)


def test_a_hash_of_other_payloads_is_no_vote_for_ours(broadcasts):
    stage = broadcasts(corrupt=[4], refusing=[3])
    stage.deliver()
    stage.send(4, stage.honest, short(stage, ShortEcho, of(1, 2) | {3: payload(9)}))
    stage.deliver()
    assert not stage.sent(Ready)
    assert len(stage.sent(Spell, to=[4])) == 3


def test_no_vote_is_asked_for_in_instances_that_are_fixed(broadcasts):
    stage = broadcasts(corrupt=[4])
    stage.deliver()
    stage.send(4, [1], ShortEcho(b"\x07", bytes(32)))
    stage.send(4, [2], ShortEcho(b"\x0f", bytes(32)))
    stage.deliver()
    assert stage.sent(Spell) == [Spell(False, b"\x08")]


def test_a_member_is_asked_once_for_each_instance_however_often_it_votes(broadcasts):
    stage = broadcasts(corrupt=[4])
    stage.deliver(Propose)
    stage.send(4, [1], *(ShortEcho(b"\x03", bytes([i]) * 32) for i in range(5)))
    assert stage.sent(Spell) == [Spell(False, b"\x03")]


def test_only_votes_that_were_cast_are_spelled_out_and_each_once(broadcasts):
    stage = broadcasts(corrupt=[4])
    stage.deliver(Propose)
    before = len(stage.sent(Echo, by=[1]))
    stage.send(4, [1], Spell(False, b"\x0b"), Spell(False, b"\x07"), Spell(True, b"\x0f"))
    named = {j: payload_digest(stage.world.sid, 0, j, payload(j)) for j in (1, 2, 3)}
    assert stage.sent(Echo, by=[1])[before:] == [
        Echo(b"\x03", named[1] + named[2]),
        Echo(b"\x04", named[3]),
    ]
    assert not stage.sent(Ready)


@pytest.mark.parametrize("instances", [b"\x13", b"\x03\0"], ids=["spare bit", "too long"])
@pytest.mark.parametrize("kind", [ShortEcho, ShortReady, Spell])
def test_a_wrong_bitmap_is_blamed(broadcasts, kind, instances):
    stage = broadcasts(corrupt=[4])
    stage.send(4, [1], Spell(False, instances) if kind is Spell else kind(instances, bytes(32)))
    assert stage.blamed() == {(4, Fault.MALFORMED)}


def test_payloads_that_come_one_by_one_get_their_votes_together(broadcasts):
    stage = broadcasts(7, corrupt=[6, 7], sure=5)
    for leader in stage.honest:
        assert not stage.sent((Echo, Ready), by=[1])
        stage.deliver(where=lambda letter, leader=leader: letter.sender == leader, kind=Propose)
    stage.deliver()
    assert stage.common_result() == of(*stage.honest)
    assert list(map(type, stage.sent((Echo, Ready), by=[1], to=[2]))) == [ShortEcho, Ready]


def test_a_member_that_holds_back_its_ready_still_echoes_in_a_fixed_instance(broadcasts):
    """Members 2 to 4 stand for those who have gone ahead."""
    stage = broadcasts(corrupt=[2, 3, 4], sure=3)
    named = payload_digest(stage.world.sid, 0, 2, payload(2))
    for j in 2, 3:
        stage.send(j, [1], Ready(b"\x02", named))
    for j in 2, 3:
        stage.send(j, [1], Propose(payload(j)))
    assert not stage.sent(Ready)
    assert stage.sent(Echo, to=[2]) == [short(stage, ShortEcho, of(1, 2, 3))]


def test_held_echoes_leave_with_the_first_ready(broadcasts):
    stage = broadcasts(corrupt=[2, 3, 4], sure=3)
    named = b"".join(payload_digest(stage.world.sid, 0, j, payload(j)) for j in (1, 2, 3))
    assert not stage.sent(Echo)
    for j in 2, 3:
        stage.send(j, [1], Ready(b"\x07", named))
    assert stage.sent(Echo, to=[2]) == [Echo(b"\x01", named[:32])]
    assert stage.sent(Ready)


def test_a_short_ready_that_cannot_be_spelled_out_here_is_asked_for_as_a_ready(broadcasts):
    stage = broadcasts(corrupt=[2, 3, 4])
    stage.send(2, [1], short(stage, ShortReady, of(2, 3)))
    stage.wait(None)
    assert stage.sent(Spell) == [Spell(True, b"\x06")]


@pytest.mark.parametrize(
    "second",
    [lambda vote: ShortEcho(b"\x06", vote.digests), lambda _: ShortEcho(b"\x03", bytes(32))],
    ids=["its hash", "its instances"],
)
def test_a_vote_that_copies_part_of_the_last_one_is_not_taken_for_it(broadcasts, second):
    stage = broadcasts(corrupt=[2, 3, 4])
    for j in 2, 3:
        stage.send(j, [1], Propose(payload(j)))
    first = short(stage, ShortEcho, of(1, 2))
    stage.send(2, [1], first)
    stage.send(3, [1], second(first))
    assert not stage.sent(Ready)
    assert len(stage.sent(Spell)) == len(stage.sent(Spell, to=[3])) == 1


def test_the_budget_grows_by_a_spell_for_each_short_vote_and_by_the_answer_to_each(broadcasts):
    stage = broadcasts(corrupt=[2, 3, 4], sure=2)
    budget = stage.runners[1].node._channel.budget
    before = budget.left(4)
    stage.send(2, [1], Propose(payload(2)))
    assert stage.sent(ShortEcho)
    assert budget.left(4) - before >= charge(Spell(False, b"\x03"))
    before = budget.left(4)
    stage.send(4, [1], vote := ShortEcho(b"\x03", bytes(32)))
    assert budget.left(4) - before + charge(vote) >= charge(Echo(b"\x03", bytes(64)))
