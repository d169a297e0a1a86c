"""Polynomials modulo a prime, constant term first, whose coefficients are scalars or forms."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import TypeVar

from .forms import Form

Value = TypeVar("Value", int, Form)


def combine(weights: Iterable[int], values: Sequence[Value], q: int) -> Value:
    total = values[0] * 0
    for weight, value in zip(weights, values, strict=True):
        total = total + value * weight
    return total % q


def powers(x: int, count: int, q: int) -> list[int]:
    return [pow(x, i, q) for i in range(count)]


def evaluate(polynomial: Sequence[Value], x: int, q: int) -> Value:
    return combine(powers(x, len(polynomial), q), polynomial, q)


@cache
def lagrange_basis(xs: tuple[int, ...], q: int) -> list[list[int]]:
    """For each x, the polynomial that is 1 there and 0 at the others."""
    basis = []
    for x in xs:
        product = [1]
        for other in set(xs) - {x}:
            scale = pow(x - other, -1, q)
            pairs = zip([0, *product], [*product, 0], strict=True)
            product = [(shifted - other * same) * scale % q for shifted, same in pairs]
        basis.append(product)
    return basis


def weights_at(x: int, xs: Iterable[int], q: int) -> list[int]:
    return [evaluate(polynomial, x, q) for polynomial in lagrange_basis(tuple(xs), q)]


def interpolate(values: Mapping[int, Value], q: int) -> list[Value]:
    columns = zip(*lagrange_basis(tuple(values), q), strict=True)
    return [combine(column, list(values.values()), q) for column in columns]
