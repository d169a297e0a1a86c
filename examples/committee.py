"""Four members in one process, for the examples that sign transactions.

Real members each call `adkg.xpub` and `adkg.sign` on a machine of their own, and each works out
the digest from the transaction that its operator has seen.
"""

import asyncio
from typing import Any

import adkg


class Committee:
    def __init__(self, folder: str) -> None:
        adkg.local(4, curve="secp256k1", out=folder)
        self.homes = [adkg.Home(f"{folder}/node-{j}") for j in range(1, 5)]

    async def xpub(self, network: str = "mainnet") -> str:
        xpubs = await asyncio.gather(*(adkg.xpub(home, network=network) for home in self.homes))
        return xpubs[0]

    async def sign(self, message: bytes | None = None, **options: Any) -> bytes:
        signed = await asyncio.gather(*(adkg.sign(home, message, **options) for home in self.homes))
        return signed[0].value
