"""Schnorr signatures by FROST (RFC 9591), and keys in the format of the frost crates."""

import json
from functools import partial

from adkg.ceremony.key import Key
from adkg.crypto import CURVES, verify_frost
from adkg.protocols.runtime.message import SCALAR_SIZE
from adkg.protocols.signing import frost
from adkg.protocols.signing.signer import Signer
from adkg.schemes import pem, ssh
from adkg.schemes.scheme import Export, ExportRequest, Request, Scheme, Signing, sid_of_message

_CIPHERSUITES = {
    "ristretto255": "FROST-RISTRETTO255-SHA512-v1",
    "ed25519": "FROST-ED25519-SHA512-v1",
    "secp256k1": "FROST-secp256k1-SHA256-v1",
}
_TAPROOT_CIPHERSUITE = "FROST-secp256k1-SHA256-TR-v1"


def export_frost(key: Key, *, secret: bool = False, taproot: bool = False) -> dict[str, object]:
    """The frost crates' PublicKeyPackage or, with `secret`, this member's KeyPackage.

    On secp256k1 it is for RFC 9591's ciphersuite, whose signatures are not BIP 340. With `taproot`
    it is for the frost-secp256k1-tr crate, and has had no tweak.
    """
    record = key.record
    (TAPROOT_EXPORT if taproot else _EXPORT).require_curve(record)

    def identifier(index: int) -> str:
        return index.to_bytes(SCALAR_SIZE, CURVES[record.curve].byte_order).hex()

    header = {
        "version": 0,
        "ciphersuite": _TAPROOT_CIPHERSUITE if taproot else _CIPHERSUITES[record.curve],
    }
    if not secret:
        # It has no `min_signers`: version 2 of the crates refuses that, and version 3 does without.
        shares = {identifier(j): share.hex() for j, share in enumerate(record.public_shares, 1)}
        return {
            "header": header,
            "verifying_shares": shares,
            "verifying_key": record.public_key.hex(),
        }
    return {
        "header": header,
        "identifier": identifier(key.index),
        "signing_share": key.secret_share().reveal().hex(),
        "verifying_share": record.public_shares[key.index - 1].hex(),
        "verifying_key": record.public_key.hex(),
        "min_signers": record.threshold,
    }


def _write(request: ExportRequest, *, taproot: bool = False) -> str:
    package = export_frost(request.open_key(), secret=request.secret, taproot=taproot)
    return json.dumps(package, indent=2) + "\n"


def _prepare(signer: Signer, request: Request) -> Signing:
    message = request.whole_message()
    return Signing(
        sid=sid_of_message(signer, SCHEME.name, message),
        program=lambda node: frost.sign(node, signer, message),
        needed=signer.committee.k,
    )


def _verify(curve: str, public_key: bytes, signature: bytes, request: Request) -> None:
    verify_frost(curve, public_key, request.whole_message(), signature)


_NOT_BIP_340 = (
    "this is for RFC 9591's FROST(secp256k1, SHA-256), as in the frost-secp256k1 crate. Its "
    "signatures are not BIP 340, so Bitcoin's Taproot and Nostr reject them. For those, use "
    "--format frost-tr."
)
_UNTWEAKED = (
    "the key has had no Taproot tweak, unlike one from the frost-secp256k1-tr crate's own DKG. To "
    "spend from its address, use the crate's sign_with_tweak and aggregate_with_tweak."
)

TAPROOT_EXPORT: Export = Export(
    name="frost-tr",
    curves=("secp256k1",),
    write=partial(_write, taproot=True),
    notes={"secp256k1": _UNTWEAKED},
)

_EXPORT: Export = Export(
    name="frost", curves=_CIPHERSUITES, write=_write, notes={"secp256k1": _NOT_BIP_340}
)

SCHEME: Scheme = Scheme(
    name="frost",
    title="FROST",
    curves=("ristretto255", "ed25519"),
    prepare=_prepare,
    verify=_verify,
    exports=[_EXPORT, pem.EXPORT, ssh.EXPORT],
)
