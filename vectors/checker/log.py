"""What has been sent so far, and to whom.

A vector has no times of arrival. So a participant may have heard all that was sent to it, and all
that it sent itself.
"""

from collections import defaultdict

from .ceremony import Ceremony
from .messages import Message, Sent
from .refusal import require

Fact = tuple[str | int, ...]
"""What a message says, such as ("READY", topic, instance)."""


class Log:
    def __init__(self, c: Ceremony) -> None:
        self.c = c
        self._heard: defaultdict[tuple[int, Fact], set[int]] = defaultdict(set)
        self._answered: list[tuple[int, int, Fact]] = []

    def note(self, sent: Sent[Message], *fact: str | int) -> None:
        for recipient in sent.to:
            require(not self.has(recipient, sent.sender, *fact), f"repeats {fact}")
        for recipient in [sent.sender, *sent.to]:
            self._heard[recipient, fact].add(sent.sender)

    def has(self, hearer: int, sender: int, *fact: str | int) -> bool:
        return sender in self._heard[hearer, fact]

    def said(self, sender: int, *fact: str | int) -> bool:
        return self.has(sender, sender, *fact)

    def senders(self, hearer: int, *fact: str | int) -> set[int]:
        """Those who count in a quorum, which guests do not."""
        return {sender for sender in self._heard[hearer, fact] if sender <= self.c.n}

    def count(self, hearer: int, *fact: str | int) -> int:
        return len(self.senders(hearer, *fact))

    def to_all(self, sent: Sent[Message], *, guests: bool = False, but: int = 0) -> None:
        audience = self.c.members + (self.c.guests if guests and sent.sender <= self.c.n else [])
        require(sent.to == [j for j in audience if j not in (sent.sender, but)], "wrong recipients")

    def to_one(self, sent: Sent[Message]) -> int:
        require(len(sent.to) == 1 and sent.to[0] in self.c.members, "wrong recipients")
        return sent.to[0]

    def answers(self, sent: Sent[Message], *request: str | int) -> None:
        """Equal answers are listed once, so one recipient has asked by now and the rest will."""
        require(any(self.has(sent.sender, j, *request) for j in sent.to), "nobody asked for it")
        self._answered += [(sent.sender, j, request) for j in sent.to]

    def check_answers(self) -> None:
        for sender, recipient, request in self._answered:
            problem = f"{sender} answered a {request} that {recipient} never sent"
            require(self.has(sender, recipient, *request), problem)
