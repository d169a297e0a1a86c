"""Mistakes that pass most random runs. Each is made in a copy of the package, and must fail."""

import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

pytestmark = pytest.mark.slow

ROOT = Path(__file__).resolve().parents[2]

# The module in adkg/protocols, its lines and their replacements, and the test that notices.
MISTAKES = {
    "agreement quorums of 2t + 1": (
        "aba.py",
        {
            "quorum = self._channel.n - self._channel.t": "quorum = 2 * self._channel.t + 1",
            "turnout=n - t if": "turnout=2 * t + 1 if",
        },
        "test_aba.py::test_two_groups_of_2t_plus_one_cannot_decide_apart",
    ),
    "an ECHO quorum of 2t + 1": (
        "broadcast.py",
        {"return (n + t) // 2 + 1": "return 2 * t + 1"},
        "test_broadcast.py::test_a_two_faced_leader_cannot_split_honest_members",
    ),
    "halting on deciding": (
        "aba.py",
        {
            "self._decide(j, v2[0])": (
                "self._decide(j, v2[0]); self.halted.add(j); await until(lambda: None)"
            )
        },
        "test_aba.py::test_the_first_to_decide_keeps_voting_for_the_others",
    ),
    "no R1 for past rounds": (
        "aba.py",
        {
            "and poll.count(j, value) > t:": (
                "and poll.count(j, value) > t"
                " and not any(j in self._poll(EST1, r + 1, bit).mine for bit in (ZERO, ONE)):"
            )
        },
        "test_aba.py::test_estimates_of_a_past_round_are_still_relayed",
    ),
    "a coin share only when V2 = {NONE}": (
        "aba.py",
        {"self._coins.release(j, r)": "v2 == [NONE] and self._coins.release(j, r)"},
        "test_aba.py::test_members_with_a_bit_release_the_coin_for_one_without",
    ),
    "no SET step": (
        "aba.py",
        {
            "send(SET, v0[0] if len(v0) == 1 else BOTH)": "pass",
            "await until(lambda: self._view(SET, j, r, _subsets(self._ok(EST1, j, r))))": "v0",
        },
        "test_aba.py::test_a_schedule_that_knows_the_coin_cannot_steer_against_it",
    ),
    "no rule A.9": (
        "dissemination.py",
        {"return fragment if count > self._channel.t else None": "return None"},
        "test_broadcast.py::test_the_fewest_holders_outvote_t_liars",
    ),
    "stopping at output": (
        "keygen.py",
        {
            # From Confirm on, the messages are those of retirement and catch-up.
            "self._retirement.done(randex)": (
                "self._retirement.done(randex); channel._handlers = {key: handler for key, handler"
                " in channel._handlers.items() if key[0].__struct_config__.tag >= 13}"
            )
        },
        "test_retirement.py::test_a_member_with_output_goes_on_serving_the_others",
    ),
    "retiring without catch-up": (
        "keygen.py",
        {"channel.spawn(self._catch_up())": "pass"},
        "test_retirement.py::test_a_latecomer_catches_up_from_retired_members",
    ),
    "a sender counts once per value in AUX and SET": (
        "aba.py",
        {"[value] if step in (EST1, EST2) else _VALUES[step]": "[value]"},
        "test_aba.py::test_a_sender_of_two_values_counts_once",
    ),
    "a proposal of t + 1 dealers": (
        "mvba.py",
        {"if members < n - t or": "if members < t + 1 or"},
        "test_mvba.py::test_a_proposal_of_fewer_than_n_minus_t_members_is_refused",
    ),
    "guests are heard like members": (
        "channel.py",
        {
            "handlers.get((type(message), message.topic))": (
                "(self._handlers if type(message) is messages.Retire else handlers)"
                ".get((type(message), message.topic))"
            )
        },
        "test_handover.py::test_guests_cannot_make_a_member_retire",
    ),
    "a guest's RETIRED counts": (
        "retirement.py",
        {"len(self._departed) - len(self._left) > t": "len(self._departed) > t"},
        "test_handover.py::test_guests_cannot_make_a_member_retire",
    ),
    "a holder may deal any share": (
        "handover.py",
        {"self._party.verify_holder(dealing, self._holders.points[index])": "pass"},
        "test_handover.py::test_a_forged_handover_gets_no_echo_and_is_blamed"
        "[of_another_share-ristretto255]",
    ),
}


@pytest.fixture
def copy(tmp_path):
    for folder in ("adkg", "tests/protocols"):
        ignore = shutil.ignore_patterns("__pycache__")
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=ignore)
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    return tmp_path


def failures_of(copy, tests):
    """Run tests against the copy, and return the first line of each failure."""
    command = [sys.executable, "-B", "-m", "pytest", "-n0", "--tb=short", "--junit-xml=results.xml"]
    command += [f"tests/protocols/{test}" for test in tests]
    run = subprocess.run(command, cwd=copy, capture_output=True, text=True, timeout=300)
    assert run.returncode in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED), run.stdout
    results = ElementTree.parse(copy / "results.xml")
    assert not results.findall(".//error"), run.stdout
    return [failure.get("message").splitlines()[0] for failure in results.iter("failure")]


def test_the_named_tests_pass_in_an_unchanged_copy(copy):
    assert not failures_of(copy, [test for _, _, test in MISTAKES.values()])


@pytest.mark.parametrize("mistake", MISTAKES)
def test_the_mistake_fails_its_test(copy, mistake):
    module, patch, test = MISTAKES[mistake]
    path = copy / "adkg/protocols" / module
    source = path.read_text()
    for right, wrong in patch.items():
        assert source.count(right) == 1, f"{module} has changed: update the patch of {right!r}"
        source = source.replace(right, wrong)
    path.write_text(source)

    failures = failures_of(copy, [test])
    assert failures
    assert all(failure.startswith(("assert", "AssertionError")) for failure in failures), failures
