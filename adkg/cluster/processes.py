"""Starts the processes of a local cluster, follows them, and leaves none behind."""

import math
import os
import selectors
import signal
import socket
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from typing import Any, NamedTuple, Self

import msgspec

from adkg.cluster import parcels
from adkg.cluster.forking import WarmProcess, WarmProcessEnded
from adkg.cluster.lines import Orders, Update
from adkg.home import storage
from adkg.protocols.runtime import stall
from adkg.protocols.runtime.committee import Committee
from adkg.protocols.runtime.directory import Awaited
from adkg.protocols.runtime.events import Phase
from adkg.sim import outputs, report
from adkg.sim.report import NodeReport
from adkg.sim.setup import KeyProtocol, OnPhase
from adkg.sim.trace import Trace
from adkg.sim.trial import Trial

NODE_COMMAND = (sys.executable, "-P", "-m", "adkg.cluster.process")

_BACKLOG = 1024
_READ_SIZE = 1 << 16
_DYING_SECONDS = 10.0


class TookTooLong(report.Unfinished):
    """The cluster was stopped at its time limit."""


class _Process(NamedTuple):
    pid: int
    stdin: int


class Processes:
    """A run has three stages: all have started, all are linked, and the honest have reported."""

    def __init__(
        self,
        committee: Committee,
        trial: Trial,
        warm: WarmProcess,
        on_phase: OnPhase | None,
        trace: Trace | None = None,
    ) -> None:
        members = range(1, committee.n + 1)
        faulty = trial.adversaries
        self.nodes = {j: NodeReport(j, "faulty" if j in faulty else "failed") for j in members}
        self.setups = {j: NodeReport(j, "faulty") for j in members}
        self.results: dict[int, Any] = {}
        """Of a program's honest members, as are the `setups`."""
        self._committee = committee
        self._trial = trial
        self._at_rest: dict[int, list[Awaited]] = {}
        self._crashed: set[int] = set()
        self._faulty = faulty
        self._warm = warm
        self._on_phase = on_phase
        self._trace = trace
        self._processes: dict[int, _Process] = {}
        self._orders: dict[int, Orders] = {}
        self._pipes = ExitStack()
        self._selector = selectors.DefaultSelector()
        self._selector.register(warm, selectors.EVENT_READ)
        self._started: set[int] = set()
        self._linked: set[int] = set()
        self._started_at: float | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._pipes, self._selector:
            self._warm.stop()
            self._selector.unregister(self._warm)
            if self._trace:
                self._trace.ended_at = ended_at = time.monotonic()
                self._trace.started_at = ended_at if self._started_at is None else self._started_at
            self._drain()

    def start(self, j: int, listener: socket.socket, orders: Orders) -> None:
        # So that `adkg sign` can listen on the same port straight afterwards.
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.listen(_BACKLOG)
        with listener, ExitStack() as theirs:
            their_stdin, stdin = _pipe(reader=theirs, writer=self._pipes)
            stdout, their_stdout = _pipe(reader=self._pipes, writer=theirs)
            self._selector.register(stdout, selectors.EVENT_READ, (j, bytearray()))
            try:
                pid = self._warm.fork(their_stdin, their_stdout, listener.fileno())
            except WarmProcessEnded:
                raise self._warm_failure() from None
            except OSError as error:
                cause = f"its process could not start: {error.strerror}. Use fewer nodes."
                raise self._failure(j, cause) from None
        self._processes[j] = _Process(pid, stdin)
        self._orders[j] = orders

    def run(self, timeout: float) -> None:
        """Return when every honest member has reported."""
        if self._trace:
            self._trace.begin("local", self.nodes, self._faulty)
        self._follow(lambda: len(self._started) == len(self._processes))
        deadline = time.monotonic() + timeout
        for j, orders in self._orders.items():
            self._write(j, msgspec.json.encode(orders))
        self._follow(lambda: len(self._linked) == len(self._processes), deadline)
        self._started_at = time.monotonic()
        for j in self._processes:
            self._write(j, str(self._started_at).encode())
        self._follow(lambda: all(node.status != "failed" for node in self.nodes.values()), deadline)

    def _write(self, j: int, line: bytes) -> None:
        with suppress(BrokenPipeError):  # Its death is noticed on the other pipe.
            storage.write_all(self._processes[j].stdin, line + b"\n")

    def _follow(self, is_over: Callable[[], bool], deadline: float = math.inf) -> None:
        while not is_over():
            left = deadline - time.monotonic()
            if left <= 0:
                raise TookTooLong("the nodes have been stopped at the time limit.", self._summary())
            for key, _ in self._selector.select(None if math.isinf(left) else left):
                self._read(key)

    def _read(self, key: selectors.SelectorKey) -> None:
        if key.fileobj is self._warm:
            raise self._warm_failure()
        j, unread = key.data
        data = os.read(key.fd, _READ_SIZE)
        if not data:
            self._selector.unregister(key.fileobj)
            try:
                code = self._warm.wait(self._processes[j].pid)
            except WarmProcessEnded:
                raise self._warm_failure() from None
            if code or j not in self._faulty:
                raise self._failure(j, _ending(code))
            self._crashed.add(j)
            self._check_for_stall()
        for update in _updates(unread, data):
            self._on_update(j, update)

    def _drain(self) -> None:
        """Take the notes that the killed nodes have left, until their pipes close.

        If the warm process has died, only that shows that they no longer write to their homes.
        """
        while self._selector.get_map() and (ready := self._selector.select(_DYING_SECONDS)):
            for key, _ in ready:
                data = os.read(key.fd, _READ_SIZE)
                if not data:
                    self._selector.unregister(key.fileobj)
                elif self._trace:
                    _, unread = key.data
                    # An interruption may have come between reading part of a line and keeping it.
                    with suppress(msgspec.DecodeError):
                        for update in _updates(unread, data):
                            self._trace.notes += update.notes

    def _on_update(self, j: int, update: Update) -> None:
        if self._trace:
            self._trace.notes += update.notes
        if update.error:
            raise self._failure(j, update.error)
        if update.started:
            self._started.add(j)
        if update.linked:
            self._linked.add(j)
        if update.is_at_rest is not None:
            self._on_rest(j, update)
        if j in self._faulty:
            return
        if update.setup and update.result:
            self.setups[j] = update.setup
            self.results[j] = parcels.unpack(update.result)
        if update.report:
            self.nodes[j] = update.report
        if update.phase:
            self.nodes[j].phase = update.phase
            if self._on_phase:
                self._on_phase(j, update.phase, update.seconds)

    def _on_rest(self, j: int, update: Update) -> None:
        if not update.is_at_rest:
            del self._at_rest[j]
            return
        self._at_rest[j] = update.waits
        self._check_for_stall()

    def _check_for_stall(self) -> None:
        unfinished = [node for node in self.nodes.values() if node.status == "failed"]
        if unfinished and self._processes.keys() <= self._at_rest.keys() | self._crashed:
            is_program = not isinstance(self._trial.subject, KeyProtocol)
            # A program's member that is retiring has its result, and waits only for the others.
            working = [node for node in unfinished if node.phase is not Phase.RETIRING]
            stuck = [node.index for node in (is_program and working) or unfinished]
            raise report.Stalled(
                f"the run stalled: no node has taken a step for seconds, and it has not ended at "
                f"{stall.named(stuck)}.",
                self._summary(),
                {j: self._at_rest[j] for j in stuck},
            )

    def _failure(self, j: int, cause: str) -> report.Unfinished:
        gap = "\n" if "\n" in cause else " "
        text = f"node {j} failed: {cause.rstrip()}{gap}The other nodes have been stopped."
        return report.Unfinished(text, self._summary())

    def _warm_failure(self) -> report.Unfinished:
        cause = _ending(self._warm.stop())
        text = f"the nodes' parent failed: {cause} The nodes have been stopped."
        return report.Unfinished(text, self._summary())

    def _summary(self) -> dict[str, object]:
        nodes = list(self.nodes.values())
        if isinstance(self._trial.subject, KeyProtocol):
            return report.summary(self._committee, nodes, None)
        return outputs.summary(self._committee, nodes, self._trial.seed)


def _pipe(*, reader: ExitStack, writer: ExitStack) -> tuple[int, int]:
    """Each end closes with its stack."""
    read_end, write_end = os.pipe()
    reader.callback(os.close, read_end)
    writer.callback(os.close, write_end)
    return read_end, write_end


def _updates(unread: bytearray, data: bytes) -> Iterator[Update]:
    """Those that the data completes. The start of a further one stays in `unread`."""
    unread += data
    *lines, rest = unread.split(b"\n")
    unread[:] = rest
    for line in lines:
        yield msgspec.json.decode(line, type=Update)


def _ending(code: int) -> str:
    if code == -signal.SIGKILL:
        return "its process was killed. If memory ran out, use fewer nodes or `adkg simulate`."
    how = f"on signal {-code}" if code < 0 else f"with status {code}"
    return f"its process ended {how}."
