"""What `sign`, `presign`, `bbs sign` and `xpub` share: one session with the other members."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

import click

from adkg.cli import options
from adkg.cli.output import print_result
from adkg.errors import AdkgError, UsageError

if TYPE_CHECKING:
    from adkg.node.chain_code import ChainCodeRun
    from adkg.node.key_session import Network
    from adkg.node.presigning import PresigningRun
    from adkg.node.signing import SigningRun


def session_options(
    linger: float = 5.0, meaning: str = "How long to offer the signature to members who lack it."
) -> Callable[[options.F], options.F]:
    return options.combined(
        options.with_key,
        options.listen,
        options.linger(linger, meaning),
        click.option(
            "--peer",
            "peers",
            multiple=True,
            metavar="J=HOST:PORT",
            callback=_parse_peers,
            help="A member has moved.",
        ),
        options.as_json,
    )


def _parse_peers(_: object, __: object, peers: tuple[str, ...]) -> dict[int, str]:
    addresses = {}
    for peer in peers:
        found = re.fullmatch(r"(?P<member>[0-9]{1,4})=(?P<address>.*)", peer, re.DOTALL)
        if not found:
            raise UsageError(f"--peer {peer!r} is not J=HOST:PORT. Write it as in 2=host:7000.")
        addresses[int(found["member"])] = found["address"]
    return addresses


def network_of(listen: str | None, peers: dict[int, str]) -> "Network":
    """A command has its event loop to itself."""
    from adkg.node.host import HostOptions
    from adkg.node.key_session import Network

    return Network(listen=listen, peers=peers, options=HostOptions(owns_loop=True))


def run_session(session: "SigningRun | PresigningRun | ChainCodeRun", linger: float) -> None:
    """What the session has achieved stands, even if the operator interrupts it."""
    from adkg.cli.logs import logging_to_stderr
    from adkg.cli.signals import run_until_signalled
    from adkg.net.descriptors import allow_open_files
    from adkg.node.tuning import tune_process

    if session.warning:
        click.echo(f"Warning: {session.warning}", err=True)
    tune_process()
    allow_open_files(session.n)
    with suppress(KeyboardInterrupt), logging_to_stderr():
        run_until_signalled(session.run(linger))


def run_signing(signing: "SigningRun", linger: float, as_json: bool) -> None:
    run_session(signing, linger)
    if signing.result is None:
        raise AdkgError("interrupted with no signature yet. It is safe to run again.")
    print_result(signing.result, "signature", as_json, warn=False)
