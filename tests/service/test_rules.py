"""Rules L0 to L7 among simulated services. Adversaries are in test_adversaries.py."""

import asyncio

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

import adkg
from adkg.home.storage import StorageError
from adkg.schemes.scheme import Request
from adkg.service import lanes, register
from adkg.service.claims import COMMAND, Busy
from adkg.service.policy_file import parse_policy
from adkg.service.simulation import APPROVE_ALL, simulate_service
from tests.support.services import ASK, REFUSE, decisions, is_idle, key_on, pending, rule

ED = "ed25519"


def verify(outcome, message):
    assert outcome.status == "signed"
    key = Ed25519PublicKey.from_public_bytes(key_on(ED).record.public_key)
    key.verify(bytes.fromhex(outcome.signature), message)


@pytest.mark.parametrize(
    ("curve", "scheme"),
    [
        ("ed25519", None),
        ("ristretto255", None),
        ("bls12-381", None),
        ("bls12-381-g2", None),
        ("secp256k1", "taproot"),
        ("secp256k1", "bip340"),
    ],
)
def test_any_member_gets_a_signature_that_all_have_audited(curve, scheme):
    key = key_on(curve)

    async def scenario(cluster):
        for j in cluster.desks:
            outcome = await cluster.sign(j, bytes([j]), scheme)
            signature = bytes.fromhex(outcome.signature)
            public_key = key.record.public_key
            adkg.verify_signature(curve, public_key, signature, bytes([j]), scheme=scheme)
            await asyncio.sleep(1)
            for other, desk in cluster.desks.items():
                assert decisions(cluster, other, outcome.id) == ["approved", "signed"]
                assert desk.outcome(bytes.fromhex(outcome.id)) == outcome
        assert is_idle(cluster)

    simulate_service(key, scenario)


@pytest.mark.parametrize("seed", range(3))
def test_the_same_request_at_every_member_at_once(seed):
    async def scenario(cluster):
        outcomes = await asyncio.gather(*(cluster.sign(j, b"m") for j in (1, 1, 2, 3, 4)))
        assert len({outcome.id for outcome in outcomes}) == 1
        for outcome in outcomes:
            verify(outcome, b"m")
        await asyncio.sleep(3)
        assert is_idle(cluster)

    simulate_service(key_on(ED), scenario, seed=seed)


def test_one_refusal_is_no_veto_and_two_refuse():
    async def scenario(cluster):
        verify(await cluster.sign(1, b"m"), b"m")
        refused = await cluster.sign(2, b"n")
        assert refused.status == "refused"
        assert sorted(each.member for each in refused.refusals) == ["test-3", "test-4"]
        assert {each.reason for each in refused.refusals} == {"its policy refuses this"}
        verify(await cluster.sign(1, b"n"), b"n")  # It blocks no other requester.

    not_for_2 = rule("refuse", 'from = ["test-2"]') + APPROVE_ALL
    simulate_service(key_on(ED), scenario, policies={3: not_for_2, 4: REFUSE})


def test_a_refusal_by_the_member_that_was_asked_goes_no_further():
    async def scenario(cluster):
        outcome = await cluster.sign(1, b"m")
        await asyncio.sleep(1)
        assert [each.member for each in outcome.refusals] == ["test-1"]
        assert [decisions(cluster, j, outcome.id) for j in (1, 2)] == [["refused"], []]

    simulate_service(key_on(ED), scenario, policies={1: REFUSE})


def test_with_no_rule_a_peers_request_waits_for_operators():
    async def scenario(cluster):
        claim = cluster.ask(1, b"m")
        await asyncio.sleep(60)
        assert [len(pending(cluster, j)) for j in (1, 2, 3, 4)] == [0, 1, 1, 1]
        await cluster.desks[2].decide(claim.name, "approved")
        await asyncio.sleep(60)
        assert not claim.outcome.done()
        await cluster.desks[3].decide(claim.name, "approved")
        verify(await claim.outcome, b"m")
        await asyncio.sleep(1)
        assert decisions(cluster, 3, claim.id) == ["pending", "approved", "signed"]
        assert decisions(cluster, 4, claim.id) == ["pending", "withdrawn"]
        assert is_idle(cluster)

    simulate_service(key_on(ED), scenario, policies={1: "", 2: "", 3: ASK, 4: ""})


def test_an_operators_decision_outlasts_a_restart_of_either_side():
    async def scenario(cluster):
        name = cluster.ask(1, b"m").name
        await asyncio.sleep(1)
        await cluster.desks[2].decide(name, "approved")
        await cluster.desks[4].decide(name, "refused")
        for j in (2, 4, 1):
            await cluster.kill(j)
            await cluster.start(j)
        await asyncio.sleep(1)
        assert not pending(cluster, 3)  # The asker's new run has nothing open.
        waiting = await cluster.sign(1, b"m")
        assert [(each.member, each.reason) for each in waiting.refusals] == [
            ("test-4", "its operator refused")
        ]
        await cluster.desks[3].decide(name, "approved")
        verify(await cluster.sign(1, b"m"), b"m")

    simulate_service(key_on(ED), scenario, policies=dict.fromkeys((2, 3, 4), ASK))


def test_an_operator_can_take_back_an_approval():
    async def scenario(cluster):
        claim = cluster.ask(1, b"m")
        await asyncio.sleep(1)
        await cluster.desks[2].decide(claim.name, "refused")
        await cluster.desks[3].decide(claim.name, "approved")
        await asyncio.sleep(60)
        assert not claim.outcome.done()

    simulate_service(key_on(ED), scenario, policies={3: ASK, 4: ASK})


def test_a_request_expires_everywhere():
    async def scenario(cluster):
        outcome = await cluster.sign(1, b"m", wait=4000)
        assert "within an hour" in outcome.refusals[0].reason
        await asyncio.sleep(3)
        assert decisions(cluster, 1, outcome.id) == ["approved", "expired"]
        assert is_idle(cluster)

    simulate_service(key_on(ED), scenario, policies={3: ASK, 4: ASK})


def test_an_hourly_limit_does_not_fall_through_and_outlasts_a_restart():
    async def scenario(cluster):
        async def statuses(*messages):
            return [(await cluster.sign(1, message)).status for message in messages]

        assert await statuses(b"a", b"b", b"c") == ["signed", "signed", "refused"]
        for j in (3, 4):
            await cluster.kill(j)
            await cluster.start(j)
        assert await statuses(b"c") == ["refused"]
        await asyncio.sleep(3600)
        assert await statuses(b"c") == ["signed"]

    limited = rule("approve", "max_per_hour = 2") + APPROVE_ALL
    simulate_service(key_on(ED), scenario, policies={3: limited, 4: limited})


@pytest.mark.parametrize("curve", [ED, "bls12-381"])
def test_nothing_leaves_a_member_before_its_entry_is_on_disk(curve):
    async def scenario(cluster):
        await cluster.kill(4)
        is_synced = asyncio.get_running_loop().create_future()
        cluster.audits[3].write = lambda entry: is_synced
        claim = cluster.ask(1, b"m")
        await asyncio.sleep(60)
        assert not claim.outcome.done()
        assert not cluster.desks[3].circles["default"].sessions.open
        is_synced.set_result(None)
        assert (await claim.outcome).status == "signed"

    simulate_service(key_on(curve), scenario)


def test_a_member_that_cannot_audit_refuses():
    def full(rows):
        raise StorageError("the disk is full")

    async def scenario(cluster):
        for j in (3, 4):
            cluster.audits[j].database.commit = full
        outcome = await cluster.sign(1, b"m")
        assert {each.reason for each in outcome.refusals} == {"it cannot write its audit log"}
        assert cluster.audits[3].database.failures

    simulate_service(key_on(ED), scenario)


def test_a_request_waits_for_members_who_are_down():
    async def scenario(cluster):
        await cluster.kill(3)
        await cluster.kill(4)
        claim = cluster.ask(1, b"m")
        await asyncio.sleep(60)
        assert not claim.outcome.done()
        await cluster.start(4)
        verify(await claim.outcome, b"m")

    simulate_service(key_on(ED), scenario)


@pytest.mark.parametrize("seed", range(4))
def test_requests_finish_while_a_needed_member_keeps_restarting(seed):
    async def scenario(cluster):
        await cluster.kill(4)
        claims = {}
        for i in range(12):
            claims[bytes([i])] = cluster.ask(1 + i % 2, bytes([i]))
            await asyncio.sleep(0.02)
            if i % 3 == 2:
                await cluster.kill(3)
                await cluster.start(3)
        for message, claim in claims.items():
            verify(await claim.outcome, message)
        assert not any(desk.circles["default"].faults for desk in cluster.desks.values())

    simulate_service(key_on(ED), scenario, seed=seed)


def test_a_command_travels_only_if_it_is_proposed():
    async def scenario(cluster):
        def command(j):
            desk = cluster.desks[j]
            claim = desk.ask(COMMAND, *desk.find(None), None, Request.of(b"m"), propose=False)
            return asyncio.ensure_future(desk.outcome_of(claim))

        first = [command(1), command(2)]
        await asyncio.sleep(60)
        assert not any(call.done() for call in first)
        assert not cluster.desks[3].claims()
        for outcome in await asyncio.gather(*first, command(3)):
            verify(outcome, b"m")
        await asyncio.sleep(60)
        verify(await command(4), b"m")  # It is too late to take part, and is given the signature.

    simulate_service(key_on(ED), scenario, policies={2: REFUSE})


def test_a_waiting_command_counts_for_a_proposal_of_the_same():
    async def scenario(cluster):
        for j in (2, 3):
            desk = cluster.desks[j]
            desk.ask(COMMAND, *desk.find(None), None, Request.of(b"m"), propose=False)
        await asyncio.sleep(60)
        verify(await cluster.sign(1, b"m"), b"m")

    simulate_service(key_on(ED), scenario, policies=dict.fromkeys((2, 3, 4), ASK))


def test_a_caller_that_leaves_takes_its_request_along():
    async def scenario(cluster):
        waiting = asyncio.ensure_future(cluster.desks[1].outcome_of(cluster.ask(1, b"m")))
        await asyncio.sleep(1)
        assert pending(cluster, 3)
        waiting.cancel()
        await asyncio.sleep(3)
        assert is_idle(cluster)

    simulate_service(key_on(ED), scenario, policies={3: ASK, 4: ASK})


def test_a_full_gateway_holds_up_no_other(monkeypatch):
    monkeypatch.setitem(lanes.MOST_OPEN, "api", 3)

    async def scenario(cluster):
        claims = [cluster.ask(1, bytes([i])) for i in range(3)]
        with pytest.raises(Busy):
            cluster.ask(1, b"more")
        desk = cluster.desks[1]
        claims.append(desk.ask("ssh-agent", *desk.find(None), None, Request.of(b"other")))
        await asyncio.gather(*(claim.outcome for claim in claims))
        verify(await cluster.sign(1, b"more"), b"more")

    simulate_service(key_on(ED), scenario)


def test_ecdsa_is_off_unless_the_policy_names_the_key():
    async def scenario(cluster):
        with pytest.raises(adkg.UsageError, match="name it under `presigning`"):
            cluster.ask(2, b"m")
        outcome = await cluster.sign(1, b"m")
        assert outcome.status == "refused"
        assert "ECDSA and BBS are off" in outcome.refusals[0].reason

    on = 'presigning = ["default"]\n' + APPROVE_ALL
    simulate_service(key_on("secp256k1"), scenario, policies={1: on})


@pytest.mark.parametrize("seed", range(4))
def test_a_request_that_waits_gets_the_signature_that_another_asker_has_got(seed):
    async def scenario(cluster):
        waiting = cluster.ask(1, b"m")
        await asyncio.sleep(1)
        assert all(pending(cluster, j) for j in (2, 3, 4))
        verify(await cluster.sign(2, b"m"), b"m")
        await asyncio.sleep(1)
        verify(waiting.outcome.result(), b"m")

    only_2 = rule("approve", 'from = ["test-2"]')
    policies = {1: rule("refuse", 'from = ["test-2"]'), 2: "", 3: only_2, 4: only_2}
    simulate_service(key_on(ED), scenario, policies=policies, seed=seed)


def test_asking_again_asks_those_who_have_refused():
    async def scenario(cluster):
        await cluster.kill(4)
        assert (await cluster.sign(1, b"m")).refusals
        cluster.desks[3].judge.policy = parse_policy(APPROVE_ALL)
        verify(await cluster.sign(1, b"m"), b"m")

    simulate_service(key_on(ED), scenario, policies={3: REFUSE})


def test_a_request_that_comes_again_after_a_restart_counts_once():
    async def scenario(cluster):
        await cluster.kill(4)
        claim = cluster.ask(1, b"m")
        await asyncio.sleep(1)
        await cluster.kill(3)
        await cluster.start(3)
        await asyncio.sleep(1)
        await cluster.desks[2].decide(claim.name, "approved")
        verify(await claim.outcome, b"m")

    policies = {2: ASK, 3: rule("approve", "max_per_hour = 1")}
    simulate_service(key_on(ED), scenario, policies=policies)


@pytest.mark.parametrize("by", ["policy", "operator"])
def test_an_earlier_approval_gives_way_to_a_later_refusal(by):
    async def scenario(cluster):
        name = cluster.ask(1, b"m").name
        await asyncio.sleep(1)
        await cluster.desks[2].decide(name, "approved")
        await cluster.kill(1)
        await cluster.start(1)
        await asyncio.sleep(1)
        assert not cluster.desks[2].claims()
        if by == "policy":
            cluster.policies[2] = REFUSE
        else:
            assert await cluster.desks[2].decide(name, "refused")
        await cluster.kill(2)
        await cluster.start(2)
        [refusal] = (await cluster.sign(1, b"m")).refusals
        assert (refusal.member, refusal.reason.split()[1]) == ("test-2", by)

    simulate_service(key_on(ED), scenario, policies=dict.fromkeys((2, 3, 4), ASK))


def test_an_operators_decision_is_carried_out_after_its_command_has_left():
    async def scenario(cluster):
        claim = cluster.ask(1, b"m")
        await asyncio.sleep(1)
        command = asyncio.create_task(cluster.desks[3].decide(claim.name, "approved"))
        await asyncio.sleep(0)
        command.cancel()
        verify(await claim.outcome, b"m")

    simulate_service(key_on(ED), scenario, policies={3: ASK, 4: ASK})


@pytest.mark.parametrize("seed", range(4))
def test_a_request_that_is_dropped_and_made_again_at_once_is_signed(seed):
    async def scenario(cluster):
        await cluster.kill(4)
        claim = cluster.ask(1, b"m")
        await asyncio.sleep(1)
        cluster.desks[1].release(claim)
        again = cluster.ask(1, b"m")
        await asyncio.sleep(5)
        await cluster.desks[3].decide(claim.name, "approved")
        verify(await again.outcome, b"m")

    simulate_service(key_on(ED), scenario, policies={3: ASK}, seed=seed)


def test_a_peers_requests_push_out_none_of_a_members_own(monkeypatch):
    monkeypatch.setattr(register, "MOST_RECENT", 2)

    async def scenario(cluster):
        own = await cluster.sign(1, b"m")
        for i in range(4):
            await cluster.sign(2, bytes([i]))
        assert cluster.desks[1].outcome(bytes.fromhex(own.id)) == own

    simulate_service(key_on(ED), scenario)
