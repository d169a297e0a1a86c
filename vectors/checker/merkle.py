"""The trees of dispersal and of key sets, which docs/formats.md defines."""

from .hashes import sha256


def leaf(contents: bytes) -> bytes:
    return sha256(b"\0" + contents)


def node(left: bytes, right: bytes) -> bytes:
    return sha256(b"\1" + left + right)


class Tree:
    def __init__(self, lowest: list[bytes]) -> None:
        width = 1 << (len(lowest) - 1).bit_length()
        level = lowest + [bytes(32)] * (width - len(lowest))
        self.levels: list[list[bytes]] = []
        while len(level) > 1:
            self.levels.append(level)
            level = [node(*pair) for pair in zip(level[::2], level[1::2], strict=True)]
        self.root = level[0]

    def path(self, number: int) -> bytes:
        """The siblings from the lowest level's node of that number, from 1, to the root."""
        return b"".join(level[((number - 1) >> i) ^ 1] for i, level in enumerate(self.levels))
