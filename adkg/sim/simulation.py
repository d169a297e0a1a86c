"""A whole key generation in one process, repeatable from its seed."""

import gc
import os
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from random import Random

from adkg.ceremony.card import Card
from adkg.ceremony.files import StrPath
from adkg.ceremony.key import Key
from adkg.ceremony.plan import Ceremony
from adkg.ceremony.record import Record
from adkg.ceremony.runner import Program, Runner
from adkg.ceremony.terms import Member, Terms
from adkg.crypto import Secret
from adkg.errors import UsageError
from adkg.node import storage
from adkg.node.home import Home
from adkg.node.ledger import Ledger
from adkg.protocols.channel import Channel
from adkg.protocols.committee import INTEGERS, resolve_curve, resolve_domain, resolve_thresholds
from adkg.protocols.events import Confirmed, Entered, Event, Output, Phase
from adkg.protocols.keygen import KeyGeneration
from adkg.sim import report
from adkg.sim.adversary import Adversary, CorruptRunner
from adkg.sim.clock import run_virtually
from adkg.sim.faults import Silent, resolve_faulty
from adkg.sim.network import Network
from adkg.sim.report import NodeReport, Report
from adkg.sim.schedules import SCHEDULES, Lockstep, Schedule
from adkg.sim.wan import check_wan

Progress = Callable[[int, Phase], None]
"""Told of each phase that an honest member enters."""


class Stalled(report.Unfinished):
    """No message or timer is left, and an honest member has not finished."""


def simulate(
    n: int = 4,
    *,
    t: int | None = None,
    k: int | None = None,
    curve: str = "ristretto255",
    domain: str = INTEGERS,
    faulty: Mapping[int, str | type[Adversary]] | None = None,
    schedule: str | type[Schedule] = "random",
    seed: int = 0,
    wan: str | None = None,
    out: StrPath | None = None,
    _progress: Progress | None = None,
) -> Report:
    """Run a key generation on virtual time. The keys follow from `seed`, so they are test keys."""
    t, k = resolve_thresholds(n, t, k)
    curve, adversaries = resolve_curve(curve), resolve_faulty(faulty or {}, n, t)
    domain = resolve_domain(domain, curve)
    kind = SCHEDULES.get(schedule) if isinstance(schedule, str) else schedule
    if kind is None:
        raise UsageError(
            f"--schedule {schedule!r} is not known. Use one of: {', '.join(SCHEDULES)}."
        )
    if not (isinstance(kind, type) and issubclass(kind, Schedule)):
        raise UsageError("schedule must be a schedule's name or a subclass of Schedule.")
    check_wan(wan)
    if wan and kind is Lockstep:
        raise UsageError("--wan has no meaning under lockstep, which counts ticks. Drop one.")
    folder = None if out is None else report.prepare_out(out)

    simulation = Simulation(n, t, k, curve, adversaries, seed, _progress, domain)
    collecting = gc.isenabled()
    gc.disable()  # Each pass would walk all n members' state, which no real node pays for.
    try:
        result = run_virtually(simulation.run(kind, wan is not None))
    finally:
        if collecting:
            gc.enable()
    if folder:
        simulation.save(folder, result.record)
    return result


class Simulation:
    def __init__(
        self,
        n: int,
        t: int,
        k: int,
        curve: str,
        adversaries: Mapping[int, type[Adversary]],
        seed: int,
        progress: Progress | None = None,
        domain: str = INTEGERS,
    ) -> None:
        self._seed, self._adversaries, self._progress = seed, adversaries, progress
        self._members = range(1, n + 1)
        self._honest = [j for j in self._members if j not in adversaries]
        random = self._random("secrets")
        self._identities = {j: Secret.from_bytes(random.randbytes(32)) for j in self._members}
        self._seeds = {j: Secret.from_bytes(random.randbytes(32)) for j in self._members}
        cards = [
            Card._sign(f"test-{j}", f"127.0.0.1:{7000 + j}", self._identities[j], self._seeds[j])
            for j in self._members
        ]
        members = tuple(Member(c.name, c.identity_key, c.encryption_key) for c in cards)
        terms = Terms(
            random.randbytes(16), curve, t, k, "default", members, test=True, domain=domain
        )
        self.ceremony = Ceremony(terms, cards)
        self._nodes = {j: NodeReport(j) for j in self._members}
        self._events: dict[int, list[Event]] = {j: [] for j in self._honest}

    async def run(self, kind: type[Schedule], wan: bool) -> Report:
        started, committee = report.cpu_times(), self.ceremony._committee
        schedule = kind(committee.n, committee.t, self._honest, self._random("schedule"), wan)
        network = self._network = Network(schedule)
        programs: dict[int, Program] = {}
        for j in self._members:
            make: Callable[..., Runner] = Runner
            if corrupt := self._adversaries.get(j):
                if corrupt is Silent:
                    continue
                random = self._random(f"member {j}")
                make = partial(
                    CorruptRunner, corrupt(committee, j, self._adversaries, self._seeds[j], random)
                )
            send, observe = network.sender_for(j), partial(self._observe, j)
            network.runners[j] = make(
                committee, j, send=send, observe=observe, timing=schedule._timing()
            )
            programs[j] = self._generate
        await network.run(programs)

        ended = report.cpu_times()
        for j, runner in network.runners.items():
            node = self._nodes[j]
            node._charge(started, ended, shared_among=len(programs))
            node._conclude(runner.channel)
        for j in self._adversaries:
            self._nodes[j].status = "faulty"
            self._count_traffic(j)
        return self._report()

    def save(self, folder: Path, record: Record) -> None:
        """Leave the homes that real nodes would have left."""
        for j, card in enumerate(self.ceremony.cards, 1):
            home = Home._create(folder / f"node-{j}", self._identities[j], None)
            home.new_card(name=card.name, address=card.address)
            if j in self._events:
                ledger = Ledger(home, self.ceremony)
                with ledger.prepared():
                    ledger.commit(None, self._events[j])
        storage.write(folder / "record.json", record.to_json())

    async def _generate(self, channel: Channel) -> None:
        identity, seed = self._identities[channel.me], self._seeds[channel.me]
        await KeyGeneration(channel, self.ceremony._committee, identity, seed).run()

    def _observe(self, j: int, event: Event) -> None:
        if j in self._adversaries:
            return
        self._events[j].append(event)
        self._nodes[j]._observe(event, self._network._loop.time())
        if isinstance(event, Entered):
            self._count_traffic(j)
            if self._progress:
                self._progress(j, event.phase)

    def _count_traffic(self, j: int) -> None:
        self._nodes[j].bytes_sent = self._network.bytes_sent[j]
        self._nodes[j].frames_sent = self._network.frames_sent[j]

    def _report(self) -> Report:
        nodes, ceremony = list(self._nodes.values()), self.ceremony
        if stuck := [f"member {n.index} in {n.phase}" for n in nodes if n.status == "failed"]:
            raise Stalled(
                f"the run with seed {self._seed} stalled: no message is left, with "
                f"{', '.join(stuck[:8])}{' and more' * (len(stuck) > 8)}.",
                report.summary(
                    ceremony.curve, ceremony.faults, ceremony.threshold, nodes, self._seed
                ),
            )
        keys = {j: self._key_of(j) for j in self._honest}
        return Report(report.agreed_record(keys), nodes, keys, self._seed)

    def _key_of(self, j: int) -> Key:
        events = self._events[j]
        [(outcome, share)] = [
            (e.outcome, e.share) for e in events if isinstance(e, Output) and e.share
        ]
        record = Record._of_outcome(self.ceremony._terms, outcome)
        record._signatures |= {e.member: e.signature for e in events if isinstance(e, Confirmed)}
        return Key(record, j, lambda: share)

    def _random(self, purpose: str) -> Random:
        return Random(f"{self._seed} {purpose}")


def fresh_seed() -> int:
    return int.from_bytes(os.urandom(4))
