"""What services on this machine say of themselves."""

from collections.abc import Iterable

import aiohttp
from prometheus_client.parser import text_string_to_metric_families

from adkg import AdkgError


async def read_metric(
    session: aiohttp.ClientSession, ports: Iterable[int], name: str
) -> list[float]:
    values = []
    for port in ports:
        async with session.get(f"http://127.0.0.1:{port}/metrics") as response:
            families = text_string_to_metric_families(await response.text())
        values += [s.value for family in families for s in family.samples if s.name == name]
    if not values:
        raise AdkgError("this system has no /proc, from which CPU is read. Use Linux.")
    return values
