"""A member's rules for what it signs. The first that matches decides. See docs/service.md."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

from adkg.crypto import digest
from adkg.service.proposal import SSH_CERTIFICATE, Details

APPROVE = "approve"
ASK = "ask"
REFUSE = "refuse"

CLOCK_SLACK = 120
"""Seconds by which a certificate may outlast `max_validity`, as members' clocks differ."""

USUAL_EXTENSIONS = frozenset(
    f"permit-{what}"
    for what in ("X11-forwarding", "agent-forwarding", "port-forwarding", "pty", "user-rc")
)


@dataclass(frozen=True, kw_only=True)
class Case:
    """What a rule sees of a request."""

    key: str
    kind: str
    requester: str
    details: Details


@dataclass(frozen=True, kw_only=True)
class Rule:
    """A condition that is None holds for everything."""

    line: int
    action: str
    key: str | None = None
    kind: str | None = None
    requesters: frozenset[str] | None = None
    namespaces: frozenset[str] | None = None
    principals: frozenset[str] | None = None
    certificate_type: str | None = None
    max_validity: int | None = None
    extensions: frozenset[str] | None = None
    critical_options: dict[str, str] | None = None
    max_per_hour: int | None = None
    hook: tuple[str, ...] = ()

    @cached_property
    def quota(self) -> str:
        """Names its count, which so outlasts a change of the limit or of the rules' order."""
        sets = self.requesters, self.namespaces, self.principals, self.extensions
        options = sorted((self.critical_options or {}).items())
        singles = self.key, self.kind, self.certificate_type, self.max_validity, options
        conditions = [*singles, *(sorted(each or ()) for each in sets)]
        return digest("quota", repr(conditions))[:8].hex()

    def matches(self, case: Case, now: float) -> bool:
        return (
            (self.key is None or names_key(self.key, case.key))
            and self.kind in (None, case.kind)
            and (self.requesters is None or case.requester in self.requesters)
            and (self.namespaces is None or case.details["namespace"] in self.namespaces)
            and (self.kind != SSH_CERTIFICATE or self._matches_certificate(case.details, now))
        )

    def _matches_certificate(self, certificate: Details, now: float) -> bool:
        lasts = certificate["valid_before"] - now
        return (
            self._matches_principals(certificate["principals"])
            and self.certificate_type in (None, certificate["certificate_type"])
            and (self.max_validity is None or lasts <= self.max_validity + CLOCK_SLACK)
            and (self.extensions is None or self.extensions.issuperset(certificate["extensions"]))
            and self.critical_options in (None, certificate["critical_options"])
        )

    def _matches_principals(self, principals: list[str]) -> bool:
        """To approve, all must be listed. To hold back, any. None at all stands for everyone."""
        if self.principals is None:
            return True
        if self.action == APPROVE:
            return bool(principals) and self.principals.issuperset(principals)
        return not principals or not self.principals.isdisjoint(principals)


@dataclass(frozen=True)
class Policy:
    rules: list[Rule] = field(default_factory=list)
    presigning: frozenset[str] = frozenset()
    """The keys for which ECDSA and BBS are on."""
    place: str = "the policy"

    def rule_for(self, case: Case, now: float) -> Rule | None:
        return next((rule for rule in self.rules if rule.matches(case, now)), None)

    def allows_presigning(self, key: str) -> bool:
        return any(names_key(named, key) for named in self.presigning)

    def unknown_names(self, keys: Iterable[str], members: Iterable[str]) -> list[str]:
        """A warning for each. They are no error, since a ceremony may bring them."""
        keys = set(keys)
        members = set(members)
        named = [(f"{self.place}, line {rule.line}", rule.key) for rule in self.rules if rule.key]
        named += [(self.place, key) for key in sorted(self.presigning)]
        return [
            f"{place}: this home has no key {key!r}."
            for place, key in named
            if key.partition("/")[0] not in keys
        ] + [
            f"{self.place}, line {rule.line}: no member is named {name!r}."
            for rule in self.rules
            for name in sorted((rule.requesters or frozenset()) - members)
        ]


def names_key(named: str, key: str) -> bool:
    """A set's name stands for each of its keys."""
    return named in (key, key.partition("/")[0])
