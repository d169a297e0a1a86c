"""A home seen from outside: its keys and its ceremonies, and giving one of those up."""

import shutil
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from adkg.ceremony.key import Key
from adkg.ceremony.plan import Ceremony
from adkg.errors import AdkgError, UsageError
from adkg.node import status, storage
from adkg.node.home import Home, used_by
from adkg.node.identity import damaged
from adkg.node.ledger import Ledger
from adkg.node.monitor import Monitor
from adkg.node.status import Status
from adkg.protocols.events import Phase


def check_plan(ceremony: Ceremony, card_files: Sequence[str], replacing: str | None) -> None:
    """What can be known before the members see the plan: a card that lies in its own home tells."""
    for card, file in zip(ceremony.cards, card_files, strict=True):
        home = Path(file).parent
        if used_by(home, card):
            raise UsageError(
                f"{file}: the card of {card.name} was already used in another ceremony, and a card "
                "serves only one. Ask that member to run `adkg card`."
            )
        if (home / "identity.json").is_file() and (home / "keys" / ceremony.key).exists():
            raise UsageError(
                f"{file}: the home of {card.name} has a key named {ceremony.key!r} already, and it "
                "is never replaced. Choose another name with --key."
            )
    if replacing and Path(replacing).exists():
        try:
            Ceremony.load(replacing)
        except UsageError:
            raise UsageError(
                f"{replacing}: it is not a ceremony file, so --force will not replace it. Choose "
                "another name."
            ) from None


def checked_key(home: Home, name: str | None) -> Key:
    """A key that is fit to be shown: damage on disk must not pass for another public key."""
    key = home.key(name)
    try:
        key.record._verify_contents()
    except AdkgError:
        cause = "its key, public shares and signatures do not fit together."
        raise damaged(Path(key.record._place), cause) from None
    return key


def describe_keys(home: Home) -> list[dict[str, Any]]:
    described: list[dict[str, Any]] = []
    for name in home.key_names():
        try:
            key = checked_key(home, name)
            if not (share := home._key_folder(name) / "share.json").exists():
                raise UsageError(f"{share}: the share is missing. Restore it from a backup.")
        except AdkgError as error:
            described.append({"name": name, "error": str(error)})
            continue
        record = key.record
        facts = ("curve", "n", "faults", "threshold", "epoch", "test", "fingerprint")
        described.append(
            {
                "name": name,
                "index": key.index,
                **{fact: getattr(record, fact) for fact in facts},
                "public_key": record.public_key.hex(),
                "confirmed": record.signers,
                "unconfirmed": [j for j in range(1, record.n + 1) if j not in record.signers],
            }
        )
    return described


def ceremonies(home: Home, warn: Callable[[str], None] = lambda _: None) -> list[Status]:
    """The status of each ceremony that this home has run, the most recent last."""
    found = []
    for file in sorted((home.path / "ceremonies").glob("*/ceremony.toml"), key=_last_run):
        try:
            found.append(_status_of(home, file))
        except AdkgError as error:  # One damaged file must not hide the rest.
            warn(str(error))
    return found


def _last_run(file: Path) -> int:
    return file.stat().st_mtime_ns


def _status_of(home: Home, file: Path) -> Status:
    saved = status.load(file.parent)
    if saved and saved.running and storage.is_locked(home._lock_path(saved.key)):
        return saved
    # A node that was killed leaves a stale report, so go by what is durable.
    ceremony = Ceremony.load(file)
    fresh = Status(fingerprint=ceremony.fingerprint, key=ceremony.key, index=0)
    try:
        ledger = Ledger(home, ceremony, saved.key if saved else None)
        ledger.load()
    except AdkgError:  # Its card or its key's name has gone to another ceremony since.
        fresh = saved or fresh
        fresh.running = False
        return fresh
    monitor = Monitor(ledger)
    monitor.restore(saved)
    if ledger.has_share:
        monitor.phase = Phase.RETIRED if ledger.is_erased else Phase.RETIRING
    elif saved:
        monitor.phase = saved.phase
    fresh = monitor.status(running=False)
    if saved:
        fresh.bytes_sent, fresh.refused_connections = saved.bytes_sent, saved.refused_connections
        fresh.duplicate_frames, fresh.foreign_frames = saved.duplicate_frames, saved.foreign_frames
        fresh.waiting_for = fresh.waiting_for if ledger.has_share else saved.waiting_for
        for member, before in zip(fresh.members, saved.members, strict=False):
            member.problem = None if member.confirmed else before.problem
    return fresh


def abort(home: Home, ceremony: Ceremony, confirm: Callable[[], None] = lambda: None) -> bool:
    """Give up a ceremony for good, and erase its secrets. A share that is stored already stays.

    Returns whether the ceremony had used the card. If not, the card is left as it is.
    """
    folder = home.path / "ceremonies" / ceremony.fingerprint
    mine = [card for card in ceremony.cards if card.identity_key == home._identity.public_key]
    if not (mine and folder.is_dir()):
        raise UsageError(
            f"{ceremony._place}: {home.path} has not started this ceremony, so there is nothing to "
            "abort. `adkg status` lists those that it has."
        )
    saved = status.load(folder)
    busy = UsageError(f"{home.path}: the ceremony is running. Stop `adkg run` first.")
    with storage.locked(home._lock_path(saved.key if saved else ceremony.key), busy):
        seed = home._seed_path(mine[0])
        is_stored = any(key.get("fingerprint") == folder.name for key in describe_keys(home))
        if is_stored and not seed.exists():
            raise UsageError(
                f"{ceremony._place}: this member has finished the ceremony and erased its secrets, "
                "so there is nothing to abort. `adkg status` shows the key."
            )
        confirm()
        was_used = used_by(home.path, mine[0]) == ceremony.fingerprint
        if was_used:
            storage.shred(seed)
        draft = storage.draft_of(home._key_folder(ceremony.fingerprint))
        shutil.rmtree(draft, ignore_errors=True)  # A share that a crash left half stored.
        for file in sorted(folder.iterdir(), key=lambda file: file.name == "ceremony.toml"):
            storage.remove(file)
        with storage.reporting(folder):
            folder.rmdir()
    return was_used
