"""The high-threshold ADKG of Das, Xiang, Kokoris-Kogias and Ren (USENIX Security 2023).

Up to t members may do anything. Every honest member gets a share of the same uniformly random key,
of which k shares are needed, and then erases all else.
"""

from adkg.crypto import Party, Secret
from adkg.protocols import bitmap
from adkg.protocols.acss import Sharings
from adkg.protocols.channel import Channel
from adkg.protocols.committee import Committee
from adkg.protocols.derivation import Derivation
from adkg.protocols.events import Agreed, Entered, Phase
from adkg.protocols.messages import Outcome
from adkg.protocols.mvba import DealerAgreement
from adkg.protocols.retirement import Retirement, points_of
from adkg.protocols.sampling import Sampling


def party_for(committee: Committee, me: int, seed: Secret) -> Party:
    curve, sid, keys = committee.curve, committee.sid, committee.encryption_keys
    return Party(curve, sid, committee.t, committee.k, me, seed, keys, committee.domain)


class KeyGeneration:
    """One member's run. `seed` is the secret behind its card's one-use key, and is erased here."""

    def __init__(self, channel: Channel, committee: Committee, identity: Secret, seed: Secret):
        if seed.encryption_key() != committee.encryption_keys[channel.me - 1]:
            raise ValueError(
                "this is not the seed of the member's card"
            )  # It would blame everyone.
        self._channel, self._committee, self._seed = channel, committee, seed
        self._party = party_for(committee, channel.me, seed)
        self._sampling = Sampling(channel, self._party)
        self._derivation = Derivation(channel, self._party, committee.k)
        self._retirement = Retirement(channel, committee, identity)

    async def run(self, *, vote: bool = True, stored: Outcome | None = None) -> None:
        """Return when every member has retired, which may be never.

        A member that no longer knows what it sent must not `vote` again. It can still catch up,
        or, if its share of the outcome is `stored` already, retire.
        """
        channel, retirement = self._channel, self._retirement
        try:
            if vote:
                sharings = Sharings(channel, self._party)
                channel.spawn(
                    self._generate(sharings, DealerAgreement(channel, self._party, sharings))
                )
            elif stored:
                retirement.recall(stored)
            channel.spawn(self._catch_up())
            outcome = await retirement.may_retire()
            self._sampling.audit()
            self._derivation.audit(points_of(outcome, self._committee.curve))
            retirement.retire()
            self._seed.erase()
        finally:
            self._party.erase()
        await retirement.all_departed()

    async def _generate(self, sharings: Sharings, agreement: DealerAgreement) -> None:
        channel, party = self._channel, self._party

        channel.emit(Entered(Phase.SHARING))
        sharings.start()
        dealers = await agreement.run()
        channel.emit(Agreed(dealers))

        channel.emit(Entered(Phase.SAMPLING))
        vectors = b"".join(party.key_commitments(sharings.dealings[d]) for d in dealers)
        transcript = party.transcript(dealers, vectors)
        randex = self._sampling.send(transcript, [sharings.shares[d] for d in dealers])
        evaluation = await self._sampling.receive(transcript)

        channel.emit(Entered(Phase.DERIVATION))
        points = await self._derivation.run(dealers, transcript, evaluation)
        outcome = Outcome(bitmap.pack(dealers, channel.n), vectors, b"".join(points))
        self._retirement.output(outcome, party.key_share(evaluation))
        self._retirement.done(randex)

    async def _catch_up(self) -> None:
        """G.4: the others may have retired, and then only their RANDEX and the outcome remain."""
        if outcome := await self._retirement.fetch():
            transcript = self._party.transcript(bitmap.unpack(outcome.dealers), outcome.vectors)
            evaluation = await self._sampling.receive(transcript)
            if self._retirement.outcome is None:
                self._channel.paths["catch-up"] += 1
                self._retirement.output(outcome, self._party.key_share(evaluation))


async def learn_outcome(channel: Channel, committee: Committee, identity: Secret) -> None:
    """All that a member can do without its one-use key: get the public result, but no share."""
    retirement = Retirement(channel, committee, identity)
    if outcome := await retirement.fetch():
        retirement.output(outcome, None)
    await retirement.signed_off()
