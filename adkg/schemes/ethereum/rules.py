"""Rule V1: what a validator's key never signs, whatever its history is."""

from adkg.ceremony.eth_address import address_text
from adkg.ceremony.eth_networks import EPOCH_SLOTS, SLOT_SECONDS
from adkg.ceremony.validators import Validators
from adkg.home.slashing.marks import SLOTS_AHEAD
from adkg.schemes.ethereum.duty import (
    ATTESTATION,
    BLOCK,
    DEPOSIT,
    EXIT,
    REGISTRATION,
    Duty,
    fixed_fork,
)

EPOCHS_AHEAD = 8
"""For duties that cannot be slashed. Clients sign selection proofs a few epochs early."""


def objection(
    terms: Validators, public_key: bytes, duty: bytes | None, now: float, *, is_guarded: bool
) -> str | None:
    """`is_guarded` says that the slashing history is consulted before a share is used."""
    if not isinstance(duty, Duty) or not (is_guarded or duty.kind is EXIT):
        return (
            "this key is a validator, and signs only what a validator client asks of `adkg serve "
            "--web3signer`, and exits by `adkg eth exit`. For a message, choose another key"
        )
    if duty.kind is DEPOSIT:
        return (
            "this key signs no deposit but the one that its ceremony has signed. Get that with "
            "`adkg eth deposits`"
        )
    network = terms.network
    fork = fixed_fork(duty.kind, network) or (duty.fork_version, network.genesis_validators_root)
    if fork != (duty.fork_version, duty.genesis_root):
        return f"the request is for another network. Point the client at {network.name}"
    if duty.kind is REGISTRATION:
        return _to_registration(terms, public_key, duty, now)
    slot = network.slot_at(now)
    if duty.kind in (BLOCK, ATTESTATION):
        last = slot + SLOTS_AHEAD
        is_ahead = duty.message["slot"] > last or duty.epoch > last // EPOCH_SLOTS
    else:
        is_ahead = duty.epoch > slot // EPOCH_SLOTS + EPOCHS_AHEAD
    if is_ahead:
        return (
            f"the {duty.kind.name} is too far ahead of this member's clock, which is at slot "
            f"{slot}. Check both clocks"
        )
    return None


def _to_registration(terms: Validators, public_key: bytes, duty: Duty, now: float) -> str | None:
    if duty.message["fee_recipient"] != f"0x{terms.fee_recipient.hex()}":
        return (
            f"this key registers only the fee recipient {address_text(terms.fee_recipient)}. Give "
            "the client that one"
        )
    if duty.message["pubkey"] != f"0x{public_key.hex()}":
        return "the registration is of another validator. Ask that one's key"
    if duty.message["timestamp"] > now + SLOTS_AHEAD * SLOT_SECONDS:
        return "the registration's time is too far ahead of this member's clock. Check both clocks"
    return None
