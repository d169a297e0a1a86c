"""`adkg sign`, among real processes on loopback."""

import asyncio
import json
import shutil
import socket
import subprocess
from contextlib import ExitStack
from functools import cache

import pytest
from cryptography.hazmat.primitives.serialization import load_pem_public_key

import adkg
from tests.support import loopback
from tests.support.commands import COMMAND, PATIENCE, environment, refusal, wait_for
from tests.support.commands import adkg as run


@pytest.fixture
def folder_of(tmp_path):
    @cache
    def make(curve):
        adkg.simulate(4, curve=curve, out=tmp_path / curve)
        return tmp_path / curve

    return make


class Members(ExitStack):
    """It owns the processes that it starts. Simulated homes get their addresses by `--peer`."""

    def __init__(self, homes, logs, *, moved=True):
        super().__init__()
        self.homes, self.logs, self.processes = homes, logs, {}
        self.record = adkg.Record.load(homes / "record.json")
        ports = self.enter_context(loopback.Ports())
        self.flags = [f"--peer={j}={ports.take()}" for j in range(1, 5) if moved]

    def start(self, *members, message="hello"):
        for j in members:
            words = ["sign", "--home", self.homes / f"node-{j}", *self.flags]
            with (self.logs / f"log-{j}").open("wb") as log:
                process = self.processes[j] = subprocess.Popen(
                    [*COMMAND, *words, f"--message={message}", "--linger=100"],
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.PIPE,
                    stderr=log,
                    text=True,
                    env=environment(),
                )
            self.enter_context(process)
            self.callback(process.kill)

    def log(self, j):
        return (self.logs / f"log-{j}").read_text()

    def await_log(self, words, *members):
        wait_for(lambda: all(words in self.log(j) for j in members))

    def output(self, j, status=0):
        text, _ = self.processes[j].communicate(timeout=PATIENCE)
        assert self.processes[j].returncode == status, self.log(j)
        assert "Traceback" not in self.log(j)
        assert "is faulty" not in self.log(j)
        return text

    def signatures(self, *members):
        found, record = {bytes.fromhex(self.output(j)) for j in members}, self.record
        for signature in found:
            adkg.verify_signature(record.curve, record.public_key, signature, b"hello")
        return found


@pytest.mark.slow
def test_openssl_accepts_what_the_homes_of_a_local_run_sign(tmp_path):
    run("local", "--curve=ed25519", "--out", homes := tmp_path / "homes")
    [file] = (homes / "node-1").glob("ceremonies/*/ceremony.toml")
    with Members(homes, tmp_path, moved=False) as members:
        for card in adkg.Ceremony.load(file).cards:
            members.enter_context(held(card.address))
        members.start(1, 2, 3, 4)
        signature = min(members.signatures(1, 2, 3, 4))
    pem = run("export", "--home", homes / "node-1", "--format=pem").stdout_bytes
    load_pem_public_key(pem).verify(signature, b"hello")

    if not shutil.which("openssl"):
        pytest.skip("needs openssl")
    (tmp_path / "key.pem").write_bytes(pem)
    (tmp_path / "signature").write_bytes(signature)
    command = ["openssl", "pkeyutl", "-verify", "-pubin", "-inkey", "key.pem", "-rawin"]
    command += ["-in", "message", "-sigfile", "signature"]
    for message, status in ((b"hello", 0), (b"hellO", 1)):
        (tmp_path / "message").write_bytes(message)
        assert subprocess.run(command, cwd=tmp_path, capture_output=True).returncode == status


def held(address):
    """Bind the port again at once, so that no other test is given it."""
    host, port = address.split(":")
    holder = socket.socket()
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind((host, int(port)))
    return holder


@pytest.mark.slow
@pytest.mark.parametrize("curve", ["ristretto255", "bls12-381"])
def test_a_member_given_another_message_signs_nothing_and_is_told_why(folder_of, tmp_path, curve):
    with Members(folder_of(curve), tmp_path) as members:
        members.start(1, message="hello, world")
        members.start(2, 3)
        members.await_log("another message", 1, 2, 3)
        assert not any("Signed" in members.log(j) for j in (1, 2, 3))
        members.start(4)
        members.await_log("Signed", 2, 3, 4)
        for process in members.processes.values():
            process.terminate()
        members.signatures(2, 3, 4)
        assert members.output(1, status=1) == ""
        assert "no signature yet" in members.log(1)


@pytest.mark.slow
@pytest.mark.parametrize("curve", ["ed25519", "bls12-381-g2"])
def test_a_killed_member_signs_when_it_is_run_again(folder_of, tmp_path, curve):
    homes = folder_of(curve)
    before = {path: path.read_bytes() for path in homes.rglob("*") if path.is_file()}
    with Members(homes, tmp_path) as members:
        members.start(1, 2)
        members.await_log("Waiting: 2 members are here", 1, 2)
        members.processes[2].kill()
        members.processes[2].wait()
        members.start(2, 3)
        members.await_log("Signed", 1, 2, 3)
        members.start(4)
        members.signatures(1, 2, 3, 4)
    assert before == {path: path.read_bytes() for path in homes.rglob("*") if path.is_file()}


@pytest.mark.parametrize("curve", ["bls12-381", "bls12-381-g2", "ed25519"])
def test_k_members_sign_through_the_api_and_return_after_lingering(folder_of, curve):
    homes = [adkg.Home(folder_of(curve) / f"node-{j}") for j in (2, 3, 4)]

    async def main(peers):
        # Only one has to give up on the absent member; the others wait to be cancelled.
        others = [
            asyncio.create_task(adkg.sign(h, b"", peers=peers, linger=600)) for h in homes[1:]
        ]
        result = await adkg.sign(homes[0], b"", peers=peers, linger=0)
        for task in others:
            task.cancel()
        await asyncio.wait(others)
        return result

    with loopback.Ports() as ports:
        result = loopback.run(main({j: str(ports.take()) for j in range(1, 5)}))
    adkg.verify_signature(curve, homes[0].key().public_key, result.value, b"")
    assert not result.rejected


@pytest.mark.parametrize(
    ("flag", "words"),
    [
        ("--peer=127.0.0.1:1", "J=HOST:PORT"),
        ("--peer=5=127.0.0.1:1", "no member 5"),
        ("--peer=2=127.0.0.1:port", "--peer 2"),
        ("--listen=127.0.0.1:99999", "--listen"),
        ("--linger=nan", "--linger"),
        ("--key=absent", "absent"),
    ],
)
def test_a_wrong_flag_is_named_before_anything_is_dialled(folder_of, flag, words):
    assert words in refusal("sign", "--home", folder_of("ed25519") / "node-1", "--message=x", flag)


def test_a_damaged_record_stops_its_member_from_blaming_the_others(folder_of, tmp_path):
    home = shutil.copytree(folder_of("ed25519") / "node-1", tmp_path / "home")
    file = home / "keys" / "default" / "record.json"
    values = json.loads(file.read_text())
    values["public_shares"][1] = values["public_shares"][2]
    file.write_text(json.dumps(values))
    # The bad --listen would end a run that got as far as the network.
    error = refusal("sign", "--home", home, "--message=x", "--listen=127.0.0.1:99999")
    assert "record.json" in error
