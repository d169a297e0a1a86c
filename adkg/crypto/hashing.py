"""Labelled hashing of public data."""

from hashlib import sha256


def digest(label: str, *fields: bytes | str | int) -> bytes:
    """SHA-256 of `adkg-v1`, the label and the fields, each after its 8-byte big-endian length.

    Text is UTF-8, and a number is 8 bytes, big-endian.
    """
    state = sha256()
    for field in ("adkg-v1", label, *fields):
        if isinstance(field, int):
            field = field.to_bytes(8)
        elif isinstance(field, str):
            field = field.encode()
        state.update(len(field).to_bytes(8))
        state.update(field)
    return state.digest()
