"""The audit log: every request and decision of one member, in the order of their times."""

import asyncio
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from msgspec import Meta, convert, json

from adkg.home.database import Database, read_only, reporting

FILE = "audit.sqlite"

OPERATOR = "operator"

_SCHEMA = """
CREATE TABLE IF NOT EXISTS entries (
    time REAL NOT NULL, id TEXT NOT NULL, key TEXT NOT NULL, kind TEXT NOT NULL,
    requester TEXT NOT NULL, decision TEXT NOT NULL, decider TEXT NOT NULL, reason TEXT NOT NULL,
    quota TEXT, details TEXT
);
CREATE INDEX IF NOT EXISTS remembered ON entries (time)
    WHERE quota IS NOT NULL OR decider = 'operator'
"""
_INSERT = "INSERT INTO entries VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"


class Entry(NamedTuple):
    time: Annotated[float, Meta(ge=0, lt=1 << 37)]
    id: str
    key: str
    kind: str
    requester: str
    decision: str
    """`approved`, `pending` or `refused`, and later `signed`, `withdrawn` or `expired`."""
    decider: str = ""
    reason: str = ""
    quota: str | None = None
    """The count of a rule's `max_per_hour` that this goes into."""
    details: str | None = None
    """JSON, in a request's first entry."""


class Audit:
    def __init__(self, home: Path | None) -> None:
        self.database = Database(home / FILE if home else None, _SCHEMA)

    def write(self, entry: Entry) -> asyncio.Future[None]:
        return self.database.write(_INSERT, entry)

    def write_soon(self, entry: Entry) -> None:
        self.database.write_soon(_INSERT, entry)

    def remembered(self, since: float) -> list[Entry]:
        """What must outlast a restart: the counted requests, and the operator's decisions."""
        query = (
            "SELECT time, id, key, kind, requester, decision, decider, reason, quota FROM entries "
            "WHERE time > ? AND (quota IS NOT NULL OR decider = 'operator') ORDER BY time"
        )
        with reporting(self.database.place):
            return convert(self.database.read(query, since), list[Entry])


def entries(home: Path, last: int | None = None) -> Iterator[dict[str, Any]]:
    """As `adkg audit` prints them. It needs no service."""
    if not (home / FILE).exists():
        return
    query = "SELECT * FROM entries WHERE rowid > (SELECT max(rowid) FROM entries) - ?"
    for row in read_only(home / FILE, query + " ORDER BY rowid", last or 1 << 62):
        with reporting(home / FILE):
            entry = convert(row, Entry)
            details = json.decode(entry.details) if entry.details else None
        yield {
            "time": datetime.fromtimestamp(entry.time, UTC).isoformat(timespec="milliseconds"),
            "id": entry.id,
            "key": entry.key,
            "kind": entry.kind,
            "from": entry.requester,
            "decision": entry.decision,
            "by": entry.decider or None,
            "reason": entry.reason or None,
            "details": details,
        }
