"""The outcome's digest, and a previous record: "Record" and "Key sets" in docs/formats.md."""

import msgspec

from . import bitmaps, merkle, signatures
from .groups import cut
from .hashes import H
from .refusal import require
from .vector import Card, CeremonyFile, parse_as, unhex


def dealers_bitmap(dealers: list[int], n: int) -> bytes:
    return bitmaps.write(dealers, max(n, *dealers))


def digest(sid: bytes, dealers: bytes, commitments_hash: bytes, rows: list[bytes]) -> bytes:
    points = rows[0]
    if len(rows) > 1:
        leaves = [merkle.leaf(b.to_bytes(8, "big") + row) for b, row in enumerate(rows, 1)]
        points = len(rows).to_bytes(8, "big") + merkle.Tree(leaves).root
    return H("outcome", sid, dealers, commitments_hash, points)


class PreviousRecord(msgspec.Struct):
    """What a refresh or a reshare needs of it."""

    curve: str
    n: int
    faults: int
    threshold: int
    domain: str
    epoch: int
    fingerprint: str
    public_key: str
    public_shares: list[str]
    dealers: list[int]
    commitments_hash: str
    members: list[Card]
    signatures: dict[int, str]
    endorsements: dict[int, str] = msgspec.field(default_factory=dict)


def read_previous(file: CeremonyFile) -> tuple[PreviousRecord, list[list[bytes]]]:
    """The record that the file names, and the row of each of its keys."""
    old = parse_as(PreviousRecord, file.previous_record)
    require((old.curve, old.epoch + 1) == (file.curve, file.epoch), "not the previous epoch")
    rows = [unhex(old.public_key + "".join(old.public_shares))]
    if file.previous_keys:
        first, rows = rows[0], cut(unhex(file.previous_keys.points), len(rows[0]))
        require(rows[:1] == [first], "previous_keys does not start with the record's key")
    require(len(rows) == file.count, "the number of keys has changed")

    dealers = dealers_bitmap(old.dealers + [old.n + i for i in old.endorsements], old.n)
    signed = digest(unhex(old.fingerprint), dealers, unhex(old.commitments_hash), rows)
    require(signed.hex() == file.previous, "previous is not the previous record's digest")
    signers = [card for card in old.members if card.index in old.signatures]
    require(len(signers) > old.faults, "the previous record has too few signatures")
    for card in signers:
        signature = unhex(old.signatures[card.index])
        signatures.verify(unhex(card.identity_key), signed, signature, "a previous signature")
    return old, [cut(row, len(row) // (old.n + 1)) for row in rows]
