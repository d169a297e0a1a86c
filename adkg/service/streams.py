"""What the SSH agent and the control port share: a bounded number of stream connections."""

import asyncio
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any, TypeVar

T = TypeVar("T")

Serve = Callable[[asyncio.StreamReader, asyncio.StreamWriter], Coroutine[Any, Any, None]]

LOOK_SECONDS = 0.2


class Connections:
    def __init__(self, serve: Serve, most: int) -> None:
        self._serve = serve
        self._most = most
        self._tasks: set[asyncio.Task[None]] = set()

    def accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if len(self._tasks) >= self._most:
            writer.close()
            return
        task = asyncio.create_task(self._run(reader, writer))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        task.add_done_callback(lambda _: writer.close())

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        if self._tasks:
            await asyncio.wait(self._tasks)

    async def _run(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(EOFError, ConnectionError, TimeoutError):
            await self._serve(reader, writer)


async def until_closed(reader: asyncio.StreamReader, work: Coroutine[Any, Any, T]) -> T:
    """Cancel the work, and raise EOFError, if the client leaves first."""
    task = asyncio.create_task(work)
    try:
        while not task.done():
            await asyncio.wait([task], timeout=LOOK_SECONDS)
            if not task.done() and (reader.at_eof() or reader.exception()):
                raise EOFError
        return task.result()
    finally:
        if task.cancel():
            await asyncio.wait([task])
