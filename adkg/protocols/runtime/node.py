"""What a program sees: one member's place in one namespace of a session."""

from collections.abc import Callable, Collection, Iterable
from functools import partial
from typing import Self, TypeVar, cast

from msgspec.structs import replace

from adkg.crypto import digest
from adkg.errors import UsageError
from adkg.protocols.runtime.channel import Batch, Channel, Reviewer, Route
from adkg.protocols.runtime.directory import Awaited, Explain
from adkg.protocols.runtime.events import MAX_EVIDENCE, Event, Fault
from adkg.protocols.runtime.executor import Progress
from adkg.protocols.runtime.message import (
    TOPICS,
    Message,
    Path,
    address_of,
    path_to,
    tag_size,
    topic_in,
)
from adkg.protocols.runtime.scheduler import Rule, Signal, Task

T = TypeVar("T")
M = TypeVar("M", bound=Message)


class Node:
    """Member `me` among members 1..n, of whom t may be faulty.

    Guests are numbered after the members. They get only what is meant for them, and are heard only
    by a handler that asks for it.
    """

    def __init__(
        self,
        channel: Channel,
        sid: bytes,
        t: int,
        guests: range = range(0),
        *,
        path: Path = 0,
        place: str = "",
    ) -> None:
        self.n = channel.n
        self.t = t
        self.me = channel.me
        self.members = range(1, self.n + 1)
        self.guests = guests
        self.sid = sid
        """For hashes and proofs. No other namespace or session has the same."""
        self.path = path
        """Names this namespace on the wire."""
        self.place = place
        """Names this namespace to people."""
        self.paths = channel.paths
        self.directory = channel.directory
        self.one_copy_of = channel.one_copy_of
        """Gives equal bytes. For long public ones, which a host of many members may keep once."""
        self.anything = channel.scheduler.anything
        """Notified whenever any coroutine of the session has run."""
        self._channel = channel
        self._children: set[int | bytes] = set()
        self.directory.places[path] = place

    def child(self, name: int | str | bytes, *context: bytes | str | int) -> Self:
        """A namespace within this one. Its `sid` covers the name and the `context`.

        Every member must open the same name for the same purpose, but may do so at any time. A
        number from 1 is the shortest name on the wire, but leaves room for two topics only.
        """
        encoded = name.encode() if isinstance(name, str) else name
        if encoded in self._children:
            raise UsageError(f"the name {name!r} is in use already. Give each block its own.")
        self._children.add(encoded)
        path = path_to(self.path, encoded)
        place = self.place
        if not isinstance(name, bytes):
            label = f"step {name}" if isinstance(name, int) else name
            place = f"{place}/{label}" if place else label
        sid = digest("namespace", self.sid, isinstance(name, int), encoded, *context)
        return type(self)(self._channel, sid, self.t, self.guests, path=path, place=place)

    # Receiving.

    def on(
        self,
        kind: type[M],
        handler: Callable[[int, M], None],
        *,
        count: int,
        size: int = 0,
        topic: int = 0,
        is_due: Callable[[int, M], bool] | None = None,
        guests: bool = False,
    ) -> None:
        """Take a kind of message. An honest peer sends at most `count`, of `size` bytes of fields.

        The handler stores and notifies. If it raises InvalidData, the sender is blamed. A message
        waits outside until it `is_due`: call `reconsider` when that may have changed.
        """
        if self.path and isinstance(self.path, int) and topic >= TOPICS:
            raise UsageError(
                f"topic {topic} of a numbered namespace would be one of the next namespace's. Use "
                f"a topic below {TOPICS}, or give the namespace a name."
            )
        route = Route(handler, is_due, hears_guests=guests)
        self._channel.add_route(kind, topic_in(self.path, topic), route)
        self.allow(count=count, size=size + tag_size(kind), guests=guests)

    def allow(
        self, *, count: int, size: int = 0, peer: int | None = None, guests: bool = False
    ) -> None:
        """From now on an honest member, or this one `peer`, may send so many more messages."""
        if isinstance(self.path, bytes):
            size += len(self.path)
        self._channel.budget.allow(count, size, peer=peer, guests=guests)

    @property
    def allowed(self) -> int:
        """The bytes that the session's blocks have allowed each member so far."""
        return self._channel.budget.for_each_member

    def reconsider(self, kind: type[Message], topic: int = 0) -> None:
        self._channel.opened[address_of(kind, topic_in(self.path, topic))] = None

    def keep_first(
        self, kept: dict[int, bytes], sender: int, value: bytes, name: str, slot: int = 0
    ) -> bool:
        """Store a sender's first value, under its number or in a `slot`, and say if this is it.

        Another value is equivocation.
        """
        slot = slot or sender
        if slot not in kept:
            kept[slot] = value
            return True
        if kept[slot] != value:
            half = MAX_EVIDENCE // 2
            evidence = kept[slot][:half] + value[:half]
            self.blame(sender, Fault.EQUIVOCATION, f"it sent two different {name}", evidence)
        return False

    # Sending.

    def send(self, recipient: int, message: Message) -> None:
        message = self._address(message)
        if recipient == self.me:
            self._channel.send_to_self(message)
        else:
            self._channel.outbox.private.setdefault(recipient, []).append(message)

    def send_all(self, message: Message) -> None:
        """Send to every member, this one included."""
        message = self._address(message)
        self._channel.send_to_self(message)
        self._channel.outbox.public.append(message)

    def announce(self, message: Message) -> None:
        """Send to every member, and to the guests too. Guests have nothing to tell each other."""
        self.send_all(message)
        if self.me in self.members:
            for guest in self.guests:
                self.send(guest, message)

    def reviewer_of(self, reviewer: Reviewer) -> Callable[[], None]:
        """A call that brings a review once the messages at hand have been handled."""
        return partial(self._channel.to_review.setdefault, reviewer)

    def flush_at_end(self, batch: Batch) -> None:
        """Have the batch's messages sent to every other member when this step ends."""
        self._channel.to_flush[batch] = self._address

    # Telling the host.

    def emit(self, event: Event) -> None:
        self._channel.outbox.events.append(event)

    def blame(self, member: int, fault: Fault, reason: str, evidence: bytes = b"") -> None:
        if self.place:
            reason = f"in {self.place}, {reason}"
        self._channel.blame(member, fault, reason, evidence)

    def explain_with(self, explain: Explain) -> None:
        """`explain` says what a block waits for. It is called only if somebody asks."""
        self.directory.explainers.append((self.path, explain))

    def awaiting(
        self,
        message: str,
        *,
        count: int,
        heard: Collection[int] = (),
        among: Iterable[int] | None = None,
    ) -> Awaited:
        """That `count` more of this message are needed, from members not `heard` yet."""
        senders = tuple(j for j in (self.members if among is None else among) if j not in heard)
        return Awaited(self.place, message, senders, count)

    # Coroutines.

    @property
    def is_stepping(self) -> bool:
        """Whether the caller runs within a step, and not in some task of asyncio's."""
        return self._channel.is_stepping

    def signal(self) -> Signal:
        return Signal(self._channel.scheduler)

    def spawn(self, rule: Rule) -> Task:
        return self._channel.scheduler.spawn(rule)

    def submit(self, rule: Rule) -> None:
        """Spawn from outside any step. No journal records that, so it cannot be replayed."""
        self.spawn(rule)
        self._channel.on_submit()

    def cancel(self, task: Task) -> None:
        self._channel.scheduler.cancel(task)

    def stop_all_but(self, *kinds: type[Message]) -> None:
        """End every other task of the session, and from now on ignore all messages but these."""
        self._channel.stop_all_but(*kinds)

    async def offload(self, work: Callable[[], T], progress: Progress | None = None) -> T:
        """The result of a long job, which the host runs away from the event loop."""
        return await self._channel.scheduler.offload(work, progress)

    def _address(self, message: Message) -> Message:
        if not self.path:
            return message
        return replace(message, topic=topic_in(self.path, cast(int, message.topic)))
