"""Targets for what a peer sends: handshakes, packets and frames."""

import asyncio

from msgspec import msgpack
from msgspec.structs import replace

from adkg.crypto import CURVES, InvalidData, Secret
from adkg.net import packets
from adkg.net.connection import Connection
from adkg.net.links import Links
from adkg.net.sessions import SessionTable
from adkg.node.ceremony import purpose_of
from adkg.protocols.dkg import roles
from adkg.protocols.dkg.events import Output
from adkg.protocols.dkg.generation import Secrets
from adkg.protocols.runtime.channel import Arrival, Channel
from adkg.protocols.runtime.events import Blame
from adkg.protocols.runtime.inbox import Inbox
from adkg.protocols.runtime.message import vocabulary_of
from adkg.protocols.runtime.node import Node
from adkg.sim import messages
from adkg.sim.clock import run_virtually
from tests.fuzz.recording import CURVE_NAMES, LIAR, ME, ignore, recording
from tests.support import ends
from tests.support.samples import MESSAGES, PACKETS


class Frames:
    """A curve, a step, and the frame that LIAR sends to a live member in that step."""

    def __init__(self, folder):
        self.seeds = []
        for choice, curve in enumerate(CURVES):
            for step, (frames, _) in enumerate(recording(curve).steps):
                self.seeds += [bytes([choice, step]) + frame for j, frame in frames if j == LIAR]
            # What a run without faults never sends.
            unusual = [
                messages.Need(2),
                messages.Yours(2, bytes(208)),
                messages.Mine(2, bytes(208)),
                messages.Complain(2, bytes(96)),
                messages.Help(2, bytes(160)),
                messages.Coin(1, 1, bytes(96)),
                messages.Fetch(),
                messages.Partial(bytes(96)),
                messages.Invite(bytes(64)),
                messages.Request([(1, bytes(64))]),
                messages.Reply(bytes(64), bytes(32), bytes(64)),
                messages.Signature(bytes(64)),
                recording(curve).outcome,
            ]
            self.seeds += [bytes([choice, 3]) + messages.encode([message]) for message in unusual]

    def feed(self, data):
        try:
            list(vocabulary_of(frozenset()).take_apart(data[2:]))
        except InvalidData:
            return False  # It would reach no handler, so spare the replay.
        run = recording(CURVE_NAMES[data[0] % len(CURVES)])
        events = run_virtually(self._replay(run, data[1] % len(run.steps), data[2:]))
        blamed = {event.member for event in events if isinstance(event, Blame)}
        assert blamed <= {LIAR}, "an honest member was blamed"
        assert all(e.outcome == run.outcome for e in events if isinstance(e, Output))
        return not blamed and any(isinstance(event, Output) for event in events)

    def mutate(self, data, random, mutate_bytes):
        """Change one field and keep the frame well-formed, which changing bytes rarely does."""
        try:
            batch = msgpack.decode(messages.encode(messages.decode(data[2:])))
        except InvalidData:
            batch = []
        if not batch or random.random() < 0.3:
            return mutate_bytes(data)
        message = list(random.choice(batch))
        field = random.randrange(len(message))
        if isinstance(value := message[field], bytes):
            changed = mutate_bytes(value)
            message[field] = random.choice([changed, (changed + value)[: len(value)]])
        elif isinstance(value, list):
            message[field] = random.choice([[], value * 2, value[::-1]])
        else:
            message[field] = random.choice([*range(7), value + 1, messages.MAX_ROUND, 65535])
        batch = random.choice([[message], [message, *batch], [*batch, message]])
        step = random.choice([data[1], random.randrange(256)])
        return bytes([data[0], step]) + msgpack.encode(batch)

    async def _replay(self, run, position, frame):
        """The liar's frame passes the inbox. The recorded ones go round it, as a journal's do."""
        committee = run.ceremony.committee
        events = []
        channel = Channel(committee.n, ME)
        node = Node(channel, committee.sid, committee.t)
        inbox = Inbox(channel, [LIAR], ask_again=ignore, on_arrival=ignore, on_flood=ignore)
        secrets = Secrets(identity=run.identities[ME], seed=Secret.from_bytes(run.seed))
        node.spawn(roles.generate(node, committee, secrets))
        try:
            await channel.settle()
            for step, (frames, tick) in enumerate(run.steps):
                if step == position:
                    inbox.deliver(LIAR, frame, 0)
                inbox.reconsider()
                arrivals = inbox.take() + [Arrival(*recorded) for recorded in frames]
                events += (await channel.step(arrivals, tick)).events
        finally:
            channel.stop_all_but()
        return events


class FrameParts:
    """A frame, taken apart by a member that knows only some kinds of message so far."""

    KNOWN = frozenset({messages.Echo, messages.Vote, messages.Request, messages.Row})

    def __init__(self, folder):
        self.seeds = [messages.encode(MESSAGES), *(messages.encode([each]) for each in MESSAGES)]

    def feed(self, data):
        vocabulary = vocabulary_of(self.KNOWN)
        try:
            parts = list(vocabulary.take_apart(data))
        except InvalidData:
            return False
        for address, alone, message in parts:
            assert list(vocabulary.take_apart(alone)) == [(address, alone, message)]
        return True


class Wire:
    """The transport of one connection, in memory."""

    def __init__(self):
        self.written = b""
        self.is_closed = False

    def write(self, data):
        self.written += data

    def close(self):
        self.is_closed = True

    def is_closing(self):
        return self.is_closed

    def get_extra_info(self, name):
        return None

    abort = close
    pause_reading = ignore
    resume_reading = ignore


class Member:
    """Member ME's links and table, with the ceremony's session open, and one connection."""

    def __init__(self, *, dials=False):
        self._run = recording(CURVE_NAMES[0])
        committee = self._run.ceremony.committee
        keys = committee.participants
        self._own_key = keys[ME]
        table = SessionTable()
        links = Links(self._run.identities[ME], table)
        peers = {j: keys[j] for j in committee.peers_of(ME)}
        self.side = ends.Side(table, peers, ends.SID, purpose=purpose_of(self._run.ceremony))
        links.connect(self.side.entry)
        self.wire = Wire()
        self.connection = Connection(self._run.identities[ME], links, keys[LIAR] if dials else None)
        self.connection.connection_made(self.wire)

    def read(self, data, size=1 << 16):
        for start in range(0, len(data), size):
            self.connection.data_received(data[start : start + size])

    def meet_liar(self, claimed_key, size=1 << 16):
        handshake, first = ends.opening(self._run.identities[LIAR], LIAR, self._own_key)
        self.read(first, size)
        handshake.read(self.wire.written[ends.PREAMBLE_SIZE + ends.LENGTH_SIZE :])
        self.read(ends.framed(handshake.write(claimed_key)), size)
        return handshake.finish(self._own_key, 1 << 16)

    def part(self):
        self.connection.connection_lost(None)
        for _, problem in self.side.problems:
            assert problem.isprintable(), "a peer can control the terminal"
        assert self.side.reached <= {LIAR}
        assert {sender for sender, _ in self.side.frames} <= {LIAR}


class Greeting:
    """A mode, the size of each read, and bytes.

    They go as they are to a listener or to a dialler; or LIAR sends them inside the handshake, as
    its identity key.
    """

    TO_LISTENER, TO_DIALLER, FROM_MEMBER = range(3)

    def __init__(self, folder):
        run = recording(CURVE_NAMES[0])
        self._keys = run.ceremony.committee.participants
        _, opening = ends.opening(run.identities[LIAR], LIAR, self._keys[ME])
        self.seeds = [
            bytes([self.FROM_MEMBER, 255]) + self._keys[LIAR],
            bytes([self.FROM_MEMBER, 9]) + self._keys[2],
            bytes([self.TO_LISTENER, 9]) + opening + ends.framed(bytes(96)),
            bytes([self.TO_LISTENER, 0]) + ends.preamble(LIAR, version=1),
            bytes([self.TO_DIALLER, 9]) + opening,
            bytes([self.TO_DIALLER, 0]) + ends.preamble(0) + ends.framed(b""),
        ]

    def feed(self, data):
        return len(data) > 2 and run_virtually(self._connect(data[0] % 3, 1 + data[1], data[2:]))

    async def _connect(self, mode, size, data):
        member = Member(dials=mode == self.TO_DIALLER)
        if mode == self.FROM_MEMBER:
            member.meet_liar(data[:60_000], size)
        else:
            member.read(data, size)
        is_link = member.connection.is_link
        assert not is_link or (mode, member.connection.peer) == (self.FROM_MEMBER, self._keys[LIAR])
        member.part()
        return is_link


class Packets:
    """Packets that LIAR sends over a good connection, each after a byte for its length."""

    SENT = (b"short", bytes(100_000))

    def __init__(self, folder):
        run = recording(CURVE_NAMES[0])
        self._liar_key = run.ceremony.committee.participants[LIAR]
        other_terms = replace(run.ceremony.terms, key="b")
        differs = packets.Differs({"ceremony": other_terms.summary()}, wants_reply=True)
        pieces = [packets.Piece(0, 1, 0, b"half", offset, 8) for offset in (0, 4)]
        talks = [
            [ends.call(), *pieces, packets.Again(ends.SID, [1], 0), packets.Close(ends.SID, 1)],
            [differs, ends.call(ends.OTHER_SID)],
            PACKETS.values(),
        ]
        self.seeds = [
            b"".join(bytes([len(record)]) + record for record in map(packets.encode, talk))
            for talk in talks
        ]

    def feed(self, data):
        return run_virtually(self._talk(data))

    async def _talk(self, data):
        member = Member()
        for frame in self.SENT:
            member.side.send(LIAR, frame)
        stream = member.meet_liar(self._liar_key)
        while data:
            end = 1 + data[0]
            member.read(stream.seal(data[1:end]))
            data = data[end:]
        await asyncio.sleep(1)  # Resends that were held back leave too.
        is_accepted = not member.wire.is_closed
        member.part()
        return is_accepted


TARGETS = {"frames": Frames, "frame-parts": FrameParts, "packets": Packets, "handshake": Greeting}
