"""Simulating the next epoch of a simulated key."""

from collections.abc import Collection, Sequence
from random import Random

from msgspec.structs import replace

from adkg.ceremony.ceremony import Ceremony
from adkg.ceremony.plan import plan
from adkg.errors import UsageError
from adkg.protocols.runtime.committee import LAZY, resolve_thresholds
from adkg.sim.actors import ID_SIZE, Actor
from adkg.sim.conditions import Conditions
from adkg.sim.faulty import Faulty, resolve_faulty
from adkg.sim.report import Report
from adkg.sim.schedules import MakeSchedule, resolve_schedule
from adkg.sim.simulation import Simulation


def refresh(
    previous: Report,
    *,
    faulty: Faulty | None = None,
    absent: Collection[int] = (),
    coin: str = LAZY,
    schedule: str | MakeSchedule = "random",
    seed: int = 0,
    wan: str | None = None,
    dispersal: bool | None = None,
) -> Report:
    """New shares for the same members. Honest ones without a share are absent."""
    old = _actors_of(previous)
    faulty = faulty or {}
    lacking = [j for j, actor in enumerate(old, 1) if not actor.share and j not in faulty]
    random = _random(previous, seed)
    actors = _with_cards(old, {*absent, *lacking, *previous.record.terms.absent}, random)
    cards = [actor.card for actor in actors if actor.card]
    ceremony = plan(cards, refresh=previous.record, coin=coin, dispersal=dispersal)
    simulation = _simulation(_seeded(ceremony, random), actors, old, faulty, {}, seed)
    return simulation.run(resolve_schedule(schedule, wan), Conditions(wan=wan))


def reshare(
    previous: Report,
    members: Sequence[int | None],
    *,
    t: int | None = None,
    k: int | None = None,
    domain: str | None = None,
    sole_successor: bool = False,
    faulty: Faulty | None = None,
    faulty_leavers: Faulty | None = None,
    absent: Collection[int] = (),
    coin: str = LAZY,
    schedule: str | MakeSchedule = "random",
    seed: int = 0,
    wan: str | None = None,
    dispersal: bool | None = None,
) -> Report:
    """The same key for these `members`: each is an old member's number, or None for a newcomer.

    `faulty` and `absent` go by the new numbers, and `faulty_leavers` by the old ones.
    """
    old = _actors_of(previous)
    random = _random(previous, seed)
    t, k = resolve_thresholds(len(members), t, k)
    if strangers := [i for i in members if i is not None and i not in range(1, len(old) + 1)]:
        raise UsageError(f"members: there is no old member {strangers[0]}. Use 1 to {len(old)}.")
    if both := [j for j in absent if j in (faulty or {})]:
        raise UsageError(
            f"faulty: member {both[0]} is absent, and only hands over. Name its old number in "
            "`faulty_leavers`."
        )
    epoch = previous.record.epoch + 1
    actors = [
        Actor.new(f"test-{epoch}.{j}", random) if i is None else old[i - 1]
        for j, i in enumerate(members, 1)
    ]
    actors = _with_cards(actors, absent, random)
    cards = [actor.card for actor in actors if actor.card]
    ceremony = plan(
        cards,
        t=t,
        k=k,
        domain=domain,
        coin=coin,
        reshare=previous.record,
        sole_successor=sole_successor,
        dispersal=dispersal,
    )
    ceremony = _seeded(ceremony, random)
    simulation = _simulation(ceremony, actors, old, faulty or {}, faulty_leavers or {}, seed)
    return simulation.run(resolve_schedule(schedule, wan), Conditions(wan=wan))


def _actors_of(previous: Report) -> list[Actor]:
    if previous.actors is None:
        raise UsageError("only a report from the simulator can be continued in it.")
    return list(previous.actors)


def _random(previous: Report, seed: int) -> Random:
    return Random(f"{seed} after {previous.record.fingerprint}")


def _with_cards(actors: list[Actor], absent: Collection[int], random: Random) -> list[Actor]:
    for j in absent:
        if j not in range(1, len(actors) + 1) or actors[j - 1].card is None:
            raise UsageError(f"absent: {j} is not the new number of an old member. Correct it.")
    return [a if j in absent else a.with_fresh_card(j, random) for j, a in enumerate(actors, 1)]


def _seeded(planned: Ceremony, random: Random) -> Ceremony:
    """The same ceremony, with an id that follows from the seed."""
    terms = replace(planned.terms, id=random.randbytes(ID_SIZE))
    return Ceremony(terms, planned.cards, previous=planned.previous)


def _simulation(
    ceremony: Ceremony,
    actors: list[Actor],
    old: list[Actor],
    faulty: Faulty,
    faulty_leavers: Faulty,
    seed: int,
) -> Simulation:
    assert ceremony.previous is not None
    away = dict.fromkeys(ceremony.absent, "silent")
    adversaries = resolve_faulty({**faulty, **away}, ceremony.n, ceremony.faults)
    numbers = {key: j for j, key in ceremony.committee.participants.items()}
    by_old = {i: numbers[key] for i, key in enumerate(ceremony.previous.identity_keys, 1)}
    for i, kind in resolve_faulty(faulty_leavers, len(old), ceremony.previous.faults).items():
        if by_old[i] <= ceremony.n:
            raise UsageError(f"faulty_leavers: old member {i} stays. Name it in `faulty`.")
        adversaries[by_old[i]] = kind
    if ceremony.operation == "reshare":
        good = [i for i, j in by_old.items() if old[i - 1].share and j not in adversaries]
        needed = ceremony.previous.needed_to_reshare(sole_successor=ceremony.sole_successor)
        if len(good) < needed:
            raise UsageError(
                f"only {len(good)} honest old members hold a share, and it takes "
                f"{needed} to pass the key on. Make fewer of them faulty."
            )
    guests = [replace(old[i - 1], seed=None) for i, j in by_old.items() if j > ceremony.n]
    return Simulation(ceremony, actors + guests, adversaries, seed)
