"""The same programs, parts, adversaries and schedules among real processes."""

import asyncio
import json
import math
import subprocess
import sys
from dataclasses import dataclass
from functools import partial

import pytest

import adkg
from adkg import AdkgError, UsageError, blocks
from adkg.sim import Adversary, Schedule, messages
from tests.blocks import parts
from tests.blocks.support import Guess, blames, checked, checked_everything
from tests.support.checks import checked_report
from tests.support.commands import PATIENCE, environment


@dataclass
class Shift(Adversary):
    by: int

    def send(self, recipient, message):
        yield Guess(message.value + self.by) if isinstance(message, Guess) else message


@dataclass
class Cut(Schedule):
    """Nothing of member 1's reaches member 2, and member 3's guesses take a while."""

    milliseconds: int = 0

    def hold(self, sender, recipient, message):
        if (sender, recipient) == (1, 2):
            return math.inf
        return self.milliseconds if sender == 3 and self.block_name == "guesses" else 0


async def guesses(greeting, node):
    print("printed by", node.me)
    inner = node.child("guesses")
    inner.send_all(Guess(node.me))
    heard = await inner.collect(Guess, node.n - (node.me == 2))
    return node.random.random(), await node.reliable_broadcast("b", 1, greeting), heard


@pytest.mark.slow
@pytest.mark.parametrize(
    ("adversary", "schedule"),
    [
        (Shift(10), partial(Cut, 300)),
        (partial(Shift, 10), Cut(300)),
    ],
)
def test_a_program_runs_as_in_the_simulator_with_a_users_adversary_and_schedule(
    capfd, adversary, schedule
):
    program = partial(guesses, b"hello")
    options = {"faulty": {4: adversary}, "schedule": schedule, "seed": 7}
    run = checked(program, host=blocks.local, **options)
    out, err = capfd.readouterr()
    assert "printed" not in out
    assert "printed by" in err
    assert run.results == blocks.simulate(program, **options).results
    assert run.results[2][1:] == (b"hello", {2: Guess(2), 3: Guess(3), 4: Guess(14)})
    assert run.nodes[1].paths["dissemination"] == 1
    assert run.nodes[0].seconds >= 0.3
    assert "RANDEX" in run.setup[0].bytes_by_kind.keys() - run.nodes[0].bytes_by_kind.keys()


@pytest.mark.slow
@pytest.mark.parametrize("fault", ["crash", "bad-share"])
def test_every_block_runs_among_processes(fault):
    run = checked_everything(host=blocks.local, faulty={1: fault}, seed=1)
    assert blames(run) >= ({(1, "bad-share")} if fault == "bad-share" else set())


@pytest.mark.parametrize(
    ("variant", "own", "ours"),
    [
        (parts.BOTH, {"Send", "Estimate"}, {"PROPOSE", "VOTE"}),
        pytest.param(parts.DEALERS, {"own dealers"}, set(), marks=pytest.mark.slow),
    ],
)
def test_the_nodes_run_the_users_parts_and_not_ours(variant, own, ours):
    report = adkg.local(protocol=variant, faulty={4: "silent"})
    for node in checked_report(report, 4, 0, {4}).nodes[:3]:
        if "catch-up" not in node.paths:
            assert own <= {*node.bytes_by_kind, *node.phases}
        assert not ours & node.bytes_by_kind.keys()


class WrongRandex(Adversary):
    def send(self, recipient, message):
        yield messages.Randex(bytes(64)) if isinstance(message, messages.Randex) else message


@pytest.mark.slow
def test_the_adkg_takes_a_users_adversary_and_a_schedule_that_drops(tmp_path):
    report = adkg.local(5, faulty={5: WrongRandex()}, schedule=Cut(), trace=tmp_path / "trace")
    checked_report(report, 5, 0, {5})
    assert {member for node in report.nodes for member in node.blamed} == {5}
    events = json.loads((tmp_path / "trace").read_text())["traceEvents"]
    arrived = [event["args"] for event in events if event["ph"] == "b"]
    assert {m["kind"] for m in arrived if (m["sender"], m["recipient"]) == (1, 2)} == {"RETIRED"}


async def plan(node):
    return None if node.me == 1 else await node.reliable_broadcast("plan", 4, b"attack")


async def waits_for_all(node, bit):
    node.send_all(Guess(0))
    return bool(await node.collect(Guess, node.n))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("run", "text"),
    [
        (partial(blocks.local, plan), "Members 2, 3 wait for:\n  in 'plan': PROPOSE from member 4"),
        (
            partial(adkg.local, protocol=blocks.variant(binary_agreement=waits_for_all)),
            "in 'agreement 1': Guess from member 4",
        ),
    ],
    ids=["program", "variant"],
)
def test_a_stall_says_what_each_member_waits_for(run, text):
    with pytest.raises(blocks.Stalled, match=text) as stall:
        run(faulty={4: "silent"})
    assert stall.value.waits[3][0].senders == (4,)


async def divides(node):
    return 1 / (node.me - 3)


async def returns_shares(node):
    return await node.share("s", 1, 1, [0])


async def times_out(node, *_):
    async with asyncio.timeout(0.1):
        await node.collect(Guess, 1)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("run", "text"),
    [
        (partial(blocks.local, divides), r"(?s)node 3 failed: ZeroDivisionError.*in divides"),
        (
            partial(blocks.local, returns_shares),
            "the program's result cannot go to another process",
        ),
        (
            partial(adkg.local, protocol=blocks.variant(binary_agreement=times_out)),
            "There are no timeouts",
        ),
    ],
)
def test_a_nodes_error_reaches_the_caller(run, text):
    with pytest.raises(AdkgError, match=text):
        run()


def test_what_cannot_run_among_processes_is_refused_at_once():
    async def inner(node):
        pass

    with pytest.raises(UsageError, match="top level of a file"):
        blocks.local(inner)
    for schedule in ("lockstep", "split", "laggard", "slow-help"):
        with pytest.raises(UsageError, match="use random, chaos or your own"):
            blocks.local(plan, schedule=schedule)


SCRIPT = """
from adkg import blocks

class Word(blocks.Message):
    text: str

async def program(node):
    node.send_all(Word("hello"))
    return (await node.collect(Word, node.n))[1]

"""


@pytest.mark.slow
@pytest.mark.parametrize("guard", ["if __name__ == '__main__': ", ""])
def test_a_script_may_hold_its_own_program(tmp_path, guard):
    script = tmp_path / "my script.py"
    script.write_text(f"{SCRIPT}{guard}print(blocks.local(program).results[4] == Word('hello'))")
    options = {"capture_output": True, "text": True, "timeout": PATIENCE, "env": environment()}
    result = subprocess.run([sys.executable, script], **options)
    assert (result.stdout, result.stderr) == ("True\n", "")
