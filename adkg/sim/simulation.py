"""A whole ceremony in one process, repeatable from its seed."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from functools import partial
from math import isqrt
from pathlib import Path
from random import Random

from msgspec.structs import replace

from adkg.ceremony.ceremony import Ceremony
from adkg.ceremony.files import StrPath
from adkg.ceremony.method import PEDERSEN
from adkg.ceremony.record import Record
from adkg.crypto import Held
from adkg.errors import UsageError
from adkg.home import storage
from adkg.home.home import Home
from adkg.home.ledger import Ledger
from adkg.protocols.blocks.acss import Checked
from adkg.protocols.dkg import roles
from adkg.protocols.dkg.events import Confirmed, Output
from adkg.protocols.dkg.generation import Secrets
from adkg.protocols.runtime.committee import INTEGERS, LAZY
from adkg.protocols.runtime.events import Entered, Event, Phase
from adkg.protocols.runtime.node import Node
from adkg.protocols.runtime.session import Session
from adkg.sim import out_folder, report
from adkg.sim.actors import Actor, made_up_ceremony
from adkg.sim.adversary import Corruption, MakeAdversary, Seat, corrupt
from adkg.sim.clock import run_virtually
from adkg.sim.conditions import IDEAL, Conditions
from adkg.sim.costs import physical_memory
from adkg.sim.disagreement import disagreement
from adkg.sim.faults import Silent
from adkg.sim.faulty import Faulty
from adkg.sim.host import AroundStep, SimulatedHost
from adkg.sim.makers import class_of
from adkg.sim.mistakes import run_member
from adkg.sim.report import NodeReport, Report, Stalled, Unfinished
from adkg.sim.schedules import MakeSchedule, Schedule, seated
from adkg.sim.setup import ADKG, KeyProtocol, OnPhase, Setup
from adkg.sim.trace import Trace
from adkg.sim.trace_file import tracing
from adkg.sim.trial import Trial, key_protocol

_BYTES_PER_PAIR = 12_000
"""What one member keeps on account of one other, in a run without faults."""


def simulate(
    n: int = 4,
    *,
    t: int | None = None,
    k: int | None = None,
    curve: str = "ristretto255",
    domain: str = INTEGERS,
    faulty: Faulty | None = None,
    schedule: str | MakeSchedule = "random",
    seed: int = 0,
    wan: str | None = None,
    out: StrPath | None = None,
    coin: str = LAZY,
    method: str = PEDERSEN,
    bandwidth: float | None = None,
    pause_ms: float | None = None,
    trace: StrPath | None = None,
    protocol: KeyProtocol | str | None = None,
    allow_more_faults: bool = False,
    dispersal: bool | None = None,
    count: int = 1,
) -> Report:
    """Run a key generation on virtual time. The keys follow from `seed`, so they are test keys."""
    setup = Setup.checked(
        n,
        t=t,
        k=k,
        curve=curve,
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
        seed=seed,
        conditions=Conditions.checked(wan=wan, bandwidth=bandwidth, pause_ms=pause_ms),
        allow_more_faults=allow_more_faults,
    )
    return simulate_key(setup, trial, out=out, trace=trace)


def simulate_key(
    setup: Setup,
    trial: Trial,
    *,
    out: StrPath | None = None,
    trace: StrPath | None = None,
    on_phase: OnPhase | None = None,
    on_checked: Callable[[int], None] | None = None,
    around_step: Callable[[int], AroundStep] | None = None,
) -> Report:
    assert isinstance(trial.subject, KeyProtocol)
    _check_capacity(setup)
    seed = trial.seed or 0
    with (
        tracing(trace, out=out, variant=trial.variant) as traced,
        nullcontext() if out is None else out_folder.filling(out) as folder,
    ):
        ceremony, actors = made_up_ceremony(setup, seed)
        simulation = Simulation(
            ceremony,
            actors,
            trial.adversaries,
            seed,
            protocol=trial.subject,
            on_phase=on_phase,
            on_checked=on_checked,
            around_step=around_step,
        )
        result = simulation.run(trial.schedule or Schedule, trial.conditions, traced)
        if folder:
            simulation.save(folder, result.record)
    return result


def _check_capacity(setup: Setup) -> None:
    n = setup.n
    memory = physical_memory()
    needed = n * n * _BYTES_PER_PAIR
    if needed > memory:
        raise UsageError(
            f"-n {n}: simulating so many members takes about {needed / 2**30:.1f} GiB, and this "
            f"machine has {memory / 2**30:.1f}. Use at most {isqrt(memory // _BYTES_PER_PAIR)}."
        )
    setup.check_room_for_keys(memory - needed)


class Simulation:
    """`actors` are the ceremony's members, and then its guests."""

    def __init__(
        self,
        ceremony: Ceremony,
        actors: Sequence[Actor],
        adversaries: Mapping[int, MakeAdversary],
        seed: int,
        *,
        protocol: KeyProtocol = ADKG,
        on_phase: OnPhase | None = None,
        on_checked: Callable[[int], None] | None = None,
        around_step: Callable[[int], AroundStep] | None = None,
    ) -> None:
        self.ceremony = ceremony
        self._actors = dict(enumerate(actors, 1))
        self._adversaries: dict[int, MakeAdversary] = dict.fromkeys(ceremony.absent, Silent)
        self._adversaries.update(adversaries)
        self._seed = seed
        self._protocol = protocol
        self._on_phase = on_phase
        self._on_checked = on_checked
        self._around_step = around_step
        self._honest = [j for j in range(1, ceremony.n + 1) if j not in self._adversaries]
        self._nodes = {j: NodeReport(j) for j in self._actors}
        self._events: dict[int, list[Event]] = {j: [] for j in self._actors}

    def run(
        self,
        schedule: MakeSchedule = Schedule,
        conditions: Conditions = IDEAL,
        trace: Trace | None = None,
    ) -> Report:
        self._protocol.prepare(self.ceremony.committee)
        try:
            run_virtually(self._run(schedule, conditions, trace))
        except Exception:
            self._require_agreement()  # Our own steps may fail on what such a part has returned.
            raise
        self._require_agreement()
        return self._report()

    def save(self, folder: Path, record: Record) -> None:
        """Leave the homes that real nodes would have left."""
        for j, card in enumerate(self.ceremony.cards, 1):
            home = Home.create_with_identity(folder / f"node-{j}", self._actors[j].identity, None)
            home.new_card(name=card.name, address=card.address)
            if j in self._honest:
                ledger = Ledger(home, self.ceremony)
                with ledger.prepared():
                    ledger.commit(None, self._events[j])
        storage.write(folder / "record.json", record.to_json())

    async def _run(self, kind: MakeSchedule, conditions: Conditions, trace: Trace | None) -> None:
        committee = self.ceremony.committee
        wan = conditions.wan is not None
        random = self._random("schedule")
        schedule = seated(kind, committee.n, committee.t, self._honest, random, wan)
        host = SimulatedHost(schedule, self._adversaries, conditions, trace)
        for j in self._actors:
            if class_of(self._adversaries.get(j)) is not Silent:
                host.open(
                    Session(committee=committee, me=j, program=self._take_part),
                    observe=partial(self._observe, host, j),
                    tamperer=self._corruption(j),
                    around_step=self._around_step(j) if self._around_step else None,
                )
        await host.run([run_member(r, self._seed, self._adversaries) for r in host.runners])
        for runner in host.runners:
            host.conclude(self._nodes[runner.node.me], runner)
        for j in self._adversaries:
            self._nodes[j].status = "faulty"
        self._waits = host.waits_of(
            [j for j, node in self._nodes.items() if node.status == "failed"]
        )

    def _corruption(self, j: int) -> Corruption | None:
        if j not in self._adversaries:
            return None
        actor = self._actors[j]
        seat = Seat(
            committee=self.ceremony.committee,
            me=j,
            faulty=self._adversaries,
            seed=actor.seed or actor.identity,
            random=self._random(f"member {j}"),
            held=(actor.share, actor.identity) if actor.share else None,
        )
        return corrupt(self._adversaries[j], seat)

    async def _take_part(self, node: Node) -> None:
        actor = self._actors[node.me]
        committee = self.ceremony.committee
        # The run erases its copy, and the previous epoch's report keeps the original.
        old_share = actor.share.duplicate() if actor.share else None
        if actor.seed is None:  # A guest has no card.
            await roles.hand_over_and_retire(node, committee, actor.identity, old_share)
        else:
            generate = self._protocol.generate or roles.generate
            secrets = Secrets(identity=actor.identity, seed=actor.seed, old_share=old_share)
            await generate(node, committee, secrets)

    def _observe(self, host: SimulatedHost, j: int, event: Event) -> None:
        self._events[j].append(event)
        if j in self._adversaries:
            if event != Entered(Phase.RETIRED):  # All that a faulty member ever sends is counted.
                host.meter(j).follow(event)
            return
        host.meter(j).follow(event)
        self._nodes[j].observe(event, host.now)
        if isinstance(event, Entered) and self._on_phase:
            self._on_phase(j, event.phase, host.now)
        elif isinstance(event, Checked) and self._on_checked:
            self._on_checked(j)

    def _require_agreement(self) -> None:
        """Of a variant's own parts."""
        if not self._protocol.variant:
            return
        if found := disagreement({j: self._events[j] for j in self._honest}):
            raise Unfinished(
                f"with seed {self._seed}, {found}. It must return the same at all honest members.",
                report.summary(self.ceremony.committee, list(self._nodes.values()), self._seed),
            )

    def _report(self) -> Report:
        ceremony = self.ceremony
        nodes = list(self._nodes.values())
        stuck = [
            f"{'member' if node.index <= ceremony.n else 'guest'} {node.index} in {node.phase}"
            for node in nodes
            if node.status == "failed"
        ]
        if stuck:
            raise Stalled(
                f"the run with seed {self._seed} stalled: no message is left, with "
                f"{report.some_of(stuck)}.",
                report.summary(ceremony.committee, nodes, self._seed),
                self._waits,
            )
        record, keys = report.agreed({j: self._result_of(j) for j in self._honest})
        if ceremony.previous:
            record.verify_descent(ceremony.previous)
        actors = [
            replace(self._actors[j], seed=None, share=self._share_of(j))
            for j in range(1, ceremony.n + 1)
        ]
        return Report(record, nodes, keys, self._seed, actors, self._protocol.variant)

    def _share_of(self, j: int) -> Held | None:
        return next((e.share for e in self._events[j] if isinstance(e, Output)), None)

    def _result_of(self, j: int) -> tuple[Record, Held]:
        events = self._events[j]
        [output] = [event for event in events if isinstance(event, Output)]
        share = output.share
        assert share is not None
        record = Record.of_outcome(self.ceremony.terms, output.outcome)
        record.signatures |= {e.member: e.signature for e in events if isinstance(e, Confirmed)}
        return record, share

    def _random(self, purpose: str) -> Random:
        return Random(f"{self._seed} {purpose}")
