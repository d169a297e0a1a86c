"""Results on standard output, as text or as one JSON object."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from adkg.errors import AdkgError

if TYPE_CHECKING:
    from adkg.ceremony.record import Record
    from adkg.schemes.partials import Combined, Rejection


def print_json(value: object) -> None:
    click.echo(json.dumps(value, indent=2))


def print_result(result: "Combined", name: str, as_json: bool, *, warn: bool = True) -> None:
    import msgspec

    warn_of(result.rejected if warn else ())
    if as_json:
        print_json({name: result.value.hex(), "rejected": msgspec.to_builtins(result.rejected)})
    else:
        click.echo(result.value.hex())


def warn_of(rejected: Iterable["Rejection"]) -> None:
    for rejection in rejected:
        click.echo(f"Left out: {rejection.message}", err=True)


@contextmanager
def reporting_invalid(as_json: bool) -> Iterator[None]:
    try:
        yield
    except AdkgError as error:
        if as_json:
            print_json({"valid": False, "error": error.for_command_line()})
        raise


@contextmanager
def reporting_verdict(as_json: bool) -> Iterator[None]:
    with reporting_invalid(as_json):
        yield
    if as_json:
        print_json({"valid": True})
    else:
        click.echo("Valid.")


@contextmanager
def reporting_rejections(as_json: bool = False) -> Iterator[None]:
    from msgspec import to_builtins

    from adkg.schemes.partials import TooFewPartials

    try:
        yield
    except TooFewPartials as error:
        warn_of(error.rejected)
        if as_json:
            print_json({"error": error.for_command_line(), "rejected": to_builtins(error.rejected)})
        raise


def print_public_keys(record: "Record") -> None:
    """A line for each key that the record has."""
    if record.count == 1:
        click.echo(f"Public key ({record.curve}): {record.public_key.hex()}")
        return
    numbered = enumerate(record.public_keys, record.number)
    click.echo("\n".join(f"Public key {b} ({record.curve}): {key.hex()}" for b, key in numbered))
