"""Who gets which frame when. Under the built-in schedules, every frame arrives in the end."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from random import Random

from msgspec.structs import replace

from adkg.crypto import InvalidData
from adkg.errors import Option, UsageError
from adkg.protocols.blocks import bitmap
from adkg.protocols.runtime.directory import Directory
from adkg.protocols.runtime.timing import Timing
from adkg.sim import messages
from adkg.sim.makers import class_of, made_with, warn_if_no_hook
from adkg.sim.messages import Message, Step
from adkg.sim.wan import check_wan, one_way_ms

_MOST_LATENCY_MS = 50
_TICK_MS = 1000
_MINUTE_MS = 60_000
_MOST_HOLD_MS = 10**10
"""About four months. Far beyond that, the clock could no longer tell milliseconds apart."""

Routed = tuple[int | None, bytes]
"""Milliseconds, or None for never, and a frame."""


class Schedule:
    """`random`: each frame takes 1 to 50 ms, or its wide-area delay and up to a tenth more.

    A subclass overrides `hold`, to delay single messages on top of that.
    """

    block_name = ""
    """In a program, the names that lead to the block or namespace of the message at hand."""

    needs_virtual_time = False
    """Whether it makes no sense among real processes."""

    _is_seated = False
    _spares_retired = False

    def __init__(
        self,
        n: int = 0,
        t: int = 0,
        honest: list[int] | None = None,
        random: Random | None = None,
        wan: bool = False,
    ) -> None:
        """Without arguments it waits for a run to seat it, so a subclass need not call this."""
        if honest is not None and random:
            self._sit(n, t, honest, random, wan)

    def _sit(self, n: int, t: int, honest: list[int], random: Random, wan: bool) -> None:
        self.n = n
        self.t = t
        self.honest = honest
        self.random = random
        self.now = 0
        """Virtual milliseconds since the start."""
        self._is_seated = True
        self._wan = wan
        self._takes_apart = type(self).hold is not Schedule.hold
        """Frames are decoded only for a subclass that looks at their messages."""
        self._directories: dict[int, Directory] = {}
        self.on_run()

    def __getstate__(self) -> dict[str, object]:
        """An instance that has served a run can still go to another process."""
        return {name: value for name, value in vars(self).items() if name != "_directories"}

    def on_run(self) -> None:
        """Called once in each run, before anything is sent."""

    def hold(self, sender: int, recipient: int, message: Message) -> float:
        """Extra milliseconds for one message. With `math.inf` it never arrives."""
        return 0

    def read_with(self, sender: int, directory: Directory) -> None:
        """A program's own kinds of message, and the names of its blocks, are in its directory."""
        self._directories[sender] = directory

    def step_timing(self) -> Timing:
        return Timing.for_size(self.n)

    def _latency(self, sender: int, recipient: int) -> int:
        if self._wan:
            return round(one_way_ms(sender, recipient) * (1 + self.random.random() / 10))
        return 1 + int(_MOST_LATENCY_MS * self.random.random())

    def route_frame(self, sender: int, recipient: int, frame: bytes) -> Iterable[Routed]:
        """The milliseconds that each part of the frame takes, and that part."""
        latency = self._latency(sender, recipient)
        if not self._takes_apart:
            return ((latency, frame),)
        parts = self.held_parts(sender, recipient, frame)
        return [(None if held is None else latency + held, part) for held, part in parts]

    def held_parts(self, sender: int, recipient: int, frame: bytes) -> list[Routed]:
        """As `route_frame`, without the network's own delay."""
        directory = self._directories.get(sender) or Directory()
        try:
            batch = messages.vocabulary_with(directory).decode(frame)
        except InvalidData:
            return [(0, frame)]
        parts: dict[int | None, list[Message]] = {}
        for message in batch:
            # Every block is scheduled as if it were a ceremony of its own.
            self.block_name = directory.places.get(message.scope, "")
            shown = replace(message, topic=message.inner_topic) if message.scope else message
            for piece in self._pieces(shown):
                held = self._checked(self.hold(sender, recipient, piece))
                if held is None and self._spares_retired and isinstance(piece, messages.Retired):
                    held = 0
                parts.setdefault(held, []).append(replace(piece, topic=message.topic))
        return [(held, frame) for held, part in parts.items() for frame in messages.pack(part)]

    def _checked(self, held: object) -> int | None:
        if held == math.inf:
            return None
        if not (isinstance(held, int | float) and held <= _MOST_HOLD_MS):
            raise UsageError(
                f"{type(self).__name__}.hold returned {held!r:.40}. Return up to {_MOST_HOLD_MS} "
                "milliseconds, 0 for no delay, or math.inf to drop the message."
            )
        return math.ceil(max(0, held))

    def _pieces(self, message: Message) -> Iterator[Message]:
        """The messages that say the same as this one, and may each be held on its own."""
        yield message


class Lockstep(Schedule):
    """Every message takes one tick, which is reported as one second."""

    needs_virtual_time = True

    def step_timing(self) -> Timing:
        return Timing(pace=0, tick=_TICK_MS / 1000)

    def _latency(self, sender: int, recipient: int) -> int:
        return _TICK_MS


class Chaos(Schedule):
    """Each message travels alone, some take a hundred times longer, and some links are slow."""

    _MOST_USUAL_MS = 30
    _MOST_RARE_MS = 5000

    def on_run(self) -> None:
        self._odds_of_long_delay = self.random.choice([0.02, 0.1, 0.3])
        self._lane_delays: dict[tuple[int, int, type[Message], int | bytes], int] = {}

    def hold(self, sender: int, recipient: int, message: Message) -> int:
        """Each kind of message on each link has a lasting delay, and each message one more."""
        lane = sender, recipient, type(message), message.topic
        if lane not in self._lane_delays:
            self._lane_delays[lane] = self._heavy_tail()
        return self._lane_delays[lane] + self._heavy_tail()

    def _heavy_tail(self) -> int:
        is_long = self.random.random() < self._odds_of_long_delay
        return self.random.randrange(self._MOST_RARE_MS if is_long else self._MOST_USUAL_MS)


class Split(Schedule):
    """Splits the first round of every other agreement down the middle, which forces coins.

    One half gets the proposal late, and so inputs 0 where the other inputs 1. Each half then hears
    only the other's estimate first, so that no value reaches n - t votes.
    """

    needs_virtual_time = True

    def hold(self, sender: int, recipient: int, message: Message) -> int:
        gets_it_late = recipient in self.honest[::2]
        match message:
            case messages.Ready(topic=messages.PROPOSALS) if gets_it_late and self._splits(message):
                return _MINUTE_MS
            case messages.Vote(Step.EST1, 1, value) if self._splits(message):
                own_input = messages.ZERO if gets_it_late else messages.ONE
                return _MINUTE_MS // 2 if value == own_input else 0
        return 0

    def _pieces(self, message: Message) -> Iterator[Message]:
        """Votes for the agreements that are to split travel apart from the others."""
        match message:
            case messages.Vote(Step.EST1, 1, value, instances):
                for part in self._apart(instances):
                    yield messages.Vote(Step.EST1, 1, value, part)
            case messages.Ready(instances, topic=messages.PROPOSALS) if _is_whole(message):
                values = _values_in(message)
                for part in self._apart(instances):
                    own = b"".join(values[j] for j in bitmap.unpack(part))
                    yield messages.Ready(part, own, topic=messages.PROPOSALS)
            case _:
                yield message

    def _splits(self, message: messages.Ready | messages.Vote) -> bool:
        return all(map(self._is_target, bitmap.unpack(message.instances)))

    def _is_target(self, instance: int) -> bool:
        """Odd ones, but at most t. A common subset goes on only once n - t have decided."""
        return instance % 2 == 1 and instance < 2 * self.t

    def _apart(self, instances: bytes) -> Iterator[bytes]:
        """Bitmaps of the targets, and of the others."""
        for is_target in (True, False):
            part = [j for j in bitmap.unpack(instances) if self._is_target(j) == is_target]
            if part:
                yield bitmap.pack(part, 8 * len(instances))


def _is_whole(message: messages.Ready) -> bool:
    """Whether it can be taken apart. A short or damaged READY must arrive as it is."""
    count = len(bitmap.unpack(message.instances))
    is_short = isinstance(message, messages.ShortReady)
    return count > 0 and not is_short and len(message.digests) % count == 0


def _values_in(message: messages.Ready) -> dict[int, bytes]:
    """What it votes for, by instance."""
    instances = bitmap.unpack(message.instances)
    width = len(message.digests) // len(instances)
    return {
        instance: message.digests[position * width : (position + 1) * width]
        for position, instance in enumerate(instances)
    }


class Laggard(Schedule):
    """Cuts one honest member off. What retired members still owe it comes first: it catches up."""

    needs_virtual_time = True

    _OWED = (
        messages.Randex,
        messages.Confirm,
        messages.Done,
        messages.Retire,
        messages.Retired,
        messages.Fetch,
        messages.Outcome,
    )

    def on_run(self) -> None:
        self._laggard = self.random.choice(self.honest)

    def hold(self, sender: int, recipient: int, message: Message) -> int:
        if self._laggard not in (sender, recipient):
            return 0
        held_until = _MINUTE_MS if isinstance(message, self._OWED) else 10 * _MINUTE_MS
        return held_until - self.now


class SlowHelp(Schedule):
    """Gives a dealer's victim t honest HELP, then the liars' one by one, and then the rest.

    So each lie is the one message that the victim lacks. Votes wait, so nobody retires meanwhile.
    """

    needs_virtual_time = True

    _DRIP_MS = 2000
    """Longer than any pause between steps, so that no two lies share one."""

    def on_run(self) -> None:
        self._liars = [j for j in range(1, self.n + 1) if j not in self.honest]
        self._helpers = Counter[tuple[int, int]]()
        """How many honest members have answered each victim about each dealing."""
        self._drip_ends = _MINUTE_MS + self._DRIP_MS * len(self._liars)

    def hold(self, sender: int, recipient: int, message: Message) -> int:
        match message:
            case messages.Help() if sender in self._liars:
                return _MINUTE_MS + self._DRIP_MS * self._liars.index(sender) - self.now
            case messages.Help(dealer):
                self._helpers[recipient, dealer] += 1
                is_prompt = self._helpers[recipient, dealer] <= self.t
                return 0 if is_prompt else self._drip_ends - self.now
            case messages.Vote():
                return self._drip_ends + _MINUTE_MS - self.now
        return 0


SCHEDULES: dict[str, type[Schedule]] = {
    "random": Schedule,
    "lockstep": Lockstep,
    "split": Split,
    "chaos": Chaos,
    "laggard": Laggard,
    "slow-help": SlowHelp,
}


MakeSchedule = Callable[..., Schedule] | Schedule
"""A subclass, a partial of one, or an instance."""


def resolve_schedule(schedule: str | MakeSchedule, wan: str | None) -> MakeSchedule:
    maker = SCHEDULES.get(schedule) if isinstance(schedule, str) else schedule
    if maker is None:
        raise UsageError(
            Option("schedule"), f" {schedule!r} is not known. Use one of: {', '.join(SCHEDULES)}."
        )
    if not issubclass(class_of(maker), Schedule):
        raise UsageError(
            "schedule must be a schedule's name or a subclass of Schedule, or an instance or a "
            "partial of one."
        )
    warn_if_no_hook(maker, Schedule, "hold and on_run")
    check_wan(wan)
    if wan and class_of(maker) is Lockstep:
        raise UsageError(
            Option("wan"), " has no meaning under lockstep, which counts ticks. Drop one."
        )
    return maker


def seated(
    maker: MakeSchedule,
    n: int,
    t: int,
    honest: list[int],
    random: Random,
    wan: bool,
    *,
    spares_retired: bool = False,
) -> Schedule:
    """An instance serves the run itself, so that a test can ask it afterwards what it saw.

    A run that ends when its members have heard each other's RETIRED must never have that dropped.
    """
    if isinstance(maker, Schedule):
        schedule = maker
        schedule._is_seated = False
    else:
        schedule = made_with(maker, n, t, honest, random, wan)
    if not schedule._is_seated:
        schedule._sit(n, t, honest, random, wan)
    schedule._spares_retired = spares_retired
    return schedule
