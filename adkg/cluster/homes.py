"""Makes and removes a local cluster's homes, several at once, since each waits for the disk."""

import shutil
import socket
import threading
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import TypeVar

from adkg.home.home import Home

T = TypeVar("T")
R = TypeVar("R")

_THREADS = 8


def make_homes(
    folder: Path, sockets: Mapping[int, socket.socket], class_group: str | None
) -> dict[int, Home]:
    """Each member's card has the address to which its socket is bound here."""

    def make(j: int) -> Home:
        sockets[j].bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{sockets[j].getsockname()[1]}"
        name = f"node-{j}"
        return Home.create(
            folder / name, name=name, address=address, passphrase=None, class_group=class_group
        )

    return dict(zip(sockets, _in_threads(make, sockets), strict=True))


def remove_homes(folder: Path) -> None:
    """What this cannot remove is left to whoever removes the folder."""
    _in_threads(partial(shutil.rmtree, ignore_errors=True), list(folder.glob("node-*")))


def _in_threads(work: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """However it ends, no work is still going on, which could bring a removed folder back."""
    # A pool does not wait for a thread whose start was interrupted, so none works until all have.
    may_begin = threading.Event()
    with ThreadPoolExecutor(_THREADS, initializer=may_begin.wait) as pool:
        try:
            results = pool.map(work, items)
            may_begin.set()
            return list(results)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
            may_begin.set()
