"""Signing roots, against the executable specification and Web3Signer's examples."""

import json
from importlib import import_module
from random import Random

import pytest

from adkg.ceremony.eth_networks import EthNetwork, eth_network
from adkg.ceremony.validators import Validators
from adkg.crypto import InvalidData, verify_bls
from adkg.schemes.ethereum import duty as duties
from adkg.schemes.ethereum.remote_request import duty_in
from tests.support.shared_files import shared_file
from tests.support.validators import HOODI, attestation, block, duty, request, root

SEEDS = range(5)


def spec_of(fork):
    pytest.importorskip("eth_consensus_specs")
    return import_module(f"eth_consensus_specs.{fork}.mainnet")


def random_object(kind, random):
    values = import_module("eth_consensus_specs.debug.random_value")
    mode = values.RandomizationMode.mode_random
    return values.get_random_ssz_object(random, kind, 64, 3000, mode, chaos=False)


def as_json(value):
    """As a client writes it, from the serialisation alone."""
    if hasattr(value, "fields"):
        return {name: as_json(getattr(value, name)) for name in value.fields()}
    return str(int(value)) if isinstance(value, int) else f"0x{value.encode_bytes().hex()}"


def cases(spec, fork, random):
    """Each type's fields, and the object, domain and epoch that the specification signs with."""
    epoch_at = spec.compute_epoch_at_slot

    def any_of(kind):
        return random_object(kind, random)

    header = any_of(spec.BeaconBlockHeader)
    fields = {"beacon_block": {"version": fork.upper(), "block_header": as_json(header)}}
    yield "BLOCK_V2", fields, header, spec.DOMAIN_BEACON_PROPOSER, epoch_at(header.slot)
    data = any_of(spec.AttestationData)
    fields = {"attestation": as_json(data)}
    yield "ATTESTATION", fields, data, spec.DOMAIN_BEACON_ATTESTER, data.target.epoch
    epoch = any_of(spec.Epoch)
    fields = {"randao_reveal": {"epoch": as_json(epoch)}}
    yield "RANDAO_REVEAL", fields, epoch, spec.DOMAIN_RANDAO, epoch
    slot = any_of(spec.Slot)
    fields = {"aggregation_slot": {"slot": as_json(slot)}}
    yield "AGGREGATION_SLOT", fields, slot, spec.DOMAIN_SELECTION_PROOF, epoch_at(slot)
    proof = any_of(spec.AggregateAndProof)
    signed = proof, spec.DOMAIN_AGGREGATE_AND_PROOF, epoch_at(proof.aggregate.data.slot)
    yield "AGGREGATE_AND_PROOF", {"aggregate_and_proof": as_json(proof)}, *signed
    fields = {"aggregate_and_proof": {"version": fork.upper(), "data": as_json(proof)}}
    yield "AGGREGATE_AND_PROOF_V2", fields, *signed
    head = any_of(spec.Root)
    fields = {"sync_committee_message": {"beacon_block_root": as_json(head), "slot": as_json(slot)}}
    yield "SYNC_COMMITTEE_MESSAGE", fields, head, spec.DOMAIN_SYNC_COMMITTEE, epoch_at(slot)
    data = any_of(spec.SyncAggregatorSelectionData)
    signed = data, spec.DOMAIN_SYNC_COMMITTEE_SELECTION_PROOF, epoch_at(data.slot)
    yield (
        "SYNC_COMMITTEE_SELECTION_PROOF",
        {"sync_aggregator_selection_data": as_json(data)},
        *signed,
    )
    proof = any_of(spec.ContributionAndProof)
    signed = proof, spec.DOMAIN_CONTRIBUTION_AND_PROOF, epoch_at(proof.contribution.slot)
    yield (
        "SYNC_COMMITTEE_CONTRIBUTION_AND_PROOF",
        {"contribution_and_proof": as_json(proof)},
        *signed,
    )


@pytest.mark.slow
@pytest.mark.parametrize("fork", ["deneb", "electra", "fulu"])
def test_the_specification_gives_the_same_roots_for_random_objects(fork):
    spec = spec_of(fork)
    mainnet = eth_network("mainnet")
    assert mainnet.genesis_version == spec.config.GENESIS_FORK_VERSION
    assert mainnet.capella_version == spec.config.CAPELLA_FORK_VERSION

    def check(body, message, domain):
        found = duty_in(json.dumps(body).encode(), mainnet)
        assert found == bytes(spec.compute_signing_root(message, domain)), body["type"]
        assert duties.decode(found.encoded) == found

    for random in map(Random, SEEDS):
        for name, fields, message, kind, epoch in cases(spec, fork, random):
            forks = random_object(spec.Fork, random)
            forks.epoch = min(int(epoch) + random.randrange(2), 2**64 - 1)
            state = spec.BeaconState(fork=forks, genesis_validators_root=random.randbytes(32))
            genesis = as_json(state.genesis_validators_root)
            info = {"fork": as_json(forks), "genesis_validators_root": genesis}
            body = {"type": name, "fork_info": info, **fields}
            check(body, message, spec.get_domain(state, kind, epoch))

        message = random_object(spec.VoluntaryExit, random)
        capella = spec.config.CAPELLA_FORK_VERSION, mainnet.genesis_validators_root
        domain = spec.compute_domain(spec.DOMAIN_VOLUNTARY_EXIT, *capella)
        check(request("VOLUNTARY_EXIT", voluntary_exit=as_json(message)), message, domain)
        message = random_object(spec.DepositMessage, random)
        domain = spec.compute_domain(spec.DOMAIN_DEPOSIT)
        check({"type": "DEPOSIT", "deposit": as_json(message)}, message, domain)

        # The builders' specification has this one, and is not executable.
        fields = {"fee_recipient": spec.Bytes20, "gas_limit": spec.Slot, "timestamp": spec.Slot}
        annotations = {"__annotations__": fields | {"pubkey": spec.BLSPubkey}}
        message = random_object(type("Registration", (spec.Container,), annotations), random)
        body = {"type": "VALIDATOR_REGISTRATION", "validator_registration": as_json(message)}
        check(body, message, spec.compute_domain(spec.DomainType("0x00000001")))


def test_web3signers_examples():
    text = shared_file("vectors/web3signer/requests.json").read_text()
    # One example misspells these, and two state a root that does not fit their data.
    examples = json.loads(text.replace("sVersion", "s_version").replace("tVersion", "t_version"))
    electra = "1180bcb41bda522b3420274c6e4931c37ecf4eef99a57e4d04fc81e82b2ced40"
    genesis = examples["ATTESTATION"]["fork_info"]["genesis_validators_root"]
    version = bytes.fromhex("00000001")
    network = EthNetwork("example", 0, version, version, bytes.fromhex(genesis[2:]))
    assert len(examples) == 22
    for name, body in examples.items():
        expected = body["signingRoot"][2:]
        if name in ("AGGREGATE_AND_PROOF_V2 (ELECTRA)", "AGGREGATE_AND_PROOF_V2 (FULU)"):
            with pytest.raises(InvalidData, match="signingRoot"):
                duty_in(json.dumps(body).encode(), network)
            del body["signingRoot"]
            expected = electra
        assert duty_in(json.dumps(body).encode(), network).hex() == expected, name


def test_the_deposits_of_the_original_tool_verify_under_our_roots():
    for entry in json.loads(shared_file("vectors/deposit/mainnet-0x01.json").read_text()):
        key, credentials, signature = (
            bytes.fromhex(entry[name]) for name in ("pubkey", "withdrawal_credentials", "signature")
        )
        terms = Validators(eth_network("mainnet"), credentials[12:], entry["amount"], False, b"")
        verify_bls("bls12-381", key, duties.deposit_of(terms, key), signature)


def aggregate(bits):
    data = attestation(1, 2)["attestation"]
    inner = {"aggregation_bits": bits, "data": data, "signature": "0x" + "00" * 96}
    proof = {"aggregator_index": "1", "aggregate": inner, "selection_proof": "0x" + "00" * 96}
    return request("AGGREGATE_AND_PROOF", aggregate_and_proof=proof)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ([], "it is not an object"),
        ({"type": ["ATTESTATION"]}, "its type is none of"),
        (request("BLOCK", block={}), "its type is none of"),
        (request("BLOCK_V2", beacon_block={"block": {}}), "beacon_block has no block_header"),
        (request("RANDAO_REVEAL", randao_reveal={}), "randao_reveal has no epoch"),
        ({"type": "RANDAO_REVEAL", "randao_reveal": {"epoch": "1"}}, "it has no fork_info"),
        *[(block(slot), "slot is not a whole number") for slot in (-1, 2**64, "0x10", 1.0, "٣")],
        (block(1, body=2**256), "body_root is not 32 bytes"),
        (block(1) | {"signingRoot": root(1)}, "signingRoot is not that of its data"),
        *[(aggregate(bits), "not a list of up to 2048") for bits in ("0x", "0x0100")],
        (aggregate("0x" + "00" * 256 + "02"), "not a list of up to 2048"),
        (
            request("AGGREGATE_AND_PROOF_V2", aggregate_and_proof={"version": "GLOAS", "data": {}}),
            "its version is none of",
        ),
    ],
)
def test_a_malformed_request_is_named(body, cause):
    with pytest.raises(InvalidData, match=cause):
        duty(body)


def test_a_mangled_duty_is_refused_or_has_that_one_encoding():
    random = Random(0)
    refused = 0
    for good in (
        duty(aggregate("0x0101")).encoded,
        duties.exit_of(HOODI, validator_index=1, epoch=2).encoded,
    ):
        for _ in range(300):
            data = bytearray(good)
            data[random.randrange(len(data))] = random.choice(b'0123456789afAx-"[{}:, \xff')
            try:
                assert duties.decode(bytes(data)).encoded == data
            except InvalidData:
                refused += 1
    assert 100 < refused < 600
