"""The adversaries that abuse dispersal and short votes. Without those they are idle."""

from hashlib import sha256

from msgspec.structs import replace

from adkg.crypto import Code
from adkg.protocols.blocks import bitmap
from adkg.sim import lies, messages
from adkg.sim.adversary import Adversary
from adkg.sim.faults import Attacker, BadShare, Dealt, Sent
from adkg.sim.messages import Message


class BadPiece(Attacker):
    """Gives t honest members a piece with one byte changed, anywhere in it, or cut short."""

    def send(self, recipient: int, message: Message) -> Sent:
        if isinstance(message, messages.Piece) and recipient in self.victims:
            cut = self.random.randrange(len(message.piece))
            rest = message.piece[cut + 1 :] if self.random.randrange(4) else b""
            message = replace(message, piece=lies.other_bytes(message.piece[: cut + 1]) + rest)
        yield message


class BadEncoding(BadShare):
    """Deals bad shares under a root that no block has, and gives its victims no piece.

    Every other such member puts wrong ciphertexts beside true fragments. The rest have one fragment
    that is off the code.
    """

    def as_sent(self, dealer: int, dealing: bytes) -> Dealt:
        block, rest = self._party.take_apart(dealer, dealing)
        size = self._party.ciphertext_size(dealer)
        ciphertexts = [b""] * (self.t + 1)
        ciphertexts += [block[at : at + size] for at in range(0, len(block), size)]
        fragments = Code(self.t + 1, len(block)).encode(block, range(1, self.n + 1))
        last = max(self.victims) - 1
        spoiled = ciphertexts if self._faulty.index(self.me) % 2 else fragments
        spoiled[last] = lies.other_bytes(spoiled[last])
        root, pieces = under_one_root(ciphertexts, fragments)
        return Dealt(root + rest, pieces)

    def send(self, recipient: int, message: Message) -> Sent:
        if not self._committee.dispersal:
            yield message
        elif not (isinstance(message, messages.Piece) and recipient in self.victims):
            yield from super().send(recipient, message)


def under_one_root(ciphertexts: list[bytes], fragments: list[bytes]) -> tuple[bytes, list[bytes]]:
    """The root of any leaves at all, and each member's piece. docs/formats.md has the tree."""

    def leaf(value: bytes) -> bytes:
        return sha256(b"\0" + value).digest()

    def parent(left: bytes, right: bytes) -> bytes:
        return sha256(b"\1" + left + right).digest()

    pairs = list(zip(ciphertexts, fragments, strict=True))
    pieces = [ciphertext + fragment for ciphertext, fragment in pairs]
    level = [parent(leaf(ciphertext), leaf(fragment)) for ciphertext, fragment in pairs]
    height = (len(level) - 1).bit_length()
    level += [bytes(len(level[0]))] * (2**height - len(level))
    for climbed in range(height):
        pieces = [piece + level[(j >> climbed) ^ 1] for j, piece in enumerate(pieces)]
        level = list(map(parent, level[::2], level[1::2]))
    return level[0], pieces


class FalseDenounce(Attacker):
    """Denounces an honest dealer. Only a liar's first is checked, so each such picks another."""

    def start(self) -> None:
        if self._committee.dispersal and self._shape.dealings:
            dealer = self.honest[self._faulty.index(self.me) % len(self.honest)]
            self.inject(messages.Denounce(dealer), to=self.honest)


class BadEcho(Attacker):
    """Gives its short votes a wrong hash, never spells them out, and asks for all others'."""

    def send(self, recipient: int, message: Message) -> Sent:
        match message:
            case messages.ShortEcho() | messages.ShortReady():
                yield replace(message, digests=lies.other_bytes(message.digests))
            case messages.Echo(instances) if (
                self._committee.dispersal and len(bitmap.unpack(instances)) > 1
            ):
                pass
            case _:
                yield message

    def receive(self, sender: int, message: Message) -> None:
        if isinstance(message, messages.ShortEcho | messages.ShortReady):
            is_ready = isinstance(message, messages.Ready)
            self.inject(messages.Spell(is_ready, message.instances, topic=message.topic), [sender])


DISPERSAL_FAULTS: dict[str, type[Adversary]] = {
    "bad-piece": BadPiece,
    "bad-encoding": BadEncoding,
    "false-denounce": FalseDenounce,
    "bad-echo": BadEcho,
}
