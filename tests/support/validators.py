"""For tests of validators: their terms, requests as a client makes them, and simulated services."""

import asyncio
import json
import time
from contextlib import AsyncExitStack
from itertools import combinations

from adkg.ceremony.eth_networks import eth_network
from adkg.home.slashing import history
from adkg.node.host import Host
from adkg.schemes.ethereum.remote_request import duty_in
from adkg.schemes.scheme import Request
from adkg.service.audit import Audit
from adkg.service.claims import WEB3SIGNER, NoSuchKey, Refused
from adkg.service.desk import Desk
from adkg.service.keyring import Keyring
from adkg.service.policy_file import parse_policy

OWNER = "0x5aAeb6053F3E94C9b9A09f33669435E7Ef1BeAed"
FEES = "0xfB6916095ca1df60bB79Ce92cE3Ea74c37c5d359"
"""Two of EIP-55's examples."""
HOODI = eth_network("hoodi")
STAKING = {"network": "hoodi", "withdrawal_address": OWNER}
FLAGS = ("--network", "hoodi", "--withdrawal-address", OWNER)


def root(number):
    return f"0x{number:064x}"


def request(type, network=HOODI, **fields):
    fork = {"previous_version": "0x60000910", "current_version": "0x70000910", "epoch": "50688"}
    genesis = f"0x{network.genesis_validators_root.hex()}"
    return {"type": type, "fork_info": {"fork": fork, "genesis_validators_root": genesis}, **fields}


def block(slot, body=0, **options):
    roots = {"parent_root": root(1), "state_root": root(2), "body_root": root(body)}
    header = {"slot": str(slot), "proposer_index": "7", **roots}
    return request("BLOCK_V2", beacon_block={"version": "FULU", "block_header": header}, **options)


def attestation(source, target, head=0, slot=None):
    data = {
        "slot": str(32 * target if slot is None else slot),
        "index": "0",
        "beacon_block_root": root(head),
        "source": {"epoch": str(source), "root": root(3)},
        "target": {"epoch": str(target), "root": root(4)},
    }
    return request("ATTESTATION", attestation=data)


def registration(public_key, fee_recipient=OWNER, timestamp=1):
    message = {
        "fee_recipient": fee_recipient,
        "gas_limit": "60000000",
        "timestamp": str(timestamp),
        "pubkey": f"0x{public_key.hex()}",
    }
    return {"type": "VALIDATOR_REGISTRATION", "validator_registration": message}


def duty(body):
    return duty_in(json.dumps(body).encode(), HOODI)


def slot_now():
    return HOODI.slot_at(time.time())


def history_folder(home):
    return history.folder_of(home.path, "default", home.record("default/1"))


def slashable_pairs(duties):
    """By the consensus rules, written out again. The duties are of one validator."""

    def is_slashable(a, b):
        if a.kind.name == b.kind.name == "block":
            return a.message["slot"] == b.message["slot"]
        if a.kind.name == b.kind.name == "attestation":
            sa, ta, sb, tb = (
                d.message[end]["epoch"] for d in (a, b) for end in ("source", "target")
            )
            return ta == tb or (sa < sb and tb < ta) or (sb < sa and ta < tb)
        return False

    return [(a.message, b.message) for a, b in combinations(set(duties), 2) if is_slashable(a, b)]


class Services:
    """Real desks and keyrings on real homes, on virtual time.

    Each committee maps its members' numbers to homes. A home in two has the same number in both.
    """

    def __init__(self, random, *committees):
        self.committees = list(committees)
        self.desks, self.keyrings, self.audits = {}, {}, {}
        self.skews, self.policies = {}, {}
        self._random = random
        self._stacks, self._ports = {}, {}
        self._began = time.time()

    def clock(self, home=None):
        return self._began + asyncio.get_running_loop().time() + self.skews.get(home, 0)

    def slot(self):
        return HOODI.slot_at(self.clock())

    async def start(self, *homes):
        for home in homes:
            stack = self._stacks[home] = AsyncExitStack()
            port = self._ports[home] = _Port(self, home)
            audit = self.audits[home] = Audit(None)
            stack.push_async_callback(audit.database.close)
            host = await stack.enter_async_context(Host.attach(None, transport=port))
            policy = parse_policy(self.policies.get(home, ""))
            desk = self.desks[home] = Desk(host, policy, audit, lambda home=home: self.clock(home))
            keyring = self.keyrings[home] = Keyring(
                home, desk, listen=None, peers={}, transport=port
            )
            stack.push_async_callback(keyring.close)
            await keyring.update()
            assert not keyring.problems, str([*keyring.problems.values()])

    async def kill(self, *homes):
        for home in homes:
            del self._ports[home], self.desks[home], self.keyrings[home]
            await self._stacks.pop(home).aclose()

    async def follow_homes(self):
        for keyring in self.keyrings.values():
            await keyring.update()

    async def sign(self, home, body, number=1, wait=30):
        """As the gateway does. None if no answer comes."""
        desk = self.desks[home]
        try:
            claim = desk.ask(
                WEB3SIGNER, *desk.find(f"default/{number}"), None, Request.of(duty(body))
            )
            async with asyncio.timeout(wait):
                return await desk.outcome_of(claim)
        except Refused as refusal:
            return refusal.outcome
        except (TimeoutError, NoSuchKey):
            return None

    async def __aenter__(self):
        return self

    async def __aexit__(self, *_):
        await self.kill(*self.desks)

    def route(self, port, recipient, packet):
        if self._ports.get(port.home) is not port:
            return
        ours = [members for members in self.committees if port.home in members.values()]
        [sender] = {j for members in ours for j, home in members.items() if home is port.home}
        loop = asyncio.get_running_loop()
        port.last = max(loop.time() + self._random.uniform(0, 0.02), port.last + 1e-6)
        for home in dict.fromkeys(members.get(recipient) for members in ours):
            if other := self._ports.get(home):
                loop.call_at(port.last, other.inbox.put_nowait, (sender, packet))


class _Port:
    def __init__(self, services, home):
        self.home = home
        self.inbox = asyncio.Queue()
        self.last = 0
        self._services = services

    async def send(self, recipient, packet):
        self._services.route(self, recipient, packet)

    async def receive(self):
        return await self.inbox.get()
