"""Ceremony files and records of version 3. If a sample fails, mend the code and not it."""

import json
import shutil
import tomllib
from types import SimpleNamespace

import pytest

import adkg
from adkg.crypto import Secret
from adkg.protocols.dkg.events import Output
from adkg.protocols.dkg.generation import Secrets
from adkg.protocols.dkg.roles import generate
from tests.formats.dispersal_samples import RUNS, load
from tests.formats.test_outsider import fingerprint_of, verify_signatures
from tests.support.commands import adkg as run_adkg
from tests.support.commands import adkg_json
from tests.support.memory import run_members
from tests.support.samples import DISPERSAL
from tests.support.stage import Journal, Stage

FINISHED = DISPERSAL / "finished"


def made_card(folder, j):
    address = f"127.0.0.1:{7000 + j}"
    return adkg.Home.create(folder / str(j), name=f"m{j}", address=address, passphrase=None).card()


def homes_in(folder):
    return {j: adkg.Home(folder / f"node-{j}") for j in (1, 2, 3, 4)}


@pytest.mark.parametrize("name", RUNS)
def test_journals_of_runs_with_faults_replay_to_the_same_key(name):
    """A step that sent anything else would raise."""
    run = load(name)
    committee = adkg.Ceremony.from_toml(run.ceremony).committee

    async def program(node):
        member = run.honest[node.me]
        identity, seed = map(Secret.from_bytes, (member.identity, member.seed))
        await generate(node, committee, Secrets(identity=identity, seed=seed))

    stores = {j: Journal(member.steps) for j, member in run.honest.items()}
    stage = Stage(SimpleNamespace(committee=committee), program, corrupt=[1, 2], stores=stores)
    try:
        stage.wait(0)
        for j in run.honest:
            [output] = stage.emitted(j, Output)
            assert output.outcome.points.startswith(run.public_key)
    finally:
        stage.close()


def test_stopped_homes_resume(tmp_path, caplog):
    folder = shutil.copytree(DISPERSAL / "stopped", tmp_path / "homes")
    keys = run_members(homes_in(folder), adkg.Ceremony.load(folder / "ceremony.toml"))
    assert len({key.public_key for key in keys.values()}) == 1
    assert "journal cannot be used" not in caplog.text


def test_the_record_opens_and_checks_with_no_code_of_ours():
    text = (FINISHED / "record.json").read_text(encoding="utf-8")
    record = adkg.Record.from_json(text)
    record.verify()
    assert record.to_json() == text
    values = json.loads(text)
    assert (values["version"], values["dispersal"]) == (3, True)
    assert fingerprint_of(values).hex() == record.fingerprint
    verify_signatures(values)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("dispersal = true", "dispersal = false", "dispersal: only method pedersen has it"),
        ("dispersal = true", "", "version 3, and this adkg reads version 1 of a file with these"),
        ("version = 3", "version = 1", "version 1, and this adkg reads version 3"),
    ],
)
def test_an_edited_file_is_refused(old, new, cause):
    text = (FINISHED / "ceremony.toml").read_text(encoding="utf-8")
    with pytest.raises(adkg.UsageError, match=cause):
        adkg.Ceremony.from_toml(text.replace(old, new))


def test_a_large_ceremony_of_version_1_keeps_its_messages(tmp_path):
    cards = [made_card(tmp_path, j) for j in range(16)]
    assert tomllib.loads(adkg.plan(cards[:15]).to_toml())["version"] == 1
    assert tomllib.loads(adkg.plan(cards, dispersal=False).to_toml())["version"] == 1
    planned = adkg.plan(cards)
    assert planned.committee.dispersal
    text = planned.to_toml().replace("version = 3", "version = 1").replace("dispersal = true", "")
    earlier = adkg.Ceremony.from_toml(text)
    assert not earlier.committee.dispersal
    assert earlier.fingerprint != planned.fingerprint
    assert "dispersal is 'True' there and 'False' here" in earlier.terms.explain(
        planned.terms.summary()
    )


@pytest.mark.parametrize("command", ["simulate", "local"])
def test_the_flag_brings_it_to_a_small_committee(command, tmp_path):
    adkg_json(command, "--json", "--dispersal", "--out", tmp_path / "out")
    assert json.loads((tmp_path / "out" / "record.json").read_bytes())["version"] == 3


def test_the_flags_choose_it_in_a_plan_and_in_a_large_committee(tmp_path):
    cards = [made_card(tmp_path, j) for j in range(4)]
    for j, card in enumerate(cards):
        (tmp_path / f"{j}.json").write_text(card.to_json())
    plan = "plan", *sorted(tmp_path.glob("*.json")), "-o", tmp_path / "c.toml", "--force"
    assert not adkg_json(*plan, "--json")["dispersal"]
    assert "dispersal" not in run_adkg(*plan).stdout
    assert "add --no-dispersal" in run_adkg(*plan, "--dispersal").stdout
    assert adkg_json(*plan, "--json", "--dispersal")["dispersal"]
    assert adkg.Ceremony.load(tmp_path / "c.toml").committee.dispersal
    report = adkg_json("simulate", "-n", 16, "--no-dispersal", "--json")
    assert "PIECE" not in report["nodes"][0]["bytes_by_kind"]
