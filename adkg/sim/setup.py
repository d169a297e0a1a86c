"""What `simulate` and `local` are asked for, checked once for both."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from adkg.ceremony.count import bytes_per_key, resolve_count
from adkg.ceremony.method import CLASS_GROUP, PEDERSEN, resolve_dispersal, resolve_method
from adkg.ceremony.use import check_key_for, count_of_validators, least_threshold, plan_validators
from adkg.ceremony.validators import Staking, Validators
from adkg.errors import Option, UsageError
from adkg.protocols.dkg.roles import Generate
from adkg.protocols.runtime.committee import (
    INTEGERS,
    LAZY,
    Committee,
    resolve_coin,
    resolve_curve,
    resolve_domain,
    resolve_thresholds,
)
from adkg.protocols.runtime.events import Phase
from adkg.sim.adversary import Adversary
from adkg.sim.faulty import ADVERSARIES

OnPhase = Callable[[int, Phase, float], None]
"""Told of each phase that an honest member enters, and of the seconds since the start."""


@dataclass(frozen=True, kw_only=True)
class Setup:
    n: int
    t: int
    k: int
    curve: str
    domain: str
    coin: str
    method: str
    dispersal: bool
    count: int = 1
    validators: Validators | None = None
    """Only among real processes."""

    @classmethod
    def with_staking(
        cls,
        n: int,
        validators: int | None,
        staking: Staking,
        *,
        t: int | None,
        k: int | None,
        curve: str | None,
        count: int | None,
        **terms: Any,
    ) -> "Setup":
        """A `curve` or a `count` that was not chosen is None."""
        use = plan_validators(validators, staking)
        if use is None or validators is None:
            curve = "ristretto255" if curve is None else curve
            return cls.checked(
                n, t=t, k=k, curve=curve, count=1 if count is None else count, **terms
            )
        t, _ = resolve_thresholds(n, t, k)
        k = least_threshold(n, t) if k is None else k
        count = count_of_validators(validators, count)
        setup = cls.checked(n, t=t, k=k, curve=curve or use.CURVE, count=count, **terms)
        check_key_for(use, n=n, t=t, k=k, curve=setup.curve, count=count)
        return replace(setup, validators=use)

    @classmethod
    def checked(
        cls,
        n: int,
        *,
        t: int | None = None,
        k: int | None = None,
        curve: str = "ristretto255",
        domain: str = INTEGERS,
        coin: str = LAZY,
        method: str = PEDERSEN,
        dispersal: bool | None = None,
        count: int = 1,
    ) -> "Setup":
        t, k = resolve_thresholds(n, t, k)
        curve = resolve_curve(curve)
        method = resolve_method(method, curve, n)
        return cls(
            n=n,
            t=t,
            k=k,
            curve=curve,
            domain=resolve_domain(domain, curve),
            coin=resolve_coin(coin),
            method=method,
            dispersal=resolve_dispersal(dispersal, method, n),
            count=resolve_count(count, n=n, t=t, k=k, curve=curve, method=method),
        )

    @property
    def bytes_for_keys(self) -> int:
        """About what a set's further keys add to a member's memory."""
        return (self.count - 1) * bytes_per_key(self.n, self.t, self.k, self.curve)

    def check_room_for_keys(self, room: int) -> None:
        """All members are on this machine, which has so many bytes left for their keys."""
        if self.n * self.bytes_for_keys > room:
            most = 1 + room * (self.count - 1) // (self.n * self.bytes_for_keys)
            raise UsageError(
                Option("count"),
                f" {self.count}: this machine's memory cannot hold so many keys for each of "
                f"{self.n} members. Use at most {most}.",
            )

    @property
    def class_group(self) -> str | None:
        """The curve for which the cards need a class-group key."""
        return self.curve if self.method == CLASS_GROUP else None


def _do_nothing(_: object) -> None:
    pass


@dataclass(frozen=True, kw_only=True)
class KeyProtocol:
    """The seam through which another key generation, or a variant of ours, runs on either host."""

    generate: Generate | None = None
    """None for ours."""
    adversaries: Mapping[str, type[Adversary]] = field(default_factory=lambda: ADVERSARIES)
    check: Callable[[Setup], None] = _do_nothing
    """Refuses the terms that it cannot run under, before anything has started."""
    prepare: Callable[[Committee], None] = _do_nothing
    """Set-up that is no part of a run's cost."""
    variant: str | None = None
    """Names a user's parts, as in `broadcast=mine:bracha`."""


ADKG = KeyProtocol()
