"""Validated reliable broadcast (rules A.1 to A.5), for a family of instances at once.

Honest members never deliver different payloads, and if one delivers, all do. An honest leader's
payload is delivered if the predicate comes to hold everywhere. A delivered payload is held, and
was found valid, by at least t + 1 honest members.
"""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from typing import Protocol

from adkg.crypto import InvalidData, Secret, digest
from adkg.protocols.blocks import bitmap
from adkg.protocols.blocks.dissemination import Dissemination
from adkg.protocols.blocks.poll import Poll
from adkg.protocols.runtime.directory import Awaited
from adkg.protocols.runtime.events import Fault
from adkg.protocols.runtime.message import DIGEST_SIZE, Message, Short
from adkg.protocols.runtime.node import Node

LENGTH_SIZE = 4
"""Bytes that follow a digest in the votes, where a payload's length is not known beforehand."""

Predicate = Callable[[int, bytes], Awaitable[bool]]
"""Whether an instance's payload is valid. It may wait: that is the predicate's "not yet"."""


class Propose(Message, frozen=True, tag=1):
    """The payload of the sender's own broadcast."""

    payload: bytes


class Echo(Message, frozen=True, tag=2):
    """A vote in each broadcast of a bitmap, for the digests in the same order."""

    instances: Short
    digests: bytes


class Ready(Message, frozen=True, tag=3):
    """As ECHO. Without digests, it is for those of the sender's ECHO."""

    instances: Short
    digests: bytes


def echo_quorum(n: int, t: int) -> int:
    """Any two sets of this size share an honest member. It is 2t + 1 only when n = 3t + 1."""
    return (n + t) // 2 + 1


def payload_digest(sid: bytes, topic: int, instance: int, payload: bytes) -> bytes:
    return digest("rbc", sid, topic, instance, payload)


class BroadcastFamily(Protocol):
    """What stands on broadcasts needs no more of them than this."""

    def propose(self, payload: bytes) -> None: ...
    def receive(self, instance: int, payload: bytes) -> None: ...
    async def deliver(self, instance: int) -> bytes: ...


class MakeBroadcasts(Protocol):
    def __call__(
        self,
        node: Node,
        topic: int,
        sizes: list[int],
        is_valid: Predicate,
        seed: Secret | None = None,
        leaders: Sequence[int] = (),
        *,
        name: str,
    ) -> BroadcastFamily: ...


class Broadcasts:
    """Instance s has a payload of `sizes[s - 1]` bytes. Member s leads it, or `leaders[s - 1]`.

    With a `seed`, votes are on digests and a missing payload is disseminated. Such payloads
    `may_be_shorter` than their size, and then the votes fix the length too. Without a seed, the
    payloads must be short and of one size, and travel in the votes themselves.

    `watch` sees each payload on arrival, which is before the predicate is asked of any.
    """

    def __init__(
        self,
        node: Node,
        topic: int,
        sizes: list[int],
        is_valid: Predicate,
        seed: Secret | None = None,
        leaders: Sequence[int] = (),
        *,
        name: str = "broadcast",
        may_be_shorter: bool = False,
        watch: Callable[[int, bytes], None] = lambda instance, payload: None,
    ) -> None:
        instances = range(1, len(sizes) + 1)
        self.leaders: Sequence[int] = leaders or instances
        self._node = node
        self._topic = topic
        self._sizes = sizes
        self._is_valid = is_valid
        self._name = name
        self._may_be_shorter = may_be_shorter
        self._watch = watch
        self._running: list[int] = []
        self._changed = {instance: node.signal() for instance in instances}
        self._proposed: dict[int, bytes] = {}
        self._digests: dict[int, bytes] = {}
        """Of the proposed payloads."""
        self._fixed: dict[int, bytes] = {}
        """The digests that have 2t + 1 READY."""
        self._early_readies: dict[int, bytes] = {}
        self._dissemination = None
        if seed:
            self._dissemination = Dissemination(node, topic, sizes, self._changed, seed)

        width = DIGEST_SIZE if seed else sizes[0]
        if may_be_shorter:
            width += LENGTH_SIZE
        self._width = width
        self._echoes = Poll(
            node,
            "ECHO",
            instances=len(sizes),
            width=width,
            thresholds=[echo_quorum(node.n, node.t)],
            crossed=self._notify,
            pack=self._pack_echoes,
        )
        self._readies = Poll(
            node,
            "READY",
            instances=len(sizes),
            width=width,
            thresholds=[node.t + 1, 2 * node.t + 1],
            crossed=self._notify,
            pack=self._pack_readies,
        )
        vote_size = bitmap.size(len(sizes)) + width
        node.on(Propose, self._on_propose, topic=topic, count=1, size=max(sizes))
        node.on(Echo, self._on_echo, topic=topic, count=len(sizes), size=vote_size)
        node.on(Ready, self._on_ready, topic=topic, count=len(sizes), size=vote_size)
        node.explain_with(self._awaited)

    def propose(self, payload: bytes) -> None:
        """Rule 1."""
        self._node.send_all(Propose(payload, topic=self._topic))

    def receive(self, instance: int, payload: bytes) -> None:
        """What the instance's leader proposes."""
        if instance not in self._changed or not self._fits(instance, len(payload)):
            raise InvalidData("the payload has the wrong length, or the sender leads no instance")
        leader = self.leaders[instance - 1]
        payload = self._node.one_copy_of(payload)
        if self._node.keep_first(self._proposed, leader, payload, "payloads", instance):
            self._digests[instance] = self._digest(instance, payload)
            self._on_digest(instance)
            self._notify(instance)
            self._node.spawn(self._echo(instance))
            self._watch(instance, payload)

    async def deliver(self, instance: int) -> bytes:
        """Run one instance. Every member must, since the others count on its READY."""
        changed = self._changed[instance]
        self._running.append(instance)
        self._readies.cast(instance, await changed.until(lambda: self._supported(instance)))
        fixed = await changed.until(lambda: self._certain(instance))
        self._fixed[instance] = fixed
        self._on_digest(instance)
        if not self._dissemination:
            return fixed
        if self._may_be_shorter:
            size = int.from_bytes(fixed[DIGEST_SIZE:])
            if not size:
                return b""
            self._dissemination.set_size(instance, size)

        def held() -> bytes | None:
            # Rule 5. It is delivered even if this member's own predicate refused it.
            return self._proposed[instance] if self._digests.get(instance) == fixed else None

        def matches(payload: bytes) -> bool:
            return self._digest(instance, payload) == fixed

        # Rule 6. PROPOSE is often just late.
        await changed.briefly(lambda: instance in self._proposed)
        payload = held() or await self._dissemination.request(instance, held, matches)
        self._dissemination.serve(instance, payload)
        return payload

    def _supported(self, instance: int) -> bytes | None:
        """Rule 3. Among t + 1 READY one is honest, and so traces back to an ECHO quorum."""
        n, t = self._node.n, self._node.t
        echoed = self._echoes.quorum(instance, echo_quorum(n, t))
        return echoed or self._readies.quorum(instance, t + 1)

    def _certain(self, instance: int) -> bytes | None:
        """Rule 4. All will see t + 1 of these READY, join, and so see 2t + 1 too."""
        return self._readies.quorum(instance, 2 * self._node.t + 1)

    async def _echo(self, instance: int) -> None:
        """Rule 2."""
        if await self._is_valid(instance, self._proposed[instance]) and self._needs_echo(instance):
            self._echoes.cast(instance, self._digests[instance])

    def _needs_echo(self, instance: int) -> bool:
        return instance not in self._fixed

    def _notify(self, instance: int) -> None:
        self._changed[instance].notify()

    def _digest(self, instance: int, payload: bytes) -> bytes:
        if not self._dissemination:
            return payload
        named = payload_digest(self._node.sid, self._topic, instance, payload)
        return named + len(payload).to_bytes(LENGTH_SIZE) if self._may_be_shorter else named

    def _fits(self, instance: int, length: int) -> bool:
        size = self._sizes[instance - 1]
        return length <= size if self._may_be_shorter else length == size

    def _awaited(self) -> Iterator[Awaited]:
        for instance in self._running:
            yield from self._awaited_in(instance)

    def _awaited_in(self, instance: int) -> Iterator[Awaited]:
        n, t = self._node.n, self._node.t
        which = f" of {self._name} {instance}" if len(self._sizes) > 1 else ""
        if instance in self._fixed:
            if self._dissemination:
                yield from self._dissemination.awaited(instance, which)
        elif instance in self._readies.mine:
            yield self._readies.awaiting(instance, f"READY{which}", 2 * t + 1)
        elif instance in self._proposed:
            yield self._echoes.awaiting(instance, f"ECHO{which}", echo_quorum(n, t))
        else:
            leader = self.leaders[instance - 1]
            yield self._node.awaiting(f"PROPOSE{which}", count=1, among=[leader])

    def _on_digest(self, instance: int) -> None:
        """That of the instance's PROPOSE, or its fixed one, has become known."""
        sent = self._digests.get(instance)
        fixed = self._fixed.get(instance)
        if sent and fixed and sent != fixed:
            reason = "it sent this member another payload than the one delivered"
            self._node.blame(self.leaders[instance - 1], Fault.EQUIVOCATION, reason, sent + fixed)

    def _on_propose(self, sender: int, message: Propose) -> None:
        if sender not in self.leaders:
            raise InvalidData("the sender leads no instance")
        self.receive(self.leaders.index(sender) + 1, message.payload)

    def _on_echo(self, sender: int, message: Echo) -> None:
        self._echoes.receive(sender, message.instances, message.digests)
        if sender in self._early_readies:
            self._ready_as_echoed(sender, self._early_readies.pop(sender))

    def _on_ready(self, sender: int, message: Ready) -> None:
        if message.digests:
            self._readies.receive(sender, message.instances, message.digests)
        else:
            self._ready_as_echoed(sender, message.instances)

    def _ready_as_echoed(self, sender: int, instances: bytes) -> None:
        """A READY that refers to an ECHO counts once that ECHO is here: order is not assumed."""
        if early := self._readies.repeat(self._echoes, sender, instances):
            self._early_readies[sender] = bitmap.union(early, self._early_readies.get(sender, b""))

    def _pack_echoes(self, votes: dict[int, bytes]) -> Iterator[Message]:
        yield self._vote(Echo, votes)

    def _pack_readies(self, votes: dict[int, bytes]) -> Iterator[Message]:
        echoed = self._echoes.mine
        spelled_out = {j: value for j, value in votes.items() if echoed.get(j) != value}
        if as_echoed := votes.keys() - spelled_out.keys():
            yield Ready(bitmap.pack(as_echoed, len(self._sizes)), b"", topic=self._topic)
        if spelled_out:
            yield self._vote(Ready, spelled_out)

    def _vote(self, kind: type[Echo | Ready], votes: dict[int, bytes]) -> Echo | Ready:
        instances = bitmap.pack(votes, len(self._sizes))
        return kind(instances, b"".join(votes.values()), topic=self._topic)
