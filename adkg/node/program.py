"""A real member's run of a user's program: the ADKG for its coins, and then the program itself."""

import asyncio
import logging
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from adkg.ceremony.ceremony import Ceremony
from adkg.crypto import Secret
from adkg.errors import AdkgError
from adkg.home.home import Home
from adkg.home.programs import ProgramFolder
from adkg.net.address import Address, listening_address
from adkg.net.transport import Transport
from adkg.node.ceremony import (
    LINGER,
    PROGRAM,
    CeremonyOptions,
    addresses_of,
    member_from_cards,
    purpose_of,
)
from adkg.node.host import Host, HostedSession
from adkg.node.tasks import check_seconds, first_of, for_ever, linger_after
from adkg.node.waiting import Waiting
from adkg.protocols.dkg import roles
from adkg.protocols.dkg.events import Output
from adkg.protocols.dkg.generation import Secrets
from adkg.protocols.dkg.outcome import points_of
from adkg.protocols.program.events import Returned
from adkg.protocols.program.holdings import Holdings
from adkg.protocols.program.stages import (
    Program,
    check_program,
    program_committee,
    run_program,
    setup_committee,
)
from adkg.protocols.runtime import stall
from adkg.protocols.runtime.events import Blame, Event
from adkg.protocols.runtime.runner import Diverged
from adkg.protocols.runtime.scheduler import foreign_await
from adkg.protocols.runtime.session import Session

log = logging.getLogger("adkg")


@contextmanager
def refusing_timeouts() -> Iterator[None]:
    """Only a user's own `asyncio.timeout` cancels a session whose caller nobody has cancelled."""
    try:
        yield
    except asyncio.CancelledError:
        caller = asyncio.current_task()
        if caller and not caller.cancelling():
            raise foreign_await() from None
        raise


async def _at_once(_: HostedSession) -> None:
    pass


@dataclass(frozen=True, kw_only=True)
class ProgramOptions:
    """The seams of each of the two sessions. Their `generate` is not used."""

    setup: CeremonyOptions = field(default_factory=CeremonyOptions)
    program: CeremonyOptions = field(default_factory=lambda: CeremonyOptions(before_start=_at_once))
    test_seed: int | None = None
    stay: bool = False
    """Whether to stay even when every member has finished."""


class ProgramMember:
    """One run at one home. It begins, or carries on from the journals that the home holds."""

    def __init__(
        self, home: Home, ceremony: Ceremony, options: ProgramOptions | None = None
    ) -> None:
        self.me = member_from_cards(home, ceremony, PROGRAM)
        self.committee = program_committee(ceremony.committee)
        self.hosted: HostedSession | None = None
        """The program's session, once it is open."""
        self._home = home
        self._ceremony = ceremony
        self._card = ceremony.cards[self.me - 1]
        self._options = options or ProgramOptions()
        self._setup_committee = setup_committee(ceremony.committee)
        self._folder = ProgramFolder(
            home, self._card, self._setup_committee.sid, self.committee.sid
        )
        self._addresses = addresses_of(ceremony, self.me)
        self._key: Output | None = None
        self._has_key = asyncio.Event()
        self._result: Any = None
        self._has_result = asyncio.Event()

    async def run(
        self,
        program: Program,
        *,
        listen: str | socket.socket | None = None,
        transport: Transport | None = None,
        linger: float = LINGER,
    ) -> Any:
        check_program(program)
        check_seconds("linger", linger)
        identity = (await asyncio.to_thread(self._home.unlock)).identity
        where = None
        if transport is None:
            where = self._where_to_listen(listen)
        with self._folder.opened() as seed, refusing_timeouts():
            holdings = Holdings(self.committee, self.me, seed, self._options.test_seed)
            try:
                async with Host.attach(identity, transport=transport, listen=where) as host:
                    await first_of(
                        self._make_key(host, identity, holdings.keep(seed.duplicate())),
                        self._run_program(host, program, holdings, linger),
                    )
            except Diverged:
                raise self._diverged() from None
            finally:
                holdings.erase()
                if self._key and self._key.share:
                    self._key.share.erase()
            self._folder.erase()
        return self._result

    def _where_to_listen(self, listen: str | socket.socket | None) -> Address | socket.socket:
        if isinstance(listen, socket.socket):
            return listen
        return listening_address(self._card.address, listen)

    async def _make_key(self, host: Host, identity: Secret, seed: Secret) -> None:
        """Its session stays open for latecomers, for as long as the program runs."""
        committee = self._setup_committee
        options = self._options.setup
        secrets = Secrets(identity=identity, seed=seed)
        session = Session(
            committee=committee,
            me=self.me,
            program=lambda node: roles.generate(node, committee, secrets),
            store=self._folder.setup,
            purpose=purpose_of(self._ceremony, PROGRAM),
        )

        async def work(hosted: HostedSession) -> None:
            if not self._folder.has_begun:
                await options.before_start(hosted)
                self._folder.begin()
            await hosted.runner.run()

        observe = partial(self._observe, options.observe)
        async with host.open(
            session, addresses=self._addresses, observe=observe, options=options.host
        ) as hosted:
            await hosted.carry(
                work(hosted), self._report_waiting(hosted, self._has_key), options.beside(hosted)
            )
        await for_ever()

    async def _run_program(
        self, host: Host, program: Program, holdings: Holdings, linger: float
    ) -> None:
        options = self._options.program
        await self._has_key.wait()
        assert self._key is not None
        assert isinstance(self._key.share, Secret)
        points = points_of(self._key.outcome, self.committee.curve)
        session = Session(
            committee=self.committee,
            me=self.me,
            program=partial(run_program, program, holdings, points, self._key.share),
            store=self._folder.program,
        )

        async def work(hosted: HostedSession) -> None:
            await options.before_start(hosted)
            await hosted.runner.run()
            if self._options.stay:
                await for_ever()

        observe = partial(self._observe, options.observe)
        async with host.open(
            session, addresses=self._addresses, observe=observe, options=options.host
        ) as self.hosted:
            await self.hosted.carry(
                work(self.hosted),
                linger_after(self._has_result, linger),
                self._report_waiting(self.hosted, self._has_result),
                options.beside(self.hosted),
            )

    async def _report_waiting(self, hosted: HostedSession, is_over: asyncio.Event) -> None:
        n, t = self.committee.n, self.committee.t
        waiting = Waiting(hosted, self._ceremony.label, self._addresses)

        def line() -> str | None:
            if is_over.is_set():
                return None
            sentences = []
            if waiting.missing:
                sentences.append(waiting.for_quorum(n - t, range(1, n + 1)))
            if awaited := list(hosted.runner.node.directory.awaited()):
                sentences.append(stall.describe({self.me: awaited}))
            return " ".join(sentences)

        await waiting.report(line, log.info)

    def _observe(self, then: Callable[[Event], None], event: Event) -> None:
        match event:
            case Blame(member, fault, reason):
                log.warning(f"{self._ceremony.label(member)} is faulty ({fault}): {reason}.")
            case Output():
                self._key = event
                self._has_key.set()
            case Returned(result):
                self._result = result
                self._has_result.set()
        then(event)

    def _diverged(self) -> AdkgError:
        return AdkgError(
            f"{self._folder.path}: the program now sends other messages than it did before the "
            "restart, so nothing has been sent. Run the same program, with the same inputs and "
            "the same adkg. It must take its randomness from `node.random`, and must not depend "
            "on the time or on the order of a set."
        )
