"""Exporting and importing a member's slashing history, while its service is stopped."""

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
    """The contents of an EIP-3076 file. It has only what this member has helped to sign."""
    with _opened(home, key) as opened:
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
    if any(m.slot > furthest.slot or m.target > furthest.target for m in found.values()):
        log.warning(f"Warning: {path}: it has future duties. Until they pass, this member refuses.")
    return len(found)


@contextmanager
def _opened(home: Home, key: str | None) -> Iterator[_Opened]:
    name, record, terms = validators_in(home, key)
    if not home.is_seated(record) and record.epoch:
        raise UsageError(f"{home.path}: it has no share of these validators now. Ask a member.")
    folder = history.folder_of(home.path, name, record)
    with closing(History(folder, terms.network, time.time())) as opened:
        yield _Opened(opened, terms.network, record.public_keys)
