"""The files in `chain-codes`."""

from adkg.home import chain_codes, damage
from adkg.home.inspection.survey import Survey


def examine(survey: Survey) -> None:
    for path, _ in chain_codes.stored(survey.home.path):
        survey.read(path, damage.read_sealed, chain_codes.TOSS_AGAIN)
