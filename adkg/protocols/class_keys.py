"""The class-group key on a card. It comes from the card's seed, so erasing that erases it too."""

from functools import lru_cache

from adkg.crypto import ClassKey, ClassSecret, Secret, digest

FORM_SIZE = 294

CLASS_KEY_SIZE = FORM_SIZE + 16 + 128 * 127
"""A form, 128 challenge bits and responses."""

MAX_CLASS_MEMBERS = 60
"""The keys of so many fill a ceremony file."""


def class_secret(curve: str, identity_key: bytes, seed: Secret) -> ClassSecret:
    return ClassSecret(_context(curve, identity_key, seed.encryption_key()), [seed])


def publish_key(curve: str, identity_key: bytes, seed: Secret) -> bytes:
    """The public key and its proof, which is good for this card alone."""
    secret = class_secret(curve, identity_key, seed)
    try:
        return secret.publish(curve, _context(curve, identity_key, seed.encryption_key()))
    finally:
        secret.erase()


@lru_cache(maxsize=2 * MAX_CLASS_MEMBERS)
def verified_key(curve: str, identity_key: bytes, encryption_key: bytes, key: bytes) -> ClassKey:
    """Raise InvalidData unless its proof holds. That takes 128 exponentiations, hence the cache."""
    return ClassKey(curve, _context(curve, identity_key, encryption_key), key)


def _context(curve: str, identity_key: bytes, encryption_key: bytes) -> bytes:
    return digest("card-class-key", curve, identity_key, encryption_key)
