"""The pairing equations as the paper writes them, by py_ecc."""

from functools import reduce

import pytest
from py_ecc.bls.g2_primitives import pubkey_to_G1, signature_to_G2
from py_ecc.optimized_bls12_381 import (
    FQ12,
    G1,
    G2,
    add,
    eq,
    final_exponentiate,
    multiply,
    neg,
    pairing,
)

from adkg import amt
from tests.amt.support import Q, generate, parameters, pieces, point, powers_in_g1, share

T, N = 4, 7


@pytest.fixture(scope="module")
def in_g1():
    return list(map(pubkey_to_G1, powers_in_g1(parameters(T))))


@pytest.fixture(scope="module")
def in_g2():
    return list(map(signature_to_G2, pieces(parameters(T).to_bytes()[-96 * T :], 96)))


def at_tau(coefficients, powers):
    return reduce(add, (multiply(p, c % Q) for c, p in zip(coefficients, powers, strict=False)))


def balances(left, pairs):
    """e(left, g2) is the product of the pairs' pairings."""
    loops = (pairing(q, p, final_exponentiate=False) for p, q in [(neg(left), G2), *pairs])
    return final_exponentiate(reduce(FQ12.__mul__, loops)) == FQ12.one()


def path_holds(sharing, member, in_g2):
    revealed, x = sharing.reveal(), point(member, N)
    value, path = int.from_bytes(revealed[:32]), map(pubkey_to_G1, pieces(revealed[32:], 48))
    vanishing = [at_tau([-x, 1], in_g2), at_tau([-x * x, 0, 1], in_g2)]
    left = add(pubkey_to_G1(sharing.commitment), neg(multiply(G1, value)))
    return balances(left, zip(path, vanishing, strict=True))


@pytest.mark.slow
def test_the_parameters_are_powers_of_one_tau(in_g1, in_g2):
    weights = [0x9E3779B9, 0x7F4A7C15, 0xF39CC061]
    assert eq(in_g1[0], G1)
    assert eq(in_g2[0], G2)
    assert balances(at_tau(weights, in_g1[1:]), [(at_tau(weights, in_g1), in_g2[1])])
    assert balances(at_tau(weights, in_g1[1:]), [(G1, at_tau(weights, in_g2[1:]))])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("values", "remainder", "vanishing"),
    [({2: 49}, [49], [-2, 1]), ({1: 10, 2: 49}, [-29, 39], [2, -3, 1])],
    ids=["single", "batch"],
)
def test_a_kzg_proof(in_g1, in_g2, values, remainder, vanishing):
    polynomial = amt.Polynomial(parameters(T), [1, 2, 3, 4])
    commitment, (found, proof) = pubkey_to_G1(polynomial.commitment), polynomial.prove(*values)
    assert found == values
    assert eq(commitment, at_tau([1, 2, 3, 4], in_g1))
    left = add(commitment, neg(at_tau(remainder, in_g1)))
    assert balances(left, [(pubkey_to_G1(proof), at_tau(vanishing, in_g2))])


def test_a_path(in_g2):
    assert path_holds(share(T, N)[6], 6, in_g2)


@pytest.mark.slow
def test_a_sum_of_paths_holds_for_its_member_alone(in_g2):
    sharing = generate(T, N)[4].sharing
    assert path_holds(sharing, 4, in_g2)
    assert not path_holds(sharing, 3, in_g2)
