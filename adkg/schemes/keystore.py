"""A BLS share as an EIP-2335 keystore."""

import json
import os
import unicodedata
import uuid

from adkg.ceremony.key import Key
from adkg.errors import Option, UsageError
from adkg.home.passphrase_text import require_text
from adkg.schemes.scheme import Export, ExportRequest

_SALT_SIZE = 32
_IV_SIZE = 16
_SCRYPT_COSTS = {"dklen": 32, "n": 2**18, "r": 8, "p": 1}
_PATH = "m/12381/3600/0/0/0"
"""A share has no derivation path, but ethstaker-deposit refuses the empty one of EIP-2335."""


def export_keystore(key: Key, password: str) -> dict[str, object]:
    """This member's share as an EIP-2335 keystore, whose `pubkey` is the public share."""
    record = key.record
    EXPORT.require_curve(record)
    salt = os.urandom(_SALT_SIZE)
    iv = os.urandom(_IV_SIZE)
    encoded = _encode(password)
    if not encoded:
        raise UsageError(Option("password"), ": a keystore needs a password. Give one.")
    key.warn_of_export()
    ciphertext, checksum = key.secret_share().keystore(encoded, salt, iv)
    costs = _SCRYPT_COSTS | {"salt": salt.hex()}
    cipher = {"function": "aes-128-ctr", "params": {"iv": iv.hex()}, "message": ciphertext.hex()}
    return {
        "crypto": {
            "kdf": {"function": "scrypt", "params": costs, "message": ""},
            "checksum": {"function": "sha256", "params": {}, "message": checksum.hex()},
            "cipher": cipher,
        },
        "description": (
            f"adkg share {key.index}; {record.threshold} of {record.n} sign for "
            f"{record.public_key.hex()}; points: {record.domain}"
        ),
        "pubkey": record.public_shares[key.index - 1].hex(),
        "path": _PATH,
        "uuid": str(uuid.uuid4()),
        "version": 4,
    }


def _encode(password: str) -> bytes:
    """As the EIP prescribes: in NFKD, and without control codes."""
    require_text(password.replace("\0", ""), "the keystore's password")
    normal = unicodedata.normalize("NFKD", password)
    printable = "".join(c for c in normal if unicodedata.category(c) != "Cc")
    return printable.encode()


def _write(request: ExportRequest) -> str:
    key = request.open_key()
    EXPORT.require_curve(key.record)
    if not request.secret:
        raise UsageError(
            "a keystore holds the share, encrypted. Add ", Option("secret"), " to export it."
        )
    password = request.ask_password()
    if not _encode(password):
        raise UsageError(
            "a keystore needs a password, and none was given. Give one with ",
            Option("keystore_passphrase_file"),
            " or $ADKG_KEYSTORE_PASSPHRASE.",
        )
    return json.dumps(export_keystore(key, password), indent=2) + "\n"


EXPORT: Export = Export(name="eip2335", curves=("bls12-381",), write=_write)
