"""The baseline of Table 3. Paillier proofs are slow, so most whole runs with them are marked so."""

import json
import subprocess
import sys
from contextlib import closing
from functools import cache
from itertools import count
from random import Random

import pytest
from msgspec.structs import replace

import adkg
from adkg.crypto import CURVES, InvalidData
from adkg.errors import UsageError
from adkg.home.home import Home
from adkg.protocols.blocks.acss import Sharings
from adkg.protocols.runtime.events import Blame, Fault
from adkg.sim.actors import made_up_ceremony
from adkg.sim.messages import Echo, Propose
from adkg.sim.schedules import SCHEDULES
from adkg.sim.setup import Setup
from adkg.sim.simulation import Simulation
from experiments import baseline
from experiments.baseline import fouque_stern, paillier
from experiments.baseline.faults import ADVERSARIES
from experiments.baseline.fouque_stern import ENCRYPTION_SIZE, Encryption
from experiments.baseline.keygen import scheme_for
from tests.support.checks import blames, paths
from tests.support.shared_files import shared_file
from tests.support.stage import Stage, World

LOW, HIGH = 2, 3
"""The thresholds at n = 4."""


def sweep(*values):
    return pytest.param(*values, marks=pytest.mark.sweep)


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


def run(
    n, k, *, t=None, curve="ristretto255", faulty=(), kind=None, schedule="random", seed=0, out=None
):
    """The simulator itself checks that all honest members retire with shares of one valid key."""
    ceremony, actors = made_up_ceremony(Setup.checked(n, t=t, k=k, curve=curve), seed)
    adversaries = dict.fromkeys(faulty, ADVERSARIES.get(kind))
    simulation = Simulation(ceremony, actors, adversaries, seed, protocol=baseline.PROTOCOL)
    report = simulation.run(SCHEDULES[schedule])
    assert sorted([*report.keys, *faulty]) == list(range(1, n + 1))
    assert {member for member, _ in blames(report)} <= set(faulty)
    if out:
        simulation.save(out, report.record)
    return report


# Whole runs.


@pytest.mark.parametrize(
    ("n", "k", "curve"),
    [
        *((4, k, "ristretto255") for k in (LOW, HIGH)),
        *(slow(4, k, "bls12-381") for k in (LOW, HIGH)),
        *(
            mark(n, k, curve)
            for mark, n, k in ((slow, 7, 3), (sweep, 6, 5), (sweep, 7, 5))
            for curve in ("ristretto255", "bls12-381")
        ),
    ],
)
def test_the_outside_checker_accepts_the_key(tmp_path, n, k, curve):
    files = [tmp_path / f"{j}.json" for j in range(1, n + 1)]
    for file, key in zip(files, run(n, k, curve=curve).keys.values(), strict=True):
        file.write_text(json.dumps(key.export(secret=True)))
    command = [sys.executable, shared_file("tools/check_keys.py"), *files]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.stdout == f"{n} shares of a {k}-of-{n} {curve} key hold\n", result.stderr


@pytest.mark.parametrize("curve", CURVES)
@pytest.mark.parametrize("k", [LOW, slow(HIGH)])
def test_a_wrong_public_share_is_blamed_on_every_curve(curve, k):
    report = run(4, k, curve=curve, faulty=[1], kind="bad-key")
    assert blames(report) == {(1, Fault.BAD_KEY)}


def test_a_ledger_stores_the_result(tmp_path):
    report = run(4, LOW, out=tmp_path)
    keys = [Home(tmp_path / f"node-{j}").key() for j in report.keys]
    assert [key.export(secret=True) for key in keys] == [
        key.export(secret=True) for key in report.keys.values()
    ]


@pytest.mark.parametrize(("n", "k"), [(4, HIGH), (7, 3), slow(7, 5)])
def test_t_silent_members_are_left_out(n, k):
    t = (n - 1) // 3
    report = run(n, k, curve="bls12-381", faulty=range(1, t + 1), kind="silent")
    assert report.record.dealers == list(range(t + 1, n + 1))
    assert not blames(report)


@pytest.mark.parametrize(("n", "k"), [(4, HIGH), (7, 3), slow(7, 5)])
def test_split_votes_are_settled_by_coins(n, k):
    report = run(n, k, faulty=[n], kind="bad-coin", schedule="split")
    assert paths(report)["coin"] > 0
    assert blames(report) == {(n, Fault.BAD_COIN)}


@pytest.mark.parametrize("k", [LOW, slow(HIGH)])
def test_retired_members_still_serve_a_laggard(k):
    report = run(4, k, schedule="laggard")
    *others, last = sorted(node.seconds for node in report.nodes)
    assert max(others) < 60 < last  # Virtual seconds: it was cut off until the others had retired.
    assert not paths(report)["catch-up"]


_BLAMED = {
    "equivocate": Fault.EQUIVOCATION,
    "bad-share": Fault.BAD_SHARE,
    "false-complaint": Fault.FALSE_COMPLAINT,
    "bad-key": Fault.BAD_KEY,
    "garbage": Fault.MALFORMED,
    "flood": Fault.FLOOD,
}


@pytest.mark.parametrize("kind", ADVERSARIES)
@pytest.mark.parametrize(("n", "k"), [(7, 3), slow(4, HIGH)])
def test_no_adversary_spoils_the_key(n, k, kind):
    report = run(n, k, faulty=range(1, (n - 1) // 3 + 1), kind=kind)
    is_refused_by_all = kind == "bad-share" and n == 4
    if fault := Fault.BAD_DEALING if is_refused_by_all else _BLAMED.get(kind):
        assert (1, fault) in blames(report)
    if is_refused_by_all:
        assert 1 not in report.record.dealers
    elif kind == "bad-share":
        assert paths(report)["recovery"] > 0


@pytest.mark.parametrize("k", [LOW, slow(HIGH)])
def test_a_withheld_dealing_is_disseminated(k):
    report = run(4, k, faulty=[1], kind="withhold", schedule="lockstep")
    assert paths(report)["dissemination"] == 1


@pytest.mark.parametrize("kind", ADVERSARIES)
@pytest.mark.parametrize("schedule", ["chaos", "split", "laggard"])
@pytest.mark.parametrize("seed", [slow(0), sweep(1)])
def test_no_schedule_helps_an_adversary(kind, schedule, seed):
    report = run(7, 3, faulty=[2, 5], kind=kind, schedule=schedule, seed=seed)
    assert len(report.record.dealers) >= 5


@pytest.mark.parametrize("option", [{"domain": "roots-of-unity"}, {"coin": "aggregated"}])
def test_options_that_it_lacks_are_refused(option):
    with pytest.raises(UsageError, match="only makes new keys"):
        baseline.prepare(replace(World(curve="bls12-381").committee, **option))


@pytest.mark.parametrize("option", [{"method": "class-group"}, {"coin": "aggregated"}])
def test_they_are_refused_before_anything_starts(option):
    with pytest.raises(UsageError, match=f"has only the {next(iter(option))}"):
        adkg.simulate(4, k=2, curve="secp256k1", protocol=baseline.PROTOCOL, **option)


def test_large_dealings_at_a_small_t_are_not_taken_for_a_flood():
    world = World(32, t=1, k=3)
    member = scheme_for(world.committee, 1, world.seed(1))

    async def listen(node):
        Sharings(node, member.as_party())

    with closing(Stage(world, listen, corrupt=range(2, 33))) as stage:
        stage.send(2, [1], Propose(b"\xff" * member.dealing_size(2)))
        assert stage.blamed() == {(2, Fault.BAD_DEALING)}  # It was let in, and judged.


@pytest.mark.slow
def test_large_fragments_at_a_small_t_are_not_taken_for_a_flood():
    report = run(7, 6, t=1, faulty=[1], kind="withhold", schedule="lockstep")
    assert paths(report)["dissemination"] == 1
    assert not blames(report)


# Single dealings: member 2 deals, and member 1 judges.


def scheme(member, k=HIGH, curve="ristretto255", seed=0):
    world = World(k=k, curve=curve, seed=seed)
    return scheme_for(world.committee, member, world.seed(member))


@cache
def honest_dealing(k=HIGH):
    return scheme(2, k).deal()


def judge(payload, k=HIGH, sender=2):
    """Whether member 1 echoes the payload, and its accusations."""

    async def listen(node):
        Sharings(node, scheme(1, k).as_party())

    with closing(Stage(World(k=k), listen, corrupt=(2, 3, 4))) as stage:
        stage.send(sender, [1], Propose(payload))
        return bool(stage.sent(Echo)), stage.emitted(1, Blame)


def assert_refused(payload, reason, fault=Fault.BAD_DEALING, k=HIGH, sender=2):
    echoed, [blame] = judge(payload, k, sender)
    assert not echoed
    assert (blame.member, blame.fault) == (sender, fault)
    assert reason in blame.reason


class LastShare:
    """Member 4's part of the honest dealing. Member 1 must check that as well as its own."""

    def __init__(self):
        dealer = scheme(2)
        self.group, self.private = dealer.group, paillier.key_of(4)
        self.key, self.x = self.private.public, dealer.shares_of(dealer.polynomial())[4]
        self.statement = dealer.statement(2, 4, self.group.times(self.x, self.group.H))
        self.honest = Encryption.decode(honest_dealing()[-ENCRYPTION_SIZE:])

    def dealing_with(self, encryption):
        return honest_dealing()[:-ENCRYPTION_SIZE] + encryption.encode()

    def challenge(self, plaintext, r):
        """The ciphertext and the challenge of a prover whose masks are all 1."""
        c, nonce = (1 + plaintext * self.key.modulus) % self.key.square, 1 + r * self.key.modulus
        return c, self.statement.challenge(c, self.group.times(r, self.group.H), nonce)


@pytest.fixture(scope="module")
def last():
    return LastShare()


@pytest.mark.parametrize("k", [LOW, HIGH])
def test_an_honest_dealing_is_echoed(k):
    assert judge(honest_dealing(k), k) == (True, [])


def test_keys_and_dealings_have_the_documented_sizes():
    moduli = {paillier.key_of(j).public.modulus for j in range(1, 5)}
    assert [modulus.bit_length() for modulus in moduli] == 4 * [2048]
    assert len(honest_dealing()) == 5 * 32 + 4 * 849
    assert len(honest_dealing(LOW)) == 2 * 32 + 96 + 4 * 32


@pytest.mark.parametrize("coefficients", [HIGH - 1, HIGH + 1])
def test_a_polynomial_of_another_degree_is_refused(coefficients):
    dealer, polynomial = scheme(2), range(1, coefficients + 1)
    assert_refused(dealer.encode(polynomial, dealer.shares_of(polynomial)), "degree")


def test_a_ciphertext_of_another_value_is_refused(last):
    assert_refused(last.dealing_with(last.statement.encrypt(last.x + 1, b"")), "not proven")


@pytest.mark.parametrize("field", Encryption._fields)
def test_a_tampered_encryption_is_refused(last, field):
    tampered = last.honest._replace(**{field: getattr(last.honest, field) ^ 1})
    assert_refused(last.dealing_with(tampered), "not proven")


@pytest.mark.parametrize("field", ["c", "w"])
def test_an_unreduced_number_is_refused(last, field):
    bound = {"c": last.key.square, "w": last.key.modulus}[field]
    assert_refused(last.dealing_with(last.honest._replace(**{field: bound + 1})), "out of range")


def test_a_proof_whose_equations_hold_is_refused_if_its_response_is_too_large(last):
    r = fouque_stern.RESPONSE_BOUND
    c, e = last.challenge(last.x, r)
    assert_refused(last.dealing_with(Encryption(c, e, r + e * last.x, 1)), "out of range")


@pytest.mark.parametrize("field", ["c", "w"])
@pytest.mark.parametrize("multiple", [0, 1])
def test_a_non_unit_is_refused(last, field, multiple):
    spoiled = last.honest._replace(**{field: multiple * last.private.p})
    assert_refused(last.dealing_with(spoiled), "not a unit")


def test_a_zero_mask_cannot_prove_a_wrong_ciphertext(last):
    c, r = last.key.encrypt(last.x + 1, 1), 5
    e = last.statement.challenge(c, last.group.times(r, last.group.H), 0)
    assert_refused(last.dealing_with(Encryption(c, e, r + e * last.x, 0)), "not a unit")


@pytest.mark.parametrize(("sign", "b"), [(-1, 1), (1, 3), (-1, 7)])
def test_a_fraction_that_passes_the_proof_decrypts_to_the_share(last, sign, b):
    """The dealer encrypts a / b modulo N, and tries nonces until b divides the challenge."""
    order, modulus = last.group.order, last.key.modulus
    a = last.x * b + sign * (b + 1) * order
    plaintext = a * pow(b, -1, modulus) % modulus
    r = next(r for r in count(1 << 500) if last.challenge(plaintext, r)[1] % b == 0)
    c, e = last.challenge(plaintext, r)
    _, share = scheme(4).receive_dealing(2, last.dealing_with(Encryption(c, e, r + e // b * a, 1)))
    assert last.private.decrypt(c) == plaintext
    assert plaintext % order != last.x
    assert share.value == last.x


@pytest.mark.parametrize(("k", "reason"), [(LOW, "does not verify"), (HIGH, "not proven")])
def test_a_copied_dealing_is_refused(k, reason):
    assert_refused(honest_dealing(k), reason, k=k, sender=3)
    assert_refused(scheme(2, k, seed=1).deal(), reason, k=k)  # From another ceremony.


@pytest.mark.parametrize("k", [LOW, HIGH])
def test_a_wrong_length_is_refused(k):
    payload = honest_dealing(k)
    for wrong in (b"", payload[:-1], payload[:32] + payload):
        assert_refused(wrong, "length", Fault.MALFORMED, k)
        with pytest.raises(InvalidData, match="length"):
            scheme(1, k).receive_dealing(2, wrong)


@pytest.mark.parametrize("curve", CURVES)
@pytest.mark.parametrize("k", [LOW, HIGH])
def test_noise_is_refused(k, curve):
    member = scheme(1, k, curve)
    size = member.dealing_size(2)
    for payload in (bytes(size), b"\xff" * size, Random(0).randbytes(size)):
        with pytest.raises(InvalidData):
            member.receive_dealing(2, payload)


@pytest.mark.parametrize("curve", CURVES)
def test_a_share_of_zero_is_a_share(curve):
    dealer, polynomial = scheme(2, LOW, curve), [-1, 1]
    payload = dealer.encode(polynomial, dealer.shares_of(polynomial))
    _, share = scheme(1, LOW, curve).receive_dealing(2, payload)
    assert share
    assert share.value == 0


def test_a_changed_byte_never_gives_another_low_threshold_share():
    member, payload = scheme(1, LOW), honest_dealing(LOW)
    _, right = member.receive_dealing(2, payload)
    for position in range(len(payload)):
        changed = bytearray(payload)
        changed[position] ^= 0x80
        try:
            _, share = member.receive_dealing(2, bytes(changed))
        except InvalidData:
            share = None
        assert share == (right if position >= len(payload) - 3 * 32 else None)


def test_a_complaint_needs_the_true_point_and_a_bad_share():
    member, complainer = scheme(1, LOW), scheme(3, LOW)
    dealing, _ = member.receive_dealing(2, honest_dealing(LOW))
    complaint = complainer.complain(dealing)
    with pytest.raises(InvalidData, match="its share is good"):
        member.verify_complaint(dealing, 3, complaint)
    for forged in (b"x", complaint[:-1], complaint + b"\0", member.group.G + complaint[32:]):
        with pytest.raises(InvalidData, match=r"scalar|proof"):
            member.verify_complaint(dealing, 3, forged)


def test_recovery_names_the_helpers_who_lie():
    member, dealer = scheme(1, LOW), scheme(2, LOW)
    dealing, share = member.receive_dealing(2, honest_dealing(LOW))
    true = {j: member.group.encode(x) for j, x in dealer.shares_of(dealer.polynomial()).items()}
    assert member.find_bad_help(dealing, {2: true[3], 3: true[3], 4: b""}) == [2, 4]
    assert member.find_bad_help(dealing, {2: b"\xff" * 32, 3: true[3], 4: true[4]}) == [2]
    assert member.interpolate_help(dealing, {3: true[3], 4: true[4]}) == share
    for lie in (true[3], b"", b"\xff" * 32):
        with pytest.raises(InvalidData):
            member.interpolate_help(dealing, {2: lie, 3: true[3]})
