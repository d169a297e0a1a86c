"""One BLS signature by each key of a set, in one session. Validators' deposits are signed so.

Each member sends all its partials in one message, and later all the signatures. One that has those
already sends only them, so a latecomer needs a single honest member.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from adkg.crypto import Held, InvalidData, SharedKey, ShareSet, verify_bls
from adkg.protocols.blocks.collector import Collector, Shares, first
from adkg.protocols.runtime.events import Event, Fault
from adkg.protocols.runtime.message import Message
from adkg.protocols.runtime.node import Node

_REPEATS = 3
"""After a restart a member says the same again, in frames that may be put together otherwise."""
_AT_ONCE = 32
"""Keys in one job away from the event loop."""


class SetPartials(Message, frozen=True, tag=44):
    """The sender's signature share for each key."""

    values: bytes


class SetSignatures(Message, frozen=True, tag=45):
    """Each key's signature. The sender needs nothing more."""

    values: bytes


class AllSigned(Event, frozen=True):
    signatures: bytes


class Holds(Event, frozen=True):
    """This member has sent the right signatures."""

    member: int


@dataclass(frozen=True, kw_only=True)
class Batch:
    """Keys count from 0 here."""

    curve: str
    threshold: int
    signature_size: int
    public_keys: Sequence[bytes]
    key: Callable[[int], SharedKey]
    message: Callable[[int], bytes]

    def item(self, values: bytes, b: int) -> bytes:
        return values[b * self.signature_size : (b + 1) * self.signature_size]


class SetSigning:
    def __init__(self, node: Node, batch: Batch) -> None:
        self._node = node
        self._batch = batch
        self._count = len(batch.public_keys)
        self._size = self._count * batch.signature_size
        self._arrived = node.signal()

        def collector(name: str, fault: Fault) -> Collector:
            reason = f"one of its {name} does not verify"
            return Collector(node, name, fault=fault, reason=reason, arrived=self._arrived)

        self._partials = collector("signature shares", Fault.BAD_PARTIAL)
        self._offers = collector("signatures", Fault.BAD_SIGNATURE)
        node.on(SetPartials, self._on_values, count=_REPEATS, size=self._size)
        node.on(SetSignatures, self._on_values, count=_REPEATS, size=self._size)

    async def sign(self, shares: Held) -> None:
        """It erases the shares as soon as they have been used, and never returns."""
        try:
            values = await self._for_each(partial(self._partial, shares))
        finally:
            shares.erase()
        self._node.send_all(SetPartials(b"".join(values)))
        signatures = await self._obtain()
        self._node.emit(AllSigned(signatures))
        await self.offer(signatures)

    async def offer(self, signatures: bytes) -> None:
        """It never returns. A key has only one signature of a message, so any other is wrong."""
        self._node.send_all(SetSignatures(signatures))
        offers = self._offers
        heard: set[int] = set()
        while True:
            await self._arrived.until(lambda: bool(offers.candidates().keys() - heard))
            for member, offered in offers.candidates().items():
                if offered != signatures:
                    offers.reject([member])
                elif member not in heard:
                    heard.add(member)
                    self._node.emit(Holds(member))

    async def _obtain(self) -> bytes:
        k = self._batch.threshold
        done: list[bytes] = []
        while len(done) < self._count:
            await self._arrived.until(
                lambda: bool(self._offers.candidates()) or len(self._partials.candidates()) >= k
            )
            keys = range(len(done), min(len(done) + _AT_ONCE, self._count))
            if offers := self._offers.candidates():  # To verify takes less than to combine.
                liars_of, work = self._offers, partial(self._verified, first(1, offers), keys)
            else:
                quorum = first(k, self._partials.candidates())
                liars_of, work = self._partials, partial(self._combined, quorum, keys)
            signatures, liars = await self._node.offload(work)
            done += signatures
            liars_of.reject(liars)
        return b"".join(done)

    def _combined(self, quorum: Shares, keys: range) -> tuple[list[bytes], list[int]]:
        """The signatures up to the first key with a wrong share, and who sent such a one."""
        batch = self._batch
        signatures: list[bytes] = []
        for b in keys:
            key, message = batch.key(b), batch.message(b)
            shares = {j: batch.item(values, b) for j, values in quorum.items()}
            try:
                signatures.append(key.bls_combine(message, shares))
            except InvalidData:
                listed = list(shares.items())
                return signatures, [listed[i][0] for i in key.find_bad_partials(message, listed)]
        return signatures, []

    def _verified(self, offer: Shares, keys: range) -> tuple[list[bytes], list[int]]:
        batch = self._batch
        [(sender, values)] = offer.items()
        try:
            for b in keys:
                signature = batch.item(values, b)
                verify_bls(batch.curve, batch.public_keys[b], batch.message(b), signature)
        except InvalidData:
            return [], [sender]
        return [batch.item(values, b) for b in keys], []

    def _partial(self, shares: Held, b: int) -> bytes:
        share = shares.share(b + 1) if isinstance(shares, ShareSet) else shares
        return self._batch.key(b).bls_sign(share, self._batch.message(b))

    async def _for_each(self, work: Callable[[int], bytes]) -> list[bytes]:
        results: list[bytes] = []
        for start in range(0, self._count, _AT_ONCE):
            keys = range(start, min(start + _AT_ONCE, self._count))
            results += await self._node.offload(partial(list, map(work, keys)))
        return results

    def _on_values(self, sender: int, message: SetPartials | SetSignatures) -> None:
        if len(message.values) != self._size:
            raise InvalidData("it has not one value for each key")
        collector = self._partials if isinstance(message, SetPartials) else self._offers
        collector.add(sender, message.values)
