"""BLS signatures: in a session, or from partials with no network."""

from functools import partial
from hashlib import sha256

from adkg.ceremony.record import Record
from adkg.crypto import verify_bls
from adkg.errors import UsageError
from adkg.protocols.signing import bls
from adkg.protocols.signing.signer import Signer
from adkg.schemes import keystore, limits
from adkg.schemes.partials import Combined, Holding, Partial, Pile, PublicSide, combine_pile
from adkg.schemes.scheme import Request, Scheme, Signing, sid_of_message
from adkg.schemes.uses import require_signable


def partial_sign(key: Holding, message: bytes) -> Partial:
    """This member's share of a BLS signature. A beacon's key takes only a due `DrandRound`."""
    _require_curve(key.record)
    if isinstance(key.record, Record):  # A key from an AMT key generation has no use.
        require_signable(key.record, SCHEME.name, message)
    limits.require_size("message", message)
    value = key.record.shared_key().bls_sign(key.secret_share(), message)
    return Partial.of(key, "signature", sha256(message).digest(), value)


def combine(record: PublicSide, partials: Pile, message: bytes) -> Combined:
    """The BLS signature, if k of the partials are good. It has been verified."""
    _require_curve(record)
    limits.require_size("message", message)
    key = record.shared_key()
    signature, rejected = combine_pile(
        record,
        partials,
        kind="signature",
        subject=sha256(message).digest(),
        combine=partial(key.bls_combine, message),
        find_bad=partial(key.find_bad_partials, message),
    )
    return Combined(signature, rejected)


def _require_curve(record: PublicSide) -> None:
    if record.curve not in SCHEME.curves:
        raise UsageError(
            f"this key is on {record.curve}, and only BLS keys sign by partials. Its members sign "
            "together, with `adkg sign`."
        )


def _prepare(signer: Signer, request: Request) -> Signing:
    message = request.whole_message()
    return Signing(
        sid=sid_of_message(signer, SCHEME.name, message),
        program=lambda node: bls.sign(node, signer, message),
        needed=signer.committee.k,
    )


def _verify(curve: str, public_key: bytes, signature: bytes, request: Request) -> None:
    verify_bls(curve, public_key, request.whole_message(), signature)


SCHEME: Scheme = Scheme(
    name="bls",
    title="BLS",
    curves=("bls12-381", "bls12-381-g2"),
    prepare=_prepare,
    verify=_verify,
    exports=[keystore.EXPORT],
)
