import copy
from itertools import count
from statistics import fmean

import pytest
from msgspec.structs import replace

from adkg.errors import AdkgError
from experiments.backends import docker, local
from experiments.backends.settings import TimedSettings
from experiments.backends.simulator import Simulator
from experiments.backends.timed import Timed
from experiments.check import verify
from experiments.member import NOT_LINKED
from experiments.results import Cost
from experiments.runs import Run

RUN = Run("adkg", "simulator", "ristretto255", 4, 1, 3, wan="aws")


def timed(step_seconds, run=RUN, **settings):
    """On a processor whose clock says that every step takes the same time."""
    clock = count(step=step_seconds).__next__
    results = Timed(TimedSettings(**settings), clock).run(run)
    verify(run, results)
    return [result.node for result in results]


def test_members_compute_side_by_side_and_each_pays_for_its_own_steps():
    for node in timed(10.0, replace(RUN, n=7, t=2, k=5, wan=None)):
        # It is never idle for long, and never waits for the processor that another is using.
        assert 0.5 * node.cpu_seconds < node.seconds < 1.1 * node.cpu_seconds
        assert node.cpu_seconds % 10 == 0


def test_a_slower_processor_is_the_same_as_longer_steps():
    assert timed(2**-6, slowdown=4) == timed(2**-4) != timed(2**-6)


def test_without_computing_only_the_delays_are_left():
    near, far = timed(0, replace(RUN, wan=None)), timed(0)
    assert {node.cpu_seconds for node in near + far} == {0}
    assert 10 * max(node.seconds for node in near) < min(node.seconds for node in far)


def test_a_narrow_uplink_must_carry_the_bytes_first():
    nodes = timed(0, uplink_mbit=0.008)  # 1,000 bytes a second.
    carrying = fmean(node.bytes_sent for node in nodes) / 1000
    assert 0.5 * carrying < fmean(node.seconds for node in nodes) < 2 * carrying


@pytest.mark.parametrize(("protocol", "k"), [("adkg", 3), ("baseline", 2)])
def test_each_protocol_faces_its_own_adversary(protocol, k):
    run = replace(RUN, protocol=protocol, k=k, fault="bad-share")
    assert [(node.index, node.blamed) for node in timed(0, run)] == [(2, [1]), (3, [1]), (4, [1])]


@pytest.mark.slow
def test_local_processes_run_the_protocol_that_is_named():
    run = replace(RUN, backend="local", protocol="baseline", k=2, fault="silent")
    with local.backend([run], {}, "") as backend:
        results = backend.run(run)
    verify(run, results)
    for result in results:
        assert "agreement" in result.phase_seconds
        assert "sampling" not in result.phase_seconds
        assert sum(Cost.of(result).phase_seconds) == pytest.approx(result.node.seconds, abs=1e-5)


def test_a_local_run_ends_at_its_timeout():
    hasty = local.backend([RUN], {"timeout_seconds": 1e-6}, "")
    with hasty as backend, pytest.raises(AdkgError, match="Raise timeout_seconds"):
        backend.run(replace(RUN, fault="silent"))


def test_containers_get_longer_to_link_up_but_no_second_try_at_anything_else(monkeypatch):
    errors, waits = [NOT_LINKED, NOT_LINKED, "reached the deadline", None], []

    def attempt(self, run, patience):
        waits.append(patience)
        raise AdkgError(errors.pop(0))

    monkeypatch.setattr(docker.Containers, "_attempt", attempt)
    with pytest.raises(AdkgError, match="deadline"):
        docker.Containers([], 1).run(RUN)
    assert waits == [1, 3, 9]


@pytest.fixture(scope="module")
def honest_results():
    return Simulator().run(RUN)


def swap_two_shares(results):
    for result in results:
        result.points[1], result.points[2] = result.points[2], result.points[1]


@pytest.mark.parametrize(
    ("spoil", "complaint"),
    [
        (list.pop, "not of \\[1, 2, 3, 4\\]"),
        (lambda results: setattr(results[1].node, "status", "failed"), "2 did not finish"),
        (lambda results: results[2].points.reverse(), "3 has another key"),
        (lambda results: setattr(results[3], "share_matches", False), "share of member 4"),
        (lambda results: results[0].node.blamed.append(2), "blamed member 2, which is honest"),
        (lambda results: [result.points.pop() for result in results], "there are 3"),
        (swap_two_shares, "not those of a 3-of-4 key"),
    ],
)
def test_an_invalid_key_is_refused(honest_results, spoil, complaint):
    results = copy.deepcopy(honest_results)
    assert verify(RUN, results) == results[0].points[0]
    spoil(results)
    with pytest.raises(AdkgError, match=complaint):
        verify(RUN, results)


def test_a_key_of_a_lower_threshold_is_refused():
    with pytest.raises(AdkgError, match="3-of-4"):
        verify(RUN, Simulator().run(replace(RUN, k=2)))
