import json
import struct
import tracemalloc
from pathlib import Path

import pytest
from click.testing import CliRunner

from adkg import amt
from adkg.cli import cli
from adkg.errors import AdkgError, UsageError
from tests.amt.support import CONTRIBUTION, HEADER, parameters, pieces

SAMPLE = Path(__file__).parent / "samples" / "powers-3.bin"


def parts(made):
    """The contributions, the powers in G1, and those in G2."""
    body, chain = made.to_bytes()[HEADER:], CONTRIBUTION * len(made.receipts)
    end = chain + 48 * made.t
    return pieces(body[:chain], CONTRIBUTION), pieces(body[chain:end], 48), pieces(body[end:], 96)


def header(t, contributions, version=1):
    return b"adkg-powers\0" + struct.pack(">HII", version, t, contributions)


def joined(chain, g1, g2):
    return header(len(g1), len(chain)) + b"".join(chain + g1 + g2)


def test_the_stored_sample_is_still_read():
    made = amt.Parameters.load(SAMPLE, 3)
    assert made.fingerprint == "1f85a42c4a00a2ba6c193f4b53e936b7af6364bb95fa4d5d8846e084da51a0ab"
    assert amt.Parameters.from_bytes(bytearray(made.to_bytes())).receipts == made.receipts
    assert made.to_bytes() == SAMPLE.read_bytes() == joined(*parts(made))


@pytest.mark.parametrize(("t", "in_g2"), [(2, 2), (5, 5), (258, 257), (513, 258)])
def test_there_are_exactly_the_powers_needed(t, in_g2):
    made = parameters(t)
    assert list(map(len, parts(made))) == [1, t, in_g2]
    assert amt.Parameters.from_bytes(made.to_bytes(), t).receipts == made.receipts


def test_a_contribution_changes_every_power_and_keeps_the_receipts():
    before, after = parameters(5), parameters(5).contribute()
    assert amt.Parameters.from_bytes(after.to_bytes()).receipts[:-1] == before.receipts
    assert not set(parts(before)[1][1:]) & set(parts(after)[1])
    assert after.fingerprint != before.contribute().fingerprint


@pytest.mark.parametrize("t", [-1, 0, 1, 2**20 + 1, 2.0, "3"])
def test_impossible_thresholds(t):
    with pytest.raises(UsageError, match="not possible"):
        amt.Parameters.create(t)


def test_damage_anywhere_is_found():
    data = SAMPLE.read_bytes()
    for at in range(len(data)):
        with pytest.raises(AdkgError):
            amt.Parameters.from_bytes(data[:at] + bytes([data[at] ^ 1 << at % 8]) + data[at + 1 :])
        with pytest.raises(UsageError, match=r"shorter|not a file of"):
            amt.Parameters.from_bytes(data[:at])


def test_valid_points_in_the_wrong_places_are_found():
    earlier = parameters(5).contribute()
    chain, g1, g2 = parts(earlier.contribute())
    _, old_g1, old_g2 = parts(earlier)
    for forged in [
        ([chain[1], chain[0], chain[2]], g1, g2),
        (chain[1:], g1, g2),
        (chain[:2], g1, g2),
        ([*chain, chain[2]], g1, g2),
        (chain, old_g1, old_g2),
        (chain, g1, old_g2),
        (chain, [*g1[:3], g1[4], g1[3]], g2),
        (chain, g1, [*g2[:3], g2[4], g2[3]]),
        (chain, [*g1[:3], g1[4], g1[3]], [*g2[:3], g2[4], g2[3]]),
        (chain, [*g1[:4], b"\xc0" + bytes(47)], [*g2[:4], b"\xc0" + bytes(95)]),
    ]:
        with pytest.raises(AdkgError, match="is not valid"):
            amt.Parameters.from_bytes(joined(*forged))


def test_the_sparse_powers_in_g2_are_checked():
    chain, g1, g2 = parts(parameters(513))
    with pytest.raises(AdkgError, match="powers of one tau"):
        amt.Parameters.from_bytes(joined(chain, g1, [*g2[:-1], g2[-2]]))


def test_a_longer_set_cannot_pass_for_a_shorter_one():
    chain, g1, g2 = parts(parameters(5))
    with pytest.raises(AdkgError, match="does not verify for this threshold"):
        amt.Parameters.from_bytes(joined(chain, g1[:4], g2[:4]), 4)


@pytest.mark.parametrize("t", [2, 4])
def test_another_threshold_is_refused(t):
    with pytest.raises(UsageError, match=f"for t = 3, not {t}"):
        amt.Parameters.load(SAMPLE, t)


@pytest.mark.parametrize(
    ("start", "message"),
    [
        (header(3, 2), "longer"),
        (header(2**32 - 1, 1), "out of range"),
        (header(3, 2**32 - 1), "out of range"),
        (header(3, 0), "out of range"),
        (header(3, 2, version=2), "Upgrade"),
        (b"", "not a file of"),
    ],
)
def test_a_huge_file_is_refused_without_being_read(tmp_path, start, message):
    with (path := tmp_path / "huge").open("wb") as file:
        file.write(start)
        file.truncate(1 << 30)
    tracemalloc.start()
    try:
        with pytest.raises(UsageError, match=message):
            amt.Parameters.load(path)
        assert tracemalloc.get_traced_memory()[1] < 1 << 20
    finally:
        tracemalloc.stop()
        path.unlink()


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        result = CliRunner().invoke(cli, ["amt", *line.split()], catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run


def test_a_ceremony_by_the_command_line(command):
    first = command("setup -k 3 -o one").stdout.split()[1]
    second = json.loads(command("contribute one -k 3 -o two --json").stdout)
    receipts = [first, second["fingerprint"]]
    described = {"threshold": 3, "fingerprint": receipts[1], "receipts": receipts}
    assert second == {"file": "two", **described}
    verified = command(f"verify two --receipt {first} --receipt {receipts[1].upper()} --json")
    assert json.loads(verified.stdout) == {"valid": True, **described}
    assert command("verify two").stdout.split()[-4:] == ["1", first, "2", receipts[1]]
    dropped = command(f"verify one --receipt {receipts[1]} --json", 1)
    assert json.loads(dropped.stdout)["valid"] is False
    assert "is not in it" in dropped.stderr


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("verify invalid", 1, "is not valid"),
        ("contribute invalid -o new", 1, "is not valid"),
        ("verify short", 2, "shorter"),
        ("verify missing", 2, "cannot read"),
        ("verify .", 2, "cannot read"),
        ("verify good -k 4", 2, "not 4"),
        ("verify good --receipt abc", 2, "--receipt"),
        ("contribute good -k 4 -o new", 2, "not 4"),
        ("contribute good -o good", 2, "exists already"),
        ("setup -k 1 -o new", 2, "not possible"),
        ("setup -k 3 -o good", 2, "exists already"),
        ("setup -k 3 -o nowhere/new", 2, "no such folder"),
    ],
)
def test_the_command_line_refuses(command, tmp_path, line, status, message):
    data = SAMPLE.read_bytes()
    files = {"good": data, "short": data[:-1], "invalid": data[:-96] + data[-192:-96]}
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    assert message in command(line, status).stderr
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == files
