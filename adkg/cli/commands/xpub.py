"""`xpub`, `address` and `descriptor`."""

import click

from adkg.cli import options
from adkg.cli.opening import open_home
from adkg.cli.output import print_json
from adkg.cli.sessions import interrupted, network_of, run_session, session_options, through_service
from adkg.errors import UsageError

_network = click.option(
    "--network", default="mainnet", show_default=True, help="mainnet, testnet or regtest."
)


@click.command()
@_network
@click.option("--offer", is_flag=True, help="Linger even for members who are known to have had it.")
@session_options(meaning="How long to offer the chain code to members who may lack it.")
def xpub(
    home: str | None,
    key: str | None,
    passphrase_file: str | None,
    network: str,
    offer: bool,
    listen: str | None,
    peers: dict[int, str],
    linger: float,
    as_json: bool,
) -> None:
    """Print the BIP 32 extended public key of a key on secp256k1.

    The first time, k members run this together, and so they do for the newcomers of a reshare.
    The xpub never changes. It cannot spend, but whoever has it can link all the key's addresses.
    """
    from adkg.home.keys import checked_key
    from adkg.node.chain_code import ChainCodeRun, stored_xpub
    from adkg.schemes.networks import resolve_network
    from adkg.service import control

    resolve_network(network)
    opened = open_home(home, passphrase_file)
    _warn_if_test(checked_key(opened, key).record.test)
    if control.is_up(opened.path):
        order = {"key": key, "network": network, "offer": offer, "peers": peers, "linger": linger}
        text = through_service(opened, "xpub", "chain code", **order)
    else:
        run = ChainCodeRun(opened, key, network_of(listen, peers), offer=offer)
        run_session(run, linger)
        if not run.is_known:
            raise interrupted("chain code")
        text = stored_xpub(opened, run.record, network).to_text()
    _print("xpub", text, as_json)


@click.command()
@click.option("--kind", required=True, help="taproot, segwit or ethereum.")
@options.path
@_network
@options.with_key
@click.option("--xpub", help="In place of a home's key.")
@options.as_json
def address(
    home: str | None,
    key: str | None,
    passphrase_file: str | None,
    xpub: str | None,
    kind: str,
    path: str | None,
    network: str,
    as_json: bool,
) -> None:
    """Print the address of a key on secp256k1, or of its child.

    A child's takes the chain code: run `adkg xpub` once before. A Taproot address has no scripts.
    """
    from adkg.home.keys import checked_record
    from adkg.schemes.addresses import address
    from adkg.schemes.bip32 import require_curve
    from adkg.schemes.paths import parse_path

    source: str | bytes
    if xpub is not None:
        if home is not None or key is not None:
            raise UsageError("--xpub stands in for --home and --key. Give one or the other.")
        source = xpub
    elif path is not None and parse_path(path):
        source = _stored(home, key, passphrase_file, network)
    else:
        record = checked_record(open_home(home), key, one_key=True)
        require_curve(record.curve)
        _warn_if_test(record.test)
        source, path = record.public_key, None
    _print("address", address(source, kind, path=path, network=network), as_json)


@click.command()
@click.option("--kind", required=True, help="taproot or segwit.")
@click.option("--change", is_flag=True, help="Of the addresses 1/*, and not 0/*.")
@_network
@options.with_key
@options.as_json
def descriptor(
    home: str | None,
    key: str | None,
    passphrase_file: str | None,
    kind: str,
    change: bool,
    network: str,
    as_json: bool,
) -> None:
    """Print an output descriptor, for a watch-only wallet.

    It takes the chain code: run `adkg xpub` once before.
    """
    from adkg.schemes.addresses import descriptor

    xpub = _stored(home, key, passphrase_file, network)
    _print("descriptor", descriptor(xpub, kind, change=change), as_json)


def _stored(home: str | None, key: str | None, passphrase_file: str | None, network: str) -> str:
    from adkg.home.keys import checked_record
    from adkg.node.chain_code import stored_xpub

    opened = open_home(home, passphrase_file)
    record = checked_record(opened, key, one_key=True)
    _warn_if_test(record.test)
    return stored_xpub(opened, record, network).to_text()


def _warn_if_test(is_test: bool) -> None:
    if is_test:
        click.echo("Warning: this is a TEST key. Anyone can take what is paid to it.", err=True)


def _print(name: str, value: str, as_json: bool) -> None:
    if as_json:
        print_json({name: value})
    else:
        click.echo(value)
