"""The four groups: "Groups". A point is always its encoding, and a scalar is an int."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from functools import cache, cached_property, reduce
from typing import Any, Literal

import rbcl  # type: ignore[import-untyped]
from ecdsa import curves, ellipticcurve  # type: ignore[import-untyped]
from py_arkworks_bls12381 import GT, G1Point, G2Point, Scalar

from . import rfc9380
from .hashes import Field, W, secret


class Group(ABC):
    q: int
    G: bytes
    identity: bytes
    cofactor = 1
    byte_order: Literal["little", "big"] = "big"

    @abstractmethod
    def curve(self, tag: bytes, message: bytes) -> bytes:
        """The suite's hash_to_curve."""

    @abstractmethod
    def plus(self, a: bytes, b: bytes) -> bytes:
        """Need not take the identity."""

    @abstractmethod
    def times(self, scalar: int, point: bytes) -> bytes:
        """Need not take the identity, or zero."""

    def hint(self, point: bytes) -> bytes:
        return b""

    @cached_property
    def H(self) -> bytes:
        return self.curve(b"adkg-v1-generator", b"H")

    def add(self, *points: bytes) -> bytes:
        return reduce(lambda a, b: _add(self, a, b), points, self.identity)

    def mul(self, scalar: int, point: bytes) -> bytes:
        return _mul(self, scalar % self.q, point)

    def combine(self, scalars: Iterable[int], points: Iterable[bytes]) -> bytes:
        return self.add(*(self.mul(s, p) for s, p in zip(scalars, points, strict=True)))

    def encode(self, *scalars: int) -> bytes:
        return b"".join((s % self.q).to_bytes(32, self.byte_order) for s in scalars)

    def decode(self, data: bytes) -> list[int]:
        """Does not reduce: the caller compares with q."""
        return [int.from_bytes(part, self.byte_order) for part in cut(data, 32)]

    def scalar(self, *fields: Field) -> int:
        return int.from_bytes(W(*fields), self.byte_order) % self.q

    def scalars(self, count: int, *fields: Field) -> list[int]:
        key = secret(*fields)
        return [self.scalar("expand", key, i) for i in range(count)]


def cut(data: bytes, size: int) -> list[bytes]:
    return [data[start : start + size] for start in range(0, len(data), size)]


@cache
def _add(group: Group, a: bytes, b: bytes) -> bytes:
    if group.identity in (a, b):
        return b if a == group.identity else a
    return group.plus(a, b)


@cache
def _mul(group: Group, scalar: int, point: bytes) -> bytes:
    return group.identity if scalar == 0 or point == group.identity else group.times(scalar, point)


class Ristretto255(Group):
    q = int(curves.Ed25519.order)
    G = bytes(rbcl.crypto_scalarmult_ristretto255_base((1).to_bytes(32, "little")))
    identity = bytes(32)
    byte_order = "little"

    def curve(self, tag: bytes, message: bytes) -> bytes:
        uniform = rfc9380.expand_message_xmd("sha512", message, tag, 64)
        return bytes(rbcl.crypto_core_ristretto255_from_hash(uniform))

    def plus(self, a: bytes, b: bytes) -> bytes:
        return bytes(rbcl.crypto_core_ristretto255_add(a, b))

    def times(self, scalar: int, point: bytes) -> bytes:
        return bytes(rbcl.crypto_scalarmult_ristretto255(self.encode(scalar), point))


class _EcdsaGroup(Group):
    """What the two curves of the library `ecdsa` have in common."""

    @abstractmethod
    def _read(self, point: bytes) -> Any: ...

    def _write(self, point: Any) -> bytes:
        if point == ellipticcurve.INFINITY:
            return self.identity
        return bytes(point.to_bytes("compressed"))

    def plus(self, a: bytes, b: bytes) -> bytes:
        return self._write(self._read(a) + self._read(b))

    def times(self, scalar: int, point: bytes) -> bytes:
        return self._write(self._read(point) * scalar)


class Ed25519(_EcdsaGroup):
    q = int(curves.Ed25519.order)
    G = bytes(curves.Ed25519.generator.to_bytes())
    identity = (1).to_bytes(32, "little")
    cofactor = 8
    byte_order = "little"

    def _read(self, point: bytes) -> Any:
        return ellipticcurve.PointEdwards.from_bytes(curves.Ed25519.curve, point)

    def curve(self, tag: bytes, message: bytes) -> bytes:
        elements = rfc9380.hash_to_field("sha512", message, tag, rfc9380.P_25519)
        a, b = (
            ellipticcurve.PointEdwards(curves.Ed25519.curve, x, y, 1, x * y)
            for x, y in map(rfc9380.map_to_edwards25519, elements)
        )
        return self._write((a + b) * self.cofactor)


class Secp256k1(_EcdsaGroup):
    q = int(curves.SECP256k1.order)
    G = bytes(curves.SECP256k1.generator.to_bytes("compressed"))
    identity = bytes(33)

    def _read(self, point: bytes) -> Any:
        return ellipticcurve.PointJacobi.from_bytes(curves.SECP256k1.curve, point)

    def curve(self, tag: bytes, message: bytes) -> bytes:
        elements = rfc9380.hash_to_field("sha256", message, tag, rfc9380.P_SECP256K1)
        a, b = (
            ellipticcurve.PointJacobi(curves.SECP256k1.curve, x, y, 1)
            for x, y in map(rfc9380.map_to_secp256k1, elements)
        )
        return self._write(a + b)


class Bls12381(Group):
    q = int(-Scalar(1)) + 1
    G = G1Point().to_compressed_bytes()
    identity = G1Point.identity().to_compressed_bytes()
    cofactor = 0xD201000000010001

    def curve(self, tag: bytes, message: bytes) -> bytes:
        return G1Point.hash_to_curve(message, tag).to_compressed_bytes()

    def plus(self, a: bytes, b: bytes) -> bytes:
        total = G1Point.from_compressed_bytes(a) + G1Point.from_compressed_bytes(b)
        return total.to_compressed_bytes()

    def times(self, scalar: int, point: bytes) -> bytes:
        return (G1Point.from_compressed_bytes(point) * Scalar(scalar)).to_compressed_bytes()

    def hint(self, point: bytes) -> bytes:
        return G1Point.from_compressed_bytes(point).to_xy_bytes_be()[48:]


def twin(scalar: int) -> bytes:
    """The scalar times the generator of BLS12-381's G2."""
    return (G2Point() * Scalar(scalar)).to_compressed_bytes()


def are_twins(in_g1: bytes, in_g2: bytes) -> bool:
    left = GT.pairing(G1Point.from_compressed_bytes(in_g1), G2Point())
    return left == GT.pairing(G1Point(), G2Point.from_compressed_bytes(in_g2))


RISTRETTO = Ristretto255()
_G1 = Bls12381()
WORKING_GROUPS: dict[str, Group] = {
    "ristretto255": RISTRETTO,
    "ed25519": Ed25519(),
    "secp256k1": Secp256k1(),
    "bls12-381": _G1,
    "bls12-381-g2": _G1,
}
