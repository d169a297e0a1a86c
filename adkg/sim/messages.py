"""The messages of every built-in protocol in one place, for adversaries and schedules."""

from collections.abc import Sequence
from functools import lru_cache

from adkg.protocols.blocks.aba import BOTH, NONE, ONE, ZERO, Step, Vote
from adkg.protocols.blocks.acss import DEALINGS, Complain, Help
from adkg.protocols.blocks.broadcast import Echo, Propose, Ready
from adkg.protocols.blocks.coin import MAX_ROUND, Coin, Round
from adkg.protocols.blocks.dispersed_acss import ComplainWithCiphertext, Denounce
from adkg.protocols.blocks.dissemination import Mine, Need, Yours
from adkg.protocols.blocks.mvba import PROPOSALS
from adkg.protocols.blocks.pieces import Fragment, Gather, Piece
from adkg.protocols.blocks.short_votes import ShortEcho, ShortReady, Spell
from adkg.protocols.dkg.class_keygen import CLASS_DEALINGS
from adkg.protocols.dkg.derivation import Key, SetKey
from adkg.protocols.dkg.handover import Handover
from adkg.protocols.dkg.outcome import Outcome
from adkg.protocols.dkg.retirement import Confirm, Done, Fetch, Retire, Retired
from adkg.protocols.dkg.sampling import Randex
from adkg.protocols.mpc.opening import Open
from adkg.protocols.runtime.directory import Directory
from adkg.protocols.runtime.message import (
    MAX_MESSAGES,
    MAX_SCOPES,
    TOPICS,
    Digest,
    Index,
    Message,
    Pair,
    Short,
    Topic,
    Vocabulary,
    encode,
    pack,
    topic_in,
    vocabulary_of,
)
from adkg.protocols.signing.announcement import Signature
from adkg.protocols.signing.bls import Partial
from adkg.protocols.signing.bls_set import SetPartials, SetSignatures
from adkg.protocols.signing.chain_code import ChainShare, HasChainCode
from adkg.protocols.signing.frost import Invite, Reply, Request
from adkg.protocols.signing.pool import MAX_POOL
from adkg.protocols.signing.presigned.attempt import RESPONSES
from adkg.protocols.signing.presigned.binding import Bind
from adkg.protocols.signing.presigned.certificates import CERTIFICATE_SIZE, Certificate, Wanted
from adkg.protocols.signing.presigned.presigning import Complete
from adkg.protocols.signing.presigned.roll import Convene, Hello
from adkg.protocols.signing.presigned.rows import Row

__all__ = [
    "BOTH",
    "CERTIFICATE_SIZE",
    "CLASS_DEALINGS",
    "DEALINGS",
    "MAX_MESSAGES",
    "MAX_POOL",
    "MAX_ROUND",
    "MAX_SCOPES",
    "NONE",
    "ONE",
    "PROPOSALS",
    "RESPONSES",
    "TOPICS",
    "ZERO",
    "Bind",
    "Certificate",
    "ChainShare",
    "Coin",
    "Complain",
    "ComplainWithCiphertext",
    "Complete",
    "Confirm",
    "Convene",
    "Denounce",
    "Digest",
    "Done",
    "Echo",
    "Fetch",
    "Fragment",
    "Gather",
    "Handover",
    "HasChainCode",
    "Hello",
    "Help",
    "Index",
    "Invite",
    "Key",
    "Message",
    "Mine",
    "Need",
    "Open",
    "Outcome",
    "Pair",
    "Partial",
    "Piece",
    "Propose",
    "Randex",
    "Ready",
    "Reply",
    "Request",
    "Retire",
    "Retired",
    "Round",
    "Row",
    "SetKey",
    "SetPartials",
    "SetSignatures",
    "Short",
    "ShortEcho",
    "ShortReady",
    "Signature",
    "Spell",
    "Step",
    "Topic",
    "Vote",
    "Wanted",
    "Yours",
    "decode",
    "encode",
    "pack",
    "topic_in",
]

KINDS = frozenset(
    kind
    for kind in map(globals().get, __all__)
    if isinstance(kind, type) and Message in kind.__mro__[1:]
)


def decode(frame: bytes) -> Sequence[Message]:
    return vocabulary_of(KINDS).decode(frame)


def vocabulary_with(directory: Directory) -> Vocabulary:
    """The built-in kinds, and those that a member's program has named."""
    return _vocabulary_with(directory.kinds)


@lru_cache(maxsize=256)
def _vocabulary_with(kinds: frozenset[type[Message]]) -> Vocabulary:
    named = (kind for kind in kinds if isinstance(kind.__struct_config__.tag, str))
    return vocabulary_of(KINDS.union(named))
