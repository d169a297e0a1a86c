"""What strangers and faulty members can make the links hold."""

import asyncio
import socket
import tracemalloc

import pytest

from adkg.crypto import Secret
from adkg.net import links, packets
from adkg.net.address import origin_of
from adkg.net.handshake import MAX_PACKET
from adkg.net.packets import MAX_ASKED, Again, Close, Differs, Frame, Piece
from tests.support import ends
from tests.support.ends import OTHER_SID, SID, Net, call, dial_by_hand, opening, sealed, shake_hands
from tests.support.loopback import read_to_end, run, until

SPARE = 8
ROOM = 2 + SPARE


@pytest.fixture(autouse=True)
def _little_room(monkeypatch):
    monkeypatch.setattr(links, "SPARE_HANDSHAKES", SPARE)
    monkeypatch.setattr(links, "HANDSHAKE_SECONDS", 1e6)


async def half_open(net, *, knows_the_card, source="127.0.0.1"):
    reader, writer = await asyncio.open_connection(*net.addresses[1], local_addr=(source, 0))
    net.callback(writer.close)
    if knows_the_card:
        writer.write(opening(Secret.random(), 2, net.keys[0])[1])
        await reader.read(1)
    return asyncio.ensure_future(read_to_end(reader))


@pytest.mark.parametrize("hosts", [1, 40])
@pytest.mark.parametrize("knows_the_card", [False, True])
def test_half_open_connections_are_bounded_and_lock_no_member_out(knows_the_card, hosts):
    async def main():
        async with Net() as net:
            one = await net.start(1, grace=1e6)
            ended = [
                await half_open(
                    net, knows_the_card=knows_the_card, source=f"127.0.0.{1 + i % hosts}"
                )
                for i in range(40)
            ]
            await until(lambda: sum(end.done() for end in ended) == 40 - ROOM)
            two = await net.start(2, listens=False)
            two.send(1, b"let in")
            await until(lambda: one.frames or two.problems)
            assert one.frames == [(2, b"let in")]

    run(main())


def test_a_busy_host_cannot_evict_a_slow_member_on_another():
    async def main():
        async with Net() as net:
            one = await net.start(1, grace=1e6)
            reader, writer = await asyncio.open_connection(*net.addresses[1])
            net.callback(writer.close)
            for _ in range(3 * ROOM):
                await half_open(net, knows_the_card=True, source="127.0.0.2")
            stream = await shake_hands(reader, writer, net.secrets[2], 2, net.keys[0])
            writer.write(sealed(stream, [call()]))
            await until(lambda: one.linked)

    run(main())


def test_an_ipv6_network_counts_as_one_host():
    assert origin_of("2001:db8::1") == origin_of("2001:db8::f:2") != origin_of("2001:db8:0:1::1")
    assert origin_of("::ffff:192.0.2.1") == origin_of("192.0.2.1") != origin_of("::ffff:192.0.2.2")
    assert origin_of("fe80::1%eth0") == "fe80::"


def test_a_handshake_that_never_ends_is_closed(monkeypatch):
    async def main():
        async with Net() as net:
            await net.start(1)
            assert await (await half_open(net, knows_the_card=False)) == b""

    monkeypatch.setattr(links, "HANDSHAKE_SECONDS", 0.05)
    run(main())


async def as_member_2(net):
    reader, writer, stream = await dial_by_hand(net.addresses[1], net.secrets[2], 2, net.keys[0])
    net.callback(lambda: writer.transport.abort())  # A writer that is collected would close.
    return reader, writer, stream


@pytest.mark.parametrize(
    "record",
    [b"junk", packets.encode(Frame(SID, 1, 0, bytes(MAX_PACKET)))],
    ids=["no packet", "too long"],
)
def test_a_bad_packet_ends_its_connection(record):
    async def main():
        async with Net() as net:
            one = await net.start(1)
            reader, writer, stream = await as_member_2(net)
            writer.write(stream.seal(record) + sealed(stream, [Frame(SID, 1, 0, b"after")]))
            await read_to_end(reader)
            await until(lambda: one.was_told(2, "the connection failed"))
            assert not one.frames

    run(main())


def test_a_member_has_few_connections_and_its_newest_stay():
    async def main():
        async with Net() as net:
            one = await net.start(1)
            ended = []
            for _ in range(3 * links.MOST_CONNECTIONS):
                reader, _, _ = await as_member_2(net)
                await reader.read(1)
                ended.append(asyncio.ensure_future(read_to_end(reader)))
            await asyncio.wait(ended[: -links.MOST_CONNECTIONS])
            assert len(one.connections(2)) == links.MOST_CONNECTIONS

    run(main())


def test_connections_that_were_dialled_for_past_sessions_do_not_pile_up():
    async def main():
        async with Net() as net:
            one = await net.start(1, grace=1e6)
            two = await net.start(2, listens=False, via={1: net.ports.take()})
            # Member 1 is faulty, and ends no connection.
            one.links._connections_to = lambda _: []
            for count in range(1, 2 * links.MOST_CONNECTIONS):
                brief = ends.Side(two.table, {1: net.keys[0]}, OTHER_SID)
                before = set(two.connections(1))
                two.links.connect(brief.entry)
                two.links.dial(brief.entry, 2, net.addresses)
                await until(lambda before=before: set(two.connections(1)) - before)
                two.table.close(brief.entry)
                two.links.disconnect(brief.entry)
                assert len(two.connections(1)) == min(count, links.MOST_CONNECTIONS)

    run(main())


def test_a_flooder_is_not_read_even_if_it_calls_anew_and_others_are(monkeypatch):
    async def main():
        async with Net(3) as net:
            one = await net.start(1)
            three = await net.start(3, listens=False)
            await until(lambda: three.linked)
            _, writer, stream = await as_member_2(net)
            with monkeypatch.context() as patch:
                patch.setattr(links, "READING_SHARE", 1e-12)
                writer.write(sealed(stream, [Frame(SID, 1, 0, b"costly")]))
                await until(lambda: one.frames)
            writer.write(sealed(stream, [Frame(SID, 1, 1, b"more")]))
            reader, writer, stream = await as_member_2(net)
            writer.write(sealed(stream, [Frame(SID, 1, 1, b"anew")]))
            ended = asyncio.ensure_future(read_to_end(reader))
            await until(lambda: ended.done() or len(one.frames) > 1)
            three.send(1, b"honest")
            await until(lambda: (3, b"honest") in one.frames)
            assert one.frames == [(2, b"costly"), (3, b"honest")]

    run(main())


def test_a_member_that_is_over_its_rate_is_read_again_after_a_pause(monkeypatch):
    frames = [bytes([i]) * 50_000 for i in range(40)]

    async def main():
        async with Net() as net:
            one = await net.start(1)
            two = await net.start(2, listens=False)
            for frame in frames:
                two.send(1, frame)
            await until(lambda: len(one.frames) == len(frames))
            assert one.frames == [(2, frame) for frame in frames]

    monkeypatch.setattr(links, "READING_BURST_SECONDS", 0)
    run(main())


def test_other_work_gets_a_turn_between_the_packets_of_one_read(monkeypatch):
    async def main():
        async with Net() as net:
            one = await net.start(1)
            _, writer, stream = await as_member_2(net)
            writer.write(sealed(stream, [Frame(SID, 1, i, bytes([i])) for i in range(20)]))
            seen = set()
            while len(one.frames) < 20:
                seen.add(len(one.frames))
                await asyncio.sleep(0)
            assert one.frames == [(2, bytes([i])) for i in range(20)]
            assert len(seen) > 10

    monkeypatch.setattr(links, "SLICE_SECONDS", 0)
    run(main())


IN_ADKG = tracemalloc.Filter(True, "*/adkg/net/*")
BODY = bytes(1000)
FLOODS = {
    "calls": lambda i: call(number=i + 2),
    "runs": lambda i: call(run=i + 2),
    "calls to unknown sessions": lambda i: call(i.to_bytes(32)),
    "closes": lambda i: Close(SID, 1 + i // 2) if i % 2 else call(run=1 + i // 2),
    "frames past a gap": lambda i: Frame(SID, 1, 1 + i, BODY),
    "frames for unknown sessions": lambda i: Frame(i.to_bytes(32), 1, i, BODY),
    "pieces of an endless frame": lambda i: Piece(SID, 1, 0, BODY, i * len(BODY), 1 << 40),
    "pieces past a frame's end": lambda i: Piece(SID, 1, 0, BODY, i * len(BODY), 2000),
    "first pieces": lambda i: Piece(SID, 1, i, BODY, 0, ends.ROOM),
    "requests": lambda i: Again(SID, [*range(i * 8, i * 8 + 8), MAX_ASKED], 0),
    "summaries": lambda i: Differs({"test": b"same", str(i): BODY}, wants_reply=True),
}


@pytest.mark.parametrize("flood", FLOODS)
def test_no_kind_of_packet_grows_what_a_member_holds(monkeypatch, flood):
    """The flooder never reads, so that answers would pile up too."""
    count = 3000

    async def main():
        async with Net() as net:
            one = await net.start(1, grace=1e6)
            one.entry.watchers.clear()
            last = Frame(SID, 0, 0, b"last")
            heard = asyncio.Event()
            one.deliver = lambda _, frame, number: frame == last.body and heard.set()
            one.skip = lambda *_: None
            _, writer, stream = await as_member_2(net)
            writer.transport.pause_reading()
            [connection] = await until(lambda: one.connections(2))
            sock = connection._transport.get_extra_info("socket")
            sock.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 1)
            for _ in range(100):
                one.send(2, bytes(50_000))
            # Member 2 is waited for in one more session, whose summary it can ask for.
            one.open(b"\xff" * 32).entry.purpose = one.entry.purpose
            writer.write(sealed(stream, [call()]))

            async def held_after(numbers):
                heard.clear()
                writer.write(sealed(stream, [*map(FLOODS[flood], numbers), last]))
                await heard.wait()
                in_adkg = tracemalloc.take_snapshot().filter_traces([IN_ADKG])
                unsent = connection._transport.get_write_buffer_size()
                return unsent + sum(trace.size for trace in in_adkg.traces)

            tracemalloc.start()
            try:
                before = await held_after(range(count // 2))
                after = await held_after(range(count // 2, 2 * count))
                if after - before >= 8 * count:
                    # The kernel may have made room once, for one more frame. A leak goes on.
                    before, after = after, await held_after(range(2 * count, 4 * count))
            finally:
                tracemalloc.stop()
            assert connection.is_congested
            assert after - before < 8 * count

    monkeypatch.setattr(links, "READING_SHARE", 1e6)
    run(main())
