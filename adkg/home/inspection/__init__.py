"""Which files of a home are missing or damaged, and what to do about each.

It needs no passphrase and writes nothing. A file is called missing only if others prove that it
was written and has not been erased, by the order of writes in `ledger`. So whatever a crash can
leave is sound.
"""

from adkg.home.home import Home
from adkg.home.inspection import cards, ceremonies, chain_codes, histories, keys, passphrase, pools
from adkg.home.inspection.survey import Flaw, Survey, read_ceremony

__all__ = ["Flaw", "inspect", "read_ceremony"]


def inspect(home: Home) -> list[Flaw]:
    """The flaws of a home that opens, the harmless ones last."""
    flaws = _look(home)
    if flaws:
        # A running node may have written between two reads. It never takes the same step twice.
        seen_before = {flaw.file for flaw in flaws}
        flaws = [flaw for flaw in _look(home) if flaw.file in seen_before]
    return sorted(flaws, key=lambda flaw: flaw.harmless)


def _look(home: Home) -> list[Flaw]:
    survey = Survey(home)
    for part in (keys, cards, ceremonies, pools, chain_codes, histories, passphrase):
        with survey.noting_refusals():
            part.examine(survey)
    return list(survey.flaws.values())
