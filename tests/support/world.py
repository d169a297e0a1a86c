"""Real nodes and homes in one process, on virtual time, over a transport that records."""

import asyncio
import os
from collections import defaultdict
from random import Random
from unittest import mock

from adkg import Home, plan
from adkg.net import packets
from adkg.node.ceremony import Participant
from adkg.sim import messages
from adkg.sim.clock import VirtualLoop
from adkg.sim.messages import Confirm, Done, Outcome, Randex, Retire, Retired
from tests.support.disk import CURRENT, intercepted

_VERSION_SIZE = 2
LONG = 600
"""Virtual seconds. What has not happened by then never will."""


class _Loop(VirtualLoop):
    def run_in_executor(self, executor, function, *arguments):
        done = self.create_future()
        done.set_result(function(*arguments))
        return done


def virtually(main, seconds=LONG):
    """Real fsyncs are left out: `Disk` models them, and they are slow."""
    no_syncs = mock.patch.dict("tests.support.disk._REAL", fsync=lambda _: None)
    with intercepted(), no_syncs, asyncio.Runner(loop_factory=_Loop) as runner:
        return runner.run(asyncio.wait_for(main, seconds))


def packet_in(data):
    """What a table of sessions has given to a `Transport`."""
    return packets.decode(data[_VERSION_SIZE:])


def frame_in(data):
    """Empty if the packet only opens or closes a session, or asks for something."""
    packet = packet_in(data)
    return packet.body if isinstance(packet, packets.Frame) else b""


def messages_in(data):
    frame = frame_in(data)
    return messages.decode(frame) if frame else ()


def carrying(kind):
    """A test of whether a packet has a message of this kind."""
    return lambda data: any(isinstance(message, kind) for message in messages_in(data))


def make_homes(folder, n, addresses=None, passphrase=None):
    with mock.patch.object(os, "fsync"):
        return {
            j: Home.create(
                folder / f"home-{j}",
                name=f"node-{j}",
                address=str(addresses[j]) if addresses else f"127.0.0.1:{j}",
                passphrase=passphrase,
            )
            for j in range(1, n + 1)
        }


class World:
    """Packets take a random time, and those for a member that is not running are lost."""

    def __init__(self, homes, ceremony=None, seed=0, **terms):
        self.homes = homes
        self.ceremony = ceremony or plan([home.card() for home in homes.values()], **terms)
        self.nodes = {}
        self.tasks = {}
        self.inboxes = {}
        self.disks = {}
        self.lives = defaultdict(list)
        """For each member and each of its runs, the frames to each peer, without repeats."""
        self.random = Random(seed)
        self._everyone = []

    def start(self, *members, key=None, linger=5, stay=False):
        for j in members:
            node = self.nodes[j] = Participant(self.homes[j], self.ceremony, key)
            self._everyone.append(node)
            self.lives[j].append(defaultdict(dict))
            self.tasks[j] = asyncio.create_task(self._run(j, node, linger, stay))

    async def stop(self, *members):
        for j in members:
            self.tasks[j].cancel()
        await asyncio.wait([self.tasks[j] for j in members])

    async def finish(self, *members):
        """They get the same valid key, and nobody has ever been blamed or contradicted itself."""
        keys = [await self.tasks[j] for j in members]
        assert len({key.public_key for key in keys}) == 1
        for j, key in zip(members, keys, strict=True):
            key.record.verify()
            key.secret_share()
            assert self.nodes[j].ledger.is_erased
        assert not any(node.monitor.blamed for node in self._everyone)
        for lives in self.lives.values():
            for peer in self.homes:
                assert_one_story([list(life[peer]) for life in lives])
        return keys[0]

    async def complete(self, *members, **options):
        self.start(*members, **options)
        return await self.finish(*members)

    def folder(self, j):
        return self.homes[j].path / "ceremonies" / self.ceremony.fingerprint

    def route(self, sender, recipient, packet):
        if inbox := self.inboxes.get(recipient):
            delay = self.random.uniform(0.001, 0.02)
            asyncio.get_running_loop().call_later(delay, inbox.put_nowait, (sender, packet))

    async def _run(self, j, node, linger, stay):
        disk = self.disks.get(j)
        CURRENT.set(disk)
        self.inboxes[j] = inbox = asyncio.Queue()
        try:
            key = await node.run(transport=_Port(self, j, inbox), linger=linger, stay=stay)
            if disk:
                disk.raise_if_dead()  # A run does not fail for its last packets, which say CLOSE.
            return key
        finally:
            del self.inboxes[j]


class _Port:
    def __init__(self, world, me, inbox):
        self._world = world
        self._me = me
        self.receive = inbox.get

    async def send(self, recipient, packet):
        frame = frame_in(packet)
        if self._world.ceremony.validators and carrying(_OF_DEPOSITS)(packet):
            frame = b""
        sent = self._world.lives[self._me][-1][recipient]
        if disk := CURRENT.get():
            disk.point("send")
            if frame and frame not in sent and recipient <= 2:
                assert not disk.unsynced(), "a frame left before its cause was durable"
        if frame:
            sent[frame] = None
        self._world.route(self._me, recipient, packet)


_OF_DEPOSITS = (messages.SetPartials, messages.SetSignatures)
"""They have a session of their own."""
_CLOSING = (Confirm, Done, Outcome, Randex, Retire, Retired, messages.Fetch)


def assert_one_story(lives):
    """Each run repeats the earlier ones frame for frame, or else sends closing messages alone."""
    longest, closing = [], {}
    for frames in lives:
        said = [message for frame in frames for message in messages.decode(frame)]
        for message in said:
            if isinstance(message, _CLOSING):
                assert closing.setdefault(type(message), message) == message
        if not all(isinstance(message, _CLOSING) for message in said):
            assert frames[: len(longest)] == longest[: len(frames)]
            longest = max(longest, frames, key=len)


async def eventually(condition):
    while not condition():
        await asyncio.sleep(0.001)
