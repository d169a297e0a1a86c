"""The slashing history: its rule, EIP-3076's tests, and telling a crash from a restore."""

import asyncio
import json
import os
import shutil
import time
from contextlib import closing
from random import Random

import jsonschema
import pytest

import adkg
from adkg import eth
from adkg.home import database
from adkg.home.slashing import interchange
from adkg.home.slashing.history import FILE, History, begin, confirm
from adkg.home.slashing.marks import Marks, Slashable
from adkg.home.slashing.witness import WitnessedDatabase
from adkg.home.storage import StorageError
from tests.formats.validator_samples import FAR_MARKS, SAMPLES
from tests.support import commands
from tests.support.commands import refusal
from tests.support.shared_files import shared_file
from tests.support.validators import HOODI, STAKING, history_folder, root
from tests.support.world import World, make_homes, virtually

KEY = bytes(48)


def opened(folder):
    return closing(History(folder, HOODI))


def served(folder, now):
    """The marks with which a service starts."""

    async def main():
        with opened(folder) as history:
            history.keep_up(now)
            await history.flush()
            return history.marks(KEY)

    return asyncio.run(main())


def sign(folder, slot):
    async def main():
        with opened(folder) as history:
            await history.record(KEY, history.marks(KEY).after_block(slot, bytes(32)))
            await history.flush()

    asyncio.run(main())


@pytest.fixture
def folder(tmp_path):
    begin(tmp_path / "history", HOODI, is_reshare=False)
    confirm(tmp_path / "history", HOODI)
    return tmp_path / "history"


def waits(folder):
    served(folder, time.time())
    with opened(folder) as history:
        return history.is_held or history.floor != Marks()


def test_the_interchange_tests(tmp_path):
    """Where the two strategies differ, only an exact repeat may pass."""
    files = sorted(shared_file("vectors/eip3076/tests").glob("*.json"))
    tries = 0
    for file in files:
        case = json.loads(file.read_text())
        with opened(tmp_path / file.stem) as history:
            for step in case["steps"]:
                genesis, listed = interchange.parse(json.dumps(step["interchange"]), file.name)
                is_ours = f"0x{genesis.hex()}" == case["genesis_validators_root"]
                assert is_ours == step["should_succeed"], file.name
                if is_ours:
                    history.merge(listed)
                for one in step["blocks"] + step["attestations"]:
                    tries += 1
                    key, signed = (bytes.fromhex(one[f][2:]) for f in ("pubkey", "signing_root"))
                    before = history.marks(key)
                    try:
                        if "slot" in one:
                            after = before.after_block(int(one["slot"]), signed)
                        else:
                            epochs = int(one["source_epoch"]), int(one["target_epoch"])
                            after = before.after_attestation(*epochs, signed)
                    except Slashable:
                        assert not one["should_succeed"], (file.name, one)
                    else:
                        is_repeat = after == before and one["should_succeed_complete"]
                        assert one["should_succeed"] or is_repeat, (file.name, one)
                        history.merge({key: after})
    assert (len(files), tries) == (38, 150)


@pytest.mark.parametrize("seed", range(3))
def test_nothing_that_passes_is_slashable_with_what_was_signed_or_imported(seed):
    random = Random(seed)
    passed = 0
    for _ in range(300):
        marks, known = Marks(), []
        for _ in range(6):
            source, target = sorted(random.choices(range(5), k=2))
            signed = random.choice([b"x", b"y"])
            new = source, target, signed
            if random.random() < 0.3:
                marks = marks.merged(Marks(source=source, target=target, attestation_root=signed))
            else:
                try:
                    marks = marks.after_attestation(*new)
                except Slashable:
                    continue
                passed += 1
                for old in known:
                    assert old == new or (old[0] <= source and old[1] < target)
            known.append(new)
    assert passed > 300


def test_a_history_that_is_left_alone_signs_at_once_and_remembers(folder):
    for slot in (1, 2, 2, 3):
        sign(folder, slot)
    with pytest.raises(Slashable, match="after slot 3"):
        sign(folder, 2)
    assert not waits(folder)


@pytest.mark.parametrize("point", ["before the commit", "before the touch"])
def test_a_crash_is_no_restore(folder, monkeypatch, point):
    def crash(*_):
        raise StorageError("the process ends here")

    with opened(folder) as history, monkeypatch.context() as patch:
        if point == "before the commit":
            patch.setattr(database.Database, "commit", crash)
        else:
            patch.setattr(WitnessedDatabase, "_touch_next", crash)
        with pytest.raises(StorageError):
            history.merge({KEY: Marks(slot=5)})
    assert not waits(folder)


def whole_folder(backup, folder):
    shutil.rmtree(folder)
    shutil.copytree(backup, folder)


def by_renaming(backup, folder):
    shutil.rmtree(folder)
    backup.rename(folder)


RESTORES = {
    "the whole folder": whole_folder,
    "by renaming the copy": by_renaming,
    "over the files": lambda backup, folder: shutil.copytree(backup, folder, dirs_exist_ok=True),
    "only the database": lambda backup, folder: shutil.copyfile(backup / FILE, folder / FILE),
    "no database": lambda _, folder: (folder / FILE).unlink(),
    "an empty database": lambda _, folder: os.truncate(folder / FILE, 0),
    "nothing": lambda _, folder: shutil.rmtree(folder),
}


@pytest.mark.parametrize("commits", [1, 2, 3])
@pytest.mark.parametrize("restore", RESTORES)
def test_a_restored_or_missing_history_waits_out_all_that_it_may_have_signed(
    folder, tmp_path, restore, commits, caplog
):
    now = time.time()
    shutil.copytree(folder, tmp_path / "backup")
    with opened(folder) as history:  # That is one commit.
        for slot in range(commits - 1):
            history.merge({KEY: Marks(slot=slot)})
    RESTORES[restore](tmp_path / "backup", folder)
    slot = HOODI.slot_at(now) + 64
    for later in (0, 300, 600):  # The wait is neither forgotten, nor begun again.
        assert served(folder, now + later) == Marks(slot=slot, source=slot // 32, target=slot // 32)
        with opened(folder) as history:
            assert history.is_held
    assert caplog.text.count("signs only the blocks from") == 1
    with opened(folder) as history:  # Another copy may have signed while this one was held.
        history.resume()
    assert served(folder, now + 612).slot == slot + 51


@pytest.mark.parametrize(("absence", "must_wait"), [(380, False), (390, True), (-5000, False)])
def test_after_a_long_absence_a_copy_may_have_signed(folder, absence, must_wait):
    now = time.time()
    assert served(folder, now) == Marks()
    assert (served(folder, now + absence) != Marks()) == must_wait


def test_shares_that_its_own_ceremony_has_not_stored_find_it_held(tmp_path):
    begin(tmp_path, HOODI, is_reshare=False)
    with opened(tmp_path) as history:
        assert history.is_held
        history.resume()
    assert served(tmp_path, time.time()) != Marks()


def test_a_backup_from_the_middle_of_the_ceremony_stays_held(tmp_path):
    begin(tmp_path / "history", HOODI, is_reshare=False)
    restored = shutil.copytree(tmp_path / "history", tmp_path / "restored")
    begin(restored, HOODI, is_reshare=False)
    confirm(restored, HOODI)
    with opened(restored) as history:
        assert history.is_held


def test_a_damaged_history_is_refused_with_a_remedy(folder):
    (folder / FILE).write_bytes(b"junk" * 2000)
    with pytest.raises(StorageError, match="move it aside"):
        waits(folder)


@pytest.fixture
def home(tmp_path):
    homes = make_homes(tmp_path, 4)
    virtually(World(homes, validators=2, **STAKING).complete(1, 2, 3, 4))
    return homes[1]


def test_a_history_goes_in_and_out_by_the_commands(home, tmp_path, caplog):
    first, second = (f"0x{key.hex()}" for key in home.record().public_keys)
    signed = {
        "signed_blocks": [{"slot": str(2**64 - 1), "signing_root": root(1)}],
        "signed_attestations": [{"source_epoch": "3", "target_epoch": "4"}],
    }
    values = eth.export_slashing(home)
    nothing = {"pubkey": second, "signed_blocks": [], "signed_attestations": []}
    assert values["data"][1] == nothing
    stranger = {"pubkey": "0x" + "aa" * 48, **signed}
    file = tmp_path / "in.json"

    def run(call, data, **metadata):
        text = json.dumps({"metadata": values["metadata"] | metadata, "data": data})
        file.write_text(text, encoding="utf-16")
        return call("eth", "slashing", "import", "--home", home.path, file)

    ours = {"pubkey": first, **signed}
    assert "another network" in run(refusal, [ours], genesis_validators_root=root(1))
    assert "version is not 5" in run(refusal, [ours], interchange_format_version="4")
    assert "none of these validators" in run(refusal, [stranger])
    broken = nothing | {"signed_blocks": [{"slot": "x"}]}
    assert "data[1].signed_blocks[0].slot" in run(refusal, [ours, broken])
    with opened(history_folder(home)):
        assert "Stop `adkg serve`" in run(refusal, [ours])
    assert eth.export_slashing(home) == values

    assert "of 1 validators" in run(commands.adkg, [ours, stranger]).stdout
    assert "1 of its keys are not of this set" in caplog.text
    assert "future duties" in caplog.text
    run(commands.adkg, [ours | {"signed_blocks": [{"slot": "1"}]}])
    export = ("eth", "slashing", "export", "--home", home.path, tmp_path / "out.json")
    commands.adkg(*export)
    assert "exists already" in refusal(*export)
    exported = json.loads((tmp_path / "out.json").read_text())
    assert exported["data"] == [ours, nothing]
    schema = json.loads(shared_file("vectors/eip3076/schema.json").read_text())
    jsonschema.Draft4Validator(schema).validate(exported)


def test_resuming_takes_the_operators_word_and_an_export_has_the_wait(home):
    resume = ("eth", "slashing", "resume", "--home", home.path)
    assert "not held" in commands.adkg(*resume, "--yes").stdout
    shutil.rmtree(history_folder(home))
    assert "epoch 0" in refusal(*resume)
    assert "signs again" in commands.adkg(*resume, "--yes").stdout
    assert not eth.resume(home)
    [block] = eth.export_slashing(home)["data"][0]["signed_blocks"]
    assert int(block["slot"]) > HOODI.slot_at(time.time()) + 32


def test_the_released_history_opens(tmp_path):
    home = adkg.Home(shutil.copytree(SAMPLES / "home", tmp_path / "home"))
    with opened(history_folder(home)) as history:
        assert history.marks(home.record().public_key) == FAR_MARKS
