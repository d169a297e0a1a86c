"""Real services, while clients keep asking and members fail, flood or change."""

import json
import os
import signal
import subprocess
import sys
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

import adkg as library
from adkg.cluster.services import APPROVE_ALL
from adkg.home.pool import PoolFolder
from tests.support.commands import COMMAND, adkg, adkg_json, wait_for
from tests.support.services import PATIENCE, Committee, fetch, rule

RECORDING_SHARES = """
import sys
from adkg.cli import main
from adkg.protocols.signing import frost

reply = frost.Participant._reply

def recorded(self, coordinator, answers, share):
    if share:
        print("nonces", answers.hex(), file=sys.stderr, flush=True)
    reply(self, coordinator, answers, share)

frost.Participant._reply = recorded
main()
"""

FLOODING = """
import asyncio, os
from adkg.cli import main
from adkg.service import circle, notes, proposal

def flood(self, member):
    key = self.key.record.public_key
    for _ in range(50):
        made = proposal.Proposal(public_key=key, scheme="frost", message=os.urandom(32))
        self.tell(member, notes.Propose(made.encode()))
    asyncio.get_running_loop().call_later(0.02, flood, self, member)

circle.Circle.repeat_to = flood
main()
"""


@contextmanager
def load_on(committee, record, *members):
    """Gives a function that waits for more signatures. Every request must get a valid one."""
    signed = []
    is_over = threading.Event()

    def client(member):
        while not is_over.is_set():
            message = os.urandom(16)
            status, body = committee.sign(member, message)
            assert status == 200, body
            signature = bytes.fromhex(body["signature"])
            library.verify_signature(record.curve, record.public_key, signature, message)
            signed.append(signature)

    def wait_for_more(count=20):
        wanted = len(signed) + count
        wait_for(lambda: len(signed) >= wanted or any(each.done() for each in clients))

    with ThreadPoolExecutor(len(members)) as threads:
        clients = [threads.submit(client, member) for member in members]
        try:
            yield wait_for_more
        finally:
            is_over.set()
        for each in clients:
            each.result()


def run_through_services(committee, file, *members):
    def run(j):
        command = [*COMMAND, "run", f"--home={committee.homes[j]}", file, "--json", "--linger=0"]
        done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
        assert done.returncode == 0, done.stderr
        assert "confirmed" in done.stderr  # The service's log reaches the command.
        return json.loads(done.stdout)

    with ThreadPoolExecutor(len(members)) as threads:
        return list(threads.map(run, members))


def planned(committee, members, **terms):
    file = committee.folder / f"{os.urandom(4).hex()}.toml"
    library.plan([committee.opened[j].new_card() for j in members], **terms).save(file)
    return file


@pytest.mark.slow
def test_a_member_stalls_dies_and_rejoins_with_no_nonce_used_twice(committee):
    record = committee.make_key(curve="ed25519")
    recording = sys.executable, "-c", RECORDING_SHARES, "serve"
    committee.start(3, command=recording)
    committee.up(1, 2, 4)
    with load_on(committee, record, 1, 1, 2, 2) as wait_for_more:
        wait_for_more()
        committee.processes[4].send_signal(signal.SIGSTOP)
        wait_for_more()
        committee.kill(4)
        for _ in range(2):  # Nothing is signed without member 3 now.
            committee.kill(3)
            committee.start(3, command=recording)
            wait_for_more()
    used = Counter(line for line in committee.log(3).splitlines() if line.startswith("nonces"))
    assert len(used) > 40
    assert set(used.values()) == {1}
    for j in (1, 2, 3):
        assert "is faulty" not in committee.log(j)
        committee.processes[j].terminate()
        assert committee.processes[j].wait() == 0
        assert not (committee.homes[j] / "service" / "control.json").exists()


@pytest.mark.slow
def test_a_peer_that_floods_is_refused_while_the_others_sign(committee):
    record = committee.make_key(curve="ed25519")
    for j in (1, 2, 3):
        (committee.homes[j] / "policy.toml").write_text(
            rule("ask", 'from = ["node-4"]') + APPROVE_ALL
        )
    committee.up(1, 2, 3)
    committee.start(4, command=(sys.executable, "-c", FLOODING, "serve"))
    with load_on(committee, record, 1, 2) as wait_for_more:
        wait_for(lambda: "Refusing member 4" in committee.log(1))
        wait_for_more()
    listed = adkg_json("requests", "--home", committee.homes[1], "--json")["requests"]
    assert 0 < sum(request["from"] == "node-4" for request in listed) <= 4096


@pytest.mark.slow
def test_signing_carries_on_through_a_refresh_and_a_reshare(tmp_path):
    with Committee(tmp_path, 5) as committee:
        record = committee.make_key(curve="ed25519")
        committee.start(5, "--log-format=json")
        committee.up(1, 2, 3, 4)
        with load_on(committee, record, 1, 2) as wait_for_more:
            refresh = planned(committee, (1, 2, 3, 4), refresh=record)
            checked = adkg_json(
                "check", "--home", committee.homes[1], refresh, "--json", "--wait=0", status=1
            )
            assert checked["index"] == 1
            results = run_through_services(committee, refresh, 1, 2, 3, 4)
            assert {(each["epoch"], each["public_key"]) for each in results} == {
                (1, record.public_key.hex())
            }
            wait_for_more()
            reshare = planned(committee, (1, 2, 5, 4), reshare=committee.opened[1].record())
            run_through_services(committee, reshare, 1, 2, 3, 4, 5)
            committee.kill(4)
            wait_for_more()
        assert committee.http(5, "GET", "/v1/keys")[1]["keys"][0]["epoch"] == 2
        assert committee.http(3, "GET", "/v1/keys")[1] == {"keys": []}
        assert not list(committee.homes[3].rglob("share.json"))
        assert all(json.loads(line) for line in committee.log(5).splitlines())


@pytest.mark.slow
def test_services_resume_a_ceremony_and_serve_its_latecomer_unattended(committee):
    file = planned(committee, (1, 2, 3, 4), curve="bls12-381")
    for j in (1, 2):
        committee.start(j)
        wait_for(lambda j=j: "The service is up" in committee.log(j))

    def status(j):
        return adkg_json("status", "--home", committee.homes[j], "--json")["ceremonies"]

    runs = [
        subprocess.Popen([*COMMAND, "run", f"--home={committee.homes[j]}", file]) for j in (1, 2)
    ]
    for j, run in enumerate(runs, 1):
        committee.callback(run.kill)
        wait_for(lambda j=j: status(j) and status(j)[0]["journal_bytes"])
    for run in runs:
        run.terminate()
        assert run.wait() == 1
    committee.kill(2)
    committee.start(2)
    run_through_services(committee, file, 3)  # It has no service, and leaves at once.
    wait_for(lambda: all(status(j)[0]["phase"] == "retired" for j in (1, 2)))
    committee.kill(1)
    committee.start(1)
    run_through_services(committee, file, 4)
    committee.up(4)
    assert committee.sign(4, b"m")[0] == 200


@pytest.mark.slow
def test_abort_takes_a_ceremony_from_the_service(committee):
    file = planned(committee, (1, 2, 3, 4))
    committee.start(1)
    wait_for(lambda: "The service is up" in committee.log(1))
    for j in (1, 2):
        run = subprocess.Popen([*COMMAND, "run", f"--home={committee.homes[j]}", file])
        committee.callback(run.wait)
        committee.callback(run.kill)
        if j == 1:
            first = run
    wait_for(lambda: "sharing" in adkg("status", "--home", committee.homes[1]).stdout)
    first.terminate()
    first.wait()
    adkg("abort", "--home", committee.homes[1], file, "--yes")
    assert not committee.opened[1].is_running("default")


@pytest.mark.sweep
def test_ecdsa_keeps_its_pool_filled_and_a_restart_uses_no_presignature_twice(committee):
    record = committee.make_key(curve="secp256k1")
    for j in (1, 2, 3):
        (committee.homes[j] / "policy.toml").write_text('presigning = ["default"]\n' + APPROVE_ALL)
    committee.up(1, 2, 3)
    pools = [PoolFolder(committee.opened[j].epoch_folder(None)) for j in (1, 2, 3)]
    wait_for(lambda: all(pool.count() == 8 for pool in pools))

    def sign(message):
        status, body = committee.sign(1, message, recoverable=True)
        assert status == 200, body
        signature = bytes.fromhex(body["signature"])
        library.verify_signature("secp256k1", record.public_key, signature, message)
        return signature[:32]

    nonces = [sign(b"first")]
    with ThreadPoolExecutor() as threads:
        asked = threads.submit(sign, b"second")
        committee.kill(3)
        committee.start(3)
        nonces += [asked.result(), sign(b"third")]
    assert len(set(nonces)) == 3
    assert pools[0].count() < 8
    assert fetch(committee.api_ports[3], "/health")[0] == 200
