"""Real services, driven as their operators and applications would."""

import json
import shutil
import signal
import socket
import sqlite3
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families

import adkg as library
from adkg.cluster.services import APPROVE_ALL
from adkg.errors import UsageError
from adkg.service import control
from tests.support.commands import COMMAND, adkg, adkg_json, refusal, wait_for
from tests.support.services import PATIENCE, REFUSE, Committee, fetch, rule

SAMPLES = Path(__file__).parents[1] / "formats" / "service"

POLICY = rule("ask", 'key = "manual"') + APPROVE_ALL


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    """Member 4 has no service."""
    with Committee(tmp_path_factory.mktemp("running")) as committee:
        committee.make_key(curve="ed25519")
        committee.make_key(curve="bls12-381", key="manual")
        committee.make_key(curve="secp256k1", key="coins", count=2)
        committee.metrics = committee.reserve_port()
        for j in (1, 2, 3):
            (committee.homes[j] / "policy.toml").write_text(POLICY)
            committee.start(j, *([f"--metrics={committee.metrics}"] if j == 1 else []))
        committee.wait_until_healthy([1, 2, 3])
        yield committee
        for j in (1, 2, 3):
            assert "Traceback" not in committee.log(j)


def verify(committee, key, message, signature, **options):
    record = committee.opened[1].record(key)
    signed = bytes.fromhex(signature)
    library.verify_signature(record.curve, record.public_key, signed, message, **options)


def at_once(committee, members, *words):
    def run(j):
        command = [*COMMAND, *words, f"--home={committee.homes[j]}"]
        done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
        assert done.returncode == 0, done.stderr
        return done.stdout

    with ThreadPoolExecutor(len(members)) as threads:
        return list(threads.map(run, members))


def requests(committee, j):
    return adkg_json("requests", "--home", committee.homes[j], "--json")["requests"]


@pytest.mark.slow
def test_an_application_gets_signatures_by_every_key(running):
    status, body = running.sign(1, b"m")
    assert (status, body["status"]) == (200, "signed")
    verify(running, "default", b"m", body["signature"])
    wait_for(lambda: running.http(2, "GET", f"/v1/requests/{body['id']}") == (200, body))
    _, body = running.sign(2, b"m", key="coins/2", scheme="taproot", merkle_root_hex="07" * 32)
    verify(running, "coins/2", b"m", body["signature"], scheme="taproot", merkle_root=b"\7" * 32)

    families = text_string_to_metric_families(fetch(running.metrics, "/metrics")[1])
    samples = {(s.name, *s.labels.values()): s.value for each in families for s in each.samples}
    assert samples["adkg_requests_total", "default", "signed"] >= 1
    assert samples["adkg_signing_seconds_count",] >= 1
    assert [samples["adkg_member_linked", "default", f"{j}", f"node-{j}"] for j in (3, 4)] == [1, 0]
    documented = (Path(__file__).parents[2] / "docs" / "service.md").read_text()
    for name, *_ in samples:
        assert not name.startswith("adkg_") or "_seconds_" in name or f"`{name}`" in documented


def test_operators_see_a_request_as_text_and_decide(running):
    message = b"pay \x1b[2Jmallory"
    status, body = running.sign(1, message, key="manual", wait=0)
    assert status == 202
    id = body["id"]
    for j in (2, 3):
        [request] = wait_for(lambda j=j: requests(running, j))
        shown = [request[name] for name in ("id", "key", "kind", "from", "status", "message_hex")]
        assert shown == [id, "manual", "message", "node-1", "pending", message.hex()]
        assert r'"pay \u001b[2Jmallory"' in adkg("requests", "--home", running.homes[j]).stdout
        assert "Copy all of it" in refusal("approve", "--home", running.homes[j], id[:16])
        adkg("approve", "--home", running.homes[j], id.upper())
    verify(running, "manual", message, running.sign(1, message, key="manual")[1]["signature"])
    assert "signed already" in refusal("refuse", "--home", running.homes[1], id)

    def audited():
        entries = adkg_json("audit", "--home", running.homes[2], "--json")["entries"]
        return [(each["decision"], each["by"]) for each in entries if each["id"] == id]

    wait_for(lambda: len(audited()) == 3)
    assert audited() == [("pending", "rule at line 1"), ("approved", "operator"), ("signed", None)]

    id = running.sign(1, b"no", key="manual", wait=0)[1]["id"]
    for j in (2, 3):
        wait_for(lambda j=j: requests(running, j))
        adkg("refuse", "--home", running.homes[j], id)
    wait_for(lambda: running.http(1, "GET", f"/v1/requests/{id}")[0] == 403)
    refusals = running.http(1, "GET", f"/v1/requests/{id}")[1]["refusals"]
    assert {each["reason"] for each in refusals} == {"its operator refused"}


@pytest.mark.slow
def test_sign_goes_through_the_service_and_a_member_without_one_takes_part(running):
    words = "sign", "--message=private", "--key=manual", "--linger=0.5"
    [signature] = set(at_once(running, [1, 2, 4], *words))
    verify(running, "manual", b"private", signature)
    assert b"private".hex() not in adkg("audit", "--home", running.homes[3]).stdout
    proposed = adkg_json("sign", "--home", running.homes[3], "--message=p", "--propose", "--json")
    verify(running, "default", b"p", proposed["signature"])
    tweaked = "--key=coins/1", "--message=m", f"--tweak={'01' * 32}", "--propose"
    assert "never proposed" in refusal("sign", "--home", running.homes[1], *tweaked)


def test_commands_say_when_they_need_the_service_or_its_absence(running, tmp_path):
    for words in (["requests"], ["approve", "0" * 64], ["sign", "--message=m", "--propose"]):
        assert "Start `adkg serve` first" in refusal(*words, "--home", running.homes[4])
    assert adkg_json("audit", "--home", running.homes[4], "--json") == {"entries": []}
    (tmp_path / "new").write_text("new horse")
    change = "passphrase", "--home", running.homes[1], "--new-passphrase-file", tmp_path / "new"
    assert "another adkg is using this home" in refusal(*change)
    (tmp_path / "p").write_text("[[rule]]\nacton = 1")
    assert "line 2" in refusal("serve", "--home", running.homes[4], "--policy", tmp_path / "p")
    assert adkg_json("status", "--home", running.homes[1], "--json")["flaws"] == []


def test_the_control_port_obeys_only_its_token(running, tmp_path):
    path = running.homes[3] / "service" / "control.json"
    true = path.read_text()
    assert path.stat().st_mode & 0o077 == 0
    path.write_text(json.dumps(json.loads(true) | {"token": "00" * 32}))
    try:
        assert "has stopped" in refusal("requests", "--home", running.homes[3], status=1)
    finally:
        path.write_text(true)


@pytest.mark.parametrize("greeting", [b"HTTP/1.1 400 Bad Request\r\n\r\n", bytes(7) + b"\2no"])
def test_another_program_on_the_control_port_is_not_taken_for_the_service(running, greeting):
    def greet():
        with stranger.accept()[0] as connection:
            connection.sendall(greeting)
            while connection.recv(1024):
                pass

    path = running.homes[3] / "service" / "control.json"
    true = path.read_text()
    with socket.create_server(("127.0.0.1", 0)) as stranger:
        threading.Thread(target=greet, daemon=True).start()
        path.write_text(json.dumps(json.loads(true) | {"port": stranger.getsockname()[1]}))
        try:
            said = refusal("requests", "--home", running.homes[3], status=1)
        finally:
            path.write_text(true)
    assert "is in another container" in said


@pytest.mark.parametrize(("name", "arguments"), [("later", {}), ("requests", {"later": 1})])
def test_an_order_of_another_release_says_to_restart(running, name, arguments):
    with pytest.raises(UsageError, match=r"of another adkg\. Restart it"):
        control.call(running.homes[3], name, **arguments)


def test_sighup_reloads_the_policy_unless_it_is_bad(running):
    def reload(text, line):
        before = running.log(1).count(line)
        (running.homes[1] / "policy.toml").write_text(text)
        running.processes[1].send_signal(signal.SIGHUP)
        wait_for(lambda: running.log(1).count(line) > before)

    reload(REFUSE, "The policy is reloaded")
    assert running.sign(1, b"reload")[0] == 403
    reload(APPROVE_ALL + "typo = 1", "The old policy stays")
    assert running.sign(1, b"reload")[0] == 403
    reload(POLICY, "The policy is reloaded")
    assert running.sign(1, b"reload")[0] == 200


@pytest.mark.slow
def test_xpub_goes_through_it_and_then_children_sign(running):
    [xpub] = set(at_once(running, [1, 2, 3], "xpub", "--key=coins/1", "--linger=1"))
    _, body = running.sign(3, b"m", key="coins/1", scheme="bip340", path="0/7")
    signature = bytes.fromhex(body["signature"])
    library.verify_signature("secp256k1", xpub, signature, b"m", scheme="bip340", path="0/7")


@pytest.mark.slow
def test_schemathesis_finds_no_fault(running, tmp_path):
    command = [Path(COMMAND[0]).with_name("schemathesis"), "run", f"{running.url(1)}/openapi.json"]
    command += ["--header", f"Authorization: Bearer {running.token_path(1).read_text()}"]
    command += ["--checks=all", "--seed=1", "--max-examples=25", "--no-color"]
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "Tested: 4" in done.stdout


def test_the_audit_log_of_version_1_opens_and_a_later_one_is_refused(committee):
    home = committee.homes[1]
    shutil.copy(SAMPLES / "audit.sqlite", home)
    first, last = adkg_json("audit", "--home", home, "--json")["entries"]
    assert (first["decision"], first["details"]["message_hex"]) == ("approved", b"hello".hex())
    assert adkg_json("audit", "--home", home, "--json", "--last=1")["entries"] == [last]
    with closing(sqlite3.connect(home / "audit.sqlite")) as connection:
        connection.execute("PRAGMA user_version = 2")
    assert "Upgrade adkg" in refusal("audit", "--home", home)
    assert "Upgrade adkg" in refusal("serve", "--home", home)
    (home / "audit.sqlite").write_bytes(b"damaged" * 100)
    assert "move it aside" in refusal("serve", "--home", home, status=1)


@pytest.mark.slow
def test_local_serve_prints_a_curl_line_that_works_and_leaves_nothing():
    command = [*COMMAND, "local", "--curve=ed25519", "--serve"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as cluster:
        try:
            key = bytes.fromhex(cluster.stdout.readline().split()[-1])
            body = json.loads(subprocess.check_output(cluster.stdout.readline(), shell=True))
        finally:
            cluster.terminate()
        last_member = cluster.communicate()[1].partition("Member 4: ")[2].split()
    library.verify_signature("ed25519", key, bytes.fromhex(body["signature"]), b"hello")
    assert cluster.returncode == 0
    assert not Path(last_member[3]).exists()
