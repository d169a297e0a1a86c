"""Real runners on virtual time, with every message held until the test lets it through."""

import asyncio
from collections import defaultdict
from functools import partial
from random import Random
from typing import NamedTuple

from msgspec.structs import replace

from adkg.crypto import CURVES, Party, Secret, digest
from adkg.protocols.dkg.generation import Secrets
from adkg.protocols.dkg.handover import endorsed
from adkg.protocols.dkg.outcome import ENDORSEMENT_SIZE
from adkg.protocols.dkg.roles import generate, hand_over_and_retire
from adkg.protocols.runtime.committee import Committee, Holders, resolve_thresholds
from adkg.protocols.runtime.events import Blame
from adkg.protocols.runtime.message import vocabulary_of
from adkg.protocols.runtime.runner import Environment, Runner
from adkg.protocols.runtime.session import Session
from adkg.protocols.runtime.timing import Timing
from adkg.sim import messages
from adkg.sim.clock import VirtualLoop


class World:
    """A committee whose secrets the test knows, so that it can play any member."""

    def __init__(self, n=4, t=None, k=None, curve="ristretto255", seed=0, coin="lazy"):
        self.n, self.curve, self._seed = n, curve, seed
        self.t, self.k = resolve_thresholds(n, t, k)
        self.members = range(1, n + 1)
        self.sid = digest("test", seed)
        identity_keys = tuple(self.identity(j).identity_key() for j in self.members)
        encryption_keys = tuple(self.seed(j).encryption_key() for j in self.members)
        keys = identity_keys, encryption_keys
        self.committee = Committee(self.sid, curve, self.t, self.k, *keys, coin=coin)

    def identity(self, j):
        return Secret.from_bytes(digest("identity", self._seed, j))

    def seed(self, j):
        return Secret.from_bytes(digest("seed", self._seed, j))

    def secrets(self, j, old_share=None):
        return Secrets(identity=self.identity(j), seed=self.seed(j), old_share=old_share)

    def party(self, j):
        return self.committee.party(j, self.seed(j))

    def other_dealing(self, dealer, *, victims=(), t=None):
        """Not the dealer's usual one. It passes the public checks, but the victims' shares fail."""
        keys = list(self.committee.encryption_keys)
        for victim in victims:
            keys[victim - 1] = keys[dealer - 1]
        seed = self.seed(self.n + dealer)
        return Party(self.curve, self.sid, t or self.t, self.k, dealer, seed, keys).deal()

    def open(self, party, dealers):
        """These dealers' usual dealings, and the party's shares of them."""
        opened = [party.receive_dealing(d, self.party(d).deal()) for d in dealers]
        return [dealing for dealing, _ in opened], [share for _, share in opened]

    def coin_key(self, party, instance):
        return party.coin_key(instance, *self.open(party, range(1, self.t + 2)))

    def encode_scalar(self, value):
        return value.to_bytes(32, self._byte_order)

    def shift(self, ciphertext, by):
        """Add to the first scalar. Pads are additive, so the plaintext moves with it."""
        value = int.from_bytes(ciphertext[:32], self._byte_order)
        return self.encode_scalar(value + by) + ciphertext[32:]

    @property
    def _byte_order(self):
        return "little" if self.curve in ("ristretto255", "ed25519") else "big"

    async def generate(self, node):
        """The program of a whole key generation."""
        await generate(node, self.committee, self.secrets(node.me))


class Succession(World):
    """A reshare, or a refresh, of a key that takes three of `old_n` shares.

    The first old holders are the `stayers`, and keep their numbers. The rest are guests.
    """

    def __init__(self, n=4, *, old_n=4, stayers=0, operation="reshare", **terms):
        super().__init__(n, **terms)
        self.holders = [i if i <= stayers else n + i - stayers for i in range(1, old_n + 1)]
        self.pledge_size = CURVES[self.curve].commitment_size + 64 + ENDORSEMENT_SIZE
        keys = tuple(self.identity(j).identity_key() for j in self.holders)
        points = tuple(self.old_share(i).public_share(self.curve) for i in range(old_n + 1))
        holders = Holders(3, "integers", keys, points)
        self.committee = replace(self.committee, operation=operation, holders=holders)

    def old_share(self, i):
        return Secret.from_bytes(self.encode_scalar(1234 + 567 * i + 89 * i * i))

    def handover(self, i, *, share=None, endorsement=None):
        """Old holder i's usual dealing, unless a part of it is given."""
        share = share or self.old_share(i)
        endorsement = endorsement or self.identity(self.holders[i - 1]).sign(endorsed(self.sid))
        return self.committee.party(self.n + i, share).hand_over(share, endorsement)

    async def generate(self, node):
        me = node.me
        held = self.old_share(self.holders.index(me) + 1) if me in self.holders else None
        if me in self.members:
            await generate(node, self.committee, self.secrets(me, held))
        else:
            await hand_over_and_retire(node, self.committee, self.identity(me), held)


class Journal:
    """A store in memory, which starts with the `entries` of an earlier run."""

    def __init__(self, entries=()):
        self.entries, self._earlier = [], entries

    def replay(self):
        return self._earlier

    def commit(self, entry, events):
        if entry:
            self.entries.append(entry)


class Letter(NamedTuple):
    sender: int
    recipient: int
    message: messages.Message


class Stage:
    """Each member runs `program(node)`, and goes on serving after it returns.

    The test speaks for the `corrupt` members, which run nothing. `puppets` are corrupt too, but run
    the program, and the test picks among their messages. Blaming an honest member fails the test.

    `kinds` are the program's own kinds of message. A frame that a member drops and asks for again
    comes at once, since the test has let it through already.
    """

    def __init__(self, world, program, *, corrupt=(), puppets=(), stores=None, kinds=()):
        self.world, self._program, self._stores = world, program, stores or {}
        self.honest = [j for j in world.committee.participants if j not in (*corrupt, *puppets)]
        self.results, self.runners, self.events = {}, {}, defaultdict(list)
        self.pending, self.log = [], []
        self.resent = []
        """The sender, recipient and number of each frame that was asked for again."""
        self._vocabulary = vocabulary_of(messages.KINDS | frozenset(kinds))
        self._arrived, self._asked_for = defaultdict(list), []
        self._loop, self._tasks = VirtualLoop(), []
        self._loop.run_until_complete(self._start(sorted([*self.honest, *puppets])))

    def send(self, sender, recipients, *items):
        """A corrupt member's messages, or raw frames, arrive now."""
        for recipient in recipients:
            for item in items:
                frame = item if isinstance(item, bytes) else messages.encode([item])
                self._arrive(sender, recipient, frame)
        self.wait(0)

    def post(self, sender, recipients, *items):
        """A corrupt member's messages join those in flight."""
        self.pending += [Letter(sender, j, item) for j in recipients for item in items]

    def deliver(self, kind=object, *, where=None, patient=True, **filters):
        """Let the matching messages through, and those that they cause, until none is left.

        The filters are `by`, `to`, `among` and fields of the message. If the test is `patient`,
        timers then run out too.
        """
        while True:
            wave, rest = [], []
            for letter in self.pending:
                chosen = _matches(letter, kind, **filters) and (not where or where(letter))
                (wave if chosen else rest).append(letter)
            self.pending = list(rest)
            self._hand_over(wave)
            self.wait(0 if wave or not patient else None)
            if not wave and len(self.pending) == len(rest):
                return

    def shuffle(self, seed):
        """Let everything through in a random order, with some links slow and timers at random."""
        random = Random(seed)
        members = self.world.committee.participants
        speed = {(i, j): random.choice([1, 1, 0.1, 0.01]) for i in members for j in members}
        while self.pending:
            self.pending.sort(key=lambda letter: random.random() / speed[letter[:2]])
            size = random.randint(1, 2 * self.world.n)
            wave, self.pending = self.pending[:size], self.pending[size:]
            self._hand_over(wave)
            self.wait(random.choice([0, 0, 0, 1]))
            if not self.pending:
                self.wait(None)

    def wait(self, ticks):
        """Run for so many ticks, or with None until no timer is left."""
        while True:
            until = self._loop.quiet() if ticks is None else asyncio.sleep(ticks + 1e-6)
            self._loop.run_until_complete(until)
            if not self._asked_for:
                break
            self._resend()
        for task in self._tasks:
            if task.done():
                task.result()
        assert not {member for member, _ in self.blamed()} & {*self.honest}, (
            "an honest one is blamed"
        )

    def sent(self, kind=object, **filters):
        """The messages that running members have sent, delivered or not."""
        return [letter.message for letter in self.log if _matches(letter, kind, **filters)]

    def emitted(self, member, kind):
        return [event for event in self.events[member] if isinstance(event, kind)]

    def blamed(self, by=None):
        accusers = self.honest if by is None else [by]
        return {(e.member, e.fault) for j in accusers for e in self.emitted(j, Blame)}

    def paths(self, member):
        return self.runners[member].node.paths

    def common_result(self):
        """The one result of all honest members."""
        assert not (stuck := [j for j in self.honest if j not in self.results]), f"{stuck} stalled"
        first, *others = (self.results[j] for j in self.honest)
        assert all(other == first for other in others), f"they disagree: {self.results}"
        return first

    def close(self):
        for task in self._tasks:
            task.cancel()
        self._loop.run_until_complete(asyncio.wait(self._tasks))
        self._loop.close()

    async def _start(self, members):
        for j in members:
            session = Session(
                committee=self.world.committee, me=j, program=self._serve, store=self._stores.get(j)
            )
            environment = Environment(
                send=partial(self._take, j),
                ask_again=partial(self._ask_again, j),
                observe=self.events[j].append,
                timing=Timing(pace=0, tick=1),
            )
            self.runners[j] = Runner(session, environment)
            self._tasks.append(asyncio.create_task(self.runners[j].run()))

    async def _serve(self, node):
        self.results[node.me] = await self._program(node)
        await node.signal().until(lambda: None)

    def _take(self, sender, recipient, frame):
        letters = [Letter(sender, recipient, message) for message in self._vocabulary.decode(frame)]
        self.log += letters
        if recipient in self.runners:
            self.pending += letters

    def _hand_over(self, wave):
        for sender, recipient, message in wave:
            self._arrive(sender, recipient, messages.encode([message]))

    def _arrive(self, sender, recipient, frame):
        frames = self._arrived[sender, recipient]
        frames.append(frame)
        self.runners[recipient].inbox.deliver(sender, frame, len(frames) - 1)

    def _ask_again(self, recipient, sender, numbers, onwards):
        rest = () if onwards is None else range(onwards, len(self._arrived[sender, recipient]))
        self._asked_for += [(sender, recipient, number) for number in sorted({*numbers, *rest})]

    def _resend(self):
        asked_for, self._asked_for = self._asked_for, []
        self.resent += asked_for
        for sender, recipient, number in asked_for:
            frame = self._arrived[sender, recipient][number]
            self.runners[recipient].inbox.deliver(sender, frame, number)


def _matches(letter, kind, by=None, to=None, among=None, **fields):
    senders, recipients = by or among, to or among
    return (
        isinstance(letter.message, kind)
        and (senders is None or letter.sender in senders)
        and (recipients is None or letter.recipient in recipients)
        and all(getattr(letter.message, name, None) == value for name, value in fields.items())
    )
