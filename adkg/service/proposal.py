"""A request for a signature, in the typed form that members judge and send to each other."""

from hashlib import sha256
from typing import Any, Self

from msgspec import Struct, msgpack, to_builtins

from adkg.ceremony.beacon import DrandRound
from adkg.ceremony.record import Record
from adkg.crypto import InvalidData, digest
from adkg.errors import UsageError
from adkg.schemes import ssh
from adkg.schemes.ethereum import duty as duties
from adkg.schemes.scheme import Request

MAX_PROPOSAL = 48_000
"""Bytes, for one that travels."""
MOST_STEPS = 16
MOST_MESSAGES = 256
"""Of its path, and of BBS. Each costs a peer curve arithmetic before any policy has a say."""

MESSAGE = "message"
DIGEST = "digest"
BBS_MESSAGES = "bbs-messages"
SSH_CERTIFICATE = "ssh-certificate"
SSH_SIGNATURE = "ssh-signature"
SSH_LOGIN = "ssh-login"
BEACON_ROUND = "beacon-round"
ROUTINE_DUTIES = tuple(kind.name for kind in duties.ROUTINE)
KINDS = (
    MESSAGE,
    DIGEST,
    BBS_MESSAGES,
    SSH_CERTIFICATE,
    SSH_SIGNATURE,
    SSH_LOGIN,
    BEACON_ROUND,
    *ROUTINE_DUTIES,
)
"""Those that a policy can name. An exit is not for any policy to judge."""

_SSH_KINDS = {
    ssh.Certificate: SSH_CERTIFICATE,
    ssh.FileSignature: SSH_SIGNATURE,
    ssh.Login: SSH_LOGIN,
}

Details = dict[str, Any]
"""What is signed, as JSON for a rule, a hook or an operator."""


class Proposal(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    public_key: bytes
    number: int = 1
    """Of the key in its set."""
    scheme: str
    message: bytes | None = None
    round: int | None = None
    """In place of the message, for a beacon's key."""
    digest: bytes | None = None
    tweak: bytes | None = None
    recoverable: bool = False
    path: tuple[int, ...] = ()
    merkle_root: bytes | None = None
    messages: tuple[bytes, ...] | None = None
    header: bytes = b""
    plus: bool = False
    duty: bytes | None = None
    """In place of the message, for a validator's key."""

    @classmethod
    def of(cls, record: Record, scheme: str, request: Request) -> Self:
        message = request.message
        round = message.number if record.beacon and isinstance(message, DrandRound) else None
        duty = message.encoded if record.validators and isinstance(message, duties.Duty) else None
        options = dict(request.options)
        if "messages" in options:
            options["messages"] = tuple(options["messages"])
        return cls(
            public_key=record.public_key,
            number=record.number,
            scheme=scheme,
            message=None if message is None or round is not None or duty else bytes(message),
            round=round,
            duty=duty,
            **options,
        )

    def request(self) -> Request:
        return Request.of(
            typed_message(self.message, self.round, self.duty),
            digest=self.digest,
            tweak=self.tweak,
            recoverable=self.recoverable,
            path=self.path or None,
            merkle_root=self.merkle_root,
            messages=self.messages,
            header=self.header or None,
            plus=self.plus,
        )

    def encode(self) -> bytes:
        return msgpack.encode(self)

    def require_fit_to_travel(self, size: int) -> None:
        limits = (
            (size, MAX_PROPOSAL, "bytes", "Sign a hash of the message in its place"),
            (len(self.path), MOST_STEPS, "steps in its path", "Use a shorter path"),
            (len(self.messages or ()), MOST_MESSAGES, "messages", "Sign fewer at once"),
        )
        for count, most, what, remedy in limits:
            if count > most:
                raise UsageError(
                    f"the request has {count} {what}, and one that is proposed at most {most}. "
                    f"{remedy}."
                )

    def examine(self, record: Record) -> tuple[str, Details]:
        """Its kind, which follows from the bytes and never from the requester's word."""
        contents = self.message, self.round, self.duty, self.digest, self.messages
        if sum(content is not None for content in contents) != 1:
            raise UsageError("a request has one message, digest or list of messages. Give one.")
        if self.round is not None:
            if not (record.beacon and 0 < self.round < 1 << 64):
                raise UsageError("only a beacon's key signs rounds, from 1. Give a message.")
            return BEACON_ROUND, {"round": self.round}
        if self.duty is not None:
            if not record.validators:
                raise UsageError("only a validator's key signs duties. Give a message.")
            duty = duties.decode(self.duty)
            return duty.kind.name, {**duty.summary, "signing_root": f"0x{duty.hex()}"}
        details: Details = {"scheme": self.scheme}
        if self.path:
            details["path"] = "/".join(map(str, self.path))
        for name, value in (("tweak", self.tweak), ("merkle_root", self.merkle_root)):
            if value is not None:
                details[f"{name}_hex"] = value.hex()
        if self.digest is not None:
            return DIGEST, details | {"digest_hex": self.digest.hex()}
        if self.scheme == "bbs":
            listed = [self.message or b""] if self.messages is None else self.messages
            details |= {"header_hex": self.header.hex(), "plus": self.plus}
            return BBS_MESSAGES, details | {"messages_hex": [each.hex() for each in listed]}
        message = self.message or b""
        if record.curve == ssh.CURVE and (found := _as_ssh(message)):
            return _SSH_KINDS[type(found)], to_builtins(found)
        return MESSAGE, details | shown(message)


def typed_message(message: bytes | None, round: int | None, duty: bytes | None) -> bytes | None:
    if duty is not None:
        return duties.decode(duty)
    return message if round is None else DrandRound(round)


def name_of(encoded: bytes) -> bytes:
    """The same at every member. Its hex is the request's `id`."""
    return digest("request", encoded)


def shown(message: bytes) -> Details:
    """Only an operator's own message can be longer than a proposal."""
    if len(message) <= MAX_PROPOSAL:
        return {"message_hex": message.hex()}
    return {"message_size": len(message), "message_sha256": sha256(message).hexdigest()}


class Disguised(UsageError):
    """Bytes that only look like something of SSH's."""


def _as_ssh(message: bytes) -> ssh.Certificate | ssh.FileSignature | ssh.Login | None:
    try:
        return ssh.recognise(message)
    except InvalidData as error:
        raise Disguised(
            f"the message looks like an SSH certificate, signature or login, but {error}. No "
            "policy can judge that. Sign a hash of it in its place."
        ) from None
