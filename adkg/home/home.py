"""One member's folder.

identity.json            the long-term key, sealed
card.json                the newest card
cards/KEY.secret         the seed of a card, sealed, until its ceremony retires
cards/KEY.used           which ceremony the card went into
ceremonies/FINGERPRINT/  ceremony.toml, status.json and, until retirement, the journal
keys/NAME/               share.json (sealed), record.json, outcome.bin and farewell.json
                         and for a key set, keys.bin and shares.bin
keys/NAME/epoch-E/       the same, after a refresh or a reshare
.../presignatures/       beside a share that has made ECDSA or BBS signatures
keys/NAME/deposits.json  the signed deposits of validators
slashing/FINGERPRINT/    what this member has signed for them
chain-codes/KEY.secret   the BIP 32 chain code of a public key, sealed
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Self

from adkg.ceremony import files
from adkg.ceremony.card import Card
from adkg.ceremony.files import StrPath
from adkg.ceremony.key import Key
from adkg.ceremony.members import Member
from adkg.ceremony.record import Record
from adkg.ceremony.terms import split_key_name
from adkg.crypto import InvalidData, Secret, digest
from adkg.errors import AdkgError, Option, UsageError, WrongPassphrase
from adkg.home import changeover, creation, damage, epochs, marks, set_files, storage, usage
from adkg.home.identity import Identity, Keys, damaged
from adkg.home.unlocking import Passphrase, Unlocker


def default_path() -> Path:
    if chosen := os.environ.get("ADKG_HOME"):
        return Path(chosen)
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share") / "adkg"


class Home:
    """An existing home. The passphrase, or a function that asks for it, is used on first need."""

    def __init__(self, path: StrPath, passphrase: Passphrase = None) -> None:
        self.path = _resolve(path)
        self.identity = _load_identity(self.path)
        self._unlocker = Unlocker(self.identity, self.path, passphrase)

    def __repr__(self) -> str:
        return f"<Home {self.path}>"

    @classmethod
    def create(
        cls,
        path: StrPath,
        *,
        name: str,
        address: str,
        passphrase: Passphrase,
        class_group: str | None = None,
    ) -> Self:
        """A new identity and its first card. `passphrase=None` leaves its secrets unencrypted."""
        path = _resolve(path)
        made = creation.make_home(
            path, passphrase, name=name, address=address, class_group=class_group
        )
        return cls._unlocked(path, *made)

    @classmethod
    def create_with_identity(cls, path: Path, secret: Secret, passphrase: Passphrase) -> Self:
        """A home that has no card yet."""
        return cls._unlocked(path, *creation.make_home_without_card(path, secret, passphrase))

    @classmethod
    def _unlocked(cls, path: Path, identity: Identity, keys: Keys) -> Self:
        home = cls(path)
        home.adopt(identity, keys)
        return home

    def require_writable(self) -> None:
        creation.require_writable(self.path)

    # Where things are.

    def seed_path(self, card: Card | Member) -> Path:
        return self.path / "cards" / f"{card.encryption_key.hex()}.secret"

    def ceremony_folder(self, fingerprint: str) -> Path:
        return self.path / "ceremonies" / fingerprint

    def ceremony_file(self, fingerprint: str) -> Path:
        return self.ceremony_folder(fingerprint) / "ceremony.toml"

    def program_folder(self, encryption_key: str) -> Path:
        """Of the run of `adkg.blocks` that a card is in."""
        return self.path / "programs" / encryption_key

    def key_folder(self, name: str) -> Path:
        return self.path / "keys" / name

    def lock_path(self, name: str) -> Path:
        """What a ceremony for the key of this name locks while it runs."""
        return self.path / "keys" / f".{name}.lock"

    # Ceremonies.

    def ceremony_files(self) -> list[Path]:
        """Of the ceremonies that have been run here, the most recent last."""
        found = (self.path / "ceremonies").glob("*/ceremony.toml")
        return sorted(found, key=lambda file: file.stat().st_mtime_ns)  # Each run writes it anew.

    def is_running(self, name: str) -> bool:
        """Whether some process is running a ceremony for the key of this name."""
        return storage.is_locked(self.lock_path(name))

    # Secrets.

    def unlock(self) -> Keys:
        """Any number of threads may call this at once, for one prompt and one run of Argon2id."""
        return self._unlocker.unlock()

    def adopt(self, identity: Identity, keys: Keys) -> None:
        """Go on with these keys, and ask for no passphrase."""
        self.identity = identity
        self._unlocker = Unlocker(identity, self.path, passphrase=None, keys=keys)

    def require_same_passphrase(self) -> None:
        if Identity.load(self.path / "identity.json").stretching != self.identity.stretching:
            raise WrongPassphrase(
                f"{self.path}: its passphrase has been changed since it was opened. Open it again, "
                "with the new one."
            )

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Whatever writes or erases a secret holds this, so that the passphrase stays as it is."""
        with usage.shared(self.path):
            self.require_same_passphrase()
            changeover.tidy(self.path)
            yield

    def write_secret(self, path: Path, context: bytes, secret: Secret) -> None:
        with self.in_use():
            sealed = self.unlock().storage.seal(context, secret)
            storage.write(path, files.to_json("secret", {"sealed": sealed.hex()}))

    def read_secret(self, path: Path, context: bytes) -> Secret:
        keys = self.unlock()
        try:
            fields = files.load(path, "secret")
            fields.expect(("format", "version", "sealed"))
            sealed = fields.hex("sealed")
        except files.Unreadable:
            raise
        except UsageError:
            self.require_same_passphrase()
            error = damaged(path, f"{damage.describe(path)}.")
            raise UsageError(*error.parts, f" If there is none, {damage.ASK_STATUS}") from None
        for storage_key in filter(None, (keys.storage, keys.old_storage)):
            with suppress(InvalidData):
                return storage_key.unseal(context, sealed)
        self.require_same_passphrase()
        error = damaged(path, "the passphrase is right, but does not open it.")
        raise UsageError(
            *error.parts, " A backup from before a change of passphrase must be restored whole."
        )

    # Cards.

    def card(self) -> Card:
        """The newest card."""
        return Card.load(self.path / "card.json")

    def new_card(
        self, *, name: str | None = None, address: str | None = None, class_group: str | None = None
    ) -> Card:
        """A card with a fresh one-use key, for the next ceremony. Unused ones stay valid.

        With a curve as `class_group`, it also has the key that the class-group method needs.
        """
        with self.in_use():
            return creation.make_card(
                self.path, self.unlock, name=name, address=address, class_group=class_group
            )

    def spend_card(self, card: Card, sid: bytes, spent: AdkgError) -> Secret:
        """Take a card's seed off the disk, for the session `sid`. Raises `spent` the second time.

        This is for runs that keep no journal, where a second run would contradict the first.
        """
        path = self.seed_path(card)
        if not path.exists():
            raise spent
        with self.in_use(), storage.locked(path, spent):
            if marks.used_by(self.path, card):
                raise spent
            seed = self.read_secret(path, card.encryption_key)
            marks.write(marks.of_card(self.path, card), sid.hex())
            storage.shred(path)
        return seed

    def leftovers(self) -> list[str]:
        """A warning for each seed of an unfinished program, or of an earlier card never run."""
        seeds = set((self.path / "cards").glob("*.secret"))
        unfinished = [
            f"{folder} is of a program's run that has not finished. Run it again or, to give it "
            f"up, delete that folder and {seed}."
            for seed in sorted(seeds)
            if (folder := self.program_folder(seed.stem)).exists()
        ]
        try:
            seeds.discard(self.seed_path(self.card()))
        except UsageError:
            return unfinished  # Any seed may be the newest card's, which is still needed.
        for ceremony in marks.journalled(self.path):
            seeds.difference_update(map(self.seed_path, ceremony.cards))
        return unfinished + [
            f"{seed} belongs to an earlier card that this home never used. If a ceremony ran "
            "without this member, it opens part of that key. Delete it, unless one is to come. "
            "But run that ceremony's file first, if its key may lack shares: this is the only way "
            "to this member's."
            for seed in sorted(seeds)
            if not seed.with_suffix(".used").exists()
        ]

    # Keys.

    def key_names(self) -> list[str]:
        try:
            folders = [entry for entry in (self.path / "keys").iterdir() if entry.is_dir()]
        except (FileNotFoundError, NotADirectoryError):
            return []
        except OSError as error:
            raise UsageError(
                f"{self.path / 'keys'}: cannot read it: {error.strerror}. Correct its permissions, "
                "or run as its owner."
            ) from None
        return sorted(folder.name for folder in folders if not folder.name.startswith("."))

    def key(self, name: str | None = None) -> Key:
        """The key of this name; without one, `default` or the only key. Of a set, give NAME/b."""
        folder = self.epoch_folder(name)
        number = key_number(name)
        key = self.key_in(folder, 1 if number is None else number)
        self.require_one_key(name, key.record)
        return key

    def require_one_key(self, name: str | None, record: Record) -> None:
        """Raise if the name is that of a set, and says nothing of which key."""
        if record.count > 1 and key_number(name) is None:
            chosen = self.choose_key(name)
            raise UsageError(
                f"{self.path}: {chosen!r} is a set of {record.count} keys. Choose one with ",
                Option("key"),
                f", from {chosen}/1 to {chosen}/{record.count}.",
            )

    def record(self, name: str | None = None, epoch: int | None = None) -> Record:
        """That of a key or of a whole set, by default in the current epoch. It is not verified."""
        folder = self.epoch_folder(name, epoch)
        first = epochs.read_record(folder)
        if (number := key_number(name)) is not None:
            return set_files.read_key(folder, first, number)
        return set_files.read_whole(folder, first)

    def epoch_folder(self, name: str | None, epoch: int | None = None) -> Path:
        """The folder of one epoch of a key, by default the current one."""
        key_folder = self.key_folder(self.choose_key(name))
        folders = epochs.stored(key_folder)
        if epoch is None:
            epoch = epochs.current(key_folder)
        if epoch not in folders:
            raise UsageError(
                f"{key_folder}: there is no epoch {epoch} here, only "
                f"{', '.join(map(str, folders))}. Choose another ",
                Option("epoch"),
                ", or ask a member of that one.",
            )
        return folders[epoch]

    def choose_key(self, name: str | None) -> str:
        names = self.key_names()
        if not names:
            raise UsageError(
                f"{self.path}: this home holds no key yet. Finish a ceremony with `adkg run`; "
                "`adkg status` shows how far it is."
            )
        if name is None and len(names) == 1:
            return names[0]
        chosen = "default" if name is None else split_key_name(name)[0]
        if chosen not in names:
            raise UsageError(
                f"{self.path}: there is no key named {chosen!r}. Choose one with ",
                Option("key"),
                f": {', '.join(names)}.",
            )
        return chosen

    def names_of_result(self, fingerprint: str, epoch: int) -> list[str]:
        """The keys whose epoch of this number is stored, and was made by this ceremony."""
        return [
            name
            for name in self.key_names()
            if epochs.fingerprint_in(epochs.folder_of(self.key_folder(name), epoch)) == fingerprint
        ]

    def is_seated(self, record: Record) -> bool:
        """Whether this home was to get a share. If not, it has only seen the key pass on."""
        return self.identity.public_key in record.terms.committee().participants.values()

    def key_in(self, folder: Path, number: int = 1) -> Key:
        """The key in one epoch's folder, or this one of its set."""
        record = epochs.read_record(folder)
        is_member = self.identity.public_key in record.identity_keys
        if record.epoch and not self.is_seated(record):
            cause = (
                "this member was absent from" if is_member else "the key passed to other members in"
            )
            raise UsageError(
                f"{self.path}: {cause} epoch {record.epoch}, so this home has no share. To get one "
                "again, give a fresh card (`adkg card`) to whoever plans a ",
                Option("reshare"),
                ".",
            )
        if not is_member:
            raise damaged(folder / "record.json", "this home's identity is not among its members.")
        index = record.identity_keys.index(self.identity.public_key) + 1
        stored = partial(self.read_secret, folder / "share.json", share_context(record, index))

        def unseal_from_set() -> Secret:
            return set_files.read_share(folder, number, key=stored())

        return Key(
            set_files.read_key(folder, record, number),
            index,
            unseal=unseal_from_set if record.count > 1 else stored,
            open_sibling=partial(self.key_in, folder),
        )

    def discard_drafts(self, fingerprint: str) -> None:
        """Remove any share of this ceremony that a crash left half stored."""
        for parent in (self.path / "keys", *map(self.key_folder, self.key_names())):
            draft = storage.draft_of(parent / fingerprint)
            if os.path.lexists(draft):
                shutil.rmtree(draft, ignore_errors=True)
                with storage.reporting(parent):
                    storage.sync_folder(parent)


def key_number(name: str | None) -> int | None:
    """The b of NAME/b."""
    return None if name is None else split_key_name(name)[1]


def share_context(record: Record, index: int) -> bytes:
    """Ties a sealed share to its ceremony, its key and its holder. A set goes by its first key."""
    return digest("share", record.fingerprint, record.public_key, index)


def _load_identity(path: Path) -> Identity:
    file = path / "identity.json"
    if not (os.path.lexists(file) or _was_a_home(path)):
        raise UsageError(
            f"{path}: there is no readable adkg home here. Give the right folder with ",
            Option("home"),
            ", or make one with `adkg init`.",
        )
    try:
        return Identity.load(file)
    except files.Unreadable:
        raise
    except UsageError as error:
        cause = error if os.path.lexists(file) else damaged(file, f"{damage.MISSING}.")
        raise UsageError(
            *cause.parts,
            " Without one, nothing in this home opens: run `adkg init` with another ",
            Option("home"),
            ", and give its card to whoever plans the ceremony, or a reshare of each key.",
        ) from None


def _was_a_home(path: Path) -> bool:
    """An `init` that was cut off leaves a card too, but with an identity that has no name yet."""
    if not os.access(path, os.R_OK | os.X_OK) or any(path.glob(".identity-*")):
        return False
    patterns = ("cards/*.secret", "cards/*.used", "keys/*/record.json", "keys/*/*/record.json")
    return any(any(path.glob(pattern)) for pattern in patterns)


def _resolve(path: StrPath) -> Path:
    if not os.fspath(path):  # An unset shell variable must not mean the current folder.
        raise UsageError(Option("home"), " is empty. Give the path of this member's folder.")
    try:
        return Path(path).expanduser()
    except RuntimeError:
        raise UsageError(
            f"{path}: there is no such user. Give ", Option("home"), " as a full path."
        ) from None
