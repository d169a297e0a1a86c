"""Planning validators, and what their keys refuse outside a service."""

import io
import json
import logging
from decimal import Decimal
from pathlib import Path

import pytest
from msgspec.structs import replace

import adkg
import adkg.eth
from adkg import Ceremony, Record, UsageError
from tests.support import commands
from tests.support.commands import adkg_json, refusal
from tests.support.validators import FEES, FLAGS, OWNER, STAKING, block, duty
from tests.support.world import World, make_homes, virtually

SAMPLES = Path(__file__).parents[1] / "formats" / "validators"


@pytest.fixture(scope="module")
def cards(tmp_path_factory):
    return [home.card() for home in make_homes(tmp_path_factory.mktemp("cards"), 10).values()]


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    homes = make_homes(tmp_path_factory.mktemp("made"), 4)
    virtually(World(homes, validators=2, **STAKING).complete(1, 2, 3, 4))
    return homes[1]


@pytest.mark.parametrize(("n", "k"), [(4, 3), (5, 4), (6, 4), (7, 5), (8, 6), (9, 6), (10, 7)])
def test_any_two_quorums_share_an_honest_member(cards, n, k):
    ceremony = adkg.plan(cards[:n], validators=3, **STAKING)
    assert (ceremony.threshold, ceremony.curve, ceremony.count) == (k, "bls12-381", 3)
    assert 2 * k - n > ceremony.faults
    with pytest.raises(UsageError, match="2k - n > t"):
        adkg.plan(cards[:n], k=k - 1, validators=3, **STAKING)
    with pytest.raises(UsageError, match="2k - n > t"):
        Ceremony.from_toml(ceremony.to_toml().replace(f"threshold = {k}", f"threshold = {k - 1}"))


def test_members_compare_every_term(cards):
    usual = adkg.plan(cards[:4], validators=2, **STAKING)
    assert OWNER in usual.describe()
    assert Ceremony.from_toml(usual.to_toml()).fingerprint == usual.fingerprint
    changes = {
        "network": "sepolia",
        "withdrawal_address": FEES,
        "amount": "31.999999999",
        "compounding": True,
        "fee_recipient": FEES,
    }
    for field, value in changes.items():
        use = adkg.plan(cards[:4], validators=2, **usual.validators.staking() | {field: value})
        other = replace(usual.terms, use=use.validators)
        assert other.sid() != usual.terms.sid()
        assert f"{field} is {str(value)!r} there" in usual.terms.explain(other.summary())


@pytest.mark.parametrize(
    ("terms", "cause"),
    [
        ({"withdrawal_address": OWNER[:-1] + "e"}, "withdrawal_address: its checksum fails"),
        ({"fee_recipient": FEES.replace("fB", "fb")}, "fee_recipient: its checksum fails"),
        ({"withdrawal_address": OWNER.lower()}, "no checksum"),
        ({"withdrawal_address": OWNER[:-1]}, "40 hex digits"),
        ({"withdrawal_address": "vitalik.eth"}, "40 hex digits"),
        ({"withdrawal_address": "0x" + "0" * 40}, "zero address"),
        ({"withdrawal_address": "0x00000000219ab540356cBB839Cbe05303d7705Fa"}, "deposit contract"),
        ({"withdrawal_address": None}, "needs a withdrawal_address"),
        ({"network": None}, "needs a network"),
        ({"network": "holesky"}, "mainnet, hoodi or sepolia"),
        ({"amount": 33}, "Compounding validators take up to 2048"),
        ({"amount": 2049, "compounding": True}, "from 1 to 2048"),
        ({"amount": 32_000_000_000}, "not gwei"),
        ({"amount": "0.5"}, "from 1 to 32"),
        ({"amount": "1,5"}, "with a point"),
        ({"amount": "1.0000000001"}, "cannot be deposited"),
        ({"amount": float("nan")}, "cannot be deposited"),
        ({"validators": 0}, "from 1"),
        ({"validators": 10**6}, "validators 1000000: .* at most"),
        ({"validators": None}, "network is only for validators"),
        ({"count": 3}, "gives the count"),
        ({"curve": "ed25519"}, "is on bls12-381"),
        ({"beacon": 3}, "one use"),
    ],
)
def test_a_mistake_is_refused(cards, terms, cause):
    with pytest.raises(UsageError, match=cause) as caught:
        adkg.plan(cards[:4], **{"validators": 2} | STAKING | terms)
    assert OWNER not in str(caught.value)


@pytest.mark.parametrize("amount", ["1.1", " 1.10 ", 1.1, Decimal("1.1")])
def test_an_amount_is_exact(cards, amount):
    ceremony = adkg.plan(cards[:4], validators=1, amount=amount, **STAKING)
    assert ceremony.validators.gwei == 1_100_000_000
    assert "topped up" in ceremony.warnings()[0]


def test_the_command_takes_every_term(home, tmp_path):
    homes = make_homes(tmp_path, 4).values()
    more = ("--amount", "2048", "--compounding", "--fee-recipient", FEES, "-o", tmp_path / "c.toml")
    cards = [each.path / "card.json" for each in homes]
    planned = adkg_json("plan", *cards, "--validators", 5, *FLAGS, *more, "--json")
    assert (planned["use"], planned["count"]) == ("ethereum-validator", 5)
    expected = STAKING | {"amount": "2048", "compounding": True, "fee_recipient": FEES}
    assert planned["validators"] == expected
    assert "--withdrawal-address" in refusal("local", "--validators", 1, "--network", "hoodi")
    assert OWNER in commands.adkg("status", "--home", home.path).stdout


def test_later_epochs_keep_the_terms_and_a_reshare_has_a_sole_successor(home, cards):
    record = home.record()
    reshare = adkg.plan(cards[:6], reshare=record, network="Hoodi")
    assert (reshare.sole_successor, reshare.threshold) == (True, 4)
    assert reshare.validators == record.validators
    assert "duties are missed" in reshare.describe()
    for change in ({"withdrawal_address": FEES}, {"amount": 31}, {"validators": 3}):
        with pytest.raises(UsageError, match="never changes"):
            adkg.plan(cards[:4], reshare=record, **change)
    text = reshare.to_toml()
    with pytest.raises(UsageError, match="need a sole_successor"):
        Ceremony.from_toml(text.replace("sole_successor = true\n", ""))
    with pytest.raises(UsageError, match="its use is not that of"):
        Ceremony.from_toml(text.replace(f'_address = "{OWNER}"', f'_address = "{FEES}"'))
    plain = adkg.simulate(4, curve="bls12-381").record
    with pytest.raises(UsageError, match="is not a validator"):
        adkg.plan(cards[:4], reshare=plain, validators=1, **STAKING)


def test_no_route_signs_raw_bytes_or_a_duty_without_the_history(home):
    key = home.key("default/2")
    for message in (b"raw", bytes(duty(block(1))), duty(block(1)), adkg.DrandRound(1)):
        with pytest.raises(UsageError, match="is a validator"):
            adkg.partial_sign(key, message)
        with pytest.raises(UsageError, match="is a validator"):
            virtually(adkg.sign(home, message, key="default/2"))
    which = ("--home", home.path, "--key", "default/2")
    for command in ("sign", "partial"):
        assert "is a validator" in refusal(command, *which, "--message", "m")
    with pytest.raises(UsageError, match="is a validator"):
        adkg.partial_coin(key, b"coin")
    with pytest.raises(UsageError, match="is a validator"):
        adkg.encrypt(key.record, io.BytesIO(b"plain"), io.BytesIO())


def test_exporting_a_share_warns(home, caplog):
    key = home.key("default/1")
    key.export()
    assert not caplog.records
    key.export(secret=True)
    adkg.export_keystore(key, "password")
    warned = [r for r in caplog.records if "goes round the slashing protection" in r.message]
    assert [record.levelno for record in warned] == [logging.WARNING] * 2


def test_the_released_samples_open():
    first, second = (Record.load(SAMPLES / name) for name in ("record.json", "record-1.json"))
    second.verify(previous=first)
    assert Ceremony.load(SAMPLES / "ceremony.toml").fingerprint == first.fingerprint
    assert Ceremony.load(SAMPLES / "reshare.toml").fingerprint == second.fingerprint
    expected = json.loads((SAMPLES / "deposit_data.json").read_text())
    assert adkg.eth.deposits(adkg.Home(SAMPLES / "home")) == expected
