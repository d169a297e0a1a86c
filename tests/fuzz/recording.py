"""An honest ceremony, which the targets take their valid inputs from."""

from functools import cache

from adkg.crypto import CURVES
from adkg.protocols.dkg.events import Output
from adkg.sim.actors import made_up_ceremony
from adkg.sim.schedules import Lockstep
from adkg.sim.setup import Setup
from adkg.sim.simulation import Simulation

ME = 1
LIAR = 4
CURVE_NAMES = tuple(CURVES)


def ignore(*arguments):
    pass


class Recording(Simulation):
    """An honest ceremony of four, and each step that member ME took in it."""

    def __init__(self, curve):
        super().__init__(
            *made_up_ceremony(Setup.checked(4, t=1, k=3, curve=curve), seed=1), {}, seed=1
        )
        self.identities = {j: actor.identity for j, actor in self._actors.items()}
        self.seed = self._actors[ME].seed.reveal()
        self.steps = []
        self.record = self.run(Lockstep).record
        [self.outcome] = [e.outcome for e in self._events[ME] if isinstance(e, Output)]

    async def _take_part(self, node):
        channel = node._channel
        step = channel.step

        async def recorded(arrivals, tick):
            self.steps.append(([(arrival.sender, arrival.frame) for arrival in arrivals], tick))
            return await step(arrivals, tick)

        if node.me == ME:
            channel.step = recorded
        await super()._take_part(node)


recording = cache(Recording)
