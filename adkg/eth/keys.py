"""Finding a home's validators."""

from adkg.ceremony.record import Record
from adkg.ceremony.validators import Validators
from adkg.errors import Option, UsageError
from adkg.home.home import Home
from adkg.home.keys import checked_record


def validators_in(
    home: Home, key: str | None, *, one_key: bool = False
) -> tuple[str, Record, Validators]:
    """The name of the set, the record of the set or of one key, and their terms."""
    record = checked_record(home, key, one_key=one_key)
    if record.validators is None:
        raise UsageError(
            f"{record.place}: this key is not a validator. Choose another ",
            Option("key"),
            ", or plan one with ",
            Option("validators"),
            ".",
        )
    return home.choose_key(key), record, record.validators
