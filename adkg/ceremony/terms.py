"""What a ceremony means: everything that its fingerprint covers, shared by its file and record."""

import re
from collections.abc import Sequence
from typing import Self

from msgspec import MsgspecError, Struct, msgpack

from adkg.ceremony.beacon import Beacon
from adkg.ceremony.files import FRESH_COPY, Fields
from adkg.ceremony.members import Member, refuse_duplicates
from adkg.ceremony.method import CLASS_GROUP, PEDERSEN, ClassRoster, resolve_method
from adkg.ceremony.sizes import CEREMONY_ID_SIZE, DIGEST_SIZE
from adkg.ceremony.use import USE_FIELDS, Use, check_key_for, read_use
from adkg.ceremony.validators import Validators
from adkg.crypto import digest
from adkg.errors import Option, UsageError
from adkg.protocols.runtime.committee import (
    INTEGERS,
    KEYGEN,
    LAZY,
    REFRESH,
    RESHARE,
    Committee,
    Holders,
    resolve_coin,
    resolve_curve,
    resolve_domain,
    resolve_thresholds,
)

__all__ = [
    "OPTIONAL_FIELDS",
    "TERMS_FIELDS",
    "Member",
    "Terms",
    "Transition",
    "abbreviated",
    "clean_key_name",
    "spaced",
]

PROTOCOL_VERSION = 1
MAX_COUNT = 1 << 20

TERMS_FIELDS = ("id", "curve", "faults", "threshold", "key")
OPTIONAL_FIELDS = (
    "domain",
    "coin",
    "test",
    "operation",
    "epoch",
    "previous",
    "absent",
    "sole_successor",
    "method",
    "class_keys_hash",
    "dispersal",
    "count",
    "use",
    *USE_FIELDS,
)

_KEY_NAME = re.compile("[a-z0-9][a-z0-9._-]{0,63}")
_KEY_NUMBER = re.compile("[0-9]{1,9}")
_MAX_QUOTED_KEY_NAME = 80

_DIGITS_IN_GROUP = 4
_DIGITS_IN_ABBREVIATION = 16

# A summary travels in the handshake, so it is small, and what is said of one is short.
_CARD_TAG_SIZE = 4
_MAX_SETTING_LENGTH = 80
_MAX_QUOTED_SETTING = 42
"""An Ethereum address fits."""
_MAX_DIFFERENCES = 4
_NO_USE = "none"
_WHERE_UNKNOWN = {"dispersal": "False", "count": "1", "use": _NO_USE}
"""What it means that an earlier release's summary lacks a setting."""


def clean_key_name(name: str, place: str = Option("key")) -> str:
    """Key names are folder names, also on file systems that ignore case."""
    clean = name.strip().lower()
    if not _KEY_NAME.fullmatch(clean):
        raise UsageError(
            place,
            f": {name[:_MAX_QUOTED_KEY_NAME]!r} cannot name a key. Use up to 64 letters, digits, "
            "'.', '_' and '-', starting with a letter or digit.",
        )
    return clean


def split_key_name(name: str) -> tuple[str, int | None]:
    """Key b of the set NAME is NAME/b."""
    set_name, slash, number = name.partition("/")
    if not slash:
        return clean_key_name(name), None
    if not _KEY_NUMBER.fullmatch(number.strip()):
        raise UsageError(
            f"{name[:80]!r} cannot name a key. After '/' comes the number of one key in its set, "
            "as in default/7."
        )
    return clean_key_name(set_name), int(number)


def spaced(fingerprint: str) -> str:
    """In groups of digits, to read aloud."""
    starts = range(0, len(fingerprint), _DIGITS_IN_GROUP)
    return " ".join(fingerprint[start : start + _DIGITS_IN_GROUP] for start in starts)


def abbreviated(fingerprint: str) -> str:
    """Enough of it to tell one home's ceremonies apart."""
    return f"{spaced(fingerprint[:_DIGITS_IN_ABBREVIATION])} ..."


class Transition(Struct, frozen=True):
    """How a refresh or a reshare takes a key from one epoch to the next."""

    operation: str
    epoch: int
    previous: bytes
    """The digest that the previous epoch's members signed."""
    absent: tuple[int, ...] = ()
    sole_successor: bool = False
    """So many old members must pass the key on that no other such reshare can finish."""

    @classmethod
    def from_fields(cls, fields: Fields, n: int, t: int) -> Self | None:
        """None for a key generation."""
        if not fields.has_any("operation", "previous", "absent", "sole_successor"):
            return None
        operation = fields.text("operation").strip().lower()
        epoch = fields.integer("epoch")
        absent = tuple(fields.members("absent", n)) if "absent" in fields else ()
        if operation not in (REFRESH, RESHARE) or epoch < 1 or len(absent) > t:
            raise UsageError(
                f"{fields.place}: operation must be {REFRESH} or {RESHARE}, with an epoch from 1 "
                f"and at most {t} absent. {FRESH_COPY}"
            )
        sole_successor = fields.flag("sole_successor")
        if "sole_successor" in fields and not (sole_successor and operation == RESHARE):
            raise UsageError(
                f"{fields.at('sole_successor')}: only a {RESHARE} has it, and then it is true. "
                f"{FRESH_COPY}"
            )
        return cls(
            operation=operation,
            epoch=epoch,
            previous=fields.hex("previous", DIGEST_SIZE),
            absent=absent,
            sole_successor=sole_successor,
        )

    def to_fields(self) -> dict[str, object]:
        values: dict[str, object] = {
            "operation": self.operation,
            "epoch": self.epoch,
            "previous": self.previous.hex(),
            "absent": list(self.absent),
        }
        if self.sole_successor:
            values["sole_successor"] = True
        return values


class _Summary(Struct, array_like=True):
    settings: dict[str, str]
    card_tags: bytes
    """The first bytes of a hash of each member, one after another."""

    def card_tag(self, index: int) -> bytes:
        return self.card_tags[(index - 1) * _CARD_TAG_SIZE : index * _CARD_TAG_SIZE]

    def tags(self) -> set[bytes]:
        count = len(self.card_tags) // _CARD_TAG_SIZE
        return {self.card_tag(index) for index in range(1, count + 1)}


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
    coin: str = LAZY
    transition: Transition | None = None
    """Only a refresh or a reshare has one."""
    class_roster: ClassRoster | None = None
    """Only a key generation by the class-group method has one."""
    dispersal: bool = False
    count: int = 1
    """More keys than one are a key set."""
    use: Use | None = None

    @property
    def beacon(self) -> Beacon | None:
        return self.use if isinstance(self.use, Beacon) else None

    @property
    def validators(self) -> Validators | None:
        return self.use if isinstance(self.use, Validators) else None

    @property
    def method(self) -> str:
        return CLASS_GROUP if self.class_roster else PEDERSEN

    @property
    def operation(self) -> str:
        return self.transition.operation if self.transition else KEYGEN

    @property
    def epoch(self) -> int:
        return self.transition.epoch if self.transition else 0

    @property
    def sole_successor(self) -> bool:
        return self.transition is not None and self.transition.sole_successor

    @property
    def absent(self) -> tuple[int, ...]:
        if self.transition:
            return self.transition.absent
        if self.class_roster:
            return self.class_roster.absent
        return ()

    @classmethod
    def from_fields(cls, fields: Fields, members: Sequence[Member]) -> Self:
        n = len(members)
        t = fields.integer("faults")
        k = fields.integer("threshold")
        curve = fields.text("curve")
        domain = fields.text("domain", default=INTEGERS)
        coin = fields.text("coin", default=LAZY)
        method = fields.text("method", default=PEDERSEN)
        try:
            resolve_thresholds(n, t, k)
            curve = resolve_curve(curve)
            domain = resolve_domain(domain, curve)
            coin = resolve_coin(coin)
            method = resolve_method(method, curve, n)
            refuse_duplicates(members)
        except UsageError as error:
            raise error.within(fields.place) from None
        key = clean_key_name(fields.text("key"), fields.at("key"))

        transition = None
        class_roster = None
        if method == CLASS_GROUP:
            class_roster = ClassRoster.from_fields(fields, n, t)
        elif "class_keys_hash" in fields:
            raise UsageError(
                f"{fields.at('class_keys_hash')}: only method {CLASS_GROUP} has it. {FRESH_COPY}"
            )
        else:
            transition = Transition.from_fields(fields, n, t)
        dispersal = fields.flag("dispersal")
        if "dispersal" in fields and not (dispersal and method == PEDERSEN):
            raise UsageError(
                f"{fields.at('dispersal')}: only method {PEDERSEN} has it, and then it is true. "
                f"{FRESH_COPY}"
            )
        count = fields.integer("count") if "count" in fields else 1
        if "count" in fields and not (1 < count <= MAX_COUNT and method == PEDERSEN):
            raise UsageError(
                f"{fields.at('count')}: only method {PEDERSEN} has it, and then it is from 2 to "
                f"{MAX_COUNT}. {FRESH_COPY}"
            )
        if use := read_use(fields):
            try:
                check_key_for(use, n=n, t=t, k=k, curve=curve, count=count)
            except UsageError as error:
                raise error.within(fields.place) from None
        is_reshare = transition and transition.operation == RESHARE
        if isinstance(use, Validators) and is_reshare and "sole_successor" not in fields:
            raise UsageError(f"{fields.place}: validators need a sole_successor. {FRESH_COPY}")
        return cls(
            id=fields.hex("id", CEREMONY_ID_SIZE),
            curve=curve,
            faults=t,
            threshold=k,
            key=key,
            members=tuple(members),
            test=fields.flag("test"),
            domain=domain,
            coin=coin,
            transition=transition,
            class_roster=class_roster,
            dispersal=dispersal,
            count=count,
            use=use,
        )

    def to_fields(self) -> dict[str, object]:
        """All but the members and `test`, which a ceremony file and a record write differently."""
        values: dict[str, object] = {
            "id": self.id.hex(),
            "curve": self.curve,
            "faults": self.faults,
            "threshold": self.threshold,
            "key": self.key,
            **self._unusual_settings(),
        }
        if self.transition:
            values |= self.transition.to_fields()
        elif self.class_roster:
            values |= self.class_roster.to_fields()
        if self.dispersal:
            values["dispersal"] = True
        if self.count > 1:
            values["count"] = self.count
        if self.use:
            values |= self.use.to_fields()
        return values

    def _unusual_settings(self) -> dict[str, str]:
        """Settings that a file, and the fingerprint, mention only if they are not the default."""
        settings = {}
        if self.domain != INTEGERS:
            settings["domain"] = self.domain
        if self.coin != LAZY:
            settings["coin"] = self.coin
        if self.method != PEDERSEN:
            settings["method"] = self.method
        return settings

    def sid(self) -> bytes:
        """The session identifier, whose hex is the fingerprint. docs/formats.md specifies it."""
        parts: list[bytes | int | str] = [PROTOCOL_VERSION, self.operation, self.curve, self.id]
        parts += [self.key, self.test, self.faults, self.threshold, len(self.members)]
        for member in self.members:
            parts += [member.name, member.identity_key, member.encryption_key]
        if transition := self.transition:
            parts += [transition.epoch, transition.previous]
            parts += [len(transition.absent), *transition.absent]
        for name, value in self._unusual_settings().items():
            parts += [name, value]
        if roster := self.class_roster:
            parts += [roster.keys_hash, len(roster.absent), *roster.absent]
        if self.sole_successor:
            parts += ["sole_successor"]
        if self.dispersal:
            parts += ["dispersal"]
        if self.count > 1:
            parts += ["count", self.count]
        if self.use:
            parts += ["use", self.use.NAME, *self.use.sid_parts()]
        return digest("sid", *parts)

    def committee(
        self, holders: Holders | None = None, class_keys: tuple[bytes, ...] = ()
    ) -> Committee:
        """What the protocols need to know of these terms."""
        return Committee(
            sid=self.sid(),
            curve=self.curve,
            t=self.faults,
            k=self.threshold,
            identity_keys=tuple(member.identity_key for member in self.members),
            encryption_keys=tuple(member.encryption_key for member in self.members),
            domain=self.domain,
            coin=self.coin,
            operation=self.operation,
            batch=self.count,
            holders=holders,
            absent=self.absent,
            class_keys=class_keys,
            dispersal=self.dispersal,
        )

    def label(self, index: int) -> str:
        return f"member {index} ({self.members[index - 1].name})"

    def in_words(self) -> str:
        n = len(self.members)
        t = self.faults
        k = self.threshold
        present = n - len(self.absent)
        who = f"{present} members who are not absent" if self.absent else f"{n} members"
        what = f"this {self.curve} key"
        if self.count > 1:
            what = f"each key of this set of {self.count} {self.curve} keys"
        lines = [
            f"Any {k} of the {who} can sign with {what}, so {present - k} may be lost once it "
            "exists.",
            f"While it is made, up to {t} may fail, lie or stay away: {n - t} must take part.",
        ]
        if self.use:
            lines.append(self.use.in_words())
        if self.class_roster:
            lines.append("It is made by the class-group method, which is experimental.")
            lacking = f"a class-group key for {self.curve} on their card"
        else:
            lacking = "a fresh card or of a share to refresh"
        if self.absent:
            lines.append(
                f"Absent, for lack of {lacking}: {', '.join(map(self.label, self.absent))}. They "
                "count among those that stay away, and have no share until a later reshare."
            )
        return "\n".join(lines)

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
        if ours.tags().isdisjoint(theirs.tags()):
            return (
                "it is in another ceremony, which has none of this file's cards. Unless it is to "
                "run this one later, compare fingerprints, and have everyone use the same file"
            )
        differences = []
        # The summary of a key with no use does not mention one, as in earlier releases.
        for field, here in ({"use": _NO_USE} | ours.settings).items():
            if field in USE_FIELDS and theirs.settings.get("use") != ours.settings["use"]:
                continue
            there = theirs.settings.get(field, _WHERE_UNKNOWN.get(field, ""))
            if there != here:
                differences.append(
                    f"{field} is {there[:_MAX_QUOTED_SETTING]!r} there and "
                    f"{here[:_MAX_QUOTED_SETTING]!r} here"
                )
        in_both = min(len(self.members), len(theirs.card_tags) // _CARD_TAG_SIZE)
        for index in range(1, in_both + 1):
            if ours.card_tag(index) != theirs.card_tag(index):
                differences.append(f"{self.label(index)} has another card there")
        how = "; ".join(differences[:_MAX_DIFFERENCES]) or "in an unknown way"
        return (
            f"its ceremony file differs ({how}). Compare fingerprints, and have everyone use the "
            "same file"
        )

    def _summarise(self) -> _Summary:
        settings = {
            "n": len(self.members),
            **self.to_fields(),
            "domain": self.domain,
            "coin": self.coin,
            "operation": self.operation,
            "sole_successor": self.sole_successor,
            "dispersal": self.dispersal,
            "count": self.count,
            "test": self.test,
        }
        hashes = [
            digest("member", member.name, member.identity_key, member.encryption_key)
            for member in self.members
        ]
        return _Summary(
            settings={name: str(value)[:_MAX_SETTING_LENGTH] for name, value in settings.items()},
            card_tags=b"".join(hashed[:_CARD_TAG_SIZE] for hashed in hashes),
        )
