"""Options that several commands share."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

F = TypeVar("F", bound=Callable[..., Any])

as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
home = click.option(
    "--home",
    metavar="DIR",
    help="This member's folder.  [default: $ADKG_HOME, else the XDG data folder]",
)
key = click.option(
    "--key",
    metavar="NAME",
    help="Which key; of a set, NAME/b.  [default: 'default', or the only one]",
)
passphrase_file = click.option(
    "--passphrase-file",
    metavar="FILE",
    help="Read the passphrase from here.  [default: $ADKG_PASSPHRASE, else a prompt]",
)
listen = click.option(
    "--listen",
    metavar="HOST:PORT",
    help="Listen here.  [default: the card's port, on all interfaces unless its host is loopback]",
)
store_as = click.option(
    "--key",
    metavar="NAME",
    help="Store the key under this name, unless the home has it.  [default: the ceremony's]",
)
scheme = click.option(
    "--scheme",
    metavar="NAME",
    help="bls, frost, ecdsa, bip340, taproot or bbs.  [default: the curve's usual one]",
)
path = click.option("--path", metavar="0/7", help="secp256k1: use the BIP 32 child at this path.")
partials = click.argument("partials", nargs=-1, required=True, metavar="PARTIAL...")


def combined(*decorators: Callable[[F], F]) -> Callable[[F], F]:
    def decorate(command: F) -> F:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def terms(command: F) -> F:
    faults = "Members that may be malicious or absent.  [default: (n-1) // 3]"
    threshold = "Shares needed to use the key, from t+1 to n-t.  [default: 2t+1]"
    curves = "ristretto255, bls12-381, bls12-381-g2, ed25519 or secp256k1."
    domains = "Where the shares lie: integers (1..n) or, on BLS12-381, roots-of-unity."
    coins = "Who sums a coin's commitments: each member at need (lazy), or proposers (aggregated)."
    methods = "pedersen or, on secp256k1 and bls12-381-g2, class-group (experimental)."
    dispersal = "Send fewer bytes. Earlier releases cannot take part.  [default: from 16 members]"
    return combined(
        click.option("-t", "--faults", "t", type=int, help=faults),
        click.option("-k", "--threshold", "k", type=int, help=threshold),
        click.option("--curve", default="ristretto255", show_default=True, help=curves),
        click.option("--domain", default="integers", show_default=True, help=domains),
        click.option("--coin", default="lazy", show_default=True, help=coins),
        click.option("--method", default="pedersen", show_default=True, help=methods),
        click.option("--dispersal/--no-dispersal", default=None, help=dispersal),
        click.option("--count", default=1, metavar="B", help="Make a set of B keys.  [default: 1]"),
    )(command)


def validators(command: F) -> F:
    return combined(
        click.option("--validators", type=int, metavar="B", help="Make B Ethereum validators."),
        click.option("--network", metavar="NAME", help="Theirs: mainnet, hoodi or sepolia."),
        click.option(
            "--withdrawal-address", metavar="ADDRESS", help="Who owns their stake, for good."
        ),
        click.option("--amount", metavar="ETH", help="Of each deposit.  [default: 32]"),
        click.option("--compounding", is_flag=True, help="0x02 credentials, for up to 2048 ETH."),
        click.option(
            "--fee-recipient",
            metavar="ADDRESS",
            help="Whom builders pay.  [default: the withdrawal address]",
        ),
    )(command)


def with_key(command: F) -> F:
    return combined(home, key, passphrase_file)(command)


def linger(default: float, meaning: str) -> Callable[[F], F]:
    return click.option(
        "--linger",
        type=click.FloatRange(0),
        default=default,
        show_default=True,
        metavar="SECONDS",
        help=meaning,
    )
