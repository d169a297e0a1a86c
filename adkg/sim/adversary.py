"""How a member misbehaves: it runs the honest protocol, and an adversary rewrites what it sends."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from random import Random
from typing import Any

from adkg.ceremony.runner import Frame, Runner
from adkg.crypto import InvalidData, Secret
from adkg.protocols import messages
from adkg.protocols.channel import Outbox
from adkg.protocols.committee import Committee
from adkg.protocols.events import Agreed
from adkg.protocols.keygen import party_for
from adkg.protocols.messages import Message


class Adversary:
    """Override `send`, and perhaps `receive`. As it stands, it behaves honestly.

    It knows `n`, `t`, `me`, the `honest` members, and has a seeded `random` of its own.
    """

    def __init__(
        self, committee: Committee, me: int, faulty: Collection[int], seed: Secret, random: Random
    ) -> None:
        self.n, self.t, self.me, self.random = committee.n, committee.t, me, random
        self.honest = [j for j in range(1, self.n + 1) if j not in faulty]
        self._committee, self._faulty = committee, sorted(faulty)
        self._party = party_for(committee, me, seed)
        self._dealers: list[int] = []
        self._injected: dict[int, list[Message | bytes]] = {}
        self._has_crashed = False
        self.start()

    def start(self) -> None:
        """Called once, before anything is sent."""

    def send(self, recipient: int, message: Message) -> Iterable[Message | bytes]:
        """What goes out in place of this honest message. Bytes go as a frame of their own."""
        yield message

    def receive(self, sender: int, message: Message) -> None:
        """Sees each message that arrives."""

    def inject(self, message: Message | bytes, to: Iterable[int] | None = None) -> None:
        """Send something unprompted: to these members, or to all."""
        for recipient in range(1, self.n + 1) if to is None else to:
            self._injected.setdefault(recipient, []).append(message)


class CorruptRunner(Runner):
    def __init__(self, adversary: Adversary, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._adversary = adversary
        self._listens = type(adversary).receive is not Adversary.receive

    def deliver(self, sender: int, frame: bytes) -> None:
        if self._adversary._has_crashed:
            return
        super().deliver(sender, frame)
        if self._listens:
            with suppress(InvalidData):
                for message in messages.decode(frame):
                    self._adversary.receive(sender, message)

    def _frames_of(self, outbox: Outbox) -> Iterator[Frame]:
        adversary = self._adversary
        for event in outbox.events:
            if isinstance(event, Agreed):
                adversary._dealers = event.dealers
        for peer in self._peers:
            items = adversary._injected.pop(peer, [])
            for message in outbox.public + outbox.private.get(peer, []):
                items += adversary.send(peer, message)
            frames = messages.pack([item for item in items if not isinstance(item, bytes)])
            frames += [item for item in items if isinstance(item, bytes)]
            yield from ((peer, frame) for frame in frames)
