"""The remote signer's API of Ethereum's validator clients, as Web3Signer has it."""

import asyncio
from contextlib import suppress

from aiohttp import web

from adkg.ceremony.eth_json import hex_bytes
from adkg.crypto import InvalidData
from adkg.errors import AdkgError
from adkg.schemes.ethereum.remote_request import duty_in
from adkg.schemes.scheme import Request
from adkg.service.circle import Circle
from adkg.service.claims import WEB3SIGNER, Busy, Outcome, Refused
from adkg.service.desk import Desk
from adkg.service.http import Handler, answer, error, host_in, is_address
from adkg.service.lanes import MOST_OPEN
from adkg.service.served_key import ServedKey

WAIT_SECONDS = 60.0
"""Longer than any client waits. A request ends when its client leaves."""
MOST_CONNECTIONS = 2 * MOST_OPEN[WEB3SIGNER]
"""Beyond the requests that may be open, so that a further one is answered."""

_KEY_SIZE = 48


class Web3Signer:
    def __init__(self, desk: Desk, own_host: str | None) -> None:
        """With None for `own_host`, as under TLS, it may be called by any name."""
        self._desk = desk
        self._own_host = own_host
        self.routes = [
            web.post("/api/v1/eth2/sign/{key}", self._sign),
            web.get("/api/v1/eth2/publicKeys", self._public_keys),
            web.get("/upcheck", self._upcheck),
            web.get("/healthcheck", self._healthcheck),
        ]

    @web.middleware
    async def guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        """It has no token. A web page cannot own a name without a dot, such as a container's."""
        host = host_in(request)
        if self._own_host in (None, host) or "." not in host or is_address(host):
            return await handler(request)
        return error(421, "This Host is not the signer's. Call it by its address, or localhost.")

    async def _sign(self, request: web.Request) -> web.Response:
        if request.content_type != "application/json":
            return error(415, "Send the body with `Content-Type: application/json`.")
        body = await request.read()
        if not (found := self._find(request.match_info["key"])):
            return error(404, "No such validator is served. See /api/v1/eth2/publicKeys.")
        key, number = found
        assert key.record.validators
        try:
            duty = duty_in(body, key.record.validators.network)
        except InvalidData as cause:
            return error(400, f"The request is not valid: {cause}.")
        try:
            claim = self._desk.ask(WEB3SIGNER, key, number, None, Request.of(duty))
            async with asyncio.timeout(WAIT_SECONDS):
                outcome = await self._desk.outcome_of(claim)
        except Refused as refusal:
            outcome = refusal.outcome
        except Busy as cause:
            return error(429, str(cause), {"Retry-After": "1"})
        except TimeoutError:
            return error(500, "Too few members have answered. See /healthcheck.")
        except AdkgError as cause:
            return error(500, str(cause))
        return _answer_with(outcome, request.headers.get("Accept", ""))

    def _find(self, text: str) -> tuple[ServedKey, int] | None:
        with suppress(InvalidData):
            public_key = hex_bytes(text, "the key", _KEY_SIZE)
            for circle in self._desk.circles.values():
                if circle.key.guard and (number := circle.key.guard.numbers.get(public_key)):
                    return circle.key, number
        return None

    def _circles(self) -> list[Circle]:
        return [circle for circle in self._desk.circles.values() if circle.key.guard]

    async def _public_keys(self, _: web.Request) -> web.Response:
        guards = filter(None, (circle.key.guard for circle in self._circles()))
        return answer([f"0x{key.hex()}" for guard in guards for key in guard.numbers])

    async def _upcheck(self, _: web.Request) -> web.Response:
        return web.Response(text="OK")

    async def _healthcheck(self, _: web.Request) -> web.Response:
        def status(is_up: bool) -> str:
            return "UP" if is_up else "DOWN"

        checks = [{"id": c.key.name, "status": status(c.can_sign)} for c in self._circles()]
        is_up = bool(checks) and all(check["status"] == "UP" for check in checks)
        health = {"status": status(is_up), "checks": checks, "outcome": status(is_up)}
        return answer(health, 200 if is_up else 503)


def _answer_with(outcome: Outcome, accepted: str) -> web.Response:
    if outcome.signature is None:
        return answer(outcome, 412)
    if "application/json" in accepted or "*/*" in accepted:
        return answer({"signature": f"0x{outcome.signature}"})
    return web.Response(text=f"0x{outcome.signature}")
