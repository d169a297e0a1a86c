"""Reshares and refreshes: what guests cannot do, what old holders must, and when leavers leave."""

import pytest
from msgspec.structs import replace

from adkg.crypto import CURVES, Secret, point_size, verify_degree
from adkg.protocols.blocks import bitmap
from adkg.protocols.dkg.events import Agreed, Farewell, Output
from adkg.protocols.dkg.handover import endorsed
from adkg.protocols.dkg.outcome import ENDORSEMENT_SIZE, outcome_digest, points_of
from adkg.protocols.runtime.events import Fault
from adkg.sim import messages as m
from tests.support.stage import Succession, World

MEMBERS, GUESTS = [1, 2, 3, 4], [5, 6, 7, 8]


@pytest.fixture
def reshare(stage_of):
    """By default, from the guests 5 to 8 to members 1 to 4. A guest's dealing has its number."""

    def make(corrupt=(), puppets=(), **terms):
        world = Succession(**terms)
        return stage_of(world, world.generate, corrupt=corrupt, puppets=puppets)

    return make


def finish(stage):
    """All retire, and the members hold the old key. Returns the dealers."""
    stage.deliver()
    world = stage.world
    assert [j for j in stage.honest if stage.emitted(j, Farewell)] == stage.honest
    outputs = {j: stage.emitted(j, Output)[0] for j in stage.honest}
    [outcome] = {output.outcome for output in outputs.values()}
    points = points_of(outcome, world.curve)
    verify_degree(world.curve, points, world.k)
    assert points[0] == world.committee.holders.points[0]
    for j, output in outputs.items():
        public_share = output.share and output.share.public_share(world.curve)
        assert public_share == (points[j] if j <= world.n else None)
    return bitmap.unpack(outcome.dealers)


def echoed(stage, topic=m.DEALINGS):
    votes = stage.sent(m.Echo, by=stage.honest, topic=topic)
    return {instance for vote in votes for instance in bitmap.unpack(vote.instances)}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("stayers", [0, 2, 4])
def test_all_finish_and_return_in_any_order(reshare, stayers, seed):
    stage = reshare(n=5, stayers=stayers, seed=seed, coin=("lazy", "aggregated")[seed % 2])
    stage.shuffle(seed)
    assert sum(dealer > 5 for dealer in finish(stage)) == 3
    assert sorted(stage.results) == stage.honest


def test_guests_hear_only_the_closing_messages_and_never_each_other(reshare):
    stage = reshare()
    finish(stage)
    assert set(map(type, stage.sent(to=GUESTS))) == {
        m.Done,
        m.Confirm,
        m.Retire,
        m.Retired,
        m.Outcome,
    }
    assert not stage.sent(among=GUESTS)


def test_nothing_that_a_member_would_send_counts_from_guests(reshare):
    honest = reshare()
    finish(honest)
    stage = reshare(corrupt=GUESTS)
    before = list(stage.log)
    rare = m.Need(1), m.Complain(1, bytes(96)), m.Help(1, bytes(160)), m.Coin(1, 1, bytes(96))
    for member, guest in zip(MEMBERS, GUESTS, strict=True):
        said = honest.sent(by=[member], to=[member % 4 + 1])
        assert set(map(type, said)) >= {m.Propose, m.Echo, m.Ready, m.Vote, m.Retire, m.Retired}
        stage.send(guest, MEMBERS, *said, *rare)
    stage.wait(None)
    assert stage.log == before

    stage.pending += [letter for letter in honest.log if isinstance(letter.message, m.Handover)]
    finish(stage)
    assert not stage.blamed()


def test_guests_cannot_make_a_member_retire(reshare):
    stage = reshare(puppets=GUESTS)
    stage.deliver(where=lambda letter: not isinstance(letter.message, m.Done))
    assert all(stage.emitted(j, Output) for j in MEMBERS)
    done = stage.sent(m.Done)[0]
    for guest in GUESTS:
        stage.send(guest, MEMBERS, done, m.Retire(), m.Retired())
    stage.wait(None)
    assert not stage.sent(m.Retire, by=MEMBERS)
    assert not any(stage.emitted(j, Farewell) for j in MEMBERS)


def of_another_share(world):
    return world.handover(1, share=world.old_share(2))


def with_a_false_pledge(world):
    """Another share's dealing, and the true share's pledge."""
    size = world.pledge_size
    return of_another_share(world)[:-size] + world.handover(1)[-size:]


def with_a_bad_proof(world):
    payload, end = world.handover(1), -ENDORSEMENT_SIZE
    return payload[: end - 32] + world.shift(payload[end - 32 :], 1)


def endorsed_by_another(world):
    return world.handover(1, endorsement=world.identity(6).sign(endorsed(world.sid)))


def endorsing_another_ceremony(world):
    return world.handover(1, endorsement=world.identity(5).sign(endorsed(World(seed=1).sid)))


def copied_from_another(world):
    return world.handover(2)[:-ENDORSEMENT_SIZE] + world.handover(1)[-ENDORSEMENT_SIZE:]


FORGERIES = [
    *((forge, curve) for forge in (of_another_share, with_a_false_pledge) for curve in CURVES),
    *(
        (forge, curve)
        for forge in (
            with_a_bad_proof,
            endorsed_by_another,
            endorsing_another_ceremony,
            copied_from_another,
        )
        for curve in ("ristretto255", "bls12-381-g2")
    ),
]


@pytest.mark.parametrize(("forge", "curve"), FORGERIES)
def test_a_forged_handover_gets_no_echo_and_is_blamed(reshare, forge, curve):
    stage = reshare([5], curve=curve)
    stage.send(5, MEMBERS, m.Handover(forge(stage.world)))
    assert all(stage.blamed(by=j) == {(5, Fault.BAD_DEALING)} for j in MEMBERS)
    assert finish(stage)[-3:] == [6, 7, 8]
    assert 5 not in echoed(stage)


@pytest.mark.parametrize("curve", ["ristretto255", "bls12-381-g2"])
def test_a_holder_may_go_offline_once_it_has_dealt(reshare, curve):
    stage = reshare(GUESTS, curve=curve)
    for holder in (1, 2, 4):
        stage.send(4 + holder, MEMBERS, m.Handover(stage.world.handover(holder)))
    assert finish(stage)[-3:] == [5, 6, 8]
    assert not stage.blamed()


def test_fewer_than_k_holders_are_not_enough(reshare):
    stage = reshare([5, 6])
    stage.deliver()
    assert not stage.sent(m.Propose, topic=m.PROPOSALS)
    assert not any(stage.emitted(j, Farewell) for j in stage.honest)


def test_a_stayer_is_blamed_under_its_new_number(reshare):
    stage = reshare([2], stayers=2)
    stage.send(2, [1, 3, 4], m.Handover(stage.world.handover(2, share=stage.world.old_share(1))))
    assert finish(stage)[-3:] == [5, 7, 8]
    assert stage.blamed() == {(2, Fault.BAD_DEALING)}


def test_a_handover_from_a_member_that_held_no_share_is_refused(reshare):
    stage = reshare([4, 5])
    stage.send(4, [1, 2, 3], m.Handover(stage.world.handover(1)))
    finish(stage)
    assert stage.blamed() == {(4, Fault.MALFORMED)}
    assert echoed(stage) == {1, 2, 3, 6, 7, 8}


@pytest.mark.parametrize("change", [lambda p: b"", lambda p: p[:-1], lambda p: p + b"\0"])
def test_a_handover_of_the_wrong_length_is_refused(reshare, change):
    stage = reshare([5])
    stage.send(5, MEMBERS, m.Handover(change(stage.world.handover(1))))
    assert finish(stage)[-3:] == [6, 7, 8]
    assert stage.blamed() == {(5, Fault.MALFORMED)}


def test_a_refresh_takes_no_handover(reshare):
    stage = reshare([4], stayers=4, operation="refresh")
    stage.send(4, [1, 2, 3], m.Handover(Succession(stayers=4).handover(4)))
    assert finish(stage) == [1, 2, 3]


def test_a_false_complaint_of_a_handover_gets_no_help(reshare):
    stage = reshare([4])
    party = stage.world.party(4)
    dealing, _ = party.receive_dealing(5, stage.world.handover(1))
    stage.send(4, [1, 2, 3], m.Complain(5, party.complain(dealing)))
    finish(stage)
    assert stage.blamed() == {(4, Fault.FALSE_COMPLAINT)}
    assert not stage.sent(m.Help)


@pytest.mark.parametrize(
    "dealers",
    [[2, 3, 4], [2, 3, 4, 5, 6], [2, 3, 4, 5, 6, 7, 8], [2, 3, 5, 6, 7], [2, 3, 4, 5, 6, 16]],
    ids=["no holders", "too few", "too many", "too few members", "no such holder"],
)
def test_a_proposal_needs_n_minus_t_members_and_exactly_k_holders(reshare, dealers):
    stage = reshare([1], old_n=5)
    stage.send(1, [2, 3, 4], m.Propose(bitmap.pack(dealers, 9), topic=m.PROPOSALS))
    finish(stage)
    assert stage.blamed() == {(1, Fault.BAD_PROPOSAL)}
    assert echoed(stage, m.PROPOSALS) == {2}


def test_a_proposal_of_any_k_holders_can_win(reshare):
    stage, dealers = reshare([1], old_n=5), [2, 3, 4, 5, 8, 9]
    stage.send(1, [2, 3, 4], m.Propose(bitmap.pack(dealers, 9), topic=m.PROPOSALS))
    assert finish(stage) == dealers
    assert stage.emitted(2, Agreed) == [Agreed(dealers)]


@pytest.fixture
def waiting_leaver(reshare):
    """Seven members have retired, of whom 1 and 2 are corrupt. Guest 8 has heard nothing yet."""
    stage = reshare(puppets=[1, 2], n=7)
    stage.deliver(where=lambda letter: letter.recipient != 8)
    assert stage.emitted(3, Farewell)
    return stage


@pytest.mark.parametrize(("kind", "needed"), [(m.Retire, 5), (m.Retired, 3)])
def test_a_leaver_waits_for_a_quorum_that_t_members_cannot_make(waiting_leaver, kind, needed):
    stage = waiting_leaver
    stage.deliver((m.Done, m.Confirm, m.Fetch, m.Outcome))
    assert stage.emitted(8, Output)
    stage.deliver((m.Retire, m.Retired), by=[1, 2])
    stage.deliver(kind, by=range(1, needed))
    assert not stage.emitted(8, Farewell)
    stage.deliver(kind, by=[needed])
    assert stage.emitted(8, Farewell)


def test_a_leaver_waits_for_t_plus_one_signatures(waiting_leaver):
    stage = waiting_leaver
    stage.deliver(where=lambda letter: type(letter.message) is not m.Confirm or letter.sender < 3)
    assert not stage.emitted(8, Farewell)
    stage.deliver(by=[3])
    assert stage.emitted(8, Farewell)


def test_a_leaver_does_not_retire_on_an_outcome_of_another_key(reshare):
    """Not even if the whole new committee vouches for it."""
    honest = reshare()
    finish(honest)
    world, outcome = honest.world, honest.emitted(1, Output)[0].outcome
    other = Secret.from_bytes(world.encode_scalar(1)).public_share(world.curve)
    forged = replace(outcome, points=other + outcome.points[point_size(world.curve) :])

    def after(offer):
        stage, named = reshare(MEMBERS), outcome_digest(world.committee, offer)
        for j in MEMBERS:
            confirm = m.Confirm(world.identity(j).sign(named))
            stage.send(j, GUESTS, m.Done(named), confirm, m.Retire(), m.Retired(), offer)
        stage.wait(None)
        return stage

    assert after(outcome).emitted(5, Farewell)
    stage = after(forged)
    assert not stage.emitted(5, (Output, Farewell))
    assert stage.blamed(by=5) == {(j, Fault.MALFORMED) for j in MEMBERS}
