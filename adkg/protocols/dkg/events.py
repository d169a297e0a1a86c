"""What a ceremony tells its host."""

from adkg.crypto import Held
from adkg.protocols.dkg.outcome import Outcome
from adkg.protocols.runtime.events import Event


class Agreed(Event, frozen=True):
    dealers: list[int]


class Output(Event, frozen=True):
    """The result. There is no share for a guest, or a member that has lost what it needs."""

    outcome: Outcome
    share: Held | None


class Contributors(Event, frozen=True):
    """This member is catching up, and has a RANDEX of each of these, besides any named before."""

    members: list[int]


class Confirmed(Event, frozen=True):
    member: int
    signature: bytes


class Farewell(Event, frozen=True):
    """This member has retired. It owes latecomers these RANDEX ciphertexts, if it sent DONE."""

    done: bool
    randex: dict[int, bytes]


class Departed(Event, frozen=True):
    """Another member, or this one, has retired."""

    member: int
