"""One member's end of a session: messages in, messages out, one step at a time.

A *step* takes a batch of frames, and perhaps a tick of the clock, and ends when every coroutine
waits again. What they sent meanwhile leaves as one frame per peer. Nothing else reaches a protocol,
so the same steps always give the same messages, which is what lets a member resume from its
journal. Protocols see the channel only through a `Node`.
"""

import asyncio
from collections import Counter, deque
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Any, Protocol

from msgspec import Struct

from adkg.crypto import InvalidData
from adkg.errors import UsageError
from adkg.protocols.runtime.budget import Budget
from adkg.protocols.runtime.directory import Directory
from adkg.protocols.runtime.events import MAX_EVIDENCE, Blame, Event, Fault
from adkg.protocols.runtime.executor import Executor, inline
from adkg.protocols.runtime.message import (
    Address,
    Message,
    Vocabulary,
    address_of,
    check_kind,
    encode,
    vocabulary_of,
)
from adkg.protocols.runtime.scheduler import Scheduler


class Outbox(Struct):
    """What one step produced."""

    n: int
    public: list[Message] = []
    private: dict[int, list[Message]] = {}
    events: list[Event] = []
    wants_tick: bool = False
    directory: Directory | None = None

    def messages_for(self, peer: int) -> list[Message]:
        """Guests, who are numbered after the n members, get only what is meant for them."""
        own = self.private.get(peer, [])
        return self.public + own if peer <= self.n else own


class Arrival(Struct, frozen=True, gc=False):
    sender: int
    frame: bytes
    messages: Sequence[Message] | None = None
    """None if the frame has yet to be decoded."""


class Route(Struct):
    """Where one kind of message goes, under one topic."""

    handler: Callable[[int, Any], None]
    is_due: Callable[[int, Any], bool] | None
    """Whether the block is ready for this message yet. If not, the inbox holds it back."""
    hears_guests: bool


class Reviewer(Protocol):
    """Something that works once per pass, in place of once per message."""

    def review(self) -> None:
        """Act on what has arrived."""


class Batch(Protocol):
    """Something that sends once per step."""

    def flush(self) -> Iterable[Message]:
        """The messages for all that have built up in this step."""


class Channel:
    def __init__(self, n: int, me: int, executor: Executor = inline) -> None:
        self.n = n
        self.me = me
        self.scheduler = Scheduler()
        self.budget = Budget(n)
        self.directory = Directory()
        self.outbox = Outbox(self.n)
        self.routes: dict[tuple[type[Message], int | bytes], Route] = {}
        self.opened: dict[Address, None] = {}
        """The routes that have come to take more since the inbox last looked."""
        self.paths = Counter[str]()
        """How often each rare path ran."""
        self.to_review: dict[Reviewer, None] = {}
        self.to_flush: dict[Batch, Callable[[Message], Message]] = {}
        """Each batch, and how its namespace addresses a message."""
        self.on_submit: Callable[[], None] = lambda: None
        self.one_copy_of: Callable[[bytes], bytes] = bytes
        self._executor = executor
        self._settler: object = None
        self._loopback = deque[Message]()
        self._own_early: dict[tuple[type[Message], int | bytes], list[Message]] = {}
        self._blamed: set[tuple[int, Fault]] = set()

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return vocabulary_of(self.directory.kinds)

    # For nodes.

    @property
    def is_stepping(self) -> bool:
        return self._settler is not None and self._settler is asyncio.current_task()

    def add_route(self, kind: type[Message], topic: int | bytes, route: Route) -> None:
        if (kind, topic) in self.routes:
            raise UsageError(
                f"two blocks in one namespace both take {kind.__name__} messages. Give each a "
                "name of its own."
            )
        if kind not in self.directory.kinds:
            check_kind(kind, beside=self.directory.kinds)
            self.directory.kinds |= {kind}
            vars(self).pop("vocabulary", None)
        self.routes[kind, topic] = route
        self.opened[address_of(kind, topic)] = None
        self._loopback += self._own_early.pop((kind, topic), ())

    def send_to_self(self, message: Message) -> None:
        self._loopback.append(message)

    def blame(self, member: int, fault: Fault, reason: str, evidence: bytes = b"") -> None:
        """Record the first fault of each kind by each member."""
        if (member, fault) not in self._blamed:
            self._blamed.add((member, fault))
            self.outbox.events.append(Blame(member, fault, reason, evidence[:MAX_EVIDENCE]))

    def stop_all_but(self, *kinds: type[Message]) -> None:
        self.scheduler.cancel_others()
        for (kind, _), route in self.routes.items():
            if kind not in kinds:
                route.handler = _ignore
        self.to_review.clear()

    # For the runner.

    async def step(self, arrivals: Iterable[Arrival], tick: bool) -> Outbox:
        await self.settle()
        for arrival in arrivals:
            self._receive(arrival.sender, arrival.frame, arrival.messages)
        await self.settle()
        if tick:
            self.scheduler.tick()
            await self.settle()
        for batch, address in self.to_flush.items():
            self.outbox.public += map(address, batch.flush())
        self.to_flush.clear()
        outbox = self.outbox
        self.outbox = Outbox(self.n)
        outbox.wants_tick = self.scheduler.wants_tick()
        outbox.directory = self.directory
        return outbox

    async def settle(self) -> None:
        """Return when no rule can fire without more input."""
        scheduler = self.scheduler
        self._settler = self._settler or asyncio.current_task()
        while scheduler.runnable or self._loopback or scheduler.notified or self.to_review:
            if scheduler.runnable:
                scheduler.run()
                jobs = scheduler.jobs
                scheduler.jobs = []
                await self._executor(jobs)
            while self._loopback:
                self._receive_own(self._loopback.popleft())
            if not scheduler.has_satisfied:
                self._review()
            scheduler.wake_some()

    def _review(self) -> None:
        while self.to_review:
            reviewers = list(self.to_review)
            self.to_review.clear()
            for reviewer in reviewers:
                reviewer.review()
        self.scheduler.review()

    def _receive_own(self, message: Message) -> None:
        key = type(message), message.topic
        if key in self.routes:
            self._receive(self.me, b"", [message])
        else:
            self._own_early.setdefault(key, []).append(message)

    def _receive(self, sender: int, frame: bytes, messages: Sequence[Message] | None) -> None:
        if messages is None:
            try:
                messages = self.vocabulary.decode(frame)
            except InvalidData as error:
                self.blame(sender, Fault.MALFORMED, str(error), frame)
                return
        is_member = sender <= self.n
        for message in messages:
            route = self.routes.get((type(message), message.topic))
            if route is None or not (is_member or route.hears_guests):
                continue
            try:
                route.handler(sender, message)
            except InvalidData as error:
                reason = f"{type(message).__name__.upper()}: {error}"
                self.blame(sender, Fault.MALFORMED, reason, encode([message]))
                return  # The rest of a faulty member's frame is not worth the time.


def _ignore(sender: int, message: Message) -> None:
    """The handler of a block that has stopped."""
