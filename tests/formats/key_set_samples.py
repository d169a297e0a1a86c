"""Write the samples of key sets and chain codes: `python -m tests.formats.key_set_samples`.

They are released, and stand for the files that users have: never write them again. Every secret in
them is public.
"""

import asyncio
import shutil

import adkg
from adkg.sim import messages
from tests.formats.regenerate import make_homes, write_json
from tests.support.memory import Hub, Port, run_members, run_until
from tests.support.samples import KEY_SET_MESSAGES, KEY_SETS, PASSPHRASE, name_of
from tests.support.world import carrying


async def xpub_of(homes):
    hub = Hub()
    calls = (
        adkg.xpub(homes[j], key="default/3", transport=Port(hub, j), linger=1) for j in (1, 2, 3)
    )
    return (await asyncio.gather(*calls))[0]


def main():
    work = KEY_SETS / "resharing"
    KEY_SETS.mkdir()
    homes, ceremony = make_homes(work, "secp256k1", PASSPHRASE, count=3)
    run_members({j: homes[j] for j in (1, 2, 3)}, ceremony, linger=1)
    expected = {
        "xpub": asyncio.run(xpub_of(homes)),
        "export": homes[1].key("default/3").export(secret=True),
    }
    write_json(KEY_SETS / "expected.json", expected)
    for name, key in {"set.json": "default", "key-3.json": "default/3"}.items():
        (KEY_SETS / name).write_text(homes[1].record(key).to_json(), encoding="utf-8")
    shutil.copytree(work, KEY_SETS / "finished")

    ceremony = adkg.plan([home.new_card() for home in homes.values()], reshare=homes[1].record())
    ceremony.save(work / "ceremony.toml", overwrite=True)
    run_until(homes, ceremony, carrying(messages.Confirm))
    write_json(
        KEY_SETS / "wire.json", {name_of(m): messages.encode([m]).hex() for m in KEY_SET_MESSAGES}
    )
    for lock in list(KEY_SETS.rglob("*lock")):
        lock.unlink()


if __name__ == "__main__":
    main()
