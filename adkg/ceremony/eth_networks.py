"""Ethereum's networks, as far as a signer must know them. A duty brings its own fork's version."""

from typing import NamedTuple

from adkg.ceremony.files import quoted
from adkg.errors import Option, UsageError

SLOT_SECONDS = 12
EPOCH_SLOTS = 32


class EthNetwork(NamedTuple):
    name: str
    genesis_time: int
    genesis_version: bytes
    """For deposits and registrations."""
    capella_version: bytes
    """For exits, which so never expire (EIP-7044)."""
    genesis_validators_root: bytes

    def slot_at(self, now: float) -> int:
        return max(int(now) - self.genesis_time, 0) // SLOT_SECONDS

    def time_of(self, slot: int) -> int:
        return self.genesis_time + slot * SLOT_SECONDS


_hex = bytes.fromhex
_NETWORKS = (
    EthNetwork(
        "mainnet",
        1606824023,
        _hex("00000000"),
        _hex("03000000"),
        _hex("4b363db94e286120d76eb905340fdd4e54bfe9f06bf33ff6cf5ad27f511bfe95"),
    ),
    EthNetwork(
        "hoodi",
        1742213400,
        _hex("10000910"),
        _hex("40000910"),
        _hex("212f13fc4df078b6cb7db228f1c8307566dcecf900867401a92023d7ba99cb5f"),
    ),
    EthNetwork(
        "sepolia",
        1655733600,
        _hex("90000069"),
        _hex("90000072"),
        _hex("d8ea171f3c94aea21ebc42a1ed61052acf3f9209c00e4efbaaddac09ed9b8078"),
    ),
)


def eth_network(name: str, place: str = Option("network")) -> EthNetwork:
    for network in _NETWORKS:
        if isinstance(name, str) and network.name == name.strip().lower():
            return network
    raise UsageError(
        place, f": {quoted(str(name))} is not known. Choose mainnet, hoodi or sepolia."
    )
