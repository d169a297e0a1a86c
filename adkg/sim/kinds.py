"""Names the messages in a frame, for reports and traces. It reads only their tags and sizes."""

from collections.abc import Hashable

from adkg.crypto import InvalidData
from adkg.protocols.runtime.message import Message, address_of, vocabulary_of
from adkg.sim.messages import KINDS

MALFORMED = "malformed"
"""The kind of a whole frame that does not decode."""

_NAMES = {
    address_of(kind, 0).tag: base.__name__.upper()
    for kind in KINDS
    for base in kind.__mro__
    if Message in base.__bases__
}
"""Another form of a kind, such as a short ECHO, has the name of that kind."""
_ARRAY_HEADER_SIZE = 1


def kinds_in(frame: bytes) -> list[tuple[str, int]]:
    """The kind and the size of each message. What is left of the frame is its header."""
    try:
        return [
            (_name_of(address.tag), len(alone) - _ARRAY_HEADER_SIZE)
            for address, alone, _ in vocabulary_of(KINDS).take_apart(frame)
        ]
    except InvalidData:
        return [(MALFORMED, len(frame))]


def _name_of(tag: Hashable) -> str:
    """A user's kind has its name for a tag."""
    return tag if isinstance(tag, str) else _NAMES.get(tag) or f"tag {tag}"
