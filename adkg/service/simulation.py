"""Services on virtual time, around a simulated key. Each has the desk that `adkg serve` has."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import AsyncExitStack
from dataclasses import replace
from random import Random
from typing import TypeVar

from msgspec import structs

from adkg.ceremony.record import Record
from adkg.errors import UsageError
from adkg.node.host import Host
from adkg.protocols.runtime.runner import Tamperer
from adkg.protocols.signing.signer import Signer
from adkg.schemes.bip32 import ExtendedKey
from adkg.schemes.scheme import Request
from adkg.service.audit import Audit
from adkg.service.claims import API, Claim, Outcome
from adkg.service.desk import Desk
from adkg.service.policy_file import parse_policy
from adkg.service.served_key import ServedKey
from adkg.sim.adversary import Adversary, Corruption
from adkg.sim.clock import run_virtually
from adkg.sim.report import Report
from adkg.sim.signing import Signers

T = TypeVar("T")

APPROVE_ALL = '[[rule]]\naction = "approve"'
KEY = "default"

_MOST_DELAY = 0.02
_NOT_AT_ONCE = 1e-6


class _Port:
    """One run of one member. Its packets take a random time, and keep their order."""

    def __init__(self, me: int, ports: Mapping[int, "_Port"], random: Random) -> None:
        self.inbox = asyncio.Queue[tuple[int, bytes]]()
        self._me = me
        self._ports = ports
        self._random = random
        self._last_arrival: dict[int, float] = {}

    async def send(self, recipient: int, packet: bytes) -> None:
        if self._ports.get(self._me) is self and (port := self._ports.get(recipient)):
            loop = asyncio.get_running_loop()
            arrival = loop.time() + self._random.uniform(0, _MOST_DELAY)
            arrival = max(arrival, self._last_arrival.get(recipient, 0) + _NOT_AT_ONCE)
            self._last_arrival[recipient] = arrival
            loop.call_at(arrival, port.inbox.put_nowait, (self._me, packet))

    async def receive(self) -> tuple[int, bytes]:
        return await self.inbox.get()


class Cluster:
    def __init__(
        self,
        key: Report,
        policies: Mapping[int, str],
        faulty: Mapping[int, type[Adversary]],
        seed: int,
    ) -> None:
        self.desks: dict[int, Desk] = {}
        """Of the members who are running."""
        self.policies = dict(policies)
        """As text. A member reads its own when it starts."""
        self.audits = {j: Audit(None) for j in policies}
        self.signers = Signers(key)
        self._faulty = faulty
        self._random = Random(seed)
        self._ports: dict[int, _Port] = {}
        self._stacks: dict[int, AsyncExitStack] = {}
        self._began = time.time()

    def clock(self) -> float:
        return self._began + asyncio.get_running_loop().time()

    async def start(self, member: int) -> None:
        stack = self._stacks[member] = AsyncExitStack()
        port = self._ports[member] = _Port(member, self._ports, self._random)
        signer = self.signers.signer(member, self._random)
        signer = replace(signer, share=signer.share.duplicate())
        host = await stack.enter_async_context(Host.attach(signer.identity, transport=port))
        desk = Desk(host, parse_policy(self.policies[member]), self.audits[member], self.clock)
        desk.tamperer = lambda sid: self._tamperer(signer, sid)
        await stack.enter_async_context(desk.serving(_served(self.signers.record, signer), {}))
        self.desks[member] = desk

    async def kill(self, member: int) -> None:
        """It says nothing more. Only its audit log and its pool are left."""
        del self._ports[member]
        del self.desks[member]
        await self._stacks.pop(member).aclose()

    def ask(self, member: int, message: bytes, scheme: str | None = None) -> Claim:
        """As over that member's API."""
        desk = self.desks[member]
        return desk.ask(API, *desk.find(KEY), scheme, Request.of(message))

    async def sign(
        self, member: int, message: bytes, scheme: str | None = None, wait: float = 30
    ) -> Outcome:
        claim = self.ask(member, message, scheme)
        await asyncio.wait([claim.outcome], timeout=wait)
        return claim.outcome.result() if claim.outcome.done() else claim.so_far()

    async def close(self) -> None:
        for member in list(self.desks):
            await self.kill(member)
        for audit in self.audits.values():
            await audit.database.close()

    def _tamperer(self, signer: Signer, sid: bytes) -> Tamperer | None:
        if adversary := self._faulty.get(signer.me):
            committee = structs.replace(signer.committee, sid=sid)
            faulty = self._faulty
            return Corruption(
                adversary(committee, signer.me, faulty, signer.identity, self._random)
            )
        return None


def simulate_service(
    key: Report,
    scenario: Callable[[Cluster], Awaitable[T]],
    *,
    policies: Mapping[int, str] | None = None,
    faulty: Mapping[int, type[Adversary]] | None = None,
    seed: int = 0,
) -> T:
    """Start every member, and return what `scenario` does. One without a policy approves all.

    The key is one from `adkg.simulate`. Hooks are not run on virtual time, so leave them out.
    """
    if key.record.count > 1 or not key.actors:
        raise UsageError("a simulated service takes one key, from `adkg.simulate`. Make one.")

    async def main() -> T:
        texts = dict.fromkeys(range(1, key.record.n + 1), APPROVE_ALL) | dict(policies or {})
        cluster = Cluster(key, texts, faulty or {}, seed)
        try:
            for member in texts:
                await cluster.start(member)
            return await scenario(cluster)
        finally:
            await cluster.close()

    return run_virtually(main())


def _served(record: Record, signer: Signer) -> ServedKey:
    def no_xpub(_: int) -> ExtendedKey:
        raise UsageError("a simulated service has no chain code. Leave out the path.")

    return ServedKey(KEY, record, signer.me, lambda _: (record, signer), no_xpub)
