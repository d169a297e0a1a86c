"""Sets of numbers from 1: "Broadcasts and votes"."""

from collections.abc import Iterable

from .refusal import require


def write(numbers: Iterable[int], size: int) -> bytes:
    return sum(1 << (number - 1) for number in numbers).to_bytes((size + 7) // 8, "little")


def read(bitmap: bytes, size: int) -> list[int]:
    bits = int.from_bytes(bitmap, "little")
    numbers = [number for number in range(1, size + 1) if bits >> (number - 1) & 1]
    require(numbers and write(numbers, size) == bitmap, f"not a bitmap of some of {size} things")
    return numbers
