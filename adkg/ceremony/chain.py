"""The records of one key, or one key set, through its epochs."""

from collections.abc import Iterable
from itertools import pairwise

from adkg.ceremony.record import Record
from adkg.errors import AdkgError


def verify_chain(records: Iterable[Record]) -> list[Record]:
    """One record per epoch, the oldest first. Raises unless each is valid and follows the last.

    Of several members' copies of one record, the one with the most signatures is kept.
    """
    given = sorted(records, key=lambda record: (record.epoch, len(record.signers)))
    for record in given:
        record.verify()
    if numbers := [record.number for record in given if not record.is_set]:
        # Beside one key's record, that of a whole set stands for the same key.
        given = [r.key(min(numbers[0], r.count)) if r.is_set else r for r in given]
    for earlier, later in pairwise(given):
        places = f"{earlier.place} and {later.place}"
        if earlier.public_keys != later.public_keys:
            raise AdkgError(f"{places} are of different keys. Verify one key's records at a time.")
        if earlier.epoch == later.epoch and earlier.digest() != later.digest():
            raise AdkgError(
                f"{places} both claim to be epoch {later.epoch} of this key. Verify each with the "
                "earlier records, and ask that epoch's members if both pass."
            )
        if later.epoch > earlier.epoch + 1:
            raise AdkgError(
                f"{places} are of epochs {earlier.epoch} and {later.epoch}, so the chain has a "
                f"gap. Add those between: `adkg export --format record --epoch {earlier.epoch + 1}`"
                " prints the first."
            )
    chain = {record.epoch: record for record in given}
    for record in given:
        if previous := chain.get(record.epoch - 1):
            record.verify_descent(previous)
    return list(chain.values())
