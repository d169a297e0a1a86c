"""The ceremonies that a service runs: its operator's, and those that it carries on unasked.

Unasked, it resumes one in which this member has sent something, and serves the latecomers of one
from which it has retired. Only the operator begins one.
"""

import asyncio
import logging
import math
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass

from adkg.ceremony.ceremony import Ceremony
from adkg.ceremony.record import Record
from adkg.errors import AdkgError, UsageError
from adkg.home import deposits, epochs, marks, results
from adkg.home.home import Home
from adkg.node.ceremony import CeremonyOptions, Participant
from adkg.protocols.runtime.events import Entered, Event, Phase
from adkg.service.streams import LOOK_SECONDS

log = logging.getLogger("adkg")


@dataclass
class Run:
    participant: Participant
    task: asyncio.Task[object]
    retired: asyncio.Event
    is_attended: bool = False
    """A command is following it."""


class Ceremonies:
    def __init__(self, home: Home, listen: str | None, on_retired: Callable[[], None]) -> None:
        self._home = home
        self._listen = listen
        self._on_retired = on_retired
        self._runs: dict[str, Run] = {}
        """By the key's name, which a run keeps locked."""
        self._changing = asyncio.Lock()
        self._pauses = 0

    @asynccontextmanager
    async def attended(
        self, ceremony: Ceremony, key: str | None, listen: str | None, *, stay: bool
    ) -> AsyncIterator[Run]:
        """It goes on after the command has left, unless it has yet to begin."""
        async with self._changing:
            participant, retired = self._participant(ceremony, key)
            name = participant.ledger.name
            if (other := self._runs.get(name)) and other.is_attended:
                raise UsageError(
                    f"{self._home.path}: another `adkg run` is going on for the key {name!r}. "
                    "Follow it with `adkg status`, or stop it first."
                )
            await self._stop(name)
            run = self._start(participant, retired, listen, stay=stay)
            run.is_attended = True
        try:
            yield run
        finally:
            run.is_attended = False
            has_begun = participant.monitor.status().has_begun or retired.is_set()
            if run.task.done() or stay or not has_begun:
                async with self._changing:
                    await self._stop(name)
                    self._resume_all()

    @asynccontextmanager
    async def paused(self) -> AsyncIterator[None]:
        """While `check` or `abort` has the home's ceremonies to itself."""
        if any(run.is_attended for run in self._runs.values()):
            await asyncio.sleep(2 * LOOK_SECONDS)  # Its command may have left a moment ago.
        self._pauses += 1
        try:
            async with self._changing:
                for name in [name for name, run in self._runs.items() if not run.is_attended]:
                    await self._stop(name)
            yield
        finally:
            self._pauses -= 1
            await self.resume()

    async def resume(self) -> None:
        async with self._changing:
            self._resume_all()

    async def close(self) -> None:
        for name in list(self._runs):
            await self._stop(name)

    def _resume_all(self) -> None:
        if self._pauses:
            return
        for ceremony in (*marks.journalled(self._home.path), *self._with_latecomers()):
            try:
                participant, retired = self._participant(ceremony, None)
            except AdkgError as error:
                log.warning(f"A ceremony is not carried on: {error.for_command_line()}")
                continue
            if participant.ledger.name not in self._runs:
                self._start(participant, retired, None, stay=False)

    def _with_latecomers(self) -> Iterator[Ceremony]:
        for name in self._home.key_names():
            with suppress(AdkgError):  # `adkg status` names any damage.
                folder = self._home.epoch_folder(name)
                record = epochs.read_record(folder)
                _, departed = results.read_farewell(folder, record)
                has_latecomers = record.terms.committee().participants.keys() - departed
                if has_latecomers or self._owes_deposits(name, record):
                    yield Ceremony.load(self._home.ceremony_file(record.fingerprint))

    def _owes_deposits(self, name: str, record: Record) -> bool:
        if not (record.validators and self._home.is_seated(record)):
            return False
        stored = deposits.read(self._home.key_folder(name), record)
        return not (stored and stored.are_with_all(record))

    def _participant(
        self, ceremony: Ceremony, key: str | None
    ) -> tuple[Participant, asyncio.Event]:
        retired = asyncio.Event()

        def observe(event: Event) -> None:
            if event == Entered(Phase.RETIRED):
                retired.set()
                self._on_retired()

        return Participant(self._home, ceremony, key, CeremonyOptions(observe=observe)), retired

    def _start(
        self, participant: Participant, retired: asyncio.Event, listen: str | None, *, stay: bool
    ) -> Run:
        name = participant.ledger.name
        work = participant.run(listen=listen or self._listen, linger=math.inf, stay=stay)
        run = self._runs[name] = Run(participant, asyncio.create_task(work), retired)

        def on_end(task: asyncio.Task[object]) -> None:
            if self._runs.get(name) is run:
                del self._runs[name]
            if not task.cancelled() and (error := task.exception()) and not run.is_attended:
                text = error.for_command_line() if isinstance(error, AdkgError) else repr(error)
                log.error(f"The ceremony of key {name!r} has stopped: {text}")

        run.task.add_done_callback(on_end)
        return run

    async def _stop(self, name: str) -> None:
        if run := self._runs.pop(name, None):
            run.task.cancel()
            await asyncio.wait([run.task])
