"""Rule V4: an old holder of a validator's key signs nothing once it may have dealt."""

from pathlib import Path

from adkg.home import epochs, marks
from adkg.protocols.runtime.committee import RESHARE

STOPPED = "it has stopped signing, since it has begun to reshare this key"


def has_stopped(key_folder: Path, epoch: int) -> bool:
    """It reads the disk each time, since the reshare may run in another process.

    The marks are written before a share is dealt, and only an abort or the next epoch removes them.
    A member may also deal the share of a refresh from which it has yet to retire.
    """
    while True:
        folder = epochs.folder_of(key_folder, epoch)
        successor = marks.read(marks.of_share(folder))
        if successor and successor == marks.read(marks.of_sole_successor(folder)):
            return True
        epoch += 1
        later = epochs.folder_of(key_folder, epoch)
        if not later.exists():
            return False
        if epochs.read_record(later).terms.operation == RESHARE:
            return True
