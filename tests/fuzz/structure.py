"""Mutations that keep a document well-formed.

Changing bytes mostly tests the libraries that read JSON, TOML and MessagePack. These reach the
code behind them.
"""

import json
import math
import tomllib
from copy import deepcopy

from msgspec import MsgspecError, msgpack

_NUMBERS = [-1, *range(5), 255, 1024, 1025, *(2**k + d for k in (16, 32, 63) for d in (-1, 0))]
_ODD_VALUES = [None, True, False, 0.5, 1e308, 1e-320, math.nan, 2**64, 10**400, [], {}, [[]]]
_ODD_TEXTS = ["", " ", "\0", "\x1b[2J", "\u202e", "\ud800", "²", "٣", "-1", "../x", "9" * 5000]


def _inline_toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(_toml_pairs(value)) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_inline_toml, value)) + "]"
    return repr(value) if isinstance(value, float) else json.dumps(value, ensure_ascii=False)


def _toml_pairs(table):
    return [f"{_inline_toml(key)} = {_inline_toml(value)}" for key, value in table.items()]


JSON = json.loads, lambda value: json.dumps(value).encode()
TOML = lambda data: tomllib.loads(data.decode()), lambda top: "\n".join(_toml_pairs(top)).encode()
MSGPACK = msgpack.decode, msgpack.encode


class Structured:
    """For a target whose inputs are `PREFIX` bytes, and then a document in one of `SYNTAXES`."""

    PREFIX = 0
    SYNTAXES = JSON, TOML

    def mutate(self, data, random, mutate_bytes):
        if random.random() < 0.25:
            return mutate_bytes(data)
        if random.random() < 0.1:
            data = random.choice(self.seeds)  # Most of a corpus is refused for an earlier change.
        for read, write in self.SYNTAXES:
            try:
                document = read(data[self.PREFIX :])
                _change(document, self._seeds_places(random, read), random, mutate_bytes)
                return data[: self.PREFIX] + write(document)
            except (ValueError, TypeError, IndexError, OverflowError, RecursionError, MsgspecError):
                continue
        return mutate_bytes(data)

    def _seeds_places(self, random, read):
        try:
            return list(_places(read(random.choice(self.seeds)[self.PREFIX :])))
        except (ValueError, MsgspecError):
            return []


def _places(value):
    """Every container within, with each of its keys or indices."""
    if isinstance(value, dict | list):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from _places(value[key])


def _change(document, donors, random, mutate_bytes):
    places = list(_places(document))
    container, key = random.choice(places)
    donor, name = random.choice(donors or places)
    match random.randrange(8):
        case 0:
            del container[key]
        case 1 if isinstance(container, list):
            container.insert(key, deepcopy(container[key]))
        case 1:
            container[str(name)] = deepcopy(donor[name])
        case 2:
            container[key] = deepcopy(donor[name])
        case 3:
            container[key] = random.choice([*deepcopy(_ODD_VALUES), *_ODD_TEXTS, *_NUMBERS])
        case 4 if isinstance(container, dict):
            container[_like(key, random, mutate_bytes)] = container.pop(key)
        case _:
            container[key] = _like(container[key], random, mutate_bytes)


def _like(value, random, mutate_bytes):
    """Another value of the same type."""
    match value:
        case bool():
            return not value
        case int() | float():
            return random.choice([value + 1, value - 1, -value, *_NUMBERS])
        case bytes():
            changed = mutate_bytes(value)
            return random.choice([changed, (changed + value)[: len(value)]])
        case str():
            changed = mutate_bytes(value.encode(errors="replace")).decode(errors="replace")
            at = random.randrange(len(value) + 1)
            digit = value[:at] + random.choice("0123456789abcdef") + value[at + 1 :]
            odd = value[:at] + random.choice(_ODD_TEXTS) + value[at:]
            return random.choice([changed, digit, odd, str(random.choice(_NUMBERS))])
        case list():
            return random.choice([[], value + deepcopy(value), value[::-1], value[:1]])
    return [value]
