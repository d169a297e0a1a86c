"""A public key as OpenSSL reads it."""

import base64
import textwrap

from adkg.ceremony.record import Record
from adkg.errors import Option, UsageError
from adkg.schemes.scheme import Export, ExportRequest

_LINE_LENGTH = 64

_DER_PREFIXES = {
    "ed25519": "302a300506032b6570032100",
    "secp256k1": "3036301006072a8648ce3d020106052b8104000a032200",
}
"""A SubjectPublicKeyInfo up to the key: RFC 8410, and RFC 5480 with a compressed point."""


def export_pem(record: Record) -> str:
    """The public key, as OpenSSL reads it."""
    EXPORT.require_curve(record)
    record.require_one_key()
    der = bytes.fromhex(_DER_PREFIXES[record.curve]) + record.public_key
    lines = textwrap.wrap(base64.b64encode(der).decode(), _LINE_LENGTH)
    return "\n".join(["-----BEGIN PUBLIC KEY-----", *lines, "-----END PUBLIC KEY-----", ""])


def _write(request: ExportRequest) -> str:
    if request.secret:
        raise UsageError(
            "the pem format holds no share. Drop ", Option("secret"), ", or ", Option("format"), "."
        )
    return export_pem(request.record)


EXPORT: Export = Export(name="pem", curves=_DER_PREFIXES, write=_write)
