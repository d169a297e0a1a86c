"""Rules V1 to V5, one at a time, among simulated services."""

import asyncio
import shutil
from functools import wraps
from random import Random
from unittest import mock

import pytest

import adkg
from adkg import AdkgError, eth
from adkg.ceremony.eth_networks import eth_network
from adkg.home import hearsay
from adkg.home.abort import abort
from adkg.home.inspection import inspect
from adkg.home.storage import StorageError
from adkg.schemes.ethereum.duty import deposit_of, exit_of
from adkg.schemes.scheme import Request
from adkg.service.claims import COMMAND
from adkg.service.notes import Propose
from adkg.service.proposal import Proposal, name_of
from adkg.service.simulation import APPROVE_ALL
from experiments.bench.lying_service import WrongShares
from tests.support.services import ASK, REFUSE, rule
from tests.support.validators import (
    FEES,
    HOODI,
    STAKING,
    Services,
    attestation,
    block,
    duty,
    history_folder,
    registration,
    request,
)
from tests.support.world import World, make_homes, virtually


def with_services(scenario):
    """It gets the services, which are not started yet, and the homes, of which four have a key."""

    def test(tmp_path):
        homes = make_homes(tmp_path, 5)
        members = {j: homes[j] for j in range(1, 5)}

        async def main():
            await World(members, validators=2, **STAKING).complete(*members)
            async with Services(Random(0), members) as services:
                await scenario(services, homes)

        virtually(main(), seconds=3600)

    test = wraps(scenario)(test)
    del test.__wrapped__
    return test


async def start(services):
    await services.start(*services.committees[0].values())
    await asyncio.sleep(1)


async def reshare_dealt_by_two(services):
    members = services.committees[0]
    reshare = adkg.plan([home.new_card() for home in members.values()], reshare=members[1].record())
    world = World(members, reshare)
    world.start(1, 2)
    await asyncio.sleep(10)
    await world.stop(1, 2)
    return reshare


def why(outcome):
    assert outcome.status == "refused"
    return " ".join(refusal.reason for refusal in outcome.refusals)


def entries(services, home, id):
    query = "SELECT decision, decider FROM entries WHERE id = ? ORDER BY rowid"
    return services.audits[home].database.read(query, id)


@with_services
async def test_a_new_key_signs_at_once_and_only_repeats_of_what_conflicts(services, homes):
    await start(services)
    slot = services.slot()
    epoch = slot // 32
    first = await services.sign(homes[1], block(slot))
    public_key = homes[1].record().public_key
    adkg.verify_signature(
        "bls12-381", public_key, bytes.fromhex(first.signature), duty(block(slot))
    )
    assert (await services.sign(homes[1], attestation(epoch - 2, epoch - 1))).signature
    await services.kill(*list(services.desks))
    await start(services)
    assert await services.sign(homes[2], block(slot)) == first
    assert (await services.sign(homes[2], attestation(epoch - 2, epoch - 1))).signature
    for body in (
        block(slot, body=1),
        block(slot - 1),
        attestation(epoch - 2, epoch - 1, head=1),
        attestation(epoch - 3, epoch),
    ):
        outcome = await services.sign(homes[3], body)
        assert "its history allows only" in why(outcome)
        assert entries(services, homes[3], outcome.id) == [("refused", "slashing history")]
    assert (await services.sign(homes[3], block(slot, body=1), number=2)).signature
    assert "after its target" in why(await services.sign(homes[3], attestation(epoch + 1, epoch)))


@with_services
async def test_no_policy_and_no_peer_gets_round_the_use(services, homes):
    services.policies = dict.fromkeys(homes.values(), APPROVE_ALL)
    await start(services)
    slot = services.slot()
    record = homes[1].record("default/1")
    key, other = homes[1].record().public_keys
    deposit = deposit_of(record.validators, key).message
    forbidden = {
        "too far ahead": [
            block(slot + 40),
            attestation(1, slot // 32 + 3, slot=slot),
            attestation(1, 2, slot=slot + 40),
            request("RANDAO_REVEAL", randao_reveal={"epoch": slot // 32 + 10}),
            registration(key, timestamp=int(services.clock()) + 1000),
        ],
        "another network": [block(slot, network=eth_network("mainnet"))],
        "only the fee recipient": [registration(key, FEES)],
        "another validator": [registration(other)],
        "signs no deposit": [{"type": "DEPOSIT", "deposit": deposit}],
    }
    proposals = [{"message": bytes(duty(block(slot)))}, {"duty": b"[]"}]
    for cause, bodies in forbidden.items():
        for body in bodies:
            assert cause in why(await services.sign(homes[1], body))
            proposals.append({"duty": duty(body).encoded})
    for fields in proposals:
        encoded = Proposal(public_key=key, scheme="bls", **fields).encode()
        services.desks[homes[4]].circles["default"].tell(1, Propose(encoded))
        await asyncio.sleep(1)
        assert entries(services, homes[1], name_of(encoded).hex())[-1] == ("refused", "check")
    ahead = request("AGGREGATION_SLOT", aggregation_slot={"slot": slot + 96})
    for body in (block(slot + 32), registration(key), ahead):
        assert (await services.sign(homes[1], body)).signature


@with_services
async def test_an_exit_takes_k_operators_whatever_the_policies_say(services, homes):
    services.policies = {homes[1]: APPROVE_ALL, homes[2]: APPROVE_ALL, homes[3]: REFUSE}
    await start(services)
    body = request("VOLUNTARY_EXIT", voluntary_exit={"epoch": "1", "validator_index": "7"})
    assert "adkg eth exit" in why(await services.sign(homes[1], body))
    desk = services.desks[homes[4]]
    wanted = Request.of(exit_of(HOODI, validator_index=7, epoch=1))
    claim = desk.ask(COMMAND, *desk.find("default/1"), None, wanted)
    for j in (2, 3):
        await asyncio.sleep(60)
        assert not claim.outcome.done()
        assert await services.desks[homes[j]].decide(claim.name, "approved")
    assert (await claim.outcome).signature


@with_services
async def test_rules_narrow_who_may_ask_and_an_operator_cannot_approve_a_conflict(services, homes):
    only_1 = rule("approve", 'from = ["node-1"]') + rule("refuse", 'kind = "block"') + ASK
    services.policies = dict.fromkeys((homes[1], homes[3], homes[4]), only_1)
    await start(services)
    assert "policy refuses" in why(await services.sign(homes[2], block(1)))
    waiting = asyncio.create_task(services.sign(homes[2], attestation(1, 2, head=1)))
    await asyncio.sleep(1)
    assert (await services.sign(homes[1], attestation(1, 2))).signature
    for desk in (services.desks[homes[j]] for j in (3, 4)):
        [claim] = (claim for claim in desk.claims() if claim.status == "pending")
        await desk.decide(claim.name, "approved")
    assert "its history allows only" in why(await waiting)


@with_services
async def test_no_partial_leaves_before_the_history_is_on_disk(services, homes):
    await start(services)
    await services.kill(homes[4])
    database = services.desks[homes[3]].circles["default"].key.guard.history._database
    writes = []
    database.write = lambda *_: writes.append(asyncio.Future()) or writes[-1]
    asked = asyncio.create_task(services.sign(homes[1], block(1), wait=100))
    await asyncio.sleep(30)
    assert not asked.done()
    writes[0].set_result(None)
    assert (await asked).signature
    asked = asyncio.create_task(services.sign(homes[3], block(2)))
    await asyncio.sleep(1)
    writes[1].set_exception(StorageError("the disk is full"))
    assert "cannot write its slashing history" in why(await asked)


@with_services
async def test_the_history_outlasts_refreshes_and_signing_goes_on(services, homes):
    await start(services)
    members = services.committees[0]
    slot = services.slot()
    assert (await services.sign(homes[1], block(slot))).signature
    await services.kill(homes[2])
    for _ in range(2):
        cards = [home.new_card() for home in members.values()]
        await World(members, adkg.plan(cards, refresh=homes[1].record())).complete(*members)
        await services.follow_homes()
    await services.start(homes[2])
    await services.kill(homes[4])
    for j in (1, 2):
        assert "its history" in why(await services.sign(homes[j], block(slot, body=1)))
    assert (await services.sign(homes[2], block(slot + 1))).signature


@with_services
async def test_a_dealer_stops_until_it_aborts(services, homes):
    await start(services)
    reshare = await reshare_dealt_by_two(services)
    await services.kill(homes[2])
    await services.start(homes[2])
    assert why(await services.sign(homes[3], block(1))).count("has stopped signing") == 2
    assert not services.desks[homes[1]].circles["default"].can_sign
    with pytest.raises(AdkgError, match="has stopped signing"):
        await eth.exit(homes[1], key="default/1", validator_index=1, epoch=1)
    stakes = []
    abort(homes[2], reshare, stakes.append)
    assert stakes[0].resumes_validators
    assert (await services.sign(homes[3], block(2))).signature


@with_services
async def test_a_new_committee_waits_out_all_that_the_old_one_may_have_signed(services, homes):
    await start(services)
    old = services.committees[0]
    new = old | {4: homes[5]}
    reshare = adkg.plan([home.new_card() for home in new.values()], reshare=homes[1].record())
    world = World(new | {5: homes[4]}, reshare)
    world.start(1, 2, 3, 4, 5)
    await asyncio.gather(*world.tasks.values())
    for j in (1, 4):  # Their old shares are still in memory, and the marks are gone.
        assert "has stopped signing" in why(await services.sign(homes[j], block(1)))
    await services.kill(homes[4])
    assert len(eth.export_slashing(homes[4])["data"]) == 2  # It has left.
    services.committees = [new]
    await services.follow_homes()
    await services.start(homes[5])
    slot = services.slot()
    epoch = slot // 32
    for body in (block(slot + 32), attestation(epoch, epoch + 1)):
        assert "it waits after" in why(await services.sign(homes[5], body))
    sync = {"beacon_block_root": "0x" + "00" * 32, "slot": slot}
    body = request("SYNC_COMMITTEE_MESSAGE", sync_committee_message=sync)
    assert (await services.sign(homes[5], body)).signature
    await asyncio.sleep(20 * 60)
    epoch = services.slot() // 32
    for body in (block(services.slot()), attestation(epoch - 1, epoch)):
        assert (await services.sign(homes[5], body)).signature


@with_services
async def test_a_forced_abort_does_not_resume_once_the_others_have_finished(services, homes):
    reshare = await reshare_dealt_by_two(services)
    with mock.patch.object(hearsay, "others_have_finished", return_value=True):
        abort(homes[1], reshare, force=True)
    assert homes[1].ceremony_folder(reshare.fingerprint).exists()  # With what it has heard.
    await start(services)
    assert "has stopped signing" in why(await services.sign(homes[1], block(1)))


@with_services
async def test_a_restored_home_signs_nothing_until_its_operator_resumes_it(services, homes):
    """It may be from before a reshare, and no wait would mend that."""
    backup = shutil.copytree(homes[1].path, homes[1].path.with_name("backup"))
    shutil.copytree(backup, homes[1].path, dirs_exist_ok=True)
    await start(services)
    await asyncio.sleep(1600)
    assert "yet to resume" in why(await services.sign(homes[1], block(services.slot())))
    assert not services.desks[homes[1]].circles["default"].can_sign
    await services.kill(homes[1])
    assert eth.resume(homes[1])
    await services.start(homes[1])
    assert "it waits" in why(await services.sign(homes[1], block(services.slot())))
    await asyncio.sleep(800)
    assert (await services.sign(homes[1], block(services.slot()))).signature


@with_services
async def test_a_clock_that_is_put_right_begins_the_wait_again(services, homes):
    shutil.rmtree(history_folder(homes[1]))
    eth.resume(homes[1])
    services.skews[homes[1]] = -3600
    await start(services)
    services.skews[homes[1]] = 0
    assert "its history allows only" in why(await services.sign(homes[1], block(services.slot())))


@with_services
async def test_a_lost_record_does_not_lead_to_a_second_history(services, homes):
    members = services.committees[0]
    cards = [home.new_card() for home in members.values()]
    await World(members, adkg.plan(cards, refresh=homes[1].record())).complete(*members)
    (homes[1].key_folder("default") / "record.json").unlink()
    with pytest.raises(AssertionError, match=r"record\.json"):
        await services.start(homes[1])
    assert len(list((homes[1].path / "slashing").iterdir())) == 1


@with_services
async def test_status_names_a_lost_history_and_its_remedy_works(services, homes):
    assert not inspect(homes[1])
    shutil.rmtree(homes[1].path / "slashing")
    [flaw] = inspect(homes[1])
    assert flaw.file.endswith("history.sqlite")
    assert "adkg eth slashing resume" in flaw.remedy
    assert eth.resume(homes[1])
    assert not inspect(homes[1])


@with_services
async def test_a_long_aggregate_makes_a_short_audit_entry(services, homes):
    await start(services)
    signature = "0x" + "00" * 96
    aggregate = {
        "aggregation_bits": "0x" + "ff" * 16384 + "01",
        "data": attestation(1, 2)["attestation"],
        "signature": signature,
        "committee_bits": "0x" + "ff" * 8,
    }
    message = {"aggregator_index": "1", "aggregate": aggregate, "selection_proof": signature}
    body = request("AGGREGATE_AND_PROOF", aggregate_and_proof=message)
    assert (await services.sign(homes[1], body)).signature
    [[longest]] = services.audits[homes[2]].database.read(
        "SELECT max(length(details)) FROM entries"
    )
    assert longest < 1200


@with_services
async def test_wrong_partials_are_found_when_signatures_are_checked_together(services, homes):
    await start(services)
    await services.kill(homes[3])  # So the liar's partials are among the first k.
    services.desks[homes[4]].tamperer = lambda _: WrongShares()
    body = attestation(1, 2)
    asked = asyncio.gather(*(services.sign(homes[1], body, number) for number in (1, 2)))
    await asyncio.sleep(5)
    assert not asked.done()
    await services.start(homes[3])
    for public_key, outcome in zip(homes[1].record().public_keys, await asked, strict=True):
        adkg.verify_signature("bls12-381", public_key, bytes.fromhex(outcome.signature), duty(body))
    assert {member for member, _ in services.desks[homes[1]].circles["default"].faults} == {4}
