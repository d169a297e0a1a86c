"""The two sessions of a program's run: the ADKG that makes the key for its coins, and its own."""

from collections.abc import Awaitable, Callable, Collection, Sequence
from functools import partial
from typing import Any

from msgspec.structs import replace

from adkg.crypto import Secret, SharedKey, digest
from adkg.errors import UsageError
from adkg.protocols.blocks.key_coins import KeyShare
from adkg.protocols.dkg.events import Departed
from adkg.protocols.dkg.retirement import Retired
from adkg.protocols.program import arguments
from adkg.protocols.program.coins import CoinsOfKey
from adkg.protocols.program.events import NamedPhase, Returned
from adkg.protocols.program.holdings import Holdings
from adkg.protocols.program.node import Node
from adkg.protocols.runtime import node as runtime
from adkg.protocols.runtime.committee import INTEGERS, PROGRAM, Committee
from adkg.protocols.runtime.events import Entered, Phase

Program = Callable[[Node], Awaitable[Any]]

FIRST_PHASE = "program"


def setup_committee(planned: Committee) -> Committee:
    """Any t + 1 members can toss a coin, so that one honest member's share reveals it."""
    sid = digest("program-setup", planned.sid)
    return replace(planned, sid=sid, k=planned.t + 1, domain=INTEGERS)


def program_committee(planned: Committee) -> Committee:
    sid = digest("program", planned.sid)
    return replace(setup_committee(planned), sid=sid, operation=PROGRAM, dispersal=False)


def check_program(program: object) -> None:
    if not callable(program):
        raise UsageError(
            "program must be an async function of a node, passed uncalled. A variant of the ADKG "
            "goes to `adkg.simulate` or `adkg.local`, as their `protocol`."
        )
    try:
        arguments.check_function("program", program, "node")
    except UsageError as error:
        raise UsageError(
            f"{error} If it is a part for the ADKG, run what `blocks.variant` makes of it."
        ) from None


async def run_program(
    program: Program,
    holdings: Holdings,
    points: Sequence[bytes],
    share: Secret,
    node: runtime.Node,
    *,
    honest: Collection[int] | None = None,
) -> None:
    """Return when this member and every other has its result, which may be never.

    Until then the blocks go on, since slower members may need this one's votes. The `points` and
    the `share` are of the key for the coins. A host that knows the `honest` members need not wait
    for the others, beside whom a background task might run for ever.
    """
    committee = holdings.committee
    proof_seed = holdings.secret(node.sid, "coin proofs")
    held = KeyShare(
        key=SharedKey(committee.curve, committee.domain, committee.k, points),
        threshold=committee.k,
        share=share,
        proof_seed=lambda: proof_seed,
    )
    finished: set[int] = set()
    changed = node.signal()

    def on_retired(sender: int, _: Retired) -> None:
        if sender not in finished:
            finished.add(sender)
            node.emit(Departed(sender))
            changed.notify()

    node.on(Retired, on_retired, count=1)
    node.emit(NamedPhase(FIRST_PHASE))
    work = program(Node(node, holdings, partial(CoinsOfKey, held)))
    node.emit(Returned(await arguments.result_of("program", work)))
    node.emit(Entered(Phase.RETIRING))
    node.send_all(Retired())
    await changed.until(lambda: finished.issuperset(honest or node.members))
