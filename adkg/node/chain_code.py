"""A real member's part in getting a key's chain code, and so its xpub."""

import asyncio
import logging
from collections.abc import Mapping
from functools import partial

from adkg.ceremony.record import Record
from adkg.errors import AdkgError, Option, UsageError
from adkg.home import chain_codes
from adkg.home.home import Home
from adkg.home.keys import checked_key
from adkg.net.transport import Transport
from adkg.node.host import Host
from adkg.node.key_session import Errand, KeySession, Network, signer_of
from adkg.node.tasks import Work, check_seconds, linger_after
from adkg.protocols.runtime.events import Event
from adkg.protocols.runtime.session import Entry
from adkg.protocols.signing import chain_code
from adkg.protocols.signing.chain_code import Served, Tossed
from adkg.schemes.bip32 import ExtendedKey, require_curve
from adkg.schemes.networks import MAINNET, resolve_network

log = logging.getLogger("adkg")

LINGER = 5.0


def stored_xpub(home: Home, record: Record, network: str = MAINNET) -> ExtendedKey:
    version = resolve_network(network).xpub_version
    record.require_one_key()
    require_curve(record.curve)
    code = chain_codes.read(home, record.public_key)
    if code is None:
        which = f" for key {record.number} of the set" if record.count > 1 else ""
        raise UsageError(
            f"{home.path}: this member lacks the key's chain code, which derived keys need. Run "
            f"`adkg xpub` once{which}, with the same ",
            Option("key"),
            f", while at least {record.threshold - 1} other members do too.",
        )
    return ExtendedKey(version=version, chain_code=code, public_key=record.public_key)


class ChainCodeRun:
    """A member that has the chain code goes online only for those not known to have it."""

    warning = None

    def __init__(self, home: Home, name: str | None, network: Network, *, offer: bool) -> None:
        self._home = home
        self._network = network
        self._has_begun = False
        self._key = checked_key(home, name)
        self.record = self._key.record
        self.n = self.record.n
        require_curve(self.record.curve)
        self.is_known = chain_codes.read(home, self.record.public_key) is not None
        self._holders = chain_codes.read_holders(home, self.record.public_key)
        members = self.record.committee().participants
        lacking = [j for j, key in members.items() if key not in self._holders]
        self._is_wanted = offer or any(j != self._key.index for j in lacking)

    async def run(self, linger: float) -> None:
        check_seconds("linger", linger)
        if not self.is_known:
            await self._take_part(linger)
        elif self._is_wanted and linger:
            log.info(f"Offering the chain code for up to {linger:g} s, to members who may lack it.")
            try:
                await self._take_part(linger)
            except AdkgError as error:
                log.warning(f"The chain code could not be offered: {error.for_command_line()}")

    async def _take_part(self, linger: float) -> None:
        await asyncio.to_thread(self._open)
        try:
            async with self._session.attach() as host:
                await host.run_once(self._sid, lambda: self._begin(host, linger))
        finally:
            if not self._has_begun:  # A run outlives its call, if another call shares it.
                self._share.erase()
        self.is_known = True

    def _open(self) -> None:
        signer = signer_of(self._home, self._key)
        self._share = signer.share
        self._sid = chain_code.sid_of(signer)
        errand = Errand(
            sid=self._sid,
            program=partial(chain_code.toss, signer=signer, is_known=self.is_known),
            needed=self.record.threshold,
            doing="Sharing the chain code",
            mismatch="it is using this key for something else. Ask it to run `adkg xpub`",
            store=self,
            hint=" Members who have the chain code already must run `adkg xpub --offer`.",
        )
        self._session = KeySession(self._home, self._key, signer, errand, self._network)

    def _begin(self, host: Host, linger: float) -> Work:
        self._has_begun = True
        return self._toss(host, linger)

    async def _toss(self, host: Host, linger: float) -> None:
        session = self._session
        try:
            await session.run(host, self._observe, lambda _: linger_after(session.finished, linger))
        finally:
            self._share.erase()
            if self.is_known:
                chain_codes.write_holders(self._home, self.record.public_key, self._holders)

    def replay(self) -> list[Entry]:
        return []

    def commit(self, entry: Entry | None, events: list[Event]) -> None:
        """As the session's store, so that it is on disk before this member says that it has it."""
        for event in events:
            if isinstance(event, Tossed):
                chain_codes.write(self._home, self.record.public_key, event.chain_code)
                self.is_known = True

    def _observe(self, event: Event) -> None:
        if isinstance(event, Served):
            self._holders.add(self.record.identity_keys[event.member - 1])
            if event.member == self._key.index:
                self._share.erase()
                self._session.finished.set()


async def xpub(
    home: Home,
    *,
    key: str | None = None,
    network: str = MAINNET,
    listen: str | None = None,
    transport: Transport | None = None,
    peers: Mapping[int, str] | None = None,
    linger: float = LINGER,
    offer: bool = False,
) -> str:
    """The extended public key of a key on secp256k1. The first time, k members call it together.

    After that it returns at once. But while some member is not known to have the chain code, or
    with `offer`, it first serves the others for up to `linger` seconds.
    """
    resolve_network(network)
    reach = Network(listen=listen, transport=transport, peers=peers)
    run = await asyncio.to_thread(ChainCodeRun, home, key, reach, offer=offer)
    await run.run(linger)
    return (await asyncio.to_thread(stored_xpub, home, run.record, network)).to_text()
