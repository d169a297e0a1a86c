"""Threshold BLS: every member sends its partial signature, and any k valid ones combine."""

from contextlib import suppress

from adkg.crypto import InvalidData
from adkg.protocols.blocks.collector import Collector, Shares, first
from adkg.protocols.runtime.events import Fault
from adkg.protocols.runtime.message import MAX_SHORT, Message, Short
from adkg.protocols.runtime.node import Node
from adkg.protocols.signing.announcement import Announcement
from adkg.protocols.signing.bls_checks import MessageChecks
from adkg.protocols.signing.signer import Signer


class Partial(Message, frozen=True, tag=19):
    """A BLS signature share."""

    value: Short


async def sign(node: Node, signer: Signer, message: bytes) -> None:
    """Return when every member has the signature, which may be never."""
    key = signer.key
    k = signer.committee.k
    checks = (
        signer.checks(message) if signer.checks else MessageChecks(signer.committee.curve, message)
    )

    async def is_valid(signature: bytes) -> bool:
        verdict = checks.submit(key, signature)
        return await node.offload(verdict) if signer.checks else verdict()

    announcement = Announcement(node, is_valid)
    partials = Collector(
        node,
        "signature shares",
        fault=Fault.BAD_PARTIAL,
        reason="its signature share does not verify",
    )

    def on_partial(sender: int, received: Partial) -> None:
        partials.add(sender, received.value)

    def is_new(sender: int, received: Partial) -> bool:
        """After a restart a member sends the same share again, perhaps with its signature."""
        return partials.received.get(sender) != received.value

    def find_bad(shares: Shares) -> list[int]:
        listed = list(shares.items())
        return [listed[position][0] for position in key.find_bad_partials(message, listed)]

    async def combine() -> None:
        # It takes one pairing check if all are right, and a search only if not.
        await partials.until_there_are(k)
        with suppress(InvalidData):
            if await is_valid(signature := key.bls_interpolate(first(k, partials.received))):
                announcement.adopt(signature)
                return
        valid = await partials.first_valid(k, find_bad, test_spares=True)
        announcement.adopt(key.bls_combine(message, first(k, valid)))

    node.on(Partial, on_partial, count=2, size=MAX_SHORT, is_due=is_new)
    node.send_all(Partial(checks.sign(signer.share)))
    node.spawn(combine())
    await announcement.obtain()
    await announcement.offer()
