"""`--against`: finding or building the other commit."""

import shutil
import sys
from contextlib import suppress
from pathlib import Path

import click

from experiments.bench import progress, ticking
from experiments.bench.checkout import THIS, Checkout, Failed, execute

CACHE = THIS.root / ".bench_cache"

_BUILT = Path(".venv", "built")
"""Made last, so that an interrupted build is begun again."""
_SYNC = ("uv", "sync", "--locked", "--no-dev", "--extra=experiments", "--compile-bytecode")


def prepare(name: str) -> Checkout:
    """The built checkout in the folder of that name, or else that commit of this repository."""
    folder = Path(name).resolve() if name and Path(name).is_dir() else _built(_hash_of(name))
    other = Checkout(folder, folder / ".venv" / "bin" / "python", _commit_in(folder))
    _check_it_runs(other, name)
    for checkout in (THIS, other):  # Or only one of the two might compile at every start.
        checkout.python("-m", "compileall", "-q", "adkg", "experiments")
    return other


def _hash_of(name: str) -> str:
    _require("git")
    if not (THIS.root / ".git").exists():
        raise click.UsageError(
            f"--against {name}: it is no folder, and {THIS.root} is no clone in which to find a "
            "commit. Run this in a clone, or give the folder of a built checkout."
        )
    try:
        return _git(THIS.root, "rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}")
    except Failed as error:
        raise click.UsageError(
            f"--against {name}: it is no folder, and git finds no such commit "
            f"({error.last_words}). Check the name, or `git fetch` it."
        ) from None


def _built(commit: str) -> Path:
    folder = CACHE / commit
    if (folder / _BUILT).exists():
        return folder
    _require("uv")
    progress(f"Building {commit} in {folder}. That takes a few minutes, once.")
    shutil.rmtree(folder, ignore_errors=True)
    _git(THIS.root, "clone", "--no-checkout", str(THIS.root), str(folder))
    _git(folder, "checkout", "--detach", commit)
    with ticking("building", seconds=30):
        execute([*_SYNC, f"--python={sys.executable}"], folder)
    (folder / _BUILT).touch()
    return folder


def _commit_in(folder: Path) -> str | None:
    if (folder / ".git").exists():  # Git would otherwise answer for a repository around it.
        with suppress(click.ClickException):
            return _git(folder, "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*")
    return None


def _check_it_runs(other: Checkout, name: str) -> None:
    remedy = "Run `uv sync --locked --extra experiments` there, or give a commit."
    if not other.interpreter.exists():
        raise click.UsageError(f"--against {name}: {other.interpreter} is missing. {remedy}")
    try:
        found = other.python("-c", "import adkg.crypto; print(adkg.__file__)").stdout.strip()
    except Failed as error:
        raise click.UsageError(
            f"--against {name}: adkg does not load in {other.root} ({error.last_words}). {remedy}"
        ) from None
    if Path(found).parents[1] != other.root:
        raise click.UsageError(
            f"--against {name}: its interpreter runs {found}, which is another tree's. {remedy}"
        )


def _require(program: str) -> None:
    if shutil.which(program) is None:
        raise click.UsageError(
            f"--against needs {program} to build a commit, and it is not on the PATH. Install it, "
            "or give the folder of a built checkout."
        )


def _git(folder: Path, *arguments: str) -> str:
    return execute(["git", *arguments], folder).stdout.strip()
