"""A beacon's terms: planning them, storing them, and keeping them from epoch to epoch."""

import copy
import json
import pickle
import time
from hashlib import sha256
from pathlib import Path
from random import Random

import pytest
from msgspec.structs import replace

import adkg
from adkg import AdkgError, Ceremony, DrandRound, Record, UsageError, sim
from adkg.ceremony.beacon import Beacon
from adkg.node.ceremony import COMPUTATION, PROGRAM, member_from_cards
from adkg.sim.actors import Actor
from tests.formats.test_outsider import h
from tests.support import commands
from tests.support.beacons import HOURLY, simulated_beacon
from tests.support.keys import made
from tests.support.shared_files import shared_file
from tests.support.world import make_homes

SAMPLES = Path(__file__).parents[1] / "formats" / "beacon"
OTHER_TERMS = [
    None,
    replace(HOURLY, period=1),
    replace(HOURLY, genesis_time=1),
    replace(HOURLY, seed=bytes(32)),
]


def cards(n=4):
    random = Random(n)
    return [Actor.new(f"m{j}", random).with_fresh_card(j, random).card for j in range(1, n + 1)]


@pytest.fixture(scope="module")
def report():
    return simulated_beacon()


def test_a_round_is_due_from_its_first_instant():
    beacon = Beacon(3, 1000, bytes(32))
    assert [beacon.due_at(number) for number in (1, 2, 3)] == [1000, 1003, 1006]
    times = (0, 999.999, 1000, 1002.999, 1003, 1006.5)
    assert [beacon.round_at(now) for now in times] == [0, 0, 1, 1, 2, 3]


def test_the_chain_hash_is_that_of_drand():
    info = json.loads(shared_file("vectors/drand/quicknet-info-v1.json").read_text())
    # drand hashes any id but "default" straight after the seed.
    seed_and_id = bytes.fromhex(info["groupHash"]) + info["metadata"]["beaconID"].encode()
    beacon = Beacon(info["period"], info["genesis_time"], seed_and_id)
    assert beacon.chain_hash(bytes.fromhex(info["public_key"])).hex() == info["hash"]


def test_a_round_is_its_message_and_keeps_its_number():
    message = DrandRound(258)
    assert message == sha256(b"\0\0\0\0\0\0\1\2").digest()
    for again in (copy.copy(message), copy.deepcopy(message), pickle.loads(pickle.dumps(message))):
        assert (type(again), again, again.number) == (DrandRound, message, 258)
    with pytest.raises(AttributeError):
        message.number = 1


@pytest.mark.parametrize("number", [-1, 2**64, 1.0, "1", True])
def test_a_round_has_a_whole_number(number):
    with pytest.raises(UsageError, match="not the number of a round"):
        DrandRound(number)


@pytest.mark.parametrize(("n", "t", "k"), [(4, 1, 3), (5, 1, 4), (6, 1, 4), (7, 1, 5), (7, 2, 5)])
def test_the_threshold_is_the_least_at_which_quorums_share_an_honest_member(report, n, t, k):
    for source in ({"beacon": 3}, {"reshare": report.record}):
        ceremony = adkg.plan(cards(n), t=t, **source)
        assert (ceremony.threshold, ceremony.curve) == (k, "bls12-381-g2")
        with pytest.raises(UsageError, match="too low for a beacon"):
            adkg.plan(cards(n), t=t, k=k - 1, **source)


def test_a_beacon_begins_when_it_is_planned_with_a_seed_of_its_own():
    before = int(time.time())
    first, second = (adkg.plan(cards(), beacon=3) for _ in range(2))
    assert before <= first.beacon.genesis_time <= time.time()
    assert first.beacon.seed != second.beacon.seed
    assert first.warnings() == []
    assert "a round every 3 s" in first.describe()


@pytest.mark.parametrize(
    ("terms", "cause"),
    [
        ({"beacon": 0}, "whole seconds from 1"),
        ({"beacon": 2**32}, "whole seconds from 1"),
        ({"beacon": 0.5}, "whole seconds from 1"),
        ({"beacon": True}, "whole seconds from 1"),
        ({"beacon": 3, "genesis_time": 1_700_000_000_000}, "not milliseconds"),
        ({"beacon": 3, "genesis_time": -1}, "Unix time"),
        ({"beacon": 3, "genesis_time": 1_000_000_000}, "rounds to make up"),
        ({"genesis_time": 1_700_000_000}, "only for a beacon"),
        ({"beacon": 3, "curve": "bls12-381"}, "is on bls12-381-g2"),
        ({"beacon": 3, "count": 2}, "has one key"),
    ],
)
def test_impossible_terms_are_not_planned(terms, cause):
    with pytest.raises(UsageError, match=cause):
        adkg.plan(cards(), **terms)


def test_the_fingerprint_covers_the_use_and_each_of_its_terms(report):
    terms = report.record.terms
    sids = {replace(terms, use=beacon).sid() for beacon in (HOURLY, *OTHER_TERMS)}
    assert len(sids) == 1 + len(OTHER_TERMS)


def test_a_key_with_no_use_says_nothing_of_one():
    ceremony = adkg.plan(cards(), curve="bls12-381-g2")
    assert "version = 1\n" in ceremony.to_toml()
    assert "\nuse" not in ceremony.to_toml()
    assert b"\xa3use" not in ceremony.terms.summary()
    assert "use" not in ceremony.to_dict()


def test_a_mismatch_is_explained(report):
    terms = report.record.terms
    plain, faster = (replace(terms, use=beacon) for beacon in OTHER_TERMS[:2])
    assert "(use is 'none' there and 'beacon' here)" in terms.explain(plain.summary())
    assert "(use is 'beacon' there and 'none' here)" in plain.explain(terms.summary())
    assert "(period is '1' there and '3600' here)" in terms.explain(faster.summary())


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("threshold = 3", "threshold = 2", "too low for a beacon"),
        ('"bls12-381-g2"', '"bls12-381"', "is on bls12-381-g2"),
        ("period = 30", "period = 30\ncount = 2", "has one key"),
        ("period = 30", "period = 0", "at least 1"),
        ("period = 30", "", "'period' is missing"),
        ('use = "beacon"', 'use = "lottery"', "is not known"),
        ('use = "beacon"', "", "format version 5"),
        ("version = 5", "version = 1", "format version 1"),
    ],
)
def test_a_file_with_impossible_terms_is_refused(old, new, cause):
    text = (SAMPLES / "ceremony.toml").read_text(encoding="utf-8")
    with pytest.raises(UsageError, match=cause):
        Ceremony.from_toml(text.replace(old, new))


@pytest.mark.parametrize("beacon", OTHER_TERMS)
def test_a_record_with_other_terms_is_not_valid(report, beacon):
    record = report.record
    changed = record._with(terms=replace(record.terms, use=beacon))
    with pytest.raises(AdkgError, match="signature of member"):
        Record.from_json(changed.to_json()).verify()
    with pytest.raises(AdkgError, match="fingerprint does not match"):
        Record.from_json(changed.to_json().replace(changed.fingerprint, record.fingerprint))


def test_a_refresh_and_a_reshare_keep_the_terms(report):
    refreshed = sim.refresh(report)
    reshared = sim.reshare(refreshed, [1, 2, 3, None])
    refreshed.record.verify(previous=report.record)
    reshared.record.verify(previous=refreshed.record)
    assert refreshed.record.beacon == reshared.record.beacon == HOURLY
    assert len(reshared.record.endorsements) == 3
    assert not reshared.record.can_fork


@pytest.mark.parametrize("beacon", OTHER_TERMS)
def test_a_successor_with_other_terms_is_refused(report, beacon):
    planned = adkg.plan(cards(), reshare=report.record)
    changed = Ceremony(replace(planned.terms, use=beacon), planned.cards, previous=planned.previous)
    with pytest.raises(UsageError, match="its use is not that of"):
        Ceremony.from_toml(changed.to_toml())


def test_no_later_plan_changes_a_use(report):
    assert adkg.plan(cards(), reshare=report.record, beacon=3600).beacon == HOURLY
    plain, _ = made("bls12-381-g2")
    for record in (report.record, plain):
        for asked in ({"beacon": 3}, {"genesis_time": 1_800_000_000}):
            with pytest.raises(UsageError, match="never changes"):
                adkg.plan(cards(), reshare=record, **asked)


def test_the_command_plans_a_beacon_that_runs_as_nothing_else(tmp_path):
    homes = make_homes(tmp_path, 4)
    file = tmp_path / "beacon.toml"
    words = ["plan", *(home.path / "card.json" for home in homes.values()), "-o", file]
    assert "only for a --beacon" in commands.refusal(*words, "--genesis-time", 4_000_000_000)
    assert "without --curve" in commands.refusal(*words, "--beacon", 3, "--curve", "ristretto255")
    shown = commands.adkg_json(*words, "--beacon", 3, "--genesis-time", 4_000_000_000, "--json")
    ceremony = Ceremony.load(file)
    seed = ceremony.beacon.seed.hex()
    assert shown["beacon"] == {"period": 3, "genesis_time": 4_000_000_000, "genesis_seed": seed}
    for kind in (COMPUTATION, PROGRAM):
        with pytest.raises(UsageError, match="it plans a beacon"):
            member_from_cards(homes[1], ceremony, kind)


def test_commands_show_the_terms_and_the_chain_hash(tmp_path):
    chain_hash = HOURLY.chain_hash(simulated_beacon(tmp_path).public_key).hex()
    status = "status", "--home", tmp_path / "node-1"
    verify = "verify", tmp_path / "record.json"
    for shown in (
        commands.adkg_json(*status, "--json")["keys"][0],
        commands.adkg_json(*verify, "--json"),
        commands.adkg_json("export", "--home", tmp_path / "node-1"),
    ):
        assert shown["use"] == "beacon"
        assert shown["beacon"] == {
            "period": 3600,
            "genesis_time": 1_700_000_000,
            "genesis_seed": HOURLY.seed.hex(),
            "chain_hash": chain_hash,
        }
    for words in (status, verify):
        text = commands.adkg(*words).stdout
        assert "every 3600 s from 2023-11-14 22:13:20 UTC" in text
        assert f"Chain hash: {chain_hash}" in text


def test_the_stored_samples_open_and_are_written_alike():
    first, second = (Record.load(SAMPLES / name) for name in ("record.json", "record-1.json"))
    first.verify()
    second.verify(previous=first)
    assert first.beacon.period == 30
    for name, record in (("ceremony.toml", first), ("reshare.toml", second)):
        ceremony = Ceremony.load(SAMPLES / name)
        assert (ceremony.fingerprint, ceremony.beacon) == (record.fingerprint, first.beacon)
        assert ceremony.to_toml() == (SAMPLES / name).read_text(encoding="utf-8")
        assert record.to_json() == Path(record.place).read_text(encoding="utf-8")


def test_the_fingerprint_is_as_documented():
    record = json.loads((SAMPLES / "record.json").read_bytes())
    fields = [record["curve"], bytes.fromhex(record["id"]), record["key"], 0, 1, 3, 4]
    for member in record["members"]:
        keys = member["identity_key"], member["encryption_key"]
        fields += [member["name"], *map(bytes.fromhex, keys)]
    fields += ["use", "beacon", 30, record["genesis_time"], bytes.fromhex(record["genesis_seed"])]
    assert record["version"] == 5
    assert h("sid", 1, "keygen", *fields).hex() == record["fingerprint"]
