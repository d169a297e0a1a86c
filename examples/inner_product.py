"""Four members learn the inner product of Alice's vector and Bob's, and nothing else about them.

They talk over TCP. Each would have a machine of its own; here they share one event loop.
"""

import asyncio
import socket
import tempfile
from functools import partial

import adkg
from adkg import mpc

ALICE, BOB, LENGTH = 1, 2, 4
VECTORS = {"alice": [1, 2, 3, 4], "bob": [5, 6, 7, 8], "carol": None, "dave": None}


async def inner_product(mine: list[int] | None, session: mpc.Session) -> int:
    """Every member runs this, and knows no vector but its own."""
    x = await session.input(ALICE, LENGTH, mine if session.me == ALICE else None)
    y = await session.input(BOB, LENGTH, mine if session.me == BOB else None)
    products = await session.multiply(x, y)
    [total] = await session.open(products.sum())
    return total


def free_addresses(count: int) -> list[str]:
    probes = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    addresses = [f"127.0.0.1:{probe.getsockname()[1]}" for probe in probes]
    for probe in probes:
        probe.close()
    return addresses


async def main(folder: str) -> None:
    homes = {
        name: adkg.Home.create(f"{folder}/{name}", name=name, address=address, passphrase=None)
        for name, address in zip(VECTORS, free_addresses(len(VECTORS)), strict=True)
    }
    ceremony = adkg.plan([home.card() for home in homes.values()])

    async def member(name: str) -> str:
        total = await mpc.run(homes[name], ceremony, partial(inner_product, VECTORS[name]))
        return f"{name} learns {total}"

    print(*await asyncio.gather(*map(member, homes)), sep="\n")


with tempfile.TemporaryDirectory() as temporary:
    asyncio.run(main(temporary))
