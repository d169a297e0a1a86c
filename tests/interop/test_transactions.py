"""Bitcoin Core and eth-account judge what the examples sign."""

import subprocess
import sys
from pathlib import Path

import pytest
from embit.psbt import PSBT
from embit.transaction import Transaction

from tests.support.commands import PATIENCE, environment

pytestmark = pytest.mark.slow

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"


def output_of(name):
    command = [sys.executable, EXAMPLES / name]
    text = subprocess.check_output(command, text=True, timeout=3 * PATIENCE, env=environment())
    return dict(line.split(": ") for line in text.splitlines())


def test_bitcoin_core_accepts_the_taproot_and_the_segwit_input():
    pbk = pytest.importorskip("pbk")

    output = output_of("sign_psbt.py")
    coins = [scope.utxo for scope in PSBT.from_base64(output["psbt"]).inputs]
    assert [coin.script_pubkey.script_type() for coin in coins] == ["p2tr", "p2wpkh"]

    def verdicts(raw):
        transaction = pbk.Transaction(raw)
        scripts = [pbk.ScriptPubkey(coin.script_pubkey.data) for coin in coins]
        spent = [pbk.TransactionOutput(s, c.value) for s, c in zip(scripts, coins, strict=True)]
        known = pbk.script.PrecomputedTransactionData(transaction, spent)
        rules = pbk.ScriptVerificationFlags.ALL
        return [
            s.verify(coins[i].value, transaction, known, i, rules) for i, s in enumerate(scripts)
        ]

    signed = bytes.fromhex(output["transaction"])
    assert verdicts(signed) == [True, True]
    altered = Transaction.parse(signed)
    altered.vout[0].value -= 1
    assert verdicts(altered.serialize()) == [False, False]


def test_eth_account_recovers_the_sender():
    account = pytest.importorskip("eth_account").Account

    output = output_of("sign_ethereum.py")
    assert output["transaction"].startswith("02")
    assert account.recover_transaction(output["transaction"]) == output["sender"]
