"""Signatures that are checked together get the verdicts that each would get alone."""

from random import Random

import pytest

import adkg
from adkg.crypto import BlsMessage, multi_exp
from adkg.protocols.signing import bls_checks

CURVE = "bls12-381"
ORDER = 0x73EDA753299D7D483339D80809A1D80553BDA402FFFE5BFEFFFFFFFF00000001


@pytest.fixture(scope="module")
def signed():
    made = adkg.simulate(4, curve=CURVE, count=7)
    pairs = []
    for b in range(1, 8):
        keys = [key.sibling(b) for key in made.keys.values()]
        partials = [adkg.partial_sign(key, b"m") for key in keys]
        record = keys[0].record
        pairs.append((record.shared_key(), adkg.combine(record, partials, b"m").value))
    return pairs


@pytest.mark.parametrize("seed", range(8))
def test_exactly_the_wrong_ones_are_found(signed, seed):
    random = Random(seed)
    wrong = sorted(random.sample(range(7), seed))
    identity = b"\xc0" + bytes(95)
    spoiled = [
        (key, random.choice([signed[b - 1][1], identity, b""]) if b in wrong else signature)
        for b, (key, signature) in enumerate(signed)
    ]
    assert BlsMessage(CURVE, b"m").find_bad(spoiled) == wrong
    assert BlsMessage(CURVE, b"other").find_bad(spoiled) == list(range(7))


def test_errors_that_cancel_in_a_plain_sum_are_found(signed):
    def plus(signature, times):
        weights = [number.to_bytes(32, "big") for number in (1, times % ORDER)]
        return multi_exp("bls12-381-g2", list(zip(weights, [signature, signed[6][1]], strict=True)))

    (one, first), (two, second), third, *_ = signed
    spoiled = [(one, plus(first, 1)), (two, plus(second, -1)), third]
    assert BlsMessage(CURVE, b"m").find_bad(spoiled) == [0, 1]


def test_all_that_wait_take_one_call_and_a_later_one_takes_another(signed, monkeypatch):
    sizes = []

    class Counting:
        def __init__(self, *arguments):
            self.message = BlsMessage(*arguments)

        def find_bad(self, listed):
            sizes.append(len(listed))
            return self.message.find_bad(listed)

    monkeypatch.setattr(bls_checks, "BlsMessage", Counting)
    checks = bls_checks.shared_checks(CURVE)
    swapped = signed[0][0], signed[1][1]
    verdicts = [checks(b"m").submit(*pair) for pair in (*signed[:3], signed[0], swapped)]
    assert verdicts[0]()
    late = checks(b"m").submit(*signed[4])
    assert [verdict() for verdict in (*verdicts, late)] == [True] * 4 + [False, True]
    assert sizes == [4, 1]
