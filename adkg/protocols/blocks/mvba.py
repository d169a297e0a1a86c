"""Multi-valued validated agreement (section D), and the paper's use of it to agree on the dealers.

All honest members get the same proposal, and it is valid. Only members 1..t+1 propose: one of them
is honest, and that is all that liveness needs.
"""

from collections.abc import KeysView
from functools import partial

from adkg.crypto import InvalidData, Secret
from adkg.protocols.blocks import bitmap
from adkg.protocols.blocks.aba import ONE, ZERO, AgreementFamily, Agreements, CommonCoins
from adkg.protocols.blocks.broadcast import BroadcastFamily, Broadcasts, MakeBroadcasts
from adkg.protocols.runtime.events import Entered, Fault, Phase
from adkg.protocols.runtime.node import Node
from adkg.protocols.runtime.scheduler import Signal

PROPOSALS = 1
"""The topic of the proposals' broadcasts."""


def fewest_dealers(n: int, t: int) -> int:
    """Of the members in a valid proposal. With fewer, under k shares would give the key."""
    return n - t


class ValidatedAgreement:
    """Proposer j has broadcast j, whose predicate is rule 2, and binary agreement j."""

    def __init__(self, node: Node, proposals: BroadcastFamily, agreements: AgreementFamily) -> None:
        self._node = node
        self._proposers = range(1, node.t + 2)
        self._proposals = proposals
        self._agreements = agreements
        self._usable: dict[int, bytes] = {}

    def start(self) -> None:
        """The broadcasts and agreements go on after the result, since others may need them."""
        for j in self._proposers:
            self._node.spawn(self._support(j))
        self._node.spawn(self._oppose_the_rest())

    async def decide(self, proposal: bytes) -> bytes:
        if self._node.me in self._proposers:
            self._proposals.propose(proposal)
        return await self.proposal_of(await self._agreements.changed.until(self._winner))

    async def proposal_of(self, j: int) -> bytes:
        """Waits until it is delivered and usable."""
        return await self._agreements.changed.until(lambda: self._usable.get(j))

    async def _until_usable(self, proposal: bytes) -> None:
        """Waits for whatever a delivered proposal refers to."""

    async def _support(self, j: int) -> None:
        """Rule 3."""
        proposal = await self._proposals.deliver(j)
        await self._until_usable(proposal)
        self._usable[j] = proposal
        self._agreements.input(j, ONE)
        self._agreements.changed.notify()

    async def _oppose_the_rest(self) -> None:
        """Rule 4. If members input 0 before some agreement had decided 1, all might decide 0."""
        agreements = self._agreements
        await agreements.changed.until(lambda: ONE in agreements.decisions.values())
        # Proposals that are merely late would split the inputs, and cost coins.
        await agreements.changed.briefly(lambda: len(agreements.inputs) == len(self._proposers))
        for j in self._proposers:
            agreements.input(j, ZERO)

    def _winner(self) -> int | None:
        """Rule 5: the lowest agreement that decides 1, once all below it have decided 0."""
        for j in self._proposers:
            decision = self._agreements.decisions.get(j)
            if decision is None:
                return None
            if decision == ONE:
                return j
        return None


class SubsetAgreement(ValidatedAgreement):
    """On dealers that are `complete`, a set that grows, and becomes the same at every member.

    The result T has at least n - t dealers. In a reshare, it also has exactly as many old holders
    as the old threshold.
    """

    def __init__(
        self,
        node: Node,
        complete: KeysView[int],
        completed: Signal,
        coins: CommonCoins,
        *,
        dealers: int = 0,
        holders: int = 0,
        extra_size: int = 0,
        seed: Secret | None = None,
        make_broadcasts: MakeBroadcasts = Broadcasts,
    ) -> None:
        self._complete = complete
        self._complete_mask = 0
        self._completed = completed
        self._dealers = dealers or node.n
        self._holders = holders
        self._bitmap_size = bitmap.size(self._dealers)
        sizes = [self._bitmap_size + extra_size] * (node.t + 1)
        proposals = make_broadcasts(node, PROPOSALS, sizes, self._is_valid, seed, name="proposal")
        super().__init__(node, proposals, self._open_agreements(node, coins))

    async def run(self) -> list[int]:
        """Return T."""
        node = self._node
        self.start()
        # Rule 1, and lines 21 and 22 of the paper's Algorithm 1.
        dealers = await self._completed.until(self._first_complete)
        if not node.path:  # An agreement inside a namespace is no phase of the whole session.
            node.emit(Entered(Phase.AGREEMENT))
        proposal = bitmap.pack(dealers, self._dealers)
        if node.me in self._proposers:
            proposal += self._extra(proposal)
        return self._dealers_of(await self.decide(proposal))

    async def dealers_proposed_by(self, proposer: int) -> list[int]:
        """Waits until that proposal is delivered, and its dealers are all complete."""
        return self._dealers_of(await self.proposal_of(proposer))

    def _open_agreements(self, node: Node, coins: CommonCoins) -> AgreementFamily:
        return Agreements(node, node.t + 1, coins)

    def _first_complete(self) -> list[int] | None:
        n, t = self._node.n, self._node.t
        needed = n - t + self._holders
        if len(self._complete) < needed:
            return None
        members = [dealer for dealer in self._complete if dealer <= n]
        holders = [dealer for dealer in self._complete if dealer > n]
        dealers = members[: n - t] + holders[: self._holders]
        return dealers if len(dealers) == needed else None

    def _dealers_of(self, proposal: bytes) -> list[int]:
        return bitmap.unpack(proposal[: self._bitmap_size])

    def _mask_of(self, proposal: bytes) -> int:
        """The same dealers as bits, since t + 1 proposals may be waiting at once."""
        return int.from_bytes(proposal[: self._bitmap_size], "little")

    def _are_complete(self, dealers: int) -> bool:
        if self._complete_mask.bit_count() != len(self._complete):
            self._complete_mask = bitmap.mask_of(self._complete)
        return not dealers & ~self._complete_mask

    async def _is_valid(self, proposer: int, proposal: bytes) -> bool:
        """Rule 2, the predicate P of line 23."""
        n = self._node.n
        fewest = fewest_dealers(n, self._node.t)
        dealers = self._mask_of(proposal)
        holders = (dealers >> n).bit_count()
        try:
            if dealers.bit_count() - holders < fewest or dealers >> self._dealers:
                raise InvalidData(f"the set is not n - t = {fewest} or more members")
            if holders != self._holders:
                raise InvalidData(f"the set does not have exactly {self._holders} old holders")
            await self._until_usable(proposal)
            self._verify_extra(proposer, proposal)
        except InvalidData as error:
            self._node.blame(proposer, Fault.BAD_PROPOSAL, f"in its proposal, {error}", proposal)
            return False
        return True

    async def _until_usable(self, proposal: bytes) -> None:
        """Until its dealers are all complete."""
        await self._completed.until(partial(self._are_complete, self._mask_of(proposal)))

    def _extra(self, proposal: bytes) -> bytes:
        """What a proposal carries after its dealers."""
        return b""

    def _verify_extra(self, proposer: int, proposal: bytes) -> None:
        """Called once the dealers are complete."""
