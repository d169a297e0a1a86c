"""A home's keys, checked before they are shown or used."""

from pathlib import Path
from typing import Any

from adkg.ceremony.key import Key
from adkg.ceremony.record import Record
from adkg.errors import AdkgError, UsageError
from adkg.home import epochs
from adkg.home.home import Home, key_number
from adkg.home.identity import damaged
from adkg.home.inspection import Flaw, inspect
from adkg.home.pool import PoolFolder, emptied_pools, pools_in


def checked_key(home: Home, name: str | None) -> Key:
    """A key that is fit to be shown: damage on disk must not pass for another public key."""
    key = home.key(name)
    _check_contents(key.record)
    return key


def checked_record(
    home: Home, name: str | None, epoch: int | None = None, *, one_key: bool = False
) -> Record:
    """A record, which may also be of an earlier epoch, or of a key that has passed to others.

    Unless it must be of `one_key`, a set's name gives that of the whole set.
    """
    folder = home.epoch_folder(name, epoch)
    if one_key:
        home.require_one_key(name, epochs.read_record(folder))
    record = home.record(name, epoch)
    if record.epoch == 0:
        home.key_in(folder)  # Only a member stores a new key, and this raises for any other home.
    _check_contents(record.key(record.number))  # Its signatures cover all the rest of a set.
    return record


def describe_keys(home: Home, flaws: list[Flaw] | None = None) -> list[dict[str, Any]]:
    """The `keys` of `adkg status`. The index is None for a key that has passed to others."""
    by_file = {flaw.file: flaw for flaw in (inspect(home) if flaws is None else flaws)}
    described = []
    for name in home.key_names():
        try:
            described.append(_describe(home, name, by_file))
        except AdkgError as error:  # One damaged key must not hide the rest.
            described.append({"name": name, "error": error.for_command_line()})
    return described


def _describe(home: Home, name: str, flaws: dict[str, Flaw]) -> dict[str, Any]:
    epoch = epochs.current(home.key_folder(name))
    folder = home.epoch_folder(name, epoch)
    for needed in ("record.json", "share.json", "keys.bin", "shares.bin"):
        if flaw := flaws.get(str(folder / needed)):
            raise UsageError(flaw)
    record = checked_record(home, f"{name}/1", epoch)
    index = home.key_in(folder).index if home.is_seated(record) else None
    return {
        "name": name,
        "index": index,
        "curve": record.curve,
        "count": record.count,
        "n": record.n,
        "faults": record.faults,
        "threshold": record.threshold,
        "epoch": record.epoch,
        "test": record.test,
        "fingerprint": record.fingerprint,
        "public_key": record.public_key.hex(),
        "confirmed": record.signers,
        "unconfirmed": [j for j in range(1, record.n + 1) if j not in record.signatures],
        "presignatures": sum(pool.count() for pool in pools_in(folder)),
        **record.describe_use(),
    }


def _check_contents(record: Record) -> None:
    try:
        record.verify_contents()
    except AdkgError:
        cause = "its key, public shares and signatures do not fit together."
        raise damaged(Path(record.place), cause) from None


def discard_pools(home: Home, name: str | None) -> int:
    """Of every key, unless one is named. Returns how many presignatures were still good."""
    if name is None:
        keys = (epochs.stored(home.key_folder(key)) for key in home.key_names())
        folders = [folder for stored in keys for folder in stored.values()]
    elif (number := key_number(name)) is not None:
        home.record(name)  # It raises unless there is such a key.
        with PoolFolder(home.epoch_folder(name), number).emptied() as erased:
            return erased
    else:
        folders = [home.epoch_folder(name)]
    count = 0
    for folder in folders:
        with emptied_pools(folder) as erased:
            count += erased
    return count
