"""Refreshes and reshares of simulated keys."""

from functools import cache
from itertools import combinations
from math import prod
from random import Random

import pytest
from py_ecc.bls import G2ProofOfPossession as Ethereum
from py_ecc.bls.g2_primitives import G1_to_pubkey
from py_ecc.optimized_bls12_381 import G1, curve_order, multiply

import adkg
from adkg import sim
from adkg.sim import FAULTS, SCHEDULES, Adversary, Schedule, Stalled, messages, succession
from tests.sim.test_faults import EXPECTED, LaggardHearsLiarsFirst
from tests.support.checks import (
    SETTINGS,
    blames,
    checked_refresh,
    checked_reshare,
    checked_run,
    paths,
    slow_but_first,
    without_measurements,
)

NEW = None
COINS = "lazy", "aggregated"
first = cache(checked_run)


def schedule_for(kind):
    """One under which the kind's fault cannot go unnoticed."""
    return "split" if kind == "bad-coin" else "lockstep"


@pytest.mark.parametrize(("curve", "domain"), SETTINGS)
def test_a_key_of_any_curve_and_domain_is_refreshed_and_reshared(curve, domain):
    refreshed = checked_refresh(first(4, curve=curve, domain=domain), faulty={1: "bad-key"})
    assert blames(refreshed) == {(1, "bad-key")}
    report = checked_reshare(
        refreshed, [NEW, 4, NEW, 2, NEW], k=4, faulty_leavers={1: "bad-key"}, schedule="lockstep"
    )
    assert blames(report) == {(6, "bad-dealing")}


def test_a_reshare_changes_the_domain():
    there = checked_reshare(first(4, curve="bls12-381"), [3, 1, NEW, NEW], domain="roots-of-unity")
    back = checked_reshare(there, [NEW] * 5, domain="integers")
    assert back.public_key == there.public_key


@pytest.mark.parametrize(
    ("old", "members", "thresholds"),
    [
        pytest.param({"n": 4}, [1, 2, 3, 4], {}, id="the same"),
        pytest.param({"n": 4}, [4, 3, 2, 1], {"k": 2}, id="reordered"),
        pytest.param({"n": 5, "k": 4}, [5, NEW, 1, NEW, 3], {"k": 2}, id="overlapping"),
        pytest.param({"n": 4, "k": 2}, [NEW] * 4, {"k": 3}, id="disjoint"),
        pytest.param({"n": 4}, [1, 2, 3, 4, *[NEW] * 6], {"k": 7}, id="growing"),
        pytest.param({"n": 4}, [2, *[NEW] * 7], {"t": 1, "k": 7}, id="growing, with a low t"),
        pytest.param({"n": 10}, [10, 9, 1, 5], {"k": 2}, id="shrinking"),
        pytest.param({"n": 10}, [NEW] * 4, {}, id="shrinking and disjoint"),
    ],
)
def test_the_good_case_of_a_reshare_takes_no_rare_path(old, members, thresholds):
    report = checked_reshare(first(**old), members, schedule="lockstep", **thresholds)
    assert not paths(report)
    assert len(report.record.endorsements) == first(**old).record.threshold


@pytest.mark.parametrize("role", slow_but_first("stayers", "newcomers", "refreshing"))
@pytest.mark.parametrize("kind", FAULTS)
def test_t_members_of_one_kind_are_survived_and_blamed(kind, role):
    options = {"faulty": {1: kind, 5: kind}, "schedule": schedule_for(kind)}
    if role == "refreshing":
        report = checked_refresh(first(7), **options)
    else:
        members = [NEW, 1, 2, 3, NEW, 7, NEW] if role == "newcomers" else [1, NEW, 3, 4, 2, NEW, 7]
        report = checked_reshare(first(7), members, **options)
    fault, path = EXPECTED[kind]
    assert not fault or blames(report) >= {(1, fault), (5, fault)}
    assert not path or paths(report)[path]
    assert kind not in ("silent", "crash", "withhold") or not blames(report)


# What a leaver is blamed for, and what the members must then send about its dealing.
OF_A_LEAVER = {
    "equivocate": ("equivocation", messages.Yours),
    "withhold": (None, messages.Yours),
    "bad-fragment": (None, messages.Yours),
    "bad-share": ("bad-share", messages.Help),
    "bad-key": ("bad-dealing", None),
    "garbage": ("malformed", None),
    "flood": ("flood", None),
}


def watching(schedule):
    """The schedule, and the list to which it adds each sender and message."""
    seen = []

    class Watching(SCHEDULES[schedule]):
        def hold(self, sender, recipient, message):
            seen.append((sender, message))
            return super().hold(sender, recipient, message)

    return Watching, seen


def dealings_in(seen, kind):
    numbers = (
        m.dealer if kind is messages.Help else m.instance for _, m in seen if type(m) is kind
    )
    return set(numbers)


@pytest.mark.parametrize("kind", FAULTS)
def test_a_faulty_leaver_is_survived_and_blamed(kind):
    schedule, seen = watching("lockstep")
    report = checked_reshare(first(4), [NEW] * 4, faulty_leavers={1: kind}, schedule=schedule)
    fault, remedy = OF_A_LEAVER.get(kind, (None, None))
    assert {fault for _, fault in blames(report)} == {fault} - {None}
    assert not remedy or dealings_in(seen, remedy) == {5}
    assert kind != "bad-key" or 1 not in report.record.endorsements


@pytest.mark.parametrize(
    ("kind", "remedy", "path"),
    [("bad-share", messages.Help, "recovery"), ("withhold", messages.Yours, "dissemination")],
)
@pytest.mark.parametrize("stays", [False, True])
def test_a_repaired_handover_goes_into_the_key(kind, remedy, path, stays):
    watched, seen = watching("lockstep")

    class WithoutAlternative(watched):
        def hold(self, sender, recipient, message):
            is_spare = isinstance(message, messages.Handover) and sender == 4
            return super().hold(sender, recipient, message) + 600_000 * is_spare

    members, role = ([1, 2, 3, 4], "faulty") if stays else ([NEW, 2, 3, 4], "faulty_leavers")
    report = checked_reshare(first(4), members, schedule=WithoutAlternative, **{role: {1: kind}})
    assert list(report.record.endorsements) == [1, 2, 3]
    assert 5 in dealings_in(seen, remedy)
    assert paths(report)[path]


def test_a_leaver_crashes_in_the_middle_of_its_handover():
    for seed in range(4):
        schedule, seen = watching("random")
        options = {"faulty_leavers": {1: "crash"}, "schedule": schedule, "seed": seed}
        checked_reshare(first(4), [NEW, 2, 3, 4], **options)
        assert [type(m) for sender, m in seen if sender == 5] in (
            [messages.Handover] * count for count in (1, 2, 3)
        )


@pytest.mark.parametrize("schedule", SCHEDULES)
@pytest.mark.parametrize("kind", slow_but_first(*dict.fromkeys(["bad-share", *FAULTS])))
def test_each_kind_is_survived_in_each_role_under_each_schedule(kind, schedule):
    random = Random(kind + schedule)
    options = {"schedule": schedule, "coin": random.choice(COINS)}
    old, faulty = first(5, k=random.randint(2, 4)), {random.randint(1, 4): kind}
    reports = [
        checked_refresh(old, faulty=faulty, **options),
        checked_reshare(old, [4, 2, 5, 1], faulty=faulty, **options),
        checked_reshare(old, [NEW] * 4, faulty=faulty, faulty_leavers={3: kind}, **options),
    ]
    assert {report.public_key for report in reports} == {old.public_key}


@pytest.mark.parametrize(("curve", "domain"), slow_but_first(SETTINGS[0], SETTINGS[-1]))
def test_mixed_kinds_force_the_rare_paths_in_one_reshare(curve, domain):
    report = checked_reshare(
        first(7, curve=curve, domain=domain),
        [NEW, 2, 3, 4, *[NEW] * 6],
        faulty={2: "bad-share", 5: "bad-randex", 8: "bad-key"},
        faulty_leavers={1: "withhold"},
        schedule="split",
        coin="aggregated",
    )
    assert paths(report).keys() >= {"coin", "dissemination", "recovery", "help", "key-culprit"}
    assert blames(report) >= {(2, "bad-share"), (5, "bad-randex"), (8, "bad-key")}


@pytest.mark.parametrize(("curve", "domain"), slow_but_first(*SETTINGS))
def test_a_laggard_catches_up_despite_a_liar(curve, domain):
    old = first(4, curve=curve, domain=domain)
    options = {"faulty": {1: "bad-randex"}, "schedule": LaggardHearsLiarsFirst}
    for report in checked_refresh(old, **options), checked_reshare(old, [NEW] * 4, **options):
        [laggard] = [node for node in report.nodes if node.paths.get("catch-up")]
        assert laggard.blamed == [1]


def test_a_leaver_that_comes_after_all_have_retired_retires_too():
    class LateLeaver(Schedule):
        def hold(self, sender, recipient, message):
            return 600_000 * (5 in (sender, recipient))

    report = checked_reshare(first(4), [NEW, 2, 3, 4], schedule=LateLeaver)
    assert list(report.record.endorsements) == [2, 3, 4]
    assert report.nodes[4].status == "done"


def test_an_absent_member_gets_no_share_until_a_reshare_restores_it():
    without = checked_refresh(first(7), absent=[1], faulty={4: "bad-share"})
    still = checked_refresh(without)
    assert list(still.keys) == [2, 3, 4, 5, 6, 7]
    restored = checked_reshare(still, range(1, 8), faulty={7: "silent"})
    assert list(restored.keys) == [1, 2, 3, 4, 5, 6]


def test_an_absent_member_hands_over_as_a_guest():
    report = checked_reshare(first(4), [1, 2, 3, NEW], absent=[1], faulty_leavers={4: "silent"})
    assert list(report.keys) == [2, 3, 4]
    assert list(report.record.endorsements) == [1, 2, 3]


@pytest.mark.parametrize("schedule", ["split", "chaos"])
def test_a_seed_repeats_the_run_and_another_gives_other_shares(schedule):
    def chain(seed):
        options = {"faulty": {2: "garbage"}, "schedule": schedule, "seed": seed}
        reshared = sim.reshare(first(4), [1, NEW, 3, NEW], faulty_leavers={2: "crash"}, **options)
        reports = reshared, sim.refresh(reshared, **options)
        return [(report.record.to_json(), without_measurements(report)) for report in reports]

    assert chain(7) == chain(7) != chain(8)


@pytest.mark.slow
def test_a_signature_after_ten_epochs_with_t_faulty_verifies_under_the_first_key():
    kinds = iter([*FAULTS, *FAULTS])
    reports = [checked_run(4, curve="bls12-381", faulty={1: "bad-share"})]
    schedules = iter([*SCHEDULES, *SCHEDULES])
    for n in (7, 4, 5, 6, 4):
        # Members 1..t are the faulty ones. They leave, and two honest ones stay.
        old, t = reports[-1].record, (n - 1) // 3
        faulty = {j: next(kinds) for j in range(1, old.faults + 1)}
        reports.append(checked_refresh(reports[-1], faulty=faulty, schedule=next(schedules)))
        reshared = checked_reshare(
            reports[-1],
            [*[NEW] * (n - 2), old.n, old.n - 1],
            faulty={j: next(kinds) for j in range(1, t + 1)},
            faulty_leavers={i: next(kinds) for i in faulty},
            schedule=next(schedules),
            coin=COINS[n % 2],
        )
        reports.append(reshared)

    records = [report.record for report in reports]
    assert [record.epoch for record in records] == list(range(11))
    for previous, record in combinations(records, 2):
        if record.epoch == previous.epoch + 1:
            record.verify(previous)
        else:
            with pytest.raises(adkg.AdkgError, match="does not follow"):
                record.verify(previous)
    partials = [adkg.partial_sign(key, b"ten epochs on") for key in reports[-1].keys.values()]
    signature = adkg.combine(records[-1], partials, b"ten epochs on").value
    assert Ethereum.Verify(records[0].public_key, b"ten epochs on", signature)


def shares_of(report):
    return [(j, int(key.export(secret=True)["share"], 16)) for j, key in report.keys.items()]


def secret_of(shares):
    def weight(i):
        return prod(j * pow(j - i, -1, curve_order) for j, _ in shares if j != i)

    return sum(weight(i) * share for i, share in shares) % curve_order


@pytest.mark.parametrize("k", slow_but_first(3, 2, 4))
@pytest.mark.parametrize("operation", ["refresh", "reshare"])
def test_old_and_new_shares_do_not_combine(operation, k):
    old = first(5, k=k, curve="bls12-381")
    new = sim.refresh(old) if operation == "refresh" else sim.reshare(old, range(1, 6), k=k)
    secret = secret_of(shares_of(old)[:k])
    assert G1_to_pubkey(multiply(G1, secret)) == new.public_key
    for shares in combinations(shares_of(old) + shares_of(new), k):
        if len(dict(shares)) == k:
            is_of_one_epoch = any({*shares} <= {*shares_of(report)} for report in (old, new))
            assert (secret_of(shares) == secret) == is_of_one_epoch
    assert all(secret_of(shares) != secret for shares in combinations(shares_of(new), k - 1))


def test_a_stall_names_the_guests_that_are_stuck(monkeypatch):
    class Mute(Adversary):
        def send(self, recipient, message):
            return []

    def past_t(faulty, n, t):
        return {1: Mute, 2: Mute} if faulty else {}

    monkeypatch.setattr(succession, "resolve_faulty", past_t)
    with pytest.raises(Stalled, match="member 4 in sharing, guest 5 in handing-over") as error:
        sim.reshare(first(4), [NEW, NEW, 3, 4], faulty={1: Mute})
    assert error.value.summary["n"] == 4


@pytest.mark.parametrize(
    ("members", "options", "remedy"),
    [
        ([1, 2, 3], {}, "from 4 to"),
        ([1, 2, 3, 5], {}, "no old member 5"),
        ([1, 2, 3, 3], {}, "each member once"),
        ([1, 2, 3, 4], {"k": 4}, "k from 2 to 3"),
        ([1, 2, 3, 4], {"coin": "fair"}, "lazy or aggregated"),
        ([1, 2, 3, 4], {"domain": "roots-of-unity"}, "bls12-381"),
        ([1, 2, 3, NEW], {"absent": [4]}, "number of an old member"),
        ([1, 2, 3, 4], {"absent": [1, 2]}, "at most t = 1"),
        ([1, 2, 3, 4], {"absent": [1], "faulty": {2: "silent"}}, "at most 1"),
        ([1, 2, 3, 4], {"absent": [1], "faulty": {1: "garbage"}}, "faulty_leavers"),
        ([1, 2, 3, 4], {"faulty_leavers": {1: "silent"}}, "stays"),
        ([NEW] * 4, {"faulty_leavers": {1: "silent", 2: "silent"}}, "at most 1"),
        ([1, 2, 3, NEW], {"faulty": {1: "crash"}, "faulty_leavers": {4: "crash"}}, "it takes 3"),
    ],
)
def test_impossible_reshares_are_refused_with_the_remedy(members, options, remedy):
    with pytest.raises(adkg.UsageError, match=remedy):
        sim.reshare(first(4), members, **options)
