"""One process of a local cluster: a measured member, with a line to the launcher.

`main` begins in the warm process, and goes on in each node that is forked from it.

The launcher writes the `Orders`, and later the time of the common start. The node answers with
`Update` lines. If its standard input closes, the launcher is gone, and it stops. The last argument
is the cluster's temporary folder, which it then removes in the launcher's stead.
"""

import asyncio
import os
import shutil
import socket
import sys
import traceback
from typing import NoReturn

import msgspec
import uvloop

from adkg.ceremony.ceremony import Ceremony
from adkg.cluster import parcels
from adkg.cluster.forking import fork_nodes
from adkg.cluster.gauge import Probe
from adkg.cluster.lines import Orders, Update
from adkg.cluster.member import MeasuredMember
from adkg.cluster.program_member import MeasuredProgramMember, measured_member
from adkg.cluster.rest import watch_for_rest
from adkg.errors import UsageError
from adkg.home import storage
from adkg.home.home import Home
from adkg.node.host import HostedSession
from adkg.node.tasks import for_ever
from adkg.node.tuning import tune_process
from adkg.protocols.runtime.events import Phase
from adkg.sim.mistakes import explained
from adkg.sim.recorder import Note
from adkg.sim.report import NodeReport
from adkg.sim.trial import Trial

_line = 1
"""The descriptor on which the launcher listens."""


class _Launcher:
    """The launcher, as this process's coordinator."""

    member: MeasuredMember

    def __init__(self, orders: Orders) -> None:
        self._orders = orders
        loop = asyncio.get_running_loop()
        self._start: asyncio.Future[float] = loop.create_future()
        self._notes: list[Note] = []
        loop.add_reader(sys.stdin.fileno(), self._on_line)

    async def start(self) -> float:
        _tell(Update(linked=True))
        return await self._start

    async def supervise(self, hosted: HostedSession) -> None:
        """The launcher ends the whole process."""
        if not self._orders.tells_of_rest:
            await for_ever()
        await asyncio.shield(self._start)

        def tell(is_at_rest: bool) -> None:
            waits = list(hosted.runner.node.directory.awaited()) if is_at_rest else []
            _tell(Update(is_at_rest=is_at_rest, waits=waits))

        await watch_for_rest(self.member, hosted, tell)

    def entered(self, phase: Phase, seconds: float) -> None:
        _tell(Update(phase=phase, seconds=seconds))

    def finished(self, report: NodeReport) -> None:
        self.flush()
        update = Update(report=report)
        if isinstance(self.member, MeasuredProgramMember):
            update.setup = self.member.setup
            try:
                update.result = parcels.pack(self.member.result, "the program's result")
            except UsageError as error:
                update.error = str(error)
        _tell(update)

    def keep(self, note: Note) -> None:
        if not self._notes:
            asyncio.get_running_loop().call_soon(self.flush)
        self._notes.append(note)

    def flush(self) -> None:
        if self._notes:
            _tell(Update(notes=self._notes))
            self._notes = []

    def _on_line(self) -> None:
        line = os.read(sys.stdin.fileno(), 256)
        if not line:
            _orphaned()
        self._start.set_result(float(line))


def _orphaned() -> NoReturn:
    # Each process does this after its own last write, so the last of them leaves nothing.
    shutil.rmtree(sys.argv[-1], ignore_errors=True)
    os._exit(1)


def _tell(update: Update) -> None:
    try:
        storage.write_all(_line, msgspec.json.encode(update) + b"\n")
    except BrokenPipeError:
        _orphaned()


async def _serve(orders: Orders, listener: int, trial: Trial, probe: Probe | None) -> None:
    launcher = _Launcher(orders)
    launcher.member = measured_member(
        Home(orders.home),
        Ceremony.load(orders.ceremony),
        launcher,
        trial,
        probe=probe,
        notes=launcher if orders.is_traced else None,
    )
    await launcher.member.run(socket.socket(fileno=listener))


def _keep_line_apart() -> None:
    """What a user's code prints goes to standard error, and not to the launcher."""
    global _line
    _line = os.dup(_line)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    sys.stdout = sys.stderr


def main(probe: Probe | None = None) -> None:
    """Each node gets its own copy of the probe."""
    tune_process()
    listener = fork_nodes()
    if listener is None:
        _orphaned()
    _keep_line_apart()
    _tell(Update(started=True))
    line = sys.stdin.buffer.readline()
    if not line:
        _orphaned()
    orders = msgspec.json.decode(line, type=Orders)
    try:
        uvloop.run(_serve(orders, listener, parcels.load_and_unpack(orders.trial), probe))
    except Exception as error:  # noqa: BLE001
        _tell(Update(error=explained(error) or _unexpected(error)))
        sys.exit(1)


def _unexpected(error: Exception) -> str:
    if isinstance(error, OSError):
        return str(error)
    return "".join(["\n", *traceback.format_exception(error)])


if __name__ == "__main__":
    main()
