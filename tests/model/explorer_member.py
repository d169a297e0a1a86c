"""One honest member of four: the real channel, node and blocks, taken one step at a time."""

from functools import cache
from typing import NamedTuple

from adkg.crypto import Tally, digest
from adkg.protocols.blocks import bitmap
from adkg.protocols.runtime.channel import Arrival, Channel
from adkg.protocols.runtime.events import Blame
from adkg.protocols.runtime.message import Message, encode
from adkg.protocols.runtime.node import Node

N = 4
T = 1
HONEST = (1, 2, 3)
FAULTY = 4
SID = digest("exploration")

HOST = 0
"""The sender of what is no message: a tick, or a call from the member's own program."""
ALL = 0
"""The recipient of what is sent to all."""


class Letter(NamedTuple):
    sender: int
    content: Message | str | bytes


TICK = Letter(HOST, "tick")


class Snapshot(NamedTuple):
    """All that a member's future depends on. Members with equal snapshots count as one state."""

    sent: frozenset
    """Each recipient and message so far. What goes to the faulty member alone is left out."""
    report: tuple
    """What the properties speak of."""
    control: tuple
    """The rest, but for what is `stored`."""
    stored: tuple
    """What it has only noted, such as votes short of a threshold."""

    def only_stores_more_than(self, earlier):
        return self[:3] == earlier[:3] and self.stored != earlier.stored


class Member:
    """A subclass opens its blocks, and has `act`, `report`, `control` and `stored`."""

    def __init__(self, me):
        self.channel = Channel(N, me)
        self.channel._settler = self  # Or it would ask for a task of asyncio's.
        self.node = Node(self.channel, SID, T)
        self.sent = set()

    def step(self, letters):
        """One step with these inputs. Returns its blames of honest members."""
        arrivals = []
        for letter in letters:
            if letter.sender != HOST:
                arrivals.append(_arrival(letter))
            elif letter != TICK:
                self.act(letter.content)
        outbox = _result_of(self.channel.step(arrivals, TICK in letters))
        for message in outbox.public:
            self.sent.add((ALL, message))
        for recipient, messages in outbox.private.items():
            if recipient != FAULTY:
                self.sent.update((recipient, message) for message in messages)
        return [e for e in outbox.events if isinstance(e, Blame) and e.member != FAULTY]

    def paths(self):
        """The names of the paths that it has taken, of those that a test may ask about."""
        return set(self.node.paths)

    def snapshot(self):
        scheduler = self.channel.scheduler
        places = tuple(_place_of(task.rule, scheduler.clock) for task in scheduler._tasks)
        control = places, self.control()
        return Snapshot(frozenset(self.sent), self.report(), control, self.stored())


def votes_in(poll, instance, *, instances, width):
    """Who voted for what. A tally tells only counts, so each vote is repeated in an empty one."""
    votes = {}
    for sender in poll.tally.voters(instance):
        alone = Tally(N, instances, width, [])
        alone.repeat(poll.tally, sender, bitmap.pack([instance], instances))
        votes[sender] = alone.quorum(instance, 1)
    return votes


@cache
def _arrival(letter):
    return Arrival(letter.sender, encode([letter.content]))


def _result_of(coroutine):
    try:
        coroutine.send(None)
    except StopIteration as stop:
        return stop.value
    raise RuntimeError("a step waited for the event loop")


def _place_of(coroutine, clock):
    """The instruction at which each of its nested calls waits, and the ticks that are left."""
    place = []
    while hasattr(coroutine, "cr_frame"):
        place += coroutine.cr_code.co_name, coroutine.cr_frame.f_lasti
        coroutine = coroutine.cr_await
    deadline = coroutine.gi_frame.f_locals["self"].deadline
    return *place, None if deadline is None else deadline - clock
