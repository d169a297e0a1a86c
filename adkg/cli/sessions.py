"""What `sign`, `presign`, `bbs sign` and `xpub` share: one session with the other members."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import click

from adkg.cli import options
from adkg.cli.output import print_result
from adkg.errors import AdkgError, UsageError

if TYPE_CHECKING:
    from adkg.home.home import Home
    from adkg.node.chain_code import ChainCodeRun
    from adkg.node.key_session import Network
    from adkg.node.presigning import PresigningRun
    from adkg.node.signing import SigningRun
    from adkg.schemes.partials import Combined
    from adkg.schemes.scheme import Request

propose_option = click.option(
    "--propose",
    is_flag=True,
    help="Send the request to the others' services, to judge. It needs this home's `adkg serve`.",
)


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


def through_service(home: "Home", order: str, lacking: str, /, **arguments: object) -> Any:
    """The result of a session that the home's service runs. `lacking` names that result."""
    from adkg.cli.logs import logging_to_stderr
    from adkg.service import control

    try:
        with logging_to_stderr():
            return control.call(home.path, order, **arguments)
    except KeyboardInterrupt:
        raise interrupted(lacking) from None


def interrupted(lacking: str) -> AdkgError:
    return AdkgError(f"interrupted with no {lacking} yet. It is safe to run again.")


def run_signing(
    home: "Home",
    key: str | None,
    scheme: str | None,
    request: "Request",
    *,
    as_json: bool,
    **session: Any,
) -> None:
    signed = obtain_signature(home, key, scheme, request, **session)
    print_result(signed, "signature", as_json, warn=False)


def obtain_signature(
    home: "Home",
    key: str | None,
    scheme: str | None,
    request: "Request",
    *,
    propose: bool,
    listen: str | None,
    peers: dict[int, str],
    linger: float,
) -> "Combined":
    """A service has its own port, and offers the signature for longer than any `linger`."""
    import msgspec

    from adkg.node.signing import SigningRun
    from adkg.schemes.partials import Combined
    from adkg.service import control

    result: Combined | None
    if propose or control.is_up(home.path):
        message = request.message
        signed = through_service(
            home,
            "sign",
            "signature",
            key=key,
            scheme=scheme,
            message=None if message is None else memoryview(message),
            round=getattr(message, "number", None),
            duty=getattr(message, "encoded", None),
            options=dict(request.options),
            propose=propose,
            peers=peers,
        )
        result = msgspec.convert(signed, Combined)
    else:
        signing = SigningRun(home, key, scheme, request, network_of(listen, peers))
        run_session(signing, linger)
        result = signing.result
    if result is None:
        raise interrupted("signature")
    return result
