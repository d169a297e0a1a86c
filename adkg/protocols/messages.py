"""Every wire message. A frame is a MessagePack array of them.

No message names its sender: the authenticated link supplies that. Lengths and ranges that depend
on the ceremony are checked by the handler that first sees the message.
"""

from collections.abc import Sequence
from enum import IntEnum
from typing import Annotated

from msgspec import Meta, MsgspecError, Struct, msgpack

from adkg.crypto import InvalidData
from adkg.protocols.class_keys import CLASS_KEY_SIZE

MAX_ROUND = 128
"""An agreement needs a later round with probability about 2^-126."""

MAX_MESSAGES = 1024
"""In one frame. A decoded message can take sixteen times its bytes."""

DEALINGS, PROPOSALS, RESPONSES = 0, 1, 2
"""The topics of the families of broadcasts. Only presigning has the third."""

CLASS_DEALINGS = 40
"""The topic of the class-group method's dealings of the key."""

MAX_POOL = 1024
"""Presignatures for one key."""

TOPICS, MAX_SCOPES = 2, 1 << 14
"""Step s of a computation has its own topics, from `TOPICS * s` on."""

Topic = (
    Annotated[int, Meta(ge=0, lt=TOPICS * MAX_SCOPES)]
    | Annotated[bytes, Meta(min_length=33, max_length=33)]
)
"""Within an attempt at presigning, or a presignature, it is that id and then the topic's byte."""

CERTIFICATE_SIZE = CLASS_KEY_SIZE + 64
"""With its owner's signature."""

ZERO, ONE, BOTH, NONE = b"0", b"1", b"2", b"-"
"""The values of agreement votes. BOTH appears only in SET, and NONE only in EST2 and AUX2."""

Digest = Annotated[bytes, Meta(min_length=32, max_length=32)]
Pair = Annotated[bytes, Meta(min_length=64, max_length=64)]
Short = Annotated[bytes, Meta(min_length=1, max_length=352)]
Index = Annotated[int, Meta(ge=1, le=65535)]
Round = Annotated[int, Meta(ge=1, le=MAX_ROUND)]


class Step(IntEnum):
    EST1 = 1
    AUX1 = 2
    SET = 3
    EST2 = 4
    AUX2 = 5
    TERM = 6


class Message(
    Struct,
    frozen=True,
    array_like=True,
    forbid_unknown_fields=True,
    omit_defaults=True,
    kw_only=True,
    gc=False,
):
    topic: Topic = 0

    @property
    def scope(self) -> int | bytes:
        return self.topic // TOPICS if isinstance(self.topic, int) else self.topic[:-1]

    @property
    def inner_topic(self) -> int:
        """As the protocols within its scope see it."""
        return self.topic % TOPICS if isinstance(self.topic, int) else self.topic[-1]


def topic_in(scope: int | bytes, topic: int) -> int | bytes:
    return TOPICS * scope + topic if isinstance(scope, int) else scope + bytes([topic])


class Propose(Message, frozen=True, tag=1):
    """The payload of the sender's own broadcast."""

    payload: bytes


class Echo(Message, frozen=True, tag=2):
    """A vote in each broadcast of a bitmap, for the digests in the same order."""

    instances: Short
    digests: bytes


class Ready(Message, frozen=True, tag=3):
    """As ECHO. No digests means: those of my ECHO."""

    instances: Short
    digests: bytes


class Need(Message, frozen=True, tag=4):
    instance: Index


class Yours(Message, frozen=True, tag=5):
    instance: Index
    fragment: bytes


class Mine(Message, frozen=True, tag=6):
    instance: Index
    fragment: bytes


class Complain(Message, frozen=True, tag=7):
    dealer: Index
    proof: Short


class Help(Message, frozen=True, tag=8):
    dealer: Index
    ciphertext: bytes


class Vote(Message, frozen=True, tag=9):
    """The same vote in each binary agreement of a bitmap. TERM is always sent as round 1."""

    step: Step
    round: Round
    value: Short
    instances: Short


class Coin(Message, frozen=True, tag=10):
    instance: Index
    round: Round
    share: Short


class Randex(Message, frozen=True, tag=11):
    ciphertext: bytes


class Key(Message, frozen=True, tag=12):
    """The sender's public share, then its blinder and the proof."""

    claim: Short


class Confirm(Message, frozen=True, tag=13):
    """The sender has stored its share, and signs the outcome's digest."""

    signature: Pair


class Done(Message, frozen=True, tag=14):
    digest: Digest


class Retire(Message, frozen=True, tag=15):
    pass


class Retired(Message, frozen=True, tag=16):
    """The sender has erased its ceremony secrets, and needs nothing more."""


class Fetch(Message, frozen=True, tag=17):
    pass


class Outcome(Message, frozen=True, tag=18):
    """The public result: T as a bitmap, the vectors A and B of its dealers, and Y_0..Y_n.

    After a reshare, T includes k old holders, and their endorsements follow the vectors.
    """

    dealers: Short
    vectors: bytes
    points: bytes


class Partial(Message, frozen=True, tag=19):
    """A BLS signature share."""

    value: Short


class Invite(Message, frozen=True, tag=20):
    """A FROST coordinator asks for a commitment. The tag is random, so a restart asks afresh."""

    tag: Pair


class Request(Message, frozen=True, tag=21):
    """A FROST coordinator asks these signers to sign, with these commitments."""

    commitments: Annotated[list[tuple[Index, Pair]], Meta(max_length=1024)]


class Reply(Message, frozen=True, tag=22):
    """Answers an invitation's tag, or a request with this commitment, and offers the next one.

    The share is empty for an invitation, and if the signer no longer has the nonces.
    """

    answers: Pair
    share: Annotated[bytes, Meta(max_length=32)]
    commitment: Pair


class Signature(Message, frozen=True, tag=23):
    """The finished signature. The sender needs nothing more."""

    value: Short


class Handover(Message, frozen=True, tag=24):
    """An old holder's dealing of its share: the PROPOSE of its second broadcast."""

    payload: bytes


class Open(Message, frozen=True, tag=25):
    """The sender's shares of the values being opened, and their proof if one is needed."""

    shares: bytes


class Hello(Message, frozen=True, tag=26):
    """The sender's tag for this run, the name of its certificate, and its presignatures' ids."""

    tag: Digest
    key: Digest
    pool: Annotated[bytes, Meta(max_length=32 * MAX_POOL)]


class Wanted(Message, frozen=True, tag=27):
    name: Digest


class Certificate(Message, frozen=True, tag=28):
    """A class-group key, its proof, and its owner's signature."""

    value: Annotated[bytes, Meta(min_length=CERTIFICATE_SIZE, max_length=CERTIFICATE_SIZE)]


class Convene(Message, frozen=True, tag=29):
    """An attempt among these members, each with its tag and the name of its certificate."""

    roster: Annotated[list[tuple[Index, Digest, Digest]], Meta(max_length=1024)]


class Bind(Message, frozen=True, tag=30):
    """The sender will never use this presignature for another request."""

    presignature: Digest
    request: Digest


class Row(Message, frozen=True, tag=31):
    """The sender's entries for the members of a bitmap. Top-ups have the same head."""

    head: Short
    members: Short
    entries: bytes


_Any = (
    Propose | Echo | Ready | Need | Yours | Mine | Complain | Help | Vote | Coin | Randex | Key
    | Confirm | Done | Retire | Retired | Fetch | Outcome
    | Partial | Invite | Request | Reply | Signature | Handover | Open
    | Hello | Wanted | Certificate | Convene | Bind | Row
)  # fmt: skip
_decoder = msgpack.Decoder(Annotated[list[_Any], Meta(max_length=MAX_MESSAGES)])


def encode(messages: Sequence[Message]) -> bytes:
    return msgpack.encode(messages)


def pack(messages: Sequence[Message]) -> list[bytes]:
    """As few frames as will hold them."""
    return [encode(messages[i : i + MAX_MESSAGES]) for i in range(0, len(messages), MAX_MESSAGES)]


def decode(frame: bytes) -> Sequence[Message]:
    try:
        batch: Sequence[Message] = _decoder.decode(frame)
    except (MsgspecError, UnicodeDecodeError, RecursionError):
        raise InvalidData("the frame does not decode") from None
    return batch
