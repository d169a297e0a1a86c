"""Writes vectors/: whole ceremonies, run by the protocol's own code in the simulator.

Run it as `python -m tests.model.make_vectors`. docs/specification.md describes the files.
"""

import json
import tomllib
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from random import Random
from unittest.mock import patch

from msgspec import Raw, msgpack
from msgspec.structs import replace

from adkg.ceremony.ceremony import Ceremony
from adkg.ceremony.plan import plan
from adkg.crypto import CURVES, Code, ShareSet, hash_to_curve
from adkg.protocols.blocks.acss import Sharings
from adkg.protocols.blocks.coin import Coins
from adkg.protocols.blocks.dispersed_acss import DispersedSharings
from adkg.protocols.dkg.keygen import KeyGeneration
from adkg.sim import Adversary, Schedule, messages
from adkg.sim.actors import ID_SIZE, Actor, made_up_ceremony
from adkg.sim.dispersal_faults import under_one_root
from adkg.sim.kinds import kinds_in
from adkg.sim.schedules import Laggard, Split
from adkg.sim.setup import ADKG, KeyProtocol, Setup
from adkg.sim.simulation import Simulation

FOLDER = Path(__file__).parents[2] / "vectors"

SPOILED_BYTE = 16
"""In the middle of a scalar, which so stays below the group's order in either byte order."""

MINUTE_MS = 60_000


@dataclass(frozen=True, kw_only=True)
class Fault:
    """A dealer that spoils one ciphertext, and otherwise runs the protocol."""

    dealer: int
    victim: int
    spoils: str
    """`ciphertext`, or `leaf` if the fragments are still those of the true ciphertexts."""
    withholds: tuple[str, ...] = ()
    """The messages of its dealing that the victim does not get."""

    async def generate(self, node, committee, secrets):
        kind = partial(FaultyGeneration, self) if node.me == self.dealer else KeyGeneration
        await kind(node, committee, secrets).run()


class FaultyGeneration(KeyGeneration):
    """The dealer holds its own bad dealing, so that its votes are on the bytes that it sent."""

    def __init__(self, fault, node, committee, secrets):
        super().__init__(node, committee, secrets)
        self._fault = fault

    def _open_sharings(self, handovers):
        sharings = super()._open_sharings(handovers)
        if self._fault.spoils == "leaf":
            sharings._propose = partial(self._propose_under_bad_root, sharings)
        else:
            propose = sharings._propose
            sharings._propose = lambda dealing: propose(self._spoiled(dealing))
        return sharings

    def _spoiled(self, dealing):
        node = self._node
        block, _ = self._party.take_apart(node.me, dealing)
        before = (self._fault.victim - node.t - 2) * self._party.ciphertext_size(node.me)
        spoiled = bytearray(dealing)
        spoiled[dealing.index(block) + before + SPOILED_BYTE] ^= 1
        return bytes(spoiled)

    def _propose_under_bad_root(self, sharings: DispersedSharings, dealing):
        node = self._node
        block, rest = self._party.take_apart(node.me, dealing)
        spoiled, _ = self._party.take_apart(node.me, self._spoiled(dealing))
        size = self._party.ciphertext_size(node.me)
        ciphertexts = [b""] * (node.t + 1)
        ciphertexts += [spoiled[start : start + size] for start in range(0, len(block), size)]
        fragments = Code(node.t + 1, len(block)).encode(block, node.members)
        root, pieces = under_one_root(ciphertexts, fragments)
        for member, piece in enumerate(pieces, 1):
            node.send(member, messages.Piece(node.me, piece))
        Sharings._propose(sharings, root + rest)


class Withholding(Adversary):
    def __init__(self, fault):
        self.fault = fault

    def send(self, recipient, message):
        kind = type(message).__name__.upper()
        is_withheld = kind in self.fault.withholds and message.topic == messages.DEALINGS
        if not (is_withheld and recipient == self.fault.victim):
            yield message


class LateVotes(Schedule):
    """Nobody retires before a victim has had its HELP."""

    def hold(self, sender, recipient, message):
        return MINUTE_MS if isinstance(message, messages.Vote) else 0


def recording(schedule, sent):
    """The same schedule. It notes the recipients of each sender's each message in `sent`."""

    class Recording(schedule):
        def route_frame(self, sender, recipient, frame):
            encoded = msgpack.decode(frame, type=list[Raw])
            for (kind, _), message in zip(kinds_in(frame), encoded, strict=True):
                sent.setdefault((sender, kind, bytes(message)), []).append(recipient)
            return super().route_frame(sender, recipient, frame)

    return Recording


def shares_in(held, count):
    if isinstance(held, ShareSet):
        return [held.share(number).reveal().hex() for number in range(1, count + 1)]
    return [held.reveal().hex()] if held else []


def run(ceremony, actors, seed, schedule=Schedule, fault=None):
    """The ceremony's vector, and the report from which its next epoch starts."""
    committee = ceremony.committee
    participants = [  # The run erases the seeds.
        {
            "number": j,
            "identity_seed": actors[j - 1].identity.reveal().hex(),
            "card_seed": actors[j - 1].seed.reveal().hex() if actors[j - 1].seed else None,
            "old_shares": shares_in(actors[j - 1].share, committee.batch),
        }
        for j in committee.participants
    ]
    sent = {}
    coins = set()
    toss = Coins.toss

    async def noted_toss(self, instance, round):
        bit = await toss(self, instance, round)
        key = await self._key_of(instance)
        shares = await self.valid_shares(instance, round, key)
        coins.add((instance, round, self._scheme.coin_value(key, round, shares).hex(), int(bit)))
        return bit

    adversaries = {fault.dealer: Withholding(fault)} if fault else {}
    protocol = KeyProtocol(generate=fault.generate) if fault else ADKG
    simulation = Simulation(ceremony, actors, adversaries, seed, protocol=protocol)
    with patch.object(Coins, "toss", noted_toss):
        report = simulation.run(recording(schedule, sent))

    working_curve = CURVES[committee.curve].made_in or committee.curve
    vector = {
        "format": "adkg-vector",
        "version": 1,
        "ceremony": tomllib.loads(ceremony.to_toml()),
        "h": hash_to_curve(working_curve, b"adkg-v1-generator", b"H").hex(),
        "participants": participants,
        "fault": asdict(fault) if fault else None,
        "messages": [
            {"from": sender, "to": sorted(recipients), "kind": kind, "bytes": message.hex()}
            for (sender, kind, message), recipients in sent.items()
        ],
        "coins": [
            {"instance": instance, "round": round, "value": value, "bit": bit}
            for instance, round, value, bit in sorted(coins)
        ],
        "record": json.loads(report.record.to_json()),
        "shares": {
            str(j): shares_in(actor.share, committee.batch)
            for j, actor in enumerate(report.actors, 1)
            if actor.share
        },
    }
    return vector, report


def generate(n, *, seed, schedule=Schedule, fault=None, **terms):
    ceremony, actors = made_up_ceremony(Setup.checked(n, **terms), seed)
    return run(ceremony, actors, seed, schedule, fault)


def go_on(previous, operation, members, *, seed, absent=(), **terms):
    """A refresh or a reshare. `members` has old members' numbers, and None for a newcomer."""
    random = Random(f"{seed} {operation}")
    old = previous.actors
    actors = [
        old[i - 1] if i else Actor.new(f"newcomer-{j}", random) for j, i in enumerate(members, 1)
    ]
    actors = [a if j in absent else a.with_fresh_card(j, random) for j, a in enumerate(actors, 1)]
    planned = plan([actor.card for actor in actors], **{operation: previous.record}, **terms)
    with_id = replace(planned.terms, id=random.randbytes(ID_SIZE))
    ceremony = Ceremony(with_id, planned.cards, previous=planned.previous)
    by_key = {actor.identity.identity_key(): actor for actor in old}
    guests = [by_key[ceremony.committee.participants[j]] for j in ceremony.committee.guests]
    return run(ceremony, actors + guests, seed)


def vectors():
    """Each file's name, without its suffix, and its contents."""
    made = {}
    made["key"], key = generate(4, seed=1, curve="ristretto255")
    made["refresh"], refreshed = go_on(key, "refresh", [1, 2, 3, 4], seed=2)
    made["reshare"], _ = go_on(refreshed, "reshare", [4, None, 1, 3], seed=3)

    made["key-set"], key_set = generate(4, seed=4, curve="secp256k1", count=3)
    made["key-set-refresh"], key_set = go_on(key_set, "refresh", [1, 2, 3, 4], seed=5, absent=[2])
    made["key-set-reshare"], _ = go_on(key_set, "reshare", [1, 3, None, 4], seed=6, dispersal=True)

    with_victim = partial(generate, schedule=LateVotes)
    fault = Fault(dealer=2, victim=4, spoils="ciphertext")
    made["complaint"], _ = with_victim(
        5, seed=7, k=4, curve="bls12-381", dispersal=True, fault=fault
    )
    fault = Fault(dealer=2, victim=3, spoils="leaf", withholds=("PROPOSE", "PIECE"))
    made["denounce"], _ = with_victim(4, seed=8, curve="secp256k1", dispersal=True, fault=fault)
    fault = Fault(dealer=2, victim=5, spoils="ciphertext", withholds=("PROPOSE",))
    made["dissemination"], _ = with_victim(7, seed=9, curve="ed25519", fault=fault)

    made["coin"], _ = generate(4, seed=10, curve="ed25519", schedule=Split)
    made["options"], _ = generate(
        4,
        seed=11,
        curve="bls12-381-g2",
        domain="roots-of-unity",
        coin="aggregated",
        schedule=Laggard,
    )
    return made


def to_text(vector):
    """JSON with one message a line."""
    fields = []
    for name, value in vector.items():
        if name == "messages":
            text = "[\n" + ",\n".join(f" {json.dumps(message)}" for message in value) + "\n]"
        else:
            text = json.dumps(value, indent=1)
        fields.append(f'"{name}": {text}')
    return "{\n" + ",\n".join(fields) + "\n}\n"


def main():
    FOLDER.mkdir(exist_ok=True)
    for name, vector in vectors().items():
        (FOLDER / f"{name}.json").write_text(to_text(vector), encoding="utf-8", newline="\n")


if __name__ == "__main__":
    main()
