"""What `simulate` and `local` return: the key, and what it cost each member."""

from collections.abc import Mapping
from typing import Any, Literal

import msgspec
from msgspec import Struct

from adkg.ceremony.key import Key, check_shares
from adkg.ceremony.record import Record
from adkg.crypto import Held
from adkg.errors import AdkgError
from adkg.home.status import Evidence
from adkg.protocols.dkg.events import Output
from adkg.protocols.program.events import Returned
from adkg.protocols.runtime import stall
from adkg.protocols.runtime.committee import Committee
from adkg.protocols.runtime.events import Blame, Entered, Event, Phase
from adkg.sim.costs import CpuTimes, peak_rss_bytes
from adkg.sim.meter import Carried, Meter, PhaseCost

_MOST_NAMED = 8


class NodeReport(Struct):
    """How one member fared. The order of the fields is that of `--json`."""

    index: int
    status: Literal["done", "faulty", "failed"] = "failed"
    seconds: float | None = None
    """From the common start to this member's output."""
    cpu_seconds: float = 0.0
    bytes_sent: int = 0
    peak_rss_bytes: int = 0
    coins: int = 0
    blamed: list[int] = []
    frames_sent: int = 0
    kernel_seconds: float = 0.0
    """The part of `cpu_seconds` that the operating system took."""
    phase: Phase = Phase.CONNECTING
    """The last that it entered."""
    paths: dict[str, int] = {}
    """How often each rare path of the protocol ran."""
    evidence: list[Evidence] = []
    phases: dict[str, PhaseCost] = {}
    """In the order in which it first entered them. They add up to its CPU and its bytes."""
    bytes_by_kind: dict[str, int] = {}
    """Of message, the largest first. With `framing` and `handshakes` they add up to its bytes."""
    idle_fault: bool = False
    """Its adversary never changed, added or dropped a message. Only the simulator looks."""

    def observe(self, event: Event, seconds: float) -> None:
        match event:
            case Entered(phase) if phase.is_after(self.phase):
                self.phase = phase
            case Output() | Returned():
                self.seconds = round(seconds, 6)
            case Blame(member, fault, reason, evidence):
                self.blamed = sorted({*self.blamed, member})
                self.evidence.append(Evidence(member, fault, reason, evidence.hex()))

    def charge(self, cpu: CpuTimes, sharers: int = 1) -> None:
        """`sharers` is how many members share this process's memory."""
        self.cpu_seconds = cpu.total
        self.kernel_seconds = cpu.kernel
        self.peak_rss_bytes = peak_rss_bytes() // sharers

    def itemise(self, meter: Meter, carried: Carried | None = None) -> None:
        """Take the bytes and the phases from the member's meter. It must have been charged."""
        self.phases, self.bytes_by_kind, self.frames_sent = meter.split(self.cpu_seconds, carried)
        self.bytes_sent = sum(self.bytes_by_kind.values())

    def conclude(self, paths: Mapping[str, int]) -> None:
        """A member is done only if it has retired."""
        self.status = "done" if self.phase is Phase.RETIRED else "failed"
        self.paths = dict(paths)
        self.coins = paths.get("coin", 0)


class Report(Struct):
    record: Record
    """With the signatures that any honest member collected."""
    nodes: list[NodeReport]
    """The members, and then any old holders who have no seat."""
    keys: dict[int, Key]
    """Of the honest members. Of a set it is the first key, whose `sibling` gives the others."""
    seed: int | None = None
    actors: Any = None
    """What the simulator needs to go on to another epoch."""
    variant: str | None = None
    """The user's own parts that ran, as in `broadcast=mine:bracha`."""

    @property
    def public_key(self) -> bytes:
        return self.record.public_key

    @property
    def public_keys(self) -> list[bytes]:
        return self.record.public_keys

    def to_dict(self) -> dict[str, object]:
        """What `--json` prints."""
        record = self.record
        values = summary(record.terms.committee(), self.nodes, self.seed)
        if self.variant:
            values["variant"] = self.variant
        return values | {
            "public_key": record.public_key.hex(),
            "public_keys": [key.hex() for key in self.public_keys],
            "dealers": record.dealers,
        }


def summary(committee: Committee, nodes: list[NodeReport], seed: int | None) -> dict[str, object]:
    """What `--json` prints of a run that has made no key."""
    values: dict[str, object] = {
        "curve": committee.curve,
        "count": committee.batch,
        "n": committee.n,
        "faults": committee.t,
        "threshold": committee.k,
    }
    if seed is not None:
        values |= {"seed": seed, "test": True}
    values |= {"public_key": None, "public_keys": [], "dealers": []}
    return values | {"nodes": msgspec.to_builtins(nodes)}


def some_of(names: list[str]) -> str:
    """The first few, for a message."""
    listed = ", ".join(names[:_MOST_NAMED])
    return f"{listed} and more" if len(names) > _MOST_NAMED else listed


class Unfinished(AdkgError):
    """A run in which some honest member did not finish. `summary` is what `--json` prints."""

    def __init__(self, message: str, summary: dict[str, object]) -> None:
        super().__init__(message)
        self.summary = summary


class Stalled(Unfinished):
    """No message or timer is left, and an honest member has not finished."""

    def __init__(
        self, message: str, summary: dict[str, object], waits: stall.Waits | None = None
    ) -> None:
        self.waits = dict(waits or {})
        """What each such member waits for."""
        if waits:
            message = f"{message}\n{stall.describe(waits)}"
            summary = summary | {"waits": msgspec.to_builtins(self.waits, str_keys=True)}
        super().__init__(message, summary)


def agreed(results: Mapping[int, tuple[Record, Held]]) -> tuple[Record, dict[int, Key]]:
    """Check that the honest members hold shares of one valid key or set.

    It returns the record with all their signatures, and each member's key.
    """
    first, _ = next(iter(results.values()))
    signatures: dict[int, bytes] = {}
    for j, (own, held) in results.items():
        if (own.points, own.position, own.dealers) != (first.points, first.position, first.dealers):
            raise AdkgError(
                "honest members ended with different keys. If the protocol was ours, and at most "
                "t members were faulty, please report this bug."
            )
        check_shares(own, j, held)
        signatures |= own.signatures
    record = first.with_signatures(signatures)
    record.verify()
    return record, {j: Key.holding(own, j, held) for j, (own, held) in results.items()}
