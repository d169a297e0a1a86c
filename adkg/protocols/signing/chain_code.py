"""A key's BIP 32 chain code, which is a coin of that key (rules N.1 and N.2).

It depends on the secret key alone, so any k members of any epoch get the same one.
"""

from adkg.crypto import Secret, digest
from adkg.protocols.blocks.collector import Collector, Shares
from adkg.protocols.runtime.events import Event, Fault
from adkg.protocols.runtime.message import MAX_SHORT, Message, Short
from adkg.protocols.runtime.node import Node
from adkg.protocols.signing.signer import Signer

_REPEATS = 3
"""After a restart a member says the same again, in frames that may be put together otherwise."""


class ChainShare(Message, frozen=True, tag=42):
    """The sender's share of the coin, with its proof."""

    share: Short


class HasChainCode(Message, frozen=True, tag=43):
    """The sender needs no more shares."""


class Tossed(Event, frozen=True):
    chain_code: Secret


class Served(Event, frozen=True):
    """This member says that it has the chain code."""

    member: int


def sid_of(signer: Signer) -> bytes:
    return digest("chain-code", signer.key_name)


async def toss(node: Node, signer: Signer, *, is_known: bool) -> None:
    """Return when every member has it, which may be never. One that has it already only helps."""
    base = signer.key.protocol_coin_base(digest("chain-code"))
    reason = "its share of the chain code does not verify"
    shares = Collector(node, "shares of the chain code", fault=Fault.BAD_COIN, reason=reason)
    served: set[int] = set()
    changed = node.signal()

    def find_bad(received: Shares) -> list[int]:
        listed = list(received.items())
        return [listed[position][0] for position in base.find_bad(listed)]

    def on_has(sender: int, _: HasChainCode) -> None:
        if sender not in served:
            served.add(sender)
            node.emit(Served(sender))
            changed.notify()

    def on_share(sender: int, message: ChainShare) -> None:
        shares.add(sender, message.share)

    node.on(ChainShare, on_share, count=_REPEATS, size=MAX_SHORT)
    node.on(HasChainCode, on_has, count=_REPEATS)
    # With the share as the seed of its proof, a restart repeats the message.
    node.send_all(ChainShare(base.contribute(node.me, signer.share, signer.share)))
    if not is_known:
        valid = await shares.first_valid(signer.committee.k, find_bad)
        node.emit(Tossed(base.combine(valid)))
    node.send_all(HasChainCode())
    await changed.until(lambda: len(served) == node.n - len(signer.committee.absent))
