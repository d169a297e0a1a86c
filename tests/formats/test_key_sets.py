"""The files of version 4, and a home's of a set. If a sample fails, mend the code and not it."""

import json
import shutil

import pytest

import adkg
from adkg.home import chain_codes
from adkg.home.inspection import inspect
from tests.formats.test_outsider import fingerprint_of, verify_signatures
from tests.support.memory import run_members, serve_latecomer
from tests.support.samples import KEY_SETS, PASSPHRASE
from tests.support.world import virtually


def read(name):
    return (KEY_SETS / name).read_text(encoding="utf-8")


def copy_of(name, tmp_path):
    folder = shutil.copytree(KEY_SETS / name, tmp_path / name)
    homes = {
        j: adkg.Home(folder / f"node-{j}", PASSPHRASE if j == 1 else None) for j in (1, 2, 3, 4)
    }
    return homes, adkg.Ceremony.load(folder / "ceremony.toml")


@pytest.mark.parametrize("name", ["set.json", "key-3.json"])
def test_a_record_verifies_and_is_written_as_it_was(name):
    record = adkg.Record.load(KEY_SETS / name)
    record.verify()
    assert record.to_json() == read(name)
    assert json.loads(read(name))["version"] == 4


def test_an_outsider_checks_one_keys_record_from_the_docs():
    record = json.loads(read("key-3.json"))
    assert fingerprint_of(record).hex() == record["fingerprint"]
    verify_signatures(record)


def test_finished_homes_open_and_serve_a_latecomer(tmp_path):
    homes, ceremony = copy_of("finished", tmp_path)
    expected = json.loads(read("expected.json"))
    assert not inspect(homes[1])
    assert homes[1].key("default/3").export(secret=True) == expected["export"]
    assert virtually(adkg.xpub(homes[1], key="default/3", linger=0)) == expected["xpub"]
    assert len(chain_codes.read_holders(homes[1], homes[1].key("default/3").public_key)) == 3
    late = serve_latecomer({j: homes[j] for j in (2, 3)}, 4, homes[4], ceremony)
    assert late.sibling(3).export(secret=True)["public_key"] == expected["export"]["public_key"]


def test_a_stopped_reshare_resumes_from_its_journals(tmp_path, caplog):
    homes, ceremony = copy_of("resharing", tmp_path)
    run_members(homes, ceremony)
    assert "journal cannot be used" not in caplog.text
    homes[4].record().verify(adkg.Record.load(KEY_SETS / "set.json"))
