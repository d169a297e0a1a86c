"""A session that may stay open for years, and so cannot keep its frames for resending.

It sends *notes*, which are lost with their connection. Whenever one may have been, the owner is
asked to say again all that still holds. So it needs links that keep their order.
"""

import asyncio
from collections import deque
from collections.abc import Hashable, Mapping
from typing import Protocol

from adkg.net.packets import Link, Note, Open, Packet
from adkg.net.sessions import OpenSession, SessionTable
from adkg.net.stream import Stream

MAX_NOTE = 60_000
"""Bytes. A note must fit one packet."""

MOST_QUEUED = 48 << 20
"""Bytes for one peer, with a charge for each note. All that still holds must be far less."""
_NOTE_CHARGE = 1 << 12

REPEAT_SECONDS = 0.5
"""The least time between two repeats, for which a peer need only send a few bytes."""


class Correspondent(Protocol):
    def on_note(self, member: int, body: bytes) -> None: ...

    def repeat_to(self, member: int) -> None:
        """This peer may have missed any of the notes so far."""


class NoteStream(Stream):
    __slots__ = ("_is_repeat_due", "_notes", "_quiet_until", "_session", "_weight")

    def __init__(self, owner: "NoteSession", member: int, peer: Hashable) -> None:
        super().__init__(owner, member, peer)
        self._session = owner
        self._notes = deque[bytes]()
        self._weight = 0
        self._is_repeat_due = False
        self._quiet_until = 0.0

    def tell(self, body: bytes) -> None:
        if not (self.link and self.is_linked):
            return
        self._notes.append(body)
        self._weight += len(body) + _NOTE_CHARGE
        if self._weight > MOST_QUEUED:
            self._start_afresh()
        else:
            self._session.pump(self, self.link)

    def next_packet(self, link: Link) -> Packet | None:
        packet = super().next_packet(link)
        if packet is None and self._notes and link is self.link:
            body = self._notes.popleft()
            self._weight -= len(body) + _NOTE_CHARGE
            return Note(self._peer_name, body)
        return packet

    def on_note(self, body: bytes) -> None:
        self._session.correspondent.on_note(self.member, body)

    def _bind(self, link: Link, packet: Open) -> None:
        super()._bind(link, packet)
        self._start_afresh()

    def _start_afresh(self) -> None:
        self._notes.clear()
        self._weight = 0
        loop = asyncio.get_running_loop()
        if self._is_repeat_due:
            return
        if loop.time() >= self._quiet_until:
            self._repeat()
        else:
            self._is_repeat_due = True
            loop.call_at(self._quiet_until, self._repeat)

    def _repeat(self) -> None:
        self._is_repeat_due = False
        self._quiet_until = asyncio.get_running_loop().time() + REPEAT_SECONDS
        self._session.correspondent.repeat_to(self.member)


class NoteSession(OpenSession):
    """It is its own `Receiver`, of frames that no honest peer sends."""

    stream_class = NoteStream

    def __init__(
        self,
        table: SessionTable,
        sid: bytes,
        peers: Mapping[int, Hashable],
        correspondent: Correspondent,
    ) -> None:
        super().__init__(table, sid, peers)
        self.correspondent = correspondent

    def tell(self, member: int, body: bytes) -> None:
        stream = self.streams[member]
        assert isinstance(stream, NoteStream)
        stream.tell(body)

    def deliver(self, sender: int, frame: bytes, number: int) -> None:
        pass

    def room(self, sender: int) -> int:
        return 0

    def skip(self, sender: int, number: int, size: int) -> None:
        pass
