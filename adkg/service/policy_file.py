"""Reading a policy from its TOML file, with the line of any mistake."""

import re
import shutil
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import Meta

from adkg.ceremony import files, syntax
from adkg.ceremony.terms import split_key_name
from adkg.errors import UsageError
from adkg.service.policy import APPROVE, REFUSE, USUAL_EXTENSIONS, Policy, Rule
from adkg.service.proposal import KINDS, SSH_CERTIFICATE, SSH_SIGNATURE

T = TypeVar("T")

MOST_RULES = 1000
MOST_PER_HOUR = 1_000_000

_Names = Annotated[list[str], Meta(min_length=1)]
_NAMES = 'a list of one name or more, as in ["a", "b"]'

_FIELDS: dict[str, tuple[Any, str]] = {
    "action": (Literal["approve", "ask", "refuse"], '"approve", "ask" or "refuse"'),
    "key": (str, "a key's name, in quotes"),
    "kind": (Literal[*KINDS], f"one of {', '.join(KINDS)}"),
    "from": (_Names, _NAMES),
    "namespaces": (_Names, _NAMES),
    "principals": (_Names, _NAMES),
    "certificate_type": (Literal["user", "host"], '"user" or "host"'),
    "max_validity": (str, 'a time in quotes, as in "90m", "8h" or "1d12h"'),
    "extensions": (list[str], 'a list of names, as in ["permit-pty"]'),
    "critical_options": (dict[str, str], 'a table, as in { force-command = "backup" }'),
    "max_per_hour": (
        Annotated[int, Meta(ge=1, le=MOST_PER_HOUR)],
        f"a number from 1 to {MOST_PER_HOUR}",
    ),
    "hook": (_Names, 'a program and its arguments, as in ["/usr/local/bin/check"]'),
}
"""Each one's type, and that in words."""

_LIMITS = ("max_validity", "extensions", "critical_options")
_KIND_WITH = {"namespaces": SSH_SIGNATURE} | dict.fromkeys(
    ("principals", "certificate_type", *_LIMITS), SSH_CERTIFICATE
)

_HEADING = re.compile(r"""\s*\[\[\s*["']?rule["']?\s*\]\]""")
_DURATION = re.compile(r"(?:[0-9]{1,9}[smhdw])+")
_SECONDS_IN = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}


def load_policy(path: files.StrPath) -> Policy:
    return parse_policy(files.read_text(path), str(path), Path(path).absolute().parent)


def parse_policy(text: str, place: str = "the policy", folder: Path = Path()) -> Policy:
    """A hook's relative path starts in `folder`."""
    try:
        values = syntax.parse_toml(text)
    except ValueError as error:
        raise UsageError(f"{place}: it is not valid TOML: {error}. Correct it.") from None
    lines = text.split("\n")
    top = _Table(values, place, lines, first=1)
    top.refuse_unknown(["version", "presigning", "rule"])
    top.get("version", Literal[1], "1, the only version that this adkg reads")
    tables = top.get(
        "rule",
        Annotated[list[dict[str, Any]], Meta(max_length=MOST_RULES)],
        f"up to {MOST_RULES} tables, each under the heading [[rule]]",
    )
    starts = [number for number, line in enumerate(lines, 1) if _HEADING.match(line)]
    starts += [1] * len(tables or ())  # Inline tables have no heading.
    rules = [
        _rule(_Table(table, place, lines, start), folder)
        for table, start in zip(tables or (), starts, strict=False)
    ]
    named = top.get("presigning", list[str], "a list of keys' names") or ()
    return Policy(rules, frozenset(top.key_name("presigning", name) for name in named), place)


class _Table:
    def __init__(self, values: dict[str, Any], place: str, lines: list[str], first: int) -> None:
        self.values = values
        self.first = first
        self._place = place
        self._lines = lines

    def error(self, field: str | None, text: str) -> UsageError:
        mention = re.compile(rf"""\s*\[*["']?{re.escape(field or "")}["']?\s*[=\].]""")
        onwards = enumerate(self._lines[self.first - 1 :], self.first)
        found = (number for number, line in onwards if field and mention.match(line))
        return UsageError(f"{self._place}, line {next(found, self.first)}: {text}")

    def refuse_unknown(self, known: list[str]) -> None:
        for field in self.values:
            if field not in known:
                near = get_close_matches(field, known, n=1)
                remedy = f"Did you mean {near[0]}?" if near else f"Use {', '.join(known)}."
                if field == "presigning":
                    remedy = "Put it above the first [[rule]]."
                raise self.error(field, f"the field {files.quoted(field)} is unknown. {remedy}")

    def get(self, field: str, kind: Any, in_words: str) -> Any:
        if field not in self.values:
            return None
        try:
            return msgspec.convert(self.values[field], kind)
        except msgspec.ValidationError:
            raise self.error(field, f"{field} must be {in_words}. Correct it.") from None

    def key_name(self, field: str, text: str) -> str:
        try:
            name, number = split_key_name(text)
        except UsageError:
            raise self.error(
                field, f"{files.quoted(text)} cannot name a key. Correct it."
            ) from None
        return name if number is None else f"{name}/{number}"


def _rule(table: _Table, folder: Path) -> Rule:
    table.refuse_unknown(list(_FIELDS))
    given = {field: table.get(field, *_FIELDS[field]) for field in table.values}
    _refuse_impossible(table, given)
    if given["action"] == APPROVE and given.get("kind") == SSH_CERTIFICATE:
        # What a rule does not mention must not be a way to more than it grants.
        usual = {"certificate_type": "user", "extensions": USUAL_EXTENSIONS, "critical_options": {}}
        given = usual | given

    def as_set(field: str) -> frozenset[str] | None:
        return frozenset(given[field]) if field in given else None

    return Rule(
        line=table.first,
        action=given["action"],
        key=table.key_name("key", given["key"]) if "key" in given else None,
        kind=given.get("kind"),
        requesters=as_set("from"),
        namespaces=as_set("namespaces"),
        principals=as_set("principals"),
        certificate_type=given.get("certificate_type"),
        max_validity=_seconds(table, given["max_validity"]) if "max_validity" in given else None,
        extensions=as_set("extensions"),
        critical_options=given.get("critical_options"),
        max_per_hour=given.get("max_per_hour"),
        hook=_hook(table, given["hook"], folder) if "hook" in given else (),
    )


def _refuse_impossible(table: _Table, given: dict[str, Any]) -> None:
    if "action" not in given:
        raise table.error(None, f"this rule has no action. Add action = {_FIELDS['action'][1]}.")
    for field in given:
        if field in _KIND_WITH and given.get("kind") != _KIND_WITH[field]:
            kind = _KIND_WITH[field]
            raise table.error(field, f'{field} is only for kind = "{kind}". Give the rule that.')
        if given["action"] == REFUSE and field in (*_LIMITS, "max_per_hour", "hook"):
            raise table.error(
                field,
                f"a rule that refuses takes no {field}. Approve what is within it, and refuse the "
                "rest in a later rule.",
            )
    if "hook" in given and given["action"] != APPROVE:
        raise table.error("hook", 'a hook decides by itself. Give its rule action = "approve".')


def _seconds(table: _Table, text: str) -> int:
    compact = text.replace(" ", "").lower()
    parts = re.findall("([0-9]+)(.)", compact) if _DURATION.fullmatch(compact) else []
    if seconds := sum(int(count) * _SECONDS_IN[unit] for count, unit in parts):
        return seconds
    raise table.error("max_validity", f"max_validity must be {_FIELDS['max_validity'][1]}.")


def _hook(table: _Table, words: list[str], folder: Path) -> tuple[str, ...]:
    program = words[0]
    found = None
    if "\0" not in "".join(words):
        found = shutil.which(folder / program if "/" in program else program)
    if found is None:
        raise table.error(
            "hook",
            f"the hook {files.quoted(program)} is not a program that this user may run. Make it "
            "executable, and give its full path, with each argument as an item of its own.",
        )
    return str(found), *words[1:]
