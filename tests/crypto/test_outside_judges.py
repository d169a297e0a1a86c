"""The extension against libraries that share no code with it."""

from functools import reduce
from hashlib import sha256
from itertools import combinations
from math import prod
from random import Random

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.kdf.argon2 import Argon2id
from py_ecc.bls.g2_primitives import G1_to_pubkey
from py_ecc.bls.hash_to_curve import hash_to_G1
from py_ecc.optimized_bls12_381 import G1, Z1, add, curve_order, multiply

from adkg.crypto import InvalidData, Secret, digest, hash_to_curve, multi_exp, verify_signature
from tests.crypto import members

BLS = "bls12-381"
ED25519_ORDER = 2**252 + 27742317777372353535851937790883648493


def times_generator(scalar):
    return G1_to_pubkey(multiply(G1, scalar))


@pytest.mark.parametrize("scalar", [0, 1, 8, 9, 2**128, 2**254 - 1, curve_order - 1], ids=hex)
def test_bls_public_shares_match_py_ecc(scalar):
    assert Secret.from_bytes(scalar.to_bytes(32)).public_share(BLS) == times_generator(scalar)


@pytest.mark.parametrize("count", [0, 1, 2, 33])
def test_bls_multi_exp_matches_py_ecc(count):
    random = Random(count)
    terms = [(random.randrange(curve_order), multiply(G1, i + 2)) for i in range(count)]
    expected = reduce(add, (multiply(point, scalar) for scalar, point in terms), Z1)
    encoded = [(scalar.to_bytes(32), G1_to_pubkey(point)) for scalar, point in terms]
    assert multi_exp(BLS, encoded) == G1_to_pubkey(expected)


def test_bls_second_generator_matches_py_ecc():
    tag = b"adkg-v1-generator"
    assert hash_to_curve(BLS, tag, b"H") == G1_to_pubkey(hash_to_G1(b"H", tag, sha256))


def test_k_shares_of_a_bls_key_give_its_secret_and_fewer_do_not():
    ceremony = members.ceremony(BLS)
    shares = {
        j: int.from_bytes(member.party.key_share(member.evaluation).reveal())
        for j, member in ceremony.items()
    }
    public_key, *public_shares = members.public_shares(ceremony)
    assert public_shares == [times_generator(share) for share in shares.values()]
    for size in members.K - 1, members.K:
        for some in combinations(shares, size):
            secret = sum(
                shares[j] * prod(i * pow(i - j, -1, curve_order) for i in some if i != j)
                for j in some
            )
            assert (times_generator(secret % curve_order) == public_key) == (size == members.K)


@pytest.mark.parametrize("message", [b"", b"card", bytes(1000)], ids=len)
def test_identity_signatures_are_standard_ed25519(message):
    ours, theirs = members.seed(1), Ed25519PrivateKey.from_private_bytes(members.seed_bytes(1))
    assert ours.identity_key() == theirs.public_key().public_bytes_raw()
    assert ours.sign(message) == theirs.sign(message)
    verify_signature(ours.identity_key(), message, theirs.sign(message))


def test_a_signature_holds_for_one_key_message_and_encoding():
    key, signature = members.seed(1).identity_key(), members.seed(1).sign(b"card")
    unreduced = (int.from_bytes(signature[32:], "little") + ED25519_ORDER).to_bytes(32, "little")
    neutral = (1).to_bytes(32, "little")
    for forged in (
        (members.seed(2).identity_key(), b"card", signature),
        (key, b"cart", signature),
        (key, b"card", signature[:32] + unreduced),
        (neutral, b"card", neutral + bytes(32)),  # A lax verifier takes this for any message.
    ):
        with pytest.raises(InvalidData):
            verify_signature(*forged)


@pytest.mark.parametrize(("memory_kib", "passes"), [(8, 1), (70, 3)])
def test_stretching_is_standard_argon2id(memory_kib, passes):
    salt = bytes(range(16))
    judge = Argon2id(salt=salt, length=32, iterations=passes, lanes=1, memory_cost=memory_kib)
    assert Secret.stretch(b"word", salt, memory_kib, passes).reveal() == judge.derive(b"word")


def test_digest_is_sha256_of_length_prefixed_fields():
    fields = b"adkg-v1", b"label", b"\xff", b"\xc3\xab", b"\0\0\0\0\0\0\1\2"
    encoded = b"".join(len(field).to_bytes(8) + field for field in fields)
    assert digest("label", b"\xff", "ë", 258) == sha256(encoded).digest()
