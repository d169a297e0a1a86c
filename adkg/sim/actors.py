"""The made-up members of a simulation, whose secrets all follow from its seed."""

from random import Random

from msgspec import Struct

from adkg.ceremony.card import Card
from adkg.ceremony.ceremony import Ceremony
from adkg.ceremony.members import Member
from adkg.ceremony.method import ClassRoster
from adkg.ceremony.terms import Terms
from adkg.crypto import Held, Secret
from adkg.sim.setup import Setup

_FIRST_PORT = 7000
ID_SIZE = 16


class Actor(Struct):
    name: str
    identity: Secret
    card: Card | None = None
    seed: Secret | None = None
    """Behind the card."""
    share: Held | None = None

    @classmethod
    def new(cls, name: str, random: Random) -> "Actor":
        return cls(name, secret_from(random))

    def with_fresh_card(
        self, index: int, random: Random, class_group: str | None = None
    ) -> "Actor":
        seed = secret_from(random)
        address = f"127.0.0.1:{_FIRST_PORT + index}"
        card = Card.signed(self.name, address, self.identity, seed, class_group)
        return Actor(self.name, self.identity, card, seed, self.share)


def secret_from(random: Random) -> Secret:
    return Secret.from_bytes(random.randbytes(32))


def made_up_ceremony(setup: Setup, seed: int) -> tuple[Ceremony, list[Actor]]:
    random = Random(f"{seed} secrets")
    actors = [Actor.new(f"test-{j}", random) for j in range(1, setup.n + 1)]
    actors = [a.with_fresh_card(j, random, setup.class_group) for j, a in enumerate(actors, 1)]
    cards = [actor.card for actor in actors if actor.card]
    terms = Terms(
        id=random.randbytes(ID_SIZE),
        curve=setup.curve,
        faults=setup.t,
        threshold=setup.k,
        key="default",
        members=tuple(Member(card.name, card.identity_key, card.encryption_key) for card in cards),
        test=True,
        domain=setup.domain,
        coin=setup.coin,
        class_roster=ClassRoster.of(cards) if setup.class_group else None,
        dispersal=setup.dispersal,
        count=setup.count,
    )
    return Ceremony(terms, cards), actors
