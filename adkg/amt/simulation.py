"""A whole AMT key generation in one process, with members who cheat."""

import asyncio
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from random import Random
from typing import TypeVar

from adkg.amt.keys import Key, PublicKey
from adkg.amt.kzg import FIELD
from adkg.amt.parameters import Parameters
from adkg.amt.protocol import Member, check_terms
from adkg.crypto import Secret
from adkg.errors import AdkgError, UsageError
from adkg.sim.clock import run_virtually

T = TypeVar("T")
Sent = tuple[bytes, Mapping[int, bytes]]
Received = tuple[dict[int, bytes], dict[int, bytes]]

KEYS, DEALINGS, COMPLAINTS, ANSWERS, PUBLIC_SHARES = range(5)
ROUND_SECONDS = 1.0

FAULTS = (
    "silent",
    "bad-share",
    "bad-shares",
    "cancelling-shares",
    "bad-answer",
    "bad-constant",
    "false-complaint",
    "bad-key",
    "garbage",
)


@dataclass
class Report:
    keys: dict[int, Key]
    """Of the honest members."""
    record: PublicKey
    disqualified: dict[int, str]
    """The dealers who were left out, and why."""
    paths: dict[int, dict[str, int]]
    """How often each honest member took each path."""
    bytes_sent: dict[int, int]
    """A broadcast counts once."""


def simulate(
    n: int,
    parameters: Parameters | None = None,
    *,
    scheme: str = "amt",
    faulty: Mapping[int, str] | None = None,
    seed: int = 0,
) -> Report:
    """Without parameters it makes some, for t = (n + 1) // 2. Test keys follow from `seed`."""
    parameters, faulty = parameters or Parameters.create((n + 1) // 2), faulty or {}
    check_terms(n, parameters.t, scheme)
    _check_faulty(faulty, n, parameters.t)
    board, honest = Board(), [j for j in range(1, n + 1) if j not in faulty]
    members = {}
    for j in range(1, n + 1):
        random = Random(f"{seed} member {j}")
        cheat = _Cheat(faulty[j], j, faulty, honest, parameters.t, random) if j in faulty else None
        secret = Secret.from_bytes(random.randbytes(32))
        members[j] = InlineMember(Seat(board, n, j, cheat), parameters, scheme, seed=secret)

    keys: dict[int, Key] = {}

    async def take_part(j: int) -> None:
        with suppress(*[AdkgError] * (j in faulty)):  # A cheat may lose track of the others.
            keys[j] = await members[j].generate()

    async def main() -> None:
        await asyncio.gather(*map(take_part, members))

    run_virtually(main())
    keys = {j: keys[j] for j in honest}
    first = keys[honest[0]].record
    if any(key.record.export() != first.export() for key in keys.values()):
        raise AdkgError("honest members ended with different keys. Please report this bug.")
    paths = {j: dict(+members[j].paths) for j in honest}
    return Report(keys, first, members[honest[0]].disqualified, paths, board.bytes_sent)


class InlineMember(Member):
    """Virtual time stands still while it works."""

    async def _work(self, job: Callable[..., T], *arguments: object) -> T:
        return job(*arguments)


class Board:
    """Everything that was sent, by round and sender."""

    def __init__(self) -> None:
        self.rounds: dict[int, dict[int, Sent]] = {}
        self.bytes_sent: dict[int, int] = {}


class Seat:
    """One member's `Rounds`, which end by the clock."""

    session = b"simulation"

    def __init__(
        self, board: Board, n: int, me: int, cheat: Callable[[int, Sent], Sent] | None = None
    ) -> None:
        self.n, self.me, self._board, self._cheat, self._round = n, me, board, cheat, 0

    async def exchange(self, broadcast: bytes, private: Mapping[int, bytes]) -> Received:
        board, sent = self._board, self._board.rounds.setdefault(self._round, {})
        own = (broadcast, private)
        public, direct = sent[self.me] = self._cheat(self._round, own) if self._cheat else own
        size = len(public) + sum(len(m) for j, m in direct.items() if j != self.me)
        board.bytes_sent[self.me] = board.bytes_sent.get(self.me, 0) + size
        self._round += 1
        await asyncio.sleep(ROUND_SECONDS)
        seen = sent | {self.me: own}  # A cheat's honest half must not notice.
        privately = {j: to[self.me] for j, (_, to) in seen.items() if self.me in to}
        return {j: message for j, (message, _) in seen.items()}, privately


@dataclass
class _Cheat:
    """Rewrites what an honest member would send."""

    kind: str
    me: int
    faulty: Mapping[int, str]
    honest: list[int]
    t: int
    random: Random

    def __call__(self, round: int, sent: Sent) -> Sent:
        broadcast, private = sent
        if self.kind == "silent":
            return b"", {}
        if self.kind == "garbage" and round != KEYS:
            return self._mangled(broadcast), {j: self._mangled(m) for j, m in private.items()}
        if round == DEALINGS:
            if self.kind == "bad-constant":  # Its commitment, in place of f(0) * G.
                broadcast = broadcast[:48] + broadcast[:48] + broadcast[96:]
            return broadcast, {j: _shifted(m, self._error(j)) for j, m in private.items()}
        if round == COMPLAINTS and self.kind == "false-complaint":
            broadcast = b"".join(dealer.to_bytes(3) for dealer in self.honest[: self.t - 1])
        if round == ANSWERS and self.kind == "bad-answer" and broadcast:
            broadcast = _shifted(broadcast, 1)
        if round == PUBLIC_SHARES and self.kind == "bad-key":  # A true share, with a wrong path.
            broadcast = broadcast[:-48] + broadcast[:48]
        return broadcast, private

    def _error(self, member: int) -> int:
        victims = {"bad-shares": self.t, "bad-share": 1, "bad-answer": 1, "cancelling-shares": 1}
        if member not in self.honest[: victims.get(self.kind, 0)]:
            return 0
        accomplices = sorted(j for j, kind in self.faulty.items() if kind == self.kind)
        return -1 if self.kind == "cancelling-shares" and accomplices.index(self.me) % 2 else 1

    def _mangled(self, message: bytes) -> bytes:
        cut = self.random.randrange(len(message) + 1)
        rest = self.random.choice([b"", message[cut + 1 :]])
        changed = int.from_bytes(message[cut : cut + 1]) ^ self.random.randrange(1, 256)
        return message[:cut] + changed.to_bytes() + rest


def _shifted(message: bytes, error: int) -> bytes:
    """Pads are added, so a share moves with its ciphertext."""
    return FIELD.encode(FIELD.decode([message[:32]])[0] + error) + message[32:]


def _check_faulty(faulty: Mapping[int, str], n: int, t: int) -> None:
    for member, kind in faulty.items():
        if kind not in FAULTS:
            raise UsageError(f"faulty: {kind!r} is not a kind. Choose from: {', '.join(FAULTS)}.")
        if member not in range(1, n + 1):
            raise UsageError(f"faulty: there is no member {member}. Choose from 1 to {n}.")
    if len(faulty) >= t:
        raise UsageError(
            f"faulty: {len(faulty)} members could rebuild the key. Name at most {t - 1}."
        )
