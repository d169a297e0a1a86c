"""A member's links to all the others: dialling, listening, reconnecting and resending.

Every frame for a peer is kept, and a new connection starts by sending them all again; the receiver
drops those that it has seen. So there are no acknowledgements, and nothing to agree on after a
restart. What is kept is bounded by the ceremony's budget, and is usually a few dozen kilobytes.
"""

import asyncio
import os
import socket
from collections import Counter
from collections.abc import Callable, Mapping
from typing import Protocol

from adkg.net.address import Address
from adkg.net.connection import Connection, Roster

SPARE_HANDSHAKES = 256
"""Unfinished inbound handshakes allowed beyond one per member. Then one is evicted for each."""

HANDSHAKE_SECONDS = 30.0
CONNECT_SECONDS = 10.0
BEAT_SECONDS = 15.0
FIRST_RETRY, LAST_RETRY = 0.1, 2.0
RECONNECT_SECONDS = 0.05
"""A member may replace its inbound connection this often, since each costs a resend."""


class Inbox(Protocol):
    def deliver(self, sender: int, frame: bytes) -> None: ...
    def mute(self, sender: int) -> None: ...

    muted: set[int]


class Links:
    """`changed(peer)` is called when a link comes or goes, or there is a new problem with it.

    A peer without an address is never dialled, and must call.
    """

    def __init__(
        self,
        roster: Roster,
        addresses: Mapping[int, Address | None],
        inbox: Inbox,
        changed: Callable[[int], None],
    ) -> None:
        self.active: dict[int, Connection] = {}
        """The newest link to each peer, on which frames are sent."""
        self.reached: set[int] = set()
        """The peers that have ever proved their identity and shown the same ceremony."""
        self.problems: dict[int, str] = {}
        self.refused = 0
        self._roster, self._inbox, self._changed = roster, inbox, changed
        self._addresses = {peer: at for peer, at in addresses.items() if peer != roster.me}
        self._history: dict[int, list[bytes]] = {peer: [] for peer in self._addresses}
        self._loop = asyncio.get_running_loop()
        # At most one link per peer and direction. Both ends may dial, in case only one can.
        self._links: dict[tuple[int, bool], Connection] = {}
        self._shaking: dict[Connection, asyncio.TimerHandle] = {}
        self._last_accepted: dict[int, float] = {}
        self._diagnosed: set[int] = set()
        self._bytes_on_closed = 0
        self._tasks: list[asyncio.Task[None]] = []
        self._server: asyncio.Server | None = None
        self._closing = False

    @property
    def bytes_sent(self) -> int:
        connections = (*self._links.values(), *self._shaking)
        return self._bytes_on_closed + sum(connection.bytes_sent for connection in connections)

    async def open(self, listener: socket.socket | None, grace: float = 0.0) -> None:
        """Dial the members below this one now, and those above unless they call within `grace`."""
        if listener:
            self._server = await self._loop.create_server(
                lambda: Connection(self._roster, self),
                sock=listener,
                backlog=1024,
                start_serving=False,
            )
            await self._server.start_serving()  # If this is cancelled, `close` knows the server.
        for peer, address in self._addresses.items():
            if address:
                delay = grace if peer > self._roster.me else 0.0
                self._tasks.append(self._loop.create_task(self._keep_linked(peer, address, delay)))
        self._tasks.append(self._loop.create_task(self._beat()))

    def send(self, peer: int, frame: bytes) -> None:
        self._history[peer].append(frame)
        if link := self.active.get(peer):
            link.send(frame)

    async def close(self, flush_seconds: float = 0.0) -> None:
        self._closing = True
        if self._server:
            self._server.close()
        for task in self._tasks:
            task.cancel()
        try:
            if flush_seconds and self._links:
                for link in self._links.values():
                    link.finish()
                await asyncio.wait([c.gone for c in self._links.values()], timeout=flush_seconds)
        finally:
            for connection in (*self._links.values(), *self._shaking):
                connection.abort()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _beat(self) -> None:
        """Runs until `close`."""
        while True:
            await asyncio.sleep(BEAT_SECONDS)
            for link in list(self._links.values()):
                link.beat()

    async def _keep_linked(self, peer: int, address: Address, delay: float) -> None:
        """Runs until `close`, or until the peer is muted."""
        if delay:
            await asyncio.sleep(delay)
        retry = FIRST_RETRY
        while peer not in self._inbox.muted:
            started = self._loop.time()
            if connection := self.active.get(peer) or await self._dial(peer, address):
                await asyncio.shield(connection.gone)
            if self._loop.time() - started > CONNECT_SECONDS:
                retry = FIRST_RETRY
            await asyncio.sleep(retry)
            retry = min(2 * retry, LAST_RETRY)

    async def _dial(self, peer: int, address: Address) -> Connection | None:
        try:
            connection = await self._connect(peer, address)
        except OSError as error:
            self._report(peer, f"cannot reach {address}: {_cause(error)}")
            return None
        if not (connection.is_link or connection.gone.done()):
            self._expect_handshake(connection)
        return connection

    async def _connect(self, peer: int, address: Address) -> Connection:
        """Each of a name's addresses gets its own time, or a silent one would hide the rest."""
        hosts = [address.host]
        if not address.is_numeric:
            found = await self._loop.getaddrinfo(*address, type=socket.SOCK_STREAM)
            hosts = list(dict.fromkeys(str(entry[4][0]) for entry in found))
        errors = []
        for host in hosts:
            try:
                async with asyncio.timeout(CONNECT_SECONDS):
                    _, connection = await self._loop.create_connection(
                        lambda: Connection(self._roster, self, peer), host, address.port
                    )
            except OSError as error:
                errors.append(error)
            else:
                return connection
        raise errors[-1]

    def _expect_handshake(self, connection: Connection) -> None:
        self._shaking[connection] = self._loop.call_later(HANDSHAKE_SECONDS, connection.abort)

    def _forget_handshake(self, connection: Connection) -> None:
        if timer := self._shaking.pop(connection, None):
            timer.cancel()

    def _report(self, peer: int, problem: str, *, is_diagnosis: bool = False) -> None:
        if is_diagnosis:
            self._diagnosed.add(peer)
        elif peer in self._diagnosed:
            return  # A mismatch says more than the silence after it.
        if peer not in self.active and self.problems.get(peer) != problem:
            self.problems[peer] = problem
            self._changed(peer)

    def _activate(self, link: Connection) -> None:
        """No frame goes twice over one connection, so an honest member stays within its budget."""
        self.active[link.peer] = link
        for frame in self._history[link.peer][link.frames_sent :]:
            link.send(frame)

    # What connections report.

    def accepted(self, connection: Connection) -> None:
        if self._closing:
            connection.abort()
            return
        self._expect_handshake(connection)
        if len(self._shaking) > 2 * len(self._addresses) + SPARE_HANDSHAKES:
            # One of the busiest host's goes, and first one that has not shown that it knows this
            # member's key. But cards are public, so the newer half get their chance to show it.
            inbound = [other for other in self._shaking if not other.dialled]
            load = Counter(other.host for other in inbound)
            most = max(load.values())
            busiest = [other for other in inbound if load[other.host] == most]
            victim = min(busiest[: (len(busiest) + 1) // 2], key=lambda other: other.stage)
            self._forget_handshake(victim)
            victim.abort()

    def established(self, connection: Connection) -> None:
        peer, now = connection.peer, self._loop.time()
        self._forget_handshake(connection)
        self.reached.add(peer)
        self._diagnosed.discard(peer)
        self.problems.pop(peer, None)
        if not connection.is_link:
            self._changed(peer)
            return
        hasty = (
            not connection.dialled and now < self._last_accepted.get(peer, 0) + RECONNECT_SECONDS
        )
        if hasty or self._closing or peer in self._inbox.muted:
            connection.is_link = False
            connection.abort()
            return
        if not connection.dialled:
            self._last_accepted[peer] = now
        replaced = self._links.get((peer, connection.dialled))
        self._links[peer, connection.dialled] = connection
        self._activate(connection)
        if replaced:
            replaced.abort()
        self._changed(peer)

    def received(self, peer: int, frames: list[bytes]) -> None:
        for frame in frames:
            self._inbox.deliver(peer, frame)
        if peer in self._inbox.muted:
            self.flooded(peer)

    def flooded(self, peer: int) -> None:
        self._inbox.mute(peer)
        for dialled in (False, True):
            if link := self._links.get((peer, dialled)):
                link.problem = "it sent more than any honest member can, and is cut off"
                link.abort()

    def closed(self, connection: Connection) -> None:
        peer = connection.peer
        self._forget_handshake(connection)
        self._bytes_on_closed += connection.bytes_sent
        if self._links.get((peer, connection.dialled)) is connection:
            del self._links[peer, connection.dialled]
        if self._closing:
            return
        if self.active.get(peer) is connection:
            del self.active[peer]
            if other := self._links.get((peer, not connection.dialled)):
                self._activate(other)
            self._changed(peer)
        self.refused += not (connection.dialled or connection.is_established)
        if connection.problem and peer in self._addresses:
            self._report(peer, connection.problem, is_diagnosis=connection.was_refused)


def _cause(error: OSError) -> str:
    if isinstance(error, socket.gaierror):
        return "the host name does not resolve"
    if isinstance(error, TimeoutError):
        return "no answer"
    return os.strerror(error.errno).lower() if error.errno else "connection refused"
