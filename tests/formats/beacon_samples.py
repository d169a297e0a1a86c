"""Write the samples of a beacon: `python -m tests.formats.beacon_samples`.

They are released, and stand for the files that users have: never write them again.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import adkg
from tests.formats.regenerate import make_homes
from tests.support.memory import run_members

BEACON = Path(__file__).with_name("beacon")


def main():
    BEACON.mkdir()
    with TemporaryDirectory() as work:
        homes, ceremony = make_homes(Path(work), None, beacon=30)
        ceremony.save(BEACON / "ceremony.toml")
        record = run_members(homes, ceremony)[1].record
        (BEACON / "record.json").write_text(record.to_json(), encoding="utf-8")

        ceremony = adkg.plan([home.new_card() for home in homes.values()], reshare=record)
        ceremony.save(BEACON / "reshare.toml")
        record = run_members(homes, ceremony)[1].record
        (BEACON / "record-1.json").write_text(record.to_json(), encoding="utf-8")


if __name__ == "__main__":
    main()
