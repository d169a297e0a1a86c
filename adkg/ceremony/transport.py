"""Running a ceremony over an application's own transport."""

import asyncio
from typing import Protocol

from adkg.ceremony.runner import Runner
from adkg.net.connection import WIRE_VERSION


class Transport(Protocol):
    """Carries packets between members, who are numbered from 1.

    It must authenticate the sender, and deliver every packet in the end, also to a member that has
    restarted since. It may reorder and repeat them, and mix in those of other ceremonies. Secrets
    inside are encrypted already.
    """

    async def send(self, recipient: int, packet: bytes) -> None: ...

    async def receive(self) -> tuple[int, bytes]:
        """The next packet, and its sender."""


class Carrier:
    """Labels frames with their ceremony, and pumps them between a runner and a transport."""

    def __init__(self, transport: Transport, sid: bytes, peers: list[int]) -> None:
        self.foreign = 0
        self._transport = transport
        self._label = WIRE_VERSION.to_bytes(2) + sid[:14]
        # A queue per peer, so that an absent one holds nobody up. The budget bounds each.
        self._queues = {peer: asyncio.Queue[bytes]() for peer in peers}

    def send(self, peer: int, frame: bytes) -> None:
        self._queues[peer].put_nowait(self._label + frame)

    async def pump(self, runner: Runner) -> None:
        """Runs until it is cancelled, or raises what the transport raised."""
        try:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._receive(runner))
                for peer in self._queues:
                    tasks.create_task(self._send(peer))
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None

    async def flush(self) -> None:
        for queue in self._queues.values():
            await queue.join()

    async def _send(self, peer: int) -> None:
        queue = self._queues[peer]
        while True:
            await self._transport.send(peer, await queue.get())
            queue.task_done()

    async def _receive(self, runner: Runner) -> None:
        while True:
            sender, packet = await self._transport.receive()
            if sender in self._queues and packet[: len(self._label)] == self._label:
                runner.deliver(sender, bytes(packet[len(self._label) :]))
            else:
                self.foreign += 1
