"""An SQLite file whose writes are durable, and share their syncs."""

import asyncio
import sqlite3
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from itertools import groupby
from pathlib import Path
from typing import Any

from msgspec import MsgspecError

from adkg.ceremony.files import Unreadable
from adkg.home.storage import FILE_MODE, StorageError

VERSION = 1

_LAZY_SECONDS = 0.1
"""How long a write that nobody waits for may wait for another to share a sync with."""

Row = Sequence[Any]


class Database:
    """Without a path it is in memory, for the simulator."""

    def __init__(self, path: Path | None, schema: str) -> None:
        self.place = path or "the database in memory"
        with reporting(self.place):
            if path:
                path.touch(FILE_MODE)
            self._writer = _connect(path or ":memory:")
            self._writer.executescript(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;"
                f"BEGIN; {schema}; PRAGMA user_version = {VERSION}; COMMIT"
            )
            self._reader = _connect(path) if path else self._writer
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="adkg-database")
        self._rows: list[tuple[str, Row]] = []
        self._waiters: list[asyncio.Future[None]] = []
        self._committing: asyncio.Task[None] | None = None
        self._timer: asyncio.TimerHandle | None = None
        self.failures = 0

    def read(self, query: str, *values: object) -> list[Any]:
        with reporting(self.place):
            return self._reader.execute(query, values).fetchall()

    def write(self, statement: str, row: Row) -> asyncio.Future[None]:
        """Done once the row is on disk. It fails with StorageError."""
        self._rows.append((statement, row))
        self._waiters.append(asyncio.get_running_loop().create_future())
        self._begin_commit()
        return self._waiters[-1]

    def write_soon(self, statement: str, row: Row) -> None:
        self._rows.append((statement, row))
        if not self._timer:
            self._timer = asyncio.get_running_loop().call_later(_LAZY_SECONDS, self._on_timer)

    def commit(self, rows: list[tuple[str, Row]]) -> None:
        """One transaction, at once. It is not for a database with writes under way."""
        with reporting(self.place), self._writer:
            for statement, alike in groupby(rows, key=lambda each: each[0]):
                self._writer.executemany(statement, (row for _, row in alike))

    async def flush(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None
        self._begin_commit()
        if self._committing:
            await self._committing

    async def close(self) -> None:
        await self.flush()
        self.shut()

    def shut(self) -> None:
        self._thread.shutdown()
        self._reader.close()
        self._writer.close()

    def _on_timer(self) -> None:
        self._timer = None
        self._begin_commit()

    def _begin_commit(self) -> None:
        if self._rows and not self._committing:
            self._committing = asyncio.create_task(self._commit_all())

    async def _commit_all(self) -> None:
        while self._rows:
            rows, waiters = self._rows, self._waiters
            self._rows, self._waiters = [], []
            failure = None
            try:
                await asyncio.get_running_loop().run_in_executor(self._thread, self.commit, rows)
            except StorageError as error:
                failure = error
                self.failures += 1
            for waiter in (waiter for waiter in waiters if not waiter.done()):
                if failure:
                    waiter.set_exception(failure)
                else:
                    waiter.set_result(None)
        self._committing = None


def read_only(path: Path, query: str, *values: object) -> Iterator[Any]:
    """The rows of a file that a service may be writing."""
    with reporting(path), closing(_connect(path)) as connection:
        if connection.execute("PRAGMA user_version").fetchone()[0]:
            yield from connection.execute(query, values)


@contextmanager
def reporting(place: object) -> Iterator[None]:
    """Also for decoding a row, since SQLite has no checksums."""
    try:
        yield
    except (sqlite3.Error, OSError, MsgspecError, UnicodeDecodeError, RecursionError) as error:
        raise StorageError(
            f"{place}: {error}. Free some space or correct its permissions. If it is damaged, stop "
            "the service and move it aside, with its -wal and -shm files."
        ) from None


def _connect(path: Path | str) -> sqlite3.Connection:
    connection = sqlite3.connect(path, check_same_thread=False)
    try:
        [version] = connection.execute("PRAGMA user_version").fetchone()
        if version > VERSION:
            raise Unreadable(
                f"{path}: it has format version {version}, and this adkg reads version {VERSION}. "
                "Upgrade adkg."
            )
    except BaseException:
        connection.close()
        raise
    return connection
