"""How a command reaches the service of its home, which has the port and the open shares.

The service listens on loopback. Its port and a token are in `service/control.json`, so whoever can
read the home can give it orders. A Unix socket in the home would limit the length of its path.
"""

import logging
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from msgspec import MsgspecError, Struct, msgpack

from adkg.ceremony import files
from adkg.errors import AdkgError, UsageError
from adkg.home import storage

log = logging.getLogger("adkg")

TOKEN_SIZE = 32
LENGTH_SIZE = 8
OF_ANOTHER_ADKG = "the running service is of another adkg. Restart it."

_MAX_REPLY = 1 << 30


class Order(Struct):
    name: str
    arguments: dict[str, Any]


class Logged(Struct, tag=True):
    level: int
    message: str
    event: str
    details: dict[str, Any]


class Failed(Struct, tag=True):
    message: str
    is_usage: bool


class Result(Struct, tag=True):
    value: Any


Reply = Logged | Failed | Result


def lock_path(home: Path) -> Path:
    return home / "service" / "lock"


def address_path(home: Path) -> Path:
    return home / "service" / "control.json"


def framed(value: Order | Reply) -> bytes:
    data = msgpack.encode(value)
    return len(data).to_bytes(LENGTH_SIZE) + data


def is_up(home: Path) -> bool:
    """By its lock, which ends with its process. The port of a dead one may be anybody's."""
    return storage.is_locked(lock_path(home))


def call(home: Path, name: str, /, **arguments: object) -> Any:
    """What the service logs of this order is logged here too."""
    with holding(home, name, **arguments) as result:
        return result


@contextmanager
def holding(home: Path, name: str, /, **arguments: object) -> Iterator[Any]:
    """For an order that lasts until its connection is closed."""
    if not is_up(home):
        raise UsageError(f"{home}: its service is not running. Start `adkg serve` first.")
    if not address_path(home).exists():
        raise AdkgError(f"{home}: its service is starting or stopping. Try again in a moment.")
    fields = files.load(address_path(home), "control")
    with socket.socket() as connection, connection.makefile("rb") as replies:
        try:
            connection.connect(("127.0.0.1", fields.integer("port")))
            connection.sendall(fields.hex("token", TOKEN_SIZE))
            connection.sendall(framed(Order(name, arguments)))
            result = _result_from(replies)
        except (ConnectionError, EOFError):
            raise AdkgError(
                f"{home}: its service has stopped, or is in another container. Start it again, and "
                "run the same command beside it."
            ) from None
        yield result


def _result_from(replies: BinaryIO) -> Any:
    while True:
        match _next_reply(replies):
            case Logged(level, message, event, details):
                log.log(level, "%s", message, extra={"event": event, "details": details})
            case Failed(message, is_usage):
                raise (UsageError if is_usage else AdkgError)(message)
            case Result(value):
                return value


def _next_reply(replies: BinaryIO) -> Reply:
    """Raise EOFError if there is none. In another container, the port may be any program's."""
    size = int.from_bytes(replies.read(LENGTH_SIZE))
    if size > _MAX_REPLY or len(data := replies.read(size)) < size:
        raise EOFError
    try:
        reply: Reply = msgpack.decode(data, type=Reply)
    except (MsgspecError, UnicodeDecodeError, RecursionError):
        raise EOFError from None
    return reply
