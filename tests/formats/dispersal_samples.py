"""Write the samples of ceremonies with dispersal: `python -m tests.formats.dispersal_samples`.

They are released, and stand for the files that users have: never write them again. Their committees
are small, to keep them so, and every secret in them is public.
"""

import lzma
from unittest import mock

from msgspec import Struct, msgpack

import adkg
from adkg.protocols.runtime.session import Entry, Session
from adkg.sim import messages
from adkg.sim.actors import made_up_ceremony
from adkg.sim.setup import Setup
from tests.formats.regenerate import write_finished, write_json, write_stopped
from tests.support.checks import dispersal_from
from tests.support.samples import DISPERSAL, DISPERSAL_MESSAGES, name_of
from tests.support.stage import Journal

RUNS = {
    "repairs": ("ristretto255", {1: "bad-encoding", 2: "equivocate"}, "lockstep"),
    "complaints": ("bls12-381", {1: "bad-share", 2: "false-denounce"}, "slow-help"),
    "coins": ("ristretto255", {1: "bad-coin", 2: "bad-piece"}, "split"),
    "chaos": ("ed25519", {1: "bad-fragment", 2: "bad-echo"}, "chaos"),
}


class Member(Struct):
    identity: bytes
    seed: bytes
    steps: list[Entry]


class Run(Struct):
    ceremony: str
    public_key: bytes
    honest: dict[int, Member]


def recorded(curve, faulty, schedule):
    journals = {}

    def with_journal(**terms):
        return Session(**terms, store=journals.setdefault(terms["me"], Journal()))

    with mock.patch("adkg.sim.simulation.Session", with_journal):
        report = adkg.simulate(7, curve=curve, faulty=faulty, schedule=schedule)
    ceremony, actors = made_up_ceremony(Setup.checked(7, curve=curve), seed=0)
    honest = {
        j: Member(actors[j - 1].identity.reveal(), actors[j - 1].seed.reveal(), journals[j].entries)
        for j in report.keys
    }
    return Run(ceremony.to_toml(), report.public_key, honest)


def load(name):
    return msgpack.decode(lzma.decompress((DISPERSAL / f"{name}.xz").read_bytes()), type=Run)


def main():
    DISPERSAL.mkdir()
    with dispersal_from(4):
        write_finished(DISPERSAL / "finished")
        write_stopped(DISPERSAL / "stopped", "bls12-381", messages.Vote)
        for name, terms in RUNS.items():
            (DISPERSAL / f"{name}.xz").write_bytes(lzma.compress(msgpack.encode(recorded(*terms))))
    pinned = {name_of(m): messages.encode([m]).hex() for m in DISPERSAL_MESSAGES}
    write_json(DISPERSAL / "wire.json", pinned)
    for lock in list(DISPERSAL.rglob("*lock")):
        lock.unlink()


if __name__ == "__main__":
    main()
