"""Checks the dealings that a step has brought in one call, when the first is asked for.

Nothing waits for that, so messages and blame come in the order of checking each alone.
"""

from collections.abc import Callable

from adkg.crypto import Dealing, InvalidData, Share

Verdicts = dict[int, tuple[Dealing, Share | None] | str]
"""By dealer: the dealing and this member's share if that is good, or why a public check fails."""


class DealingChecker:
    """Unless it `looks_ahead` it checks each alone, and several threads may call it."""

    def __init__(
        self, receive: Callable[[dict[int, bytes]], Verdicts], *, looks_ahead: bool = True
    ) -> None:
        self._receive = receive
        self._looks_ahead = looks_ahead
        self._proposed: dict[int, bytes] = {}
        """Each dealer's first payload. Only that is checked ahead."""
        self._unchecked: dict[int, bytes] = {}
        self._checked: Verdicts = {}

    def expect(self, dealer: int, payload: bytes) -> None:
        if self._looks_ahead and dealer not in self._proposed:
            self._proposed[dealer] = payload
            self._unchecked[dealer] = payload

    def check(self, dealer: int, payload: bytes) -> tuple[Dealing, Share | None]:
        """Raise if a public check fails. The share is None if it is not good."""
        if self._unchecked:
            self._checked |= self._receive(self._unchecked)
            self._unchecked = {}
        if dealer in self._checked and payload == self._proposed[dealer]:
            verdict = self._checked.pop(dealer)
        else:
            self._proposed.setdefault(dealer, payload)  # A late PROPOSE is not checked again.
            verdict = self._receive({dealer: payload})[dealer]
        if isinstance(verdict, str):
            raise InvalidData(verdict)
        return verdict
