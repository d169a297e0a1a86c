"""How much an honest member can ever send to another. More than that is a flood."""

from adkg.crypto import point_size
from adkg.protocols import bitmap
from adkg.protocols.committee import Committee
from adkg.protocols.messages import MAX_ROUND

FRAME_CHARGE = 96
"""Added to each frame's length: about what a node spends on remembering that it has seen it."""

_HEADER = FRAME_CHARGE + 16


def peer_budget(committee: Committee) -> int:
    """Bytes, for a whole ceremony in which every rule fires and each message is a frame alone."""
    n, t, point = committee.n, committee.t, point_size(committee.curve)
    members, proposers = bitmap.size(n), bitmap.size(t + 1)
    dealing = 3 * (t + 1) * point + 96 + (n - t - 1) * 160
    fragment = 8 * (dealing // (7 * (t + 1)) + 1)
    # ECHO, READY, NEED, YOURS, MINE, COMPLAIN and HELP.
    per_dealer = 7 * _HEADER + 2 * (members + 32) + 2 * fragment + 96 + 160
    # Two EST1, AUX1, SET, three EST2, AUX2 and COIN.
    per_round = 9 * _HEADER + 8 * proposers + point + 64
    # ECHO, READY and TERM, and the rounds.
    per_proposer = 3 * (_HEADER + proposers + members) + MAX_ROUND * per_round
    outcome = members + (2 * n * (t + 1) + n + 1) * point
    # PROPOSE twice, RANDEX, KEY and the closing messages, which a restart sends again.
    once = 32 * (_HEADER + 256)
    return dealing + n * per_dealer + (t + 1) * per_proposer + 2 * outcome + once


MAX_REFUSALS = 8
"""How often a FROST coordinator lets one signer claim that it has restarted."""


def most_sessions(n: int) -> int:
    """Of one FROST coordinator, allowing for four runs in which every signer does its worst."""
    return 4 * n * (MAX_REFUSALS + 1)


def signing_budget(n: int, k: int) -> int:
    """As `peer_budget`, for one signature."""
    return most_sessions(n) * (2 * _HEADER + 70 * k + 170)
