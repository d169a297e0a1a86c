"""The drand_core crate reads a running beacon over HTTP, and tlock_age locks a file to it."""

import json
import os
import subprocess
import time
from hashlib import sha256
from pathlib import Path

import pytest

from tests.support.commands import wait_for
from tests.support.services import PATIENCE, Committee, fetch

pytestmark = pytest.mark.sweep

CRATE = Path(__file__).parent / "drand_client"
SECRET = b"The bid is 5."


@pytest.fixture(scope="module")
def program():
    command = ["cargo", "build", "--locked", "--message-format=json-render-diagnostics"]
    lines = subprocess.check_output(command, cwd=CRATE).splitlines()
    [path] = filter(None, (json.loads(line).get("executable") for line in lines))
    return path


class Client:
    def __init__(self, program, port, record):
        self.program, self.port = program, port
        self.terms, self.key = record.beacon, record.public_key
        self.hash = self.terms.chain_hash(self.key)

    def run(self, *words, path=None, hash=None, key=None, input=b""):
        path = self.hash.hex() if path is None else path
        pinned = (hash or self.hash).hex(), (key or self.key).hex()
        command = [self.program, *map(str, (self.port, path, *pinned, *words))]
        direct = {name: value for name, value in os.environ.items() if "proxy" not in name.lower()}
        return subprocess.run(
            command, input=input, capture_output=True, env=direct, timeout=PATIENCE
        )

    def output(self, *words, **options):
        result = self.run(*words, **options)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def failure(self, *words, **options):
        result = self.run(*words, **options)
        assert result.returncode != 0
        assert result.stdout == b""
        return result.stderr.decode()

    def wait_for(self, round):
        wait_for(lambda: fetch(self.port, f"/public/{round}")[0] == 200)


@pytest.fixture
def committee(tmp_path):
    with Committee(tmp_path) as committee:
        yield committee


@pytest.fixture
def client(program, committee):
    """Members 1 to 3 are up, which is just enough."""
    record = committee.make_key(beacon=1, genesis_time=int(time.time()) - 3)
    client = Client(program, committee.reserve_port(), record)
    committee.start(1, f"--beacon={client.port}")
    committee.up(2, 3)
    committee.wait_until_healthy([1])
    for round in (1, 2, 3):
        client.wait_for(round)
    return client


def test_it_verifies_the_info_and_the_rounds_of_the_chain_that_it_has_pinned(client):
    for path in (client.hash.hex(), ""):
        assert json.loads(client.output("info", path=path)) == {
            "public_key": client.key.hex(),
            "period": 1,
            "genesis_time": client.terms.genesis_time,
            "hash": client.hash.hex(),
            "groupHash": client.terms.seed.hex(),
            "schemeID": "bls-unchained-g1-rfc9380",
            "metadata": {"beaconID": "default"},
        }
        latest = json.loads(client.output("latest", path=path))
        assert latest["round"] >= 3
        for round in (1, 3, latest["round"]):
            found = json.loads(client.output("get", round, path=path))
            assert found == json.loads(fetch(client.port, f"/public/{round}")[1])
            assert found["randomness"] == sha256(bytes.fromhex(found["signature"])).hexdigest()
        assert found == latest
    assert "InvalidChainInfo" in client.failure("latest", hash=bytes(32))
    assert "InvalidChainInfo" in client.failure("latest", key=bytes(96))
    assert "No such chain" in client.failure("latest", path="00" * 32)
    assert "425" in client.failure("get", 10**9)


def test_a_locked_file_opens_at_its_round_and_not_before(client, committee):
    distant = client.output("lock", 10**9, input=SECRET)
    committee.kill(3)  # So the round cannot come while it is tried, however slow this machine is.
    round = client.terms.round_at(time.time()) + 5
    locked = client.output("lock", round, input=SECRET)
    assert f"-> tlock {round} {client.hash.hex()}\n".encode() in locked
    assert SECRET not in locked
    cause = client.failure("unlock", input=locked)
    assert "425" in cause or "NotFound" in cause

    committee.up(3)
    client.wait_for(round)
    assert client.output("unlock", input=locked) == SECRET
    client.wait_for(round - 1)
    client.output("get", round - 1)
    client.failure("unlock", round - 1, input=locked)
    assert "425" in client.failure("unlock", input=distant)
