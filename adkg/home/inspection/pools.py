"""The files in `presignatures`. No flaw in them can harm the key."""

import fcntl
import os
from pathlib import Path

from adkg.ceremony import files
from adkg.errors import UsageError
from adkg.home import damage
from adkg.home.inspection.survey import Survey
from adkg.home.pool import pools_in

_TAG_SIGNATURE = "Signature: 8a477f597d28d172789f06886806bc55"
"""What backup tools look for in a CACHEDIR.TAG."""


def examine(survey: Survey) -> None:
    for epoch in survey.epochs:
        pools = [pool.path for pool in pools_in(epoch.folder) if pool.path.is_dir()]
        if epoch.is_past or not pools:
            continue
        descriptor = os.open(epoch.folder, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            pass  # A signer has the pool's lock, and may be between two files.
        else:
            for pool in pools:
                _examine_pool(survey, pool)
        finally:
            os.close(descriptor)


def _examine_pool(survey: Survey, pool: Path) -> None:
    def read(path: Path, kind: str, remedy: str) -> None:
        survey.read(path, lambda _: files.load(path, kind), remedy, harmless=True)

    stored = [*pool.glob("[0-9a-f]*.json"), *pool.glob("[0-9a-f]*.stamp")]
    for name in sorted({path.stem for path in stored}):
        if not os.path.lexists(pool / "spent" / f"{name}.json"):
            remedy = "That presignature is lost, and signing clears it away. Never restore one."
            read(pool / f"{name}.json", "presignature", remedy)
            read(pool / f"{name}.stamp", "stamp", remedy)
    for path in sorted(pool.glob("key-*.json")):
        read(path, "class-key", "Delete it: presigning gets it again.")
    for path in sorted(pool.glob("spent/[!.]*.json")):
        read(path, "spent", "Leave it: only its name counts.")

    tag = pool / "CACHEDIR.TAG"
    if stored or os.path.lexists(tag):
        remedy = "It keeps the pool out of backups. Presigning writes it, if it is not there."
        survey.read(tag, _read_tag, remedy, harmless=True)


def _read_tag(path: Path) -> None:
    if not files.read_text(path).startswith(_TAG_SIGNATURE):
        raise UsageError(f"{path}: {damage.GARBLED}.")
