"""The folders in `slashing`."""

import os
from contextlib import suppress

from adkg.errors import UsageError
from adkg.home import damage, epochs
from adkg.home.inspection.survey import Survey
from adkg.home.slashing import history

_RESUME = "This member signs no duty until you run `adkg eth slashing resume`."


def examine(survey: Survey) -> None:
    """A history is begun before its shares are stored. Only a service can tell a restored one."""
    for epoch in survey.epochs:
        record = epoch.record
        if record and record.validators and not epoch.is_past and epochs.has_share(epoch.folder):
            with suppress(UsageError):  # The loss of an earlier record is a flaw of its own.
                path = history.folder_of(survey.home.path, epoch.name, record) / history.FILE
                if not os.path.lexists(path):
                    survey.add(path, damage.MISSING, _RESUME)
