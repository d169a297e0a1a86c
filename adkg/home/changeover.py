"""What is in a home only while its passphrase changes. passphrase.py gives the order of the steps.

old-key.json   the old storage key, sealed under the new one
.NAME.old      a second name for a file that is being replaced, by which it is then shredded
"""

import errno
import logging
import os
from contextlib import suppress
from pathlib import Path

from adkg.ceremony import files
from adkg.crypto import InvalidData, Secret
from adkg.errors import UsageError
from adkg.home import epochs, storage

log = logging.getLogger("adkg")

_CONTEXT = b"old storage key"
_CANNOT_LINK = (errno.EPERM, errno.ENOTSUP, errno.EOPNOTSUPP)


def old_key_path(home: Path) -> Path:
    return home / "old-key.json"


def write_old_key(home: Path, *, old: Secret, new: Secret) -> None:
    sealed = new.seal(_CONTEXT, old)
    storage.write(old_key_path(home), files.to_json("secret", {"sealed": sealed.hex()}))


def read_old_key(home: Path, storage_key: Secret) -> Secret | None:
    """None also if the change ended before the new key counted, or while this file was shredded."""
    with suppress(UsageError, InvalidData):
        return storage_key.unseal(_CONTEXT, files.load(old_key_path(home), "secret").hex("sealed"))
    return None


def replace(path: Path, text: str) -> None:
    """Replace a sealed file whole, and shred what it was. A symbolic link stays one."""
    path = path.resolve()
    with storage.reporting(path):
        try:
            os.link(path, _second_name(path))
        except OSError as error:
            if error.errno not in _CANNOT_LINK:
                raise
            log.warning(f"{path}: its old contents cannot be overwritten here, only removed.")
    storage.write(path, text)
    _shred_replaced(path)


def tidy(home: Path) -> None:
    """Shred what an interrupted `replace` has left, so that no copy outlasts its secret."""
    if not os.path.lexists(old_key_path(home)):
        return
    key_folders = (folder for folder in home.glob("keys/[!.]*") if folder.is_dir())
    shares = (
        folder / "share.json" for key in key_folders for folder in epochs.stored(key).values()
    )
    for name in (home / "identity.json", *home.glob("*/*.secret"), *shares):
        path = name.resolve()
        if os.path.lexists(draft := storage.draft_of(path)):
            storage.shred(draft)
        _shred_replaced(path)


def _shred_replaced(path: Path) -> None:
    replaced = _second_name(path)
    with storage.reporting(path), suppress(FileNotFoundError):
        if replaced.stat().st_nlink > 1:
            storage.remove(replaced)  # It is still the file in use, or it is part of a backup.
        else:
            storage.sync_folder(path.parent)  # Else a power cut could bring it back, as zeros.
            storage.shred(replaced)


def _second_name(path: Path) -> Path:
    return path.with_name(f".{path.name}.old")
