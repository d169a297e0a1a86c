"""What tables of sessions say to each other over a link.

A *run* is one opening of a session at one member, and has a random number. Each side numbers the
frames that it sends in its run from zero.
"""

from collections.abc import Hashable
from typing import Annotated, Protocol

from msgspec import Meta, MsgspecError, Struct, msgpack

from adkg.crypto import InvalidData

WIRE_VERSION = 2

MAX_ASKED = 1024
"""Frames that one AGAIN can name."""

_Sid = Annotated[bytes, Meta(min_length=32, max_length=32)]
_Number = Annotated[int, Meta(ge=0, lt=1 << 48)]


class _Packet(Struct, array_like=True, forbid_unknown_fields=True, gc=False):
    pass


class Open(_Packet, tag=1):
    """The sender has this session open, and says from where it wants the recipient's frames."""

    sid: _Sid
    handle: _Number
    """Stands for `sid` in the frames that come back over the same connection."""
    run: _Number
    call: _Number
    """0 in an answer. Otherwise it asks for one, and counts the sender's cuts from 1."""
    heard_run: _Number
    position: _Number
    """The first frame of `heard_run` that the sender lacks. Of any other run it lacks all."""
    is_check: bool
    """The sender only wants to know who is there, and takes no part."""


class Close(_Packet, tag=2):
    sid: _Sid
    run: _Number


class Frame(_Packet, tag=3):
    session: _Number | _Sid
    run: _Number
    number: _Number
    body: bytes


class Piece(_Packet, tag=4):
    """Part of a frame that is too long for one packet. Its pieces come in order."""

    session: _Number | _Sid
    run: _Number
    number: _Number
    body: bytes
    offset: _Number
    frame_size: _Number


class Again(_Packet, tag=5):
    """Asks for these frames again, and perhaps for all from one number onwards."""

    sid: _Sid
    numbers: Annotated[list[_Number], Meta(max_length=MAX_ASKED)]
    onwards: _Number | None


class Differs(_Packet, tag=6):
    """The sender waits for the recipient in other sessions than the one that was offered."""

    summaries: Annotated[dict[str, bytes], Meta(max_length=8)]
    """By the kind of session."""
    wants_reply: bool


class Note(_Packet, tag=7):
    """Unlike a frame it is not kept for resending. See `notes.py`."""

    session: _Number | _Sid
    body: bytes


Packet = Open | Close | Frame | Piece | Again | Differs | Note

encode = msgpack.Encoder().encode
_decoder: msgpack.Decoder[Packet] = msgpack.Decoder(Packet)


def decode(data: bytes | memoryview) -> Packet:
    try:
        return _decoder.decode(data)
    except (MsgspecError, UnicodeDecodeError, RecursionError):
        raise InvalidData("a packet does not decode") from None


class Link(Protocol):
    """One way to one peer. It authenticates the peer, and keeps no history."""

    peer: Hashable
    """An identity key, or a member's number on an application's transport."""
    is_connection: bool
    """Whether packets arrive once and in order, until the link goes down."""
    max_body: int | None
    """The most of a frame that one packet can carry."""
    is_congested: bool
    """Nothing more should be sent until the link tells its table that it has drained."""

    def send(self, packet: Packet) -> None: ...


def other_version(version: int) -> str:
    whose = "Its" if version < WIRE_VERSION else "This"
    return (
        f"it speaks wire version {version}, and this node version {WIRE_VERSION}. {whose} operator "
        "must upgrade adkg"
    )
