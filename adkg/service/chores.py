"""What a service does for its keys unasked: beacons' rounds, presigning, opening validators."""

import asyncio
import logging
from collections.abc import Callable, Hashable
from functools import partial

from adkg.ceremony.terms import split_key_name
from adkg.home.database import Database
from adkg.home.home import Home
from adkg.node.tasks import Work, for_ever
from adkg.service import beacon, pools
from adkg.service.beacon import Chain
from adkg.service.desk import Desk
from adkg.service.keyring import Keyring
from adkg.service.proposal import Proposal
from adkg.service.served_key import ServedKey

log = logging.getLogger("adkg")

_Wanted = dict[Hashable, Callable[[], Work]]


class Chores:
    def __init__(self, home: Home, desk: Desk, keyring: Keyring) -> None:
        self.chains: dict[str, Chain] = {}
        """By the key's name. One that this member has passed on stays, with the rounds it has."""
        self._home = home
        self._desk = desk
        self._keyring = keyring
        self._tasks: dict[Hashable, asyncio.Task[None]] = {}
        self._rounds: Database | None = None
        desk.recall = self._stored_round

    def update(self) -> None:
        """Follow the keys that are served, and the policy."""
        wanted = self._beacons() | self._pools() | self._validators()
        for name, task in list(self._tasks.items()):
            if task.done() and not task.cancelled():
                log.error(f"A job of the service has failed, and starts again: {task.exception()}")
            if task.done() or name not in wanted:
                self._tasks.pop(name).cancel()
        for name in wanted.keys() - self._tasks.keys():
            self._tasks[name] = asyncio.create_task(wanted[name]())

    async def stop(self) -> None:
        for task in self._tasks.values():
            task.cancel()
        await asyncio.gather(*self._tasks.values(), return_exceptions=True)

    async def close(self) -> None:
        """After the gateways, which read the rounds."""
        if self._rounds:
            await self._rounds.close()

    def _beacons(self) -> _Wanted:
        keys = [circle.key for circle in self._desk.circles.values() if circle.key.record.beacon]
        for key in keys:
            if key.name not in self.chains:
                self._rounds = self._rounds or beacon.open_rounds(self._home.path)
                self.chains[key.name] = Chain(self._desk, key, self._rounds)
        return {key.name: self.chains[key.name].run for key in keys}

    def _pools(self) -> _Wanted:
        """Of a set, only the keys that are named one by one get a pool."""
        wanted: _Wanted = {}
        for name, number in map(split_key_name, self._desk.judge.policy.presigning):
            circle = self._desk.circles.get(name)
            if circle and (number or circle.key.record.count == 1):
                record = circle.key.record
                network = self._keyring.network_of(record)
                fill = partial(pools.keep_filled, self._home, name, number or 1, network)
                wanted[name, number or 1, record.epoch] = fill
        return wanted

    def _validators(self) -> _Wanted:
        keys = [circle.key for circle in self._desk.circles.values() if circle.key.guard]
        return {key: partial(_open_all, key) for key in keys}

    def _stored_round(self, proposal: Proposal) -> bytes | None:
        for chain in self.chains.values():
            if proposal.round and chain.public_key == proposal.public_key:
                return chain.signature(proposal.round)
        return None


async def _open_all(key: ServedKey) -> None:
    """So that no duty waits for its share to be unsealed."""
    for number in range(1, key.record.count + 1):
        key.open(number)
        await asyncio.sleep(0)
    await for_ever()
