"""The life of every request at one member: opened, judged, audited, and signed or refused.

These are rules L0 to L7 of docs/service.md. The desk has no files or sockets of its own, so the
simulator runs it as it is.
"""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable, Collection, Hashable, Mapping
from contextlib import asynccontextmanager

from msgspec import json

from adkg.ceremony.terms import split_key_name
from adkg.errors import AdkgError
from adkg.net.address import Address
from adkg.node.host import Host
from adkg.protocols.runtime.events import Blame
from adkg.protocols.runtime.runner import Tamperer
from adkg.schemes import registry
from adkg.schemes.partials import Rejection
from adkg.schemes.scheme import Request
from adkg.schemes.uses import Forbidden
from adkg.service import intake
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
    Counts,
    NoSuchKey,
    Outcome,
    Refusal,
    Refused,
)
from adkg.service.judge import HISTORY, Judge, Verdict
from adkg.service.notes import Known, Refuse
from adkg.service.policy import Policy
from adkg.service.proposal import Proposal, name_of
from adkg.service.reception import Reception
from adkg.service.register import Register
from adkg.service.served_key import ServedKey

log = logging.getLogger("adkg")

EXPIRY = 3600.0
"""Seconds for which a proposal stays open."""

_ASK_AGAIN_SECONDS = 1.0
_DIAL_GRACE = 1.0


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
        self.counts = Counts()
        self.register = Register()
        self.on_signed: Callable[[Claim], None] = lambda _: None
        self.tamperer: Callable[[bytes], Tamperer | None] = lambda _: None
        self._host = host
        self.audit = audit
        self._loop = asyncio.get_running_loop()
        self._reception = Reception(self)
        host.table.answer_for = self._answer_for

    # Keys.

    @asynccontextmanager
    async def serving(
        self, key: ServedKey, addresses: Mapping[int, Address]
    ) -> AsyncIterator[None]:
        """The open claims of an earlier epoch go on in this one, with fresh nonces."""
        circle = Circle(self._host, key, self._reception, self)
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
            if not earlier.key.shares_history_with(circle.key):
                self._give_up(claim, "it was judged for the committee before this one")
                return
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
            served = ", ".join(self.circles)
            remedy = f"Choose one of these: {served}" if served else "Its log says why none is"
            raise NoSuchKey(f"no key named {chosen!r} is served. {remedy}.")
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
        try:
            claim = intake.admit(
                key, proposal, gateway, self.judge.policy, self.clock(), is_proposed=propose
            )
        except Forbidden as error:
            raise Refused(error, self._forbidden(key, proposal, error.cause)) from None
        claim.addresses = dict(addresses or {})
        if signed := self.register.signed(claim.name):
            claim.outcome.set_result(signed)
        elif same := self.register.find(claim.name, gateway):
            self._ask_again(same, propose)
            claim = same
        elif self.register.lane(gateway).has_room(claim.encoded):
            self.open(claim)
        else:
            self.counts[key.name, "busy"] += 1
            raise Busy("too many requests are open at this member. Try again when some have ended.")
        claim.holders += 1
        return claim

    def _forbidden(self, key: ServedKey, proposal: Proposal, cause: str) -> Outcome:
        id = name_of(proposal.encode()).hex()
        me = key.name_of(key.me)
        kind, details = proposal.examine(key.record)
        head = self.clock(), id, key.full_name(proposal.number), kind, me
        self.audit.write_soon(
            Entry(*head, REFUSED, "use", cause, None, json.encode(details).decode())
        )
        self.counts[key.name, REFUSED] += 1
        return Outcome(id, REFUSED, refusals=[Refusal(me, cause)])

    def _ask_again(self, claim: Claim, propose: bool) -> None:
        circle = self.circles[claim.key_set]
        if propose and not claim.is_proposed:
            claim.is_proposed = True
            self.expire_in(claim, EXPIRY, EXPIRED)
            self._carry_over(claim, circle, circle)
        elif claim.refusals and self._loop.time() >= claim.asked_again_at + _ASK_AGAIN_SECONDS:
            claim.asked_again_at = self._loop.time()
            circle.ask_refusers_again(claim)

    def release(self, claim: Claim) -> None:
        claim.holders -= 1
        if not claim.holders:
            self.end(claim, claim.so_far(REFUSED), WITHDRAWN)

    async def outcome_of(self, claim: Claim) -> Outcome:
        """For a caller who waits to the end. If it leaves, so does its claim."""
        try:
            return await asyncio.shield(claim.outcome)
        finally:
            self.release(claim)

    def outcome(self, name: bytes) -> Outcome | None:
        return self.register.outcome(name)

    # For the operator.

    def claims(self, key: str | None = None) -> list[Claim]:
        return self.register.claims(key)

    async def decide(self, name: bytes, decision: str) -> bool:
        """Whether it changed anything. To refuse also takes back an approval."""
        changeable = (PENDING,) if decision == APPROVED else (PENDING, APPROVED)
        claims = [claim for claim in self.register.named(name) if claim.status in changeable]
        steps: list[asyncio.Future[None]] = []
        for claim in claims:
            self.circles[claim.key_set].end(claim)
            claim.status = None
            # In a task of the claim's, which goes on if the operator's command leaves.
            verdict = self.judge.by_operator(claim, decision)
            claim.task = self._loop.create_task(self._carry_out(claim, verdict))
            steps.append(claim.task)
        revoked = self.judge.revoke(name.hex()) if decision == REFUSED else []
        if steps:
            await asyncio.wait(steps)
        await asyncio.gather(*map(self.audit.write, revoked))
        return bool(claims or revoked)

    # For sessions.

    def signed(self, claim: Claim, signature: bytes) -> None:
        outcome = Outcome(claim.id, SIGNED, claim.signing.encode(signature).hex())
        self.end(claim, outcome, SIGNED)
        self.on_signed(claim)
        for other in self.register.named(claim.name):
            if other.status == PENDING and not self.answer_if_signed(other):
                self.end(other, None, WITHDRAWN)

    def failed(self, claim: Claim, error: Exception) -> None:
        log.error(f"Request {claim.id} has failed: {error}")
        reason = "its session has failed. Its log has the cause"
        self.circles[claim.key_set].answer(claim, Refuse(claim.name, reason))
        self._give_up(claim, reason)

    def blamed(self, claims: Collection[Claim], blame: Blame) -> None:
        if claims:
            text = self.circles[next(iter(claims)).key_set].blame(blame)
            for claim in claims:
                claim.rejected.append(Rejection(blame.member, blame.fault, text))

    # A claim's steps.

    def open(self, claim: Claim) -> None:
        self.register.add(claim)
        if claim.requester != COMMAND or claim.is_proposed:
            self.expire_in(claim, EXPIRY, EXPIRED)
        claim.task = self._loop.create_task(self._judge(claim))

    def answer_if_signed(self, claim: Claim) -> bool:
        """Rule L6, for a peer's claim that has no session here to bring it the signature."""
        circle = self.circles[claim.key_set]
        known = circle.sessions.signatures.get(claim.signing.sid) or self.recall(claim.proposal)
        if claim.is_own or not known:
            return False
        circle.answer(claim, Known(claim.name, known))
        if self.register.find(claim.name, claim.requester) is claim:
            self.end(claim, None, SIGNED if claim.status == APPROVED else WITHDRAWN)
        return True

    async def _judge(self, claim: Claim) -> None:
        async with self.register.lane(claim.requester).turns:
            await self._carry_out(claim, await self.judge.verdict(claim))

    async def _carry_out(self, claim: Claim, verdict: Verdict) -> None:
        """Rule L3. Nothing of an approved request leaves before its entry is on disk."""
        key = self.circles[claim.key_set].key
        if verdict.decision == APPROVED and (cause := await key.objection(claim.proposal)):
            verdict = Verdict(REFUSED, HISTORY, cause)
        try:
            await self.audit.write(self._entry(claim, verdict))
        except AdkgError as error:
            log.error(f"Request {claim.id} is refused, since it cannot be audited: {error}")
            verdict = Verdict(REFUSED, "", "it cannot write its audit log")
        if claim.outcome.done():
            return
        claim.status = verdict.decision
        if verdict.decision != REFUSED and self.answer_if_signed(claim):
            return
        if verdict.decision == APPROVED:
            self._begin(claim)
        elif verdict.decision == REFUSED:
            self._refuse(claim, verdict.reason, None)
        else:
            case = claim.case
            log.info(
                f"{case.requester} asks key {case.key!r} to sign: {case.kind}. See `adkg "
                f"requests`, and approve or refuse {claim.id}."
            )

    def _begin(self, claim: Claim) -> None:
        self.circles[claim.key_set].begin(claim)

    def _give_up(self, claim: Claim, reason: str) -> None:
        """The asker need not hear of it: it repeats its proposals when this member is back."""
        claim.refusals[self._own_name(claim)] = reason
        outcome = claim.so_far(REFUSED) if claim.is_own else None
        self.end(claim, outcome, WITHDRAWN, Verdict(WITHDRAWN, "", reason))

    def _refuse(self, claim: Claim, reason: str, entry: Verdict | None) -> None:
        circle = self.circles[claim.key_set]
        claim.refusals[self._own_name(claim)] = reason
        circle.answer(claim, Refuse(claim.name, reason))
        self.end(claim, claim.so_far(REFUSED), REFUSED, entry)

    def expire_in(self, claim: Claim, seconds: float, how: str) -> None:
        if claim.timer:
            claim.timer.cancel()
        claim.timer = self._loop.call_later(seconds, self._expire, claim, how)

    def _expire(self, claim: Claim, how: str) -> None:
        if claim.is_own:
            claim.refusals[self._own_name(claim)] = "too few members approved it within an hour"
        self.end(claim, claim.so_far(REFUSED) if claim.is_own else None, how)

    def end(
        self, claim: Claim, outcome: Outcome | None, how: str, entry: Verdict | None = None
    ) -> None:
        """A peer's claim that is only withdrawn has no outcome to keep."""
        if claim.outcome.done():
            return
        claim.outcome.set_result(outcome or claim.so_far(REFUSED))
        self.register.remove(claim, outcome)
        if how != SIGNED and not claim.is_own:
            self.register.lane(claim.requester).count_idle(claim.encoded)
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

    def _own_name(self, claim: Claim) -> str:
        key = self.circles[claim.key_set].key
        return key.name_of(key.me)

    def _answer_for(self, peer: Hashable, sid: bytes) -> bytes | None:
        for circle in self.circles.values():
            if answer := circle.sessions.answer_for(peer, sid):
                return answer
        return None
