"""One process per member on this machine, under the launcher of `adkg local`."""

import sys
import tempfile
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path

import msgspec

from adkg.cluster import process
from adkg.cluster.launcher import local
from experiments.backends.host import describe_host
from experiments.backends.settings import LocalSettings, read_settings
from experiments.node import MeasuredNode
from experiments.runs import Backend, MemberResult, Run

_ROOT = Path(__file__).resolve().parents[2]


class LocalNode(MeasuredNode):
    def __init__(self, protocol: str, folder: str, timeout: float, orders: process.Orders) -> None:
        super().__init__(protocol, orders)
        self._results = Path(folder)
        error = f"the run took over {timeout:g} s. Raise timeout_seconds under [local]."
        self._loop.call_later(timeout, self.tell, process.Update(error=error))

    def tell(self, update: process.Update) -> None:
        if update.report and self.ledger.me not in self._orders.faulty:
            (self._results / str(self.ledger.me)).write_bytes(msgspec.json.encode(self.result()))
        super().tell(update)


def be_a_node(protocol: str, folder: str, timeout: float) -> None:
    process.main(partial(LocalNode, protocol, folder, timeout))


class Local:
    def __init__(self, settings: LocalSettings) -> None:
        self._timeout = settings.timeout_seconds

    def hardware(self) -> dict[str, object]:
        return describe_host()

    def run(self, run: Run) -> list[MemberResult]:
        with tempfile.TemporaryDirectory(prefix="adkg-results-") as folder:
            # Not as arguments: a node takes those for folders to remove if the launcher dies.
            program = (
                f"import sys; sys.path.append({str(_ROOT)!r}); from {__name__} import be_a_node; "
                f"be_a_node({run.protocol!r}, {folder!r}, {self._timeout!r})"
            )
            command = [sys.executable, "-P", "-c", program]
            report = local(
                run.n,
                t=run.t,
                k=run.k,
                curve=run.curve,
                faulty=run.faulty,
                wan=run.wan,
                _command=command,
            )
            files = [Path(folder, str(j)) for j in report.keys]
            return [msgspec.json.decode(file.read_bytes(), type=MemberResult) for file in files]


def backend(
    runs: Sequence[Run], settings: dict[str, object], out: str
) -> AbstractContextManager[Backend]:
    return nullcontext(Local(read_settings(LocalSettings, settings)))
