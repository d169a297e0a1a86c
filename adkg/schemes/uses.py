"""A key with a use serves that use alone (rule L0). Every route to a share asks here first."""

import time

from adkg.ceremony.beacon import DrandRound, time_in_words
from adkg.ceremony.record import Record
from adkg.errors import Option, UsageError

_BEACON_SCHEME = "bls"


def require_signable(
    record: Record, scheme_name: str, message: bytes | None, now: float | None = None
) -> None:
    """Raise unless the key's use, if it has one, lets it sign this at the Unix time `now`."""
    beacon = record.beacon
    if beacon is None:
        return
    if scheme_name != _BEACON_SCHEME:
        raise _only_a_beacon(record, f"sign with {scheme_name}")
    # Bare bytes could be any round's: only the number shows that they are due.
    if not isinstance(message, DrandRound) or message != DrandRound(message.number):
        raise UsageError(
            f"{record.place}: this key is a beacon, and signs only its rounds, each given by its "
            "number. Give `--drand-round N`, or in Python `adkg.DrandRound(N)`. For a message, "
            "choose another ",
            Option("key"),
            ".",
        )
    number = message.number
    if number == 0:
        raise UsageError(f"{record.place}: a beacon has no round 0. Give a round from 1.")
    now = time.time() if now is None else now
    latest = beacon.round_at(now)
    if number > latest:
        due = beacon.due_at(number)
        so_far = f"the latest is round {latest}" if latest else "the beacon has not begun"
        raise UsageError(
            f"{record.place}: round {number} is not due until {time_in_words(due)}, which is in "
            f"{due - int(now)} s by this machine's clock, and {so_far}. Ask again then, or correct "
            "the clock."
        )


def require_no_use(record: Record, doing: str) -> None:
    """Raise if the key has a use. `doing` follows "it cannot", as in "toss a coin"."""
    if record.beacon is not None:
        raise _only_a_beacon(record, doing)


def _only_a_beacon(record: Record, doing: str) -> UsageError:
    return UsageError(
        f"{record.place}: this key is a beacon, and signs only its rounds, so it cannot {doing}. "
        "Use another key, one that was planned without ",
        Option("beacon"),
        ".",
    )
