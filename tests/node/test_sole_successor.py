"""Reshares of a 3-of-6 key, whose two halves have no member in common."""

import asyncio
import json
import os
import shutil
from pathlib import Path

import pytest

from adkg import AdkgError, Ceremony, Home, Record, UsageError, plan, sim, simulate
from adkg.ceremony.chain import verify_chain
from adkg.home.abort import abort
from adkg.home.ledger import Ledger
from tests.support.changes import open_epochs, record_of, refreshing, resharing
from tests.support.commands import adkg, adkg_json, refusal
from tests.support.world import World, make_homes, virtually

SAMPLES = Path(__file__).parents[1] / "ceremony" / "samples" / "sole-successor"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    homes = make_homes(folder, 8)
    virtually(World({j: homes[j] for j in range(1, 7)}).complete(*range(1, 7)))
    return folder


@pytest.fixture
def homes(model, tmp_path, monkeypatch):
    """The first six hold the key."""
    monkeypatch.setattr(os, "fsync", lambda _: None)
    shutil.copytree(model, tmp_path / "homes")
    return [Home(tmp_path / "homes" / f"home-{j}") for j in range(1, 9)]


@pytest.fixture
def first(homes):
    return record_of(homes[0])


def halves(first, homes, **terms):
    return (
        resharing(first, [*homes[:3], homes[6]], **terms),
        resharing(first, [*homes[3:6], homes[7]], **terms),
    )


def stall(change, *members):
    async def main():
        change.start(*members)
        await asyncio.sleep(30)
        assert not any(change.tasks[j].done() for j in members)
        await change.stop(*members)

    virtually(main())


def saved(records, folder):
    paths = [folder / f"record-{record.epoch}.json" for record in records]
    for record, path in zip(records, paths, strict=True):
        path.write_text(record.to_json())
    return paths


def test_two_halves_can_fork_and_everyone_is_warned(homes, first, tmp_path):
    for change in halves(first, homes):
        assert "Warning: this reshare can fork" in change.ceremony.describe()
        record = virtually(change.complete())
        paths = saved([first, record], tmp_path)
        assert "epoch 1 may have forked" in adkg("verify", *paths).stdout
        verdict = adkg_json("verify", *paths, "--json")
        assert (verdict["sole_successor"], verdict["may_have_forked"]) == (False, [1])


def test_neither_half_can_finish_as_a_sole_successor(homes, first):
    for change in halves(first, homes, sole_successor=True):
        stall(change, 1, 2, 3, 4)
    assert [open_epochs(home) for home in homes[:6]] == [[0]] * 6


def test_a_fourth_old_member_completes_it_and_verify_says_so(homes, first, tmp_path):
    change = resharing(first, [*homes[:3], homes[6]], homes[3:4], sole_successor=True)
    assert "4 of the 6 old members must bring" in change.ceremony.describe()
    assert not change.ceremony.warnings()
    record = virtually(change.complete())
    assert sorted(record.endorsements) == [1, 2, 3, 4]
    assert not list(tmp_path.rglob("sole-successor.json"))

    paths = saved([first, record], tmp_path)
    assert "Epoch 1 is the sole successor of epoch 0" in adkg("verify", *paths).stdout
    assert "claims to be a sole successor" in adkg("verify", paths[1]).stdout
    verdict = adkg_json("verify", *paths, "--json")
    assert (verdict["sole_successor"], verdict["may_have_forked"]) == (True, [])
    assert virtually(refreshing(record, [*homes[:3], homes[6]]).complete()).epoch == 2


def test_an_abort_does_not_free_a_share_for_another_sole_successor(homes, first):
    abandoned, _ = halves(first, homes, sole_successor=True)
    stall(abandoned, 1, 2)
    for home in homes[:2]:
        assert abort(home, abandoned.ceremony)

    second = resharing(first, [homes[0], *homes[3:6]], homes[1:3], sole_successor=True)
    for j in (1, 5):  # One would stay, and the other would leave.
        with pytest.raises(UsageError, match="has endorsed another sole successor"):
            virtually(second.complete(j))
    assert virtually(refreshing(first, homes[:6]).complete()).epoch == 1


@pytest.mark.parametrize("j", [1, 5], ids=["member", "guest"])
def test_an_abort_writes_a_lost_mark_of_the_endorsement_again(homes, first, j):
    abandoned = resharing(first, [*homes[:3], homes[6]], homes[3:4], sole_successor=True)
    stall(abandoned, 1, 5)
    home = abandoned.homes[j]
    (home.key_folder("default") / "sole-successor.json").unlink()
    assert abort(home, abandoned.ceremony)

    second = plan([other.new_card() for other in homes[:4]], reshare=first, sole_successor=True)
    with pytest.raises(UsageError, match="has endorsed another sole successor"):
        Ledger(home, second).load()


def test_a_record_cannot_claim_it_with_only_k_endorsements():
    old = simulate(6, seed=1)
    new = sim.reshare(old, [1, 2, 3, None], sole_successor=True, faulty_leavers={6: "garbage"})
    new.record.verify(old.record)
    new.record.endorsements.popitem()
    with pytest.raises(AdkgError, match="not endorsed by 4 of the old members"):
        new.record.verify_descent(old.record)


def test_the_fingerprint_covers_it_and_a_difference_is_named(homes, first):
    ceremony = plan([home.new_card() for home in homes[:4]], reshare=first, sole_successor=True)
    text = ceremony.to_toml()
    assert Ceremony.from_toml(text).fingerprint == ceremony.fingerprint
    without = text.replace("sole_successor = true\n", "").replace("version = 2", "version = 1", 1)
    plain = Ceremony.from_toml(without)
    assert plain.fingerprint != ceremony.fingerprint
    assert "sole_successor is 'True' there" in plain.terms.explain(ceremony.terms.summary())
    for change in ("sole_successor = false", "sole_successor = 1"):
        with pytest.raises(UsageError, match="sole_successor"):
            Ceremony.from_toml(text.replace("sole_successor = true", change))


def test_plan_and_check_warn_and_the_flag_needs_a_reshare(homes, first, tmp_path):
    [record] = saved([first], tmp_path)
    for home in homes[:4]:
        home.new_card()
    planning = ["plan", *(home.path / "card.json" for home in homes[:4]), "--force", "-o"]
    planning.append(file := tmp_path / "reshare.toml")

    assert "can fork" in adkg(*planning, "--reshare", record).stdout
    assert "can fork" in adkg_json(*planning, "--reshare", record, "--json")["warnings"][0]
    # A member that leaves needs no port, and nobody listens on the others'.
    checked = adkg("check", "--home", homes[5].path, file, "--wait", 0, status=1)
    assert "can fork" in checked.stdout

    sole = adkg_json(*planning, "--reshare", record, "--sole-successor", "--json")
    assert (sole["sole_successor"], sole["warnings"]) == (True, [])
    checked = adkg("check", "--home", homes[5].path, file, "--wait", 0, status=1)
    assert "sole successor" in checked.stdout
    for others in ([], ["--refresh", record]):
        assert "only for a --reshare" in refusal(*planning, *others, "--sole-successor")


@pytest.mark.parametrize("n", range(4, 14))
def test_any_two_quorums_share_an_honest_member(n):
    record = Record.load(SAMPLES / "record-0.json")
    record.n = n
    for t in range(1, (n - 1) // 3 + 1):
        for k in range(t + 1, n - t + 1):
            record.faults = t
            record.threshold = k
            needed = record.needed_to_reshare(sole_successor=True)
            assert 2 * needed - n > t
            assert k <= needed <= n - t
            assert record.can_fork == (needed > k)


def test_a_name_that_leaves_and_joins_is_shown_with_both_identities(homes, first):
    impostor = homes[6].new_card(name="Node-4")
    ceremony = plan([*(home.new_card() for home in homes[:3]), impostor], reshare=first)
    text = ceremony.describe()
    assert f"leaving: {first.identity_keys[3].hex()}" in text
    assert f"joining: {impostor.identity_key.hex()}" in text
    assert first.identity_keys[4].hex() not in text
    assert impostor.identity_key.hex() in ceremony.to_dict()["warnings"][0]


def test_the_samples_of_version_2_open():
    old, new = verify_chain(Record.load(SAMPLES / f"record-{epoch}.json") for epoch in (0, 1))
    ceremony = Ceremony.load(SAMPLES / "ceremony.toml")
    assert new.sole_successor
    assert ceremony.fingerprint == new.fingerprint
    assert [json.loads(record.to_json())["version"] for record in (old, new)] == [1, 2]
    assert ceremony.to_toml() == (SAMPLES / "ceremony.toml").read_text()
