"""Targets for the files that `python -m experiments` reads."""

import json
from contextlib import chdir
from pathlib import Path

from experiments import experiment, scaling, timeline
from experiments.aws.settings import Settings
from experiments.report import latex, text
from experiments.report.points import attempts_of, points_among
from experiments.results import Results
from tests.fuzz.files import FORMATS, File
from tests.fuzz.refusals import accepts
from tests.fuzz.structure import Structured

_SAMPLES = Path(__file__).parents[1] / "experiments" / "samples"

_EVERY_KEY = """
title = "Every key"
files = "*.py"
sizes = 4
[labels]
"mine:program" = "Mine"
[[sweep]]
protocol = ["adkg", "baseline"]
backend = ["timed", "local", "docker"]
t = 1
thresholds = ["t+1", 3]
faults = ["none", "silent"]
wan = "aws"
pause_ms = 2.5
repeats = 2
[[sweep]]
protocol = "mine:program"
schedule = "chaos"
curves = "secp256k1"
uplink_mbit = 10
[timed]
slowdown = 2.0
[docker]
build_args = ["A=b"]
"""


class ExperimentFile(File):
    """It is loaded in a folder of its own, since it names modules to import from there."""

    def texts(self):
        (self._path.parent / "mine.py").write_text("async def program(node):\n    return 1\n")
        shipped = sorted(Path(experiment.__file__).parent.glob("*.toml"))
        return [_EVERY_KEY, *(path.read_text() for path in shipped)]

    def load(self, path):
        with chdir(path.parent):
            loaded = experiment.load(path)
        assert all(3 * run.t < run.n and run.name.isprintable() for run in loaded.runs)
        Settings.read(loaded.settings.get("aws", {}))


class Measurements(Structured):
    """A kind, and a sweep's results, a trace or a benchmark's figures. No picture is rendered."""

    PREFIX = 1

    def __init__(self, folder):
        self._path = folder / "results.json"
        timed = (Path(__file__).parent / "seeds" / "results.json").read_bytes()
        on_aws = timed.replace(b'"timed"', b'"aws"').replace(b'"instruction_sets"', b'"regions"')
        figures = {"simulate_ristretto255_16": 1.5, "frost_16_bytes": 2.0}
        self.seeds = [
            b"\0" + (_SAMPLES / "0.1.0" / "results.json").read_bytes(),
            b"\0" + timed,
            b"\0" + on_aws,
            b"\0" + timed.replace(b'"baseline", "backend": "timed"', b'"adkg", "backend": "local"'),
            b"\1" + (FORMATS / "traces" / "version-1.json").read_bytes(),
            b"\2" + json.dumps({"bench": "adkg", "figures": figures, "against": "a"}).encode(),
        ]

    def feed(self, data):
        self._path.write_bytes(data[1:])
        return accepts((self._report, self._timeline, self._scaling)[sum(data[:1]) % 3])

    def _report(self):
        results = Results.load(self._path.parent)
        if points := points_among(attempts_of(results)):
            latex.compose(results)
        text.compose(results, points)

    def _timeline(self):
        timeline.read(self._path)

    def _scaling(self):
        scaling.picture.can_draw(scaling._read(self._path).figures)


TARGETS = {"experiment": ExperimentFile, "measurements": Measurements}
