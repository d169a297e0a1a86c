"""A tree of adkg with its interpreter, and running its code apart from any other tree's."""

import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import click

_NAMING_A_TREE = (
    "PYTHONPATH",
    "PYTHONHOME",
    "VIRTUAL_ENV",
    "CONDA_PREFIX",
    "PYO3_PYTHON",
    "UV_PROJECT",
    "UV_PROJECT_ENVIRONMENT",
    "UV_WORKING_DIR",
    "GIT_DIR",
    "GIT_INDEX_FILE",
    "GIT_WORK_TREE",
)
_MAXRSS_UNIT = 1 if sys.platform == "darwin" else 1024


class Failed(click.ClickException):
    """A program ended with an error."""

    def __init__(self, command: Sequence[str], status: int, stderr: str) -> None:
        said = stderr.strip() or f"It ended with status {status}."
        if status < 0:
            said += f"\nSignal {-status} ended it. If that is 9, memory may have run out."
        super().__init__(f"{shlex.join(command)} failed:\n{said}")
        self.last_words = said.splitlines()[-1]


class Finished(NamedTuple):
    stdout: str
    seconds: float
    cpu_seconds: float
    """With that of the descendants that were waited for."""
    peak_bytes: int
    """Of the largest of those processes. On Linux it is no less than this process had in use."""

    def json(self) -> Any:
        return json.loads(self.stdout)


def execute(command: Sequence[str], folder: Path, variables: Mapping[str, str] = {}) -> Finished:
    """Run a program, without the variables of this process that would lead it to this tree."""
    kept = {name: value for name, value in os.environ.items() if name not in _NAMING_A_TREE}
    with (
        tempfile.TemporaryFile("w+", errors="replace") as stdout,
        tempfile.TemporaryFile("w+", errors="replace") as stderr,
    ):
        started = time.perf_counter()
        try:
            process = subprocess.Popen(
                command, cwd=folder, env={**kept, **variables}, stdout=stdout, stderr=stderr
            )
        except OSError as error:
            raise click.ClickException(
                f"cannot run {command[0]}: {error.strerror}. Install it."
            ) from None
        with process:
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
        seconds = time.perf_counter() - started
        stdout.seek(0)
        stderr.seek(0)
        if process.returncode:
            raise Failed(command, process.returncode, stderr.read())
        return Finished(
            stdout=stdout.read(),
            seconds=seconds,
            cpu_seconds=usage.ru_utime + usage.ru_stime,
            peak_bytes=usage.ru_maxrss * _MAXRSS_UNIT,
        )


@dataclass(frozen=True)
class Checkout:
    root: Path
    interpreter: Path
    commit: str | None = None
    """The full hash, and then `-dirty` if a file has changed. None where git cannot tell."""

    @property
    def label(self) -> str:
        return short(self.commit) if self.commit else str(self.root)

    def python(self, *arguments: str) -> Finished:
        # The nodes of a local cluster do not look in the working directory.
        return execute(
            [str(self.interpreter), *arguments], self.root, {"PYTHONPATH": str(self.root)}
        )


def short(commit: str) -> str:
    digits, dash, dirty = commit.partition("-")
    return digits[:7] + dash + dirty


THIS = Checkout(Path(__file__).parents[2], Path(sys.executable))
