"""Rules V2 and V4: a validator's last check, between its approval and the use of a share."""

import logging
from pathlib import Path

from adkg.errors import AdkgError
from adkg.home.slashing.history import History
from adkg.home.slashing.marks import Slashable
from adkg.home.slashing.stop import STOPPED, has_stopped
from adkg.schemes.ethereum.duty import ATTESTATION, BLOCK, Duty

log = logging.getLogger("adkg")


class Guard:
    """Of one epoch of a set of validators."""

    def __init__(
        self, history: History, key_folder: Path, epoch: int, public_keys: list[bytes]
    ) -> None:
        self.history = history
        self.numbers = {public_key: number for number, public_key in enumerate(public_keys, 1)}
        self._key_folder = key_folder
        self._epoch = epoch

    def has_stopped(self) -> bool:
        try:
            return has_stopped(self._key_folder, self._epoch)
        except AdkgError as error:
            log.error(f"Signing stops, since a reshare may have begun: {error.for_command_line()}")
            return True

    async def objection(self, public_key: bytes, duty: Duty) -> str | None:
        """If it has none, the duty is in the history, and on disk."""
        if self.has_stopped():
            return STOPPED
        marks = self.history.marks(public_key)
        message = duty.message
        try:
            if duty.kind is BLOCK:
                marks = marks.after_block(message["slot"], bytes(duty))
            elif duty.kind is ATTESTATION:
                source, target = message["source"]["epoch"], message["target"]["epoch"]
                marks = marks.after_attestation(source, target, bytes(duty))
            else:
                return None
            # A repeat is written again, since the first write may be under way, or have failed.
            await self.history.record(public_key, marks)
        except Slashable as cause:
            return str(cause)
        except AdkgError as error:
            log.error(f"A duty is refused, since it cannot be recorded: {error}")
            return "it cannot write its slashing history"
        return None
