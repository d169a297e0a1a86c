"""What the launcher and a node of a local cluster write to each other, as lines of JSON."""

from msgspec import Struct

from adkg.cluster.parcels import Parcel
from adkg.protocols.runtime.directory import Awaited
from adkg.protocols.runtime.events import Phase
from adkg.sim.recorder import Note
from adkg.sim.report import NodeReport


class Orders(Struct, kw_only=True):
    home: str
    ceremony: str
    trial: Parcel
    is_traced: bool = False
    tells_of_rest: bool = False
    """Whether to say when nothing has happened for a while, since the run may have stalled."""


class Update(Struct, omit_defaults=True):
    started: bool = False
    linked: bool = False
    phase: Phase | None = None
    seconds: float = 0.0
    """Since the common start, when it entered that phase."""
    report: NodeReport | None = None
    setup: NodeReport | None = None
    result: Parcel | None = None
    """With the report of a program's member, as is `setup`."""
    is_at_rest: bool | None = None
    waits: list[Awaited] = []
    """Of a member that is at rest."""
    error: str | None = None
    notes: list[Note] = []
    """For a trace. They are told as they come, since the process may be killed at any time."""
