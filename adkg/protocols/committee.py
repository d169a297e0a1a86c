"""Who takes part, and with which thresholds."""

from msgspec import Struct

from adkg.crypto import CURVES
from adkg.errors import UsageError

MAX_MEMBERS = 1024


class Committee(Struct, frozen=True):
    """The public parameters that every member must share. `sid` is a hash of them all."""

    sid: bytes
    curve: str
    t: int
    k: int
    identity_keys: tuple[bytes, ...]
    encryption_keys: tuple[bytes, ...]

    @property
    def n(self) -> int:
        return len(self.identity_keys)


def resolve_thresholds(n: int, t: int | None, k: int | None) -> tuple[int, int]:
    """Fill in the defaults for t and k, and refuse what no asynchronous protocol can do."""
    if not 4 <= n <= MAX_MEMBERS:
        raise UsageError(f"n = {n} is not possible: use from 4 to {MAX_MEMBERS} members.")
    most = (n - 1) // 3
    t = most if t is None else t
    if not 1 <= t <= most:
        more = f", or have at least {3 * t + 1} members" if most < t <= MAX_MEMBERS // 3 else ""
        raise UsageError(
            f"faults t = {t} is not possible with {n} members, since 3t + 1 <= n must hold and "
            f"t is at least 1. Choose t from 1 to {most}{more}."
        )
    k = 2 * t + 1 if k is None else k
    if not t + 1 <= k <= n - t:
        raise UsageError(
            f"threshold k = {k} is not possible with n = {n} and t = {t}: the faulty members must "
            f"not reach it, and the others must. Choose k from {t + 1} to {n - t}."
        )
    return t, k


def resolve_curve(name: str) -> str:
    curve = name.strip().lower()
    if curve not in CURVES:
        raise UsageError(f"curve {name[:40]!r} is not known. Choose one of: {', '.join(CURVES)}.")
    return curve
