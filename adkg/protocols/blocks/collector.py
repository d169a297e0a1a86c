"""Wait for enough shares, drop the bad ones, blame their senders, and wait again.

Coins, HELP, RANDEX, KEY, partial signatures and openings all do this. No share is tested twice.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import TypeVar

from adkg.crypto import InvalidData
from adkg.protocols.runtime.directory import Awaited
from adkg.protocols.runtime.events import Fault
from adkg.protocols.runtime.node import Node
from adkg.protocols.runtime.scheduler import Signal

T = TypeVar("T")

Shares = dict[int, bytes]
"""By sender, in the order of arrival."""

FindBad = Callable[[Shares], list[int]]
"""Tests these shares, and returns the senders of the bad ones."""


class Collector:
    """Each member's first share of one thing. Whoever sends a bad one is blamed for `fault`.

    Collectors that have the same set of `caught` senders test no more shares of those.
    """

    def __init__(
        self,
        node: Node,
        name: str,
        *,
        fault: Fault,
        reason: str,
        arrived: Signal | None = None,
        caught: set[int] | None = None,
    ) -> None:
        self.received: Shares = {}
        self.valid: Shares = {}
        self.liars: set[int] = set()
        self.arrived = arrived or node.signal()
        self._caught = caught
        self._node = node
        self._name = name
        self._fault = fault
        self._reason = reason
        self._tested = 0
        self._wanted = 0
        """How many good ones somebody is waiting for."""
        node.explain_with(self._awaited)

    def add(self, sender: int, share: bytes) -> None:
        if self._node.keep_first(self.received, sender, share, self._name):
            self.arrived.notify()

    def candidates(self) -> Shares:
        """All but those that are known to be bad."""
        return {j: share for j, share in self.received.items() if j not in self.liars}

    async def first_valid(
        self, count: int, find_bad: FindBad, *, test_spares: bool = False, is_slow: bool = False
    ) -> Shares:
        """The first `count` valid shares, or with `test_spares` all that are here by then."""
        while (missing := count - len(self.valid)) > 0:
            await self._until_enough(count)
            batch = self._take_untested(None if test_spares else missing)
            if is_slow:
                self._record(batch, await self._node.offload(partial(find_bad, batch)))
            else:
                self._record(batch, find_bad(batch))
        return self.valid

    async def combine(self, count: int, combine: Callable[[Shares], T], find_bad: FindBad) -> T:
        """Combine the first `count` untested, and look for bad ones only if that raises."""
        await self._until_enough(count)
        with suppress(InvalidData):
            return combine(first(count, self.candidates()))
        valid = await self.first_valid(count, find_bad, test_spares=True)
        return combine(first(count, valid))

    def test_the_rest(self, find_bad: FindBad) -> None:
        batch = self._take_untested(None)
        self._record(batch, find_bad(batch))

    def reject(self, liars: Iterable[int]) -> None:
        for liar in liars:
            self.liars.add(liar)
            if self._caught is not None:
                self._caught.add(liar)
            self._node.blame(liar, self._fault, self._reason, self.received[liar])

    def forget(self) -> None:
        """Free the shares, once nobody will add or ask for any."""
        self.received = {}
        self.valid = {}
        self.liars = set()

    async def until_there_are(self, count: int) -> None:
        """Wait until so many have come, good or bad."""
        await self._until_enough(count - len(self.liars))

    async def _until_enough(self, count: int) -> None:
        self._wanted = count
        await self.arrived.until(lambda: self._count_candidates() >= count)
        self._wanted = 0

    def _count_candidates(self) -> int:
        if self._caught:
            self.liars |= (self._caught & self.received.keys()) - self.valid.keys()
        return len(self.received) - len(self.liars)

    def _awaited(self) -> Iterator[Awaited]:
        missing = self._wanted - (len(self.received) - len(self.liars))
        if missing > 0:
            yield self._node.awaiting(self._name, count=missing, heard=self.received)

    def _take_untested(self, most: int | None) -> Shares:
        end = None if most is None else self._tested + most
        batch = dict(islice(self.received.items(), self._tested, end))
        self._tested += len(batch)
        return {j: share for j, share in batch.items() if j not in self.liars}

    def _record(self, batch: Shares, liars: list[int]) -> None:
        self.reject(liars)
        self.valid |= {j: share for j, share in batch.items() if j not in self.liars}


def first(count: int, shares: Shares) -> Shares:
    return dict(islice(shares.items(), count))
