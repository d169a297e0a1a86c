"""Ethereum addresses, whose capitals are a checksum (EIP-55)."""

import re

from adkg.crypto import keccak256
from adkg.errors import UsageError

ADDRESS_SIZE = 20

_DIGITS = re.compile("(?:0[xX])?([0-9a-fA-F]{40})")
_OWNED_BY_NOBODY = {
    "0" * 40: "the zero address",
    "00000000219ab540356cbb839cbe05303d7705fa": "the deposit contract",
    "7f02c3e3c98b133055b8b348b2ac625669ed295d": "sepolia's deposit contract",
}


def address_text(address: bytes) -> str:
    digits = address.hex()
    pairs = zip(digits, keccak256(digits.encode()).hex(), strict=False)
    return "0x" + "".join(digit.upper() if int(mark, 16) >= 8 else digit for digit, mark in pairs)


def parse_address(text: str, place: str) -> bytes:
    """No error shows the right capitals, which would make a wrong address look right."""
    found = _DIGITS.fullmatch(text.strip()) if isinstance(text, str) else None
    if not found:
        raise UsageError(place, ": it is not 0x and 40 hex digits. Copy it again from the wallet.")
    digits = found[1]
    if what := _OWNED_BY_NOBODY.get(digits.lower()):
        raise UsageError(place, f": it is {what}, where ether is lost. Give an address of yours.")
    address = bytes.fromhex(digits)
    if address_text(address) == f"0x{digits}":
        return address
    cause = "its checksum fails, so it is mistyped"
    if digits in (digits.lower(), digits.upper()):
        cause = "its letters are all of one case, so it has no checksum to show a slip"
    raise UsageError(place, f": {cause}. Copy it from the wallet, with its capitals.")
