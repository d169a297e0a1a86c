"""Proofs of discrete logarithms: "Proofs". Verifying uses no witness."""

from dataclasses import dataclass

from .groups import Group, cut
from .hashes import Field, W
from .refusal import require


@dataclass(frozen=True)
class Statement:
    group: Group
    context: tuple[Field, ...]
    bases: list[bytes]
    images: list[bytes]

    def fields(self) -> list[Field]:
        letters: dict[bytes, Field] = {self.group.G: "G", self.group.H: "H"}
        fields = list(self.context)
        for base, image in zip(self.bases, self.images, strict=True):
            fields += [letters.get(base, base), image]
        return fields

    def nonces(self, seed: bytes, witnesses: list[int]) -> list[int]:
        encoded = map(self.group.encode, witnesses)
        return self.group.scalars(len(witnesses), "nonce", seed, W(*self.fields()), *encoded)

    def challenge(self, announcements: list[bytes]) -> int:
        return self.group.scalar(*self.fields(), *announcements)


def prove(statement: Statement, seed: bytes, witness: int) -> bytes:
    group = statement.group
    (nonce,) = statement.nonces(seed, [witness])
    challenge = statement.challenge([group.mul(nonce, base) for base in statement.bases])
    return group.encode(challenge, nonce + challenge * witness)


def verify(statement: Statement, proof: bytes) -> None:
    challenge, response = statement.group.decode(proof)
    announcements = [
        statement.group.combine([response, -challenge], equation)
        for equation in zip(statement.bases, statement.images, strict=True)
    ]
    require(
        statement.challenge(announcements) == challenge, f"false {statement.context[0]!r} proof"
    )


def prove_key(statement: Statement, seed: bytes, u: int, v: int) -> bytes:
    group = statement.group
    r_u, r_v = statement.nonces(seed, [u, v])
    announcements = [group.mul(r_u, group.G), group.mul(r_v, group.H)]
    challenge = statement.challenge(announcements)
    return b"".join(announcements) + group.encode(r_u + challenge * u, r_v + challenge * v)


def verify_key(statement: Statement, proof: bytes, U: bytes, V: bytes) -> None:
    """U is given apart, since a set's statement has another point in its place."""
    group = statement.group
    announcements = cut(proof[:-64], len(group.G))
    challenge = statement.challenge(announcements)
    expected = [
        group.combine([response, -challenge], equation)
        for response, equation in zip(
            group.decode(proof[-64:]), [(group.G, U), (group.H, V)], strict=True
        )
    ]
    require(announcements == expected, "false 'key' proof")
