"""Reliable broadcast with short votes (rules A.11 to A.15): one hash for a batch of instances.

A member that holds the same payloads as a voter can spell its votes out for itself, and the hash
shows that it has done so rightly. Any other asks the voter. Either way it counts the very votes
that the voter could have sent in full.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial
from hashlib import sha256
from typing import Any

from adkg.crypto import digest
from adkg.protocols.blocks import bitmap
from adkg.protocols.blocks.broadcast import Broadcasts, Echo, Ready
from adkg.protocols.runtime.directory import Awaited
from adkg.protocols.runtime.message import DIGEST_SIZE, Message, Short


class ShortEcho(Echo, frozen=True, tag=33):
    """Its `digests` are one hash of them all."""


class ShortReady(Ready, frozen=True, tag=34):
    """Its `digests` are one hash of them all."""


class Spell(Message, frozen=True, tag=35):
    """Asks for the recipient's ECHO, or READY, in these instances in full."""

    is_ready: bool
    instances: Short


_Voter = tuple[int, bool]
"""A member, and whether this is about its READY or its ECHO."""


class ShortVoteBroadcasts(Broadcasts):
    """Sets of instances are masks here: bitmaps as numbers.

    So many as `sure` of the instances must have honest leaders, who all propose.
    """

    def __init__(self, *terms: Any, sure: int = 0, **named: Any) -> None:
        super().__init__(*terms, **named)
        self._echoes.fewest = sure  # Rule 15.
        self._readies.fewest = sure
        node = self._node
        self._count = len(self._sizes)
        self._label = digest("short-vote", node.sid, self._topic)
        self._expected = [b""] * self._count
        """Each instance's fixed digest, or until then that of its PROPOSE."""
        self._known = 0
        self._settled = 0
        """The instances whose digest is fixed, and which need no more votes."""
        self._named = {is_ready: [0] * (node.n + 1) for is_ready in (False, True)}
        """By sender, the instances of its short votes so far."""
        self._spelled = defaultdict[_Voter, int](int)
        self._waiting: dict[tuple[_Voter, int], bytes] = {}
        """The hashes of the short votes that name an instance which is not known yet."""
        self._last_match: tuple[int, bytes, bytes, bytes] | None = None
        """A mask, a hash, and the bitmap and digests that they stand for. Most votes are alike."""
        self._waiting_changed = node.signal()
        self._review_soon = node.reviewer_of(self)
        # A short vote is sent in place of a longer one, and allows for the SPELL that it may get.
        node.on(ShortEcho, self._on_short_vote, topic=self._topic, count=0)
        node.on(ShortReady, self._on_short_vote, topic=self._topic, count=0)
        node.on(Spell, self._on_spell, topic=self._topic, count=0)
        node.spawn(self._ask_for_overdue())

    def review(self) -> None:
        """Rule 12, for the votes that have waited."""
        for voter, mask in [key for key in self._waiting if not key[1] & ~self._known]:
            self._count_or_ask(voter, mask, self._waiting.pop((voter, mask)))
            self._waiting_changed.notify()

    def _on_digest(self, instance: int) -> None:
        super()._on_digest(instance)
        bit = 1 << (instance - 1)
        self._expected[instance - 1] = self._fixed.get(instance) or self._digests[instance]
        self._known |= bit
        if instance in self._fixed:
            self._settled |= bit
        if self._waiting:
            self._review_soon()

    def _needs_echo(self, instance: int) -> bool:
        """A READY that is held back has helped to fix the digest here, but helps nobody else."""
        is_holding = len(self._readies.mine) < self._readies.fewest
        return is_holding or super()._needs_echo(instance)

    def _awaited_in(self, instance: int) -> Iterator[Awaited]:
        """With too few payloads to vote, it is those that are missing, and not others' votes."""
        if instance not in self._proposed or len(self._echoes.mine) >= self._echoes.fewest:
            yield from super()._awaited_in(instance)

    def _pack_readies(self, votes: dict[int, bytes]) -> Iterator[Message]:
        """Rule 15: with the first READY go the ECHO that were held back."""
        self._echoes.fewest = 0
        yield from self._echoes.flush()
        yield from super()._pack_readies(votes)

    def _vote(self, kind: type[Echo | Ready], votes: dict[int, bytes]) -> Echo | Ready:
        """Rule 11."""
        full = super()._vote(kind, votes)
        if len(full.digests) <= DIGEST_SIZE:
            return full
        self._node.allow(count=1, size=len(full.instances))
        short = ShortReady if kind is Ready else ShortEcho
        return short(full.instances, self._hash(full.digests), topic=self._topic)

    def _hash(self, digests: bytes) -> bytes:
        return sha256(self._label + digests).digest()

    def _on_short_vote(self, sender: int, vote: ShortEcho | ShortReady) -> None:
        is_ready = isinstance(vote, Ready)
        voter = sender, is_ready
        named = self._named[is_ready]
        mask = bitmap.checked_mask(vote.instances, self._count)
        if not mask or mask & named[sender]:  # An honest member names each instance once.
            return
        named[sender] |= mask
        if mask & ~self._known:
            self._waiting[voter, mask] = vote.digests
            self._waiting_changed.notify()
        else:
            self._count_or_ask(voter, mask, vote.digests)

    def _count_or_ask(self, voter: _Voter, mask: int, hashed: bytes) -> None:
        """Rule 12."""
        if not mask & ~self._settled:
            return
        if self._last_match is None or self._last_match[:2] != (mask, hashed):
            digests = b"".join(bitmap.select(self._expected, mask))
            if self._hash(digests) != hashed:
                self._ask(voter, mask)
                return
            self._last_match = mask, hashed, bitmap.of_mask(mask, self._count), digests
        _, _, instances, digests = self._last_match
        sender, is_ready = voter
        if is_ready:
            self._on_ready(sender, Ready(instances, digests))
        else:
            self._on_echo(sender, Echo(instances, digests))

    async def _ask_for_overdue(self) -> None:
        """Rule 13. PROPOSE is often just late, but a faulty leader's may never come."""
        while True:
            await self._waiting_changed.until(lambda: bool(self._waiting))
            oldest = list(self._waiting)
            await self._waiting_changed.briefly(partial(self._have_all_left, oldest))
            for key in oldest:
                if self._waiting.pop(key, None) is not None:
                    self._ask(*key)

    def _have_all_left(self, keys: Iterable[tuple[_Voter, int]]) -> bool:
        return self._waiting.keys().isdisjoint(keys)

    def _ask(self, voter: _Voter, mask: int) -> None:
        sender, is_ready = voter
        if mask := mask & ~self._settled:
            instances = bitmap.of_mask(mask, self._count)
            size = len(instances) + mask.bit_count() * self._width
            self._node.allow(count=1, size=size, peer=sender)
            self._node.paths["spelled-out"] += 1
            self._node.send(sender, Spell(is_ready, instances, topic=self._topic))

    def _on_spell(self, sender: int, request: Spell) -> None:
        """Rule 14. No vote is spelled out twice for one member."""
        asker = sender, request.is_ready
        mask = bitmap.checked_mask(request.instances, self._count) & ~self._spelled[asker]
        self._spelled[asker] |= mask
        kind, poll = (Ready, self._readies) if request.is_ready else (Echo, self._echoes)
        asked = bitmap.select(range(1, self._count + 1), mask)
        if votes := {j: poll.mine[j] for j in asked if j in poll.mine}:
            self._node.send(sender, super()._vote(kind, votes))
