"""Key derivation (rules F.3 to F.5): the public key, and the public share of every member.

The commitments hide the key until now, so that nobody could steer it. Each member opens its own
public share against them. Any k valid ones give all the rest, absent members' too.
"""

from adkg.crypto import CURVES
from adkg.protocols.blocks.collector import Collector, FindBad, Shares
from adkg.protocols.runtime.committee import Committee
from adkg.protocols.runtime.events import Fault
from adkg.protocols.runtime.message import MAX_SHORT, Message, Short
from adkg.protocols.runtime.node import Node


class Key(Message, frozen=True, tag=12):
    """The sender's public share, then its blinder and the proof."""

    claim: Short


class SetKey(Key, frozen=True, tag=41):
    """The same for a key set, with the sender's public share of each key (rule M.3)."""

    claim: bytes


class Derivation:
    def __init__(self, node: Node, k: int) -> None:
        self._node = node
        self._k = k
        self._claims = Collector(
            node,
            "KEY",
            fault=Fault.BAD_KEY,
            reason="its KEY does not open the commitment to its share",
        )
        self._listen()

    async def exchange(self, claim: bytes, find_bad: FindBad, *, is_slow: bool = False) -> Shares:
        """Send this member's claim, and return k or more valid ones."""
        await self._send(claim)
        # Spare claims are tested too: that is cheaper than interpolating their senders' shares.
        valid = await self._claims.first_valid(self._k, find_bad, test_spares=True, is_slow=is_slow)
        if self._claims.liars:
            self._node.paths["key-culprit"] += len(self._claims.liars)
        return valid

    @property
    def has_untested(self) -> bool:
        return len(self._claims.candidates()) > len(self._claims.valid)

    def audit(self, points: list[bytes]) -> None:
        """Blame those whose claim came too late to be tested, and is not their public share."""
        for j, claim in self._claims.received.items():
            if not claim.startswith(b"".join(points[j :: self._node.n + 1])):
                self._claims.reject([j])

    def _listen(self) -> None:
        self._node.on(Key, self._on_key, count=1, size=MAX_SHORT)

    async def _send(self, claim: bytes) -> None:
        self._node.send_all(Key(claim))

    def _on_key(self, sender: int, message: Key) -> None:
        self._claims.add(sender, message.claim)


class SetDerivation(Derivation):
    def __init__(self, node: Node, committee: Committee) -> None:
        self._committee = committee
        super().__init__(node, committee.k)

    def _listen(self) -> None:
        curve = CURVES[self._committee.curve]
        twin_size = curve.point_size if curve.made_in else 0
        size = self._committee.batch * (twin_size + curve.commitment_size) + MAX_SHORT
        self._node.on(SetKey, self._on_key, count=1, size=size)

    async def _send(self, claim: bytes) -> None:
        """Rule M.5: wait briefly for all, since testing a claim is cheaper than filling its gap."""
        claims = self._claims
        everyone = self._node.n - len(self._committee.absent)
        self._node.send_all(SetKey(claim))
        await claims.until_there_are(self._k)
        await claims.arrived.briefly(lambda: len(claims.received) >= everyone)
