import csv
import json
import signal
from contextlib import contextmanager
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner

from adkg.errors import AdkgError
from adkg.home import storage
from experiments import sweep
from experiments.backends.simulator import Simulator
from experiments.group import main
from experiments.report import figures


class Stage:
    """Stands in for every back end. `mishaps` says what goes wrong in which repeat."""

    def __init__(self, folder):
        self.file, self.out = folder / "sweep.toml", folder / "out"
        self.mishaps, self.ran, self.opened, self.closed = {}, [], [], 0

    def __call__(self, text="sizes = 4\nrepeats = 3"):
        self.file.write_text(text)
        return CliRunner().invoke(main, ["run", str(self.file), "--out", str(self.out)])

    def rows(self):
        return list(csv.DictReader((self.out / "results.csv").read_text().splitlines()))

    @contextmanager
    def open(self, runs, settings, out):
        self.opened.append((len(runs), settings))
        if runs[0].backend in self.mishaps:
            raise self.mishaps[runs[0].backend]
        try:
            yield self
        finally:
            self.closed += 1

    def hardware(self):
        return {"processor": "abacus"}

    def run(self, run):
        self.ran.append(run.repeat)
        if isinstance(mishap := self.mishaps.pop(run.repeat, None), BaseException):
            raise mishap
        results = Simulator().run(run)
        results[0].share_matches = mishap != "wrong share"
        return results


@pytest.fixture(autouse=True)
def keep_signals(monkeypatch):
    monkeypatch.setattr(signal, "signal", lambda *_: None)


@pytest.fixture
def stage(tmp_path, monkeypatch):
    made = Stage(tmp_path)
    monkeypatch.setattr(sweep, "factory_of", lambda backend: made.open)
    monkeypatch.setattr(figures, "draw_all", lambda points, folder: None)
    return made


def test_one_command_gives_the_data_the_report_and_the_figures(tmp_path):
    real = Stage(tmp_path)
    done = real('sizes = 4\nbackend = "timed"\nprotocol = ["adkg", "baseline"]\nthresholds = "t+1"')
    assert done.exit_code == 0, done.output
    assert done.stdout == f"{real.out / 'report.md'}\n"
    assert "[2/2] baseline-timed" in done.stderr

    runs = json.loads((real.out / "results.json").read_text())["runs"]
    for run, row in zip(runs, real.rows(), strict=True):
        assert (row["status"], row["emulated"]) == ("valid", "true")
        assert (row["public_key"], row["commit"]) == (run["public_key"], run["commit"] or "")
        assert float(row["load_average"]) == run["load"]["average"]
        assert f"cores: {run['hardware']['cores']}" in row["hardware"]
        assert float(row["bytes_sent"]) == sum(m["bytes_sent"] for m in run["members"].values()) / 4
    report = (real.out / "report.md").read_text()
    splits = ("phases", "cpu-by-phase", "bytes-by-phase", "bytes-by-kind")
    for name in ("runtime", "bytes", "cpu", *splits):
        assert f"]({name}.png)" in report
        assert (real.out / f"{name}.png").read_bytes().startswith(b"\x89PNG")
        pdf = (real.out / f"{name}.pdf").read_bytes()
        assert pdf.startswith(b"%PDF")
        assert b"/Type3" not in pdf
        assert ElementTree.parse(real.out / f"{name}.svg").getroot().tag.endswith("svg")
    assert "baseline, k = t+1 & " in (real.out / "table.tex").read_text()


def test_an_interrupted_sweep_cleans_up_and_resumes_where_it_stopped(stage):
    stage.mishaps[1] = KeyboardInterrupt()
    stopped = stage()
    assert (stopped.exit_code, stage.closed) == (1, 1)
    assert "the same command resumes" in stopped.stderr
    [first] = stage.rows()
    assert CliRunner().invoke(main, ["report", str(stage.out)]).exit_code == 0
    assert "2 are not done" in (stage.out / "report.md").read_text()

    assert stage("# Spelled otherwise.\nrepeats = 3\nsizes = [4]").exit_code == 0
    assert stage().exit_code == 0
    assert stage.ran == [0, 1, 1, 2]
    assert [count for count, _ in stage.opened] == [3, 2]
    assert stage.rows()[0] == first
    assert len({row["public_key"] for row in stage.rows()}) == 3


@pytest.mark.slow
@pytest.mark.parametrize(
    ("mishap", "cause"),
    [
        (AdkgError("node 3 failed"), "node 3 failed"),
        (KeyError("bug"), "KeyError"),
        ("wrong share", "share of member 1 does not match"),
    ],
)
def test_a_failed_run_is_recorded_costs_no_other_and_is_tried_again(stage, mishap, cause):
    stage.mishaps[1] = mishap
    assert stage().exit_code == 1
    assert [row["status"] for row in stage.rows()] == ["valid", "failed", "valid"]
    assert stage.rows()[1]["seconds"] == ""
    assert cause in stage.rows()[1]["error"]
    assert cause in (stage.out / "report.md").read_text()

    assert stage().exit_code == 0
    assert stage.ran == [0, 1, 2, 1]
    assert cause not in (stage.out / "report.md").read_text()


def test_a_back_end_that_cannot_start_fails_only_its_own_runs(stage):
    stage.mishaps["docker"] = AdkgError("no engine")
    assert stage('sizes = 4\nbackend = ["docker", "aws"]\n[aws]\nname = "x"').exit_code == 1
    marks = [(row["error"], row["emulated"]) for row in stage.rows()]
    assert marks == [("docker did not start: no engine", "true"), ("", "false")]
    assert stage.opened == [(1, {}), (1, {"name": "x"})]


def test_results_of_different_experiments_never_mix(stage):
    text = 'sizes = 4\nbackend = ["timed", "local"]\n'
    assert stage(text).exit_code == 0
    assert stage(text + "local.timeout_seconds = 5").exit_code == 0
    before = (stage.out / "results.json").read_bytes()
    for change in ("repeats = 2", "curves = 'ed25519'", "timed.slowdown = 2"):
        refused = stage(text + change)
        assert refused.exit_code == 2
        assert "a different experiment" in refused.stderr
    assert (stage.out / "results.json").read_bytes() == before


def test_a_folder_that_cannot_be_used_is_refused_before_any_run(stage):
    stage.out.write_text("")
    refusals = {"Give the path of a folder": stage()}
    stage.out.unlink()
    stage.out.mkdir()
    with storage.locked(stage.out / ".lock", AdkgError()):
        refusals["another experiment is running"] = stage()
    (stage.out / "results.json").write_text('{"mine": 1}')
    refusals["does not hold an experiment's results"] = stage()
    refusals["nearest known one is 'sizes'"] = stage("sises = 4")
    for complaint, refused in refusals.items():
        assert refused.exit_code == 2
        assert complaint in refused.stderr
    assert stage.opened == []
    assert (stage.out / "results.json").read_text() == '{"mine": 1}'
