"""Adding a public number to a key on secp256k1, as BIP 32 and Taproot do."""

from adkg.crypto import InvalidData, multi_exp
from adkg.protocols.runtime.message import SCALAR_SIZE

CURVE = "secp256k1"
ORDER = 0xFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFEBAAEDCE6AF48A03BBFD25E8CD0364141

EVEN_Y = b"\x02"
"""A compressed point is this or 03, and then x."""

_GENERATOR = bytes.fromhex("0279be667ef9dcbbac55a06295ce870b07029bfcdb2dce28d959f2815b16f81798")


def encode(number: int) -> bytes:
    return number.to_bytes(SCALAR_SIZE)


def shifted(point: bytes, offset: int) -> bytes:
    """The point plus offset times G. The standards refuse an offset that would need reducing."""
    if offset >= ORDER:
        raise InvalidData("the offset is not below the group order")
    result = multi_exp(CURVE, [(encode(1), point), (encode(offset), _GENERATOR)])
    if not any(result):
        raise InvalidData("the result is the identity")
    return result
