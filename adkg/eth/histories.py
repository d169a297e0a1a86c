"""Exporting, importing and resuming a member's slashing history, while its service is stopped."""

import logging
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any, NamedTuple

from adkg.ceremony import files
from adkg.ceremony.eth_networks import EthNetwork
from adkg.ceremony.files import StrPath
from adkg.errors import Option, UsageError
from adkg.eth.keys import validators_in
from adkg.home.home import Home
from adkg.home.slashing import history, interchange
from adkg.home.slashing.history import History
from adkg.home.slashing.marks import Marks

log = logging.getLogger("adkg")

MAX_FILE = 128 * files.MIB


class _Opened(NamedTuple):
    history: History
    network: EthNetwork
    public_keys: list[bytes]


def export_slashing(home: Home, *, key: str | None = None) -> dict[str, Any]:
    """The contents of an EIP-3076 file. It lacks what only other members have signed."""
    with _opened(home, key, even_if_left=True) as opened:
        opened.history.allow_for_absence(time.time())
        marks = {public_key: opened.history.marks(public_key) for public_key in opened.public_keys}
    return interchange.to_values(opened.network.genesis_validators_root, marks)


def import_slashing(home: Home, path: StrPath, *, key: str | None = None) -> int:
    """Add an EIP-3076 file to the history, and return how many of the validators it lists.

    It can only make this member refuse more. Entries of other keys are passed over.
    """
    genesis_root, listed = interchange.parse(files.read_text(path, MAX_FILE), str(path))
    with _opened(home, key) as (own, network, public_keys):
        if genesis_root != network.genesis_validators_root:
            raise UsageError(
                f"{path}: it is of another network than {network.name}, by its "
                "genesis_validators_root. Give that network's file. Nothing was imported."
            )
        found = {
            public_key: listed[public_key] for public_key in public_keys if public_key in listed
        }
        if listed and not found:
            raise UsageError(
                f"{path}: it lists none of these validators. Check the file and ",
                Option("key"),
                ". Nothing was imported.",
            )
        own.merge(found)
    if others := len(listed) - len(found):
        log.warning(f"Warning: {path}: {others} of its keys are not of this set, and are left out.")
    furthest = Marks.furthest(network.slot_at(time.time()))
    for public_key, marks in found.items():
        if marks.slot > furthest.slot or max(marks.source, marks.target) > furthest.target:
            log.warning(
                f"Warning: {path}: it has future duties, the first for 0x{public_key.hex()}. Until "
                f"they pass, this member refuses. If they are a mistake, delete {own.folder}, and "
                "run `adkg eth slashing resume`."
            )
            break
    return len(found)


def resume(home: Home, *, key: str | None = None) -> bool:
    """Let a member whose history was restored or lost sign again. Returns whether it was held.

    Only if the home has every reshare of these validators that this member has ever begun.
    """
    with _opened(home, key) as opened:
        was_held = opened.history.is_held
        opened.history.resume()
    return was_held


@contextmanager
def _opened(home: Home, key: str | None, *, even_if_left: bool = False) -> Iterator[_Opened]:
    name, record, terms = validators_in(home, key)
    seated = record
    while seated.epoch and not home.is_seated(seated):
        if not even_if_left:
            raise UsageError(f"{home.path}: it has no share of these validators now. Ask a member.")
        seated = home.record(f"{name}/1", seated.epoch - 1)
    folder = history.folder_of(home.path, name, seated)
    with closing(History(folder, terms.network)) as opened:
        yield _Opened(opened, terms.network, record.public_keys)
