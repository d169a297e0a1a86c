"""The ceremony file: who takes part, where they are, and on what terms."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from msgspec import json

from adkg import disk
from adkg.ceremony import files
from adkg.ceremony.card import CLASS_FIELDS, MEMBER_FIELDS, Card
from adkg.ceremony.count import check_reshare, resolve_count
from adkg.ceremony.files import FRESH_COPY, Fields, StrPath
from adkg.ceremony.handover import describe_handover, fork_warning, identity_warnings
from adkg.ceremony.members import Member, absent_card, member_tables, members_of
from adkg.ceremony.method import ClassRoster
from adkg.ceremony.presigning import attendance_warning, cheating_warning
from adkg.ceremony.record import Record
from adkg.ceremony.terms import OPTIONAL_FIELDS, TERMS_FIELDS, Terms, spaced
from adkg.crypto import point_size
from adkg.errors import AdkgError, Option, UsageError
from adkg.protocols.dkg.key_table import KeyTable
from adkg.protocols.runtime.committee import KEYGEN, RESHARE

_PREVIOUS_KEYS = "previous_keys"
"""The last table of a set's refresh or reshare. It is nearly all of the file."""


class Ceremony:
    """A planned key generation, refresh or reshare. Make one with `plan`, or `load` one."""

    def __init__(
        self,
        terms: Terms,
        cards: Sequence[Card],
        place: str = "the ceremony",
        previous: Record | None = None,
    ) -> None:
        self.terms = terms
        self.cards = tuple(cards)
        """Member j's card is `cards[j - 1]`. That of an absent member has no address."""
        self.place = place
        """What messages call it, which is the path of its file if it has one."""
        self.previous = previous
        """The record of the key that a refresh or a reshare continues."""

        self.n = len(cards)
        self.faults = terms.faults
        self.threshold = terms.threshold
        self.curve = terms.curve
        self.key = terms.key
        self.count = terms.count
        self.beacon = terms.beacon
        self.validators = terms.validators
        self.method = terms.method
        self.dispersal = terms.dispersal
        self.operation = terms.operation
        self.epoch = terms.epoch
        self.sole_successor = terms.sole_successor
        self.absent = list(terms.absent)
        self.committee = terms.committee(
            holders=previous.holders(sole_successor=self.sole_successor) if previous else None,
            class_keys=tuple(card.class_key for card in cards) if terms.class_roster else (),
        )
        self.fingerprint = self.committee.sid.hex()
        """It covers everything but the addresses and the spelling."""

    def __repr__(self) -> str:
        return f"<Ceremony {self.fingerprint[:16]}: {self.threshold} of {self.n}, {self.curve}>"

    @classmethod
    def load(cls, path: StrPath) -> Self:
        return cls.from_toml(files.read_long_text(path), str(path))

    @classmethod
    def from_toml(cls, text: str, place: str = "ceremony") -> Self:
        fields = files.parse(text, place, "ceremony")
        fields.expect(
            required=("format", "version", *TERMS_FIELDS, "members"),
            optional=(*OPTIONAL_FIELDS, "previous_record", _PREVIOUS_KEYS),
        )
        cards = _read_cards(fields)
        terms = Terms.from_fields(fields, members_of(cards))
        if terms.class_roster and not _fit_class_roster(cards, terms):
            raise UsageError(
                f"{place}: the members' class-group keys do not match its class_keys_hash and "
                f"curve. {FRESH_COPY}"
            )
        previous = None
        if terms.transition or fields.has_any("epoch", "previous_record", _PREVIOUS_KEYS):
            previous = _read_previous_record(fields, terms)
        try:
            check_capacity(terms, previous)
        except UsageError as error:
            raise error.within(place) from None
        return cls(terms, cards, place, previous)

    def to_toml(self) -> str:
        lines = [
            "# An adkg ceremony. Each member runs: adkg run --home HOME THIS_FILE",
            "# Addresses may be corrected here. Any other change makes it another ceremony.",
            *_toml_lines(files.with_heading("ceremony", self.terms.to_fields())),
        ]
        if self.terms.test:
            lines.append("test = true")
        if self.previous:
            # Only a name can hold an apostrophe or a backtick. Three apostrophes would end the
            # string, and editors and mail would turn either mark into something else.
            record = self.previous.key(1).to_json()
            record = record.replace("'", "\\u0027").replace("`", "\\u0060")
            lines.append(f"previous_record = '''\n{record}'''")
        for index, (card, member) in enumerate(zip(self.cards, self.terms.members, strict=True), 1):
            values = member.to_fields() if index in self.absent else card.to_fields()
            lines += ["", "[[members]]", *_toml_lines({"index": index, **values})]
        if table := self.previous and self.previous.table:
            rows = (table.row(number).hex() for number in table.numbers)
            lines += ["", f"[{_PREVIOUS_KEYS}]", "points = '''", *rows, "'''"]
        return "\n".join(lines) + "\n"

    def save(self, path: StrPath, *, overwrite: bool = False) -> None:
        try:
            disk.write(Path(path), self.to_toml(), replace=overwrite)
        except FileExistsError:
            raise UsageError(
                f"{path}: it exists already. Choose another name, or replace it with ",
                Option("force"),
                ".",
            ) from None
        except OSError as error:
            raise UsageError(
                f"{path}: cannot write it: {error.strerror}. Correct that, or choose another path."
            ) from None

    def to_dict(self) -> dict[str, object]:
        public_key = self.previous.public_key if self.previous else None
        return {
            "fingerprint": self.fingerprint,
            "key": self.key,
            "curve": self.curve,
            "count": self.count,
            "n": self.n,
            "faults": self.faults,
            "threshold": self.threshold,
            "operation": self.operation,
            "epoch": self.epoch,
            "method": self.method,
            "dispersal": self.dispersal,
            "absent": self.absent,
            "sole_successor": self.sole_successor,
            "warnings": self.warnings(),
            **(self.terms.use.to_dict(public_key) if self.terms.use else {}),
        }

    def describe(self) -> str:
        """The fingerprint and the thresholds, for people to compare."""
        lines = [f"Fingerprint: {spaced(self.fingerprint)}"]
        if old := self.previous:
            what = f"the set of {self.count} keys that begins with" if old.is_set else "the key"
            lines.append(
                f"This {self.operation} takes {what} {old.public_key.hex()} from epoch "
                f"{old.epoch} to {self.epoch}, and erases the old shares."
            )
            if self.operation == RESHARE:
                lines += describe_handover(old, self.terms)
        lines.append(self.terms.in_words())
        if self.beacon and old:
            lines.append(f"Its chain hash stays {self.beacon.chain_hash(old.public_key).hex()}.")
        lines += [f"Warning: {warning}" for warning in self.warnings()]
        return "\n".join(lines)

    def warnings(self) -> list[str]:
        """What the members should know before they agree to these terms."""
        found: list[str | None] = []
        if old := self.previous:
            found += [*identity_warnings(old, self.terms), fork_warning(old, self.terms)]
        if self.validators and self.operation == RESHARE:
            found.append(
                "each old member stops signing as the reshare begins, and the new committee "
                "neither attests nor proposes for up to 26 minutes after it has finished. Those "
                "duties are missed."
            )
        if use := self.terms.use:  # Such a key never presigns.
            found += use.warnings()
        else:
            found += [cheating_warning(self.committee), attendance_warning(self.committee)]
        return [warning for warning in found if warning]

    def verify_class_keys(self) -> None:
        for index, card in enumerate(self.cards, 1):
            if card.class_key:
                card.verify_class_key(f"{self.place}: member {index}")

    def verify_previous_keys(self) -> None:
        """Loading has checked a set's signatures, but the degree only of its first key."""
        if self.previous and self.previous.is_set:
            with _as_wrong_usage():
                self.previous.verify()

    def name_of(self, number: int) -> str:
        """The name of a member, or of a guest: an old member who gets no new share."""
        if number <= self.n:
            return self.cards[number - 1].name
        assert self.previous is not None
        position = self.previous.identity_keys.index(self.committee.participants[number])
        return self.previous.terms.members[position].name

    def label(self, number: int) -> str:
        if number <= self.n:
            return self.terms.label(number)
        kind = "old" if self.is_leaving(number) else "absent"
        return f"{kind} member {self.name_of(number)}"

    def is_leaving(self, number: int) -> bool:
        """A guest either leaves, or is one of the absent members."""
        return self.committee.participants[number] not in self.committee.identity_keys


def check_capacity(terms: Terms, previous: Record | None) -> None:
    """Raise unless a member has room for so many keys. A refresh takes no more than was checked."""
    n, t, k = len(terms.members), terms.faults, terms.threshold
    if terms.operation == KEYGEN:
        resolve_count(terms.count, n=n, t=t, k=k, curve=terms.curve, method=terms.method)
    elif previous and terms.operation == RESHARE:
        check_reshare(terms.count, n=n, t=t, k=k, curve=terms.curve, old_holders=previous.n)


def read_cards(path: StrPath) -> list[Card]:
    """Of a ceremony file, without the time that a set's keys would take."""
    text = files.read_long_text(path, before=f"\n[{_PREVIOUS_KEYS}]".encode())
    return _read_cards(files.parse(text, str(path), "ceremony"))


def _read_cards(fields: Fields) -> list[Card]:
    card_fields: tuple[str, ...] = MEMBER_FIELDS
    if "class_keys_hash" in fields:
        card_fields += CLASS_FIELDS
    tables = member_tables(fields, optional=card_fields)
    absent = fields.members("absent", len(tables)) if "absent" in fields else []
    cards = []
    for index, table in enumerate(tables, 1):
        if index in absent:
            cards.append(absent_card(Member.from_fields(table)))
        else:
            table.require(*card_fields)
            cards.append(Card.from_fields(table))
    return cards


def _fit_class_roster(cards: Sequence[Card], terms: Terms) -> bool:
    are_on_curve = all(card.class_group == terms.curve for card in cards if card.class_key)
    return are_on_curve and ClassRoster.of(cards) == terms.class_roster


def _read_previous_record(fields: Fields, terms: Terms) -> Record:
    fields.require("operation", "previous_record")
    with _as_wrong_usage():
        previous = Record.from_json(fields.text("previous_record"), fields.at("previous_record"))
        previous.verify()
    if flaw := previous.flaw_in_successor(terms):
        raise UsageError(f"{fields.place}: {flaw}. {FRESH_COPY}")
    if terms.count > 1 or _PREVIOUS_KEYS in fields:
        return _with_previous_keys(fields, previous)
    return previous


def _with_previous_keys(fields: Fields, first: Record) -> Record:
    fields.require(_PREVIOUS_KEYS)
    keys = fields.table(_PREVIOUS_KEYS)
    keys.expect(["points"])
    points = keys.hex("points", first.count * (first.n + 1) * point_size(first.curve))
    whole = first.with_table(KeyTable(points, first.curve, first.n))
    if first.count == 1 or whole.digest() != first.digest():
        raise UsageError(f"{keys.place}: they are not the set of previous_record. {FRESH_COPY}")
    return whole


@contextmanager
def _as_wrong_usage() -> Iterator[None]:
    """An invalid record makes the file that has it unusable."""
    try:
        yield
    except AdkgError as error:
        raise UsageError(*error.parts) from None


def _toml_lines(values: Mapping[str, object]) -> list[str]:
    """Numbers, lists of them and printable text are written alike in JSON and in TOML."""
    return [f"{key} = {json.encode(value).decode()}" for key, value in values.items()]
