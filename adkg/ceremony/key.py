"""One member's part in a finished key."""

import logging
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from adkg.ceremony.record import Record
from adkg.crypto import Held, InvalidData, Secret, ShareSet
from adkg.errors import UsageError
from adkg.protocols.runtime.committee import INTEGERS

log = logging.getLogger("adkg")


class Key:
    """The record, this member's index, and a way to its share, which stays sealed until needed."""

    def __init__(
        self,
        record: Record,
        index: int,
        unseal: Callable[[], Secret],
        open_sibling: "Callable[[int], Key] | None" = None,
    ) -> None:
        self.record = record
        self.index = index
        self.public_key = record.public_key
        self.unseal = unseal
        self._open_sibling = open_sibling

    @classmethod
    def holding(cls, record: Record, index: int, held: Held, number: int = 1) -> "Key":
        """From what is in memory. For a set that is its whole record, and all the shares."""
        if isinstance(held, ShareSet):
            sibling = partial(cls.holding, record, index, held)
            return cls(record.key(number), index, partial(held.share, number), sibling)
        return cls(record, index, lambda: held)

    def sibling(self, number: int) -> "Key":
        """This member's part in key `number` of the same set, from 1."""
        if self._open_sibling:
            return self._open_sibling(number)
        self.record.key(number)  # A lone key is its own first.
        return self

    def __repr__(self) -> str:
        return f"<Key {self.public_key.hex()}, share {self.index}>"

    def export(self, *, secret: bool = False) -> dict[str, object]:
        """The `json` export. With `secret`, the share leaves Rust and can no longer be wiped."""
        record = self.record
        exported: dict[str, object] = {
            "curve": record.curve,
            "threshold": record.threshold,
            "index": self.index,
            "epoch": record.epoch,
            "public_key": record.public_key.hex(),
            "public_shares": [share.hex() for share in record.public_shares],
        }
        if record.domain != INTEGERS:
            exported["domain"] = record.domain
        if record.count > 1:
            exported |= {"count": record.count, "number": record.number}
        exported |= record.describe_use()
        if record.test:
            exported["test"] = True
        if secret:
            self.warn_of_export()
            exported["share"] = self.secret_share().reveal().hex()
        return exported

    def warn_of_export(self) -> None:
        if self.record.validators:
            log.warning(
                "Warning: an exported share goes round the slashing protection, and round the "
                "limits on deposits and exits. Whatever holds it counts as a faulty member."
            )

    def secret_share(self) -> Secret:
        """The share, checked against its public share."""
        share = self.unseal()
        check_shares(self.record, self.index, share)
        return share


def check_shares(record: Record, index: int, held: Held) -> None:
    """Raise unless a member's share, or each of a whole set's, matches its public share."""
    with suppress(InvalidData):  # It is not even a scalar of the curve.
        if isinstance(held, ShareSet):
            if record.table and held.public_shares(record.curve) == record.table.column(index):
                return
        elif held.public_share(record.curve) == record.public_shares[index - 1]:
            return
    raise UsageError(
        f"{record.place}: share {index} does not match its public share. Restore the key's folder "
        "from a backup."
    )
