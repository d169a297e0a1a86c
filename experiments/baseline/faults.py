"""The simulator's adversaries, with those that forge adkg's own formats adapted to the baseline."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, cast

from msgspec.structs import replace

from adkg.crypto import Party, Secret
from adkg.protocols.runtime.committee import Committee
from adkg.sim import faults
from adkg.sim import messages as m
from adkg.sim.adversary import Adversary
from experiments.baseline.keygen import scheme_for
from experiments.baseline.low import LowThreshold
from experiments.baseline.scheme import Scheme

FAULTS = (
    "silent",
    "crash",
    "withhold",
    "bad-fragment",
    "split-vote",
    "bad-coin",
    "garbage",
    "flood",
)
"""The simulator's adversaries that apply as they are."""

_SEED_SIZE = 32


class _Forger(Adversary):
    """The baseline broadcasts whole dealings, whatever the ceremony says."""

    def __init__(self, committee: Committee, *arguments: Any, **options: Any) -> None:
        self._baseline_committee = committee
        super().__init__(replace(committee, dispersal=False), *arguments, **options)

    def scheme(self) -> Scheme:
        """This member's, with a new seed each time, and so another dealing."""
        seed = Secret.from_bytes(self.random.randbytes(_SEED_SIZE))
        return scheme_for(self._baseline_committee, self.me, seed)


class Equivocate(_Forger, faults.Equivocate):
    def impostor(self, encryption_keys: tuple[bytes, ...], dealer: int = 0) -> Party:
        return self.scheme().as_party()


@dataclass(frozen=True)
class _CheatingDealer:
    scheme: Scheme
    victims: list[int]

    def deal(self) -> bytes:
        polynomial = self.scheme.polynomial()
        shares = self.scheme.shares_of(polynomial) | dict.fromkeys(self.victims, 0)
        return self.scheme.encode(polynomial, shares)


class BadShare(_Forger, faults.BadShare):
    """At the low threshold the victims complain. At a high one, everybody refuses the dealing."""

    def impostor(self, encryption_keys: tuple[bytes, ...], dealer: int = 0) -> Party:
        return cast(Party, _CheatingDealer(self.scheme(), self.victims))


class FalseComplaint(_Forger, faults.FalseComplaint):
    def receive(self, sender: int, message: m.Message) -> None:
        match message:
            case m.Propose(payload, topic=m.DEALINGS) if sender in self.honest:
                self.inject(m.Complain(sender, self.scalars(3)), to=self.honest[1::2])
                scheme = self.scheme()
                if isinstance(scheme, LowThreshold):  # At a high one no complaint has a true proof.
                    dealing, _ = scheme.receive_dealing(sender, payload)
                    self.inject(m.Complain(sender, scheme.complain(dealing)), to=self.honest[::2])


class BadKey(_Forger, faults.BadKey):
    """Gets a wrong public share in ahead of the honest ones."""

    def start(self) -> None:
        self.inject(m.Key(self.scheme().group.G + self.scalars(2)))

    def send(self, recipient: int, message: m.Message) -> Iterator[m.Message]:
        if not isinstance(message, m.Key):
            yield message


ADVERSARIES: dict[str, type[Adversary]] = {kind: faults.FAULTS[kind] for kind in FAULTS} | {
    "equivocate": Equivocate,
    "bad-share": BadShare,
    "false-complaint": FalseComplaint,
    "bad-key": BadKey,
}
"""Every kind but `bad-randex`: the baseline has no such message."""
