"""The ceremony file: who takes part, where they are, and on what terms."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Self

from msgspec import json

from adkg.ceremony import files
from adkg.ceremony.card import MEMBER_FIELDS, Card
from adkg.ceremony.files import Fields, StrPath
from adkg.ceremony.terms import (
    TERMS_FIELDS,
    Member,
    Terms,
    clean_key_name,
    refuse_duplicates,
    spaced,
)
from adkg.errors import UsageError
from adkg.protocols.committee import (
    INTEGERS,
    MAX_MEMBERS,
    resolve_curve,
    resolve_domain,
    resolve_thresholds,
)


class Ceremony:
    """A planned key generation. Make one with `plan`, or `load` one."""

    def __init__(self, terms: Terms, cards: Sequence[Card], place: str = "the ceremony") -> None:
        self._terms, self._place = terms, place
        self._committee = terms.committee()
        self.cards = tuple(cards)
        """Member j's card is `cards[j - 1]`."""
        self.n, self.faults, self.threshold = len(cards), terms.faults, terms.threshold
        self.curve, self.key = terms.curve, terms.key
        self.fingerprint = self._committee.sid.hex()
        """Covers everything but the addresses and the spelling."""

    def __repr__(self) -> str:
        return f"<Ceremony {self.fingerprint[:16]}: {self.threshold} of {self.n}, {self.curve}>"

    @classmethod
    def load(cls, path: StrPath) -> Self:
        return cls.from_toml(files.read_text(path), str(path))

    @classmethod
    def from_toml(cls, text: str, place: str = "ceremony") -> Self:
        fields = files.parse(text, place, "ceremony")
        fields.expect(("format", "version", *TERMS_FIELDS, "members"), ["domain", "test"])
        cards = [Card._from_fields(entry) for entry in member_tables(fields, MEMBER_FIELDS)]
        return cls(Terms.from_fields(fields, _members(cards)), cards, place)

    def to_toml(self) -> str:
        def table(values: dict[str, str | int]) -> list[str]:
            return [f"{key} = {json.encode(v).decode()}" for key, v in values.items()]

        lines = [
            "# An adkg ceremony. Each member runs: adkg run --home HOME THIS_FILE",
            "# Addresses may be corrected here. Any other change makes it another ceremony.",
            *table({"format": "adkg-ceremony", "version": 1, **self._terms.to_fields()}),
            *table({"test": True} if self._terms.test else {}),
        ]
        for index, card in enumerate(self.cards, 1):
            lines += ["", "[[members]]", *table({"index": index, **card._to_fields()})]
        return "\n".join(lines) + "\n"

    def save(self, path: StrPath, *, overwrite: bool = False) -> None:
        try:
            with Path(path).open("w" if overwrite else "x", encoding="utf-8") as file:
                file.write(self.to_toml())
        except FileExistsError:
            raise UsageError(
                f"{path}: it exists already. Choose another name, or replace it with --force."
            ) from None
        except OSError as error:
            raise UsageError(
                f"{path}: cannot write it: {error.strerror}. Choose another path."
            ) from None

    def describe(self) -> str:
        """The fingerprint and the thresholds, for people to compare."""
        return f"Fingerprint: {spaced(self.fingerprint)}\n{self._terms.in_words()}"

    def _to_dict(self) -> dict[str, object]:
        values = {"fingerprint": self.fingerprint, "key": self.key, "curve": self.curve}
        return {**values, "n": self.n, "faults": self.faults, "threshold": self.threshold}


def plan(
    cards: Sequence[Card | StrPath],
    *,
    t: int | None = None,
    k: int | None = None,
    curve: str = "ristretto255",
    key: str = "default",
    domain: str = INTEGERS,
) -> Ceremony:
    """A new ceremony among these cards, or card files. Members are numbered in the order given."""
    t, k = resolve_thresholds(len(cards), t, k)
    domain = resolve_domain(domain, curve := resolve_curve(curve))
    places = [f"card {j}" if isinstance(c, Card) else str(c) for j, c in enumerate(cards, 1)]
    loaded = [card if isinstance(card, Card) else Card.load(card) for card in cards]
    members = _members(loaded)
    refuse_duplicates(members, places)
    addresses: dict[str, str] = {}
    for card, place in zip(loaded, places, strict=True):
        if (first := addresses.setdefault(card.address, place)) != place:
            raise UsageError(
                f"{first} and {place} ({card.name}) have the same address, {card.address}. Ask one "
                "of them for a new card, made with `adkg card --address HOST:PORT`."
            )
    terms = Terms(os.urandom(16), curve, t, k, clean_key_name(key), members, domain=domain)
    return Ceremony(terms, loaded)


def member_tables(fields: Fields, known: Sequence[str]) -> list[Fields]:
    """The entries of `members`, in the order of their `index` and not of the file."""
    entries = fields.items("members")
    if len(entries) > MAX_MEMBERS:
        raise UsageError(f"{fields.at('members')}: there can be at most {MAX_MEMBERS}.")
    tables: dict[int, Fields] = {}
    for position, entry in enumerate(entries, 1):
        table = Fields(entry, f"{fields.place}: member {position}")
        table.expect(("index", *known))
        index = table.integer("index")
        if not 1 <= index <= len(entries) or index in tables:
            raise UsageError(
                f"{table.at('index')}: the {len(entries)} members must be numbered from 1, each "
                "number once. One may be missing or repeated: get a fresh copy of the file."
            )
        tables[index] = Fields(entry, f"{fields.place}: member {index}")
    return [tables[index] for index in sorted(tables)]


def _members(cards: Sequence[Card]) -> tuple[Member, ...]:
    return tuple(Member(card.name, card.identity_key, card.encryption_key) for card in cards)
