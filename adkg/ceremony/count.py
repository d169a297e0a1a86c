"""How many keys a ceremony can make, or carry to the next epoch."""

from adkg.ceremony.files import MIB
from adkg.ceremony.method import PEDERSEN
from adkg.crypto import CURVES
from adkg.errors import Option, UsageError

MEMORY_LIMIT = 512 * MIB
"""Of a member. No release may lower the counts that follow from it, since files have them."""

_MEMORY_FOR_THE_REST = 72 * MIB

_PAIR_SIZE = 64
"""A share of one secret, with its blinder."""
_COPIES_OF_A_DEALING = 3
_DECODED_POINT_SIZE = 200
_FURTHER_PER_SECRET = 500
_COPIES_OF_A_PUBLIC_SHARE = 8
_FURTHER_PER_PUBLIC_SHARE = 700


def bytes_per_key(n: int, t: int, k: int, curve: str, old_holders: int = 0) -> int:
    """An estimate of a member's memory, with room for the points that faults make it decode."""
    facts = CURVES[curve]
    secrets = n * k / (n - 2 * t) + old_holders
    dealt = (t + 1) * facts.commitment_size + (n - t - 1) * _PAIR_SIZE
    per_secret = _COPIES_OF_A_DEALING * dealt + (t + 1) * _DECODED_POINT_SIZE + _FURTHER_PER_SECRET
    per_share = _COPIES_OF_A_PUBLIC_SHARE * facts.point_size + _FURTHER_PER_PUBLIC_SHARE
    return round(secrets * per_secret + (n + old_holders) * per_share)


def most_keys(n: int, t: int, k: int, curve: str, old_holders: int = 0) -> int:
    room = MEMORY_LIMIT - _MEMORY_FOR_THE_REST
    return max(1, room // bytes_per_key(n, t, k, curve, old_holders))


def resolve_count(
    count: int, *, n: int, t: int, k: int, curve: str, method: str, option: str = "count"
) -> int:
    """For a new set. It must leave room to be reshared among as many members."""
    if type(count) is not int or count < 1:
        raise UsageError(Option("count"), f" {count!r:.40}: give a whole number of keys, from 1.")
    if count > 1 and method != PEDERSEN:
        raise UsageError(Option(option), f" is not possible with method {method}. Drop one.")
    if count > (most := most_keys(n, t, k, curve, old_holders=n)):
        raise UsageError(
            Option(option),
            f" {count}: with n = {n} and k = {k} on {curve}, so many keys do not fit in a "
            f"member's {MEMORY_LIMIT // MIB} MiB. Use at most {most}, and hold several ceremonies.",
        )
    return count


def check_reshare(count: int, *, n: int, t: int, k: int, curve: str, old_holders: int) -> None:
    if count > (most := most_keys(n, t, k, curve, old_holders)):
        raise UsageError(
            f"the set has {count} keys, and in a reshare to n = {n} and k = {k} at most {most} fit "
            f"in a member's {MEMORY_LIMIT // MIB} MiB. Choose fewer members, or a lower k."
        )
