"""What makes a request impossible, whoever would approve it. It is checked before any policy."""

from adkg.errors import Option, UsageError
from adkg.protocols.signing.signer import Part
from adkg.schemes.ethereum.duty import EXIT
from adkg.schemes.uses import Forbidden
from adkg.service.claims import COMMAND, Claim, Requester
from adkg.service.policy import Case, Policy
from adkg.service.proposal import MESSAGE, Disguised, Proposal, name_of, shown
from adkg.service.served_key import ServedKey, uses_presignatures


class NotOffered(UsageError):
    """A refusal whose cause a peer may be told, as it names nothing of the home."""


def admit(
    key: ServedKey,
    proposal: Proposal,
    requester: Requester,
    policy: Policy,
    now: float,
    *,
    is_proposed: bool = False,
) -> Claim:
    """Raises UsageError."""
    is_private = requester == COMMAND and not is_proposed
    encoded = proposal.encode()
    if not is_private:
        proposal.require_fit_to_travel(len(encoded))
    record = key.open(proposal.number).record
    name = key.full_name(proposal.number)
    try:
        kind, details = proposal.examine(record)
    except Disguised:
        if not is_private:
            raise
        kind, details = MESSAGE, shown(proposal.message or b"")
    if kind == EXIT.name and isinstance(requester, str) and requester != COMMAND:
        raise Forbidden(record, "an exit takes k operators' own word. Use `adkg eth exit`.")
    if not is_private and proposal.tweak is not None:
        raise NotOffered(
            "a tweak is never proposed, since whoever chooses it can forge. Use a ",
            Option("path"),
            ".",
        )
    if requester != COMMAND and uses_presignatures(proposal) and not policy.allows_presigning(name):
        raise NotOffered(
            f"ECDSA and BBS are off for the key {name!r}. To turn them on, name it under "
            "`presigning` in the policy."
        )
    return Claim(
        name=name_of(encoded),
        proposal=proposal,
        encoded=encoded,
        case=Case(key=name, kind=kind, requester=_label(key, requester), details=details),
        requester=requester,
        signing=key.prepare(proposal, _part(requester, is_proposed), now),
        is_proposed=is_proposed,
        opened_at=now,
    )


def renew(claim: Claim, key: ServedKey, now: float) -> None:
    """For a new epoch. Raises UsageError if the requester has left."""
    _label(key, claim.requester)
    claim.signing = key.prepare(claim.proposal, _part(claim.requester, claim.is_proposed), now)
    claim.refusals.clear()


def for_peer(error: Exception) -> str:
    if isinstance(error, Forbidden):
        return error.cause
    if isinstance(error, NotOffered | Disguised):
        return str(error)
    return "it cannot sign this with that key. Its audit log has the cause"


def _part(requester: Requester, is_proposed: bool) -> Part:
    if isinstance(requester, bytes):
        return Part.HELPER
    return Part.ASKER if is_proposed else Part.EQUAL


def _label(key: ServedKey, requester: Requester) -> str:
    """A member's name. What comes through this member's own gateways is from itself."""
    for member, identity in key.committee.participants.items():
        if identity == requester or (member == key.me and isinstance(requester, str)):
            return key.name_of(member)
    raise UsageError("the requester is no longer a member. Ask a member.")
