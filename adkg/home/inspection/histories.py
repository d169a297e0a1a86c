"""The folders in `slashing`."""

import os
from contextlib import suppress

from adkg.ceremony.record import Record
from adkg.errors import UsageError
from adkg.home import damage, epochs
from adkg.home.inspection.survey import Epoch, Survey


def examine(survey: Survey) -> None:
    """A history is begun before its shares are stored. To see if one is held would change it."""
    for epoch in survey.epochs:
        if epoch.record and epoch.record.validators and _is_in_use(survey, epoch):
            with suppress(UsageError):  # The loss of an earlier record is a flaw of its own.
                _examine(survey, epoch.name, epoch.record)


def _is_in_use(survey: Survey, epoch: Epoch) -> bool:
    current = epochs.current(survey.home.key_folder(epoch.name))
    return epoch.number == current and epochs.has_share(epoch.folder)


def _examine(survey: Survey, name: str, record: Record) -> None:
    from adkg.home.slashing import history  # Only validators need SQLite.

    path = history.folder_of(survey.home.path, name, record) / history.FILE
    if not os.path.lexists(path):
        resume = f"adkg eth slashing resume --key {name}"
        survey.add(path, damage.MISSING, f"This member signs no duty until you run `{resume}`.")
