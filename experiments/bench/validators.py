"""The validators' part of `bench service`: their ceremony, and all attesting in one slot."""

import asyncio
import os
import tempfile
import time
from pathlib import Path
from statistics import median

import aiohttp
import uvloop

from adkg import AdkgError, local
from adkg.ceremony.eth_networks import EPOCH_SLOTS, eth_network
from adkg.cluster.services import Services
from experiments.bench import Results
from experiments.bench.service_metrics import read_metric

COUNT = 1000
SIZES = (4, 7)
SLOT_ALLOWS = 4.0
"""Seconds."""

_NETWORK = eth_network("hoodi")
_ADDRESS = "0x5aAeb6053F3E94C9b9A09f33669435E7Ef1BeAed"
_CPU = "process_cpu_seconds_total"
_IDLE_CPU_SECONDS = 0.1


def report(results: Results, n: int, repeats: int) -> None:
    with tempfile.TemporaryDirectory(prefix="adkg-") as folder:
        started = time.perf_counter()
        made = local(
            n, validators=COUNT, network=_NETWORK.name, withdrawal_address=_ADDRESS, out=folder
        )
        ceremony = time.perf_counter() - started
        with Services({j: Path(folder, f"node-{j}") for j in range(1, n + 1)}) as services:
            port = services.reserve_port()
            metrics = [services.reserve_port() for _ in range(n)]
            for j in services.homes:
                signer = [f"--web3signer={port}"] if j == 1 else []
                services.start(j, f"--metrics={metrics[j - 1]}", *signer)
            services.wait_until_healthy(services.homes)
            slots = [
                uvloop.run(_attest(port, metrics, made.public_keys, epochs_ago=repeats - i))
                for i in range(repeats)
            ]
    latencies, cpu = min(slots, key=lambda slot: max(slot[0]))
    results.figures |= {f"attestations_{n}": max(latencies), f"validator_ceremony_{n}": ceremony}
    results.add_row(
        f"{COUNT:,} validators",
        {
            "n": n,
            "ceremony, s": ceremony,
            "all attest, s": max(latencies),
            "median, s": median(latencies),
            "CPU of the asked member, s": cpu[0],
            "of another, s": max(cpu[1:]),
        },
    )


async def _attest(
    port: int, metrics: list[int], public_keys: list[bytes], epochs_ago: int
) -> tuple[list[float], list[float]]:
    """Each request's seconds since the first was made, and each member's CPU."""
    body = _attestation(_NETWORK.slot_at(time.time()) // EPOCH_SLOTS - epochs_ago)
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:

        async def cpu_once_idle() -> list[float]:
            now = await read_metric(session, metrics, _CPU)
            while True:
                await asyncio.sleep(1)
                before, now = now, await read_metric(session, metrics, _CPU)
                if sum(now) - sum(before) < _IDLE_CPU_SECONDS:
                    return now

        async def ask(public_key: bytes) -> float:
            url = f"http://127.0.0.1:{port}/api/v1/eth2/sign/0x{public_key.hex()}"
            async with session.post(url, json=body) as response:
                text = await response.text()
            if response.status != 200:
                raise AdkgError(f"the signer has answered {response.status}: {text}")
            return time.perf_counter() - started

        before = await cpu_once_idle()
        started = time.perf_counter()
        latencies = await asyncio.gather(*map(ask, public_keys))
        after = await cpu_once_idle()
    return latencies, [late - early for early, late in zip(before, after, strict=True)]


def _attestation(epoch: int) -> dict[str, object]:
    """Since Electra, all the validators of a slot attest to the same data."""

    def root() -> str:
        return f"0x{os.urandom(32).hex()}"

    fork = {"previous_version": "0x60000910", "current_version": "0x70000910", "epoch": "50688"}
    genesis = f"0x{_NETWORK.genesis_validators_root.hex()}"
    return {
        "type": "ATTESTATION",
        "fork_info": {"fork": fork, "genesis_validators_root": genesis},
        "attestation": {
            "slot": str(epoch * EPOCH_SLOTS),
            "index": "0",
            "beacon_block_root": root(),
            "source": {"epoch": str(epoch - 1), "root": root()},
            "target": {"epoch": str(epoch), "root": root()},
        },
    }
