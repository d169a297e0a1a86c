"""How a member misbehaves: it runs the honest protocol, and an adversary rewrites what it sends."""

from collections.abc import Callable, Collection, Iterable, Iterator
from copy import copy
from dataclasses import dataclass
from random import Random

from msgspec.structs import astuple

from adkg.crypto import Held, InvalidData, Secret
from adkg.errors import UsageError
from adkg.protocols.dkg.events import Agreed
from adkg.protocols.runtime.channel import Arrival, Outbox
from adkg.protocols.runtime.committee import PROGRAM, Committee
from adkg.protocols.runtime.directory import Directory
from adkg.protocols.runtime.message import Message, Path, topic_in
from adkg.protocols.runtime.session import Frame
from adkg.protocols.runtime.shape import Began, Shape
from adkg.sim import lies, messages
from adkg.sim.makers import made_with

_Item = Message | bytes

_OF_ONE_RUN = ("_party", "_held", "_injected")
"""What a seat gives an adversary that cannot be pickled. The next seat gives it again."""


class Adversary:
    """Override `send`, and perhaps `receive`. As it stands, it behaves honestly.

    It knows `n`, `t`, `me`, the `honest` members, and has a seeded `random` of its own. Its other
    attributes have underscores so that they clash with none of a subclass.
    """

    block_name = ""
    """In a program, the names that lead to the block or namespace of the message at hand."""

    _forges = False
    """Whether it forges dealings, and so needs a twin for each block with other parameters."""

    _is_seated = False

    def __init__(
        self,
        committee: Committee | None = None,
        me: int = 0,
        faulty: Collection[int] = (),
        seed: Secret | None = None,
        random: Random | None = None,
        held: tuple[Held, Secret] | None = None,
    ) -> None:
        """Without arguments it waits for a run to seat it, so a subclass need not call this."""
        if committee and seed and random:
            self._sit(Seat(committee, me, faulty, seed, random, held))

    def __getstate__(self) -> dict[str, object]:
        """An instance that has served a run can still go to another process."""
        return {name: value for name, value in vars(self).items() if name not in _OF_ONE_RUN}

    def start(self) -> None:
        """Called once in each run, before anything is sent."""

    def on_block(self) -> None:
        """Called when the member opens a block or a namespace. What it injects now goes there."""

    def send(self, recipient: int, message: Message) -> Iterable[Message | bytes]:
        """What goes out in place of this honest message. Bytes go as a frame of their own."""
        yield message

    def receive(self, sender: int, message: Message) -> None:
        """Sees each message that arrives, when the member's own protocol does."""

    def inject(self, message: Message | bytes, to: Iterable[int] | None = None) -> None:
        """Send something unprompted, in the block at hand: to these members, or to all."""
        for recipient in range(1, self.n + 1) if to is None else to:
            self._injected.setdefault(recipient, []).append((self._path, message))

    def _sit(self, seat: "Seat") -> None:
        committee = seat.committee
        self.n = committee.n
        self.t = committee.t
        self.me = seat.me
        self.random = seat.random
        self.honest = [j for j in committee.participants if j <= self.n and j not in seat.faulty]
        self._is_seated = True
        self._committee = committee
        self._faulty = sorted(seat.faulty)
        self._party = committee.party(min(seat.me, committee.n), seat.seed)
        self._held = seat.held
        self._path: Path = 0
        self._shape = seat.shape
        self._dealers: list[int] = []
        self._injected: dict[int, list[tuple[Path, _Item]]] = {}
        self._has_crashed = False
        self.start()
        self.on_block()


MakeAdversary = Callable[..., Adversary] | Adversary
"""A subclass, a partial of one, or an instance."""


@dataclass(frozen=True)
class Seat:
    """All that an adversary is told of a run."""

    committee: Committee
    me: int
    faulty: Collection[int]
    seed: Secret
    random: Random
    held: tuple[Held, Secret] | None = None
    """In a reshare, an old holder's share and identity."""

    @property
    def shape(self) -> Shape:
        """What its namespace runs. A program's outermost has only the program's own messages."""
        committee = self.committee
        if committee.operation == PROGRAM:
            return Shape()
        proposers = committee.t + 1
        return Shape(dealings=len(committee.leaders), agreements=proposers, coins=proposers)

    def taken_by(self, maker: MakeAdversary, *, as_copy: bool = False) -> Adversary:
        """An instance takes the seat itself, so that a test can ask it afterwards what it saw."""
        if isinstance(maker, Adversary):
            adversary = copy(maker) if as_copy or maker._forges else maker
            adversary._is_seated = False
        else:
            told = self.committee, self.me, self.faulty, self.seed, self.random
            adversary = made_with(maker, *told, *([self.held] if self.held else []))
            if not isinstance(adversary, Adversary):
                raise UsageError(f"faulty[{self.me}] has made no Adversary. Give a subclass of it.")
        if not adversary._is_seated:
            adversary._sit(self)
        return adversary


class Corruption:
    """Puts adversaries between a member's runner and its peers, on any host.

    To an adversary, the topics of each namespace that announces itself start at 0. One that is
    made `for_step` has a namespace to itself, and the `outermost` has all the rest.
    """

    def __init__(
        self,
        outermost: Adversary | None = None,
        for_step: Callable[[Committee], Adversary] | None = None,
    ) -> None:
        self.has_acted = False
        """Whether it has changed, added or dropped any message."""
        self._outermost = outermost
        self._for_step = for_step
        self._steps: dict[Path, Adversary] = {}
        self._shapes: dict[Path, Shape] = {0: outermost._shape} if outermost else {}
        self._directory = Directory()

    @property
    def has_crashed(self) -> bool:
        return any(adversary._has_crashed for adversary in self._adversaries())

    def rewrite(self, arrivals: list[Arrival], outbox: Outbox, peers: list[int]) -> Iterator[Frame]:
        self._directory = outbox.directory or self._directory
        for event in outbox.events:
            if isinstance(event, Began):
                self._begin(event)
            elif isinstance(event, Agreed) and self._outermost:
                self._outermost._dealers = event.dealers
        for sender, frame, decoded in map(astuple, arrivals):
            for message in decoded or self._decoded(frame) or ():
                if adversary := self._in_charge_of(message.scope):
                    adversary.receive(sender, self._shown(message))
        for peer in peers:
            if self.has_crashed:
                return
            honest = outbox.messages_for(peer)
            # Packed first, since an adversary may change a message's fields in place.
            untouched = None if self.has_acted else messages.pack(honest)
            items = self._rewritten(peer, honest)
            frames = messages.pack([item for item in items if not isinstance(item, bytes)])
            frames += [item for item in items if isinstance(item, bytes)]
            if frames != untouched:
                self.has_acted = True
            yield from ((peer, frame) for frame in frames)

    def _adversaries(self) -> Iterator[Adversary]:
        return filter(None, (self._outermost, *self._steps.values()))

    def _begin(self, began: Began) -> None:
        if began.committee and self._for_step:
            self._steps[began.path] = self._for_step(began.committee)
        elif self._outermost:
            self._shapes[began.path] = began.shape
            self._turn_to(self._outermost, began.path).on_block()

    def _in_charge_of(self, path: Path) -> Adversary | None:
        """It is turned to that namespace."""
        if step := self._steps.get(path):
            step.block_name = self._directory.places[path]
            return step
        return self._outermost and self._turn_to(self._outermost, self._announced(path))

    def _turn_to(self, outermost: Adversary, path: Path) -> Adversary:
        outermost._path = path
        outermost._shape = self._shapes[path]
        outermost.block_name = self._directory.places[path]
        return outermost

    def _announced(self, path: Path) -> Path:
        """The messages of any other namespace are shown, and sent on, as they are."""
        return path if path in self._steps or path in self._shapes else 0

    def _shown(self, message: Message) -> Message:
        return _moved(message, 0) if self._announced(message.scope) else message

    def _rewritten(self, peer: int, honest: list[Message]) -> list[_Item]:
        items: list[_Item] = []
        if self._outermost:
            injected = self._outermost._injected.pop(peer, [])
            items += [self._placed(item, path) for path, item in injected]
        for path, step in self._steps.items():
            items += [self._placed(item, path) for _, item in step._injected.pop(peer, [])]
        for message in honest:
            if adversary := self._in_charge_of(message.scope):
                path = self._announced(message.scope)
                sent = _checked(adversary, adversary.send(peer, self._shown(message)))
                items += [self._placed(item, path) for item in sent]
            else:
                items.append(message)
        return items

    def _placed(self, item: _Item, path: Path) -> _Item:
        """What does not decode, or names a namespace within a frame, goes as it is."""
        if not path:
            return item
        if not isinstance(item, bytes):
            return _moved(item, path)
        batch = self._decoded(item)
        if batch is None:
            return item
        return messages.encode([m if m.scope else _moved(m, path) for m in batch])

    def _decoded(self, frame: bytes) -> Iterable[Message] | None:
        try:
            return messages.vocabulary_with(self._directory).decode(frame)
        except InvalidData:
            return None


def corrupt(maker: MakeAdversary, seat: Seat) -> Corruption:
    """For a ceremony or a program: one adversary for the whole run."""
    outermost = seat.taken_by(maker)
    return Corruption(outermost, each_step(maker, seat) if outermost._forges else None)


def each_step(maker: MakeAdversary, seat: Seat) -> Callable[[Committee], Adversary]:
    def for_step(committee: Committee) -> Adversary:
        own = Seat(committee, seat.me, seat.faulty, seat.seed, seat.random)
        return own.taken_by(maker, as_copy=True)

    return for_step


def _checked(adversary: Adversary, sent: Iterable[_Item]) -> list[_Item]:
    if isinstance(sent, Iterable) and not isinstance(sent, bytes):
        items = list(sent)
        if all(isinstance(item, _Item) for item in items):
            return items
    raise UsageError(
        f"{type(adversary).__name__}.send must yield messages or bytes, or return a list of them. "
        "To send nothing, return an empty list."
    )


def _moved(message: Message, path: Path) -> Message:
    return lies.with_fields(message, {"topic": topic_in(path, message.inner_topic)})
