"""The signatures of a set's deposits, and who else is known to have them. They are public."""

from pathlib import Path
from typing import NamedTuple

from adkg.ceremony import files
from adkg.ceremony.record import Record
from adkg.ceremony.sizes import DIGEST_SIZE
from adkg.crypto import digest
from adkg.errors import UsageError
from adkg.home import storage

SIGNATURE_SIZE = 96
_IDENTITY_SIZE = 32


class Deposits(NamedTuple):
    signatures: bytes
    holders: frozenset[bytes]
    """Identity keys."""

    def signature(self, number: int) -> bytes:
        return self.signatures[(number - 1) * SIGNATURE_SIZE : number * SIGNATURE_SIZE]

    def are_with_all(self, record: Record) -> bool:
        return self.holders.issuperset(record.terms.committee().participants.values())


def path_in(key_folder: Path) -> Path:
    return key_folder / "deposits.json"


def read(key_folder: Path, first: Record) -> Deposits | None:
    """None if the file is missing or damaged. A run of the ceremony then gets them again."""
    try:
        fields = files.load_long(path_in(key_folder), "deposits")
        signatures = fields.hex("signatures", first.count * SIGNATURE_SIZE)
        holders = (
            files.parse_hex(key, _IDENTITY_SIZE, "holder") for key in fields.items("holders")
        )
        if fields.hex("checksum", DIGEST_SIZE) == _checksum(first, signatures):
            return Deposits(signatures, frozenset(holders))
    except files.Unreadable:
        raise
    except UsageError:
        pass
    return None


def write(key_folder: Path, first: Record, deposits: Deposits) -> None:
    values = {
        **({"count": first.count} if first.count > 1 else {}),
        "holders": sorted(key.hex() for key in deposits.holders),
        "checksum": _checksum(first, deposits.signatures).hex(),
        "signatures": deposits.signatures.hex(),
    }
    storage.write(path_in(key_folder), files.to_json("deposits", values))


def _checksum(first: Record, signatures: bytes) -> bytes:
    """A member that offered damaged ones would be blamed."""
    return digest("deposits", first.public_key, signatures)
