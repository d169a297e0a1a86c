"""Sign an EIP-1559 transaction with a threshold key. It needs `pip install eth-account`.

Nothing is sent anywhere. Ethereum takes ECDSA, which is experimental.
"""

import asyncio
import tempfile

from eth_account.typed_transactions import TypedTransaction

import adkg
from committee import Committee

PATH = "0/7"
TRANSACTION = {
    "type": 2,
    "chainId": 11155111,  # Sepolia
    "nonce": 0,
    "to": "0x000000000000000000000000000000000000dEaD",
    "value": 10**15,
    "gas": 21_000,
    "maxFeePerGas": 2 * 10**9,
    "maxPriorityFeePerGas": 10**9,
}


async def main(committee: Committee) -> None:
    print("sender:", adkg.address(await committee.xpub(), "ethereum", path=PATH))
    digest = TypedTransaction.from_dict(TRANSACTION).hash()
    signature = await committee.sign(digest=digest, path=PATH, recoverable=True)
    r = int.from_bytes(signature[:32])
    s = int.from_bytes(signature[32:64])
    signed = TypedTransaction.from_dict({**TRANSACTION, "r": r, "s": s, "v": signature[64]})
    print("transaction:", signed.encode().hex())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(main(Committee(folder)))
