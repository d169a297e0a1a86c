"""`export`."""

from collections.abc import Callable

import click

from adkg.cli import options
from adkg.cli.opening import PASSPHRASE_VARIABLE, home_path, open_home, open_key, passphrase_source
from adkg.cli.output import print_json
from adkg.errors import UsageError

_KEYSTORE_VARIABLE = "ADKG_KEYSTORE_PASSPHRASE"


class _Formats(click.Choice[str]):
    """The schemes' formats are looked up only when needed, so that other commands start quickly."""

    def __init__(self) -> None:
        self.case_sensitive = False

    @property
    def choices(self) -> tuple[str, ...]:  # type: ignore[override]
        from adkg.schemes import registry

        return ("json", "record", *registry.exports())


@click.command()
@options.home
@options.key
@click.option(
    "--format",
    "form",
    type=_Formats(),
    default="json",
    show_default=True,
    help="This member's view of the key, the public record, or another tool's format.",
)
@click.option("--secret", is_flag=True, help="Include the share. Only eip2335 encrypts it.")
@click.option("--epoch", type=click.IntRange(0), help="For record: that of an earlier epoch.")
@options.passphrase_file
@click.option(
    "--keystore-passphrase-file",
    "password_file",
    metavar="FILE",
    help="For eip2335.  [default: $ADKG_KEYSTORE_PASSPHRASE, else as for --passphrase-file]",
)
def export(
    home: str | None,
    key: str | None,
    form: str,
    secret: bool,
    epoch: int | None,
    passphrase_file: str | None,
    password_file: str | None,
) -> None:
    """Print a key: public data only, unless --secret is given."""
    from adkg.home.home import Home
    from adkg.home.keys import checked_key, checked_record
    from adkg.schemes import registry
    from adkg.schemes.scheme import ExportRequest

    if epoch is not None and form != "record":
        raise UsageError("only records of earlier epochs are kept. Add --format record.")
    if form == "json":
        print_json(open_key(home, key, passphrase_file).export(secret=secret))
        return
    record = checked_record(open_home(home), key, epoch, one_key=form != "record")
    if form != "record":
        passphrase = passphrase_source(passphrase_file)
        request = ExportRequest(
            record=record,
            open_key=lambda: checked_key(Home(home_path(home), passphrase), key),
            secret=secret,
            ask_password=lambda: _keystore_password(password_file, passphrase_file, passphrase),
        )
        chosen = registry.exports()[form]
        text = chosen.write(request)
        if note := chosen.notes.get(record.curve):
            click.echo(f"Note: {note}", err=True)
    elif secret:
        raise UsageError("the record format holds no share. Drop --secret, or --format.")
    else:
        text = record.to_json()
    click.echo(text.encode(), nl=False)


def _keystore_password(
    file: str | None, passphrase_file: str | None, passphrase: Callable[[], str | None]
) -> str:
    """Its own, else the home's passphrase unless that is typed, else one that is asked for."""
    from adkg.cli import passphrases
    from adkg.home.passphrase_text import as_typed, cleaned

    has_its_own = file is not None or passphrases.from_variable(_KEYSTORE_VARIABLE)
    is_home_given = passphrase_file is not None or passphrases.from_variable(PASSPHRASE_VARIABLE)
    is_same_file = file is not None and file == passphrase_file
    if is_same_file or (is_home_given and not has_its_own):
        return cleaned(passphrase() or "")
    read = passphrases.source(file, _KEYSTORE_VARIABLE, "Keystore passphrase", is_new=True)
    password = as_typed(read() or "").strip("\n")
    if password != password.strip():
        click.echo(
            "Note: the keystore's password begins or ends with white space, and other tools count "
            "that. If it is a slip, remove it and export again.",
            err=True,
        )
    return password
