"""The two files that a key set adds to its epoch's folder. Each has entries of one size, so using
one key reads only that key's.

keys.bin     each key's points, and its path to the root that the members have signed
shares.bin   each key's share, under the secret that share.json has in place of a share

record.json is that of the first key.
"""

from hashlib import sha256
from pathlib import Path

from adkg.ceremony import files
from adkg.ceremony.points import Position
from adkg.ceremony.record import Record
from adkg.ceremony.sizes import DIGEST_SIZE
from adkg.ceremony.terms import Terms
from adkg.crypto import InvalidData, Secret, ShareSet
from adkg.errors import Option, UsageError
from adkg.home import damage, storage
from adkg.protocols.dkg.key_table import KeyTable

_KEYS_MAGIC = b"adkg-keys\x00\x01"
_SHARES_MAGIC = b"adkg-shares\x00\x01"
_SHARES_START = len(_SHARES_MAGIC) + DIGEST_SIZE

COPY_KEYS = (
    "Every member of that epoch has the same file: copy one here, or restore it from a backup."
)


def keys_path(folder: Path) -> Path:
    return folder / "keys.bin"


def shares_path(folder: Path) -> Path:
    return folder / "shares.bin"


def write_keys(folder: Path, table: KeyTable) -> None:
    storage.write(keys_path(folder), _encode_keys(table))


def read_key(folder: Path, first: Record, number: int) -> Record:
    if not 1 <= number <= first.count:
        has = f"a set of keys 1 to {first.count}" if first.count > 1 else "one key, and no set"
        raise UsageError(
            f"{folder}: there is no key {number}, since this is {has}. Correct ", Option("key"), "."
        )
    if number == 1:
        return first
    row_size, entry_size = _sizes(first)
    entry = _read(keys_path(folder), len(_KEYS_MAGIC) + (number - 1) * entry_size, entry_size)
    if len(entry) == entry_size:
        record = first.at(Position(number, entry[row_size:]), entry[:row_size])
        if record.digest() == first.digest():
            return record
    raise _damaged(keys_path(folder), COPY_KEYS)


def read_whole(folder: Path, first: Record) -> Record:
    """The record of the whole set, or of a lone key."""
    if first.count == 1:
        return first
    row_size, entry_size = _sizes(first)
    size = len(_KEYS_MAGIC) + first.count * entry_size
    data = _read(keys_path(folder), 0, size + 1)
    if len(data) == size:
        rows = (
            data[start : start + row_size] for start in range(len(_KEYS_MAGIC), size, entry_size)
        )
        table = KeyTable(b"".join(rows), first.curve, first.n)
        whole = first.with_table(table)
        if whole.digest() == first.digest() and data == _encode_keys(table):
            return whole
    raise _damaged(keys_path(folder), COPY_KEYS)


def write_shares(folder: Path, terms: Terms, shares: ShareSet, key: Secret) -> None:
    sealed = shares.seal(key)
    storage.write(shares_path(folder), _shares_head(terms, sealed) + sealed)


def read_share(folder: Path, number: int, key: Secret) -> Secret:
    start = _SHARES_START + (number - 1) * ShareSet.SEALED_SIZE
    sealed = _read(shares_path(folder), start, ShareSet.SEALED_SIZE)
    try:
        return ShareSet.unseal_share(key, number, sealed)
    except InvalidData:
        raise _does_not_open(folder) from None


def read_shares(folder: Path, terms: Terms, key: Secret) -> ShareSet:
    try:
        return ShareSet.unseal(key, read_sealed_shares(folder, terms))
    except InvalidData:
        raise _does_not_open(folder) from None


def read_sealed_shares(folder: Path, terms: Terms) -> bytes:
    """All that can be known of them without the passphrase."""
    size = terms.count * ShareSet.SEALED_SIZE
    data = _read(shares_path(folder), 0, _SHARES_START + size + 1)
    sealed = data[_SHARES_START:]
    if len(sealed) != size or not data.startswith(_shares_head(terms, sealed)):
        raise _damaged(shares_path(folder), damage.ASK_STATUS)
    return sealed


def has_lost_share(folder: Path, terms: Terms) -> bool:
    """Whether this member's share, or those of its set, are missing or damaged."""
    if damage.fault_of(folder / "share.json", damage.read_sealed):
        return True
    return terms.count > 1 and bool(
        damage.fault_of(shares_path(folder), lambda _: read_sealed_shares(folder, terms))
    )


def _shares_head(terms: Terms, sealed: bytes) -> bytes:
    """It names the ceremony, so that another epoch's file shows without the passphrase."""
    return _SHARES_MAGIC + sha256(terms.sid() + sealed).digest()


def _does_not_open(folder: Path) -> UsageError:
    return UsageError(
        f"{shares_path(folder)}: share.json does not open it, so it is damaged, or of another "
        "epoch or member. Restore both files from one backup of this epoch. Without one, a reshare "
        "gives this member new shares."
    )


def _encode_keys(table: KeyTable) -> bytes:
    return b"".join([_KEYS_MAGIC, *(table.row(b) + table.path(b) for b in table.numbers)])


def _sizes(record: Record) -> tuple[int, int]:
    """Of a key's points, and of its whole entry."""
    row_size = sum(map(len, record.points))
    return row_size, row_size + len(record.position.path)


def _read(path: Path, start: int, size: int) -> bytes:
    """Fewer bytes if the file is short, and none if it is missing."""
    try:
        with path.open("rb") as file:
            file.seek(start)
            return file.read(size)
    except PermissionError:
        raise files.Unreadable(
            f"{path}: this user may not read it. Correct its permissions, or run as its owner."
        ) from None
    except (FileNotFoundError, IsADirectoryError):
        return b""


def _damaged(path: Path, remedy: str) -> UsageError:
    return UsageError(f"{path}: the file is damaged: {damage.describe(path)}. {remedy}")
