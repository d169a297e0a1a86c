"""A verifiable common coin on any label (Cachin, Kursawe and Shoup).

Each label has one value. Fewer than k members can neither predict nor change it, and anyone with
the record and k partials gets, and so checks, the same.
"""

from hashlib import sha256

from adkg.ceremony.key import Key
from adkg.ceremony.record import Record
from adkg.schemes import limits
from adkg.schemes.partials import Combined, Partial, Pile, combine_pile
from adkg.schemes.uses import require_no_use


def partial_coin(key: Key, label: bytes) -> Partial:
    require_no_use(key.record, "toss a coin")
    limits.require_size("label", label)
    value = key.record.shared_key().coin_base(label).contribute(key.index, key.secret_share())
    return Partial.of(key, "coin", sha256(label).digest(), value)


def coin(record: Record, partials: Pile, label: bytes) -> Combined:
    """The label's 32 random bytes, if k of the partials are good."""
    limits.require_size("label", label)
    base = record.shared_key().coin_base(label)
    value, rejected = combine_pile(
        record,
        partials,
        kind="coin",
        subject=sha256(label).digest(),
        combine=base.combine,
        find_bad=base.find_bad,
    )
    return Combined(value.reveal(), rejected)
