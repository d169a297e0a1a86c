"""`adkg serve` for each member of a cluster on this machine, as a process of its own."""

import socket
import subprocess
import sys
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path

from adkg.errors import AdkgError

SERVE_COMMAND = (sys.executable, "-m", "adkg", "serve")

APPROVE_ALL = """\
# For trying things out: it signs whatever any member asks.
[[rule]]
action = "approve"
"""

_LOOK_SECONDS = 0.05
_STOP_SECONDS = 10.0
_START_SECONDS = 300.0


class Services(ExitStack):
    """Each has the policy.toml in its home, by default one that approves all, and logs there."""

    def __init__(self, homes: Mapping[int, Path]) -> None:
        super().__init__()
        self.homes = dict(homes)
        self.processes: dict[int, subprocess.Popen[bytes]] = {}
        self.api_ports = {j: self.reserve_port() for j in homes}
        self.callback(self.stop)

    def reserve_port(self) -> int:
        """Bound but not listening: a service can take it, and the system gives it to no other."""
        holder = self.enter_context(socket.socket())
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        port: int = holder.getsockname()[1]
        return port

    def url(self, member: int) -> str:
        return f"http://127.0.0.1:{self.api_ports[member]}"

    def token_path(self, member: int) -> Path:
        return self.homes[member] / "api.token"

    def log_path(self, member: int) -> Path:
        return self.homes[member] / "service.log"

    def start(self, member: int, *flags: str, command: Sequence[str] = SERVE_COMMAND) -> None:
        home = self.homes[member]
        policy = home / "policy.toml"
        if not policy.exists():
            policy.write_text(APPROVE_ALL)
        usual = [f"--home={home}", f"--policy={policy}", f"--api={self.api_ports[member]}"]
        with self.log_path(member).open("ab") as log:
            self.processes[member] = subprocess.Popen(
                [*command, *usual, *flags], stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )

    def wait_until_healthy(self, members: Iterable[int]) -> None:
        deadline = time.monotonic() + _START_SECONDS
        for member in members:
            while not self._is_healthy(member):
                ended = [j for j, process in self.processes.items() if process.poll()]
                if ended or time.monotonic() > deadline:
                    failed = ended[0] if ended else member
                    last = self.log_path(failed).read_text().strip().rpartition("\n")[2]
                    raise AdkgError(f"the service of member {failed} has not come up: {last}")
                time.sleep(_LOOK_SECONDS)

    def wait(self) -> None:
        """Until every one has ended. To kill some shows how the rest carry on."""
        for process in self.processes.values():
            process.wait()

    def stop(self) -> None:
        for process in self.processes.values():
            process.terminate()
        try:
            with suppress(subprocess.TimeoutExpired):
                for process in self.processes.values():
                    process.wait(_STOP_SECONDS)
        finally:
            for process in self.processes.values():
                process.kill()
                process.wait()

    def _is_healthy(self, member: int) -> bool:
        connection = HTTPConnection("127.0.0.1", self.api_ports[member], timeout=_STOP_SECONDS)
        with closing(connection), suppress(OSError, HTTPException):
            connection.request("GET", "/health")
            return connection.getresponse().status == 200
        return False
