"""A real member whose run is measured: it starts with the others, and reports what that cost."""

import os
import socket
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from typing import Protocol

from adkg.ceremony.ceremony import Ceremony
from adkg.cluster.gauge import Gauge, Probe
from adkg.crypto import Secret
from adkg.home.home import Home
from adkg.home.ledger import Ledger
from adkg.node.ceremony import CeremonyOptions, Participant
from adkg.node.host import HostedSession, HostOptions
from adkg.node.program import refusing_timeouts
from adkg.protocols.dkg.events import Departed
from adkg.protocols.runtime.channel import Arrival, Outbox
from adkg.protocols.runtime.committee import Committee
from adkg.protocols.runtime.events import Entered, Event, Phase
from adkg.protocols.runtime.runner import Tamperer
from adkg.protocols.runtime.session import Frame
from adkg.sim.adversary import Seat, corrupt
from adkg.sim.recorder import Note
from adkg.sim.report import NodeReport
from adkg.sim.schedules import seated
from adkg.sim.setup import KeyProtocol
from adkg.sim.trial import Trial

DIAL_GRACE_SECONDS = 60.0
"""All are listening already, so one side's dialling is enough."""


class Coordinator(Protocol):
    """The local launcher, or an experiment's orders and the wall clock."""

    async def start(self) -> float:
        """Called once this member is ready, and linked to all. Returns the common start, at it."""

    async def supervise(self, hosted: HostedSession) -> None:
        """Runs while the member's session is open, and ends its run by returning or raising."""

    def entered(self, phase: Phase, seconds: float) -> None: ...

    def finished(self, report: NodeReport) -> None:
        """This member and every honest one have retired."""


class Notes(Protocol):
    """Takes a traced member's notes to whoever writes the trace."""

    def keep(self, note: Note) -> None: ...

    def flush(self) -> None:
        """The process may be about to end."""


class MeasuredMember(ABC):
    """A member with a stopwatch. It may be one of the trial's faulty ones, and then misbehaves."""

    def __init__(
        self,
        committee: Committee,
        me: int,
        coordinator: Coordinator,
        trial: Trial,
        *,
        probe: Probe | None,
        notes: Notes | None,
        is_first: bool,
    ) -> None:
        self.me = me
        self.report = NodeReport(me)
        others = set(committee.peers_of(me))
        self.honest_peers = others - trial.adversaries.keys()
        self.running_peers = others - trial.silent
        self.departed: set[int] = set()
        self._committee = committee
        self._coordinator = coordinator
        self._trial = trial
        self._notes = notes
        schedule = None
        if trial.schedule:
            n = committee.n
            random = trial.random("schedule")
            schedule = seated(
                trial.schedule, n, committee.t, trial.honest(n), random, False, spares_retired=True
            )
            random.seed(random.random() + me)  # All have made the same first choices.
        self.gauge = Gauge(
            self.report,
            self.running_peers,
            trial.conditions,
            keep_note=notes.keep if notes else None,
            probe=probe,
            schedule=schedule,
            is_first=is_first,
        )

    @property
    @abstractmethod
    def hosted(self) -> HostedSession | None:
        """The session that is measured, once it is open."""

    @abstractmethod
    async def run(self, listen: str | socket.socket | None) -> None:
        """Runs until the coordinator ends it."""

    def _host_options(self, seed: Secret | None) -> HostOptions:
        trial = self._trial
        tamperer = None
        if seed and (maker := trial.adversaries.get(self.me)):
            random = trial.random(f"member {self.me}")
            seat = Seat(self._committee, self.me, trial.adversaries, seed, random)
            tamperer = _Fatal(corrupt(maker, seat), self._notes)
        return replace(self.gauge.options, dial_grace=DIAL_GRACE_SECONDS, tamperer=tamperer)

    async def _until_linked(self, hosted: HostedSession) -> None:
        streams = [hosted.entry.streams[j] for j in self.running_peers]
        await hosted.until(lambda: all(stream.was_linked for stream in streams))

    def _observe(self, event: Event) -> None:
        seconds = self.gauge.seconds()
        self.gauge.meter.follow(event)
        self.report.observe(event, seconds)
        if isinstance(event, Entered):
            self._coordinator.entered(event.phase, seconds)
        if event == Entered(Phase.RETIRED):
            self.gauge.measure(then=self._report_if_over)
        if isinstance(event, Departed):
            self.departed.add(event.member)
            self._report_if_over()

    def _report_if_over(self) -> None:
        is_unreported = self.gauge.is_measured and self.report.status != "done"
        if is_unreported and self.honest_peers <= self.departed and self._is_settled():
            assert self.hosted is not None
            self.gauge.itemise()
            self.report.conclude(self.hosted.runner.node.paths)
            self._conclude()
            self._coordinator.finished(self.report)

    def is_busy_otherwise(self) -> bool:
        """Than in the session that is measured."""
        return False

    def _is_settled(self) -> bool:
        return True

    @abstractmethod
    def _conclude(self) -> None:
        """The last thing before the coordinator hears the report, and may end the process."""


class MeasuredKeyMember(MeasuredMember):
    def __init__(
        self,
        home: Home,
        ceremony: Ceremony,
        coordinator: Coordinator,
        trial: Trial,
        *,
        probe: Probe | None = None,
        notes: Notes | None = None,
    ) -> None:
        protocol = trial.subject
        assert isinstance(protocol, KeyProtocol)
        committee = ceremony.committee
        protocol.prepare(committee)
        ledger = Ledger(home, ceremony)
        super().__init__(
            committee, ledger.me, coordinator, trial, probe=probe, notes=notes, is_first=True
        )
        options = CeremonyOptions(
            host=self._host_options(ledger.seed() if self.me in trial.adversaries else None),
            generate=protocol.generate,
            before_start=self._before_start,
            beside=coordinator.supervise,
            observe=self._observe,
            on_settled=self._report_if_over,
        )
        self.participant = Participant(home, ceremony, options=options)

    @property
    def hosted(self) -> HostedSession | None:
        return self.participant.monitor.hosted

    async def run(self, listen: str | socket.socket | None) -> None:
        with refusing_timeouts():
            await self.participant.run(listen=listen, linger=float("inf"), stay=True)

    async def _before_start(self, hosted: HostedSession) -> None:
        await self._until_linked(hosted)
        self.participant.ledger.begin()
        self.gauge.start(hosted, await self._coordinator.start())

    def is_busy_otherwise(self) -> bool:
        return self.participant.lacks_deposits and self.participant.ledger.is_erased

    def _is_settled(self) -> bool:
        return not self.participant.lacks_deposits

    def _conclude(self) -> None:
        self.participant.monitor.save(running=False)


class _Fatal:
    """Among real processes, a crash ends the process."""

    has_crashed = False

    def __init__(self, tamperer: Tamperer, notes: Notes | None) -> None:
        self._tamperer = tamperer
        self._notes = notes

    def rewrite(self, arrivals: list[Arrival], outbox: Outbox, peers: list[int]) -> Iterator[Frame]:
        yield from self._tamperer.rewrite(arrivals, outbox, peers)
        if self._tamperer.has_crashed:
            if self._notes:
                self._notes.flush()
            os._exit(0)
