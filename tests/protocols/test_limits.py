"""An honest member that ran out of budget would be muted, so the budget must hold at the worst."""

import pytest

from adkg.crypto import CURVES, Code, Party, point_size
from adkg.protocols import bitmap
from adkg.protocols import messages as m
from adkg.protocols.committee import MAX_MEMBERS, Committee
from adkg.protocols.events import Fault
from adkg.protocols.limits import FRAME_CHARGE, peer_budget
from tests.protocols.stage import World


def charge(*batch):
    return sum(len(m.encode([message])) + FRAME_CHARGE for message in batch)


@pytest.mark.parametrize("curve", CURVES)
@pytest.mark.parametrize(
    ("n", "t"), [(4, 1), (9, 2), (64, 21), (MAX_MEMBERS, 1), (MAX_MEMBERS, 341)]
)
def test_every_rule_firing_in_a_frame_of_its_own_fits_the_budget(n, t, curve):
    small, point = World(curve=curve), point_size(curve)
    work = point_size("bls12-381") if curve == "bls12-381-g2" else point  # A G2 key is made in G1.
    keys = small.committee.encryption_keys[:1] * n
    dealing = Party(curve, small.sid, t, n - t, 1, small.seed(1), keys).dealing_size(1)
    fragment = bytes(Code(t + 1, dealing).fragment_size)
    members, proposers = bytes(bitmap.size(n)), bytes(bitmap.size(t + 1))
    party = small.party(1)
    [sample], [share] = small.open(party, [2])
    coin = m.Coin(t + 1, m.MAX_ROUND, party.coin_share(small.coin_key(party, 1), 1))
    vote = m.Vote(m.Step.EST1, m.MAX_ROUND, m.ONE, proposers)

    per_dealer = charge(
        *(kind(members, bytes(32)) for kind in (m.Echo, m.Ready)),
        *(kind(n, fragment) for kind in (m.Yours, m.Mine)),
        m.Need(n),
        m.Complain(n, party.complain(sample)),
        m.Help(n, party.help(sample, share, 2)),
    )
    per_proposer = charge(m.Echo(proposers, members), m.Ready(proposers, members), vote)
    per_proposer += m.MAX_ROUND * charge(*[vote] * 8, coin)
    outcome = m.Outcome(members, bytes(n * 2 * (t + 1) * work), bytes((n + 1) * point))
    closing = m.Randex(bytes(64)), m.Confirm(bytes(64)), m.Done(bytes(32)), m.Retire(), m.Retired()
    claim = 2 * work + 96 + (point if point != work else 0)
    once = charge(m.Propose(bytes(dealing)), m.Propose(members), m.Key(bytes(claim)))
    after_a_restart_too = 2 * charge(*closing, m.Fetch(), outcome)
    worst = n * per_dealer + (t + 1) * per_proposer + once + after_a_restart_too

    budget = peer_budget(Committee(small.sid, curve, t, n - t, keys, keys))
    assert worst <= budget <= 2 * worst * point // work


def test_a_member_is_muted_past_its_budget_and_not_before(stage_of):
    world = World()
    stage = stage_of(world, world.generate, corrupt=[4])
    stage.send(4, [1], bytes(peer_budget(world.committee) - FRAME_CHARGE))
    assert (4, Fault.FLOOD) not in stage.blamed()
    stage.send(4, [1], m.Fetch())
    assert (4, Fault.FLOOD) in stage.blamed()
    stage.deliver()
    assert stage.sent(m.Retired, by=[1])
    assert not stage.sent(m.Outcome)
