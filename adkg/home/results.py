"""The files in which a ceremony's result is kept, in the folder of the epoch that it made."""

from pathlib import Path

from msgspec import MsgspecError, msgpack

from adkg.ceremony import files
from adkg.ceremony.key import check_shares
from adkg.ceremony.record import Record
from adkg.crypto import Held, Secret, ShareSet
from adkg.errors import UsageError
from adkg.home import set_files, storage
from adkg.home.home import Home, share_context
from adkg.protocols.dkg.events import Farewell
from adkg.protocols.dkg.outcome import Outcome, outcome_digest
from adkg.protocols.runtime.committee import MAX_MEMBERS

_OUTCOME_MAGIC = b"adkg-outcome\x00\x01"
_RANDEX_CIPHERTEXT_SIZE = 64


def store(
    home: Home, folder: Path, *, record: Record, outcome: Outcome, index: int, share: Held | None
) -> None:
    """Make the epoch's folder, which appears whole or not at all. A guest has no share.

    Of a set it takes the whole record, as does `write_share`.
    """
    new_folder = folder
    if record.epoch and not folder.parent.exists():
        new_folder = folder.parent  # A newcomer's first epoch comes with the folder around it.
    # The draft lies beside its target, so that one sync settles the rename. It is named for the
    # ceremony, so that a rerun under another key name leaves no stray share.
    draft = storage.draft_of(new_folder.with_name(record.fingerprint))
    epoch_draft = draft / folder.relative_to(new_folder)
    home.discard_drafts(record.fingerprint)
    storage.make_folder(epoch_draft)
    if share:
        write_share(home, epoch_draft, record=record, index=index, share=share)
    if record.table:
        set_files.write_keys(epoch_draft, record.table)
    write_record(epoch_draft, record.key(1))
    storage.write(epoch_draft / "outcome.bin", _OUTCOME_MAGIC + msgpack.encode(outcome))
    with storage.reporting(new_folder):
        draft.rename(new_folder)  # This fails, and replaces nothing, if a key is there.
        storage.sync_folder(new_folder.parent)


def write_share(home: Home, folder: Path, *, record: Record, index: int, share: Held) -> None:
    check_shares(record, index, share)
    if isinstance(share, ShareSet):
        # After a crash in between, no share.json may be left that opens an earlier shares.bin.
        storage.shred(folder / "share.json")
        stored = Secret.random()
        set_files.write_shares(folder, record.terms, share, key=stored)
    else:
        stored = share
    home.write_secret(folder / "share.json", share_context(record, index), stored)


def read_share(home: Home, folder: Path, whole: Record | None = None) -> Held:
    """The share, or all those of a set, checked against the public shares.

    Given the `whole` record of that epoch, it does without the folder's keys.bin.
    """
    first = home.key_in(folder)
    held = unseal(home, folder)
    check_shares(whole or set_files.read_whole(folder, first.record), first.index, held)
    return held


def unseal(home: Home, folder: Path) -> Held:
    """The same, unchecked."""
    first = home.key_in(folder)
    if first.record.count == 1:
        return first.unseal()
    key = home.read_secret(folder / "share.json", share_context(first.record, first.index))
    return set_files.read_shares(folder, first.record.terms, key)


def record_path(folder: Path) -> Path:
    return folder / "record.json"


def write_record(folder: Path, record: Record) -> None:
    storage.write(record_path(folder), record.to_json())


def read_outcome(folder: Path, record: Record) -> Outcome:
    """It is checked against the record, since to sign any other would get this member blamed."""
    path = folder / "outcome.bin"
    try:
        outcome = msgpack.decode(path.read_bytes().removeprefix(_OUTCOME_MAGIC), type=Outcome)
    except PermissionError:
        raise files.Unreadable(
            f"{path}: this user may not read it. Correct its permissions, or run as its owner."
        ) from None
    except (OSError, MsgspecError, UnicodeDecodeError, RecursionError):
        raise _damaged_outcome(path, "it cannot be read") from None
    if outcome.topic or outcome_digest(record.terms.committee(), outcome) != record.digest():
        raise _damaged_outcome(path, "it does not match record.json")
    return outcome


def _damaged_outcome(path: Path, cause: str) -> UsageError:
    return UsageError(
        f"{path}: the file is damaged: {cause}. Every member has the same file: copy one here, or "
        "restore it from a backup."
    )


def read_farewell(folder: Path, record: Record) -> tuple[Farewell, set[int]]:
    """What this member still owes to latecomers, and who is known to have retired."""
    fields = files.load_long(folder / "farewell.json", "farewell")
    farewell = Farewell(
        done=fields.flag("done"),
        randex=fields.by_member("randex", record.n, record.count * _RANDEX_CIPHERTEXT_SIZE),
    )
    departed = fields.members("departed", record.n + MAX_MEMBERS)  # Guests follow the members.
    return farewell, set(departed)


def write_farewell(folder: Path, farewell: Farewell, departed: set[int], count: int = 1) -> None:
    values = {
        **({"count": count} if count > 1 else {}),
        "done": farewell.done,
        "randex": {str(member): ciphertext.hex() for member, ciphertext in farewell.randex.items()},
        "departed": sorted(departed),
    }
    storage.write(folder / "farewell.json", files.to_json("farewell", values))
