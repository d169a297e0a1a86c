"""Signing and presigning with a simulated key. Pools last from one session to the next."""

from collections.abc import Callable, Collection, Mapping
from copy import copy
from dataclasses import dataclass, field
from functools import partial
from random import Random

from msgspec.structs import replace

from adkg.crypto import Presignature, Secret, SharedKey
from adkg.protocols.runtime.events import Event
from adkg.protocols.runtime.session import Session
from adkg.protocols.signing.announcement import Signed
from adkg.protocols.signing.pool import Allocator, Pool
from adkg.protocols.signing.presigned.certificates import certify
from adkg.protocols.signing.presigned.presigning import Presigning, sid_of
from adkg.protocols.signing.signer import Signer
from adkg.schemes import registry
from adkg.schemes.scheme import Request, Signing
from adkg.sim.actors import Actor, secret_from
from adkg.sim.adversary import Adversary, Corruption
from adkg.sim.clock import run_virtually
from adkg.sim.host import SimulatedHost
from adkg.sim.report import NodeReport, Report
from adkg.sim.schedules import Schedule, resolve_schedule, seated

Prepare = Callable[[Signer], Signing]
"""Gives one member's session."""


@dataclass
class MemoryPool:
    """Presignatures are sealed as on disk, so that each session gets its own copy."""

    me: int
    key: SharedKey
    storage: Secret
    certificates: dict[int, bytes] = field(default_factory=dict)
    sealed: dict[bytes, bytes] = field(default_factory=dict)
    spent: dict[bytes, bytes] = field(default_factory=dict)

    def __copy__(self) -> "MemoryPool":
        return MemoryPool(
            self.me,
            self.key,
            self.storage,
            certificates=dict(self.certificates),
            sealed=dict(self.sealed),
            spent=dict(self.spent),
        )

    def certificate(self, member: int) -> bytes | None:
        return self.certificates.get(member)

    def remember(self, member: int, certificate: bytes) -> None:
        self.certificates[member] = certificate

    def survey(self) -> int:
        return len(self.sealed)

    def ids(self) -> list[bytes]:
        return sorted(self.sealed)

    def put(self, presignature: Presignature) -> None:
        if presignature.id not in self.spent:
            self.sealed[presignature.id] = presignature.seal(self.storage, b"")

    def update(self, presignature: Presignature) -> None:
        if presignature.id in self.sealed:
            self.put(presignature)

    def load(self, id: bytes) -> Presignature | None:
        if id not in self.sealed:
            return None
        return Presignature.unseal(id, self.me, self.key, self.storage, b"", self.sealed[id])

    def discard(self, id: bytes) -> None:
        self.sealed.pop(id, None)

    def bind(self, id: bytes, request: bytes, *, is_new: bool = False) -> bool:
        is_first = id not in self.spent and (is_new or id in self.sealed)
        if is_first:
            self.spent[id] = request
        self.discard(id)
        return is_first


@dataclass
class Run:
    """One session at the honest members. If it cannot finish, it ends when no message is left."""

    nodes: dict[int, NodeReport]
    signatures: dict[int, bytes] = field(default_factory=dict)


def presigning(count: int) -> Prepare:
    def prepare(signer: Signer) -> Signing:
        return Signing(
            sid=sid_of(signer, count),
            program=lambda node: Presigning(node, signer, count).run(),
            needed=signer.committee.n - signer.committee.t,
        )

    return prepare


def signing(request: Request, scheme: str | None = None) -> Prepare:
    def prepare(signer: Signer) -> Signing:
        return registry.find(signer.committee.curve, scheme, request).prepare(signer, request)

    return prepare


class Signers:
    """The members who hold a simulated key."""

    def __init__(self, report: Report) -> None:
        self.record = report.record
        self._actors: dict[int, Actor] = dict(enumerate(report.actors or (), 1))
        self._key = self.record.shared_key()
        self._committee = self.record.terms.committee()
        self._runs = 0
        self.pools: dict[int, Pool] = {
            j: MemoryPool(j, self._key, actor.identity) for j, actor in self._actors.items()
        }

    def introduce(self) -> None:
        """Give all members each other's class-group keys, as their first session would have."""
        for j in self._actors:
            certificate = certify(self.signer(j, Random(0)))
            for pool in self.pools.values():
                pool.remember(j, certificate)

    def fork(self) -> "Signers":
        """With copies of the pools, so that one presigning serves many tests of a test key."""
        other = copy(self)
        other.pools = {j: copy(pool) for j, pool in self.pools.items()}
        return other

    def run(
        self,
        *sessions: Prepare,
        faulty: Mapping[int, type[Adversary]] | None = None,
        absent: Collection[int] = (),
        schedule: str | type[Schedule] = "random",
        seed: int = 0,
    ) -> list[Run]:
        """Run these sessions side by side. Each member opens them in an order of its own."""
        self._runs += 1
        corrupt = faulty or {}
        kind = resolve_schedule(schedule, None)
        present = [j for j in self._actors if j not in absent]
        honest = [j for j in present if j not in corrupt]
        runs = [Run({j: NodeReport(j) for j in honest}) for _ in sessions]

        def random(name: str) -> Random:
            return Random(f"{seed} {self._runs} {name}")

        async def main() -> None:
            n, t = self._committee.n, self._committee.t
            host = SimulatedHost(seated(kind, n, t, honest, random("schedule"), False), corrupt)
            opened = []
            for j in present:
                signer = self.signer(j, random(f"secrets {j}"))
                for i in random(f"order {j}").sample(range(len(sessions)), len(sessions)):
                    prepared = sessions[i](signer)
                    committee = replace(self._committee, sid=prepared.sid)
                    tamperer = None
                    if j in corrupt:
                        own = random(f"member {j}")
                        tamperer = Corruption(
                            corrupt[j](committee, j, corrupt, signer.identity, own)
                        )
                    runner = host.open(
                        Session(committee=committee, me=j, program=prepared.program),
                        observe=partial(_observe, host, runs[i], j),
                        tamperer=tamperer,
                    )
                    opened.append((runs[i].nodes.get(j), runner))
            await host.run()
            for node, runner in opened:
                if node:
                    host.conclude(node, runner)

        run_virtually(main())
        return runs

    def signer(self, j: int, random: Random) -> Signer:
        actor = self._actors[j]
        assert isinstance(actor.share, Secret)
        return Signer(
            committee=self._committee,
            me=j,
            public_key=self.record.public_key,
            key=self._key,
            share=actor.share,
            identity=actor.identity,
            pool=self.pools[j],
            allocator=Allocator(),
            fresh_seed=partial(secret_from, random),
            fresh_tag=lambda: self._runs.to_bytes(8) + random.randbytes(24),
        )


def _observe(host: SimulatedHost, run: Run, j: int, event: Event) -> None:
    if node := run.nodes.get(j):
        node.observe(event, host.now)
        if isinstance(event, Signed):
            run.signatures[j] = event.signature
            node.seconds = host.now
