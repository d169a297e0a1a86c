"""Linear forms in unknown scalars, and the span of those that somebody knows."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Form:
    """A coefficient for each unknown.

    An unknown is named by its true value. So a pad that served twice would be one unknown, whatever
    the docs say of its inputs.
    """

    terms: dict[int, int]

    @staticmethod
    def unknown(value: int) -> Form:
        return Form({value: 1})

    def value(self, q: int) -> int:
        return sum(unknown * coefficient for unknown, coefficient in self.terms.items()) % q

    def __add__(self, other: Form) -> Form:
        terms = dict(self.terms)
        for unknown, coefficient in other.terms.items():
            terms[unknown] = terms.get(unknown, 0) + coefficient
        return Form(terms)

    def __sub__(self, other: Form) -> Form:
        return self + other * -1

    def __mul__(self, factor: int) -> Form:
        return Form({unknown: c * factor for unknown, c in self.terms.items()})

    def __mod__(self, q: int) -> Form:
        return Form({unknown: c % q for unknown, c in self.terms.items() if c % q})


class Span:
    """Gaussian elimination modulo q. Each row has 1 at its pivot, which is its greatest unknown."""

    def __init__(self, q: int) -> None:
        self.q = q
        self.rows: dict[int, Form] = {}

    def including(self, forms: Iterable[Form]) -> Span:
        span = Span(self.q)
        span.rows = dict(self.rows)
        for form in forms:
            form %= self.q
            while form.terms:
                pivot = max(form.terms)
                if pivot not in span.rows:
                    span.rows[pivot] = form * pow(form.terms[pivot], -1, self.q) % self.q
                    break
                form = (form + span.rows[pivot] * -form.terms[pivot]) % self.q
        return span

    def freedom(self, forms: Iterable[Form]) -> int:
        """How many dimensions of these forms the span leaves open."""
        return len(self.including(forms).rows) - len(self.rows)
