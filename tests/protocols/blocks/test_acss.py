"""Complete secret sharing, with complaints and recovery."""

import pytest

from adkg.crypto import CURVES, point_size
from adkg.protocols.blocks import bitmap
from adkg.protocols.blocks.acss import Sharings
from adkg.protocols.blocks.broadcast import Broadcasts, payload_digest
from adkg.protocols.blocks.dealing_checker import DealingChecker
from adkg.protocols.runtime.events import Fault
from adkg.sim.messages import DEALINGS, Complain, Echo, Help, Propose, Ready
from tests.support.stage import World


@pytest.fixture
def sharing(stage_of):
    """Each member's result is its `Sharings`."""

    def make(corrupt, **terms):
        world = World(**terms)

        async def program(node):
            sharings = Sharings(node, world.party(node.me))
            sharings.start()
            return sharings

        return stage_of(world, program, corrupt=corrupt)

    return make


def deal(stage, dealer, payload, to=None):
    """A corrupt dealer sends its dealing, and all corrupt members vote for it."""
    world, to = stage.world, to or stage.honest
    stage.send(dealer, to, Propose(payload))
    vote = bitmap.pack([dealer], world.n), payload_digest(world.sid, DEALINGS, dealer, payload)
    for liar in world.members:
        if liar not in stage.honest:
            stage.send(liar, to, Echo(*vote), Ready(*vote))


def assert_complete(stage, dealer, payload=None):
    """Each honest member's share opens the commitments in the payload, as another member checks."""
    world = stage.world
    payload = payload or world.party(dealer).deal()
    checker = world.party(dealer)
    dealing, _ = checker.receive_dealing(dealer, payload)
    offers = {}
    for j in stage.honest:
        assert dealer in stage.results[j].shares, f"member {j} has no share"
        offers[j] = world.party(j).help(dealing, stage.results[j].shares[dealer], dealer)
    for start in range(len(offers) - world.t):
        assert checker.interpolate_help(dealing, dict(list(offers.items())[start:][: world.t + 1]))
    assert not checker.find_bad_help(dealing, offers)


def assert_refused(stage, dealer):
    """The dealing got no honest vote, and opened nothing. The honest ones are untouched."""
    assert all(dealer not in bitmap.unpack(echo.instances) for echo in stage.sent(Echo))
    assert not stage.sent((Complain, Help))
    assert all(sorted(sharings.shares) == stage.honest for sharings in stage.results.values())


@pytest.mark.parametrize(("n", "t", "k"), [(4, 1, 2), (4, 1, 3), (6, 1, 5), (7, 2, 3), (8, 2, 6)])
def test_honest_sharings_complete_with_t_members_silent(sharing, n, t, k):
    stage = sharing(range(1, t + 1), n=n, t=t, k=k)
    stage.shuffle(n)
    for dealer in stage.honest:
        assert_complete(stage, dealer)
    assert not stage.sent((Complain, Help))


@pytest.mark.parametrize(("t", "degree"), [(1, 2), (2, 1)], ids=["too many", "too few"])
def test_a_dealing_with_another_number_of_coefficients_is_refused(sharing, t, degree):
    stage = sharing([1], n=7, t=t, k=3)
    deal(stage, 1, stage.world.other_dealing(1, t=degree))
    stage.deliver()
    assert_refused(stage, 1)
    assert stage.blamed() == {(1, Fault.MALFORMED)}


def test_of_two_valid_dealings_all_get_shares_of_the_same(sharing):
    stage = sharing([1])
    first, second = stage.world.party(1).deal(), stage.world.other_dealing(1)
    deal(stage, 1, first, to=[2])
    deal(stage, 1, second, to=[3, 4])
    stage.deliver()
    assert_complete(stage, 1, second)
    assert stage.blamed() == {(1, Fault.EQUIVOCATION)}


def test_a_good_share_of_another_dealing_does_not_stand_in_for_a_bad_one(sharing):
    stage = sharing([1])
    spoiled = stage.world.other_dealing(1, victims=[2])
    deal(stage, 1, stage.world.party(1).deal(), to=[2])
    deal(stage, 1, spoiled, to=[3, 4])
    stage.deliver()
    assert_complete(stage, 1, spoiled)
    assert stage.paths(2)["recovery"] == stage.paths(2)["dissemination"] == 1


@pytest.mark.parametrize("theft", ["whole dealing", "E and its proof", "E"])
def test_a_dealing_made_from_an_honest_one_opens_nothing(sharing, theft):
    stage = sharing([1], k=2)
    own, honest = stage.world.party(1).deal(), stage.world.party(2).deal()
    start = 2 * 2 * point_size(stage.world.curve)  # Past A and C, of t + 1 points each.
    end = start + {"E": 32}.get(theft, 96)
    forged = honest if theft == "whole dealing" else own[:start] + honest[start:end] + own[end:]
    deal(stage, 1, forged[:-16] + bytes([forged[-16] ^ 1]) + forged[-15:])
    stage.deliver()
    assert_refused(stage, 1)
    assert stage.blamed() == {(1, Fault.BAD_DEALING)}


@pytest.mark.parametrize("curve", CURVES)
@pytest.mark.parametrize(
    ("n", "k", "dealer", "victims"), [(4, 2, 1, [2]), (5, 4, 5, [4]), (7, 5, 1, [2, 6])]
)
def test_victims_complain_and_recover_despite_false_help(sharing, curve, n, k, dealer, victims):
    stage = sharing([dealer, 7] if n == 7 else [dealer], n=n, k=k, curve=curve)
    payload = stage.world.other_dealing(dealer, victims=victims)
    deal(stage, dealer, payload)
    stage.deliver((Propose, Echo, Ready, Complain))
    for victim in victims:
        lie = stage.sent(Help, to=[victim])[0]  # Right only from the member that sent it.
        stage.send(dealer, [victim], lie)
    helpers = [j for j in stage.honest if j not in victims]
    stage.deliver(Help, by=helpers[: stage.world.t])
    assert not any(dealer in stage.results[victim].shares for victim in victims)
    stage.shuffle(n)

    assert_complete(stage, dealer, payload)
    assert [j for j in stage.honest if stage.paths(j)["recovery"]] == victims
    assert [j for j in stage.world.members if stage.sent(Help, to=[j])] == victims
    for j in stage.honest:
        faults = [Fault.BAD_SHARE, Fault.BAD_HELP] if j in victims else [Fault.BAD_SHARE]
        assert stage.blamed(by=j) == {(dealer, fault) for fault in faults}


def test_a_victim_does_not_complain_before_delivery(sharing):
    stage = sharing([1])
    stage.send(1, stage.honest, Propose(stage.world.other_dealing(1, victims=[2])))
    stage.deliver()
    assert stage.blamed() == {(1, Fault.BAD_SHARE)}
    assert not stage.sent(Complain)


def test_a_complaint_that_comes_before_delivery_is_answered_after_it(sharing):
    stage = sharing([1])
    payload = stage.world.other_dealing(1, victims=[2])
    deal(stage, 1, payload)
    stage.deliver(
        where=lambda letter: letter.recipient != 4 or not isinstance(letter.message, Ready)
    )
    assert stage.sent(Complain)
    assert not stage.sent(Help, by=[4])
    stage.deliver()
    assert_complete(stage, 1, payload)


@pytest.mark.parametrize("curve", CURVES)
@pytest.mark.parametrize("proof", ["true", "of another dealing", "of another member", "cut"])
def test_a_false_complaint_gets_no_help(sharing, curve, proof):
    stage = sharing([4], curve=curve)
    party = stage.world.party(3 if proof == "of another member" else 4)
    [dealing], _ = stage.world.open(party, [2 if proof == "of another dealing" else 1])
    complaint = party.complain(dealing)
    stage.send(4, stage.honest, Complain(1, complaint[:-1] if proof == "cut" else complaint))
    stage.deliver()
    assert not stage.sent(Help)
    assert all(stage.blamed(by=j) == {(4, Fault.FALSE_COMPLAINT)} for j in stage.honest)


def test_a_guilty_dealer_does_not_open_an_honest_one(sharing):
    stage = sharing([1])
    deal(stage, 1, stage.world.other_dealing(1, victims=[2]))
    stage.deliver()
    stage.send(1, stage.honest, Complain(3, stage.sent(Complain)[0].proof), Complain(5, b"none"))
    assert {message.dealer for message in stage.sent(Help)} == {1}
    assert {(1, Fault.FALSE_COMPLAINT), (1, Fault.MALFORMED)} < stage.blamed()


class CountingParty:
    """A party that lists the dealers of each call that checks dealings."""

    def __init__(self, party):
        self.party, self.calls = party, []

    def __getattr__(self, name):
        return getattr(self.party, name)

    def receive_dealings(self, payloads):
        self.calls.append(sorted(payloads))
        return self.party.receive_dealings(payloads)


@pytest.mark.parametrize("curve", CURVES)
def test_checking_a_steps_dealings_together_changes_no_message_and_no_blame(stage_of, curve):
    world = World(n=10, curve=curve)
    size = point_size(world.curve.removesuffix("-g2"))
    faulty = {
        2: world.other_dealing(2, victims=[1, 9]),
        5: b"\xff" * size + world.party(5).deal()[size:],
        7: world.party(6).deal(),
    }

    def run(make_broadcasts):
        parties = {j: CountingParty(world.party(j)) for j in world.members}

        async def program(node):
            sharings = Sharings(node, parties[node.me], None, make_broadcasts)
            sharings.start()
            return sharings

        stage = stage_of(world, program, corrupt=faulty)
        for dealer, payload in faulty.items():
            stage.post(dealer, stage.honest, Propose(payload))
        stage.deliver()
        return stage, parties[1].calls

    together, batches = run(None)
    alone, singles = run(Broadcasts)
    assert batches == [[1], list(range(2, 11))]
    assert sorted(singles) == [[j] for j in world.members]
    assert together.log == alone.log
    assert together.events == alone.events
    assert together.blamed(by=1) == {
        (2, Fault.BAD_SHARE),
        (5, Fault.BAD_DEALING),
        (7, Fault.BAD_DEALING),
    }
    assert together.blamed(by=3) == {(5, Fault.BAD_DEALING), (7, Fault.BAD_DEALING)}


def test_a_dealing_that_is_proposed_after_it_was_delivered_is_checked_once():
    world = World()
    checker = DealingChecker((party := CountingParty(world.party(1))).receive_dealings)
    late, other = world.party(2).deal(), world.party(3).deal()
    checker.check(2, late)
    checker.expect(2, late)
    checker.expect(3, other)
    checker.check(3, other)
    assert party.calls == [[2], [3]]


def test_another_payload_does_not_get_the_verdict_on_the_one_that_was_checked_ahead():
    world = World()
    checker = DealingChecker(world.party(1).receive_dealings)
    good, bad = world.party(2).deal(), world.other_dealing(2, victims=[1])
    checker.expect(2, good)
    assert checker.check(2, bad)[1] is None
    assert checker.check(2, good)[1] is not None


def test_a_second_payload_in_one_step_does_not_take_the_place_of_the_first(sharing):
    stage = sharing([1])
    first = stage.world.other_dealing(1, victims=[2])
    stage.send(1, [2], Propose(first), Propose(stage.world.party(1).deal()))
    assert (1, Fault.BAD_SHARE) in stage.blamed(by=2)
    assert all(1 not in bitmap.unpack(echo.instances) for echo in stage.sent(Echo))
