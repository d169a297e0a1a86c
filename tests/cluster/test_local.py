"""`adkg local`: real processes make a valid key, whatever t of them do."""

import errno
import subprocess
import sys
import tempfile
import time

import pytest

from adkg import disk
from adkg.home.home import Home
from adkg.sim.faults import FAULTS
from tests.support.commands import adkg, adkg_json, refusal, wait_for
from tests.support.shared_files import shared_file

slow = pytest.mark.slow


def extremes(n):
    t = (n - 1) // 3
    marks = [pytest.mark.sweep] if n in (5, 6, 32) else [slow] * (n > 4)
    return [pytest.param(n, k, marks=marks) for k in (t + 1, n - t)]


@pytest.mark.parametrize("curve", ["ristretto255", "bls12-381"])
@pytest.mark.parametrize(("n", "k"), [case for n in (4, 5, 6, 7, 16, 32) for case in extremes(n)])
def test_exports_pass_an_independent_check(tmp_path, curve, n, k):
    checker = shared_file("tools/check_keys.py")
    report = adkg_json("local", "-n", n, "-k", k, "--curve", curve, "--out", tmp_path, "--json")
    exports = [tmp_path / f"export-{j}.json" for j in range(1, n + 1)]
    for j, path in enumerate(exports, 1):
        path.write_text(adkg("export", "--home", tmp_path / f"node-{j}", "--secret").stdout)
        assert report["public_key"] in path.read_text()
    result = subprocess.run([sys.executable, checker, *exports], capture_output=True, text=True)
    assert result.stdout == f"{n} shares of a {k}-of-{n} {curve} key hold\n", result.stderr
    assert adkg_json("verify", tmp_path / "record.json", "--json")["unconfirmed"] == []


def survive(folder, n, faulty):
    """The members whom the honest ones blamed."""
    faults = [f"--fault={kind}:{j}" for j, kind in faulty.items()]
    report = adkg_json("local", "-n", n, *faults, "--out", folder, "--json")
    for node in report["nodes"]:
        assert node["status"] == ("faulty" if node["index"] in faulty else "done")
        if node["status"] == "done":
            exported = adkg_json("export", "--home", folder / f"node-{node['index']}", "--secret")
            assert exported["public_key"] == report["public_key"]
    assert set(adkg_json("verify", folder / "record.json", "--json")["unconfirmed"]) <= set(faulty)
    blamed = {j for node in report["nodes"] for j in node["blamed"]}
    assert blamed <= set(faulty)
    return blamed


@pytest.mark.parametrize("kind", ["crash", "bad-share"])
def test_honest_members_finish_beside_a_faulty_one(tmp_path, kind):
    survive(tmp_path, 4, {1: kind})


@slow
@pytest.mark.parametrize("kind", FAULTS)
def test_honest_members_finish_beside_t_of_each_kind(tmp_path, kind):
    blamed = survive(tmp_path, 7, {1: kind, 6: kind})
    if kind in ("silent", "crash"):
        assert not blamed
    if kind == "garbage":
        assert blamed == {1, 6}


@slow
def test_honest_members_finish_beside_mixed_kinds(tmp_path):
    survive(tmp_path, 10, {2: "equivocate", 5: "bad-randex", 10: "crash"})


def test_members_finish_over_emulated_wan_links():
    report = adkg_json("local", "--wan", "aws", "--json")
    assert [node["status"] for node in report["nodes"]] == ["done"] * 4


def test_nothing_is_left_on_disk_without_out(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    result = adkg("local", env=dict.fromkeys(("HOME", "XDG_DATA_HOME", "TMPDIR"), str(tmp_path)))
    assert "No share was kept" in result.stderr
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("name", ["node-2", "record.json", "ceremony.toml"])
def test_occupied_out_is_refused_and_left_alone(tmp_path, name):
    (tmp_path / name).write_text("precious")
    assert name in refusal("local", "--out", tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["precious"]


@pytest.mark.parametrize("path", ["file", "file/below"])
def test_unwritable_out_is_refused(tmp_path, path):
    (tmp_path / "file").touch()
    assert "not a folder that can be written" in refusal("local", "--out", tmp_path / path)


def test_out_on_a_full_disk_names_the_cause(tmp_path, monkeypatch):
    def full(folder):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(disk, "probe", full)
    assert "(No space left on device)" in refusal("local", "--out", tmp_path)


def test_interruption_waits_for_the_homes_that_are_being_made(tmp_path, monkeypatch):
    create = Home.create
    begun, made = [], []

    def create_slowly(path, **options):
        if path.name == "node-1":
            wait_for(lambda: begun)
            raise KeyboardInterrupt
        begun.append(path)
        time.sleep(0.2)
        home = create(path, **options)
        made.append(path)
        return home

    monkeypatch.setattr(Home, "create", create_slowly)
    adkg("local", "--out", tmp_path, status=1)
    assert sorted(made) == sorted(begun)
    assert list(tmp_path.iterdir()) == []


def test_cluster_too_large_for_memory_is_refused(monkeypatch):
    monkeypatch.setattr("adkg.cluster.launcher._BYTES_PER_NODE", 1 << 50)
    assert "adkg simulate" in refusal("local")
