"""The adversaries behind `--fault`. Each aims at one of the protocol's fault paths."""

from collections.abc import Iterator
from functools import cached_property, partial
from typing import NamedTuple

from msgspec.structs import replace

from adkg.crypto import Held, Party, Secret, ShareSet, hash_to_curve
from adkg.protocols.blocks import bitmap
from adkg.protocols.blocks.broadcast import payload_digest
from adkg.protocols.blocks.pieces import dispersal_of, disperse
from adkg.protocols.dkg.handover import dealer_numbers, endorsed
from adkg.protocols.program import exchange
from adkg.protocols.runtime.committee import PROGRAM
from adkg.protocols.runtime.early import ALLOWANCE
from adkg.protocols.runtime.message import SCALAR_SIZE
from adkg.sim import lies, messages
from adkg.sim.adversary import Adversary
from adkg.sim.messages import Message, Step

Sent = Iterator[Message | bytes]

_SEED_SIZE = 32

_SHARED_POINT_SIZE = 32
"""A complaint starts with a point of so many bytes, and ends with a proof of two scalars."""

_SYMBOL_SIZE = 8
"""Of the code whose fragments are disseminated."""


class Dealt(NamedTuple):
    """A dealing as it travels: whole, or as its common part and each member's piece."""

    payload: bytes
    pieces: list[bytes]

    def in_place_of(self, message: "DealingPart", recipient: int) -> Message:
        if isinstance(message, messages.Piece):
            return replace(message, piece=self.pieces[recipient - 1])
        return replace(message, payload=self.payload)


DealingPart = messages.Propose | messages.Handover | messages.Piece


class Attacker(Adversary):
    """What the built-in adversaries forge their messages with."""

    _forges = True

    @cached_property
    def victims(self) -> list[int]:
        """As many honest members as can be left out while the rest still make a quorum."""
        return self.random.sample(self.honest, min(self.t, len(self.honest)))

    def scalars(self, count: int) -> bytes:
        """Random ones. A zero byte at each end makes them well-formed in either byte order."""
        middles = (self.random.randbytes(SCALAR_SIZE - 2) for _ in range(count))
        return b"".join(b"\0" + middle + b"\0" for middle in middles)

    def every_agreement(self) -> bytes:
        """The bitmap of a vote in all binary agreements of the block at hand."""
        count = self._shape.agreements
        return bitmap.pack(range(1, count + 1), count)

    def impostor(self, encryption_keys: tuple[bytes, ...], dealer: int = 0) -> Party:
        """This member or `dealer` with another seed, who encrypts its shares to these keys."""
        committee = replace(self._committee, encryption_keys=encryption_keys)
        seed = Secret.from_bytes(self.random.randbytes(_SEED_SIZE))
        return committee.party(dealer or min(self.me, self.n), seed)

    def other_dealing(
        self, dealer: int, keys: tuple[bytes, ...], share: Held | None = None
    ) -> Dealt:
        """Not this member's usual one. As an old holder it deals its own share, or another."""
        party = self.impostor(keys, dealer)
        if dealer <= self.n:
            return self.as_sent(dealer, party.deal())
        assert self._held is not None
        own_share, identity = self._held
        endorsement = identity.sign(endorsed(self._committee.sid))
        return self.as_sent(dealer, party.hand_over(share or own_share, endorsement))

    def as_sent(self, dealer: int, dealing: bytes) -> Dealt:
        if self._committee.dispersal:
            return Dealt(*disperse(self._party, self.n, self.t, dealer, dealing))
        return Dealt(dealing, [])

    def dealer_of(self, message: DealingPart, sender: int) -> int:
        if isinstance(message, messages.Piece):
            return message.dealer
        is_handover = isinstance(message, messages.Handover)
        return dealer_numbers(self._committee)[sender] if is_handover else sender


class Silent(Adversary):
    """Never shows up."""

    def send(self, recipient: int, message: Message) -> Sent:
        yield from ()


class Crash(Adversary):
    """Stops for good at a random message, most likely in the middle of a broadcast."""

    _MESSAGES_PER_PEER = 12
    """About so many make up a member's part in a ceremony."""

    _MOST_IN_A_PROGRAM = 64
    """For each peer. A program may have any length, so each order of magnitude is as likely."""

    def start(self) -> None:
        if self._committee.operation == PROGRAM:
            most = self._MOST_IN_A_PROGRAM * (self.n - 1)
            self._left = int(most ** self.random.random())
            return
        is_guest = self.me > self.n  # All that a guest has to say is its handover.
        total = self.n if is_guest else self._MESSAGES_PER_PEER * (self.n - 1)
        self._left = self.random.randrange(1, total)

    def send(self, recipient: int, message: Message) -> Sent:
        self._left -= 1
        self._has_crashed = self._left < 0
        if not self._has_crashed:
            yield message


class Equivocate(Attacker):
    """Sends two valid dealings, two proposals, and two of each of a program's values and messages.

    Every other such member splits them evenly.
    """

    def start(self) -> None:
        self._others: dict[int, Dealt] = {}
        if self._shape.dealings:
            self._other(min(self.me, self.n))
        if self._faulty.index(self.me) % 2:
            self.victims = self.honest[::2]

    def _other(self, dealer: int) -> Dealt:
        if dealer not in self._others:
            self._others[dealer] = self.other_dealing(dealer, self._committee.encryption_keys)
        return self._others[dealer]

    def send(self, recipient: int, message: Message) -> Sent:
        match message:
            case messages.Propose(payload) if self._shape.values and recipient in self.victims:
                yield replace(message, payload=lies.other_bytes(payload))
            case exchange.Message() if recipient in self.victims:
                yield lies.other_message(message)
            case (
                messages.Propose(topic=messages.DEALINGS) | messages.Handover() | messages.Piece()
            ) if recipient in self.victims:
                yield self._other(self.dealer_of(message, self.me)).in_place_of(message, recipient)
            case messages.Propose(topic=messages.PROPOSALS) if recipient in self.victims:
                yield replace(message, payload=self._with_every_member(message.payload))
            case _:
                yield message

    def _with_every_member(self, proposal: bytes) -> bytes:
        """Another valid proposal. It starts with a bitmap of dealers, and the rest is kept."""
        count = len(self._committee.leaders)
        size = bitmap.size(count)
        dealers = [*range(1, self.n + 1), *bitmap.unpack(proposal[:size])]
        return bitmap.pack(dealers, count) + proposal[size:]


class Withhold(Attacker):
    """Leaves t honest members out of its dealing, and out of a program's values and messages."""

    def send(self, recipient: int, message: Message) -> Sent:
        match message:
            case (
                messages.Propose(topic=messages.DEALINGS | messages.CLASS_DEALINGS)
                | messages.Handover()
                | messages.Piece()
                | exchange.Message()
            ) if recipient in self.victims:
                pass
            case messages.Propose() if self._shape.values and recipient in self.victims:
                pass
            case _:
                yield message


class BadShare(Attacker):
    """Deals bad shares to t honest members, and lies when it is asked for help."""

    def start(self) -> None:
        keys = list(self._committee.encryption_keys)
        for victim in self.victims:
            keys[victim - 1] = hash_to_curve("ristretto255", b"bad", b"share")
        self._keys = tuple(keys)
        self._spoiled: dict[int, Dealt] = {}
        self._spoiled_digests: dict[bytes, bytes] = {}
        """What it echoes in place of the digest of each honest dealing of its own."""

    def _spoil(self, dealer: int) -> Dealt:
        """A dealing whose victims' shares are encrypted to a key that is not theirs."""
        if dealer not in self._spoiled:
            self._spoiled[dealer] = self.other_dealing(dealer, self._keys)
        return self._spoiled[dealer]

    def send(self, recipient: int, message: Message) -> Sent:
        match message:
            case messages.Propose(payload, topic=messages.DEALINGS) | messages.Handover(payload):
                dealer = self.dealer_of(message, self.me)
                if dealer not in self._spoiled:
                    named = partial(payload_digest, self._committee.sid, messages.DEALINGS, dealer)
                    self._spoiled_digests[named(payload)] = named(self._spoil(dealer).payload)
                yield self._spoil(dealer).in_place_of(message, recipient)
            case messages.Piece(dealer):
                yield self._spoil(dealer).in_place_of(message, recipient)
            case messages.Echo(_, digests, topic=messages.DEALINGS):
                for honest, spoiled in self._spoiled_digests.items():
                    digests = digests.replace(honest, spoiled)
                yield replace(message, digests=digests)
            case messages.Help(dealer, ciphertext):
                yield messages.Help(dealer, self.scalars(len(ciphertext) // SCALAR_SIZE))
            case _:
                yield message


class FalseComplaint(Attacker):
    """Complains of every honest dealer: with a true proof to some, and a forged one to others.

    Of a dispersed dealing, those others get the true proof with a forged ciphertext in turn.
    """

    def start(self) -> None:
        self._payloads: dict[int, bytes] = {}
        self._pieces: dict[int, bytes] = {}

    def receive(self, sender: int, message: Message) -> None:
        if sender in self._faulty:
            return
        match message:
            case messages.Propose(payload, topic=messages.DEALINGS) | messages.Handover(payload):
                dealer = self.dealer_of(message, sender)
                self._payloads[dealer] = payload
            case messages.Piece(dealer, piece):
                self._pieces[dealer] = piece
            case _:
                return
        if not self._committee.dispersal:
            self._complain(dealer, self._payloads.pop(dealer))
        elif dealer in self._payloads and dealer in self._pieces:
            self._complain_of_piece(dealer, self._payloads.pop(dealer), self._pieces.pop(dealer))

    def _complain(self, dealer: int, payload: bytes) -> None:
        dealing, _ = self._party.receive_dealing(dealer, payload)
        proof = self._party.complain(dealing)
        self.inject(messages.Complain(dealer, proof), to=self.honest[::2])
        self.inject(messages.Complain(dealer, self._forged(proof)), to=self.honest[1::2])

    def _complain_of_piece(self, dealer: int, common: bytes, piece: bytes) -> None:
        verdict = self._party.receive_dealings({dealer: common}, {})[dealer]
        assert not isinstance(verdict, str)
        proof = self._party.complain(verdict[0])
        shown = dispersal_of(self._party, self.n, self.t, dealer).prove_ciphertext(self.me, piece)
        complaint = partial(messages.ComplainWithCiphertext, dealer)
        self.inject(complaint(proof, shown), to=self.honest[::2])
        self.inject(complaint(self._forged(proof), shown), to=self.honest[1::4])
        self.inject(complaint(proof, self.scalars(1) + shown[SCALAR_SIZE:]), to=self.honest[3::4])

    def _forged(self, proof: bytes) -> bytes:
        return proof[:_SHARED_POINT_SIZE] + self.scalars(2)


class BadFragment(Withhold):
    """Withholds its dealing so that fragments are needed, and then sends wrong ones."""

    def send(self, recipient: int, message: Message) -> Sent:
        match message:
            case messages.Yours(_, fragment) | messages.Mine(_, fragment):
                # Every liar tells the same lie, since t identical YOURS must not be enough.
                lie = fragment[:-_SYMBOL_SIZE] + b"\1" * _SYMBOL_SIZE
                yield replace(message, fragment=lie)
            case messages.Fragment(_, proof):
                yield replace(message, proof=b"\1" * _SYMBOL_SIZE + proof[_SYMBOL_SIZE:])
            case messages.Outcome(_, vectors):
                yield replace(message, vectors=vectors[::-1])
            case _:
                yield from super().send(recipient, message)


class SplitVote(Attacker):
    """Votes 0 to half the members and 1 to the rest, at every step, and ahead of time.

    It does the same with every `bool` in a program's own messages.
    """

    _ROUNDS_AHEAD = 3

    def on_block(self) -> None:
        if not self._shape.agreements:
            return
        instances = self.every_agreement()
        halves = {messages.ZERO: self.honest[::2], messages.ONE: self.honest[1::2]}
        for bit, half in halves.items():
            for step in Step:
                last_round = 1 if step is Step.TERM else self._ROUNDS_AHEAD
                for r in range(1, last_round + 1):
                    self.inject(messages.Vote(step, r, bit, instances), to=half)

    def send(self, recipient: int, message: Message) -> Sent:
        if isinstance(message, exchange.Message):
            yield lies.with_bits(message, recipient not in self.honest[::2])
        elif not isinstance(message, messages.Vote):
            yield message
        elif message.round > self._ROUNDS_AHEAD:
            bit = messages.ZERO if recipient in self.honest[::2] else messages.ONE
            yield replace(message, value=bit)


class BadCoin(Attacker):
    """Gets wrong coin shares in ahead of the honest ones. Only a split vote makes anyone look."""

    def start(self) -> None:
        point = hash_to_curve(self._committee.curve, b"bad", b"coin")
        proof = self.scalars(2)
        self._share = point + proof

    def on_block(self) -> None:
        for instance in range(1, self._shape.coins + 1):
            self.inject(messages.Coin(instance, 1, self._share))

    def send(self, recipient: int, message: Message) -> Sent:
        if isinstance(message, messages.Coin):
            message = replace(message, share=self._share)
        yield message


class BadRandex(Attacker):
    """Gets a wrong RANDEX in ahead of the honest ones."""

    def start(self) -> None:
        for member in self.honest if self._shape.dealings else ():
            self.inject(messages.Randex(self.scalars(2 * self._committee.batch)), to=[member])

    def send(self, recipient: int, message: Message) -> Sent:
        if not isinstance(message, messages.Randex):
            yield message


class BadKey(Attacker):
    """Claims a wrong public share, with a valid proof, as soon as the dealers are agreed.

    As an old holder it deals another share than its own: of a set, only for the last key. In a
    computation it opens wrong ones.
    With the class-group method it keeps the proof of its true public share.
    """

    @cached_property
    def _payloads(self) -> dict[int, bytes]:
        return {}

    def receive(self, sender: int, message: Message) -> None:
        match message:
            case messages.Propose(payload, topic=messages.DEALINGS):
                self._payloads[sender] = payload
            case messages.Handover(payload) if sender in dealer_numbers(self._committee):
                self._payloads[self.dealer_of(message, sender)] = payload

    @cached_property
    def _claim(self) -> messages.Key:
        keys = self._party.keys
        junk = {j: self.scalars(2 * keys) for j in range(1, self.t + 2)}
        wrong_share = self._party.interpolate_randex(junk)
        if keys == 1:
            return messages.Key(self._party.key_message(self._dealers, wrong_share))
        return messages.SetKey(self._party.key_message(self._dealers, wrong_share, self._vectors()))

    def _vectors(self) -> bytes:
        """What a set's proof covers. It is invalid too if this member has missed a dealing."""
        agreed = {d: payload for d, payload in self._payloads.items() if d in self._dealers}
        verdicts = self._party.receive_dealings(agreed, {} if self._committee.dispersal else None)
        dealings = (verdict[0] for verdict in verdicts.values() if not isinstance(verdict, str))
        return b"".join(map(self._party.key_commitments, dealings))

    @cached_property
    def _handover(self) -> Dealt:
        dealer = dealer_numbers(self._committee)[self.me]
        wrong = Secret.from_bytes(self.scalars(1))
        share: Held = wrong
        if self._held and isinstance(own := self._held[0], ShareSet):
            share = ShareSet([*map(own.share, range(1, self._party.keys)), wrong])
        return self.other_dealing(dealer, self._committee.encryption_keys, share)

    def send(self, recipient: int, message: Message) -> Sent:
        self.receive(self.me, message)
        match message:
            case messages.Randex() if self._dealers:
                yield from (self._claim, message)
            case messages.Handover() | messages.Piece() if (
                self.dealer_of(message, self.me) > self.n
            ):
                yield self._handover.in_place_of(message, recipient)
            case messages.Open(shares):
                yield messages.Open(self.scalars(1) + shares[SCALAR_SIZE:])
            case messages.Key(claim) if self._committee.class_keys:
                other = Secret.from_bytes(self.scalars(1)).public_share(self._committee.curve)
                yield messages.Key(other + claim[len(other) :])
            case messages.Key():
                pass
            case _:
                yield message


class Garbage(Attacker):
    """Sends noise, and its own messages cut short, padded or with a byte changed."""

    def start(self) -> None:
        deeply_nested = b"\x91" * 2000
        endless_array = b"\xdd\xff\xff\xff\xff"
        for noise in (b"", self.random.randbytes(64), deeply_nested, endless_array):
            self.inject(noise)

    def send(self, recipient: int, message: Message) -> Sent:
        frame = messages.encode([message])
        cut = self.random.randrange(len(frame))
        match self.random.randrange(5):
            case 0:
                yield frame[:cut]
            case 1:
                yield frame + self.random.randbytes(3)
            case 2:
                yield frame[:cut] + self.random.randbytes(1) + frame[cut + 1 :]
            case _:
                yield message


class Flood(Attacker):
    """Votes in every future round and asks for every payload. Up to four victims also get junk."""

    _JUNK_SIZE = 1 << 15
    _MOST_VICTIMS = 4
    _FRAMES_OF_FETCH = 64

    def start(self) -> None:
        if not self._shape.dealings:
            self._fill_the_allowance()

    def on_block(self) -> None:
        if self._shape.agreements:
            self._vote_in_every_round()
        if self._shape.values:
            for j in range(1, self._shape.values + 1):
                self.inject(messages.Need(j, topic=messages.PROPOSALS))
        if self._shape.dealings:
            self._ask_for_everything()
            if self.me > self.n:
                self._repeat_fetch()
            else:
                self._send_junk()

    def _fill_the_allowance(self) -> None:
        """Junk for a block that never opens, until no room is left for its early messages."""
        for _ in range(2 * ALLOWANCE // self._JUNK_SIZE):
            junk = messages.encode([messages.Help(1, self.random.randbytes(self._JUNK_SIZE))])
            self.inject(junk, to=self.victims[: self._MOST_VICTIMS])

    def _vote_in_every_round(self) -> None:
        instances = self.every_agreement()
        steps = [step for step in Step if step is not Step.TERM]
        for r in range(2, messages.MAX_ROUND + 1):
            votes = [messages.Vote(step, r, messages.ONE, instances) for step in steps]
            self.inject(messages.encode([*votes, messages.Coin(1, r, self.scalars(3))]))

    def _ask_for_everything(self) -> None:
        kinds = (messages.Need, messages.Gather) if self._committee.dispersal else (messages.Need,)
        needs = (kind(j) for kind in kinds for j in range(1, len(self._committee.leaders) + 1))
        for frame in messages.pack([messages.Fetch(), *needs]):
            self.inject(frame)

    def _repeat_fetch(self) -> None:
        """A guest is heard only in a few kinds. The frames differ, since duplicates are free."""
        for fewer in range(self._FRAMES_OF_FETCH):
            frame = messages.encode([messages.Fetch()] * (messages.MAX_MESSAGES - fewer))
            self.inject(frame, to=self.victims[: self._MOST_VICTIMS])

    def _send_junk(self) -> None:
        """Unasked HELP is ignored, but its block is open, so it is charged to the sender's budget.

        The total outgrows that budget, which has room for dealings and for each member's votes.
        """
        total = 4 * self._party.dealing_size(1) + self._JUNK_SIZE * (4 + self.n // 2)
        for _ in range(total // self._JUNK_SIZE):
            junk = messages.encode([messages.Help(1, self.random.randbytes(self._JUNK_SIZE))])
            self.inject(junk, to=self.victims[: self._MOST_VICTIMS])


FAULTS: dict[str, type[Adversary]] = {
    "silent": Silent,
    "crash": Crash,
    "equivocate": Equivocate,
    "withhold": Withhold,
    "bad-share": BadShare,
    "false-complaint": FalseComplaint,
    "bad-fragment": BadFragment,
    "split-vote": SplitVote,
    "bad-coin": BadCoin,
    "bad-randex": BadRandex,
    "bad-key": BadKey,
    "garbage": Garbage,
    "flood": Flood,
}
