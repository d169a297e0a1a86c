"""Turns the events of a ceremony into log lines and a status."""

import asyncio
import logging
from collections import Counter
from contextlib import suppress

from adkg.home.ledger import Ledger
from adkg.home.status import Evidence, Peer, Status
from adkg.net.stream import Stream
from adkg.node.backups import advice_on_backups, confirmations_lacking
from adkg.node.host import HostedSession
from adkg.node.waiting import Waiting
from adkg.protocols.dkg.events import Confirmed, Output
from adkg.protocols.runtime.committee import RESHARE
from adkg.protocols.runtime.events import Blame, Entered, Event, Phase

log = logging.getLogger("adkg")
log.addHandler(logging.NullHandler())

_SAVE_SECONDS = 0.5
"""The least time between two saves of the status."""

_SECONDS_PER_PEER = 1 / 32
_MOST_SAVE_SECONDS = 5.0
"""A status has an entry for each peer, so a large committee's is saved less often."""
_RECOUNT_SECONDS = 2.0
"""The counters change without an event, so they are looked at this often."""
_QUIET_SECONDS = 2.0
"""The least time between two log lines on problems with one peer: a stranger can cause them."""
_MOST_LINK_LINES = 4
"""Log lines on one peer's coming and going between two saves. It may do that with every packet."""

PHASES = {
    Phase.CONNECTING: "waiting for a first member with the same ceremony file",
    Phase.HANDING_OVER: "keeping the old share until the new committee is sure to finish",
    Phase.SHARING: "sharing random secrets",
    Phase.AGREEMENT: "agreeing on the dealers",
    Phase.SAMPLING: "sampling the key polynomial",
    Phase.DERIVATION: "deriving the public key",
    Phase.CATCHING_UP: "catching up from the members who have finished",
    Phase.RETIRING: "waiting until it is safe to erase the ceremony's secrets",
    Phase.RETIRED: "the ceremony's secrets are erased; serving latecomers",
}


class Monitor:
    def __init__(self, ledger: Ledger) -> None:
        self.hosted: HostedSession | None = None
        self.phase = Phase.CONNECTING
        self.blamed: list[Evidence] = []
        self.verdict: str | None = None
        """Why the run gave up, if it did."""
        self._ledger = ledger
        self._earlier: Status | None = None
        self._label = ledger.ceremony.label
        self._logged_as_linked: set[int] = set()
        self._link_lines = Counter[int]()
        self._quiet_until: dict[int, float] = {}
        self._has_news = asyncio.Event()

    def restore(self, earlier: Status | None) -> None:
        """Take over what an earlier run's status knows, and no journal may."""
        self._earlier = earlier
        self.blamed = earlier.blamed if earlier else []

    def follow(self, hosted: HostedSession) -> None:
        """Report on this session's peers and counters."""
        self.hosted = hosted
        hosted.entry.watchers.append(self._on_stream)

    @property
    def _streams(self) -> dict[int, Stream]:
        return self.hosted.entry.streams if self.hosted else {}

    # The log.

    def announce(self) -> None:
        ledger = self._ledger
        ceremony = ledger.ceremony
        text = f"This is {self._label(ledger.me)}. {ceremony.describe()}"
        _log(logging.INFO, "start", text, member=ledger.me, fingerprint=ceremony.fingerprint)

    def conclude(self) -> None:
        """Warn of what the operators have still to do, once the run has ended with a result."""
        record = self._ledger.record
        assert record is not None
        status = self.status()
        absent = self._ledger.ceremony.absent
        if late := [self._label(j) for j in status.unconfirmed if j not in absent]:
            text = (
                f"Not confirmed yet: {', '.join(late)}. They get their shares while at least "
                f"{record.faults + 1} finished members run this same command again."
            )
            _log(logging.WARNING, "unconfirmed", text, members=status.unconfirmed)
        if (status.unconfirmed or record.epoch) and (shortfall := record.shortfall()):
            _log(logging.WARNING, "shortfall", f"Only {shortfall}")
        if keeping := [guest.name for guest in status.leaving if not guest.retired]:
            text = (
                f"Not known to have erased their old shares: {', '.join(keeping)}. They do so when "
                "they run this file while finished members run it again."
            )
            _log(logging.WARNING, "not-erased", text, names=keeping)
        for text in self._ledger.leftovers():
            if confirmations_lacking(record):
                text += " But first wait for more members to confirm, as for the earlier backups."
            _log(logging.WARNING, "leftover", text)

    async def report(self, waiting: Waiting) -> None:
        def say(text: str) -> None:
            _log(logging.INFO, "waiting", text, members=waiting.missing)

        await waiting.report(lambda: self._waiting_line(waiting), say)

    def _waiting_line(self, waiting: Waiting) -> str | None:
        ledger = self._ledger
        ceremony = ledger.ceremony
        members = range(1, ceremony.n + 1)
        if self.phase is Phase.RETIRED:
            late = [j for j in self._streams if j not in ledger.departed]
            if not late:
                return None
            return f"Waiting for {waiting.names(late)} to retire. {waiting.not_here(late)}"
        if self.phase is Phase.CATCHING_UP:
            line = (
                f"Waiting: it takes {ceremony.faults + 1} honest members who took part to the end. "
                f"{waiting.not_here(members)}"
            )
            if any(j in members for j in waiting.missing):
                line += " Ask them to run this file again, with `adkg run --stay`."
            return line
        if ledger.card is None:
            return f"Waiting for the new committee to finish. {waiting.not_here()}"
        if self.phase is Phase.RETIRING:
            return f"Waiting for more members to finish. {waiting.not_here(members)}"
        line = waiting.for_quorum(ceremony.n - ceremony.faults, members)
        if ceremony.previous and ceremony.operation == RESHARE:
            holders = ceremony.previous.needed_to_reshare(sole_successor=ceremony.sole_successor)
            line += f" It also takes {holders} old members with a share."
        return line

    def observe(self, event: Event) -> None:
        self._has_news.set()
        match event:
            case Entered(phase) if phase.is_after(self.phase):
                self.phase = phase
                _log(logging.INFO, "phase", f"Phase {phase}: {PHASES[phase]}.", phase=phase)
            case Output() if self._ledger.has_share and (record := self._ledger.record):
                key = record.public_key.hex()
                text = f"Share stored. Public key: {key}"
                if record.count > 1:
                    text = f"Shares of {record.count} keys stored. The first public key: {key}"
                _log(logging.INFO, "stored", text, public_key=key)
            case Confirmed(member) if member != self._ledger.me:
                text = f"{self._label(member)} has confirmed its share."
                _log(logging.INFO, "confirmed", text, member=member)
            case Blame(member, fault, reason, evidence):
                self._on_blame(Evidence(member, fault, reason, evidence.hex()))

    def _on_blame(self, new: Evidence) -> None:
        """Only the first fault of each kind by each member is kept and logged."""
        if any(old.member == new.member and old.fault == new.fault for old in self.blamed):
            return
        self.blamed.append(new)
        text = f"{self._label(new.member)} is faulty ({new.fault}): {new.reason}."
        _log(
            logging.WARNING,
            "blame",
            text,
            member=new.member,
            fault=new.fault,
            evidence=new.evidence,
        )

    def _on_stream(self, stream: Stream) -> None:
        self._has_news.set()
        self._log_link(stream)
        if stream.problem and stream.member not in self._ledger.departed:
            self._log_problem(stream.member, stream.problem)

    def _log_link(self, stream: Stream) -> None:
        """Log that the peer has come or gone, unless the log says so already."""
        peer = stream.member
        is_logged = stream.is_linked == (peer in self._logged_as_linked)
        if is_logged or self._link_lines[peer] >= _MOST_LINK_LINES:
            return
        self._link_lines[peer] += 1
        if stream.is_linked:
            self._logged_as_linked.add(peer)
            _log(logging.INFO, "linked", f"Linked to {self._label(peer)}.", member=peer)
        else:
            self._logged_as_linked.remove(peer)
            if peer not in self._ledger.departed:
                text = f"Lost the link to {self._label(peer)}."
                _log(logging.INFO, "unlinked", text, member=peer)

    def _log_problem(self, peer: int, problem: str) -> None:
        """A peer that cannot be reached has most likely not started yet, which is no warning."""
        text = f"{self._label(peer)}: {problem}."
        now = asyncio.get_running_loop().time()
        if problem.startswith("cannot reach"):
            self._quiet_until.pop(peer, None)
            _log(logging.INFO, "problem", text, member=peer)
        elif now >= self._quiet_until.get(peer, 0):
            self._quiet_until[peer] = now + _QUIET_SECONDS
            _log(logging.WARNING, "problem", text, member=peer)

    # The status.

    async def watch(self) -> None:
        """Keep the saved status fresh, and log the links whose lines were held back."""
        saved = None
        rest = max(_SAVE_SECONDS, self._ledger.ceremony.n * _SECONDS_PER_PEER)
        while True:
            self._has_news.clear()
            self._link_lines.clear()
            for stream in self._streams.values():
                self._log_link(stream)
            status = self.status()
            if status != saved and self._ledger.save_status(status):
                saved = status
            await asyncio.sleep(min(rest, _MOST_SAVE_SECONDS))
            with suppress(TimeoutError):
                async with asyncio.timeout(_RECOUNT_SECONDS):
                    await self._has_news.wait()

    def save(self, *, running: bool) -> None:
        self._ledger.save_status(self.status(running=running))

    def status(self, *, running: bool = True) -> Status:
        """It only reads, so the threads of the live view and of the metrics may call it."""
        ledger = self._ledger
        ceremony = ledger.ceremony
        confirmed = set(ledger.record.signers if ledger.record else ())
        if not ledger.has_share:  # The disk may have refused the share, after it was signed for.
            confirmed.discard(ledger.me)
        members = range(1, ceremony.n + 1)
        peers = ceremony.committee.peers_of(ledger.me)
        guests = [j for j in (ledger.me, *peers) if j not in members]
        status = Status(
            fingerprint=ceremony.fingerprint,
            key=ledger.name,
            index=ledger.me,
            phase=self.phase,
            running=running,
            public_key=ledger.record.public_key.hex() if ledger.record else None,
            has_share=ledger.has_share,
            waiting_for=[j for j in peers if self._is_awaited(j, confirmed)],
            confirmed=sorted(confirmed),
            unconfirmed=[j for j in members if j not in confirmed],
            members=[self._describe(j, confirmed, running=running) for j in members],
            leaving=[self._describe(j, confirmed, running=running) for j in guests],
            operation=ceremony.operation,
            epoch=ceremony.epoch,
            blamed=list(self.blamed),
            advice=self._advice(),
        )
        if self._earlier:
            status.had_begun = self._earlier.has_begun
            status.had_heard_finish = self._earlier.has_heard_finish(ceremony.faults)
        if hosted := self.hosted:
            status.bytes_sent = hosted.host.carrier.bytes_sent
            status.refused_connections = hosted.host.carrier.refused
            status.duplicate_frames = hosted.runner.inbox.duplicates
            status.foreign_frames = hosted.host.table.foreign
        return status

    def _advice(self) -> list[str]:
        record = self._ledger.record
        if record and record.epoch and self.phase is Phase.RETIRED:
            return [advice_on_backups(record)]
        return [self.verdict] if self.verdict else []

    def _is_linked(self, j: int) -> bool:
        stream = self._streams.get(j)
        return stream.is_linked if stream else j == self._ledger.me

    def _is_awaited(self, j: int, confirmed: set[int]) -> bool:
        """A retired participant waits for the members to confirm, and for the guests to erase."""
        if self.phase is not Phase.RETIRED:
            return not self._is_linked(j)
        if j <= self._ledger.ceremony.n:
            return j not in confirmed
        return j not in self._ledger.departed

    def _describe(self, j: int, confirmed: set[int], *, running: bool) -> Peer:
        ceremony = self._ledger.ceremony
        is_member = j <= ceremony.n
        has_retired = j in self._ledger.departed
        stream = self._streams.get(j)
        return Peer(
            index=j,
            name=ceremony.name_of(j),
            address=ceremony.cards[j - 1].address if is_member else "",
            linked=running and self._is_linked(j),
            confirmed=j in confirmed,
            retired=has_retired,
            problem=stream.problem if stream and not has_retired else None,
            absent=j in ceremony.absent if is_member else not ceremony.is_leaving(j),
        )


def _log(level: int, event: str, text: str, **details: object) -> None:
    """`event` and `details` become the fields of a JSON log line."""
    log.log(level, "%s", text, extra={"event": event, "details": details})
