"""The consensus layer's SSZ containers, in the mainnet preset. The order of fields is hashed."""

from remerkleable.basic import uint64
from remerkleable.bitfields import Bitlist, Bitvector
from remerkleable.byte_arrays import Bytes4, Bytes32, Bytes48, Bytes96, ByteVector
from remerkleable.complex import Container


class ForkData(Container):
    current_version: Bytes4
    genesis_validators_root: Bytes32


class SigningData(Container):
    object_root: Bytes32
    domain: Bytes32


class Fork(Container):
    previous_version: Bytes4
    current_version: Bytes4
    epoch: uint64


class ForkInfo(Container):
    fork: Fork
    genesis_validators_root: Bytes32


class BeaconBlockHeader(Container):
    slot: uint64
    proposer_index: uint64
    parent_root: Bytes32
    state_root: Bytes32
    body_root: Bytes32


class Checkpoint(Container):
    epoch: uint64
    root: Bytes32


class AttestationData(Container):
    slot: uint64
    index: uint64
    beacon_block_root: Bytes32
    source: Checkpoint
    target: Checkpoint


class AttestationToDeneb(Container):
    aggregation_bits: Bitlist[2048]
    data: AttestationData
    signature: Bytes96


class Attestation(Container):
    aggregation_bits: Bitlist[131072]
    data: AttestationData
    signature: Bytes96
    committee_bits: Bitvector[64]


class AggregateAndProofToDeneb(Container):
    aggregator_index: uint64
    aggregate: AttestationToDeneb
    selection_proof: Bytes96


class AggregateAndProof(Container):
    aggregator_index: uint64
    aggregate: Attestation
    selection_proof: Bytes96


class OnlyEpoch(Container):
    """A container of one field has that field's root."""

    epoch: uint64


class OnlySlot(Container):
    slot: uint64


class SyncCommitteeMessage(Container):
    """Only its root of a block is signed."""

    slot: uint64
    beacon_block_root: Bytes32


class SyncAggregatorSelectionData(Container):
    slot: uint64
    subcommittee_index: uint64


class SyncCommitteeContribution(Container):
    slot: uint64
    beacon_block_root: Bytes32
    subcommittee_index: uint64
    aggregation_bits: Bitvector[128]
    signature: Bytes96


class ContributionAndProof(Container):
    aggregator_index: uint64
    contribution: SyncCommitteeContribution
    selection_proof: Bytes96


class ValidatorRegistration(Container):
    fee_recipient: ByteVector[20]
    gas_limit: uint64
    timestamp: uint64
    pubkey: Bytes48


class VoluntaryExit(Container):
    epoch: uint64
    validator_index: uint64


class DepositMessage(Container):
    pubkey: Bytes48
    withdrawal_credentials: Bytes32
    amount: uint64


class DepositData(Container):
    pubkey: Bytes48
    withdrawal_credentials: Bytes32
    amount: uint64
    signature: Bytes96
