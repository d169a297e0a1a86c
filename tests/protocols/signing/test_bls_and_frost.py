"""Signing together, on virtual time, with exactly k honest members."""

import asyncio
from collections import Counter, defaultdict
from random import Random

import pytest
from msgspec.structs import replace

import adkg
from adkg.crypto import Secret
from adkg.protocols.runtime.events import Fault
from adkg.protocols.signing.announcement import MAX_RESTARTS, Signed
from adkg.protocols.signing.signer import Signer
from adkg.schemes import registry, scheme
from adkg.sim import messages
from adkg.sim.messages import Invite, Partial, Reply, Request, Signature
from tests.support.keys import BLS, flipped, made
from tests.support.keys import FROST as RFC_FROST
from tests.support.stage import Letter, Stage, World

MESSAGE = b"pay 5 to carol"
FROST = (*RFC_FROST, "secp256k1")


def scheme_on(curve):
    return "taproot" if curve == "secp256k1" else None


class Signers(Stage):
    """All but the last k members cheat: `cheat(letter)` yields what leaves in its place.

    Cheaters are the lowest, so they are heard first. They never pass on a finished signature.
    """

    def __init__(self, curve, n=4, k=3, cheat=None, corrupt=()):
        self.record, self.keys = made(curve, n, k)
        self.cheaters = range(1, n - k + 1) if cheat else ()
        self._cheat, self._tags = cheat, Random(0)
        super().__init__(World(n, k=k), self._sign, puppets=self.cheaters, corrupt=corrupt)
        self._task_of = dict(zip(self.runners, self._tasks, strict=True))
        self.wait(0)

    def restart(self, member):
        """It forgets everything, and links send it their whole history. Nothing is lost."""
        task = self._task_of[member]
        task.cancel()
        self._tasks.remove(task)
        self._loop.run_until_complete(asyncio.wait([task]))
        self.events[member][:] = [e for e in self.events[member] if not isinstance(e, Signed)]
        self.pending = [letter for letter in self.pending if letter.recipient != member]
        self.pending += [letter for letter in self.log if letter.recipient == member]
        for sender in self.world.members:
            self._arrived.pop((sender, member), None)
        self._loop.run_until_complete(self._start([member]))
        self._task_of[member] = self._tasks[-1]
        self.wait(0)

    def sessions(self):
        return max(self.paths(j)["frost-session"] for j in self.honest)

    def check(self):
        """Each honest member has a valid signature, kept to its budget, and reused no nonce."""
        record = self.record
        for j in self.honest:
            [signed] = self.emitted(j, Signed)
            adkg.verify_signature(
                record.curve,
                record.public_key,
                signed.signature,
                MESSAGE,
                scheme=scheme_on(record.curve),
            )
        self.check_nonces()
        # An honest member that overspent would have been blamed, which fails any stage.
        assert not any(self.runners[j].inbox.flooders for j in self.honest)

    def check_nonces(self):
        shares, offered_to = defaultdict(set), defaultdict(set)
        for sender, recipient, message in self.log:
            if sender in self.honest and isinstance(message, Reply):
                offered_to[message.commitment].add(recipient)
                if message.share:
                    shares[sender, message.answers].add(message.share)
        assert all(len(found) == 1 for found in (*shares.values(), *offered_to.values()))

    async def _sign(self, node):
        record = self.record
        signer = Signer(
            committee=record.terms.committee(),
            me=node.me,
            public_key=record.public_key,
            key=record.shared_key(),
            share=self.keys[node.me - 1].secret_share(),
            identity=self.world.identity(node.me),
            pool=None,
            allocator=None,
            fresh_seed=Secret.random,
            fresh_tag=lambda: self._tags.randbytes(32),
        )
        request = scheme.Request.of(MESSAGE)
        await (
            registry.find(record.curve, scheme_on(record.curve), request)
            .prepare(signer, request)
            .program(node)
        )
        return True

    def _take(self, sender, recipient, frame):
        if sender in self.cheaters:
            said = [m for m in messages.decode(frame) if not isinstance(m, Signature)]
            frame = messages.encode(
                [m for one in said for m in self._cheat(Letter(sender, recipient, one))]
            )
        super()._take(sender, recipient, frame)


@pytest.fixture
def signers():
    stages = []

    def make(*arguments, **options):
        stages.append(Signers(*arguments, **options))
        return stages[-1]

    yield make
    for stage in stages:
        stage.close()


def silent(letter):
    return ()


def stall_after_commitment(letter):
    if isinstance(letter.message, Reply) and not letter.message.share:
        yield letter.message


def bad_share(letter):
    match letter.message:
        case Reply(share=share) as reply:
            yield replace(reply, share=share and flipped(share, 0))
        case Partial(value=value):
            yield Partial(bytes([value[0] ^ 0x20]) + value[1:])  # Its negative: a valid point.


def undecodable_share(letter):
    match letter.message:
        case Reply(share=share) as reply:
            yield replace(reply, share=share and b"\xff" * 31)
        case Partial():
            yield Partial(b"\xff")


def bad_commitment(letter):
    if isinstance(letter.message, Reply):
        yield replace(letter.message, commitment=b"\xff" * 64)


def refuse(letter):
    if isinstance(letter.message, Reply):
        yield replace(letter.message, share=b"")


def bad_signature(letter):
    yield Signature(bytes(64))


SIZES = [(4, 3), (7, 3)]


@pytest.mark.parametrize("curve", [*BLS, *FROST])
def test_with_all_honest_one_session_serves_everyone_and_all_return(signers, curve):
    stage = signers(curve)
    stage.deliver(patient=False)
    stage.check()
    assert stage.common_result()
    assert len({message.value for message in stage.sent(Signature)}) == 1
    assert sum(stage.paths(j)["frost-session"] for j in stage.honest) == (curve in FROST)


@pytest.mark.parametrize("curve", [*BLS, *FROST])
def test_fewer_than_k_members_sign_nothing(signers, curve):
    stage = signers(curve, corrupt=(1, 2))
    stage.deliver()
    assert not stage.sent(Signature)
    assert not stage.sent(Request)


@pytest.mark.parametrize(("n", "k"), SIZES)
@pytest.mark.parametrize("curve", [*BLS, *FROST])
@pytest.mark.parametrize(
    ("cheat", "fault"),
    [
        (silent, None),
        (bad_share, Fault.BAD_PARTIAL),
        (undecodable_share, Fault.BAD_PARTIAL),
        (bad_signature, Fault.BAD_SIGNATURE),
    ],
)
def test_k_honest_members_sign_and_name_the_cheaters(signers, curve, n, k, cheat, fault):
    stage = signers(curve, n, k, cheat)
    stage.deliver()
    stage.check()
    assert stage.blamed() == {(j, fault) for j in stage.cheaters if fault}
    if curve in FROST and fault is Fault.BAD_PARTIAL:
        assert stage.sessions() > 1


@pytest.mark.parametrize(("n", "k"), SIZES)
@pytest.mark.parametrize("curve", FROST)
@pytest.mark.parametrize("cheat", [stall_after_commitment, refuse])
def test_a_signer_who_commits_and_never_signs_only_costs_sessions(signers, curve, n, k, cheat):
    stage = signers(curve, n, k, cheat)
    stage.deliver()
    stage.check()
    assert stage.sessions() > 1
    assert not stage.blamed()


@pytest.mark.parametrize("curve", FROST)
def test_signers_who_stall_one_after_another_each_spoil_one_session(signers, curve):
    replies = Counter()

    def stall_in_turn(letter):
        if isinstance(letter.message, Reply):
            replies[letter[:2]] += 1
            if replies[letter[:2]] <= letter.sender:
                yield letter.message

    stage = signers(curve, 7, 5, stall_in_turn)
    stage.deliver()
    stage.check()
    assert 1 < stage.sessions() <= 3


@pytest.mark.parametrize("curve", FROST)
def test_a_bad_commitment_is_named_and_enters_no_session(signers, curve):
    stage = signers(curve, 7, 3, bad_commitment)
    stage.deliver()
    stage.check()
    assert stage.blamed() == {(j, Fault.MALFORMED) for j in stage.cheaters}
    requests = stage.sent(Request, by=stage.honest)
    assert {j for request in requests for j, _ in request.commitments} == {*stage.honest}


@pytest.mark.parametrize("curve", FROST)
def test_a_copy_of_an_honest_commitment_harms_nobody(signers, curve):
    stage = signers(curve, corrupt=[1])
    stage.deliver(Invite, patient=False)
    [reply] = stage.sent(Reply, by=[3], to=[2])
    stage.send(1, [2], reply)
    stage.deliver()
    stage.check()
    assert stage.sent(Request, by=[2], to=[1])


@pytest.mark.parametrize("curve", FROST)
def test_endless_refusals_end_within_the_budget_while_an_honest_member_is_late(signers, curve):
    stage = signers(curve, 7, 3, refuse)
    stage.deliver(among=range(1, 7))
    assert not stage.sent(Signature)
    assert MAX_RESTARTS <= stage.sessions() <= 4 * MAX_RESTARTS
    stage.deliver()
    stage.check()


@pytest.mark.parametrize("curve", [*FROST, "bls12-381-g2"])
@pytest.mark.parametrize("seed", range(4))
def test_a_mix_of_cheats_in_any_order_cannot_stop_it(signers, curve, seed):
    cheats = Random(seed).sample([bad_share, refuse, stall_after_commitment, bad_signature], 4)
    stage = signers(curve, 7, 3, lambda letter: cheats[letter.sender - 1](letter))
    stage.shuffle(seed)
    stage.check()


def invited(stage):
    """Member 1 coordinates by hand, and gets the commitments of members 2 to 4."""
    stage.send(1, stage.honest, Invite(bytes(64)))
    return [(j, stage.sent(Reply, by=[j], to=[1])[-1].commitment) for j in stage.honest]


def shares_for_member_1(stage):
    return [reply.share for reply in stage.sent(Reply, by=[2], to=[1]) if reply.share]


@pytest.mark.parametrize("curve", FROST)
@pytest.mark.parametrize(
    "spoil",
    [
        pytest.param(lambda a, b, c: [(1, a[1]), b, c], id="omits-the-signer"),
        pytest.param(lambda a, b, c: [a, b, b], id="repeats-another"),
        pytest.param(lambda a, b, c: [a, a, b, c], id="repeats-the-signer"),
        pytest.param(lambda a, b, c: [a, b], id="fewer-than-k"),
        pytest.param(lambda a, b, c: [], id="empty"),
        pytest.param(lambda a, b, c: [a, c, b], id="out-of-order"),
        pytest.param(lambda a, b, c: [a, b, (5, c[1])], id="a-stranger"),
        pytest.param(lambda a, b, c: [a, b, (4, b"\xff" * 64)], id="not-a-point"),
        pytest.param(lambda a, b, c: [a, b, (4, bytes(64))], id="small-order"),
    ],
)
def test_an_invalid_request_gets_no_share_and_names_the_coordinator(signers, curve, spoil):
    stage = signers(curve, corrupt=[1])
    stage.send(1, [2], Request(spoil(*invited(stage))))
    assert not shares_for_member_1(stage)
    assert stage.blamed() == {(1, Fault.BAD_REQUEST)}
    stage.deliver()
    stage.check()


@pytest.mark.parametrize("curve", FROST)
def test_a_signer_signs_only_under_the_commitment_it_gave_that_coordinator(signers, curve):
    stage = signers(curve, corrupt=[1])
    mine, *others = invited(stage)
    stage.deliver(Invite, patient=False)
    [for_another] = stage.sent(Reply, by=[2], to=[3])
    for altered in (mine[1][32:] + mine[1][:32], others[0][1], for_another.commitment):
        stage.send(1, [2], Request([(2, altered), *others]))
    assert not shares_for_member_1(stage)
    stage.send(1, [2], Request([mine, *others]))
    assert len(shares_for_member_1(stage)) == 1
    stage.deliver()
    stage.check()


@pytest.mark.parametrize("curve", FROST)
@pytest.mark.parametrize("restart", [False, True])
def test_a_commitment_is_signed_under_once(signers, curve, restart):
    stage = signers(curve, corrupt=[1])
    mine, third, fourth = invited(stage)
    stage.send(1, [2], Request([mine, third, fourth]))
    if restart:
        stage.restart(2)
        stage.send(1, [2], Invite(bytes(64)))
    stage.send(1, [2], Request([(1, fourth[1]), mine, third]))
    assert len(stage.sent(Reply, by=[2], answers=mine[1])) == 2
    assert len(shares_for_member_1(stage)) == 1


@pytest.mark.parametrize("curve", FROST)
def test_a_signer_that_restarts_after_committing_is_asked_again(signers, curve):
    stage = signers(curve, corrupt=[1])
    stage.deliver((Invite, Reply), patient=False)
    stage.restart(3)
    stage.deliver(patient=False)
    stage.check()
    assert stage.paths(2)["frost-session"] == 2


@pytest.mark.parametrize("curve", FROST)
def test_a_late_request_of_a_coordinators_last_run_gets_no_signer_blamed(signers, curve):
    stage = signers(curve, corrupt=[1])
    stage.deliver((Invite, Reply), patient=False)
    [late] = stage.sent(Request, by=[2], to=[3])
    stage.restart(2)
    stage.deliver((Invite, Reply), patient=False)
    assert len(stage.sent(Request, by=[2], to=[3])) == 2
    stage.deliver(where=lambda letter: letter.message == late, patient=False)
    stage.deliver(Reply, patient=False)
    stage.deliver()
    stage.check()


@pytest.mark.parametrize("curve", [*FROST, "bls12-381-g2"])
@pytest.mark.parametrize("seed", range(8))
def test_restarts_at_any_point_reuse_no_nonce_and_blame_nobody(signers, curve, seed):
    stage, random = signers(curve, corrupt=[1]), Random(seed)
    for _ in range(6):
        for _ in range(random.randint(1, 4)):
            chosen = random.sample(stage.pending, (len(stage.pending) + 1) // 2)
            stage.deliver(where=chosen.__contains__, patient=False)
            stage.wait(random.choice([0, 1]))
        stage.restart(random.choice(stage.honest))
    stage.shuffle(seed)
    stage.check()


@pytest.mark.parametrize("curve", BLS)
def test_two_different_partials_are_equivocation(signers, curve):
    stage = signers(curve, corrupt=[1])
    values = [adkg.partial_sign(stage.keys[0], text).value for text in (MESSAGE, b"other")]
    stage.send(1, [2], *map(Partial, values))
    stage.deliver()
    stage.check()
    assert stage.blamed() == {(1, Fault.EQUIVOCATION)}
