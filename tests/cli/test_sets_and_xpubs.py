"""Key sets, xpubs, addresses and Taproot, as an operator types them."""

import json
import subprocess

import pytest
from embit.descriptor import Descriptor
from embit.networks import NETWORKS

from tests.support.commands import COMMAND, adkg, adkg_json, environment, finish, refusal


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    report = adkg_json("local", "--curve=secp256k1", "--count=3", "--out", folder, "--json")
    return folder, report["public_keys"]


def together(folder, *words, members=(1, 2, 3, 4)):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    commands = ([*COMMAND, *words, "--home", folder / f"node-{j}"] for j in members)
    processes = [subprocess.Popen(command, env=environment(), **pipes) for command in commands]
    try:
        return [finish(process)[0] for process in processes]
    finally:
        for process in processes:
            process.kill()


def test_a_set_is_shown_in_one_line_and_exported_whole_or_by_key(cluster, tmp_path):
    folder, keys = cluster
    home = "--home", folder / "node-2"
    [line] = [line for line in adkg("status", *home).stdout.splitlines() if "secp256k1" in line]
    assert line.startswith("Key set 'default', of 3 secp256k1 keys: share 2; any 3 of 4 sign")
    assert adkg_json("status", *home, "--json")["keys"][0]["count"] == 3
    exported = adkg_json("export", *home, "--key", " Default/3")
    assert (exported["public_key"], exported["number"], exported["count"]) == (keys[2], 3, 3)
    for flags in ([], ["--format=pem"], ["--format=frost-tr", "--secret"]):
        assert "Choose one with --key, from default/1 to default/3" in refusal(
            "export", *home, *flags
        )

    for name, number, expected in (("default", None, keys), ("default/2", 2, keys[1:2])):
        (file := tmp_path / "r.json").write_text(
            adkg("export", *home, "--format=record", "--key", name).stdout
        )
        verdict = adkg_json("verify", file, "--json")
        assert (verdict["public_keys"], verdict["number"], verdict["count"]) == (
            expected,
            number,
            3,
        )
    assert (
        f"key 2 of a set of 3.\nPublic key 2 (secp256k1): {keys[1]}\n"
        in adkg("verify", file).stdout
    )
    assert adkg_json("verify", folder / "record.json", "--json")["public_keys"] == keys


def test_plan_and_run(cluster, tmp_path):
    folder, keys = cluster
    again = adkg_json(
        "run", "--home", folder / "node-1", folder / "ceremony.toml", "--linger=0", "--json"
    )
    assert (again["public_keys"], again["count"]) == (keys, 3)
    cards = []
    for j in range(4):
        adkg(
            "init",
            "--home",
            tmp_path / str(j),
            "--name",
            j,
            "--address",
            f"127.0.0.1:{j + 1}",
            "--no-passphrase",
        )
        cards.append(tmp_path / str(j) / "card.json")
    planned = adkg("plan", *cards, "--count=100", "-o", tmp_path / "a.toml").stdout
    assert "each key of this set of 100 ristretto255 keys" in planned
    assert "--count 1000000: " in refusal(
        "plan", *cards, "--count=1000000", "-o", tmp_path / "b.toml"
    )
    reshare = adkg_json(
        "plan", *cards, "--reshare", folder / "record.json", "-o", tmp_path / "c.toml", "--json"
    )
    assert reshare["count"] == 3


def test_a_large_set_shows_each_members_progress():
    result = adkg("simulate", "--count=100")
    assert "Key derived: 2/4\n" in result.stderr
    assert result.stdout.splitlines()[-1].startswith("Public key 100 (ristretto255): ")
    assert "--count is about a key" in refusal(
        "simulate", "--count=2", "--protocol=atomic_broadcast:program"
    )


@pytest.mark.slow
def test_from_an_xpub_to_a_verified_taproot_signature(cluster):
    folder, _ = cluster
    key = "--key", "default/2"
    home = "--home", folder / "node-1", *key
    root = adkg("address", *home, "--kind=ethereum").stdout
    assert "Run `adkg xpub` once" in refusal("address", *home, "--kind=taproot", "--path=0/7")

    [xpub] = {text.strip() for text in together(folder, "xpub", *key)}
    assert adkg_json("xpub", *home, "--linger=0", "--json") == {"xpub": xpub}
    assert adkg("address", "--xpub", xpub, "--kind=ethereum").stdout == root
    for change, flags in enumerate(([], ["--change"])):
        text = adkg("descriptor", *home, "--kind=taproot", "--network=regtest", *flags).stdout
        expected = Descriptor.from_string(text.strip()).derive(7).address(NETWORKS["regtest"])
        arguments = "--kind=taproot", f"--path={change}/7", "--network=regtest"
        assert adkg("address", *home, *arguments).stdout == f"{expected}\n"

    request = "--scheme=taproot", "--path=0/7", "--merkle-root", "ab" * 32, "--message=hello"
    signature = json.loads(together(folder, "sign", *key, *request, "--json")[0])["signature"]
    adkg("verify-signature", "--xpub", xpub, "--signature", signature, *request)
    adkg(
        "verify-signature",
        "--xpub",
        xpub,
        "--signature",
        signature,
        *request,
        "--path=0/8",
        status=1,
    )
    assert "hardened step" in refusal("sign", *home, "--message=m", "--path=86'/0")
    assert "Give one or the other" in refusal("address", *home, "--xpub", xpub, "--kind=segwit")
    signed = "--signature=00", "--message=m"
    assert "give the key once" in refusal("verify-signature", *signed)
    assert "--curve is missing" in refusal("verify-signature", "--public-key=00", *signed)


def test_other_curves_have_no_addresses_and_a_test_keys_come_with_a_warning(tmp_path):
    for curve in ("ed25519", "secp256k1"):
        adkg("simulate", "--curve", curve, "--out", tmp_path / curve)
    for words in (["xpub"], ["address", "--kind=segwit"], ["descriptor", "--kind=segwit"]):
        assert "only keys on secp256k1" in refusal(*words, "--home", tmp_path / "ed25519/node-1")
    result = adkg("address", "--kind=segwit", "--home", tmp_path / "secp256k1/node-1")
    assert result.stdout.startswith("bc1q")
    assert "TEST key" in result.stderr
