"""Rule L7: each requester has bounds of its own, so that none can crowd out another."""

import asyncio

from adkg.service.claims import API, WEB3SIGNER, Claim, Requester
from adkg.service.proposal import MAX_PROPOSAL

MOST_OPEN = {API: 1024, WEB3SIGNER: 2048}
MOST_OPEN_OTHERWISE = 64
MOST_BYTES = 4 << 20
"""Of the proposals of one of this member's own gateways."""

MOST_OPEN_FOR_PEER = 4096
MOST_BYTES_FOR_PEER = 6 * MOST_BYTES
"""More than all the gateways of an honest peer can have open."""

_TURNS = 32
"""So many of a requester's are judged at once. That is also all that it can start in one go."""

IDLE_BURST = 2048
IDLE_PER_SECOND = 20
"""A peer's proposals that end unsigned. Each has cost a hook's run and entries in the audit log."""
IDLE_BYTES = 512
"""A long one counts once more for each so many."""


class Lane:
    def __init__(self, requester: Requester) -> None:
        self.turns = asyncio.Semaphore(_TURNS)
        self.claims: dict[Claim, None] = {}
        self._bytes = 0
        if isinstance(requester, bytes):
            self._most_open = MOST_OPEN_FOR_PEER
            self._most_bytes = MOST_BYTES_FOR_PEER
        else:
            self._most_open = MOST_OPEN.get(requester, MOST_OPEN_OTHERWISE)
            self._most_bytes = MOST_BYTES
        self._forgiven_at = 0.0
        """When all that has ended unsigned so far will no longer count."""

    def has_room(self, encoded: bytes) -> bool:
        now = asyncio.get_running_loop().time()
        return (
            len(self.claims) < self._most_open
            and self._bytes + _size(encoded) <= self._most_bytes
            and self._forgiven_at - now < IDLE_BURST / IDLE_PER_SECOND
        )

    def enter(self, claim: Claim) -> None:
        self.claims[claim] = None
        self._bytes += _size(claim.encoded)

    def leave(self, claim: Claim) -> None:
        del self.claims[claim]
        self._bytes -= _size(claim.encoded)

    def count_idle(self, encoded: bytes) -> None:
        now = asyncio.get_running_loop().time()
        weight = 1 + len(encoded) // IDLE_BYTES
        self._forgiven_at = max(self._forgiven_at, now) + weight / IDLE_PER_SECOND


def _size(encoded: bytes) -> int:
    """An operator's own long message counts as no more than one that could travel."""
    return min(len(encoded), MAX_PROPOSAL)
