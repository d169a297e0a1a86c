"""Agreeing on the dealers (D): the paper's multi-valued validated agreement.

All honest members get the same set T of at least n - t dealers whose sharings complete everywhere.
Only members 1..t+1 propose: one of them is honest, and that is all that liveness needs.
"""

from adkg.crypto import CoinKey, Party
from adkg.protocols import bitmap
from adkg.protocols.aba import Agreements
from adkg.protocols.acss import Sharings
from adkg.protocols.broadcast import Broadcasts
from adkg.protocols.channel import Channel
from adkg.protocols.coin import Coins
from adkg.protocols.events import Entered, Fault, Phase
from adkg.protocols.messages import ONE, PROPOSALS, ZERO


class DealerAgreement:
    def __init__(self, channel: Channel, party: Party, sharings: Sharings) -> None:
        self._channel, self._party, self._sharings = channel, party, sharings
        self._proposers = range(1, channel.t + 2)
        self._usable: dict[int, list[int]] = {}
        self._coin_keys: dict[int, CoinKey] = {}
        count = len(self._proposers)
        sizes = [bitmap.size(channel.n)] * count
        self._proposals = Broadcasts(channel, PROPOSALS, sizes, self._is_valid)
        self._agreements = Agreements(channel, count, Coins(channel, party, count, self._coin_key))

    async def run(self) -> list[int]:
        """Return T. The broadcasts and agreements go on, since others may still need them."""
        channel, complete = self._channel, self._sharings.shares
        for j in self._proposers:
            channel.spawn(self._support(j))
        channel.spawn(self._oppose_the_rest())

        await self._sharings.completed.until(lambda: len(complete) >= channel.n - channel.t)
        channel.emit(Entered(Phase.AGREEMENT))
        if channel.me in self._proposers:  # Rule 1.
            first = list(complete)[: channel.n - channel.t]
            self._proposals.propose(bitmap.pack(first, channel.n))
        return await self._proposal(await self._agreements.changed.until(self._winner))

    async def _is_valid(self, proposer: int, payload: bytes) -> bool:
        """Rule 2. With fewer than n - t dealers, fewer than k shares would give the key."""
        n, t, dealers = self._channel.n, self._channel.t, bitmap.unpack(payload)
        if len(dealers) < n - t or dealers[-1] > n:
            reason = f"it proposed a set that is not n - t = {n - t} or more members"
            self._channel.blame(proposer, Fault.BAD_PROPOSAL, reason, payload)
            return False
        await self._all_complete(dealers)
        return True

    async def _all_complete(self, dealers: list[int]) -> None:
        wanted = set(dealers)
        await self._sharings.completed.until(lambda: wanted <= self._sharings.shares.keys())

    async def _support(self, j: int) -> None:
        """Rule 3."""
        dealers = bitmap.unpack(await self._proposals.deliver(j))
        await self._all_complete(dealers)
        self._usable[j] = dealers
        self._agreements.input(j, ONE)
        self._agreements.changed.notify()

    async def _oppose_the_rest(self) -> None:
        """Rule 4. Never before some agreement has decided 1, or all might decide 0."""
        agreements = self._agreements
        await agreements.changed.until(lambda: ONE in agreements.decisions.values())
        # Proposals that are merely late would split the inputs, and cost coins.
        await agreements.changed.briefly(lambda: len(agreements.inputs) == len(self._proposers))
        for j in self._proposers:
            agreements.input(j, ZERO)

    def _winner(self) -> int | None:
        """Rule 5: the lowest agreement that decides 1, once all below it have decided 0."""
        for j in self._proposers:
            if (decision := self._agreements.decisions.get(j)) != ZERO:
                return j if decision else None
        return None

    async def _proposal(self, j: int) -> list[int]:
        return await self._agreements.changed.until(lambda: self._usable.get(j))

    async def _coin_key(self, j: int) -> CoinKey:
        """A coin is needed only if an honest member input 1, and then all get the proposal."""
        dealers = (await self._proposal(j))[: self._channel.t + 1]  # One of them is honest.
        if j not in self._coin_keys:
            dealings = [self._sharings.dealings[dealer] for dealer in dealers]
            shares = [self._sharings.shares[dealer] for dealer in dealers]
            self._coin_keys[j] = self._party.coin_key(j, dealings, shares)
        return self._coin_keys[j]
