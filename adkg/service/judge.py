"""Rule L1: this member's own decision on a claim, by its policy, a hook or its operator."""

import asyncio
import os
import signal
from collections import defaultdict, deque
from collections.abc import Callable
from contextlib import suppress
from subprocess import DEVNULL, PIPE
from typing import Any, NamedTuple

from msgspec import json

from adkg.service.audit import OPERATOR, Audit
from adkg.service.claims import APPROVED, COMMAND, PENDING, REFUSED, Claim, Recent
from adkg.service.policy import APPROVE, REFUSE, Policy, Rule
from adkg.service.proposal import BEACON_ROUND

HOOK_SECONDS = 10.0
HOUR = 3600

_MOST_DECISIONS = 4096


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
        self._counted = defaultdict[str, deque[float]](deque)
        self._by_operator = Recent[tuple[str, str], tuple[str, float]](_MOST_DECISIONS)
        for entry in audit.remembered(since=clock() - HOUR):
            if entry.quota:
                self._counted[entry.quota].append(entry.time)
            if entry.decider == OPERATOR:
                self._by_operator.put((entry.id, entry.requester), (entry.decision, entry.time))

    def by_operator(self, claim: Claim, decision: str) -> Verdict:
        """It holds for an hour, so that a requester's restart does not ask again."""
        self._by_operator.put((claim.id, claim.case.requester), (decision, self._clock()))
        return Verdict(decision, OPERATOR, _operators_reason(decision))

    async def verdict(self, claim: Claim) -> Verdict:
        if claim.requester == COMMAND:
            return Verdict(APPROVED, COMMAND)
        now = self._clock()
        earlier = self._by_operator.get((claim.id, claim.case.requester))
        if earlier and now - earlier[1] < HOUR:
            return Verdict(earlier[0], "operator, earlier", _operators_reason(earlier[0]))
        rule = self.policy.rule_for(claim.case, now)
        if rule is None:
            if claim.case.kind == BEACON_ROUND:
                return Verdict(APPROVED, "clock")
            return Verdict(APPROVED, str(claim.requester)) if claim.is_own else _NO_RULE
        decider = f"rule at line {rule.line}"
        if rule.action == REFUSE:
            return Verdict(REFUSED, decider, "its policy refuses this")
        if rule.hook and self._has_room(rule) and (cause := await _objection(rule, claim)):
            return Verdict(REFUSED, decider, f"its hook {cause}")
        if not self._has_room(rule):
            return Verdict(REFUSED, decider, "its policy allows no more of these in this hour")
        quota = rule.quota if rule.max_per_hour else None
        if quota:
            self._counted[quota].append(self._clock())
        is_approved = rule.action == APPROVE or claim.is_own
        return Verdict(APPROVED if is_approved else PENDING, decider, quota=quota)

    def _has_room(self, rule: Rule) -> bool:
        if rule.max_per_hour is None:
            return True
        times = self._counted[rule.quota]
        while times and times[0] <= self._clock() - HOUR:
            times.popleft()
        return len(times) < rule.max_per_hour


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
