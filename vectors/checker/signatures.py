"""Ed25519 under identity keys. It is deterministic, so signatures too can be recomputed."""

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from .refusal import Refusal


def identity_key(seed: bytes) -> bytes:
    return Ed25519PrivateKey.from_private_bytes(seed).public_key().public_bytes_raw()


def sign(seed: bytes, digest: bytes) -> bytes:
    return Ed25519PrivateKey.from_private_bytes(seed).sign(digest)


def verify(key: bytes, digest: bytes, signature: bytes, what: str) -> None:
    try:
        Ed25519PublicKey.from_public_bytes(key).verify(signature, digest)
    except (InvalidSignature, ValueError) as error:
        raise Refusal(f"{what} does not verify") from error
