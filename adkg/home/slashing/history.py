"""What this member has signed for one set of validators, in `slashing/FINGERPRINT/`.

The fingerprint is of the ceremony that made the present committee: the first one, or the latest
reshare. So a refresh keeps the history, and a reshare begins another.
"""

import asyncio
import logging
from collections.abc import Mapping
from contextlib import ExitStack, closing
from pathlib import Path

from msgspec import Struct, convert, json
from msgspec.structs import replace

from adkg.ceremony.beacon import time_in_words
from adkg.ceremony.eth_networks import EPOCH_SLOTS, SLOT_SECONDS, EthNetwork
from adkg.ceremony.record import Record
from adkg.errors import UsageError
from adkg.home import epochs, storage
from adkg.home.database import Row, reporting
from adkg.home.slashing.marks import SLOTS_AHEAD, Marks
from adkg.home.slashing.witness import WitnessedDatabase
from adkg.protocols.runtime.committee import REFRESH

log = logging.getLogger("adkg")

FILE = "history.sqlite"

LONGEST_ABSENCE = SLOTS_AHEAD * SLOT_SECONDS
"""Seconds. A copy of the history waits longer than this before it signs."""
HEARTBEAT = 30.0

HELD = "its slashing history was restored or lost, and its operator has yet to resume it"

_SCHEMA = """
CREATE TABLE IF NOT EXISTS marks (public_key BLOB PRIMARY KEY, marks TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS standing (only INTEGER PRIMARY KEY, standing TEXT NOT NULL)
"""
_STORE = "INSERT OR REPLACE INTO marks VALUES (?, ?)"
_STORE_STANDING = "INSERT OR REPLACE INTO standing VALUES (0, ?)"
_EVERY_KEY = b""
_LONG_AGO = 0.0


class _Standing(Struct, frozen=True):
    served_at: float | None = None
    """When a service last had it open. None for new keys, which have signed nothing."""
    is_provisional: bool = False
    """Its ceremony has yet to store this member's shares."""
    is_held: bool = False


def folder_for(home: Path, fingerprint: str) -> Path:
    return home / "slashing" / fingerprint


def folder_of(home: Path, name: str, record: Record) -> Path:
    while record.terms.operation == REFRESH:
        record = epochs.read_record(epochs.folder_of(home / "keys" / name, record.epoch - 1))
    return folder_for(home, record.fingerprint)


def begin(folder: Path, network: EthNetwork, *, is_reshare: bool) -> None:
    """As the ceremony begins, so that a backup from before its end is known for one."""
    standing = _Standing(_LONG_AGO if is_reshare else None, is_provisional=True)
    History(folder, network, if_new=standing).close()


def confirm(folder: Path, network: EthNetwork) -> None:
    """As the ceremony stores the shares. Any that come otherwise may have signed elsewhere."""
    with closing(History(folder, network)) as history:
        history.confirm()


def _stored(database: WitnessedDatabase) -> tuple[dict[bytes, Marks], _Standing]:
    rows = database.read("SELECT public_key, marks FROM marks")
    standings = database.read("SELECT standing FROM standing") or [["{}"]]
    with reporting(database.place):
        texts = convert(rows, list[tuple[bytes, str]])
        marks = {key: json.decode(text, type=Marks) for key, text in texts}
        [[standing]] = convert(standings, tuple[tuple[str]])
        return marks, json.decode(standing, type=_Standing)


class History:
    """One process has it open at a time."""

    def __init__(self, folder: Path, network: EthNetwork, if_new: _Standing | None = None) -> None:
        busy = UsageError(f"{folder}: the slashing history is in use. Stop `adkg serve` first.")
        self.folder = folder
        self._network = network
        storage.make_folder(folder)
        with ExitStack() as stack:
            stack.enter_context(storage.locked(folder / "lock", busy))
            self._database = database = WitnessedDatabase(folder / FILE, _SCHEMA)
            stack.callback(database.shut)
            self._marks, self._standing = _stored(database)
            self.floor = self._marks.pop(_EVERY_KEY, Marks())
            """What every key must be taken to have signed."""
            if database.is_new and if_new:
                self._standing = if_new
            elif not database.is_original:
                self._standing = _Standing(served_at=_LONG_AGO, is_held=True)
            database.commit(self._own_rows())
            self._stack = stack.pop_all()

    @property
    def is_held(self) -> bool:
        """A home that is put back may have forgotten a reshare, which only its operator knows."""
        return self._standing.is_held or self._standing.is_provisional

    def confirm(self) -> None:
        self._stand(replace(self._standing, is_provisional=False))

    def resume(self) -> None:
        """The wait begins at its next start, since a copy may have signed until now."""
        if self.is_held:
            self._stand(_Standing(_LONG_AGO))

    def allow_for_absence(self, now: float) -> bool:
        """Rule V3. A suspended machine, or a clock that jumps ahead, makes an absence too."""
        served_at = _LONG_AGO if self._standing.is_provisional else self._standing.served_at
        if served_at is None or now - served_at <= LONGEST_ABSENCE:
            return False
        self.floor = self.floor.merged(Marks.furthest(self._network.slot_at(now)))
        return True

    def keep_up(self, now: float) -> None:
        """For a service: on opening it, at each heartbeat, and before each use of the marks."""
        if self.allow_for_absence(now):
            self._warn_of_wait()
        elif (last := self._standing.served_at) is not None and abs(now - last) < HEARTBEAT / 2:
            return
        self._standing = _Standing(now, is_held=self.is_held)
        for statement, row in self._own_rows():  # They go into one transaction.
            self._database.write_soon(statement, row)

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

    def _stand(self, standing: _Standing) -> None:
        self._standing = standing
        self._database.commit(self._own_rows())

    def _own_rows(self) -> list[tuple[str, Row]]:
        standing = json.encode(self._standing).decode()
        return [(_STORE, _row(_EVERY_KEY, self.floor)), (_STORE_STANDING, (standing,))]

    def _warn_of_wait(self) -> None:
        blocks = time_in_words(self._network.time_of(self.floor.slot + 1))
        attestations = time_in_words(self._network.time_of((self.floor.target + 1) * EPOCH_SLOTS))
        log.warning(
            f"{self.folder}: this slashing history is new or has been out of use, so another may "
            f"have signed. To be safe, this member signs only the blocks from {blocks} on, and the "
            f"attestations from {attestations} on. If a wrong clock has put those far ahead, "
            "delete this folder, and run `adkg eth slashing resume`."
        )


def _row(public_key: bytes, marks: Marks) -> tuple[bytes, str]:
    """As JSON, since SQLite's integers end at 2^63."""
    return public_key, json.encode(marks).decode()
