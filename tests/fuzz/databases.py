"""A target for the rows of a home's SQLite files, which have no checksums."""

import shutil
import sqlite3
from contextlib import closing
from functools import partial

from msgspec import MsgspecError, msgpack

from adkg.home.slashing.history import History
from adkg.service import audit, beacon
from tests.fuzz.files import FORMATS
from tests.fuzz.refusals import accepts
from tests.fuzz.structure import MSGPACK, Structured
from tests.support.beacons import HOURLY, chain_of, simulated_beacon
from tests.support.validators import HOODI


def _open_history(folder):
    with closing(History(folder, HOODI)) as history:
        history.allow_for_absence(HOODI.genesis_time)
        history.marks(bytes(48))


def _read_audit(folder):
    list(audit.entries(folder))
    opened = audit.Audit(folder)
    try:
        opened.remembered(0)
    finally:
        opened.database.shut()


def _read_rounds(record, folder):
    rounds = beacon.open_rounds(folder)
    try:
        chain = chain_of(record, rounds, now=HOURLY.due_at(7))
        missed = list(chain._missed())
        for round in range(1, 7):
            assert isinstance(chain.signature(round), type(None) if round in missed else bytes)
    finally:
        rounds.shut()


class Rows(Structured):
    """The number of a table, and the rows that take the place of a sample's."""

    PREFIX = 1
    SYNTAXES = (MSGPACK,)

    def __init__(self, folder):
        [stored] = FORMATS.glob("validators/home/slashing/*")
        _open_history(shutil.copytree(stored, folder / "model"))  # That adds the later tables.
        history = folder / "model" / "history.sqlite"
        self._tables = [(history, name, _open_history) for name in ("marks", "standing", "witness")]
        self._tables.append((FORMATS / "service" / audit.FILE, "entries", _read_audit))
        read_rounds = partial(_read_rounds, simulated_beacon().record)
        self._tables.append((FORMATS / "service" / beacon.FILE, "rounds", read_rounds))
        self._folder = folder / "home"
        self.seeds = []
        for number, (sample, table, _) in enumerate(self._tables):
            with self._copy_of(sample) as copy:
                rows = copy.execute(f"SELECT * FROM {table}").fetchall()
            self.seeds.append(bytes([number]) + msgpack.encode(rows))

    def feed(self, data):
        sample, table, read = self._tables[sum(data[:1]) % len(self._tables)]
        try:
            rows = msgpack.decode(data[1:], type=list[list])
            with self._copy_of(sample) as copy, copy:
                copy.execute(f"DELETE FROM {table}")
                for row in rows:
                    copy.execute(f"INSERT INTO {table} VALUES ({','.join('?' * len(row))})", row)
        except (MsgspecError, UnicodeDecodeError, RecursionError, OverflowError, sqlite3.Error):
            return False
        return accepts(read, self._folder)

    def _copy_of(self, sample):
        shutil.rmtree(self._folder, ignore_errors=True)
        self._folder.mkdir()
        return closing(sqlite3.connect(shutil.copy(sample, self._folder)))


TARGETS = {"database": Rows}
