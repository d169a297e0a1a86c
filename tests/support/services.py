"""For tests of the service: simulated ones, and real processes."""

import json
from contextlib import closing
from functools import cache
from http.client import HTTPConnection

import adkg
from adkg.cluster.services import Services
from adkg.schemes.ssh import blob, string
from tests.support.loopback import Ports
from tests.support.world import World, make_homes, virtually

PATIENCE = 120


def rule(action, *lines):
    return "\n".join(["[[rule]]", f'action = "{action}"', *lines, ""])


ASK = rule("ask")
REFUSE = rule("refuse")


@cache
def key_on(curve, n=4):
    return adkg.simulate(n, curve=curve, seed=1)


def decisions(cluster, member, id):
    query = "SELECT decision FROM entries WHERE id = ? ORDER BY rowid"
    return [row[0] for row in cluster.audits[member].database.read(query, id)]


def pending(cluster, member):
    return [claim for claim in cluster.desks[member].claims() if claim.status == "pending"]


def is_idle(cluster):
    """No claim or session is left, and no lane counts one."""
    return not any(
        desk.claims()
        or len(desk._host.table.sessions) > 1
        or any(lane.claims or lane._bytes for lane in desk.register._lanes.values())
        for desk in cluster.desks.values()
    )


def certificate(
    principals=(b"deploy",),
    valid_before=0,
    *,
    name=b"ssh-ed25519-cert-v01@openssh.com",
    kind=1,
    key_id=b"id",
    options=(),
    extensions=(b"permit-pty",),
):
    """What its authority signs."""
    return b"".join(
        [
            *map(string, (name, bytes(32), bytes(32))),
            bytes(8) + kind.to_bytes(4) + string(key_id),
            string(b"".join(map(string, principals))),
            bytes(8) + int(valid_before).to_bytes(8),
            string(b"".join(string(option) + string(string(value)) for option, value in options)),
            string(b"".join(string(extension) + string(b"") for extension in extensions)),
            string(b"") + string(blob(bytes(32))),
        ]
    )


class Committee(Services):
    """Real homes, whose services are processes. They hold no key until `make_key`."""

    def __init__(self, folder, n=4):
        ports = Ports()
        self.folder = folder
        self.opened = make_homes(folder, n, {j: ports.take() for j in range(1, n + 1)})
        super().__init__({j: home.path for j, home in self.opened.items()})
        self.enter_context(ports)

    def make_key(self, *members, among=(1, 2, 3, 4), **terms):
        """On virtual time, before the services start. Returns the record."""
        homes = {j: self.opened[j] for j in among}
        ceremony = adkg.plan([home.new_card() for home in homes.values()], **terms)
        virtually(World(homes, ceremony).complete(*(members or among)))
        return self.opened[(members or among)[0]].record(terms.get("key"))

    def up(self, *members):
        for j in members:
            self.start(j)
        self.wait_until_healthy(members)

    def kill(self, member):
        process = self.processes.pop(member)
        process.kill()
        process.wait()

    def log(self, member):
        return self.log_path(member).read_text()

    def http(self, member, method, path, body=None, headers=None):
        usual = {
            "Authorization": f"Bearer {self.token_path(member).read_text()}",
            "Content-Type": "application/json",
        }
        sent = {name: value for name, value in (usual | (headers or {})).items() if value}
        data = json.dumps(body) if isinstance(body, dict) else body
        status, text = fetch(self.api_ports[member], path, method, data, sent)
        return status, json.loads(text)

    def sign(self, member, message, **fields):
        body = {"message_hex": message.hex(), "wait": PATIENCE, **fields}
        return self.http(member, "POST", "/v1/sign", body)


def fetch(port, path, method="GET", body=None, headers=None):
    with closing(HTTPConnection("127.0.0.1", port, timeout=2 * PATIENCE)) as connection:
        connection.request(method, path, body, headers or {})
        response = connection.getresponse()
        return response.status, response.read().decode()
