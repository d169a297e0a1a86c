"""The frost crates load what `adkg export --format frost` prints, and sign with it."""

import json
import subprocess

import pytest

import adkg
from adkg.schemes import frost
from tests.interop.crates import frost_signer
from tests.support.commands import adkg as command_line

pytestmark = [
    pytest.mark.slow,
    pytest.mark.parametrize("curve", ["ristretto255", "ed25519", "secp256k1"]),
]

MESSAGE = "pay 5 to Zoe"


@pytest.fixture
def record(curve, tmp_path):
    """A 5-of-7 key, with each member's home in the test's folder."""
    return adkg.simulate(7, k=5, curve=curve, out=tmp_path / "homes").record


@pytest.fixture
def sign(record, tmp_path):
    def exported(member, *flags):
        home = tmp_path / "homes" / f"node-{member}"
        arguments = ["--home", str(home), "--format", "frost", *flags]
        path = tmp_path / f"{member}{''.join(flags)}.json"
        path.write_text(command_line("export", *arguments).stdout)
        return path

    def run(members):
        files = [exported(1), *(exported(j, "--secret") for j in members)]
        command = [frost_signer(), record.curve, MESSAGE, *files]
        return subprocess.run(command, capture_output=True, text=True)

    return run


def test_k_exported_packages_sign_for_the_key(sign, record, tmp_path):
    for members in [1, 2, 3, 4, 5], [7, 2, 6, 3, 5]:
        result = sign(members)
        assert result.returncode == 0, result.stderr
        if record.curve in frost.SCHEME.curves:
            signed = record.curve, record.public_key, bytes.fromhex(result.stdout)
            adkg.verify_signature(*signed, MESSAGE.encode())
            with pytest.raises(adkg.AdkgError):
                adkg.verify_signature(*signed, b"another message")
    public = json.loads((tmp_path / "1.json").read_text())
    assert public["verifying_key"] == record.public_key.hex()


def test_the_packages_carry_the_threshold(sign):
    assert "IncorrectNumberOfCommitments" in sign([1, 2, 3, 4]).stderr
