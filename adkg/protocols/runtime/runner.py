"""Drives one session at one member, on the real host and the simulated one alike.

Each step takes the frames that have arrived, stores them and their consequences, and only then
sends. After a crash the stored steps are replayed, and give the same messages again.
"""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Iterable
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass
from hashlib import sha256
from typing import Protocol

from msgspec import msgpack

from adkg.protocols.runtime.channel import Arrival, Channel, Outbox
from adkg.protocols.runtime.events import Blame, Event, Fault
from adkg.protocols.runtime.executor import Executor, inline
from adkg.protocols.runtime.inbox import Inbox
from adkg.protocols.runtime.message import MAX_SHARED_FRAME, pack
from adkg.protocols.runtime.node import Node
from adkg.protocols.runtime.session import Entry, Frame, Session, Store
from adkg.protocols.runtime.timing import Pacer, Timing

_SENT_HASH_SIZE = 16
_MOST_COPIED = 1 << 13
"""Bytes for all that go into each peer's own frame. More are a frame that is kept only once."""
_ARRAY_OF_TWO = b"\x92"


class Tamperer(Protocol):
    """Makes a member faulty. It runs the honest program, and this decides what it sends."""

    @property
    def has_crashed(self) -> bool: ...

    def rewrite(self, arrivals: list[Arrival], outbox: Outbox, peers: list[int]) -> Iterable[Frame]:
        """The frames to send after a step with this input and this honest output."""


@dataclass(frozen=True, kw_only=True)
class Environment:
    """All that a host gives a runner."""

    send: Callable[[int, bytes], None]
    ask_again: Callable[[int, Collection[int], int | None], None]
    observe: Callable[[Event], None]
    timing: Timing
    executor: Executor = inline
    pause: Callable[[float], Awaitable[None]] = asyncio.sleep
    clock: Callable[[], float] | None = None
    """Shows the load. Without one, every pause is the usual one."""
    tamperer: Tamperer | None = None
    around_step: Callable[[], AbstractAsyncContextManager[object]] = nullcontext
    """Encloses the computing of each step, for whoever measures it."""
    one_copy_of: Callable[[bytes], bytes] = bytes


class Diverged(Exception):
    """Replaying gave other messages than were sent. Nothing has been sent again."""


class Runner:
    def __init__(self, session: Session, environment: Environment) -> None:
        committee = session.committee
        self.session = session
        self.peers = committee.peers_of(session.me)
        self._environment = environment
        self._channel = Channel(committee.n, session.me, environment.executor)
        self._channel.on_submit = self._on_submit
        self._channel.one_copy_of = environment.one_copy_of
        self.node = Node(self._channel, committee.sid, committee.t, committee.guests)
        self.inbox = Inbox(
            self._channel,
            self.peers,
            ask_again=environment.ask_again,
            on_arrival=self._wake,
            on_flood=self._on_flood,
        )
        self._loop = asyncio.get_running_loop()
        self._asleep: asyncio.Future[None] | None = None
        self._timer: asyncio.TimerHandle | None = None
        self._tick_is_due = False
        self._has_work = False
        self._pacer = Pacer(environment.timing, environment.clock)
        self._long_frames: dict[bytes, bytes] = {}

    async def run(self) -> None:
        """Return when the program does."""
        store = self.session.store
        tamperer = self._environment.tamperer
        main = self.node.spawn(self.session.program(self.node))
        try:
            if store:
                await self._replay(store)
            self._pacer.woken()
            while True:
                outbox = await self._step()
                if main.is_done or (tamperer and tamperer.has_crashed):
                    return
                await self._rest(outbox.wants_tick)
        finally:
            if self._timer:
                self._timer.cancel()
            self._channel.stop_all_but()
            self._channel.on_submit = self._channel.stop_all_but

    async def _replay(self, store: Store) -> None:
        """The journal holds only what was let in, so its frames go round the inbox."""
        entries = list(store.replay())
        for entry in entries:
            for sender, frame in entry.frames:
                self.inbox.recall(sender, frame)
        outboxes = []
        self.inbox.is_replaying = True
        for entry in entries:
            arrivals = [Arrival(sender, frame) for sender, frame in entry.frames]
            outbox = await self._channel.step(arrivals, entry.tick)
            if _hash_of(outbox) != entry.sent:
                raise Diverged
            outboxes.append(outbox)
        self.inbox.is_replaying = False
        store.commit(None, [event for outbox in outboxes for event in outbox.events])
        for outbox in outboxes:
            self._release([], outbox)

    async def _step(self) -> Outbox:
        async with self._environment.around_step():
            self._has_work = False
            await self._channel.settle()  # A program that has just begun opens its blocks here.
            self.inbox.reconsider()
            arrivals = self.inbox.take()
            tick = self._tick_is_due
            self._tick_is_due = False
            outbox = await self._channel.step(arrivals, tick)
        if store := self.session.store:
            frames = [(arrival.sender, arrival.frame) for arrival in arrivals]
            store.commit(Entry(frames, tick, _hash_of(outbox)), outbox.events)
        self._release(arrivals, outbox)
        self.inbox.reconsider()
        return outbox

    def _release(self, arrivals: list[Arrival], outbox: Outbox) -> None:
        environment = self._environment
        if environment.tamperer:
            for peer, frame in environment.tamperer.rewrite(arrivals, outbox, self.peers):
                environment.send(peer, frame)
        elif outbox.public or outbox.private:
            self._send(outbox)
        for event in outbox.events:
            environment.observe(event)

    def _send(self, outbox: Outbox) -> None:
        """Nearly always one frame per peer. What goes to all alone is encoded once."""
        send = self._environment.send
        shared = pack(outbox.public)
        goes_apart = sum(map(len, shared)) > _MOST_COPIED
        for peer in self.peers:
            own = outbox.private.get(peer, [])
            if peer <= outbox.n and (goes_apart or not own):
                for frame in shared:
                    send(peer, frame)
            else:
                own = outbox.messages_for(peer)
            for frame in pack(own):
                send(peer, self._kept_once(frame))

    def _kept_once(self, frame: bytes) -> bytes:
        """Frames are kept for resending, and any peer can ask for an outcome of many megabytes."""
        if len(frame) <= MAX_SHARED_FRAME:
            return frame
        return self._long_frames.setdefault(frame, frame)

    async def _rest(self, wants_tick: bool) -> None:
        timing = self._environment.timing
        if wants_tick and not self._timer:
            self._timer = self._loop.call_later(timing.tick, self._on_tick)
        elif self._timer and not wants_tick:
            self._timer.cancel()
            self._timer = None
        await self._environment.pause(self._pacer.next_pause())
        if not (self.inbox or self._tick_is_due or self._has_work):
            self._asleep = self._loop.create_future()
            await self._asleep
            self._pacer.woken()

    def _on_tick(self) -> None:
        self._timer = None
        self._tick_is_due = True
        self._wake()

    def _on_submit(self) -> None:
        self._has_work = True
        self._wake()

    def _on_flood(self, sender: int) -> None:
        reason = "it sent more than an honest member can have sent by now"
        self._environment.observe(Blame(sender, Fault.FLOOD, reason, b""))

    def _wake(self) -> None:
        if self._asleep:
            if not self._asleep.done():
                self._asleep.set_result(None)
            self._asleep = None


def _hash_of(outbox: Outbox) -> bytes:
    """Of (public, private) in MessagePack. It is hashed in parts, as it can be gigabytes."""
    if not (outbox.public or outbox.private):
        return b""
    recipients = len(outbox.private)
    state = sha256(_ARRAY_OF_TWO + msgpack.encode(outbox.public) + _map_header(recipients))
    for recipient, messages in outbox.private.items():
        state.update(msgpack.encode(recipient))
        state.update(msgpack.encode(messages))
    return state.digest()[:_SENT_HASH_SIZE]


def _map_header(count: int) -> bytes:
    """How MessagePack begins a map of so many entries."""
    return bytes([0x80 + count]) if count < 16 else b"\xde" + count.to_bytes(2)
