"""The claims that are open at a member, and how the recent ones have ended."""

from adkg.service.claims import Claim, Outcome, Recent, Requester
from adkg.service.lanes import Lane
from adkg.service.sessions import MOST_RECENT


class Register:
    def __init__(self) -> None:
        self._by_name: dict[bytes, dict[Requester, Claim]] = {}
        self._lanes: dict[Requester, Lane] = {}
        # Apart, or a peer's requests would push out those that this member's clients ask after.
        self._own_outcomes = Recent[bytes, Outcome](MOST_RECENT)
        self._peers_outcomes = Recent[bytes, Outcome](MOST_RECENT)

    def lane(self, requester: Requester) -> Lane:
        if requester not in self._lanes:
            self._lanes[requester] = Lane(requester)
        return self._lanes[requester]

    def find(self, name: bytes, requester: Requester) -> Claim | None:
        return self._by_name.get(name, {}).get(requester)

    def named(self, name: bytes) -> list[Claim]:
        return list(self._by_name.get(name, {}).values())

    def claims(self, key: str | None = None) -> list[Claim]:
        """It goes over copies, so the thread of the metrics may call it."""
        claims = (claim for alike in list(self._by_name.values()) for claim in list(alike.values()))
        return [claim for claim in claims if key in (None, claim.key_set)]

    def add(self, claim: Claim) -> None:
        self._by_name.setdefault(claim.name, {})[claim.requester] = claim
        self.lane(claim.requester).enter(claim)

    def remove(self, claim: Claim, outcome: Outcome | None) -> None:
        if outcome:
            (self._own_outcomes if claim.is_own else self._peers_outcomes).put(claim.name, outcome)
        alike = self._by_name[claim.name]
        del alike[claim.requester]
        if not alike:
            del self._by_name[claim.name]
        self.lane(claim.requester).leave(claim)

    def signed(self, name: bytes) -> Outcome | None:
        recent = self._own_outcomes.get(name), self._peers_outcomes.get(name)
        return next((outcome for outcome in recent if outcome and outcome.signature), None)

    def outcome(self, name: bytes) -> Outcome | None:
        if signed := self.signed(name):
            return signed
        if alike := self.named(name):
            return max(alike, key=lambda claim: claim.is_own).so_far()
        return self._own_outcomes.get(name) or self._peers_outcomes.get(name)
