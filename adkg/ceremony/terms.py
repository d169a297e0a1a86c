"""What a ceremony means: everything that its fingerprint covers, shared by its file and record."""

import re
from collections.abc import Sequence
from typing import Self

from msgspec import MsgspecError, Struct, msgpack

from adkg.ceremony.files import Fields
from adkg.crypto import digest
from adkg.errors import UsageError
from adkg.protocols.committee import (
    INTEGERS,
    Committee,
    resolve_curve,
    resolve_domain,
    resolve_thresholds,
)

PROTOCOL_VERSION = 1
_KEY_NAME = re.compile("[a-z0-9][a-z0-9._-]{0,63}")
TERMS_FIELDS = ("id", "curve", "faults", "threshold", "key")


def clean_key_name(name: str, place: str = "--key") -> str:
    """Key names are folder names, also on file systems that ignore case."""
    if not _KEY_NAME.fullmatch(clean := name.strip().lower()):
        raise UsageError(
            f"{place}: {name[:80]!r} cannot name a key. Use up to 64 letters, digits, '.', '_' "
            "and '-', starting with a letter or digit."
        )
    return clean


class Member(Struct, frozen=True):
    name: str
    identity_key: bytes
    encryption_key: bytes


class _Summary(Struct, array_like=True):
    settings: dict[str, str]
    members: bytes
    """Four bytes of a hash of each."""


class Terms(Struct, frozen=True):
    id: bytes
    curve: str
    faults: int
    threshold: int
    key: str
    members: tuple[Member, ...]
    test: bool = False
    """The members' secrets come from a public seed."""
    domain: str = INTEGERS

    @classmethod
    def from_fields(cls, fields: Fields, members: Sequence[Member]) -> Self:
        t, k, curve = fields.integer("faults"), fields.integer("threshold"), fields.text("curve")
        domain = fields.text("domain") if "domain" in fields.values else INTEGERS
        try:
            resolve_thresholds(len(members), t, k)
            curve = resolve_curve(curve)
            domain = resolve_domain(domain, curve)
            refuse_duplicates(members, [f"member {j}" for j in range(1, len(members) + 1)])
        except UsageError as error:
            raise UsageError(f"{fields.place}: {error}") from None
        key = clean_key_name(fields.text("key"), fields.at("key"))
        return cls(
            fields.hex("id", 16), curve, t, k, key, tuple(members), fields.flag("test"), domain
        )

    def to_fields(self) -> dict[str, str | int]:
        values: dict[str, str | int] = {field: getattr(self, field) for field in TERMS_FIELDS}
        return values | {"id": self.id.hex()} | self._unusual()

    def _unusual(self) -> dict[str, str]:
        """Settings that a file, and the fingerprint, mention only if they are not the default."""
        return {} if self.domain == INTEGERS else {"domain": self.domain}

    def sid(self) -> bytes:
        settings = self.curve, self.id, self.key, self.test, self.faults, self.threshold
        members = (
            part for m in self.members for part in (m.name, m.identity_key, m.encryption_key)
        )
        unusual = (part for setting in self._unusual().items() for part in setting)
        n = len(self.members)
        return digest("sid", PROTOCOL_VERSION, "keygen", *settings, n, *members, *unusual)

    def committee(self) -> Committee:
        identity_keys = tuple(member.identity_key for member in self.members)
        encryption_keys = tuple(member.encryption_key for member in self.members)
        t, k = self.faults, self.threshold
        return Committee(self.sid(), self.curve, t, k, identity_keys, encryption_keys, self.domain)

    def in_words(self) -> str:
        n, t, k = len(self.members), self.faults, self.threshold
        return (
            f"Any {k} of the {n} members can sign with this {self.curve} key, so {n - k} may be "
            f"lost once it exists.\nWhile it is made, up to {t} may fail, lie or stay away: "
            f"{n - t} must take part."
        )

    def label(self, index: int) -> str:
        return f"member {index} ({self.members[index - 1].name})"

    def summary(self) -> bytes:
        """Enough for a member with other terms to say what differs."""
        return msgpack.encode(self._summarise())

    def explain(self, summary: bytes) -> str:
        """How another member's terms differ. Its summary is untrusted, so it is quoted short."""
        ours = self._summarise()
        try:
            theirs = msgpack.decode(summary, type=_Summary)
        except (MsgspecError, UnicodeDecodeError, RecursionError):
            theirs = ours
        differences = [
            f"{field} is {other[:32]!r} there and {value!r} here"
            for field, value in ours.settings.items()
            if (other := theirs.settings.get(field, "")) != value
        ]
        differences += [
            f"{self.label(j + 1)} has another card there"
            for j in range(min(len(ours.members), len(theirs.members)) // 4)
            if ours.members[4 * j : 4 * j + 4] != theirs.members[4 * j : 4 * j + 4]
        ]
        return (
            f"its ceremony file differs ({'; '.join(differences[:4]) or 'in an unknown way'}). "
            "Compare fingerprints, and have everyone use the same file"
        )

    def _summarise(self) -> _Summary:
        settings = {"n": len(self.members), **self.to_fields(), "domain": self.domain}
        cards = (digest("member", m.name, m.identity_key, m.encryption_key) for m in self.members)
        return _Summary({k: str(v) for k, v in settings.items()}, b"".join(c[:4] for c in cards))


def refuse_duplicates(members: Sequence[Member], places: Sequence[str]) -> None:
    for field, remedy in (
        ("identity_key", "List each member once."),
        ("encryption_key", "Ask both members for a fresh card (`adkg card`)."),
        ("name", "Ask one of them for a card under another name (`adkg card --name`)."),
    ):
        seen: dict[object, str] = {}
        for member, place in zip(members, places, strict=True):
            value = member.name.casefold() if field == "name" else getattr(member, field)
            if value in seen:
                raise UsageError(
                    f"{seen[value]} and {place} ({member.name}) are duplicates: they have the "
                    f"same {field}. {remedy}"
                )
            seen[value] = place


def spaced(fingerprint: str) -> str:
    """Groups of four digits, to read aloud."""
    return " ".join(fingerprint[i : i + 4] for i in range(0, len(fingerprint), 4))
