"""Rule L7: each requester has bounds of its own, so that none can crowd out another."""

import asyncio

MOST_OPEN = {"api": 1024}
MOST_OPEN_OTHERWISE = 64
MOST_BYTES = 4 << 20
"""Of the proposals of one of this member's own gateways."""

MOST_OPEN_FOR_PEER = 2048
MOST_BYTES_FOR_PEER = 6 * MOST_BYTES
"""More than all the gateways of an honest peer can have open."""

_TURNS = 32
"""So many of a requester's are judged at once. That is also all that it can start in one go."""

IDLE_BURST = 2048
IDLE_PER_SECOND = 20
"""A peer's proposals that end unsigned. Each has cost a hook's run and entries in the audit log."""


class Lane:
    def __init__(self, most_open: int, most_bytes: int) -> None:
        self.turns = asyncio.Semaphore(_TURNS)
        self.open = 0
        self._bytes = 0
        self._most_open = most_open
        self._most_bytes = most_bytes
        self._forgiven_at = 0.0
        """When all that has ended unsigned so far will no longer count."""

    @classmethod
    def of(cls, requester: str | bytes) -> "Lane":
        if isinstance(requester, bytes):
            return cls(MOST_OPEN_FOR_PEER, MOST_BYTES_FOR_PEER)
        return cls(MOST_OPEN.get(requester, MOST_OPEN_OTHERWISE), MOST_BYTES)

    def has_room(self, size: int, now: float) -> bool:
        is_within_rate = self._forgiven_at - now < IDLE_BURST / IDLE_PER_SECOND
        fits = self.open < self._most_open and self._bytes + size <= self._most_bytes
        return fits and is_within_rate

    def enter(self, size: int) -> None:
        self.open += 1
        self._bytes += size

    def leave(self, size: int) -> None:
        self.open -= 1
        self._bytes -= size

    def count_idle(self, now: float) -> None:
        self._forgiven_at = max(self._forgiven_at, now) + 1 / IDLE_PER_SECOND
