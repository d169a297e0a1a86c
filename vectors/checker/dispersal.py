"""A dealing in pieces: "Dispersed"."""

from . import fragments, merkle
from .dealing import Dealing


class Dispersal:
    def __init__(self, dealing: Dealing) -> None:
        self.dealing, self.t = dealing, dealing.c.t
        self.ciphertexts = dealing.ciphertexts
        has_bad_leaf = dealing.fault is not None and dealing.fault.spoils == "leaf"
        encoded = dealing.true_ciphertexts if has_bad_leaf else dealing.ciphertexts
        self.block = b"".join(encoded.values())
        self.fragments = {j: fragments.fragment(self.block, self.t, j) for j in encoded}
        self.tree = _tree(self.ciphertexts, self.fragments)

    def payload(self) -> bytes:
        dealing = self.dealing
        points = [p for row in [*dealing.commitments, dealing.coin_commitment] for p in row]
        hints = b"".join(map(dealing.c.group.hint, points))
        return self.tree.root + dealing.head + hints + dealing.tail

    def piece(self, j: int) -> bytes:
        return self.ciphertexts[j] + self.fragments[j] + self.tree.path(j)

    def fragment_proof(self, j: int) -> bytes:
        return self.fragments[j] + merkle.leaf(self.ciphertexts[j]) + self.tree.path(j)

    def ciphertext_proof(self, j: int) -> bytes:
        return self.ciphertexts[j] + merkle.leaf(self.fragments[j]) + self.tree.path(j)

    def roots_differ(self, senders: set[int]) -> bool:
        """J.5, with the fragments of t + 1 of these senders."""
        chosen = {j: self.fragments[j] for j in sorted(senders)[: self.t + 1]}
        block = rest = fragments.decode(chosen, len(self.block))
        ciphertexts = {}
        for j, sent in self.ciphertexts.items():
            ciphertexts[j], rest = rest[: len(sent)], rest[len(sent) :]
        again = {j: fragments.fragment(block, self.t, j) for j in ciphertexts}
        return _tree(ciphertexts, again).root != self.tree.root


def _tree(ciphertexts: dict[int, bytes], parts: dict[int, bytes]) -> merkle.Tree:
    leaf = merkle.leaf
    return merkle.Tree([merkle.node(leaf(ciphertexts[j]), leaf(parts[j])) for j in ciphertexts])
