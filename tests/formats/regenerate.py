"""Write a set of samples with today's code: `python -m tests.formats.regenerate RELEASE`.

Add a set whenever a release changes a stored format. Never replace or edit the set of a version
that was released: it stands for the files that users have. Every secret in these is public.

With `wire` in place of a release, it writes the sample of today's version of the wire.
"""

import json
import shutil
import sys

import adkg
from adkg.net import packets
from adkg.sim import messages
from tests.support.memory import run_members, run_until
from tests.support.samples import (
    ADDRESSES,
    LATER_MESSAGES,
    MESSAGES,
    NAMES,
    PACKETS,
    PASSPHRASE,
    RESHARE_ORDER,
    SAMPLES,
    WIRE,
    name_of,
)
from tests.support.world import carrying


def make_homes(folder, curve, first_passphrase=None, **terms):
    homes = {
        j: adkg.Home.create(
            folder / f"node-{j}",
            name=name,
            address=address,
            passphrase=first_passphrase if j == 1 else None,
        )
        for j, (name, address) in enumerate(zip(NAMES, ADDRESSES, strict=True), 1)
    }
    ceremony = adkg.plan([home.card() for home in homes.values()], curve=curve, **terms)
    ceremony.save(folder / "ceremony.toml")
    return homes, ceremony


def write_finished(folder):
    """Members 1 to 3 have retired, and owe a RANDEX to member 4, who has not started."""
    homes, ceremony = make_homes(folder, "ristretto255", PASSPHRASE)
    keys = run_members({j: homes[j] for j in (1, 2, 3)}, ceremony, linger=1)
    (folder / "record.json").write_text(keys[1].record.to_json(), encoding="utf-8")
    expected = {"fingerprint": ceremony.fingerprint, "export": keys[1].export(secret=True)}
    write_json(folder / "expected.json", expected)


def write_stopped(folder, curve, kind):
    """All four stop when the first of them sends a message of this kind."""
    run_until(*make_homes(folder, curve), carrying(kind))


def write_epochs(folder):
    """One key after a refresh, in the middle of the next reshare, and after that reshare."""
    work = folder / "reshared"
    homes, ceremony = make_homes(work, "bls12-381", PASSPHRASE)

    def finish(participants, ceremony):
        record = run_members(participants, ceremony)[1].record
        (work / f"record-{record.epoch}.json").write_text(record.to_json(), encoding="utf-8")
        write_json(work / "expected.json", {"export": homes[1].key().export(secret=True)})
        return record

    record = finish(homes, ceremony)
    ceremony = adkg.plan([home.new_card() for home in homes.values()], refresh=record)
    ceremony.save(work / "refresh.toml")
    record = finish(homes, ceremony)
    shutil.copytree(work, folder / "refreshed", ignore=shutil.ignore_patterns("node-[234]"))

    erin = adkg.Home.create(work / "node-5", name="erin", address="127.0.0.1:7005", passphrase=None)
    homes[5] = erin
    cards = [erin.card() if j == 5 else homes[j].new_card() for j in RESHARE_ORDER[:4]]
    ceremony = adkg.plan(cards, reshare=record)
    ceremony.save(work / "reshare.toml")
    participants = {number: homes[j] for number, j in enumerate(RESHARE_ORDER, 1)}
    run_until(participants, ceremony, carrying(messages.Randex))
    shutil.copytree(work, folder / "stopped")
    finish(participants, ceremony)


def write_json(path, value):
    path.write_text(json.dumps(value, indent=2) + "\n")


def write_wire():
    path = WIRE / f"version-{packets.WIRE_VERSION}.json"
    if path.exists():
        sys.exit(f"{path} exists. Remove it first, and only if it was never released.")
    sample = {
        "packets": {name: packets.encode(packet).hex() for name, packet in PACKETS.items()},
        "later messages": {name_of(m): messages.encode([m]).hex() for m in LATER_MESSAGES},
    }
    write_json(path, sample)


def main(release):
    folder = SAMPLES / release
    if folder.exists():
        sys.exit(f"{folder} exists. Remove it first, and only if it was never released.")
    try:
        write_finished(folder / "finished")
        write_stopped(folder / "stopped-ristretto255", "ristretto255", messages.Key)
        write_stopped(folder / "stopped-bls12-381", "bls12-381", messages.Randex)
        write_epochs(folder / "epochs")
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    write_json(folder / "wire.json", {name_of(m): messages.encode([m]).hex() for m in MESSAGES})
    for lock in list(folder.rglob("*lock")):
        lock.unlink()


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    if sys.argv[1] == "wire":
        write_wire()
    else:
        main(sys.argv[1])
