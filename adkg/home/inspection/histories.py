"""The folders in `slashing`."""

import os
from contextlib import suppress

from adkg.errors import UsageError
from adkg.home import damage, epochs
from adkg.home.inspection.survey import Epoch, Survey


def examine(survey: Survey) -> None:
    """A history is begun before its shares are stored. To see if one is held would change it."""
    for epoch in survey.epochs:
        is_current = epoch.number == epochs.current(survey.home.key_folder(epoch.name))
        if is_current and epochs.has_share(epoch.folder):
            with suppress(UsageError):  # The loss of an earlier record is a flaw of its own.
                _examine(survey, epoch)


def _examine(survey: Survey, epoch: Epoch) -> None:
    if not (epoch.record and epoch.record.validators):
        return
    from adkg.home.slashing import history  # Only validators need SQLite.

    path = history.folder_of(survey.home.path, epoch.name, epoch.record) / history.FILE
    if not os.path.lexists(path):
        resume = f"adkg eth slashing resume --key {epoch.name}"
        survey.add(path, damage.MISSING, f"This member signs no duty until you run `{resume}`.")
