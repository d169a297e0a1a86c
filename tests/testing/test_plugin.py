"""The marker, the fixture and the options, in sessions of their own."""

import json

import pytest

import adkg
from adkg import blocks, sim, testing

pytest_plugins = "pytester"


async def draw(node):
    return await node.common_subset("draws", node.random.randbytes(4))


async def passed_on(node, bit):
    node.blame(1, "this variant has run")
    return await node.binary_agreement("inner", bit)


def outcome(nodes):
    return [(node.status, node.seconds, node.bytes_sent, node.blamed) for node in nodes]


@pytest.mark.adkg_scenarios(sizes=7, t=1, schedules="split", faults="crash", seeds=[2])
class TestARunIsThatOfThePlainCall:
    def options(self, seed):
        return {"t": 1, "schedule": "split", "faulty": {seed % 7 + 1: "crash"}, "seed": seed}

    def test_for_a_program(self, adkg_scenario):
        assert isinstance(adkg_scenario, testing.Scenario)
        run = adkg_scenario.simulate(draw, wan="aws")
        plain = blocks.simulate(draw, 7, wan="aws", **self.options(adkg_scenario.seed))
        assert (run.results, outcome(run.nodes)) == (plain.results, outcome(plain.nodes))

    @pytest.mark.parametrize("variant", [None, blocks.variant(binary_agreement=passed_on)])
    def test_for_the_adkg_and_a_variant(self, adkg_scenario, variant):
        report = adkg_scenario.simulate(variant, k=4)
        plain = adkg.simulate(7, k=4, protocol=variant, **self.options(adkg_scenario.seed))
        assert (report.public_key, outcome(report.nodes)) == (
            plain.public_key,
            outcome(plain.nodes),
        )


@pytest.mark.adkg_scenarios(faults="crash", seeds=1)
def test_an_option_replaces_the_scenarios_own(adkg_scenario):
    with pytest.raises(sim.Stalled, match="members 3, 4"):
        adkg_scenario.simulate(draw, faulty={1: "silent", 2: "silent"}, allow_more_faults=True)


@pytest.mark.parametrize("protocol", [None, draw])
@pytest.mark.adkg_scenarios(schedules="lockstep", seeds=1)
def test_local_takes_the_scenario_to_real_processes(adkg_scenario, protocol):
    with pytest.raises(adkg.UsageError, match=r"Lockstep .* Among real processes"):
        adkg_scenario.local(protocol)


@pytest.mark.sweep
@pytest.mark.adkg_scenarios(faults={2: "silent"}, seeds=1)
def test_the_adkg_runs_among_processes(adkg_scenario):
    report = adkg_scenario.local()
    assert list(report.keys) == adkg_scenario.honest == [1, 3, 4]
    assert "handshakes" in report.nodes[0].bytes_by_kind


def passed(pytester, *arguments):
    reports, skipped, failed = pytester.inline_run(*arguments).listoutcomes()
    assert not skipped + failed
    return [report.nodeid.partition("::")[2] for report in reports]


def test_the_options_widen_and_pin_the_seeds(pytester):
    pytester.makepyfile("""
        import pytest
        @pytest.mark.adkg_scenarios(seeds=[7])
        def test_it(adkg_scenario, request):
            assert request.node.name.endswith(f"seed{adkg_scenario.seed}]")
    """)

    def names(*seeds):
        return [f"test_it[n4-random-none-seed{seed}]" for seed in seeds]

    assert passed(pytester, "--strict-markers") == names(7)
    assert passed(pytester, "--adkg-seeds", "2") == names(7, 0, 1)
    assert passed(pytester, "--adkg-seeds=2", "--adkg-seed=0") == names(0)


@pytest.mark.parametrize("count", ["0", "3-5", "100001"])
def test_a_bad_count_of_seeds_is_refused(pytester, count):
    result = pytester.runpytest(f"--adkg-seeds={count}")
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    assert "is not a count of seeds. Give 1 to 100000" in result.stderr.str()


def test_the_nearest_marker_wins_each_argument_and_other_tests_are_left_alone(pytester):
    pytester.makepyfile("""
        import pytest
        pytestmark = pytest.mark.adkg_scenarios(seeds=1, faults="crash")
        @pytest.fixture
        def committee(adkg_scenario):
            return adkg_scenario.n
        @pytest.mark.adkg_scenarios(faults="flood")
        def test_near(adkg_scenario): pass
        def test_far(committee): pass
        def test_plain(): pass
    """)
    assert passed(pytester) == [
        "test_near[n4-random-flood-seed0]",
        "test_far[n4-random-crash-seed0]",
        "test_plain",
    ]


def test_no_case_sees_what_another_left_in_an_instance_or_a_partial(pytester):
    pytester.makepyfile("""
        from functools import partial
        import pytest
        from adkg import sim

        class Spy(sim.Schedule):
            def __init__(self, seen):
                self.seen = seen
            def hold(self, sender, recipient, message):
                self.seen.append(sender)
                return 0

        @pytest.mark.parametrize("again", [1, 2])
        @pytest.mark.adkg_scenarios(schedules=[Spy([]), partial(Spy, seen=[])], seeds=1)
        def test_it(adkg_scenario, again):
            spy = adkg_scenario.schedule
            seen = spy.seen if isinstance(spy, Spy) else spy.keywords["seen"]
            assert not seen
            adkg_scenario.simulate()
            assert seen
    """)
    assert len(passed(pytester)) == 4


@pytest.mark.parametrize(
    ("marker", "argument", "message"),
    [
        ("adkg_scenarios(3)", "adkg_scenario", "*test_it: adkg_scenarios: its arguments go by*"),
        ("adkg_scenarios(seeds=0)", "adkg_scenario", "*test_it: adkg_scenarios: seeds leaves*"),
        ("adkg_scenarios", "", "*test_it: adkg_scenarios: the test would ignore it*"),
        ("filterwarnings('error')", "adkg_scenario", "adkg_scenario needs a marker*"),
    ],
)
def test_a_mistake_gets_its_message_and_no_traceback(pytester, marker, argument, message):
    pytester.makepyfile(f"import pytest\n@pytest.mark.{marker}\ndef test_it({argument}): pass")
    result = pytester.runpytest()
    result.assert_outcomes(errors=1)
    result.stdout.fnmatch_lines([message])
    assert "plugin.py" not in result.stdout.str()
    assert "grid.py" not in result.stdout.str()


def test_a_stall_shows_what_each_member_waits_for_and_leaves_its_trace(pytester):
    pytester.makepyfile("""
        import os
        import pytest

        async def program(node):
            return await node.reliable_broadcast("plan", 4, b"go")

        @pytest.mark.adkg_scenarios(faults="silent", seeds=[3])
        def test_it(adkg_scenario, tmp_path):
            os.chdir(tmp_path)
            adkg_scenario.simulate(program)
    """)
    result = pytester.runpytest("--adkg-trace=stall.json")
    result.stdout.fnmatch_lines(
        ["E * Members 1-3 wait for:", "E * in 'plan': PROPOSE from member 4"], consecutive=True
    )
    assert "adkg/" not in result.stdout.str().partition("FAILURES")[2].partition("to replay")[0]
    assert json.loads((pytester.path / "stall.json").read_text())["traceEvents"]


@pytest.mark.slow
def test_a_session_that_does_not_use_it_is_left_alone(pytester, monkeypatch):
    monkeypatch.delenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD")
    monkeypatch.delenv("PYTEST_PLUGINS")
    pytester.makeconftest("""
        import pytest

        # Pytest does this to an installed plugin's package, perhaps after an `import adkg`.
        pytest.register_assert_rewrite("adkg")

        def pytest_addoption(parser):
            for name in ("seed", "seeds", "schedule", "faults", "scenario", "adkg"):
                parser.addoption(f"--{name}")

        @pytest.fixture
        def scenario(request):
            return request.config.getoption("seed")
    """)
    pytester.makepyfile("""
        import sys
        import pytest

        @pytest.mark.adkg(seeds=3)
        def test_own_names(scenario):
            assert scenario == "mine"

        def test_little_is_loaded():
            loaded = {name for name in sys.modules if name.startswith(("adkg", "msgspec"))}
            assert loaded == {"adkg", "adkg.errors", "adkg.testing", "adkg.testing.plugin"}

        @pytest.mark.parametrize("adkg_scenario", [1])
        def test_fails(adkg_scenario):
            assert not adkg_scenario
    """)
    pytester.makeini("[pytest]\nmarkers = adkg")
    result = pytester.runpytest_subprocess("--seed=mine", "-Werror", "-pno:hypothesispytest")
    result.assert_outcomes(passed=2, failed=1, warnings=0)
    assert "replay" not in result.stdout.str()


def test_it_can_be_turned_off(pytester, monkeypatch):
    monkeypatch.delenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD")
    monkeypatch.delenv("PYTEST_PLUGINS")
    assert pytester.parseconfig("-pno:hypothesispytest").getoption("adkg_seeds") == 0
    config = pytester.parseconfig("-pno:hypothesispytest", "-pno:adkg")
    assert config.getoption("adkg_seeds", "absent") == "absent"
