"""The chain codes of a home's keys. They go by the public key, and so outlast its epochs.

chain-codes/KEY.secret   the chain code, sealed
chain-codes/KEY.json     the identities of the members who are known to have it
"""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from adkg.ceremony import files
from adkg.ceremony.sizes import IDENTITY_KEY_SIZE
from adkg.crypto import Secret, digest
from adkg.errors import UsageError, WrongPassphrase
from adkg.home import damage, storage
from adkg.home.home import Home

FOLDER = "chain-codes"

TOSS_AGAIN = (
    "Nothing is lost: delete it and run `adkg xpub`, while k - 1 other members run "
    "`adkg xpub --offer`."
)


def read(home: Home, public_key: bytes) -> bytes | None:
    """It is no part of the secret key, and whoever is given the xpub has it."""
    path = _path(home, public_key)
    if not os.path.lexists(path):
        return None
    home.unlock()
    try:
        return home.read_secret(path, _context(public_key)).reveal()
    except (files.Unreadable, WrongPassphrase):
        raise
    except UsageError:
        raise UsageError(
            f"{path}: the file is damaged: {damage.describe(path)}. {TOSS_AGAIN}"
        ) from None


def write(home: Home, public_key: bytes, chain_code: Secret) -> None:
    storage.make_folder(home.path / FOLDER)
    home.write_secret(_path(home, public_key), _context(public_key), chain_code)


def read_holders(home: Home, public_key: bytes) -> set[bytes]:
    """The file only saves a wait, so a damaged one counts as empty."""
    with suppress(UsageError):
        fields = files.load(_path(home, public_key).with_suffix(".json"), "chain-code-holders")
        listed = fields.items("members")
        return {files.parse_hex(key, IDENTITY_KEY_SIZE, fields.place) for key in listed}
    return set()


def write_holders(home: Home, public_key: bytes, holders: set[bytes]) -> None:
    text = files.to_json("chain-code-holders", {"members": sorted(key.hex() for key in holders)})
    with suppress(storage.StorageError):
        storage.write(_path(home, public_key).with_suffix(".json"), text)


def stored(home: Path) -> Iterator[tuple[Path, bytes]]:
    """Each sealed file, and its context."""
    for path in sorted(home.glob(f"{FOLDER}/[!.]*.secret")):
        with suppress(ValueError):  # Under any other name it is a copy.
            public_key = bytes.fromhex(path.stem)
            yield path, _context(public_key)


def _path(home: Home, public_key: bytes) -> Path:
    return home.path / FOLDER / f"{public_key.hex()}.secret"


def _context(public_key: bytes) -> bytes:
    return digest("chain-code", public_key)
