"""A real member's or guest's run of a ceremony: its ledger, its session and its monitor."""

import asyncio
import socket
from collections.abc import Awaitable, Callable, Mapping
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass
from functools import partial

from adkg.ceremony.ceremony import Ceremony
from adkg.ceremony.key import Key
from adkg.errors import AdkgError, Option, UsageError
from adkg.home.home import Home
from adkg.home.ledger import Ledger
from adkg.net.address import Address, listening_address
from adkg.net.transport import Transport
from adkg.node.host import USUAL, Host, HostedSession, HostOptions
from adkg.node.monitor import Monitor
from adkg.node.remainder import Remainder
from adkg.node.stranding import Stranding
from adkg.node.tasks import Work, check_seconds, for_ever, linger_after
from adkg.node.waiting import Waiting
from adkg.protocols.dkg.roles import Generate
from adkg.protocols.runtime.events import Entered, Event, Phase
from adkg.protocols.runtime.node import Node
from adkg.protocols.runtime.runner import Diverged
from adkg.protocols.runtime.session import Purpose, Session

LINGER = 60.0
_LAST_CALL_SECONDS = 1.0
"""How long a run that has nothing left to do waits for the others to link."""

CEREMONY = "ceremony"
COMPUTATION = "computation"
PROGRAM = "program"
"""The kinds of run that a ceremony file can plan."""


def purpose_of(ceremony: Ceremony, kind: str = CEREMONY) -> Purpose:
    """It lets the table say in which field a peer's ceremony file differs."""

    def explain(summaries: Mapping[str, bytes]) -> str | None:
        for other in (CEREMONY, COMPUTATION, PROGRAM):
            if other != kind and summaries.get(other) == ceremony.terms.summary():
                return f"it runs this file as a {other}, and this member as a {kind}. Agree on one"
        return ceremony.terms.explain(summaries[kind]) if kind in summaries else None

    return Purpose(kind, ceremony.terms.summary, explain, is_exact=True)


def addresses_of(ceremony: Ceremony, me: int) -> dict[int, Address]:
    """Guests have none: they call the members, and need no open port."""
    members = (j for j in ceremony.committee.peers_of(me) if j <= ceremony.n)
    return {j: Address.parse(ceremony.cards[j - 1].address) for j in members}


def member_from_cards(home: Home, ceremony: Ceremony, kind: str) -> int:
    """This home's number in a run that makes no lasting key, and takes only the file's cards."""
    if ceremony.epoch:
        raise UsageError(
            f"{ceremony.place}: it plans a {ceremony.operation}. Plan a {kind} from cards alone."
        )
    if ceremony.count > 1:
        raise UsageError(
            f"{ceremony.place}: it plans a key set. Plan a {kind} without ", Option("count"), "."
        )
    if use := ceremony.terms.use:
        raise UsageError(
            f"{ceremony.place}: it plans {use.TITLE}. Plan a {kind} without ",
            Option(use.OPTION),
            ".",
        )
    if ceremony.terms.class_roster:
        raise UsageError(
            f"{ceremony.place}: it plans a key by the class-group method. Plan a {kind} without ",
            Option("method"),
            ".",
        )
    identity_keys = ceremony.committee.identity_keys
    if home.identity.public_key not in identity_keys:
        raise UsageError(
            f"{ceremony.place}: the home {home.path} is not a member. Give its card to whoever "
            f"plans the {kind}."
        )
    return identity_keys.index(home.identity.public_key) + 1


async def until_one_is_linked(hosted: HostedSession) -> None:
    """A card is not spent on a ceremony file that no other member turns out to have."""
    streams = hosted.entry.streams.values()
    await hosted.until(lambda: any(stream.was_linked for stream in streams))


@dataclass(frozen=True, kw_only=True)
class CeremonyOptions:
    """The seams through which clusters and experiments change a member's run."""

    host: HostOptions = USUAL
    generate: Generate | None = None
    """Another protocol in place of ours. Its runs cannot be resumed."""
    before_start: Callable[[HostedSession], Awaitable[None]] = until_one_is_linked
    """Awaited before a first run commits the card and sends anything."""
    beside: Callable[[HostedSession], Work] = lambda _: for_ever()
    """Runs while the session is open. If it returns, the last frames leave and the run ends."""
    observe: Callable[[Event], None] = lambda _: None
    on_settled: Callable[[], None] = lambda: None


class Participant:
    """One run at one home. It begins the ceremony, or carries on from what the home holds."""

    def __init__(
        self,
        home: Home,
        ceremony: Ceremony,
        key: str | None = None,
        options: CeremonyOptions | None = None,
    ) -> None:
        self.ledger = Ledger(home, ceremony, key)
        self.monitor = Monitor(self.ledger)
        self._options = options or CeremonyOptions()
        self._remainder = Remainder(self.ledger, self._options.generate)
        self._is_retired = False
        self._is_stored = asyncio.Event()
        self.lacks_deposits = bool(ceremony.validators and self.ledger.card)
        self._deposits_done = asyncio.Event()
        self.settled = asyncio.Event()
        """Set once it has retired and has any deposits, so that it only serves the others."""
        peers = ceremony.committee.peers_of(self.ledger.me)
        self._stranding = Stranding([j for j in peers if j <= ceremony.n], ceremony.faults)

    async def run(
        self,
        *,
        listen: str | socket.socket | None = None,
        transport: Transport | None = None,
        linger: float = LINGER,
        stay: bool = False,
    ) -> Key | None:
        """With `stay`, a member that has its share lingers even when everybody has retired."""
        ledger = self.ledger
        check_seconds("linger", linger)
        async with AsyncExitStack() as stack:
            stack.enter_context(ledger.locked())
            ledger.load()
            await self._do_slow_checks()
            where = self._where_to_listen(listen) if transport is None else None
            identity = ledger.home.unlock().identity
            host = await stack.enter_async_context(
                Host.attach(identity, transport=transport, listen=where)
            )
            stack.enter_context(ledger.prepared())
            stack.callback(self._remainder.erase)
            self.monitor.announce()
            self.monitor.restore(ledger.last_status())
            stack.callback(self.monitor.save, running=False)
            try:
                await self._attempt(host, linger, stay)
            except Diverged:
                # The journal stays as it is: the version that wrote it can still resume from it.
                ledger.journal.close()
                cause = "it gives other messages than were sent, as another version might"
                self._remainder.stop_voting(cause)
                await self._attempt(host, linger, stay)
        if not ledger.is_stored:
            raise self._no_share()
        self.monitor.conclude()
        return ledger.key() if ledger.card else None

    async def _do_slow_checks(self) -> None:
        """Argon2id, the proofs of class-group keys and a key set would hold up the event loop."""
        ledger = self.ledger
        if ledger.home.identity.stretching:
            await asyncio.to_thread(ledger.home.unlock)
        if ledger.ceremony.committee.class_keys and not ledger.is_erased:
            await asyncio.to_thread(ledger.ceremony.verify_class_keys)
        if ledger.ceremony.count > 1 and not ledger.is_stored:
            await asyncio.to_thread(ledger.ceremony.verify_previous_keys)

    def _where_to_listen(
        self, listen: str | socket.socket | None
    ) -> Address | socket.socket | None:
        if isinstance(listen, socket.socket):
            return listen
        card = self.ledger.card
        return listening_address(card.address, listen) if card else None

    async def _attempt(self, host: Host, linger: float, stay: bool) -> None:
        """Open the session, and run the role that is left to this participant."""
        ledger = self.ledger
        role = self._remainder.role()

        async def program(node: Node) -> None:
            await role.program(node)
            if stay and role.can_serve and ledger.card:
                # The session's handlers answer only while its program runs.
                await node.signal().until(lambda: False)

        session = Session(
            committee=ledger.ceremony.committee,
            me=ledger.me,
            program=program,
            store=ledger,
            purpose=purpose_of(ledger.ceremony),
        )
        addresses = addresses_of(ledger.ceremony, ledger.me)
        async with host.open(
            session, addresses=addresses, observe=self._observe, options=self._options.host
        ) as hosted:
            self.monitor.follow(hosted)
            await hosted.carry(
                self._work(hosted, is_fresh=role.is_fresh),
                self._end_if_stranded(hosted),
                self._linger(linger),
                self._sign_deposits(host, linger, stay),
                self.monitor.watch(),
                self.monitor.report(Waiting(hosted, ledger.ceremony.label, addresses)),
                self._options.beside(hosted),
            )

    async def _work(self, hosted: HostedSession, *, is_fresh: bool) -> None:
        ledger = self.ledger
        if is_fresh:
            await self._options.before_start(hosted)
            self._remainder.begin()
        was_over = ledger.departed >= {ledger.me, *hosted.runner.peers}
        await hosted.runner.run()
        if ledger.has_share:
            await self._deposits_done.wait()
        if was_over:
            # The last run may have died before its final messages left.
            streams = hosted.entry.streams.values()
            with suppress(TimeoutError):
                async with asyncio.timeout(_LAST_CALL_SECONDS):
                    await hosted.until(lambda: all(stream.was_linked for stream in streams))

    async def _linger(self, linger: float) -> None:
        await linger_after(self.settled, linger)
        await self._deposits_done.wait()

    async def _sign_deposits(self, host: Host, linger: float, stay: bool) -> None:
        def on_signed() -> None:
            self.lacks_deposits = False
            self._note_progress()

        if self.ledger.ceremony.validators and self.ledger.card:
            from adkg.node.deposits import DepositSigning  # No other ceremony should wait for SSZ.

            await self._is_stored.wait()
            signing = await asyncio.to_thread(DepositSigning, self.ledger)
            await signing.run(host, on_signed, partial(linger_after, self.settled, linger), stay)
        self._deposits_done.set()
        await for_ever()

    def _note_progress(self) -> None:
        if self.ledger.has_share:
            self._is_stored.set()
        if self._is_retired and not self.lacks_deposits and not self.settled.is_set():
            self.settled.set()
            self._options.on_settled()

    async def _end_if_stranded(self, hosted: HostedSession) -> None:
        """Nothing is erased, so the same command can be tried again."""
        ledger = self.ledger
        await self._stranding.until_certain(hosted)
        if ledger.record:  # It has a result after all, by its own votes.
            await for_ever()
        error = AdkgError(
            f"{ledger.home.path}: the others have finished, but this member has no share, and none "
            "can come: they keep nothing for a member that has confirmed its share before, as when "
            "a home is restored from an earlier backup, or they have lost what they kept. If a "
            "later backup has the key's folder, restore it. Otherwise run `adkg card`, and give "
            "the card to whoever plans a ",
            Option("reshare"),
            ". Nothing has been erased here.",
        )
        self.monitor.verdict = error.for_command_line()
        raise error

    def _observe(self, event: Event) -> None:
        self.monitor.observe(event)
        self._stranding.observe(event)
        if event == Entered(Phase.RETIRED):
            self._is_retired = True
        self._note_progress()
        self._options.observe(event)

    def _no_share(self) -> AdkgError:
        ledger = self.ledger
        assert ledger.record is not None
        has_old_share = ledger.succession and ledger.succession.shares_before()
        return AdkgError(
            f"{ledger.home.path}: the ceremony made the key {ledger.record.public_key.hex()}, "
            "but this member has no share: the one-use key of its card is gone from the home. "
            f"The public record is {ledger.record_path}. If a backup has the key's "
            "folder, restore it. If this member never confirmed a share, a backup of the "
            "home's cards folder will also do: restore it, run again, and then destroy that "
            "backup. Without either, a ",
            Option("reshare"),
            " gives this member a new share.",
            " Its old share is still here, until then." if has_old_share else "",
        )


async def run(
    home: Home,
    ceremony: Ceremony,
    *,
    listen: str | None = None,
    transport: Transport | None = None,
    linger: float = LINGER,
    key: str | None = None,
) -> Key | None:
    """Take part in a ceremony, or resume one, and return this member's key: None if it is leaving.

    Of a set it returns the first key, whose `sibling` gives the others.

    It returns when every member has confirmed and retired, or `linger` seconds after this one has
    retired and, for validators, has their signed deposits. It waits for as long as it takes, and is
    safe to cancel and to call again.
    """
    participant = Participant(home, ceremony, key)
    return await participant.run(listen=listen, transport=transport, linger=linger)
