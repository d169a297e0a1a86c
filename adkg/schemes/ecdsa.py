"""ECDSA on secp256k1, from presignatures. Experimental."""

from hashlib import sha256

from adkg.crypto import InvalidData, PresignedRequest, ecdsa_to_der
from adkg.errors import Option, UsageError
from adkg.protocols.runtime.message import SCALAR_SIZE
from adkg.protocols.signing.signer import Signer
from adkg.schemes import pem
from adkg.schemes.presigned import presigned_signing
from adkg.schemes.scheme import Request, Scheme, Signing

_NO_TWEAK = bytes(SCALAR_SIZE)


def ecdsa_request(public_key: bytes, request: Request) -> PresignedRequest:
    digest = request.options.get("digest")
    tweak = request.options.get("tweak", _NO_TWEAK)
    if (request.message is None) == (digest is None):
        raise UsageError("give either the message or its ", Option("digest"), ".")
    if digest is None:
        digest = sha256(request.whole_message()).digest()
    for name, value in (("digest", digest), ("tweak", tweak)):
        if len(value) != SCALAR_SIZE:
            raise UsageError(
                Option(name), f": it has {len(value)} bytes, not {SCALAR_SIZE}. Correct it."
            )
    # The key is tried alone first, so that a bad one is not taken for a bad tweak.
    untweaked = PresignedRequest.ecdsa(public_key, bytes(digest), _NO_TWEAK)
    if not any(tweak):
        return untweaked
    try:
        return PresignedRequest.ecdsa(public_key, bytes(digest), bytes(tweak))
    except InvalidData as error:
        raise UsageError(
            Option("tweak"), f": {error}. Give a big-endian number below the order."
        ) from None


def _prepare(signer: Signer, request: Request) -> Signing:
    encode = bytes if request.options.get("recoverable") else ecdsa_to_der
    return presigned_signing(signer, ecdsa_request(signer.public_key, request), encode)


def _verify(curve: str, public_key: bytes, signature: bytes, request: Request) -> None:
    ecdsa_request(public_key, request).verify_either_form(signature)


SCHEME = Scheme(
    name="ecdsa",
    title="ECDSA",
    curves=("secp256k1",),
    prepare=_prepare,
    verify=_verify,
    options=("digest", "tweak", "recoverable", "path"),
    exports=[pem.EXPORT],
    uses_presignatures=True,
)
