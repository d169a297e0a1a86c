"""The ADKG with a user's own broadcast, binary agreement or agreement on the dealers in it."""

from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial

from adkg.crypto import InvalidData, Party, Secret
from adkg.errors import AdkgError, UsageError
from adkg.protocols.blocks.aba import ONE, ZERO, AgreementFamily, CommonCoins
from adkg.protocols.blocks.acss import Sharings
from adkg.protocols.blocks.broadcast import MakeBroadcasts, Predicate
from adkg.protocols.blocks.dealer_agreement import DealerAgreement
from adkg.protocols.blocks.mvba import fewest_dealers
from adkg.protocols.dkg.generation import Secrets
from adkg.protocols.dkg.handover import Handovers
from adkg.protocols.dkg.keygen import Agree, KeyGeneration
from adkg.protocols.program import arguments
from adkg.protocols.program.arguments import Name
from adkg.protocols.program.coins import CoinsOfSharings
from adkg.protocols.program.events import PartReturned
from adkg.protocols.program.holdings import Holdings
from adkg.protocols.program.node import Node
from adkg.protocols.runtime import node as runtime
from adkg.protocols.runtime.committee import Committee
from adkg.protocols.runtime.events import Entered, Phase
from adkg.protocols.runtime.shape import Began

Dealers = Callable[[], Iterable[int] | None]
"""Gives None until it knows the dealers."""

Broadcast = Callable[
    [Node, int, bytes | None, Callable[[bytes], Awaitable[bool]]], Awaitable[bytes]
]
BinaryAgreement = Callable[[Node, bool], Awaitable[bool]]
AgreementOnDealers = Callable[[Node, "DealtSharings"], Awaitable[Iterable[int]]]


@dataclass(frozen=True, kw_only=True)
class Parts:
    """None stands for ours."""

    broadcast: Broadcast | None = None
    binary_agreement: BinaryAgreement | None = None
    dealer_agreement: AgreementOnDealers | None = None

    async def generate(self, node: runtime.Node, committee: Committee, secrets: Secrets) -> None:
        await _Variant(node, committee, secrets, self).run()


class DealtSharings:
    """What an agreement on the dealers sees of the sharing phase."""

    def __init__(self, node: runtime.Node, holdings: Holdings, sharings: Sharings) -> None:
        self.complete = sharings.shares.keys()
        """The dealers whose sharings are complete here. It grows, and ends the same everywhere."""
        self._node = node
        self._holdings = holdings
        self._sharings = sharings

    def with_coins(self, name: Name, dealers: Dealers) -> Node:
        """A namespace whose coins come from the sharings of `dealers()`, once that names them."""
        arguments.check_test("`with_coins`", dealers)
        node = _namespace(self._node, arguments.text_of(name))

        async def complete_dealers() -> list[int]:
            named = await own.until(dealers, "the dealers from whose sharings its coins come")
            chosen = _coin_dealers(named, node)
            await own.until(lambda: set(chosen) <= self.complete, "its coins' sharings")
            return chosen

        coins = partial(CoinsOfSharings, self._holdings, self._sharings, complete_dealers)
        own = Node(node, self._holdings, coins)
        return own


class _Variant(KeyGeneration):
    def __init__(
        self, node: runtime.Node, committee: Committee, secrets: Secrets, parts: Parts
    ) -> None:
        super().__init__(node, committee, secrets)
        self._parts = parts
        self._holdings = Holdings(committee, node.me, secrets.seed)
        self._make_broadcasts: MakeBroadcasts | None = None
        if parts.broadcast:
            self._make_broadcasts = partial(_OwnBroadcasts, parts.broadcast, self._without_coins)

    def _open_sharings(self, handovers: Handovers | None) -> Sharings:
        """A user's broadcast carries whole dealings."""
        if self._make_broadcasts:
            sharings: Sharings = _OwnSharings(
                self._node, self._party, handovers, self._make_broadcasts
            )
        else:
            sharings = super()._open_sharings(handovers)
        self._dealt = DealtSharings(self._node, self._holdings, sharings)
        return sharings

    def _open_agreement(self, sharings: Sharings) -> Agree:
        node = self._node
        if agree := self._parts.dealer_agreement:
            return partial(self._agree_on_dealers, agree, sharings)
        make: Callable[..., DealerAgreement] = DealerAgreement
        if agreement := self._parts.binary_agreement:
            make = partial(_WithOwnAgreements, agreement, self._dealt)
        return make(node, self._committee, self._party, sharings, self._make_broadcasts).run

    async def _agree_on_dealers(self, agree: AgreementOnDealers, sharings: Sharings) -> list[int]:
        node = self._node
        fewest = fewest_dealers(node.n, node.t)
        await sharings.completed.until(lambda: len(sharings.shares) >= fewest)
        node.emit(Entered(Phase.AGREEMENT))
        work = agree(self._without_coins("dealer agreement"), self._dealt)
        named = await arguments.result_of("dealer_agreement", work)
        dealers = _checked(named, node, fewest, "dealer_agreement")
        node.emit(PartReturned("dealer_agreement", "", dealers))
        await sharings.completed.until(lambda: set(dealers) <= sharings.shares.keys())
        return dealers

    def _without_coins(self, name: str) -> Node:
        def refuse() -> None:
            raise UsageError(
                f"{name}: it needs a coin, and inside the ADKG there is no key for one yet. A "
                "broadcast must do without. An agreement on the dealers gets coins from "
                "`sharings.with_coins`."
            )

        return self._dealt.with_coins(name, refuse)

    def _erase(self) -> None:
        self._holdings.erase()
        super()._erase()


class _OwnSharings(Sharings):
    async def _complete(self, dealer: int) -> None:
        try:
            await super()._complete(dealer)
        except InvalidData as error:
            raise _delivered_invalid(f"dealing {dealer}", str(error)) from None


class _OwnBroadcasts:
    def __init__(
        self,
        broadcast: Broadcast,
        open_node: Callable[[str], Node],
        node: runtime.Node,
        topic: int,
        sizes: list[int],
        is_valid: Predicate,
        seed: Secret | None = None,
        leaders: Sequence[int] = (),
        *,
        name: str,
    ) -> None:
        self._broadcast = broadcast
        self._open_node = open_node
        self._node = node
        self._sizes = sizes
        self._is_valid = is_valid
        self._name = name
        self._own: bytes | None = None
        self._proposed = node.signal()

    def propose(self, payload: bytes) -> None:
        self._own = payload
        self._proposed.notify()

    def receive(self, instance: int, payload: bytes) -> None:
        raise UsageError("a variant makes new keys only, and takes no old holder's dealing.")

    async def deliver(self, instance: int) -> bytes:
        """Member j leads instance j, and begins it when it has its value."""
        name = f"{self._name} {instance}"

        def fits(payload: object) -> bool:
            return isinstance(payload, bytes) and len(payload) == self._sizes[instance - 1]

        async def is_valid(payload: bytes) -> bool:
            return fits(payload) and await self._is_valid(instance, payload)

        is_leader = instance == self._node.me
        value = await self._proposed.until(lambda: self._own) if is_leader else None
        work = self._broadcast(self._open_node(name), instance, value, is_valid)
        payload = await arguments.result_of("broadcast", work)
        if not fits(payload):
            raise _delivered_invalid(name, "it is not bytes of the right length")
        self._node.emit(PartReturned("broadcast", name, payload))
        return payload


class _OwnAgreements:
    """Each begins when it gets its input."""

    def __init__(
        self, node: runtime.Node, agreement: BinaryAgreement, open_node: Callable[[int], Node]
    ) -> None:
        self.inputs: dict[int, bytes] = {}
        self.decisions: dict[int, bytes] = {}
        self.changed = node.signal()
        self._node = node
        self._agreement = agreement
        self._open_node = open_node

    def input(self, j: int, bit: bytes) -> None:
        if j not in self.inputs:
            self.inputs[j] = bit
            self._node.spawn(self._run(j))
            self.changed.notify()

    async def _run(self, j: int) -> None:
        work = self._agreement(self._open_node(j), self.inputs[j] == ONE)
        decision = await arguments.result_of("binary_agreement", work)
        if not (isinstance(decision, int) and decision in (0, 1)):
            raise UsageError(f"binary_agreement returned {decision!r:.40}. Return True or False.")
        self._node.emit(PartReturned("binary_agreement", f"agreement {j}", bool(decision)))
        self.decisions[j] = ONE if decision else ZERO
        self.changed.notify()


class _WithOwnAgreements(DealerAgreement):
    def __init__(
        self,
        agreement: BinaryAgreement,
        dealt: DealtSharings,
        node: runtime.Node,
        committee: Committee,
        party: Party,
        sharings: Sharings,
        make_broadcasts: MakeBroadcasts | None,
    ) -> None:
        self._agreement = agreement
        self._dealt = dealt
        super().__init__(node, committee, party, sharings, make_broadcasts)

    def _open_agreements(self, node: runtime.Node, coins: CommonCoins) -> AgreementFamily:
        def open_node(j: int) -> Node:
            return self._dealt.with_coins(f"agreement {j}", partial(self._proposed_dealers, j))

        return _OwnAgreements(node, self._agreement, open_node)

    def _proposed_dealers(self, j: int) -> list[int] | None:
        return self._dealers_of(self._usable[j]) if j in self._usable else None


def _namespace(parent: runtime.Node, name: str) -> runtime.Node:
    node = parent.child(name)
    node.emit(Began(node.path))
    return node


def _checked(named: object, node: runtime.Node, fewest: int, place: str) -> list[int]:
    dealers = list(named) if isinstance(named, Iterable) else []
    are_members = all(isinstance(dealer, int) and dealer in node.members for dealer in dealers)
    if not are_members or len(set(dealers)) < fewest:
        raise UsageError(
            f"{place}: {named!r:.80} are not {fewest} or more members' numbers. Fewer dealers "
            "would not keep the secret."
        )
    return sorted(set(dealers))


def _coin_dealers(named: object, node: runtime.Node) -> list[int]:
    """Only members 1..2t+1 deal a secret for the coins. Any n - t members include t + 1 of them."""
    t = node.t
    dealers = _checked(named, node, t + 1, node.place)[: t + 1]
    if dealers[-1] > 2 * t + 1:
        raise UsageError(
            f"{node.place}: its coins need t + 1 = {t + 1} of the dealers 1 to {2 * t + 1}, since "
            "the others deal no secret for coins. Name n - t dealers, which always have so many."
        )
    return dealers


def _delivered_invalid(name: str, cause: str) -> AdkgError:
    return AdkgError(
        f"{name}: the broadcast has delivered a value that is not valid: {cause}. It may deliver "
        "only what `is_valid` has accepted at t + 1 honest members."
    )
