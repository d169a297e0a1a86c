"""`bench service`: signatures over the HTTP API of real services. See docs/performance.md."""

import asyncio
import os
import signal
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import mean, median, quantiles
from typing import NamedTuple

import aiohttp
import uvloop

from adkg import AdkgError, local
from adkg.cluster.services import SERVE_COMMAND, Services
from experiments.bench import Options, Results, announced, ticking, validators
from experiments.bench.machine import unit_seconds
from experiments.bench.service_metrics import read_metric

_CURVES = {"ed25519": "ed25519", "bls": "bls12-381"}
_FAULTS = ("dead", "stalled", "lying")

TARGETS: dict[str, float] = {
    "service_ed25519": 80,
    "service_bls": 60,
    **{f"{scheme}_{fault}_slowdown": 2 for scheme in _CURVES for fault in _FAULTS},
    **{f"attestations_{n}": validators.SLOT_ALLOWS for n in validators.SIZES},
}

IN_FLIGHT = 64
REQUESTS_TIMES_N = 8000
ONE_BY_ONE = 200
LONG_RUN = 100_000
_LONG_RUN_PARTS = 5

_LYING_COMMAND = (sys.executable, "-m", "experiments.bench.lying_service", "serve")
_DUTIES = "duties"
_TITLE = "Signatures by the service"


@dataclass(frozen=True)
class Case:
    name: str
    scheme: str
    n: int = 4
    fault: str | None = None
    """Of t members."""
    is_long: bool = False


class Load(NamedTuple):
    latencies: list[float]
    seconds: float
    cpu_seconds: float
    """The mean of the honest members."""
    resident_bytes: float
    """The most of any."""


def cases(sizes: Sequence[int]) -> Iterator[Case]:
    for scheme in _CURVES:
        yield Case(f"service_{scheme}", scheme)
        yield from (Case(f"{scheme}_{fault}", scheme, fault=fault) for fault in _FAULTS)
        yield from (Case(f"{scheme}_{n}", scheme, n) for n in sorted({16, *sizes} - {4}))
    yield Case("memory", "ed25519", is_long=True)
    yield from (Case(f"attestations_{n}", _DUTIES, n) for n in validators.SIZES)


def run(options: Options) -> Results:
    results = Results(targets=TARGETS)
    medians: dict[str, tuple[float, float]] = {}
    for case in announced(options.select(cases(options.sizes))):
        if case.scheme == _DUTIES:
            with ticking(case.name):
                validators.report(results, case.n, options.repeats)
            continue
        with ticking(case.name), tempfile.TemporaryDirectory(prefix="adkg-") as folder:
            local(case.n, curve=_CURVES[case.scheme], out=folder)
            with Services({j: Path(folder, f"node-{j}") for j in range(1, case.n + 1)}) as services:
                cluster = _Cluster(services, case)
                if case.is_long:
                    _report_memory(results, cluster)
                    continue
                medians[case.name] = _report_costs(results, cluster, case, options.repeats)
        if case.fault and (usual := medians.get(f"service_{case.scheme}")):
            ratios = (now / then for now, then in zip(medians[case.name], usual, strict=True))
            results.figures[f"{case.name}_slowdown"] = max(ratios)
    return results


def _report_costs(
    results: Results, cluster: "_Cluster", case: Case, repeats: int
) -> tuple[float, float]:
    """Returns the median latency of a lone request, and that under load."""
    curve = _CURVES[case.scheme]
    count = REQUESTS_TIMES_N // case.n
    unit = unit_seconds(curve)
    alone = cluster.load(ONE_BY_ONE, 1)
    loads = [cluster.load(count, IN_FLIGHT) for _ in range(repeats)]
    loaded = min(loads, key=lambda load: load.cpu_seconds)
    unit = min(unit, unit_seconds(curve))
    units = loaded.cpu_seconds / count / unit
    results.figures |= {case.name: units, f"unit_us_{curve}": 1e6 * unit}
    results.add_row(
        _TITLE,
        {
            "curve": curve,
            "n": case.n,
            "t members": case.fault or "honest",
            "units": units,
            "per second": count / loaded.seconds,
            "median ms": 1000 * median(loaded.latencies),
            "99% ms": 1000 * quantiles(loaded.latencies, n=100, method="inclusive")[-1],
            "alone, median ms": 1000 * median(alone.latencies),
            "alone, 99% ms": 1000 * quantiles(alone.latencies, n=100, method="inclusive")[-1],
        },
    )
    return median(alone.latencies), median(loaded.latencies)


def _report_memory(results: Results, cluster: "_Cluster") -> None:
    count = LONG_RUN // _LONG_RUN_PARTS
    for part in range(1, _LONG_RUN_PARTS + 1):
        mib = cluster.load(count, IN_FLIGHT).resident_bytes / 2**20
        results.add_row("Memory of a service", {"requests": part * count, "resident MiB": mib})
        results.figures[f"memory_mib_{part * count}"] = mib


class _Cluster:
    """Requests go to the honest members in turn."""

    def __init__(self, services: Services, case: Case) -> None:
        self._services = services
        members = list(services.homes)
        faulty = members[: (case.n - 1) // 3] if case.fault else []
        self._honest = members[len(faulty) :]
        self._metrics = {j: services.reserve_port() for j in members}
        for j in members:
            command = _LYING_COMMAND if j in faulty and case.fault == "lying" else SERVE_COMMAND
            services.start(j, f"--metrics={self._metrics[j]}", command=command)
        services.wait_until_healthy(members)
        self._headers = {
            j: {"Authorization": f"Bearer {services.token_path(j).read_text()}"} for j in members
        }
        for process in (services.processes[j] for j in faulty):
            if case.fault == "dead":
                process.kill()
            elif case.fault == "stalled":
                process.send_signal(signal.SIGSTOP)
                services.callback(process.kill)

    def load(self, count: int, in_flight: int) -> Load:
        return uvloop.run(self._load(count, in_flight))

    async def _load(self, count: int, in_flight: int) -> Load:
        numbers = iter(range(count))
        latencies: list[float] = []

        async def client(session: aiohttp.ClientSession) -> None:
            for number in numbers:
                started = time.perf_counter()
                await self._sign(session, self._honest[number % len(self._honest)])
                latencies.append(time.perf_counter() - started)

        async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
            before = await self._read(session, "process_cpu_seconds_total")
            started = time.perf_counter()
            await asyncio.gather(*(client(session) for _ in range(in_flight)))
            seconds = time.perf_counter() - started
            await asyncio.sleep(1)  # A member that was not needed may still be at work.
            after = await self._read(session, "process_cpu_seconds_total")
            resident = await self._read(session, "process_resident_memory_bytes")
        return Load(latencies, seconds, mean(after) - mean(before), max(resident))

    async def _sign(self, session: aiohttp.ClientSession, member: int) -> None:
        url = f"{self._services.url(member)}/v1/sign"
        body = {"message_hex": os.urandom(32).hex(), "wait": 300}
        async with session.post(url, json=body, headers=self._headers[member]) as response:
            text = await response.text()
        if response.status != 200:
            raise AdkgError(f"member {member} has answered {response.status}: {text}")

    async def _read(self, session: aiohttp.ClientSession, name: str) -> list[float]:
        return await read_metric(session, (self._metrics[j] for j in self._honest), name)
