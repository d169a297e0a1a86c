"""The pieces of dispersed dealings (rules J.1, J.4 and J.5): sending, serving and rebuilding them.

A dealing's *common part* starts with the root of a Merkle tree. Under that lies each member's
*piece*: its own ciphertext, and its fragment of all the ciphertexts.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, partial

from adkg.crypto import Dispersal, InvalidData, Party
from adkg.protocols.blocks.collector import Collector
from adkg.protocols.runtime.events import Fault
from adkg.protocols.runtime.message import DIGEST_SIZE, Index, Message
from adkg.protocols.runtime.node import Node


class Piece(Message, frozen=True, tag=36):
    """The recipient's piece of one of the sender's dealings."""

    dealer: Index
    piece: bytes


class Gather(Message, frozen=True, tag=37):
    """Asks for the recipient's FRAGMENT of a dealing."""

    dealer: Index


class Fragment(Message, frozen=True, tag=38):
    """The fragment in the sender's piece, with its path to the root."""

    dealer: Index
    proof: bytes


_dispersal = cache(Dispersal)


def dispersal_of(party: Party, n: int, t: int, dealer: int) -> Dispersal:
    return _dispersal(n, t + 1, party.ciphertext_size(dealer))


def disperse(
    party: Party, n: int, t: int, dealer: int, dealing: bytes
) -> tuple[bytes, list[bytes]]:
    """Rule 1: the dealing's common part, and each member's piece."""
    block, rest = party.take_apart(dealer, dealing)
    root, pieces = dispersal_of(party, n, t, dealer).disperse(block)
    return root + rest, pieces


def send_pieces(node: Node, party: Party, dealer: int, dealing: bytes) -> bytes:
    """Send each member its piece, and return the common part for the caller to broadcast."""
    common, pieces = disperse(party, node.n, node.t, dealer, dealing)
    for member, piece in enumerate(pieces, 1):
        node.send(member, Piece(dealer, piece))
    return common


def root_of(common: bytes) -> bytes:
    return common[:DIGEST_SIZE]


class Pieces:
    """One member's pieces. Participant `leaders[d - 1]` makes dealing d."""

    def __init__(
        self, node: Node, party: Party, leaders: Sequence[int], on_piece: Callable[[int], None]
    ) -> None:
        self.sent: dict[int, bytes] = {}
        """What each dealer has sent this member, right or wrong."""
        self.dispersals = {
            dealer: dispersal_of(party, node.n, node.t, dealer)
            for dealer in range(1, len(leaders) + 1)
        }
        self._node = node
        self._leaders = leaders
        self._on_new_piece = on_piece
        self._fits: dict[int, bytes] = {}
        """A common part under whose root the dealer's piece has been found."""
        self._served: set[int] = set()
        self._askers = defaultdict[int, dict[int, None]](dict)
        self._fragments: dict[int, Collector] = {}
        self._rebuilt: dict[int, bytes | None] = {}
        self._rebuilt_one = node.signal()
        largest = self.dispersals[max(self.dispersals, key=party.ciphertext_size)]
        size = largest.piece_size(node.n)
        self.ciphertext_proof_size = len(largest.prove_ciphertext(node.n, bytes(size)))
        self._fragment_proof_size = len(largest.prove_fragment(node.n, bytes(size)))
        # An old holder deals twice. Without a journal it sends its piece again after a restart.
        has_holders = len(leaders) > node.n
        count = 4 if has_holders else 1
        node.on(Piece, self._on_piece, count=count, size=size, guests=has_holders)
        node.on(Gather, self._on_gather, count=len(leaders))
        node.on(Fragment, self._on_fragment, count=0)  # Each GATHER allows for its own answers.

    def fits(self, dealer: int, common: bytes) -> bool:
        """Whether the dealer has sent this member its piece under this root."""
        if self._fits.get(dealer) != common and dealer in self.sent:
            with suppress(InvalidData):
                dispersal = self.dispersals[dealer]
                dispersal.check_piece(root_of(common), self._node.me, self.sent[dealer])
                self._fits[dealer] = common
        return self._fits.get(dealer) == common

    def serve(self, dealer: int) -> None:
        """Rule 4. Answer GATHER, past and future, from a piece that fits the delivered dealing."""
        self._served.add(dealer)
        for asker in self._askers.get(dealer, ()):
            self._send_fragment(dealer, asker)

    async def rebuild(self, dealer: int, common: bytes) -> bytes | None:
        """Rule 5: this member's piece of a delivered dealing. None if its root is that of no block.

        It takes t + 1 fragments, and so many honest members have theirs, since they have echoed.
        """
        if dealer in self._fragments:
            await self._rebuilt_one.until(lambda: dealer in self._rebuilt)
        if dealer in self._rebuilt:
            return self._rebuilt[dealer]
        node = self._node
        dispersal = self.dispersals[dealer]
        root = root_of(common)
        reason = f"its fragment of dealing {dealer} is not under the dealer's root"
        fragments = Collector(node, "FRAGMENT", fault=Fault.BAD_FRAGMENT, reason=reason)
        self._fragments[dealer] = fragments
        node.allow(count=1, size=self._fragment_proof_size)
        node.send_all(Gather(dealer))
        valid = await fragments.first_valid(node.t + 1, partial(dispersal.find_bad_fragments, root))
        self._rebuilt[dealer] = dispersal.rebuild(root, valid, node.me)
        self._rebuilt_one.notify()
        self._fragments.pop(dealer).forget()
        node.paths["rebuild"] += 1
        return self._rebuilt[dealer]

    def _send_fragment(self, dealer: int, asker: int) -> None:
        proof = self.dispersals[dealer].prove_fragment(self._node.me, self.sent[dealer])
        self._node.send(asker, Fragment(dealer, proof))

    def _on_piece(self, sender: int, message: Piece) -> None:
        dealer = message.dealer
        if dealer not in self.dispersals or self._leaders[dealer - 1] != sender:
            raise InvalidData("the sender does not make that dealing")
        if self._node.keep_first(self.sent, sender, message.piece, "pieces", dealer):
            self._on_new_piece(dealer)

    def _on_gather(self, sender: int, message: Gather) -> None:
        dealer = message.dealer
        if dealer not in self.dispersals:
            raise InvalidData("there is no such dealer")
        if sender not in self._askers[dealer]:
            self._askers[dealer][sender] = None
            if dealer in self._served:
                self._send_fragment(dealer, sender)

    def _on_fragment(self, sender: int, message: Fragment) -> None:
        if fragments := self._fragments.get(message.dealer):
            fragments.add(sender, message.proof)
