"""The terms of a key whose one use is to be a randomness beacon, in drand's unchained scheme."""

import os
import time
from datetime import UTC, datetime
from hashlib import sha256
from typing import ClassVar, Self

from msgspec import Struct

from adkg.ceremony.files import FRESH_COPY, Fields
from adkg.errors import Option, UsageError

_SEED_SIZE = 32
_PERIOD_SIZE = 4
_TIME_SIZE = 8
_ROUND_SIZE = 8

_MAX_PERIOD = 2**32 - 1
_MAX_GENESIS_TIME = 2**32 - 1
"""It is in 2106, and any recent time in milliseconds is far above it."""
_MAX_ROUNDS_DUE_AT_PLANNING = 1_000_000
_LAST_TIME_WITH_A_DATE = 253_402_300_799
"""The end of the year 9999."""


class DrandRound(bytes):
    """The message of one round: SHA-256 of its number. Only these can be signed by a beacon."""

    _number: int

    def __new__(cls, number: int) -> Self:
        if type(number) is not int or not 0 <= number < 256**_ROUND_SIZE:
            raise UsageError(
                f"{number!r:.40} is not the number of a round. Give a whole number from 0 to "
                "2^64 - 1."
            )
        message = super().__new__(cls, sha256(number.to_bytes(_ROUND_SIZE)).digest())
        message._number = number
        return message

    @property
    def number(self) -> int:
        return self._number

    def __reduce__(self) -> tuple[type[Self], tuple[int]]:
        return type(self), (self.number,)

    def __repr__(self) -> str:
        return f"DrandRound({self.number})"


class Beacon(Struct, frozen=True):
    NAME: ClassVar = "beacon"
    TITLE: ClassVar = "a beacon"
    OPTION: ClassVar = "beacon"
    CURVE: ClassVar = "bls12-381-g2"
    FIELDS: ClassVar = ("period", "genesis_time", "genesis_seed")

    period: int
    """Seconds from one round to the next."""
    genesis_time: int
    """When round 1 is due, in Unix time."""
    seed: bytes
    """drand's genesis seed. It is public, and only goes into the chain hash."""

    @classmethod
    def planned(cls, period: int, genesis_time: int | None) -> Self:
        """A new beacon. By default its first round is due at once."""
        if type(period) is not int or not 1 <= period <= _MAX_PERIOD:
            raise UsageError(
                Option("beacon"),
                f" {period!r:.40}: give the time between rounds, in whole seconds from 1 to "
                f"{_MAX_PERIOD}.",
            )
        now = time.time()
        if genesis_time is None:
            genesis_time = int(now)
        if type(genesis_time) is not int or not 1 <= genesis_time <= _MAX_GENESIS_TIME:
            raise UsageError(
                Option("genesis_time"),
                f" {genesis_time!r:.40}: give a Unix time in whole seconds, not milliseconds, from "
                f"1 to {_MAX_GENESIS_TIME}. It is now {int(now)}.",
            )
        beacon = cls(period=period, genesis_time=genesis_time, seed=os.urandom(_SEED_SIZE))
        if (due := beacon.round_at(now)) > _MAX_ROUNDS_DUE_AT_PLANNING:
            raise UsageError(
                Option("genesis_time"),
                f" {genesis_time}: that is {time_in_words(genesis_time)}, so the members would "
                f"have {due:,} rounds to make up, and at most {_MAX_ROUNDS_DUE_AT_PLANNING:,} may "
                "be due already. Give a later time, or drop it to begin now.",
            )
        return beacon

    def due_at(self, round: int) -> int:
        """The Unix time from which this round, from 1, may be signed."""
        return self.genesis_time + (round - 1) * self.period

    def round_at(self, now: float) -> int:
        """The latest round that is due at this Unix time, or 0 before the first."""
        if now < self.genesis_time:
            return 0
        return (int(now) - self.genesis_time) // self.period + 1

    def chain_hash(self, public_key: bytes) -> bytes:
        """What drand's clients know a chain by. Its id is "default", which drand does not hash."""
        schedule = self.period.to_bytes(_PERIOD_SIZE) + self.genesis_time.to_bytes(_TIME_SIZE)
        return sha256(schedule + public_key + self.seed).digest()

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        fields.require(*cls.FIELDS)
        for name in ("period", "genesis_time"):
            if fields.integer(name) == 0:
                raise UsageError(f"{fields.at(name)}: it must be at least 1. {FRESH_COPY}")
        return cls(
            period=fields.integer("period"),
            genesis_time=fields.integer("genesis_time"),
            seed=fields.hex("genesis_seed", _SEED_SIZE),
        )

    def to_fields(self) -> dict[str, object]:
        return {"use": self.NAME, **self._terms()}

    def to_dict(self, public_key: bytes | None) -> dict[str, object]:
        """What a JSON output says of the use. There is no chain hash until there is a key."""
        terms = self._terms()
        if public_key:
            terms["chain_hash"] = self.chain_hash(public_key).hex()
        return {"use": self.NAME, "beacon": terms}

    def _terms(self) -> dict[str, object]:
        return {
            "period": self.period,
            "genesis_time": self.genesis_time,
            "genesis_seed": self.seed.hex(),
        }

    def sid_parts(self) -> list[bytes | int | str]:
        return [self.period, self.genesis_time, self.seed]

    def warnings(self) -> list[str]:
        return []

    def in_words(self) -> str:
        return schedule_in_words(self.period, self.genesis_time)


def schedule_in_words(period: int, genesis_time: int) -> str:
    return (
        f"It is a beacon, with a round every {period} s from {time_in_words(genesis_time)} (Unix "
        f"time {genesis_time}). It signs each round once that is due, and nothing else."
    )


def time_in_words(unix_time: int) -> str:
    if unix_time > _LAST_TIME_WITH_A_DATE:
        return f"Unix time {unix_time}"
    return f"{datetime.fromtimestamp(unix_time, UTC):%Y-%m-%d %H:%M:%S} UTC"
