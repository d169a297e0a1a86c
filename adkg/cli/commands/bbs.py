"""`bbs sign` and `bbs verify`."""

from typing import Any

import click

from adkg.cli import options
from adkg.cli.byte_options import from_hex, from_text, hex_option
from adkg.cli.opening import open_home
from adkg.cli.output import reporting_verdict
from adkg.cli.sessions import propose_option, run_signing, session_options
from adkg.errors import UsageError

_bbs_request = options.combined(
    click.argument("messages", nargs=-1, metavar="MESSAGE..."),
    click.option("--header", default="", metavar="TEXT", help="Signed too, and always disclosed."),
    click.option("--hex", "is_hex", is_flag=True, help="The messages and the header are in hex."),
    click.option("--plus", is_flag=True, help="BBS+ (A, e, s), in place of the IETF form (A, e)."),
)


@click.group()
def bbs() -> None:
    """BBS and BBS+ signatures, with a bls12-381-g2 key. Experimental.

    This asynchronous form has no security proof, and its class-group arithmetic is not
    constant-time. Once a key presigns or signs BBS, t+1 members who cheat can get it, whatever k
    is.
    """


@bbs.command("sign")
@_bbs_request
@propose_option
@session_options()
def sign_bbs(
    home: str | None,
    key: str | None,
    passphrase_file: str | None,
    messages: tuple[str, ...],
    header: str,
    is_hex: bool,
    plus: bool,
    **session: Any,
) -> None:
    """Sign a list of messages with the members who run the same command. Experimental.

    With BBS, t+1 members who cheat can get the whole key, whatever k is. It presigns first if the
    pool is empty, which takes n - t members.
    """
    from adkg.schemes.scheme import Request

    listed, head = _bbs_bytes(messages, header, is_hex)
    opened = open_home(home, passphrase_file)
    request = Request.of(None, messages=listed, header=head, plus=plus)
    run_signing(opened, key, "bbs", request, **session)


@bbs.command("verify")
@hex_option("--public-key", "Compressed or not.", required=True)
@hex_option("--signature", required=True)
@_bbs_request
@options.as_json
def verify_bbs(
    public_key: bytes,
    signature: bytes,
    messages: tuple[str, ...],
    header: str,
    is_hex: bool,
    plus: bool,
    as_json: bool,
) -> None:
    """Check a signature on a list of messages."""
    from adkg.schemes.verification import verify_bbs

    with reporting_verdict(as_json):
        listed, head = _bbs_bytes(messages, header, is_hex)
        verify_bbs(public_key, signature, listed, header=head, plus=plus)


def _bbs_bytes(messages: tuple[str, ...], header: str, is_hex: bool) -> tuple[list[bytes], bytes]:
    """The messages' bytes, and the header's."""

    def read(text: str, place: str) -> bytes:
        return from_hex(text, place) if is_hex else from_text(text)

    if not (messages or header):
        raise UsageError("there is nothing to sign. Give each message as an argument.")
    listed = [read(message, f"message {i}") for i, message in enumerate(messages, 1)]
    return listed, read(header, "--header")
