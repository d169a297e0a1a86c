"""The high-threshold ADKG of Das, Xiang, Kokoris-Kogias and Ren (USENIX Security 2023).

Up to t members may do anything. Every honest member gets a share of the same uniformly random key,
of which k shares are needed, and then erases all else. `_generate` is the paper's Algorithm 1.

A refresh (section H) and a reshare (section K) are the same protocol with another constant term:
zero, which makes the result an update to the old shares, or the old holders' secret.
"""

from collections.abc import Awaitable, Callable
from functools import partial

from adkg.crypto import Evaluation, Secret
from adkg.protocols.blocks import bitmap
from adkg.protocols.blocks.acss import Sharings
from adkg.protocols.blocks.dealer_agreement import DealerAgreement
from adkg.protocols.blocks.dispersed_acss import DispersedSharings
from adkg.protocols.dkg.derivation import Derivation
from adkg.protocols.dkg.events import Agreed
from adkg.protocols.dkg.generation import Generation, Secrets
from adkg.protocols.dkg.handover import Handovers
from adkg.protocols.dkg.outcome import ENDORSEMENT_SIZE, Outcome, pack_dealers, split_vectors
from adkg.protocols.dkg.sampling import Sampling
from adkg.protocols.runtime.committee import REFRESH, RESHARE, Committee
from adkg.protocols.runtime.events import Entered, Phase
from adkg.protocols.runtime.node import Node

Agree = Callable[[], Awaitable[list[int]]]
"""Takes part in the agreement on the dealers, and returns them."""


class KeyGeneration(Generation):
    def __init__(self, node: Node, committee: Committee, secrets: Secrets) -> None:
        super().__init__(node, committee, secrets)
        self._refreshed = committee.holders if committee.operation == REFRESH else None
        self._sampling = Sampling(node, self._party)
        self._derivation = Derivation(node, committee.k)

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

        # Sharing phase, lines 1 to 4: deal a and b. The set S is the keys of `sharings.shares`.
        node.emit(Entered(Phase.SHARING))
        sharings.start()

        # Agreement phase, lines 21 to 24: T is `dealers`. The others are simply left out below,
        # where lines 25 to 28 count their secrets as zero.
        dealers = await agree()
        node.emit(Agreed(dealers))

        # Randomness extraction phase, lines 31 to 38: share out z(j) and its blinder by RANDEX.
        node.emit(Entered(Phase.SAMPLING))
        vectors = sharings.vectors(dealers)
        transcript = party.transcript(dealers, vectors)
        randex = self._sampling.send(transcript, [sharings.shares[d] for d in dealers])
        # Lines 39 to 42: correct errors among the RANDEX that come, which gives z(i).
        evaluation = await self._sampling.receive(transcript)

        # Key derivation phase, lines 51 and 52: send KEY, with proofs of knowledge.
        node.emit(Entered(Phase.DERIVATION))
        claim = party.key_message(dealers, evaluation)
        # From line 53: check the KEY that come against the extracted commitments, until k are
        # valid, and interpolate the public key and the missing public shares.
        await self._derivation.exchange(claim, partial(party.find_bad_keys, transcript))
        points = party.public_shares(transcript)
        if self._refreshed:
            points = party.refreshed(self._refreshed.points, points)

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

    async def _share_in(self, outcome: Outcome) -> Secret | None:
        vectors, _ = split_vectors(outcome, self._node.n)
        transcript = self._party.transcript(bitmap.unpack(outcome.dealers), vectors)
        return self._share(await self._sampling.receive(transcript))

    def _audit(self, points: list[bytes]) -> None:
        self._sampling.audit()
        if self._refreshed:
            points = self._party.update_between(self._refreshed.points, points)
        self._derivation.audit(points)

    def _share(self, evaluation: Evaluation) -> Secret | None:
        """An update is of no use to a member that lacks the old share."""
        if not self._refreshed:
            return self._party.key_share(evaluation)
        old_share = self._secrets.old_share
        return self._party.key_share(evaluation, old_share) if old_share else None
