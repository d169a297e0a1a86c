"""One identity's TCP connections to others, as links for its table of sessions.

They are authenticated, encrypted and redialled, and keep no history. An identity may be connected
more than once: both ends dial in case only one can, and it may run in several processes.
"""

import asyncio
import time
from collections import Counter
from collections.abc import Hashable, Mapping
from functools import partial

from adkg.crypto import Secret
from adkg.net.address import Address
from adkg.net.connection import Connection
from adkg.net.dialler import FIRST_RETRY, Dialler
from adkg.net.listeners import Listeners
from adkg.net.sessions import OpenSession, SessionTable
from adkg.net.stream import Stream

SPARE_HANDSHAKES = 256
"""Unfinished handshakes allowed beyond two per peer. Then one is evicted for each."""

MOST_CONNECTIONS = 4
"""With one identity, in each direction. A further one replaces the oldest."""

HANDSHAKE_SECONDS = 30.0
BEAT_SECONDS = 15.0

READING_SHARE = 0.2
"""A link's rate: reading one peer's packets may take this part of the event loop's time."""

READING_BURST_SECONDS = 5.0
"""A peer that has been quiet may use its part of so much time at once."""

SLICE_SECONDS = 0.02
"""After so long on one connection's packets, everything else gets a turn."""


class Links:
    def __init__(self, identity: Secret, table: SessionTable) -> None:
        self._loop = asyncio.get_running_loop()
        self.failure: asyncio.Future[BaseException] = self._loop.create_future()
        """Never set: a link that fails is dialled again."""
        self.refused = 0
        self.gathers_writes = False
        """For a host with many small sessions. A lone one has gathered its messages already."""
        self.listeners = Listeners(partial(Connection, identity, self))
        self._identity = identity
        self._table = table
        self._sessions_with = Counter[Hashable]()
        self._diallers: dict[tuple[Hashable, Address], Dialler] = {}
        self._dialler_of: dict[Stream, tuple[Hashable, Address]] = {}
        self._graces: dict[OpenSession, asyncio.TimerHandle] = {}
        self._shaking: dict[Connection, asyncio.TimerHandle] = {}
        self._established: dict[Connection, None] = {}
        self._rested_at: dict[Hashable, float] = {}
        self._bytes_on_closed = 0
        self._beats = self._loop.call_later(BEAT_SECONDS, self._beat)
        self._is_closing = False

    @property
    def bytes_sent(self) -> int:
        connections = (*self._established, *self._shaking)
        return self._bytes_on_closed + sum(connection.bytes_sent for connection in connections)

    # For the host.

    def peer_of(self, member: int, identity_key: bytes) -> Hashable:
        return identity_key

    def connect(self, session: OpenSession) -> None:
        """Take calls from the session's peers."""
        self._sessions_with.update(session.by_peer.keys())

    def dial(
        self, session: OpenSession, me: int, addresses: Mapping[int, Address], grace: float = 0.0
    ) -> None:
        """Dial the members below this one now, and those above unless they call within `grace`."""
        diallers = {}
        for member, stream in session.streams.items():
            if member in addresses:
                diallers[member] = self._dialler_for(stream, addresses[member], hint=me)

        def start(after: int, before: float) -> None:
            for member, dialler in diallers.items():
                if after < member < before:
                    dialler.start()

        def redial(stream: Stream) -> None:
            if stream.was_linked and stream.member in diallers:
                diallers[stream.member].start(delay=FIRST_RETRY)

        session.watchers.append(redial)
        start(0, me)
        self._graces[session] = self._loop.call_later(grace, start, me, float("inf"))

    def is_flushed(self, session: OpenSession) -> bool:
        return True  # What a connection has taken still leaves when it is finished.

    def disconnect(self, session: OpenSession) -> None:
        """Stop dialling for the session, and part from the peers that no other one has."""
        if grace := self._graces.pop(session, None):
            grace.cancel()
        for stream in session.streams.values():
            self._stop_dialling(stream)
            self._sessions_with[stream.peer] -= 1
            if not self._sessions_with[stream.peer]:
                del self._sessions_with[stream.peer]
                self._rested_at.pop(stream.peer, None)
                for connection in self._connections_to(stream.peer):
                    self._retire(connection)
                    connection.finish()

    async def close(self, flush_seconds: float) -> None:
        """Wait so long for the peers to have read all that was sent."""
        self._is_closing = True
        self._beats.cancel()
        try:
            if flush_seconds and self._established:
                await asyncio.wait([c.gone for c in self._established], timeout=flush_seconds)
        finally:
            for connection in (*self._established, *self._shaking):
                connection.abort()

    # What connections report.

    def accepted(self, connection: Connection) -> None:
        self._expect_handshake(connection)
        most = 2 * len(self._sessions_with) + SPARE_HANDSHAKES
        if len(self._shaking) > most and not self._is_closing:
            self._evict_a_handshake()

    def established(self, connection: Connection) -> None:
        self._forget_handshake(connection)
        self._established[connection] = None
        if connection.peer not in self._sessions_with:
            self._table.tell_stranger(connection)
            connection.refuse(
                "the node that claims to be it has an identity key of no other member"
            )
            return
        is_over_rate = self._rested_at.get(connection.peer, 0.0) > time.perf_counter()
        if is_over_rate and not connection.is_dialled:
            connection.abort()  # Calling anew must not be a way round a pause in reading.
            return
        others = self._connections_to(connection.peer)
        alike = [other for other in others if other.is_dialled == connection.is_dialled]
        connection.is_link = True
        connection.gathers = self.gathers_writes
        self._table.link_up(connection)
        if len(alike) >= MOST_CONNECTIONS:
            self._retire(alike[0])
            alike[0].abort()

    def readable(self, connection: Connection, data: bytes) -> None:
        started = time.perf_counter()
        unread = connection.unread
        unread.extend(connection.open(data))
        while unread:
            self._table.received(connection, unread.popleft())
            if time.perf_counter() - started > SLICE_SECONDS:
                break
        now = time.perf_counter()
        rested_at = max(self._rested_at.get(connection.peer, 0.0), now - READING_BURST_SECONDS)
        rested_at += (now - started) / READING_SHARE
        self._rested_at[connection.peer] = rested_at
        if unread or rested_at > now:
            connection.pause_reading(max(rested_at - now, 0.0))

    def drained(self, connection: Connection) -> None:
        self._table.drained(connection)

    def closed(self, connection: Connection) -> None:
        self._forget_handshake(connection)
        self._established.pop(connection, None)
        self._bytes_on_closed += connection.bytes_sent
        was_link = connection.is_link
        self._retire(connection)
        is_known = was_link or connection.is_dialled
        if not is_known and (connection.was_refused or not connection.greeting.stream):
            self.refused += 1
        if not connection.problem:
            return
        if is_known:
            for stream in self._table.streams_to(connection.peer):
                stream.report(connection.problem, is_diagnosis=connection.was_refused)
        else:
            hint = connection.greeting.hint
            self._table.suspect(hint, connection.problem, is_diagnosis=connection.was_refused)

    def _connections_to(self, peer: Hashable) -> list[Connection]:
        return [link for link in self._table.links.get(peer, ()) if isinstance(link, Connection)]

    def _retire(self, connection: Connection) -> None:
        if connection.is_link:
            connection.is_link = False
            self._table.link_down(connection)

    def _beat(self) -> None:
        self._beats = self._loop.call_later(BEAT_SECONDS, self._beat)
        for connection in list(self._established):
            connection.beat()

    def _dialler_for(self, stream: Stream, address: Address, hint: int) -> Dialler:
        peer = stream.peer
        assert isinstance(peer, bytes)
        if (peer, address) not in self._diallers:
            self._diallers[peer, address] = Dialler(
                address,
                make=partial(Connection, self._identity, self, peer, hint),
                connected=self._expect_handshake,
                is_connected_otherwise=lambda: peer in self._table.links,
            )
        self._diallers[peer, address].streams.add(stream)
        self._dialler_of[stream] = (peer, address)
        return self._diallers[peer, address]

    def _stop_dialling(self, stream: Stream) -> None:
        if key := self._dialler_of.pop(stream, None):
            dialler = self._diallers[key]
            dialler.streams.remove(stream)
            if not dialler.streams:
                del self._diallers[key]
                if dialler.task:
                    dialler.task.cancel()

    def _expect_handshake(self, connection: Connection) -> None:
        if self._is_closing:
            connection.abort()
        elif not (connection.greeting.stream or connection.gone.done()):
            self._shaking[connection] = self._loop.call_later(HANDSHAKE_SECONDS, connection.abort)

    def _forget_handshake(self, connection: Connection) -> None:
        if timer := self._shaking.pop(connection, None):
            timer.cancel()

    def _evict_a_handshake(self) -> None:
        """One of the busiest host's goes, and first one that has not shown that it knows our key.

        But cards are public, so the newer half get their chance to show it.
        """
        inbound = [connection for connection in self._shaking if not connection.is_dialled]
        load = Counter(connection.origin for connection in inbound)
        most = max(load.values())
        busiest = [connection for connection in inbound if load[connection.origin] == most]
        older_half = busiest[: (len(busiest) + 1) // 2]
        victim = min(older_half, key=lambda connection: connection.greeting.knows_our_key)
        self._forget_handshake(victim)
        victim.abort()
