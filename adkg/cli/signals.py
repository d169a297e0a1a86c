"""Running a node until it ends or is told to stop."""

import asyncio
import signal
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

import uvloop

T = TypeVar("T")


def run_until_signalled(
    work: Coroutine[Any, Any, T], on_hangup: Callable[[], None] | None = None
) -> T:
    """A signal stops the node between its steps, never within one, and raises KeyboardInterrupt.

    With `on_hangup`, SIGHUP calls that instead, even under nohup.
    """

    async def supervise() -> asyncio.Future[T]:
        running = asyncio.ensure_future(work)
        for name in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(name) != signal.SIG_IGN:
                asyncio.get_running_loop().add_signal_handler(name, running.cancel)
        if on_hangup:
            asyncio.get_running_loop().add_signal_handler(signal.SIGHUP, on_hangup)
        await asyncio.wait([running])
        return running

    ended = uvloop.run(supervise())
    if ended.cancelled():
        raise KeyboardInterrupt
    return ended.result()
