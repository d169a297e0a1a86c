"""Reading JSON and TOML files as people save them, with errors that name the place and the remedy.

Every file that adkg reads says what it is in `format`, and which revision in `version`.
"""

import codecs
import json
import re
import tomllib
from collections.abc import Collection, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import msgspec

from adkg.errors import UsageError

StrPath = str | PathLike[str]

MAX_FILE = 2 << 20
"""Bytes. A ceremony file or a record of the largest committee is under half of this."""

_MAX_TOML_DOTS, _MAX_TOML_ITEMS = 256, 1 << 15
_TOML_TEXT = re.compile(
    r'#[^\n]*|"{3}(?:[^"\\]|\\.|"(?!""))*+"{0,5}|"(?:[^"\\\n]|\\.)*+"?'
    r"|'{3}.*?(?:'{3,5}|\Z)|'[^'\n]*'?",
    re.DOTALL,
)
_FENCE = re.compile(r"^[ \t]*+```[a-z]*+[ \t]*$", re.MULTILINE)
_JSON_LAST_COMMA = re.compile(r'("(?:[^"\\\n]|\\.)*+"?)|,(?=\s*+[]}])')
_JSON_COMMENT = re.compile(r'("(?:[^"\\\n]|\\.)*+"?)|(?://|#)[^\n]*|/\*.*?(?:\*/|\Z)', re.DOTALL)
_JSON_TEXT = re.compile(r'"(?:[^"\\\n]|\\.)*+"?')
_BRACKET, _MAX_DEPTH = re.compile(r"[][{}]"), 16
_JSON_START = re.compile(r"(\s|(//|#)[^\n]*)*+(/\*|[{]|\[(?!\[members))")
_HEX = re.compile("[0-9a-f]*")
_FRESH_COPY = "Get a fresh copy of the file."


class Unreadable(UsageError):
    """A file may well be intact, but this user or this version of adkg cannot read it."""


def read_text(path: StrPath) -> str:
    """UTF-8, or UTF-16 as Windows shells write it, with any byte-order mark and line ends."""
    try:
        with Path(path).open("rb") as file:
            data = file.read(MAX_FILE + 1)
    except PermissionError:
        raise Unreadable(
            f"{path}: this user may not read it. Correct its permissions, or run as its owner."
        ) from None
    except IsADirectoryError:
        raise UsageError(f"{path}: it is a folder. Give the path of the file itself.") from None
    except OSError as error:
        raise UsageError(f"{path}: cannot read it: {error.strerror}. Check the path.") from None
    if len(data) > MAX_FILE:
        raise UsageError(
            f"{path}: it is over {MAX_FILE >> 20} MiB, which no adkg file is. Check the path."
        )
    is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = data.decode("utf-16" if is_wide else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise UsageError(f"{path}: line {line} is not UTF-8 text. Save it as UTF-8.") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def parse(text: str, place: str, kind: str) -> "Fields":
    """The top-level fields of an `adkg-KIND` file of version 1."""
    # What pasting through a chat or an e-mail adds. No field may hold a no-break space.
    text = _FENCE.sub("", text.replace("\N{NO-BREAK SPACE}", " "))
    if not text.strip():
        raise UsageError(f"{place}: it is empty, where a {kind} file was expected. {_FRESH_COPY}")
    is_toml = not _JSON_START.match(text)
    try:
        values = _parse_toml(text) if is_toml else _parse_json(text)
    except _TooDeep:
        raise UsageError(
            f"{place}: it is nested far deeper than any {kind} file. Check the path."
        ) from None
    except ValueError as error:
        syntax = "TOML" if kind == "ceremony" else "JSON"
        detail = f": {str(error)[:200]}" if is_toml == (kind == "ceremony") else ""
        raise UsageError(f"{place}: it is not valid {syntax}{detail}. {_FRESH_COPY}") from None

    fields = Fields(values, place)
    found = values.get("format")
    if isinstance(found, str) and found.strip().lower() != f"adkg-{kind}":
        raise UsageError(
            f"{place}: its format is {found[:40]!r}, not 'adkg-{kind}'. Give the {kind} file."
        )
    if "version" in values and (version := fields.integer("version")) != 1:
        raise Unreadable(
            f"{place}: it has format version {version}, and this adkg reads version 1. "
            "Upgrade adkg."
        )
    return fields


class _TooDeep(Exception):
    pass


def _check_depth(structure: str) -> None:
    """The parsers recurse, and a host program may have raised the recursion limit too far."""
    depth = 0
    for bracket in _BRACKET.finditer(structure):
        depth = depth + 1 if bracket[0] in "[{" else max(depth - 1, 0)
        if depth > _MAX_DEPTH:
            raise _TooDeep


def _parse_toml(text: str) -> Any:
    # tomllib is slow, and takes quadratic time over a long dotted key.
    structure = _TOML_TEXT.sub("", text)
    if structure.count(".") > _MAX_TOML_DOTS or sum(map(structure.count, "=,[")) > _MAX_TOML_ITEMS:
        raise ValueError("it has far more keys or levels than any ceremony file")
    _check_depth(structure)
    return tomllib.loads(text)


def _parse_json(text: str) -> Any:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        values: dict[str, Any] = {}
        for key, value in pairs:
            if key in values:
                raise ValueError(f"the key {key!r} appears twice")
            values[key] = value
        return values

    def blank(match: re.Match[str]) -> str:
        return match[1] or "\n" * match[0].count("\n")

    text = _JSON_LAST_COMMA.sub(lambda match: match[1] or " ", _JSON_COMMENT.sub(blank, text))
    _check_depth(_JSON_TEXT.sub("", text))
    return json.loads(text, object_pairs_hook=without_repeats)


def to_json(kind: str, values: Mapping[str, object]) -> str:
    whole = {"format": f"adkg-{kind}", "version": 1, **values}
    return msgspec.json.format(msgspec.json.encode(whole), indent=2).decode() + "\n"


def parse_hex(text: object, size: int | None, place: str, remedy: str = _FRESH_COPY) -> bytes:
    """Hex, with or without 0x, capitals and surrounding space. Errors never quote it."""
    digits = text.strip().lower().removeprefix("0x") if isinstance(text, str) else "?"
    if not _HEX.fullmatch(digits):
        raise UsageError(f"{place}: it is not a string of hex digits. {remedy}")
    if len(digits) % 2 or (size is not None and len(digits) != 2 * size):
        expected = "an even number" if size is None else 2 * size
        raise UsageError(f"{place}: it has {len(digits)} hex digits, not {expected}. {remedy}")
    return bytes.fromhex(digits)


class Fields:
    """One table of a file. Each accessor checks a field, and names it if it is wrong."""

    def __init__(self, values: object, place: str) -> None:
        if not isinstance(values, dict):
            raise UsageError(f"{place}: it is not a table of named fields. {_FRESH_COPY}")
        self.place = place
        self.values: dict[str, Any] = values

    def expect(self, required: Collection[str], optional: Collection[str] = ()) -> None:
        known = [*required, *optional]
        for key in self.values:
            if key not in known:
                from difflib import get_close_matches

                [nearest] = get_close_matches(key[:40].lower(), known, n=1, cutoff=0)
                raise UsageError(
                    f"{self.place}: the key {key[:40]!r} is not known. The nearest known one is "
                    f"{nearest!r}: correct it, or remove it."
                )
        for key in required:
            if key not in self.values:
                raise UsageError(f"{self.place}: the key {key!r} is missing. {_FRESH_COPY}")

    def at(self, key: str) -> str:
        return f"{self.place}: {key}"

    def text(self, key: str) -> str:
        return str(self._typed(key, str, "text in quotes"))

    def integer(self, key: str) -> int:
        value = int(self._typed(key, int, "a whole number, without quotes or a point"))
        if not 0 <= value < 2**32:
            raise UsageError(f"{self.at(key)}: the number is out of range. Correct it.")
        return value

    def flag(self, key: str) -> bool:
        return key in self.values and bool(self._typed(key, bool, "true or false"))

    def hex(self, key: str, size: int | None = None) -> bytes:
        return parse_hex(self.values.get(key), size, self.at(key))

    def items(self, key: str) -> list[Any]:
        return list(self._typed(key, list, "a list"))

    def table(self, key: str) -> "Fields":
        return Fields(self.values.get(key), self.at(key))

    def members(self, key: str, n: int) -> list[int]:
        """A list of distinct member numbers, in order."""
        items = self.items(key)
        if not all(type(j) is int and 1 <= j <= n for j in items) or len(set(items)) < len(items):
            raise UsageError(f"{self.at(key)}: it must list members 1 to {n}, once. {_FRESH_COPY}")
        return sorted(items)

    def by_member(self, key: str, n: int, size: int) -> dict[int, bytes]:
        """A table from member number to hex."""
        table, numbers = self.table(key), {str(j): j for j in range(1, n + 1)}
        table.expect((), numbers)
        return {j: table.hex(name, size) for name, j in numbers.items() if name in table.values}

    def _typed(self, key: str, kind: type, description: str) -> Any:
        if type(value := self.values.get(key)) is not kind:
            raise UsageError(f"{self.at(key)}: it must be {description}. Correct it.")
        return value
