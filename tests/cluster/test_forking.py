"""What a node inherits from the warm process, and what it must not."""

import errno
import json
import os
import random
import resource
import signal
import stat
import sys
from collections import Counter
from pathlib import Path

import pytest

from adkg import AdkgError, blocks
from adkg.cluster.launcher import launch
from adkg.crypto import Secret
from adkg.sim.setup import Setup
from adkg.sim.trial import Trial
from tests.support.commands import wait_for

needs_proc = pytest.mark.skipif(not Path("/proc/self").exists(), reason="needs Linux's /proc")


def warm_command(preamble):
    """The warm process, after some lines of the test's own."""
    script = f"import os, sys\n{preamble}\nfrom adkg.cluster import process\nprocess.main()"
    return [sys.executable, "-c", script]


async def draws(node):
    return random.random(), node.random.random(), Secret.random().reveal(), os.urandom(16)


def test_every_node_has_its_own_randomness():
    results = blocks.local(draws).results
    assert [len(set(source)) for source in zip(*results.values(), strict=True)] == [4] * 4


def channels_of(pid):
    """Its pipes and sockets, but for standard error, which all share."""
    found = {}
    for path in Path(f"/proc/{pid}/fd").iterdir():
        mode = path.stat().st_mode
        if stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode):
            found[int(path.name)] = str(path.readlink())
    return set(found.values()) - {found.get(2)}


@needs_proc
def test_no_two_processes_share_a_pipe_or_a_socket(tmp_path):
    pid_file = tmp_path / "pid"
    held = []

    def look(*_):
        if held:
            return
        warm = int(pid_file.read_text())
        nodes = Path(f"/proc/{warm}/task/{warm}/children").read_text().split()
        for node in nodes:  # So that they open and close nothing meanwhile.
            os.kill(int(node), signal.SIGSTOP)
        wait_for(lambda: all(") T " in Path(f"/proc/{node}/stat").read_text() for node in nodes))
        held.extend(channels_of(pid) for pid in (warm, *nodes))
        for node in nodes:
            os.kill(int(node), signal.SIGCONT)

    command = warm_command(f"open({str(pid_file)!r}, 'w').write(str(os.getpid()))")
    launch(Setup.checked(4), Trial(), command=command, on_phase=look)
    warm, *nodes = held
    assert len(warm) == 1
    assert [len(node) > 3 for node in nodes] == [True] * 4
    assert set(Counter(channel for channels in held for channel in channels).values()) == {1}


WATCH = """
import json
def watch(event, arguments):
    if event == "open" and str(arguments[0]).startswith(sys.argv[-1]):
        os.write(2, f'["open", {os.getpid()}]\\n'.encode())
    if event == "os.fork":
        threads = len(os.listdir("/proc/self/task"))
        os.write(2, f'["fork among {threads}", {os.getpid()}]\\n'.encode())
sys.addaudithook(watch)
"""


@needs_proc
def test_the_warm_process_has_one_thread_and_only_the_nodes_open_the_homes(capfd):
    launch(Setup.checked(4), Trial(), command=warm_command(WATCH))
    events = [json.loads(line) for line in capfd.readouterr().err.splitlines()]
    forks = [event for event in events if event[0] != "open"]
    warm = forks[0][1]
    assert forks == [["fork among 1", warm]] * 4
    readers = {pid for name, pid in events if name == "open"}
    assert len(readers) == 4
    assert warm not in readers


@pytest.mark.slow
def test_the_nodes_cpu_is_counted_among_the_callers_children_and_no_descriptor_stays_open():
    def children_seconds():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    # Each node takes more than the warm process does, before its own clock starts.
    busy = "os.register_at_fork(after_in_child=spin)"
    spin = "import time\ndef spin():\n    while time.process_time() < 0.25: pass"
    descriptors = len(list(Path("/dev/fd").iterdir()))
    before = children_seconds()
    report = launch(Setup.checked(4), Trial(), command=warm_command(f"{spin}\n{busy}"))
    assert children_seconds() - before > 1 + sum(node.cpu_seconds for node in report.nodes)
    assert len(list(Path("/dev/fd").iterdir())) == descriptors


NO_FORK = f"""
def refuse():
    raise OSError({errno.EAGAIN}, "")
os.fork = refuse
"""


@pytest.mark.parametrize(
    ("preamble", "text"),
    [
        ("sys.exit(3)", "the nodes' parent failed: its process ended with status 3"),
        (NO_FORK, f"node 1 failed: its process could not start: {os.strerror(errno.EAGAIN)}"),
        (
            "os.register_at_fork(after_in_child=lambda: os._exit(7))",
            r"node \d failed: its process ended with status 7",
        ),
        (
            "import signal; signal.signal(signal.SIGCHLD, signal.SIG_IGN)\n"
            "os.register_at_fork(after_in_child=lambda: signal.raise_signal(signal.SIGTERM))",
            rf"node \d failed: its process ended on signal {signal.SIGTERM:d}",
        ),
    ],
    ids=["warm process", "fork", "status", "signal"],
)
def test_a_failure_to_start_is_reported_with_its_cause_and_leaves_nothing(tmp_path, preamble, text):
    with pytest.raises(AdkgError, match=text):
        launch(Setup.checked(4), Trial(), out=tmp_path, command=warm_command(preamble))
    assert list(tmp_path.iterdir()) == []
