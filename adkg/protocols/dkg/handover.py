"""An old holder's part in a reshare (section K): dealing its share to the new committee.

Its dealing is an ordinary sharing with two more public checks: the secret is the holder's true
share, and the holder signs the ceremony. Those *endorsements* go into the new record, and show an
outsider that the old committee chose the new one.
"""

from collections.abc import Sequence
from functools import partial

from adkg.crypto import (
    Dealing,
    Held,
    InvalidData,
    Party,
    Secret,
    ShareSet,
    digest,
    verify_signature,
)
from adkg.protocols.blocks.broadcast import BroadcastFamily
from adkg.protocols.blocks.pieces import send_pieces
from adkg.protocols.dkg.outcome import ENDORSEMENT_SIZE
from adkg.protocols.runtime.committee import Committee, Holders
from adkg.protocols.runtime.jobs import Jobs
from adkg.protocols.runtime.message import Message
from adkg.protocols.runtime.node import Node


class Handover(Message, frozen=True, tag=24):
    """An old holder's dealing of its share: the PROPOSE of its second broadcast."""

    payload: bytes


def endorsed(sid: bytes) -> bytes:
    """What an old holder signs."""
    return digest("endorsement", sid)


def dealer_numbers(committee: Committee) -> dict[int, int]:
    """For each participant that held the key, the number of its dealing. Empty unless resharing."""
    holders = committee.leaders[committee.n :]
    return {leader: dealer for dealer, leader in enumerate(holders, committee.n + 1)}


async def hand_over(node: Node, committee: Committee, identity: Secret, share: Held) -> None:
    """The share is the seed too, so a restart repeats the dealing, and no other secret is kept."""
    if dealer := dealer_numbers(committee).get(node.me):
        party = committee.party(dealer, seed_of(share))
        try:
            endorsement = identity.sign(endorsed(committee.sid))
            jobs = Jobs(node, are_long=committee.batch > 1)
            payload = await jobs.run("Handing over", partial(party.hand_over, share, endorsement))
            if committee.dispersal:
                payload = send_pieces(node, party, dealer, payload)
            node.send_all(Handover(payload))
        finally:
            party.erase()


def seed_of(share: Held) -> Secret:
    return share.seed() if isinstance(share, ShareSet) else share


class Handovers:
    """A new member's view of the old holders."""

    def __init__(self, node: Node, committee: Committee, holders: Holders, party: Party) -> None:
        self.leaders: Sequence[int] = committee.leaders
        self._node = node
        self._committee = committee
        self._holders = holders
        self._party = party

    def feed(self, broadcasts: BroadcastFamily) -> None:
        dealers = dealer_numbers(self._committee)

        def on_handover(sender: int, message: Handover) -> None:
            if sender not in dealers:
                raise InvalidData("the sender is no holder of the key")
            broadcasts.receive(dealers[sender], message.payload)

        # A holder without a journal sends it again after a restart, in other company.
        size = self._party.dealing_size(self._committee.n + 1)
        self._node.on(Handover, on_handover, count=3, size=size, guests=True)

    def verify(self, dealer: int, dealing: Dealing, payload: bytes) -> None:
        holder = dealer - self._committee.n
        self._verify_true_share(holder, dealing)
        identity_key = self._holders.identity_keys[holder - 1]
        verify_signature(identity_key, endorsed(self._committee.sid), payload[-ENDORSEMENT_SIZE:])

    def _verify_true_share(self, holder: int, dealing: Dealing) -> None:
        """Rule K.1. Any other secret would change the key."""
        self._party.verify_holder(dealing, self._holders.points_at(holder))
