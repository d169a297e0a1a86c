"""Complete secret sharing with dispersed ciphertexts (section J).

Only a dealing's common part is broadcast. Delivery shows that t + 1 honest members have a good
share and a fragment, so whoever lacks its ciphertext can rebuild that, or else knows that the
dealer is faulty. HELP is as in section B.
"""

from collections.abc import Iterable, Iterator
from functools import partial

from adkg.crypto import Dealing, InvalidData, Party
from adkg.protocols.blocks.acss import Complain, FurtherDealers, Sharings
from adkg.protocols.blocks.broadcast import BroadcastFamily
from adkg.protocols.blocks.dealing_checker import Verdicts
from adkg.protocols.blocks.pieces import Pieces, root_of, send_pieces
from adkg.protocols.blocks.standing_broadcasts import StandingBroadcasts
from adkg.protocols.runtime.directory import Awaited
from adkg.protocols.runtime.events import Fault
from adkg.protocols.runtime.message import Index, Message
from adkg.protocols.runtime.node import Node

_COMPLAINT_OF_ENCODING = b""
"""It needs no evidence, since each member can rebuild the block for itself."""


class ComplainWithCiphertext(Complain, frozen=True, tag=39):
    ciphertext: bytes
    """The sender's, with its path to the root."""


class Denounce(Message, frozen=True, tag=40):
    """The second kind of complaint: the dealing's root is not that of any block."""

    dealer: Index


class DispersedSharings(Sharings):
    def __init__(self, node: Node, party: Party, further: FurtherDealers | None = None) -> None:
        super().__init__(node, party, further)
        self.caught = set()  # Rule 9.
        self._pieces = Pieces(node, party, self._leaders, self._on_half)
        self._proposed: dict[int, bytes] = {}
        self._rebuilt: dict[int, bytes | None] = {}
        """The pieces of the delivered dealings whose dealers did not send them."""
        self._denouncers: set[int] = set()
        """Those of whom a DENOUNCE is being checked."""
        self._denouncer_is_free = node.signal()
        # One of these is sent in place of each COMPLAIN, which has been allowed for.
        node.on(ComplainWithCiphertext, self._on_complain, count=0)
        node.allow(count=1, size=len(self.dealers) * self._pieces.ciphertext_proof_size)
        node.on(Denounce, self._on_denounce, count=0)
        node.explain_with(self._awaited)

    def _awaited(self) -> Iterator[Awaited]:
        for dealer in sorted(self._proposed.keys() - self._pieces.sent.keys() - self.shares.keys()):
            leader = self._leaders[dealer - 1]
            yield self._node.awaiting(f"PIECE of dealing {dealer}", count=1, among=[leader])

    def _open_broadcasts(self) -> BroadcastFamily:
        sizes = [self._party.common_size(dealer) for dealer in self.dealers]
        sure = self._node.n - self._node.t
        make = partial(StandingBroadcasts, watch=self._on_propose, on_certain=self._run, sure=sure)
        return self._broadcasts_of(make, sizes)

    def _run_all(self, dealers: Iterable[int]) -> None:
        """The broadcasts begin each one, once its digest is certain."""

    def _propose(self, dealing: bytes) -> None:
        """Rule 1."""
        super()._propose(send_pieces(self._node, self._party, self._node.me, dealing))

    async def _is_valid(self, dealer: int, payload: bytes) -> bool:
        """Rule 2."""
        await self._changed[dealer].until(lambda: dealer in self._pieces.sent)
        return self._has_piece(dealer, payload) and await super()._is_valid(dealer, payload)

    async def _deliver(self, dealer: int) -> bytes:
        """Rules 3 to 5: the common part, once this member has its piece or knows it has none."""
        pieces = self._pieces
        common = await super()._deliver(dealer)
        if dealer in self._proposed:  # Then its piece is most likely just late.
            await self._changed[dealer].briefly(lambda: dealer in pieces.sent)
        if self._has_piece(dealer, common):
            pieces.serve(dealer)
        else:
            self._rebuilt[dealer] = await self._rebuild(dealer, common)
        return common

    def _complaint(self, dealer: int, dealing: Dealing) -> Message:
        """Rule 6."""
        piece = self._piece(dealer, self.payloads[dealer])
        if piece is None:
            self._node.paths["denounce"] += 1
            return Denounce(dealer)
        ciphertext = self._pieces.dispersals[dealer].prove_ciphertext(self._node.me, piece)
        return ComplainWithCiphertext(dealer, self._party.complain(dealing), ciphertext)

    async def _verify(self, dealer: int, victim: int, complaint: Message) -> None:
        """Rules 7 and 8."""
        common = self.payloads[dealer]
        if isinstance(complaint, ComplainWithCiphertext):
            dispersal = self._pieces.dispersals[dealer]
            ciphertext = dispersal.verify_ciphertext(root_of(common), victim, complaint.ciphertext)
            self._party.verify_complaint(self.dealings[dealer], victim, complaint.proof, ciphertext)
        elif isinstance(complaint, Denounce):
            await self._verify_denouncement(dealer, victim, common)
        else:
            raise InvalidData("it did not show its ciphertext")

    async def _verify_denouncement(self, dealer: int, victim: int, common: bytes) -> None:
        """A member's are checked one at a time, so that a liar causes only one needless rebuild."""
        while victim in self._denouncers:
            await self._denouncer_is_free.until(lambda: victim not in self._denouncers)
        if dealer in self._guilty:
            return
        if victim in self._false_complainers:
            raise InvalidData("it has lied before")
        self._denouncers.add(victim)
        piece = await self._rebuild(dealer, common)
        self._denouncers.remove(victim)
        self._denouncer_is_free.notify()
        if piece is not None:
            raise InvalidData("its ciphertexts are encoded correctly")

    async def _rebuild(self, dealer: int, common: bytes) -> bytes | None:
        piece = await self._pieces.rebuild(dealer, common)
        if piece is None:
            reason = "its fragments are not those of its ciphertexts"
            self._blame(dealer, Fault.BAD_SHARE, reason, common)
        return piece

    def _receive(self, payloads: dict[int, bytes]) -> Verdicts:
        ciphertexts = {}
        for dealer, common in payloads.items():
            if piece := self._piece(dealer, common):
                dispersal = self._pieces.dispersals[dealer]
                ciphertexts[dealer] = dispersal.ciphertext(self._node.me, piece)
        return self._party.receive_dealings(payloads, ciphertexts)

    def _piece(self, dealer: int, common: bytes) -> bytes | None:
        """This member's under that root, as it was sent or rebuilt."""
        if self._pieces.fits(dealer, common):
            return self._pieces.sent[dealer]
        return self._rebuilt.get(dealer)

    def _has_piece(self, dealer: int, common: bytes) -> bool:
        """An honest dealer has only one root, so any piece that does not fit shows a faulty one."""
        if self._pieces.fits(dealer, common):
            return True
        if dealer in self._pieces.sent:
            reason = "this member's piece is not under the root of its dealing"
            self._blame(dealer, Fault.BAD_DEALING, reason, self._pieces.sent[dealer])
        return False

    def _on_propose(self, dealer: int, common: bytes) -> None:
        self._proposed[dealer] = common
        self._on_half(dealer)

    def _on_half(self, dealer: int) -> None:
        """The common part or the piece has come. With both, the dealing can be checked."""
        self._changed[dealer].notify()
        common = self._proposed.get(dealer)
        if common and self._pieces.fits(dealer, common):
            self._checker.expect(dealer, common)

    def _on_denounce(self, victim: int, message: Denounce) -> None:
        self._take_complaint(victim, message.dealer, message, _COMPLAINT_OF_ENCODING)
