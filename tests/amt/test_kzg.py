from random import Random

import pytest

from adkg import amt
from adkg.crypto import multi_exp
from adkg.errors import AdkgError, UsageError
from tests.amt.support import SECRET, Q, parameters, powers_in_g1

IDENTITY = b"\xc0" + bytes(47)


def public_sum(made, coefficients):
    terms = zip((c.to_bytes(32) for c in coefficients), powers_in_g1(made), strict=False)
    return multi_exp("bls12-381", list(terms))


@pytest.mark.parametrize("length", [0, 1, 2, 15, 16, 17, 255, 256, 257, 511, 512, 513])
def test_the_constant_time_commitment_is_the_plain_sum(length):
    made, random = parameters(513), Random(length)
    mixed = [random.choice([0, 1, Q - 1, random.randrange(Q)]) for _ in range(length)]
    for coefficients in ([0] * length, [1] * length, [Q - 1] * length, mixed):
        assert amt.Polynomial(made, coefficients).commitment == public_sum(made, coefficients)


@pytest.mark.slow
def test_a_commitment_beyond_the_tables_that_are_kept():
    made, random = amt.Parameters.create(32768 + 257), Random(0)
    coefficients = [random.randrange(Q) for _ in range(made.t)]
    assert amt.Polynomial(made, coefficients).commitment == public_sum(made, coefficients)


@pytest.mark.parametrize("coefficients", [[], [0], [7], [7, 1], [3, 0, 0, 0, Q - 1]], ids=len)
@pytest.mark.parametrize("points", [[0], [Q - 1, 1], [5, 0, 9, 2]], ids=len)
def test_proofs_verify(coefficients, points):
    polynomial = amt.Polynomial(parameters(5), coefficients)
    values, proof = polynomial.prove(*points)
    assert values == {x: sum(c * x**i for i, c in enumerate(coefficients)) % Q for x in points}
    amt.verify_values(parameters(5), polynomial.commitment, values, proof)


@pytest.mark.parametrize("points", [[3], [3, 4, 5]], ids=len)
def test_forgeries_are_refused(points):
    made = parameters(5)
    polynomial, other = amt.Polynomial(made), amt.Polynomial(made)
    commitment, (values, proof) = polynomial.commitment, polynomial.prove(*points)
    forgeries = [
        (made, commitment, values | {3: values[3] + 1}, proof),
        (made, commitment, {x + 1: y for x, y in values.items()}, proof),
        (made, commitment, values | polynomial.prove(9)[0], proof),
        (made, other.commitment, values, proof),
        (made, IDENTITY, values, IDENTITY),
        (made.contribute(), commitment, values, proof),
    ]
    proofs = (other.prove(*points)[1], IDENTITY, b"", proof + b"\0", b"\x80" + bytes(47))
    for forgery in forgeries + [(made, commitment, values, wrong) for wrong in proofs]:
        with pytest.raises(AdkgError, match="not proved"):
            amt.verify_values(*forgery)


@pytest.mark.parametrize("points", [[], [1, 1], [1, Q + 1], [1, 2, 3, 4, 5]])
def test_points_must_be_few_and_distinct(points):
    with pytest.raises(UsageError, match="1 to 4 distinct points"):
        amt.Polynomial(parameters(5)).prove(*points)


@pytest.mark.parametrize("coefficients", [[SECRET] * 6, [str(SECRET)]], ids=["degree", "type"])
def test_wrong_coefficients_are_refused_and_not_quoted(coefficients):
    with pytest.raises(UsageError) as caught:
        amt.Polynomial(parameters(5), coefficients)
    assert str(SECRET) not in str(caught.value)
