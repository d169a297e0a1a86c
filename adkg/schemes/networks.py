"""Bitcoin's networks, as keys and addresses name them."""

from typing import NamedTuple

from adkg.errors import Option, UsageError


class BitcoinNetwork(NamedTuple):
    xpub_version: bytes
    address_prefix: str


MAINNET = "mainnet"
NETWORKS = {
    MAINNET: BitcoinNetwork(bytes.fromhex("0488b21e"), "bc"),
    "testnet": BitcoinNetwork(bytes.fromhex("043587cf"), "tb"),
    "regtest": BitcoinNetwork(bytes.fromhex("043587cf"), "bcrt"),
}


def resolve_network(name: str) -> BitcoinNetwork:
    if network := NETWORKS.get(name.strip().lower()):
        return network
    raise UsageError(
        Option("network"), f" {name[:40]!r} is not known. Choose one of: {', '.join(NETWORKS)}."
    )
