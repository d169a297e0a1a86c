"""Rule L1: this member's own decision on a claim, by its policy, a hook or its operator."""

import asyncio
import os
import signal
from collections import OrderedDict, defaultdict
from collections.abc import Callable
from contextlib import suppress
from subprocess import DEVNULL, PIPE
from typing import Any, NamedTuple

from msgspec import json

from adkg.schemes.ethereum.duty import EXIT
from adkg.service.audit import OPERATOR, Audit, Entry
from adkg.service.claims import APPROVED, COMMAND, PENDING, REFUSED, Claim, Recent
from adkg.service.policy import APPROVE, REFUSE, Policy, Rule
from adkg.service.proposal import BEACON_ROUND, ROUTINE_DUTIES

HOOK_SECONDS = 10.0
HOUR = 3600
HISTORY = "slashing history"

_MOST_DECISIONS = 4096
_EARLIER = "operator, earlier"

_Asked = tuple[str, str]
"""A request's id, and its requester's name."""


class Verdict(NamedTuple):
    decision: str
    decider: str
    reason: str = ""
    """The requester is told this."""
    quota: str | None = None


class Judge:
    def __init__(self, policy: Policy, audit: Audit, clock: Callable[[], float]) -> None:
        self.policy = policy
        self._clock = clock
        self._counted = defaultdict[str, OrderedDict[_Asked, float]](OrderedDict)
        """By quota. A request that comes again, as after a restart, counts once."""
        self._by_operator = Recent[_Asked, Entry](_MOST_DECISIONS)
        for entry in audit.remembered(since=clock() - HOUR):
            if entry.quota:
                self._counted[entry.quota].setdefault((entry.id, entry.requester), entry.time)
            if entry.decider == OPERATOR:
                self._remember(entry)

    def by_operator(self, claim: Claim, decision: str) -> Verdict:
        """It holds for an hour, so that a requester's restart does not ask again."""
        case = claim.case
        self._remember(
            Entry(self._clock(), claim.id, case.key, case.kind, case.requester, decision)
        )
        return Verdict(decision, OPERATOR, _operators_reason(decision))

    def revoke(self, id: str) -> list[Entry]:
        """Take back the operator's approvals of a request that is not open at the moment."""
        now = self._clock()
        refusals = [
            Entry(now, *entry[1:5], REFUSED, OPERATOR, _operators_reason(REFUSED))
            for entry in self._by_operator.values()
            if entry.id == id and entry.decision == APPROVED and now - entry.time < HOUR
        ]
        for entry in refusals:
            self._remember(entry)
        return refusals

    async def verdict(self, claim: Claim) -> Verdict:
        """The operator's earlier approval only answers a question that the policy still asks."""
        if claim.requester == COMMAND:
            return Verdict(APPROVED, COMMAND)
        earlier = self._by_operator.get(_asked(claim))
        decision = earlier.decision if earlier and self._clock() - earlier.time < HOUR else None
        if decision == REFUSED:
            return Verdict(REFUSED, _EARLIER, _operators_reason(REFUSED))
        verdict = await self._by_policy(claim)
        if verdict.decision == PENDING and decision == APPROVED:
            return verdict._replace(decision=APPROVED, decider=_EARLIER)
        return verdict

    async def _by_policy(self, claim: Claim) -> Verdict:
        if claim.case.kind == EXIT.name:
            return Verdict(PENDING, "exit")
        rule = self.policy.rule_for(claim.case, self._clock())
        if rule is None:
            if claim.case.kind == BEACON_ROUND:
                return Verdict(APPROVED, "clock")
            if claim.case.kind in ROUTINE_DUTIES:
                return Verdict(APPROVED, HISTORY)
            return Verdict(APPROVED, str(claim.requester)) if claim.is_own else _NO_RULE
        decider = f"rule at line {rule.line}"
        if rule.action == REFUSE:
            return Verdict(REFUSED, decider, "its policy refuses this")
        if rule.hook and self._has_room(rule, claim) and (cause := await _objection(rule, claim)):
            return Verdict(REFUSED, decider, f"its hook {cause}")
        if not self._has_room(rule, claim):
            return Verdict(REFUSED, decider, "its policy allows no more of these in this hour")
        quota = rule.quota if rule.max_per_hour else None
        if quota:
            self._counted[quota].setdefault(_asked(claim), self._clock())
        is_approved = rule.action == APPROVE or claim.is_own
        return Verdict(APPROVED if is_approved else PENDING, decider, quota=quota)

    def _has_room(self, rule: Rule, claim: Claim) -> bool:
        if rule.max_per_hour is None:
            return True
        counted = self._counted[rule.quota]
        while counted and next(iter(counted.values())) <= self._clock() - HOUR:
            counted.popitem(last=False)
        return len(counted) < rule.max_per_hour or _asked(claim) in counted

    def _remember(self, entry: Entry) -> None:
        self._by_operator.put((entry.id, entry.requester), entry)


def _asked(claim: Claim) -> _Asked:
    return claim.id, claim.case.requester


_NO_RULE = Verdict(PENDING, "no rule")


def describe(claim: Claim) -> dict[str, Any]:
    """As a hook and `adkg requests` get it."""
    case = claim.case
    head = {"id": claim.id, "key": case.key, "kind": case.kind, "from": case.requester}
    return {**head, "public_key": claim.proposal.public_key.hex(), **case.details}


def _operators_reason(decision: str) -> str:
    return "its operator refused" if decision == REFUSED else ""


async def _objection(rule: Rule, claim: Claim) -> str | None:
    """The request reaches the hook only as JSON on its standard input."""
    environment = {name: value for name, value in os.environ.items() if "PASSPHRASE" not in name}
    try:
        hook = await asyncio.create_subprocess_exec(
            *rule.hook, stdin=PIPE, stdout=DEVNULL, env=environment, start_new_session=True
        )
    except OSError as error:
        return f"cannot be run: {error.strerror}"
    try:
        async with asyncio.timeout(HOOK_SECONDS):
            # uvloop raises RuntimeError if the hook has ended without reading.
            with suppress(RuntimeError):
                await hook.communicate(json.encode(describe(claim)) + b"\n")
            status = await hook.wait()
    except TimeoutError:
        return f"did not answer in {HOOK_SECONDS:g} s"
    finally:
        if hook.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(hook.pid, signal.SIGKILL)
            await hook.wait()
    return f"refused, with exit status {status}" if status else None
