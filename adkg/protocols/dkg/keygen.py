"""The high-threshold ADKG of Das, Xiang, Kokoris-Kogias and Ren (USENIX Security 2023).

Up to t members may do anything. Every honest member gets a share of the same uniformly random key,
of which k shares are needed, and then erases all else. `_generate` is the paper's Algorithm 1.

A refresh (section H) and a reshare (section K) are the same protocol with another constant term:
zero, which makes the result an update to the old shares, or the old holders' secret. A key set
(section M) is the same protocol with more secrets in each dealing.
"""

from collections.abc import Awaitable, Callable
from functools import partial

from adkg.crypto import Evaluation, Held
from adkg.protocols.blocks import bitmap
from adkg.protocols.blocks.acss import Sharings
from adkg.protocols.blocks.dealer_agreement import DealerAgreement
from adkg.protocols.blocks.dispersed_acss import DispersedSharings
from adkg.protocols.dkg.derivation import Derivation, SetDerivation
from adkg.protocols.dkg.events import Agreed
from adkg.protocols.dkg.generation import Generation, Secrets
from adkg.protocols.dkg.handover import Handovers
from adkg.protocols.dkg.outcome import ENDORSEMENT_SIZE, Outcome, pack_dealers, split_vectors
from adkg.protocols.dkg.sampling import Sampling
from adkg.protocols.runtime.committee import REFRESH, RESHARE, Committee
from adkg.protocols.runtime.events import Entered, Phase
from adkg.protocols.runtime.jobs import Jobs
from adkg.protocols.runtime.node import Node

Agree = Callable[[], Awaitable[list[int]]]
"""Takes part in the agreement on the dealers, and returns them."""


class KeyGeneration(Generation):
    def __init__(self, node: Node, committee: Committee, secrets: Secrets) -> None:
        super().__init__(node, committee, secrets)
        self._refreshed = committee.holders if committee.operation == REFRESH else None
        is_set = committee.batch > 1
        self._jobs = Jobs(node, are_long=is_set)
        self._sampling = Sampling(node, self._party, committee.batch)
        self._derivation = (
            SetDerivation(node, committee) if is_set else Derivation(node, committee.k)
        )

    def _start(self) -> None:
        node = self._node
        committee = self._committee
        handovers = None
        if committee.holders and committee.operation == RESHARE:
            handovers = Handovers(node, committee, committee.holders, self._party)
        sharings = self._open_sharings(handovers)
        node.spawn(self._generate(sharings, self._open_agreement(sharings)))

    def _open_sharings(self, handovers: Handovers | None) -> Sharings:
        kind = DispersedSharings if self._committee.dispersal else Sharings
        return kind(self._node, self._party, handovers)

    def _open_agreement(self, sharings: Sharings) -> Agree:
        return DealerAgreement(self._node, self._committee, self._party, sharings).run

    async def _generate(self, sharings: Sharings, agree: Agree) -> None:
        node = self._node
        party = self._party
        jobs = self._jobs

        # Sharing phase, lines 1 to 4: deal a and b. The set S is the keys of `sharings.shares`.
        node.emit(Entered(Phase.SHARING))
        await sharings.deal()

        # Agreement phase, lines 21 to 24: T is `dealers`. The others are simply left out below,
        # where lines 25 to 28 count their secrets as zero.
        dealers = await agree()
        node.emit(Agreed(dealers))

        # Randomness extraction phase, lines 31 to 38: share out z(j) and its blinder by RANDEX.
        node.emit(Entered(Phase.SAMPLING))
        vectors = sharings.vectors(dealers)
        transcript = await jobs.run("Extracting", partial(party.transcript, dealers, vectors))
        randex = self._sampling.send(transcript, [sharings.shares[d] for d in dealers])
        # Lines 39 to 42: correct errors among the RANDEX that come, which gives z(i).
        evaluation = await self._sampling.receive(transcript)

        # Key derivation phase, lines 51 and 52: send KEY, with proofs of knowledge.
        node.emit(Entered(Phase.DERIVATION))
        prove = partial(party.key_message, dealers, evaluation, vectors)
        claim = await jobs.run("Proving the public shares", prove)
        # From line 53: check the KEY that come against the extracted commitments, until k are
        # valid, and interpolate the public key and the missing public shares.
        find_bad = partial(party.find_bad_keys, transcript)
        await self._derivation.exchange(claim, find_bad, is_slow=jobs.are_long)
        points = await jobs.run("Deriving the keys", partial(party.public_shares, transcript))
        if self._refreshed:
            update = partial(party.refreshed, self._refreshed.points, points)
            points = await jobs.run("Updating the public shares", update)

        # The paper ends with the output. Retirement (section G) is what lets a member stop.
        endorsements = [sharings.payloads[d][-ENDORSEMENT_SIZE:] for d in dealers if d > node.n]
        outcome = Outcome(
            dealers=pack_dealers(dealers, node.n),
            vectors=node.one_copy_of(vectors + b"".join(endorsements)),
            points=b"".join(points),
        )
        share = self._share(evaluation)
        self._retirement.output(outcome, share)
        if share:
            self._retirement.done(randex)

    def _on_falling_behind(self) -> None:
        self._sampling.name_senders()

    async def _share_in(self, outcome: Outcome) -> Held | None:
        vectors, _ = split_vectors(outcome, self._node.n)
        extract = partial(self._party.transcript, bitmap.unpack(outcome.dealers), vectors)
        transcript = await self._jobs.run("Extracting", extract)
        return self._share(await self._sampling.receive(transcript))

    async def _audit(self, points: list[bytes]) -> None:
        self._sampling.audit()
        if not self._derivation.has_untested:
            return
        if self._refreshed:
            update = partial(self._party.update_between, self._refreshed.points, points)
            points = await self._jobs.run("Checking late public shares", update)
        self._derivation.audit(points)

    def _share(self, evaluation: Evaluation) -> Held | None:
        """An update is of no use to a member that lacks the old share."""
        if not self._refreshed:
            return self._party.key_share(evaluation)
        old_share = self._secrets.old_share
        return self._party.key_share(evaluation, old_share) if old_share else None
