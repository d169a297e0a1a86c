"""Refreshing and resharing from the command line, and chains of records."""

import json
import shutil

import pytest
from msgspec.structs import replace

from adkg import Home, Record, plan
from adkg.protocols.dkg.handover import endorsed
from tests.support.commands import NAMES, Operators, adkg, adkg_json, finish, refusal
from tests.support.samples import FIRST, FIRST_EPOCHS
from tests.support.world import World, make_homes, virtually


@pytest.fixture
def reshared(tmp_path, monkeypatch):
    """After a refresh and a reshare, in which node-4 left and node-5 joined. It is the cwd."""
    monkeypatch.chdir(shutil.copytree(FIRST_EPOCHS / "reshared", tmp_path / "reshared"))
    return tmp_path / "reshared"


def fresh_cards(*numbers):
    for j in numbers:
        adkg("card", "--home", f"node-{j}")
    return [f"node-{j}/card.json" for j in numbers]


@pytest.mark.slow
def test_operators_refresh_and_reshare_over_tcp(operators, cheap_passphrases, tmp_path):
    homes, cards, records = operators.homes, operators.cards, []

    def run(file, names, *options):
        started = [operators.start(name, "--json", *options, file=file) for name in names]
        results = [json.loads(finish(process)[0]) for process in started]
        records.append(tmp_path / f"record-{len(records)}.json")
        records[-1].write_text(adkg("export", "--home", homes["bob"], "--format", "record").stdout)
        return results

    first = virtually(World({j: Home(homes[n]) for j, n in enumerate(NAMES, 1)}).complete(1, 2, 3))
    (start := tmp_path / "start.json").write_text(first.record.to_json())
    for name in NAMES[:3]:
        adkg("card", "--home", homes[name])
    planned = adkg("plan", *cards, "--refresh", start, "-o", file := tmp_path / "refresh.toml")
    assert "4 dave, absent" in planned.stdout
    assert [result["index"] for result in run(file, NAMES)] == [1, 2, 3, None]

    homes["erin"], address = tmp_path / "erin", f"127.0.0.1:{operators.reserve_port()}"
    (secret := tmp_path / "passphrase").write_text("correct horse")
    unlock = "--passphrase-file", secret
    adkg("init", "--home", homes["erin"], "--name", "erin", "--address", address, *unlock)
    for name in NAMES[1:]:
        adkg("card", "--home", homes[name])
    file, cards = tmp_path / "reshare.toml", [homes["erin"] / "card.json", *cards[1:]]
    planned = adkg("plan", *cards, "--reshare", records[0], "-k", 2, "-o", file)
    assert "Leaving: alice. Joining: erin." in planned.stdout
    results = run(file, (*NAMES, "erin"), *unlock)
    assert [result["index"] for result in results] == [None, 2, 3, 4, 1]
    assert {(r["public_key"], r["epoch"], *r["blamed"]) for r in results} == {
        (first.public_key.hex(), 2)
    }
    assert adkg_json("verify", start, *records, "--json")["epochs"] == [0, 1, 2]
    assert adkg_json("export", "--home", homes["erin"], "--secret", *unlock)["share"]
    assert not list(tmp_path.rglob("*.secret"))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["-k", 2], "A refresh cannot change it: use --reshare"),
        (["-t", 2], "A refresh cannot change it: use --reshare"),
        (["--domain", "roots-of-unity"], "A refresh cannot change it: use --reshare"),
        (["--curve", "ed25519"], "Make a new key"),
        (["--reshare", "record-2.json"], "Drop one"),
        (["node-4/card.json"], "cannot change the members"),
    ],
)
def test_parameter_check_of_a_refresh(reshared, options, words):
    cards = fresh_cards(2, 3, 5)
    assert words in refusal("plan", *cards, *options, "--refresh", "record-2.json", "-o", "x.toml")
    assert not (reshared / "x.toml").exists()


def test_plan_refuses_more_than_t_absent_and_a_bad_record(reshared):
    cards = [*fresh_cards(2, 3), "node-1/card.json", "node-5/card.json"]
    for flag in ("--refresh", "--reshare"):
        assert "adkg card" in refusal("plan", *cards, flag, "record-2.json", "-o", "x.toml")
    edit(reshared / "record-2.json", signatures={})
    assert "too few" in refusal("plan", *cards, "--reshare", "record-2.json", "-o", "x.toml")


def test_check_counts_old_shares_and_needs_nothing_from_those_absent_from_a_refresh(reshared):
    cards = fresh_cards(2, 3, 5)
    arguments = "check", "--home", "node-2", "x.toml", "--wait", 0
    with Operators(reshared / "ports") as spare:
        for j, port in zip((2, 3, 4, 5), spare.ports.values(), strict=True):
            adkg("card", "--home", f"node-{j}", "--address", f"127.0.0.1:{port}")
        adkg("plan", *cards, "node-4/card.json", "--reshare", "record-2.json", "-o", "x.toml")
        result = adkg(*arguments, status=1)
        assert "alice (leaving): it has not called" in result.stdout
        assert "takes 3 old members with a share, and 1 answered" in result.stderr
        adkg("plan", *cards, "--refresh", "record-2.json", "-o", "x.toml", "--force")
        result = adkg(*arguments, status=1)
        assert "alice (absent)" in result.stdout
        assert "alice" not in result.stderr


def test_old_and_new_partials_give_an_epoch_error(reshared):
    def partial(home):
        file = reshared / f"{home.parent.name}-{home.name}.json"
        file.write_text(adkg("partial", "--home", home, "--message", "hi").stdout)
        return file

    old = [partial(FIRST_EPOCHS / "stopped" / f"node-{j}") for j in (2, 3, 4)]
    new = [partial(reshared / f"node-{j}") for j in (2, 3, 5)]
    mixed = refusal("combine", "record-2.json", old[0], *new[1:], "--message", "hi", status=1)
    assert "from another epoch, 1" in mixed
    before = adkg("combine", "record-1.json", *old, "--message", "hi").stdout
    assert adkg("combine", "record-2.json", *new, "--message", "hi").stdout == before


def test_a_leaver_keeps_the_records_and_no_share(reshared):
    for command in (["export"], ["partial", "--message", "hi"], ["sign", "--message", "hi"]):
        assert "passed to other members in epoch 2" in refusal(*command, "--home", "node-4")
    assert "no share here, epoch 2" in adkg("status", "--home", "node-4").stdout
    export = "export", "--format", "record", "--home"
    for epoch in range(3):
        assert adkg_json(*export, "node-4", "--epoch", epoch)["epoch"] == epoch
    assert "no epoch 1 here, only 2" in refusal(*export, "node-5", "--epoch", 1)
    assert "--format record" in refusal("export", "--home", "node-2", "--epoch", 1)


def test_abort_keeps_the_old_share_and_frees_it(tmp_path):
    folder = shutil.copytree(FIRST_EPOCHS / "stopped", tmp_path / "stopped")
    home, file = folder / "node-2", folder / "reshare.toml"
    assert "cannot be taken back" in refusal("abort", "--home", home, file)
    assert list(home.rglob("successor.json"))
    adkg("abort", "--home", home, file, "--yes")
    assert not [*home.rglob("successor.json"), *home.rglob("*.secret")]
    assert adkg_json("export", "--home", home, "--secret")["epoch"] == 1


def edit(path, **fields):
    path.write_text(json.dumps(json.loads(path.read_bytes()) | fields))


def verdict(*epochs, status=1):
    return adkg_json("verify", *(f"record-{e}.json" for e in epochs), "--json", status=status)


def test_a_chain_verifies_in_any_order_from_any_epoch_and_with_repeats(reshared):
    assert verdict(2, 0, 1, 1, status=0)["epochs"] == [0, 1, 2]
    assert verdict(1, 2, status=0)["epochs"] == [1, 2]
    assert "Give the earlier records too" in adkg("verify", "record-2.json").stdout


def test_a_chain_with_a_gap_names_the_missing_epoch(reshared):
    assert "--epoch 1" in verdict(0, 2)["error"]


def test_a_chain_that_was_reordered_by_renumbering_is_refused(reshared):
    edit(reshared / "record-1.json", epoch=2)
    edit(reshared / "record-2.json", epoch=1)
    assert "fingerprint does not match" in verdict(0, 1, 2)["error"]


@pytest.mark.parametrize("epoch", [1, 2])
@pytest.mark.parametrize("field", ["previous", "public_shares", "absent", "signatures"])
def test_a_chain_with_a_tampered_record_is_refused(reshared, epoch, field):
    path = reshared / f"record-{epoch}.json"
    earlier = json.loads((reshared / f"record-{epoch - 1}.json").read_bytes())
    edit(path, **{field: (earlier | {"previous": "00" * 32, "absent": [1]})[field]})
    assert verdict(0, 1, 2)["error"].startswith(f"{path.name} is not valid")


def test_a_chain_with_a_tampered_endorsement_is_refused(reshared):
    path = reshared / "record-2.json"
    endorsements = json.loads(path.read_bytes())["endorsements"]
    a, b, _ = endorsements
    edit(path, endorsements=endorsements | {a: endorsements[b]})
    assert f"endorsement by old member {a}" in verdict(0, 1, 2)["error"]


@pytest.mark.parametrize(
    ("operation", "endorsers", "words"),
    [
        ("reshare", "themselves", "endorsement by old member 1"),
        ("reshare", "copied", "endorsement by old member"),
        ("reshare", "too few", "not endorsed by 3"),
        ("refresh", "nobody", "its members are not those"),
    ],
)
def test_a_committee_that_merely_claims_the_key_is_refused(reshared, operation, endorsers, words):
    previous, true = Record.load("record-1.json"), Record.load("record-2.json")
    homes = make_homes(reshared / "forgers", 4)
    terms = plan([home.card() for home in homes.values()], reshare=previous).terms
    terms = replace(terms, transition=replace(terms.transition, operation=operation))
    statement = endorsed(terms.sid())
    endorsements = {
        "themselves": {j: homes[j].unlock().identity.sign(statement) for j in (1, 2, 3)},
        "copied": true.endorsements,
        "too few": {j: Home(f"node-{j}").unlock().identity.sign(statement) for j in (2, 3)},
        "nobody": {},
    }[endorsers]
    forged = Record(terms, [1, 2, 3], bytes(32), true.points, {}, endorsements=endorsements)
    for j, home in homes.items():
        forged.signatures[j] = home.unlock().identity.sign(forged.digest())
    (reshared / "record-forged.json").write_text(forged.to_json())

    assert verdict("forged", status=0)["public_key"] == previous.public_key.hex()
    assert words in verdict(0, 1, "forged")["error"]
    assert "both claim to be epoch 2" in verdict(1, 2, "forged")["error"]


def test_records_of_two_keys_are_no_chain(reshared):
    shutil.copy(FIRST / "finished" / "record.json", "record-other.json")
    assert "different keys" in verdict("other", 1)["error"]
