"""What `bench adkg` runs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from adkg.sim.faulty import ADVERSARIES

RISTRETTO = "ristretto255"
BLS = "bls12-381"

LARGEST_PEER = 128
LARGEST_COMPARED = 256
"""Release 0.1.0 does not refuse a larger n, and would use up the machine's memory."""

_USUAL_SIZES = (16, 32, 64, 128, 256)
_BLS_SIZES = {"simulate": (16, 32, 64), "local": (64,)}
_DISPERSAL_SIZES = (4, 7, 16, 64)
_LARGEST_LOCAL = 128
_LARGEST_REPEATED = {"simulate": 64, "local": 128}
"""Larger runs average over minutes and hundreds of nodes, and are made once."""


class Attack(NamedTuple):
    """Members 1..t are faulty, and share the kinds evenly, in order."""

    name: str
    kinds: Sequence[str]
    schedule: str = "random"
    n: int = 64


_DRIP = "experiments.bench.keygen.drip:Drip"

ATTACKS = [
    Attack("bad-coin", ["bad-coin"], "split"),  # Nobody looks at a coin unless the votes split.
    Attack("slow-help", ["bad-share"], "slow-help"),
    Attack("encoding-slow-help", ["bad-encoding"], "slow-help"),
    Attack("share-and-coin", ["bad-share", "bad-coin"], "split"),
    Attack("drip", ["bad-share"], _DRIP),
]
"""Each is the case `fault_NAME_N`. A kind that names none of them gets `Attack(kind, [kind])`."""


@dataclass(frozen=True)
class Case:
    name: str
    mode: str
    """`simulate`, `local`, `timed`, `commonware` or `help`."""
    n: int
    curve: str = RISTRETTO
    flags: Sequence[str] = ()
    attack: Attack | None = None
    is_repeated: bool = True

    @property
    def is_plain(self) -> bool:
        return self.mode in ("simulate", "local") and not self.flags

    @property
    def is_for_time(self) -> bool:
        """Its best run is the quickest, and not the cheapest."""
        return self.mode == "timed" or "--wan" in self.flags


def cases(sizes: Sequence[int]) -> Iterator[Case]:
    """Cases that are compared stand close together, since a machine's speed drifts."""
    for n in sorted({*_USUAL_SIZES, *sizes, *(attack.n for attack in ATTACKS)}):
        yield plain("simulate", n)
        if n <= _LARGEST_LOCAL:
            yield plain("local", n)
        yield from (plain(mode, n, BLS) for mode, usual in _BLS_SIZES.items() if n in usual)
        if n <= LARGEST_PEER:
            yield Case(f"commonware_{n}", "commonware", n, BLS)
        yield from (_under(attack) for attack in attacks() if attack.n == n)
    for n in _DISPERSAL_SIZES:
        yield Case(f"whole_{n}", "simulate", n, flags=("--no-dispersal",))
        yield Case(f"dispersed_{n}", "simulate", n, flags=("--dispersal",))
    yield Case("drip_64", "simulate", 64, flags=("--schedule", _DRIP), is_repeated=False)
    yield Case("lockstep_64", "simulate", 64, flags=("--schedule", "lockstep"), is_repeated=False)
    yield Case("timed_64", "timed", 64)
    yield Case("wan_16", "local", 16, flags=("--wan", "aws"))
    yield Case("help", "help", 0)


def plain(mode: str, n: int, curve: str = RISTRETTO) -> Case:
    return Case(f"{mode}_{curve}_{n}", mode, n, curve, is_repeated=n <= _LARGEST_REPEATED[mode])


def attacks() -> list[Attack]:
    named = {attack.name for attack in ATTACKS}
    return [*(Attack(kind, [kind]) for kind in ADVERSARIES if kind not in named), *ATTACKS]


def _under(attack: Attack) -> Case:
    t = (attack.n - 1) // 3
    flags = []
    for place, kind in enumerate(attack.kinds):
        first = place * t // len(attack.kinds) + 1
        last = (place + 1) * t // len(attack.kinds)
        flags += ["--fault", f"{kind}:{first}-{last}"]
    return Case(
        f"fault_{attack.name}_{attack.n}",
        "simulate",
        attack.n,
        flags=(*flags, "--schedule", attack.schedule),
        attack=attack,
        is_repeated=False,
    )
