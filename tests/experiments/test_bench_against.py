"""`--against` finds or builds the other commit, and says why when it cannot."""

import json
import os
import shutil
import sys

import click
import pytest
from click.testing import CliRunner

from experiments.bench import against, aggregate
from experiments.bench.checkout import execute
from experiments.group import main
from tests.experiments.fake_checkout import fake_checkout

pytestmark = pytest.mark.skipif(not shutil.which("git"), reason="needs git")

FAKE_UV = """#!/bin/sh
echo "$PWD $* [$VIRTUAL_ENV$UV_PROJECT_ENVIRONMENT$PYTHONPATH]" >> {log}
mkdir -p .venv/bin && ln -s {python} .venv/bin/python
test -z "$UV_FAILS"
"""


def git(folder, *words):
    author = "-c", "user.name=a", "-c", "user.email=a@example.org", "-c", "commit.gpgsign=false"
    return execute(["git", *author, *words], folder).stdout.strip()


@pytest.fixture
def repository(tmp_path, monkeypatch):
    """It stands for this tree, and its second commit has a file that the first has not."""
    this = fake_checkout(tmp_path / "this", tmp_path / "log")
    git(this.root, "init")
    git(this.root, "add", "adkg", "experiments")
    git(this.root, "commit", "-m", "first")
    (this.root / "adkg" / "newer.py").touch()
    git(this.root, "add", "adkg")
    git(this.root, "commit", "-m", "second")
    monkeypatch.setattr(against, "THIS", this)
    monkeypatch.setattr(against, "CACHE", this.root / ".bench_cache")
    return this.root


@pytest.fixture
def builds(tmp_path, monkeypatch):
    """The file in which a stand-in for uv notes its calls."""
    log = tmp_path / "builds"
    uv = tmp_path / "bin" / "uv"
    uv.parent.mkdir()
    uv.write_text(FAKE_UV.format(log=log, python=sys.executable))
    uv.chmod(0o755)
    monkeypatch.setenv("PATH", str(uv.parent), prepend=os.pathsep)
    return log


def test_a_commit_is_built_once_in_an_environment_of_its_own(repository, builds, monkeypatch):
    for variable in ("VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT", "PYTHONPATH"):
        monkeypatch.setenv(variable, str(repository))
    commit = git(repository, "rev-parse", "HEAD~1")
    other = against.prepare("HEAD~1")
    assert (other.root, other.commit) == (against.CACHE / commit, commit)
    assert not (other.root / "adkg" / "newer.py").exists()
    assert list((other.root / "adkg").glob("__pycache__/__main__.*"))
    assert against.prepare(commit[:7]) == other
    [build] = builds.read_text().splitlines()
    assert build.startswith(f"{other.root} sync --locked ")
    assert build.endswith(" []")


def test_a_failed_build_is_begun_again(repository, builds, monkeypatch):
    monkeypatch.setenv("UV_FAILS", "1")
    with pytest.raises(click.ClickException, match=r"uv sync .* failed"):
        against.prepare("HEAD")
    monkeypatch.delenv("UV_FAILS")
    against.prepare("HEAD")
    assert len(builds.read_text().splitlines()) == 2


def test_a_folder_has_a_commit_only_if_it_is_a_checkout_itself(repository, tmp_path):
    inner = fake_checkout(repository / "inner", tmp_path / "log")
    assert against.prepare(str(inner.root)).commit is None
    commit = git(repository, "rev-parse", "HEAD")
    assert against.prepare(str(repository)).commit == commit
    (repository / "adkg" / "newer.py").write_text("changed = True")
    assert against.prepare(str(repository)).label == f"{commit[:7]}-dirty"


def refusal(name, benchmark="adkg"):
    result = CliRunner().invoke(main, ["bench", benchmark, f"--against={name}"])
    assert result.exit_code == 2
    return result.stderr


@pytest.mark.parametrize("name", ["no-such-commit", "", "--all", "HEAD:adkg"])
def test_an_unknown_commit_is_refused(repository, name):
    assert "git finds no such commit" in refusal(name)


def test_a_missing_program_is_named(repository, tmp_path, monkeypatch):
    real_git = shutil.which("git")
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "needs git" in refusal("HEAD")
    (tmp_path / "git").symlink_to(real_git)
    assert "needs uv" in refusal("HEAD")


def test_a_commit_needs_a_clone(repository):
    shutil.rmtree(repository / ".git")
    assert "is no clone" in refusal("HEAD")


def test_a_folder_must_run_its_own_adkg(repository, tmp_path):
    other = fake_checkout(tmp_path / "other", tmp_path / "log")
    (other.root / "adkg" / "crypto.py").unlink()
    assert "adkg does not load" in refusal(other.root)
    shutil.rmtree(other.root / "adkg")
    other.interpreter.unlink()
    assert "python is missing" in refusal(other.root)
    other.interpreter.write_text(f'#!/bin/sh\nPYTHONPATH={repository} {sys.executable} "$@"\n')
    other.interpreter.chmod(0o755)
    assert "another tree's" in refusal(other.root)


def test_only_some_benchmarks_compare():
    assert "is for adkg and aggregate only" in refusal("HEAD", "mpc")


def test_aggregation_is_set_over_the_others_own_figure(repository, monkeypatch):
    monkeypatch.setattr(aggregate, "unit_seconds", lambda curve: 1e-4)
    words = ["bench", "aggregate", "--only=aggregate_16", "--repeats=1", "--json"]
    result = CliRunner().invoke(main, [*words, "--against", str(repository)])
    figures = json.loads(result.stdout)["figures"]
    assert figures["aggregate_16_over_other"] == figures["aggregate_16"] / 1000
