"""Telling the user what is going on."""

from contextlib import suppress

import click


def say(text: str) -> None:
    with suppress(OSError):  # A closed terminal must not stop a clean-up.
        click.echo(text, err=True)


def counted(number: int, thing: str) -> str:
    return f"{number} {thing}{'s' * (number != 1)}"
