"""A claim: one requester's wish for one signature, while it is open at this member."""

import asyncio
from collections import Counter, OrderedDict
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from msgspec import Struct

from adkg.errors import AdkgError, UsageError
from adkg.net.address import Address
from adkg.schemes.partials import Rejection
from adkg.schemes.scheme import Signing
from adkg.service.policy import Case
from adkg.service.proposal import Proposal

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")

PENDING = "pending"
APPROVED = "approved"
REFUSED = "refused"
SIGNED = "signed"
WITHDRAWN = "withdrawn"
EXPIRED = "expired"

API = "api"
SSH_AGENT = "ssh-agent"
COMMAND = "command"
BEACON = "beacon"
WEB3SIGNER = "web3signer"

Requester = str | bytes
"""One of this member's own gateways, or a peer's identity key."""

Counts = Counter[tuple[str, str]]
"""By key and by how a claim ended. `busy` ones were never opened."""


class Busy(AdkgError):
    """A requester has too many requests open."""


class NoSuchKey(UsageError):
    pass


class Refusal(Struct, frozen=True):
    member: str
    reason: str


class Outcome(Struct, frozen=True, omit_defaults=True):
    """As the API gives it."""

    id: str
    status: str
    signature: str | None = None
    refusals: list[Refusal] = []

    def signature_or_raise(self) -> bytes:
        if self.signature is None:
            reasons = "; ".join(f"{each.member}: {each.reason}" for each in self.refusals)
            raise AdkgError(f"request {self.id} is refused ({reasons}). Ask those operators.")
        return bytes.fromhex(self.signature)


class Refused(UsageError):
    """The key's use forbids a request through one of this member's own gateways."""

    def __init__(self, cause: UsageError, outcome: Outcome) -> None:
        super().__init__(*cause.parts)
        self.outcome = outcome


@dataclass(eq=False, kw_only=True, slots=True)
class Claim:
    name: bytes
    proposal: Proposal
    encoded: bytes
    case: Case
    requester: Requester
    signing: Signing
    """For the key's present epoch."""
    is_proposed: bool = False
    """This member sends it to the others."""
    addresses: dict[int, Address] = field(default_factory=dict)
    """Of members who have moved."""
    opened_at: float
    status: str | None = None
    """None while the policy or the audit log has it."""
    has_entry: bool = False
    is_dropped: bool = False
    """The peer no longer wants it."""
    asked_again_at: float = 0.0
    refusals: dict[str, str] = field(default_factory=dict)
    """By member's name."""
    rejected: list[Rejection] = field(default_factory=list)
    outcome: asyncio.Future[Outcome] = field(default_factory=asyncio.Future)
    holders: int = 0
    """Callers who want it to stay open."""
    task: asyncio.Task[None] | None = None
    timer: asyncio.TimerHandle | None = None

    @property
    def id(self) -> str:
        return self.name.hex()

    @property
    def is_own(self) -> bool:
        return isinstance(self.requester, str)

    @property
    def key_set(self) -> str:
        """The name of its key, or of that key's set."""
        return self.case.key.partition("/")[0]

    def so_far(self, status: str = PENDING) -> Outcome:
        refusals = [Refusal(*refusal) for refusal in self.refusals.items()]
        return Outcome(self.id, status, refusals=refusals)


class Recent(Generic[K, V]):
    """A mapping that forgets its oldest entries."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._entries = OrderedDict[K, V]()
        self.get = self._entries.get
        self.values = self._entries.values

    def put(self, key: K, value: V) -> None:
        self._entries[key] = value
        self._entries.move_to_end(key)
        if len(self._entries) > self._most:
            self._entries.popitem(last=False)
