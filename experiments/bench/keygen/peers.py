"""Other projects' DKGs, each timed by a small crate in experiments/, at our threshold."""

from functools import cache
from typing import NamedTuple

from experiments.bench import progress, ticking
from experiments.bench.checkout import THIS, execute

FROST = "frost_dkg"
COMMONWARE = "commonware_dkg"


class Cost(NamedTuple):
    """One member's."""

    seconds: float
    bytes_sent: int
    decoding_seconds: float = 0
    """The part of `seconds` that went to decoding."""


def build(crate: str) -> None:
    progress(f"Building experiments/{crate}, unless it is up to date.")
    with ticking("building", seconds=30):
        execute(_cargo("build", crate), THIS.root)


@cache
def frost(n: int) -> Cost:
    t = (n - 1) // 3
    return _run(FROST, n, 2 * t + 1)


def commonware(n: int) -> Cost:
    return _run(COMMONWARE, n)


def _run(crate: str, *numbers: int) -> Cost:
    return Cost(**execute([*_cargo("run", crate), "--", *map(str, numbers)], THIS.root).json())


def _cargo(action: str, crate: str) -> list[str]:
    manifest = THIS.root / "experiments" / crate / "Cargo.toml"
    return ["cargo", action, "--quiet", "--release", "--locked", f"--manifest-path={manifest}"]
