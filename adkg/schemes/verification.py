"""Checking a signature of any scheme."""

from collections.abc import Sequence

from adkg.crypto import InvalidData
from adkg.errors import AdkgError, Option, UsageError
from adkg.protocols.runtime.committee import resolve_curve
from adkg.schemes import bbs, registry
from adkg.schemes.bip32 import ExtendedKey, require_curve
from adkg.schemes.paths import Path
from adkg.schemes.scheme import Request


def verify_signature(
    curve: str,
    public_key: bytes | str,
    signature: bytes,
    message: bytes | None = None,
    *,
    digest: bytes | None = None,
    tweak: bytes | None = None,
    scheme: str | None = None,
    path: Path | None = None,
    merkle_root: bytes | None = None,
) -> None:
    """Raise AdkgError unless the signature is valid. The key may be uncompressed.

    On secp256k1 it may also be an xpub, whose child at `path` has signed. For "taproot" it is the
    internal key, and the output has scripts if there is a `merkle_root`.

    `digest` and `tweak` are for ECDSA. Compute them yourself: whoever may choose either one can
    forge a signature from the public key alone. Nor may the key come with the signature.
    """
    request = Request.of(message, digest=digest, tweak=tweak, path=path, merkle_root=merkle_root)
    _verify(resolve_curve(curve), scheme, public_key, signature, request)


def verify_bbs(
    public_key: bytes,
    signature: bytes,
    messages: Sequence[bytes],
    *,
    header: bytes = b"",
    plus: bool = False,
) -> None:
    """Raise AdkgError unless the BBS signature, or with `plus` the BBS+ one, is valid."""
    request = Request.of(None, messages=messages, header=header, plus=plus)
    _verify(bbs.CURVE, bbs.SCHEME.name, public_key, signature, request)


def _verify(
    curve: str, scheme: str | None, public_key: bytes | str, signature: bytes, request: Request
) -> None:
    chosen = registry.find(curve, scheme, request)
    if isinstance(public_key, str):
        require_curve(curve)
        root = ExtendedKey.from_text(public_key)
        public_key = root.public_key
        request = request.derived_from(lambda: root)
    elif "path" in request.options:
        raise UsageError(
            Option("path"), " needs the key's ", Option("xpub"), ". Give that instead."
        )
    public_key = chosen.read_key(curve, public_key)
    try:
        chosen.verify(curve, public_key, signature, request)
    except InvalidData as error:
        advice = "Check the curve, the public key and the exact bytes of the message."
        if "path" in chosen.options:
            advice += (
                f" It was checked as {chosen.title}: the scheme, path and Merkle root must be the "
                "signers'. One of BIP 340 or Taproot has 64 bytes, with no sighash byte."
            )
        raise AdkgError(f"the signature is not valid: {error}. {advice}") from None
