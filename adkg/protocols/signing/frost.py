"""FROST (RFC 9591) made robust in the manner of ROAST (Ruffing et al., CCS 2022).

A coordinator starts an attempt whenever k signers are free, and a signer is free again once it has
answered. A signer who stalls therefore holds up one attempt only, and with k honest signers some
attempt ends. Nobody is trusted to coordinate: every member who wants the signature does.

The message never travels. A member signs the one that it was given, or nothing.
"""

from functools import partial
from typing import Annotated, NamedTuple

from msgspec import Meta, Struct

from adkg.crypto import FrostSession, InvalidData, Nonces, verify_frost
from adkg.protocols.runtime.committee import MAX_MEMBERS
from adkg.protocols.runtime.events import Fault
from adkg.protocols.runtime.message import SCALAR_SIZE, Index, Message, Pair, encode
from adkg.protocols.runtime.node import Node
from adkg.protocols.signing.announcement import MAX_RESTARTS, Announcement, judged_by
from adkg.protocols.signing.signer import Part, Signer

_COMMITMENT_SIZE = 66
"""Two points: of 32 bytes, or on secp256k1 of 33."""
Commitment = Annotated[bytes, Meta(min_length=64, max_length=_COMMITMENT_SIZE)]

_LISTED_COMMITMENT_SIZE = _COMMITMENT_SIZE + 6
"""With its member's number, in a REQUEST."""
_REPLY_SIZE = 2 * _COMMITMENT_SIZE + SCALAR_SIZE

_MOST_TURNS = 3
"""How many lower members a coordinator lets go first."""

_MOST_RUNS = 4
"""Of one coordinator, in each of which every signer does its worst."""


class Invite(Message, frozen=True, tag=20):
    """A coordinator asks for a commitment. The tag is random, so a restart asks afresh."""

    tag: Pair


class Request(Message, frozen=True, tag=21):
    """A coordinator asks these signers to sign, with these commitments."""

    commitments: Annotated[list[tuple[Index, Commitment]], Meta(max_length=MAX_MEMBERS)]


class Reply(Message, frozen=True, tag=22):
    """Answers an invitation's tag, or a request with this commitment, and offers the next one.

    The share is empty for an invitation, and if the signer no longer has the nonces.
    """

    answers: Commitment
    share: Annotated[bytes, Meta(max_length=SCALAR_SIZE)]
    commitment: Commitment


def most_attempts(n: int) -> int:
    """In one run of a coordinator. Each that fails uses up a signer, or one of its refusals."""
    return n * (MAX_RESTARTS + 1)


async def sign(node: Node, signer: Signer, message: bytes) -> None:
    """Return when every member has the signature, which may be never."""
    verify = partial(verify_frost, signer.committee.curve, signer.public_key, message)
    announcement = Announcement(node, judged_by(verify))
    Participant(node, signer, message)

    async def coordinate(coordinator: Coordinator) -> None:
        signature = await coordinator.run()
        verify(signature)  # Its shares have been checked. This guards against our own mistakes.
        announcement.adopt(signature)

    if signer.part is not Part.HELPER:
        node.spawn(coordinate(Coordinator(node, signer, message)))
    await announcement.obtain()
    await announcement.offer()


class Participant:
    """Holds one unused pair of nonces per coordinator, in memory only: a crash destroys them."""

    def __init__(self, node: Node, signer: Signer, message: bytes) -> None:
        self._node = node
        self._signer = signer
        self._message = message
        self._nonces: dict[int, Nonces] = {}
        # Answers are kept until the session closes, so their number has a limit.
        self._answers_left = dict.fromkeys(node.members, _MOST_RUNS * most_attempts(node.n))
        self._request_size = signer.committee.k * _LISTED_COMMITMENT_SIZE
        # After a restart of this member, a coordinator's whole run so far arrives at once.
        node.on(Request, self._on_request, count=most_attempts(node.n), size=self._request_size)
        node.on(Invite, self._on_invite, count=MAX_RESTARTS + 1, size=_COMMITMENT_SIZE)

    def _on_invite(self, coordinator: int, invite: Invite) -> None:
        if not self._answers_left[coordinator]:
            return
        # The coordinator may have restarted with a request still on its way. If both runs had the
        # same commitment, the share for that request would look like cheating to the new one.
        self._nonces.pop(coordinator, None)
        self._reply(coordinator, invite.tag, b"")

    def _on_request(self, coordinator: int, request: Request) -> None:
        if not self._answers_left[coordinator]:
            return
        try:
            mine = dict(request.commitments).get(self._node.me)
            if mine is None:
                raise InvalidData("it leaves out this member")
            share = self._share_for(coordinator, request, mine)
        except InvalidData as error:
            reason = f"its signing request is invalid: {error}"
            self._node.blame(coordinator, Fault.BAD_REQUEST, reason, encode([request]))
            self._answers_left[coordinator] = 0
        else:
            self._reply(coordinator, mine, share)

    def _share_for(self, coordinator: int, request: Request, commitment: bytes) -> bytes:
        # Any other commitment is altered, spent, or from before a restart. Refusing it at once
        # means that a coordinator pays a round trip for each attempt that it makes us build.
        nonces = self._nonces.get(coordinator)
        if nonces is None or nonces.commitment != commitment:
            return b""
        session = self._signer.key.session(self._message, request.commitments)
        return session.sign(self._node.me, self._signer.share, self._nonces.pop(coordinator))

    def _reply(self, coordinator: int, answers: bytes, share: bytes) -> None:
        self._answers_left[coordinator] -= 1
        if coordinator not in self._nonces:
            self._nonces[coordinator] = self._signer.key.nonces(self._signer.share)
        self._node.allow(count=1, size=self._request_size, peer=coordinator)
        self._node.send(coordinator, Reply(answers, share, self._nonces[coordinator].commitment))


class _Attempt(Struct):
    session: FrostSession
    shares: dict[int, bytes] = {}


class _Question(NamedTuple):
    """What a signer has yet to answer: the invitation's tag, or its commitment in an attempt."""

    name: bytes
    attempt: _Attempt | None = None


class Coordinator:
    def __init__(self, node: Node, signer: Signer, message: bytes) -> None:
        self._node = node
        self._key = signer.key
        self._k = signer.committee.k
        self._message = message
        self._is_alone = signer.part is Part.ASKER
        self._changed = node.signal()
        self._free: dict[int, bytes] = {}
        """The unused commitment of each signer who owes no answer."""
        tag = signer.fresh_tag() + signer.fresh_tag()
        self._unanswered = dict.fromkeys(node.members, _Question(tag))
        self._refusals = dict.fromkeys(node.members, 0)
        self._signature: bytes | None = None
        # A signer's replies to this member's earlier runs come again too.
        node.on(Reply, self._on_reply, count=_MOST_RUNS * most_attempts(node.n), size=_REPLY_SIZE)
        node.send_all(Invite(tag))

    async def run(self) -> bytes:
        def has_quorum() -> bool:
            return len(self._free) >= self._k

        await self._changed.until(has_quorum)
        # The lowest members go first, so that usually one coordinator's work serves all.
        lower_members = 0 if self._is_alone else sum(j < self._node.me for j in self._free)
        for _ in range(min(_MOST_TURNS, lower_members)):
            await self._changed.briefly(lambda: None)
        while not self._signature:
            self._start_attempt()
            await self._changed.until(lambda: self._signature is not None or has_quorum())
            if self._is_alone:
                # Those who answer first make a new quorum, usually just before the last answers.
                await self._changed.briefly(lambda: self._signature)
        return self._signature

    def _start_attempt(self) -> None:
        signers = sorted(self._free, key=self._refusals.__getitem__)[: self._k]
        commitments = [(j, self._free.pop(j)) for j in sorted(signers)]
        attempt = _Attempt(self._key.session(self._message, commitments))
        self._node.paths["frost-session"] += 1
        for signer, commitment in commitments:
            self._unanswered[signer] = _Question(commitment, attempt)
            self._node.send(signer, Request(commitments))

    def _on_reply(self, signer: int, reply: Reply) -> None:
        question = self._unanswered.get(signer)
        if question is None or reply.answers != question.name:
            return  # It was meant for one of this member's earlier runs.
        del self._unanswered[signer]
        attempt = question.attempt
        if attempt and reply.share:
            try:
                attempt.session.verify_share(signer, reply.share)
            except InvalidData:
                reason = "its signature share does not verify"
                self._node.blame(signer, Fault.BAD_PARTIAL, reason, reply.share)
                return
            attempt.shares[signer] = reply.share
            if len(attempt.shares) == self._k:
                self._signature = attempt.session.aggregate(list(attempt.shares.values()))
        elif attempt:
            # A restart looks the same as a refusal, so it is no fault, but it has a limit.
            self._refusals[signer] += 1
        self._changed.notify()
        self._key.check_commitment(reply.commitment)
        if self._refusals[signer] < MAX_RESTARTS:
            self._free[signer] = reply.commitment
