"""Who takes part, and with which thresholds."""

from msgspec import Struct

from adkg.crypto import BLS_CURVES, CURVES
from adkg.errors import UsageError

MAX_MEMBERS = 1024
INTEGERS, ROOTS_OF_UNITY = "integers", "roots-of-unity"


class Committee(Struct, frozen=True):
    """The public parameters that every member must share. `sid` is a hash of them all."""

    sid: bytes
    curve: str
    t: int
    k: int
    identity_keys: tuple[bytes, ...]
    encryption_keys: tuple[bytes, ...]
    domain: str = INTEGERS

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


def resolve_domain(name: str, curve: str) -> str:
    domain = name.strip().lower()
    if domain not in (INTEGERS, ROOTS_OF_UNITY):
        raise UsageError(
            f"domain {name[:40]!r} is not known. Choose {INTEGERS} or {ROOTS_OF_UNITY}."
        )
    if domain == ROOTS_OF_UNITY and curve not in BLS_CURVES:
        raise UsageError(
            f"domain {domain} is not possible on {curve}: an NTT needs roots of unity of "
            f"power-of-two order, and its scalars have only {64 if curve == 'secp256k1' else 4} of "
            "them, where BLS12-381's have 2^32. Use --curve bls12-381, or drop --domain."
        )
    return domain
