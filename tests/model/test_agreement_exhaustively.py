"""Round 1 of the real binary agreement, under every schedule and every choice of a faulty member.

With `-s` they print the figures of docs/exploration.md.
"""

import pytest

from adkg.protocols.blocks import aba
from adkg.protocols.blocks.aba import AUX1, AUX2, EST1, EST2, NONE, ONE, SET, TERM, ZERO, Agreements
from tests.model.explorer import Violation, explore
from tests.model.explorer_agreement import COIN, EVERY_VOTE, Agreement, FirstRound, Voter
from tests.model.explorer_automaton import Unsound

model = pytest.mark.model
sweep = pytest.mark.sweep


def votes_in(*steps):
    return tuple(vote for vote in EVERY_VOTE if vote[0] in steps)


def endings(explorer):
    return {frozenset(report.estimate for report in reports) for reports in explorer.seen_at_rest}


def turned(triples):
    return {(*triple[i:], *triple[:i]) for triple in triples for i in range(3)}


@model
@pytest.mark.parametrize("bit", [ZERO, ONE])
def test_equal_inputs_are_decided_without_the_coin(bit):
    explorer = explore(Agreement(inputs=(bit,)))
    assert {report.decision for reports in explorer.seen_at_rest for report in reports} == {bit}
    print(explorer.figures())


@model
def test_all_inputs_with_faulty_votes_in_the_first_half_of_the_round():
    explorer = explore(Agreement(faulty_votes=votes_in(EST1, AUX1, SET)))
    assert {COIN} in endings(explorer)
    print(explorer.figures())


@sweep
def test_all_inputs_with_every_faulty_vote():
    explorer = explore(Agreement())
    assert {ZERO} in endings(explorer)
    assert {ONE} in endings(explorer)
    assert {COIN} in endings(explorer)
    assert {ZERO, COIN} in endings(explorer)
    assert {ONE, COIN} in endings(explorer)
    print(explorer.figures())
    assert explorer.audit() > 0


# The explorer's own assumptions.


@pytest.mark.parametrize(
    "terms",
    [
        pytest.param({"faulty_votes": ()}, marks=model, id="silent"),
        pytest.param({"faulty_votes": ((EST1, ZERO), (EST1, ONE))}, marks=sweep, id="est1"),
    ],
)
def test_the_reductions_lose_no_outcome(terms):
    reduced = explore(Agreement(**terms))
    plain = explore(Agreement(**terms, is_reduced=False))
    assert turned(plain.seen) == turned(reduced.seen)
    assert turned(plain.seen_at_rest) == turned(reduced.seen_at_rest)
    assert plain.figures().local_states > reduced.figures().local_states
    print(plain.figures())


@model
def test_symmetry_loses_no_outcome():
    symmetric = explore(Agreement(faulty_votes=((EST1, ZERO),)))
    plain = explore(Agreement(faulty_votes=((EST1, ZERO),), is_symmetric=False))
    assert plain.seen == turned(symmetric.seen)
    assert plain.seen_at_rest == turned(symmetric.seen_at_rest)
    assert plain.figures().global_states > 2 * symmetric.figures().global_states


@model
def test_members_with_one_snapshot_act_alike():
    assert explore(Agreement(faulty_votes=votes_in(EST1))).audit() > 0


@model
def test_a_snapshot_that_forgets_the_ok_values_is_noticed(monkeypatch):
    monkeypatch.setattr(Voter, "control", lambda self: ())
    with pytest.raises(Unsound):
        explore(Agreement(faulty_votes=votes_in(EST1))).audit()


# Planted mistakes.


def views_of_t_plus_one(replace):
    replace(aba, "view_quorum", lambda n, t: t + 1)


def views_of_all_members(replace):
    replace(aba, "view_quorum", lambda n, t: n)


def no_set_step(replace):
    async def keep_the_bits(self, j, r, bits):
        return bits

    replace(Agreements, "_exchange_sets", keep_the_bits)


def no_rule_r1(replace):
    crossed = Agreements._crossed

    def crossed_without_relaying(self, step, r, value, j):
        if step is not EST1 or self._polls[step, r, value].count(j, value) > 2:
            crossed(self, step, r, value, j)

    replace(Agreements, "_crossed", crossed_without_relaying)


def deciding_on_one_term(replace):
    on_vote = Agreements._on_vote

    def believe(self, sender, vote):
        on_vote(self, sender, vote)
        if vote.step is TERM:
            self._decide(1, vote.value)

    replace(Agreements, "_on_vote", believe)


def a_coin_share_only_from_those_who_need_the_coin(replace):
    toss = FirstRound.toss

    def release_and_toss(self, instance, round):
        self.has_released = True
        return toss(self, instance, round)

    replace(FirstRound, "release", lambda *_: None)
    replace(FirstRound, "toss", release_and_toss)


def deciding_beside_none(replace):
    view = Agreements._view

    def view_without_none(self, step, j, r, ok):
        values = view(self, step, j, r, ok)
        return values and ([value for value in values if value != NONE] or values)

    replace(Agreements, "_view", view_without_none)


TOWARDS_ZERO = (
    *votes_in(EST1),
    (AUX1, ZERO),
    (SET, ZERO),
    (EST2, ZERO),
    (EST2, NONE),
    (AUX2, NONE),
)
"""Enough for one member to leave the round with 0, and another to need the coin."""

MISTAKES = [
    pytest.param(views_of_t_plus_one, votes_in(EST1, AUX1), "binding", marks=model),
    pytest.param(views_of_all_members, (), "does not finish the round", marks=model),
    pytest.param(no_set_step, (), "binding", marks=model),
    pytest.param(no_rule_r1, (), "does not finish the round", marks=model),
    pytest.param(deciding_on_one_term, votes_in(TERM), "two bits are decided", marks=model),
    pytest.param(deciding_beside_none, TOWARDS_ZERO, "without that bit", marks=sweep),
    pytest.param(
        a_coin_share_only_from_those_who_need_the_coin, TOWARDS_ZERO, "too few shares", marks=sweep
    ),
]


@pytest.mark.parametrize(("plant", "faulty_votes", "problem"), MISTAKES)
def test_a_planted_mistake_is_found(monkeypatch, plant, faulty_votes, problem):
    plant(monkeypatch.setattr)
    with pytest.raises(Violation, match=problem):
        explore(Agreement(faulty_votes=faulty_votes))
