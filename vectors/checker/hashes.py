"""The labelled hashes: "Hashes". Those that give scalars or points are methods of a group."""

import hashlib

Field = bytes | str | int


def _framed(fields: tuple[Field, ...]) -> bytes:
    framed = b""
    for field in ("adkg-v1", *fields):
        if isinstance(field, int):
            field = field.to_bytes(8, "big")
        elif isinstance(field, str):
            field = field.encode()
        framed += len(field).to_bytes(8, "big") + field
    return framed


def sha256(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()


def H(*fields: Field) -> bytes:
    return sha256(_framed(fields))


def W(*fields: Field) -> bytes:
    return hashlib.sha512(_framed(fields)).digest()


def secret(*fields: Field) -> bytes:
    return W(*fields)[:32]
