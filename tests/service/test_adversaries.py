"""Member 4 tries to get signed what too few honest members approved, or to hold the others up."""

import asyncio
from random import Random

import pytest
from msgspec import msgpack
from msgspec.structs import replace

from adkg.net import notes as net_notes
from adkg.net.sessions import OpenSession
from adkg.protocols.runtime.message import encode
from adkg.protocols.signing.announcement import Signature
from adkg.protocols.signing.bls import Partial
from adkg.protocols.signing.frost import Invite, Reply
from adkg.protocols.signing.signer import Part
from adkg.schemes.ssh import string
from adkg.service import lanes
from adkg.service.notes import Drop, Known, Propose, Refuse, Still
from adkg.service.proposal import Proposal, name_of
from adkg.service.simulation import APPROVE_ALL, simulate_service
from adkg.sim import Adversary
from tests.support.services import (
    ASK,
    REFUSE,
    certificate,
    decisions,
    is_idle,
    key_on,
    pending,
    rule,
)

ED = "ed25519"
BLS = "bls12-381"
HONEST = (1, 2, 3)
LOGIN = b"\x32" + b"".join(map(string, (b"root", b"ssh-connection", b"publickey")))


def circle_of(cluster, member=4):
    return cluster.desks[member].circles["default"]


def proposal(cluster, message, **fields):
    record = cluster.signers.record
    scheme = {ED: "frost", BLS: "bls"}.get(record.curve, "ecdsa")
    usual = {"public_key": record.public_key, "scheme": scheme, "message": message}
    return Proposal(**usual | fields)


class Listening:
    """Member 4 opens a request's session without any desk, and keeps what it is sent."""

    def __init__(self, cluster, wanted):
        self.heard = {}
        circle = circle_of(cluster)
        table = cluster.desks[4]._host.table
        sid = circle.key.prepare(wanted, Part.ASKER, 0).sid
        self.entry = OpenSession(table, sid, circle.sessions.peers)
        table.open(self.entry, self)
        if wanted.scheme == "frost":
            for j in HONEST:
                self.entry.send(j, encode([Invite(bytes(64))]))

    def deliver(self, sender, frame, number):
        self.heard[sender] = frame


def tell_all(cluster, *notes):
    for note in notes:
        for j in HONEST:
            circle_of(cluster).tell(j, note)


@pytest.mark.parametrize("curve", [ED, BLS])
def test_only_members_that_approved_answer_whatever_it_says(curve):
    async def scenario(cluster):
        await asyncio.sleep(1)
        wanted = proposal(cluster, b"evil")
        name = name_of(wanted.encode())
        spy = Listening(cluster, wanted)
        await asyncio.sleep(10)
        assert not spy.heard  # To open the session proposes nothing.
        for _ in range(3):
            notes = (
                Propose(wanted.encode()),
                Known(name, bytes(64)),
                Still([name]),
                Refuse(name, ""),
            )
            tell_all(cluster, *notes)
            await asyncio.sleep(10)
        assert spy.heard.keys() == {1}
        assert not any(desk.counts["default", "signed"] for desk in cluster.desks.values())

    simulate_service(key_on(curve), scenario, policies={2: ASK, 3: REFUSE})


@pytest.mark.parametrize("curve", [ED, BLS])
def test_an_approval_is_for_one_message_and_not_for_its_successor(curve):
    async def scenario(cluster):
        await asyncio.sleep(1)
        bait, evil = proposal(cluster, b"bait"), proposal(cluster, b"evil")
        spy = Listening(cluster, evil)
        tell_all(cluster, Propose(bait.encode()), Propose(evil.encode()))
        await asyncio.sleep(1)
        for j in HONEST:
            assert await cluster.desks[j].decide(name_of(bait.encode()), "approved")
        await asyncio.sleep(10)
        assert not spy.heard
        assert all(len(pending(cluster, j)) == 1 for j in HONEST)

    simulate_service(key_on(curve), scenario, policies=dict.fromkeys(HONEST, ASK))


@pytest.mark.parametrize(
    "disguised",
    [
        certificate([b"root"]),
        certificate([]),
        certificate([b"deploy", b"root"]),
        certificate([b"deploy"], 2**64 - 1),
        certificate([b"deploy"], kind=2),
        certificate([b"deploy\0"]),
        certificate([b"root"], name=b"ssh-ed25519-cert-v01@openssh.com\0"),
        certificate([b"root"], name=b"rsa-sha2-512-cert-v01@openssh.com"),
        certificate([b"root"], name=b"ED25519-CERT"),
        certificate([b"root"]) + b"\0",
        b"SSHSIG",
        bytes(range(100, 132)) + LOGIN,  # As a server lays it out for an old client.
        string(bytes(32) + LOGIN) + LOGIN,
    ],
    ids=range(13),
)
def test_a_certificate_cannot_pass_as_a_plain_message(disguised):
    async def scenario(cluster):
        await asyncio.sleep(1)
        allowed = certificate([b"deploy"], cluster.clock() + 600)
        assert (await cluster.sign(4, allowed)).status == "signed"
        assert (await cluster.sign(4, b"plain")).status == "signed"
        wanted = proposal(cluster, disguised)
        spy = Listening(cluster, wanted)
        tell_all(cluster, Propose(wanted.encode()))
        await asyncio.sleep(10)
        assert not spy.heard
        assert decisions(cluster, 1, name_of(wanted.encode()).hex()) == ["refused"]

    limits = 'kind = "ssh-certificate"', 'principals = ["deploy"]', 'max_validity = "1h"'
    policy = rule("approve", *limits) + rule("approve", 'kind = "message"') + REFUSE
    policies = dict.fromkeys(HONEST, policy)
    simulate_service(key_on(ED), scenario, policies=policies)


@pytest.mark.parametrize(
    ("curve", "fields"),
    [
        (ED, {"public_key": bytes(32)}),
        (ED, {"number": 2}),
        (ED, {"number": -1}),
        (ED, {"scheme": "FROST"}),
        (ED, {"scheme": "bls"}),
        (ED, {"digest": bytes(32)}),
        (ED, {"path": (1,)}),
        (ED, {"message": None}),
        (BLS, {"message": None, "round": 1}),
        (BLS, {"message": None, "round": -1}),
        ("secp256k1", {"tweak": bytes(31) + b"\1"}),
        ("secp256k1", {"scheme": "taproot", "tweak": bytes(31) + b"\1"}),
        ("secp256k1", {"scheme": "taproot", "merkle_root": b"short"}),
        ("secp256k1", {"scheme": "taproot", "path": (1 << 31,)}),
        ("bls12-381-g2", {"scheme": "bbs", "message": None, "messages": (b"",) * 257}),
    ],
    ids=range(15),
)
def test_an_impossible_proposal_is_refused_whatever_the_policy(curve, fields):
    async def scenario(cluster):
        await asyncio.sleep(1)
        encoded = proposal(cluster, **{"message": b"m"} | fields).encode()
        tell_all(cluster, Propose(encoded))
        await asyncio.sleep(1)
        assert decisions(cluster, 1, name_of(encoded).hex()) == ["refused"]
        assert is_idle(cluster)

    policies = dict.fromkeys(HONEST, 'presigning = ["default"]\n' + APPROVE_ALL)
    simulate_service(key_on(curve), scenario, policies=policies)


def test_it_can_neither_end_nor_answer_anothers_request():
    async def scenario(cluster):
        claim = cluster.ask(1, b"m")
        await asyncio.sleep(1)
        name = claim.name
        lies = [Refuse(name, f"\x1b[2J{i}") for i in range(5)]
        tell_all(cluster, Drop(name), Still([]), Known(name, bytes(64)), *lies)
        await asyncio.sleep(10)
        assert claim.refusals == {"test-4": "?[2J4"}
        assert circle_of(cluster, 1).faults.keys() == {(4, "bad-signature")}
        for j in (2, 3):
            await cluster.desks[j].decide(name, "approved")
        assert (await claim.outcome).status == "signed"

    simulate_service(key_on(ED), scenario, policies=dict.fromkeys((2, 3, 4), ASK))


def test_mangled_notes_break_nothing():
    async def scenario(cluster):
        errors = []
        asyncio.get_running_loop().set_exception_handler(lambda _, error: errors.append(error))
        await asyncio.sleep(1)
        random = Random(0)
        good = msgpack.encode(Propose(proposal(cluster, certificate()).encode()))
        for _ in range(400):
            body = bytearray(good)
            body[random.randrange(len(body))] = random.randrange(256)
            circle_of(cluster).entry.tell(1, bytes(body))
        await asyncio.sleep(1)
        assert pending(cluster, 1)
        assert cluster.desks[1].counts["default", "refused"]
        assert (await cluster.sign(1, b"m")).status == "signed"
        assert not errors

    simulate_service(key_on(ED), scenario, policies={1: ASK})


def test_a_flood_of_proposals_is_bounded_and_crowds_out_nobody(monkeypatch):
    monkeypatch.setattr(lanes, "MOST_OPEN_FOR_PEER", 20)

    async def scenario(cluster):
        await asyncio.sleep(1)
        tell_all(cluster, *(Propose(proposal(cluster, i.to_bytes(2)).encode()) for i in range(300)))
        await asyncio.sleep(1)
        desk = cluster.desks[1]
        assert (len(desk.claims()), desk.counts["default", "busy"]) == (20, 280)
        assert desk.audit.database.read("SELECT count(*) FROM entries") == [(21,)]
        assert (await cluster.sign(2, b"m", wait=0.2)).status == "signed"

    policy = rule("ask", 'from = ["test-4"]') + APPROVE_ALL
    simulate_service(key_on(ED), scenario, policies=dict.fromkeys(HONEST, policy))


def test_proposals_that_are_never_signed_cannot_fill_the_audit_log(monkeypatch):
    monkeypatch.setattr(lanes, "IDLE_BURST", 20)

    async def scenario(cluster):
        await asyncio.sleep(1)
        for i in range(500):
            encoded = proposal(cluster, i.to_bytes(2)).encode()
            tell_all(cluster, Propose(encoded), Drop(name_of(encoded)))
            await asyncio.sleep(0.002)
        await asyncio.sleep(10)
        [[entries]] = cluster.audits[1].database.read("SELECT count(*) FROM entries")
        assert 20 < entries < 150

    simulate_service(key_on(ED), scenario, policies=dict.fromkeys(HONEST, ASK))


def test_long_proposals_count_for_their_length():
    async def scenario(cluster):
        await asyncio.sleep(1)
        for i in range(100):
            tell_all(cluster, Propose(proposal(cluster, bytes([i]) * 40_000).encode()))
            await asyncio.sleep(0.1)
        [[size]] = cluster.audits[1].database.read("SELECT sum(length(details)) FROM entries")
        assert 1 << 20 < size < 3 << 20

    simulate_service(key_on(ED), scenario, policies=dict.fromkeys(HONEST, REFUSE))


def test_repeating_a_proposal_does_not_keep_it_open():
    async def scenario(cluster):
        encoded = proposal(cluster, b"m").encode()
        for _ in range(3):
            await asyncio.sleep(1500)
            tell_all(cluster, Propose(encoded))
        await asyncio.sleep(1000)
        assert decisions(cluster, 1, name_of(encoded).hex()) == ["pending", "expired"]

    simulate_service(key_on(ED), scenario, policies=dict.fromkeys(HONEST, ASK))


def test_a_peer_gets_the_open_proposals_again_only_so_often(monkeypatch):
    async def scenario(cluster):
        await asyncio.sleep(1)
        circle = circle_of(cluster, 1)
        repeats = []
        monkeypatch.setattr(circle, "repeat_to", repeats.append)
        for _ in range(100):
            circle.entry.streams[4]._start_afresh()
        await asyncio.sleep(10)
        assert repeats == [4, 4]

    simulate_service(key_on(ED), scenario)


def test_notes_for_a_peer_that_does_not_read_are_bounded_and_made_good(monkeypatch):
    monkeypatch.setattr(net_notes, "MOST_QUEUED", 50_000)

    async def scenario(cluster):
        await asyncio.sleep(1)
        table = cluster.desks[1]._host.table
        [link] = table.links[4]
        link.is_congested = True
        for i in range(30):
            assert (await cluster.sign(1, bytes([i]))).status == "signed"
            assert len(circle_of(cluster, 1).entry.streams[4]._notes) <= 12
        await cluster.kill(3)
        claim = cluster.ask(1, b"needs 4")
        await asyncio.sleep(10)
        assert not claim.outcome.done()
        link.is_congested = False
        table.drained(link)
        assert (await claim.outcome).status == "signed"

    simulate_service(key_on(ED), scenario)


class WrongShare(Adversary):
    def send(self, recipient, message):
        if isinstance(message, Partial):
            return [replace(message, value=message.value[:-1])]
        if isinstance(message, Reply) and message.share:
            return [replace(message, share=bytes(32))]
        return [message]


class StallsHalfway(Adversary):
    def send(self, recipient, message):
        return [message] if isinstance(message, Reply) and not message.share else []


class WrongSignature(Adversary):
    def send(self, recipient, message):
        return [Signature(bytes(64))]


@pytest.mark.parametrize("curve", [ED, BLS])
@pytest.mark.parametrize("adversary", [WrongShare, StallsHalfway, WrongSignature])
def test_every_request_finishes_and_only_the_liar_is_blamed(curve, adversary):
    async def scenario(cluster):
        for i in range(12):
            assert (await cluster.sign(1 + i % 2, bytes([i]), wait=0.3)).status == "signed"
        faults = [circle_of(cluster, j).faults for j in HONEST]
        blamed = {member for counted in faults for member, _ in counted}
        assert blamed == (set() if adversary is StallsHalfway else {4})
        # Once caught, it is not asked while the others are enough.
        assert all(counted.total() <= 1 for counted in faults)

    simulate_service(key_on(curve), scenario, faulty={4: adversary})
