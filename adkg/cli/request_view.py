"""Requests and audit entries on a terminal. What a requester wrote is always quoted."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import Any

import click

from adkg.ceremony.beacon import time_in_words

_HEAD = ("id", "key", "kind", "from", "status", "time", "public_key")
_FOR_EVER = 2**64 - 1


def request_lines(request: dict[str, Any]) -> Iterator[str]:
    state = "waits for you" if request["status"] == "pending" else "is approved here"
    yield request["id"]
    yield (
        f"  {request['from']} asks key {request['key']} to sign: {request['kind']}. It {state}, "
        f"since {request['time']}."
    )
    for name, value in request.items():
        if name not in _HEAD:
            yield f"  {name}: {_shown(name, value)}"
        if name == "message_hex":
            with suppress(UnicodeDecodeError):
                yield f"  as text: {json.dumps(bytes.fromhex(value).decode())}"


def _shown(name: str, value: Any) -> str:
    if name in ("valid_after", "valid_before"):
        return "FOR EVER" if value == _FOR_EVER else time_in_words(value)
    if name == "principals" and not value:
        return "none, so it is valid for EVERYONE"
    return json.dumps(value)


def print_entries(entries: Iterable[dict[str, Any]], as_json: bool) -> None:
    """One at a time, since a log may be larger than the memory."""
    remaining = iter(entries)
    entries = chain(list(islice(remaining, 1)), remaining)  # An error comes before any output.
    if as_json:
        click.echo('{"entries": [', nl=False)
        for position, entry in enumerate(entries):
            click.echo(f"{',' if position else ''}\n  {json.dumps(entry)}", nl=False)
        click.echo("\n]}")
        return
    for entry in entries:
        decision = entry["decision"] + (f" by {entry['by']}" if entry["by"] else "")
        notes = [json.dumps(entry[name]) for name in ("reason", "details") if entry[name]]
        head = [entry[name] for name in ("time", "id", "key", "kind")]
        click.echo(" ".join([*head, f"from {entry['from']}:", decision, *notes]))
