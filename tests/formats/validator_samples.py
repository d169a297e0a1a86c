"""Write the samples of validators: `python -m tests.formats.validator_samples`.

They are released, and stand for the files that users have: never write them again.
"""

import json
import shutil
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import adkg
from adkg import eth
from adkg.home.slashing.history import History
from adkg.home.slashing.marks import Marks
from adkg.sim.messages import encode
from tests.support.samples import VALIDATOR_MESSAGES, name_of
from tests.support.validators import HOODI, STAKING, history_folder
from tests.support.world import World, make_homes, virtually

SAMPLES = Path(__file__).with_name("validators")
FAR_MARKS = Marks(2**40, bytes(range(32)), 2**35, 2**35 + 1, bytes(32))
"""Beyond any clock's, since a copy of a history counts as restored."""


def main():
    SAMPLES.mkdir()
    wire = {name_of(message): encode([message]).hex() for message in VALIDATOR_MESSAGES}
    (SAMPLES / "wire.json").write_text(json.dumps(wire, indent=2))
    with TemporaryDirectory() as work:
        homes = make_homes(Path(work), 4)
        world = World(homes, validators=2, **STAKING)
        world.ceremony.save(SAMPLES / "ceremony.toml")
        virtually(world.complete(*homes))
        record = homes[1].record()
        (SAMPLES / "record.json").write_text(record.to_json())
        (SAMPLES / "deposit_data.json").write_text(json.dumps(eth.deposits(homes[1]), indent=2))
        with closing(History(history_folder(homes[1]), HOODI)) as history:
            history.merge({record.public_key: FAR_MARKS})
        shutil.copytree(homes[1].path, SAMPLES / "home")

        ceremony = adkg.plan([home.new_card() for home in homes.values()], reshare=record)
        ceremony.save(SAMPLES / "reshare.toml")
        virtually(World(homes, ceremony).complete(*homes))
        (SAMPLES / "record-1.json").write_text(homes[1].record().to_json())


if __name__ == "__main__":
    main()
