"""One ECDSA or BBS signature: from the pool if that works, and otherwise with a new presignature.

It ends whenever enough honest members take part. The pool only saves time, so members need no
agreement on what is in it.
"""

from collections import Counter
from collections.abc import Iterable

from adkg.crypto import Presignature, PresignedRequest, digest
from adkg.protocols.blocks.broadcast import echo_quorum
from adkg.protocols.runtime.committee import Committee
from adkg.protocols.runtime.node import Node
from adkg.protocols.runtime.scheduler import Signal
from adkg.protocols.signing.announcement import Announcement, judged_by
from adkg.protocols.signing.pool import MAX_POOL
from adkg.protocols.signing.presigned.attempt import Attempt, Attempts
from adkg.protocols.signing.presigned.binding import Bindings
from adkg.protocols.signing.presigned.limits import PATIENCE
from adkg.protocols.signing.presigned.roll import RESERVED, Hello
from adkg.protocols.signing.signer import Signer

_GATHER_TICKS = 6
"""To wait for the last t members."""


def sid_of(signer: Signer, request: PresignedRequest) -> bytes:
    return digest("presigned-signing", signer.key_name, request.name)


def holders_needed(committee: Committee) -> int:
    """The fewest who can sign from the pool: a quorum of promises, and k rows."""
    return max(committee.k, echo_quorum(committee.n, committee.t))


async def sign(node: Node, signer: Signer, request: PresignedRequest) -> None:
    """Return when every member has the signature, which may be never."""
    await _Signing(node, signer, request).run()


class _Signing:
    def __init__(self, node: Node, signer: Signer, request: PresignedRequest) -> None:
        self._node = node
        self._signer = signer
        self._request = request
        self._attempts = Attempts(node, signer, 1, self._sign_with_new)
        self._roll = self._attempts.roll
        self._announcement = Announcement(node, judged_by(request.verify))
        self._untried = signer.pool.ids()[:MAX_POOL]
        self._bindings = Bindings(
            node, signer, request, pooled=self._untried, changed=self._roll.changed
        )
        self._loaded: list[Presignature] = []
        self._holders_needed = holders_needed(signer.committee)

    async def run(self) -> None:
        try:
            self._node.spawn(self._try_in_turn())
            await self._announcement.obtain()
            self._drop_the_useless()
        finally:
            self._signer.allocator.release(self._request.name)
            self._attempts.erase()
            for presignature in self._loaded:
                presignature.erase()
        await self._announcement.offer()

    async def _try_in_turn(self) -> None:
        """Rule S1."""
        roll = self._roll
        await roll.greet(*self._signer.allocator.reserve(self._request.name, self._untried))
        if self._untried:
            self._node.spawn(self._follow_promises())
            await roll.changed.until(lambda: self._node.me in roll.hellos)
            await roll.gather(lambda: len(roll.hellos), self._is_settled, _GATHER_TICKS)
            # If the lists differ for an honest reason, the other requests are about to open here.
            await roll.changed.briefly(self._is_undisputed, _GATHER_TICKS)
            if not self._loaded and (id := self._choice()):
                self._sign_from_pool(id)
            if self._loaded:
                await roll.changed.briefly(lambda: None, PATIENCE)
        await self._attempts.run(_GATHER_TICKS)

    def _choice(self) -> bytes | None:
        """A lone request follows this member's own list, so that no liar can steer it.

        Requests that overlap all follow one member's allocator, which gives each another.
        """
        if self._is_alone():
            return self._first_common([self._roll.hellos[self._node.me]])
        return self._lowest_members_choice()

    def _lowest_members_choice(self) -> bytes | None:
        hellos = self._roll.hellos
        return self._first_common(hellos[j] for j in sorted(hellos))

    def _first_common(self, hellos: Iterable[Hello]) -> bytes | None:
        """The first in these lists that enough members hold, unless it is for another request."""
        holders = self._holders()
        for hello in hellos:
            is_free = True
            for id in hello.ids():
                if id == RESERVED:
                    is_free = False
                elif holders[id] >= self._holders_needed:
                    return id if is_free else None
        return None

    def _is_alone(self) -> bool:
        return self._signer.allocator.is_alone(self._request.name)

    def _is_settled(self) -> bool:
        """Whether the members who are still missing would make no difference to the choice."""
        hellos = self._roll.hellos
        choice = self._choice()
        if choice is None:
            return False
        in_favour = [j for j, hello in hellos.items() if hello.pool.startswith(choice)]
        lowest_agrees = min(self._signer.committee.participants) in in_favour
        if not self._is_alone():
            return lowest_agrees
        enough_agree = lowest_agrees or len(in_favour) >= self._holders_needed
        return enough_agree and self._node.me in in_favour

    def _is_undisputed(self) -> bool:
        return bool(self._loaded) or self._choice() == self._lowest_members_choice()

    async def _follow_promises(self) -> None:
        """Join a choice that is not only the faulty members'."""

        def chosen() -> bytes | None:
            promises = self._bindings.promises.items()
            popular = (id for id, members in promises if len(members) > self._node.t)
            return next((id for id in popular if id in self._untried), None)

        while True:
            self._sign_from_pool(await self._roll.changed.until(chosen))

    def _sign_from_pool(self, id: bytes) -> None:
        if id in self._untried:
            self._untried.remove(id)
            if presignature := self._signer.pool.load(id):
                self._loaded.append(presignature)
                self._node.paths["pool"] += 1
                self._node.spawn(self._sign(presignature, self._node.signal(), is_new=False))

    async def _sign_with_new(self, _: bytes, attempt: Attempt) -> None:
        await attempt.changed.until(attempt.is_usable)
        await self._sign(attempt.presignatures[0], attempt.changed, is_new=True)

    async def _sign(self, presignature: Presignature, grown: Signal, *, is_new: bool) -> None:
        if signature := await self._bindings.sign(presignature, grown, is_new=is_new):
            self._announcement.adopt(signature)

    def _holders(self) -> Counter[bytes]:
        """How many of the members who are here say that they hold each presignature."""
        return Counter(id for hello in self._roll.hellos.values() for id in set(hello.ids()))

    def _drop_the_useless(self) -> None:
        """Those spent while this member was away: too few hold them, even if t have lied."""
        unknown = self._node.n - len(self._roll.hellos) + self._node.t
        holders = self._holders()
        for id in self._untried:
            if holders[id] + unknown < self._holders_needed:
                self._signer.pool.discard(id)
