"""What must hold after any run with at most t faulty members."""

from collections import Counter

import adkg
from adkg.crypto import BLS_CURVES, CURVES, Secret, verify_degree

SETTINGS = [(curve, "integers") for curve in CURVES] + [(c, "roots-of-unity") for c in BLS_CURVES]
"""Every curve, with each domain that it has."""


def checked_run(n, **options):
    """Simulate. Every honest member must hold a share of one valid key, and blame no honest one."""
    report, faulty = adkg.simulate(n, **options), set(options.get("faulty", ()))
    record, honest = report.record, [j for j in range(1, n + 1) if j not in faulty]
    assert [node.index for node in report.nodes if node.status == "done"] == honest
    assert list(report.keys) == honest
    assert len(record.dealers) >= n - record.faults
    assert record.threshold == options.get("k", 2 * record.faults + 1)
    points = [record.public_key, *record.public_shares]
    verify_degree(record.curve, points, record.threshold, options.get("domain", "integers"))
    for j, key in report.keys.items():
        assert (key.public_key, key.record.public_shares) == (
            record.public_key,
            record.public_shares,
        )
        share = Secret.from_bytes(bytes.fromhex(key.export(secret=True)["share"]))
        assert share.public_share(record.curve) == record.public_shares[j - 1]
    assert {member for member, _ in blames(report)} <= faulty
    return report


def blames(report):
    return {(item.member, item.fault) for node in report.nodes for item in node.evidence}


def paths(report):
    """How often each rare path ran at honest members."""
    return sum((Counter(report.nodes[j - 1].paths) for j in report.keys), Counter())
