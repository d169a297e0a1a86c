"""RANDEX, KEY and the outcome, for an agreed T: "From T to the key"."""

from collections import Counter

from . import outcome, proofs
from .ceremony import Ceremony
from .dealing import Dealing
from .extractor import extract, terms
from .groups import are_twins, twin
from .hashes import Field, sha256
from .polynomials import combine, evaluate, powers
from .refusal import require


class Derivation:
    def __init__(self, c: Ceremony, dealings: dict[int, Dealing]) -> None:
        self.c, self.dealings, self.T = c, dealings, sorted(dealings)
        self.commitments = b"".join(dealings[d].key_commitments for d in self.T)
        self.vectors = self.commitments + b"".join(dealings[d].endorsement for d in self.T)
        self.bitmap = outcome.dealers_bitmap(self.T, c.n)

        values = [self._new_values(x) for x in [0, *map(c.point, c.everyone)]]
        self.shares = {j: values[j] for j in c.members}
        self.rows = [[c.public(value) for value in row] for row in zip(*values, strict=True)]
        if c.old:
            keys, old_keys = ([row[0] for row in rows] for rows in (self.rows, c.old_rows))
            require(keys == old_keys, "the public key has changed")
        joined = [b"".join(row) for row in self.rows]
        self.points = b"".join(joined)
        self.digest = outcome.digest(c.sid, self.bitmap, sha256(self.vectors), joined)

    def _new_values(self, x: int) -> list[int]:
        """Each key's polynomial at x. In a refresh, z is added to the old one by H.3."""
        c, z = self.c, self._z(x)[::2]
        if c.file.operation != "refresh":
            return z
        return [(evaluate(old, x, c.q) + z[b]) % c.q for b, old in enumerate(c.old_polynomials)]

    def _z(self, x: int, holder: int = 0) -> list[int]:
        return extract(self.c, {d: self.dealings[d].sharing.share(holder) for d in self.T}, x)

    def randex(self, sender: int, recipient: int) -> bytes:
        c = self.c
        return c.encrypt(self._z(c.point(recipient), sender), c.randex_pads(sender, recipient))

    def claim(self, j: int) -> bytes:
        """Member j's KEY, which is also verified by M.4."""
        c, group = self.c, self.c.group
        z = self._z(c.point(j))
        Y = [group.mul(value, group.G) for value in z[::2]]
        twins = [twin(value) for value in z[::2]] if c.has_twins else []
        claimed = b"".join(twins + Y)
        context: tuple[Field, ...] = ("key", c.sid, len(self.T), *self.T)
        context += (self.commitments, j, claimed) if c.B > 1 else (j,)
        mixture = powers(group.scalar(*context, "mixer"), c.B, c.q)
        u, v = combine(mixture, z[::2], c.q), combine(mixture, z[1::2], c.q)
        V = group.mul(v, group.H)
        statement = proofs.Statement(group, context, [group.G, group.H], [Y[-1], V])
        proof = proofs.prove_key(statement, c.seeds[j], u, v)

        U = group.combine(mixture, Y)
        proofs.verify_key(statement, proof, U, V)
        require(group.add(U, V) == self._committed(j, mixture), "KEY does not fit the commitments")
        require(all(map(are_twins, Y, twins)), "a twin does not fit")
        return claimed + V + proof

    def _committed(self, j: int, mixture: list[int]) -> bytes:
        """That mixture of the commitments to each z_b(j), from T's commitments alone."""
        c = self.c
        weights: Counter[bytes] = Counter()
        secrets = {d: dealing.committed(0) for d, dealing in self.dealings.items()}
        for b, mixer in enumerate(mixture):
            for i, power in enumerate(powers(c.point(j), c.k, c.q)):
                for weight, d, s in terms(c, self.T, b, i):
                    weights[secrets[d][s]] += mixer * power * weight
        return c.group.combine(weights.values(), weights)
