"""Sign a PSBT's Taproot and SegWit inputs with a threshold key. It needs `pip install embit`.

The coins are made up, and nothing is sent anywhere. SegWit takes ECDSA, which is experimental.
"""

import asyncio
import tempfile

from embit.bip32 import HDKey
from embit.descriptor import Descriptor
from embit.psbt import PSBT, DerivationPath
from embit.script import Witness, address_to_scriptpubkey
from embit.transaction import SIGHASH, Transaction, TransactionInput, TransactionOutput

import adkg
from committee import Committee


def watch_only_wallet(xpub: str) -> PSBT:
    """What a wallet that has imported the two descriptors would ask to have signed."""
    root = HDKey.from_string(xpub)
    change = adkg.address(xpub, "taproot", path="1/0", network="regtest")
    inputs = [TransactionInput(bytes([i]) * 32, 0) for i in (1, 2)]
    outputs = [TransactionOutput(99_000, address_to_scriptpubkey(change))]
    psbt = PSBT(Transaction(vin=inputs, vout=outputs))
    for scope, kind, index in zip(psbt.inputs, ("taproot", "segwit"), (7, 8), strict=True):
        coin = Descriptor.from_string(adkg.descriptor(xpub, kind)).derive(index)
        scope.witness_utxo = TransactionOutput(50_000, coin.script_pubkey())
        key = root.derive([0, index]).key
        origin = DerivationPath(root.my_fingerprint, [0, index])
        if kind == "taproot":
            scope.taproot_bip32_derivations[key] = [], origin
        else:
            scope.bip32_derivations[key] = origin
    return psbt


async def signed(committee: Committee, psbt: PSBT) -> Transaction:
    transaction = psbt.tx
    for i, scope in enumerate(psbt.inputs):
        if scope.is_taproot:
            [(_, origin)] = scope.taproot_bip32_derivations.values()
            digest = psbt.sighash(i, SIGHASH.DEFAULT)
            signature = await committee.sign(digest, scheme="taproot", path=origin.derivation)
            transaction.vin[i].witness = Witness([signature])
        else:
            [(key, origin)] = scope.bip32_derivations.items()
            digest = psbt.sighash(i, SIGHASH.ALL)
            signature = await committee.sign(digest=digest, scheme="ecdsa", path=origin.derivation)
            transaction.vin[i].witness = Witness([signature + bytes([SIGHASH.ALL]), key.sec()])
    return transaction


async def main(committee: Committee) -> None:
    psbt = watch_only_wallet(await committee.xpub("regtest"))
    print("psbt:", psbt.to_base64())
    print("transaction:", (await signed(committee, psbt)).serialize().hex())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(main(Committee(folder)))
