"""The terms of keys whose one use is to be Ethereum validators."""

import re
from decimal import Decimal
from typing import ClassVar, Self, TypedDict

from msgspec import Struct

from adkg.ceremony.eth_address import address_text, parse_address
from adkg.ceremony.eth_networks import EthNetwork, eth_network
from adkg.ceremony.files import Fields, quoted
from adkg.errors import Option, UsageError

GWEI = 10**9
"""In one ether."""

_ACTIVATION = 32 * GWEI
_MOST_COMPOUNDING = 2048 * GWEI
_ETHER = re.compile(r"[0-9]{1,20}(\.[0-9]{1,9})?")

Amount = int | float | str | Decimal
"""In ether."""


class Staking(TypedDict, total=False):
    """The planner's choices."""

    network: str | None
    withdrawal_address: str | None
    amount: Amount | None
    compounding: bool
    fee_recipient: str | None


class Validators(Struct, frozen=True):
    NAME: ClassVar = "ethereum-validator"
    TITLE: ClassVar = "a validator"
    OPTION: ClassVar = "validators"
    CURVE: ClassVar = "bls12-381"
    FIELDS: ClassVar = ("network", "withdrawal_address", "amount", "compounding", "fee_recipient")

    network: EthNetwork
    withdrawal_address: bytes
    gwei: int
    """Of each deposit."""
    compounding: bool
    fee_recipient: bytes

    @classmethod
    def planned(cls, staking: Staking) -> Self:
        for name, example in (("network", "hoodi"), ("withdrawal_address", "0x...")):
            if staking.get(name) is None:
                raise UsageError(
                    Option("validators"), " needs a ", Option(name), f". Give one, as in {example}"
                )
        amount = staking.get("amount")
        fee_recipient = staking.get("fee_recipient")
        values = {
            **staking,
            "amount": "32" if amount is None else str(amount),
            "compounding": staking.get("compounding", False),
            "fee_recipient": staking["withdrawal_address"]
            if fee_recipient is None
            else fee_recipient,
        }
        return cls.from_fields(_Options(values, "the plan"))

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        fields.require(*cls.FIELDS)

        def address(name: str) -> bytes:
            return parse_address(fields.text(name), fields.at(name))

        compounding = fields.flag("compounding")
        return cls(
            network=eth_network(fields.text("network"), fields.at("network")),
            withdrawal_address=address("withdrawal_address"),
            gwei=_gwei_of(fields.text("amount"), fields.at("amount"), compounding=compounding),
            compounding=compounding,
            fee_recipient=address("fee_recipient"),
        )

    @property
    def withdrawal_credentials(self) -> bytes:
        return (b"\x02" if self.compounding else b"\x01") + bytes(11) + self.withdrawal_address

    @property
    def ether(self) -> str:
        return f"{self.gwei // GWEI}.{self.gwei % GWEI:09}".rstrip("0").rstrip(".")

    def staking(self) -> Staking:
        return {
            "network": self.network.name,
            "withdrawal_address": address_text(self.withdrawal_address),
            "amount": self.ether,
            "compounding": self.compounding,
            "fee_recipient": address_text(self.fee_recipient),
        }

    def to_fields(self) -> dict[str, object]:
        return {"use": self.NAME, **self.staking()}

    def to_dict(self, public_key: bytes | None) -> dict[str, object]:
        return {"use": self.NAME, "validators": self.staking()}

    def sid_parts(self) -> list[bytes | int | str]:
        return [self.network.name, self.withdrawal_credentials, self.gwei, self.fee_recipient]

    def in_words(self) -> str:
        kind = "0x02, compounding" if self.compounding else "0x01"
        return (
            f"Each key is an Ethereum validator on {self.network.name}, with a deposit of "
            f"{self.ether} ETH, and signs nothing but a validator's messages.\n"
            f"  Withdrawals ({kind}) go to {address_text(self.withdrawal_address)}\n"
            f"  Builders' fees go to {address_text(self.fee_recipient)}"
        )

    def warnings(self) -> list[str]:
        found = []
        if self.network.name == "mainnet":
            found.append(
                "adkg is unaudited, and has never run a live validator. On mainnet a fault can "
                "lose the stake. Use a test network."
            )
        if self.gwei < _ACTIVATION:
            found.append("a validator with less than 32 ETH does not start until it is topped up.")
        return found


class _Options(Fields):
    def at(self, key: str) -> str:
        return Option(key)


def _gwei_of(text: str, place: str, *, compounding: bool) -> int:
    most = _MOST_COMPOUNDING if compounding else _ACTIVATION
    if _ETHER.fullmatch(text.strip()) and GWEI <= (gwei := int(Decimal(text) * GWEI)) <= most:
        return gwei
    more = "" if compounding else " Compounding validators take up to 2048."
    raise UsageError(
        place,
        f": {quoted(text)} cannot be deposited. Give ether, not gwei, from 1 to {most // GWEI}, "
        f"with a point before any decimals.{more}",
    )
