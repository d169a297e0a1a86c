"""A request of the remote signer's API (Web3Signer), as a duty."""

from functools import lru_cache
from typing import Any

from msgspec import MsgspecError, json

from adkg.ceremony.eth_json import field, hex_bytes
from adkg.ceremony.eth_networks import EthNetwork
from adkg.crypto import InvalidData
from adkg.schemes.ethereum import duty
from adkg.schemes.ethereum.containers import ForkInfo
from adkg.schemes.ethereum.duty import Duty, Kind

_TYPES: dict[str, tuple[Kind, str]] = {
    "BLOCK_V2": (duty.BLOCK, "beacon_block.block_header"),
    "ATTESTATION": (duty.ATTESTATION, "attestation"),
    "RANDAO_REVEAL": (duty.RANDAO_REVEAL, "randao_reveal"),
    "AGGREGATION_SLOT": (duty.SELECTION_PROOF, "aggregation_slot"),
    "AGGREGATE_AND_PROOF": (duty.AGGREGATE, "aggregate_and_proof"),
    "AGGREGATE_AND_PROOF_V2": (duty.AGGREGATE, "aggregate_and_proof.data"),
    "SYNC_COMMITTEE_MESSAGE": (duty.SYNC_MESSAGE, "sync_committee_message"),
    "SYNC_COMMITTEE_SELECTION_PROOF": (duty.SYNC_SELECTION_PROOF, "sync_aggregator_selection_data"),
    "SYNC_COMMITTEE_CONTRIBUTION_AND_PROOF": (duty.SYNC_CONTRIBUTION, "contribution_and_proof"),
    "VALIDATOR_REGISTRATION": (duty.REGISTRATION, "validator_registration"),
    "VOLUNTARY_EXIT": (duty.EXIT, "voluntary_exit"),
    "DEPOSIT": (duty.DEPOSIT, "deposit"),
}
"""Each one's kind, and where its message is."""

_AGGREGATE_IN = {
    **dict.fromkeys(("PHASE0", "ALTAIR", "BELLATRIX", "CAPELLA", "DENEB"), duty.OLD_AGGREGATE),
    **dict.fromkeys(("ELECTRA", "FULU"), duty.AGGREGATE),
}


@lru_cache(64)
def duty_in(body: bytes, network: EthNetwork) -> Duty:
    """Raises InvalidData. Whether the key may sign it is not decided here."""
    try:
        request = json.decode(body)
    except (MsgspecError, UnicodeDecodeError, RecursionError):
        raise InvalidData("it is not JSON") from None
    name = field(request, "type", "it")
    if not isinstance(name, str) or name not in _TYPES:
        raise InvalidData(f"its type is none of {', '.join(_TYPES)}")
    kind, path = _TYPES[name]
    value = _at(request, path)
    if name == "AGGREGATE_AND_PROOF_V2":
        kind = _aggregate_by_version(_at(request, "aggregate_and_proof.version"))
    elif name == "AGGREGATE_AND_PROOF":  # It names no fork, and some clients use it for all.
        aggregate = field(value, "aggregate", path)
        if not (isinstance(aggregate, dict) and "committee_bits" in aggregate):
            kind = duty.OLD_AGGREGATE
    message = duty.read(kind.container, value, path)
    asked = Duty(kind, message, *(duty.fixed_fork(kind, network) or _fork(request, kind, message)))

    stated = request.get("signingRoot")
    is_routine = kind in duty.ROUTINE  # The others are refused in any case, and for that reason.
    if is_routine and stated is not None and hex_bytes(stated, "signingRoot", 32) != asked:
        raise InvalidData(f"its signingRoot is not that of its data, 0x{asked.hex()}")
    return asked


def _at(request: object, path: str) -> Any:
    value, place = request, "it"
    for name in path.split("."):
        value, place = field(value, name, place), name
    return value


def _aggregate_by_version(version: object) -> Kind:
    if not isinstance(version, str) or version.upper() not in _AGGREGATE_IN:
        raise InvalidData(f"its version is none of {', '.join(_AGGREGATE_IN)}")
    return _AGGREGATE_IN[version.upper()]


def _fork(request: object, kind: Kind, message: Any) -> tuple[bytes, bytes]:
    info = duty.read(ForkInfo, field(request, "fork_info", "it"), "fork_info")
    fork = info.fork
    version = fork.previous_version if kind.epoch_of(message) < fork.epoch else fork.current_version
    return bytes(version), bytes(info.genesis_validators_root)
