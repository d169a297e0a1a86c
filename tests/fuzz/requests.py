"""Targets for what reaches a service: from a peer, a client or its operator's policy."""

import json
from contextlib import suppress

from msgspec import MsgspecError

from adkg.ceremony.beacon import DrandRound
from adkg.crypto import InvalidData
from adkg.home.slashing import interchange
from adkg.schemes import ssh
from adkg.schemes.ethereum import duty
from adkg.schemes.ethereum.remote_request import duty_in
from adkg.schemes.scheme import Request
from adkg.service import api, notes
from adkg.service.policy_file import load_policy
from adkg.service.proposal import Proposal
from adkg.service.simulation import simulate_service
from adkg.service.ssh_agent import Agent
from tests.fuzz.files import File
from tests.fuzz.refusals import accepts
from tests.fuzz.structure import MSGPACK, Structured
from tests.support import validators
from tests.support.services import REFUSE, certificate, key_on, rule

SSH_MESSAGES = [
    certificate(options=[(b"force-command", b"backup")]),
    b"SSHSIG" + b"".join(map(ssh.string, (b"git", b"", b"sha512", bytes(64)))),
    ssh.string(bytes(32))
    + b"\x32"
    + b"".join(map(ssh.string, (b"user", b"ssh-connection", b"publickey")))
    + b"\1"
    + ssh.string(b"ssh-ed25519")
    + ssh.string(ssh.blob(bytes(32))),
]

_DATA = validators.attestation(1, 2)["attestation"]
_SIGNATURE = "0x" + "00" * 96
_AGGREGATE = {"aggregation_bits": "0x0f", "data": _DATA, "signature": _SIGNATURE}
DUTIES = [
    validators.attestation(1, 2),
    validators.block(5),
    validators.registration(bytes(48)),
    validators.request("RANDAO_REVEAL", randao_reveal={"epoch": "1"}),
    validators.request(
        "AGGREGATE_AND_PROOF_V2",
        aggregate_and_proof={
            "version": "FULU",
            "data": {
                "aggregator_index": "1",
                "aggregate": _AGGREGATE | {"committee_bits": "0x01"},
                "selection_proof": _SIGNATURE,
            },
        },
    ),
]


class PolicyFile(File):
    def texts(self):
        limits = 'from = ["a"]', "max_per_hour = 5", 'hook = ["true"]', 'key = "default/2"'
        authority = 'kind = "ssh-certificate"', 'principals = ["a"]', 'max_validity = "1h"'
        options = 'critical_options = { force-command = "x" }', 'extensions = ["permit-pty"]'
        return [
            'presigning = ["default"]\n' + rule("approve", *limits) + REFUSE,
            rule("ask", *authority, *options),
        ]

    def load(self, path):
        load_policy(path)


class Interchange(Structured):
    def __init__(self, folder):
        entry = {
            "pubkey": "0x" + "ab" * 48,
            "signed_blocks": [{"slot": "7", "signing_root": validators.root(1)}, {"slot": "7"}],
            "signed_attestations": [{"source_epoch": "1", "target_epoch": "2"}],
        }
        values = interchange.to_values(bytes(32), {}) | {"data": [entry, entry]}
        self.seeds = [json.dumps(values).encode()]

    def feed(self, data):
        return accepts(self._load, data.decode(errors="replace"))

    def _load(self, text):
        parsed = interchange.parse(text, "file")
        assert interchange.parse(json.dumps(interchange.to_values(*parsed)), "file") == parsed


class SignerRequest(Structured):
    """The body that a validator client sends."""

    def __init__(self, folder):
        self.seeds = [json.dumps(body).encode() for body in DUTIES]

    def feed(self, data):
        try:
            asked = duty_in(data, validators.HOODI)
        except InvalidData:
            return False
        assert duty.decode(asked.encoded) == asked, "the other members would sign something else"
        return True


class PeersDuty(Structured):
    def __init__(self, folder):
        self.seeds = [validators.duty(body).encoded for body in DUTIES]

    def feed(self, data):
        try:
            return duty.decode(data).encoded == data
        except InvalidData:
            return False


class SshMessage:
    def __init__(self, folder):
        self.seeds = SSH_MESSAGES

    def feed(self, data):
        try:
            return ssh.recognise(data) is not None
        except InvalidData:
            return False


class ToAService:
    """Member 1's service gets the bytes, and no other is needed, since it refuses in the end."""

    CURVES = "ed25519", "bls12-381-g2", "secp256k1"

    def feed(self, data):
        if not (data and self.is_worth_a_service(data[1:])):
            return False

        async def scenario(cluster):
            return await self.deliver(cluster.desks[1], data[1:])

        key = key_on(self.CURVES[data[0] % len(self.CURVES)])
        return simulate_service(key, scenario, policies={1: REFUSE})


class Note(ToAService, Structured):
    """A curve, and a proposal or any other note from member 4."""

    PREFIX = 1
    SYNTAXES = (MSGPACK,)

    def __init__(self, folder):
        ed, bls, secp = (key_on(curve).record for curve in self.CURVES)
        proposals = [
            *((0, Proposal.of(ed, "frost", Request.of(each))) for each in (b"m", *SSH_MESSAGES)),
            (1, Proposal.of(bls, "bls", Request.of(DrandRound(1)))),
            (1, Proposal.of(bls, "bbs", Request.of(None, messages=(b"a", b""), header=b"h"))),
            (2, Proposal.of(secp, "taproot", Request.of(b"m", merkle_root=bytes(32)))),
            (2, Proposal.of(secp, "ecdsa", Request.of(None, digest=bytes(32), path="0/1"))),
        ]
        name = bytes(32)
        others = notes.Refuse(name, "no"), notes.Known(name, name), notes.Still([name])
        self.seeds = [bytes([curve]) + proposal.encode() for curve, proposal in proposals]
        self.seeds += [b"\0" + notes.encode(note) for note in others]

    def is_worth_a_service(self, data):
        for decode in (notes.decode, notes.decode_proposal):
            with suppress(InvalidData):
                return decode(data)
        return False

    async def deliver(self, desk, data):
        for body in (data, notes.encode(notes.Propose(data))):
            desk.circles["default"].on_note(4, body)
        return bool(desk.claims())


class ApiBody(ToAService, Structured):
    """A curve, and the body of `POST /v1/sign`."""

    PREFIX = 1
    content_type = "application/json"

    def __init__(self, folder):
        bodies = [
            (0, {"key": "default", "message_hex": "6869", "wait": 1}),
            (1, {"scheme": "bbs", "messages_hex": ["00"], "header_hex": "01", "plus": True}),
            (2, {"scheme": "taproot", "message_hex": "", "merkle_root_hex": "00" * 32}),
            (2, {"digest_hex": "00" * 32, "path": "0/1", "recoverable": True}),
        ]
        self.seeds = [bytes([curve]) + json.dumps(body).encode() for curve, body in bodies]

    def is_worth_a_service(self, data):
        with suppress(MsgspecError, UnicodeDecodeError, RecursionError):
            return api._decode_body(data)
        return False

    async def deliver(self, desk, data):
        self._body = data
        return (await api.Api(desk, "", None)._sign(self)).status in (202, 403)

    async def read(self):
        return self._body


class AgentMessage(ToAService):
    CURVES = ("ed25519",)

    def __init__(self, folder):
        key = b"\0\x0d" + ssh.string(ssh.blob(key_on("ed25519").public_key))
        self.seeds = [*(key + ssh.string(each) + bytes(4) for each in SSH_MESSAGES), b"\0\x0b"]

    def is_worth_a_service(self, data):
        return data[:1] in (b"\x0b", b"\x0d")

    async def deliver(self, desk, data):
        await Agent(desk)._answer(data)
        return bool(desk.counts)


TARGETS = {
    "policy": PolicyFile,
    "interchange": Interchange,
    "signer-request": SignerRequest,
    "duty": PeersDuty,
    "ssh-message": SshMessage,
    "note": Note,
    "api-body": ApiBody,
    "agent-message": AgentMessage,
}
