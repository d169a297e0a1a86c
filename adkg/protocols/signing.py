"""Signing together: it ends whenever k honest members take part, whatever the others do."""

from adkg.crypto import BLS_CURVES, InvalidData, Secret, SharedKey, verify_threshold_signature
from adkg.protocols.channel import Channel, Signal
from adkg.protocols.events import Fault, Signed
from adkg.protocols.frost import Coordinator, Signer
from adkg.protocols.messages import Partial, Signature


class Signing:
    """One member's run. `tag` is 64 random bytes, fresh for each run."""

    def __init__(
        self,
        channel: Channel,
        *,
        curve: str,
        public_key: bytes,
        key: SharedKey,
        k: int,
        share: Secret,
        message: bytes,
        tag: bytes,
    ) -> None:
        self._channel, self._curve, self._public_key = channel, curve, public_key
        self._key, self._k, self._message = key, k, message
        self._changed = Signal(channel)
        self._signature: bytes | None = None
        self._announced: dict[int, bytes] = {}
        self._partials: dict[int, bytes] = {}
        channel.on(Signature, self._on_signature)
        if curve in BLS_CURVES:
            channel.on(Partial, self._on_partial)
            channel.broadcast(Partial(key.bls_sign(share, message)))
            channel.spawn(self._combine())
        else:
            Signer(channel, key, share, message)
            channel.spawn(self._coordinate(Coordinator(channel, key, k, message, tag)))

    async def run(self) -> None:
        """Return when every member has the signature, which may be never."""
        channel = self._channel
        signature = await self._changed.until(lambda: self._signature)
        channel.stop_all_but(Signature)  # The signature itself is now the best answer to anyone.
        channel.emit(Signed(signature))
        channel.broadcast(Signature(signature))
        await self._changed.until(lambda: len(self._announced) == channel.n)

    async def _coordinate(self, coordinator: Coordinator) -> None:
        self._adopt(await coordinator.run())

    async def _combine(self) -> None:
        """Optimistically: one pairing check if all are right, and a search only if not."""
        liars: set[int] = set()
        while True:
            await self._changed.until(lambda: len(self._partials) - len(liars) >= self._k)
            offers = {j: partial for j, partial in self._partials.items() if j not in liars}
            try:
                return self._adopt(self._key.bls_combine(self._message, offers))
            except InvalidData:
                listed = list(offers.items())
            wrong = self._key.find_bad_partials(self._message, listed)
            assert wrong, "the public shares do not belong to the public key"
            for liar, partial in (listed[position] for position in wrong):
                liars.add(liar)
                reason = "its signature share does not verify"
                self._channel.blame(liar, Fault.BAD_PARTIAL, reason, partial)

    def _adopt(self, signature: bytes) -> None:
        self._signature = self._signature or signature
        self._changed.notify()

    def _on_partial(self, sender: int, message: Partial) -> None:
        if self._channel.keep_first(self._partials, sender, message.value, "signature shares"):
            self._changed.notify()

    def _on_signature(self, sender: int, message: Signature) -> None:
        # A member that signs again after a restart may announce another, equally valid.
        if sender in self._announced:
            return
        self._announced[sender] = message.value
        self._changed.notify()
        if message.value != self._signature:
            try:
                verify_threshold_signature(
                    self._curve, self._public_key, self._message, message.value
                )
            except InvalidData:
                reason = "it announced a signature that does not verify"
                self._channel.blame(sender, Fault.BAD_SIGNATURE, reason, message.value)
            else:
                self._adopt(message.value)
