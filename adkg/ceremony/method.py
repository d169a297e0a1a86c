"""How a new key is made, and what the class-group method adds to a ceremony's terms."""

from collections.abc import Sequence
from typing import Self

from msgspec import Struct

from adkg.ceremony.card import Card
from adkg.ceremony.files import FRESH_COPY, Fields, quoted
from adkg.ceremony.sizes import DIGEST_SIZE
from adkg.crypto import CLASS_GROUP_CURVES, digest
from adkg.errors import Option, UsageError
from adkg.protocols.class_group import MAX_CLASS_MEMBERS

PEDERSEN = "pedersen"
CLASS_GROUP = "class-group"

DISPERSAL_FROM = 16
"""Members, from whom it is the default. docs/performance.md shows what it saves with fewer."""


def resolve_method(name: str, curve: str, n: int) -> str:
    method = name.strip().lower()
    if method not in (PEDERSEN, CLASS_GROUP):
        raise UsageError(f"method {quoted(name)} is not known. Choose {PEDERSEN} or {CLASS_GROUP}.")
    if method == CLASS_GROUP and curve not in CLASS_GROUP_CURVES:
        raise UsageError(
            f"method {method} is not possible on {curve}. Use ",
            Option("curve"),
            f" {' or '.join(CLASS_GROUP_CURVES)}, or drop ",
            Option("method"),
            ".",
        )
    if method == CLASS_GROUP and n > MAX_CLASS_MEMBERS:
        raise UsageError(
            f"method {method} takes at most {MAX_CLASS_MEMBERS} members, not {n}. Use fewer, or "
            "drop ",
            Option("method"),
            ".",
        )
    return method


def resolve_dispersal(asked: bool | None, method: str, n: int) -> bool:
    if asked is None:
        return method == PEDERSEN and n >= DISPERSAL_FROM
    if not isinstance(asked, bool):
        raise UsageError(
            Option("dispersal"), f" {asked!r:.40} is not True, False or None. Correct it."
        )
    if asked and method != PEDERSEN:
        raise UsageError(Option("dispersal"), f" is not possible with method {method}. Drop one.")
    return asked


class ClassRoster(Struct, frozen=True):
    """The class-group keys enter the terms by hash, so that a record can omit them."""

    keys_hash: bytes
    absent: tuple[int, ...]
    """The members whose card has none."""

    @classmethod
    def of(cls, cards: Sequence[Card]) -> Self:
        absent = tuple(j for j, card in enumerate(cards, 1) if not card.class_key)
        keys_hash = digest("class-keys", *(card.class_key for card in cards))
        return cls(keys_hash, absent)

    @classmethod
    def from_fields(cls, fields: Fields, n: int, t: int) -> Self:
        fields.require("class_keys_hash", "absent")
        absent = tuple(fields.members("absent", n))
        if len(absent) > t or fields.has_any("operation", "previous", "sole_successor"):
            raise UsageError(
                f"{fields.place}: method {CLASS_GROUP} makes a new key, with at most {t} absent. "
                f"{FRESH_COPY}"
            )
        return cls(fields.hex("class_keys_hash", DIGEST_SIZE), absent)

    def to_fields(self) -> dict[str, object]:
        return {"class_keys_hash": self.keys_hash.hex(), "absent": list(self.absent)}
