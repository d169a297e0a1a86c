"""Rules L4 and L6: the sessions in which approved claims are signed.

They are those of `adkg sign`, with the same `sid`, so members with a service and without one sign
together. To open one is to say that this member wants the signature. Claims that come to the same
`sid` share a session.
"""

import asyncio
from collections.abc import Callable, Collection, Hashable
from contextlib import ExitStack
from typing import Protocol

from msgspec.structs import replace

from adkg.net.sessions import OpenSession
from adkg.node.executor import Threads
from adkg.node.host import Host
from adkg.protocols.runtime.events import Blame, Event
from adkg.protocols.runtime.executor import after_a_turn
from adkg.protocols.runtime.message import encode
from adkg.protocols.runtime.runner import Environment, Runner, Tamperer
from adkg.protocols.runtime.session import Session
from adkg.protocols.runtime.timing import Timing
from adkg.protocols.signing.announcement import Signature, Signed
from adkg.service.claims import Claim, Recent
from adkg.service.served_key import ServedKey, uses_presignatures

MOST_RECENT = 8192

_TIMING = Timing.of_pace(0.0)
"""Other sessions fill the time between two steps."""
_ASKERS_TIMING = Timing(pace=0.0, tick=0.001)
"""A FROST signer that stalls halfway costs an asker two ticks."""

_FLUSH_SECONDS = 1.0
_FLUSH_POLL_SECONDS = 0.02


class Listener(Protocol):
    tamperer: Callable[[bytes], Tamperer | None]
    """Given a `sid`. Only tests and benchmarks have one."""

    def signed(self, claim: Claim, signature: bytes) -> None: ...

    def failed(self, claim: Claim, error: Exception) -> None: ...

    def blamed(self, claims: Collection[Claim], blame: Blame) -> None: ...


class Sessions:
    """Of one served key."""

    def __init__(self, host: Host, key: ServedKey, listener: Listener) -> None:
        self.host = host
        self.key = key
        self.listener = listener
        self.peers = host.peers_in(key.committee, key.me)
        self.open: dict[bytes, _Signing] = {}
        self.signatures = Recent[bytes, bytes](MOST_RECENT)
        """By `sid`."""

    def join(self, claim: Claim, callees: Collection[int]) -> None:
        sid = claim.signing.sid
        if signature := self.signatures.get(sid):
            self.listener.signed(claim, signature)
            return
        session = self.open.get(sid)
        claims = {claim: None}
        if session and claim.is_own and not (session.gathers or uses_presignatures(claim.proposal)):
            claims |= session.claims  # It only helped so far. To the others this is a restart.
            callees = {*callees, *(session.entry.callees or ())}
            session.close()
            session = None
        if session is None:
            session = self.open[sid] = _Signing(self, claim, callees)
        session.claims |= claims
        for member in callees:
            self.call(claim, member)

    def call(self, claim: Claim, member: int) -> None:
        if session := self.open.get(claim.signing.sid):
            self.host.table.add_callee(session.entry, member)

    def offer(self, claim: Claim, member: int, signature: bytes) -> None:
        """The session verifies it, as it does any announcement."""
        if session := self.open.get(claim.signing.sid):
            session.runner.inbox.deliver(member, encode([Signature(signature)]), 0)

    def leave(self, claim: Claim) -> None:
        if session := self.open.get(claim.signing.sid):
            session.claims.pop(claim, None)
            if not (session.claims or session.is_signed):
                session.close()

    def answer_for(self, peer: Hashable, sid: bytes) -> bytes | None:
        signature = self.signatures.get(sid)
        if signature and peer in self.peers.values():
            return encode([Signature(signature)])
        return None

    def close(self) -> list[asyncio.Task[None]]:
        """Returns the tasks that have yet to end."""
        sessions = list(self.open.values())
        for session in sessions:
            session.close()
        return [session.task for session in sessions]


class _Signing:
    def __init__(self, owner: Sessions, first: Claim, callees: Collection[int]) -> None:
        self.claims: dict[Claim, None] = {}
        self.gathers = first.is_own
        self.is_signed = False
        self._owner = owner
        self._stack = ExitStack()
        host = owner.host
        key = owner.key
        sid = first.signing.sid
        self.entry = OpenSession(host.table, sid, owner.peers, callees=callees)
        is_presigned = uses_presignatures(first.proposal)
        environment = Environment(
            send=self.entry.send,
            ask_again=self.entry.ask_again,
            observe=self._observe,
            timing=_ASKERS_TIMING if first.is_proposed and not is_presigned else _TIMING,
            executor=Threads(lambda: False) if is_presigned else after_a_turn,
            tamperer=owner.listener.tamperer(sid),
        )
        committee = replace(key.committee, sid=sid, batch=1)
        session = Session(committee=committee, me=key.me, program=first.signing.program)
        self.runner = Runner(session, environment)
        if first.addresses:
            entered = host.entered(self.entry, self.runner.inbox, key.me, first.addresses)
            self._stack.enter_context(entered)
        else:  # The key's own session keeps the links up.
            host.table.open(self.entry, self.runner.inbox)
            self._stack.callback(host.table.close, self.entry)
        self.task = asyncio.create_task(self._run())

    def close(self) -> None:
        if self._owner.open.get(self.entry.sid) is self:
            del self._owner.open[self.entry.sid]
            self._stack.close()
            self.task.cancel()

    async def _run(self) -> None:
        try:
            await self.runner.run()
        except Exception as error:  # noqa: BLE001  One session's failure must not end the service.
            self.close()
            for claim in list(self.claims):
                self._owner.listener.failed(claim, error)

    def _observe(self, event: Event) -> None:
        owner = self._owner
        if isinstance(event, Blame):
            owner.listener.blamed(self.claims, event)
        elif isinstance(event, Signed):
            self.is_signed = True
            owner.signatures.put(self.entry.sid, event.signature)
            self._close_once_flushed(_FLUSH_SECONDS)
            for claim in list(self.claims):
                owner.listener.signed(claim, event.signature)

    def _close_once_flushed(self, seconds: float) -> None:
        if seconds <= 0 or all(stream.is_flushed for stream in self.entry.streams.values()):
            self.close()
        else:
            asyncio.get_running_loop().call_later(
                _FLUSH_POLL_SECONDS, self._close_once_flushed, seconds - _FLUSH_POLL_SECONDS
            )
