"""The tags and fields of "Messages" in docs/formats.md. Only those of ceremonies decode."""

from dataclasses import dataclass
from typing import Generic, TypeVar

import msgspec

from .refusal import Refusal, require
from .vector import Entry, unhex


class Message(msgspec.Struct, array_like=True, forbid_unknown_fields=True, kw_only=True):
    topic: int
    """Being keyword-only, it comes after the fields of each kind."""


class Propose(Message, tag=1):
    payload: bytes


class Echo(Message, tag=2):
    instances: bytes
    digests: bytes


class Ready(Message, tag=3):
    instances: bytes
    digests: bytes


class Need(Message, tag=4):
    instance: int


class Yours(Message, tag=5):
    instance: int
    fragment: bytes


class Mine(Message, tag=6):
    instance: int
    fragment: bytes


class Complain(Message, tag=7):
    dealer: int
    proof: bytes


class Help(Message, tag=8):
    dealer: int
    ciphertext: bytes


class Vote(Message, tag=9):
    step: int
    round: int
    value: bytes
    instances: bytes


class CoinShare(Message, tag=10):
    instance: int
    round: int
    share: bytes


class Randex(Message, tag=11):
    ciphertext: bytes


class Key(Message, tag=12):
    claim: bytes


class Confirm(Message, tag=13):
    signature: bytes


class Done(Message, tag=14):
    digest: bytes


class Retire(Message, tag=15):
    pass


class Retired(Message, tag=16):
    pass


class Fetch(Message, tag=17):
    pass


class Outcome(Message, tag=18):
    dealers: bytes
    vectors: bytes
    points: bytes


class Handover(Message, tag=24):
    payload: bytes


class ShortEcho(Message, tag=33):
    instances: bytes
    hash: bytes


class ShortReady(Message, tag=34):
    instances: bytes
    hash: bytes


class Spell(Message, tag=35):
    is_ready: bool
    instances: bytes


class Piece(Message, tag=36):
    dealer: int
    piece: bytes


class Gather(Message, tag=37):
    dealer: int


class Fragment(Message, tag=38):
    dealer: int
    proof: bytes


class DispersedComplain(Message, tag=39):
    dealer: int
    proof: bytes
    ciphertext: bytes


class Denounce(Message, tag=40):
    dealer: int


class SetKey(Message, tag=41):
    claim: bytes


KINDS = {kind.__struct_config__.tag: kind for kind in Message.__subclasses__()}
_NAMES: dict[type[Message], str] = {
    CoinShare: "COIN",
    ShortEcho: "ECHO",
    ShortReady: "READY",
    DispersedComplain: "COMPLAIN",
    SetKey: "KEY",
}
M = TypeVar("M", bound=Message, covariant=True)


@dataclass(frozen=True)
class Sent(Generic[M]):
    sender: int
    to: list[int]
    message: M


def name(message: Message) -> str:
    return _NAMES.get(type(message), type(message).__name__.upper())


def read(entry: Entry) -> Sent[Message]:
    encoded = unhex(entry.encoded)
    try:
        fields = msgspec.msgpack.decode(encoded, type=list)
        require(fields and type(fields[0]) is int and fields[0] in KINDS, "unknown tag")
        message = msgspec.msgpack.decode(encoded, type=KINDS[fields[0]])
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise Refusal(f"malformed: {error}") from error
    require(msgspec.msgpack.encode(message) == encoded, "not in its shortest form")
    require(name(message) == entry.kind, f"its bytes are a {name(message)}")
    return Sent(entry.sender, entry.to, message)
