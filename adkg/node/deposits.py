"""Signing the validators' deposits, in a session beside that of their ceremony."""

import asyncio
import logging
from collections.abc import Callable
from functools import cache

from msgspec.structs import replace

from adkg.ceremony.record import Record
from adkg.crypto import Held, digest
from adkg.home import deposits, results
from adkg.home.deposits import Deposits
from adkg.home.ledger import Ledger
from adkg.node.host import Host
from adkg.node.tasks import Work
from adkg.node.waiting import Waiting
from adkg.protocols.runtime.events import Blame, Event
from adkg.protocols.runtime.node import Node
from adkg.protocols.runtime.session import Entry, Session
from adkg.protocols.signing.bls_set import AllSigned, Batch, Holds, SetSigning
from adkg.schemes.ethereum.duty import deposit_of

log = logging.getLogger("adkg")


class DepositSigning:
    """For a member whose shares are stored. Making one reads them, so do that on a thread."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._key_folder = ledger.home.key_folder(ledger.name)
        self._record = ledger.whole_record()
        self._stored = deposits.read(self._key_folder, self._record)
        self._holders = set(self._stored.holders if self._stored else ())
        self._shares: Held | None = None
        if not self._stored:
            self._shares = results.read_share(ledger.home, ledger.record_path.parent, self._record)

    async def run(
        self, host: Host, on_signed: Callable[[], None], linger: Callable[[], Work], stay: bool
    ) -> None:
        """Until every member has them, unless it is to `stay`, or until `linger` returns."""
        record = self._record
        committee = self._ledger.ceremony.committee
        members = {j: key for j, key in committee.participants.items() if j <= record.n}
        all_have = asyncio.Event()

        def observe(event: Event) -> None:
            if isinstance(event, Blame):
                log.warning(
                    f"{record.label(event.member)} is faulty ({event.fault}): {event.reason}."
                )
            elif isinstance(event, Holds):
                self._holders.add(members[event.member])
                if event.member == self._ledger.me:
                    log.info("The deposits are signed. `adkg eth deposits` writes their file.")
                    on_signed()
                if self._holders.issuperset(members.values()) and not stay:
                    all_have.set()

        async def until_all_have() -> None:
            await all_have.wait()

        sid = digest("deposits", committee.sid)
        session = Session(
            committee=replace(record.terms.committee(), sid=sid, batch=1),
            me=self._ledger.me,
            program=self._program,
            store=self,
        )
        try:
            # The ceremony's own session keeps the links up.
            async with host.open(session, addresses={}, observe=observe) as hosted:
                waiting = Waiting(hosted, record.label, {})

                def line() -> str | None:
                    awaited = waiting.for_quorum(record.threshold, range(1, record.n + 1))
                    return None if self._stored else f"Signing the deposits. {awaited}"

                reports = waiting.report(line, log.info)
                await hosted.carry(hosted.runner.run(), until_all_have(), linger(), reports)
        finally:
            self.erase()
            if self._stored and self._stored.holders != self._holders:
                self._store(self._stored.signatures)

    def erase(self) -> None:
        if self._shares:
            self._shares.erase()

    def replay(self) -> list[Entry]:
        return []

    def commit(self, entry: Entry | None, events: list[Event]) -> None:
        """As the session's store, so that they are on disk before this member says so."""
        for event in events:
            if isinstance(event, AllSigned):
                self._store(event.signatures)

    def _store(self, signatures: bytes) -> None:
        stored = Deposits(signatures, frozenset(self._holders))
        deposits.write(self._key_folder, self._record, stored)
        self._stored = stored

    async def _program(self, node: Node) -> None:
        signing = SetSigning(node, batch_of(self._record))
        if self._shares:
            await signing.sign(self._shares)
        elif self._stored:
            await signing.offer(self._stored.signatures)


def batch_of(whole: Record) -> Batch:
    terms = whole.validators
    assert terms is not None
    public_keys = whole.public_keys
    return Batch(
        curve=whole.curve,
        threshold=whole.threshold,
        signature_size=deposits.SIGNATURE_SIZE,
        public_keys=public_keys,
        key=cache(lambda b: whole.key(b + 1).shared_key()),
        message=cache(lambda b: bytes(deposit_of(terms, public_keys[b]))),
    )
