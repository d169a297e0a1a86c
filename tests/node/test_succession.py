"""Refreshes and reshares among real nodes and homes, and what has gone wrong in other tools."""

import asyncio
import os
import shutil

import pytest
from msgspec.structs import replace

from adkg import AdkgError, Ceremony, Home, Record, UsageError, plan
from adkg.ceremony.chain import verify_chain
from adkg.home.abort import abort
from adkg.home.keys import describe_keys
from adkg.node import overview
from adkg.sim import messages
from tests.support.changes import (
    Change,
    open_epochs,
    record_of,
    refreshing,
    resharing,
    secret_files,
)
from tests.support.world import World, carrying, eventually, make_homes, virtually


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    homes = make_homes(folder, 9)
    virtually(World({j: homes[j] for j in (1, 2, 3, 4)}).complete(1, 2, 3, 4))
    for j in range(5, 10):
        homes[j].seed_path(homes[j].card()).unlink()  # So that any seed found is a ceremony's.
    return folder


@pytest.fixture
def homes(model, tmp_path, monkeypatch):
    """The first four hold a key."""
    monkeypatch.setattr(os, "fsync", lambda _: None)
    shutil.copytree(model, tmp_path / "homes")
    return [Home(tmp_path / "homes" / f"home-{j}") for j in range(1, 10)]


@pytest.fixture
def old(homes):
    return homes[:4]


@pytest.fixture
def new(homes):
    return homes[4:]


@pytest.fixture
def first(old):
    return record_of(old[0])


def refusal(change, j, **options):
    """Why this member will not start. It has sent nothing, and its share is as it was."""

    async def main():
        change.start(j, **options)
        await change.tasks[j]

    home = change.homes[j]
    before = open_epochs(home), list(home.path.rglob("successor.json"))
    with pytest.raises(UsageError) as caught:
        virtually(main())
    assert not any(frames for life in change.lives[j] for frames in life.values())
    assert (open_epochs(home), list(home.path.rglob("successor.json"))) == before
    return str(caught.value)


def stall(change, *members):
    """Run too few to finish, until nothing more happens."""

    async def main():
        change.start(*members)
        await asyncio.sleep(30)
        assert not any(change.tasks[j].done() for j in members)
        await change.stop(*members)

    virtually(main())


def signed(record, homes, **changes):
    """A record that these homes have signed, whatever it says."""
    terms, points = changes.get("terms", record.terms), changes.get("points", record.points)
    made = Record(terms, record.dealers, record.commitments_hash, points, {})
    made.endorsements = changes.get("endorsements", record.endorsements)
    for home in homes:
        index = made.identity_keys.index(home.identity.public_key) + 1
        made.signatures[index] = home.unlock().identity.sign(made.digest())
    return made


def test_hidden_loss_of_redundancy_when_a_joiner_stops(old, new, first, caplog):
    change = resharing(first, [*old[:2], *new[:2]], old[2:])

    async def main():
        change.start(1, 2, 4, 5, 6)
        await eventually(lambda: change.nodes[4].monitor.phase == "sharing")
        await change.stop(4)
        await asyncio.sleep(30)
        assert [open_epochs(home) for home in old] == [[0]] * 4
        change.start(3)
        return await change.finish(1, 2, 3, 5, 6)

    assert virtually(main()).signers == [1, 2, 3]
    assert "Not confirmed yet: member 4 (node-6)" in caplog.text
    assert "3 shares are confirmed and the key needs 3, so there is none to spare" in caplog.text
    assert overview.ceremonies(old[3])[-1].unconfirmed == [4]
    assert virtually(change.complete(1, 2, 4)).signers == [1, 2, 3, 4]


def test_a_reshare_waits_for_k_old_shares(old, new, first):
    change = resharing(first, new[:4], old)
    stall(change, 1, 2, 3, 4, 5, 6)
    assert not any(home.key_names() for home in new)
    assert [open_epochs(home) for home in old] == [[0]] * 4
    assert sorted(virtually(change.complete(1, 2, 3, 4, 5, 6, 8)).endorsements) == [1, 2, 4]


def test_share_index_after_shuffles_removals_and_disjoint_committees(old, new, first):
    a, b, c, d = old
    chain, holders = [first], old
    for members, k in (([d, new[0], a, c, b], 4), ([b, c, new[0], d], 2), (new[1:], 3), (old, 3)):
        chain.append(virtually(resharing(chain[-1], members, holders, k=k).complete()))
        assert [home.key().index for home in members] == list(range(1, len(members) + 1))
        assert (chain[-1].public_key, chain[-1].threshold) == (first.public_key, k)
        holders = members
    assert verify_chain(chain[::-1]) == chain


def test_authorisation_a_record_of_another_old_roster_releases_nothing(old, new, first):
    members = [old[0], *new[:3]]
    roster = plan([home.new_card() for home in members]).terms
    change = resharing(signed(first, new[:3], terms=roster), members)
    assert "is not this home's newest" in refusal(change, 1)


@pytest.mark.parametrize("stays", [True, False])
def test_authorisation_a_claimed_later_epoch_erases_nothing(old, new, first, stays):
    roster = plan([home.new_card() for home in (old[0], *new[:3])], reshare=first).terms
    claim = signed(first, new[:3], terms=roster, endorsements=dict.fromkeys((1, 2, 3), bytes(64)))
    change = resharing(claim, [old[0] if stays else new[3], *new[:3]], [old[0]])
    assert "cannot be traced to epoch 1" in refusal(change, 1 if stays else 5)


def test_authorisation_the_same_ceremony_with_other_points_releases_nothing(old, new, first):
    others = {j: new[j] for j in (1, 2, 3, 4)}
    world = World(others, plan([home.new_card() for home in others.values()]))
    claim = signed(first, old[2:], points=virtually(world.complete(1, 2, 3)).record.points)
    assert "Nothing was released" in refusal(resharing(claim, old), 1)


def test_authorisation_a_past_epoch_releases_nothing(old, first):
    virtually((done := refreshing(first, old)).complete())
    assert "is not this home's newest" in refusal(resharing(first, old), 1)
    virtually(refreshing(record_of(old[0]), old).complete())
    assert "gone on to a later epoch" in refusal(Change(old, done.ceremony), 1)
    with pytest.raises(UsageError, match="nothing to abort"):
        abort(old[0], done.ceremony)


def test_a_newcomer_keeps_its_other_key_of_the_same_name(old, new, first):
    others = dict(enumerate(new[:4], 1))
    world = World(others, plan([home.new_card() for home in others.values()]))
    own = virtually(world.complete(1, 2, 3, 4)).public_key
    change = resharing(first, [*old, new[0]])
    assert "another key named 'default'" in refusal(change, 5)
    virtually(change.complete(key="theirs"))
    assert (new[0].key().public_key, new[0].key("theirs").public_key) == (own, first.public_key)
    assert old[0].key_names() == ["default"]


@pytest.mark.parametrize("loss", ["share", "contents", "folder", "damage"])
def test_state_loss_a_reshare_among_the_same_members_restores_a_share(old, first, loss):
    folder = old[1].key_folder("default")
    if loss == "damage":
        shutil.copy(old[0].key_folder("default") / "share.json", folder)
        assert "share.json away" in refusal(resharing(first, old), 2)
    if loss in ("share", "damage"):
        (folder / "share.json").unlink()
        assert "--reshare" in describe_keys(old[1])[0]["error"]
    else:
        shutil.rmtree(folder)
    if loss == "contents":
        folder.mkdir()
    assert "plan a reshare" in refusal(refreshing(first, old), 2)
    record = virtually(resharing(first, old).complete())
    assert (record.signers, sorted(record.endorsements)) == ([1, 2, 3, 4], [1, 3, 4])


def test_state_loss_of_the_one_use_key_gives_the_record_and_a_reshare_repairs_it(old, first):
    change = refreshing(first, old)
    old[3].seed_path(old[3].card()).unlink()

    async def main():
        change.start(1, 2, 3, 4)
        with pytest.raises(AdkgError, match=r"has no share.*old share is still") as caught:
            await change.tasks[4]
        assert "a --reshare gives" in caught.value.for_command_line()
        return await change.finish(1, 2, 3)

    record = virtually(main())
    assert Record.load(change.folder(4) / "record.json").digest() == record.digest()
    assert virtually(resharing(record, old).complete()).signers == [1, 2, 3, 4]


def test_a_member_that_lost_its_home_returns_under_a_new_identity(old, first, caplog):
    card = old[2].card()
    shutil.rmtree(old[2].path)
    old[2] = Home.create(old[2].path, name=card.name, address=card.address, passphrase=None)
    assert virtually(resharing(first, old).complete()).signers == [1, 2, 3, 4]
    assert "Not known to have erased their old shares: node-3" in caplog.text


def test_a_member_without_a_card_is_absent_from_refreshes_until_a_reshare(old, first):
    change = refreshing(first, [old[3], old[0], old[2]], [old[1]])
    assert change.ceremony.absent == [2]
    assert virtually(change.complete()).signers == [1, 3, 4]
    with pytest.raises(UsageError, match="absent from epoch 1"):
        old[1].key()
    change = refreshing(record_of(old[1]), old)
    assert change.ceremony.absent == [2]
    record = virtually(change.complete())
    assert virtually(resharing(record, old).complete()).signers == [1, 2, 3, 4]


def test_a_member_with_a_stale_card_can_still_hand_over(old, new, first):
    change = resharing(first, [*old[:2], *new[:2]], old[2:], stale=[old[1]])
    assert change.ceremony.absent == [2]
    record = virtually(change.complete(1, 3, 4, 5, 6))
    assert (record.signers, sorted(record.endorsements)) == ([1, 3, 4], [1, 2, 3])
    assert [(p.name, p.absent, p.retired) for p in overview.ceremonies(old[0])[-1].leaving] == [
        ("node-2", True, True),
        ("node-3", False, True),
        ("node-4", False, False),
    ]


@pytest.mark.parametrize("late", ["refreshing", "stayer", "joiner", "leaver"])
def test_finished_members_serve_a_latecomer(old, new, first, late):
    if late == "refreshing":
        change, j = refreshing(first, old), 1
    else:
        change = resharing(first, [old[0], new[0], *old[1:3]], old[3:])
        j = {"stayer": 1, "joiner": 2, "leaver": 5}[late]
    virtually(change.complete(*(i for i in change.homes if i != j)))
    assert open_epochs(change.homes[j]) == [0] * (late != "joiner")
    virtually(change.complete(j, 3, 4))
    assert change.nodes[j].monitor.hosted.runner.node.paths["catch-up"] == (late != "leaver")
    assert j in change.nodes[3].ledger.departed


@pytest.mark.parametrize("stays", [True, False])
def test_a_member_that_missed_an_epoch_erases_its_share_and_its_seed(old, new, first, stays):
    record = virtually(refreshing(first, old).complete(1, 2, 3))
    (draft := old[3].key_folder("default") / f".{record.fingerprint}.new").mkdir()
    (draft / "share.json").write_text("left by a crash")
    assert len(secret_files(old[3])) == 3
    virtually(resharing(record, old if stays else [*old[:3], new[0]], old).complete())
    assert secret_files(old[3]) == ["keys/default/epoch-2/share.json"] * stays


def test_a_retired_home_holds_no_old_share_and_no_seed(old, new, first, tmp_path):
    change = resharing(first, [*old[:3], new[0]], old[3:])
    secrets = [path for home in (old[0], old[3], new[0]) for path in secret_paths(home)]
    for number, path in enumerate(secrets):
        os.link(path, tmp_path / f"blocks-{number}")
    virtually(change.complete())
    assert [any(path.read_bytes()) for path in tmp_path.glob("blocks-*")] == [False] * 4
    for j, home in change.homes.items():
        assert secret_files(home) == ["keys/default/epoch-1/share.json"] * (j <= 4)
    assert [path.name for path in old[0].path.glob("keys/default/*.*")] == ["record.json"]


def secret_paths(home):
    return [home.path / name for name in secret_files(home)]


def test_a_share_has_one_successor_until_that_is_aborted(old, new, first):
    abandoned = resharing(first, [old[0], *new[:3]], old[1:])
    stall(abandoned, 1, 2, 5)
    for j in (1, 5):
        said = (m for frame in abandoned.lives[j][0][2] for m in messages.decode(frame))
        assert any(isinstance(message, messages.Handover) for message in said)
    change = refreshing(first, old)
    for j in (1, 2):
        assert "may go into one only" in refusal(change, j)
    for j in (1, 2, 5):
        assert abort(abandoned.homes[j], abandoned.ceremony)
    assert secret_files(new[0]) == []
    virtually(change.complete())
    assert secret_files(old[0]) == ["keys/default/epoch-1/share.json"]


def test_abort_is_refused_once_the_result_is_stored_until_it_is_moved_away(old, new, first):
    members = [old[0], new[0], *old[1:3]]
    change = resharing(first, members, old[3:])
    route = change.route

    def without_done(sender, recipient, packet):
        if not carrying(messages.Done)(packet):
            route(sender, recipient, packet)

    change.route = without_done
    stall(change, 1, 2, 3, 4)
    for home in members:
        with pytest.raises(UsageError, match="epoch-1 out of the home"):
            abort(home, change.ceremony)
        shutil.rmtree(home.key_folder("default") / "epoch-1")
        assert abort(home, change.ceremony)
    assert virtually(resharing(first, members, old[3:]).complete()).signers == [1, 2, 3, 4]


def test_abort_finishes_an_erasure_that_a_crash_cut_short(old, new, first):
    change = resharing(first, [*old[:3], new[0]], old[3:])
    share = old[3].key_folder("default") / "share.json"
    sealed = share.read_bytes()
    virtually(change.complete())
    share.write_bytes(sealed)
    assert overview.ceremonies(old[3])[-1].phase == "retiring"
    abort(old[3], change.ceremony)
    assert secret_files(old[3]) == []


@pytest.mark.parametrize(
    "change",
    [{"threshold": 2}, {"curve": "ed25519"}, {"test": True}],
    ids=lambda change: next(iter(change)),
)
def test_parameter_check_of_a_refresh_file_that_was_edited(old, first, change):
    planned = refreshing(first, old).ceremony
    edited = Ceremony(replace(planned.terms, **change), planned.cards, previous=first)
    with pytest.raises(UsageError, match=f"its {next(iter(change))} is not that of"):
        Ceremony.from_toml(edited.to_toml())


def test_the_seed_of_an_epoch_missed_long_ago_is_pointed_out(old, first, caplog):
    record = virtually(refreshing(first, old).complete(1, 2, 3))
    forgotten = old[3].seed_path(old[3].card())
    record = virtually(refreshing(record, old).complete(1, 2, 3))
    caplog.clear()
    virtually(resharing(record, old).complete())
    assert forgotten.exists()
    assert [text for text in caplog.messages if str(forgotten) in text]
    assert not old[0].leftovers()


def test_a_share_under_another_name_is_erased_after_a_missed_epoch(old, first):
    old[3].key_folder("default").rename(old[3].key_folder("mine"))
    record = virtually(refreshing(first, old).complete(1, 2, 3))
    virtually(resharing(record, old).complete())
    assert secret_files(old[3]) == ["keys/mine/epoch-2/share.json"]


def test_the_old_share_outlives_a_new_one_that_is_lost_before_retiring(old, first):
    change = refreshing(first, old)
    route = change.route

    def without_done(sender, recipient, packet):
        if not carrying(messages.Done)(packet):
            route(sender, recipient, packet)

    change.route = without_done
    stall(change, 1, 2, 3, 4)
    change.route, folder = route, old[0].key_folder("default") / "epoch-1"
    (folder / "share.json").unlink()
    journal = change.folder(1) / "journal"
    aside = journal.rename(journal.with_name("aside"))
    assert "share.json" in refusal(Change(old, change.ceremony), 1)
    assert open_epochs(old[0]) == [0]
    aside.rename(journal)  # With it, the new share is worked out again.
    assert virtually(change.complete()).signers == [1, 2, 3, 4]


def test_a_rerun_does_not_undo_an_abort(old, new, first):
    abandoned = resharing(first, [old[0], *new[:3]], old[1:])
    stall(abandoned, 1, 2)
    assert abort(old[0], abandoned.ceremony)
    stall(abandoned, 1, 2)
    said = (m for frame in abandoned.lives[1][-1][2] for m in messages.decode(frame))
    assert not any(isinstance(message, messages.Handover) for message in said)
    assert not list(old[0].path.rglob("successor.json"))
