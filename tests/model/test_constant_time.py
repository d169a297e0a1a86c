"""The code that handles secrets, under Valgrind. docs/constant-time.md explains the method."""

import json
import shutil
import subprocess
import tomllib
from pathlib import Path

import pytest

from adkg.crypto import CURVES

pytestmark = pytest.mark.sweep

EXTENSION = Path(__file__).parents[2] / "rust_ext"
CRATE = EXTENSION / "constant_time"

REPORTED = 99
"""Valgrind's exit status after a report that no suppression covers."""

BRANCH = "Conditional jump or move depends on uninitialised value"
ADDRESS = "Use of uninitialised value of size 8"


@pytest.fixture(scope="module")
def program() -> str:
    if not shutil.which("valgrind"):
        pytest.fail("This needs Valgrind. On Debian: apt-get install valgrind")
    command = [
        "cargo",
        "build",
        "--release",
        "--locked",
        "--message-format=json-render-diagnostics",
    ]
    built = subprocess.run(command, cwd=CRATE, capture_output=True, text=True, check=False)
    assert built.returncode == 0, built.stderr
    messages = map(json.loads, built.stdout.splitlines())
    return next(str(message["executable"]) for message in messages if message.get("executable"))


def memcheck(program: str, case: str) -> subprocess.CompletedProcess[str]:
    command = [
        "valgrind",
        "--tool=memcheck",
        f"--error-exitcode={REPORTED}",
        f"--suppressions={CRATE / 'suppressions.txt'}",
        "--default-suppressions=no",
        "--error-limit=no",
        "--leak-check=no",
        "--num-callers=30",
        "--show-error-list=yes",
        program,
        case,
    ]
    run = subprocess.run(command, capture_output=True, text=True, check=False)
    print(run.stderr)
    return run


@pytest.mark.parametrize("case", [*CURVES, "storage"])
def test_nothing_but_the_suppressed_depends_on_a_secret(program: str, case: str) -> None:
    run = memcheck(program, case)
    assert run.returncode == 0
    assert f"{case}: done" in run.stdout


@pytest.mark.parametrize(
    ("case", "function", "report"),
    [
        ("leaky-branch", "branch_on_secret", BRANCH),
        ("leaky-index", "index_by_secret", ADDRESS),
        ("leaky-product", "multiply_in_variable_time", ADDRESS),
    ],
)
def test_a_deliberate_leak_is_reported(program: str, case: str, function: str, report: str) -> None:
    run = memcheck(program, case)
    assert run.returncode == REPORTED
    assert f"{case}: done" in run.stdout
    assert report in run.stderr
    assert function in run.stderr


def test_the_profile_is_the_extensions() -> None:
    shipped, checked = (
        tomllib.loads((folder / "Cargo.toml").read_text())["profile"]["release"]
        for folder in (EXTENSION, CRATE)
    )
    del checked["package"]
    assert checked == shipped


def test_the_libraries_are_the_extensions() -> None:
    shipped, checked = locked_versions(EXTENSION), locked_versions(CRATE)
    names = {name for name, _ in shipped}
    others = {(name, version) for name, version in checked - shipped if name in names}
    assert not others, f"Copy the extension's Cargo.lock to {CRATE}, and run `cargo fetch` there."


def locked_versions(folder: Path) -> set[tuple[str, str]]:
    packages = tomllib.loads((folder / "Cargo.lock").read_text())["package"]
    return {(package["name"], package["version"]) for package in packages}
