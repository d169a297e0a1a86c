"""`export` and `verify`."""

import click

from adkg.cli import options
from adkg.errors import AdkgError, UsageError


@click.command()
@options.home
@click.option("--key", metavar="NAME", help="Which key.  [default: 'default', or the only one]")
@click.option(
    "--format",
    "form",
    type=click.Choice(["json", "record"], case_sensitive=False),
    default="json",
    show_default=True,
    help="This member's view of the key, or the ceremony's public record.",
)
@click.option("--secret", is_flag=True, help="Include the share, unencrypted.")
@options.passphrase_file
def export(
    home: str | None, key: str | None, form: str, secret: bool, passphrase_file: str | None
) -> None:
    """Print a key: public data only, unless --secret is given."""
    from adkg.node.overview import checked_key

    found = checked_key(options.open_home(home, passphrase_file), key)
    if form == "json":
        options.print_json(found.export(secret=secret))
    elif secret:
        raise UsageError("a record is public, and holds no share. Drop --secret, or --format.")
    else:
        click.echo(found.record.to_json().encode(), nl=False)


@click.command()
@click.argument("record")
@options.as_json
def verify(record: str, as_json: bool) -> None:
    """Check a record: the degree, the key, and who signed."""
    from adkg.ceremony.record import Record
    from adkg.ceremony.terms import spaced

    try:
        found = Record.load(record)
        found.verify()
    except AdkgError as error:
        if as_json:
            options.print_json({"valid": False, "error": str(error)})
        raise
    unsigned = [j for j in range(1, found.n + 1) if j not in found.signers]
    if as_json:
        values = {"valid": True, "curve": found.curve, "n": found.n, "faults": found.faults}
        values |= {"threshold": found.threshold, "epoch": found.epoch, "test": found.test}
        values |= {"fingerprint": found.fingerprint, "public_key": found.public_key.hex()}
        options.print_json(values | {"confirmed": found.signers, "unconfirmed": unsigned})
        return
    label = found._terms.label
    click.echo(f"Valid: exactly {found.threshold} of the {found.n} shares determine this key.")
    click.echo(f"Public key ({found.curve}): {found.public_key.hex()}")
    click.echo(f"Fingerprint: {spaced(found.fingerprint)}")
    click.echo(f"Signed by: {', '.join(map(label, found.signers))}")
    if unsigned:
        click.echo(f"Not signed by: {', '.join(map(label, unsigned))}")
    if warning := found._shortfall():
        click.echo(f"Warning: {warning}")
    if found.test:
        click.echo(
            "Warning: this is a TEST key from the simulator. Anyone can work out its secret."
        )
