"""Decides which of the frames that arrive go into a step, and so into the journal.

A duplicate is dropped. A message that an open block takes is charged to its sender's budget, and
only those can be a flood. Any other message is early, and holds up nothing that comes after it.
"""

from collections import deque
from collections.abc import Callable, Iterable, Sequence
from hashlib import sha256

from adkg.crypto import InvalidData
from adkg.protocols.runtime.channel import Arrival, Channel
from adkg.protocols.runtime.early import ALLOWANCE, AskAgain, EarlyMessages
from adkg.protocols.runtime.message import DIGEST_SIZE, Address, Message, encode

STEP_SHARE = 1 << 16
"""The bytes that a step takes from one sender, so that a flood delays only itself."""

STEP_CHARGE = 1 << 10
"""Added to each frame's length for that purpose."""

_SHORT_FRAME = 256
_LONG_FRAME = 1 << 13
"""Such a frame is decoded again in its step, so that it does not wait in memory twice."""


class Inbox:
    def __init__(
        self,
        channel: Channel,
        peers: Iterable[int],
        *,
        ask_again: AskAgain,
        on_arrival: Callable[[], None],
        on_flood: Callable[[int], None],
    ) -> None:
        self.duplicates = 0
        self.flooders: set[int] = set()
        """Nothing more is taken from these."""
        self.is_replaying = False
        """While this is set all messages are early, since the budget is not yet what it was."""
        self._channel = channel
        self._early = EarlyMessages(ask_again)
        self._on_arrival = on_arrival
        self._on_flood = on_flood
        self._seen: dict[int, dict[bytes, None]] = {peer: {} for peer in peers}
        """Dicts, since a set of a dozen or two takes up to three times the memory."""
        self._taken_apart: set[tuple[int, bytes]] = set()
        """Frames of which some messages may have been seen alone."""
        self._recalled: set[int] = set()
        """The senders that the journal has frames of. It does not say which were taken apart."""
        self._next_step: list[Arrival] = []
        self._in_next_step: dict[int, int] = {}
        self._backlogs: dict[int, deque[bytes]] = {}
        """Each sender's frames for later steps. Decoded, they could take many times their bytes."""

    def __bool__(self) -> bool:
        return bool(self._next_step)

    def room(self, sender: int) -> int:
        """The length of the longest frame that could be of use now."""
        if sender in self.flooders:
            return 0
        return self._channel.budget.left(sender) + ALLOWANCE

    def skip(self, sender: int, number: int, size: int) -> None:
        """Note that a frame was not read, for lack of `room`."""
        if sender not in self.flooders:
            self._early.note_dropped(sender, number, size)

    def deliver(self, sender: int, frame: bytes, number: int) -> None:
        """`number` is the frame's among those of its sender, by which it can be asked for again."""
        if sender in self.flooders:
            return
        size = len(frame)
        name = frame if size < DIGEST_SIZE else _name_of(frame)
        if name in self._seen[sender]:
            self.duplicates += 1
        elif size > ALLOWANCE and size > self.room(sender):
            self.skip(sender, number, size)
        elif messages := self._if_new_and_due(sender, frame, name):
            self._admit(Arrival(sender, frame, messages if size < _LONG_FRAME else None), name)
        else:
            self._deliver_singly(sender, frame, number, name)

    def recall(self, sender: int, frame: bytes) -> None:
        """Count a frame as seen, since the journal has it."""
        self._seen[sender][_name_of(frame)] = None
        self._recalled.add(sender)

    def reconsider(self) -> None:
        """Let in the early messages whose blocks have opened, and ask for those that were lost."""
        opened = self._channel.opened
        if not opened:
            return
        self._channel.opened = {}
        for address in opened:
            for sender, frame in self._early.release(address):
                self._reconsider(sender, address, frame)
        self._early.ask_for_dropped(opened, self.room)

    def take(self) -> list[Arrival]:
        """The frames of the next step."""
        arrivals = self._next_step
        self._next_step = []
        self._in_next_step.clear()
        for sender, backlog in list(self._backlogs.items()):
            taken = 0
            while backlog and taken < STEP_SHARE:
                frame = backlog.popleft()
                self._next_step.append(Arrival(sender, frame))
                taken += len(frame) + STEP_CHARGE
            self._in_next_step[sender] = taken
            if not backlog:
                del self._backlogs[sender]
        return arrivals

    def _if_new_and_due(self, sender: int, frame: bytes, name: bytes) -> Sequence[Message] | None:
        """The frame's messages, if it can go into a step whole: the usual case."""
        if self._taken_apart and (sender, name) in self._taken_apart:
            return None
        try:
            messages = self._channel.vocabulary.decode(frame)
        except InvalidData:
            return None
        if sender in self._recalled:
            names = (_name_of(encode([message])) for message in messages)
            if not self._seen[sender].keys().isdisjoint(names):
                return None
        return messages if self._are_due(sender, messages) else None

    def _are_due(self, sender: int, messages: Sequence[Message]) -> bool:
        channel = self._channel
        for message in messages:
            route = channel.routes.get((type(message), message.topic))
            if route is None or (sender > channel.n and not route.hears_guests):
                return False
            if route.is_due and not route.is_due(sender, message):
                return False
        return not self.is_replaying

    def _deliver_singly(self, sender: int, frame: bytes, number: int, name: bytes) -> None:
        try:
            parts = list(self._channel.vocabulary.take_apart(frame))
        except InvalidData:
            self._admit(Arrival(sender, frame), name)  # Its step blames the sender.
            return
        took_any = False
        for address, alone, message in parts:
            if sender in self.flooders:
                return
            own_name = _name_of(alone)
            if own_name in self._seen[sender] or self._early.has(sender, address, alone):
                continue
            if message and self._are_due(sender, [message]):
                self._admit(Arrival(sender, alone, [message]), own_name)
                took_any = True
            elif self._early.keep(sender, address, alone):
                took_any = True
            else:
                self._early.note_dropped(sender, number, address)
        if took_any and sender not in self.flooders:
            self._taken_apart.add((sender, name))

    def _reconsider(self, sender: int, address: Address, frame: bytes) -> None:
        name = _name_of(frame)
        if sender in self.flooders or name in self._seen[sender]:
            return
        try:
            [message] = self._channel.vocabulary.decode(frame)
        except InvalidData:
            self._admit(Arrival(sender, frame), name)
            return
        if self._are_due(sender, [message]):
            self._admit(Arrival(sender, frame, [message]), name)
        else:
            self._early.keep(sender, address, frame)

    def _admit(self, arrival: Arrival, name: bytes) -> None:
        sender = arrival.sender
        if not self._channel.budget.spend(sender, arrival.frame):
            self._cut_off(sender)
            return
        self._seen[sender][name] = None
        taken = self._in_next_step.get(sender, 0)
        if taken >= STEP_SHARE:
            self._backlogs.setdefault(sender, deque()).append(arrival.frame)
            return
        self._in_next_step[sender] = taken + len(arrival.frame) + STEP_CHARGE
        if not self._next_step:
            self._on_arrival()
        self._next_step.append(arrival)

    def _cut_off(self, sender: int) -> None:
        self.flooders.add(sender)
        self._backlogs.pop(sender, None)
        self._on_flood(sender)


def _name_of(frame: bytes) -> bytes:
    """Most frames are short, and stand for themselves unless they could pass for a digest."""
    size = len(frame)
    return frame if size < _SHORT_FRAME and size != DIGEST_SIZE else sha256(frame).digest()
