"""AMT VSS and AMT DKG, which are eVSS and eJF-DKG with another kind of proof.

A sharing has one dealer. In a key generation all deal, and the qualified dealings are added up.
Every decision rests on broadcasts alone, so all honest members make the same.
"""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Protocol, TypeVar

from adkg.amt.keys import Key, PublicKey
from adkg.amt.kzg import FIELD
from adkg.amt.parameters import Parameters
from adkg.crypto import AmtDealing, AmtPlayer, AmtSharing, InvalidData, Secret
from adkg.errors import AdkgError, UsageError

T = TypeVar("T")

MAX_MEMBERS = 1 << 21
SCHEMES = ("amt", "kzg")
_INDEX = 3
"""Bytes of a member's number in a complaint."""


class Rounds(Protocol):
    """Synchronous rounds among members 1..n, which an application supplies."""

    @property
    def n(self) -> int: ...
    @property
    def me(self) -> int: ...
    @property
    def session(self) -> bytes:
        """The same at every member, and never used again."""

    async def exchange(
        self, broadcast: bytes, private: Mapping[int, bytes]
    ) -> tuple[Mapping[int, bytes], Mapping[int, bytes]]:
        """Send, wait for the round's end, and return the broadcasts and private messages by sender.

        All honest members must get the same broadcasts, and every honest member's messages, their
        own included. Senders must be authenticated. Shares are encrypted already.
        """


class Disqualified(AdkgError):
    """The dealer of a sharing has cheated or stayed silent. All honest members find the same."""


class Sharing:
    """One member's share of a secret, and what it takes to check the others'."""

    def __init__(self, sharing: AmtSharing, index: int, t: int) -> None:
        self._sharing, self.index, self._t = sharing, index, t
        self.commitment = sharing.commitment

    def __repr__(self) -> str:
        return f"<Sharing {self.commitment.hex()[:16]}, share {self.index}>"

    def reveal(self) -> bytes:
        """This member's secret share and its proof, for whoever is to reconstruct."""
        try:
            return self._sharing.reveal()
        except InvalidData:
            raise UsageError(f"share {self.index} has been erased. Ask other members.") from None

    def erase(self) -> None:
        """Wipe this share. The others' can still be reconstructed."""
        self._sharing.erase()

    def reconstruct(self, revealed: Mapping[int, bytes]) -> tuple[int, list[int]]:
        """The secret, and the members found to have lied on the way to t good shares."""
        offers = {j: share for j, share in revealed.items() if j in range(1, MAX_MEMBERS + 1)}
        secret, wrong, _ = self._sharing.reconstruct(offers)
        if secret is None:
            raise AdkgError(
                f"too few shares: {len(offers) - len(wrong)} are good, and it takes {self._t}. "
                "Get more from other members."
            )
        return FIELD.decode([secret.reveal()])[0], sorted(wrong)


async def share(
    rounds: Rounds,
    parameters: Parameters,
    dealer: int,
    secret: int | None = None,
    *,
    scheme: str = "amt",
) -> Sharing:
    """Share the dealer's secret, which only it gives, in four rounds. Raises Disqualified.

    The secret must be unguessable: the commitment and proofs let others test guesses at it.
    """
    if dealer not in range(1, rounds.n + 1):
        raise UsageError(f"there is no member {dealer!r} to deal. Use 1 to {rounds.n}.")
    if rounds.me == dealer and secret is None:
        raise UsageError(f"member {dealer} is the dealer, and must give the secret.")
    if isinstance(secret, int) and not 0 <= secret < FIELD.order:
        raise UsageError(
            "the secret is out of range, and would not come back as it is. Use a number from 0 to "
            "below the order of BLS12-381: any 31 bytes fit."
        )
    given = None if secret is None else Secret.from_bytes(FIELD.encode(secret))
    with Member(rounds, parameters, scheme, dealer).erasing() as member:
        return Sharing(await member.share(given), rounds.me, parameters.t)


async def generate(rounds: Rounds, parameters: Parameters, *, scheme: str = "amt") -> Key:
    """Make a BLS key, of which t shares are needed, in five rounds. The faulty can bias it."""
    with Member(rounds, parameters, scheme).erasing() as member:
        return await member.generate()


class Member:
    """One member's run: a sharing by `dealer`, or without one a key generation.

    Only simulations give a `seed`, so a key that is made from one is marked as a test key.
    """

    def __init__(
        self,
        rounds: Rounds,
        parameters: Parameters,
        scheme: str,
        dealer: int | None = None,
        seed: Secret | None = None,
    ) -> None:
        n, me, t = rounds.n, rounds.me, parameters.t
        check_terms(n, t, scheme)
        if me not in range(1, n + 1):
            raise UsageError(f"there is no member {me!r}. Members are numbered from 1 to {n}.")
        self.disqualified: dict[int, str] = {}
        self.paths = Counter[str]()
        self._rounds, self._t, self._seed = rounds, t, seed or Secret.random()
        self._is_test = seed is not None
        self._members = range(1, n + 1)
        self._dealers: Collection[int] = self._members if dealer is None else {dealer}
        self._qualified: list[int] = []
        terms = parameters._powers, scheme, n, dealer is None, bytes(rounds.session)
        self._player = AmtPlayer(*terms, me, self._seed)
        self._dealing: AmtDealing | None = None

    @contextmanager
    def erasing(self) -> Iterator["Member"]:
        try:
            yield self
        finally:
            self._player.erase()
            self._seed.erase()
            if self._dealing:
                self._dealing.erase()

    async def share(self, secret: Secret | None = None) -> AmtSharing:
        player = self._player
        keys, _ = await self._exchange(player.encryption_key())

        # Dealing.
        announcement, messages = b"", dict[int, bytes]()
        if self._rounds.me in self._dealers:
            self._dealing = await self._work(player.deal, secret)
            announcement = player.announce(self._dealing)
            messages = await self._work(player.messages, self._dealing, keys)
        announcements, messages = await self._exchange(announcement, messages)

        # Verification.
        dealt = {dealer: announcements.get(dealer, b"") for dealer in self._dealers}
        for dealer in await self._work(player.accept, dealt):
            self.disqualified[dealer] = "its broadcast is missing or invalid"
        lacking, batches, singles = await self._work(player.receive, keys, messages)
        self.paths.update({"batch-check": batches, "single-check": singles})
        # Fewer than t dealers are faulty, so an honest member never has more to complain of.
        complaints, _ = await self._exchange(b"".join(d.to_bytes(_INDEX) for d in lacking))

        await self._settle(await self._work(self._complainers, complaints))
        self._qualified = sorted(set(self._dealers) - self.disqualified.keys())
        if len(self._dealers) == 1 and not self._qualified:
            [(dealer, cause)] = self.disqualified.items()
            raise Disqualified(f"dealer {dealer} is disqualified: {cause}. There is no sharing.")
        try:
            if len(self.disqualified) >= self._t:
                raise InvalidData(f"{len(self.disqualified)} dealers are disqualified")
            return await self._work(player.finish, self._qualified)
        except InvalidData as error:
            raise self._broken(error) from None

    async def generate(self) -> Key:
        sharing = await self.share()
        claims, _ = await self._exchange(sharing.public_share(self._seed))
        try:
            points, liars = await self._work(sharing.public_shares, claims, self._seed)
        except InvalidData as error:
            raise self._broken(error) from None
        self.paths["bad-public-share"] += len(liars)
        public = PublicKey(self._t, points, self._qualified, self._is_test)
        return Key(
            public, self._rounds.me, sharing.share(), Sharing(sharing, self._rounds.me, self._t)
        )

    async def _settle(self, complainers: dict[int, list[int]]) -> None:
        """The complaint round. Among t complainers one is honest, and t shares are the secret."""
        for dealer in [dealer for dealer, who in complainers.items() if len(who) >= self._t]:
            self.disqualified[dealer] = f"{len(complainers.pop(dealer))} members complained"
        answer = b""
        if self._dealing and (mine := complainers.get(self._rounds.me)):
            answer = await self._work(self._player.answer, self._dealing, mine)
        answers, _ = await self._exchange(answer)
        for dealer, who in complainers.items():
            try:
                await self._work(self._player.verify_answer, dealer, who, answers.get(dealer, b""))
                self.paths["answered"] += 1
            except InvalidData as error:
                self.disqualified[dealer] = f"in its answer to complaints, {error}"

    def _complainers(self, complaints: dict[int, bytes]) -> dict[int, list[int]]:
        """By dealer, in order. Nobody honest names t dealers, so such a complaint is dropped."""
        complainers = defaultdict[int, list[int]](list)
        for member, named in sorted(complaints.items()):
            if len(named) % _INDEX == 0 and len(named) // _INDEX < self._t:
                starts = range(0, len(named), _INDEX)
                for dealer in {int.from_bytes(named[at : at + _INDEX]) for at in starts}:
                    if dealer in self._dealers and dealer not in self.disqualified:
                        complainers[dealer].append(member)
        return dict(complainers)

    async def _exchange(
        self, broadcast: bytes, private: Mapping[int, bytes] | None = None
    ) -> tuple[dict[int, bytes], dict[int, bytes]]:
        received = await self._rounds.exchange(broadcast, private or {})
        public, direct = (
            {j: bytes(m) for j, m in r.items() if j in self._members} for r in received
        )
        if public.get(self._rounds.me, b"") != broadcast:
            raise self._broken("this member's own broadcast has not come back to it")
        return public, direct

    async def _work(self, job: Callable[..., T], *arguments: object) -> T:
        """Off the event loop: a large committee's rounds take minutes."""
        return await asyncio.to_thread(job, *arguments)

    def _broken(self, cause: object) -> AdkgError:
        return AdkgError(
            f"the run has failed: {cause}. Either t = {self._t} or more members are faulty, or the "
            "rounds lose messages. Lengthen the rounds, and start again under a new session."
        )


def check_terms(n: int, t: int, scheme: str) -> None:
    if scheme not in SCHEMES:
        raise UsageError(f"scheme {scheme!r} is not known. Choose {' or '.join(SCHEMES)}.")
    if not 2 * t - 1 <= n <= MAX_MEMBERS:
        raise UsageError(
            f"n = {n} is not possible with t = {t}: t members must be left when t - 1 are faulty. "
            f"Use from {2 * t - 1} to {MAX_MEMBERS} members, or parameters for another t."
        )
