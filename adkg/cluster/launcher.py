"""`adkg local`: makes the homes and the ceremony of a cluster on this machine, and runs it."""

import math
import socket
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

from adkg.ceremony.files import StrPath
from adkg.ceremony.method import PEDERSEN
from adkg.ceremony.plan import plan
from adkg.ceremony.record import Record
from adkg.ceremony.validators import Staking
from adkg.cluster import parcels
from adkg.cluster.forking import WarmProcess
from adkg.cluster.homes import make_homes, remove_homes
from adkg.cluster.lines import Orders
from adkg.cluster.processes import NODE_COMMAND, Processes
from adkg.crypto import Held
from adkg.errors import UsageError
from adkg.home import results, storage
from adkg.home.home import Home
from adkg.net.descriptors import allow_open_files
from adkg.protocols.runtime.committee import INTEGERS, LAZY
from adkg.sim import out_folder, report
from adkg.sim.conditions import Conditions
from adkg.sim.costs import physical_memory
from adkg.sim.faulty import Faulty
from adkg.sim.outputs import Outputs
from adkg.sim.report import Report
from adkg.sim.schedules import MakeSchedule
from adkg.sim.setup import ADKG, KeyProtocol, OnPhase, Setup
from adkg.sim.trace_file import tracing
from adkg.sim.trial import Trial, fresh_seed, key_protocol

_BYTES_PER_NODE = 40 << 20

_DEFAULT_CURVE = "ristretto255"


def local(
    n: int = 4,
    *,
    t: int | None = None,
    k: int | None = None,
    curve: str = _DEFAULT_CURVE,
    domain: str = INTEGERS,
    faulty: Faulty | None = None,
    wan: str | None = None,
    out: StrPath | None = None,
    coin: str = LAZY,
    method: str = PEDERSEN,
    bandwidth: float | None = None,
    pause_ms: float | None = None,
    trace: StrPath | None = None,
    schedule: str | MakeSchedule | None = None,
    protocol: KeyProtocol | str | None = None,
    dispersal: bool | None = None,
    count: int | None = None,
    validators: int | None = None,
    **staking: Unpack[Staking],
) -> Report:
    """Run a key generation among n processes on this machine, over encrypted TCP.

    By default it makes one key on ristretto255. `validators` and their terms are as in `plan`.
    """
    if unknown := staking.keys() - Staking.__annotations__.keys():
        raise TypeError(f"local() got an unexpected keyword argument {min(unknown)!r}")
    setup = Setup.with_staking(
        n,
        validators,
        staking,
        t=t,
        k=k,
        curve=None if curve == _DEFAULT_CURVE else curve,
        domain=domain,
        coin=coin,
        method=method,
        dispersal=dispersal,
        count=count,
    )
    trial = Trial.checked(
        setup,
        subject=key_protocol(protocol),
        faulty=faulty,
        schedule=schedule,
        conditions=Conditions.checked(wan=wan, bandwidth=bandwidth, pause_ms=pause_ms),
    )
    return launch(setup, trial, out=out, trace=trace)


def launch(
    setup: Setup,
    trial: Trial,
    *,
    out: StrPath | None = None,
    trace: StrPath | None = None,
    on_phase: OnPhase | None = None,
    timeout: float = math.inf,
    command: Sequence[str] = NODE_COMMAND,
) -> Report:
    """A key generation. `command` runs once, and must end in `process.main`."""
    with _cluster(setup, trial, out, trace, on_phase, timeout, command) as (folder, processes):
        homes = {j: Home(folder / f"node-{j}") for j in trial.honest(setup.n)}
        record, keys = report.agreed({j: _result_in(home) for j, home in homes.items()})
        storage.write(folder / "record.json", record.to_json())
        return Report(record, list(processes.nodes.values()), keys, variant=trial.variant)


def launch_program(
    setup: Setup,
    trial: Trial,
    *,
    trace: StrPath | None = None,
    on_phase: OnPhase | None = None,
    timeout: float = math.inf,
) -> Outputs[Any]:
    with _cluster(setup, trial, None, trace, on_phase, timeout, NODE_COMMAND) as (_, processes):
        results = dict(sorted(processes.results.items()))
        return Outputs(results, list(processes.nodes.values()), list(processes.setups.values()))


@contextmanager
def _cluster(
    setup: Setup,
    trial: Trial,
    out: StrPath | None,
    trace: StrPath | None,
    on_phase: OnPhase | None,
    timeout: float,
    command: Sequence[str],
) -> Iterator[tuple[Path, Processes]]:
    """The folder and the processes of a cluster that has run to its end."""
    parcels.stop_if_loading()
    trial = trial.in_real_time()
    _check_capacity(setup)
    if trial.schedule and trial.seed is None:  # Every member's schedule must start alike.
        trial = replace(trial, seed=fresh_seed())
    parcel = parcels.pack(trial, "the protocol, an adversary or the schedule")
    may_stall = bool(parcel.sources or trial.schedule or trial.subject != ADKG)

    with ExitStack() as stack:
        traced = stack.enter_context(tracing(trace, out=out, variant=trial.variant))
        if out is None:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="adkg-")))
            stack.callback(remove_homes, folder)
        else:
            folder = stack.enter_context(out_folder.filling(out, other_names=("ceremony.toml",)))
        # It does its imports while the homes are being made.
        warm = stack.enter_context(WarmProcess([*command, str(folder)]))
        # The ports are bound here, so none can be lost to a race. A silent member's never listens.
        sockets = {j: stack.enter_context(socket.socket()) for j in range(1, setup.n + 1)}
        homes = make_homes(folder, sockets, setup.class_group)
        ceremony = plan(
            [home.card() for home in homes.values()],
            t=setup.t,
            k=setup.k,
            curve=setup.curve,
            domain=setup.domain,
            coin=setup.coin,
            method=setup.method,
            dispersal=setup.dispersal,
            count=setup.count,
            validators=setup.count if setup.validators else None,
            **(setup.validators.staking() if setup.validators else {}),
        )
        storage.write(folder / "ceremony.toml", ceremony.to_toml())

        with Processes(ceremony.committee, trial, warm, on_phase, traced) as processes:
            for j in sorted(homes.keys() - trial.silent):
                orders = Orders(
                    home=str(homes[j].path),
                    ceremony=str(folder / "ceremony.toml"),
                    trial=parcel,
                    is_traced=traced is not None,
                    tells_of_rest=may_stall,
                )
                processes.start(j, sockets[j], orders)
            processes.run(timeout)
        yield folder, processes


def _result_in(home: Home) -> tuple[Record, Held]:
    """It outlives the home, which may be about to go."""
    return home.record(), results.unseal(home, home.epoch_folder(None))


def _check_capacity(setup: Setup) -> None:
    n = setup.n
    memory = physical_memory()
    if n * _BYTES_PER_NODE > memory:
        raise UsageError(
            f"-n {n}: each node is a process of about {_BYTES_PER_NODE >> 20} MiB, and this "
            f"machine has room for {memory // _BYTES_PER_NODE}. Use fewer, or `adkg simulate`."
        )
    setup.check_room_for_keys(memory - n * _BYTES_PER_NODE)
    allow_open_files(n)
