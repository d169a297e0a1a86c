"""BIP 32 paths, as people write them."""

import re
from collections.abc import Sequence

from adkg.errors import Option, UsageError

FIRST_HARDENED = 1 << 31
MAX_DEPTH = 255

Path = str | Sequence[int]
"""As in "0/7", "m/0/7" or [0, 7]."""

_STEP = re.compile("([0-9]{1,10})(['hH\N{RIGHT SINGLE QUOTATION MARK}]?)")
_MAX_QUOTED = 60


def parse_path(path: Path) -> tuple[int, ...]:
    if not isinstance(path, str):
        is_listed = isinstance(path, list | tuple) and all(type(step) is int for step in path)
        if not is_listed:
            raise UsageError(Option("path"), ' must be text such as "0/7", or a list of numbers.')
        path = "/".join(["m", *map(str, path)])
    steps = [step.strip() for step in path.split("/", MAX_DEPTH + 1)]
    if steps[0] in ("m", "M"):
        del steps[0]
    if len(steps) > MAX_DEPTH:
        raise _refusal(
            path, f"it has over {MAX_DEPTH} levels, which BIP 32 does not allow. Use fewer"
        )
    return tuple(_index_of(step, path) for step in steps)


def _index_of(step: str, path: str) -> int:
    found = _STEP.fullmatch(step)
    if not found:
        raise _refusal(path, "it is not a list of numbers. Write it as in 0/7, or m for the root")
    if found[2] or int(found[1]) >= FIRST_HARDENED:
        raise _refusal(
            path,
            f"{step} is a hardened step, whose hash takes the whole secret key, and nobody holds "
            "that. Use numbers below 2^31 without a mark, as in 0/7, and a key for each account",
        )
    return int(found[1])


def _refusal(path: str, cause_and_remedy: str) -> UsageError:
    return UsageError(Option("path"), f" {path[:_MAX_QUOTED]!r}: {cause_and_remedy}.")
