"""The steps of a computation: sharing inputs, sampling polynomials and opening (section 6).

Every member takes the same steps in the same order. Each runs in a namespace of its own, and goes
on serving slower members until the whole computation ends.
"""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from adkg.crypto import Opening, Party, Secret, Vector, digest
from adkg.errors import UsageError
from adkg.protocols.blocks import bitmap
from adkg.protocols.blocks.acss import Sharings
from adkg.protocols.blocks.dealer_agreement import DealerAgreement
from adkg.protocols.dkg.retirement import Retired
from adkg.protocols.dkg.sampling import Sampling
from adkg.protocols.mpc import costs
from adkg.protocols.mpc.opening import Reveal
from adkg.protocols.runtime.committee import INPUT, INTEGERS, SAMPLE, Committee
from adkg.protocols.runtime.events import Entered, Phase
from adkg.protocols.runtime.message import MAX_SCOPES
from adkg.protocols.runtime.node import Node
from adkg.protocols.runtime.shape import Began

MAX_STEPS = MAX_SCOPES - 1


class _Step(NamedTuple):
    """A step whose namespace is named, and has no block yet."""

    node: Node
    committee: Committee
    party: Party


def computing(committee: Committee) -> Committee:
    """The same members, in a computation and not in the ceremony that their file plans."""
    sid = digest("computation", committee.sid)
    return replace(committee, sid=sid, domain=INTEGERS, dispersal=False)


async def share_values(node: Node, party: Party, dealer: int, values: Sequence[bytes]) -> Vector:
    """One complete secret sharing. Only the dealer gives values."""
    sharings = Sharings(node, party)
    sharings.start(values, only=dealer)
    share = await sharings.completed.until(lambda: sharings.shares.get(dealer))
    return Vector.dealt(party, sharings.dealings[dealer], share)


class Computation:
    """One member's side. All its steps together may send `budget` bytes to each other member."""

    def __init__(
        self,
        node: Node,
        committee: Committee,
        seed: Secret,
        budget: int,
        salt: Secret | None = None,
    ) -> None:
        self._node = node
        self._committee = committee
        self._seed = seed
        self._salt = salt
        self._budget = budget
        self._is_over = False
        self._steps = 0
        self._spent = costs.of_message()  # For RETIRED.
        self._parties: list[Party] = []
        self._samplings: list[Sampling] = []
        self._finished: set[int] = set()
        self._changed = node.signal()
        node.on(Retired, self._on_retired, count=1)

    async def input(self, owner: int, count: int, values: Sequence[bytes]) -> Vector:
        """One member's values. No agreement is needed, but a faulty owner can keep all waiting."""
        step = self._next_dealing_step(INPUT, batch=count)
        node = self._begin(step, self._cost_of_sharings(step))
        return await share_values(node, step.party, owner, values)

    async def inputs(self, values: Sequence[bytes]) -> dict[int, Vector]:
        """The values of an agreed set of at least n - t members."""
        step = self._next_dealing_step(INPUT, batch=len(values))
        node = self._begin(step, self._cost_of_sharings(step) + costs.of_agreement(step.committee))
        sharings = Sharings(node, step.party)
        agreement = DealerAgreement(node, step.committee, step.party, sharings)
        sharings.start(values)
        return {
            dealer: Vector.dealt(step.party, sharings.dealings[dealer], sharings.shares[dealer])
            for dealer in await agreement.run()
        }

    async def sample(self, degree: int, count: int, *, double: bool = False) -> list[Vector]:
        """Random polynomials, as for a key. If `double`, first their secrets at degree t."""
        step = self._next_dealing_step(SAMPLE, degree=degree, batch=count)
        _, committee, party = step
        cost = self._cost_of_sharings(step) + costs.of_agreement(committee)
        node = self._begin(step, cost + costs.of_randex(committee))
        sharings = Sharings(node, party)
        agreement = DealerAgreement(node, committee, party, sharings)
        sampling = Sampling(node, party, polynomials=count)
        sharings.start()
        dealers = await agreement.run()
        vectors = sharings.vectors(dealers)
        transcript = party.transcript(dealers, vectors)
        # A restored home has the same keys and sid, but other dealings. It must not reuse a pad.
        pads_sid = digest("randex-pads", node.sid, bitmap.pack(dealers, node.n), vectors)
        sampling.encrypt_as(self._new_party(replace(committee, sid=pads_sid), self._salt))
        self._samplings.append(sampling)
        shares = [sharings.shares[dealer] for dealer in dealers]
        sampling.send(transcript, shares)
        low = [Vector.constants(party, transcript, shares)] if double else []
        return [*low, Vector.sampled(party, transcript, await sampling.receive(transcript))]

    async def open(self, r: Vector, factors: tuple[Vector, Vector] | None = None) -> list[bytes]:
        """The values of r, or of x * y + r."""
        # Without the salt, the commitments fix the whole message, as they do its pads.
        step = self._next_step(self._committee, "open", salt=None)
        opening = Opening(step.party, r, factors)
        node = self._begin(step, costs.of_message(opening.size))
        return await Reveal(node, opening, r.degree).run()

    async def end(self) -> None:
        """This member takes no further step."""
        self._is_over = True
        self._changed.notify()

    async def serve(self) -> None:
        """Return when this member and every other has ended, which may be never."""
        await self._changed.until(lambda: self._is_over)
        for sampling in self._samplings:
            sampling.audit()
        self._node.emit(Entered(Phase.RETIRED))
        self._node.send_all(Retired())
        await self._changed.until(lambda: len(self._finished) == self._node.n)

    def erase(self) -> None:
        for party in self._parties:
            party.erase()
        self._seed.erase()
        if self._salt:
            self._salt.erase()

    def _next_dealing_step(self, operation: str, batch: int, degree: int = 0) -> _Step:
        k = max(degree, self._committee.t) + 1
        committee = replace(self._committee, k=k, operation=operation, batch=batch)
        return self._next_step(committee, operation, k, batch, salt=self._salt)

    def _next_step(
        self, committee: Committee, *description: str | int, salt: Secret | None
    ) -> _Step:
        if self._steps == MAX_STEPS:
            raise UsageError(
                f"a computation has at most {MAX_STEPS} steps. Use longer vectors, and fewer."
            )
        self._steps += 1
        node = self._node.child(self._steps, *description)
        committee = replace(committee, sid=node.sid)
        return _Step(node, committee, self._new_party(committee, salt))

    def _new_party(self, committee: Committee, salt: Secret | None) -> Party:
        party = committee.party(self._node.me, self._seed, salt)
        self._parties.append(party)
        return party

    def _cost_of_sharings(self, step: _Step) -> int:
        largest = max(step.party.dealing_size(dealer) for dealer in step.node.members)
        return costs.of_sharings(step.committee, largest)

    def _begin(self, step: _Step, cost: int) -> Node:
        """Refuse a step that does not fit: at every member alike, and before any block opens."""
        total = self._spent + cost
        if total > self._budget:
            raise UsageError(
                f"step {self._steps} could bring the traffic to {total} bytes per member, and the "
                f"budget is {self._budget}. Give all a larger `budget`."
            )
        self._spent = total
        self._node.emit(Began(step.node.path, committee=step.committee))
        return step.node

    def _on_retired(self, sender: int, _: Retired) -> None:
        self._finished.add(sender)
        self._changed.notify()
