"""A simulated beacon, whose key follows from a seed."""

from types import SimpleNamespace

from msgspec.structs import replace

from adkg.ceremony.beacon import Beacon
from adkg.ceremony.ceremony import Ceremony
from adkg.service.beacon import Chain
from adkg.sim.actors import made_up_ceremony
from adkg.sim.conditions import Conditions
from adkg.sim.schedules import Schedule
from adkg.sim.setup import Setup
from adkg.sim.simulation import Simulation

HOURLY = Beacon(period=3600, genesis_time=1_700_000_000, seed=bytes(range(32)))


def simulated_beacon(out=None, beacon=HOURLY):
    """The report of four members. Their homes are saved in `out`, if it is given."""
    planned, actors = made_up_ceremony(Setup.checked(4, curve="bls12-381-g2"), 0)
    ceremony = Ceremony(replace(planned.terms, use=beacon), planned.cards)
    simulation = Simulation(ceremony, actors, {}, 0)
    report = simulation.run(Schedule, Conditions())
    if out:
        simulation.save(out, report.record)
    return report


def chain_of(record, rounds, name="default", now=0):
    """One that signs nothing."""
    key = SimpleNamespace(name=name, record=record)
    return Chain(SimpleNamespace(clock=lambda: now), key, rounds)
