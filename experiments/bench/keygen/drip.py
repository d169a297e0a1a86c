"""The dearest schedule that we know: it takes batches apart, forces coins, and starves victims."""

from adkg.sim import messages
from adkg.sim.schedules import SlowHelp, Split

_APART_MS = 3000
"""Longer than any pause between steps."""


class Drip(Split, SlowHelp):
    """Each dealing and each proposal arrives alone, so that every vote on it is a frame."""

    def hold(self, sender: int, recipient: int, message: messages.Message) -> int:
        if isinstance(message, messages.Propose | messages.Piece):
            return _APART_MS * sender
        if isinstance(message, messages.Help):
            return SlowHelp.hold(self, sender, recipient, message) + self.now
        return Split.hold(self, sender, recipient, message)
