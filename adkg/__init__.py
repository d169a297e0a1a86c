"""Asynchronous distributed key generation with high thresholds.

The public API is what docs/api.md lists: these names and those of the modules that it names.
All else is internal.

PYTEST_DONT_REWRITE: the package has a pytest plugin, so pytest would warn if it is imported first.
"""

from adkg.errors import AdkgError, UsageError, WrongPassphrase

TYPE_CHECKING = False  # While `typing` is imported, a command cannot catch Ctrl-C yet.

if TYPE_CHECKING:
    from adkg.ceremony.beacon import DrandRound
    from adkg.ceremony.card import Card
    from adkg.ceremony.ceremony import Ceremony
    from adkg.ceremony.key import Key
    from adkg.ceremony.plan import plan
    from adkg.ceremony.record import Record
    from adkg.cluster.launcher import local
    from adkg.home.home import Home
    from adkg.home.passphrase import change_passphrase
    from adkg.net.transport import Transport
    from adkg.node.ceremony import run
    from adkg.node.chain_code import xpub
    from adkg.node.presigning import Presigned, presign
    from adkg.node.signing import sign, sign_bbs
    from adkg.schemes.addresses import address, descriptor
    from adkg.schemes.bls import combine, partial_sign
    from adkg.schemes.coin import coin, partial_coin
    from adkg.schemes.encryption import decrypt, encrypt, partial_decrypt
    from adkg.schemes.frost import export_frost
    from adkg.schemes.keystore import export_keystore
    from adkg.schemes.partials import Combined, Partial, TooFewPartials
    from adkg.schemes.pem import export_pem
    from adkg.schemes.verification import verify_bbs, verify_signature
    from adkg.sim.report import Report
    from adkg.sim.simulation import simulate

__all__ = [
    "AdkgError",
    "Card",
    "Ceremony",
    "Combined",
    "DrandRound",
    "Home",
    "Key",
    "Partial",
    "Presigned",
    "Record",
    "Report",
    "TooFewPartials",
    "Transport",
    "UsageError",
    "WrongPassphrase",
    "address",
    "change_passphrase",
    "coin",
    "combine",
    "decrypt",
    "descriptor",
    "encrypt",
    "export_frost",
    "export_keystore",
    "export_pem",
    "local",
    "partial_coin",
    "partial_decrypt",
    "partial_sign",
    "plan",
    "presign",
    "run",
    "sign",
    "sign_bbs",
    "simulate",
    "verify_bbs",
    "verify_signature",
    "xpub",
]

# Imported on first use, so that `adkg --help` does not load asyncio and the extension.
_MODULES = {
    "Card": "ceremony.card",
    "Ceremony": "ceremony.ceremony",
    "DrandRound": "ceremony.beacon",
    "Home": "home.home",
    "Key": "ceremony.key",
    "Record": "ceremony.record",
    "Report": "sim.report",
    "Transport": "net.transport",
    "change_passphrase": "home.passphrase",
    "local": "cluster.launcher",
    "plan": "ceremony.plan",
    "run": "node.ceremony",
    "simulate": "sim.simulation",
    "xpub": "node.chain_code",
    "address": "schemes.addresses",
    "descriptor": "schemes.addresses",
    "sign": "node.signing",
    "Presigned": "node.presigning",
    "presign": "node.presigning",
    "sign_bbs": "node.signing",
    "verify_bbs": "schemes.verification",
    "coin": "schemes.coin",
    "partial_coin": "schemes.coin",
    "encrypt": "schemes.encryption",
    "decrypt": "schemes.encryption",
    "partial_decrypt": "schemes.encryption",
    "export_frost": "schemes.frost",
    "export_keystore": "schemes.keystore",
    "export_pem": "schemes.pem",
    "Combined": "schemes.partials",
    "Partial": "schemes.partials",
    "TooFewPartials": "schemes.partials",
    "combine": "schemes.bls",
    "partial_sign": "schemes.bls",
    "verify_signature": "schemes.verification",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'adkg' has no attribute {name!r}")
        from importlib import import_module

        return getattr(import_module(f"adkg.{_MODULES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
