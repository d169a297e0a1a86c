"""The caller names the scheme. A curve that lacks it is refused, and never given another."""

import pytest

from adkg.crypto import CURVES, InvalidData, verify_bls, verify_frost
from tests.crypto.members import BLS_CURVES, FROST_CURVES, shared_key


def assert_lacks_the_scheme(*calls):
    for call in calls:
        with pytest.raises(InvalidData, match="the curve does not have this scheme"):
            call()


@pytest.mark.parametrize("curve", [curve for curve in CURVES if curve not in BLS_CURVES])
def test_a_curve_without_bls_refuses_it(curve):
    key, points, shares = shared_key(curve)
    assert_lacks_the_scheme(
        lambda: verify_bls(curve, points[0], b"", bytes(96)), lambda: key.bls_sign(shares[1], b"")
    )


@pytest.mark.parametrize("curve", sorted({*CURVES} - {*FROST_CURVES, "secp256k1"}))
def test_a_curve_without_frost_refuses_it(curve):
    key, points, shares = shared_key(curve)
    assert_lacks_the_scheme(
        lambda: verify_frost(curve, points[0], b"", bytes(64)), lambda: key.nonces(shares[1])
    )


@pytest.mark.parametrize("verify", [verify_bls, verify_frost])
def test_an_unknown_curve_is_refused(verify):
    with pytest.raises(InvalidData, match="there is no such curve"):
        verify("p256", b"", b"", b"")
