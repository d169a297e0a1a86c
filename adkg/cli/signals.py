"""Running a node until it ends or is told to stop."""

import asyncio
import signal
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

import uvloop

from adkg.cli.interrupts import SIGNALS

T = TypeVar("T")


def run_until_signalled(
    work: Coroutine[Any, Any, T], on_hangup: Callable[[], None] | None = None
) -> T:
    """A signal stops the node between its steps, never within one, and raises KeyboardInterrupt.

    With `on_hangup`, SIGHUP calls that instead, even under nohup.
    """
    earlier = {number: signal.getsignal(number) for number in SIGNALS}
    heeded = [number for number in SIGNALS if earlier[number] != signal.SIG_IGN]
    early: list[int] = []

    async def supervise() -> asyncio.Future[T]:
        running = asyncio.ensure_future(work)
        for number in heeded:
            asyncio.get_running_loop().add_signal_handler(number, running.cancel)
        if on_hangup:
            asyncio.get_running_loop().add_signal_handler(signal.SIGHUP, on_hangup)
        for again in early:
            signal.raise_signal(again)
        await asyncio.wait([running])
        return running

    try:
        # An exception while the loop is being made would leave it unable to close.
        for number in heeded:
            signal.signal(number, lambda caught, _: early.append(caught))
        ended = uvloop.run(supervise())
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
    if ended.cancelled():
        raise KeyboardInterrupt
    return ended.result()
