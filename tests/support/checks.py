"""What must hold after any run with at most t faulty members."""

from collections import Counter
from unittest import mock

import pytest

import adkg
from adkg import sim
from adkg.crypto import CURVES, Secret, verify_degree

CURVE_NAMES = list(CURVES)
BLS_CURVES = ["bls12-381", "bls12-381-g2"]

SETTINGS = [(curve, "integers") for curve in CURVES] + [(c, "roots-of-unity") for c in BLS_CURVES]
"""Every curve, with each domain that it has."""


def slow_but_first(*cases):
    """Parameters of which only the first is a quick test."""
    return [cases[0], *(pytest.param(*_as_tuple(c), marks=pytest.mark.slow) for c in cases[1:])]


def _as_tuple(case):
    return case if isinstance(case, tuple) else (case,)


def dispersal_from(n):
    """Within this context, new ceremonies of so many members or more have dispersal."""
    return mock.patch("adkg.ceremony.method.DISPERSAL_FROM", n)


def checked_run(n, **options):
    """Simulate. Every honest member must hold a share of one valid key, and blame no honest one."""
    report = adkg.simulate(n, **options)
    assert report.record.threshold == options.get("k", 2 * report.record.faults + 1)
    assert report.record.domain == options.get("domain", "integers")
    return checked_report(report, n, 0, set(options.get("faulty", ())))


def checked_refresh(previous, **options):
    old = previous.record
    report = sim.refresh(previous, **options)
    faulty = set(options.get("faulty", ()))
    absent = set(report.record.terms.absent)
    assert absent >= set(options.get("absent", ()))
    assert not (absent - set(options.get("absent", ()))) & previous.keys.keys()
    assert (report.record.faults, report.record.threshold) == (old.faults, old.threshold)
    _check_descent(report.record, old)
    return checked_report(report, old.n, len(absent), faulty, absent)


def checked_reshare(previous, members, **options):
    old = previous.record
    report = sim.reshare(previous, members, **options)
    guests = guests_of(old.n, members, options.get("absent", ()))
    faulty = {*options.get("faulty", ()), *(guests[i] for i in options.get("faulty_leavers", ()))}
    assert report.record.threshold == options.get("k", 2 * report.record.faults + 1)
    assert report.record.domain == options.get("domain", old.domain)
    _check_descent(report.record, old)
    return checked_report(report, len(members), len(guests), faulty, options.get("absent", ()))


def guests_of(old_n, members, absent=()):
    """For each old member without a seat, its number in the reshare."""
    seated = {i for j, i in enumerate(members, 1) if j not in absent}
    leavers = [i for i in range(1, old_n + 1) if i not in seated]
    return {i: j for j, i in enumerate(leavers, len(members) + 1)}


def _check_descent(record, old):
    assert (record.public_keys, record.epoch) == (old.public_keys, old.epoch + 1)
    assert not {*record.public_shares} & {*old.public_shares}
    adkg.Record.from_json(record.to_json()).verify(old)


def checked_report(report, n, guests, faulty, absent=()):
    record = report.record
    honest = [j for j in range(1, n + guests + 1) if j not in (*faulty, *absent)]
    assert [node.index for node in report.nodes if node.status == "done"] == honest
    assert list(report.keys) == [j for j in honest if j <= n]
    assert record.n == report.to_dict()["n"] == n
    assert len(record.dealers) >= n - record.faults
    points = [record.public_key, *record.public_shares]
    verify_degree(record.curve, points, record.threshold, record.domain)
    for j, key in report.keys.items():
        assert (key.public_key, key.record.public_shares) == (
            record.public_key,
            record.public_shares,
        )
        share = Secret.from_bytes(bytes.fromhex(key.export(secret=True)["share"]))
        assert share.public_share(record.curve) == record.public_shares[j - 1]
        for number in range(2, record.count + 1):
            sibling = key.sibling(number)
            assert (
                sibling.secret_share().public_share(record.curve)
                == record.key(number).public_shares[j - 1]
            )
    assert len(set(report.public_keys)) == record.count
    assert {member for member, _ in blames(report)} <= faulty
    return report


def blames(report):
    return {(item.member, item.fault) for node in report.nodes for item in node.evidence}


def without_measurements(report):
    values = report.to_dict()
    for node in values["nodes"]:
        del node["cpu_seconds"], node["kernel_seconds"], node["peak_rss_bytes"]
        for phase in node["phases"].values():
            del phase["cpu_seconds"]
    return values


def paths(report):
    """How often each rare path ran at honest members."""
    return sum((Counter(report.nodes[j - 1].paths) for j in report.keys), Counter())
