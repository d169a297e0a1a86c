"""What signing and presigning have in common: a session among the members who hold one key."""

import asyncio
import logging
import os
import threading
import time
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from weakref import WeakValueDictionary

from msgspec.structs import replace

from adkg.ceremony.ceremony import read_cards
from adkg.ceremony.key import Key
from adkg.crypto import Secret
from adkg.errors import AdkgError, Option, UsageError
from adkg.home import epochs
from adkg.home.home import Home
from adkg.home.pool import DiskPool
from adkg.net.address import Address, listening_address
from adkg.net.transport import Transport
from adkg.node.host import USUAL, Host, HostedSession, HostOptions
from adkg.node.tasks import Work, for_ever
from adkg.node.waiting import LOOK_SECONDS, LOOKS_PER_REMINDER, Waiting
from adkg.protocols.runtime.events import Blame, Event
from adkg.protocols.runtime.session import Program, Purpose, Session, Store
from adkg.protocols.signing.pool import Allocator
from adkg.protocols.signing.presigned.presigning import Stored
from adkg.protocols.signing.presigned.roll import Attempted, RestartedTooOften
from adkg.protocols.signing.signer import Signer
from adkg.schemes.partials import Rejection

log = logging.getLogger("adkg")

_EPOCH_SECONDS = 5.0
"""How often the home's epoch is read, and how long a session of an earlier one has to finish."""

_allocators: WeakValueDictionary[tuple[bytes, int], Allocator] = WeakValueDictionary()
_allocators_lock = threading.Lock()


def signer_of(home: Home, key: Key) -> Signer:
    record = key.record
    share = key.secret_share()
    keys = home.unlock()
    committee = record.committee()
    with _allocators_lock:
        allocator = _allocators.setdefault((committee.sid, key.index), Allocator())
    return Signer(
        committee=committee,
        me=key.index,
        public_key=key.public_key,
        key=record.shared_key(),
        share=share,
        identity=keys.identity,
        pool=DiskPool(Path(record.place).parent, key, keys.storage, keys.old_storage),
        allocator=allocator,
        fresh_seed=Secret.random,
        fresh_tag=lambda: time.time_ns().to_bytes(8) + os.urandom(24),
    )


@dataclass(frozen=True, kw_only=True)
class Network:
    """How a call reaches the other members."""

    listen: str | None = None
    transport: Transport | None = None
    peers: Mapping[int, str] | None = None
    """Addresses in place of those in the ceremony file."""
    options: HostOptions = USUAL


@dataclass(frozen=True, kw_only=True)
class Errand:
    """What the members are to do together. They link only if their `sid` matches."""

    sid: bytes
    program: Program
    needed: int
    """Honest members."""
    needed_from_pool: int | None = None
    """Fewer, who may be enough if their pools agree."""
    doing: str
    mismatch: str
    """What to say of a member who is using the same key for something else."""
    store: Store | None = None
    hint: str = ""
    """Follows each line that says who is awaited."""

    @property
    def or_fewer(self) -> str:
        """Ends a sentence that says how many members it takes."""
        return f", or {self.needed_from_pool} whose pools agree" if self.needed_from_pool else ""


class KeySession:
    """Making one reads the home, so an event loop has that done on a thread."""

    def __init__(
        self, home: Home, key: Key, signer: Signer, errand: Errand, network: Network
    ) -> None:
        self.rejected: list[Rejection] = []
        self.finished = asyncio.Event()
        """Set once this member has its result, and only serves the others."""
        self._home = home
        self._record = key.record
        self._signer = signer
        self._errand = errand
        self._network = network
        self._addresses = addresses_of(home, key, network)
        self._listen = None
        if network.transport is None:
            self._listen = listening_address(str(self._addresses[key.index]), network.listen)

    @asynccontextmanager
    async def attach(self) -> AsyncIterator[Host]:
        identity = self._signer.identity
        transport = self._network.transport
        with self._home.in_use():
            async with Host.attach(identity, transport=transport, listen=self._listen) as host:
                yield host

    async def run(
        self,
        host: Host,
        observe: Callable[[Event], None],
        linger: Callable[[HostedSession], Work],
    ) -> None:
        """Return when the program or `linger` does."""
        errand = self._errand
        me = self._signer.me

        def log_and_observe(event: Event) -> None:
            self._log(event)
            observe(event)

        session = Session(
            committee=replace(self._signer.committee, sid=errand.sid),
            me=me,
            program=errand.program,
            store=errand.store,
            purpose=Purpose("key", lambda: self._signer.key_name, self._explain),
        )
        options = self._network.options
        async with host.open(
            session, addresses=self._addresses, observe=log_and_observe, options=options
        ) as hosted:
            log.info(
                f"{errand.doing} as {self._record.label(me)}. It takes {errand.needed} members"
                f"{errand.or_fewer}."
            )
            await hosted.carry(
                hosted.runner.run(),
                linger(hosted),
                self._report_problems(hosted),
                self._report_waiting(hosted),
                self._end_if_superseded(),
            )

    def _explain(self, summaries: Mapping[str, bytes]) -> str:
        if summaries.get("key") == self._signer.key_name:
            return self._errand.mismatch
        return "it is signing with another key or epoch, or is still in a ceremony. Check --key"

    async def _report_problems(self, hosted: HostedSession) -> None:
        """Warn once of each kind of mismatch with each peer."""
        streams = hosted.entry.streams
        told: set[tuple[int, str]] = set()
        for look in count(1):
            await asyncio.sleep(LOOK_SECONDS)  # Members start their sessions in any order.
            # Among many sessions, a peer that is in the others is most likely just behind.
            is_news = len(hosted.host.table.sessions) == 1 or look > 2 * LOOKS_PER_REMINDER
            if self.finished.is_set() or not is_news:
                continue
            for j, stream in streams.items():
                problem = stream.problem or ""
                # It is cut short, so that a stranger cannot fill the set by varying the details.
                kind = j, problem[:20]
                if problem and not problem.startswith("cannot reach") and kind not in told:
                    told.add(kind)
                    log.warning(f"{self._record.label(j)}: {problem}.")

    async def _report_waiting(self, hosted: HostedSession) -> None:
        waiting = Waiting(hosted, self._record.label, self._addresses)

        def line() -> str | None:
            is_idle = hosted.threads.idle_seconds() >= LOOK_SECONDS * (LOOKS_PER_REMINDER - 1)
            if self.finished.is_set() or not is_idle:
                return None
            members = range(1, self._record.n + 1)
            awaited = waiting.for_quorum(self._errand.needed, members, self._errand.or_fewer)
            return awaited and awaited + self._errand.hint

        await waiting.report(line, log.info)

    async def _end_if_superseded(self) -> None:
        """Members who have retired from a refresh or a reshare never open the old epoch again."""
        epoch = self._record.epoch
        epoch_folder = Path(self._record.place).parent
        key_folder = epoch_folder.parent if epoch else epoch_folder
        current = epoch
        while current <= epoch:
            await asyncio.sleep(_EPOCH_SECONDS)
            current = epochs.current(key_folder)
        await asyncio.sleep(_EPOCH_SECONDS)
        if self.finished.is_set():
            await for_ever()
        raise AdkgError(
            f"{key_folder}: the key has gone on to epoch {current} while this waited in epoch "
            f"{epoch}, whose shares the members erase. Run the same command again, with the "
            "members of the new epoch."
        )

    def _log(self, event: Event) -> None:
        match event:
            case Blame(member, fault, reason):
                text = f"{self._record.label(member)} is faulty ({fault}): {reason}."
                self.rejected.append(Rejection(member, fault, text))
                log.warning(text)
            case Attempted(roster):
                log.info(f"Presigning among members {_listed(roster)}.")
            case Stored(_, responders):
                log.info(f"Stored, with the responses of members {_listed(responders)}.")
            case RestartedTooOften(member):
                log.warning(
                    f"{self._record.label(member)} has restarted too often, and is left out from "
                    "now on. If nothing moves, stop this command and run it again."
                )


def addresses_of(home: Home, key: Key, network: Network) -> dict[int, Address]:
    record = key.record
    given = dict(network.peers or {})
    for j in given:
        if j not in range(1, record.n + 1):
            raise UsageError(Option("peer"), f": there is no member {j}. Use 1 to {record.n}.")
    if network.transport is not None:
        return {}
    holders = record.terms.committee().participants
    if holders.keys() - given.keys():
        file = home.ceremony_file(record.fingerprint)
        if not file.exists():
            raise UsageError(
                f"{file}: it is missing, and it holds the members' addresses. Put a copy of the "
                "ceremony file there, or give every member with ",
                Option("peer"),
                " J=HOST:PORT.",
            )
        cards = read_cards(file)
        given = {j: card.address for j, card in enumerate(cards, 1)} | given
    return {j: Address.parse(given[j], f"--peer {j}") for j in holders}


def _listed(members: list[int]) -> str:
    return ", ".join(map(str, members))
