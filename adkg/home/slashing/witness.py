"""Rule V3: a database that can tell when it has been put back from a copy.

Two empty files lie beside it. Each transaction records the inode and the times of one, by turns.
Once it is durable, the other is touched, which voids what the transaction before has recorded. So
after a crash at any point the record fits. That of an older copy does not, and a copy of the files
themselves has a new change time, which no program can set.
"""

import os
from pathlib import Path
from typing import Annotated

from msgspec import Meta, convert

from adkg import disk
from adkg.home import storage
from adkg.home.database import Database, Row, reporting

_SCHEMA = "CREATE TABLE IF NOT EXISTS witness (only INTEGER PRIMARY KEY, turn INTEGER, stamp TEXT)"
_RECORD = "INSERT OR REPLACE INTO witness VALUES (0, ?, ?)"

_Turn = Annotated[int, Meta(ge=0, lt=1 << 62)]


class WitnessedDatabase(Database):
    def __init__(self, path: Path, schema: str) -> None:
        super().__init__(path, f"{schema}; {_SCHEMA}")
        self._witnesses = [path.with_name(f"witness-{i}") for i in (0, 1)]
        rows = self.read("SELECT turn, stamp FROM witness") or [(0, None)]
        with reporting(path):
            [(self._turn, stamp)] = convert(rows, tuple[tuple[_Turn, str | None]])
        self.is_new = stamp is None
        with storage.reporting(path.parent):
            for witness in self._witnesses:
                if not witness.exists():
                    storage.write(witness, b"")
            self.is_original = stamp == self._stamp()
            self._touch_next()

    def commit(self, rows: list[tuple[str, Row]]) -> None:
        with storage.reporting(self._witnesses[0].parent):
            super().commit([*rows, (_RECORD, (self._turn + 1, self._stamp(ahead=1)))])
            self._turn += 1
            self._touch_next()

    def _stamp(self, ahead: int = 0) -> str:
        file = self._witnesses[(self._turn + ahead) % 2].stat()
        return f"{file.st_ino} {file.st_ctime_ns} {file.st_mtime_ns}"

    def _touch_next(self) -> None:
        """Change times are coarse, so its time of modification goes up too."""
        descriptor = os.open(self._witnesses[(self._turn + 1) % 2], os.O_RDONLY)
        try:
            later = os.fstat(descriptor).st_mtime_ns + 1
            os.utime(descriptor, ns=(later, later))
            disk.sync(descriptor)
        finally:
            os.close(descriptor)
