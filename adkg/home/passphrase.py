"""Changing a home's passphrase, which is to seal all its secrets under a new storage key.

1. old-key.json is written.
2. identity.json is replaced. From here on the new passphrase counts, and it opens every secret:
   with its own storage key, or with the old one from old-key.json.
3. Each seed, share, chain code and presignature is sealed anew, and what it was is shredded.
4. old-key.json is shredded.

A journal is left as it is, since the secrets in it are encrypted to the card's seed.
"""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from adkg.ceremony import files
from adkg.ceremony.key import Key
from adkg.crypto import Secret
from adkg.errors import Option, UsageError, WrongPassphrase
from adkg.home import chain_codes, changeover, epochs, passphrase_text, results, storage, usage
from adkg.home.home import Home, share_context
from adkg.home.identity import Identity
from adkg.home.pool import DiskPool, PoolFolder, emptied_pools, pools_in
from adkg.home.unlocking import Passphrase, unlock

_LARGEST_COPY = 4096
"""Bytes. No identity, seed or share is near it, however an editor has saved it."""


def change_passphrase(home: Home, new: Passphrase) -> None:
    """Seal the home under `new`, which may be a function that asks for it.

    If this is interrupted, the home opens under one of the two, and the same call finishes the
    job. `home` stays open. Any other `Home` of this folder must be made again.
    """
    busy = UsageError(
        f"{home.path}: another adkg is using this home, for a ceremony, a signature or a "
        "service. Let it finish, or stop it, and run this again."
    )
    ask_new = cache(lambda: _checked(new))
    with usage.alone(home.path, busy):
        if any(map(storage.is_locked, home.path.glob("keys/.*.lock"))):
            raise busy  # An earlier release takes only these locks.
        try:
            home.require_same_passphrase()
            home.unlock()
        except WrongPassphrase as wrong:
            if not _open_as_changed(home, ask_new()):
                raise wrong from None
            _finish(home)
            return
        passphrase = ask_new()
        home.require_writable()
        _finish(home)  # Only one old key is kept, so an earlier change must be over.
        _begin(home, passphrase)
        _finish(home)


def _checked(new: Passphrase) -> str:
    passphrase = (new() if callable(new) else new) or ""
    if not passphrase_text.cleaned(passphrase):
        raise UsageError(
            "no new passphrase was given. Give one with ",
            Option("new_passphrase_file"),
            ", or run on a terminal to be asked.",
        )
    passphrase_text.require_text(passphrase, "the new passphrase")
    return passphrase


def _open_as_changed(home: Home, passphrase: str) -> bool:
    """Whether an earlier attempt has come past step 2."""
    identity = Identity.load(home.path / "identity.json")
    try:
        home.adopt(identity, unlock(identity, passphrase, home.path))
    except WrongPassphrase:
        return False
    return True


def _begin(home: Home, passphrase: str) -> None:
    _clear_copies(home)
    for folder in _epoch_folders(home):
        if not _is_erased(folder / "share.json"):
            results.unseal(home, folder)  # A damaged shares.bin needs a backup of today's.
    old = home.unlock()
    identity, keys = Identity.create(old.identity, passphrase)
    changeover.write_old_key(home.path, old=old.storage, new=keys.storage)
    changeover.replace(home.path / "identity.json", identity.to_json())
    home.adopt(identity, replace(keys, old_storage=old.storage))


def _finish(home: Home) -> None:
    """It may be run any number of times, after an interruption anywhere."""
    keys = home.unlock()
    secrets = _opened_secrets(home)
    with storage.reporting(home.path):
        storage.sync_folder(home.path)  # The last attempt may have died before step 2 was durable.
    changeover.tidy(home.path)
    if keys.old_storage is not None:
        for path, context, secret in secrets:
            sealed = keys.storage.seal(context, secret)
            changeover.replace(path, files.to_json("secret", {"sealed": sealed.hex()}))
        for folder in _epoch_folders(home):
            _seal_pools(home, folder)
    old_key = changeover.old_key_path(home.path)
    storage.shred(storage.draft_of(old_key))
    storage.shred(old_key)
    home.adopt(home.identity, replace(keys, old_storage=None))


def _seal_pools(home: Home, folder: Path) -> None:
    """Only what is live is stored again, so nothing that was copied or spent gets a fresh stamp."""
    if _is_erased(folder / "share.json"):
        with emptied_pools(folder):
            return
    keys = home.unlock()
    for key in _keys_with_pools(home, folder):
        pool = DiskPool(folder, key, keys.storage, keys.old_storage)
        for id in pool.ids():
            if presignature := pool.load(id):
                pool.update(presignature)
            else:
                pool.discard(id)


def _keys_with_pools(home: Home, folder: Path) -> list[Key]:
    """A folder whose number is that of no key is somebody's copy."""
    count = epochs.read_record(folder).count
    return [home.key_in(folder, pool.number) for pool in pools_in(folder) if pool.number <= count]


def _opened_secrets(home: Home) -> list[tuple[Path, bytes, Secret]]:
    """No key is given up while a secret does not open: once mended, it may need that key."""
    try:
        return [
            (path, context, home.read_secret(path, context)) for path, context in _secrets(home)
        ]
    except UsageError as error:
        raise UsageError(
            *error.parts, " Then run this again. A secret that is past mending can be moved out."
        ) from None


def _secrets(home: Home) -> Iterator[tuple[Path, bytes]]:
    """The file of each seed, chain code and share, and the context in which it is sealed."""
    for path in sorted(home.path.glob("cards/[!.]*.secret")):
        with suppress(ValueError):  # Under any other name it is a copy.
            encryption_key = bytes.fromhex(path.stem)
            if not _is_erased(path):
                yield path, encryption_key
    yield from chain_codes.stored(home.path)
    for folder in _epoch_folders(home):
        if not _is_erased(folder / "share.json"):
            key = home.key_in(folder)
            yield folder / "share.json", share_context(key.record, key.index)


def _epoch_folders(home: Home) -> list[Path]:
    keys = (epochs.stored(home.key_folder(name)) for name in home.key_names())
    return [folder for stored in keys for folder in stored.values()]


def _is_erased(path: Path) -> bool:
    """A crash while a file was shredded leaves zeros, which no passphrase protects or opens."""
    return not path.exists() or not any(path.read_bytes())


def _clear_copies(home: Home) -> None:
    """Shred the sealed drafts that crashes have left. A person's copy is theirs to move."""
    epoch_folders = _epoch_folders(home)
    pools = {pool.path for folder in epoch_folders for pool in _own_pools(home, folder)}
    found = {*home.path.iterdir()}
    for folder in (
        home.path / "cards",
        home.path / "keys",
        home.path / chain_codes.FOLDER,
        *epoch_folders,
    ):
        found.update(folder.rglob("*"))
    known = {path.resolve() for path, _ in _secrets(home)}
    known.add((home.path / "identity.json").resolve())
    drafts = []
    for path in sorted(found):
        if path.resolve() in known or path.parent in pools or not _is_sealed(path):
            continue
        names = path.relative_to(home.path).parts
        if not any(name.startswith(".") and name.endswith(".new") for name in names):
            raise UsageError(
                f"{path}: it is a copy of a secret, and would stay under the old passphrase. "
                "Destroy it or move it out of the home, and run this again."
            )
        drafts.append(path)
    for path in drafts:
        storage.shred(path)


def _own_pools(home: Home, folder: Path) -> list[PoolFolder]:
    """Their keys are opened now, so that damage stops the change before it begins."""
    if _is_erased(folder / "share.json"):
        return pools_in(folder)
    return [PoolFolder(folder, key.record.number) for key in _keys_with_pools(home, folder)]


def _is_sealed(path: Path) -> bool:
    with suppress(OSError):  # A volume may have files of others.
        if path.is_file() and path.stat().st_size <= _LARGEST_COPY:
            return b'"sealed":' in path.read_bytes()
    return False
