"""The threshold coins (section E) of a family of agreements.

No t members can predict a coin before an honest one releases its share, and any t + 1 valid shares
give the same bit.
"""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Annotated, Generic, Protocol, TypeVar

from msgspec import Meta

from adkg.crypto import InvalidData
from adkg.protocols.blocks.collector import Collector, Shares
from adkg.protocols.runtime.events import Fault
from adkg.protocols.runtime.message import Index, Message, Short
from adkg.protocols.runtime.node import Node

K = TypeVar("K")
K_contra = TypeVar("K_contra", contravariant=True)

MAX_ROUND = 128
"""An agreement needs a later round with probability about 2^-126."""

MAX_SHARE_SIZE = 96 + 64
"""A point of the largest group, and its proof."""

Round = Annotated[int, Meta(ge=1, le=MAX_ROUND)]


class Coin(Message, frozen=True, tag=10):
    instance: Index
    round: Round
    share: Short


class CoinScheme(Protocol[K_contra]):
    """The arithmetic of a coin under some kind of key."""

    def coin_share(self, key: K_contra, round: int) -> bytes: ...
    def find_bad_coin_shares(self, key: K_contra, round: int, shares: Shares) -> list[int]: ...
    def toss(self, key: K_contra, round: int, shares: Shares) -> bool: ...


class Coins(Generic[K]):
    """`key_of(instance)` is called only when that agreement needs a coin, and may wait."""

    def __init__(
        self,
        node: Node,
        scheme: CoinScheme[K],
        instances: int,
        key_of: Callable[[int], Awaitable[K]],
        threshold: int | None = None,
        *,
        caught: set[int] | None = None,
    ) -> None:
        self._node = node
        self._scheme = scheme
        self._key_of = key_of
        self._threshold = threshold or node.t + 1
        self._arrived = {instance: node.signal() for instance in range(1, instances + 1)}
        self._collectors: dict[tuple[int, int], Collector] = {}
        self._caught = caught
        self._open_rounds = 0
        node.on(Coin, self._on_coin, count=0, is_due=self._is_due)

    def open_round(self) -> None:
        """Take the shares of one more round, starting from round 1."""
        self._open_rounds += 1
        self._node.allow(count=len(self._arrived), size=MAX_SHARE_SIZE)
        self._node.reconsider(Coin)

    def release(self, instance: int, round: int) -> None:
        """Send this member's share to all, as soon as it has the key."""
        self._node.spawn(self._release(instance, round))

    async def toss(self, instance: int, round: int) -> bool:
        key = await self._key_of(instance)
        shares = await self.valid_shares(instance, round, key)
        self._node.paths["coin"] += 1
        return self._scheme.toss(key, round, shares)

    async def valid_shares(self, instance: int, round: int, key: K) -> Shares:
        find_bad = partial(self._scheme.find_bad_coin_shares, key, round)
        return await self._collector(instance, round).first_valid(self._threshold, find_bad)

    async def _release(self, instance: int, round: int) -> None:
        share = self._scheme.coin_share(await self._key_of(instance), round)
        self._node.send_all(Coin(instance, round, share))

    def _collector(self, instance: int, round: int) -> Collector:
        if (instance, round) not in self._collectors:
            self._collectors[instance, round] = Collector(
                self._node,
                "coin shares",
                fault=Fault.BAD_COIN,
                reason=f"its coin share for agreement {instance}, round {round} does not verify",
                arrived=self._arrived[instance],
                caught=self._caught,
            )
        return self._collectors[instance, round]

    def _is_due(self, _: int, message: Coin) -> bool:
        return message.round <= self._open_rounds

    def _on_coin(self, sender: int, message: Coin) -> None:
        if message.instance not in self._arrived:
            raise InvalidData("there is no such agreement")
        self._collector(message.instance, message.round).add(sender, message.share)
