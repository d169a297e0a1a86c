"""A key's folder across refreshes and reshares.

Epoch 0 lies in the folder itself, and each later one in `epoch-E` within it. Nothing ever moves: a
new epoch appears whole, and retiring from its ceremony makes it the current one. Only then are the
earlier shares erased, so at every moment the current epoch has its share. Their records stay.
"""

import re
from collections.abc import Iterable
from itertools import dropwhile, takewhile
from pathlib import Path

from adkg.ceremony import files
from adkg.ceremony.record import Record
from adkg.errors import AdkgError, UsageError
from adkg.home import damage

_FOLDER_NAME = re.compile("epoch-([1-9][0-9]{0,9})")


def folder_of(key_folder: Path, epoch: int) -> Path:
    return key_folder / f"epoch-{epoch}" if epoch else key_folder


def has_record(folder: Path) -> bool:
    return (folder / "record.json").exists()


def has_share(folder: Path) -> bool:
    return (folder / "share.json").exists()


def has_retired(folder: Path) -> bool:
    """Whether this member has retired from the ceremony that made this epoch."""
    return (folder / "farewell.json").exists() or has_erased_earlier(folder)


def has_erased_earlier(folder: Path) -> bool:
    """Whether only records are left of the epochs before this one, and there are such epochs.

    Nothing but retirement does that, so it shows even if the farewell is lost. The loss of an old
    share does not pass for it, since that leaves the outcome.
    """
    if not (folder.is_dir() and _FOLDER_NAME.fullmatch(folder.name)):
        return False
    if (folder.parent.parent / "identity.json").exists():
        return False  # It is a key that is named like an epoch.
    earlier = list(takewhile(lambda other: other != folder, stored(folder.parent).values()))
    remains = (has_share(other) or (other / "outcome.bin").exists() for other in earlier)
    return bool(earlier) and not any(remains)


def stored(key_folder: Path) -> dict[int, Path]:
    """The folders of the epochs that are here, the oldest first. There is always one."""
    matches = (_FOLDER_NAME.fullmatch(entry.name) for entry in key_folder.glob("epoch-*"))
    numbers = sorted(int(match[1]) for match in matches if match)
    # A member that joined in a reshare has no epoch 0.
    if has_record(key_folder) or has_share(key_folder) or not numbers:
        numbers.insert(0, 0)
    return {epoch: folder_of(key_folder, epoch) for epoch in numbers}


def current(key_folder: Path) -> int:
    """The epoch in use: the last from whose ceremony this member has retired, or else the first."""
    folders = stored(key_folder)
    retired = [epoch for epoch, folder in folders.items() if has_retired(folder)]
    return max(retired, default=min(folders))


def is_pending(folder: Path) -> bool:
    """Whether this member has yet to retire from a stored epoch E >= 1, or from a later one."""
    folders = stored(folder.parent).values()
    onwards = dropwhile(lambda other: other != folder, folders)
    return not any(map(has_retired, onwards))


def read_record(folder: Path) -> Record:
    """Of a set, that of its first key."""
    path = folder / "record.json"
    try:
        return Record.load(path).key(1)  # An operator may have put a whole set's here.
    except files.Unreadable:
        raise
    except AdkgError:
        raise UsageError(
            f"{path}: the file is damaged: {damage.describe(path)}. Any member of that epoch has "
            f"a copy. {damage.ASK_STATUS}"
        ) from None


def require_records(key_folder: Path, numbers: Iterable[int]) -> None:
    """Raise if one of these epochs is here, but its record cannot say whose it is."""
    for number in numbers:
        folder = folder_of(key_folder, number)
        if has_share(folder) or (folder / "outcome.bin").exists():
            read_record(folder)


def fingerprint_in(folder: Path) -> str | None:
    """The ceremony that made this epoch, or None if its record is missing or unreadable."""
    try:
        return files.load_long(folder / "record.json", "record").hex("fingerprint").hex()
    except UsageError:
        return None
