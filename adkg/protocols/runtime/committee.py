"""Who takes part, and with which thresholds."""

from functools import cached_property

from msgspec import Struct

from adkg.crypto import CURVES, Party, Secret, hash_to_curve
from adkg.errors import Option, UsageError

MAX_MEMBERS = 1024

# Domains: where the members' shares lie.
INTEGERS = "integers"
ROOTS_OF_UNITY = "roots-of-unity"

# Coins: who sums their commitments.
LAZY = "lazy"
AGGREGATED = "aggregated"

# Operations. The last two are steps of a computation, or blocks of a program.
KEYGEN = "keygen"
REFRESH = "refresh"
RESHARE = "reshare"
PROGRAM = "program"
SAMPLE = "sample"
INPUT = "input"


class Holders(Struct, frozen=True):
    """The committee of a key's previous epoch, with Y_0..Y_n of each key in turn."""

    k: int
    """How many of them a reshare takes: their threshold, or more for a sole successor."""
    domain: str
    identity_keys: tuple[bytes, ...]
    points: tuple[bytes, ...]

    def points_at(self, index: int) -> bytes:
        """This holder's public share of each key, or for 0 each public key."""
        return b"".join(self.points[index :: len(self.identity_keys) + 1])


class Committee(Struct, frozen=True, dict=True):
    """The public parameters that every member must share. `sid` is a hash of them all.

    Members are 1..n. Old holders who are not among them, or are `absent`, take part as *guests*,
    numbered from n + 1. Dealings are numbered 1..n too, and in a reshare old holder i's is n + i.
    """

    sid: bytes
    curve: str
    t: int
    k: int
    identity_keys: tuple[bytes, ...]
    encryption_keys: tuple[bytes, ...]
    domain: str = INTEGERS
    coin: str = LAZY
    operation: str = KEYGEN
    batch: int = 1
    """How many keys, polynomials or inputs."""
    holders: Holders | None = None
    absent: tuple[int, ...] = ()
    """Members without a fresh card. They count among the t, and get no share."""
    class_keys: tuple[bytes, ...] = ()
    """With the class-group method, each member's published key: empty if it is absent."""
    dispersal: bool = False
    """Whether a key's dealings are dispersed (section J), and the votes on broadcasts short."""

    @property
    def n(self) -> int:
        return len(self.identity_keys)

    @property
    def secrets(self) -> int:
        """How many each member deals, for the polynomials of a batch."""
        return -(-self.batch * self.k // (self.n - 2 * self.t))

    @cached_property
    def participants(self) -> dict[int, bytes]:
        """The identity keys of the members who are not absent, and of the guests."""
        seated = {j: key for j, key in enumerate(self.identity_keys, 1) if j not in self.absent}
        taken = set(seated.values())
        old = self.holders.identity_keys if self.holders else ()
        return seated | dict(enumerate((key for key in old if key not in taken), self.n + 1))

    @property
    def guests(self) -> range:
        return range(self.n + 1, max(self.n, *self.participants) + 1)

    @cached_property
    def leaders(self) -> list[int]:
        """The participant who makes each dealing."""
        numbers = {key: j for j, key in self.participants.items()}
        old = self.holders.identity_keys if self.holders and self.operation == RESHARE else ()
        return [*range(1, self.n + 1), *(numbers[key] for key in old)]

    def peers_of(self, me: int) -> list[int]:
        """Guests have nothing to say to each other."""
        return [j for j in self.participants if j != me and min(j, me) <= self.n]

    def party(self, me: int, seed: Secret, salt: Secret | None = None) -> Party:
        keys = list(self.encryption_keys)
        for j in self.absent:  # Their shares go to a key whose secret nobody has.
            keys[j - 1] = hash_to_curve("ristretto255", b"adkg-v1-absent", self.sid + j.to_bytes(2))
        old = self.holders
        return Party(
            curve=self.curve,
            sid=self.sid,
            t=self.t,
            k=self.k,
            me=me,
            seed=seed,
            encryption_keys=keys,
            domain=self.domain,
            operation=KEYGEN if self.operation == PROGRAM else self.operation,
            batch=self.batch,
            holders=(len(old.identity_keys), old.k, old.domain) if old else None,
            salt=salt,
        )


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
    roots = CURVES[curve].roots_of_unity
    if domain == ROOTS_OF_UNITY and roots < MAX_MEMBERS:
        raise UsageError(
            f"domain {domain} is not possible on {curve}: an NTT needs roots of unity of "
            f"power-of-two order, and its scalars have only {roots} of them, where "
            "BLS12-381's have 2^32. Use ",
            Option("curve"),
            " bls12-381, or drop ",
            Option("domain"),
            ".",
        )
    return domain


def resolve_coin(name: str) -> str:
    coin = name.strip().lower()
    if coin not in (LAZY, AGGREGATED):
        raise UsageError(f"coin {name[:40]!r} is not known. Choose {LAZY} or {AGGREGATED}.")
    return coin
