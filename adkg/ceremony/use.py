"""A key may have one use, which its fingerprint covers and every later epoch keeps."""

from adkg.ceremony.beacon import Beacon
from adkg.ceremony.files import FRESH_COPY, Fields, quoted
from adkg.ceremony.validators import Staking, Validators
from adkg.errors import Option, UsageError

Use = Beacon | Validators

_USES: tuple[type[Use], ...] = (Beacon, Validators)
USE_FIELDS = tuple(field for use in _USES for field in use.FIELDS)


def read_use(fields: Fields) -> Use | None:
    if not fields.has_any("use", *USE_FIELDS):
        return None
    fields.require("use")
    name = fields.text("use").strip().lower()
    for use in _USES:
        if name == use.NAME:
            for field in USE_FIELDS:
                if field in fields and field not in use.FIELDS:
                    raise UsageError(f"{fields.at(field)}: {use.TITLE} has none. {FRESH_COPY}")
            return use.from_fields(fields)
    known = " and ".join(repr(use.NAME) for use in _USES)
    raise UsageError(
        f"{fields.at('use')}: {quoted(name)} is not known, and this adkg knows only {known}. Get a "
        "fresh copy of the file, or upgrade adkg."
    )


def least_threshold(n: int, t: int) -> int:
    """The least k with 2k - n > t: any two sets of k members have an honest one in common."""
    return (n + t) // 2 + 1


def check_key_for(use: Use, *, n: int, t: int, k: int, curve: str, count: int) -> None:
    """Raise unless a key on these terms can have this use."""
    if curve != use.CURVE:
        raise UsageError(
            f"{use.TITLE}'s key is on {use.CURVE}, as its clients expect, and not on {curve}. "
            "Plan it without ",
            Option("curve"),
            ".",
        )
    if count > 1 and isinstance(use, Beacon):
        raise UsageError(
            f"a beacon has one key, and not a set of {count}. Plan it without ",
            Option("count"),
            ".",
        )
    if k < (least := least_threshold(n, t)):
        choice = f"k = {least}" if least == n - t else f"k from {least} to {n - t}"
        raise UsageError(
            f"threshold k = {k} is too low for {use.TITLE} with n = {n} and t = {t}: any two sets "
            "of k members must have an honest one in common, which takes 2k - n > t. Choose "
            f"{choice}."
        )


def plan_validators(validators: int | None, staking: Staking) -> Validators | None:
    """For a new key."""
    if validators is not None:
        return Validators.planned(staking)
    for name, value in staking.items():
        if value is not None and value is not False:
            raise UsageError(
                Option(name), " is only for ", Option("validators"), ". Add that, or drop it."
            )
    return None


def count_of_validators(validators: int, count: int | None) -> int:
    if type(validators) is not int or validators < 1:
        raise UsageError(Option("validators"), f" {validators!r:.40}: give a number from 1.")
    if count not in (None, validators):
        raise UsageError(Option("validators"), " gives the ", Option("count"), ". Drop that.")
    return validators
