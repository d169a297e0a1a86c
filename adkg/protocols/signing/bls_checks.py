"""Signatures of one message by many keys, as in a slot's attestations, share a pairing check."""

from collections.abc import Callable
from functools import lru_cache, partial

from adkg.crypto import BlsMessage, Secret, SharedKey

_RECENT_MESSAGES = 64

_Signed = tuple[SharedKey, bytes]


class MessageChecks:
    """One member's work on one message. It is for a single thread."""

    def __init__(self, curve: str, message: bytes) -> None:
        self._message = BlsMessage(curve, message)
        self._batch = _Batch()

    def sign(self, share: Secret) -> bytes:
        return self._message.sign(share)

    def submit(self, key: SharedKey, signature: bytes) -> Callable[[], bool]:
        """Returns a function that says if it is valid. Its call checks all that wait by then."""
        self._batch.signed[key, signature] = None
        return partial(self._is_valid, self._batch, (key, signature))

    def _is_valid(self, batch: "_Batch", signed: _Signed) -> bool:
        if batch.valid is None:
            self._batch = _Batch()
            listed = list(batch.signed)
            batch.valid = set(listed) - {listed[i] for i in self._message.find_bad(listed)}
        return signed in batch.valid


class _Batch:
    def __init__(self) -> None:
        self.signed: dict[_Signed, None] = {}
        self.valid: set[_Signed] | None = None


SharedChecks = Callable[[bytes], MessageChecks]


def shared_checks(curve: str) -> SharedChecks:
    """For sessions whose jobs all run on one thread."""
    return lru_cache(_RECENT_MESSAGES)(partial(MessageChecks, curve))
