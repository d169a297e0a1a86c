"""BLS signatures from partials, with no network, and checking any of our signatures."""

from functools import partial
from hashlib import sha256

from adkg.crypto import (
    BLS_CURVES,
    FROST_CURVES,
    InvalidData,
    point_size,
    verify_threshold_signature,
)
from adkg.errors import AdkgError, UsageError
from adkg.protocols.committee import resolve_curve
from adkg.schemes.partials import Combined, Holding, Partial, Pile, PublicSide, combine_pile


def partial_sign(key: Holding, message: bytes) -> Partial:
    """This member's share of a BLS signature."""
    _require_bls(key.record)
    value = key.record._shared_key().bls_sign(key._share(), message)
    return Partial._of(key, "signature", sha256(message).digest(), value)


def combine(record: PublicSide, partials: Pile, message: bytes) -> Combined:
    """The BLS signature, if k of the partials are good. It has been verified."""
    _require_bls(record)
    key = record._shared_key()
    steps = partial(key.bls_combine, message), partial(key.find_bad_partials, message)
    return Combined(*combine_pile(record, partials, "signature", sha256(message).digest(), *steps))


def verify_signature(curve: str, public_key: bytes, signature: bytes, message: bytes) -> None:
    """Raise AdkgError unless the signature is valid."""
    require_signing(curve := resolve_curve(curve))
    if len(public_key) != point_size(curve):
        raise AdkgError(
            f"the public key is not valid: on {curve} it has {point_size(curve)} bytes, not "
            f"{len(public_key)}. Check the curve against the key's record."
        )
    try:
        verify_threshold_signature(curve, public_key, message, signature)
    except InvalidData as error:
        raise AdkgError(
            f"the signature is not valid: {error}. Check the curve, the public key and the exact "
            "bytes of the message."
        ) from None


def require_signing(curve: str) -> None:
    if curve not in (*BLS_CURVES, *FROST_CURVES):
        raise UsageError(
            f"adkg has no signature scheme on {curve}: such a key decrypts, tosses coins and can "
            f"be exported. To sign, use one of: {', '.join((*BLS_CURVES, *FROST_CURVES))}."
        )


def _require_bls(record: PublicSide) -> None:
    require_signing(record.curve)
    if record.curve not in BLS_CURVES:
        raise UsageError(
            f"this key is on {record.curve}, and only BLS keys sign by partials. Its members sign "
            "together, with `adkg sign`."
        )
