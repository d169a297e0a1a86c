"""Values in the JSON of Ethereum's tools. Each function raises InvalidData, with the place."""

import re
from typing import Any

from adkg.crypto import InvalidData

MAX_UINT64 = 2**64 - 1

_NUMBER = re.compile("[0-9]{1,20}")
_HEX = re.compile("(?:0[xX])?((?:[0-9a-fA-F]{2})*+)")


def field(table: object, name: str, place: str) -> Any:
    """Fields that nobody asks for are ignored, as clients add some."""
    if not isinstance(table, dict):
        raise InvalidData(f"{place} is not an object")
    if name not in table:
        raise InvalidData(f"{place} has no {name}")
    return table[name]


def number(value: object, place: str) -> int:
    if isinstance(value, str) and _NUMBER.fullmatch(value):
        value = int(value)
    if type(value) is not int or not 0 <= value <= MAX_UINT64:
        raise InvalidData(f"{place} is not a whole number below 2^64")
    return value


def hex_bytes(value: object, place: str, size: int | None = None) -> bytes:
    found = _HEX.fullmatch(value) if isinstance(value, str) else None
    if not found or size not in (None, len(found[1]) // 2):
        raise InvalidData(f"{place} is not {'' if size is None else f'{size} '}bytes in hex")
    return bytes.fromhex(found[1])


def items(value: object, place: str) -> list[Any]:
    if not isinstance(value, list):
        raise InvalidData(f"{place} is not a list")
    return value
