"""Broadcasts that need no task while their votes come in: rule A.3 is a standing rule here.

A task that waits takes about 3 KB, and a simulation of 1,024 members would have a million.
"""

from collections.abc import Callable, Iterator
from typing import Any

from adkg.protocols.blocks.short_votes import ShortVoteBroadcasts
from adkg.protocols.runtime.directory import Awaited


class StandingBroadcasts(ShortVoteBroadcasts):
    """Every instance runs. `on_certain` is told of each once, when it is time to `deliver` it."""

    def __init__(self, *terms: Any, on_certain: Callable[[int], None], **named: Any) -> None:
        super().__init__(*terms, **named)
        self._on_certain = on_certain
        self._told = 0

    def _notify(self, instance: int) -> None:
        super()._notify(instance)
        bit = 1 << (instance - 1)
        if not self._told & bit and (supported := self._supported(instance)):
            self._readies.cast(instance, supported)
            if self._certain(instance):
                self._told |= bit
                self._on_certain(instance)

    def _awaited(self) -> Iterator[Awaited]:
        for instance in self._changed:
            yield from self._awaited_in(instance)
