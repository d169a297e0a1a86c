"""The baseline of the paper's Table 3: the ADKG of Das et al. (IEEE S&P 2022).

**Not for real keys.** Every member's decryption key follows from a public seed, and secrets are
Python integers, which are neither wiped nor handled in constant time. See docs/baseline.md.
"""

from adkg.ceremony.method import PEDERSEN
from adkg.errors import Option, UsageError
from adkg.protocols.runtime.committee import INTEGERS, LAZY
from adkg.sim.setup import KeyProtocol, Setup
from experiments.baseline.faults import ADVERSARIES, FAULTS
from experiments.baseline.keygen import generate, prepare

__all__ = ["FAULTS", "PROTOCOL", "generate", "prepare"]


def _check(setup: Setup) -> None:
    if setup.count > 1:
        raise UsageError("the baseline makes one key at a time. Drop ", Option("count"), ".")
    for option, only in (("method", PEDERSEN), ("domain", INTEGERS), ("coin", LAZY)):
        if getattr(setup, option) != only:
            raise UsageError(
                f"the baseline has only the {option} {only}. Drop ", Option(option), "."
            )


PROTOCOL = KeyProtocol(generate=generate, check=_check, adversaries=ADVERSARIES, prepare=prepare)
