"""AMT DKG and eJF-DKG."""

import json
import re
from pathlib import Path
from random import Random

import pytest
from py_ecc.bls import G2ProofOfPossession as Ethereum

import adkg
from adkg import amt
from adkg.amt.simulation import COMPLAINTS, DEALINGS, FAULTS
from adkg.crypto import Secret
from adkg.errors import AdkgError, UsageError
from tests.amt.support import SECRET, Room, generate, parameters, player, share, shifted

SAMPLE = Path(__file__).parent / "samples" / "key.json"
schemes = pytest.mark.parametrize("scheme", ["amt", "kzg"])


def sign(keys, message=b"message"):
    record = keys[0].record
    partials = [adkg.partial_sign(key, message) for key in keys[-record.threshold :]]
    combined = adkg.combine(record, partials, message)
    assert combined.rejected == []
    return combined.value


def public_key_of(secret):
    return Secret.from_bytes(secret.to_bytes(32)).public_share("bls12-381")


def assert_sound(keys, faulty=()):
    """The honest agree, are all qualified, and hold shares of the key."""
    honest = [key for j, key in keys.items() if j not in faulty]
    assert all(isinstance(key, amt.Key) for key in honest), honest
    record = honest[0].record
    for key in honest:
        assert key.record.export() == record.export()
        assert key.index in record.dealers
        assert key.secret_share().public_share("bls12-381") == record.public_shares[key.index - 1]
    secret, liars = honest[0].sharing.reconstruct({k.index: k.sharing.reveal() for k in honest})
    assert (public_key_of(secret), liars) == (record.public_key, [])


@schemes
@pytest.mark.parametrize(("t", "n"), [(2, 3), (2, 8), (3, 6), (5, 9)])
def test_honest_members_take_the_fast_track(scheme, t, n):
    report = amt.simulate(n, parameters(t), scheme=scheme)
    assert_sound(report.keys)
    assert report.paths == {j: {"batch-check": 1} for j in range(1, n + 1)}
    assert len(sign(list(report.keys.values()))) == 96
    assert amt.PublicKey.from_export(report.record.export()).public_key == report.record.public_key


OUTCOMES = {
    "silent": ("broadcast is missing", {}),
    "bad-share": (None, {"answered": 2}),
    "bad-shares": ("3 members complained", {}),
    "cancelling-shares": (None, {"answered": 2}),
    "bad-answer": ("in its answer", {}),
    "bad-constant": ("missing or invalid", {}),
    "false-complaint": (None, {"answered": 2}),
    "bad-key": (None, {"bad-public-share": 2}),
    "garbage": ("", {}),
}


@schemes
@pytest.mark.parametrize("kind", FAULTS)
def test_every_fault(scheme, kind):
    report = amt.simulate(5, parameters(3), scheme=scheme, faulty={1: kind, 4: kind})
    assert_sound(report.keys)
    cause, paths = OUTCOMES[kind]
    assert sorted(report.disqualified) == ([] if cause is None else [1, 4])
    assert all(cause in found for found in report.disqualified.values())
    assert all(paths.items() <= taken.items() for taken in report.paths.values())


@pytest.mark.parametrize(
    ("cheats", "batches", "singles"),
    [([], 1, 0), ([1], 7, 2), ([1, 3, 5, 7, 9, 11, 13], 5, 16)],
    ids=["fast-track", "tree-search", "fall-back"],
)
def test_the_search_for_bad_dealers(cheats, batches, singles):
    players = {j: player(8, 16, j, keygen=True) for j in range(1, 17)}
    keys, me = {j: p.encryption_key() for j, p in players.items()}, players[2]
    dealt = {j: (p, p.deal()) for j, p in players.items()}
    assert me.accept({j: p.announce(dealing) for j, (p, dealing) in dealt.items()}) == []
    messages = {j: p.messages(dealing, {2: keys[2]})[2] for j, (p, dealing) in dealt.items()}
    messages |= {j: shifted(messages[j]) for j in cheats}
    assert me.receive(keys, messages) == (cheats, batches, singles)


def test_a_whole_run_falls_back_to_single_checks():
    report = amt.simulate(9, parameters(5), faulty=dict.fromkeys([1, 3, 5, 7], "bad-share"))
    assert_sound(report.keys)
    assert report.paths[2] == {"batch-check": 3, "single-check": 9, "answered": 4}
    assert report.paths[4] == {"batch-check": 1, "answered": 4}


def test_a_copied_dealing_is_not_accepted():
    dealer = player(3, 5, 1, keygen=True)
    announcement = dealer.announce(dealer.deal())
    assert player(3, 5, 3, keygen=True).accept({1: announcement, 2: announcement}) == [2]
    assert player(3, 5, 3, keygen=True, session=b"other").accept({1: announcement}) == [1]


@schemes
def test_reconstruction_after_complaints(scheme):
    faulty = {6: "bad-share", 7: "false-complaint"}
    report = amt.simulate(7, parameters(3), scheme=scheme, faulty=faulty)
    assert report.paths[5]["answered"] == 3
    shares = {j: key.sharing.reveal() for j, key in report.keys.items()}
    sharing = report.keys[5].sharing.native
    secret, wrong, pairings = sharing.reconstruct(shares)
    assert (secret.public_share("bls12-381"), wrong, pairings) == (report.record.public_key, [], 0)
    for liar in (1, 2):  # Member 1 has complained, so its path leaves a dealer out.
        again, wrong, pairings = sharing.reconstruct(shares | {liar: shifted(shares[liar])})
        assert (again.reveal(), wrong) == (secret.reveal(), [liar])
        assert pairings > 0


@pytest.mark.sweep
def test_64_members_with_cheats_make_a_key_that_py_ecc_accepts():
    faulty = dict(zip(range(2, 64, 2), FAULTS * 4, strict=False))
    report = amt.simulate(64, faulty=faulty)
    assert (report.record.threshold, len(faulty)) == (32, 31)
    assert_sound(report.keys)
    assert report.disqualified.keys() == {j for j in faulty if OUTCOMES[faulty[j]][0] is not None}
    assert report.paths[1]["answered"] > 31
    assert Ethereum.Verify(report.record.public_key, b"message", sign(list(report.keys.values())))


@schemes
def test_keys_from_an_applications_rounds_are_real_and_fresh(scheme):
    keys = generate(3, 5, scheme=scheme)
    assert_sound(keys)
    assert not keys[1].record.test
    assert "test" not in keys[1].export()
    assert not amt.Key.from_export(keys[1].export(secret=True)).record.test
    assert keys[1].public_key != generate(3, 5, scheme=scheme)[1].public_key


def test_the_simulators_keys_follow_from_the_seed_and_are_marked():
    first, same, other = (amt.simulate(3, parameters(2), seed=seed) for seed in (1, 1, 2))
    assert first.record.public_key == same.record.public_key != other.record.public_key
    assert first.keys[1].export()["test"] is True
    assert amt.PublicKey.from_export(first.record.export()).test


def test_too_many_faults_fail_the_run():
    keys = generate(2, 4, lambda round, sender, *sent: (b"", {}) if sender > 2 else sent)
    assert all("2 dealers are disqualified" in str(keys[j]) for j in (1, 2))


def test_a_member_with_other_parameters_is_left_out():
    stray = parameters(3).contribute()
    keys = Room(5).run(lambda r: amt.generate(r, stray if r.me == 5 else parameters(3)))
    assert_sound(keys, [5])
    assert isinstance(keys[5], AdkgError)


@pytest.mark.parametrize("named", [[1, 1], [0], [9], [1, 2, 3]])
def test_odd_complaints_harm_nobody(named):
    def tamper(round, sender, broadcast, private):
        odd = round == COMPLAINTS and sender > 3
        return b"".join(j.to_bytes(3) for j in named) if odd else broadcast, private

    assert_sound(generate(3, 5, tamper), [4, 5])


def hostile(random, message):
    at, identity = random.randrange(len(message) + 1), b"\xc0" + bytes(47)
    return random.choice(
        [
            message[:at],
            message + random.randbytes(random.choice([1, 3, 48, 5000])),
            message[:at] + random.randbytes(1) + message[at + 1 :],
            message[:-48] + identity,
            identity + message[48:],
            random.randbytes(len(message)),
            bytes(len(message)),
            b"\xff" * len(message),
        ]
    )


@pytest.mark.parametrize("target", range(5))
def test_hostile_bytes_in_any_round_do_not_stop_the_honest(target):
    for seed in range(6):
        random, scheme = Random(f"{target} {seed}"), ("amt", "kzg")[seed % 2]

        def tamper(round, sender, broadcast, private, random=random, seed=seed):
            if sender != 1:
                return broadcast, private
            if round == target:
                spared = round == DEALINGS and seed % 3
                garbled = {j: hostile(random, message) for j, message in private.items()}
                return broadcast if spared else hostile(random, broadcast), garbled
            return broadcast, {j: shifted(m, j == 2) for j, m in private.items()}  # To be answered.

        assert_sound(generate(2, 3, tamper, scheme), [1])
        _, second, third = share(2, 3, tamper, scheme).values()
        if isinstance(second, amt.Disqualified):
            assert str(third) == str(second)
        else:
            assert second.reconstruct({2: second.reveal(), 3: third.reveal()}) == (SECRET, [])


@pytest.mark.parametrize(
    ("faulty", "message"),
    [
        ({1: "rude"}, "not a kind"),
        ({4: "silent"}, "no member"),
        ({1: "silent", 2: "silent"}, "most"),
    ],
)
def test_the_simulator_refuses(faulty, message):
    with pytest.raises(UsageError, match=message):
        amt.simulate(3, faulty=faulty)


def test_exported_keys_sign_as_before():
    keys = list(amt.simulate(5, parameters(3)).keys.values())
    copies = [amt.Key.from_export(json.loads(json.dumps(k.export(secret=True)))) for k in keys]
    assert sign(copies[:3]) == sign(keys)
    for key in keys:
        shown = repr([key, vars(key), vars(key.record), key.export()])
        assert key.export(secret=True)["share"][:16] not in shown


def test_the_stored_export_is_still_read():
    stored = json.loads(SAMPLE.read_text())
    assert amt.Key.from_export(stored).export(secret=True) == stored


@pytest.mark.parametrize(
    "change",
    [
        *({"index": index} for index in (0, 2, 6, "1")),
        *({"threshold": threshold} for threshold in (0, 1, 2, 6, None)),
        *({"share": share} for share in ("00" * 32, "ff" * 32, "5ec2e7", None)),
        *({"public_shares": shares} for shares in ([], ["zz"], 5)),
        {"public_key": "ff" * 48},
        {"dealers": [9]},
        {"version": 2},
        {"curve": "ed25519"},
        {"test": "no"},
        {"extra": 1},
    ],
    ids=lambda change: str(change)[:24],
)
def test_a_damaged_export_is_refused_and_not_quoted(change):
    damaged = json.loads(SAMPLE.read_text()) | change
    with pytest.raises(UsageError) as caught:
        amt.Key.from_export(damaged)
    assert str(damaged["share"]) not in str(caught.value)


@pytest.mark.parametrize("place", range(6))
def test_an_export_with_a_foreign_point_is_refused(place):
    stored = json.loads(SAMPLE.read_text())
    points = [stored["public_key"], *stored["public_shares"]]
    points[place] = public_key_of(1).hex()
    with pytest.raises(UsageError, match="do not fit"):
        amt.PublicKey.from_export(stored | {"public_key": points[0], "public_shares": points[1:]})


@pytest.mark.parametrize("values", [None, [1], "text", {}])
def test_what_is_no_export_is_refused(values):
    with pytest.raises(UsageError, match="the key"):
        amt.Key.from_export(values)


def test_the_manual_is_complete_and_its_examples_run():
    manual = (Path(__file__).parents[2] / "docs" / "amt.md").read_text()
    assert [name for name in (*amt.__all__, *FAULTS) if f"`{name}" not in manual] == []
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", manual, re.DOTALL)), names)
    assert_sound(dict(enumerate(names["keys"], 1)))
