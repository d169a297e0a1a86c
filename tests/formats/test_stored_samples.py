"""What any release has stored opens whole. If one of these fails, fix the code, not the sample."""

import json
import logging
import shutil

import pytest

import adkg
from adkg.ceremony.chain import verify_chain
from adkg.home import status
from adkg.home.keys import describe_keys
from adkg.home.ledger import Ledger
from adkg.node import overview
from tests.support.memory import run_members, serve_latecomer
from tests.support.samples import (
    ADDRESSES,
    NAMES,
    PASSPHRASE,
    RESHARE_ORDER,
    SAMPLES,
)


@pytest.fixture(params=sorted(path.name for path in SAMPLES.iterdir() if path.is_dir()))
def release(request, tmp_path):
    return shutil.copytree(SAMPLES / request.param, tmp_path / "samples")


@pytest.fixture
def finished(release):
    return release / "finished"


def read_json(path):
    return json.loads(path.read_bytes())


def holds(written, stored):
    """A later release may write more fields, but loses none."""
    return json.loads(written).items() >= read_json(stored).items()


def test_cards_open_whole(finished):
    for j, (name, address) in enumerate(zip(NAMES, ADDRESSES, strict=True), 1):
        path = finished / f"node-{j}" / "card.json"
        card = adkg.Card.load(path)
        assert (card.name, card.address) == (name, address)
        assert holds(card.to_json(), path)


def test_ceremony_file_keeps_its_fingerprint(finished):
    ceremony = adkg.Ceremony.load(finished / "ceremony.toml")
    assert ceremony.fingerprint == read_json(finished / "expected.json")["fingerprint"]
    assert tuple(card.address for card in ceremony.cards) == ADDRESSES


def test_record_opens_whole_and_verifies(finished):
    record = adkg.Record.load(finished / "record.json")
    record.verify()
    assert record.signers == [1, 2, 3]
    assert holds(record.to_json(), finished / "record.json")


def test_home_gives_the_same_share_under_its_passphrase(finished):
    exported = adkg.Home(finished / "node-1", PASSPHRASE).key().export(secret=True)
    assert exported.items() >= read_json(finished / "expected.json")["export"].items()
    with pytest.raises(adkg.WrongPassphrase):
        adkg.Home(finished / "node-1").key().export(secret=True)


def test_saved_status_opens(finished):
    [folder] = (finished / "node-1" / "ceremonies").iterdir()
    saved = status.load(folder)
    assert (saved.phase, saved.confirmed, saved.unconfirmed) == ("retired", [1, 2, 3], [4])


def test_used_card_stays_used(finished):
    homes = [adkg.Home(finished / f"node-{j}") for j in range(1, 5)]
    with pytest.raises(adkg.UsageError, match="already used"):
        Ledger(homes[1], adkg.plan([home.card() for home in homes], key="another"))


def test_farewells_still_give_a_latecomer_its_share(finished):
    ceremony = adkg.Ceremony.load(finished / "ceremony.toml")
    servers = {j: adkg.Home(finished / f"node-{j}", PASSPHRASE) for j in (1, 2)}
    key = serve_latecomer(servers, 4, adkg.Home(finished / "node-4"), ceremony)
    assert key.public_key == adkg.Record.load(finished / "record.json").public_key
    assert key.export(secret=True)["index"] == 4


@pytest.mark.parametrize("curve", ["ristretto255", "bls12-381"])
def test_stopped_homes_resume_from_their_journals(release, curve, caplog):
    folder = release / f"stopped-{curve}"
    ceremony = adkg.Ceremony.load(folder / "ceremony.toml")
    homes = {j: adkg.Home(folder / f"node-{j}") for j in range(1, 5)}
    journals = list(folder.glob("*/ceremonies/*/journal"))
    assert [journal.stat().st_size > 1000 for journal in journals] == [True] * 4
    assert not any(home.key_names() for home in homes.values())

    with caplog.at_level(logging.INFO, "adkg"):
        keys = run_members(homes, ceremony)

    assert sum("Resuming from the journal" in line for line in caplog.messages) == 4
    assert [line.message for line in caplog.records if line.levelno > logging.INFO] == []
    assert len({key.public_key for key in keys.values()}) == 1
    for key in keys.values():
        key.record.verify()
        assert key.export(secret=True)["share"]


@pytest.mark.parametrize(("name", "epoch"), [("refresh", 1), ("reshare", 2)])
def test_later_epochs_open_whole_and_form_a_chain(release, name, epoch):
    folder = release / "epochs" / f"{name.rstrip('e')}ed"
    paths = sorted(folder.glob("record-*.json"))
    chain = verify_chain(map(adkg.Record.load, paths))
    assert [record.epoch for record in chain] == list(range(epoch + 1))
    assert all(holds(record.to_json(), path) for record, path in zip(chain, paths, strict=True))
    assert adkg.Ceremony.load(folder / f"{name}.toml").fingerprint == chain[-1].fingerprint
    exported = adkg.Home(folder / "node-1", PASSPHRASE).key().export(secret=True)
    assert exported.items() >= read_json(folder / "expected.json")["export"].items()


def test_homes_of_a_stayer_a_joiner_and_a_leaver_open(release):
    for number, j in enumerate(RESHARE_ORDER, 1):
        home = adkg.Home(release / "epochs" / "reshared" / f"node-{j}")
        [key], [ceremony] = describe_keys(home), overview.ceremonies(home)
        assert (key["epoch"], key["index"]) == (2, number if number <= 4 else None)
        assert (ceremony.operation, ceremony.phase) == ("reshare", "retired")
        assert status.load(home.path / "ceremonies" / ceremony.fingerprint).leaving[0].retired


def test_homes_stopped_in_a_reshare_resume(release, caplog):
    folder = release / "epochs" / "stopped"
    order = enumerate(RESHARE_ORDER, 1)
    homes = {number: adkg.Home(folder / f"node-{j}", PASSPHRASE) for number, j in order}
    assert len(list(folder.glob("*/keys/default/epoch-1/successor.json"))) == 4
    assert not list(folder.rglob("epoch-2"))

    with caplog.at_level(logging.INFO, "adkg"):
        keys = run_members(homes, adkg.Ceremony.load(folder / "reshare.toml"))

    assert sum("Resuming from the journal" in line for line in caplog.messages) == 4
    assert [line.message for line in caplog.records if line.levelno > logging.INFO] == []
    assert keys.pop(5) is None
    for key in keys.values():
        key.record.verify(adkg.Record.load(folder / "record-1.json"))
        assert key.export(secret=True)["epoch"] == 2
