"""The HTTP API for applications. `openapi.py` describes it."""

import asyncio
import hmac
import os
from collections.abc import Collection
from pathlib import Path

import msgspec
from aiohttp import web

from adkg.ceremony import files
from adkg.errors import AdkgError, UsageError
from adkg.home import storage
from adkg.schemes import registry
from adkg.schemes.scheme import Request
from adkg.service import openapi
from adkg.service.circle import Circle
from adkg.service.claims import API, PENDING, REFUSED, SIGNED, Busy, NoSuchKey, Outcome, Refused
from adkg.service.desk import Desk
from adkg.service.http import Handler, answer, error, host_in, is_address
from adkg.service.openapi import Health, KeyInfo, Keys, SignBody

TOKEN_FILE = "api.token"

_LEAST_TOKEN = 16
_STATUS_CODES = {SIGNED: 200, PENDING: 202, REFUSED: 403}
_NAME_SIZE = 32

_decode_body = msgspec.json.Decoder(SignBody).decode


def token_of(home: Path) -> str:
    """It is made on first need."""
    path = home / TOKEN_FILE
    if not path.exists():
        storage.write(path, os.urandom(32).hex())
    token = files.read_text(path).strip()
    if len(token) < _LEAST_TOKEN or not all("!" <= character <= "~" for character in token):
        raise UsageError(
            f"{path}: a token is {_LEAST_TOKEN} or more ASCII characters, with no space. Correct "
            "it, or delete the file to get a new one."
        )
    return token


class Api:
    def __init__(self, desk: Desk, token: str, hosts: Collection[str] | None) -> None:
        """`hosts` are the names by which it may be called, besides addresses. None allows all."""
        self._desk = desk
        self._token = token.encode()
        self._hosts = hosts
        self.routes = [
            web.post("/v1/sign", self._sign),
            web.get("/v1/requests/{id}", self._request, allow_head=False),
            web.get("/v1/keys", self._keys, allow_head=False),
            web.get("/openapi.json", self._description, allow_head=False),
            web.get("/health", self._health, allow_head=False),
        ]

    @web.middleware
    async def guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        host = host_in(request)
        if not (self._hosts is None or host in self._hosts or is_address(host)):
            return error(421, "This Host is not the API's. Call it by its address, or localhost.")
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        given = token.strip().encode(errors="replace")
        has_token = scheme.lower() == "bearer" and hmac.compare_digest(given, self._token)
        if not (has_token or request.path == "/health"):
            text = f"Send the text of the home's {TOKEN_FILE}, as `Authorization: Bearer TOKEN`."
            return error(401, text, {"WWW-Authenticate": "Bearer"})
        return await handler(request)

    async def _sign(self, request: web.Request) -> web.Response:
        if request.content_type != "application/json":
            return error(415, "Send the body with `Content-Type: application/json`.")
        try:
            body = _decode_body(await request.read())
            asked = _request_in(body)
        except (msgspec.MsgspecError, UnicodeDecodeError, RecursionError) as cause:
            return error(400, f"The body is not valid: {cause}. See /openapi.json.")
        except AdkgError as cause:
            return error(409, str(cause))
        desk = self._desk
        try:
            claim = desk.ask(API, *desk.find(body.key), body.scheme, asked)
        except Refused as refusal:
            return _answer_with(refusal.outcome)
        except NoSuchKey as cause:
            return error(404, str(cause))
        except Busy as cause:
            return error(429, str(cause), {"Retry-After": "1"})
        except AdkgError as cause:
            return error(409, str(cause))
        if body.wait and not claim.outcome.done():
            await asyncio.wait([claim.outcome], timeout=body.wait)
        return _answer_with(claim.outcome.result() if claim.outcome.done() else claim.so_far())

    async def _request(self, request: web.Request) -> web.Response:
        try:
            name = files.parse_hex(request.match_info["id"], _NAME_SIZE, "the id", files.CORRECT_IT)
        except UsageError as cause:
            return error(400, str(cause))
        if outcome := self._desk.outcome(name):
            return _answer_with(outcome)
        return error(404, "No request with this id is open or recent here. Send it again.")

    async def _keys(self, _: web.Request) -> web.Response:
        return answer(Keys([self._describe(circle) for circle in self._desk.circles.values()]))

    def _describe(self, circle: Circle) -> KeyInfo:
        key = circle.key
        record = key.record
        use = record.terms.use
        may_presign = self._desk.judge.policy.allows_presigning(key.name) and not use
        return KeyInfo(
            name=key.name,
            curve=record.curve,
            public_key=record.public_key.hex(),
            count=record.count,
            epoch=record.epoch,
            n=record.n,
            threshold=record.threshold,
            index=key.me,
            linked=sorted(circle.entry.linked),
            schemes=[
                scheme.name
                for scheme in registry.SCHEMES
                if record.curve in scheme.curves and (may_presign or not scheme.uses_presignatures)
            ],
            use=use.NAME if use else None,
        )

    async def _description(self, _: web.Request) -> web.Response:
        return answer(openapi.description())

    async def _health(self, _: web.Request) -> web.Response:
        circles = self._desk.circles.values()
        is_ready = bool(circles) and all(circle.can_sign for circle in circles)
        return answer(Health("ok" if is_ready else "unavailable"), 200 if is_ready else 503)


def _answer_with(outcome: Outcome) -> web.Response:
    return answer(outcome, _STATUS_CODES[outcome.status])


def _request_in(body: SignBody) -> Request:
    def from_hex(digits: str | None) -> bytes | None:
        return None if digits is None else bytes.fromhex(digits)

    listed = body.messages_hex
    return Request.of(
        from_hex(body.message_hex),
        digest=from_hex(body.digest_hex),
        recoverable=body.recoverable,
        path=body.path,
        merkle_root=from_hex(body.merkle_root_hex),
        messages=None if listed is None else tuple(map(bytes.fromhex, listed)),
        header=from_hex(body.header_hex) or None,
        plus=body.plus,
    )
