"""`bench adkg` runs two trees in turn, and sets their figures against each other and targets."""

import json
import re
import sys
from dataclasses import replace
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

from adkg.sim import FAULTS
from experiments import group
from experiments.bench import RELEASE, Options, keygen
from experiments.bench.checkout import THIS
from experiments.bench.keygen import catalogue, floor, peers, sampling
from experiments.bench.keygen.catalogue import Attack, Case, cases
from experiments.bench.keygen.targets import TARGETS, TARGETS_AGAINST_RELEASE
from experiments.bench.probe import PHASES
from tests.experiments.fake_checkout import fake_checkout, runs_in


@pytest.fixture
def log(tmp_path):
    return tmp_path / "log"


@pytest.fixture
def other(tmp_path, log, monkeypatch):
    """The release, which costs 2, 4 and 5 times this tree's CPU, bytes and time. Both are fakes."""
    this = fake_checkout(tmp_path / "this", log, phases=PHASES)
    for module in (keygen, sampling):
        monkeypatch.setattr(module, "THIS", this)
        monkeypatch.setattr(module, "unit_seconds", lambda curve: 1e-6)
    monkeypatch.setattr(keygen, "floor_seconds", lambda n, curve: 5e-6)
    monkeypatch.setattr(peers, "build", lambda crate: None)
    monkeypatch.setattr(peers, "frost", lambda n: peers.Cost(4e-5, 700))
    monkeypatch.setattr(peers, "commonware", lambda n: peers.Cost(5e-5, 900, 2e-5))
    costs = {"cpu": 2e-5, "sent": 4000, "seconds": 5, "refused": "garbage:"}
    return replace(fake_checkout(tmp_path / "other", log, **costs), commit=RELEASE)


def test_the_trees_take_turns_with_the_same_words_and_each_in_its_own(other, log, monkeypatch):
    monkeypatch.setenv("VIRTUAL_ENV", sys.prefix)
    monkeypatch.setenv("PYTHONPATH", str(THIS.root))
    keygen.run(Options(only=["simulate_ristretto255_16"], repeats=2, against=other))
    runs = runs_in(log)
    assert [(run["tree"], run["words"][-1]) for run in runs] == [
        ("this", "0"),
        ("other", "0"),
        ("this", "1"),
        ("other", "1"),
    ]
    assert runs[0]["words"] == runs[1]["words"]
    assert runs[1]["cwd"] == runs[1]["PYTHONPATH"] == str(other.root)
    assert "VIRTUAL_ENV" not in runs[1]


def test_ratios_are_this_tree_over_the_other_and_the_peers(other):
    only = ["*_bls12-381_16", "commonware_16", "local_ristretto255_16"]
    figures = keygen.run(Options(only=only, repeats=1, against=other)).figures
    expected = {
        "local_ristretto255_16": 10,
        "local_ristretto255_16_other": 20,
        "local_ristretto255_16_over_other": 0.5,
        "local_ristretto255_16_bytes_over_other": 0.25,
        "local_ristretto255_16_seconds_over_other": 0.2,
        "local_ristretto255_16_over_frost": 0.25,
        "simulate_bls12-381_16_over_commonware": 0.2,
        "commonware_16_ms": 0.05,
        "floor_ristretto255_16": 5,
    }
    assert {name: figures[name] for name in expected} == pytest.approx(expected)


def test_the_worst_fault_leaves_out_floods_and_what_the_other_cannot_run(other):
    only = ["simulate_ristretto255_64", "fault_flood_64", "fault_garbage_64", "fault_crash_64"]
    results = keygen.run(Options(only=only, repeats=1, against=other))
    assert results.figures["fault_flood_64_over_fault_free"] == pytest.approx(100)
    assert results.figures["worst_fault_ratio_64"] == pytest.approx(3)
    assert results.figures["worst_fault_bytes_over_other_64"] == 0.25
    assert "fault_garbage_64" in results.figures
    assert "fault_garbage_64_over_other" not in results.figures
    note = "fault_garbage_64 is not compared, since 0b97170 cannot run it. Error: it is not known."
    assert note in results.to_markdown()


def test_ratios_have_targets_only_against_the_release(other):
    options = Options(only=["fault_crash_64"], against=replace(other, commit="abcdef0123"))
    results = keygen.run(options)
    assert results.targets == TARGETS
    assert "The ratios to abcdef0 have no targets: those are for 0b97170." in results.notes


@pytest.mark.slow
def test_every_target_gets_a_verdict(other, monkeypatch):
    monkeypatch.setattr(sampling, "_run_timed", lambda tree, case: sampling.Sample(*[1] * 9))
    chosen = ["[sl]*_64", "*_128", "*_256", "*_1024", "local_*_32", "fault_crash_64", "[tw]*"]
    results = keygen.run(Options(only=chosen, sizes=[1024], repeats=1, against=other))
    judged = {row["figure"] for row in results.to_dict()["targets"]}
    assert judged == {*TARGETS, *TARGETS_AGAINST_RELEASE} - {"help_ms"}


def test_cpu_that_went_uncounted_is_an_error(tmp_path, log, other):
    boastful = fake_checkout(tmp_path / "boastful", log, cpu=1000)
    with pytest.raises(click.ClickException, match="some went uncounted"):
        keygen.run(Options(only=["local_ristretto255_16"], against=boastful))


def test_the_largest_size_is_simulated_once_and_only_on_request():
    usual = list(cases([]))
    [added] = (case for case in cases([1024]) if case not in usual)
    assert (added.name, added.is_repeated) == ("simulate_ristretto255_1024", False)


def test_the_other_commit_is_never_started_at_a_size_that_would_exhaust_memory(other, log):
    results = keygen.run(Options(only=["*_512"], sizes=[512], against=other))
    assert [run["tree"] for run in runs_in(log)] == ["this"]
    assert "simulate_ristretto255_512 is not compared" in results.to_markdown()


def test_a_killed_run_says_so():
    with pytest.raises(click.ClickException, match="Signal 9 ended it"):
        THIS.python("-c", "import os; os.kill(os.getpid(), 9)")


def test_every_fault_is_a_case_and_kinds_share_the_faulty_members(monkeypatch):
    assert {f"fault_{kind}_64" for kind in FAULTS} <= {case.name for case in cases([])}
    monkeypatch.setattr(catalogue, "ATTACKS", [Attack("two", ["crash", "garbage"], "chaos", 22)])
    [case] = (case for case in cases([]) if case.name == "fault_two_22")
    assert " ".join(case.flags) == "--fault crash:1-3 --fault garbage:4-7 --schedule chaos"


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["simulate", "local", "timed"])
def test_a_real_run_is_read(mode):
    sample = sampling.best_of(Case(mode, mode, 4), 1, None).ours
    assert sample.bytes_sent > 1000
    assert sample.whole_cpu > 4 * sample.cpu > 0
    assert sample.whole_peak_mib > 10


def test_a_large_floor_is_scaled_up_from_fewer_dealings(monkeypatch):
    monkeypatch.setattr(floor, "_MOST_DEALINGS", 4)
    monkeypatch.setattr(floor, "cpu_seconds", lambda check, repeats: check() or 4)
    assert floor.floor_seconds.__wrapped__(16, "ristretto255") == 4


def test_out_gets_the_json_and_the_picture(other, tmp_path, monkeypatch):
    monkeypatch.setattr(group, "prepare", {"0b97170": other}.get)
    out = tmp_path / "out"
    words = ["--only=simulate_ristretto255_256", "--against=0b97170", f"--out={out}"]
    result = CliRunner().invoke(group.main, ["bench", "adkg", *words])
    assert "This tree over 0b97170" in result.stdout
    assert json.loads((out / "adkg.json").read_text())["against"] == "0b97170"
    assert (out / "adkg.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("crate", [peers.FROST, peers.COMMONWARE])
def test_a_peers_lock_names_only_crates_io(crate):
    lock = Path(THIS.root, "experiments", crate, "Cargo.lock").read_text()
    sources = set(re.findall(r'source = "(.*)"', lock))
    assert sources == {"registry+https://github.com/rust-lang/crates.io-index"}
