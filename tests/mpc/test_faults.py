"""Right products while t members do their worst."""

import gc
from itertools import cycle, repeat

import pytest

from adkg.crypto import CURVES
from adkg.sim import FAULTS, SCHEDULES, Adversary, Schedule
from adkg.sim.messages import TOPICS, Help, Open, Randex, Step, Vote, encode
from tests.mpc.judge import ORDER, ORDERS, agreed, honest, simulate

X, Y = [3, -5, 2**200], [7, 11, 2**100 + 1]
PRODUCTS = [x * y % ORDER for x, y in zip(X, Y, strict=True)]


async def products(session):
    """The last member is honest in every test here. Step 3 is the masked opening."""
    both = await session.input(session.n, 6, X + Y)
    return await session.open(await session.multiply(both[:3], both[3:]))


class LiarsFirst(Schedule):
    def hold(self, sender, recipient, message):
        is_honest = sender in self.honest and recipient in self.honest
        return 5000 if isinstance(message, Open) and is_honest else 0


def shifted(shares, *errors):
    values = [int.from_bytes(shares[32 * i :][:32], "little") + e for i, e in enumerate(errors)]
    return b"".join((v % ORDER).to_bytes(32, "little") for v in values) + shares[32 * len(errors) :]


class Liar(Adversary):
    def send(self, recipient, message):
        yield Open(self.lie(message.shares, recipient)) if isinstance(message, Open) else message


class OffByOne(Liar):
    def lie(self, shares, recipient):
        return shifted(shares, 0, 0, 1)


class CancelsInTheSum(Liar):
    def lie(self, shares, recipient):
        return shifted(shares, 1, -2, 1)


class CancelsTheOtherLiar(Liar):
    def lie(self, shares, recipient):
        return shifted(shares, (-1) ** self.me)


class DiffersForEach(Liar):
    def lie(self, shares, recipient):
        return shifted(shares, recipient)


class SwapsEntries(Liar):
    def lie(self, shares, recipient):
        return shares[32:64] + shares[:32] + shares[64:]


class IsNoScalar(Liar):
    def lie(self, shares, recipient):
        return b"\xff" * 32 + shares[32:]


class Copies(Adversary):
    """Passes off the first honest message, proof and all, as its own."""

    has_copied = False

    def receive(self, sender, message):
        if isinstance(message, Open) and sender in self.honest and not self.has_copied:
            self.has_copied = True
            self.inject(message)

    def send(self, recipient, message):
        if not isinstance(message, Open):
            yield message


def assert_caught(outputs, liars, step):
    for node in honest(outputs):
        found = {(e.member, e.fault, e.reason.split(",")[0]) for e in node.evidence}
        assert found == {(liar, "bad-opening", f"in step {step}") for liar in liars}


LIARS = [
    *(OffByOne, CancelsInTheSum, CancelsTheOtherLiar, DiffersForEach, SwapsEntries, IsNoScalar),
    *(Copies, "bad-key"),
]


@pytest.mark.parametrize("liar", LIARS)
@pytest.mark.parametrize(("n", "t", "proofs"), [(4, 1, 1), (7, 2, 1), (5, 1, 0)])
def test_wrong_shares_that_arrive_first_are_caught(n, t, proofs, liar):
    liars = range(1, t + 1)
    outputs = simulate(products, n, t=t, faulty=dict.fromkeys(liars, liar), schedule=LiarsFirst)
    assert agreed(outputs) == PRODUCTS
    assert_caught(outputs, liars, step=3)
    for node in honest(outputs):
        assert node.paths.get("opening-proofs", 0) == proofs
        assert node.paths["opening-correction"] == 2 - proofs


@pytest.mark.parametrize(("n", "size"), [(8, 32 * (3 + 4 + 7)), (9, 32 * 3)])
def test_proofs_are_sent_up_to_4t_members_and_not_beyond(n, size):
    sizes = []

    class Measuring(LiarsFirst):
        def hold(self, sender, recipient, message):
            if isinstance(message, Open):
                sizes.append(len(message.shares))
            return super().hold(sender, recipient, message)

    outputs = simulate(products, n, faulty={1: OffByOne, 2: OffByOne}, schedule=Measuring)
    assert agreed(outputs) == PRODUCTS
    assert max(sizes) == size
    assert_caught(outputs, [1, 2], step=3)


@pytest.mark.parametrize("n", [4, 5])
def test_a_message_of_an_earlier_step_is_caught(n):
    sent = {}

    class Repeats(Liar):
        def lie(self, shares, recipient):
            return sent.setdefault(recipient, shares)

    async def program(session):
        x = await session.input(n, 1, [6])
        await session.prepare(2)
        return await session.open(await session.multiply(x, x) + await session.multiply(x, x))

    outputs = simulate(program, n, faulty={1: Repeats}, schedule=LiarsFirst)
    assert agreed(outputs) == [72]
    for node in honest(outputs):
        assert (node.evidence[0].fault, node.evidence[0].reason[:9]) == ("bad-opening", "in step 4")


def test_a_true_proof_about_other_factors_is_caught():
    async def program(session):
        x = await session.input(4, 1, [6])
        return await session.open(await session.multiply(x, x + (session.me == 1)))

    outputs = simulate(program, faulty={1: Adversary}, schedule=LiarsFirst)
    assert agreed(outputs) == [36]
    assert_caught(outputs, [1], step=3)


def test_an_opening_of_the_wrong_length_or_a_second_one_is_blamed():
    class Short(Liar):
        def lie(self, shares, recipient):
            return shares[:-1]

    class Twice(Adversary):
        def send(self, recipient, message):
            yield message
            if isinstance(message, Open):
                yield Open(shifted(message.shares, 1))

    outputs = simulate(products, 7, faulty={1: Short, 2: Twice}, schedule="lockstep")
    assert agreed(outputs) == PRODUCTS
    for node in honest(outputs):
        found = {(e.member, e.fault) for e in node.evidence}
        assert found - {(2, "flood")} == {(1, "malformed"), (2, "equivocation")}


@pytest.mark.parametrize("curve", CURVES)
@pytest.mark.parametrize("n", [4, 5])
def test_every_curve(curve, n):
    outputs = simulate(products, n, curve=curve, faulty={1: "bad-key"}, schedule=LiarsFirst)
    assert agreed(outputs) == [x * y % ORDERS[curve] for x, y in zip(X, Y, strict=True)]
    assert_caught(outputs, [1], step=3)


async def squares(session):
    """Every kind of step, with inputs from the faulty members too."""
    given = await session.inputs([session.me, -1])
    x = sum(given.values()) + await session.input(session.n, 2, [10, 20])
    square = await session.multiply(x, x)
    each = await session.open(x.join(square, *given.values()))
    return each[:2], each[2:4], dict(zip(given, each[4::2], strict=True))


def check_squares(n, faulty, **options):
    outputs = simulate(squares, n, faulty=faulty, **options)
    x, square, given = agreed(outputs)
    assert len(given) >= n - (n - 1) // 3
    assert all(value == j for j, value in given.items() if j not in faulty)
    assert x[0] == (sum(given.values()) + 10) % ORDER
    assert square == [value**2 % ORDER for value in x]
    return outputs


PATHS = {"bad-share": "recovery", "bad-key": "bad-opening"}


@pytest.mark.parametrize(
    ("kind", "schedule"),
    [*zip(FAULTS, repeat("random")), *zip(FAULTS, cycle(sorted(SCHEDULES.keys() - {"random"})))],
)
def test_every_fault_and_every_schedule(kind, schedule):
    outputs = check_squares(4, {1: kind}, schedule=schedule)
    if kind in PATHS and schedule in ("random", "lockstep"):
        assert any(node.paths.get(PATHS[kind]) for node in honest(outputs))


@pytest.mark.sweep
@pytest.mark.parametrize("schedule", SCHEDULES)
@pytest.mark.parametrize("kind", FAULTS)
def test_every_fault_twice_under_every_schedule(kind, schedule):
    check_squares(7, {2: kind, 5: kind}, schedule=schedule, seed=1, coin="aggregated")


@pytest.mark.parametrize("coin", ["lazy", "aggregated"])
def test_both_coins_are_tossed_within_a_step(coin):
    outputs = check_squares(7, {1: "bad-coin"}, schedule="split", coin=coin)
    assert any(node.coins for node in honest(outputs))


def test_a_member_that_hears_the_steps_in_reverse_keeps_the_later_ones():
    class Backwards(Schedule):
        def hold(self, sender, recipient, message):
            if recipient != 1:
                return 0
            return {Open: 50_000, Randex: 100_000}.get(type(message), 200_000) - self.now

    outputs = simulate(products, schedule=Backwards)
    assert agreed(outputs) == PRODUCTS
    assert outputs.nodes[0].seconds > 200 > 50 > outputs.nodes[1].seconds


def ahead(*messages):
    """An adversary that sends these in step 1."""

    class Ahead(Adversary):
        def start(self):
            if self._committee.operation == "input":
                for message in messages:
                    self.inject(message)

    return Ahead


def test_a_lie_for_a_later_step_waits_for_it_and_others_do_no_harm():
    class OnlyAhead(ahead(encode([Open(bytes(32 * 14), topic=TOPICS * s) for s in (3, 99)]))):
        def send(self, recipient, message):
            if not isinstance(message, Open):
                yield message

    outputs = simulate(products, faulty={1: OnlyAhead})
    assert agreed(outputs) == PRODUCTS
    assert_caught(outputs, [1], step=3)


def test_more_for_a_later_step_than_it_can_take_is_a_flood_once_it_begins():
    openings = [encode([Open(bytes([i]) * 32 * 14, topic=TOPICS * 3)]) for i in range(250)]
    junk = [encode([Open(bytes([i]) * 60_000, topic=TOPICS * 3)]) for i in range(3)]
    outputs = simulate(products, faulty={1: ahead(*openings, *junk)})
    assert agreed(outputs) == PRODUCTS
    for node in honest(outputs):
        assert "flood" in [e.fault for e in node.evidence]


def test_a_member_that_floods_an_open_step_is_muted():
    junk = [encode([Help(1, bytes([i]) * 60_000, topic=TOPICS * 1)]) for i in range(6)]
    outputs = simulate(products, faulty={1: ahead(*junk)}, budget=1_000_000)
    assert agreed(outputs) == PRODUCTS
    assert all([e.fault for e in node.evidence] == ["flood"] for node in honest(outputs))


class SecondIsAway(Schedule):
    def hold(self, sender, recipient, message):
        return 600_000 * (sender == 2)


def test_junk_for_what_never_opens_is_no_fault_and_holds_up_nothing_behind_it():
    """It could be from an honest member who is far ahead. Without member 1, nobody gets on."""
    votes = encode([Vote(Step.EST1, 1, b"0", b"\1", topic=TOPICS * 3)] * 1000)
    junk = [encode([Open(bytes([i]) * 200_000, topic=TOPICS * 99)]) for i in range(6)]
    adversary = ahead(votes, *junk)
    outputs = simulate(products, faulty={1: adversary}, schedule=SecondIsAway, budget=1_000_000)
    assert agreed(outputs) == PRODUCTS
    assert not any(node.evidence for node in honest(outputs))
    assert outputs.nodes[3].seconds < 600


@pytest.mark.filterwarnings("error")
def test_a_crash_at_any_message_leaves_nothing_running():
    for last in range(0, 24, 3):

        class CrashesThere(FAULTS["crash"]):
            def start(self, last=last):
                self._left = last

        assert agreed(simulate(products, faulty={1: CrashesThere})) == PRODUCTS
    gc.collect()
