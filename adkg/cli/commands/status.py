"""`status`."""

from typing import TYPE_CHECKING, Any

import click

from adkg.cli import options
from adkg.cli.opening import open_home
from adkg.cli.output import print_json

if TYPE_CHECKING:
    from adkg.home.home import Home
    from adkg.home.inspection import Flaw
    from adkg.home.status import Status


@click.command()
@options.home
@options.as_json
def status(home: str | None, as_json: bool) -> None:
    """Show a home's keys and ceremonies, and whom it waits for."""
    import msgspec

    from adkg.cli.flaws import report_flaws
    from adkg.home.keys import describe_keys
    from adkg.node.overview import ceremonies

    opened = open_home(home)
    flaws = report_flaws(opened)
    keys = describe_keys(opened, flaws)
    unreadable = {key["name"] for key in keys if "error" in key}
    statuses = ceremonies(opened, unreadable_keys=unreadable)
    for text in opened.leftovers():
        _warn(text)
    identity = opened.identity.public_key.hex()
    if as_json:
        print_json(
            {
                "home": str(opened.path),
                "identity_key": identity,
                "keys": keys,
                "ceremonies": msgspec.to_builtins(statuses),
                "flaws": msgspec.to_builtins(flaws),
            }
        )
        return
    click.echo(f"Home: {opened.path}\nIdentity: {identity}")
    for key in keys:
        _print_key(key, flaws)
    for ceremony in statuses:
        _print_ceremony(opened, ceremony)
    if not (keys or statuses or flaws):
        click.echo("No key yet, and no ceremony has been started.")
    if flaws:
        click.echo("\nMissing or damaged (the warnings say what to do):")
        for flaw in flaws:
            click.echo(f"  {flaw.file}{' (harmless)' if flaw.harmless else ''}")


def _warn(text: str) -> None:
    click.echo(f"Warning: {text}", err=True)


def _print_key(key: dict[str, Any], flaws: "list[Flaw]") -> None:
    from adkg.ceremony.beacon import schedule_in_words
    from adkg.ceremony.validators import Validators

    title = f"Key {key['name']!r}"
    if "error" in key:
        # The warning of a flaw has given its remedy already.
        brief = {str(flaw): f"{flaw.file}: {flaw.problem}." for flaw in flaws}
        click.echo(f"\n{title} cannot be read: {brief.get(key['error'], key['error'])}")
        return
    is_set = key["count"] > 1
    if is_set:
        title = f"Key set {key['name']!r}, of {key['count']} {key['curve']} keys"
    if key["test"]:
        title += " (a TEST key)"
    share = f"share {key['index']}" if key["index"] else "no share here"
    if key["epoch"]:
        share += f", epoch {key['epoch']}"
    click.echo(
        f"\n{title}: {share}; any {key['threshold']} of {key['n']} sign; "
        f"{len(key['confirmed'])} have confirmed theirs."
    )
    if not is_set:
        click.echo(f"Public key ({key['curve']}): {key['public_key']}")
    if beacon := key.get("beacon"):
        click.echo(schedule_in_words(beacon["period"], beacon["genesis_time"]))
        click.echo(f"Chain hash: {beacon['chain_hash']}")
    if staking := key.get("validators"):
        click.echo(Validators.planned(staking).in_words())
    if key["presignatures"]:
        click.echo(f"Presignatures: {key['presignatures']}")


def _print_ceremony(home: "Home", status: "Status") -> None:
    from adkg.ceremony.terms import spaced
    from adkg.cli.status_view import status_lines

    title = f"Ceremony for the key {status.key!r}"
    if status.epoch:
        title += f" ({status.operation} into epoch {status.epoch})"
    click.echo(f"\n{title}")
    click.echo(f"Fingerprint: {spaced(status.fingerprint)}")
    click.echo("\n".join(status_lines(status)))
    if not status.running and status.phase != "retired":
        file = home.ceremony_folder(status.fingerprint) / "ceremony.toml"
        # Once there is a result, others may be erasing what it replaces.
        has_result = status.public_key or status.phase == "catching-up"
        give_up = "" if has_result else ", or give up with `adkg abort`,"
        click.echo(f"Carry on with `adkg run`{give_up} on {file}")
