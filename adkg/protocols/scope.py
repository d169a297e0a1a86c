"""Several runs of the same protocols over one channel, each under topics of its own."""

from collections import defaultdict
from collections.abc import Callable, Coroutine
from typing import Any

from msgspec.structs import replace

from adkg.protocols import messages
from adkg.protocols.channel import Channel, M, Task
from adkg.protocols.events import Event, Fault
from adkg.protocols.messages import TOPICS, Message


class Scope(Channel):
    """The protocols' side of a channel. To them its topics start at 0, as on any other."""

    def __init__(self, root: Channel, number: int, sid: bytes) -> None:
        self.root, self.sid, self._first = root, sid, TOPICS * number
        self.n, self.t, self.me, self.members = root.n, root.t, root.me, root.members
        self.paths, self.touched, self.unsent = root.paths, root.touched, root.unsent

    def on(self, kind: type[M], handler: Callable[[int, M], None], topic: int = 0) -> None:
        self.root.on(kind, handler, self._first + topic)

    def send(self, recipient: int, message: Message) -> None:
        self.root.send(recipient, self._outward(message))

    def broadcast(self, message: Message) -> None:
        self.root.broadcast(self._outward(message))

    def emit(self, event: Event) -> None:
        """A step's phases are not the node's."""

    def blame(self, member: int, fault: Fault, reason: str, evidence: bytes = b"") -> None:
        self.root.blame(member, fault, f"in step {self._first // TOPICS}, {reason}", evidence)

    def spawn(self, rule: Coroutine[Any, Any, None]) -> Task:
        return self.root.spawn(rule)

    def cancel(self, task: Task) -> None:
        self.root.cancel(task)

    def _outward(self, message: Message) -> Message:
        return replace(message, topic=self._first + message.topic)


class Scopes:
    """Opens scopes in turn. Faster members' messages wait, encoded, within their budgets."""

    def __init__(self, root: Channel) -> None:
        self.opened = 0
        self._root = root
        self._early = defaultdict[int, dict[int, bytearray]](dict)
        root.on_unhandled = self._keep

    def open(self, sid: bytes, budget: int) -> Scope:
        """The caller must register its handlers before it next waits.

        More than `budget` bytes from one sender stay undecoded: they would take many times that.
        """
        self.opened += 1
        scope = Scope(self._root, self.opened, sid)
        for sender, kept in self._early.pop(self.opened, {}).items():
            if len(kept) > budget:
                scope.blame(sender, Fault.FLOOD, "it sent more than an honest member can")
                continue
            start = 0
            while start < len(kept):
                end = start + 4 + int.from_bytes(kept[start : start + 4])
                self._root.redeliver(sender, messages.decode(bytes(kept[start + 4 : end])))
                start = end
        return scope

    def _keep(self, sender: int, message: Message) -> None:
        if (number := message.topic // TOPICS) > self.opened:
            frame = messages.encode([message])
            self._early[number].setdefault(sender, bytearray()).extend(
                len(frame).to_bytes(4) + frame
            )
