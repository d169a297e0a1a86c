"""One thing that a validator signs, in typed form. Every member works out its root for itself."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple, Self

from msgspec import MsgspecError, json
from remerkleable.basic import uint64
from remerkleable.bitfields import Bitlist, Bitvector
from remerkleable.complex import Container

from adkg.ceremony import eth_json
from adkg.ceremony.eth_networks import EPOCH_SLOTS, EthNetwork
from adkg.ceremony.validators import Validators
from adkg.crypto import InvalidData
from adkg.schemes.ethereum import containers as ssz

NO_GENESIS = bytes(32)
"""In place of the genesis validators root, for what may be signed before a chain has begun."""


class Kind(NamedTuple):
    name: str
    """As a policy has it."""
    domain: str
    container: Any
    epoch_of: Callable[[Any], int] = lambda message: int(message.slot) // EPOCH_SLOTS
    """The one that chooses the fork's version."""
    root_of: Callable[[Any], bytes] = lambda message: bytes(message.hash_tree_root())


def _epoch_of_aggregate(message: Any) -> int:
    return int(message.aggregate.data.slot) // EPOCH_SLOTS


BLOCK = Kind("block", "00000000", ssz.BeaconBlockHeader)
ATTESTATION = Kind("attestation", "01000000", ssz.AttestationData, lambda m: int(m.target.epoch))
RANDAO_REVEAL = Kind("randao-reveal", "02000000", ssz.OnlyEpoch, lambda m: int(m.epoch))
DEPOSIT = Kind("deposit", "03000000", ssz.DepositMessage, lambda _: 0)
EXIT = Kind("exit", "04000000", ssz.VoluntaryExit, lambda _: 0)
SELECTION_PROOF = Kind("selection-proof", "05000000", ssz.OnlySlot)
AGGREGATE = Kind("aggregate", "06000000", ssz.AggregateAndProof, _epoch_of_aggregate)
OLD_AGGREGATE = Kind("old-aggregate", "06000000", ssz.AggregateAndProofToDeneb, _epoch_of_aggregate)
SYNC_MESSAGE = Kind(
    "sync-message",
    "07000000",
    ssz.SyncCommitteeMessage,
    root_of=lambda m: bytes(m.beacon_block_root),
)
SYNC_SELECTION_PROOF = Kind("sync-selection-proof", "08000000", ssz.SyncAggregatorSelectionData)
SYNC_CONTRIBUTION = Kind(
    "sync-contribution",
    "09000000",
    ssz.ContributionAndProof,
    lambda m: int(m.contribution.slot) // EPOCH_SLOTS,
)
REGISTRATION = Kind("registration", "00000001", ssz.ValidatorRegistration, lambda _: 0)

ROUTINE = (
    BLOCK,
    ATTESTATION,
    RANDAO_REVEAL,
    SELECTION_PROOF,
    AGGREGATE,
    OLD_AGGREGATE,
    SYNC_MESSAGE,
    SYNC_SELECTION_PROOF,
    SYNC_CONTRIBUTION,
    REGISTRATION,
)
"""Those that need no operator."""

_KINDS = {kind.name: kind for kind in (*ROUTINE, EXIT, DEPOSIT)}


class Duty(bytes):
    """Its bytes are the signing root. Only these can be signed by a validator's key."""

    kind: Kind
    message: dict[str, Any]
    """With numbers as such, and bytes as 0x and hex."""
    epoch: int
    fork_version: bytes
    genesis_root: bytes
    encoded: bytes
    """As it travels."""

    def __new__(cls, kind: Kind, message: Any, fork_version: bytes, genesis_root: bytes) -> Self:
        domain = _domain(kind.domain, bytes(fork_version), bytes(genesis_root))
        signed = ssz.SigningData(object_root=kind.root_of(message), domain=domain)
        duty = super().__new__(cls, signed.hash_tree_root())
        duty.kind = kind
        duty.message = message.to_obj()
        duty.epoch = kind.epoch_of(message)
        duty.fork_version = bytes(fork_version)
        duty.genesis_root = bytes(genesis_root)
        duty.encoded = json.encode(
            [kind.name, fork_version.hex(), genesis_root.hex(), duty.message]
        )
        return duty

    @property
    def summary(self) -> dict[str, Any]:
        """Without an aggregate's bits, or any peer could add 32 KB to the audit log at will."""
        if self.kind not in (AGGREGATE, OLD_AGGREGATE):
            return self.message
        aggregate = dict(self.message["aggregate"])
        del aggregate["aggregation_bits"]
        return self.message | {"aggregate": aggregate}


@lru_cache(64)  # In one slot, all validators attest to much the same.
def decode(encoded: bytes) -> Duty:
    """Raises InvalidData."""
    try:
        name, version, root, value = json.decode(encoded, type=tuple[str, str, str, Any])
    except (MsgspecError, UnicodeDecodeError, RecursionError):
        raise InvalidData("the duty does not decode") from None
    if name not in _KINDS:
        raise InvalidData("the duty is of an unknown kind")
    duty = Duty(
        _KINDS[name],
        read(_KINDS[name].container, value, name),
        eth_json.hex_bytes(version, "the fork's version", 4),
        eth_json.hex_bytes(root, "the genesis validators root", 32),
    )
    if duty.encoded != encoded:
        raise InvalidData("the duty is not encoded in the usual way")
    return duty


def read(kind: Any, value: object, place: str) -> Any:
    """An SSZ value from its JSON. The library's own reader fills in fields that are missing."""
    if issubclass(kind, Container):
        return kind(
            **{
                name: read(inner, eth_json.field(value, name, place), f"{place}.{name}")
                for name, inner in kind.fields().items()
            }
        )
    if issubclass(kind, uint64):
        return kind(eth_json.number(value, place))
    if issubclass(kind, Bitlist):
        data = eth_json.hex_bytes(value, place)
        length = int.from_bytes(data, "little").bit_length() - 1  # The highest bit marks the end.
        if not (data and data[-1] and length <= kind.limit()):
            raise InvalidData(f"{place} is not a list of up to {kind.limit()} bits")
        return kind.decode_bytes(data)
    size = kind.type_byte_length()
    if issubclass(kind, Bitvector) and len(data := eth_json.hex_bytes(value, place)) < size:
        return kind.decode_bytes(data.ljust(size, b"\0"))  # The API's own example has fewer bits.
    return kind.decode_bytes(eth_json.hex_bytes(value, place, size))


def fixed_fork(kind: Kind, network: EthNetwork) -> tuple[bytes, bytes] | None:
    """The version and the genesis root of the kinds that do not follow the forks."""
    if kind is EXIT:
        return network.capella_version, network.genesis_validators_root
    if kind in (DEPOSIT, REGISTRATION):
        return network.genesis_version, NO_GENESIS
    return None


def exit_of(network: EthNetwork, *, validator_index: int, epoch: int) -> Duty:
    message = ssz.VoluntaryExit(epoch=epoch, validator_index=validator_index)
    return Duty(EXIT, message, network.capella_version, network.genesis_validators_root)


def deposit_of(terms: Validators, public_key: bytes) -> Duty:
    message = ssz.DepositMessage(
        pubkey=public_key, withdrawal_credentials=terms.withdrawal_credentials, amount=terms.gwei
    )
    return Duty(DEPOSIT, message, terms.network.genesis_version, NO_GENESIS)


@lru_cache(64)
def _domain(kind: str, fork_version: bytes, genesis_root: bytes) -> bytes:
    fork = ssz.ForkData(current_version=fork_version, genesis_validators_root=genesis_root)
    return bytes.fromhex(kind) + bytes(fork.hash_tree_root())[:28]
