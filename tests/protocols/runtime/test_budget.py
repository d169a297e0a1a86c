"""Budgets. An honest member that ran out would be muted, and a flooder can spend all of its own."""

import gc
import tracemalloc
from itertools import count, product
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from adkg.crypto import CURVES, Code, point_size
from adkg.protocols.blocks import bitmap
from adkg.protocols.blocks.acss import COMPLAINT_SIZE
from adkg.protocols.blocks.pieces import dispersal_of, disperse
from adkg.protocols.dkg.keygen import KeyGeneration
from adkg.protocols.dkg.outcome import most_vectors_size
from adkg.protocols.runtime.budget import FRAME_CHARGE
from adkg.protocols.runtime.channel import Channel
from adkg.protocols.runtime.committee import MAX_MEMBERS, Holders
from adkg.protocols.runtime.early import ALLOWANCE
from adkg.protocols.runtime.events import Fault
from adkg.protocols.runtime.node import Node
from adkg.sim import messages as m
from tests.protocols.blocks.test_aba import agreeing
from tests.support.checks import slow_but_first
from tests.support.stage import Succession, World

SIZES = [(4, 1), (9, 2), (64, 21), (MAX_MEMBERS, 1), (MAX_MEMBERS, 341)]
PEER = 2


def charge(*batch):
    return sum(len(m.encode([message])) + FRAME_CHARGE for message in batch)


class Opened(KeyGeneration):
    """Member 1's blocks at any n, taken from point to point without the arithmetic."""

    def __init__(self, world, committee):
        self.channel = Channel(committee.n, 1)
        super().__init__(Node(self.channel, world.sid, committee.t), committee, world.secrets(1))
        self._start()

    @property
    def budget(self):
        return self.channel.budget.left(PEER)

    def enter_round(self, r):
        self._agreement._agreements._open_round_after(r)

    def ask_for_every_payload_and_share(self):
        sharings = self._sharings
        sharings._party = SimpleNamespace(
            dealing_size=self._party.dealing_size,
            complain=lambda _: b"",
            interpolate_help=self._party.interpolate_help,
            find_bad_help=self._party.find_bad_help,
        )
        rules = [sharings._recover(dealer, None) for dealer in sharings.dealers]
        for broadcasts in sharings._broadcasts, self._agreement._proposals:
            if dissemination := broadcasts._dissemination:
                rules += [dissemination.request(j, bytes, None) for j in broadcasts._changed]
        for rule in rules:
            self._node.spawn(rule)
        self.channel.scheduler.run()

    def ask_for_the_outcome(self):
        self._retirement._ask(PEER)

    def _generate(self, sharings, agree):
        self._sharings, self._agreement = sharings, agree.__self__
        return self._node.signal().until(lambda: None)


def points(n, t, old_n=0, coin="lazy", curve="ristretto255"):
    """Each point of a run, the most that an honest peer can have sent by then, and its budget.

    Every rule fires, in a frame of its own. With `old_n` holders it is a reshare, in which the
    sender stays.
    """
    small, point, work = World(curve=curve), point_size(curve), CURVES[curve].commitment_size
    keys = small.committee.encryption_keys[:1] * n
    committee = replace(small.committee, t=t, k=n - t, coin=coin)
    committee = replace(committee, identity_keys=keys, encryption_keys=keys)
    old_k = max(old_n - 1, 0)
    if old_n:
        holders = Holders(old_k, "integers", keys[:1] * old_n, ())
        committee = replace(committee, operation="reshare", holders=holders)
    size_of = committee.party(1, small.seed(1)).dealing_size
    last = n + old_n
    dealers, proposers = bytes(bitmap.size(last)), bytes(bitmap.size(t + 1))
    party = small.party(1)
    [sample], [share] = small.open(party, [2])
    toss = m.Coin(t + 1, m.MAX_ROUND, party.coin_share(small.coin_key(party, 1), 1))
    vote = m.Vote(m.Step.EST1, m.MAX_ROUND, m.ONE, proposers)
    per_round = (t + 1) * charge(*[vote] * 8, toss)

    def votes(instances, topic):
        echo, ready = (kind(instances, bytes(32), topic=topic) for kind in (m.Echo, m.Ready))
        return charge(echo, ready, m.Need(last, topic=topic))

    def fragments(size):
        return 2 * charge(m.Yours(last, bytes(Code(t + 1, size).fragment_size)))

    def repair(dealer, help_size):
        return fragments(size_of(dealer)) + charge(m.Help(dealer, bytes(help_size)))

    repairs = n * repair(1, len(party.help(sample, share, 2)))
    if coin == "lazy":
        proposal = dealers
        per_proposer = charge(m.Echo(proposers, proposal), m.Ready(proposers, proposal))
    else:
        proposal = dealers + bytes((t + 1) * work)
        per_proposer = votes(proposers, m.PROPOSALS)
        repairs += (t + 1) * fragments(len(proposal))
    claim = 2 * work + 96 + (point if point != work else 0)
    closing = m.Randex(bytes(64)), m.Confirm(bytes(64)), m.Done(bytes(32)), m.Retire(), m.Retired()
    honest = charge(m.Propose(bytes(size_of(1))), m.Propose(proposal), m.Key(bytes(claim)))
    honest += last * (votes(dealers, m.DEALINGS) + charge(m.Complain(last, party.complain(sample))))
    honest += (t + 1) * (per_proposer + charge(vote)) + 2 * per_round
    honest += 2 * charge(*closing, m.Fetch())  # They are said again after a restart.
    if old_n:
        honest += 2 * charge(m.Handover(bytes(size_of(n + 1))))
        repairs += old_n * repair(last, 64)

    member = Opened(small, committee)
    yield "start", honest, member.budget
    member.ask_for_every_payload_and_share()
    honest += repairs
    yield "repairs", honest, member.budget
    member.enter_round(9)
    honest += 8 * per_round
    yield "round 9", honest, member.budget
    member.enter_round(m.MAX_ROUND)
    honest += (m.MAX_ROUND - 10) * per_round
    yield "last round", honest, member.budget
    member.ask_for_the_outcome()
    vectors = bytes((2 * n + old_k) * (t + 1) * work + 64 * old_k)
    assert len(vectors) <= most_vectors_size(committee)
    honest += 2 * charge(m.Outcome(dealers, vectors, bytes((n + 1) * point)))
    yield "outcome", honest, member.budget
    member.channel.stop_all_but()


@pytest.mark.parametrize("curve", slow_but_first(*CURVES))
@pytest.mark.parametrize(
    ("n", "t", "old_n", "coin"),
    [
        *((n, t, 0, "lazy") for n, t in SIZES),
        *((n, t, 0, "aggregated") for n, t in SIZES),
        *((n, t, old_n, "lazy") for n, t in SIZES[:3] for old_n in (4, MAX_MEMBERS)),
        (MAX_MEMBERS, 1, 4, "lazy"),
        (MAX_MEMBERS, 341, MAX_MEMBERS, "aggregated"),
    ],
)
def test_at_every_point_the_budget_is_one_to_two_honest_peers(n, t, old_n, coin, curve):
    for point, honest, budget in points(n, t, old_n, coin, curve):
        assert honest <= budget <= 2 * honest, point


def test_a_member_is_muted_past_its_budget_and_not_before(stage_of):
    world = World()
    stage = stage_of(world, world.generate, corrupt=[4])
    stage.send(4, [1], bytes(stage.runners[1].node.allowed - FRAME_CHARGE))
    assert (4, Fault.FLOOD) not in stage.blamed()
    stage.send(4, [1], m.Fetch())
    assert (4, Fault.FLOOD) in stage.blamed()
    stage.deliver()
    assert stage.sent(m.Retired, by=[1])
    assert not stage.sent(m.Outcome)


def test_a_guest_has_a_budget_for_what_guests_say_and_no_more(stage_of):
    world = Succession(16)
    stage = stage_of(world, world.generate, corrupt=range(2, 21))
    handover = m.Handover(world.handover(1))
    honest = 2 * charge(handover, m.Fetch(), m.Retired())
    assert 4 * honest < stage.runners[1].node.allowed
    stage.send(17, [1], handover, *(m.Need(j) for j in range(1, 100)), m.Fetch(), m.Retired())
    assert not stage.blamed()
    stage.send(18, [1], bytes(2 * honest))
    assert stage.blamed() == {(18, Fault.FLOOD)}


@pytest.mark.slow
def test_an_honest_member_stays_within_its_budget_through_every_round(stage_of):
    """Members 2 and 3 send all that a round allows, from far ahead, and never let 1 decide."""
    world = World()
    stage = stage_of(world, agreeing(world, "0"), corrupt=[2, 3, 4])
    shares = {}
    for j in 2, 3:
        party = world.party(j)
        shares[j] = party, world.coin_key(party, 1)
    values = {m.Step.EST1: (m.ZERO, m.ONE), m.Step.AUX1: (m.ZERO,), m.Step.SET: (m.BOTH,)}
    values |= {m.Step.EST2: (m.NONE, m.ZERO, m.ONE), m.Step.AUX2: (m.NONE,)}
    for r, (j, (party, key)) in product(range(1, m.MAX_ROUND + 1), shares.items()):
        votes = [m.Vote(step, r, value, b"\x01") for step in values for value in values[step]]
        stage.post(j, [1], *votes, m.Coin(1, r, party.coin_share(key, r)))
        if r % 32 == 0 and j == 3:
            stage.deliver()
    assert stage.sent(step=m.Step.AUX2, round=m.MAX_ROUND)
    assert stage.resent
    assert not stage.blamed()


def far_rounds(n):
    for r, step, j in product(range(3, m.MAX_ROUND), m.Step, range(1, 256)):
        yield [m.Vote(step, r, m.ONE, bytes([j]))]


def unopened_names(n):
    return ([m.Fetch(topic=name.to_bytes(4))] for name in count())


def unknown_kinds(n):
    return ([("x" * 60 + f"{tag:04}", tag.to_bytes(41))] for tag in count())


def large_early_payloads(n):
    return ([m.Propose(bytes(1000), topic=name.to_bytes(4))] for name in count())


def every_rule_and_then_small_frames(n):
    """Each due message is in a frame with an early one, which takes the most to remember."""
    due = [m.Complain(dealer, bytes(96)) for dealer in range(1, n + 1)]
    due += [m.Need(dealer) for dealer in range(1, n + 1)]
    due += [m.Coin(j, r, b"x") for j in range(1, (n - 1) // 3 + 2) for r in (1, 2)]
    due += [m.Help(dealer, b"") for dealer in range(1, 9999)]
    return ([message, *early] for message, early in zip(due, unopened_names(n), strict=False))


def held_after(stage, flood, frames=600):
    """The bytes that member 1 has come to hold through a flood by the last member."""
    n = stage.world.n
    inbox = stage.runners[1].inbox
    gc.collect()
    tracemalloc.start()
    try:
        for number, batch in zip(range(frames), flood(n), strict=False):
            inbox.deliver(n, m.encode(batch), number)
        stage.wait(None)
        return tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()


FLOODS = [
    far_rounds,
    unopened_names,
    unknown_kinds,
    large_early_payloads,
    every_rule_and_then_small_frames,
]


@pytest.mark.parametrize("flood", FLOODS)
@pytest.mark.parametrize("n", [4, 16])
def test_a_flooder_makes_a_member_hold_at_most_ten_honest_peers_and_a_fixed_amount(
    stage_of, n, flood
):
    world = World(n)
    stage = stage_of(world, world.generate, corrupt=range(2, n + 1))
    (_, honest, _), *_ = points(n, world.t)
    held = held_after(stage, flood)
    most = 2 * ALLOWANCE  # With the notes of what was dropped, and the longest names.
    if flood is every_rule_and_then_small_frames:
        assert (n, Fault.FLOOD) in stage.blamed()
        most += 10 * honest
    else:
        assert not stage.blamed()
    assert ALLOWANCE // 4 < held <= most


@pytest.mark.parametrize(("n", "t"), [(16, 5), *SIZES[2:]])
def test_with_dispersal_the_first_budget_is_one_to_two_honest_peers(n, t):
    """It replaces the dealing and the complaints of a ceremony without, and adds the rest."""
    small = World()
    keys = small.committee.encryption_keys[:1] * n
    committee = replace(small.committee, t=t, k=n - t, identity_keys=keys, encryption_keys=keys)
    member = Opened(small, replace(committee, dispersal=True))
    party = committee.party(1, small.seed(1))
    dispersal = dispersal_of(party, n, t, 1)
    piece = bytes(dispersal.piece_size(n))
    proof = bytes(COMPLAINT_SIZE)
    complaint = m.ComplainWithCiphertext(n, proof, dispersal.prove_ciphertext(n, piece))

    (_, honest, _), *_ = points(n, t)
    honest -= charge(m.Propose(bytes(party.dealing_size(1)))) + n * charge(m.Complain(n, proof))
    honest += charge(m.Propose(bytes(party.common_size(1))), m.Piece(n, piece))
    honest += n * charge(complaint, m.Gather(n))
    assert honest <= member.budget <= 2 * honest
    member.channel.stop_all_but()


def test_a_guest_may_send_its_dispersed_dealing_again_after_a_restart(stage_of):
    world = Succession(16)
    world.committee = replace(world.committee, dispersal=True)
    stage = stage_of(world, world.generate, corrupt=range(2, 21))
    common, pieces = disperse(world.party(1), 16, 5, 17, world.handover(1))
    honest = 3 * charge(m.Handover(common), m.Piece(17, pieces[-1]), m.Fetch(), m.Retired())
    assert honest <= stage.runners[1].node._channel.budget.left(17)
