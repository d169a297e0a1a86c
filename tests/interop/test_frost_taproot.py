"""Our signers and the frost-secp256k1-tr crate's make one signature together."""

import json
import subprocess

import pytest

import adkg
from adkg.crypto import Secret, SharedKey
from adkg.schemes.bip341 import TweakedKey
from tests.interop.crates import folder_of, frost_signer
from tests.support.commands import adkg as command_line

pytestmark = pytest.mark.slow

CURVE = "secp256k1"
MESSAGE = "pay 5 to Zoe"
unhex = bytes.fromhex


def tweaked(shared_key, key):
    key = key.with_even_y()
    return shared_key.tweaked(key.is_negated, key.offset.to_bytes(32))


def test_every_step_matches_the_crates_vectors():
    vector = json.loads(
        (folder_of("frost-secp256k1-tr") / "tests/helpers/vectors.json").read_text()
    )
    inputs = vector["inputs"]
    public_key = unhex(inputs["verifying_key_key"])
    shares = [
        Secret.from_bytes(unhex(s["participant_share"])) for s in inputs["participant_shares"]
    ]
    points = [public_key, *(share.public_share(CURVE) for share in shares)]
    key = tweaked(SharedKey(CURVE, "integers", 2, points), TweakedKey(public_key))

    nonces = {}
    for output in vector["round_one_outputs"]["outputs"]:
        j = output["identifier"]
        kinds = "hiding", "binding"
        randomness = [Secret.from_bytes(unhex(output[f"{x}_nonce_randomness"])) for x in kinds]
        nonces[j] = key.nonces(shares[j - 1], randomness)
        assert nonces[j].commitment.hex() == "".join(output[f"{x}_nonce_commitment"] for x in kinds)
    session = key.session(unhex(inputs["message"]), [(j, n.commitment) for j, n in nonces.items()])
    responses = [session.sign(j, shares[j - 1], pair) for j, pair in nonces.items()]
    assert responses == [unhex(out["sig_share"]) for out in vector["round_two_outputs"]["outputs"]]
    assert session.aggregate(responses).hex() == vector["final_output"]["sig"]


@pytest.mark.parametrize("tweak", ["none", "", "a root of just thirty-two bytes."])
@pytest.mark.parametrize("parity", [2, 3])
def test_mixed_signers_agree_on_the_signature(tmp_path, tweak, parity):
    seed = next(s for s in range(99) if adkg.simulate(curve=CURVE, seed=s).public_key[0] == parity)
    report = adkg.simulate(curve=CURVE, seed=seed, out=tmp_path)
    files = {tmp_path / "public.json": [], tmp_path / "secret.json": ["--secret"]}
    for file, flags in files.items():
        exported = command_line(
            "export", "--home", tmp_path / "node-2", "--format=frost-tr", *flags
        )
        assert "no Taproot tweak" in exported.stderr
        file.write_text(exported.stdout)
    key = TweakedKey(report.public_key)
    ours = tweaked(
        report.record.shared_key(), key if tweak == "none" else key.output_key(tweak.encode())
    )
    shares = {j: report.keys[j].secret_share() for j in (1, 4)}

    command = [frost_signer(), "taproot", tweak, MESSAGE, *files]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as crate:

        def exchange(own):
            values = own | {2: bytes(json.loads(crate.stdout.readline()))}
            print(json.dumps({j: list(v) for j, v in values.items()}), file=crate.stdin, flush=True)
            return sorted(values.items())

        nonces = {j: ours.nonces(share) for j, share in shares.items()}
        commitments = exchange({j: pair.commitment for j, pair in nonces.items()})
        session = ours.session(MESSAGE.encode(), commitments)
        responses = exchange({j: session.sign(j, shares[j], nonces[j]) for j in shares})
        theirs = bytes(json.loads(crate.stdout.readline()))
    for j, response in responses:
        session.verify_share(j, response)
    assert session.aggregate([response for _, response in responses]) == theirs
    mode = (
        {"scheme": "bip340"}
        if tweak == "none"
        else {"scheme": "taproot", "merkle_root": tweak.encode() or None}
    )
    adkg.verify_signature(CURVE, report.public_key, theirs, MESSAGE.encode(), **mode)
