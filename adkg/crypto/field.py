"""Scalars as Python integers, for the values that users give and get."""

from collections.abc import Iterable
from typing import Literal

from adkg.crypto._native import largest_scalar
from adkg.errors import UsageError


class Field:
    def __init__(self, curve: str) -> None:
        largest, is_big = largest_scalar(curve)
        self._byte_order: Literal["big", "little"] = "big" if is_big else "little"
        self.order = int.from_bytes(largest, self._byte_order) + 1

    def encode(self, value: int) -> bytes:
        if not isinstance(value, int):  # The message must not quote what may be a secret.
            raise UsageError(f"values must be integers, not {type(value).__name__}. Convert them.")
        return (value % self.order).to_bytes(32, self._byte_order)

    def decode(self, scalars: Iterable[bytes]) -> list[int]:
        return [int.from_bytes(scalar, self._byte_order) for scalar in scalars]
