"""Asynchronous complete secret sharing (section B): every member deals, all at once.

If a sharing completes at one honest member it completes at all, with shares of the same degree-t
polynomials. The share check is the broadcast's predicate, so delivery itself shows that t + 1
honest members have good shares, and those can help anyone who has not.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial
from typing import NamedTuple, Protocol

from adkg.crypto import CoinKey, Dealing, InvalidData, Party, Share
from adkg.protocols.blocks.broadcast import BroadcastFamily, Broadcasts, MakeBroadcasts
from adkg.protocols.blocks.collector import Collector
from adkg.protocols.blocks.dealing_checker import DealingChecker, Verdicts
from adkg.protocols.runtime.events import Event, Fault
from adkg.protocols.runtime.jobs import Jobs
from adkg.protocols.runtime.message import Index, Message, Short
from adkg.protocols.runtime.node import Node

DEALINGS = 0
"""The topic of the dealings' broadcasts."""

COMPLAINT_SIZE = 96
"""The shared point of a dealing, and the proof that it is the true one."""


class Complain(Message, frozen=True, tag=7):
    dealer: Index
    proof: Short


class Help(Message, frozen=True, tag=8):
    """The sender's share of a dealing, encrypted to a member who has complained of it."""

    dealer: Index
    ciphertext: bytes


class Checked(Event, frozen=True):
    """This member has checked n - t dealings, which in a large committee is most of its work."""


class FurtherDealers(Protocol):
    """Those whose dealings follow the members', from number n + 1: a reshare's old holders."""

    leaders: Sequence[int]
    """The participant who makes each dealing, the members' included."""

    def feed(self, broadcasts: BroadcastFamily) -> None:
        """Hand their dealings to the broadcasts, as they arrive."""

    def verify(self, dealer: int, dealing: Dealing, payload: bytes) -> None:
        """Raise InvalidData unless the dealing passes their further public checks."""


class _Verdict(NamedTuple):
    payload: bytes
    dealing: Dealing
    share: Share | None
    """None if this member's share is bad."""


class Sharings:
    def __init__(
        self,
        node: Node,
        party: Party,
        further: FurtherDealers | None = None,
        make_broadcasts: MakeBroadcasts | None = None,
    ) -> None:
        self._leaders = further.leaders if further else node.members
        self.dealers = range(1, len(self._leaders) + 1)
        self.payloads: dict[int, bytes] = {}
        self.dealings: dict[int, Dealing] = {}
        """The delivered dealings."""
        self.shares: dict[int, Share] = {}
        """This member's share of each complete sharing. The keys are the paper's growing set S."""
        self.completed = node.signal()
        self.caught: set[int] | None = None
        """Those whose HELP and coin shares are ignored. Section B ignores nobody's, and stored
        journals depend on that."""
        self._node = node
        self._party = party
        self._further = further
        self._changed = {dealer: node.signal() for dealer in self.dealers}
        self._jobs = Jobs(node, are_long=party.keys > 1)
        self._checker = DealingChecker(self._receive, looks_ahead=not self._jobs.are_long)
        self._being_checked: set[int] = set()
        self._verdicts: dict[int, _Verdict] = {}
        self._complaints = defaultdict[int, dict[int, bytes]](dict)
        self._helps: dict[int, Collector] = {}
        self._guilty: set[int] = set()
        self._false_complainers: set[int] = set()
        self._make_broadcasts = make_broadcasts or partial(Broadcasts, watch=self._checker.expect)

        self._broadcasts = self._open_broadcasts()
        node.on(Complain, self._on_complain, count=len(self.dealers), size=COMPLAINT_SIZE)
        node.on(Help, self._on_help, count=0)  # Each complaint allows for its own answers.
        if further:
            further.feed(self._broadcasts)

    def start(self, given: Sequence[bytes] = (), only: int | None = None) -> None:
        """Deal the `given` secrets, or random ones, unless the `only` dealer is another member."""
        if only in (None, self._node.me):
            self._propose(self._party.deal(given))  # Rules 1 to 5.
        self._run_all([only] if only else self.dealers)

    async def deal(self) -> None:
        """As `start`, for random secrets that may be many."""
        self._propose(await self._jobs.run("Dealing", self._party.deal))
        self._run_all(self.dealers)

    def coin_key(
        self, agreement: int, dealers: list[int], commitment: bytes | None = None
    ) -> CoinKey:
        """From the first t + 1 of these complete sharings. One of their dealers is honest."""
        dealers = dealers[: self._node.t + 1]
        dealings = [self.dealings[dealer] for dealer in dealers]
        shares = [self.shares[dealer] for dealer in dealers]
        return self._party.coin_key(agreement, dealings, shares, commitment)

    def vectors(self, dealers: list[int]) -> bytes:
        """These dealers' commitments to the polynomials that make up a key."""
        parts = (self._party.key_commitments(self.dealings[dealer]) for dealer in dealers)
        return self._node.one_copy_of(b"".join(parts))

    def _run_all(self, dealers: Iterable[int]) -> None:
        for dealer in dealers:
            self._run(dealer)

    def _run(self, dealer: int) -> None:
        self._node.spawn(self._complete(dealer))

    def _open_broadcasts(self) -> BroadcastFamily:
        sizes = [self._party.dealing_size(dealer) for dealer in self.dealers]
        return self._broadcasts_of(self._make_broadcasts, sizes)

    def _broadcasts_of(self, make: MakeBroadcasts, sizes: list[int]) -> BroadcastFamily:
        seed = self._party.randomness("dissemination")
        return make(
            self._node, DEALINGS, sizes, self._is_valid, seed, self._leaders, name="dealing"
        )

    def _propose(self, dealing: bytes) -> None:
        self._broadcasts.propose(dealing)

    async def _deliver(self, dealer: int) -> bytes:
        return await self._broadcasts.deliver(dealer)

    def _receive(self, payloads: dict[int, bytes]) -> Verdicts:
        return self._party.receive_dealings(payloads)

    async def _is_valid(self, dealer: int, payload: bytes) -> bool:
        try:
            return (await self._open(dealer, payload)).share is not None
        except InvalidData as error:
            self._blame(dealer, Fault.BAD_DEALING, f"in its dealing, {error}", payload)
            return False

    async def _open(self, dealer: int, payload: bytes) -> _Verdict:
        """The verdict is tied to the bytes: the delivered ones may not be those sent first."""
        while dealer in self._being_checked:
            await self._changed[dealer].until(lambda: dealer not in self._being_checked)
        verdict = self._verdicts.get(dealer)
        if verdict is None or verdict.payload != payload:
            self._being_checked.add(dealer)
            try:
                check = partial(self._check, dealer, payload)
                verdict = await self._jobs.run("Checking dealings", check, of=len(self.dealers))
            finally:
                self._being_checked.remove(dealer)
                if self._jobs.are_long:
                    self._changed[dealer].notify()
            if (
                dealer not in self._verdicts
                and len(self._verdicts) + 1 == self._node.n - self._node.t
            ):
                self._node.emit(Checked())
            self._verdicts[dealer] = verdict
            if verdict.share is None:
                reason = "this member's share does not open its commitments"
                self._blame(dealer, Fault.BAD_SHARE, reason, payload)
        return verdict

    def _check(self, dealer: int, payload: bytes) -> _Verdict:
        dealing, share = self._checker.check(dealer, payload)
        if self._further and dealer > self._node.n:
            self._further.verify(dealer, dealing, payload)
        return _Verdict(payload, dealing, share)

    def _blame(self, dealer: int, fault: Fault, reason: str, evidence: bytes) -> None:
        self._node.blame(self._leaders[dealer - 1], fault, reason, evidence)
        self._guilty.add(dealer)

    async def _complete(self, dealer: int) -> None:
        """Rule 6. A guilty dealer stays eligible: local evidence must not split the agreement."""
        payload = await self._deliver(dealer)
        _, dealing, share = await self._open(dealer, payload)
        self.payloads[dealer] = payload
        self.dealings[dealer] = dealing
        self._changed[dealer].notify()
        self.shares[dealer] = share or await self._recover(dealer, dealing)
        self._changed[dealer].notify()
        self.completed.notify()

    async def _recover(self, dealer: int, dealing: Dealing) -> Share:
        """Rules 7 and 10. A member complains only of a delivered dealing."""
        node = self._node
        party = self._party
        self._helps[dealer] = Collector(
            node,
            "HELP",
            fault=Fault.BAD_HELP,
            reason=f"its HELP is not its share of dealing {dealer}",
            arrived=self._changed[dealer],
            caught=self.caught,
        )
        # For each polynomial that a dealing commits to with t + 1 points, HELP has two scalars.
        node.allow(count=1, size=2 * party.dealing_size(dealer) // (node.t + 1))
        node.send_all(self._complaint(dealer, dealing))
        share = await self._helps[dealer].combine(
            count=node.t + 1,
            combine=partial(party.interpolate_help, dealing),
            find_bad=partial(party.find_bad_help, dealing),
        )
        node.paths["recovery"] += 1
        self._helps.pop(dealer).forget()
        return share

    def _complaint(self, dealer: int, dealing: Dealing) -> Message:
        return Complain(dealer, self._party.complain(dealing))

    async def _verify(self, dealer: int, victim: int, complaint: Message) -> None:
        """Raise InvalidData unless the complaint shows that the dealer is faulty."""
        assert isinstance(complaint, Complain)
        self._party.verify_complaint(self.dealings[dealer], victim, complaint.proof)

    async def _answer(self, dealer: int, victim: int, complaint: Message, evidence: bytes) -> None:
        """Rules 8 and 9."""
        node = self._node
        changed = self._changed[dealer]
        dealing = await changed.until(lambda: self.dealings.get(dealer))
        if victim in self._false_complainers:
            return
        # A dealer known to be faulty has no secret to protect, so one upheld complaint is enough.
        if dealer not in self._guilty:
            try:
                await self._verify(dealer, victim, complaint)
            except InvalidData as error:
                reason = f"it complained of dealing {dealer}, but {error}"
                node.blame(victim, Fault.FALSE_COMPLAINT, reason, evidence)
                self._false_complainers.add(victim)
                return
        if dealer not in self._guilty:
            reason = f"member {victim} proved that its share is bad"
            self._blame(dealer, Fault.BAD_SHARE, reason, evidence)
        share = await changed.until(lambda: self.shares.get(dealer))
        node.paths["help"] += 1
        node.send(victim, Help(dealer, self._party.help(dealing, share, victim)))

    def _on_complain(self, victim: int, message: Complain) -> None:
        self._take_complaint(victim, message.dealer, message, message.proof)

    def _take_complaint(self, victim: int, dealer: int, message: Message, evidence: bytes) -> None:
        if dealer not in self.dealers:
            raise InvalidData("there is no such dealer")
        if victim == self._node.me or victim in self._false_complainers:
            return
        if self._node.keep_first(self._complaints[dealer], victim, evidence, "complaints"):
            self._node.spawn(self._answer(dealer, victim, message, evidence))

    def _on_help(self, helper: int, message: Help) -> None:
        if helps := self._helps.get(message.dealer):
            helps.add(helper, message.ciphertext)
