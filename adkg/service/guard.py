"""Rules V2 and V4: a validator's last check, between its approval and the use of a share."""

import logging
from collections.abc import Callable
from pathlib import Path

from adkg.errors import AdkgError
from adkg.home.slashing.history import HELD, History
from adkg.home.slashing.marks import Slashable
from adkg.home.slashing.stop import STOPPED, has_stopped
from adkg.schemes.ethereum.duty import ATTESTATION, BLOCK, Duty

log = logging.getLogger("adkg")

_WAITS = "it waits after a reshare, a restore or an outage"


class Guard:
    """Of one epoch of a set of validators."""

    def __init__(
        self,
        history: History,
        key_folder: Path,
        epoch: int,
        public_keys: list[bytes],
        clock: Callable[[], float],
    ) -> None:
        self.history = history
        self.numbers = {public_key: number for number, public_key in enumerate(public_keys, 1)}
        self._key_folder = key_folder
        self._epoch = epoch
        self._clock = clock

    def has_stopped(self) -> bool:
        try:
            return has_stopped(self._key_folder, self._epoch)
        except AdkgError as error:
            log.error(f"Signing stops, since a reshare may have begun: {error.for_command_line()}")
            return True

    @property
    def can_sign(self) -> bool:
        return not (self.history.is_held or self.has_stopped())

    async def objection(self, public_key: bytes, duty: Duty) -> str | None:
        """If it has none, the duty is in the history, and on disk."""
        if self.has_stopped():
            return STOPPED
        if self.history.is_held:
            return HELD
        self.history.keep_up(self._clock())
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
            floor = self.history.floor
            is_waiting = floor.slot >= 0 and (
                marks.slot == floor.slot if duty.kind is BLOCK else marks.source == floor.source
            )
            return f"{_WAITS}, so {cause}" if is_waiting else str(cause)
        except AdkgError as error:
            log.error(f"A duty is refused, since it cannot be recorded: {error}")
            return "it cannot write its slashing history"
        return None
