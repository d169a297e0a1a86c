"""One dealing as its dealer makes it, and as a member reads it: "Dealings"."""

from typing import Generic

from . import proofs, signatures
from .ceremony import Ceremony
from .groups import RISTRETTO
from .hashes import H, secret
from .polynomials import Value, combine, evaluate, interpolate, powers
from .proofs import Statement


class Sharing(Generic[Value]):
    """The scalars of a dealing. It has a polynomial for each place in a share."""

    def __init__(self, c: Ceremony, pads: dict[int, list[Value]], old_shares: list[Value]) -> None:
        self.q = c.q
        self.polynomials: list[list[Value]] = [
            interpolate({j: pads[j][place] for j in range(1, c.t + 2)}, c.q)
            for place in range(len(pads[1]))
        ]
        self.offsets: list[Value] = []
        for s, old_share in enumerate(old_shares):
            self.offsets.append((old_share - self.polynomials[2 * s][0]) % c.q)
            self.polynomials[2 * s][0] = old_share

    def share(self, member: int) -> list[Value]:
        return [evaluate(polynomial, member, self.q) for polynomial in self.polynomials]


class Dealing:
    def __init__(self, c: Ceremony, d: int) -> None:
        self.c, self.d, self.dealer = c, d, c.dealers[d]
        self.fault = c.fault if c.fault and c.fault.dealer == d else None
        group = c.group
        if d <= c.n:
            old_shares, self.seed = [], c.seeds[d]
            self.S = -(-c.B * c.k // (c.n - 2 * c.t))
        else:
            old_shares, self.S = c.old_shares[self.dealer], c.B
            encoded = [group.encode(share) for share in old_shares]
            self.seed = secret("share-set", *encoded) if c.B > 1 else encoded[0]
        has_coin = d <= 2 * c.t + 1
        self.width = 2 * self.S + has_coin

        e = RISTRETTO.scalar("ephemeral", c.sid, self.seed)
        self.E = RISTRETTO.mul(e, RISTRETTO.G)
        self.pads = {j: self.pads_of(j, RISTRETTO.mul(e, c.X[j])) for j in c.everyone}
        self.sharing = Sharing(c, self.pads, old_shares)

        f = self.sharing.polynomials
        self.commitments = [self._commit(f[2 * s], f[2 * s + 1]) for s in range(self.S)]
        self.coin_commitment = self._commit(f[-1], [0] * (c.t + 1)) if has_coin else []
        self.key_commitments = b"".join(point for row in self.commitments for point in row)

        statement = Statement(RISTRETTO, ("dealer", c.sid, d), [RISTRETTO.G], [self.E])
        proof = proofs.prove(statement, self.seed, e)
        proofs.verify(statement, proof)
        self.head = self.key_commitments + b"".join(self.coin_commitment) + self.E + proof

        self.true_ciphertexts = {
            j: c.encrypt(self.sharing.share(j), self.pads[j]) if j > c.t + 1 else b""
            for j in c.everyone
        }
        self.ciphertexts = dict(self.true_ciphertexts)
        if self.fault:
            spoiled = bytearray(self.ciphertexts[self.fault.victim])
            spoiled[16] ^= 1
            self.ciphertexts[self.fault.victim] = bytes(spoiled)

        self.endorsement = self.tail = b""
        if old_shares:
            endorsed = H("endorsement", c.sid)
            self.endorsement = signatures.sign(c.identity_seeds[self.dealer], endorsed)
            pledge = self._pledge(old_shares) + self.endorsement
            self.tail = group.encode(*self.sharing.offsets) + pledge

    def _commit(self, polynomial: list[int], blinder: list[int]) -> list[bytes]:
        group = self.c.group
        scale = pow(group.cofactor, -1, group.q)
        return [
            group.combine([scale * a, scale * b], [group.G, group.H])
            for a, b in zip(polynomial, blinder, strict=True)
        ]

    def _pledge(self, old_shares: list[int]) -> bytes:
        c, group = self.c, self.c.group
        rho = group.scalar("pledge-weights", c.sid, self.d, self.key_commitments)
        weights = powers(rho, c.B, c.q)
        V = group.mul(combine(weights, old_shares, c.q), group.G)
        w = combine(weights, self.sharing.share(0)[1::2], c.q)
        committed = group.combine(weights, self.committed(0))
        wH = group.add(committed, group.mul(-1, V))
        statement = Statement(group, ("pledge", c.sid, self.d, V), [group.H], [wH])
        proof = proofs.prove(statement, self.seed, w)
        proofs.verify(statement, proof)
        return V + proof

    def pads_of(self, j: int, shared_point: bytes) -> list[int]:
        c = self.c
        return c.group.scalars(self.width, "share", c.sid, self.d, j, self.E, c.X[j], shared_point)

    def _at(self, commitment: list[bytes], x: int) -> bytes:
        group = self.c.group
        total = group.combine(powers(x, len(commitment), group.q), commitment)
        return group.mul(group.cofactor, total)

    def committed(self, x: int) -> list[bytes]:
        """f_s(x) G + f'_s(x) H for each s, from the commitments alone."""
        return [self._at(commitment, x) for commitment in self.commitments]

    def committed_coin(self, x: int) -> bytes:
        return self._at(self.coin_commitment, x)

    def opens_well(self, j: int) -> bool:
        """Whether member j, with its own key, finds a good share in what was sent."""
        c, group = self.c, self.c.group
        share = self.pads_of(j, RISTRETTO.mul(c.x[j], self.E))
        if j <= c.t + 1:
            for s, offset in enumerate(self.sharing.offsets):
                share[2 * s] += offset
        else:
            ciphertext = group.decode(self.ciphertexts[j])
            if max(ciphertext) >= c.q:
                return False
            share = [value + pad for value, pad in zip(ciphertext, share, strict=True)]
        if self.coin_commitment and group.mul(share[-1], group.G) != self.committed_coin(j):
            return False
        pairs = [share[2 * s : 2 * s + 2] for s in range(self.S)]
        return [group.combine(pair, [group.G, group.H]) for pair in pairs] == self.committed(j)

    def complaint(self, j: int, payload_hash: bytes) -> bytes:
        c = self.c
        K = RISTRETTO.mul(c.x[j], self.E)
        context = ("complaint", c.sid, self.d, j, payload_hash)
        statement = Statement(RISTRETTO, context, [RISTRETTO.G, self.E], [c.X[j], K])
        proof = proofs.prove(statement, c.seeds[j], c.x[j])
        proofs.verify(statement, proof)
        return K + proof

    def help(self, sender: int, recipient: int) -> bytes:
        pads = self.c.help_pads(self.width, self.d, sender, recipient)
        return self.c.encrypt(self.sharing.share(sender), pads)

    def whole(self) -> bytes:
        return self.head + b"".join(self.ciphertexts.values()) + self.tail
