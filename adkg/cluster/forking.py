"""One warm process imports what a node needs, and forks every node of a cluster.

It is a fresh interpreter, since the launcher holds secrets and may have threads. It is sent only
descriptors and process ids, so a node inherits no secret. It starts no thread and no event loop,
which would not survive a fork.

No process id is signalled once it could be another's. The warm process kills only the nodes that it
has not yet waited for, and the launcher kills their common group before it waits for its leader.
"""

import errno
import os
import signal
import socket
import struct
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from enum import IntEnum
from typing import Self

_REQUEST = struct.Struct("ii")
"""What is asked, and about which process."""
_ANSWER = struct.Struct("i")
_DESCRIPTORS_PER_NODE = 3
_STDIN = 0
_STDOUT = 1
_PATIENCE_SECONDS = 10.0


class _Ask(IntEnum):
    FORK = 1
    WAIT = 2
    STOP = 3


class WarmProcessEnded(Exception):
    """It has ended unasked."""


class WarmProcess:
    """The launcher's side. `command` must come to `fork_nodes`."""

    def __init__(self, command: Sequence[str]) -> None:
        self._line, theirs = socket.socketpair()
        self._line.setblocking(True)  # Whatever the application's default timeout is.
        with theirs:
            theirs.setblocking(True)
            self._process = subprocess.Popen(
                command,
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                process_group=0,  # Ctrl-C reaches the launcher alone, which then ends them.
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        self._line.close()

    def fileno(self) -> int:
        """Between calls, it is readable only if the warm process has ended."""
        return self._line.fileno()

    def fork(self, stdin: int, stdout: int, listener: int) -> int:
        """Start a node with copies of these descriptors, and return its process id."""
        return self._ask(_Ask.FORK, 0, [stdin, stdout, listener])

    def wait(self, pid: int) -> int:
        """How a node ended, as in `Popen.returncode`."""
        return self._ask(_Ask.WAIT, pid, [])

    def stop(self) -> int:
        """Kill every node, and return how the warm process ended."""
        if self._process.returncode is None:
            try:
                # It is asked first: only the CPU of nodes that it waits for is counted as ours.
                self._line.settimeout(_PATIENCE_SECONDS)
                with suppress(OSError):
                    self._line.sendall(_REQUEST.pack(_Ask.STOP, 0))
                    while self._line.recv(_ANSWER.size):
                        pass
            finally:
                with suppress(ProcessLookupError, PermissionError):  # macOS, if all have ended.
                    os.killpg(self._process.pid, signal.SIGKILL)
                self._process.wait()
        return self._process.wait()

    def _ask(self, what: _Ask, pid: int, descriptors: list[int]) -> int:
        request = _REQUEST.pack(what, pid)
        answer = b""
        with suppress(ConnectionError):
            if descriptors:
                socket.send_fds(self._line, [request], descriptors)
            else:
                self._line.sendall(request)
            answer = self._line.recv(_ANSWER.size, socket.MSG_WAITALL)
        if not answer:
            raise WarmProcessEnded
        (number,) = _ANSWER.unpack(answer)
        if what is _Ask.FORK and number < 0:
            raise OSError(-number, os.strerror(-number))
        return int(number)


def fork_nodes() -> int | None:
    """The warm process's side. In each node, it returns the descriptor of that node's listener.

    In the warm process it returns None, and only if the launcher is gone. No node is left by then.
    """
    # If the launcher is killed while a node is paused, the system hangs up on the whole group.
    on_hangup = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # Were it ignored, no node could be waited for.
    nodes: set[int] = set()
    with socket.socket(fileno=os.dup(_STDIN)) as line, suppress(ConnectionError):
        while True:
            request, descriptors, _, _ = socket.recv_fds(line, _REQUEST.size, _DESCRIPTORS_PER_NODE)
            if not request:
                break
            what, pid = _REQUEST.unpack(request)
            if what == _Ask.STOP:
                _kill(nodes)
                os._exit(0)
            if what == _Ask.WAIT:
                nodes.remove(pid)
                answer = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
            else:
                answer = _fork()
                if answer == 0:
                    signal.signal(signal.SIGHUP, on_hangup)
                    return _take(*descriptors)
                if answer > 0:
                    nodes.add(answer)
                for descriptor in descriptors:
                    os.close(descriptor)
            line.sendall(_ANSWER.pack(answer))
    _kill(nodes)
    return None


def _fork() -> int:
    """As `os.fork`, but a failure is its error's number, negated."""
    try:
        return os.fork()
    except OSError as error:
        return -(error.errno or errno.EAGAIN)


def _take(stdin: int, stdout: int, listener: int) -> int:
    for descriptor, place in ((stdin, _STDIN), (stdout, _STDOUT)):
        os.dup2(descriptor, place)
        os.close(descriptor)
    os.set_inheritable(listener, False)
    return listener


def _kill(nodes: set[int]) -> None:
    for pid in nodes:
        os.kill(pid, signal.SIGKILL)
    for pid in nodes:
        os.waitpid(pid, 0)
