"""A key with a use serves that use alone (rule L0). Every route to a share asks here first."""

import time

from adkg.ceremony.beacon import Beacon, DrandRound, time_in_words
from adkg.ceremony.record import Record
from adkg.errors import Option, UsageError

_SCHEME = "bls"


class Forbidden(UsageError):
    """A refusal by the key's use."""

    def __init__(self, record: Record, *cause: str) -> None:
        super().__init__(f"{record.place}: ", *cause)
        self.cause = UsageError(*cause).for_command_line().removesuffix(".")
        """It names nothing of the home, so a peer may be told."""


def require_signable(
    record: Record,
    scheme_name: str,
    message: bytes | None,
    now: float | None = None,
    *,
    is_guarded: bool = False,
) -> None:
    """Raise unless the key's use, if it has one, lets it sign this at the Unix time `now`.

    A validator's duties pass only for a caller that `is_guarded` by the slashing history.
    """
    if scheme_name != _SCHEME:
        require_no_use(record, f"sign with {scheme_name}")
    now = time.time() if now is None else now
    if beacon := record.beacon:
        _require_due_round(record, beacon, message, now)
    elif terms := record.validators:
        from adkg.schemes.ethereum.rules import objection  # No other key should wait for SSZ.

        if cause := objection(terms, record.public_key, message, now, is_guarded=is_guarded):
            raise Forbidden(record, f"{cause}.")


def _require_due_round(record: Record, beacon: Beacon, message: bytes | None, now: float) -> None:
    # Bare bytes could be any round's: only the number shows that they are due.
    if not isinstance(message, DrandRound) or message != DrandRound(message.number):
        raise Forbidden(
            record,
            "this key is a beacon, and signs only its rounds, each given by its "
            "number. Give `--drand-round N`, or in Python `adkg.DrandRound(N)`. For a message, "
            "choose another ",
            Option("key"),
            ".",
        )
    number = message.number
    if number == 0:
        raise Forbidden(record, "a beacon has no round 0. Give a round from 1.")
    latest = beacon.round_at(now)
    if number > latest:
        due = beacon.due_at(number)
        so_far = f"the latest is round {latest}" if latest else "the beacon has not begun"
        raise Forbidden(
            record,
            f"round {number} is not due until {time_in_words(due)}, which is in "
            f"{due - int(now)} s by this machine's clock, and {so_far}. Ask again then, or correct "
            "the clock.",
        )


def require_no_use(record: Record, doing: str) -> None:
    """Raise if the key has a use. `doing` follows "it cannot", as in "toss a coin"."""
    if use := record.terms.use:
        what = "rounds" if record.beacon else "duties"
        raise Forbidden(
            record,
            f"this key is {use.TITLE}, and signs only its {what}, so it cannot {doing}. Use "
            "another key, one that was planned without ",
            Option(use.OPTION),
            ".",
        )
