"""Searches all the states of a model in `models/`, with Spin."""

import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

MODELS = Path(__file__).parents[2] / "models"

_CUT_SHORT = ("max search depth too small", "out of memory", "MEMLIM bound", "VECTORSZ")


class SearchFailed(Exception):
    """The search has no verdict."""


@dataclass(frozen=True, kw_only=True)
class Verdict:
    broken: str | None
    """The property that some run breaks. If there is none, every state has been visited."""
    reached: set[str]
    """The witnesses that some run has come to."""
    states: int


def search(
    model: Path,
    switches: str,
    folder: Path,
    *,
    is_large: bool = False,
    depth: int = 10_000,
    megabytes: int = 4096,
    compiler_flags: tuple[str, ...] = (),
) -> Verdict:
    """`switches` are the model's macros, as in "N=5 SOLE". All files are made in `folder`."""
    for tool in ("spin", "gcc"):
        if not shutil.which(tool):
            raise SearchFailed(f"The models need {tool}. On Debian: apt-get install spin gcc")
    text = model.read_text() + (MODELS / "common.h").read_text()
    for name in re.findall(r"\w+", re.sub(r"=\d+", "", switches)):
        if not re.search(rf"\b{name}\b", text):
            raise SearchFailed(f"{model.name} does not know {name}. Check the spelling.")

    macros = [f"-D{switch}" for switch in ("REPORT", *switches.split())]
    _run(folder, "spin", *macros, f"-E-I{MODELS}", "-a", str(model))
    # A small search takes less time than optimising its program would.
    flags = ["-O2" if is_large else "-O0", "-w", "-DSAFETY", "-DNOREDUCE", f"-DMEMLIM={megabytes}"]
    _run(folder, "gcc", *flags, *compiler_flags, "-o", "pan", "pan.c")
    return _verdict(_run(folder, "./pan", "-n", f"-m{depth}", "-w25" if is_large else "-w20"))


def _run(folder: Path, *command: str) -> str:
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=900)
    output = done.stdout + done.stderr
    if done.returncode:
        raise SearchFailed(f"{command[0]} ended with status {done.returncode}:\n{output}")
    return output


def _verdict(output: str) -> Verdict:
    """Pan ends with status 0 and "errors: 0" even when it has left states out."""
    errors = re.search(r"errors: (\d+)", output)
    states = re.search(r"(\S+) states, stored", output)
    is_cut_short = any(sign in output for sign in _CUT_SHORT)
    if is_cut_short or "Full statespace search" not in output or not (errors and states):
        raise SearchFailed(f"The search is incomplete:\n{output}")
    broken = re.search(r"^broken: (\w+)$", output, re.MULTILINE)
    if not broken and (int(errors[1]) or "Search not completed" in output):
        raise SearchFailed(f"The search has stopped, but not for a property:\n{output}")
    return Verdict(
        broken=broken[1] if broken else None,
        reached=set(re.findall(r"^reached: (\w+)$", output, re.MULTILINE)),
        states=int(float(states[1])),
    )
