"""A target for what users type: on a command line, or as an argument."""

from py_ecc import optimized_bls12_381 as bls
from py_ecc.secp256k1 import secp256k1

from adkg.ceremony.eth_address import parse_address
from adkg.ceremony.files import parse_hex
from adkg.ceremony.terms import clean_key_name
from adkg.ceremony.validators import Validators
from adkg.net.address import Address
from adkg.schemes.bip32 import ExtendedKey
from adkg.schemes.paths import parse_path
from adkg.schemes.public_keys import compressed_key
from adkg.service import http
from tests.fuzz.refusals import accepts
from tests.support.keys import made
from tests.support.validators import OWNER

_XPUB = ExtendedKey(public_key=made("secp256k1")[0].public_key, chain_code=bytes(32))


def _public_key(curve, size, *numbers):
    """The parser of the curve's keys, and an uncompressed one."""

    def parse(text):
        return compressed_key(curve, parse_hex(text, None, "the key"))

    return parse, b"".join(int(number).to_bytes(size) for number in numbers).hex()


def _staking(**choice):
    return Validators.planned({"network": "hoodi", "withdrawal_address": OWNER} | choice)


class Typed:
    """The number of a parser, and its text."""

    PARSERS = (
        (lambda text: parse_address(text, "address"), OWNER),
        (Address.parse, "[2001:db8::1]:7000"),
        (Address.parse, "node.example.org:7000"),
        (lambda text: http.parse_address("api", text), "7100"),
        (parse_path, "m/0/7"),
        (clean_key_name, "treasury-2"),
        (lambda text: _staking(amount=text, compounding=True), "64.5"),
        (lambda text: _staking(network=text), "sepolia"),
        (lambda text: parse_hex(text, 2, "the digest"), "AB:cd"),
        _public_key("secp256k1", 32, *secp256k1.G),
        _public_key("bls12-381", 48, *bls.G1[:2]),
        _public_key("bls12-381-g2", 48, *bls.G2[0].coeffs[::-1], *bls.G2[1].coeffs[::-1]),
        (ExtendedKey.from_text, _XPUB.to_text()),
    )

    def __init__(self, folder):
        self.seeds = [bytes([i]) + text.encode() for i, (_, text) in enumerate(self.PARSERS)]

    def feed(self, data):
        parse, _ = self.PARSERS[sum(data[:1]) % len(self.PARSERS)]
        return accepts(parse, data[1:].decode(errors="surrogateescape"))


TARGETS = {"typed": Typed}
