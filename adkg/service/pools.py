"""Keeps presignatures in stock for a key whose policy has turned ECDSA and BBS on."""

import asyncio
import logging

from adkg.errors import AdkgError
from adkg.home.home import Home
from adkg.home.pool import PoolFolder
from adkg.node.key_session import Network
from adkg.node.presigning import PresigningRun
from adkg.protocols.signing.presigned.limits import most_presignatures

log = logging.getLogger("adkg")

LOW = 4
BATCH = 8
"""Members presign together when they ask for the same count, so it is not theirs to choose."""

_LOOK_SECONDS = 0.5
_LINGER = 2.0
_RETRY_SECONDS = 60.0


async def keep_filled(home: Home, name: str, number: int, network: Network) -> None:
    """Pools empty at the same pace, so members come to the same session by themselves."""
    key = f"{name}/{number}"
    while True:
        try:
            record = home.record(key)
            if PoolFolder(home.epoch_folder(name), number).count() < LOW:
                count = min(BATCH, most_presignatures(record.n))
                run = await asyncio.to_thread(PresigningRun, home, key, count, network)
                await run.run(_LINGER)
            pool = PoolFolder(home.epoch_folder(name), number)
            while pool.count() >= LOW:
                await asyncio.sleep(_LOOK_SECONDS)
        except AdkgError as error:
            log.warning(f"The pool of key {name!r} is not filled: {error.for_command_line()}")
            await asyncio.sleep(_RETRY_SECONDS)
