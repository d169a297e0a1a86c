"""`serve`, and the operator's commands for it: `requests`, `approve`, `refuse` and `audit`."""

from contextlib import suppress
from typing import Any

import click

from adkg.cli import options
from adkg.cli.opening import open_home
from adkg.cli.output import print_json
from adkg.errors import UsageError


def _parse_peers(_: object, __: object, peers: tuple[str, ...]) -> dict[str, str]:
    for peer in peers:
        if "=" not in peer:
            raise UsageError(
                f"--peer {peer!r} is not NAME=HOST:PORT. Write it as in bob=host:7000."
            )
    return {name: address for name, _, address in (peer.rpartition("=") for peer in peers)}


@click.command()
@options.home
@click.option(
    "--policy", metavar="FILE", help="What to approve.  [default: ask the operator about all]"
)
@options.listen
@click.option(
    "--peer",
    "peers",
    multiple=True,
    metavar="NAME=HOST:PORT",
    callback=_parse_peers,
    help="A member has moved.",
)
@click.option("--api", metavar="[HOST:]PORT", help="Serve the HTTP API, for the home's api.token.")
@click.option("--ssh-agent", metavar="SOCKET", help="Be an ssh-agent with the Ed25519 keys.")
@click.option("--beacon", metavar="[HOST:]PORT", help="Publish rounds by drand's HTTP API.")
@click.option("--web3signer", metavar="[HOST:]PORT", help="Sign for an Ethereum validator client.")
@click.option("--metrics", metavar="[HOST:]PORT", help="Serve Prometheus metrics.")
@click.option("--tls-cert", metavar="FILE", help="For all HTTP but the metrics: a PEM chain.")
@click.option("--tls-key", metavar="FILE", help="Its key.  [default: in the same file]")
@click.option("--log-format", type=click.Choice(["text", "json"]), default="text")
@options.passphrase_file
def serve(home: str | None, passphrase_file: str | None, log_format: str, **flags: Any) -> None:
    """Keep the home's keys at work, until SIGTERM or Ctrl-C.

    Applications ask any one member, and each member decides by its own policy. A port without a
    HOST is on loopback. SIGHUP reloads the policy. Meanwhile `adkg sign` and `adkg run` on this
    home go through the service, and need no passphrase.
    """
    from adkg.cli.logs import logging_to_stderr
    from adkg.cli.signals import run_until_signalled
    from adkg.net.descriptors import allow_all_open_files
    from adkg.node.tuning import tune_process
    from adkg.service.service import Service, Settings

    opened = open_home(home, passphrase_file)
    service = Service(opened, Settings(**flags))
    opened.unlock()
    allow_all_open_files()
    tune_process()
    with suppress(KeyboardInterrupt), logging_to_stderr(log_format):
        run_until_signalled(service.run(), on_hangup=service.reload)


@click.command()
@options.home
@options.as_json
def requests(home: str | None, as_json: bool) -> None:
    """List the service's open requests, with what each would sign."""
    from adkg.cli.request_view import request_lines
    from adkg.service import control

    found = control.call(open_home(home).path, "requests")
    if as_json:
        print_json({"requests": found})
    elif found:
        click.echo("\n\n".join("\n".join(request_lines(request)) for request in found))
    else:
        click.echo("No request is open.")


@click.command()
@options.home
@click.argument("id")
def approve(home: str | None, id: str) -> None:
    """Let this member sign a pending request. Give its whole ID."""
    _decide(home, id, "approved")


@click.command()
@options.home
@click.argument("id")
def refuse(home: str | None, id: str) -> None:
    """Refuse an open request. The others may still sign it."""
    _decide(home, id, "refused")


def _decide(home: str | None, id: str, decision: str) -> None:
    from adkg.ceremony.files import parse_hex
    from adkg.ceremony.sizes import DIGEST_SIZE
    from adkg.service import control

    # A requester could make two requests whose ids begin alike.
    name = parse_hex(id, DIGEST_SIZE, "ID", "Copy all of it from `adkg requests`.")
    control.call(open_home(home).path, "decide", name=name, decision=decision)
    click.echo(f"{decision.capitalize()}.")


@click.command()
@options.home
@click.option("--last", type=click.IntRange(1, 1 << 62), metavar="N", help="Only the newest N.")
@options.as_json
def audit(home: str | None, last: int | None, as_json: bool) -> None:
    """Print every request and decision of this member's service, the oldest first."""
    from adkg.cli.request_view import print_entries
    from adkg.service.audit import entries

    print_entries(entries(open_home(home).path, last), as_json)
