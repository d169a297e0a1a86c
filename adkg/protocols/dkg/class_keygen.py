"""The class-group DKG of Tang and Xue (S&P 2025), made asynchronous. It has no security proof.

Anyone can check a dealing, so nobody complains of one. The agreed dealings multiply into one *sum*
that holds each member's share under its class-group key, and that is all that a latecomer needs.
`docs/class-group-dkg.md` has the rules, L.1 to L.6.
"""

from functools import partial

from adkg.crypto import ClassKey, ClassParty, InvalidData, Party, Secret
from adkg.protocols.blocks.acss import Sharings
from adkg.protocols.blocks.broadcast import Broadcasts
from adkg.protocols.blocks.dealer_agreement import DealerAgreement
from adkg.protocols.class_group import ClassKeyContext, verified_key
from adkg.protocols.dkg.derivation import Derivation
from adkg.protocols.dkg.events import Agreed
from adkg.protocols.dkg.generation import Generation, Secrets
from adkg.protocols.dkg.outcome import Outcome, pack_dealers
from adkg.protocols.runtime.committee import Committee
from adkg.protocols.runtime.events import Entered, Fault, Phase
from adkg.protocols.runtime.node import Node

CLASS_DEALINGS = 40
"""The topic of the broadcasts of the key's dealings."""


def class_party_of(committee: Committee, me: int, seed: Secret) -> ClassParty:
    curve = committee.curve
    roster: dict[int, ClassKey] = {}
    for j, class_key in enumerate(committee.class_keys, 1):
        if class_key:
            card_keys = committee.identity_keys[j - 1], committee.encryption_keys[j - 1]
            roster[j] = verified_key(curve, *card_keys, class_key)
    context = ClassKeyContext.of_card(curve, committee.identity_keys[me - 1], seed.encryption_key())
    secret = context.secret(seed)
    try:
        return ClassParty(
            curve=curve,
            domain=committee.domain,
            sid=committee.sid,
            n=committee.n,
            t=committee.t,
            k=committee.k,
            me=me,
            seed=seed,
            secret=secret,
            roster=roster,
        )
    finally:
        secret.erase()  # The party has the only copy from here on.


class ClassSharings(Sharings):
    """Each member deals twice: its part of the key, and a Pedersen sharing that serves the coins.

    A dealer is complete when both are.
    """

    def __init__(self, node: Node, party: Party, class_party: ClassParty) -> None:
        super().__init__(node, party)
        self.class_dealings: dict[int, bytes] = {}
        self._class_party = class_party
        sizes = [class_party.dealing_size for _ in node.members]
        seed = party.randomness("class-dissemination")
        self._class_broadcasts = Broadcasts(node, CLASS_DEALINGS, sizes, self._verifies, seed)

    async def deal(self) -> None:
        """Rule 1."""
        self.start()
        self._class_broadcasts.propose(await self._node.offload(self._class_party.deal))

    async def _verifies(self, dealer: int, dealing: bytes) -> bool:
        if dealer == self._node.me:
            return True
        try:
            await self._node.offload(partial(self._class_party.verify_dealing, dealer, dealing))
        except InvalidData as error:
            reason = f"in its class-group dealing, {error}"
            self._node.blame(dealer, Fault.BAD_DEALING, reason, dealing)
            return False
        return True

    async def _complete(self, dealer: int) -> None:
        """Rule 2. Delivery shows that honest members verified the dealing, and that all get it."""
        self.class_dealings[dealer] = await self._class_broadcasts.deliver(dealer)
        await super()._complete(dealer)


class ClassGeneration(Generation):
    def __init__(self, node: Node, committee: Committee, secrets: Secrets) -> None:
        super().__init__(node, committee, secrets)
        self._class_party = class_party_of(committee, node.me, secrets.seed)
        self._derivation = Derivation(node, committee.k)

    def _start(self) -> None:
        sharings = ClassSharings(self._node, self._party, self._class_party)
        agreement = DealerAgreement(self._node, self._committee, self._party, sharings)
        self._node.spawn(self._generate(sharings, agreement))

    async def _generate(self, sharings: ClassSharings, agreement: DealerAgreement) -> None:
        node = self._node
        party = self._class_party

        node.emit(Entered(Phase.SHARING))
        await sharings.deal()
        dealers = await agreement.run()  # Rule 3. Until now, nothing shows anything of the key.
        node.emit(Agreed(dealers))

        node.emit(Entered(Phase.DERIVATION))
        # Rule 4.
        dealings = [sharings.class_dealings[dealer] for dealer in dealers]
        total = await node.offload(partial(party.combine, dealings))
        share = await node.offload(partial(party.share, total))
        # Rule 5.
        opening = await node.offload(partial(party.open, total, share))
        find_bad = partial(party.find_bad_openings, total)
        openings = await self._derivation.exchange(opening, find_bad, is_slow=True)
        points = await node.offload(partial(party.public_shares, openings))

        outcome = Outcome(pack_dealers(dealers, node.n), total, b"".join(points))
        self._retirement.output(outcome, share)
        self._retirement.done({})

    async def _share_in(self, outcome: Outcome) -> Secret:
        """Rule 6. The digest that t + 1 members vouch for covers the sum."""
        return await self._node.offload(partial(self._class_party.share, outcome.vectors))

    async def _audit(self, points: list[bytes]) -> None:
        self._derivation.audit(points)

    def _erase(self) -> None:
        super()._erase()
        self._class_party.erase()
