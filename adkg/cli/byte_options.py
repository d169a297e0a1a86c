"""Options whose value is bytes: typed in hex, typed as text, or read from a file."""

from collections.abc import Callable
from functools import wraps
from typing import Any, cast

import click

from adkg.cli.options import F, combined
from adkg.errors import UsageError

_DRAND_ROUND_SIZE = 8

_drand_round = click.option(
    "--drand-round",
    type=click.IntRange(0, 256**_DRAND_ROUND_SIZE - 1),
    help="The message of this round of an unchained drand beacon.",
)


def from_hex(digits: str, place: str) -> bytes:
    from adkg.ceremony.files import parse_hex

    return parse_hex(digits, None, place, "Correct it.")


def from_text(text: str) -> bytes:
    """The bytes that were typed, even if they are not UTF-8."""
    return text.encode(errors="surrogateescape")


def hex_option(
    flag: str, meaning: str | None = None, *, required: bool = False
) -> Callable[[F], F]:
    def parse(_: object, __: object, digits: str | None) -> bytes | None:
        return None if digits is None else from_hex(digits, flag)

    return click.option(flag, metavar="HEX", help=meaning, required=required, callback=parse)


def bytes_option(name: str, *, drand: bool = False, digest: bool = False) -> Callable[[F], F]:
    """`--NAME TEXT`, `--NAME-hex HEX` or `--NAME-file PATH`, passed on as the bytes `NAME`.

    With `--digest` in their place, `NAME` is None.
    """
    flags = [f"--{name}", f"--{name}-hex", f"--{name}-file"]
    decorators = [
        click.option(flags[0], metavar="TEXT", help=f"The {name}, as UTF-8."),
        click.option(flags[1], metavar="HEX", help=f"The {name}, in hex."),
        click.option(flags[2], metavar="PATH", help="Its exact bytes; '-' is standard input."),
    ]
    if drand:
        flags.append("--drand-round")
        decorators.append(_drand_round)
    if digest:
        flags.append("--digest")
        meaning = f"ECDSA: 32 bytes, in place of the {name}'s SHA-256."
        decorators.append(hex_option("--digest", meaning))

    def take_value(arguments: dict[str, Any]) -> bytes | None:
        text = arguments.pop(name)
        digits = arguments.pop(f"{name}_hex")
        path = arguments.pop(f"{name}_file")
        round = arguments.pop("drand_round", None)
        sources = text, digits, path, round, arguments.get("digest")
        if sum(source is not None for source in sources) != 1:
            raise UsageError(f"give the {name} once, with one of: {', '.join(flags)}.")
        if text is not None:
            return from_text(text)
        if digits is not None:
            return from_hex(digits, f"--{name}-hex")
        if path is not None:
            from adkg.cli.messages import read_message

            return read_message(path, name)
        if round is not None:
            from adkg.ceremony.beacon import DrandRound

            return DrandRound(round)
        return None

    def decorate(command: F) -> F:
        @wraps(command)
        def with_value(**arguments: Any) -> Any:
            arguments[name] = take_value(arguments)
            return command(**arguments)

        return combined(*decorators)(cast(F, with_value))

    return decorate
