"""What the services of one key's members say to each other. None of it approves anything."""

from typing import Annotated

from msgspec import Meta, MsgspecError, Struct, msgpack

from adkg.crypto import InvalidData
from adkg.protocols.runtime.message import Digest, Short
from adkg.service.proposal import MAX_PROPOSAL, Proposal

MAX_REASON = 200


class _Note(Struct, frozen=True, array_like=True, forbid_unknown_fields=True):
    pass


class Propose(_Note, frozen=True, tag=1):
    proposal: Annotated[bytes, Meta(max_length=MAX_PROPOSAL)]


class Refuse(_Note, frozen=True, tag=2):
    name: Digest
    reason: Annotated[str, Meta(max_length=MAX_REASON)]


class Known(_Note, frozen=True, tag=3):
    """Answers a proposal that has been signed already."""

    name: Digest
    signature: Short


class Drop(_Note, frozen=True, tag=4):
    """The sender's proposal is signed, or given up."""

    name: Digest


class Still(_Note, frozen=True, tag=5):
    """All of the sender's open proposals. Each follows again."""

    names: list[Digest]


Note = Propose | Refuse | Known | Drop | Still

encode = msgpack.Encoder().encode
_notes: msgpack.Decoder[Note] = msgpack.Decoder(Note)
_proposals = msgpack.Decoder(Proposal)


def decode(body: bytes) -> Note:
    try:
        return _notes.decode(body)
    except (MsgspecError, UnicodeDecodeError, RecursionError):
        raise InvalidData("the note does not decode") from None


def decode_proposal(encoded: bytes) -> Proposal:
    """Each has one encoding, and so one name."""
    try:
        proposal = _proposals.decode(encoded)
    except (MsgspecError, UnicodeDecodeError, RecursionError):
        raise InvalidData("the proposal does not decode") from None
    if proposal.encode() != encoded:
        raise InvalidData("the proposal is not encoded in the usual way")
    return proposal
