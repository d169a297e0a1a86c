"""The end of any signing: whoever has a valid signature tells everyone, and does no more."""

from collections.abc import Awaitable, Callable

from adkg.crypto import InvalidData
from adkg.protocols.runtime.events import Event, Fault
from adkg.protocols.runtime.message import MAX_SHORT, Message, Short
from adkg.protocols.runtime.node import Node

MAX_RESTARTS = 8
"""How often, while signing, a member lets another claim that it has restarted."""


class Signature(Message, frozen=True, tag=23):
    """The finished signature. The sender needs nothing more."""

    value: Short


class Signed(Event, frozen=True):
    signature: bytes


IsValid = Callable[[bytes], Awaitable[bool]]


def judged_by(verify: Callable[[bytes], None]) -> IsValid:
    """`verify` raises InvalidData for a wrong signature."""

    async def is_valid(signature: bytes) -> bool:
        try:
            verify(signature)
        except InvalidData:
            return False
        return True

    return is_valid


class Announcement:
    def __init__(self, node: Node, is_valid: IsValid) -> None:
        self._node = node
        self._is_valid = is_valid
        self._changed = node.signal()
        self._signature: bytes | None = None
        self._announced: set[int] = set()
        node.on(Signature, self._on_signature, count=2, size=MAX_SHORT, is_due=self._is_first)

    def adopt(self, signature: bytes) -> None:
        self._signature = self._signature or signature
        self._changed.notify()

    async def obtain(self) -> None:
        """Return when this member has the signature, and has announced it."""
        signature = await self._changed.until(lambda: self._signature)
        self._node.stop_all_but(Signature)  # The signature itself is now the best answer to anyone.
        self._node.emit(Signed(signature))
        self._node.send_all(Signature(signature))

    async def offer(self) -> None:
        """Return when every member has the signature, which may be never."""
        await self._changed.until(lambda: len(self._announced) == self._node.n)

    def _is_first(self, sender: int, _: Signature) -> bool:
        """A member that signs again after a restart may announce another, equally valid."""
        return sender not in self._announced

    def _on_signature(self, sender: int, message: Signature) -> None:
        if not self._is_first(sender, message):
            return
        self._announced.add(sender)
        self._changed.notify()
        self._node.spawn(self._examine(sender, message.value))

    async def _examine(self, sender: int, signature: bytes) -> None:
        if signature == self._signature or await self._is_valid(signature):
            self.adopt(signature)
        else:
            reason = "it announced a signature that does not verify"
            self._node.blame(sender, Fault.BAD_SIGNATURE, reason, signature)
