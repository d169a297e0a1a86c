"""Shares lie where the documentation says, by arithmetic that is not ours."""

import json
from hashlib import sha512
from itertools import combinations
from math import prod

import pytest
from cryptography.hazmat.primitives.asymmetric import ec, ed25519
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from py_ecc import optimized_bls12_381 as ecc
from py_ecc import secp256k1
from py_ecc.bls.g2_primitives import G1_to_pubkey, G2_to_signature

import adkg
from adkg.sim import FAULTS
from tests.support.commands import Operators, adkg_json, refusal
from tests.support.commands import adkg as run
from tests.support.keys import BLS, CURVES, made

ROOTS = "roots-of-unity"
EDWARDS_ORDER = 2**252 + 27742317777372353535851937790883648493


def points_of(record):
    if record.domain != ROOTS:
        return {j: j for j in range(1, record.n + 1)}
    size, order = 1 << (record.n - 1).bit_length(), ecc.curve_order
    root = pow(7, (order - 1) // size, order)
    return {j: pow(root, j - 1, order) for j in range(1, record.n + 1)}


def interpolate(pairs, order):
    def weight(x):
        return prod(other * pow(other - x, -1, order) for other, _ in pairs if other != x)

    return sum(weight(x) * y for x, y in pairs) % order


def secret_of(keys, order, byte_order="big"):
    """Every k shares give it, and k - 1 do not."""
    record = keys[0].record
    at, k = points_of(record), record.threshold
    pairs = [(at[key.index], share_of(key, byte_order)) for key in keys]
    [secret] = {interpolate(chosen, order) for chosen in combinations(pairs, k)}
    assert interpolate(pairs[: k - 1], order) != secret
    return secret


def share_of(key, byte_order="big"):
    return int.from_bytes(bytes.fromhex(key.export(secret=True)["share"]), byte_order)


def times_generator(curve, scalar):
    if curve == "bls12-381":
        return G1_to_pubkey(ecc.multiply(ecc.G1, scalar))
    if curve == "bls12-381-g2":
        return G2_to_signature(ecc.multiply(ecc.G2, scalar))
    public = ec.derive_private_key(scalar, ec.SECP256K1()).public_key()
    return public.public_bytes(Encoding.X962, PublicFormat.CompressedPoint)


def assert_sound(record, keys):
    record.verify()
    order = secp256k1.N if record.curve == "secp256k1" else ecc.curve_order
    assert times_generator(record.curve, secret_of(keys, order)) == record.public_key
    share = share_of(keys[-1])
    assert times_generator(record.curve, share) == record.public_shares[keys[-1].index - 1]


@pytest.mark.parametrize("curve", ["bls12-381-g2", "secp256k1"])
def test_shares_interpolate_to_the_public_key(curve):
    assert_sound(*made(curve, 7, 3))


def test_ed25519_shares_interpolate_to_the_public_key():
    """`cryptography` takes no bare scalar. But (R, s) verifies only if sG = R + cA, so A = xG."""
    record, keys = made("ed25519", 7, 3)
    secret = secret_of(keys, EDWARDS_ORDER, "little")
    generator = bytes.fromhex("58" + "66" * 31)
    challenge = int.from_bytes(sha512(generator + record.public_key).digest(), "little")
    response = ((1 + challenge * secret) % EDWARDS_ORDER).to_bytes(32, "little")
    ed25519.Ed25519PublicKey.from_public_bytes(record.public_key).verify(generator + response, b"")


@pytest.mark.parametrize("curve", BLS)
@pytest.mark.parametrize(("n", "k"), [(4, 3), (5, 3), (8, 6), (9, 3)])
def test_shares_lie_at_the_documented_roots_of_unity(curve, n, k):
    assert_sound(*made(curve, n, k, ROOTS))


BLAMED = {"bad-share", "false-complaint", "bad-randex", "bad-key"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("curve", "kind"),
    [("bls12-381", kind) for kind in FAULTS if kind != "flood"]
    + [("bls12-381-g2", kind) for kind in ("bad-share", "bad-randex", "bad-key")],
)
def test_roots_of_unity_survive_each_fault(curve, kind):
    schedule = "split" if kind == "bad-coin" else "lockstep"
    faulty = dict.fromkeys([1] if kind == "bad-coin" else [1, 2], kind)
    report = adkg.simulate(7, k=4, curve=curve, domain=ROOTS, faulty=faulty, schedule=schedule)
    assert_sound(report.record, list(report.keys.values()))
    blamed = {member for node in report.nodes for member in node.blamed}
    assert blamed <= set(faulty)
    assert blamed or kind not in BLAMED
    assert kind != "bad-coin" or any(node.coins for node in report.nodes)


@pytest.mark.parametrize("curve", BLS)
def test_a_laggard_catches_up_at_roots_of_unity(curve):
    report = adkg.simulate(5, curve=curve, domain=ROOTS, schedule="laggard")
    assert any(node.paths.get("catch-up") for node in report.nodes)
    assert len(report.keys) == 5
    assert_sound(report.record, list(report.keys.values()))


@pytest.mark.parametrize("command", ["simulate", "local"])
def test_the_record_names_the_domain_and_fails_without_it(tmp_path, command):
    run(command, "--curve=bls12-381", "--domain", ROOTS, "--out", out := tmp_path / "out")
    file, keys = out / "record.json", [adkg.Home(out / f"node-{j}").key() for j in range(1, 5)]
    assert adkg_json("verify", file, "--json")["domain"] == ROOTS
    assert keys[0].export()["domain"] == ROOTS
    assert_sound(adkg.Record.load(file), keys)
    values = json.loads(file.read_text())
    assert values.pop("domain") == ROOTS
    for altered in (values, values | {"domain": "integers"}):
        file.write_text(json.dumps(altered))
        assert "not valid" in refusal("verify", file, status=1)


def test_a_plan_binds_the_domain(tmp_path):
    with Operators(tmp_path) as operators:
        command = ("plan", *operators.cards, "--domain", ROOTS, "-o", file := tmp_path / "roots")
        assert "roots of unity" in refusal(*command)
        run(*command, "--curve=bls12-381")
    text = file.read_text()
    assert ROOTS in text
    other = adkg.Ceremony.from_toml(text.replace(ROOTS, "integers"))
    assert other.fingerprint != adkg.Ceremony.load(file).fingerprint


@pytest.mark.parametrize("command", ["simulate", "local"])
@pytest.mark.parametrize("curve", [curve for curve in CURVES if curve not in BLS])
def test_other_curves_refuse_roots_of_unity_and_say_why(command, curve):
    error = refusal(command, "--curve", curve, "--domain", ROOTS)
    assert f"only {64 if curve == 'secp256k1' else 4} of them" in error
