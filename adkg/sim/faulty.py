"""The `faulty` argument of every run: who misbehaves, and how."""

from collections.abc import Mapping
from copy import copy

from adkg.errors import Option, UsageError
from adkg.sim.adversary import Adversary, MakeAdversary
from adkg.sim.dispersal_faults import DISPERSAL_FAULTS
from adkg.sim.faults import FAULTS
from adkg.sim.makers import class_of, warn_if_no_hook

Faulty = Mapping[int, str | MakeAdversary]

ADVERSARIES = FAULTS | DISPERSAL_FAULTS
"""Every kind that has a name."""


def resolve_faulty(
    faulty: Faulty,
    n: int,
    t: int,
    *,
    allow_more: bool = False,
    kinds: Mapping[str, type[Adversary]] = ADVERSARIES,
) -> dict[int, MakeAdversary]:
    """What makes each faulty member's adversary, if all exist and there are at most t."""
    if not isinstance(faulty, Mapping):
        raise UsageError('faulty must map members to faults, as in faulty={4: "silent"}.')
    makers: dict[int, MakeAdversary] = {}
    for member, kind in faulty.items():
        maker = resolve_fault(member, kind, kinds)
        if member not in range(1, n + 1):
            raise UsageError(
                Option("fault"), f": there is no member {member}. Choose from 1 to {n}."
            )
        # An instance has one seat. Its further members get copies, which share its containers.
        is_taken = isinstance(maker, Adversary) and any(maker is m for m in makers.values())
        makers[member] = copy(maker) if is_taken else maker
    if len(faulty) == n:
        raise UsageError(Option("fault"), f": all {n} members are faulty. Leave one honest.")
    if len(faulty) > t and not allow_more:
        raise UsageError(
            Option("fault"),
            f": {len(faulty)} members are faulty, but n = {n} with t = {t} tolerates at "
            f"most {t}. Name fewer, or use -n {3 * len(faulty) + 1} -t {len(faulty)}. To see "
            "what breaks, the simulator has ",
            Option("allow_more_faults"),
            ".",
        )
    return makers


def resolve_fault(
    member: int, kind: str | MakeAdversary, kinds: Mapping[str, type[Adversary]] = ADVERSARIES
) -> MakeAdversary:
    if isinstance(kind, str) and kind not in kinds:
        raise UsageError(
            Option("fault"), f": {kind!r} is not a kind. Choose from: {', '.join(kinds)}."
        )
    maker = kinds[kind] if isinstance(kind, str) else kind
    if not issubclass(class_of(maker), Adversary):
        raise UsageError(
            f"faulty[{member}] must be a kind's name or a subclass of Adversary, or an "
            "instance or a partial of one."
        )
    warn_if_no_hook(maker, Adversary, "send, receive, start and on_block")
    return maker
