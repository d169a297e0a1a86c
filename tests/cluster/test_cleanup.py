"""However `adkg local` ends, it leaves no process and no share behind."""

import json
import os
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from tests.support.commands import COMMAND, environment, finish, heed_ctrl_c, wait_for

pytestmark = pytest.mark.skipif(not Path("/proc/self").exists(), reason="needs Linux's /proc")


def processes_under(folder):
    """The warm process and the live nodes, known by the temporary folder on their command lines."""
    found = []
    for path in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if f"adkg.cluster.process\0{folder}/".encode() in (path / "cmdline").read_bytes():
                found.append(int(path.name))
    return found


def parent_of(pid):
    return int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[1])


@pytest.fixture(params=["starting", "under way"])
def cluster(request, tmp_path):
    """A launcher and its nodes, of which the first is paused so that the run cannot end."""
    with subprocess.Popen(
        [*COMMAND, "local", "--wan", "aws", "--json"],
        env=environment(TMPDIR=str(tmp_path)),
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=heed_ctrl_c,
    ) as launcher:
        try:
            wait_for(lambda: len(processes_under(tmp_path)) == 5)
            nodes = [pid for pid in processes_under(tmp_path) if parent_of(pid) != launcher.pid]
            if request.param == "under way":
                assert "under way" in launcher.stderr.readline()
            os.kill(nodes[0], signal.SIGSTOP)
            yield launcher, nodes
        finally:
            launcher.kill()
            for node in processes_under(tmp_path):
                with suppress(ProcessLookupError):
                    os.kill(node, signal.SIGKILL)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_interrupted_launcher_cleans_up_before_it_exits(cluster, tmp_path, name):
    launcher, _ = cluster
    launcher.send_signal(getattr(signal, name))
    finish(launcher, status=1)
    assert processes_under(tmp_path) == []
    assert list(tmp_path.iterdir()) == []


@pytest.mark.slow
def test_a_killed_launcher_leaves_nothing_though_a_node_is_paused(cluster, tmp_path):
    launcher, _ = cluster
    launcher.kill()
    wait_for(lambda: not processes_under(tmp_path))
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("cluster", ["under way"], indirect=True)
def test_nodes_clean_up_when_the_launcher_and_the_warm_process_are_both_killed(cluster, tmp_path):
    launcher, nodes = cluster
    warm = parent_of(nodes[0])
    launcher.send_signal(signal.SIGSTOP)
    os.kill(nodes[0], signal.SIGCONT)
    os.kill(warm, signal.SIGKILL)
    launcher.kill()
    wait_for(lambda: not processes_under(tmp_path))
    assert list(tmp_path.iterdir()) == []


@pytest.mark.slow
def test_death_of_the_warm_process_ends_the_run_and_is_reported(cluster, tmp_path):
    launcher, nodes = cluster
    os.kill(parent_of(nodes[0]), signal.SIGKILL)
    _, err = finish(launcher, status=1)
    assert "the nodes' parent failed: its process was killed" in err
    assert processes_under(tmp_path) == []
    assert list(tmp_path.iterdir()) == []


def test_death_of_a_node_ends_the_run_and_is_reported(cluster, tmp_path):
    launcher, nodes = cluster
    os.kill(nodes[0], signal.SIGKILL)
    out, err = finish(launcher, status=1)
    assert "its process was killed" in err
    report = json.loads(out)
    assert report["public_key"] is None
    assert "failed" in {node["status"] for node in report["nodes"]}
    assert processes_under(tmp_path) == []
    assert list(tmp_path.iterdir()) == []
