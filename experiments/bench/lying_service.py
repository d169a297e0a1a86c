"""`adkg serve`, but each signature share that it sends is wrong. It takes the same flags."""

from collections.abc import Iterator
from typing import Any
from unittest import mock

from msgspec.structs import replace

from adkg.cli import main
from adkg.crypto import hash_to_curve
from adkg.protocols.runtime.channel import Arrival, Outbox
from adkg.protocols.runtime.message import Message, pack
from adkg.protocols.runtime.session import Frame
from adkg.protocols.signing.bls import Partial
from adkg.protocols.signing.frost import Reply
from adkg.service.desk import Desk

_SOME_POINT = hash_to_curve("bls12-381-g2", b"wrong", b"share")
"""It decodes as a share for a key on bls12-381, so only a pairing shows that it is none."""


class WrongShares:
    has_crashed = False

    def rewrite(self, arrivals: list[Arrival], outbox: Outbox, peers: list[int]) -> Iterator[Frame]:
        for peer in peers:
            for frame in pack([_spoiled(message) for message in outbox.messages_for(peer)]):
                yield peer, frame


def _spoiled(message: Message) -> Message:
    if isinstance(message, Partial):
        return replace(message, value=_SOME_POINT)
    if isinstance(message, Reply) and message.share:
        return replace(message, share=bytes(len(message.share)))
    return message


class LyingDesk(Desk):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.tamperer = lambda _: WrongShares()


if __name__ == "__main__":
    with mock.patch("adkg.service.service.Desk", LyingDesk):
        main()
