"""A signal that comes while the event loop is being made."""

import asyncio
import signal

import pytest
import uvloop

from adkg.cli import interrupts
from adkg.cli.signals import run_until_signalled


@pytest.mark.parametrize("number", interrupts.SIGNALS)
def test_it_stops_the_work_between_its_steps(number, monkeypatch):
    steps = []

    async def work():
        try:
            await asyncio.sleep(60)
        finally:
            steps.append("cleaned up")

    def run(main, really=uvloop.run):
        signal.raise_signal(number)
        return really(main)

    monkeypatch.setattr(uvloop, "run", run)
    earlier = signal.signal(number, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            run_until_signalled(work())
        assert signal.getsignal(number) is signal.default_int_handler
    finally:
        signal.signal(number, earlier)
    assert steps == ["cleaned up"]
