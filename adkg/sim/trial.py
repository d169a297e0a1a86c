"""What is run and what it is put through, checked once for both hosts."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from inspect import iscoroutinefunction
from pathlib import Path
from random import Random
from typing import Self

from adkg.errors import Option, UsageError
from adkg.protocols.program.stages import Program, check_program
from adkg.sim import names
from adkg.sim.adversary import Adversary, MakeAdversary
from adkg.sim.conditions import IDEAL, Conditions
from adkg.sim.faults import Silent
from adkg.sim.faulty import ADVERSARIES, Faulty, resolve_faulty
from adkg.sim.makers import class_of
from adkg.sim.schedules import Lockstep, MakeSchedule, Schedule, resolve_schedule
from adkg.sim.setup import ADKG, KeyProtocol, Setup

Subject = KeyProtocol | Program
"""A key generation, or a program of `adkg.blocks`."""


@dataclass(frozen=True, kw_only=True)
class Trial:
    subject: Subject = ADKG
    adversaries: Mapping[int, MakeAdversary] = field(default_factory=dict)
    schedule: MakeSchedule | None = None
    """None leaves the order of delivery to the host."""
    seed: int | None = None
    conditions: Conditions = IDEAL

    @classmethod
    def checked(
        cls,
        setup: Setup,
        *,
        subject: Subject = ADKG,
        faulty: Faulty | None = None,
        schedule: str | MakeSchedule | None = None,
        seed: int | None = None,
        conditions: Conditions = IDEAL,
        allow_more_faults: bool = False,
    ) -> Self:
        kinds: Mapping[str, type[Adversary]] = ADVERSARIES
        if isinstance(subject, KeyProtocol):
            subject.check(setup)
            kinds = subject.adversaries
        else:
            check_program(subject)
        adversaries = resolve_faulty(
            faulty or {}, setup.n, setup.t, allow_more=allow_more_faults, kinds=kinds
        )
        maker = None if schedule is None else resolve_schedule(schedule, conditions.wan)
        if maker and issubclass(class_of(maker), Lockstep):
            conditions.refuse_under_lockstep()
        return cls(
            subject=subject,
            adversaries=adversaries,
            schedule=maker,
            seed=seed,
            conditions=conditions,
        )

    @property
    def silent(self) -> set[int]:
        """They are never started."""
        return {j for j, maker in self.adversaries.items() if class_of(maker) is Silent}

    @property
    def variant(self) -> str | None:
        return self.subject.variant if isinstance(self.subject, KeyProtocol) else None

    def in_real_time(self) -> Self:
        """Among real processes only a schedule's holds apply, so `random` is no schedule."""
        if self.schedule is None:
            return self
        kind: type[Schedule] = class_of(self.schedule)
        if kind.needs_virtual_time:
            raise UsageError(
                Option("schedule"),
                f" {kind.__name__} takes minutes, or ticks, of virtual time. Among real processes "
                "use random, chaos or your own.",
            )
        return replace(self, schedule=None) if kind is Schedule else self

    def honest(self, n: int) -> list[int]:
        return [j for j in range(1, n + 1) if j not in self.adversaries]

    def random(self, purpose: str) -> Random:
        return Random(None if self.seed is None else f"{self.seed} {purpose}")


def fresh_seed() -> int:
    return int.from_bytes(os.urandom(4))


def key_protocol(protocol: KeyProtocol | str | None) -> KeyProtocol:
    """The `protocol` argument of `simulate` and `local`."""
    subject = subject_named(protocol) if isinstance(protocol, str) else protocol or ADKG
    if not isinstance(subject, KeyProtocol):
        raise UsageError(
            "protocol must be what `adkg.blocks.variant` returns. A program of your own runs with "
            "`adkg.blocks.simulate` or `adkg.blocks.local`."
        )
    return subject


def subject_named(name: str, folder: Path = Path()) -> Subject:
    """What `module:name` stands for. The module is looked for in the folder first."""
    subject = names.load("protocol", name, folder)
    if not (isinstance(subject, KeyProtocol) or iscoroutinefunction(subject)):
        cause = "it is neither an async function nor a `blocks.variant`. Name one"
        raise names.refusal("protocol", name, cause)
    return subject
