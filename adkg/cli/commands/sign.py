"""`sign` and `presign`."""

from typing import Any

import click

from adkg.cli import options
from adkg.cli.byte_options import bytes_option, hex_option
from adkg.cli.opening import open_home
from adkg.cli.output import print_json
from adkg.cli.sessions import (
    network_of,
    propose_option,
    run_session,
    run_signing,
    session_options,
    through_service,
)


@click.command()
@bytes_option("message", drand=True, digest=True)
@hex_option("--tweak", "ECDSA: sign under the key plus this number. Never let others choose it.")
@options.path
@hex_option("--merkle-root", "Taproot: that of the output's scripts.  [default: it has none]")
@click.option("--recoverable", is_flag=True, help="ECDSA: r, s and the recovery id, not DER.")
@options.scheme
@propose_option
@session_options()
def sign(
    home: str | None,
    key: str | None,
    passphrase_file: str | None,
    message: bytes | None,
    digest: bytes | None,
    tweak: bytes | None,
    path: str | None,
    merkle_root: bytes | None,
    recoverable: bool,
    scheme: str | None,
    **session: Any,
) -> None:
    """Sign together with the members who run the same command.

    For Bitcoin, prefer --scheme taproot: it spends from `adkg address --kind taproot`. bip340 signs
    under the key without Taproot's tweak. Both sign the message's bytes, unhashed.

    ECDSA, on secp256k1, is experimental: this asynchronous form has no security proof, and its
    class-group arithmetic is not constant-time. With it, t+1 members who cheat can get the whole
    key, whatever k is. It presigns first if the pool is empty, which takes n - t members. All of
    that holds for BBS too.
    """
    from adkg.schemes.scheme import Request

    opened = open_home(home, passphrase_file)
    request = Request.of(
        message,
        digest=digest,
        tweak=tweak,
        recoverable=recoverable,
        path=path,
        merkle_root=merkle_root,
    )
    run_signing(opened, key, scheme, request, **session)


@click.command()
@click.option("--count", default=10, show_default=True, help="How many. All must give the same.")
@click.option("--discard", is_flag=True, help="Only erase the pools: all, or that of --key.")
@session_options(30.0, "How long to wait idle for slower members, once this one is done.")
def presign(
    home: str | None,
    key: str | None,
    passphrase_file: str | None,
    count: int,
    discard: bool,
    listen: str | None,
    peers: dict[int, str],
    linger: float,
    as_json: bool,
) -> None:
    """Fill the pool that makes ECDSA and BBS signing quick. Experimental.

    This asynchronous form has no security proof, and its class-group arithmetic is not
    constant-time. It takes n - t members who run the same command.

    A presignature used twice gives away the key. So t+1 members who cheat can get the whole key,
    whatever k is, by keeping one that was used. After rolling back a snapshot of the machine, run
    this with --discard before anything else.
    """
    import msgspec

    from adkg.home.keys import discard_pools
    from adkg.node.presigning import PresigningRun
    from adkg.service import control

    opened = open_home(home, passphrase_file)
    if discard:
        erased = discard_pools(opened, key)
        facts = {"discarded": erased, "pool": 0}
        text = f"Erased {erased}. None is left."
    else:
        if control.is_up(opened.path):
            order = {"key": key, "count": count, "peers": peers, "linger": linger}
            facts = through_service(opened, "presign", "presignature", **order)
        else:
            presigning = PresigningRun(opened, key, count, network_of(listen, peers))
            run_session(presigning, linger)
            facts = msgspec.to_builtins(presigning.outcome())
        text = f"Made {facts['made']}. The pool has {facts['pool']}."
    if as_json:
        print_json(facts)
    else:
        click.echo(text)
