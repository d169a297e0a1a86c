"""The typed face of the Rust extension. Internal."""

from adkg.crypto._native import (
    Code,
    CoinKey,
    Dealing,
    Evaluation,
    Handshake,
    InvalidData,
    Party,
    Secret,
    Share,
    Stream,
    Tally,
    Transcript,
    back_ends,
    check_point,
    hash_to_curve,
    multi_exp,
    point_size,
    repeat_unit,
    verify_degree,
    verify_signature,
)
from adkg.crypto.hashing import digest

CURVES = ("ristretto255", "bls12-381")

__all__ = [
    "CURVES",
    "Code",
    "CoinKey",
    "Dealing",
    "Evaluation",
    "Handshake",
    "InvalidData",
    "Party",
    "Secret",
    "Share",
    "Stream",
    "Tally",
    "Transcript",
    "back_ends",
    "check_point",
    "digest",
    "hash_to_curve",
    "multi_exp",
    "point_size",
    "repeat_unit",
    "verify_degree",
    "verify_signature",
]
