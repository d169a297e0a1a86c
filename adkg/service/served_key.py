"""One key, or one key set, in the epoch in which it is served."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from adkg.ceremony.record import Record
from adkg.errors import UsageError
from adkg.protocols.signing.bls_checks import shared_checks
from adkg.protocols.signing.signer import Part, Signer
from adkg.schemes import registry, uses
from adkg.schemes.bip32 import ExtendedKey
from adkg.schemes.ethereum.duty import decode
from adkg.schemes.scheme import Signing
from adkg.service.claims import Recent
from adkg.service.guard import Guard
from adkg.service.proposal import Proposal

_MOST_OPENED = 1024
"""Keys of one set, unless they are validators, which all sign in turn. A share that is dropped is
wiped when its last session ends."""


class Opened(NamedTuple):
    record: Record
    signers: dict[Part, Signer]


class ServedKey:
    def __init__(
        self,
        name: str,
        record: Record,
        me: int,
        open_key: Callable[[int], tuple[Record, Signer]],
        read_xpub: Callable[[int], ExtendedKey],
        guard: Guard | None = None,
    ) -> None:
        """`record` is that of the first key, and both functions take a key's number."""
        self.name = name
        self.record = record
        self.me = me
        self.guard = guard
        self.committee = record.terms.committee()
        self._checks = shared_checks(record.curve) if guard else None
        self._open_key = open_key
        self._read_xpub = read_xpub
        self._opened = Recent[int, Opened](record.count if guard else _MOST_OPENED)

    def name_of(self, member: int) -> str:
        return self.record.terms.members[member - 1].name

    def full_name(self, number: int) -> str:
        return f"{self.name}/{number}" if self.record.count > 1 else self.name

    def open(self, number: int) -> Opened:
        if not (opened := self._opened.get(number)):
            if not 1 <= number <= self.record.count:
                raise UsageError(f"there is no key {number} in {self.name!r}. Choose another.")
            record, signer = self._open_key(number)
            signers = {part: replace(signer, part=part, checks=self._checks) for part in Part}
            opened = Opened(record, signers)
            self._opened.put(number, opened)
        return opened

    def prepare(self, proposal: Proposal, part: Part, now: float) -> Signing:
        """Rule L0, and all else that makes a request impossible. It raises UsageError."""
        record, signers = self.open(proposal.number)
        if proposal.public_key != record.public_key:
            raise UsageError("the request is for another key. Check the key's name.")
        request = proposal.request()
        scheme = registry.find(record.curve, proposal.scheme, request)
        if scheme.name != proposal.scheme:
            raise UsageError(f"the scheme is spelled {scheme.name}. Correct it.")
        is_guarded = self.guard is not None
        uses.require_signable(record, scheme.name, request.message, now, is_guarded=is_guarded)
        request = request.derived_from(lambda: self._read_xpub(proposal.number))
        return scheme.prepare(signers[part], request)

    async def objection(self, proposal: Proposal) -> str | None:
        """To a request that has been approved. Only a validator has any."""
        if self.guard is None or proposal.duty is None:
            return None
        return await self.guard.objection(proposal.public_key, decode(proposal.duty))

    def shares_history_with(self, other: "ServedKey") -> bool:
        return (self.guard and self.guard.history) is (other.guard and other.guard.history)

    def erase(self) -> None:
        for opened in self._opened.values():
            opened.signers[Part.EQUAL].share.erase()


def uses_presignatures(proposal: Proposal) -> bool:
    return any(s.uses_presignatures for s in registry.SCHEMES if s.name == proposal.scheme)
