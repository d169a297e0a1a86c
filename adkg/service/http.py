"""An HTTP server whose connections, bodies and idle time are bounded."""

import asyncio
import ipaddress
import logging
import socket
import ssl
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager

from aiohttp import web
from aiohttp.typedefs import Middleware
from msgspec import json

from adkg.errors import Option, UsageError
from adkg.net.address import Address

log = logging.getLogger("adkg")

MOST_CONNECTIONS = 1200
"""A further one replaces the one that has been idle longest."""
MAX_BODY = 128 << 10
IDLE_SECONDS = 30.0
_HANDSHAKE_SECONDS = 5.0

Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]

_QUIET = logging.Logger("adkg.http")
"""What a stranger sends must not reach the log."""
_QUIET.addHandler(logging.NullHandler())


def answer(value: object, status: int = 200, headers: dict[str, str] | None = None) -> web.Response:
    return web.Response(
        body=json.encode(value), status=status, headers=headers, content_type="application/json"
    )


def error(status: int, text: str, headers: dict[str, str] | None = None) -> web.Response:
    return answer({"error": text}, status, headers)


def parse_address(option: str, text: str) -> Address:
    """A port alone is on loopback."""
    return Address.parse(text if ":" in text else f"127.0.0.1:{text}", Option(option))


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def host_in(request: web.Request) -> str:
    """A web page can point a name of its own at this port, but cannot send another Host."""
    header = request.headers.get("Host", "").lower()
    return header if header.endswith("]") else header.rsplit(":", 1)[0]


def is_address(host: str) -> bool:
    try:
        ipaddress.ip_address(host.strip("[]"))
    except ValueError:
        return False
    return True


def tls_context(certificate: str, key: str | None) -> ssl.SSLContext:
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(certificate, key, password="")
    except OSError as cause:
        raise UsageError(
            Option("tls_cert"),
            f" {certificate}: {cause.strerror or cause}. Give a certificate chain and its "
            "unencrypted key, both as PEM.",
        ) from None
    return context


class _Connections:
    """Knows since when each connection has had no handler at work."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._idle_since: dict[web.RequestHandler, float] = {}
        self._busy: set[web.RequestHandler] = set()
        self._loop = asyncio.get_running_loop()

    def add(self, connection: web.RequestHandler) -> web.RequestHandler:
        self._idle_since[connection] = self._loop.time()
        if len(self._idle_since) + len(self._busy) > self._most:
            self._drop(next(iter(self._idle_since)))
        return connection

    @web.middleware
    async def middleware(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        connection = request.protocol
        try:
            await request.read()  # A slow body counts as idle.
            self._idle_since.pop(connection, None)
            self._busy.add(connection)
            return await handler(request)
        except web.HTTPRequestEntityTooLarge:
            return error(413, f"The body is over {MAX_BODY >> 10} KiB. Send a shorter request.")
        except web.HTTPException as refusal:
            allowed = {"Allow": refusal.headers["Allow"]} if "Allow" in refusal.headers else None
            return error(refusal.status, refusal.reason, allowed)
        except web.RequestPayloadError:
            return error(400, "The body does not decode. Send it as it is.")
        finally:
            self._busy.discard(connection)
            self._idle_since.pop(connection, None)
            self._idle_since[connection] = self._loop.time()

    async def sweep(self) -> None:
        while True:
            await asyncio.sleep(IDLE_SECONDS / 4)
            oldest = self._loop.time() - IDLE_SECONDS
            for connection in [c for c, since in self._idle_since.items() if since < oldest]:
                self._drop(connection)

    def _drop(self, connection: web.RequestHandler) -> None:
        del self._idle_since[connection]

        def abort() -> None:
            if connection.transport:
                connection.transport.abort()

        self._loop.call_soon(abort)  # A new one has no transport yet.


@asynccontextmanager
async def serving(
    option: str,
    where: Address | socket.socket,
    routes: Iterable[web.RouteDef],
    guard: Middleware,
    tls: ssl.SSLContext | None,
    most_connections: int | None = None,
) -> AsyncIterator[None]:
    most = most_connections or MOST_CONNECTIONS
    connections = _Connections(most)
    app = web.Application(middlewares=[connections.middleware, guard], client_max_size=MAX_BODY)
    app.add_routes(routes)
    runner = web.AppRunner(
        app, access_log=None, logger=_QUIET, handler_cancellation=True, shutdown_timeout=1.0
    )
    listening = where if isinstance(where, socket.socket) else _listen(option, where)
    await runner.setup()
    make = runner.server
    assert make is not None
    server = await asyncio.get_running_loop().create_server(
        lambda: connections.add(make()),
        sock=listening,
        ssl=tls,
        ssl_handshake_timeout=_HANDSHAKE_SECONDS if tls else None,
        backlog=most,
    )
    sweeping = asyncio.create_task(connections.sweep())
    try:
        yield
    finally:
        sweeping.cancel()
        server.close()
        await runner.cleanup()


def _listen(option: str, address: Address) -> socket.socket:
    try:
        return address.listen()
    except UsageError as refusal:
        parts = (Option(option) if isinstance(part, Option) else part for part in refusal.parts)
        raise UsageError(*parts) from None
