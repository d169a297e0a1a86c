"""The programs that a participant in a ceremony can run, by what it has and what is left to do."""

from collections.abc import Callable, Iterable

from adkg.crypto import Held, Secret
from adkg.protocols.dkg.class_keygen import ClassGeneration
from adkg.protocols.dkg.events import Farewell
from adkg.protocols.dkg.generation import Secrets
from adkg.protocols.dkg.handover import hand_over
from adkg.protocols.dkg.keygen import KeyGeneration
from adkg.protocols.dkg.outcome import Outcome
from adkg.protocols.dkg.retirement import Retirement
from adkg.protocols.runtime.committee import Committee
from adkg.protocols.runtime.events import Entered, Phase
from adkg.protocols.runtime.node import Node
from adkg.protocols.runtime.scheduler import Rule

Generate = Callable[[Node, Committee, Secrets], Rule]
"""A member's whole run. Any protocol that emits a ceremony's events can stand in for ours."""


async def generate(
    node: Node,
    committee: Committee,
    secrets: Secrets,
    *,
    vote: bool = True,
    stored: Outcome | None = None,
) -> None:
    """A member's whole run, by the ceremony's method."""
    method = ClassGeneration if committee.class_keys else KeyGeneration
    await method(node, committee, secrets).run(vote=vote, stored=stored)


async def learn_outcome(
    node: Node, committee: Committee, identity: Secret, old_share: Held | None = None
) -> None:
    """All that a member can do without its one-use key: get the public result, but no share."""
    retirement = Retirement(node, committee, identity)
    await _hand_over_and_erase(node, committee, identity, old_share)
    if outcome := await retirement.fetch():
        retirement.output(outcome, None)
    await retirement.signed_off()


async def hand_over_and_retire(
    node: Node,
    committee: Committee,
    identity: Secret,
    old_share: Held | None,
    stored: Outcome | None = None,
) -> None:
    """A guest's run. It retires once the new committee is sure to finish (rule K.6).

    A member whose new share is `stored`, but whose one-use key is gone, waits in the same way.
    """
    retirement = Retirement(node, committee, identity)
    await _hand_over_and_erase(node, committee, identity, old_share)
    if stored:
        retirement.recall(stored)
    else:
        node.emit(Entered(Phase.HANDING_OVER))
        if outcome := await retirement.fetch():
            retirement.output(outcome, None)
    await retirement.may_retire()
    retirement.retire()
    await retirement.all_departed()


async def serve_latecomers(
    node: Node,
    committee: Committee,
    identity: Secret,
    *,
    outcome: Outcome,
    farewell: Farewell,
    confirmed: Iterable[int],
    departed: Iterable[int],
) -> None:
    """A run after retirement: say again all that is still owed."""
    retirement = Retirement(node, committee, identity)
    retirement.resume(outcome, farewell, confirmed, departed)
    await retirement.all_departed()


async def _hand_over_and_erase(
    node: Node, committee: Committee, identity: Secret, old_share: Held | None
) -> None:
    """These roles have no other use for the share. Its stored copy stays until retirement."""
    if old_share:
        try:
            await hand_over(node, committee, identity, old_share)
        finally:
            old_share.erase()
