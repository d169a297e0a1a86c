"""The agent of real services, as OpenSSH and git see it. The commands are those of docs/ssh.md."""

import base64
import getpass
import json
import os
import re
import shlex
import shutil
import socket
import stat
import subprocess
import tempfile
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from hashlib import sha512
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from adkg.cluster.services import SERVE_COMMAND
from adkg.schemes.ssh import Reader, blob, string
from adkg.service.ssh_agent import MAX_MESSAGE
from tests.support.commands import COMMAND, PATIENCE, adkg, adkg_json, environment, wait_for
from tests.support.services import Committee, certificate, rule

DOCS = (Path(__file__).parents[2] / "docs" / "ssh.md").read_text()
SSHD = shutil.which("sshd", path=f"{os.environ.get('PATH', '')}:/usr/sbin")

pytestmark = pytest.mark.skipif(
    not all(map(shutil.which, ("ssh", "ssh-add", "ssh-keygen"))), reason="there is no OpenSSH"
)
slow = pytest.mark.slow

FAILURE = b"\x05"
LIST = b"\x0b"
SIGN = b"\x0d"

PEERS = (2, 3, 4)
BY_THE_DOCS = "rule at line 1"


def documented(purpose):
    [command] = re.findall(rf"^\| {purpose} \| `([^`]+)`", DOCS, re.MULTILINE)
    return command


def documented_block(language):
    [block] = re.findall(rf"```{language}\n(.*?)```", DOCS, re.DOTALL)
    return block


POLICY = "\n".join(
    [
        documented_block("toml").replace('"alice"', '"node-1"').replace('"bob"', '"node-2"'),
        rule("refuse", 'kind = "ssh-certificate"', 'principals = ["root"]'),
        rule(
            "approve",
            'kind = "ssh-certificate"',
            'certificate_type = "host"',
            'principals = ["web.example.org"]',
        ),
        rule("approve", 'kind = "message"'),
    ]
)


class Client(ExitStack):
    """A folder and a shell that know the agent, and none of the user's settings."""

    def __init__(self, folder, agent=""):
        super().__init__()
        self.folder = folder
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(folder),
            "SSH_AUTH_SOCK": str(agent),
            "GIT_CONFIG_GLOBAL": os.devnull,
            "GIT_CONFIG_NOSYSTEM": "1",
            "LC_ALL": "C",
            "TZ": "UTC",
        }

    def start(self, command):
        process = subprocess.Popen(
            ["sh", "-c", f"exec {command}"],
            cwd=self.folder,
            env=self.env,
            text=True,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        self.enter_context(process)
        self.callback(process.kill)
        return process

    def run(self, command, *, fails=False):
        return output_of(self.start(command), fails=fails)

    def new_key(self, name="id_ed25519", kind="ed25519"):
        """Returns its type and its base64."""
        self.run(f"ssh-keygen -q -t {kind} -N '' -C '' -f {name}")
        return (self.folder / f"{name}.pub").read_text().strip()

    def shown(self, name="id_ed25519"):
        """A certificate as OpenSSH reads it, which it does only if the signature holds."""
        text = self.run(f"ssh-keygen -L -f {name}-cert.pub")
        fields = dict(re.findall(r"^ {8}(\w[\w ]*): ?(.*(?:\n {16}.*)*)", text, re.MULTILINE))

        def listed(field):
            return [line.strip() for line in fields[field].splitlines()[1:]]

        times = re.fullmatch(r"from (\S+) to (\S+)", fields["Valid"])
        after, before = map(seconds, times.groups()) if times else (0, 2**64 - 1)
        assert times or fields["Valid"] == "forever"
        assert fields["Signing CA"].split()[1] == self.fingerprint("ca.pub")
        assert fields["Public key"].split()[1] == self.fingerprint(f"{name}.pub")
        return {
            "certificate_type": fields["Type"].split()[1],
            "key_id": json.loads(fields["Key ID"]),
            "serial": int(fields["Serial"]),
            "principals": listed("Principals"),
            "valid_after": after,
            "valid_before": before,
            "critical_options": dict(line.split(" ", 1) for line in listed("Critical Options")),
            "extensions": [line.split()[0] for line in listed("Extensions")],
            "subject": (self.folder / f"{name}.pub").read_text().strip(),
        }

    def fingerprint(self, file):
        return self.run(f"ssh-keygen -l -f {file}").split()[1]

    def has_certificate(self):
        return (self.folder / "id_ed25519-cert.pub").exists()

    def allow_signer(self):
        (self.folder / "signers").write_text(f"committee {(self.folder / 'ca.pub').read_text()}")


def output_of(process, *, fails=False):
    output, _ = process.communicate(timeout=PATIENCE)
    assert bool(process.returncode) == fails, output
    return output


def seconds(text):
    return int(datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp())


@pytest.fixture(scope="module")
def sockets():
    """pytest's own folders can be too deep for a socket's path."""
    with tempfile.TemporaryDirectory(prefix="adkg-", dir="/tmp") as folder:
        yield Path(folder)


@pytest.fixture(scope="module")
def committee(tmp_path_factory, sockets):
    """Member 1 has the agent, at a path where a crash has left a socket."""
    with Committee(tmp_path_factory.mktemp("committee")) as made:
        made.public_key = made.make_key(curve="ed25519").public_key
        made.agent = sockets / "agent.sock"
        with socket.socket(socket.AF_UNIX) as stale:
            stale.bind(str(made.agent))
        made.agent.chmod(0o666)
        for home in made.homes.values():
            (home / "policy.toml").write_text(POLICY)
        made.start(1, f"--ssh-agent={made.agent}")
        made.up(*PEERS)
        made.wait_until_healthy([1])
        wait_for(lambda: "The service is up" in made.log(1))
        yield made
    assert not made.agent.exists()
    assert not [j for j in made.homes if "Traceback" in made.log(j)]


@pytest.fixture
def client(committee, tmp_path):
    exported = adkg("export", "--home", committee.homes[1], "--format", "openssh").stdout
    (tmp_path / "ca.pub").write_text(exported)
    with Client(tmp_path, committee.agent) as made:
        yield made


def open_requests(committee, member, **fields):
    found = adkg_json("requests", "--home", committee.homes[member], "--json")["requests"]
    return [request for request in found if request.items() >= fields.items()]


def waiting(committee, **fields):
    """The one such request, once every peer's operator has it, and all see the same."""
    views = [
        wait_for(lambda j=j: open_requests(committee, j, status="pending", **fields)) for j in PEERS
    ]
    [first, *others] = [request | {"time": None} for [request] in views]
    assert others == [first, first]
    return first


def decide(committee, command, request, members=(2, 3)):
    for j in members:
        adkg(command, "--home", committee.homes[j], request["id"])


def audit(committee, member):
    return adkg_json("audit", "--home", committee.homes[member], "--json")["entries"]


def judged(committee, **details):
    """A peer's first entry for such a request. One peer may be too late to have any."""

    def found():
        entries = (entry for j in PEERS for entry in audit(committee, j) if entry["details"])
        return next((e for e in entries if e["details"].items() >= details.items()), None)

    return wait_for(found)


def decisions(committee, member, request):
    return [entry["decision"] for entry in audit(committee, member) if entry["id"] == request["id"]]


# Keys and certificates.


def test_the_agent_lists_the_key_that_is_exported(client):
    exported = (client.folder / "ca.pub").read_text()
    assert exported.endswith(" adkg:default\n")
    assert client.run("ssh-add -L") == exported


def test_the_documented_certificate_is_issued_by_the_documented_rule(committee, client):
    subject = client.new_key()
    client.run(documented("Issue a certificate"))
    entry = judged(committee, subject=subject)
    assert entry["details"] == client.shown()
    assert (entry["details"]["key_id"], entry["details"]["principals"]) == (
        "carol@laptop",
        ["deploy"],
    )
    expected = {"kind": "ssh-certificate", "from": "node-1", "decision": "approved"}
    assert entry.items() >= (expected | {"by": BY_THE_DOCS}).items()


@pytest.mark.parametrize(
    "kind", ["ed25519", "rsa -b 1024", "ecdsa -b 256", "ecdsa -b 384", "ecdsa -b 521"]
)
@pytest.mark.parametrize(
    ("certificate_type", "flags"),
    [("user", "-n deploy,backup -V -5m:+1h"), ("host", "-h -n web.example.org")],
)
def test_the_members_see_what_openssh_reads(committee, client, kind, certificate_type, flags):
    subject = client.new_key("subject", kind)
    client.run(f"ssh-keygen -U -s ca.pub -I 'a b' -z {2**64 - 2} {flags} subject.pub")
    shown = client.shown("subject")
    assert (shown["certificate_type"], shown["serial"]) == (certificate_type, 2**64 - 2)
    assert judged(committee, subject=subject)["details"] == shown


@pytest.mark.parametrize(
    "flags",
    [
        "-n deploy,admin -V +1h",
        pytest.param("-n deploy -V +9h", marks=slow),
        pytest.param("-n deploy", marks=slow),
        pytest.param("-h -n deploy -V +1h", marks=slow),
        pytest.param("-n deploy -V +1h -O force-command=true", marks=slow),
        pytest.param("-n deploy -V +1h -O no-touch-required", marks=slow),
    ],
)
def test_a_certificate_outside_the_rules_waits_for_enough_operators(committee, client, flags):
    subject = client.new_key()
    issuing = client.start(f"ssh-keygen -U -s ca.pub -I carol {flags} id_ed25519.pub")
    request = waiting(committee, subject=subject)
    decide(committee, "approve", request, [2])
    assert open_requests(committee, 3, id=request["id"], status="pending")
    assert issuing.poll() is None
    decide(committee, "approve", request, [3])
    output_of(issuing)
    assert request.items() >= client.shown().items()


def test_operators_see_an_extensions_value_and_may_refuse(committee, client):
    subject = client.new_key()
    flags = "-n deploy -V +1h -O extension:login@example.org=admin"
    issuing = client.start(f"ssh-keygen -U -s ca.pub -I carol {flags} id_ed25519.pub")
    request = waiting(committee, subject=subject)
    assert request["extension_values"] == {"login@example.org": "admin"}
    decide(committee, "refuse", request)
    assert "agent refused operation" in output_of(issuing, fails=True)
    assert not client.has_certificate()
    assert re.search(f"{request['id']} is refused .*its operator refused", committee.log(1))


@pytest.mark.parametrize("principals", ["-n deploy,root", ""])
def test_a_certificate_that_the_rules_refuse_is_not_issued(committee, client, principals):
    subject = client.new_key()
    command = f"ssh-keygen -U -s ca.pub -I carol {principals} -V +1h id_ed25519.pub"
    assert "agent refused operation" in client.run(command, fails=True)
    assert not client.has_certificate()
    entry = next(e for e in audit(committee, 1) if (e["details"] or {}).get("subject") == subject)
    assert (entry["decision"], entry["reason"]) == ("refused", "its policy refuses this")


def test_a_client_that_leaves_takes_its_request_with_it(committee, client):
    subject = client.new_key()
    issuing = client.start("ssh-keygen -U -s ca.pub -I carol -n admin -V +1h id_ed25519.pub")
    request = waiting(committee, subject=subject)
    issuing.kill()
    wait_for(lambda: not any(open_requests(committee, j, subject=subject) for j in (1, *PEERS)))
    wait_for(lambda: "withdrawn" in decisions(committee, 2, request))
    adkg("approve", "--home", committee.homes[2], request["id"], status=2)
    assert decisions(committee, 2, request) == ["pending", "withdrawn"]


def test_a_certificate_sent_to_the_api_is_judged_as_one(committee, client):
    """Every member approves every plain message."""
    assert committee.sign(1, b"plain")[0] == 200
    subject = client.new_key()
    client.new_key("other")
    own_key, other_key = blob(committee.public_key), decoded(client.folder / "other.pub")

    def to_be_signed(principal):
        client.run(f"ssh-keygen -s other -I carol -n {principal} -V +1h id_ed25519.pub")
        body = decoded(client.folder / "id_ed25519-cert.pub")[: -len(string(blob(bytes(64))))]
        assert body.endswith(other_key)
        return body.removesuffix(other_key) + own_key

    assert committee.sign(1, to_be_signed("root"))[0] == 403
    body = to_be_signed("admin")
    assert committee.sign(1, body + b"\0")[0] == 409
    assert committee.sign(1, body, wait=0)[0] == 202
    request = waiting(committee, subject=subject)
    assert request["kind"] == "ssh-certificate"
    decide(committee, "approve", request)
    status, answer = committee.sign(1, body)
    assert (status, answer["id"]) == (200, request["id"])

    whole = base64.b64encode(body + string(blob(bytes.fromhex(answer["signature"])))).decode()
    (client.folder / "id_ed25519-cert.pub").write_text(f"ssh-ed25519-cert-v01@openssh.com {whole}")
    assert request.items() >= client.shown().items()


def decoded(path):
    return base64.b64decode(path.read_text().split()[1])


# Files and commits.


def test_a_files_signature_verifies_for_that_file_only(committee, client):
    (client.folder / "release.tar").write_text("contents")
    (client.folder / "other.tar").write_text("other contents")
    signing = client.start(documented("Sign a file"))
    request = waiting(committee, kind="ssh-signature", namespace="file")
    assert (request["hash_algorithm"], request["hash"]) == (
        "sha512",
        sha512(b"contents").hexdigest(),
    )
    decide(committee, "approve", request)
    output_of(signing)
    client.allow_signer()
    verify = "ssh-keygen -Y verify -f signers -I committee -n file -s release.tar.sig"
    assert 'Good "file" signature for committee' in client.run(f"{verify} < release.tar")
    assert "incorrect signature" in client.run(f"{verify} < other.tar", fails=True)


@pytest.mark.skipif(not shutil.which("git"), reason="there is no git")
def test_git_verifies_a_commit_that_the_documented_rule_approves(committee, client):
    client.run("git init --quiet")
    client.run("git config user.name Carol")
    client.run("git config user.email carol@example.org")
    client.run("git add ca.pub")
    client.env["GIT_EDITOR"] = "echo Trust the authority >"
    client.run(documented("Sign a commit"))
    client.allow_signer()
    verified = client.run("git -c gpg.ssh.allowedSignersFile=signers verify-commit HEAD")
    assert 'Good "git" signature for committee' in verified
    entry = judged(committee, namespace="git")
    assert (entry["kind"], entry["decision"]) == ("ssh-signature", "approved")


# Logins.


@pytest.fixture
def ssh(committee, client):
    """The command that logs in to a server of this test, on which the user's role is `deploy`."""
    if not SSHD:
        pytest.skip("there is no sshd")
    if os.geteuid() == 0:
        Path("/run/sshd").mkdir(mode=0o755, exist_ok=True)  # Debian's sshd confines itself there.
    folder = client.folder
    port = committee.reserve_port()
    client.new_key("host")
    client.run("ssh-keygen -U -s ca.pub -h -I web -n web.example.org host.pub")
    (folder / "known_hosts").write_text(f"@cert-authority * {(folder / 'ca.pub').read_text()}")
    (folder / "principals").write_text("deploy\n")
    settings = [
        documented("Have servers trust those").replace("/etc/ssh", str(folder)),
        f"ListenAddress 127.0.0.1:{port}",
        f"HostKey {folder}/host",
        f"HostCertificate {folder}/host-cert.pub",
        f"AuthorizedPrincipalsFile {folder}/principals",
        f"AuthorizedKeysFile {folder}/authorized_keys",
        "AuthenticationMethods publickey",
        "ForceCommand echo admitted",
        "DisableForwarding yes",
        "PermitUserRC no",
        f"SetEnv HOME={folder}",
        "StrictModes no",
        "PidFile none",
    ]
    (folder / "sshd_config").write_text("\n".join(settings))
    log = folder / "sshd.log"
    log.touch()
    server = client.start(f"{SSHD} -D -f {folder}/sshd_config -E {log}")
    wait_for(lambda: "Server listening" in log.read_text() or server.poll() is not None)
    assert server.poll() is None, log.read_text()
    options = [
        "BatchMode=yes",
        "StrictHostKeyChecking=yes",
        "HostKeyAlias=web.example.org",
        f"UserKnownHostsFile={folder}/known_hosts",
        f"GlobalKnownHostsFile={os.devnull}",
        "IdentitiesOnly=yes",
        "KexAlgorithms=curve25519-sha256",
    ]
    flags = " ".join(f"-o {option}" for option in options)
    return f"ssh -F {os.devnull} -T {flags} -p {port} -l {getpass.getuser()} 127.0.0.1"


@slow
def test_sshd_admits_a_certificate_for_its_principal_only(client, ssh):
    """The client trusts the server by a certificate of the same authority."""
    client.new_key()
    login = f"{ssh} -i id_ed25519"
    assert "Permission denied" in client.run(login, fails=True)
    client.run(documented("Issue a certificate"))
    assert "admitted" in client.run(login)
    client.run("ssh-keygen -U -s ca.pub -I carol -n backup -V +1h id_ed25519.pub")
    assert "Permission denied" in client.run(login, fails=True)
    log = (client.folder / "sshd.log").read_text()
    assert "ID carol@laptop" in log
    assert "does not contain an authorized principal" in log


@slow
@pytest.mark.parametrize("method", ["host-bound", "unbound"])
def test_a_login_by_the_key_itself_is_shown_as_one(committee, client, ssh, method):
    shutil.copy(client.folder / "ca.pub", client.folder / "authorized_keys")
    login = client.start(f"{ssh} -i ca.pub -o PubkeyAuthentication={method}")
    request = waiting(committee, kind="ssh-login")
    assert request["user"] == getpass.getuser()
    decide(committee, "approve", request)
    assert "admitted" in output_of(login)
    wait_for(lambda: not any(open_requests(committee, j, id=request["id"]) for j in PEERS))


# The protocol, and the socket.


def exchange(path, data):
    """The answers, until the agent closes the connection."""
    received = b""
    with socket.socket(socket.AF_UNIX) as connection, suppress(ConnectionError):
        connection.settimeout(PATIENCE)
        connection.connect(str(path))
        connection.sendall(data)
        while more := connection.recv(1 << 16):
            received += more
    reader, answers = Reader(received), []
    while not reader.is_at_end:
        answers.append(reader.string())
    return answers


TOO_LONG = (MAX_MESSAGE + 1).to_bytes(4)


def test_bad_messages_fail_and_the_connection_goes_on(committee):
    key = string(blob(committee.public_key))
    flags = bytes(4)
    good = SIGN + key + string(b"plain") + flags
    bad = [
        *(good[:size] for size in range(len(good))),
        good + b"\0",
        *(bytes([kind]) + b"\0" for kind in range(256) if kind != LIST[0]),
        bytes(MAX_MESSAGE),
        SIGN + string(blob(bytes(32))) + string(b"plain") + flags,
        SIGN + key + b"\xff" * 4 + flags,
        SIGN + key + string(bytes(MAX_MESSAGE // 2)) + flags,
        SIGN + key + string(b"SSHSIG, or so it begins") + flags,
        SIGN + key + string(certificate()[:-1]) + flags,
    ]
    *failures, signed = exchange(committee.agent, b"".join(map(string, [*bad, good])) + TOO_LONG)
    assert failures == [FAILURE] * len(bad)
    signature = Reader(signed[1:]).inner()
    assert (signed[:1], signature.string()) == (b"\x0e", b"ssh-ed25519")
    Ed25519PublicKey.from_public_bytes(committee.public_key).verify(signature.string(), b"plain")


def test_a_frame_that_is_too_long_or_cut_ends_only_its_connection(committee, client):
    for header in (TOO_LONG, b"\xff" * 4):
        assert exchange(committee.agent, header + string(LIST)) == []
    for cut in (b"", b"\0\0", string(LIST + bytes(9))[:-1]):
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(PATIENCE)
            connection.connect(str(committee.agent))
            connection.sendall(cut)
            assert "adkg:default" in client.run("ssh-add -l")
            connection.shutdown(socket.SHUT_WR)
            assert connection.recv(1) == b""
    assert "adkg:default" in client.run("ssh-add -l")


def test_keys_cannot_be_added_or_removed(client):
    client.new_key()
    for arguments in ("id_ed25519", "-d ca.pub", "-D"):
        client.run(f"ssh-add {arguments}", fails=True)
    assert client.run("ssh-add -L") == (client.folder / "ca.pub").read_text()


def test_a_stale_socket_is_replaced_by_one_for_this_user_only(committee):
    assert committee.agent.stat().st_mode == stat.S_IFSOCK | 0o600
    [listed] = exchange(committee.agent, string(LIST) + TOO_LONG)
    assert blob(committee.public_key) in listed


@slow
def test_a_path_that_is_taken_is_refused_and_left_alone(committee, client, sockets):
    home, file = client.folder / "home", sockets / "file"
    adkg("init", "--home", home, "--name=eve", "--address=127.0.0.1:1", "--no-passphrase")
    file.write_text("precious")
    for path in (file, committee.agent):
        command = [*SERVE_COMMAND, f"--home={home}", f"--ssh-agent={path}"]
        done = subprocess.run(
            command, env=environment(), capture_output=True, text=True, timeout=PATIENCE
        )
        assert done.returncode == 2
        assert f"--ssh-agent {path}: something is there already" in done.stderr
    assert file.read_text() == "precious"
    assert "adkg:default" in client.run("ssh-add -l")


@slow
def test_the_documented_start_gives_an_agent_with_the_exported_key(sockets):
    serve, *rest = documented_block("sh").splitlines()
    with Committee(sockets / "homes") as committee, Client(sockets) as client:
        committee.make_key(curve="ed25519")
        committee.homes[1].rename(sockets / "alice")
        (sockets / "policy.toml").write_text(documented_block("toml"))
        (sockets / "adkg").write_text(f'#!/bin/sh\nexec {shlex.join(COMMAND)} "$@"\n')
        (sockets / "adkg").chmod(0o755)
        client.env["PATH"] = f"{sockets}:{client.env['PATH']}"
        service = client.start(serve)
        assert any("The service is up" in line for line in service.stdout)
        listed = client.run(shlex.join(["sh", "-ec", "\n".join([*rest, "ssh-add -L"])]))
        assert listed == (sockets / "ca.pub").read_text()
        assert listed.startswith("ssh-ed25519 ")
