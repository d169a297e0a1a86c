"""BIP 340 and Taproot: the standards' vectors, and libsecp256k1 as the judge of what we sign."""

import csv
import json
from contextlib import nullcontext
from hashlib import sha256
from itertools import count, product
from random import Random
from types import SimpleNamespace

import pytest
from embit import ec
from py_ecc.bls.hash import expand_message_xmd

import adkg
from adkg import AdkgError, UsageError
from adkg.crypto import InvalidData, Secret, SharedKey, multi_exp, verify_frost
from adkg.schemes import bip341, registry
from adkg.schemes.bip32 import ExtendedKey
from adkg.schemes.bip341 import TweakedKey
from adkg.schemes.scheme import Request
from adkg.schemes.secp256k1 import ORDER
from adkg.sim.signing import Signers, signing
from tests.support.shared_files import shared_file

CURVE = "secp256k1"
DIGEST = bytes(range(32))
ROOT = bytes([7]) * 32
unhex = bytes.fromhex


def judge(public_key, signature, merkle_root=None):
    key = ec.PublicKey.parse(public_key)
    key = key if merkle_root is None else key.taproot_tweak(merkle_root)
    return key.schnorr_verify(ec.SchnorrSig.parse(signature), DIGEST)


def test_bip_340s_vectors():
    with shared_file("vectors/bip340/test-vectors.csv").open() as file:
        rows = list(csv.DictReader(file))
    verdicts = []
    for row in rows:
        signed = (unhex(row[name]) for name in ("public key", "signature", "message"))
        try:
            adkg.verify_signature(CURVE, *signed, scheme="bip340")
            verdicts.append("TRUE")
        except AdkgError:
            verdicts.append("FALSE")
    assert verdicts == [row["verification result"] for row in rows]
    assert {*verdicts} == {"TRUE", "FALSE"}


def test_bip_341s_vectors():
    vectors = json.loads(shared_file("vectors/bip341/wallet-test-vectors.json").read_text())
    for case in vectors["scriptPubKey"]:
        internal = b"\2" + unhex(case["given"]["internalPubkey"])
        output = TweakedKey(internal).output_key(unhex(case["intermediary"]["merkleRoot"] or ""))
        assert output.x.hex() == case["intermediary"]["tweakedPubkey"]
        if case["given"]["scriptTree"] is None:
            assert adkg.address(internal, "taproot") == case["expected"]["bip350Address"]
    for case in vectors["keyPathSpending"][0]["inputSpending"]:
        secret = unhex(case["given"]["internalPrivkey"])
        root = unhex(case["given"]["merkleRoot"] or "")
        public_key = Secret.from_bytes(secret).public_share(CURVE)
        output = TweakedKey(public_key).output_key(root)
        tweaked = (-1) ** output.is_negated * int.from_bytes(secret) + output.offset
        assert (tweaked % ORDER).to_bytes(32).hex() == case["intermediary"]["tweakedPrivkey"]
        signed = unhex(case["expected"]["witness"][0])[:64], unhex(case["intermediary"]["sigHash"])
        adkg.verify_signature(
            CURVE, public_key, *signed, scheme="taproot", merkle_root=root or None
        )


def test_all_eight_parities_of_the_internal_key_the_output_key_and_r():
    """A wrong sign would pass half of all random runs."""
    found = set()
    for seed in count(1):
        polynomial = [seed, 1000 + seed]
        values = [(polynomial[0] + polynomial[1] * j).to_bytes(32) for j in range(3)]
        secrets = list(map(Secret.from_bytes, values))
        points = [secret.public_share(CURVE) for secret in secrets]
        output = TweakedKey(points[0]).output_key(ROOT)
        even = output.with_even_y()
        key = SharedKey(CURVE, "integers", 2, points).tweaked(
            even.is_negated, even.offset.to_bytes(32)
        )
        nonces = {j: key.nonces(secrets[j], secrets[:2]) for j in (1, 2)}
        session = key.session(DIGEST, [(j, pair.commitment) for j, pair in nonces.items()])
        responses = {j: session.sign(j, secrets[j], pair) for j, pair in nonces.items()}
        for j, response in responses.items():
            session.verify_share(j, response)
        signature = session.aggregate(list(responses.values()))
        assert judge(points[0], signature, ROOT)
        nonce = group_commitment(even.point, {j: pair.commitment for j, pair in nonces.items()})
        assert nonce[1:] == signature[:32]
        found.add((points[0][0], output.point[0], nonce[0]))
        if found == set(product((2, 3), repeat=3)):
            break
        assert seed < 200


def group_commitment(public_key, commitments):
    """R before any negation, by RFC 9591 and py_ecc's expansion."""
    context = b"FROST-secp256k1-SHA256-TR-v1"
    listed = b"".join(j.to_bytes(32) + pair for j, pair in commitments.items())
    prefix = (
        public_key
        + sha256(context + b"msg" + DIGEST).digest()
        + sha256(context + b"com" + listed).digest()
    )
    terms = []
    for j, pair in commitments.items():
        factor = int.from_bytes(
            expand_message_xmd(prefix + j.to_bytes(32), context + b"rho", 48, sha256)
        )
        terms += [((1).to_bytes(32), pair[:33]), ((factor % ORDER).to_bytes(32), pair[33:])]
    return multi_exp(CURVE, terms)


@pytest.fixture(scope="module")
def signers():
    return Signers(adkg.simulate(curve=CURVE))


MODES = {
    "bip340": ("bip340", None, None),
    "no scripts": ("taproot", None, b""),
    "a root": ("taproot", ROOT, ROOT),
}


def test_each_mode_signs_under_its_own_key_alone(signers):
    public_key = signers.record.public_key
    sessions = [signing(Request.of(DIGEST, merkle_root=root), s) for s, root, _ in MODES.values()]
    runs = signers.run(*sessions, absent=[2])
    signatures = [run.signatures[1] for run in runs]
    assert len({signature[:32] for signature in signatures}) == len(MODES)
    for signed_in, signature in zip(MODES, signatures, strict=True):
        for mode, (scheme, root, tweak) in MODES.items():
            assert judge(public_key, signature, tweak) == (mode == signed_in)
            with nullcontext() if mode == signed_in else pytest.raises(AdkgError):
                adkg.verify_signature(
                    CURVE, public_key, signature, DIGEST, scheme=scheme, merkle_root=root
                )


def test_requests_that_differ_only_in_mode_or_path_are_other_sessions(signers):
    """Nonces belong to one session."""
    signer = signers.signer(1, Random(0))
    root = ExtendedKey(chain_code=ROOT, public_key=signer.public_key)
    sids = set()
    for (scheme, merkle_root, _), path in product(MODES.values(), [None, "0", "1", "0/0"]):
        request = Request.of(DIGEST, merkle_root=merkle_root, path=path)
        chosen = registry.find(CURVE, scheme, request)
        sids.add(chosen.prepare(signer, request.derived_from(lambda: root)).sid)
    assert len(sids) == 12


def test_a_key_with_odd_y_neither_signs_nor_verifies_as_it_is():
    secret = Secret.from_bytes((6).to_bytes(32))
    odd = secret.public_share(CURVE)
    key = SharedKey(CURVE, "integers", 1, [odd, odd])
    with pytest.raises(InvalidData, match="only the negative"):
        key.session(DIGEST, [(1, key.nonces(secret).commitment)])
    with pytest.raises(InvalidData, match="only the negative"):
        verify_frost(CURVE, odd, DIGEST, odd[1:] + DIGEST)


def test_a_tweak_that_is_not_below_the_order_is_refused(signers, monkeypatch):
    monkeypatch.setattr(
        bip341, "sha256", lambda _: SimpleNamespace(digest=lambda: ORDER.to_bytes(32))
    )
    with pytest.raises(InvalidData, match="not below the group order"):
        TweakedKey(signers.record.public_key).output_key(b"")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"scheme": "taproot", "merkle_root": b""}, "merkle_root: it has 0 bytes, not 32"),
        ({"scheme": "bip340", "merkle_root": ROOT}, "merkle_root is for Taproot"),
        ({"scheme": "taproot", "tweak": ROOT}, "tweak is for ECDSA"),
        ({"scheme": "taproot", "path": "0/1"}, "path needs the key's xpub"),
        ({"path": "0/1", "tweak": ROOT}, "path gives the tweak itself"),
    ],
)
def test_a_request_that_makes_no_sense_is_refused(signers, options, cause):
    with pytest.raises(UsageError, match=cause):
        adkg.verify_signature(CURVE, signers.record.public_key, bytes(64), DIGEST, **options)
