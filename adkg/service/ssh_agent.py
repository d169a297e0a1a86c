"""An ssh-agent (RFC 9987) whose keys are the Ed25519 keys that are served."""

import asyncio
import logging
import os
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from adkg.crypto import InvalidData
from adkg.errors import AdkgError, Option, UsageError
from adkg.schemes import ssh
from adkg.schemes.scheme import Request
from adkg.service.claims import SSH_AGENT
from adkg.service.desk import Desk
from adkg.service.streams import Connections, until_closed

log = logging.getLogger("adkg")

MAX_MESSAGE = 256 << 10
MOST_CONNECTIONS = 128
MOST_OF_A_SET = 64
IDLE_SECONDS = 600.0
"""`ssh` stays connected while its user answers a prompt."""

_FAILURE = b"\x05"
_LIST = b"\x0b"
_LISTED = b"\x0c"
_SIGN = b"\x0d"
_SIGNED = b"\x0e"


class Agent:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        """A client that leaves while it waits for a signature takes its request with it."""
        while True:
            async with asyncio.timeout(IDLE_SECONDS):
                size = int.from_bytes(await reader.readexactly(4))
                if size > MAX_MESSAGE:
                    return
                message = await reader.readexactly(size)
            writer.write(ssh.string(await until_closed(reader, self._answer(message))))
            await writer.drain()

    async def _answer(self, message: bytes) -> bytes:
        kind = message[:1]
        if kind == _LIST:
            keys = self._keys()
            listed = (ssh.string(key) + ssh.string(f"adkg:{keys[key]}".encode()) for key in keys)
            return _LISTED + len(keys).to_bytes(4) + b"".join(listed)
        if kind == _SIGN:
            try:
                return _SIGNED + ssh.string(ssh.blob(await self._sign(ssh.Reader(message[1:]))))
            except (AdkgError, InvalidData) as error:
                log.warning(f"The SSH agent refuses to sign: {error}")  # Its client sees no cause.
        return _FAILURE

    async def _sign(self, reader: ssh.Reader) -> bytes:
        name = self._keys().get(reader.string())
        data = reader.string()
        reader.number(4)  # The flags, which are all for RSA.
        reader.end()
        if name is None:
            raise UsageError("it has no such key.")
        desk = self._desk
        claim = desk.ask(SSH_AGENT, *desk.find(name), None, Request.of(data))
        return (await desk.outcome_of(claim)).signature_or_raise()

    def _keys(self) -> dict[bytes, str]:
        """Each one's name, by its blob."""
        served = (circle.key for circle in self._desk.circles.values())
        return {
            ssh.blob(key.open(number).record.public_key): key.full_name(number)
            for key in served
            if key.record.curve == ssh.CURVE
            for number in range(1, min(key.record.count, MOST_OF_A_SET) + 1)
        }


@asynccontextmanager
async def serving(path: Path, desk: Desk) -> AsyncIterator[None]:
    listening = _bind(path)
    connections = Connections(Agent(desk).serve, MOST_CONNECTIONS)
    server = await asyncio.start_unix_server(connections.accept, sock=listening)
    try:
        yield
    finally:
        server.close()
        await connections.close()
        path.unlink(missing_ok=True)


def _bind(path: Path) -> socket.socket:
    """Only this user may connect. A socket that a crash has left is replaced, and nothing else."""
    listening = socket.socket(socket.AF_UNIX)
    try:
        if path.is_socket():
            with socket.socket(socket.AF_UNIX) as probe, suppress(FileNotFoundError):
                probe.setblocking(False)  # Or a listener that is stuck would hold this up.
                try:
                    probe.connect(os.fspath(path))
                except ConnectionRefusedError:
                    path.unlink()
        listening.bind(os.fspath(path))
        path.chmod(0o600)  # Nobody can connect until it listens.
    except OSError as error:
        listening.close()
        cause = "something is there already" if os.path.lexists(path) else error.strerror or error
        raise UsageError(
            Option("ssh_agent"), f" {path}: {cause}. Give a short, new path in a folder of yours."
        ) from None
    return listening
