from itertools import product
from pathlib import Path

import pytest

from adkg.errors import UsageError
from experiments.backends.simulator import Simulator
from experiments.experiment import load
from experiments.report import paper
from experiments.report.points import Attempt
from experiments.runs import Run

SHIPPED = Path(__file__).parents[2] / "experiments"

SAMPLE = """\
[[sweep]]
sizes = [4, 8]
thresholds = ["t+1", "n-t"]
curves = "ed25519"
"""


@pytest.fixture
def read(tmp_path):
    def read(text):
        path = tmp_path / "sweep.toml"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return load(path)

    return read


def test_only_the_sizes_are_needed(read):
    assert read("sizes = 16").runs == [Run("adkg", "simulator", "ristretto255", 16, 5, 11)]


def test_sweeps_inherit_from_the_top_and_share_no_run(read):
    experiment = read("""
        sizes = [7]
        repeats = 2
        wan = "aws"
        [[sweep]]
        thresholds = ["2t+1", "n-t", 5]
        [[sweep]]
        backend = "aws"
        wan = "none"
        t = 1
        faults = "silent"
        repeats = 1
        [aws]
        anything = 1
    """)
    assert experiment.runs == [
        Run("adkg", "simulator", "ristretto255", 7, 2, 5, "none", 0, "aws"),
        Run("adkg", "simulator", "ristretto255", 7, 2, 5, "none", 1, "aws"),
        Run("adkg", "aws", "ristretto255", 7, 1, 3, "silent"),
    ]
    assert experiment.settings == {"simulator": {}, "aws": {"anything": 1}}


@pytest.mark.parametrize(
    "saved",
    [
        SAMPLE.encode("utf-8-sig"),
        SAMPLE.encode("utf-16"),
        SAMPLE.replace("\n", "\r\n"),
        SAMPLE.replace(" ", "\N{NO-BREAK SPACE}"),
        SAMPLE.replace("ed25519", " Ed25519").replace("n-t", "n - t"),
        SAMPLE.replace("[[sweep]]", "[sweep]"),
        f"```toml\n{SAMPLE}```\n",
    ],
)
def test_a_file_means_the_same_however_it_was_saved(read, saved):
    terms = [(run.curve, run.n, run.k) for run in read(saved).runs]
    assert terms == [("ed25519", n, k) for n, k in [(4, 2), (4, 3), (8, 3), (8, 6)]]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("", "'sizes' is missing"),
        ("sizes = [4", "not valid TOML"),
        ("sizes = 4\nbandwidth = 10", "called 'uplink_mbit'"),
        ("n = 4", "called 'sizes'"),
        ("sizes = 4\n[[sweep]]\nfault = 'crash'", "sweep 1: .*called 'faults'"),
        ("sizes = 4\nSeed = 1", "called 'repeats'.*the seeds are 0, 1"),
        ("sizes = 4\nlabels.adgk = 'x'", "labels.*nearest known one is 'adkg'"),
        ("sizes = 4\nlabels.adkg = ' '", "1 to 60 characters"),
        ("sizes = 4\nlabels.adkg = 1", "text in quotes"),
        ("sizes = 4\nfaults = 'crash'\nlabels.adkg = 'crash'", "would name two things"),
        ("sizes = 4\n[labels]\nrepeats = 2", "it is a key of a sweep"),
        ("size = [4]", "nearest known one is 'sizes'"),
        (
            "[[sweep]]\nsizes = 4\n[[sweep]]\nrepeat = 2",
            "sweep 2: .*nearest known one is 'repeats'",
        ),
        ("sweep = [1]", "sweep 1: it must be a table"),
        ("sizes = []", "sizes: the list is empty"),
        ("sizes = [3]", "sizes: 3 is out of range"),
        ("sizes = [4.0]", "not a whole number"),
        ("sizes = 4\nrepeats = true", "repeats: True is not a whole number"),
        ("sizes = 4\nrepeats = 0", "repeats: 0 is out of range"),
        ("sizes = [7, 4]\nt = 2", "t: 2 is out of range at n = 4"),
        ("sizes = 7\nthresholds = [6]", "at n = 7 and t = 2. Give 3 to 5"),
        ("sizes = 4\nthresholds = '2t'", "nearest known one is '2t\\+1'"),
        ("sizes = 4\ncurves = ['bls12381']", "nearest known one is 'bls12-381'"),
        ("sizes = 4\nfaults = [1]", "use the key `t`"),
        ("sizes = 4\nprotocol = 'baseline'\nfaults = 'bad-randex'", "baseline has no 'bad-randex'"),
        ("sizes = 4\nbackend = 'aws'\nwan = 'aws'", "AWS has real delays"),
        ("sizes = 4\n[timed]\nslowdwn = 2", "\\[timed\\]: .*nearest known one is 'slowdown'"),
        ("sizes = 4\n[timed]\nuplink_mbit = nan", "uplink_mbit: nan is out of range"),
        ("sizes = 4\n[local]\ntimeout_seconds = 'long'", "\\[local\\]: .*timeout_seconds"),
        ("sizes = 4\n[simulator]\nseed = 1", "has no settings"),
        ("sizes = 4\nschedule = 'caos'", "schedule: .*nearest known one is 'chaos'"),
        ("sizes = 4\nuplink_mbit = 0", "uplink_mbit: 0 is not a usable rate"),
        ("sizes = 4\nuplink_mbit = nan", "uplink_mbit: nan is not a usable rate"),
        ("sizes = 4\nuplink_mbit = '10'", "uplink_mbit: '10' is not a number"),
        pytest.param(
            f"sizes = {list(range(4, 1025))}\nrepeats = 1000", "over 1,000,000 runs", id="endless"
        ),
        pytest.param(f"sizes = 4\nuplink_mbit = {10**400}", "not a usable rate", id="huge"),
        pytest.param(f"sizes = 4\nprotocol = '{'a' * 300}:b'", "name too long", id="long"),
        ("sizes = 4\npause_ms = inf", "pause_ms: inf is not a usable pause"),
        ("sizes = 4\nbackend = 'aws'\nschedule = 'split'", 'Give it a sweep with backend = "sim'),
        ("sizes = 4\nbackend = 'timed'\nschedule = 'lockstep'", "lockstep counts ticks"),
        ("sizes = 4\nschedule = 'lockstep'\npause_ms = 0", 'Set pause_ms = "default"'),
        ("sizes = 4\nschedule = 'lockstep'\nwan = 'aws'", 'Set wan = "none"'),
        ("sizes = 4\n[local]\nuplink_mbit = 1", "uplink_mbit: it is a key of a sweep"),
        ("sizes = 4\n[aws]\nschedule = 'chaos'", "schedule: it is a key of a sweep"),
        ("sizes = 4\ntimed.uplink_mbit = 1", "ignored, since no run is on that back end"),
        ("sizes = 4\ntimed.slowdown = 2", "ignored, since no run is on that back end"),
        (
            "sizes = 4\nbackend = 'timed'\nuplink_mbit = 2\ntimed.uplink_mbit = 1",
            "ignored, since a sweep has its own",
        ),
    ],
)
def test_a_mistake_is_named_with_its_place(read, text, complaint):
    with pytest.raises(UsageError, match=f"sweep.toml: .*{complaint}"):
        read(text)


def test_limits_are_lists_too_and_each_value_counts_once(read):
    runs = read("""
        sizes = 4
        schedule = ["random", "Chaos"]
        uplink_mbit = ["unlimited", inf, 10, 10.0, 0.5]
        pause_ms = ["default", 0]
    """).runs
    assert [(run.schedule, run.uplink_mbit, run.pause_ms) for run in runs] == list(
        product(["random", "chaos"], [None, 10, 0.5], [None, 0])
    )
    assert len({run.name for run in runs}) == len(runs)


def test_the_quick_sweep_has_a_run_that_tosses_coins():
    [run] = [run for run in load(SHIPPED / "quick.toml").runs if run.schedule != "random"]
    assert run.backend == "simulator"
    assert all(result.node.coins > 0 for result in Simulator().run(run))


@pytest.mark.parametrize("path", sorted(SHIPPED.glob("*.toml")), ids=lambda path: path.name)
def test_every_shipped_file_has_both_protocols(path):
    assert {run.protocol for run in load(path).runs} == {"adkg", "baseline"}


def test_the_full_sweep_fills_every_cell_of_table_3():
    points = [Attempt(run=run) for run in load(SHIPPED / "table3.toml").runs]
    cells = {(p.series, p.run.curve, p.run.n) for p in points if p.setting.is_like_the_papers}
    assert cells == {(*row, n) for row, sizes in paper.TABLE_3.items() for n in sizes}
