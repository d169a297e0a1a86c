"""What the service does for the commands of its own operator."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, ExitStack
from dataclasses import replace
from datetime import UTC, datetime
from inspect import signature
from typing import Any

from adkg.ceremony.ceremony import Ceremony
from adkg.errors import UsageError
from adkg.home.home import Home
from adkg.home.keys import checked_key
from adkg.home.status import Status
from adkg.node import metrics as node_metrics
from adkg.node.chain_code import ChainCodeRun, stored_xpub
from adkg.node.check import check
from adkg.node.key_session import Network, addresses_of
from adkg.node.presigning import Presigned, PresigningRun
from adkg.node.tasks import check_seconds, first_of, linger_after
from adkg.schemes.partials import Combined
from adkg.schemes.scheme import Request
from adkg.service.ceremonies import Ceremonies
from adkg.service.claims import APPROVED, COMMAND, PENDING
from adkg.service.control import OF_ANOTHER_ADKG, Order
from adkg.service.desk import Desk
from adkg.service.judge import describe
from adkg.service.keyring import Keyring
from adkg.service.proposal import typed_message

log = logging.getLogger("adkg")


class Orders:
    def __init__(
        self, home: Home, desk: Desk, keyring: Keyring, ceremonies: Ceremonies, listen: str | None
    ) -> None:
        self._home = home
        self._desk = desk
        self._keyring = keyring
        self._ceremonies = ceremonies
        self._listen = listen

    async def obey(self, order: Order, held: AsyncExitStack) -> object:
        """What is entered into `held` lasts until the command leaves."""
        handlers: dict[str, Callable[..., Awaitable[object]]] = {
            "sign": self._sign,
            "presign": self._presign,
            "xpub": self._xpub,
            "run": self._run,
            "check": self._check,
            "pause": lambda: held.enter_async_context(self._ceremonies.paused()),
            "requests": self._requests,
            "decide": self._decide,
        }
        try:
            signature(handlers[order.name]).bind(**order.arguments)
        except (KeyError, TypeError):
            raise UsageError(OF_ANOTHER_ADKG) from None
        return await handlers[order.name](**order.arguments)

    async def _sign(
        self,
        key: str | None,
        scheme: str | None,
        message: bytes | None,
        round: int | None,
        duty: bytes | None,
        options: dict[str, Any],
        propose: bool,
        peers: dict[int, str],
    ) -> Combined:
        stored = checked_key(self._home, key)
        await self._keyring.update()
        name = self._home.choose_key(key)
        if problem := self._keyring.problems.get(name):
            raise problem
        moved = addresses_of(self._home, stored, Network(peers=peers)) if peers else {}
        desk = self._desk
        claim = desk.ask(
            COMMAND,
            *desk.find(f"{name}/{stored.record.number}"),
            scheme,
            Request.of(typed_message(message, round, duty), **options),
            propose=propose,
            addresses={j: moved[j] for j in peers if j in moved},
        )
        if claim.signing.warning:
            log.warning(f"Warning: {claim.signing.warning}")
        how = "approve it" if propose else "sign the same"
        log.info(f"Request {claim.id} waits for {claim.signing.needed - 1} more members to {how}.")
        return Combined((await desk.outcome_of(claim)).signature_or_raise(), claim.rejected)

    def _network(self, key: str | None, peers: dict[int, str]) -> Network:
        usual = self._keyring.network_of(checked_key(self._home, key).record)
        return replace(usual, peers={**(usual.peers or {}), **peers})

    async def _presign(
        self, key: str | None, count: int, peers: dict[int, str], linger: float
    ) -> Presigned:
        network = self._network(key, peers)
        run = await asyncio.to_thread(PresigningRun, self._home, key, count, network)
        if run.warning:
            log.warning(f"Warning: {run.warning}")
        await run.run(linger)
        return run.outcome()

    async def _xpub(
        self, key: str | None, network: str, offer: bool, peers: dict[int, str], linger: float
    ) -> str:
        run = ChainCodeRun(self._home, key, self._network(key, peers), offer=offer)
        await run.run(linger)
        return stored_xpub(self._home, run.record, network).to_text()

    async def _run(
        self,
        text: str,
        place: str,
        key: str | None,
        listen: str | None,
        linger: float,
        stay: bool,
        metrics: str | None,
    ) -> Status:
        check_seconds("linger", linger)
        ceremony = await asyncio.to_thread(Ceremony.from_toml, text, place)
        async with self._ceremonies.attended(ceremony, key, listen, stay=stay) as run:
            monitor = run.participant.monitor

            async def to_the_end() -> None:
                await asyncio.shield(run.task)

            with ExitStack() as stack:
                if metrics:
                    stack.enter_context(node_metrics.serving(metrics, monitor.status))
                await first_of(to_the_end(), linger_after(run.participant.settled, linger))
            await self._keyring.update()
            return monitor.status(running=False)

    async def _check(
        self, text: str, place: str, key: str | None, listen: str | None, wait: float
    ) -> tuple[int, dict[int, str | None]]:
        ceremony = await asyncio.to_thread(Ceremony.from_toml, text, place)
        async with self._ceremonies.paused():
            listen = listen or self._listen
            return await check(self._home, ceremony, listen=listen, wait=wait, key=key)

    async def _requests(self) -> list[dict[str, Any]]:
        return [
            {
                **describe(claim),
                "status": claim.status,
                "time": datetime.fromtimestamp(claim.opened_at, UTC).isoformat(timespec="seconds"),
            }
            for claim in self._desk.claims()
            if claim.status in (PENDING, APPROVED)
        ]

    async def _decide(self, name: bytes, decision: str) -> None:
        if await self._desk.decide(name, decision):
            return
        outcome = self._desk.outcome(name)
        if outcome is None:
            cause = "no such request is open. It may have been signed, withdrawn or mistyped"
        elif outcome.status == PENDING:
            cause = "this member has decided on it already"
        else:
            cause = f"it is {outcome.status} already"
        raise UsageError(f"{name.hex()}: {cause}. `adkg requests` lists those that wait.")
