"""Keeps the desk serving each key of a home, in its current epoch."""

import asyncio
import logging
from collections.abc import Mapping
from contextlib import AbstractAsyncContextManager, AsyncExitStack, closing
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from adkg.ceremony.record import Record
from adkg.errors import AdkgError
from adkg.home import epochs, set_files
from adkg.home.home import Home
from adkg.home.keys import checked_key
from adkg.home.slashing.history import HEARTBEAT, History, folder_of
from adkg.net.address import Address, listening_address
from adkg.net.transport import Transport
from adkg.node.chain_code import stored_xpub
from adkg.node.host import Host
from adkg.node.key_session import Network, addresses_of, signer_of
from adkg.protocols.signing.signer import Signer
from adkg.service.desk import Desk
from adkg.service.guard import Guard
from adkg.service.served_key import ServedKey

log = logging.getLogger("adkg")

_HELD = (
    "the slashing history is missing, or has been restored, moved or changed, so this member signs "
    "nothing for its validators. Stop the service, and run `adkg eth slashing resume`."
)


@dataclass
class _Serving:
    folder: Path
    stack: AsyncExitStack


class Keyring:
    def __init__(
        self,
        home: Home,
        desk: Desk,
        *,
        listen: str | None,
        peers: Mapping[str, str],
        transport: Transport | None = None,
    ) -> None:
        """`peers` has, by name, the addresses of members who have moved."""
        self.problems: dict[str, AdkgError] = {}
        """Why a key is not served."""
        self._home = home
        self._desk = desk
        self._listen = listen
        self._peers = peers
        self._transport = transport
        self._histories: dict[Path, History] = {}
        self._serving: dict[str, _Serving] = {}
        self._updating = asyncio.Lock()

    def network_of(self, record: Record) -> Network:
        names = enumerate((member.name for member in record.terms.members), 1)
        moved = {j: self._peers[name] for j, name in names if name in self._peers}
        return Network(listen=self._listen, peers=moved, transport=self._transport)

    async def update(self) -> None:
        """One key's damage stops no other. An old epoch's share is wiped from memory here."""
        async with self._updating:
            names = self._home.key_names()
            self.problems = {name: self.problems[name] for name in names if name in self.problems}
            for name in sorted({*names, *self._serving}):
                folder = self._folder_with_share(name)
                earlier = self._serving.get(name)
                if folder == (earlier and earlier.folder):
                    continue
                self._serving.pop(name, None)
                if folder:
                    await self._try_serving(name, folder)
                if earlier:
                    await earlier.stack.aclose()

    async def close(self) -> None:
        while self._serving:
            await self._serving.popitem()[1].stack.aclose()
        while self._histories:
            with closing(self._histories.popitem()[1]) as history:
                await history.flush()

    def _folder_with_share(self, name: str) -> Path | None:
        key_folder = self._home.key_folder(name)
        folder = epochs.folder_of(key_folder, epochs.current(key_folder))
        return folder if epochs.has_share(folder) else None

    async def _try_serving(self, name: str, folder: Path) -> None:
        try:
            async with AsyncExitStack() as stack:
                key = self._opened(name, folder)
                network = self.network_of(key.record)
                addresses = addresses_of(self._home, self._home.key_in(folder), network)
                if self._transport is None:
                    await stack.enter_async_context(self._listening(addresses[key.me]))
                await stack.enter_async_context(self._desk.serving(key, addresses))
                self._serving[name] = _Serving(folder, stack.pop_all())
        except AdkgError as error:
            if str(error) != str(self.problems.get(name)):
                log.warning(f"Key {name!r} is not served: {error.for_command_line()}")
            self.problems[name] = error
        else:
            self.problems.pop(name, None)
            log.info(_announcement(key))

    def _opened(self, name: str, folder: Path) -> ServedKey:
        home = self._home
        first = checked_key(home, f"{name}/1")

        def open_key(number: int) -> tuple[Record, Signer]:
            key = home.key_in(folder, number)
            return key.record, signer_of(home, key)

        read_xpub = cache(lambda number: stored_xpub(home, home.key_in(folder, number).record))
        guard = self._guard(name, folder, first.record)
        served = ServedKey(name, first.record, first.index, open_key, read_xpub, guard)
        served.open(1)
        return served

    def _guard(self, name: str, folder: Path, first: Record) -> Guard | None:
        if first.validators is None:
            return None
        where = folder_of(self._home.path, name, first)
        if where not in self._histories:
            history = self._histories[where] = History(where, first.validators.network)
            if history.is_held:
                log.warning(f"{where}: {_HELD}")
            self._beat(history)
        public_keys = set_files.read_whole(folder, first).public_keys
        key_folder = self._home.key_folder(name)
        return Guard(self._histories[where], key_folder, first.epoch, public_keys, self._desk.clock)

    def _beat(self, history: History) -> None:
        if history in self._histories.values():
            history.keep_up(self._desk.clock())
            asyncio.get_running_loop().call_later(HEARTBEAT, self._beat, history)

    def _listening(self, own: Address) -> AbstractAsyncContextManager[Host]:
        where = listening_address(str(own), self._listen)
        return Host.attach(self._home.unlock().identity, listen=where)


def _announcement(key: ServedKey) -> str:
    record = key.record
    t = record.faults
    k = record.threshold
    return (
        f"Serving key {key.name!r} ({record.curve}, epoch {record.epoch}) as "
        f"{record.label(key.me)}. Any {k} of the {record.n} members sign, so with {t} faulty, the "
        f"policies of just {k - t} more stand in the way."
        + (" It is a TEST key: anyone can work it out." if record.test else "")
    )
