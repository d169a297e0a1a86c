"""A ceremony's public result: T, its dealers' commitments, and the public key and shares."""

from hashlib import sha256

from adkg.crypto import digest, point_size
from adkg.protocols.blocks import bitmap
from adkg.protocols.class_group import FORM_SIZE
from adkg.protocols.dkg.key_table import KeyTable, name_of_set
from adkg.protocols.runtime.committee import Committee
from adkg.protocols.runtime.message import SIGNATURE_SIZE, Message, Short

ENDORSEMENT_SIZE = SIGNATURE_SIZE


class Outcome(Message, frozen=True, tag=18):
    """T as a bitmap, the vectors A and B of its dealers, and the points Y_0..Y_n of each key.

    After a reshare, T includes k old holders, and their endorsements follow the vectors.
    """

    dealers: Short
    vectors: bytes
    points: bytes


def result_digest(sid: bytes, dealers: bytes, vectors_hash: bytes, points: bytes) -> bytes:
    """What DONE names and CONFIRM signs. The vectors enter by hash, so a record can omit them."""
    return digest("outcome", sid, dealers, vectors_hash, points)


def outcome_digest(committee: Committee, outcome: Outcome) -> bytes:
    points = outcome.points
    if committee.batch > 1:
        points = name_of_set(committee.batch, table_of(outcome, committee).root)
    return result_digest(committee.sid, outcome.dealers, sha256(outcome.vectors).digest(), points)


def table_of(outcome: Outcome, committee: Committee) -> KeyTable:
    return KeyTable(outcome.points, committee.curve, committee.n)


def keeps_the_keys(outcome: Outcome, committee: Committee) -> bool:
    """Whether its public keys are those of the previous epoch, if there is one."""
    old = committee.holders
    return old is None or b"".join(table_of(outcome, committee).column(0)) == old.points_at(0)


def pack_dealers(dealers: list[int], n: int) -> bytes:
    return bitmap.pack(dealers, max([n, *dealers]))


def points_of(outcome: Outcome, curve: str) -> list[bytes]:
    return split_points(outcome.points, curve)


def split_points(points: bytes, curve: str) -> list[bytes]:
    size = point_size(curve)
    return [points[start : start + size] for start in range(0, len(points), size)]


def split_vectors(outcome: Outcome, n: int) -> tuple[bytes, dict[int, bytes]]:
    """The commitments, and the endorsements by the old holders' own numbers."""
    holders = [dealer - n for dealer in bitmap.unpack(outcome.dealers) if dealer > n]
    end = len(outcome.vectors) - ENDORSEMENT_SIZE * len(holders)
    endorsements = {}
    for position, holder in enumerate(holders):
        start = end + position * ENDORSEMENT_SIZE
        endorsements[holder] = outcome.vectors[start : start + ENDORSEMENT_SIZE]
    return outcome.vectors[:end], endorsements


def most_vectors_size(committee: Committee) -> int:
    """The most that an outcome's commitments and endorsements can take."""
    n = committee.n
    if committee.class_keys:
        return (n + 1) * FORM_SIZE
    holders = len(committee.leaders) - n
    vector_size = (committee.t + 1) * point_size(committee.curve)
    secrets = max(2, committee.secrets)
    return n * secrets * vector_size + holders * (committee.batch * vector_size + ENDORSEMENT_SIZE)
