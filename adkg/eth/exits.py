"""Voluntary exits, which k operators sign by their own commands."""

import asyncio
from collections.abc import Mapping
from typing import Any

from adkg.ceremony.eth_json import MAX_UINT64
from adkg.errors import AdkgError, Option, UsageError
from adkg.eth.keys import validators_in
from adkg.home.home import Home
from adkg.home.slashing.stop import STOPPED, has_stopped
from adkg.net.transport import Transport
from adkg.node.signing import LINGER, sign
from adkg.schemes.ethereum.duty import Duty, exit_of


def exit_duty(home: Home, key: str | None, *, validator_index: int, epoch: int) -> Duty:
    for option, value in (("validator_index", validator_index), ("epoch", epoch)):
        if type(value) is not int or not 0 <= value <= MAX_UINT64:
            raise UsageError(Option(option), f" {value!r:.40}: give a number from 0 to 2^64 - 1.")
    name, record, terms = validators_in(home, key, one_key=True)
    if has_stopped(home.key_folder(name), record.epoch):
        raise AdkgError(f"{home.path}: {STOPPED}. Finish that with `adkg run`, or abort it.")
    return exit_of(terms.network, validator_index=validator_index, epoch=epoch)


def signed_exit(duty: Duty, signature: bytes) -> dict[str, Any]:
    message = {name: str(value) for name, value in duty.message.items()}
    return {"message": message, "signature": f"0x{signature.hex()}"}


async def exit(
    home: Home,
    *,
    validator_index: int,
    epoch: int,
    key: str | None = None,
    listen: str | None = None,
    transport: Transport | None = None,
    peers: Mapping[int, str] | None = None,
    linger: float = LINGER,
) -> dict[str, Any]:
    """Sign an exit with the members who ask for the same, as `adkg.sign` does a message.

    Returns what a beacon node takes. It holds from `epoch` on, and can never be taken back.
    """
    duty = await asyncio.to_thread(
        exit_duty, home, key, validator_index=validator_index, epoch=epoch
    )
    signed = await sign(
        home, duty, key=key, listen=listen, transport=transport, peers=peers, linger=linger
    )
    return signed_exit(duty, signed.value)
