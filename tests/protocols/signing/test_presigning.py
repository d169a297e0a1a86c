"""Presigning with real class groups, in the simulator. Each run takes seconds."""

from random import Random

import pytest
from msgspec.structs import replace

from adkg.protocols.blocks import bitmap
from adkg.protocols.signing.presigned.certificates import _context, _statement, name_of
from adkg.sim.messages import (
    DEALINGS,
    RESPONSES,
    Certificate,
    Complete,
    Convene,
    Hello,
    Propose,
    Ready,
    Row,
    Signature,
    Vote,
)
from adkg.sim.signing import presigning
from tests.support.keys import flipped
from tests.support.presigned import (
    BBS,
    CURVES,
    ECDSA,
    ORDER,
    blames,
    holding,
    introduced,
    ran,
    rewriting,
    sign,
    signers_on,
    silent_from,
)

slow, sweep = pytest.mark.slow, pytest.mark.sweep
BOTH = [pytest.param(ECDSA, marks=slow), pytest.param(BBS, marks=sweep)]
CHEAPER = [pytest.param(BBS, marks=slow), pytest.param(ECDSA, marks=sweep)]


def is_proposal(message, topic):
    inner = message.inner_topic if isinstance(message.topic, bytes) else message.topic
    return isinstance(message, Propose) and inner == topic


STAGES = {
    "convening": lambda message: isinstance(message, Convene),
    "dealing": lambda message: is_proposal(message, DEALINGS),
    "agreeing": lambda message: isinstance(message, Vote),
    "responding": lambda message: is_proposal(message, RESPONSES),
}


@pytest.mark.slow
def test_an_empty_pool_means_presigning_and_a_member_without_a_key_blocks_nobody():
    signers = signers_on(ECDSA, 0)
    for pool in signers.pools.values():
        del pool.certificates[1]
    run = sign(signers, absent=[1])
    assert (ran(run, "pool"), ran(run, "attempt"), blames(run)) == (0, 3, set())


@pytest.mark.parametrize("curve", CHEAPER)
@pytest.mark.parametrize("stage", STAGES)
def test_t_members_fall_silent_at_each_stage(curve, stage):
    quitter = silent_from(STAGES[stage])
    assert not blames(sign(signers_on(curve, 0), faulty={1: quitter}))
    assert quitter.has_quit


@pytest.mark.parametrize("curve", BOTH)
def test_a_wrong_dealing_and_a_wrong_response_are_blamed(curve):
    def cheat(_, __, message):
        if is_proposal(message, DEALINGS) or is_proposal(message, RESPONSES):
            return replace(message, payload=flipped(message.payload))
        return message

    run = sign(signers_on(curve, 0), faulty={2: rewriting(cheat)}, schedule="lockstep")
    assert blames(run) == {(2, "bad-dealing"), (2, "bad-response")}


@pytest.mark.parametrize("curve", CHEAPER)
def test_a_member_shown_another_dealing_gets_the_true_one(curve):
    def equivocate(_, recipient, message):
        if is_proposal(message, DEALINGS) and recipient == 4:
            return replace(message, payload=flipped(message.payload))
        return None if isinstance(message, Row | Signature) else message

    run = sign(signers_on(curve, 0), faulty={1: rewriting(equivocate)})
    assert (1, "equivocation") in blames(run)


@pytest.mark.parametrize("curve", CHEAPER)
def test_a_slow_honest_member_gets_top_ups(curve):
    mute = rewriting(lambda _, __, m: None if isinstance(m, Row | Signature) else m)
    late = holding(
        lambda sender, _, m: (
            60_000 * (sender == 3 and is_proposal(m, RESPONSES))
            + 90_000 * (sender == 3 and isinstance(m, Signature))
        )
    )
    run = sign(signers_on(curve, 0), faulty={4: mute}, schedule=late)
    assert run.nodes[1].paths["top-up"] == run.nodes[2].paths["top-up"] == 1
    assert not blames(run)


@pytest.mark.parametrize("curve", CHEAPER)
def test_a_split_agreement_takes_its_coins_from_the_key(curve):
    assert ran(sign(signers_on(curve, 0), schedule="split"), "coin")


@pytest.mark.parametrize("curve", CHEAPER)
def test_a_roster_that_stalls_is_followed_by_one_with_the_latecomer(curve):
    late = holding(lambda sender, recipient, _: 30_000 * (4 in (sender, recipient)))
    quitter = silent_from(STAGES["dealing"])
    run = sign(signers_on(curve, 0), faulty={2: quitter}, schedule=late)
    assert run.nodes[1].paths["attempt"] == 2


@slow
def test_a_wrong_class_group_key_is_blamed_and_left_out():
    signers = signers_on(BBS, 0)
    key = flipped(signers.pools[1].certificates[1][:-64])
    signed = signers._actors[1].identity.sign
    forged = key + signed(_statement(_context(signers.signer(1, Random(0)), 1), key))

    def cheat(self, recipient, message):
        if isinstance(message, Hello):
            self.inject(Certificate(forged), [recipient])
            return replace(message, key=name_of(forged))
        return None if isinstance(message, Convene) else message

    run = sign(signers, faulty={1: rewriting(cheat)})
    assert blames(run) == {(1, "bad-key")}
    assert "proof does not verify" in run.nodes[2].evidence[0].reason
    assert forged not in signers.pools[2].certificates.values()


@slow
def test_a_batch_made_while_one_withholds_its_responses_signs_later():
    signers = signers_on(BBS, 0)
    [run] = signers.run(presigning(2), faulty={1: silent_from(STAGES["responding"])})
    assert not blames(run)
    for message in (b"one", b"two"):
        assert ran(sign(signers, message, absent=[1]), "attempt") == 0


@slow
def test_a_convener_that_finishes_with_one_member_alone_leaves_nobody_without():
    def favour(_, recipient, message):
        if isinstance(message, Convene):
            return Convene([seat for seat in message.roster if seat[0] != 4])
        is_last = isinstance(message, Ready) and message.inner_topic == RESPONSES
        return None if recipient != 2 and (is_last or isinstance(message, Complete)) else message

    signers = signers_on(BBS, 0)
    [run] = signers.run(presigning(1), faulty={1: rewriting(favour)}, schedule="lockstep")
    assert run.nodes[2].paths["attempt"] == 2
    assert set.intersection(*(set(signers.pools[j].ids()) for j in run.nodes))


@pytest.mark.parametrize("curve", BOTH)
def test_the_lowest_threshold_signs(curve):
    assert sign(introduced(curve, 4, 2).fork(), absent=[2]).signatures


@slow
def test_two_cheaters_whose_errors_cancel_until_one_is_dropped_are_both_named():
    signers = introduced(ECDSA, 7, 5).fork()
    signers.run(presigning(1))
    assert ran(sign(signers.fork()), "row-check") == 0

    def shifting(errors):
        def tamper(_, __, message):
            if not isinstance(message, Row):
                return None if isinstance(message, Signature) else message
            entries = bytearray(message.entries)
            for position, j in enumerate(bitmap.unpack(message.members)):
                part = slice(64 * position, 64 * position + 32)
                value = int.from_bytes(entries[part]) + errors.get(j, 0)
                entries[part] = (value % ORDER).to_bytes(32)
            return replace(message, entries=bytes(entries))

        return rewriting(tamper)

    # At the points 1..5 the weights of 3 and 4 are 10 and -5, so these errors cancel there.
    subtle, crude = shifting({3: 1, 4: 2}), shifting({1: 1})
    late = holding(lambda sender, _, m: 500 * (sender > 5 and isinstance(m, Row | Signature)))
    alone = sign(signers.fork(), faulty={1: subtle}, schedule=late)
    assert not any(node.blamed for j, node in alone.nodes.items() if j <= 5)
    both = sign(signers.fork(), faulty={1: subtle, 2: crude}, schedule=late)
    assert all(both.nodes[j].blamed == [1, 2] for j in (3, 4, 5))


@sweep
@pytest.mark.parametrize("seed", range(24))
def test_random_faults_thresholds_and_schedules(seed):
    random = Random(seed)
    n, k = random.choice([(4, 2), (4, 3), (5, 4), (5, 3)])
    signers, stage = introduced(random.choice(CURVES), n, k).fork(), random.choice(list(STAGES))
    for presigns in (True, False):
        conditions = {
            "faulty": {random.randint(1, n): silent_from(STAGES[stage])},
            "schedule": random.choice(["random", "chaos", "split", "laggard"]),
            "seed": seed,
        }
        if presigns:
            [run] = signers.run(presigning(1), **conditions)
        else:
            run = sign(signers, **conditions)
        assert not blames(run)
