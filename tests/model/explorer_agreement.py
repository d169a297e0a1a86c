"""Round 1 of one binary agreement (section C), with the rules for halting, as a case to explore."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import combinations, product
from typing import NamedTuple

from adkg.protocols.blocks.aba import (
    AUX1,
    AUX2,
    BOTH,
    EST1,
    EST2,
    NONE,
    ONE,
    SET,
    TERM,
    ZERO,
    Agreements,
    Vote,
)
from tests.model.explorer import Case
from tests.model.explorer_member import HOST, Letter, Member, T, votes_in

BITS = (ZERO, ONE)
EVERY_VOTE = (
    *product([EST1, AUX1, TERM], BITS),
    *product([SET], [*BITS, BOTH]),
    *product([EST2, AUX2], [*BITS, NONE]),
)
COIN = b"coin"


class Report(NamedTuple):
    set: bytes | None
    """Its vote in SET."""
    estimate: bytes | None
    """For round 2: a bit, or COIN."""
    decision: bytes | None
    has_released: bool
    has_halted: bool
    has_voted_twice: bool


class FirstRound(Agreements):
    """The real agreement, stopped where round 2 would begin. It stands in for its coins too."""

    def __init__(self, node):
        self.estimate = None
        self.has_released = False
        self.views = set()
        """The steps whose wait for n - t votes is over."""
        super().__init__(node, 1, coins=self)

    async def _round(self, j, r, estimate):
        self.estimate = await super()._round(j, r, estimate)
        await self._node.signal().until(lambda: None)

    def _view(self, step, j, r, ok):
        if view := super()._view(step, j, r, ok):
            self.views.add(step)
        return view

    def open_round(self):
        pass

    def release(self, instance, round):
        self.has_released = True

    async def toss(self, instance, round):
        self.estimate = COIN
        await self._node.signal().until(lambda: None)


class Voter(Member):
    def __init__(self, me):
        super().__init__(me)
        self.block = FirstRound(self.node)

    def act(self, bit):
        self.block.input(1, bit)

    def report(self):
        block = self.block
        steps = [vote.step for _, vote in self.sent if vote.step not in (EST1, EST2)]
        return Report(
            set=next((vote.value for _, vote in self.sent if vote.step is SET), None),
            estimate=block.estimate,
            decision=block.decisions.get(1),
            has_released=block.has_released,
            has_halted=bool(block.halted),
            has_voted_twice=len(set(steps)) < len(steps),
        )

    def control(self):
        """Its own votes are among what it has sent. The order of ok values picks only its AUX."""
        if self.block.halted:
            return ()
        control = []
        voted = {vote.step for _, vote in self.sent}
        for estimates, auxiliary in (EST1, AUX1), (EST2, AUX2):
            ok = self.block._ok(estimates, 1, 1)
            control.append(frozenset(ok) if auxiliary in voted else tuple(ok))
        return tuple(control)

    def stored(self):
        """The votes that it may yet read: not those of a step that is over, or for an ok value."""
        block = self.block
        if block.halted:
            return ()
        stored = set()
        for (step, _, value), poll in block._polls.items():
            if step in block.views or value in block._ok(step, 1, 1) or not poll.count(1, value):
                continue
            votes = votes_in(poll, 1, instances=1, width=1)
            stored.update((step, sender, vote) for sender, vote in votes.items())
        return tuple(sorted(stored))


@dataclass
class Agreement(Case):
    """Each honest member inputs any of `inputs`, at any time. Both bits make all eight vectors."""

    inputs: tuple = BITS
    faulty_votes: tuple = EVERY_VOTE
    is_reduced: bool = True
    is_symmetric: bool = True

    def member(self, me):
        return Voter(me)

    def calls(self, me):
        return [Letter(HOST, bit) for bit in self.inputs]

    def lies(self, me):
        return [Vote(step, 1, value, b"\x01") for step, value in self.faulty_votes]

    def joint_steps(self, offered, stored):
        """Votes of two or three senders in one poll."""
        polls = defaultdict(lambda: defaultdict(list))
        for letter in stored:
            vote = letter.content
            is_by_value = vote.step in (EST1, EST2, TERM)
            polls[vote.step, is_by_value and vote.value][letter.sender].append(letter)
        for by_sender in polls.values():
            for count in 2, 3:
                for senders in combinations(sorted(by_sender), count):
                    yield from product(*(by_sender[sender] for sender in senders))

    def check_always(self, reports):
        inputs = set(self.inputs)
        estimates = {report.estimate for report in reports} - {None}
        decisions = {report.decision for report in reports} - {None}
        if len(decisions) > 1:
            yield "agreement: two bits are decided"
        if not (decisions | estimates) - {COIN} <= inputs:
            yield "validity: a bit that is nobody's input is decided or taken"
        if decisions and not estimates <= decisions:
            yield "agreement: one decides, and another leaves the round without that bit"
        if {*BITS} <= estimates:
            yield "agreement: both bits are taken without the coin"
        if len(inputs) < 2 and any(report.has_released for report in reports):
            yield "equal inputs: the coin is touched"
        if any(report.has_voted_twice for report in reports):
            yield "blame: an honest member votes twice in a step"
        yield from _check_binding(reports)

    def check_at_rest(self, reports):
        have_decided = all(report.decision for report in reports)
        if not all(report.estimate or report.decision for report in reports):
            yield "termination: a member does not finish the round"
        if len(self.inputs) == 1 and not have_decided:
            yield "equal inputs: a member does not decide"
        if any(report.has_halted for report in reports) and not have_decided:
            yield "termination: one halts, and another does not decide"
        if have_decided and not all(report.has_halted for report in reports):
            yield "termination: all decide, and one does not halt"
        shares = sum(report.has_released for report in reports)
        if any(report.estimate == COIN for report in reports) and shares <= T:
            yield "termination: too few shares of a coin that is needed"


def _check_binding(reports):
    """Together, these fix the only bit that can be taken before the first share of the coin is out.

    By then two of the three honest SET are sent. A bit needs two, so one of those names it.
    """
    sets = [report.set for report in reports if report.set]
    if any(report.has_released for report in reports) and len(sets) <= T:
        yield "binding: a share of the coin is out before t + 1 honest SET"
    if {*BITS} <= {*sets}:
        yield "binding: each bit is alone in an honest SET"
    if any(report.estimate in BITS and sets.count(report.estimate) <= T for report in reports):
        yield "binding: a bit is taken that is not alone in t + 1 honest SET"
