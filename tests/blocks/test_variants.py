"""A user's own parts in the ADKG, in the simulator."""

from functools import partial

import pytest

import adkg
from adkg import AdkgError, UsageError, blocks
from adkg.protocols.blocks.dealing_checker import DealingChecker
from adkg.sim.faults import FAULTS
from adkg.sim.schedules import Split
from tests.blocks import parts
from tests.support.checks import blames, checked_run, paths


def kinds(report):
    return {kind for node in report.nodes for kind in node.bytes_by_kind}


def test_a_broadcast_carries_the_dealings_and_the_proposals_in_place_of_ours():
    report = checked_run(4, protocol=parts.BROADCAST, faulty={1: "equivocate"})
    assert kinds(report) >= {"Send", "Echo", "Ready", "VOTE"}
    assert not kinds(report) & {"PROPOSE", "ECHO", "READY"}


@pytest.mark.parametrize("coin", ["lazy", "aggregated"])
def test_a_binary_agreement_runs_in_place_of_ours_with_coins_from_the_proposals(coin):
    report = checked_run(
        7, protocol=parts.AGREEMENT, coin=coin, faulty={7: "bad-coin"}, schedule=SplitsEstimates
    )
    assert kinds(report) >= {"Estimate", "Aux", "Decided", "COIN"}
    assert "VOTE" not in kinds(report)
    assert paths(report)["coin"] > 0
    assert blames(report) == {(7, "bad-coin")}


class SplitsEstimates(Split):
    """`split` divides the inputs. What it does to our first votes is done here to the user's."""

    def hold(self, sender, recipient, message):
        if isinstance(message, parts.Estimate) and self.block_name == "agreement 1/1 first":
            return 30_000 if message.value == (recipient not in self.honest[::2]) else 0
        return super().hold(sender, recipient, message)


def test_an_agreement_on_the_dealers_decides_them_and_may_name_a_phase():
    async def all_but_the_first(node, sharings):
        node.phase("mine")
        return node.members[1:]

    report = checked_run(4, protocol=blocks.variant(dealer_agreement=all_but_the_first))
    assert list(report.record.dealers) == [2, 3, 4]
    assert "mine" in report.nodes[0].phases
    assert "VOTE" not in kinds(report)


def test_an_agreement_on_the_dealers_gets_coins_from_the_sharings():
    report = checked_run(7, protocol=parts.DEALERS, faulty={7: "bad-coin"}, schedule=SplitsVote1)
    assert paths(report)["coin"] > 0
    assert blames(report) == {(7, "bad-coin")}


class SplitsVote1(Split):
    def hold(self, sender, recipient, message):
        is_aimed_at = self.block_name in ("dealer agreement/proposal 1", "vote 1/counts")
        return super().hold(sender, recipient, message) if is_aimed_at else 0


def test_coins_of_the_sharings_are_common_and_differ_by_name_and_by_dealers():
    def coins(dealers):
        seen = {}

        async def agree(node, sharings):
            nodes = [sharings.with_coins(name, lambda: dealers) for name in "ab"]
            seen[node.me] = tuple(await node.gather(*(n.coin(i) for n in nodes for i in (1, 2))))
            await node.reliable_broadcast("all have tossed", 1, b"")
            return node.members

        checked_run(4, protocol=blocks.variant(dealer_agreement=agree), schedule="lockstep")
        assert len(seen) == 4
        [common] = set(seen.values())
        return common

    assert len({*coins([1, 2]), *coins([2, 3, 4])}) == 8


@pytest.mark.slow
@pytest.mark.parametrize("fault", FAULTS)
def test_a_variant_survives_each_fault(fault):
    checked_run(4, protocol=parts.BOTH, faulty={1: fault}, schedule="chaos", seed=2)


def test_a_laggard_catches_up_with_a_variant_and_one_may_be_named_as_text():
    report = checked_run(4, protocol="tests.blocks.parts:BOTH", schedule="laggard")
    assert paths(report)["catch-up"] == 1
    assert kinds(report) >= {"Send", "Estimate"}


def test_a_stall_names_the_part():
    async def waits_for_all(node, bit):
        node.send_all(parts.Decided(bit))
        return bool(await node.collect(parts.Decided, node.n))

    with pytest.raises(blocks.Stalled, match="in 'agreement 1': Decided from member 4"):
        adkg.simulate(protocol=blocks.variant(binary_agreement=waits_for_all), faulty={4: "silent"})


def test_a_part_that_breaks_agreement_gives_no_key():
    async def each_its_own(node, sharings):
        return [j for j in node.members if j != node.me]

    said = r"your dealer_agreement returned \[2, 3, 4\] at member 1 and \[1, 3, 4\] at member 2\."
    with pytest.raises(AdkgError, match=said):
        adkg.simulate(protocol=blocks.variant(dealer_agreement=each_its_own))


def test_a_binary_agreement_that_disagrees_is_named_unless_only_a_faulty_member_differs():
    async def contrary_at_4(node, bit):
        return await node.binary_agreement("inner", bit) != (node.me == 4)

    protocol = blocks.variant(binary_agreement=contrary_at_4)
    said = "binary_agreement returned True at member 1 and False at member 4, in 'agreement 1'"
    with pytest.raises(AdkgError, match=said):
        adkg.simulate(protocol=protocol)
    assert list(adkg.simulate(protocol=protocol, faulty={4: "bad-key"}).keys) == [1, 2, 3]


def test_a_broadcast_that_disagrees_is_named():
    async def trusting(node, leader, value, is_valid):
        if node.me == leader:
            node.send_all(parts.Send(value))
        [message] = (await node.collect(parts.Send, 1)).values()
        return message.value

    said = (
        r"your broadcast returned \d+ bytes with SHA-256 \w+\.\.\. at member \d and .*'dealing 1'"
    )
    with pytest.raises(AdkgError, match=said):
        adkg.simulate(protocol=blocks.variant(broadcast=trusting), faulty={1: "equivocate"})


def test_our_broadcast_in_a_variant_has_its_dealings_checked_together(monkeypatch):
    expected = set()
    expect = DealingChecker.expect

    def watched(checker, dealer, payload):
        expected.add(dealer)
        expect(checker, dealer, payload)

    monkeypatch.setattr(DealingChecker, "expect", watched)
    checked_run(4, protocol=parts.AGREEMENT)
    assert expected == {1, 2, 3, 4}


async def gives(result, *_):
    return result


async def tosses(node, *_):
    await node.coin("c")


async def coins_from(dealers, node, sharings):
    await sharings.with_coins("mine", lambda: dealers).coin("c")


async def zeroes(node, leader, value, is_valid):
    return b"\xff" * len(await parts.bracha(node, leader, value, is_valid))


@pytest.mark.parametrize(
    ("part", "function", "remedy"),
    [
        ("binary_agreement", partial(gives, "yes"), "returned 'yes'. Return True or False"),
        ("binary_agreement", lambda node, bit: bit, "Declare it `async def`"),
        ("binary_agreement", lambda node: None, r"function of \(node, bit\)"),
        ("broadcast", "bracha", "Pass it uncalled"),
        ("broadcast", partial(gives, b"short"), "not bytes of the right length"),
        ("broadcast", zeroes, "only what `is_valid` has accepted"),
        ("broadcast", tosses, "A broadcast must do without"),
        ("dealer_agreement", tosses, "gets coins from `sharings.with_coins`"),
        ("dealer_agreement", partial(gives, [1, 2, 2]), "not 3 or more members' numbers"),
        ("dealer_agreement", partial(gives, [1, 2, 5]), "not 3 or more members' numbers"),
        ("dealer_agreement", partial(gives, [[1, 2, 3]]), "not 3 or more members' numbers"),
        ("dealer_agreement", partial(gives, None), "not 3 or more members' numbers"),
        ("dealer_agreement", partial(coins_from, [1]), "not 2 or more members' numbers"),
        ("dealer_agreement", partial(coins_from, [3, 4]), "2 of the dealers 1 to 3"),
    ],
)
def test_a_mistake_in_a_part_is_named(part, function, remedy):
    with pytest.raises(AdkgError, match=remedy):
        adkg.simulate(protocol=blocks.variant(**{part: function}))


@pytest.mark.parametrize("host", [adkg.simulate, adkg.local])
@pytest.mark.parametrize(
    ("options", "remedy"),
    [
        ({"protocol": parts.BOTH, "method": "class-group", "curve": "secp256k1"}, "Drop method"),
        ({"protocol": parts.DEALERS, "coin": "aggregated"}, "Drop coin"),
        ({"protocol": tosses}, "runs with `adkg.blocks.simulate`"),
    ],
)
def test_a_part_is_never_silently_ignored(host, options, remedy):
    with pytest.raises(UsageError, match=remedy):
        host(**options)


def test_an_agreement_on_the_dealers_leaves_no_place_for_a_binary_agreement():
    with pytest.raises(UsageError, match="call it from your own"):
        blocks.variant(binary_agreement=parts.graded_agreement, dealer_agreement=gives)
