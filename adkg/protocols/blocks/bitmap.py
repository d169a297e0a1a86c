"""Sets of members or instances as bitmaps. Number 1 is the lowest bit of the first byte."""

from collections.abc import Iterable, Iterator
from itertools import compress
from typing import TypeVar

from adkg.crypto import InvalidData

T = TypeVar("T")

_DIGITS_TO_FLAGS = bytes.maketrans(b"01", b"\0\1")


def size(count: int) -> int:
    return (count + 7) // 8


def pack(members: Iterable[int], count: int) -> bytes:
    return of_mask(mask_of(members), count)


def mask_of(members: Iterable[int]) -> int:
    """A *mask* is a bitmap as a number."""
    mask = 0
    for member in members:
        mask |= 1 << (member - 1)
    return mask


def of_mask(mask: int, count: int) -> bytes:
    return mask.to_bytes(size(count), "little")


def checked_mask(bitmap: bytes, count: int) -> int:
    mask = int.from_bytes(bitmap, "little")
    if len(bitmap) != size(count) or mask >> count:
        raise InvalidData("a bitmap has the wrong length, or spare bits set")
    return mask


def select(items: Iterable[T], mask: int) -> Iterator[T]:
    """The items whose numbers are in the mask."""
    return compress(items, f"{mask:b}".encode()[::-1].translate(_DIGITS_TO_FLAGS))


def unpack(bitmap: bytes) -> list[int]:
    return list(select(range(1, 8 * len(bitmap) + 1), int.from_bytes(bitmap, "little")))


def union(first: bytes, second: bytes) -> bytes:
    mask = int.from_bytes(first, "little") | int.from_bytes(second, "little")
    return mask.to_bytes(max(len(first), len(second)), "little")
