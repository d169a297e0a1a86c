"""A real member's part in filling the pool of presignatures. Experimental."""

import asyncio
import time
from collections.abc import Mapping

from msgspec import Struct

from adkg.ceremony.presigning import cheating_warning
from adkg.errors import AdkgError, Option, UsageError
from adkg.home.home import Home
from adkg.home.keys import checked_key
from adkg.home.pool import PoolFolder
from adkg.net.transport import Transport
from adkg.node.host import HostedSession
from adkg.node.key_session import Errand, KeySession, Network, signer_of
from adkg.node.tasks import check_seconds
from adkg.protocols.runtime.events import Event
from adkg.protocols.signing.pool import MAX_POOL
from adkg.protocols.signing.presigned.limits import most_presignatures
from adkg.protocols.signing.presigned.presigning import Presigning, Stored, sid_of
from adkg.schemes import registry
from adkg.schemes.partials import Rejection
from adkg.schemes.presigned import check_size
from adkg.schemes.uses import require_no_use

COUNT = 10
LINGER = 30.0
_POLL_SECONDS = 0.1


class Presigned(Struct, frozen=True):
    made: int
    pool: int
    """How many presignatures this member now has."""
    rejected: list[Rejection]


class PresigningRun:
    def __init__(self, home: Home, name: str | None, count: int, network: Network) -> None:
        key = checked_key(home, name)
        record = key.record
        require_no_use(record, "presign")
        registry.require_presigning(record.curve)
        check_size(record.n)
        self.n = record.n
        self._count = count
        self._pool = PoolFolder(home.epoch_folder(name), record.number)
        self._check_count()
        self._attempts: set[bytes] = set()
        signer = signer_of(home, key)
        self._share = signer.share
        self.warning = cheating_warning(signer.committee)
        errand = Errand(
            sid=sid_of(signer, count),
            program=lambda node: Presigning(node, signer, count).run(),
            needed=record.n - record.faults,
            doing="Presigning",
            mismatch="it is signing, or presigning another number. All must give the same --count",
        )
        self._session = KeySession(home, key, signer, errand, network)

    async def run(self, linger: float) -> None:
        check_seconds("linger", linger)
        try:
            async with self._session.attach() as host:
                await self._session.run(host, self._observe, lambda s: self._linger(s, linger))
        finally:
            self._share.erase()

    def outcome(self) -> Presigned:
        if not self._attempts:
            raise AdkgError("interrupted with no presignature yet. It is safe to run again.")
        made = self._count * len(self._attempts)
        return Presigned(made, self._pool.count(), self._session.rejected)

    def _check_count(self) -> None:
        count = self._count
        most = most_presignatures(self.n)
        if type(count) is not int or not 1 <= count <= most:
            raise UsageError(
                Option("count"),
                f" {count}: {self.n} members make 1 to {most} presignatures in one run. Run it "
                "again for more.",
            )
        held = self._pool.count()
        if held + count > MAX_POOL:
            raise UsageError(
                Option("count"),
                f" {count}: the pool has {held} presignatures, and holds at most {MAX_POOL}. Ask "
                "for fewer.",
            )

    async def _linger(self, hosted: HostedSession, seconds: float) -> None:
        """A slower member's responses are worth waiting for, as long as they keep coming."""
        await self._session.finished.wait()
        earliest = time.monotonic() + seconds
        threads = hosted.threads
        while threads.is_busy or threads.idle_seconds() < seconds or time.monotonic() < earliest:
            await asyncio.sleep(_POLL_SECONDS)

    def _observe(self, event: Event) -> None:
        if isinstance(event, Stored):
            self._session.finished.set()
            self._attempts.add(event.attempt)


async def presign(
    home: Home,
    count: int = COUNT,
    *,
    key: str | None = None,
    listen: str | None = None,
    transport: Transport | None = None,
    peers: Mapping[int, str] | None = None,
    linger: float = LINGER,
) -> Presigned:
    """Add to the pool, with n - t or more members who were given the same count. Experimental.

    It returns when all who came are done, or once this one is and has been idle for `linger`
    seconds. It is safe to cancel and to call again.

    Once a key presigns, t + 1 members who cheat can get the whole of it, whatever k is.
    """
    network = Network(listen=listen, transport=transport, peers=peers)
    presigning = await asyncio.to_thread(PresigningRun, home, key, count, network)
    await presigning.run(linger)
    return presigning.outcome()
