"""The service's end of `control.py`."""

import asyncio
import hmac
import logging
import os
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from contextvars import ContextVar
from pathlib import Path

from msgspec import MsgspecError, msgpack

from adkg.ceremony import files
from adkg.errors import AdkgError, UsageError
from adkg.home import storage
from adkg.service import control
from adkg.service.control import LENGTH_SIZE, TOKEN_SIZE, Failed, Logged, Order, Reply, Result
from adkg.service.orders import Orders
from adkg.service.streams import Connections, until_closed

log = logging.getLogger("adkg")

MOST_CONNECTIONS = 256

_TOKEN_SECONDS = 2.0
_MOST_BUFFERED = 1 << 20
"""Of log lines, for a command that has stopped reading."""

_listener: ContextVar[Callable[[Logged], None] | None] = ContextVar("listener", default=None)
"""The command on whose behalf a task runs."""


class _Forwarding(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if listener := _listener.get():
            event = getattr(record, "event", "note")
            details = getattr(record, "details", {})
            listener(Logged(record.levelno, record.getMessage(), event, details))


@asynccontextmanager
async def serving(home: Path, orders: Orders) -> AsyncIterator[None]:
    token = os.urandom(TOKEN_SIZE)

    async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        async with asyncio.timeout(_TOKEN_SECONDS):
            given = await reader.readexactly(TOKEN_SIZE)
        if hmac.compare_digest(given, token):
            await _obey(orders, reader, writer)

    connections = Connections(serve, MOST_CONNECTIONS)
    server = await asyncio.start_server(connections.accept, "127.0.0.1", 0)
    forwarding = _Forwarding()
    log.addHandler(forwarding)
    try:
        values = {"port": server.sockets[0].getsockname()[1], "token": token.hex()}
        storage.write(control.address_path(home), files.to_json("control", values), durable=False)
        yield
    finally:
        control.address_path(home).unlink(missing_ok=True)
        server.close()
        await connections.close()
        log.removeHandler(forwarding)


async def _obey(orders: Orders, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    loop = asyncio.get_running_loop()

    def send(reply: Reply) -> None:
        if not writer.is_closing() and writer.transport.get_write_buffer_size() < _MOST_BUFFERED:
            writer.write(control.framed(reply))

    def listener(line: Logged) -> None:
        loop.call_soon_threadsafe(send, line)

    size = int.from_bytes(await reader.readexactly(LENGTH_SIZE))
    data = await reader.readexactly(size)
    _listener.set(listener)
    async with AsyncExitStack() as held:
        reply: Reply
        try:
            reply = Result(await until_closed(reader, orders.obey(_order_in(data), held)))
        except AdkgError as error:
            reply = Failed(error.for_command_line(), isinstance(error, UsageError))
        writer.write(control.framed(reply))
        await reader.read(1)


def _order_in(data: bytes) -> Order:
    try:
        return msgpack.decode(data, type=Order)
    except (MsgspecError, UnicodeDecodeError, RecursionError):
        raise UsageError(control.OF_ANOTHER_ADKG) from None
