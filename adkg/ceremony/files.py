"""Reading files as people save them, with errors that name the place and the remedy.

Every file that adkg reads says what it is in `format`, and which revision in `version`. A ceremony
file is TOML, and the others are JSON.
"""

import io
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import webencodings

from adkg.ceremony import syntax
from adkg.errors import UsageError

T = TypeVar("T")
StrPath = str | PathLike[str]

MIB = 1 << 20
MAX_FILE = 2 * MIB
"""A ceremony file or a record of the largest committee is under half of this."""
MAX_SET_FILE = 128 * MIB
"""For those of a key set, which have a `count` and grow with it."""

VERSION = 1
_VERSION_WITH = {"sole_successor": 2, "dispersal": 3, "count": 4, "use": 5}
"""The fields of a ceremony file or a record that earlier versions know nothing of."""

FRESH_COPY = "Get a fresh copy of the file."
CHECK_PATH = "Check the path."
CORRECT_IT = "Correct it."

_MAX_INTEGER = 2**32 - 1
_MAX_QUOTED = 40
_MAX_PARSER_MESSAGE = 200
_COUNT = re.compile(r'count"?\s*+[:=]')
_HEX = re.compile("[0-9a-f]*")
_AS_OPENSSL_PRINTS = re.compile("[0-9a-f]{2}(?::[0-9a-f]{2})++")


class Unreadable(UsageError):
    """A file may well be intact, but this user or this version of adkg cannot read it."""


def read_text(path: StrPath, limit: int = MAX_FILE) -> str:
    """The text of a file of at most so many bytes."""
    return decode(_read_bytes(path, limit, may_be_of_set=False), str(path))


def read_long_text(path: StrPath, *, before: bytes | None = None) -> str:
    """The same for a kind of file that is longer for a key set. It may be cut `before` a mark."""
    data = _read_bytes(path, MAX_FILE, may_be_of_set=True)
    return decode(data.partition(before)[0] if before else data, str(path))


def decode(data: bytes, place: str) -> str:
    """UTF-8, or UTF-16 as Windows shells write it, with any byte-order mark and line ends."""
    try:
        text, _ = webencodings.decode(data, "utf-8", errors="strict")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise UsageError(f"{place}: line {line} is not UTF-8 text. Save it as UTF-8.") from None
    return io.IncrementalNewlineDecoder(None, translate=True).decode(text, final=True)


def _read_bytes(path: StrPath, limit: int, *, may_be_of_set: bool) -> bytes:
    try:
        with Path(path).open("rb") as file:
            data = file.read(limit + 1)
            if len(data) > limit and may_be_of_set and _has_count(data):
                limit = MAX_SET_FILE
                data += file.read(limit + 1 - len(data))
    except PermissionError:
        raise Unreadable(
            f"{path}: this user may not read it. Correct its permissions, or run as its owner."
        ) from None
    except IsADirectoryError:
        raise UsageError(f"{path}: it is a folder. Give the path of the file itself.") from None
    except OSError as error:
        raise UsageError(f"{path}: cannot read it: {error.strerror}. {CHECK_PATH}") from None
    if len(data) > limit:
        which = "only the files of a key set are" if limit == MAX_FILE else "no file for adkg is"
        raise UsageError(f"{path}: it is over {limit // MIB} MiB, which {which}. {CHECK_PATH}")
    return data


def _has_count(start: bytes) -> bool:
    text, _ = webencodings.decode(start, "utf-8")
    return _COUNT.search(text) is not None


def load(path: StrPath, kind: str) -> "Fields":
    """The top-level fields of the `adkg-KIND` file at this path."""
    return parse(read_text(path), str(path), kind)


def load_long(path: StrPath, kind: str) -> "Fields":
    return parse(read_long_text(path), str(path), kind)


def parse(text: str, place: str, kind: str) -> "Fields":
    """The top-level fields of an `adkg-KIND` file."""
    if not syntax.unpasted(text).strip():
        raise UsageError(f"{place}: it is empty, where a {kind} file was expected. {FRESH_COPY}")
    is_toml = kind == "ceremony"
    try:
        values = syntax.parse_toml(text) if is_toml else syntax.parse_json(text)
    except ValueError as error:
        # An adkg file in the other syntax was given by mistake, and is not damaged.
        _refuse_other_kind(_in_other_syntax(text, is_toml), place, kind)
        name = "TOML" if is_toml else "JSON"
        detail = str(error)[:_MAX_PARSER_MESSAGE]
        raise UsageError(f"{place}: it is not valid {name}: {detail}. {FRESH_COPY}") from None

    _refuse_other_kind(values, place, kind)
    fields = Fields(values, place)
    known = _version_of(fields.values)
    if "version" in fields and (version := fields.integer("version")) != known:
        raise Unreadable(
            f"{place}: it has format version {version}, and this adkg reads version {known} of a "
            "file with these fields. Upgrade adkg."
        )
    return fields


def _in_other_syntax(text: str, is_toml: bool) -> object:
    with suppress(ValueError):
        return syntax.parse_json(text) if is_toml else syntax.parse_toml(text)
    return None


def _refuse_other_kind(values: object, place: str, kind: str) -> None:
    found = values.get("format") if isinstance(values, dict) else None
    if isinstance(found, str) and found.strip().lower() != f"adkg-{kind}":
        raise UsageError(
            f"{place}: its format is {quoted(found)}, not 'adkg-{kind}'. Give the {kind} file."
        ) from None


def _version_of(values: Mapping[str, object]) -> int:
    """A file has the lowest version that can hold it, so that older releases read what they can."""
    return max((v for field, v in _VERSION_WITH.items() if field in values), default=VERSION)


def with_heading(kind: str, values: Mapping[str, object]) -> dict[str, object]:
    """The values, after the fields that every file starts with."""
    return {"format": f"adkg-{kind}", "version": _version_of(values), **values}


def to_json(kind: str, values: Mapping[str, object]) -> str:
    encoded = msgspec.json.encode(with_heading(kind, values))
    return msgspec.json.format(encoded, indent=2).decode() + "\n"


def quoted(text: str) -> str:
    """Someone's text for a message: short, and with nothing that could control a terminal."""
    return repr(text[:_MAX_QUOTED])


def parse_hex(text: object, size: int | None, place: str, remedy: str = FRESH_COPY) -> bytes:
    """Hex, with or without 0x and capitals, and spaced or wrapped. Errors never quote it."""
    digits = "".join(text.split()).lower().removeprefix("0x") if isinstance(text, str) else None
    if digits and _AS_OPENSSL_PRINTS.fullmatch(digits):
        digits = digits.replace(":", "")
    if digits is None or not _HEX.fullmatch(digits):
        raise UsageError(place, f": it is not a string of hex digits. {remedy}")
    if len(digits) % 2 or (size is not None and len(digits) != 2 * size):
        expected = "an even number" if size is None else 2 * size
        raise UsageError(place, f": it has {len(digits)} hex digits, not {expected}. {remedy}")
    return bytes.fromhex(digits)


class Fields:
    """One table of a file. Each accessor checks a field, and names it if it is wrong."""

    def __init__(self, values: object, place: str) -> None:
        if not isinstance(values, dict):
            raise UsageError(f"{place}: it is not a table of named fields. {FRESH_COPY}")
        self.place = place
        self.values: dict[str, Any] = values

    def __contains__(self, key: str) -> bool:
        return key in self.values

    def has_any(self, *keys: str) -> bool:
        return any(key in self for key in keys)

    def expect(self, required: Collection[str], optional: Collection[str] = ()) -> None:
        """Raise if a required key is missing, or if there is one that is in neither list."""
        known = {*required, *optional}
        for key in self.values:
            if key not in known:
                raise UsageError(
                    f"{self.place}: the key {quoted(key)} is not known. The nearest known one is "
                    f"{_nearest(key, known)!r}: correct it, or remove it."
                )
        self.require(*required)

    def require(self, *keys: str) -> None:
        for key in keys:
            if key not in self:
                raise UsageError(f"{self.place}: the key {key!r} is missing. {FRESH_COPY}")

    def at(self, key: str) -> str:
        """The place of one field, for a message."""
        return f"{self.place}: {key}"

    def text(self, key: str, *, default: str | None = None) -> str:
        if default is not None and key not in self:
            return default
        return self._typed(key, str, "text in quotes")

    def integer(self, key: str) -> int:
        value = self._typed(key, int, "a whole number, without quotes or a point")
        if not 0 <= value <= _MAX_INTEGER:
            raise UsageError(f"{self.at(key)}: the number is out of range. {CORRECT_IT}")
        return value

    def flag(self, key: str) -> bool:
        """A flag that is missing is false."""
        return key in self and self._typed(key, bool, "true or false")

    def hex(self, key: str, size: int | None = None) -> bytes:
        return parse_hex(self.values.get(key), size, self.at(key))

    def items(self, key: str) -> list[Any]:
        return self._typed(key, list, "a list")

    def table(self, key: str) -> "Fields":
        return Fields(self.values.get(key), self.at(key))

    def members(self, key: str, n: int) -> list[int]:
        """A list of distinct member numbers, in order."""
        items = self.items(key)
        are_members = all(type(j) is int and 1 <= j <= n for j in items)
        if not are_members or len(set(items)) < len(items):
            raise UsageError(f"{self.at(key)}: it must list members 1 to {n}, once. {FRESH_COPY}")
        return sorted(items)

    def by_member(self, key: str, n: int, size: int) -> dict[int, bytes]:
        """A table from member number to hex."""
        table = self.table(key)
        numbers = [str(j) for j in range(1, n + 1)]
        table.expect((), optional=numbers)
        return {int(number): table.hex(number, size) for number in numbers if number in table}

    def _typed(self, key: str, kind: type[T], description: str) -> T:
        value = self.values.get(key)
        if type(value) is not kind:  # `isinstance` would take `true` for a number.
            raise UsageError(f"{self.at(key)}: it must be {description}. {CORRECT_IT}")
        return value


def _nearest(key: str, known: Collection[str]) -> str:
    from difflib import get_close_matches  # Only a mistake should pay for this import.

    [nearest] = get_close_matches(key[:_MAX_QUOTED].lower(), known, n=1, cutoff=0)
    return nearest
