"""Rules L2 and L5: this member's standing session with the other members of one served key."""

import asyncio
import logging
from collections import Counter
from collections.abc import Collection
from typing import Protocol

from adkg.crypto import InvalidData, digest
from adkg.net.notes import NoteSession
from adkg.net.stream import Stream
from adkg.node.host import Host
from adkg.protocols.runtime.events import Blame, Fault
from adkg.service import notes
from adkg.service.claims import Claim
from adkg.service.notes import Drop, Known, Note, Propose, Refuse, Still
from adkg.service.served_key import ServedKey, uses_presignatures
from adkg.service.sessions import Listener, Sessions

log = logging.getLogger("adkg")

CHEATS_WAIT = 0.25
"""Seconds for which a proven cheat is not asked, so that the others usually sign without it."""


class Office(Protocol):
    """Where the peers' proposals and answers go."""

    def on_proposal(self, circle: "Circle", member: int, encoded: bytes) -> None: ...

    def on_refusal(self, circle: "Circle", member: int, claim: Claim, reason: str) -> None: ...

    def on_drop(self, circle: "Circle", member: int, name: bytes) -> None: ...

    def on_still(self, circle: "Circle", member: int, names: Collection[bytes]) -> None: ...


class Circle:
    def __init__(self, host: Host, key: ServedKey, office: Office, listener: Listener) -> None:
        self.key = key
        self.sessions = Sessions(host, key, listener)
        self.faults = Counter[tuple[int, Fault]]()
        self.is_superseded = False
        self._office = office
        self._proposed: dict[bytes, list[Claim]] = {}
        self._cheats: set[int] = set()
        self._linked: set[int] = set()
        sid = digest("service", key.committee.sid)
        self.entry = NoteSession(host.table, sid, self.sessions.peers, self)
        self.entry.watchers.append(self._log_link)

    @property
    def can_sign(self) -> bool:
        is_willing = self.key.guard is None or self.key.guard.can_sign
        return len(self.entry.linked) + 1 >= self.key.committee.k and is_willing

    def tell(self, member: int, note: Note) -> None:
        self.entry.tell(member, notes.encode(note))

    def begin(self, claim: Claim) -> None:
        """Take part in signing a claim that this member has approved."""
        everyone = self.sessions.peers.keys()
        if not claim.is_proposed:
            # A helper needs only the asker, unless the scheme has every member talk to every other.
            askers = [j for j in everyone if self.key.committee.participants[j] == claim.requester]
            is_mesh = claim.is_own or uses_presignatures(claim.proposal)
            self.sessions.join(claim, everyone if is_mesh else askers)
            return
        first = everyone if uses_presignatures(claim.proposal) else everyone - self._cheats
        self.sessions.join(claim, ())
        if claim.outcome.done():
            return
        self._proposed.setdefault(claim.name, []).append(claim)
        self._propose(claim, first)
        if rest := everyone - first:
            asyncio.get_running_loop().call_later(CHEATS_WAIT, self._propose, claim, rest)

    def ask_refusers_again(self, claim: Claim) -> None:
        """Their cause may have passed."""
        refusers = [j for j in self.sessions.peers if self.key.name_of(j) in claim.refusals]
        claim.refusals.clear()
        self._propose(claim, refusers)

    def answer(self, claim: Claim, note: Note) -> None:
        """To the peer whose claim it is, if it is a peer's."""
        for member, identity in self.key.committee.participants.items():
            if identity == claim.requester:
                self.tell(member, note)

    def end(self, claim: Claim) -> None:
        self.sessions.leave(claim)
        alike = self._proposed.get(claim.name, [])
        if claim in alike:
            alike.remove(claim)
            if not alike:
                del self._proposed[claim.name]
                body = notes.encode(Drop(claim.name))
                for member in self.entry.streams:
                    self.entry.tell(member, body)

    def blame(self, blame: Blame) -> str:
        """Each member's first fault of a kind is logged, and the rest are counted."""
        label = self.key.record.label(blame.member)
        text = f"{label} is faulty ({blame.fault}): {blame.reason}."
        self._cheats.add(blame.member)
        self.faults[blame.member, blame.fault] += 1
        if self.faults[blame.member, blame.fault] == 1:
            log.warning(f"Key {self.key.name!r}: {text}")
        return text

    def on_note(self, member: int, body: bytes) -> None:
        if self.is_superseded:
            return
        try:
            note = notes.decode(body)
        except InvalidData:
            return  # A later release may have more to say.
        match note:
            case Propose(encoded):
                self._office.on_proposal(self, member, encoded)
            case Refuse(name, reason):
                shown = "".join(c if c.isprintable() else "?" for c in reason)
                for claim in list(self._proposed.get(name, ())):
                    self._office.on_refusal(self, member, claim, shown)
            case Known(name, signature):
                for claim in self._proposed.get(name, ()):
                    self.sessions.offer(claim, member, signature)
            case Drop(name):
                self._office.on_drop(self, member, name)
            case Still(names):
                self._office.on_still(self, member, set(names))

    def repeat_to(self, member: int) -> None:
        """The peer judges anew whatever it has refused, so its refusals are void."""
        self.tell(member, Still(list(self._proposed)))
        for alike in list(self._proposed.values()):
            for claim in alike:
                claim.refusals.pop(self.key.name_of(member), None)
            self._propose(alike[0], [member])

    def _propose(self, claim: Claim, members: Collection[int]) -> None:
        if claim in self._proposed.get(claim.name, ()):
            body = notes.encode(Propose(claim.encoded))
            for member in members:
                self.entry.tell(member, body)
                self.sessions.call(claim, member)  # Its operator may be signing the same already.

    def _log_link(self, stream: Stream) -> None:
        if stream.is_linked != (stream.member in self._linked):
            self._linked ^= {stream.member}
            state = "is linked" if stream.is_linked else "has gone"
            log.info(f"Key {self.key.name!r}: {self.key.record.label(stream.member)} {state}.")
