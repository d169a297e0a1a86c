"""One TCP connection: a preamble, the Noise XK handshake, and then sealed frames.

    dialler:  "adkg", wire version, its index;  Noise 1 (its greeting)
    listener: "adkg", wire version, its index;  Noise 2 (its greeting)
    dialler:                                    Noise 3

A greeting is a purpose byte and the ceremony's fingerprint. If the fingerprints differ, messages 2
and 3 also carry summaries, so that both operators learn what differs. The preamble is not
authenticated, and serves only for diagnosis. There is no other mode to fall back to.
"""

import asyncio
import socket
import struct
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Protocol, cast

from msgspec import Struct

from adkg.crypto import Handshake, InvalidData, Secret, Stream
from adkg.net.address import origin_of

WIRE_VERSION = 1

MAX_HANDSHAKE = 8192
"""The longest handshake message: all that a stranger can make a connection hold."""

SILENT_BEATS = 6
"""A link is given up after this many beats without a whole frame."""

_BEAT_ALLOWANCE = 64
_MAGIC = b"adkg"
_PREAMBLE = struct.Struct(">4sHH")
_RUN, _CHECK = b"r", b"c"
_READ_SLACK = 1 << 19
"""More than the event loop reads at once, so that a peer's budget runs out before this bound."""

_SOCKET_OPTIONS = {"TCP_KEEPIDLE": 10, "TCP_KEEPINTVL": 5, "TCP_USER_TIMEOUT": 20_000}
"""Notice within about 20 seconds that the other end has vanished."""


class Roster(Struct, frozen=True):
    """What a member needs to recognise the others."""

    me: int
    identity: Secret
    identity_keys: Sequence[bytes]
    """Empty for a number that nobody may connect under."""
    fingerprint: bytes
    summary: Callable[[], bytes]
    explain: Callable[[bytes], str]
    """Says how another member's summary differs from ours."""
    budget: int
    """The most that a member may send over one connection."""
    only_checking: bool = False


class Owner(Protocol):
    def accepted(self, connection: "Connection") -> None: ...
    def established(self, connection: "Connection") -> None: ...
    def received(self, peer: int, frames: list[bytes]) -> None: ...
    def flooded(self, peer: int) -> None: ...
    def closed(self, connection: "Connection") -> None: ...


class _Refusal(Exception):
    """Why a connection cannot become a link, in words for the operator."""


class Connection(asyncio.Protocol):
    """`peer` is the member dialled; for a listener, whom the other end claims or proves to be."""

    def __init__(self, roster: Roster, owner: Owner, peer: int | None = None) -> None:
        self.peer, self.dialled = peer or 0, peer is not None
        self.host = ""
        self.problem: str | None = None
        self.was_refused = False
        """Whether the problem is a mismatch that was identified, and not a mere failure."""
        self.stage = 0
        """How many handshake messages have been read."""
        self.is_link = False
        """Whether both ends are running the ceremony, and not just checking."""
        self.bytes_sent = self.frames_sent = 0
        self.gone: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._roster, self._owner = roster, owner
        self._unread = b""
        self._preamble_read = False
        self._greeting = b""
        self._stream: Stream | None = None
        self._allowance = roster.budget
        self._silent_beats, self._has_spoken, self._is_watched = 0, False, False

    @property
    def is_established(self) -> bool:
        return self._stream is not None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        if self.dialled:
            self._start(self._roster.identity_keys[self.peer - 1])
            self._write(self._preamble() + self._noise(self._own_greeting()))
        else:
            self.host = origin_of((transport.get_extra_info("peername") or [""])[0])
            self._owner.accepted(self)

    def data_received(self, data: bytes) -> None:
        try:
            if self._transport.is_closing():
                return
            if self._stream is None:
                data = self._shake(self._unread + data)
            if self._stream is not None and self.is_link:
                frames = self._stream.open(data)
                self._allowance -= len(data)
                if self._allowance < 0:
                    self._owner.flooded(self.peer)
                elif frames:
                    self._silent_beats = 0
                    self._owner.received(self.peer, [frame for frame in frames if frame])
        except _Refusal as refusal:
            self.problem, self.was_refused = str(refusal), True
            self._transport.close()
        except InvalidData as error:
            self.problem = f"the connection failed: {error}"
            self.abort()

    def connection_lost(self, exc: Exception | None) -> None:
        if self.dialled and self._stream is None and not self.problem:
            self.was_refused = self._preamble_read
            self.problem = (
                "the node there does not hold this member's identity key. Check the address"
                if self._preamble_read
                else "the connection closed before the handshake. Is adkg listening there?"
            )
        self._owner.closed(self)
        if not self.gone.done():
            self.gone.set_result(None)

    def send(self, frame: bytes) -> None:
        assert self._stream is not None
        self.frames_sent += 1
        self._has_spoken = True
        self._write(self._stream.seal(frame))

    def beat(self) -> None:
        """Send an empty frame on an idle link, and close one on which no frame arrives.

        TCP notices neither a stuck proxy nor a damaged length, whose rest would never come. Beats
        are counted, and not seconds, so a member that was itself paused drops nobody.
        """
        assert self._stream is not None
        if not self._is_watched:
            self._watch_socket()
        self._allowance += _BEAT_ALLOWANCE
        self._silent_beats += 1
        if self._silent_beats > SILENT_BEATS:
            self.problem = "the link has gone silent"
            self.abort()
        elif not self._has_spoken:
            self._write(self._stream.seal(b""))
        self._has_spoken = False

    def finish(self) -> None:
        """Close after all that was sent. A plain close could reset, and lose the last frames."""
        if not self._transport.is_closing():
            with suppress(OSError):
                self._transport.write_eof()

    def abort(self) -> None:
        self._transport.abort()

    def _watch_socket(self) -> None:
        """Left until the first beat, which most links do not live to see."""
        self._is_watched = True
        if sock := self._transport.get_extra_info("socket"):
            with suppress(OSError):  # It may have closed already.
                sock.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
                for name, value in _SOCKET_OPTIONS.items():
                    if hasattr(socket, name):
                        sock.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)

    def _write(self, data: bytes) -> None:
        if not self._transport.is_closing():
            self.bytes_sent += len(data)
            self._transport.write(data)

    def _shake(self, data: bytes) -> bytes:
        """Take the handshake as far as `data` allows, and return what follows it."""
        if not self._preamble_read and len(data) >= _PREAMBLE.size:
            self._read_preamble(*_PREAMBLE.unpack_from(data))
            data = data[_PREAMBLE.size :]
        while self._preamble_read and self._stream is None and len(data) >= 2:
            end = 2 + int.from_bytes(data[:2])
            if end > MAX_HANDSHAKE:
                raise InvalidData("a handshake message is too large")
            if len(data) < end:
                break
            message, data = data[2:end], data[end:]
            self._read_noise(message)
        self._unread = b"" if self._stream else data
        return data

    def _read_preamble(self, magic: bytes, version: int, index: int) -> None:
        if magic != _MAGIC:
            raise _Refusal("something other than adkg answers there. Check the address")
        self._preamble_read = True
        if not self.dialled:
            self.peer = index if 1 <= index <= len(self._roster.identity_keys) else 0
        if version != WIRE_VERSION:
            if not self.dialled:
                self._write(self._preamble())
            raise _Refusal(
                f"it speaks wire version {version}, and this node version {WIRE_VERSION}. "
                f"{'Its' if version < WIRE_VERSION else 'This'} operator must upgrade adkg"
            )

    def _read_noise(self, message: bytes) -> None:
        if self.dialled:
            payload = self._handshake.read(message)
            self._greeting, summary = payload[:33], payload[33:]
            self._write(self._noise(self._summary_if_needed()))
        elif self.stage == 0:
            self._start(None)
            try:
                self._greeting = self._handshake.read(message)
            except InvalidData:
                self._write(self._preamble())
                raise _Refusal("it dialled this address, but expects another member here") from None
            self.stage = 1
            reply = self._noise(self._own_greeting() + self._summary_if_needed())
            self._write(self._preamble() + reply)
            return
        else:
            summary = self._handshake.read(message)
        self._establish(summary)

    def _establish(self, summary: bytes) -> None:
        roster = self._roster
        keys, candidates = roster.identity_keys, range(1, len(roster.identity_keys) + 1)
        # The claimed index is only a hint: under another ceremony file it may be another.
        listed = (j for j in (self.peer, *candidates) if j and keys[j - 1])
        proved = (j for j in listed if self._handshake.is_with(keys[j - 1]))
        peer = next(proved, roster.me)
        if peer == roster.me:
            raise _Refusal("the node that claims to be it has an identity key of no other member")
        self.peer = peer
        if self._greeting[1:] != roster.fingerprint:
            raise _Refusal(roster.explain(summary))
        self._stream = self._handshake.finish(keys[peer - 1], roster.budget + _READ_SLACK)
        self.is_link = self._greeting[:1] == _RUN and not roster.only_checking
        if not self.is_link:
            self._transport.close()
        self._owner.established(self)

    def _start(self, expected: bytes | None) -> None:
        prologue = _MAGIC + WIRE_VERSION.to_bytes(2)
        self._handshake = Handshake(self._roster.identity, expected, prologue)

    def _preamble(self) -> bytes:
        return _PREAMBLE.pack(_MAGIC, WIRE_VERSION, self._roster.me)

    def _own_greeting(self) -> bytes:
        return (_CHECK if self._roster.only_checking else _RUN) + self._roster.fingerprint

    def _summary_if_needed(self) -> bytes:
        return b"" if self._greeting[1:] == self._roster.fingerprint else self._roster.summary()

    def _noise(self, payload: bytes) -> bytes:
        message = self._handshake.write(payload)
        return len(message).to_bytes(2) + message
