"""BIP 32, addresses and descriptors: the standards' vectors, and outside libraries."""

import json
from itertools import pairwise

import pytest
from embit import script
from embit.bip32 import HDKey
from embit.descriptor import Descriptor
from embit.descriptor.checksum import add_checksum
from embit.networks import NETWORKS
from eth_keys import keys as ethereum

import adkg
from adkg import UsageError
from adkg.crypto import Secret
from adkg.schemes import bip32
from adkg.schemes.bip32 import ExtendedKey
from adkg.schemes.networks import resolve_network
from adkg.schemes.paths import parse_path
from adkg.schemes.secp256k1 import ORDER
from tests.support.shared_files import shared_file

SECRET = 12345
ROOT = ExtendedKey(
    chain_code=bytes(range(32)),
    public_key=Secret.from_bytes(SECRET.to_bytes(32)).public_share("secp256k1"),
)
XPUB = ROOT.to_text()


def vectors(name):
    return json.loads(shared_file(f"vectors/{name}/{name}.json").read_text())


def test_the_unhardened_steps_of_bip_32s_vectors():
    steps = 0
    for case in vectors("bip32")["valid"]:
        for parent, child in pairwise(case["chains"]):
            key = ExtendedKey.from_text(parent["xpub"])
            assert key.to_text() == parent["xpub"]
            if (step := child["path"].split("/")[-1]).isdigit():
                assert key.derive(step).to_text() == child["xpub"]
                steps += 1
    assert steps >= 6


def test_bip_32s_invalid_keys_and_private_ones_are_refused_and_not_quoted():
    cases = vectors("bip32")
    for text in [
        *(case["key"] for case in cases["invalid"]),
        cases["valid"][0]["chains"][0]["xprv"],
    ]:
        with pytest.raises(UsageError, match=r"^xpub: ") as refusal:
            ExtendedKey.from_text(text)
        assert text[-20:] not in str(refusal.value)


def test_bip_86s_addresses():
    _, account, *children = vectors("bip86")
    for child in children:
        path = child["path"].removeprefix(f"{account['path']}/")
        assert adkg.address(account["xpub"], "taproot", path=path) == child["address"]


def test_the_offset_leads_to_the_childs_secret():
    child = ROOT.derive([0, 2**31 - 1, 7])
    secret = Secret.from_bytes(((SECRET + child.offset) % ORDER).to_bytes(32))
    assert secret.public_share("secp256k1") == child.public_key


@pytest.mark.parametrize("offset", [ORDER, ORDER - SECRET], ids=["the order", "to the identity"])
def test_an_index_that_bip_32_skips_is_refused(monkeypatch, offset):
    monkeypatch.setattr(bip32.hmac, "digest", lambda *_: offset.to_bytes(32) + bytes(32))
    with pytest.raises(UsageError, match="BIP 32 has no child 5 here"):
        ROOT.derive("5")


@pytest.mark.parametrize("path", ["0/7", "m/0/7", " M / 0 / 07\n", [0, 7], (0, 7)])
def test_a_path_as_people_write_it(path):
    assert parse_path(path) == (0, 7)


@pytest.mark.parametrize(
    ("paths", "cause"),
    [
        (
            ["0'", "m/86h/0", "1/2H", "0\N{RIGHT SINGLE QUOTATION MARK}", "2147483648", [2**31]],
            "hardened step, whose hash takes the whole secret",
        ),
        (
            ["", "0/", "0//1", "-1", "0/*", "0/m", "\N{ARABIC-INDIC DIGIT ONE}", "9" * 5000, [-1]],
            "not a list of numbers",
        ),
        (["0/" * 255 + "0", "0/" * 10**6], "over 255 levels"),
        ([7, b"0/7", [0.5], [True]], "must be text"),
    ],
)
def test_any_other_path_is_refused(paths, cause):
    for path in paths:
        with pytest.raises(UsageError, match=cause):
            parse_path(path)


def test_the_depth_ends_at_255():
    deepest = ExtendedKey.from_text(ROOT.derive([0] * 255).to_text())
    with pytest.raises(UsageError, match="below level 255"):
        deepest.derive("0")


def test_an_xpub_may_be_wrapped_but_not_mistyped():
    assert ExtendedKey.from_text(f" {XPUB[:60]}\r\n{XPUB[60:]}\n") == ROOT
    for text, cause in [
        (XPUB[:-1], "110 characters"),
        (XPUB[:-1] + "0", "Base58 lacks"),
        (XPUB[:50] + XPUB[:49:-1], "mistyped"),
    ]:
        with pytest.raises(UsageError, match=cause):
            ExtendedKey.from_text(text)


@pytest.mark.parametrize(
    ("network", "theirs"), [("mainnet", "main"), ("testnet", "test"), ("regtest", "regtest")]
)
def test_addresses_and_descriptors_are_those_of_a_wallet(network, theirs):
    version = resolve_network(network).xpub_version
    xpub = ExtendedKey(
        version=version, chain_code=ROOT.chain_code, public_key=ROOT.public_key
    ).to_text()
    assert xpub == HDKey.from_string(XPUB).to_base58(NETWORKS[theirs]["xpub"])
    for kind, write in {"taproot": script.p2tr, "segwit": script.p2wpkh}.items():
        for change in (0, 1):
            text = adkg.descriptor(xpub, kind, change=bool(change))
            assert text == add_checksum(text.partition("#")[0])
            assert (
                Descriptor.from_string(text).keys[0].fingerprint
                == HDKey.from_string(xpub).my_fingerprint
            )
            for index in range(4):
                ours = adkg.address(xpub, kind, path=[change, index], network=network)
                assert ours == write(HDKey.from_string(xpub).derive([change, index])).address(
                    NETWORKS[theirs]
                )
                assert ours == Descriptor.from_string(text).derive(index).address(NETWORKS[theirs])


def test_ethereum_addresses_have_their_checksum():
    for index in range(8):
        key = HDKey.from_string(XPUB).derive([index]).sec()
        expected = ethereum.PublicKey.from_compressed_bytes(key).to_checksum_address()
        assert (
            adkg.address(XPUB, "ethereum", path=[index])
            == adkg.address(key, "ethereum")
            == expected
        )


@pytest.mark.parametrize(
    ("key", "kind", "options", "cause"),
    [
        (XPUB, "legacy", {}, "kind 'legacy' is not one of: taproot, segwit, ethereum"),
        (XPUB, "segwit", {"network": "signet"}, "network 'signet' is not known"),
        (ROOT.public_key, "segwit", {"path": "0"}, "path needs an xpub"),
        (bytes(33), "segwit", {}, "the public key is not valid"),
        (HDKey.from_string(XPUB).to_base58(NETWORKS["test"]["xpub"]), "segwit", {}, "is a tpub"),
    ],
)
def test_no_address_is_guessed(key, kind, options, cause):
    with pytest.raises(UsageError, match=cause):
        adkg.address(key, kind, **options)
