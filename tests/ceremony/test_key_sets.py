"""The records and ceremony files of a key set."""

import io
import json
import re
from random import Random

import pytest

import adkg
from adkg import AdkgError, Ceremony, Record, UsageError, sim
from adkg.ceremony import files
from adkg.ceremony.ceremony import read_cards
from adkg.ceremony.chain import verify_chain
from adkg.protocols.dkg.key_table import KeyTable
from adkg.sim.actors import Actor

COUNT = 5


@pytest.fixture(scope="module")
def made():
    return adkg.simulate(curve="bls12-381", count=COUNT)


@pytest.fixture(scope="module")
def whole(made):
    return Record.from_json(made.record.to_json())


def cards(n, made=None):
    random = Random(n)
    actors = made.actors if made else [Actor.new(f"m{j}", random) for j in range(n)]
    return [actor.with_fresh_card(j, random).card for j, actor in enumerate(actors, 1)]


def edited(record, **changes):
    return Record.from_json(json.dumps(json.loads(record.to_json()) | changes))


def test_each_keys_record_verifies_alone_and_is_used_as_any(made, whole):
    for number, public_key in enumerate(made.public_keys, 1):
        record = Record.from_json(whole.key(number).to_json())
        assert (record.number, record.count, record.public_keys) == (number, COUNT, [public_key])
        partials = [adkg.partial_sign(made.keys[j].sibling(number), b"m") for j in (1, 2, 4)]
        adkg.verify_signature(
            "bls12-381", public_key, adkg.combine(record, partials, b"m").value, b"m"
        )
    with pytest.raises(adkg.TooFewPartials) as refusal:
        adkg.combine(whole.key(1), partials, b"m")
    assert "is for another key" in refusal.value.rejected[0].message


@pytest.mark.parametrize(
    "taken",
    [
        ["number"],
        ["path"],
        ["number", "path"],
        ["public_key", "public_shares"],
        ["public_key", "public_shares", "path"],
    ],
)
def test_one_keys_record_does_not_pass_for_anothers(whole, taken):
    other = json.loads(whole.key(2).to_json())
    with pytest.raises(AdkgError, match="does not match it"):
        edited(whole.key(1), **{name: other[name] for name in taken}).verify()


def test_the_signatures_cover_the_count_and_the_order(whole):
    keys = json.loads(whole.to_json())["keys"]
    with pytest.raises(AdkgError, match="does not match it"):
        edited(whole, keys=[*keys[:3], keys[4], keys[3]]).verify()
    with pytest.raises(AdkgError, match="fingerprint does not match"):
        edited(whole.key(1), count=COUNT + 1)
    with pytest.raises(UsageError, match="it has 4, and the count is 5"):
        edited(whole, keys=keys[:4])
    for number in (0, COUNT + 1):
        with pytest.raises(UsageError, match="from 1 to the count"):
            edited(whole.key(1), number=number)


def test_every_key_of_a_whole_set_must_have_the_degree_even_if_all_have_signed(made, whole):
    points = whole.table.points[:-48] + whole.public_key
    forged = whole.with_table(KeyTable(points, whole.curve, 4))
    forged = forged.with_signatures(
        {j: a.identity.sign(forged.digest()) for j, a in enumerate(made.actors, 1)}
    )
    forged.key(1).verify()
    with pytest.raises(
        AdkgError, match="in key 5, the public key and the public shares are not on"
    ):
        forged.verify()
    honest = adkg.plan(cards(4), reshare=whole)
    with pytest.raises(UsageError, match="in key 5"):
        Ceremony(honest.terms, honest.cards, previous=forged).verify_previous_keys()


def test_a_whole_set_never_stands_for_its_first_key(made, whole):
    partials = [adkg.partial_sign(key, b"m") for key in made.keys.values()]
    for use in (
        lambda: adkg.combine(whole, partials, b"m"),
        lambda: adkg.coin(whole, [], b"m"),
        lambda: adkg.encrypt(whole, io.BytesIO(), io.BytesIO()),
        lambda: adkg.decrypt(whole, io.BytesIO(), [], io.BytesIO()),
        lambda: adkg.export_pem(adkg.simulate(curve="ed25519", count=2).record),
    ):
        with pytest.raises(UsageError, match=r"a set of \d keys. Give that of one key"):
            use()


def test_a_chain_is_of_whole_sets_or_of_one_key(made, whole):
    later = sim.reshare(made, [1, 2, None, 4]).record
    assert verify_chain([later, whole])[-1].is_set
    for chain in ([whole.key(3), later.key(3)], [whole, later.key(3)], [whole.key(3), later]):
        assert [record.public_key for record in verify_chain(chain)] == [made.public_keys[2]] * 2
    later.key(3).verify(whole)
    with pytest.raises(UsageError, match="says nothing of the others"):
        later.verify(whole.key(3))
    with pytest.raises(AdkgError, match="different keys"):
        verify_chain([whole.key(2), later.key(3)])
    with pytest.raises(AdkgError, match="its public key is not that of"):
        later.key(3).verify(whole.key(2))


def test_each_key_has_sessions_of_its_own(whole):
    committees = [whole.key(number).committee() for number in range(1, COUNT + 1)]
    assert len({whole.terms.sid(), *(committee.sid for committee in committees)}) == COUNT + 1
    assert {committee.batch for committee in committees} == {1}


def test_a_count_that_cannot_fit_is_refused_with_the_largest_that_does():
    with pytest.raises(UsageError, match="do not fit in a member's 512 MiB") as refusal:
        adkg.plan(cards(4), count=10**9)
    most = int(re.search(r"at most (\d+)", str(refusal.value))[1])
    text = adkg.plan(cards(4), count=most).to_toml()
    assert Ceremony.from_toml(text).count == most
    with pytest.raises(UsageError, match=f"^ceremony: count {most + 1}: .* at most {most}"):
        Ceremony.from_toml(text.replace(f"count = {most}", f"count = {most + 1}"))


@pytest.mark.parametrize(("n", "count"), [(4, 10_000), (16, 1000)])
def test_the_documented_counts_fit_on_every_curve(n, count):
    for curve in adkg.crypto.CURVES:
        assert adkg.plan(cards(n), curve=curve, count=count).count == count


def test_a_reshare_to_a_committee_that_has_no_room_is_refused(whole, monkeypatch):
    monkeypatch.setattr("adkg.ceremony.count.MEMORY_LIMIT", (72 << 20) + 150_000)
    adkg.plan(cards(4), reshare=whole)
    with pytest.raises(UsageError, match="the set has 5 keys, and in a reshare to n = 7"):
        adkg.plan(cards(7), reshare=whole)


def test_a_set_changes_epoch_as_a_whole(made, whole):
    with pytest.raises(UsageError, match="only key 2 of a set of 5"):
        adkg.plan(cards(4, made), refresh=whole.key(2))
    with pytest.raises(UsageError, match=r"count 4: .* a set stays whole"):
        adkg.plan(cards(4, made), refresh=whole, count=4)


def test_the_previous_keys_in_a_ceremony_file_are_checked(made, whole):
    ceremony = adkg.plan(cards(4, made), refresh=whole)
    text = ceremony.to_toml()
    assert Ceremony.from_toml(text.replace("\n", "\r\n")).committee == ceremony.committee
    rows = [whole.table.row(number).hex() for number in (4, 5)]
    for damaged, cause in [
        (text.replace("\n".join(rows), "\n".join(rows[::-1])), "not the set of previous_record"),
        (text.replace(rows[1], ""), "hex digits"),
        (text.partition("[previous_keys]")[0], "'previous_keys' is missing"),
    ]:
        with pytest.raises(UsageError, match=cause):
            Ceremony.from_toml(damaged)


def test_signing_reads_the_addresses_and_not_the_keys(made, whole, tmp_path):
    ceremony = adkg.plan(cards(4, made), refresh=whole)
    (file := tmp_path / "c.toml").write_text(ceremony.to_toml() + "no TOML at all")
    assert read_cards(file) == list(Ceremony.from_toml(ceremony.to_toml()).cards)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_only_the_files_of_a_set_may_be_long(whole, tmp_path, monkeypatch, encoding):
    monkeypatch.setattr(files, "MAX_FILE", 1000)
    (file := tmp_path / "record.json").write_text(whole.to_json(), encoding)
    assert Record.load(file).public_keys == whole.public_keys
    file.write_text(adkg.simulate().record.to_json(), encoding)
    with pytest.raises(UsageError, match="which only the files of a key set are"):
        Record.load(file)
    file.write_text(whole.to_json(), encoding)
    monkeypatch.setattr(files, "MAX_SET_FILE", 2000)
    with pytest.raises(UsageError, match="which no file for adkg is"):
        Record.load(file)


def test_a_peer_with_another_count_is_told_so():
    ours, theirs = (adkg.plan(cards(4), count=count).terms for count in (3, 1))
    assert "count is '1' there and '3' here" in ours.explain(theirs.summary())
