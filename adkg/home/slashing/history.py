"""What this member has signed for one set of validators, in `slashing/FINGERPRINT/`.

The fingerprint is of the ceremony that made the present committee: the first one, or the latest
reshare. So a refresh keeps the history, and a reshare finds none.
"""

import asyncio
import logging
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

from msgspec import json

from adkg.ceremony.beacon import time_in_words
from adkg.ceremony.eth_networks import EPOCH_SLOTS, EthNetwork
from adkg.ceremony.record import Record
from adkg.errors import UsageError
from adkg.home import epochs, storage
from adkg.home.slashing.marks import Marks
from adkg.home.slashing.witness import WitnessedDatabase
from adkg.protocols.runtime.committee import REFRESH

log = logging.getLogger("adkg")

FILE = "history.sqlite"

_SCHEMA = "CREATE TABLE IF NOT EXISTS marks (public_key BLOB PRIMARY KEY, marks TEXT NOT NULL)"
_STORE = "INSERT OR REPLACE INTO marks VALUES (?, ?)"
_EVERY_KEY = b""


def folder_for(home: Path, fingerprint: str) -> Path:
    return home / "slashing" / fingerprint


def folder_of(home: Path, name: str, record: Record) -> Path:
    while record.terms.operation == REFRESH:
        earlier = epochs.folder_of(home / "keys" / name, record.epoch - 1)
        if not epochs.has_record(earlier):
            break  # Then no history is found, which is safe.
        record = epochs.read_record(earlier)
    return folder_for(home, record.fingerprint)


class History:
    """One process has it open at a time."""

    def __init__(self, folder: Path, network: EthNetwork, now: float | None) -> None:
        """`now` is None for keys that are yet to be made, and so have signed nothing."""
        busy = UsageError(f"{folder}: the slashing history is in use. Stop `adkg serve` first.")
        storage.make_folder(folder)
        with ExitStack() as stack:
            stack.enter_context(storage.locked(folder / "lock", busy))
            self._database = database = WitnessedDatabase(folder / FILE, _SCHEMA)
            stack.callback(database.shut)
            rows = database.read("SELECT public_key, marks FROM marks")
            self._marks = {key: json.decode(text, type=Marks) for key, text in rows}
            self.floor = self._marks.pop(_EVERY_KEY, Marks())
            """What every key must be taken to have signed."""
            if now is None and not database.is_new:
                self._stack = stack.pop_all()
                return
            if now is not None and not database.is_original:
                self.floor = self.floor.merged(Marks.furthest(network.slot_at(now)))
                _warn_of_wait(folder, network, self.floor, is_new=database.is_new)
            database.commit([(_STORE, _row(_EVERY_KEY, self.floor))])
            self._stack = stack.pop_all()

    def marks(self, public_key: bytes) -> Marks:
        return self._marks.get(public_key, self.floor).merged(self.floor)

    def record(self, public_key: bytes, marks: Marks) -> asyncio.Future[None]:
        """They count at once, and are on disk when this is done. It fails with StorageError."""
        self._marks[public_key] = marks
        return self._database.write(_STORE, _row(public_key, marks))

    def merge(self, imported: Mapping[bytes, Marks]) -> None:
        """All or none, and durably."""
        merged = {key: self.marks(key).merged(marks) for key, marks in imported.items()}
        self._database.commit([(_STORE, _row(key, marks)) for key, marks in merged.items()])
        self._marks |= merged

    async def flush(self) -> None:
        await self._database.flush()

    def close(self) -> None:
        self._stack.close()


def _row(public_key: bytes, marks: Marks) -> tuple[bytes, str]:
    """As JSON, since SQLite's integers end at 2^63."""
    return public_key, json.encode(marks).decode()


def _warn_of_wait(folder: Path, network: EthNetwork, floor: Marks, *, is_new: bool) -> None:
    cause = "has been restored, moved or changed"
    if is_new:
        cause = "is missing, as it always is after a reshare"
    blocks = time_in_words(network.time_of(floor.slot + 1))
    attestations = time_in_words(network.time_of((floor.target + 1) * EPOCH_SLOTS))
    log.warning(
        f"{folder}: the slashing history {cause}. To be safe, this member signs only the blocks "
        f"from {blocks} on, and the attestations from {attestations} on."
    )
