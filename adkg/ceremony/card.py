"""A member's signed public description."""

import unicodedata
from typing import Self

from msgspec import Struct

from adkg.ceremony import files
from adkg.ceremony.files import Fields, StrPath
from adkg.crypto import InvalidData, Secret, check_point, digest, verify_signature
from adkg.errors import UsageError
from adkg.net.address import Address

MEMBER_FIELDS = ("name", "address", "identity_key", "encryption_key", "signature")


def clean_name(name: str, place: str) -> str:
    """Names reach terminals and logs, so they hold nothing that could control one."""
    name = unicodedata.normalize("NFC", name.strip())
    if not (1 <= len(name) <= 64 and name.isprintable()):
        raise UsageError(f"{place}: a name must be 1 to 64 printable characters. Choose another.")
    return name


class Card(Struct, frozen=True):
    """Name, address, long-term identity key and one-use encryption key.

    The address has a signature of its own, which a ceremony file leaves out: operators may then
    correct addresses there without changing what the ceremony means.
    """

    name: str
    address: str
    identity_key: bytes
    encryption_key: bytes
    signature: bytes
    address_signature: bytes = b""

    @classmethod
    def load(cls, path: StrPath) -> Self:
        return cls.from_json(files.read_text(path), str(path))

    @classmethod
    def from_json(cls, text: str, place: str = "card") -> Self:
        fields = files.parse(text, place, "card")
        fields.expect(("format", "version", *MEMBER_FIELDS, "address_signature"))
        card = cls._from_fields(fields, fields.hex("address_signature", 64))
        statement = _address_statement(card.encryption_key, card.address)
        try:
            verify_signature(card.identity_key, statement, card.address_signature)
        except InvalidData:
            raise UsageError(
                f"{place}: the address of {card.name} does not match the card's signature. Ask "
                "that member for a new card, made with `adkg card --address HOST:PORT`."
            ) from None
        return card

    def to_json(self) -> str:
        values = {**self._to_fields(), "address_signature": self.address_signature.hex()}
        return files.to_json("card", values)

    @classmethod
    def _sign(cls, name: str, address: str, identity: Secret, seed: Secret) -> Self:
        identity_key, encryption_key = identity.identity_key(), seed.encryption_key()
        signature = identity.sign(digest("card", name, identity_key, encryption_key))
        address_signature = identity.sign(_address_statement(encryption_key, address))
        return cls(name, address, identity_key, encryption_key, signature, address_signature)

    @classmethod
    def _from_fields(cls, fields: Fields, address_signature: bytes = b"") -> Self:
        name = clean_name(fields.text("name"), fields.at("name"))
        fields = Fields(fields.values, f"{fields.place} ({name})")
        address = str(Address.parse(fields.text("address"), fields.at("address")))
        identity_key, key = fields.hex("identity_key", 32), fields.hex("encryption_key", 32)
        signature = fields.hex("signature", 64)
        try:
            verify_signature(identity_key, digest("card", name, identity_key, key), signature)
        except InvalidData:
            raise UsageError(
                f"{fields.place}: the card is damaged: its name, identity_key, encryption_key and "
                "signature do not fit together. Get a fresh copy from its owner."
            ) from None
        try:
            check_point("ristretto255", key)
            if not any(key):
                raise InvalidData("it is the identity")
        except InvalidData as error:
            raise UsageError(
                f"{fields.at('encryption_key')}: {error}. Ask that member to run `adkg card`."
            ) from None
        return cls(name, address, identity_key, key, signature, address_signature)

    def _to_fields(self) -> dict[str, str]:
        values = {field: getattr(self, field) for field in MEMBER_FIELDS}
        return {key: v if isinstance(v, str) else v.hex() for key, v in values.items()}


def _address_statement(encryption_key: bytes, address: str) -> bytes:
    return digest("address", encryption_key, address)
