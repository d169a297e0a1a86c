"""The real reliable broadcast, under every schedule and every choice of a faulty member.

With `-s` the tests print the figures of docs/exploration.md.
"""

from dataclasses import replace as changed

import pytest

from adkg.protocols.blocks import broadcast
from adkg.protocols.blocks.broadcast import Broadcasts, Echo, Ready
from adkg.protocols.blocks.dissemination import Dissemination
from adkg.protocols.blocks.short_votes import ShortEcho, ShortReady, ShortVoteBroadcasts, Spell
from tests.model.explorer import Violation, explore
from tests.model.explorer_automaton import Unsound
from tests.model.explorer_broadcast import EVERY_KIND, Broadcast, Receiver
from tests.model.explorer_member import FAULTY

model = pytest.mark.model
sweep = pytest.mark.sweep

TWO_FACED = ("A", "A", "B")
ONE_FACED = ("A", "A", "A")
NO_PROPOSAL = ("", "", "")

IN_VOTES = Broadcast((FAULTY,))
HONEST_LEADER = Broadcast((1,), has_digests=True)
FAULTY_LEADER = Broadcast((FAULTY,), has_digests=True)
SHORT_HONEST = changed(HONEST_LEADER, has_lengths=True)
SHORT_FAULTY = changed(FAULTY_LEADER, has_lengths=True, proposals=TWO_FACED)
HONEST_BATCH = Broadcast((1, 2), faulty_votes=())
MIXED_BATCH = Broadcast((1, FAULTY), TWO_FACED, faulty_instances=(2,))
HELD_BACK = Broadcast((1, 2), sure=2, faulty_payloads="A")
DEALINGS = Broadcast((1, 2, 3, FAULTY), NO_PROPOSAL, sure=3, faulty_payloads="A")


def named(mark, name, case, **changes):
    return pytest.param(changed(case, **changes), marks=mark, id=name)


def explored(case):
    explorer = explore(case)
    print(explorer.figures())
    assert any(any(reports[0].delivered) for reports in explorer.seen_at_rest)
    return explorer


def kinds_sent(explorer):
    return {type(message) for message in explorer.messages()}


@pytest.mark.parametrize(
    "case",
    [
        named(model, "honest", HONEST_LEADER, faulty_votes=EVERY_KIND),
        named(model, "faulty", FAULTY_LEADER, faulty_votes=EVERY_KIND),
        named(model, "refused", FAULTY_LEADER, faulty_votes=EVERY_KIND, refusing=(3,)),
    ],
)
def test_one_broadcast_with_dissemination(case):
    assert "dissemination" in explored(case).paths()


@pytest.mark.parametrize(
    "case",
    [
        named(model, "two-faced", SHORT_FAULTY, faulty_payloads="A"),
        named(sweep, "one-faced", SHORT_FAULTY, proposals=ONE_FACED),
        named(sweep, "two-faced-every-kind", SHORT_FAULTY, faulty_votes=EVERY_KIND),
        named(sweep, "honest", SHORT_HONEST, faulty_votes=EVERY_KIND, faulty_payloads="A"),
    ],
)
def test_one_broadcast_with_short_votes_and_dissemination(case):
    explorer = explored(case)
    assert kinds_sent(explorer) >= {ShortEcho, ShortReady, Spell, Echo, Ready}
    assert explorer.paths() >= {"spelled-out", "dissemination"}


@pytest.mark.parametrize(
    "case",
    [
        named(model, "mixed-silent", MIXED_BATCH, faulty_votes=()),
        named(model, "dealings-silent", DEALINGS, faulty_votes=()),
        named(sweep, "honest-silent", HONEST_BATCH),
        named(sweep, "dealings", DEALINGS, faulty_instances=(1,)),
        named(sweep, "held-back", HELD_BACK),
        named(sweep, "mixed-two-faced", MIXED_BATCH),
        named(sweep, "mixed-one-faced", MIXED_BATCH, proposals=ONE_FACED, faulty_payloads="A"),
        named(
            sweep,
            "mixed-short-echo",
            Broadcast((1, FAULTY), TWO_FACED, faulty_votes=(ShortEcho,), faulty_payloads="A"),
        ),
    ],
)
def test_a_batch_with_short_votes(case):
    explorer = explored(case)
    assert kinds_sent(explorer) >= {ShortEcho, Spell}
    spelled_out = [vote for vote in explorer.messages() if type(vote) is Echo]
    assert any(vote.instances[0].bit_count() > 1 for vote in spelled_out)


@model
def test_short_votes_are_counted_both_by_their_hash_and_spelled_out():
    explorer = explore(changed(HELD_BACK, faulty_votes=()))
    assert explorer.paths() == {"counted-by-hash", "spelled-out"}


# The explorer's own assumptions.


@pytest.mark.parametrize(
    "case",
    [
        named(model, "held-back", HELD_BACK, faulty_votes=()),
        named(sweep, "in-votes", IN_VOTES, faulty_votes=EVERY_KIND),
        named(sweep, "honest", HONEST_LEADER, faulty_votes=EVERY_KIND),
        named(sweep, "two-faced", FAULTY_LEADER, proposals=TWO_FACED),
        named(sweep, "short", SHORT_FAULTY, faulty_votes=(Echo,), faulty_payloads="A"),
    ],
)
def test_the_reductions_lose_no_outcome(case):
    reduced = explore(case)
    plain = explored(changed(case, is_reduced=False))
    assert plain.seen == reduced.seen
    assert plain.seen_at_rest == reduced.seen_at_rest
    assert plain.messages() <= reduced.messages()
    assert plain.figures().local_states > reduced.figures().local_states


@pytest.mark.parametrize(
    "case",
    [
        named(model, "honest", HONEST_LEADER),
        named(sweep, "short", SHORT_FAULTY, faulty_payloads="A"),
        named(sweep, "mixed", MIXED_BATCH, faulty_votes=()),
        named(sweep, "dealings", DEALINGS, faulty_votes=()),
    ],
)
def test_members_with_one_snapshot_act_alike(case):
    assert explore(case).audit() > 0


@model
def test_a_snapshot_that_forgets_the_votes_is_noticed(monkeypatch):
    monkeypatch.setattr(Receiver, "_votes", lambda *_: ())
    with pytest.raises(Unsound):
        explore(HONEST_LEADER).audit()


# Planted mistakes.


def an_echo_quorum_of_t_plus_one(replace):
    replace(broadcast, "echo_quorum", lambda n, t: t + 1)


def fixing_on_t_plus_one_ready(replace):
    replace(Broadcasts, "_certain", lambda self, instance: self._readies.quorum(instance, 2))


def no_ready_on_t_plus_one_ready(replace):
    replace(Broadcasts, "_supported", lambda self, instance: self._echoes.quorum(instance, 3))


def a_ready_before_its_echo_is_lost(replace):
    def count_or_forget(self, sender, instances):
        self._readies.repeat(self._echoes, sender, instances)

    replace(Broadcasts, "_ready_as_echoed", count_or_forget)


def no_rule_a9(replace):
    replace(Dissemination, "_vouched", lambda *_: None)


def fragments_are_not_checked_against_the_digest(replace):
    request = Dissemination.request

    def request_anything(self, instance, held, matches):
        return request(self, instance, held, lambda payload: True)

    replace(Dissemination, "request", request_anything)


def a_short_vote_is_taken_for_what_one_expects(replace):
    replace(ShortVoteBroadcasts, "_hash", lambda self, digests: bytes(32))


def no_rule_a13(replace):
    async def never_ask(self):
        pass

    replace(ShortVoteBroadcasts, "_ask_for_overdue", never_ask)


def spelling_out_a_vote_that_was_not_cast(replace):
    on_spell = ShortVoteBroadcasts._on_spell

    def look_up_first(self, sender, request):
        if self._echoes.mine[1]:
            on_spell(self, sender, request)

    replace(ShortVoteBroadcasts, "_on_spell", look_up_first)


def held_back_echoes_do_not_go_with_the_first_ready(replace):
    replace(ShortVoteBroadcasts, "_pack_readies", Broadcasts._pack_readies)


def planted(mark, plant, case, problem):
    return pytest.param(plant, changed(case), problem, marks=mark, id=plant.__name__)


MISTAKES = [
    planted(model, an_echo_quorum_of_t_plus_one, IN_VOTES, "validity|agreement"),
    planted(model, fixing_on_t_plus_one_ready, IN_VOTES, "totality"),
    planted(model, no_ready_on_t_plus_one_ready, IN_VOTES, "totality"),
    planted(model, a_ready_before_its_echo_is_lost, IN_VOTES, "has dropped"),
    planted(model, spelling_out_a_vote_that_was_not_cast, IN_VOTES, "crashes"),
    planted(model, no_rule_a9, changed(FAULTY_LEADER, proposals=TWO_FACED), "totality"),
    planted(model, fragments_are_not_checked_against_the_digest, HONEST_LEADER, "blames|integrity"),
    planted(model, a_short_vote_is_taken_for_what_one_expects, SHORT_FAULTY, "validity|agreement"),
    planted(model, no_rule_a13, SHORT_FAULTY, "totality"),
    planted(
        sweep, held_back_echoes_do_not_go_with_the_first_ready, HELD_BACK, "totality|termination"
    ),
]


@pytest.mark.parametrize(("plant", "case", "problem"), MISTAKES)
def test_a_planted_mistake_is_found(monkeypatch, plant, case, problem):
    plant(monkeypatch.setattr)
    with pytest.raises(Violation, match=problem):
        explore(case)
