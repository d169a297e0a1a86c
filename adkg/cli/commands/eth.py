"""`eth`: deposits, exits and slashing histories."""

import json
from typing import Any

import click

from adkg.cli import options
from adkg.cli.files import writing
from adkg.cli.opening import open_home
from adkg.cli.output import print_json
from adkg.cli.sessions import session_options
from adkg.errors import UsageError

_PUBLIC = 0o644
_PRIVATE = 0o600

_which = click.option(
    "--key", metavar="NAME", help="Which set, or NAME/b.  [default: 'default', or the only one]"
)


@click.group()
def eth() -> None:
    """Deposits, exits and slashing histories of Ethereum validators."""


@eth.command()
@options.home
@_which
@click.option("-o", "--output", required=True, metavar="FILE", help="A new file, or - for stdout.")
@click.option("--force", is_flag=True, help="Even if some member has not confirmed its shares.")
def deposits(home: str | None, key: str | None, output: str, force: bool) -> None:
    """Write the launchpad's deposit file. It needs no network and no passphrase."""
    from adkg.eth import deposit_data, keys

    opened = open_home(home)
    entries = deposit_data.deposits(opened, key=key, force=force)
    _write(output, entries, _PUBLIC)
    _, _, terms = keys.validators_in(opened, key)
    count = "1 deposit is" if len(entries) == 1 else f"{len(entries)} deposits are"
    click.echo(f"{count} signed and verified. {terms.in_words()}", err=True)
    for warning in terms.warnings():
        click.echo(f"Warning: {warning}", err=True)


@eth.command("exit")
@click.option("--validator-index", type=int, required=True, help="As the chain has assigned it.")
@click.option("--epoch", type=int, required=True, help="The first in which the exit is valid.")
@session_options()
def sign_exit(
    home: str | None,
    key: str | None,
    passphrase_file: str | None,
    validator_index: int,
    epoch: int,
    as_json: bool,
    **session: Any,
) -> None:
    """Sign a voluntary exit, and print it as the JSON that a beacon node takes.

    It takes k operators, who each run the same command or, if this home's service is up, use
    `adkg approve`. A signed exit never expires, and whoever has it can end the validator.
    """
    from adkg.cli.sessions import obtain_signature
    from adkg.eth.exits import exit_duty, signed_exit
    from adkg.schemes.scheme import Request
    from adkg.service import control

    opened = open_home(home, passphrase_file)
    duty = exit_duty(opened, key, validator_index=validator_index, epoch=epoch)
    propose = control.is_up(opened.path)
    signed = obtain_signature(opened, key, None, Request.of(duty), propose=propose, **session)
    print_json(signed_exit(duty, signed.value))


@eth.group()
def slashing() -> None:
    """This member's history of what it has signed. Stop its service first."""


@slashing.command("export")
@options.home
@_which
@click.argument("file")
def export_history(home: str | None, key: str | None, file: str) -> None:
    """Write the history to a new EIP-3076 FILE, or - for standard output."""
    from adkg.eth import export_slashing

    _write(file, export_slashing(open_home(home), key=key), _PRIVATE)


@slashing.command("import")
@options.home
@_which
@click.argument("file")
def import_history(home: str | None, key: str | None, file: str) -> None:
    """Add FILE to the history. It can only make this member refuse more."""
    from adkg.eth import import_slashing

    count = import_slashing(open_home(home), file, key=key)
    click.echo(f"Imported the history of {count} validators.")


@slashing.command()
@options.home
@_which
@click.option("--yes", is_flag=True, help="No reshare has begun since the backup.")
def resume(home: str | None, key: str | None, yes: bool) -> None:
    """Sign again, after the history was restored, moved or lost."""
    from adkg.eth import histories, keys

    opened = open_home(home)
    _, record, _ = keys.validators_in(opened, key)
    if not yes:
        raise UsageError(
            f"this home has the validators' epoch {record.epoch}. If this member has begun a "
            "reshare that the home does not know of, signing again can get them SLASHED. Ask the "
            "others, and destroy any other copy of the home. Then add --yes."
        )
    if histories.resume(opened, key=key):
        click.echo("This member signs again once its service has waited. Its log has the times.")
    else:
        click.echo("The history was not held. Nothing has changed.")


def _write(path: str, values: object, mode: int) -> None:
    with writing(path, mode) as file:
        file.write(json.dumps(values, indent=2).encode() + b"\n")
