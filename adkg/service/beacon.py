"""Signs each round of a beacon when this member's own clock says so, and makes up missed ones."""

import asyncio
import logging
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from adkg.ceremony.beacon import Beacon, DrandRound
from adkg.errors import AdkgError
from adkg.home.database import Database
from adkg.node.tasks import first_of
from adkg.schemes.scheme import Request
from adkg.service.claims import BEACON
from adkg.service.desk import Desk
from adkg.service.served_key import ServedKey

log = logging.getLogger("adkg")

FILE = "rounds.sqlite"

_SCHEMA = """
CREATE TABLE IF NOT EXISTS rounds (
    chain BLOB NOT NULL, round INTEGER NOT NULL, signature BLOB NOT NULL,
    PRIMARY KEY (chain, round)
) WITHOUT ROWID
"""

_STORED = "FROM rounds WHERE chain = ? AND typeof(round) = 'integer' AND typeof(signature) = 'blob'"
"""A row that damage has given other types counts as a missed round."""

_AT_ONCE = 8
"""Missed rounds of one chain."""
_SCANNED = 4096
_LOOK_SECONDS = 1.0
"""The longest sleep, so that a step of the clock is noticed."""
_MOST_RETRY_SECONDS = 60.0


def open_rounds(home: Path | None) -> Database:
    return Database(home / FILE if home else None, _SCHEMA)


class Chain:
    """It outlasts the key's epochs, as the public key and the terms do."""

    def __init__(self, desk: Desk, key: ServedKey, rounds: Database) -> None:
        assert key.record.beacon
        self.name = key.name
        self.terms: Beacon = key.record.beacon
        self.public_key = key.record.public_key
        self.hash = self.terms.chain_hash(self.public_key)
        query = f"SELECT coalesce(max(round), 0), count(*) {_STORED} AND round > 0"
        [[latest, count]] = rounds.read(query, self.hash)
        self.latest: int = latest
        self.complete: int = latest if latest == count else 0
        """Every round up to this one is stored."""
        self._desk = desk
        self._rounds = rounds
        self._changed = asyncio.Event()

    @property
    def due(self) -> int:
        return self.terms.round_at(self._desk.clock())

    def signature(self, round: int) -> bytes | None:
        if not 0 < round <= self.latest:
            return None
        query = f"SELECT signature {_STORED} AND round = ?"
        return next((row[0] for row in self._rounds.read(query, self.hash, round)), None)

    async def wait_for(self, round: int, seconds: float) -> bytes | None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while self.latest < round:
                    await self._changed.wait()
        return self.signature(round)

    async def run(self) -> None:
        await first_of(self._sign_when_due(), self._make_up())

    async def _sign_when_due(self) -> None:
        """Every member comes to a round by itself, so none needs to propose it."""
        while True:
            round = self.due
            if round and not self.signature(round):
                await first_of(self._sign_then_wait(round), self._until_past(round))
            else:
                await self._until_past(round)

    async def _sign_then_wait(self, round: int) -> None:
        await self._sign(round, propose=False)
        await self._until_past(round)

    async def _until_past(self, round: int) -> None:
        while (left := self.terms.due_at(round + 1) - self._desk.clock()) > 0:
            await asyncio.sleep(min(left, _LOOK_SECONDS))

    async def _make_up(self) -> None:
        """A member that has a proposed round answers with it, and otherwise they sign it anew."""
        retry = _LOOK_SECONDS
        while True:
            missed = list(self._missed())
            signed = await asyncio.gather(*(self._sign(round, propose=True) for round in missed))
            if not all(signed):
                await asyncio.sleep(retry)
                retry = min(2 * retry, _MOST_RETRY_SECONDS)
                continue
            retry = _LOOK_SECONDS
            await asyncio.sleep(0 if self.complete < self._last_missable() else _LOOK_SECONDS)

    def _last_missable(self) -> int:
        """The round that is due counts as missed after a second, as its period may be a day."""
        return self.terms.round_at(self._desk.clock() - _LOOK_SECONDS)

    def _missed(self) -> Iterator[int]:
        last = min(self._last_missable(), self.complete + _SCANNED)
        query = f"SELECT round {_STORED} AND round > ? AND round <= ?"
        stored = {row[0] for row in self._rounds.read(query, self.hash, self.complete, last)}
        self._note_stored(max(stored, default=0))  # A write goes on when its round's time is up.
        while self.complete + 1 in stored:
            self.complete += 1
        missed = (round for round in range(self.complete + 1, last + 1) if round not in stored)
        return islice(missed, _AT_ONCE)

    async def _sign(self, round: int, *, propose: bool) -> bool:
        desk = self._desk
        try:
            key, number = desk.find(self.name)
            request = Request.of(DrandRound(round))
            claim = desk.ask(BEACON, key, number, None, request, propose=propose)
            outcome = await desk.outcome_of(claim)
            row = self.hash, round, outcome.signature_or_raise()
            await self._rounds.write("INSERT OR REPLACE INTO rounds VALUES (?, ?, ?)", row)
        except AdkgError as error:
            log.warning(f"Round {round} of key {self.name!r} is left for later: {error}")
            return False
        self._note_stored(round)
        return True

    def _note_stored(self, round: int) -> None:
        if round > self.latest:
            self.latest = round
            self._changed.set()
            self._changed.clear()
