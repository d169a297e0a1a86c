"""How the runner shares out a step among senders, and packs what it sends into frames."""

import asyncio

import pytest

from adkg.protocols.runtime.events import Fault
from adkg.protocols.runtime.inbox import STEP_CHARGE, STEP_SHARE
from adkg.protocols.runtime.message import MAX_SHARED_FRAME
from adkg.protocols.runtime.runner import Environment, Runner
from adkg.protocols.runtime.session import Entry, Session
from adkg.protocols.runtime.timing import Timing
from adkg.sim import messages
from adkg.sim.clock import run_virtually
from adkg.sim.messages import Fetch, Need, Yours
from tests.support.stage import Journal, World

FLOODER, HONEST = 4, 2


def drive(program, feed=None, *, store=None, events=None):
    """Run member 1, at one step per virtual second, until it is idle. Returns the frames sent."""
    sent = []
    events = [] if events is None else events

    async def serve(node):
        if rule := program(node):
            await rule
        await node.signal().until(lambda: None)

    async def a_second_a_job(jobs):
        for job in jobs:
            await asyncio.sleep(1)
            job.run()

    async def main():
        environment = Environment(
            send=lambda peer, frame: sent.append((peer, frame)),
            ask_again=lambda *_: pytest.fail("a frame was dropped"),
            observe=events.append,
            timing=Timing(pace=1, tick=1),
            executor=a_second_a_job,
        )
        session = Session(committee=World().committee, me=1, program=serve, store=store)
        runner = Runner(session, environment)
        task = asyncio.create_task(runner.run())
        await asyncio.sleep(0.5)
        if feed:
            await feed(runner)
        await asyncio.get_running_loop().quiet()
        assert not task.done()

    run_virtually(main())
    return sent


def steps_of(feed, allowed=1 << 30, **options):
    """The senders and numbers that each step handled."""
    steps = {}

    def handle(sender, message):
        steps.setdefault(asyncio.get_running_loop().time(), []).append((sender, message.instance))

    drive(lambda node: node.on(Yours, handle, count=1, size=allowed), feed, **options)
    return list(steps.values())


def deliver(runner, sender, numbers, size=0):
    for number in numbers:
        runner.inbox.deliver(sender, messages.encode([Yours(number, bytes(size))]), number)


@pytest.mark.parametrize(
    ("size", "share"), [(0, STEP_SHARE // STEP_CHARGE), (STEP_SHARE // 4, 4), (2 * STEP_SHARE, 1)]
)
def test_a_backlog_holds_up_only_its_sender_and_arrives_in_order(size, share):
    async def feed(runner):
        deliver(runner, FLOODER, range(1, 4 * share + 1), size)
        deliver(runner, HONEST, [1])
        await asyncio.sleep(1)
        deliver(runner, FLOODER, [4 * share + 1])
        deliver(runner, HONEST, [2])

    steps = steps_of(feed)
    assert (HONEST, 1) in steps[0]
    assert (HONEST, 2) in steps[1]
    flood = [[number for sender, number in step if sender == FLOODER] for step in steps]
    assert list(map(len, flood)) == [share] * 4 + [1]
    assert [number for step in flood for number in step] == list(range(1, 4 * share + 2))


def test_the_backlog_of_a_flooder_is_dropped():
    async def feed(runner):
        deliver(runner, FLOODER, range(1, 10), STEP_SHARE)

    events = []
    assert steps_of(feed, allowed=8 * STEP_SHARE, events=events) == [[(FLOODER, 1)]]
    assert [(event.member, event.fault) for event in events] == [(FLOODER, Fault.FLOOD)]


def test_what_the_journal_has_alone_is_not_taken_again_with_the_rest_of_its_frame():
    first, second = Yours(1, b""), Yours(2, b"")
    journal = Journal([Entry([(HONEST, messages.encode([first]))], tick=False, sent=b"")])

    async def feed(runner):
        runner.inbox.deliver(HONEST, messages.encode([first, second]), 0)

    assert steps_of(feed, store=journal) == [[(HONEST, 1)], [(HONEST, 2)]]


def test_an_answer_that_comes_before_its_request_is_replayed_is_no_flood():
    heard, events = [], []

    async def program(node):
        node.on(Yours, lambda sender, _: heard.append(sender), count=0)
        await node.offload(lambda: None)
        node.allow(count=1, size=100)

    async def feed(runner):
        deliver(runner, HONEST, [1], 100)

    drive(program, feed, store=Journal([Entry([], tick=False, sent=b"")]), events=events)
    assert (heard, events) == ([HONEST], [])


def test_a_long_message_for_several_peers_is_held_once():
    def program(node):
        for peer in (2, 3, 4):
            node.send(peer, Yours(1, bytes(MAX_SHARED_FRAME)))
            node.send(peer, Need(peer))

    long = [frame for _, frame in drive(program) if len(frame) > MAX_SHARED_FRAME]
    assert len(long) == 3
    assert len(set(map(id, long))) == 1


@pytest.mark.parametrize(
    ("count", "to_all", "to_one"),
    [
        (0, [], [1]),
        (1023, [1023], [1024]),
        (1024, [1024], [512, 513]),
        (2049, [1024, 512, 513], [1024, 512, 513, 1]),  # So much is not copied for each peer.
    ],
)
def test_a_large_step_leaves_in_order_and_is_halved_until_it_fits(count, to_all, to_one):
    public = [Need(number) for number in range(1, count + 1)]

    def program(node):
        for message in public:
            node.send_all(message)
        node.send(3, Fetch())

    sent = drive(program)
    for peer, sizes, expected in (2, to_all, public), (3, to_one, [*public, Fetch()]):
        batches = [messages.decode(frame) for recipient, frame in sent if recipient == peer]
        assert list(map(len, batches)) == sizes
        assert [message for batch in batches for message in batch] == expected
