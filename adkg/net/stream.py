"""One session's traffic with one peer, over whichever link the peer has that session open on.

Either side *calls* with OPEN when it opens the session, and again after each cut. The other side
answers with OPEN, and both then send from where the other says that it is.
"""

import asyncio
import math
from collections.abc import Collection, Hashable
from typing import Protocol

from msgspec import Struct

from adkg.net.incoming import Incoming
from adkg.net.outgoing import Outgoing
from adkg.net.packets import Again, Close, Frame, Link, Open, Packet, Piece

RESEND_SECONDS = 0.05
"""The least time between two resends to one peer, so that asking cannot keep a member busy."""

RESEND_RATE = 8 << 20
"""Bytes a second. After a long resend, the next one waits for as long as it would take at this."""


class Receiver(Protocol):
    """A session's inbox."""

    def deliver(self, sender: int, frame: bytes, number: int) -> None: ...

    def room(self, sender: int) -> int:
        """The length of the longest frame that is worth reading."""

    def skip(self, sender: int, number: int, size: int) -> None:
        """Note that a frame was too long."""


class Owner(Protocol):
    """The session's entry in the table."""

    sid: bytes
    handle: int
    run: int
    is_check: bool
    receiver: Receiver

    def pump(self, stream: "Stream", link: Link) -> None:
        """Send the stream's packets over this link, now or when it has drained."""

    def changed(self, stream: "Stream") -> None: ...


class _Partial(Struct):
    number: int
    size: int
    body: bytearray


class Stream:
    __slots__ = (
        "_again",
        "_calls",
        "_has_rival_run",
        "_incoming",
        "_opens_owed",
        "_outgoing",
        "_owner",
        "_partials",
        "_peer_call",
        "_peer_name",
        "_resent_at",
        "_timer",
        "is_diagnosed",
        "is_linked",
        "link",
        "member",
        "peer",
        "problem",
        "reported_at",
        "was_linked",
        "was_reached",
    )

    def __init__(self, owner: Owner, member: int, peer: Hashable) -> None:
        self.member = member
        self.peer = peer
        self.link: Link | None = None
        """Where this member's frames go."""
        self.is_linked = False
        """Whether the peer has this session open."""
        self.was_linked = False
        self.was_reached = False
        """Whether it has ever shown the same `sid`, if only in a check."""
        self.problem: str | None = None
        self.reported_at = 0.0
        """When the problem was last found, by the event loop's clock."""
        self.is_diagnosed = False
        """Whether the problem is a mismatch that was identified, and not a mere failure."""
        self._owner = owner
        self._outgoing = Outgoing()
        self._incoming = Incoming()
        self._peer_name: int | bytes = owner.sid
        self._calls = 1
        self._peer_call = 0
        self._opens_owed: dict[Link, int] = {}
        """For each link, the call to make on it, or 0 for an answer."""
        self._again: Again | None = None
        self._partials: dict[Link, _Partial] = {}
        self._has_rival_run = False
        """Whether the peer's present run has displaced another, which may still be open."""
        self._resent_at = -math.inf
        self._timer: asyncio.TimerHandle | None = None

    @property
    def is_flushed(self) -> bool:
        return self.link is None or self._outgoing.is_idle

    @property
    def is_gapless(self) -> bool:
        """Whether the peer's present run has been heard, with no frame known to be missing."""
        return self._incoming.is_gapless

    # For the session.

    def send(self, frame: bytes) -> None:
        link = self.link
        # Nearly always nothing is waiting, and the frame goes straight into one packet.
        if link and not (link.is_congested or self._opens_owed or self._again or self._timer):
            fits = link.max_body is None or len(frame) <= link.max_body
            if fits and (number := self._outgoing.append_sent(frame)) is not None:
                link.send(Frame(self._peer_name, self._owner.run, number, frame))
                return
        self._outgoing.append(frame)
        if link:
            self._owner.pump(self, link)

    def number_for(self, frame: bytes) -> int | None:
        """Keep a frame whose first copy the host delivers itself. None if it must use `send`."""
        return self._outgoing.append_sent(frame) if self.is_linked else None

    def ask_again(self, numbers: Collection[int], onwards: int | None) -> None:
        if unsent := self._again:
            numbers = {*numbers, *unsent.numbers}
            if onwards is None or (unsent.onwards is not None and unsent.onwards < onwards):
                onwards = unsent.onwards
        onwards = self._incoming.want(numbers, onwards)
        self._again = Again(self._owner.sid, sorted(self._incoming.wanted & {*numbers}), onwards)
        if self.link:
            self._owner.pump(self, self.link)

    def ask_for_gap(self) -> None:
        """Frames that overtook the peer's OPEN are not counted until they come again."""
        if self.is_linked and not self.is_gapless:
            self.ask_again((), self._incoming.position)

    def post(self, link: Link) -> None:
        """Send everything to a peer that has not called, over a link that may keep it for later."""
        self.link = link
        self._owner.pump(self, link)

    def close(self) -> None:
        if self._timer:
            self._timer.cancel()
        self.link = None
        self._opens_owed.clear()

    def report(self, problem: str, *, is_diagnosis: bool) -> None:
        """A mismatch says more than the silence after it."""
        if self.is_linked or (self.is_diagnosed and not is_diagnosis):
            return
        self.is_diagnosed = is_diagnosis
        self.reported_at = asyncio.get_running_loop().time()
        if problem != self.problem:
            self.problem = problem
            self._owner.changed(self)

    def withdraw_problem(self) -> None:
        self.problem = None
        self.is_diagnosed = False
        self._owner.changed(self)

    # For the table.

    def call(self, link: Link) -> None:
        self._opens_owed[link] = self._calls
        self._owner.pump(self, link)

    def forget(self, link: Link) -> bool:
        """The link has gone down. Returns whether the peer must be called on any others."""
        self._opens_owed.pop(link, None)
        self._partials.pop(link, None)
        if self.link is link:
            self.link = None
            self.is_linked = False
            self._owner.changed(self)
        if not self.is_linked:
            self._calls += 1
        return not self.is_linked

    def next_packet(self, link: Link) -> Packet | None:
        owner = self._owner
        if link in self._opens_owed:
            call = self._opens_owed.pop(link)
            if not self._opens_owed:
                self._opens_owed.clear()  # Frees its table. A simulation can have a million.
            return Open(
                sid=owner.sid,
                handle=owner.handle,
                run=owner.run,
                call=call,
                heard_run=self._incoming.run,
                position=self._incoming.position,
                is_check=owner.is_check,
            )
        if link is not self.link:
            return None
        if self._again:
            again = self._again
            self._again = None
            return again
        if self._timer:
            return None
        return self._outgoing.take(self._peer_name, owner.run, link.max_body)

    def on_open(self, link: Link, packet: Open) -> None:
        self.was_reached = True
        self.problem = None
        self.is_diagnosed = False
        if packet.is_check or self._owner.is_check:
            if packet.call:
                self._opens_owed.setdefault(link, 0)
        else:
            is_new_run = packet.run != self._incoming.run
            if is_new_run:
                self._has_rival_run = self.was_linked
                self._incoming.restart(packet.run)
                self._peer_call = 0
            # The same call is made on every link, and a transport may repeat it.
            is_new_call = packet.call > self._peer_call
            if is_new_call:
                self._peer_call = packet.call
                self._opens_owed.setdefault(link, 0)
            if is_new_run or is_new_call or not self.is_linked:
                self._bind(link, packet)
        self._owner.changed(self)
        self._owner.pump(self, link)

    def on_close(self, packet: Close) -> bool:
        """Returns whether the peer must be called again.

        Runs have no order. A late OPEN of one that has ended may have displaced a newer one.
        """
        if packet.run != self._incoming.run or not self.is_linked:
            return False
        self.is_linked = False
        self._calls += 1
        self._owner.changed(self)
        return self._has_rival_run

    def on_frame(self, packet: Frame) -> None:
        self._incoming.arrived(packet.run, packet.number)
        self._owner.receiver.deliver(self.member, packet.body, packet.number)

    def on_note(self, body: bytes) -> None:
        """Only a `NoteStream` takes any."""

    def on_piece(self, link: Link, piece: Piece) -> None:
        receiver = self._owner.receiver
        if piece.offset == 0:
            self._partials.pop(link, None)
            if piece.frame_size > receiver.room(self.member):
                self._incoming.arrived(piece.run, piece.number)
                receiver.skip(self.member, piece.number, piece.frame_size)
                return
            self._partials[link] = _Partial(piece.number, piece.frame_size, bytearray())
        partial = self._partials.get(link)
        if partial is None or piece.number != partial.number or piece.offset != len(partial.body):
            return
        partial.body += piece.body
        if len(partial.body) >= partial.size:
            del self._partials[link]
            self.on_frame(Frame(piece.session, piece.run, piece.number, bytes(partial.body)))

    def on_again(self, packet: Again) -> None:
        if packet.onwards is not None:
            self._outgoing.rewind(packet.onwards)
        self._outgoing.repeat(packet.numbers)
        self._pace()
        if self.link:
            self._owner.pump(self, self.link)

    def _bind(self, link: Link, packet: Open) -> None:
        if self.was_linked:
            self._pace()
        self.link = link
        self.is_linked = True
        self.was_linked = True
        self._peer_name = packet.handle if link.is_connection else packet.sid
        self._outgoing.rewind(packet.position if packet.heard_run == self._owner.run else 0)
        # The last request may have been lost with its link, and the peer may go by an older OPEN.
        incoming = self._incoming
        if incoming.wanted or incoming.has_gone_back:
            self.ask_again(incoming.wanted, incoming.position if incoming.has_gone_back else None)

    def _pace(self) -> None:
        """Hold the frames back for a moment, if there has only just been a resend."""
        if self._timer:
            return
        loop = asyncio.get_running_loop()
        now = loop.time()
        earliest = self._resent_at + max(RESEND_SECONDS, self._outgoing.resent / RESEND_RATE)
        self._outgoing.resent = 0
        if now < earliest:
            self._timer = loop.call_at(earliest, self._resume)
        self._resent_at = max(now, earliest)

    def _resume(self) -> None:
        self._timer = None
        if self.link:
            self._owner.pump(self, self.link)
