"""The fields of a vector's file: "Vectors". Bytes are still hex here."""

from typing import Any, Literal, TypeVar

import msgspec

from .refusal import Refusal

T = TypeVar("T")


class Table(msgspec.Struct, forbid_unknown_fields=True):
    """A field that the checker does not know is one that it cannot have checked."""


class Card(Table):
    index: int
    name: str
    identity_key: str
    encryption_key: str
    address: str | None = None
    signature: str | None = None


class PreviousKeys(Table):
    points: str


class CeremonyFile(Table):
    format: Literal["adkg-ceremony"]
    version: int
    id: str
    curve: Literal["ristretto255", "ed25519", "secp256k1", "bls12-381", "bls12-381-g2"]
    faults: int
    threshold: int
    key: str
    members: list[Card]
    test: bool = False
    operation: Literal["keygen", "refresh", "reshare"] = "keygen"
    domain: Literal["integers", "roots-of-unity"] = "integers"
    coin: Literal["aggregated"] | None = None
    dispersal: bool = False
    sole_successor: bool = False
    count: int = 1
    epoch: int = 0
    absent: list[int] = msgspec.field(default_factory=list)
    previous: str = ""
    previous_record: str = ""
    previous_keys: PreviousKeys | None = None


class Participant(Table):
    number: int
    identity_seed: str
    card_seed: str | None
    old_shares: list[str]


class Fault(Table):
    dealer: int
    victim: int
    spoils: Literal["ciphertext", "leaf"]
    withholds: list[Literal["PROPOSE", "PIECE"]]


class Entry(Table):
    sender: int = msgspec.field(name="from")
    to: list[int]
    kind: str
    encoded: str = msgspec.field(name="bytes")


class Toss(Table):
    instance: int
    round: int
    value: str
    bit: int


class Vector(Table):
    format: Literal["adkg-vector"]
    version: Literal[1]
    ceremony: CeremonyFile
    h: str
    participants: list[Participant]
    fault: Fault | None
    messages: list[Entry]
    coins: list[Toss]
    record: dict[str, Any]
    shares: dict[int, list[str]]


def parse(text: bytes) -> Vector:
    return parse_as(Vector, text)


def parse_as(kind: type[T], text: bytes | str) -> T:
    try:
        return msgspec.json.decode(text, type=kind)
    except msgspec.DecodeError as error:
        raise Refusal(f"malformed {kind.__name__}: {error}") from error


def unhex(text: str) -> bytes:
    try:
        return bytes.fromhex(text)
    except ValueError as error:
        raise Refusal(f"not hex: {text[:16]}") from error
