"""Where the peers' notes come in. Nothing here approves anything."""

import asyncio
import logging
from collections.abc import Callable, Collection
from typing import Protocol

from adkg.crypto import InvalidData
from adkg.errors import AdkgError
from adkg.service import intake, notes
from adkg.service.audit import Audit, Entry
from adkg.service.circle import Circle
from adkg.service.claims import PENDING, REFUSED, WITHDRAWN, Claim, Counts, Outcome
from adkg.service.judge import Judge, Verdict
from adkg.service.notes import MAX_REASON, Refuse
from adkg.service.proposal import name_of
from adkg.service.register import Register

log = logging.getLogger("adkg")

_DROP_SECONDS = 2.0
"""A member that is a little behind still gets the signature of a proposal that is dropped."""
_FLOOD_ENTRY_SECONDS = 60.0


class Steps(Protocol):
    """The desk's."""

    register: Register
    judge: Judge
    audit: Audit
    counts: Counts
    clock: Callable[[], float]

    def open(self, claim: Claim) -> None: ...

    def answer_if_signed(self, claim: Claim) -> bool: ...

    def expire_in(self, claim: Claim, seconds: float, how: str) -> None: ...

    def end(
        self, claim: Claim, outcome: Outcome | None, how: str, entry: Verdict | None = None
    ) -> None: ...


class Reception:
    def __init__(self, desk: Steps) -> None:
        self._desk = desk
        self._flooded_at: dict[bytes, float] = {}

    def on_proposal(self, circle: Circle, member: int, encoded: bytes) -> None:
        desk = self._desk
        requester = circle.key.committee.participants[member]
        name = name_of(encoded)
        if same := desk.register.find(name, requester):
            if not same.is_dropped:
                return
            desk.end(same, None, WITHDRAWN)  # The asker has a new session, so this begins anew too.
        lane = desk.register.lane(requester)
        if not lane.has_room(encoded):
            circle.tell(member, Refuse(name, "it has too many of this member's requests"))
            self._note_flood(circle, member, name)
            return
        try:
            proposal = notes.decode_proposal(encoded)
            claim = intake.admit(circle.key, proposal, requester, desk.judge.policy, desk.clock())
        except (AdkgError, InvalidData) as error:
            lane.count_idle(encoded)
            circle.tell(member, Refuse(name, intake.for_peer(error)[:MAX_REASON]))
            self._refused_unread(circle, member, name, str(error))
            return
        if not desk.answer_if_signed(claim):
            desk.open(claim)

    def on_refusal(self, circle: Circle, member: int, claim: Claim, reason: str) -> None:
        claim.refusals[circle.key.name_of(member)] = reason
        needed = claim.signing.needed_from_pool or claim.signing.needed
        if len(circle.key.committee.participants) - len(claim.refusals) < needed:
            reasons = "; ".join(f"{who}: {why}" for who, why in claim.refusals.items())
            verdict = Verdict(REFUSED, "others", reasons)
            self._desk.end(claim, claim.so_far(REFUSED), REFUSED, verdict)

    def on_drop(self, circle: Circle, member: int, name: bytes) -> None:
        claim = self._desk.register.find(name, circle.key.committee.participants[member])
        if claim and claim.status == PENDING:
            self._desk.end(claim, None, WITHDRAWN)
        elif claim and not claim.is_dropped:
            claim.is_dropped = True
            self._desk.expire_in(claim, _DROP_SECONDS, WITHDRAWN)

    def on_still(self, circle: Circle, member: int, names: Collection[bytes]) -> None:
        lane = self._desk.register.lane(circle.key.committee.participants[member])
        for claim in list(lane.claims):
            if claim.key_set == circle.key.name and claim.name not in names:
                self._desk.end(claim, None, WITHDRAWN)

    def _refused_unread(self, circle: Circle, member: int, name: bytes, reason: str) -> None:
        key = circle.key
        self._desk.counts[key.name, REFUSED] += 1
        head = self._desk.clock(), name.hex(), key.name, "unknown", key.name_of(member)
        self._desk.audit.write_soon(Entry(*head, REFUSED, "check", reason))

    def _note_flood(self, circle: Circle, member: int, name: bytes) -> None:
        """One entry a minute stands for all, or a flood would fill the disk."""
        self._desk.counts[circle.key.name, "busy"] += 1
        requester = circle.key.committee.participants[member]
        now = asyncio.get_running_loop().time()
        if now >= self._flooded_at.get(requester, now):
            self._flooded_at[requester] = now + _FLOOD_ENTRY_SECONDS
            cause = "it is past its bounds. More are refused in the next minute with no entry"
            log.warning(f"Refusing {circle.key.record.label(member)}: {cause}.")
            self._refused_unread(circle, member, name, cause)
