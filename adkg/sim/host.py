"""The simulated host: every member's sessions in one process, on virtual time.

A frame waits for as long as the schedule dictates, and then goes into its recipient's inbox.
Opening a session and resending are left to the same tables as on the real host, over links that
take no time. So a frame that is asked for again comes at once, and is not counted a second time.
One that the schedule drops never reaches a table, and so is never sent again.
"""

import asyncio
import time
from collections import defaultdict
from collections.abc import (
    AsyncIterator,
    Callable,
    Collection,
    Coroutine,
    Hashable,
    Iterable,
    Iterator,
)
from contextlib import (
    AbstractAsyncContextManager,
    AbstractContextManager,
    asynccontextmanager,
    contextmanager,
)
from functools import partial
from itertools import combinations
from typing import Any

from adkg.net.packets import Packet
from adkg.net.sessions import OpenSession, SessionTable
from adkg.net.stream import Stream
from adkg.protocols.runtime.channel import Arrival, Outbox
from adkg.protocols.runtime.events import Event
from adkg.protocols.runtime.inbox import Inbox
from adkg.protocols.runtime.runner import Environment, Runner, Tamperer
from adkg.protocols.runtime.scheduler import foreign_await
from adkg.protocols.runtime.session import Frame, Session
from adkg.protocols.runtime.stall import Waits
from adkg.sim.adversary import Corruption
from adkg.sim.clock import VirtualLoop
from adkg.sim.conditions import IDEAL, Conditions, Uplink
from adkg.sim.costs import CpuTimes, cpu_times
from adkg.sim.meter import Clock, Meter
from adkg.sim.recorder import Recorder
from adkg.sim.report import NodeReport
from adkg.sim.schedules import Schedule
from adkg.sim.trace import Trace

AroundStep = Callable[[], AbstractAsyncContextManager[object]]
"""Makes a step take virtual time, which then counts as the member's CPU."""

_NAMING_BYTES = 256
"""So many from its two ends find a long value, which saves hashing all of it."""

_Way = tuple[int, int, Stream, dict[int, Inbox]]
"""A sender, a recipient, the stream between them, and the inboxes of their session."""


class _Link:
    __slots__ = ("peer", "reverse", "table")
    is_connection = True
    is_congested = False
    max_body: int | None = None
    reverse: "_Link"

    def __init__(self, peer: Hashable, table: SessionTable) -> None:
        self.peer = peer
        self.table = table
        """The peer's."""

    def send(self, packet: Packet) -> None:
        self.table.received(self.reverse, packet)


class _Member:
    """A member's meter and uplink. As a context it encloses each step, and adds up their CPU."""

    def __init__(
        self,
        clock: Clock,
        around_step: AroundStep | None,
        uplink: Uplink | None,
        on_phase: Callable[[str | None, float], None] | None,
    ) -> None:
        self.meter = Meter(clock, lambda: self.step_seconds, on_phase)
        self.uplink = uplink
        self.around_step = around_step
        self.step_seconds = 0.0
        self._clock = clock
        self._started = 0.0

    def step(self) -> AbstractAsyncContextManager[object]:
        self.meter.begin_step()
        return self._on_virtual_time(self.around_step) if self.around_step else self

    async def __aenter__(self) -> None:
        self._started = time.process_time()  # A simulated step never lets another task run.

    async def __aexit__(self, *_: object) -> None:
        self.step_seconds += time.process_time() - self._started

    @asynccontextmanager
    async def _on_virtual_time(self, around_step: AroundStep) -> AsyncIterator[None]:
        started = self._clock()
        async with around_step():
            yield
        self.step_seconds += self._clock() - started


class SimulatedHost:
    """Members are known by their numbers. One that opens no session is silent."""

    def __init__(
        self,
        schedule: Schedule,
        faulty: Collection[int] = (),
        conditions: Conditions = IDEAL,
        trace: Trace | None = None,
    ) -> None:
        """The delays of the conditions' `wan` are left to the schedule."""
        loop = asyncio.get_running_loop()
        assert isinstance(loop, VirtualLoop)
        self.runners: list[Runner] = []
        self._clock = loop.clock
        self._loop = loop
        self._schedule = schedule
        self._faulty = faulty
        self._conditions = conditions
        self._trace = trace
        self._recorder = Recorder(loop.time, trace.notes.append) if trace else None
        self._members: dict[int, _Member] = {}
        self._tamperers: dict[Runner, Tamperer] = {}
        self._tables: dict[int, SessionTable] = {}
        self._in_flight: dict[int, list[tuple[_Way, bytes]]] = {}
        self._inboxes = defaultdict[bytes, dict[int, Inbox]](dict)
        self._copies: dict[bytes, bytes] = {}
        self._cpu = CpuTimes(0.0, 0.0)
        self._faulty_cpu = 0.0

    @property
    def now(self) -> float:
        return self._loop.clock.now

    def meter(self, member: int) -> Meter:
        """Where to name the phases of a member that has opened a session. It covers them all."""
        return self._members[member].meter

    def open(
        self,
        session: Session,
        *,
        observe: Callable[[Event], None],
        tamperer: Tamperer | None = None,
        around_step: AroundStep | None = None,
    ) -> Runner:
        me = session.me
        table = self._tables.setdefault(me, SessionTable())
        member = self._members.get(me) or self._add_member(me, around_step)
        peers = {j: j for j in session.committee.peers_of(me)}
        entry = OpenSession(table, session.committee.sid, peers)
        inboxes = self._inboxes[entry.sid]
        ways = {j: (me, j, stream, inboxes) for j, stream in entry.streams.items()}
        environment = Environment(
            send=partial(self._send, me, member, ways),
            ask_again=entry.ask_again,
            observe=observe,
            timing=self._conditions.timing() or self._schedule.step_timing(),
            pause=self._loop.pause,
            clock=self._loop.time if member.around_step else None,
            tamperer=tamperer and _Metered(tamperer, self._as_faulty),
            around_step=member.step,
            one_copy_of=self._one_copy_of,
        )
        runner = Runner(session, environment)
        table.open(entry, runner.inbox)
        inboxes[me] = runner.inbox
        self.runners.append(runner)
        if tamperer:
            self._tamperers[runner] = tamperer
        self._schedule.read_with(me, runner.node.directory)
        return runner

    async def run(self, jobs: Iterable[Coroutine[Any, Any, None]] | None = None) -> None:
        """Run the jobs, by default the runners, until no message or timer is left."""
        started = cpu_times()
        quiet = self._loop.quiet()

        def stop(error: BaseException | None) -> None:
            if error and not quiet.done():
                quiet.set_exception(error)

        def stop_on_error(task: asyncio.Task[None]) -> None:
            # Only a program's own `asyncio.timeout` cancels a member before the run is over.
            stop(foreign_await() if task.cancelled() else task.exception())

        # Frames are delivered in timers, whose errors the loop would only log.
        self._loop.set_exception_handler(lambda _, context: stop(context.get("exception")))
        self._link_all()
        if self._trace:
            everyone = {*range(1, self._schedule.n + 1), *self._tables}
            self._trace.begin("simulated", everyone, self._faulty)
        if jobs is None:
            jobs = [runner.run() for runner in self.runners]
        tasks = [asyncio.create_task(job) for job in jobs]
        try:
            for task in tasks:
                task.add_done_callback(stop_on_error)
            await quiet
        finally:
            quiet.cancel()
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)
        self._cpu = cpu_times().since(started)

    def conclude(self, report: NodeReport, runner: Runner) -> None:
        """Fill in how a member ended, and its part of the CPU that the faulty members left."""
        running = [j for j in self._tables if j <= runner.node.n]
        honest = sum(j not in self._faulty for j in running)
        member = self._members[report.index]
        if member.around_step:
            own = CpuTimes(member.meter.cpu_seconds, 0.0)
        else:
            steps = sum(self._members[j].step_seconds for j in self._faulty if j in self._members)
            left = self._cpu.total - self._faulty_cpu - steps
            own = CpuTimes(left, self._cpu.kernel).divided(honest)
        report.charge(own, sharers=len(running))
        report.itemise(member.meter)
        report.conclude(runner.node.paths)
        tamperer = self._tamperers.get(runner)
        report.idle_fault = isinstance(tamperer, Corruption) and not tamperer.has_acted

    def waits_of(self, members: Collection[int]) -> Waits:
        nodes = (runner.node for runner in self.runners)
        return {node.me: list(node.directory.awaited()) for node in nodes if node.me in members}

    def _add_member(self, me: int, around_step: AroundStep | None) -> _Member:
        bandwidth = self._conditions.bandwidth
        uplink = Uplink(bandwidth) if bandwidth else None
        on_phase = partial(self._recorder.began, me) if self._recorder else None
        self._members[me] = _Member(self._loop.time, around_step, uplink, on_phase)
        return self._members[me]

    def _one_copy_of(self, value: bytes) -> bytes:
        """Members share equal bytes, each after it has made its own. They never share work."""
        if len(value) <= _NAMING_BYTES:
            return value
        kept = self._copies.setdefault(
            value[: _NAMING_BYTES // 2] + value[-_NAMING_BYTES // 2 :], value
        )
        return kept if kept == value else value

    def _link_all(self) -> None:
        for (i, first), (j, second) in combinations(self._tables.items(), 2):
            there = _Link(j, second)
            back = _Link(i, first)
            there.reverse = back
            back.reverse = there
            first.link_up(there)
            second.link_up(back)

    def _send(
        self, sender: int, member: _Member, ways: dict[int, _Way], recipient: int, frame: bytes
    ) -> None:
        member.meter.sent(frame)
        recorder = self._recorder
        if recipient not in self._tables:
            if recorder:
                recorder.sent(sender, recipient, frame, is_dropped=True)
            return
        schedule = self._schedule
        leaves = schedule.now = self._clock.milliseconds
        if member.uplink:
            leaves += round(member.uplink.carry(len(frame), leaves))
        for delay, part in schedule.route_frame(sender, recipient, frame):
            if recorder:
                recorder.sent(sender, recipient, part, is_dropped=delay is None)
            if delay is not None:
                arriving = self._in_flight.get(leaves + delay) or self._expect(leaves + delay)
                arriving.append((ways[recipient], part))

    def _expect(self, arrival: int) -> list[tuple[_Way, bytes]]:
        """All the frames of one millisecond share a timer."""
        self._loop.call_at(arrival / 1000, self._deliver, arrival)
        return self._in_flight.setdefault(arrival, [])

    def _deliver(self, arrival: int) -> None:
        faulty = self._faulty
        recorder = self._recorder
        for (sender, recipient, stream, inboxes), frame in self._in_flight.pop(arrival):
            if recorder:
                recorder.delivered(sender, recipient, frame)
            number = stream.number_for(frame)
            if number is None:
                stream.send(frame)
            elif recipient in faulty:
                with self._as_faulty():
                    inboxes[recipient].deliver(sender, frame, number)
            else:
                inboxes[recipient].deliver(sender, frame, number)

    @contextmanager
    def _as_faulty(self) -> Iterator[None]:
        """What a faulty member computes is no part of an honest one's cost."""
        started = time.process_time()
        try:
            yield
        finally:
            self._faulty_cpu += time.process_time() - started


class _Metered:
    def __init__(
        self, tamperer: Tamperer, meter: Callable[[], AbstractContextManager[None]]
    ) -> None:
        self._tamperer = tamperer
        self._meter = meter

    @property
    def has_crashed(self) -> bool:
        return self._tamperer.has_crashed

    def rewrite(self, arrivals: list[Arrival], outbox: Outbox, peers: list[int]) -> list[Frame]:
        with self._meter():
            return list(self._tamperer.rewrite(arrivals, outbox, peers))
