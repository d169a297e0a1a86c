"""The agreement on the dealers, with coins that come from the proposed sharings themselves."""

from adkg.crypto import CURVES, CoinKey, Party
from adkg.protocols.blocks.acss import Sharings
from adkg.protocols.blocks.broadcast import Broadcasts, MakeBroadcasts
from adkg.protocols.blocks.coin import Coins
from adkg.protocols.blocks.mvba import SubsetAgreement
from adkg.protocols.blocks.short_votes import ShortVoteBroadcasts
from adkg.protocols.runtime.committee import AGGREGATED, RESHARE, Committee
from adkg.protocols.runtime.node import Node


class DealerAgreement(SubsetAgreement):
    """With the aggregated coin, each proposal carries its coin key's commitment (section 4.6)."""

    def __init__(
        self,
        node: Node,
        committee: Committee,
        party: Party,
        sharings: Sharings,
        make_broadcasts: MakeBroadcasts | None = None,
    ) -> None:
        self._party = party
        self._sharings = sharings
        self._is_aggregated = committee.coin == AGGREGATED
        self._coin_keys: dict[tuple[int, bytes], CoinKey] = {}
        holders = 0
        if committee.holders and committee.operation == RESHARE:
            holders = committee.holders.k
        commitment_size = 0
        seed = None
        if self._is_aggregated:
            commitment_size = (node.t + 1) * CURVES[committee.curve].commitment_size
            seed = party.randomness("proposals")
        usual = ShortVoteBroadcasts if committee.dispersal else Broadcasts
        super().__init__(
            node,
            sharings.shares.keys(),
            sharings.completed,
            Coins(node, party, node.t + 1, self._coin_key, caught=sharings.caught),
            dealers=len(sharings.dealers),
            holders=holders,
            extra_size=commitment_size,
            seed=seed,
            make_broadcasts=make_broadcasts or usual,
        )

    def _extra(self, proposal: bytes) -> bytes:
        if not self._is_aggregated:
            return b""
        return self._party.coin_commitment(self._key_of(self._node.me, proposal))

    def _verify_extra(self, proposer: int, proposal: bytes) -> None:
        if self._is_aggregated:  # Delivery then shows that it fits t + 1 honest members.
            self._key_of(proposer, proposal)

    async def _coin_key(self, j: int) -> CoinKey:
        """A coin is needed only if an honest member input 1, and then all get the proposal."""
        return self._key_of(j, await self.proposal_of(j))

    def _key_of(self, j: int, proposal: bytes) -> CoinKey:
        if (j, proposal) not in self._coin_keys:
            dealers = self._dealers_of(proposal)
            commitment = proposal[self._bitmap_size :] or None
            self._coin_keys[j, proposal] = self._sharings.coin_key(j, dealers, commitment)
        return self._coin_keys[j, proposal]
