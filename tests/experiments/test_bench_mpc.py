"""The benchmark's cases run, at the smallest size."""

import json

import pytest
from click.testing import CliRunner

from experiments.bench import mpc
from experiments.group import main


@pytest.mark.slow
def test_the_bench_reports_a_figure_like_each_target():
    only = [f"--only={pattern}" for pattern in ("batch_4_1", "batch_4_10", "*[ehnt]_4", "coin_4_*")]
    result = CliRunner().invoke(main, ["bench", "mpc", "--json", "--size=4", "--repeats=1", *only])
    figures = json.loads(result.stdout)["figures"]
    for target in mpc.TARGETS:
        assert target.replace("16_1000", "4_10").replace("64", "4") in figures
    assert figures["coin_4_split_aggregated_coins"] > 0
    assert figures["reshare_same_4_bytes"] > figures["keygen_4_bytes"]
