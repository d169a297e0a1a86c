"""One kind of vote across many instances, sent as bitmaps and counted in Rust."""

from collections.abc import Callable, Iterable, Sequence
from typing import Self

from adkg.crypto import Tally
from adkg.protocols.runtime.directory import Awaited
from adkg.protocols.runtime.events import Fault
from adkg.protocols.runtime.message import Message
from adkg.protocols.runtime.node import Node


class Poll:
    """Each member votes once per instance. Python runs per message and per threshold, not per vote.

    `crossed(instance)` is called when a value's count reaches one of the `thresholds`, and for any
    vote from the `turnout`-th on. `pack` turns a step's own votes, by instance, into messages.
    """

    def __init__(
        self,
        node: Node,
        name: str,
        *,
        instances: int,
        width: int,
        thresholds: Sequence[int],
        turnout: int | None = None,
        crossed: Callable[[int], None],
        pack: Callable[[dict[int, bytes]], Iterable[Message]],
    ) -> None:
        self._node = node
        self._name = name
        self._crossed = crossed
        self._pack = pack
        self._review_soon = node.reviewer_of(self)
        self._unsent: dict[int, bytes] = {}
        self.mine: dict[int, bytes] = {}
        self.fewest = 0
        """No vote is sent until this member has cast so many."""
        self.tally = Tally(node.n, instances, width, thresholds, turnout)
        self.count = self.tally.count
        self.quorum = self.tally.quorum

    def cast(self, instance: int, value: bytes) -> None:
        """Send this vote to all, unless this member has voted in the instance."""
        if instance not in self.mine:
            self.mine[instance] = value
            self._unsent[instance] = value
            if len(self.mine) >= self.fewest:
                self._node.flush_at_end(self)
            self.tally.add_one(self._node.me, instance, value)
            self._review_soon()

    def receive(self, sender: int, instances: bytes, values: bytes) -> None:
        if not self.tally.add(sender, instances, values):
            self._blame(sender, instances + values)
        self._review_soon()

    def repeat(self, source: Self, sender: int, instances: bytes) -> bytes | None:
        """Count the sender's votes in `source` here too. Returns the instances not there yet."""
        is_consistent, early = self.tally.repeat(source.tally, sender, instances)
        if not is_consistent:
            self._blame(sender, instances)
        self._review_soon()
        return early

    def awaiting(self, instance: int, message: str, count: int) -> Awaited:
        """That `count` members must vote alike. With enough votes that differ, any more may do."""
        voters = self.tally.voters(instance)
        if len(voters) >= count:
            message += " (those that came do not agree)"
        return self._node.awaiting(message, count=max(1, count - len(voters)), heard=voters)

    def review(self) -> None:
        for instance in self.tally.crossed():
            self._crossed(instance)

    def flush(self) -> Iterable[Message]:
        votes = dict(sorted(self._unsent.items()))
        self._unsent = {}
        return self._pack(votes) if votes else ()

    def _blame(self, sender: int, evidence: bytes) -> None:
        reason = f"it sent two different {self._name} votes in one instance"
        self._node.blame(sender, Fault.EQUIVOCATION, reason, evidence)
