"""Seeded runs with random sizes, faults, schedules and curves. A failure names its seed."""

import pytest

from tests.blocks import parts
from tests.blocks.support import checked_everything
from tests.support.checks import checked_run
from tests.sweep.blocks import drawn

pytestmark = pytest.mark.sweep

SEEDS = 25
"""In each test."""


def sweep(batch, check):
    for seed in range(batch * SEEDS, (batch + 1) * SEEDS):
        print(options := drawn(seed))
        check(**options)


@pytest.mark.parametrize("batch", range(60))
def test_every_block(batch):
    sweep(batch, checked_everything)


@pytest.mark.parametrize("batch", range(20))
def test_variants(batch):
    variant = [parts.BROADCAST, parts.AGREEMENT, parts.DEALERS, parts.BOTH][batch % 4]
    sweep(batch, lambda **options: checked_run(protocol=variant, **options))
