"""Every run of three honest members beside a faulty one. docs/exploration.md has the method.

A message that was sent stays on offer, as does all that the faulty member can say. So the network
has no state of its own. A step that sends nothing is seen by no other member, so the search keeps
for each member a *region*: all the states that it can be in, given what it has sent. Every choice
of one state from each region is reached by some run.
"""

from collections import defaultdict, deque
from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import NamedTuple

from tests.model.explorer_automaton import Alphabet, Automaton, Unsound
from tests.model.explorer_member import ALL, FAULTY, HONEST, TICK, Letter

_LOST = "it has dropped an honest member's message, of which a second copy would now have an effect"
"""Only one copy is sure to come. If the search counted on a second, it could overlook a stall."""


class Case:
    """What is explored. The checks get a report of each honest member, and yield what is wrong."""

    is_reduced = True
    """Whether letters that are only stored are postponed, and requests are answered at once."""
    is_symmetric = False
    """Whether the honest members are alike but for their numbers, and send only to all."""

    def member(self, me):
        raise NotImplementedError

    def calls(self, me):
        """The letters by which the member's own program calls the block, each at some time."""
        raise NotImplementedError

    def lies(self, me):
        """The messages that the faulty member may send to this one."""
        raise NotImplementedError

    def joint_steps(self, offered, stored):
        """The steps of several letters. Those that are `stored` get into no step but these."""
        raise NotImplementedError

    def is_request(self, letter):
        return False

    def check_always(self, reports):
        raise NotImplementedError

    def check_at_rest(self, reports):
        """For when the honest members' messages and calls have all come, and no timer runs."""
        raise NotImplementedError


class Violation(Exception):
    """A broken property, and the steps of a run that breaks it: each a member and its letters."""

    def __init__(self, problem, run):
        super().__init__("\n".join([problem, *(f"  {j} gets {letters}" for j, letters in run)]))


@dataclass(eq=False, slots=True)
class Region:
    states: frozenset
    sent: frozenset
    sent_number: int
    reports: frozenset


class Outlook(NamedTuple):
    """What a member can do with the letters on offer."""

    region: Region
    """Where it can get without sending."""
    exits: list
    """A region for each thing that it can send next."""
    resting: frozenset
    """The reports of the states in which only the faulty member could still move it."""
    is_urgent: bool
    failure: tuple | None


class Figures(NamedTuple):
    local_states: int
    local_steps: int
    global_states: int
    """Triples of regions."""


class Explorer:
    def __init__(self, case):
        self.case = case
        self.seen = set()
        """Each triple of reports that was checked."""
        self.seen_at_rest = set()
        self._alphabet = Alphabet()
        numbers = (1, 1, 1) if case.is_symmetric else HONEST
        made = {me: Automaton(case, me, self._alphabet) for me in sorted(set(numbers))}
        self._automata = list(made.values())
        self._automaton = {j: made[me] for j, me in zip(HONEST, numbers, strict=True)}
        self._calls = {j: self._alphabet.mask([TICK, *case.calls(j)]) for j in HONEST}
        self._lies = {
            j: self._alphabet.mask(Letter(FAULTY, message) for message in case.lies(j))
            for j in HONEST
        }
        self._to_visit = defaultdict(lambda: defaultdict(dict))
        """By how much has been sent, and then by what."""
        self._parents = {}
        self._sent_numbers = {}
        self._outlooks = {}
        self._checked = set()
        self._region = cache(self._region)
        self._mail = cache(self._mail)
        self._shared = cache(lambda value: value)
        """Gives one object for all equal ones, so that `is` compares them."""

    def run(self):
        """Raise the first Violation. Runs are taken in the order of how much has been sent."""
        self._note(tuple(self._region(frozenset([self._automaton[j].start])) for j in HONEST), None)
        while self._to_visit:
            for alike in self._to_visit.pop(min(self._to_visit)).values():
                for regions, outlooks, parent in alike.values():
                    self._parents[regions] = parent
                    self._check(regions, outlooks)
                    self._expand(regions, outlooks)
        return self

    def figures(self):
        states = [state for automaton in self._automata for state in automaton.explored()]
        steps = sum(len(state.targets) for state in states)
        return Figures(len(states), steps, len(self._parents))

    def messages(self):
        """All that honest members have sent each other, in any run."""
        sents = {region.sent for regions in self._parents for region in regions}
        return {message for sent in sents for _, message in sent}

    def paths(self):
        """Those that a member took on the way to some state."""
        return set().union(*(automaton.paths for automaton in self._automata))

    def audit(self):
        """Test that equal snapshots have equal futures. Returns the number of steps compared."""
        return sum(automaton.audit() for automaton in self._automata)

    def _expand(self, regions, outlooks):
        urgent = [i for i, outlook in enumerate(outlooks) if outlook.is_urgent]
        for i in urgent[:1] or range(len(HONEST)):
            for region in outlooks[i].exits:
                self._note((*regions[:i], region, *regions[i + 1 :]), regions)

    def _note(self, regions, parent):
        """Keep these regions for a visit, unless others that are kept contain them."""
        outlooks = list(map(self._outlook, HONEST, regions, self._owed(regions)))
        a, b, c = regions = tuple(outlook.region for outlook in outlooks)
        if self.case.is_symmetric:
            a, b, c = min((a, b, c), (b, c, a), (c, a, b), key=_numbers_of_sent)
        alike = self._to_visit[len(a.sent) + len(b.sent) + len(c.sent)][_numbers_of_sent((a, b, c))]
        if (a, b, c) in alike or any(_contains(other, (a, b, c)) for other in alike):
            return
        for other in [other for other in alike if _contains((a, b, c), other)]:
            del alike[other]
        alike[a, b, c] = regions, outlooks, parent

    def _owed(self, regions):
        """For each member, the letters that are sure to come."""
        first = self._mail(1, regions[0].sent)
        second = self._mail(2, regions[1].sent)
        third = self._mail(3, regions[2].sent)
        return [a | b | c for a, b, c in zip(first, second, third, strict=True)]

    def _mail(self, sender, sent):
        """What each member is owed by this one. It owes itself its calls and ticks."""
        masks = []
        for j in HONEST:
            # Under symmetry each member is number 1 to itself, and the next one round is 2.
            number = (sender - j) % len(HONEST) + 1 if self.case.is_symmetric else sender
            if j == sender:
                masks.append(self._calls[j])
            else:
                messages = sorted((message for to, message in sent if to in (ALL, j)), key=repr)
                masks.append(self._alphabet.mask(Letter(number, message) for message in messages))
        return masks

    def _region(self, states):
        sent = self._shared(next(iter(states)).snapshot.sent)
        reports = self._shared(frozenset(state.snapshot.report for state in states))
        number = self._sent_numbers.setdefault(sent, len(self._sent_numbers))
        return Region(states, sent, number, reports)

    def _outlook(self, j, region, owed):
        outlook = self._outlooks.get((region, owed))
        if outlook is None:
            outlook = self._outlooks[region, owed] = self._look_out(j, region, owed)
        return outlook

    def _look_out(self, j, region, owed):
        offered = owed | self._lies[j]
        messages = owed & ~self._calls[j]
        automaton = self._automaton[j]
        states = set(region.states)
        to_do = list(states)
        exits = {}
        resting = set()
        is_urgent = True
        failure = None
        while to_do:
            state = to_do.pop()
            automaton.learn(state, offered)
            moves = state.moves_within(offered)
            if all(move.needs & ~owed for move in moves):
                resting.add(state.snapshot.report)
            is_urgent = is_urgent and bool(moves) and moves[0] in state.urgent
            for move in moves:
                target = move.target
                if move.failure:
                    failure = state, move
                    continue
                automaton.learn(target, offered)
                if (state.ignored | move.needs) & messages & ~target.ignored:
                    failure = state, move._replace(failure=_LOST)
                elif len(target.snapshot.sent) > len(region.sent):
                    exits.setdefault(target.snapshot.sent, set()).add(target)
                elif target not in states:
                    states.add(target)
                    to_do.append(target)
        return Outlook(
            region=self._region(frozenset(states)),
            exits=[self._region(frozenset(targets)) for targets in exits.values()],
            resting=self._shared(frozenset(resting)),
            is_urgent=is_urgent and bool(exits),
            failure=failure,
        )

    def _check(self, regions, outlooks):
        for j, outlook in zip(HONEST, outlooks, strict=True):
            if outlook.failure:
                state, move = outlook.failure
                run = self._run_to(regions, {j: [state]})
                raise Violation(f"member {j}: {move.failure}", [*run, (j, move.letters)])
        reports = tuple(region.reports for region in regions)
        self._check_each(regions, reports, at_rest=False)
        resting = tuple(outlook.resting for outlook in outlooks)
        if all(resting):
            self._check_each(regions, resting, at_rest=True)

    def _check_each(self, regions, choices, at_rest):
        if (choices, at_rest) in self._checked:
            return
        self._checked.add((choices, at_rest))
        seen = self.seen_at_rest if at_rest else self.seen
        check = self.case.check_at_rest if at_rest else self.case.check_always
        for reports in set(product(*choices)) - seen:
            seen.add(reports)
            for problem in check(reports):
                run = self._run_to(regions, self._states_with(regions, reports, at_rest))
                self._confirm(run, reports, at_rest)
                raise Violation(problem, run)

    def _states_with(self, regions, reports, at_rest):
        ends = {}
        for j, owed in zip(HONEST, self._owed(regions), strict=True):
            ends[j] = [
                state
                for state in regions[j - 1].states
                if state.snapshot.report == reports[j - 1]
                and not (at_rest and state.moves_within(owed))
            ]
        return ends

    def _run_to(self, regions, ends):
        """The steps of one run to these regions, in which members end in one of their `ends`."""
        path = []
        while regions:
            path.insert(0, regions)
            regions = self._parents[regions]
        steps = []
        for j in HONEST:
            routes = self._routes(j, path)
            steps += min((routes[state] for state in ends.get(j, path[-1][j - 1].states)), key=len)
        return [(j, letters) for _, j, letters in sorted(steps, key=lambda step: step[0])]

    def _routes(self, j, path):
        """The member's steps to each state along the path, each with its time."""
        routes = {self._automaton[j].start: []}
        for time, regions in enumerate(path):
            offered = self._owed(regions)[j - 1] | self._lies[j]
            here = regions[j - 1].states
            onwards = path[min(time + 1, len(path) - 1)][j - 1]
            to_do = deque(state for state in routes if state in here)
            while to_do:
                state = to_do.popleft()
                for _, letters, target, _ in state.moves_within(offered):
                    if target in routes:
                        continue
                    if target in here:
                        routes[target] = [*routes[state], (time, j, letters)]
                        to_do.append(target)
                    elif target in onwards.states and onwards.sent != regions[j - 1].sent:
                        routes[target] = [*routes[state], (time + 0.5, j, letters)]
        return routes

    def _confirm(self, run, reports, at_rest):
        """Play the run on new members, with no snapshot in between."""
        members = {j: self._automaton[j].replay(()) for j in HONEST}

        def owed(j):
            first, second, third = (self._mail(i, frozenset(members[i].sent)) for i in HONEST)
            return first[j - 1] | second[j - 1] | third[j - 1]

        for j, letters in run:
            if self._alphabet.mask(letters) & ~(owed(j) | self._lies[j]):
                raise Unsound(f"{letters} were not all sent in {run}")
            members[j].step(letters)
        for j in HONEST if at_rest else ():
            resting = members[j].snapshot()
            for letter in self._alphabet.letters(owed(j)):
                members[j].step([letter])
            if members[j].snapshot()[:3] != resting[:3]:
                raise Unsound(f"member {j} is not at rest after {run}")
        if tuple(member.report() for member in members.values()) != reports:
            raise Unsound(f"{run} does not end in {reports}")


def _numbers_of_sent(regions):
    a, b, c = regions
    return a.sent_number, b.sent_number, c.sent_number


def _contains(regions, others):
    a, b, c = regions
    x, y, z = others
    return x.states <= a.states and y.states <= b.states and z.states <= c.states


def explore(case):
    return Explorer(case).run()
