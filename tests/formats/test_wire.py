"""What travels between members. A change here needs a new wire version, and a sample of it."""

import asyncio
import json
import shutil

import pytest

import adkg
from adkg import blocks
from adkg.net import packets
from adkg.node.ceremony import Participant
from adkg.sim import messages
from tests.support import loopback
from tests.support.ends import Net, preamble
from tests.support.loopback import read_to_end, until
from tests.support.samples import (
    DISPERSAL,
    DISPERSAL_MESSAGES,
    FIRST,
    KEY_SET_MESSAGES,
    KEY_SETS,
    LATER_MESSAGES,
    MESSAGES,
    PACKETS,
    VALIDATOR_MESSAGES,
    VALIDATORS,
    WIRE,
    name_of,
)
from tests.support.world import eventually, virtually

UPGRADE = "it speaks wire version 1, and this node version 2. Its operator must upgrade adkg"


def read_json(path):
    return json.loads(path.read_bytes())


def todays(part):
    return read_json(WIRE / f"version-{packets.WIRE_VERSION}.json")[part]


def first_bytes_of_version_1(where):
    return bytes.fromhex(read_json(WIRE / "version-1.json")[where])


EVERY_MESSAGE = MESSAGES + LATER_MESSAGES + DISPERSAL_MESSAGES + KEY_SET_MESSAGES
EVERY_MESSAGE += VALIDATOR_MESSAGES


@pytest.mark.parametrize("message", EVERY_MESSAGE, ids=name_of)
def test_the_encoding_of_a_message_is_pinned(message):
    """The release's are in journals too, so no wire version can change those."""
    pinned = todays("later messages") | read_json(FIRST / "wire.json")
    pinned |= read_json(DISPERSAL / "wire.json") | read_json(KEY_SETS / "wire.json")
    pinned |= read_json(VALIDATORS / "wire.json")
    frame = bytes.fromhex(pinned[name_of(message)])
    assert messages.encode([message]) == frame
    assert list(messages.decode(frame)) == [message]


@pytest.mark.parametrize("name", PACKETS)
def test_the_encoding_of_a_packet_is_pinned(name):
    data = bytes.fromhex(todays("packets")[name])
    assert packets.encode(PACKETS[name]) == data
    assert packets.decode(data) == PACKETS[name]


def test_every_kind_of_message_and_packet_is_pinned():
    kinds = {
        kind
        for base in messages.Message.__subclasses__()
        for kind in (base, *base.__subclasses__())
        if kind.__module__.startswith("adkg.") and not kind.__name__.startswith("_")
    }
    kinds.remove(blocks.Message)  # Only its subclasses travel, and those are users' own.
    assert set(map(type, EVERY_MESSAGE)) == kinds
    assert set(map(type, PACKETS.values())) == set(packets.Packet.__args__)


def test_a_dialler_of_version_1_is_told_our_version_and_named_to_our_operator():
    async def main():
        async with Net() as net:
            one = await net.start(1)
            reader, writer = await asyncio.open_connection(*net.addresses[1])
            writer.write(first_bytes_of_version_1("to a listener"))
            assert await read_to_end(reader) == preamble(0, version=2)
            writer.close()
            await until(lambda: one.was_told(2, UPGRADE))

    loopback.run(main())


def test_a_listener_of_version_1_is_told_our_version_and_named_to_our_operator():
    async def main():
        heard = []

        async def answer(reader, writer):
            heard.append(await reader.read(4096))
            writer.write(first_bytes_of_version_1("to a dialler of another version"))
            writer.close()
            server.close()

        async with Net() as net:
            server = await asyncio.start_server(answer, *net.addresses[2])
            one = await net.start(1)
            await until(lambda: one.was_told(2, UPGRADE))
            assert heard[0].startswith(preamble(1, version=2))

    loopback.run(main())


def test_a_peer_of_version_1_on_a_transport_is_named_to_our_operator(tmp_path):
    class FromVersion1:
        def __init__(self):
            queue = asyncio.Queue()
            queue.put_nowait((2, first_bytes_of_version_1("over a transport")))
            self.receive = queue.get

        async def send(self, recipient, packet):
            assert packet.startswith(b"\0\2")

    async def main():
        home = adkg.Home(shutil.copytree(FIRST / "finished" / "node-4", tmp_path / "home"))
        node = Participant(home, adkg.Ceremony.load(FIRST / "finished" / "ceremony.toml"))
        task = asyncio.create_task(node.run(transport=FromVersion1()))
        await eventually(lambda: task.done() or node.monitor.status().members[1].problem)
        peer = node.monitor.status().members[1]
        assert (peer.problem, peer.linked) == (UPGRADE, False)
        task.cancel()
        await asyncio.wait([task])

    virtually(main())
