"""The file that the staking launchpad takes."""

from typing import Any

from adkg.ceremony.record import Record
from adkg.ceremony.validators import Validators
from adkg.crypto import InvalidData, verify_bls
from adkg.errors import AdkgError, Option
from adkg.eth.keys import validators_in
from adkg.home import deposits as stored_deposits
from adkg.home.home import Home
from adkg.schemes.ethereum import containers as ssz
from adkg.schemes.ethereum.duty import deposit_of

_CLI_VERSION = "2.7.0"
"""The launchpad wants a version of the original deposit tool, whose format this is."""


def deposits(home: Home, *, key: str | None = None, force: bool = False) -> list[dict[str, Any]]:
    """The launchpad's entry for each validator of a set, or for one. Each has been verified.

    It takes `force` while any member has yet to confirm that it holds its shares.
    """
    name, record, terms = validators_in(home, key)
    file = home.ceremony_file(record.fingerprint)
    stored = stored_deposits.read(home.key_folder(name), home.record(f"{name}/1"))
    if stored is None:
        raise AdkgError(
            f"{stored_deposits.path_in(home.key_folder(name))}: the signed deposits are missing or "
            f"damaged. Run `adkg run` on {file} again, while a member who has them runs it with "
            f"--stay. If none has, it takes {record.threshold} members."
        )
    if not force:
        _require_all_confirmed(record, str(file))
    numbered = enumerate(record.public_keys, record.number)
    try:
        return [_entry(terms, public_key, stored.signature(b)) for b, public_key in numbered]
    except InvalidData:
        path = stored_deposits.path_in(home.key_folder(name))
        raise AdkgError(
            f"{path}: a deposit's signature does not verify. Delete the file, and run the ceremony "
            "again."
        ) from None


def _require_all_confirmed(record: Record, file: str) -> None:
    if lacking := [j for j in range(1, record.n + 1) if j not in record.signatures]:
        raise AdkgError(
            f"this member has no confirmation of their shares from "
            f"{', '.join(map(record.label, lacking))}. If too few hold them, the stake can neither "
            f"validate nor exit by its keys. Run `adkg run` on {file} at the same time as they do, "
            "or go ahead with ",
            Option("force"),
            ".",
        )


def _entry(terms: Validators, public_key: bytes, signature: bytes) -> dict[str, Any]:
    """The deposit contract takes a wrong signature, and the ether is then lost."""
    verify_bls(terms.CURVE, public_key, deposit_of(terms, public_key), signature)
    credentials = terms.withdrawal_credentials
    fields = {"pubkey": public_key, "withdrawal_credentials": credentials, "amount": terms.gwei}
    return {
        "pubkey": public_key.hex(),
        "withdrawal_credentials": credentials.hex(),
        "amount": terms.gwei,
        "signature": signature.hex(),
        "deposit_message_root": ssz.DepositMessage(**fields).hash_tree_root().hex(),
        "deposit_data_root": ssz.DepositData(**fields, signature=signature).hash_tree_root().hex(),
        "fork_version": terms.network.genesis_version.hex(),
        "network_name": terms.network.name,
        "deposit_cli_version": _CLI_VERSION,
    }
