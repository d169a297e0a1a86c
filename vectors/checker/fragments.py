"""Reed-Solomon fragments: "The fragment code"."""

from .groups import cut
from .polynomials import evaluate, interpolate

PRIME = 2**61 - 1


def _symbols(data: bytes, size: int) -> list[int]:
    return [int.from_bytes(part, "little") for part in cut(data, size)]


def fragment(data: bytes, t: int, member: int) -> bytes:
    values = (evaluate(_symbols(part, 7), member, PRIME) for part in cut(data, 7 * (t + 1)))
    return b"".join(value.to_bytes(8, "little") for value in values)


def decode(fragments: dict[int, bytes], size: int) -> bytes:
    """The data of t + 1 members' fragments."""
    columns = zip(*(_symbols(part, 8) for part in fragments.values()), strict=True)
    polynomials = [interpolate(dict(zip(fragments, c, strict=True)), PRIME) for c in columns]
    return b"".join(s.to_bytes(8, "little")[:7] for p in polynomials for s in p)[:size]
