"""The points in a record's file: those of a key, of one key of a set, or of a whole set."""

from typing import NamedTuple

from adkg.ceremony.files import FRESH_COPY, Fields, parse_hex
from adkg.ceremony.terms import Terms
from adkg.crypto import MerkleTree, point_size
from adkg.errors import UsageError
from adkg.protocols.dkg.key_table import KeyTable
from adkg.protocols.dkg.outcome import split_points

_OF_A_KEY = ("public_key", "public_shares")


class Position(NamedTuple):
    """Where a key is in its set."""

    number: int
    path: bytes
    """From its leaf to the root that the members have signed."""


ONLY_KEY = Position(1, b"")


def fields_of_points(fields: Fields) -> tuple[str, ...]:
    if "count" not in fields:
        return _OF_A_KEY
    return ("keys",) if "keys" in fields else ("number", "path", *_OF_A_KEY)


def read_points(fields: Fields, terms: Terms) -> tuple[list[bytes], Position, KeyTable | None]:
    """Of a whole set, the points and the position are the first key's."""
    if fields.integer("n") != len(terms.members):
        raise _disagreement(fields)
    if terms.count == 1:
        return _read_row(fields, terms), ONLY_KEY, None
    if "keys" in fields:
        table = _read_table(fields, terms)
        return split_points(table.row(1), terms.curve), Position(1, table.path(1)), table
    number = fields.integer("number")
    if not 1 <= number <= terms.count:
        raise UsageError(f"{fields.at('number')}: it must be from 1 to the count. {FRESH_COPY}")
    path = fields.hex("path", MerkleTree.path_size(terms.count))
    return _read_row(fields, terms), Position(number, path), None


def write_points(
    terms: Terms, points: list[bytes], position: Position, table: KeyTable | None
) -> dict[str, object]:
    if table:
        rows = (split_points(table.row(number), terms.curve) for number in table.numbers)
        return {"keys": [_write_row(row) for row in rows]}
    if terms.count == 1:
        return _write_row(points)
    return {"number": position.number, "path": position.path.hex(), **_write_row(points)}


def _read_table(fields: Fields, terms: Terms) -> KeyTable:
    keys = fields.items("keys")
    if len(keys) != terms.count:
        raise UsageError(
            f"{fields.at('keys')}: it has {len(keys)}, and the count is {terms.count}. {FRESH_COPY}"
        )
    rows = []
    for number, values in enumerate(keys, 1):
        key = Fields(values, fields.at(f"key {number}"))
        key.expect(_OF_A_KEY)
        rows.append(b"".join(_read_row(key, terms)))
    return KeyTable(b"".join(rows), terms.curve, len(terms.members))


def _read_row(fields: Fields, terms: Terms) -> list[bytes]:
    shares = fields.items("public_shares")
    if len(shares) != len(terms.members):
        raise _disagreement(fields)
    size = point_size(terms.curve)
    points = [fields.hex("public_key", size)]
    for index, share in enumerate(shares, 1):
        points.append(parse_hex(share, size, fields.at(f"public share {index}")))
    return points


def _write_row(points: list[bytes]) -> dict[str, object]:
    return {"public_key": points[0].hex(), "public_shares": [share.hex() for share in points[1:]]}


def _disagreement(fields: Fields) -> UsageError:
    return UsageError(
        f"{fields.place}: n, members and public_shares disagree on the number of members. "
        f"{FRESH_COPY}"
    )
