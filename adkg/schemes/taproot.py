"""BIP 340 signatures by FROST: under the key itself, or under its Taproot output key."""

from dataclasses import replace
from functools import partial

from adkg.crypto import digest, verify_frost
from adkg.errors import Option, UsageError
from adkg.protocols.runtime.message import DIGEST_SIZE, SCALAR_SIZE
from adkg.protocols.signing import frost
from adkg.protocols.signing.signer import Signer
from adkg.schemes import secp256k1
from adkg.schemes.bip341 import NO_SCRIPTS, TweakedKey
from adkg.schemes.frost import TAPROOT_EXPORT
from adkg.schemes.public_keys import compressed_key
from adkg.schemes.scheme import Request, Scheme, Signing


def _signing_key(public_key: bytes, request: Request, *, is_output: bool) -> TweakedKey:
    """Rules P.1 to P.3."""
    key = TweakedKey(public_key).plus(int.from_bytes(request.options.get("tweak", b"")))
    if is_output:
        key = key.output_key(_merkle_root(request))
    return key.with_even_y()


def _merkle_root(request: Request) -> bytes:
    root = request.options.get("merkle_root")
    if root is None:
        return NO_SCRIPTS
    if isinstance(root, str):
        raise UsageError(Option("merkle_root"), " is text. Give bytes, as from bytes.fromhex.")
    if len(root) != DIGEST_SIZE:
        raise UsageError(
            Option("merkle_root"),
            f": it has {len(root)} bytes, not {DIGEST_SIZE}. Correct it, or leave it out if the "
            "output has no scripts.",
        )
    return bytes(root)


def _prepare(signer: Signer, request: Request, *, is_output: bool) -> Signing:
    message = request.whole_message()
    key = _signing_key(signer.public_key, request, is_output=is_output)
    shared_key = signer.key.tweaked(key.is_negated, secp256k1.encode(key.offset))
    tweaked = replace(signer, public_key=key.point, key=shared_key)
    name = (TAPROOT if is_output else BIP340).name
    return Signing(
        # The point stands for the path and the Merkle root.
        sid=digest("signing", signer.key_name, name, message, key.point),
        program=lambda node: frost.sign(node, tweaked, message),
        needed=signer.committee.k,
    )


def _verify(
    curve: str, public_key: bytes, signature: bytes, request: Request, *, is_output: bool
) -> None:
    key = _signing_key(public_key, request, is_output=is_output)
    verify_frost(curve, key.point, request.whole_message(), signature)


def _read_key(curve: str, public_key: bytes) -> bytes:
    is_x_only = len(public_key) == SCALAR_SIZE
    return secp256k1.EVEN_Y + public_key if is_x_only else compressed_key(curve, public_key)


BIP340: Scheme = Scheme(
    name="bip340",
    title="BIP 340",
    curves=(secp256k1.CURVE,),
    prepare=partial(_prepare, is_output=False),
    verify=partial(_verify, is_output=False),
    read_key=_read_key,
    options=("path",),
    exports=[TAPROOT_EXPORT],
)

TAPROOT: Scheme = replace(
    BIP340,
    name="taproot",
    title="Taproot",
    prepare=partial(_prepare, is_output=True),
    verify=partial(_verify, is_output=True),
    options=("path", "merkle_root"),
)
