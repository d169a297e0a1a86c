"""A family of reliable broadcasts (section A) with short votes, as a case to explore."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, product
from typing import NamedTuple

from adkg.crypto import Code, Secret, digest
from adkg.protocols.blocks import bitmap
from adkg.protocols.blocks.broadcast import Echo, Propose, Ready
from adkg.protocols.blocks.dissemination import Mine, Need, Yours
from adkg.protocols.blocks.short_votes import ShortEcho, ShortReady, ShortVoteBroadcasts, Spell
from adkg.protocols.blocks.standing_broadcasts import StandingBroadcasts
from tests.model.explorer import Case
from tests.model.explorer_automaton import Unsound
from tests.model.explorer_member import FAULTY, HONEST, HOST, Letter, Member, T, votes_in

SIZE = 20
"""Two payloads are longer than a hash, so a vote for two is short."""
A = b"A" * SIZE
"""What an honest leader proposes."""
B = b"B" * SIZE
PAYLOADS = {"A": A, "B": B}
SEED = Secret.from_bytes(digest("seed"))
PROPOSE = Letter(HOST, "propose")

AS_ECHOED = "a READY without digests"
EVERY_KIND = (Echo, Ready, AS_ECHOED, ShortEcho, ShortReady)


class Report(NamedTuple):
    """Each field but the first has an entry for each instance."""

    has_proposed: bool
    accepted: tuple
    """The payload for which its predicate held."""
    delivered: tuple


class Receiver(Member):
    def __init__(self, me, case):
        super().__init__(me)
        self.case = case
        self.has_proposed = False
        self.accepted = {}
        self.delivered = {}
        sizes = [SIZE] * len(case.leaders)
        seed = SEED if case.has_digests else None
        terms = self.node, 0, sizes, self._is_valid, seed, case.leaders
        if case.sure:
            self.block = StandingBroadcasts(*terms, sure=case.sure, on_certain=self._run)
        else:
            self.block = ShortVoteBroadcasts(*terms, may_be_shorter=case.has_lengths)
            for instance in case.instances:
                self._run(instance)

    async def _is_valid(self, instance, payload):
        if self.node.me not in self.case.refusing:
            self.accepted[instance] = payload
        return instance in self.accepted

    def _run(self, instance):
        async def deliver():
            self.delivered[instance] = await self.block.deliver(instance)

        self.node.spawn(deliver())

    def act(self, _):
        if not self.has_proposed:
            self.has_proposed = True
            self.block.propose(A)

    def paths(self):
        return super().paths() | ({"counted-by-hash"} if self.block._last_match else set())

    def report(self):
        accepted = tuple(map(self.accepted.get, self.case.instances))
        delivered = tuple(map(self.delivered.get, self.case.instances))
        return Report(self.has_proposed, accepted, delivered)

    def control(self):
        block = self.block
        kept = [block._proposed, block._fixed, block._waiting]
        for poll in block._echoes, block._readies:
            kept += poll.mine, poll._unsent
        kept.append({key: mask for key, mask in block._spelled.items() if key[0] != FAULTY})
        control = [frozenset(entries.items()) for entries in kept]
        control.append(block._echoes.fewest)
        for wait in block._waiting_changed.waits:
            for oldest in getattr(wait.condition, "args", ()):  # The votes that rule 13 is timing.
                control.append(frozenset(block._waiting.keys() & oldest))
        if fragments := block._dissemination:
            for instance in self.case.instances:
                control.append(frozenset(fragments._requesters[instance]) - {FAULTY})
                if instance not in self.delivered:
                    control.append(fragments._own_fragments.get(instance))
            # A wrong MINE spoils the decoding of right ones, so none of them may be postponed.
            control += [frozenset(request.mine.items()) for request in fragments._requests.values()]
        return tuple(control)

    def stored(self):
        """The votes of the instances that are not fixed, and the YOURS of a request."""
        block = self.block
        stored = [self._votes(j) for j in self.case.instances if j not in block._fixed]
        if stored:
            stored += *map(tuple, block._named.values()), block._last_match
        if fragments := block._dissemination:
            stored += [frozenset(request.yours.items()) for request in fragments._requests.values()]
            for instance in self.case.instances:
                if instance not in self.delivered:
                    stored.append(FAULTY in fragments._requesters[instance])
        return tuple(stored)

    def _votes(self, instance):
        """After its own READY, it reads an ECHO only for a READY that refers to it."""
        block = self.block
        shape = {"instances": len(self.case.leaders), "width": block._width}
        echoes = votes_in(block._echoes, instance, **shape)
        readies = votes_in(block._readies, instance, **shape)
        if instance in block._readies.mine:
            echoes = {sender: vote for sender, vote in echoes.items() if sender not in readies}
        early = frozenset(
            sender
            for sender, instances in block._early_readies.items()
            if instance in bitmap.unpack(instances) and sender not in readies
        )
        return tuple(echoes.items()), tuple(readies.items()), early


@dataclass
class Broadcast(Case):
    leaders: tuple
    proposals: tuple = ("AB", "AB", "AB")
    """The payloads that a faulty leader may propose to each honest member."""
    faulty_votes: tuple = (Echo, Ready)
    """The kinds of vote that the faulty member sends."""
    faulty_payloads: str = "AB"
    """What it votes for."""
    faulty_instances: tuple = (1, 2, 3, 4)
    """Where it votes."""
    has_digests: bool = False
    """Whether votes are on digests, with dissemination. If not, they hold the payloads."""
    has_lengths: bool = False
    """Whether a length follows each digest. Then even a vote in one instance is sent short."""
    sure: int = 0
    """With rule 15, the broadcasts are the standing ones of dispersed dealings."""
    refusing: tuple = ()
    """The members whose predicate is false."""
    is_reduced: bool = True

    @cached_property
    def instances(self):
        return range(1, len(self.leaders) + 1)

    def member(self, me):
        return Receiver(me, self)

    def calls(self, me):
        return [PROPOSE] if me in self.leaders else []

    def lies(self, me):
        lies = []
        if FAULTY in self.leaders:
            lies += [Propose(PAYLOADS[name]) for name in self.proposals[me - 1]]
        for vote, (kind, votes) in self._meanings.items():
            if type(vote) is kind and len(votes) > 1:
                continue  # It can send a full vote in each instance alone.
            if type(vote) in self.faulty_votes and all(map(self._may_vote, votes.items())):
                lies.append(vote)
        for instances in self._subsets:
            bits = bitmap.pack(instances, len(self.leaders))
            lies += Spell(False, bits), Spell(True, bits)
            if AS_ECHOED in self.faulty_votes and {*instances} <= {*self.faulty_instances}:
                lies.append(Ready(bits, b""))
        if self.has_digests:
            for instance, payload in product(self.instances, PAYLOADS.values()):
                yours, mine = Code(T + 1, SIZE).encode(payload, [me, FAULTY])
                lies += Need(instance), Yours(instance, yours), Mine(instance, mine)
        return lies

    def _may_vote(self, vote):
        instance, name = vote
        return instance in self.faulty_instances and name in self.faulty_payloads

    def is_request(self, letter):
        return isinstance(letter.content, Need | Spell) and letter.sender != FAULTY

    def joint_steps(self, offered, stored):
        """Proposals together, as a batch needs; and what reaches a threshold only together."""
        proposals = defaultdict(list)
        for letter in offered:
            if letter == PROPOSE or isinstance(letter.content, Propose):
                proposals[letter.sender].append((letter,))
        yield from _steps_from(proposals)
        for ways in self._ways_to_count(offered, stored).values():
            yield from _steps_from(ways)

    def _ways_to_count(self, offered, stored):
        """For each thing that is counted, by sender, the letters that could add to the count."""
        ways = defaultdict(lambda: defaultdict(list))
        for letter in stored:
            sender, message = letter
            if isinstance(message, Yours):
                ways[Yours, message.instance][sender].append((letter,))
            elif message in self._meanings:
                kind, votes = self._meanings[message]
                for vote in votes.items():
                    ways[kind, vote][sender].append((letter,))
            elif sender != FAULTY and not _is_as_echoed(message):
                raise Unsound(f"{letter} is postponed, and no step would ever hold it")
        for letter in offered:  # It may have come already, and be waiting for its ECHO.
            sender, message = letter
            if _is_as_echoed(message):
                for vote in product(bitmap.unpack(message.instances), PAYLOADS):
                    if echoes := ways[Echo, vote].get(sender):
                        ways[Ready, vote][sender] += [(letter, *echo) for echo in echoes]
                    elif letter in stored:
                        ways[Ready, vote][sender].append((letter,))
        return ways

    @cached_property
    def _subsets(self):
        return [
            chosen for count in self.instances for chosen in combinations(self.instances, count)
        ]

    @cached_property
    def _meanings(self):
        """Every vote for A or B, in full and short: its kind, and the payload in each instance."""
        member = self.member(HONEST[0])
        member.step(())
        block = member.block
        meanings = {}
        for instances in self._subsets:
            bits = bitmap.pack(instances, len(self.leaders))
            for names in product(PAYLOADS, repeat=len(instances)):
                votes = dict(zip(instances, names, strict=True))
                digests = b"".join(block._digest(j, PAYLOADS[name]) for j, name in votes.items())
                for kind, short in (Echo, ShortEcho), (Ready, ShortReady):
                    meanings[kind(bits, digests)] = kind, votes
                    if len(instances) > 1 or self.has_lengths:
                        meanings[short(bits, block._hash(digests))] = kind, votes
        return meanings

    def check_always(self, reports):
        for i, leader in enumerate(self.leaders):
            delivered = {report.delivered[i] for report in reports} - {None}
            if len(delivered) > 1:
                yield "agreement: two payloads are delivered"
            for payload in delivered:
                if leader != FAULTY and not (payload == A and reports[leader - 1].has_proposed):
                    yield "integrity: the honest leader did not propose what is delivered"
                if sum(report.accepted[i] == payload for report in reports) <= T:
                    yield "validity: fewer than t + 1 honest members accepted what is delivered"

    def check_at_rest(self, reports):
        for i, leader in enumerate(self.leaders):
            count = sum(report.delivered[i] is not None for report in reports)
            if 0 < count < len(HONEST):
                yield "totality: one delivers, and another does not"
            if not count and leader != FAULTY and not self.refusing:
                yield "termination: an honest leader's payload is not delivered"


def _is_as_echoed(message):
    return type(message) is Ready and not message.digests


def _steps_from(ways):
    """One way each of up to three senders, as one step."""
    for count in 1, 2, 3:
        for senders in combinations(sorted(ways), count):
            for chosen in product(*(ways[sender] for sender in senders)):
                yield sum(chosen, ())
