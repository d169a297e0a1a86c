"""The linear map from T's secrets to the keys' coefficients: M.2, H.1 and K.4."""

from .ceremony import Ceremony
from .polynomials import Value, combine, evaluate, weights_at

Term = tuple[int, int, int]
"""A weight, a dealing, and which of its secrets."""


def terms(c: Ceremony, T: list[int], b: int, i: int) -> list[Term]:
    """What adds up to coefficient i of key b's polynomial, with b from 0."""
    if i == 0 and c.file.operation == "refresh":
        return [(0, T[0], 0)]
    if i == 0 and c.file.operation == "reshare":
        holders = [d for d in T if d > c.n]
        weights = weights_at(0, [c.old_point(d - c.n) for d in holders], c.q)
        return [(weight, d, b) for weight, d in zip(weights, holders, strict=True)]
    s, r = divmod(i * c.B + b, c.n - 2 * c.t)
    return [(pow(c.point(d), r, c.q), d, s) for d in T if d <= c.n]


def extract(c: Ceremony, shares: dict[int, list[Value]], x: int) -> list[Value]:
    """z_1(x), z'_1(x), z_2(x), ... from each dealing in T's share at 0.

    From member i's shares instead, it is member i's shares of those.
    """
    values = []
    for b in range(c.B):
        rows = [terms(c, sorted(shares), b, i) for i in range(c.k)]
        for place in (0, 1):
            coefficients = [
                combine([w for w, _, _ in row], [shares[d][2 * s + place] for _, d, s in row], c.q)
                for row in rows
            ]
            values.append(evaluate(coefficients, x, c.q))
    return values
