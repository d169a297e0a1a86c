"""The life of every request at one member: opened, judged, audited, and signed or refused.

These are rules L0 to L7 of docs/service.md. The desk has no files or sockets of its own, so the
simulator runs it as it is.
"""

import asyncio
import logging
import time
from collections import Counter
from collections.abc import AsyncIterator, Callable, Collection, Hashable, Mapping
from contextlib import asynccontextmanager

from msgspec import json

from adkg.ceremony.terms import split_key_name
from adkg.crypto import InvalidData
from adkg.errors import AdkgError
from adkg.net.address import Address
from adkg.node.host import Host
from adkg.protocols.runtime.events import Blame
from adkg.protocols.runtime.runner import Tamperer
from adkg.schemes import registry
from adkg.schemes.partials import Rejection
from adkg.schemes.scheme import Request
from adkg.service import intake, notes
from adkg.service.audit import Audit, Entry
from adkg.service.circle import Circle
from adkg.service.claims import (
    APPROVED,
    COMMAND,
    EXPIRED,
    PENDING,
    REFUSED,
    SIGNED,
    WITHDRAWN,
    Busy,
    Claim,
    NoSuchKey,
    Outcome,
    Recent,
    Requester,
)
from adkg.service.judge import Judge, Verdict
from adkg.service.lanes import Lane
from adkg.service.notes import MAX_REASON, Known, Refuse
from adkg.service.policy import Policy
from adkg.service.proposal import MAX_PROPOSAL, Proposal, name_of
from adkg.service.served_key import ServedKey
from adkg.service.sessions import MOST_RECENT

log = logging.getLogger("adkg")

EXPIRY = 3600.0
"""Seconds for which a proposal stays open."""

_DROP_SECONDS = 2.0
"""A member that is a little behind still gets the signature of a proposal that is dropped."""
_DIAL_GRACE = 1.0
_FLOOD_ENTRY_SECONDS = 60.0


class Desk:
    def __init__(
        self, host: Host, policy: Policy, audit: Audit, clock: Callable[[], float] = time.time
    ) -> None:
        self.circles: dict[str, Circle] = {}
        """By the name of the key or set."""
        self.judge = Judge(policy, audit, clock)
        self.clock = clock
        self.recall: Callable[[Proposal], bytes | None] = lambda _: None
        """A signature that is stored for good."""
        self.counts = Counter[tuple[str, str]]()
        """By key and by how a claim ended. `busy` ones were never opened."""
        self.on_signed: Callable[[Claim], None] = lambda _: None
        self.tamperer: Callable[[bytes], Tamperer | None] = lambda _: None
        self._host = host
        self.audit = audit
        self._loop = asyncio.get_running_loop()
        self._claims: dict[bytes, dict[Requester, Claim]] = {}
        self._lanes: dict[Requester, Lane] = {}
        self._outcomes = Recent[bytes, Outcome](MOST_RECENT)
        self._flooded_at: dict[Requester, float] = {}
        host.table.answer_for = self._answer_for

    # Keys.

    @asynccontextmanager
    async def serving(
        self, key: ServedKey, addresses: Mapping[int, Address]
    ) -> AsyncIterator[None]:
        """The open claims of an earlier epoch go on in this one, with fresh nonces."""
        circle = Circle(self._host, key, self)
        entry = circle.entry
        try:
            with self._host.entered(entry, entry, key.me, addresses, _DIAL_GRACE):
                earlier = self.circles.get(key.name)
                if earlier:
                    earlier.is_superseded = True
                self.circles[key.name] = circle
                for claim in self.claims(key.name):
                    self._carry_over(claim, earlier, circle)
                yield
        finally:
            if self.circles.get(key.name) is circle:
                for claim in self.claims(key.name):
                    self._give_up(claim, "its service has stopped serving this key")
                del self.circles[key.name]
            if ending := circle.sessions.close():
                await asyncio.wait(ending)
            key.erase()

    def _carry_over(self, claim: Claim, earlier: Circle | None, circle: Circle) -> None:
        if earlier:
            earlier.end(claim)
        try:
            intake.renew(claim, circle.key, self.clock())
        except AdkgError:
            self._give_up(claim, "it does not hold in the key's new epoch")
        else:
            if claim.status == APPROVED:
                self._begin(claim)

    def find(self, name: str | None) -> tuple[ServedKey, int]:
        """As a home chooses by `--key`: the key or set, and the number in it."""
        chosen, number = split_key_name(name) if name is not None else ("default", None)
        if name is None and len(self.circles) == 1:
            [chosen] = self.circles
        if chosen not in self.circles:
            served = ", ".join(self.circles) or "none"
            raise NoSuchKey(f"no key named {chosen!r} is served. Choose one of these: {served}.")
        key = self.circles[chosen].key
        count = key.record.count
        if number is None and count == 1:
            number = 1
        if number is None or not 1 <= number <= count:
            choice = f"{chosen}/1 to {chosen}/{count}" if count > 1 else chosen
            raise NoSuchKey(f"{name or chosen!r} is not one of this member's keys. Give {choice}.")
        return key, number

    # For this member's own gateways.

    def ask(
        self,
        gateway: str,
        key: ServedKey,
        number: int,
        scheme: str | None,
        request: Request,
        *,
        propose: bool = True,
        addresses: Mapping[int, Address] | None = None,
    ) -> Claim:
        """It raises UsageError or Busy. The claim stays open until it is released, or expires."""
        record = key.open(number).record
        proposal = Proposal.of(record, registry.find(record.curve, scheme, request).name, request)
        claim = intake.admit(
            key, proposal, gateway, self.judge.policy, self.clock(), is_proposed=propose
        )
        claim.addresses = dict(addresses or {})
        recent = self._outcomes.get(claim.name)
        if recent and recent.signature:
            claim.outcome.set_result(recent)
        elif same := self._claims.get(claim.name, {}).get(gateway):
            if propose and not same.is_proposed:
                same.is_proposed = True
                self._carry_over(same, self.circles[key.name], self.circles[key.name])
            claim = same
        elif self._lane(gateway).has_room(_size(claim.encoded), self._loop.time()):
            self._open(claim)
        else:
            self.counts[key.name, "busy"] += 1
            raise Busy("too many requests are open at this member. Try again when some have ended.")
        claim.holders += 1
        return claim

    def release(self, claim: Claim) -> None:
        claim.holders -= 1
        if not claim.holders:
            self._end(claim, claim.so_far(REFUSED), WITHDRAWN)

    async def outcome_of(self, claim: Claim) -> Outcome:
        """For a caller who waits to the end. If it leaves, so does its claim."""
        try:
            return await asyncio.shield(claim.outcome)
        finally:
            self.release(claim)

    def outcome(self, name: bytes) -> Outcome | None:
        recent = self._outcomes.get(name)
        if (alike := self._claims.get(name)) and not (recent and recent.signature):
            return max(alike.values(), key=lambda claim: claim.is_own).so_far()
        return recent

    # For the operator.

    def claims(self, key: str | None = None) -> list[Claim]:
        """It goes over copies, so the thread of the metrics may call it."""
        claims = (claim for alike in list(self._claims.values()) for claim in list(alike.values()))
        return [claim for claim in claims if key in (None, claim.key_set)]

    async def decide(self, name: bytes, decision: str) -> list[Claim]:
        """Returns the claims that it changed. To refuse also stops one that was approved."""
        changeable = (PENDING,) if decision == APPROVED else (PENDING, APPROVED)
        claims = [c for c in self._claims.get(name, {}).values() if c.status in changeable]
        for claim in claims:
            self.circles[claim.key_set].end(claim)
            claim.status = None
        for claim in claims:
            await self._carry_out(claim, self.judge.by_operator(claim, decision))
        return claims

    # For circles.

    def on_proposal(self, circle: Circle, member: int, encoded: bytes) -> None:
        key = circle.key
        requester = key.committee.participants[member]
        name = name_of(encoded)
        if same := self._claims.get(name, {}).get(requester):
            self._expire_in(same, EXPIRY, EXPIRED)  # It may have been dropped a moment ago.
            return
        if not self._lane(requester).has_room(len(encoded), self._loop.time()):
            circle.tell(member, Refuse(name, "it has too many of this member's requests"))
            self._note_flood(circle, member, name)
            return
        try:
            proposal = notes.decode_proposal(encoded)
            claim = intake.admit(key, proposal, requester, self.judge.policy, self.clock())
        except (AdkgError, InvalidData) as error:
            self._lane(requester).count_idle(self._loop.time())
            circle.tell(member, Refuse(name, intake.for_peer(error)[:MAX_REASON]))
            self._refused_unread(circle, member, name, str(error))
            return
        if signature := circle.sessions.signatures.get(claim.signing.sid) or self.recall(proposal):
            circle.tell(member, Known(name, signature))
        else:
            self._open(claim)

    def on_refusal(self, circle: Circle, member: int, claim: Claim, reason: str) -> None:
        claim.refusals[circle.key.name_of(member)] = reason
        needed = claim.signing.needed_from_pool or claim.signing.needed
        if len(circle.key.committee.participants) - len(claim.refusals) < needed:
            reasons = "; ".join(f"{who}: {why}" for who, why in claim.refusals.items())
            self._end(claim, claim.so_far(REFUSED), REFUSED, Verdict(REFUSED, "others", reasons))

    def on_drop(self, circle: Circle, member: int, name: bytes) -> None:
        requester = circle.key.committee.participants[member]
        if claim := self._claims.get(name, {}).get(requester):
            if claim.status == PENDING:
                self._end(claim, None, WITHDRAWN)
            else:
                self._expire_in(claim, _DROP_SECONDS, WITHDRAWN)

    def on_still(self, circle: Circle, member: int, names: Collection[bytes]) -> None:
        requester = circle.key.committee.participants[member]
        for claim in self.claims(circle.key.name):
            if claim.requester == requester and claim.name not in names:
                self._end(claim, None, WITHDRAWN)

    def signed(self, claim: Claim, signature: bytes) -> None:
        outcome = Outcome(claim.id, SIGNED, claim.signing.encode(signature).hex())
        self._end(claim, outcome, SIGNED)
        self.on_signed(claim)
        for other in list(self._claims.get(claim.name, {}).values()):
            if other.status == PENDING:
                self._end(other, None, WITHDRAWN)

    def failed(self, claim: Claim, error: Exception) -> None:
        log.error(f"Request {claim.id} has failed: {error}")
        self._give_up(claim, "its session has failed. Its log has the cause")

    def blamed(self, claims: Collection[Claim], blame: Blame) -> None:
        if claims:
            text = self.circles[next(iter(claims)).key_set].blame(blame)
            for claim in claims:
                claim.rejected.append(Rejection(blame.member, blame.fault, text))

    # A claim's steps.

    def _open(self, claim: Claim) -> None:
        self._claims.setdefault(claim.name, {})[claim.requester] = claim
        self._lane(claim.requester).enter(_size(claim.encoded))
        if claim.requester != COMMAND or claim.is_proposed:
            self._expire_in(claim, EXPIRY, EXPIRED)
        claim.task = self._loop.create_task(self._judge(claim))

    async def _judge(self, claim: Claim) -> None:
        async with self._lane(claim.requester).turns:
            await self._carry_out(claim, await self.judge.verdict(claim))
        claim.task = None

    async def _carry_out(self, claim: Claim, verdict: Verdict) -> None:
        """Rule L3. Nothing of an approved request leaves before its entry is on disk."""
        try:
            await self.audit.write(self._entry(claim, verdict))
        except AdkgError as error:
            log.error(f"Request {claim.id} is refused, since it cannot be audited: {error}")
            verdict = Verdict(REFUSED, "", "it cannot write its audit log")
        if claim.outcome.done():
            return
        claim.status = verdict.decision
        if verdict.decision == APPROVED:
            self._begin(claim)
        elif verdict.decision == REFUSED:
            self._refuse(claim, verdict.reason, None)
        else:
            case = claim.case
            log.info(
                f"{case.requester} asks key {case.key!r} to sign a {case.kind}. See `adkg "
                f"requests`, and approve or refuse {claim.id}."
            )

    def _begin(self, claim: Claim) -> None:
        self.circles[claim.key_set].begin(claim)

    def _give_up(self, claim: Claim, reason: str) -> None:
        """The asker need not hear of it: it repeats its proposals when this member is back."""
        claim.refusals[self._own_name(claim)] = reason
        outcome = claim.so_far(REFUSED) if claim.is_own else None
        self._end(claim, outcome, WITHDRAWN, Verdict(WITHDRAWN, "", reason))

    def _refuse(self, claim: Claim, reason: str, entry: Verdict | None) -> None:
        circle = self.circles[claim.key_set]
        claim.refusals[self._own_name(claim)] = reason
        for member, identity in circle.key.committee.participants.items():
            if identity == claim.requester:
                circle.tell(member, Refuse(claim.name, reason))
        self._end(claim, claim.so_far(REFUSED), REFUSED, entry)

    def _expire_in(self, claim: Claim, seconds: float, how: str) -> None:
        if claim.timer:
            claim.timer.cancel()
        claim.timer = self._loop.call_later(seconds, self._expire, claim, how)

    def _expire(self, claim: Claim, how: str) -> None:
        if claim.is_own:
            claim.refusals[self._own_name(claim)] = "too few members approved it within an hour"
        self._end(claim, claim.so_far(REFUSED) if claim.is_own else None, how)

    def _end(
        self, claim: Claim, outcome: Outcome | None, how: str, entry: Verdict | None = None
    ) -> None:
        """A peer's claim that is only withdrawn has no outcome to keep."""
        if claim.outcome.done():
            return
        claim.outcome.set_result(outcome or claim.so_far(REFUSED))
        if outcome and (claim.is_own or outcome.signature or not self._outcomes.get(claim.name)):
            self._outcomes.put(claim.name, outcome)
        alike = self._claims[claim.name]
        del alike[claim.requester]
        if not alike:
            del self._claims[claim.name]
        lane = self._lane(claim.requester)
        lane.leave(_size(claim.encoded))
        if how != SIGNED and not claim.is_own:
            lane.count_idle(self._loop.time())
        if claim.timer:
            claim.timer.cancel()
        if claim.task and claim.task is not asyncio.current_task():
            claim.task.cancel()
        self.circles[claim.key_set].end(claim)
        self.counts[claim.key_set, how] += 1
        if entry or how != REFUSED:
            self.audit.write_soon(self._entry(claim, entry or Verdict(how, "")))

    def _entry(self, claim: Claim, verdict: Verdict) -> Entry:
        case = claim.case
        details = None if claim.has_entry else json.encode(case.details).decode()
        claim.has_entry = True
        return Entry(self.clock(), claim.id, case.key, case.kind, case.requester, *verdict, details)

    def _refused_unread(self, circle: Circle, member: int, name: bytes, reason: str) -> None:
        key = circle.key
        self.counts[key.name, REFUSED] += 1
        head = self.clock(), name.hex(), key.name, "unknown", key.name_of(member)
        self.audit.write_soon(Entry(*head, REFUSED, "check", reason))

    def _note_flood(self, circle: Circle, member: int, name: bytes) -> None:
        """One entry a minute stands for all, or a flood would fill the disk."""
        self.counts[circle.key.name, "busy"] += 1
        requester = circle.key.committee.participants[member]
        now = self._loop.time()
        if now >= self._flooded_at.get(requester, now):
            self._flooded_at[requester] = now + _FLOOD_ENTRY_SECONDS
            cause = "it is past its bounds. More are refused in the next minute with no entry"
            log.warning(f"Refusing {circle.key.record.label(member)}: {cause}.")
            self._refused_unread(circle, member, name, cause)

    def _own_name(self, claim: Claim) -> str:
        key = self.circles[claim.key_set].key
        return key.name_of(key.me)

    def _lane(self, requester: Requester) -> Lane:
        if requester not in self._lanes:
            self._lanes[requester] = Lane.of(requester)
        return self._lanes[requester]

    def _answer_for(self, peer: Hashable, sid: bytes) -> bytes | None:
        for circle in self.circles.values():
            if answer := circle.sessions.answer_for(peer, sid):
                return answer
        return None


def _size(encoded: bytes) -> int:
    """An operator's own long message counts as no more than one that could travel."""
    return min(len(encoded), MAX_PROPOSAL)
