"""What every method of making a key has in common: how a member starts, catches up and stops."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from adkg.crypto import Held, Secret
from adkg.protocols.dkg.handover import hand_over
from adkg.protocols.dkg.outcome import Outcome, points_of
from adkg.protocols.dkg.retirement import Retirement
from adkg.protocols.runtime.committee import Committee
from adkg.protocols.runtime.node import Node


@dataclass(frozen=True, kw_only=True)
class Secrets:
    """What a member brings to a ceremony. The run erases all but the identity."""

    identity: Secret
    seed: Secret
    """Behind its card's one-use key."""
    old_share: Held | None = None
    """Its share of the previous epoch, if it has one."""

    def erase(self) -> None:
        self.seed.erase()
        if self.old_share:
            self.old_share.erase()


class Generation(ABC):
    """One member's run. A subclass is one method of getting to the outcome."""

    def __init__(self, node: Node, committee: Committee, secrets: Secrets) -> None:
        # With another card's seed every share would look bad, and this member would blame honest
        # dealers.
        if secrets.seed.encryption_key() != committee.encryption_keys[node.me - 1]:
            raise ValueError("this is not the seed of the member's card")
        self._node = node
        self._committee = committee
        self._secrets = secrets
        self._party = committee.party(node.me, secrets.seed)
        self._retirement = Retirement(node, committee, secrets.identity)

    async def run(self, *, vote: bool = True, stored: Outcome | None = None) -> None:
        """Return when every member has retired, which may be never.

        A member that no longer knows what it sent must not `vote` again. It can still catch up,
        or, if its share of the outcome is `stored` already, retire.
        """
        node = self._node
        secrets = self._secrets
        retirement = self._retirement
        try:
            if secrets.old_share:
                await hand_over(node, self._committee, secrets.identity, secrets.old_share)
            if vote:
                self._start()
            elif stored:
                retirement.recall(stored)
            node.spawn(self._catch_up())
            outcome = await retirement.may_retire()
            await self._audit(points_of(outcome, self._committee.curve))
            retirement.retire()
        finally:
            self._erase()
        await retirement.all_departed()

    async def _catch_up(self) -> None:
        """Catching up (rule G.4). The others may have retired, and kept only what they owe."""
        if outcome := await self._retirement.fetch(self._on_falling_behind):
            share = await self._share_in(outcome)
            if self._retirement.outcome is None:
                self._node.paths["catch-up"] += 1
                self._retirement.output(outcome, share)

    def _on_falling_behind(self) -> None:  # noqa: B027
        """A method whose latecomers need more than the outcome tells the host what they have."""

    @abstractmethod
    def _start(self) -> None:
        """Set the handlers, and spawn the rules that lead to output and DONE."""

    @abstractmethod
    async def _share_in(self, outcome: Outcome) -> Held | None:
        """This member's share of an outcome that others have reached."""

    @abstractmethod
    async def _audit(self, points: list[bytes]) -> None:
        """Blame the senders of wrong messages that came too late to be tested."""

    def _erase(self) -> None:
        self._party.erase()
        self._secrets.erase()
