"""An instrumented run, which says where a node's CPU and bytes go.

    python -m experiments.bench.probe simulate|local N CURVE

prints the mean over nodes as JSON. The probes cost time themselves, so totals come from plain runs.
"""

import json
import os
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterable
from inspect import isbuiltin
from pathlib import Path
from typing import Any

from adkg import crypto
from adkg.cluster import process
from adkg.cluster.launcher import launch
from adkg.protocols.dkg import roles
from adkg.protocols.dkg.generation import Secrets
from adkg.protocols.runtime.committee import Committee
from adkg.protocols.runtime.node import Node
from adkg.sim import messages as m
from adkg.sim.actors import made_up_ceremony
from adkg.sim.schedules import Schedule
from adkg.sim.setup import KeyProtocol, Setup
from adkg.sim.simulation import Simulation
from adkg.sim.trial import Trial

PHASES = ("dealings", "their votes", "agreement", "sampling", "derivation", "closing")

_FOLDER_VARIABLE = "ADKG_PROBE_FOLDER"
_ARRAY_HEADER_SIZE = 1


class RustClock:
    """Adds up the thread's CPU time within the extension, by wrapping every call into it.

    It stays in place until the process ends, and misses the modules that are imported after it.
    """

    def __init__(self) -> None:
        self.nanoseconds = 0
        self._overhead = min(-time.thread_time_ns() + time.thread_time_ns() for _ in range(1000))
        for name in crypto.__all__:
            export = getattr(crypto, name)
            if isinstance(export, type):
                self._time_methods(export)
            # These two are the only classes whose constructors compute anything in a ceremony.
            if isbuiltin(export) or export in (crypto.Party, crypto.Handshake):
                self._time_calls(name, export)

    def _time_methods(self, kind: type) -> None:
        for name, method in list(vars(kind).items()):
            if callable(method) and not name.startswith("_"):
                timed = self._timed(method)
                is_static = isinstance(method, staticmethod)
                setattr(kind, name, staticmethod(timed) if is_static else timed)

    def _time_calls(self, name: str, function: Callable[..., Any]) -> None:
        for place, module in sys.modules.items():
            is_caller = place.startswith("adkg.") and not place.startswith("adkg.crypto")
            if is_caller and vars(module).get(name) is function:
                setattr(module, name, self._timed(function))

    def _timed(self, function: Callable[..., Any]) -> Callable[..., Any]:
        clock = time.thread_time_ns

        def call(*arguments: Any, **options: Any) -> Any:
            started = clock()
            try:
                return function(*arguments, **options)
            finally:
                self.nanoseconds += clock() - started - self._overhead

        return call


def _phase_of(message: m.Message) -> str:
    match message:
        case m.Vote() | m.Coin() | m.Message(topic=m.PROPOSALS):
            return "agreement"
        case m.Echo() | m.Ready() | m.Spell():
            return "their votes"
        case m.Propose() | m.Need() | m.Yours() | m.Mine() | m.Complain() | m.Help():
            return "dealings"
        case m.Piece() | m.Gather() | m.Fragment() | m.Denounce():
            return "dealings"
        case m.Randex():
            return "sampling"
        case m.Key():
            return "derivation"
    return "closing"


def _totals(frames: Iterable[bytes], rust_ns: int) -> Counter[str]:
    """The time in Rust, and the bytes of each phase's messages without their frames."""
    totals = Counter({"rust_ns": rust_ns})
    for frame, copies in Counter(frames).items():
        for message in m.decode(frame):
            size = len(m.encode([message])) - _ARRAY_HEADER_SIZE
            totals[_phase_of(message)] += copies * size
    return totals


class _NodeProbe:
    """Leaves one real node's totals in a file, for the process that launched it."""

    def __init__(self) -> None:
        self._rust = RustClock()
        self._frames: list[bytes] = []

    def sent(self, frame: bytes) -> None:
        self._frames.append(frame)

    def measured(self) -> None:
        file = Path(os.environ[_FOLDER_VARIABLE], str(os.getpid()))
        file.write_text(json.dumps(_totals(self._frames, self._rust.nanoseconds)))


def _probe_local(setup: Setup) -> Counter[str]:
    totals = Counter[str]()
    with tempfile.TemporaryDirectory() as folder:
        os.environ[_FOLDER_VARIABLE] = folder
        command = [sys.executable, "-m", "experiments.bench.probe", "node"]
        launch(setup, Trial(), command=command)
        for file in Path(folder).iterdir():
            totals.update(json.loads(file.read_text()))
    return totals


def _probe_simulation(setup: Setup) -> Counter[str]:
    # Making the identities before, and checking the result after, are no part of a node's cost.
    ceremony, actors = made_up_ceremony(setup, seed=0)
    rust = RustClock()
    rust_ns_at_ends: list[int] = []
    frames: list[bytes] = []

    class Recording(Schedule):
        def route_frame(
            self, sender: int, recipient: int, frame: bytes
        ) -> Iterable[tuple[int | None, bytes]]:
            frames.append(frame)
            return super().route_frame(sender, recipient, frame)

    async def generate(node: Node, committee: Committee, secrets: Secrets) -> None:
        await roles.generate(node, committee, secrets)
        rust_ns_at_ends.append(rust.nanoseconds)

    Simulation(ceremony, actors, {}, seed=0, protocol=KeyProtocol(generate=generate)).run(Recording)
    return _totals(frames, rust_ns_at_ends[-1])


def main(mode: str, *arguments: str) -> None:
    if mode == "node":
        process.main(_NodeProbe())
        return
    n, curve = arguments
    setup = Setup.checked(int(n), curve=curve)
    totals = _probe_simulation(setup) if mode == "simulate" else _probe_local(setup)
    print(json.dumps({name: total / setup.n for name, total in totals.items()}))


if __name__ == "__main__":
    main(*sys.argv[1:])
