"""A member's automaton, learnt from the real code as far as the exploration asks for it.

Coroutines cannot be copied, so a state is reached by replaying the steps that first led to it.
Each step from each state is run once. A set of letters is a *mask*, with a bit for each.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

from tests.model.explorer_member import Snapshot


class Unsound(Exception):
    """The explorer's own assumptions have failed, so its result would mean nothing."""


class Alphabet:
    def __init__(self):
        self._bits = {}

    def mask(self, letters):
        mask = 0
        for letter in letters:
            mask |= self._bits.setdefault(letter, 1 << len(self._bits))
        return mask

    def letters(self, mask):
        return [letter for letter, bit in self._bits.items() if mask & bit]


class Move(NamedTuple):
    needs: int
    """The letters that must have been sent."""
    letters: tuple
    target: "State | None"
    failure: str = ""


@dataclass(eq=False, slots=True)
class State:
    snapshot: Snapshot
    history: tuple
    """The steps that first led here."""
    other_history: tuple = ()
    """The last other way that led here."""
    offered: int = 0
    """The letters whose moves are known."""
    ignored: int = 0
    """Those of them that change nothing."""
    targets: dict = field(default_factory=dict)
    """Where each step that was tried leads."""
    moves: list = field(default_factory=list)
    urgent: list = field(default_factory=list)
    """Moves that go before all others."""

    def moves_within(self, mask):
        missing = ~mask
        for move in self.urgent:
            if not move.needs & missing:
                return [move]
        return [move for move in self.moves if not move.needs & missing]


class Automaton:
    def __init__(self, case, me, alphabet):
        self._case = case
        self._me = me
        self._alphabet = alphabet
        self._states = {}
        self._spare = None
        """A state, and a live member that is in it."""
        self.paths = set()
        self.start = self._state_of(self.replay(()).snapshot(), ())

    def explored(self):
        return [state for state in self._states.values() if state.offered]

    def replay(self, history):
        member = self._case.member(self._me)
        member.step(())
        for letters in history:
            member.step(letters)
        return member

    def learn(self, state, offered):
        """Find the state's moves with these letters."""
        if not offered & ~state.offered:
            return
        state.offered |= offered
        letters = self._alphabet.letters(state.offered)
        for letter in letters:
            self._try(state, (letter,))
        stored = [one for one in letters if self._is_postponed(state, state.targets[one,])]
        for step in self._case.joint_steps(letters, stored):
            self._try(state, step)

    def audit(self):
        """Take every step again from each state's other history. Returns how many there were."""
        count = 0
        for state in self.explored():
            if not state.other_history:
                continue
            for letters, target in state.targets.items():
                if self.replay((*state.other_history, letters)).snapshot() != target.snapshot:
                    raise Unsound(f"{letters} tells {state.history} from {state.other_history}")
                count += 1
        return count

    def _try(self, state, letters):
        if letters in state.targets:
            return
        needs = self._alphabet.mask(letters)
        member = self._member_in(state)
        try:
            blames = member.step(letters)
        except Exception as error:  # noqa: BLE001
            state.targets[letters] = None
            state.moves.append(Move(needs, letters, None, f"it crashes: {error!r}"))
            return
        if blames:
            self._note_blames(state, letters)
        target = self._state_of(member.snapshot(), (*state.history, letters))
        state.targets[letters] = target
        if target is state:
            self._spare = None if blames else (state, member)
            if len(letters) == 1:
                state.ignored |= needs
        elif not self._is_postponed(state, target):
            is_urgent = self._case.is_reduced and self._case.is_request(letters[0])
            (state.urgent if is_urgent else state.moves).append(Move(needs, letters, target))

    def _is_postponed(self, state, target):
        if not (self._case.is_reduced and target):
            return False
        return target.snapshot.only_stores_more_than(state.snapshot)

    def _member_in(self, state):
        spare, self._spare = self._spare, None
        if spare and spare[0] is state:
            return spare[1]
        member = self.replay(state.history)
        if not state.targets:
            self.paths.update(member.paths())
            if member.snapshot() != state.snapshot:
                raise Unsound(f"a step that seemed to change nothing matters to {state.history}")
        return member

    def _state_of(self, snapshot, history):
        state = self._states.get(snapshot)
        if state is None:
            state = self._states[snapshot] = State(snapshot, history)
        elif history != state.history and history[:-1] != state.history:
            state.other_history = history
        return state

    def _note_blames(self, state, letters):
        """A blame is wrong in those runs in which the accused has sent all that was heard of it."""
        for blame in self.replay(state.history).step(letters):
            heard = [one for step in state.history for one in step if one.sender == blame.member]
            needs = self._alphabet.mask([*letters, *heard])
            failure = f"it blames an honest member: {blame.reason}"
            state.moves.append(Move(needs, letters, None, failure))
