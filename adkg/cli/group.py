"""The commands. They import what they need when they run, so that `--help` is quick."""

from typing import Any

import click

from adkg.cli.commands import (
    abort,
    amt,
    bbs,
    check,
    coin,
    encrypt,
    eth,
    export,
    init,
    local,
    partial,
    passphrase,
    plan,
    run,
    serve,
    sign,
    status,
    verify,
    xpub,
)
from adkg.errors import AdkgError, UsageError

_COMMANDS = (
    local.local,
    local.simulate,
    init.init,
    init.card,
    passphrase.passphrase,
    plan.plan,
    check.check,
    run.run,
    status.status,
    abort.abort,
    export.export,
    verify.verify,
    sign.sign,
    sign.presign,
    serve.serve,
    serve.requests,
    serve.approve,
    serve.refuse,
    serve.audit,
    xpub.xpub,
    xpub.address,
    xpub.descriptor,
    eth.eth,
    bbs.bbs,
    partial.partial,
    partial.combine,
    verify.verify_signature,
    encrypt.encrypt,
    encrypt.partial_decrypt,
    encrypt.decrypt,
    coin.partial_coin,
    coin.coin,
    amt.amt,
)


class Commands(click.Group):
    """Lists commands in the order given, and prints errors without a traceback."""

    def describe(self, error: AdkgError) -> str:
        return error.for_command_line()

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except AdkgError as error:
            click.echo(f"Error: {self.describe(error)}", err=True)
            ctx.exit(2 if isinstance(error, UsageError) else 1)
        except MemoryError:
            click.echo("Error: out of memory. Free some, and run the same command again.", err=True)
            ctx.exit(1)
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            remedy = "Correct that, and run the same command again."
            click.echo(f"Error: {place}{error.strerror or error}. {remedy}", err=True)
            ctx.exit(1)


@click.group(
    cls=Commands, commands=_COMMANDS, context_settings={"help_option_names": ["-h", "--help"]}
)
@click.version_option(package_name="adkg")
def cli() -> None:
    """Make one key among n members that none of them ever holds.

    Try `adkg local -n 16`. Separate operators use init, plan, check and run.
    """
