"""Work that is short for one key, and takes seconds for a large set of them."""

from collections.abc import Callable
from typing import TypeVar

from adkg.protocols.runtime.executor import Progress
from adkg.protocols.runtime.node import Node

T = TypeVar("T")


class Jobs:
    """Long jobs run away from the event loop. Short ones run in place, and let no rule go first."""

    def __init__(self, node: Node, *, are_long: bool) -> None:
        self.are_long = are_long
        self._node = node

    async def run(self, stage: str, work: Callable[[], T], of: int = 1) -> T:
        """The operator hears of a long job by its `stage`, which has about so many."""
        if self.are_long:
            return await self._node.offload(work, Progress(stage, of))
        return work()
