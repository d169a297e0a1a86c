"""The table of a member's open sessions, which routes packets between them and its links.

It is the same over our own connections, an application's transport and the simulator's links.
Packets for a session that is not open are dropped: a member that opens one says so, and is sent
what it missed.
"""

import os
from collections import deque
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping
from functools import cached_property
from itertools import count
from typing import Any

from adkg.errors import UsageError
from adkg.net.packets import Again, Close, Differs, Frame, Link, Note, Open, Packet, Piece
from adkg.net.stream import Receiver, Stream
from adkg.protocols.runtime.session import Purpose

MOST_CLOSES_OWED = 1024
"""On one congested link. CLOSE only tells a peer who is there, so any older ones are dropped."""

_RUN_SIZE = 4


class OpenSession:
    """A session's entry in the table. It knows its peers by their numbers as members."""

    receiver: Receiver
    stream_class: Callable[[Any, int, Hashable], Stream] = Stream

    def __init__(
        self,
        table: "SessionTable",
        sid: bytes,
        peers: Mapping[int, Hashable],
        *,
        purpose: Purpose | None = None,
        is_check: bool = False,
        callees: Collection[int] | None = None,
    ) -> None:
        """With `callees`, any other peer hears of this session only if it calls."""
        self.sid = sid
        self.callees = None if callees is None else set(callees)
        self.handle = next(table.handles)
        self.run = 1 + int.from_bytes(os.urandom(_RUN_SIZE)) // 2
        self.purpose = purpose
        self.is_check = is_check
        self.pump = table.pump
        self.streams = {j: self.stream_class(self, j, peer) for j, peer in peers.items()}
        self.by_peer = {stream.peer: stream for stream in self.streams.values()}
        self.watchers: list[Callable[[Stream], None]] = []
        """Told when a peer comes or goes, or there is a new problem with it."""

    @property
    def linked(self) -> set[int]:
        """The members who have this session open now."""
        return {member for member, stream in self.streams.items() if stream.is_linked}

    @cached_property
    def summary(self) -> bytes:
        """Any stranger can ask for it, and a ceremony's takes a hash for each member."""
        return self.purpose.summary() if self.purpose else b""

    def addresses(self, stream: Stream) -> bool:
        return self.callees is None or stream.was_reached or stream.member in self.callees

    def send(self, member: int, frame: bytes) -> None:
        self.streams[member].send(frame)

    def ask_again(self, member: int, numbers: Collection[int], onwards: int | None) -> None:
        self.streams[member].ask_again(numbers, onwards)

    def changed(self, stream: Stream) -> None:
        for watcher in self.watchers:
            watcher(stream)


class SessionTable:
    def __init__(self) -> None:
        self.handles = count()
        self.foreign = 0
        """Counts the packets that were for no open session, or from an outsider."""
        self.links: dict[Hashable, list[Link]] = {}
        self.sessions: dict[bytes, OpenSession] = {}
        self.answer_for: Callable[[Hashable, bytes], bytes | None] = lambda peer, sid: None
        """The last frame of a session that is over here, for a peer that opens it late."""
        self._with_purpose: dict[OpenSession, None] = {}
        self._by_name: dict[int | bytes, OpenSession] = {}
        self._waiting: dict[Link, dict[Stream, None]] = {}
        """The streams that have more to send over a congested link. They take turns."""
        self._closes_owed: dict[Link, deque[Close]] = {}

    # For the host.

    def open(self, session: OpenSession, receiver: Receiver) -> None:
        if session.sid in self.sessions:
            raise UsageError(
                "this member is running the very same session already. Await that call first."
            )
        session.receiver = receiver
        self.sessions[session.sid] = session
        self._by_name[session.sid] = session
        self._by_name[session.handle] = session
        if session.purpose:
            self._with_purpose[session] = None
        for stream in session.streams.values():
            if session.addresses(stream):
                self._call(stream)

    def add_callee(self, session: OpenSession, member: int) -> None:
        if session.callees is not None and member not in session.callees:
            session.callees.add(member)
            if not session.streams[member].is_linked:
                self._call(session.streams[member])

    def close(self, session: OpenSession) -> None:
        del self.sessions[session.sid]
        del self._by_name[session.sid]
        del self._by_name[session.handle]
        self._with_purpose.pop(session, None)
        farewell = Close(session.sid, session.run)
        for stream in filter(session.addresses, session.streams.values()):
            stream.close()
            # An OPEN may still be on its way over any link, so each gets a CLOSE to follow it.
            for link in self.links.get(stream.peer, ()):
                self._waiting.get(link, {}).pop(stream, None)
                self._say_closed(link, farewell)

    def pump(self, stream: Stream, link: Link) -> None:
        while not link.is_congested:
            packet = stream.next_packet(link)
            if packet is None:
                return
            link.send(packet)
        self._waiting.setdefault(link, {})[stream] = None

    def ask_what_differs(self, peer: Hashable) -> None:
        """The peer answers only if it still waits for this member in some other session."""
        for link in self.links.get(peer, ()):
            self._say_what_differs(link, wants_reply=True)

    # For links.

    def streams_to(self, peer: Hashable) -> list[Stream]:
        streams = ((session, session.by_peer.get(peer)) for session in self.sessions.values())
        return [stream for session, stream in streams if stream and session.addresses(stream)]

    def link_up(self, link: Link) -> None:
        self.links.setdefault(link.peer, []).append(link)
        for stream in self.streams_to(link.peer):
            if not stream.is_linked:
                stream.call(link)

    def link_down(self, link: Link) -> None:
        others = self.links[link.peer]
        others.remove(link)
        if not others:
            del self.links[link.peer]
        self._waiting.pop(link, None)
        self._closes_owed.pop(link, None)
        for stream in self.streams_to(link.peer):
            if stream.forget(link):
                for other in others:
                    stream.call(other)

    def drained(self, link: Link) -> None:
        """Give each waiting stream one packet in turn, so that a long frame delays no other."""
        closes = self._closes_owed.get(link)
        while closes and not link.is_congested:
            link.send(closes.popleft())
        waiting = self._waiting.get(link, {})
        while waiting and not link.is_congested:
            stream = next(iter(waiting))
            del waiting[stream]
            if packet := stream.next_packet(link):
                waiting[stream] = None
                link.send(packet)

    def received(self, link: Link, packet: Packet) -> None:
        # Nearly every packet is a frame, so that comes first and makes no needless call.
        if type(packet) is Frame:
            session = self._by_name.get(packet.session)
            if session and (stream := session.by_peer.get(link.peer)):
                stream.on_frame(packet)
            else:
                self.foreign += 1
            return
        match packet:
            case Piece():
                if stream := self._stream(packet.session, link):
                    stream.on_piece(link, packet)
            case Open():
                if stream := self._stream(packet.sid, link):
                    stream.on_open(link, packet)
                elif not (last := self.answer_for(link.peer, packet.sid)):
                    self._say_what_differs(link, wants_reply=True)
                elif packet.call and not link.is_congested:
                    link.send(Frame(packet.sid, run=0, number=0, body=last))
            case Close():
                stream = self._stream(packet.sid, link)
                if stream and stream.on_close(packet):
                    self._call(stream)
            case Again():
                if stream := self._stream(packet.sid, link):
                    stream.on_again(packet)
            case Note():
                if stream := self._stream(packet.session, link):
                    stream.on_note(packet.body)
            case Differs():
                self._diagnose(link, packet)

    def tell_stranger(self, link: Link) -> None:
        """So that a node whose card is not in our ceremony file learns what differs."""
        if summaries := _summaries(self._with_purpose):
            link.send(Differs(summaries, wants_reply=False))

    def suspect(self, member: int, problem: str, *, is_diagnosis: bool) -> None:
        """A caller who could not be identified has claimed to be the member with this number."""
        for session in list(self.sessions.values()):
            if stream := session.streams.get(member):
                stream.report(problem, is_diagnosis=is_diagnosis)

    def _call(self, stream: Stream) -> None:
        for link in self.links.get(stream.peer, ()):
            stream.call(link)

    def _stream(self, name: int | bytes, link: Link) -> Stream | None:
        session = self._by_name.get(name)
        stream = session.by_peer.get(link.peer) if session else None
        if stream is None:
            self.foreign += 1
        return stream

    def _say_closed(self, link: Link, farewell: Close) -> None:
        if link.is_congested:
            self._closes_owed.setdefault(link, deque(maxlen=MOST_CLOSES_OWED)).append(farewell)
        else:
            link.send(farewell)

    def _waiting_for(self, peer: Hashable) -> list[OpenSession]:
        sessions = (session for session in self._with_purpose if peer in session.by_peer)
        return [session for session in sessions if not session.by_peer[peer].is_linked]

    def _say_what_differs(self, link: Link, *, wants_reply: bool) -> None:
        if not link.is_congested and (summaries := _summaries(self._waiting_for(link.peer))):
            link.send(Differs(summaries, wants_reply))

    def _diagnose(self, link: Link, packet: Differs) -> None:
        # What matches a session that is open here is no mismatch, for that one or for any other.
        others = dict(packet.summaries)
        for session in self._with_purpose:
            purpose = session.purpose
            if purpose and purpose.is_exact and others.get(purpose.kind) == session.summary:
                del others[purpose.kind]
        for session in self._waiting_for(link.peer) if others else ():
            if session.purpose and (problem := session.purpose.explain(others)):
                session.by_peer[link.peer].report(problem, is_diagnosis=True)
        if packet.wants_reply:
            self._say_what_differs(link, wants_reply=False)


def _summaries(sessions: Iterable[OpenSession]) -> dict[str, bytes]:
    """Of the newest session of each kind."""
    newest = {session.purpose.kind: session for session in sessions if session.purpose}
    return {kind: session.summary for kind, session in newest.items()}
