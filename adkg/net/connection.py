"""One TCP connection: a handshake, and then sealed packets. It knows no session."""

import asyncio
import socket
from collections import deque
from collections.abc import Hashable
from contextlib import suppress
from typing import Protocol, cast

from adkg.crypto import InvalidData, Secret, Stream
from adkg.net import packets
from adkg.net.address import origin_of
from adkg.net.handshake import MAX_PACKET, Greeting, Refusal
from adkg.net.packets import Packet

SILENT_BEATS = 6
"""A link is given up after this many beats without a whole packet."""

_PIECE_HEADER = 96
_MOST_GATHERED = 1 << 14
_SOCKET_OPTIONS = {"TCP_KEEPIDLE": 10, "TCP_KEEPINTVL": 5, "TCP_USER_TIMEOUT": 20_000}
"""Notice within about 20 seconds that the other end has vanished."""


class Owner(Protocol):
    def accepted(self, connection: "Connection") -> None: ...
    def established(self, connection: "Connection") -> None: ...
    def readable(self, connection: "Connection", data: bytes) -> None: ...
    def drained(self, connection: "Connection") -> None: ...
    def closed(self, connection: "Connection") -> None: ...


class Connection(asyncio.Protocol):
    is_connection = True
    max_body: int | None = MAX_PACKET - _PIECE_HEADER

    def __init__(
        self, identity: Secret, owner: Owner, dialled: bytes | None = None, hint: int = 0
    ) -> None:
        """A dialler gives the identity key that it expects, and a hint at who it is itself."""
        self.greeting = Greeting(identity, self._write, dialled)
        self.peer: Hashable = dialled
        self.is_dialled = dialled is not None
        self.is_link = False
        """Whether it has been handed to the table of sessions."""
        self.is_congested = False
        self.gathers = False
        """Whether the packets of one turn of the event loop leave in one write."""
        self.unread = deque[Packet]()
        """Those that have arrived wait here while reading is paused."""
        self.origin = ""
        self.problem: str | None = None
        self.was_refused = False
        """Whether the problem is a mismatch that was identified, and not a mere failure."""
        self.bytes_sent = 0
        self.gone: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._owner = owner
        self._hint = hint
        self._stream: Stream | None = None
        self._gathered = bytearray()
        self._silent_beats = 0
        self._has_spoken = False
        self._is_watched = False
        self._is_finishing = False

    @property
    def is_writable(self) -> bool:
        return not (self._transport.is_closing() or self._is_finishing)

    # What the event loop reports.

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        if self.is_dialled:
            self.greeting.begin(self._hint)
        else:
            self.origin = origin_of((transport.get_extra_info("peername") or [""])[0])
            self._owner.accepted(self)

    def data_received(self, data: bytes) -> None:
        try:
            if self._stream is None and not self._transport.is_closing():
                data = self._shake(data)
            if self.is_link and (data or self.unread) and not self._transport.is_closing():
                self._owner.readable(self, data)
        except Refusal as refusal:
            self.refuse(str(refusal))
        except InvalidData as error:
            self.problem = f"the connection failed: {error}"
            self.abort()

    def pause_writing(self) -> None:
        self.is_congested = True

    def resume_writing(self) -> None:
        self.is_congested = False
        self._owner.drained(self)

    def connection_lost(self, exc: Exception | None) -> None:
        if self.is_dialled and self._stream is None and not self.problem:
            self.problem = (
                "the connection was cut during the handshake"
                if self.greeting.has_read_preamble
                else "the connection closed before the handshake. Is adkg listening there?"
            )
        self._owner.closed(self)
        if not self.gone.done():
            self.gone.set_result(None)

    # For its owner.

    def open(self, data: bytes) -> list[Packet]:
        """The packets that these bytes complete. An empty one is only a heartbeat."""
        assert self._stream is not None
        records = self._stream.open(data)
        if records:
            self._silent_beats = 0
        return [packets.decode(record) for record in records if record]

    def send(self, packet: Packet) -> None:
        assert self._stream is not None
        self._has_spoken = True
        sealed = self._stream.seal(packets.encode(packet))
        if not self.gathers:
            self._write(sealed)
            return
        if not self._gathered:
            asyncio.get_running_loop().call_soon(self._write_gathered)
        self._gathered += sealed
        if len(self._gathered) > _MOST_GATHERED:
            self._write_gathered()

    def beat(self) -> None:
        """Send an empty packet on an idle link, and close one on which no packet arrives.

        TCP notices neither a stuck proxy nor a damaged length, whose rest would never come. Beats
        are counted, and not seconds, so a member that was itself paused drops nobody.
        """
        assert self._stream is not None
        if not self._is_watched:
            self._watch_socket()
        self._silent_beats += 1
        if self._silent_beats > SILENT_BEATS:
            self.problem = "the link has gone silent"
            self.abort()
        elif not (self._has_spoken or self.is_congested):
            self._write_gathered()
            self._write(self._stream.seal(b""))
        self._has_spoken = False

    def pause_reading(self, seconds: float) -> None:
        def resume() -> None:
            if not self._transport.is_closing():
                self._transport.resume_reading()
                self.data_received(b"")

        if not self._transport.is_closing():
            self._transport.pause_reading()
            asyncio.get_running_loop().call_later(seconds, resume)

    def refuse(self, problem: str) -> None:
        self.problem = problem
        self.was_refused = True
        self._transport.close()

    def finish(self) -> None:
        """Close after all that was sent. A plain close could reset, and lose the last packets."""
        self._write_gathered()
        if self.is_writable:
            self._is_finishing = True
            with suppress(OSError):
                self._transport.write_eof()

    def abort(self) -> None:
        self._transport.abort()

    def _shake(self, data: bytes) -> bytes:
        rest = self.greeting.feed(data)
        if self.greeting.stream:
            self._stream = self.greeting.stream
            self.peer = self.greeting.peer
            self._owner.established(self)
        return rest

    def _watch_socket(self) -> None:
        """Left until the first beat, which most links do not live to see."""
        self._is_watched = True
        if sock := self._transport.get_extra_info("socket"):
            with suppress(OSError):  # It may have closed already.
                sock.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
                for name, value in _SOCKET_OPTIONS.items():
                    if hasattr(socket, name):
                        sock.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)

    def _write_gathered(self) -> None:
        if self._gathered:
            gathered, self._gathered = bytes(self._gathered), bytearray()
            self._write(gathered)

    def _write(self, data: bytes) -> None:
        if self.is_writable:
            self.bytes_sent += len(data)
            self._transport.write(data)
