"""A key's presignatures, in `presignatures/` beside its share.

Key b of a set has a pool of its own: from b = 2 on, in `presignatures-b/`.

ID.json        a sealed presignature
ID.stamp       which file that was when it was written
spent/ID.json  the one request that it was bound to, for the latest only
key-J.json     member J's class-group key, verified

A backup would bring back presignatures that have been used since. So a presignature counts only in
the very file that was written: a copy has another inode or change time, and is erased unused.

Only a presignature that is still stored can be bound or updated, and binding erases it. So a mark
in `spent/` is needed only until that erasure, which a crash may put off, and old marks can go.
"""

import fcntl
import logging
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from adkg.ceremony import files
from adkg.ceremony.key import Key
from adkg.crypto import InvalidData, Presignature, Secret, digest
from adkg.errors import AdkgError, UsageError
from adkg.home import storage

log = logging.getLogger("adkg")

_FOLDER = "presignatures"
_FURTHER_FOLDER = re.compile(f"{_FOLDER}-([1-9][0-9]{{0,8}})")
_NAME = re.compile(r"\.?([0-9a-f]{64})\.(json|stamp)(\.new)?")
_NOT_FOR_BACKUPS = "Signature: 8a477f597d28d172789f06886806bc55\n# Leave presignatures out.\n"

MOST_MARKS = 256
"""In `spent/`. Beyond that, only the latest `_KEPT_MARKS` stay."""
_KEPT_MARKS = MOST_MARKS // 2


class PoolFolder:
    """What needs no passphrase."""

    def __init__(self, epoch_folder: Path, number: int = 1) -> None:
        self.number = number
        self._epoch_folder = epoch_folder
        self._folder = epoch_folder / (_FOLDER if number == 1 else f"{_FOLDER}-{number}")
        self._marks = self._folder / "spent"

    @property
    def path(self) -> Path:
        return self._folder

    def count(self) -> int:
        return sum(map(self._is_live, self._listed()))

    @contextmanager
    def emptied(self) -> Iterator[int]:
        """Erase every presignature, and let none be stored meanwhile. Yields how many were good."""
        with self._locked():
            yield self.erase_all()

    def erase_all(self) -> int:
        """The caller has the lock."""
        count = self.count()
        for id in self._listed():
            self._erase(id)
        self._forget(_files_in(self._marks))
        return count

    def _listed(self) -> list[bytes]:
        return sorted(set(_files_in(self._folder).values()))

    def _trim_marks(self, most: int) -> None:
        marks = _files_in(self._marks)
        if len(marks) > most:
            with storage.reporting(self._marks):
                by_age = sorted(marks, key=lambda name: (self._marks / name).lstat().st_mtime_ns)
            self._forget({name: marks[name] for name in by_age[:-_KEPT_MARKS]})

    def _forget(self, marks: dict[str, bytes]) -> None:
        if not marks:
            return
        # After a crash in `bind`, its mark is all that keeps a presignature from counting.
        for id in set(marks.values()).intersection(self._listed()):
            self._erase(id)
        with storage.reporting(self._marks):
            for name in marks:
                (self._marks / name).unlink()
            storage.sync_folder(self._marks)

    def _is_live(self, id: bytes) -> bool:
        with suppress(OSError):
            is_original = self._path(id, "stamp").read_bytes() == self._stamp(id).encode()
            return is_original and not os.path.lexists(self._spent(id))
        return False

    def _stamp(self, id: bytes) -> str:
        file = self._path(id).stat()
        return files.to_json("stamp", {"file": f"{file.st_ino} {file.st_ctime_ns}"})

    def _erase(self, id: bytes) -> None:
        for path in (self._path(id), self._path(id, "stamp")):
            storage.shred(path)
            storage.shred(storage.draft_of(path))

    def _path(self, id: bytes, suffix: str = "json") -> Path:
        return self._folder / f"{id.hex()}.{suffix}"

    def _spent(self, id: bytes) -> Path:
        return self._marks / f"{id.hex()}.json"

    @contextmanager
    def _locked(self) -> Iterator[None]:
        """Several commands may use one home at once."""
        with storage.reporting(self._epoch_folder):
            descriptor = os.open(self._epoch_folder, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield
        finally:
            os.close(descriptor)


def pools_in(epoch_folder: Path) -> list[PoolFolder]:
    """That of the key, and those that the further keys of a set have begun."""
    found = (_FURTHER_FOLDER.fullmatch(path.name) for path in epoch_folder.glob(f"{_FOLDER}-*"))
    numbers = {1, *(int(match[1]) for match in found if match)}
    return [PoolFolder(epoch_folder, number) for number in sorted(numbers)]


@contextmanager
def emptied_pools(epoch_folder: Path) -> Iterator[int]:
    """As `PoolFolder.emptied`, for all of them. They share one lock."""
    with PoolFolder(epoch_folder).emptied() as count:
        yield count + sum(pool.erase_all() for pool in pools_in(epoch_folder)[1:])


class DiskPool(PoolFolder):
    """A real member's `Pool`."""

    def __init__(
        self, epoch_folder: Path, key: Key, storage_key: Secret, old_key: Secret | None = None
    ) -> None:
        """`old_key` is the other storage key of a change of passphrase that is unfinished."""
        super().__init__(epoch_folder, key.record.number)
        self._key = key
        self._storage_key = storage_key
        self._old_key = old_key
        self._context = digest("pool", key.record.fingerprint, key.public_key, key.index)
        self._surveyed: set[bytes] = set()
        """Those that `ids` lists without another look. `load` and `bind` always look."""

    def certificate(self, member: int) -> bytes | None:
        with suppress(UsageError):  # It is then made, or fetched and verified, once more.
            return _read(self._folder / f"key-{member}.json", "class-key", "certificate")
        return None

    def remember(self, member: int, certificate: bytes) -> None:
        with self._writing():
            text = files.to_json("class-key", {"certificate": certificate.hex()})
            storage.write(self._folder / f"key-{member}.json", text)

    def survey(self) -> int:
        # The stamps are read without the lock, for which an event loop may be waiting.
        self._surveyed = set(filter(self._is_live, self._listed()))
        with self._locked():
            self._trim_marks(MOST_MARKS)
        return len(self._surveyed)

    def ids(self) -> list[bytes]:
        with self._locked():
            listed = set(self._listed())
            dead = {id for id in listed - self._surveyed if not self._is_live(id)}
            for id in dead:
                self._erase(id)
            if dead:
                log.warning(
                    f"{self._folder}: erased {len(dead)} presignatures that were restored, copied "
                    "or left by a crash, since they may have been used. The key is unharmed."
                )
            return sorted(listed - dead)

    def put(self, presignature: Presignature) -> None:
        with self._writing():
            if not os.path.lexists(self._spent(presignature.id)):
                self._store(presignature)

    def update(self, presignature: Presignature) -> None:
        with self._writing():
            if self._is_live(presignature.id):
                self._store(presignature)

    def load(self, id: bytes) -> Presignature | None:
        with self._locked():
            if not self._is_live(id):
                return None
            try:
                sealed = _read(self._path(id), "presignature", "sealed")
                if self._old_key is not None:
                    with suppress(InvalidData):
                        return self._unseal(id, sealed, self._old_key)
                return self._unseal(id, sealed, self._storage_key)
            except files.Unreadable as error:
                log.warning(f"{error} Signing without it.")
            except (UsageError, InvalidData):
                log.warning(f"{self._path(id)}: it is damaged, and has been erased.")
                self._erase(id)
        return None

    def discard(self, id: bytes) -> None:
        with self._locked():
            self._erase(id)

    def bind(self, id: bytes, request: bytes, *, is_new: bool = False) -> bool:
        with self._writing():
            is_first = not os.path.lexists(self._spent(id)) if is_new else self._is_live(id)
            if is_first:
                self._trim_marks(MOST_MARKS - 1)
                storage.make_folder(self._marks)
                storage.write(self._spent(id), files.to_json("spent", {"request": request.hex()}))
            self._erase(id)
            return is_first

    def _unseal(self, id: bytes, sealed: bytes, storage_key: Secret) -> Presignature:
        return Presignature.unseal(
            id=id,
            me=self._key.index,
            key=self._key.record.shared_key(),
            storage=storage_key,
            context=self._context,
            sealed=sealed,
        )

    def _store(self, presignature: Presignature) -> None:
        id = presignature.id
        sealed = presignature.seal(self._storage_key, self._context)
        self._erase(id)  # Replacing it would leave the old blocks as they are.
        storage.write(self._path(id), files.to_json("presignature", {"sealed": sealed.hex()}))
        storage.write(self._path(id, "stamp"), self._stamp(id))

    @contextmanager
    def _writing(self) -> Iterator[None]:
        with self._locked():
            if not (self._epoch_folder / "share.json").exists():
                raise AdkgError(
                    f"{self._epoch_folder}: a refresh or a reshare has replaced this share "
                    "meanwhile. Run the same command again."
                )
            if not (tag := self._folder / "CACHEDIR.TAG").exists():
                storage.make_folder(self._folder)
                storage.write(tag, _NOT_FOR_BACKUPS)
            yield


def _files_in(folder: Path) -> dict[str, bytes]:
    """The name of each file that belongs to a presignature, drafts too, and its id."""
    with suppress(FileNotFoundError, NotADirectoryError, PermissionError):
        names = map(_NAME.fullmatch, os.listdir(folder))  # noqa: PTH208
        return {name[0]: bytes.fromhex(name[1]) for name in names if name}
    return {}


def _read(path: Path, kind: str, field: str) -> bytes:
    fields = files.parse(files.read_text(path), str(path), kind)
    fields.expect(("format", "version", field))
    return fields.hex(field)
