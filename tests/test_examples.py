"""The examples, and the Python in the documentation, run as they are printed."""

import csv
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

# Pytester forgets what a session imports, and the extension cannot be imported a second time.
import adkg.testing.grid  # noqa: F401
from tests.support.commands import PATIENCE, environment
from tests.support.loopback import Ports
from tests.support.replays import printed_commands

pytest_plugins = "pytester"

ROOT = Path(__file__).resolve().parents[1]
_TESTED_IN_INTEROP = {ROOT / "examples/committee.py", *ROOT.glob("examples/sign_*.py")}
SCRIPTS = sorted(
    {*ROOT.glob("examples/*.py")} - {*ROOT.glob("examples/test_*.py")} - _TESTED_IN_INTEROP
)

_CALL_TESTS = """
for name, function in list(globals().items()):
    if name.startswith("test_"):
        function()
        print(name)
"""


def python(*arguments, folder):
    options = {"capture_output": True, "text": True, "timeout": PATIENCE, "env": environment()}
    result = subprocess.run([sys.executable, *arguments], cwd=folder, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def output_of(code, folder):
    (script := folder / "example.py").write_text(code)
    return python(script, folder=folder)


def blocks(page, language="python"):
    text = (ROOT / "docs" / page).read_text()
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.M | re.S)


@pytest.mark.parametrize("path", SCRIPTS, ids=lambda path: path.name)
def test_an_example_runs(tmp_path, path):
    assert output_of(path.read_text(), tmp_path)


def test_the_api_page_makes_a_key(tmp_path):
    [code] = blocks("api.md")
    assert "7400 + j" in code
    with Ports() as ports:  # The one change: fixed ports could be in use.
        free = [ports.take().port for _ in range(4)]
        output = output_of(code.replace("7400 + j", f"{free}[j - 1]"), tmp_path)
    assert re.fullmatch("[0-9a-f]{96}\n", output)


def test_the_page_on_key_sets_runs(tmp_path):
    [code] = blocks("key-sets.md")
    output_of(code.replace("count=100", "count=7"), tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("page", "end"), [("key-sets.md", "[0-9a-f]{192}"), ("bitcoin.md", "Valid.*")]
)
def test_the_commands_that_open_a_page_run(tmp_path, page, end):
    commands = f'adkg() {{ {shlex.quote(sys.executable)} -m adkg "$@"; }}\n{blocks(page, "sh")[0]}'
    run = {"cwd": tmp_path, "text": True, "timeout": PATIENCE, "env": environment()}
    assert re.fullmatch(
        end, subprocess.check_output(["bash", "-ec", commands], **run).splitlines()[-1]
    )


@pytest.mark.slow
def test_the_tests_on_the_simulator_page_pass(tmp_path):
    found = blocks("simulator.md")
    assert found
    for code in found:
        assert output_of(code + _CALL_TESTS, tmp_path).startswith("test_")


@pytest.mark.slow
@pytest.mark.parametrize("page", ["blocks.md", "pytest.md"])
def test_the_tests_on_a_page_pass_under_pytest(pytester, page):
    files = {f"test_{number}": code for number, code in enumerate(blocks(page))}
    pytester.makepyfile(**files)
    passed, skipped, failed = pytester.inline_run("-pno:hypothesispytest").listoutcomes()
    assert not skipped + failed
    assert files
    assert {Path(report.fspath).stem for report in passed} == set(files)


@pytest.fixture
def clone(pytester):
    """As much of one as the examples need. Its sweeps are cut to one size and one repeat."""
    shutil.copytree(ROOT / "examples", pytester.path / "examples")
    shutil.copy(ROOT / "pyproject.toml", pytester.path)
    (pytester.path / "experiments").symlink_to(ROOT / "experiments")
    for file in pytester.path.glob("examples/*.toml"):
        file.write_text(re.sub(r"(?m)^(sizes|repeats) = .*\n", "", file.read_text()) + "sizes = 4")
    return pytester.path


def protocols_in(folder):
    with (folder / "results.csv").open() as file:
        return [row["protocol"] for row in csv.DictReader(file)]


@pytest.mark.slow
def test_the_tutorial_goes_as_it_says(pytester, clone):
    for code in blocks("tutorial.md"):
        (clone / code.splitlines()[0].removeprefix("# ")).write_text(code)
    lines = "".join(blocks("tutorial.md", "sh")).splitlines()
    outputs = []
    sessions = []
    for program, *arguments in (shlex.split(line, comments=True) for line in lines):
        if program == "pytest":
            sessions.append(pytester.runpytest(*arguments, "-pno:hypothesispytest"))
        else:
            assert program == "python"
            outputs.append(python(*arguments, folder=clone))

    for output in outputs[:2]:
        assert output.count("64 transactions") == 3
    first, attack, replay = sessions
    stall, command = blocks("tutorial.md", "text")
    first.assert_outcomes(passed=12, failed=1)
    assert stall in re.sub(r"(?m)^E {7}", "", first.stdout.str())
    attack.assert_outcomes(passed=3, failed=1)
    [printed] = printed_commands(attack.stdout.str())
    assert set(shlex.split(command)[1:]) < set(shlex.split(printed))
    replay.assert_outcomes(failed=1)
    assert "assert {None} in" in replay.stdout.str()

    [experiment] = blocks("tutorial.md", "toml")
    assert (ROOT / "examples/atomic_broadcast.toml").read_text().endswith(experiment)
    assert protocols_in(clone / "broadcast") == ["adkg", "atomic_broadcast:program"]
    for picture in ("attack.png", "broadcast/runtime.png", "broadcast/bytes.png"):
        assert (clone / picture).read_bytes().startswith(b"\x89PNG")


@pytest.mark.sweep
def test_the_agreement_runs_among_processes_and_in_an_experiment(clone):
    output = python("examples/textbook_agreement.py", "local", folder=clone)
    # Whether the attack on the textbook succeeds there depends on the machine's speed.
    assert re.search(r"mended: decisions \{1: (True|False), 2: \1, 3: \1}", output)
    arguments = "run", "examples/textbook_agreement.toml", "--out", "costs"
    python("-m", "experiments", *arguments, folder=clone)
    assert protocols_in(clone / "costs") == [
        "textbook_agreement:textbook",
        "textbook_agreement:mended",
    ]
