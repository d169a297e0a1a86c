"""Where to pay a key or its children, and what a watch-only wallet imports."""

from collections.abc import Callable, Collection

from adkg.ceremony.eth_address import ADDRESS_SIZE, address_text
from adkg.crypto import (
    InvalidData,
    descriptor_checksum,
    hash160,
    keccak256,
    segwit_address,
    uncompressed_key,
)
from adkg.errors import Option, UsageError
from adkg.schemes import secp256k1
from adkg.schemes.bip32 import ExtendedKey
from adkg.schemes.bip341 import NO_SCRIPTS, TweakedKey
from adkg.schemes.networks import MAINNET, BitcoinNetwork, resolve_network
from adkg.schemes.paths import Path
from adkg.schemes.public_keys import compressed_key


def address(
    key: str | bytes, kind: str, *, path: Path | None = None, network: str = MAINNET
) -> str:
    """Of a public key on secp256k1, or of an xpub or its child. A Taproot one has no scripts."""
    write = _ADDRESSES[_resolve_kind(kind, _ADDRESSES)]
    chosen = resolve_network(network)
    if isinstance(key, str):
        extended = ExtendedKey.from_text(key)
        if write is not _ethereum:
            _require_network(extended, network)
        public_key = extended.derive(() if path is None else path).public_key
    elif not isinstance(key, bytes | bytearray | memoryview):
        raise UsageError(f"a {type(key).__name__} has no address. Give a `public_key` or an xpub.")
    elif path is None:
        public_key = compressed_key(secp256k1.CURVE, key)
    else:
        raise UsageError(Option("path"), " needs an xpub, and this is a bare key. Give its xpub.")
    try:
        uncompressed_key(public_key)
    except InvalidData as error:
        raise UsageError(f"the public key is not valid: {error}. Copy it again.") from None
    return write(public_key, chosen)


def descriptor(xpub: str, kind: str, *, change: bool = False) -> str:
    """Of the addresses at 0/0, 0/1 and so on, or with `change` at 1/0, 1/1 and so on."""
    if not isinstance(xpub, str):
        raise UsageError("a descriptor needs the chain code. Give the key's xpub, as text.")
    function = _DESCRIPTORS[_resolve_kind(kind, _DESCRIPTORS)]
    key = ExtendedKey.from_text(xpub)
    origin = "" if key.depth else f"[{key.fingerprint.hex()}]"
    text = f"{function}({origin}{key.to_text()}/{int(change)}/*)"
    return f"{text}#{descriptor_checksum(text)}"


def _taproot(public_key: bytes, network: BitcoinNetwork) -> str:
    output = TweakedKey(public_key).output_key(NO_SCRIPTS)
    return segwit_address(network.address_prefix, 1, output.x)


def _segwit(public_key: bytes, network: BitcoinNetwork) -> str:
    return segwit_address(network.address_prefix, 0, hash160(public_key))


def _ethereum(public_key: bytes, _: BitcoinNetwork) -> str:
    """It is the same on every network."""
    return address_text(keccak256(uncompressed_key(public_key))[-ADDRESS_SIZE:])


_ADDRESSES: dict[str, Callable[[bytes, BitcoinNetwork], str]] = {
    "taproot": _taproot,
    "segwit": _segwit,
    "ethereum": _ethereum,
}
_DESCRIPTORS = {"taproot": "tr", "segwit": "wpkh"}


def _resolve_kind(name: str, kinds: Collection[str]) -> str:
    if (kind := name.strip().lower()) in kinds:
        return kind
    raise UsageError(
        Option("kind"), f" {name[:40]!r} is not one of: {', '.join(kinds)}. Choose one."
    )


def _require_network(key: ExtendedKey, network: str) -> None:
    """A key that was handed out for tests must not be paid real coins by default."""
    mainnet = resolve_network(MAINNET)
    if resolve_network(network) == mainnet and key.version != mainnet.xpub_version:
        raise UsageError(
            "this is a tpub, which is for test networks. Choose one with ", Option("network"), "."
        )
