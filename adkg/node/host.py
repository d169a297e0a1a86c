"""The real host: one member's sessions in one event loop, over shared links.

Calls with the same identity share a host, and so its port and its connections. So do calls that
are given the same `Transport`. A host lasts until the last of them returns.
"""

import asyncio
import socket
import time
from collections.abc import AsyncIterator, Callable, Coroutine, Hashable, Iterator, Mapping
from contextlib import (
    AbstractAsyncContextManager,
    AsyncExitStack,
    asynccontextmanager,
    contextmanager,
    nullcontext,
    suppress,
)
from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar

from adkg.crypto import Secret
from adkg.net.address import Address
from adkg.net.links import Links
from adkg.net.sessions import OpenSession, SessionTable
from adkg.net.stream import Receiver
from adkg.net.transport import Transport, TransportCarrier
from adkg.node.executor import Threads
from adkg.node.tasks import Work, first_of
from adkg.protocols.runtime.committee import Committee
from adkg.protocols.runtime.events import Event
from adkg.protocols.runtime.runner import Environment, Runner, Tamperer
from adkg.protocols.runtime.session import Session
from adkg.protocols.runtime.timing import Timing

T = TypeVar("T")

_FLUSH_SECONDS = 3.0
_FLUSH_POLL_SECONDS = 0.005


@dataclass(frozen=True, kw_only=True)
class HostOptions:
    """The seams through which commands, clusters and experiments change how a session runs."""

    owns_loop: bool = False
    """Nothing but adkg needs the event loop, so a lone session's pause may stop it. What arrives
    meanwhile is then read in one go, and does not wake the process once for each frame."""
    dial_grace: float = 0.0
    """Seconds in which the members above this one are left to call first."""
    tamperer: Tamperer | None = None
    wrap_send: Callable[[Callable[[int, bytes], None]], Callable[[int, bytes], None]] | None = None
    """Stands between the runner and the table, to count or delay frames."""
    wrap_receiver: Callable[[Receiver], Receiver] | None = None
    """Stands between the table and the inbox, to note what arrives."""
    around_step: Callable[[], AbstractAsyncContextManager[object]] = nullcontext
    timing: Timing | None = None
    """In place of the one that suits the committee's size."""


USUAL = HostOptions()


@dataclass(frozen=True)
class HostedSession:
    """A session that is open in the table. Its program begins with `runner.run`."""

    host: "Host"
    entry: OpenSession
    runner: Runner
    threads: Threads

    async def until(self, condition: Callable[[], bool]) -> None:
        """Wait for a condition on who is linked."""
        changed = asyncio.Event()
        self.entry.watchers.append(lambda _: changed.set())
        while not condition():
            changed.clear()
            await changed.wait()

    async def carry(self, *jobs: Work) -> None:
        """Carry frames until one of the jobs returns, and then let the last ones leave."""

        async def work_and_flush() -> None:
            await first_of(*jobs)
            with suppress(TimeoutError):
                async with asyncio.timeout(_FLUSH_SECONDS):
                    while not self._is_flushed():
                        await asyncio.sleep(_FLUSH_POLL_SECONDS)

        async def fail_with_carrier() -> None:
            raise await asyncio.shield(self.host.carrier.failure)

        await first_of(work_and_flush(), fail_with_carrier())

    def _is_flushed(self) -> bool:
        streams = self.entry.streams.values()
        return self.host.carrier.is_flushed(self.entry) and all(s.is_flushed for s in streams)


@dataclass
class _SharedRun:
    task: asyncio.Task[Any]
    callers: int = 0


class Host:
    _attached: ClassVar[dict[tuple[asyncio.AbstractEventLoop, Hashable], "Host"]] = {}

    def __init__(self, identity: Secret, transport: Transport | None) -> None:
        self.table = SessionTable()
        self.carrier: Links | TransportCarrier
        if transport is None:
            self.carrier = Links(identity, self.table)
        else:
            self.carrier = TransportCarrier(transport, self.table)
        self.callers = 0
        self._shared: dict[bytes, _SharedRun] = {}

    @classmethod
    @asynccontextmanager
    async def attach(
        cls,
        identity: Secret,
        *,
        transport: Transport | None = None,
        listen: Address | socket.socket | None = None,
    ) -> AsyncIterator["Host"]:
        """The host of this transport, or else of this identity. Without `listen` it only dials."""
        owner = identity.identity_key() if transport is None else id(transport)
        key = asyncio.get_running_loop(), owner
        if key not in cls._attached:
            cls._attached[key] = cls(identity, transport)
        host = cls._attached[key]
        host.callers += 1
        flush_seconds = 0.0
        try:
            async with AsyncExitStack() as stack:
                if listen and isinstance(host.carrier, Links):
                    await stack.enter_async_context(host.carrier.listeners.listening(listen))
                yield host
            flush_seconds = _FLUSH_SECONDS
        finally:
            host.callers -= 1
            if not host.callers:
                del cls._attached[key]
                await host.carrier.close(flush_seconds)

    def peers_in(self, committee: Committee, me: int) -> dict[int, Hashable]:
        """By what the links know each of them."""
        keys = committee.participants
        return {j: self.carrier.peer_of(j, keys[j]) for j in committee.peers_of(me)}

    @asynccontextmanager
    async def open(
        self,
        session: Session,
        *,
        addresses: Mapping[int, Address],
        observe: Callable[[Event], None],
        options: HostOptions = USUAL,
        is_check: bool = False,
    ) -> AsyncIterator[HostedSession]:
        """Peers without an address are never dialled, and must call."""
        committee = session.committee
        peers = self.peers_in(committee, session.me)
        entry = OpenSession(
            self.table, committee.sid, peers, purpose=session.purpose, is_check=is_check
        )

        def is_alone() -> bool:
            return options.owns_loop and len(self.table.sessions) == 1

        async def pause(seconds: float) -> None:
            if is_alone():
                time.sleep(seconds)
                await asyncio.sleep(0)  # One turn finishes this callback, and the next one polls.
                await asyncio.sleep(0)
            else:
                await asyncio.sleep(seconds)

        threads = Threads(is_alone)
        environment = Environment(
            send=options.wrap_send(entry.send) if options.wrap_send else entry.send,
            ask_again=entry.ask_again,
            observe=observe,
            timing=options.timing or Timing.for_size(committee.n),
            executor=threads,
            pause=pause,
            clock=time.monotonic,
            tamperer=options.tamperer,
            around_step=options.around_step,
        )
        runner = Runner(session, environment)
        wrap = options.wrap_receiver
        receiver = wrap(runner.inbox) if wrap else runner.inbox
        with self.entered(entry, receiver, session.me, addresses, options.dial_grace):
            yield HostedSession(self, entry, runner, threads)

    @contextmanager
    def entered(
        self,
        entry: OpenSession,
        receiver: Receiver,
        me: int,
        addresses: Mapping[int, Address],
        dial_grace: float = 0.0,
    ) -> Iterator[None]:
        """Keep a session in the table, and linked to its peers."""
        self.table.open(entry, receiver)
        self.carrier.connect(entry)
        try:
            if addresses and isinstance(self.carrier, Links):
                self.carrier.dial(entry, me, addresses, dial_grace)
            yield
        finally:
            self.table.close(entry)
            self.carrier.disconnect(entry)

    async def run_once(
        self,
        sid: bytes,
        run: Callable[[], Coroutine[Any, Any, T]],
        *,
        on_join: Callable[[], None] = lambda: None,
    ) -> T:
        """Calls that ask for the same session at the same time share one run, and its result."""
        if sid not in self._shared or self._shared[sid].task.done():
            self._shared[sid] = _SharedRun(asyncio.create_task(run()))
        else:
            on_join()
        shared = self._shared[sid]
        shared.callers += 1
        try:
            result: T = await asyncio.shield(shared.task)
            return result
        finally:
            shared.callers -= 1
            if not shared.callers:
                shared.task.cancel()
                await asyncio.wait([shared.task])
                if self._shared.get(sid) is shared:
                    del self._shared[sid]
