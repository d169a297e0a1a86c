"""What one member can make another hold, while they make and use one presignature."""

import asyncio
from dataclasses import replace
from random import Random
from typing import NamedTuple

import pytest
from msgspec import structs

from adkg.crypto import Presigner, Secret, SharedKey, digest
from adkg.protocols.class_group import ClassKeyContext
from adkg.protocols.runtime.budget import FRAME_CHARGE
from adkg.protocols.runtime.channel import Channel
from adkg.protocols.runtime.early import ALLOWANCE
from adkg.protocols.runtime.message import SIGNATURE_SIZE
from adkg.protocols.runtime.node import Node
from adkg.protocols.signing.announcement import MAX_RESTARTS, Signed
from adkg.protocols.signing.pool import Allocator
from adkg.protocols.signing.presigned import signing
from adkg.protocols.signing.presigned.attempt import Attempt, Attempts
from adkg.protocols.signing.presigned.presigning import Presigning
from adkg.sim import Adversary
from adkg.sim.messages import (
    CERTIFICATE_SIZE,
    MAX_POOL,
    Bind,
    Certificate,
    Convene,
    Hello,
    Propose,
    encode,
)
from tests.support.presigned import (
    BBS,
    ECDSA,
    MEMBERS,
    assert_valid,
    blames,
    request_of,
    sign,
    signers_on,
    signing_of,
)
from tests.support.stage import Stage, World

FULL_POOL = [digest("id", i) for i in range(MAX_POOL)]
FULL_HELLO = Hello(bytes(32), bytes(32), b"".join(FULL_POOL))


class Figures(NamedTuple):
    budget: int
    honest: int
    """Of the longest messages of one honest run, without its votes, coins and rows."""


def charge(*messages):
    return sum(FRAME_CHARGE + len(encode([message])) for message in messages)


def figures(n, open_session):
    """Before an attempt and within one, from the blocks themselves. No arithmetic is done."""
    small = signers_on(ECDSA).signer(1, Random(0))
    t = (n - 1) // 3
    k = 2 * t + 1
    shares = (Secret.from_bytes((j + 1).to_bytes(32)) for j in range(n + 1))
    key = SharedKey(ECDSA, "integers", k, [share.public_share(ECDSA) for share in shares])
    keys = (small.committee.identity_keys[0],) * n
    committee = structs.replace(small.committee, t=t, k=k, identity_keys=keys)
    signer = replace(small, committee=committee, key=key)
    signer.pool.sealed = dict.fromkeys(FULL_POOL, b"")

    node = Node(Channel(n, 1), bytes(32), t)
    open_session(node, signer)
    seat = (n, bytes(32), bytes(32))
    before = Figures(node.allowed, charge(FULL_HELLO, Convene([seat] * n)))

    context = ClassKeyContext.of_share(ECDSA, small.key_name, 1)
    class_key = context.recall(small.pool.certificate(1)[:-SIGNATURE_SIZE])
    roster = dict.fromkeys(node.members, class_key)
    roll = Attempts(Node(Channel(n, 1), bytes(32), t), signer, 1, None).roll
    Attempt(node.child(bytes(32)), signer, roll, roster, 1)
    sizes = Presigner(bytes(32), 1, key, roll.certificates.secret, roster)
    proposals = charge(Propose(bytes(sizes.dealing_size)), Propose(bytes(sizes.response_size)))
    certificate = charge(Certificate(bytes(CERTIFICATE_SIZE)))
    during = Figures(node.allowed + 2 * certificate, before.honest + certificate + proposals)
    node.stop_all_but()
    return before, during


def open_signing(node, signer):
    signing._Signing(node, signer, request_of(signers_on(ECDSA).record, b"hello"))


def open_presigning(node, signer):
    Presigning(node, signer, 1)


@pytest.mark.parametrize("open_session", [open_signing, open_presigning])
@pytest.mark.parametrize("n", [4, 16, 64])
def test_a_budget_is_about_ten_times_what_one_honest_run_sends(n, open_session):
    before, during = figures(n, open_session)
    # Before an attempt, most of it is for the HELLOs of ten runs, of which only one is kept.
    assert before.budget <= 15 * before.honest
    assert during.budget + ALLOWANCE <= 10 * during.honest


def test_promises_of_unknown_presignatures_are_held_back_and_stop_nobody():
    signers = signers_on(ECDSA)
    name = request_of(signers.record, b"hello").name

    class Promiser(Adversary):
        def start(self):
            for id in FULL_POOL:
                self.inject(Bind(id, name))

    assert not blames(sign(signers, faulty={2: Promiser}))


def test_a_flood_is_cut_off_and_blamed():
    class Flooder(Adversary):
        def send(self, recipient, message):
            yield message
            if isinstance(message, Hello):  # A tag that is not newer claims no restart.
                for id in FULL_POOL[:20]:
                    yield encode([structs.replace(FULL_HELLO, key=id)])

    assert blames(sign(signers_on(ECDSA), faulty={2: Flooder})) == {(2, "flood")}


class Restarting(Stage):
    """Members sign on a stage, and keep nothing but their pools across a restart."""

    def __init__(self, signers, corrupt=()):
        self._signers = signers
        self._runs = 0
        super().__init__(World(4), self._sign, corrupt=corrupt)
        self._task_of = dict(zip(self.runners, self._tasks, strict=True))
        self.wait(0)

    def restart(self, member):
        """Its last frames may still arrive. It is sent all of the others' present runs again."""
        task = self._task_of[member]
        task.cancel()
        self._tasks.remove(task)
        self._loop.run_until_complete(asyncio.wait([task]))
        self.events[member][:] = [e for e in self.events[member] if not isinstance(e, Signed)]
        self.log = [letter for letter in self.log if letter.sender != member]
        self.pending = [letter for letter in self.pending if letter.recipient != member]
        self.pending += [letter for letter in self.log if letter.recipient == member]
        for sender in MEMBERS:
            self._arrived.pop((sender, member), None)
        self._loop.run_until_complete(self._start([member]))
        self._task_of[member] = self._tasks[-1]
        self.wait(0)

    def check(self):
        """A member that overspent would have been blamed, and that fails any stage."""
        for j in self.honest:
            [signed] = self.emitted(j, Signed)
            assert_valid(self._signers.record, signed.signature, b"hello")

    async def _sign(self, node):
        self._runs += 1
        tag = self._runs.to_bytes(32)
        signer = self._signers.signer(node.me, Random(self._runs))
        signer = replace(signer, fresh_tag=lambda: tag, allocator=Allocator())
        await signing_of(self._signers.record, b"hello")(signer).program(node)


@pytest.fixture
def restarting():
    stages = []

    def make(*arguments, **options):
        stages.append(Restarting(*arguments, **options))
        return stages[-1]

    yield make
    for stage in stages:
        stage.close()


def test_a_member_with_a_full_pool_may_restart_as_often_as_is_promised(restarting):
    signers = signers_on(ECDSA)
    signers.pools[2].sealed |= dict.fromkeys(FULL_POOL[2:], b"")
    stage = restarting(signers)
    for _ in range(MAX_RESTARTS):
        stage.deliver(Hello, by=[2], to=[1], patient=False)
        stage.restart(2)
    stage.deliver()
    stage.check()
    assert not stage.blamed()


@pytest.mark.parametrize(
    ("presignatures", "seed"),
    [
        *(pytest.param(pooled, 0, marks=pytest.mark.slow) for pooled in (0, 2)),
        *(pytest.param(seed % 3, seed, marks=pytest.mark.sweep) for seed in range(1, 13)),
    ],
)
def test_restarts_at_any_point_get_nobody_blamed_and_it_is_signed(restarting, presignatures, seed):
    stage = restarting(signers_on(BBS, presignatures), corrupt=[4])
    random = Random(seed)
    for _ in range(3):
        for _ in range(random.randint(1, 8)):
            chosen = list(stage.pending)
            stage.deliver(where=chosen.__contains__, patient=False)
            stage.wait(random.choice([0, 8]))
        stage.restart(random.choice(stage.honest))
    stage.deliver()
    stage.check()
