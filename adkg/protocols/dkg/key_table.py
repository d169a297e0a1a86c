"""The public side of a key set, and the Merkle tree by which its members sign it (rule M.6)."""

from functools import cached_property

from adkg.crypto import MerkleTree, point_size


class KeyTable:
    """A row for each key, numbered from 1: its public key, and then the public shares."""

    def __init__(self, points: bytes, curve: str, n: int) -> None:
        self.points = points
        self._point_size = point_size(curve)
        self._row_size = (n + 1) * self._point_size
        self.numbers = range(1, -(-len(points) // self._row_size) + 1)

    def row(self, number: int) -> bytes:
        return self.points[(number - 1) * self._row_size : number * self._row_size]

    def column(self, index: int) -> list[bytes]:
        """This member's public share of each key, or for 0 each public key."""
        starts = range(index * self._point_size, len(self.points), self._row_size)
        return [self.points[start : start + self._point_size] for start in starts]

    def path(self, number: int) -> bytes:
        return self._tree.path(number - 1)

    @property
    def root(self) -> bytes:
        return self._tree.root

    @cached_property
    def _tree(self) -> MerkleTree:
        return MerkleTree([_leaf(number, self.row(number)) for number in self.numbers])


def root_above(number: int, row: bytes, path: bytes) -> bytes:
    return MerkleTree.root_above(_leaf(number, row), number - 1, path)


def name_of_set(count: int, root: bytes) -> bytes:
    """What the members sign in place of the points."""
    return count.to_bytes(8) + root


def _leaf(number: int, row: bytes) -> bytes:
    return number.to_bytes(8) + row
