"""Sections C, D and E of the protocol: the votes of the agreements, and their coins."""

from dataclasses import dataclass, replace

from . import bitmaps
from . import messages as m
from .messages import Sent
from .refusal import require
from .run import Run

EST1, AUX1, SET, EST2, AUX2, TERM = range(1, 7)
BOTH, NONE = "2", "-"
VALUES = {EST1: "01", AUX1: "01", SET: "012", EST2: "01-", AUX2: "01-", TERM: "01"}


@dataclass(frozen=True)
class Round:
    """What member j can have seen of one round of one agreement."""

    run: Run
    j: int
    instance: int
    number: int

    def voters(self, step: int, values: str) -> set[int]:
        fact = ("VOTE", self.instance, self.number, step)
        return {voter for value in values for voter in self.run.log.senders(self.j, *fact, value)}

    def has_voted(self, step: int) -> bool:
        return self.j in self.voters(step, VALUES[step])

    def is_ok(self, step: int, values: str) -> bool:
        """R2."""
        return all(len(self.voters(step, value)) > 2 * self.run.c.t for value in values)

    def has_quorum(self, step: int, values: str) -> bool:
        return len(self.voters(step, values)) >= self.run.c.n - self.run.c.t

    def can_see(self, step: int, values: str) -> bool:
        """Whether some n - t AUX with ok values have exactly these values."""
        is_each_there = all(self.voters(step, value) for value in values)
        return is_each_there and self.is_ok(step - 1, values) and self.has_quorum(step, values)

    def can_take(self, bit: str) -> bool:
        """C.5, without the coin."""
        return self.can_see(AUX2, bit) or self.can_see(AUX2, bit + NONE)

    def can_toss(self, bit: str) -> bool:
        """C.5, with it."""
        senders = self.run.log.senders(self.j, "COIN", self.instance, self.number)
        if len(senders) <= self.run.c.t or not self.can_see(AUX2, NONE):
            return False
        self.run.coins_needed.add((self.instance, self.number))
        return str(self.run.coin(self.instance, self.number).value(senders)[0] & 1) == bit

    def can_estimate_1(self, bit: str) -> bool:
        """C.1, with the inputs of D.3 and D.4."""
        run, j = self.run, self.j
        if self.number > 1:
            last = replace(self, number=self.number - 1)
            return (
                last.can_take(bit) or can_decide(run, j, self.instance, bit) or last.can_toss(bit)
            )
        if bit == "1":
            return run.can_input_1(j, self.instance)
        return any(can_decide(run, j, i, "1") for i in range(1, run.c.t + 2))

    def can_estimate_2(self, value: str) -> bool:
        """C.3."""
        if not self.has_voted(SET):
            return False
        if value != NONE:
            return self.is_ok(EST1, value) and self.has_quorum(SET, value)
        hold_both = all(self.voters(SET, bit + BOTH) for bit in "01")
        return hold_both and self.is_ok(EST1, "01") and self.has_quorum(SET, VALUES[SET])


def can_decide(run: Run, j: int, instance: int, bit: str) -> bool:
    """C.5 and T2."""
    current = Round(run, j, instance, 1)
    if len(current.voters(TERM, bit)) > run.c.t:
        return True
    while current.has_voted(AUX2):
        if current.can_see(AUX2, bit):
            return True
        current = replace(current, number=current.number + 1)
    return False


def chosen_instance(run: Run, j: int) -> int | None:
    """D.5: the agreement whose proposal is T, if member j can know that."""
    for instance in range(1, run.c.t + 2):
        if can_decide(run, j, instance, "1"):
            return instance
        if not can_decide(run, j, instance, "0"):
            break
    return None


def _check_estimate(seen: Round, step: int, value: str) -> None:
    if len(seen.voters(step, value)) > seen.run.c.t:  # R1
        return
    can_estimate = seen.can_estimate_1 if step == EST1 else seen.can_estimate_2
    require(can_estimate(value), "C.1, C.3: no grounds for the estimate")
    estimate = (seen.j, seen.instance, seen.number, step)
    require(estimate not in seen.run.estimates, "C.1, C.3: a second estimate")
    seen.run.estimates.add(estimate)


def _check_vote(seen: Round, step: int, value: str) -> None:
    if step in (EST1, EST2):
        _check_estimate(seen, step, value)
        return
    require(not seen.has_voted(step), "a second vote in that step")
    if step == TERM:
        require(seen.number == 1, "TERM is always of round 1")
        require(can_decide(seen.run, seen.j, seen.instance, value), "T1: it has not decided that")
        return
    require(seen.has_voted(step - 1), "it has skipped a step")
    if step == SET:
        require(seen.can_see(AUX1, "01" if value == BOTH else value), "C.2: no grounds for the set")
    else:
        require(step == AUX1 or seen.has_voted(SET), "it has skipped a step")
        require(seen.is_ok(step - 1, value), "C.1, C.4: the value is not ok")


def vote(run: Run, sent: Sent[m.Vote]) -> None:
    message, value = sent.message, sent.message.value.decode("latin-1")
    require(value in list(VALUES.get(message.step, "")), "no such step or value")
    require(message.round >= 1, "no such round")
    run.log.to_all(sent)
    for instance in bitmaps.read(message.instances, run.c.t + 1):
        _check_vote(Round(run, sent.sender, instance, message.round), message.step, value)
        run.log.note(sent, "VOTE", instance, message.round, message.step, value)


def coin_share(run: Run, sent: Sent[m.CoinShare]) -> None:
    j, instance, number = sent.sender, sent.message.instance, sent.message.round
    seen = Round(run, j, instance, number)
    is_due = any(seen.can_see(AUX2, bit + NONE) for bit in ("", "0", "1"))
    require(is_due and seen.has_voted(AUX2), "C.5: released without NONE among n - t AUX2")
    require(sent.message.share == run.coin(instance, number).share(j), "wrong share or proof")
    has_key = all(run.is_complete(j, dealing.d) for dealing in run.coin_dealings(instance))
    require(has_key, "E: it cannot have its coin key")
    run.log.to_all(sent)
    run.log.note(sent, "COIN", instance, number)
