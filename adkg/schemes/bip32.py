"""Extended public keys, and their children (BIP 32; rules N.3 to N.5)."""

import hmac
import struct
from dataclasses import dataclass, field, replace
from hashlib import sha256
from typing import Self

from adkg.crypto import InvalidData, from_base58, hash160, to_base58, uncompressed_key
from adkg.errors import Option, UsageError
from adkg.schemes import secp256k1
from adkg.schemes.networks import MAINNET, NETWORKS
from adkg.schemes.paths import MAX_DEPTH, Path, parse_path

_LAYOUT = struct.Struct(">4sB4sI32s33s")
_CHECKSUM_SIZE = 4
_FINGERPRINT_SIZE = 4
_NO_PARENT = bytes(_FINGERPRINT_SIZE)
_TEXT_LENGTH = 111


@dataclass(frozen=True, kw_only=True)
class ExtendedKey:
    version: bytes = NETWORKS[MAINNET].xpub_version
    depth: int = 0
    parent: bytes = _NO_PARENT
    """Its fingerprint."""
    index: int = 0
    chain_code: bytes = field(repr=False)
    public_key: bytes
    offset: int = field(default=0, repr=False)
    """What the derivation so far has added to the secret key."""

    @property
    def fingerprint(self) -> bytes:
        return hash160(self.public_key)[:_FINGERPRINT_SIZE]

    def derive(self, path: Path) -> Self:
        steps = parse_path(path)
        if self.depth + len(steps) > MAX_DEPTH:
            raise UsageError(Option("path"), f" leads below level {MAX_DEPTH}. Use a shorter one.")
        key = self
        for index in steps:
            key = key._child(index)
        return key

    def _child(self, index: int) -> Self:
        mac = hmac.digest(self.chain_code, self.public_key + index.to_bytes(4), "sha512")
        offset = int.from_bytes(mac[:32])
        try:
            public_key = secp256k1.shifted(self.public_key, offset)
        except InvalidData as error:
            # A wallet would go on to the next index, but a signer must keep to its path.
            raise UsageError(
                Option("path"), f": BIP 32 has no child {index} here: {error}. Use the next one."
            ) from None
        return replace(
            self,
            depth=self.depth + 1,
            parent=self.fingerprint,
            index=index,
            chain_code=mac[32:],
            public_key=public_key,
            offset=(self.offset + offset) % secp256k1.ORDER,
        )

    def to_text(self) -> str:
        fields = self.version, self.depth, self.parent, self.index, self.chain_code, self.public_key
        data = _LAYOUT.pack(*fields)
        return to_base58(data + _checksum(data))

    @classmethod
    def from_text(cls, text: str) -> Self:
        """Errors never quote the text, which may be a private key given by mistake."""
        text = "".join(text.split())
        try:
            if len(text) != _TEXT_LENGTH:
                raise InvalidData(f"it has {len(text)} characters, and not {_TEXT_LENGTH}")
            if not text.isascii():
                raise InvalidData("it has a character that is not of Base58")
            return cls._from_bytes(from_base58(text))
        except InvalidData as error:
            raise UsageError(Option("xpub"), f": {error}. Give what `adkg xpub` prints.") from None

    @classmethod
    def _from_bytes(cls, checked: bytes) -> Self:
        data = checked[:-_CHECKSUM_SIZE]
        if len(data) != _LAYOUT.size or not checked.endswith(_checksum(data)):
            raise InvalidData("its checksum fails, so it is mistyped")
        version, depth, parent, index, chain_code, public_key = _LAYOUT.unpack(data)
        if not any(version == network.xpub_version for network in NETWORKS.values()):
            is_private = public_key[0] == 0
            raise InvalidData(
                "it is not an xpub or a tpub" + (", but a SECRET key" if is_private else "")
            )
        if depth == 0 and (parent, index) != (_NO_PARENT, 0):
            raise InvalidData("it is a root, and yet has a parent")
        uncompressed_key(public_key)  # It raises unless that is a key.
        return cls(
            version=version,
            depth=depth,
            parent=parent,
            index=index,
            chain_code=chain_code,
            public_key=public_key,
        )


def require_curve(curve: str) -> None:
    if curve != secp256k1.CURVE:
        raise UsageError(
            f"this key is on {curve}, and only keys on secp256k1 have an xpub and addresses. "
            "Choose another key, or make one with `adkg plan --curve secp256k1`."
        )


def _checksum(data: bytes) -> bytes:
    return sha256(sha256(data).digest()).digest()[:_CHECKSUM_SIZE]
