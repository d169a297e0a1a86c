"""What a home remembers of one ceremony, and the order in which it is written.

1. Before the first message: the marks that an old share and the card are used, and between them
   the empty journal, and any empty slashing history.
2. Before each message: the steps that caused it.
3. Before CONFIRM: the key's folder, which appears whole.
4. Before RETIRED: the farewell. Then the card's seed and any old share are erased, and the journal
   removed.

A guest has no card and no journal: all that it sends follows from its old share.

A crash between any two writes leaves a state from which the same command carries on.
"""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from adkg.ceremony import files
from adkg.ceremony.ceremony import Ceremony
from adkg.ceremony.key import Key
from adkg.ceremony.record import Record
from adkg.ceremony.terms import abbreviated, clean_key_name
from adkg.crypto import Held, Secret
from adkg.errors import Option, UsageError
from adkg.home import epochs, journal, marks, results, set_files, status, storage
from adkg.home.home import Home
from adkg.home.journal import DamagedJournal, Journal
from adkg.home.succession import Succession
from adkg.protocols.dkg.events import Confirmed, Departed, Farewell, Output
from adkg.protocols.dkg.outcome import Outcome
from adkg.protocols.runtime.committee import REFRESH
from adkg.protocols.runtime.events import Event
from adkg.protocols.runtime.session import Entry


class Ledger:
    """A participant's durable state in one ceremony. It is the store of that session."""

    def __init__(self, home: Home, ceremony: Ceremony, key: str | None = None) -> None:
        """Raises unless the home is a member, and its card and the key's name are free for this."""
        self.home = home
        self.ceremony = ceremony
        self.me = _number_of(home, ceremony)
        self.card = ceremony.cards[self.me - 1] if self.me <= ceremony.n else None
        """None for a guest."""
        self._check_card()

        self.folder = home.ceremony_folder(ceremony.fingerprint)
        self._journal_path = self.folder / "journal"
        self.journal = Journal(self._journal_path, ceremony.committee.sid)
        self._journal_bytes = 0
        """So much of the journal is known to have been durable."""
        self.succession = Succession(home, ceremony) if ceremony.previous else None
        self.name = self._choose_name(key)
        """The name of the key in this home."""
        self._epoch_folder = epochs.folder_of(home.key_folder(self.name), ceremony.epoch)

        self.record: Record | None = None
        """Of a set, that of its first key."""
        self.is_stored = False
        """The key's folder is there: with the share, unless this is a guest."""
        self.farewell: Farewell | None = None
        self.departed: set[int] = set()
        """The members and guests who are known to have retired."""
        self._steps_to_replay: list[Entry] = []

    @property
    def has_share(self) -> bool:
        return self.is_stored and self.card is not None

    @property
    def has_begun(self) -> bool:
        """The card has been committed to this ceremony."""
        return self.card is not None and marks.used_by(self.home.path, self.card) is not None

    @property
    def is_erased(self) -> bool:
        """The result is stored, and nothing else that is secret."""
        if self.succession and (self.succession.keeps_earlier(self.name) or not self.farewell):
            return False
        return self.is_stored and self._seed_path() is None

    @property
    def is_superseded(self) -> bool:
        """This ceremony's key has been refreshed or reshared since."""
        is_here = epochs.fingerprint_in(self._epoch_folder) == self.ceremony.fingerprint
        return is_here and epochs.current(self.home.key_folder(self.name)) > self.ceremony.epoch

    @property
    def record_path(self) -> Path:
        """A member that has the result but no share keeps the record with the ceremony."""
        return results.record_path(self._record_folder)

    @property
    def _record_folder(self) -> Path:
        return self._epoch_folder if self.is_stored else self.folder

    # Reading.

    def load(self) -> None:
        """Read what earlier runs have left."""
        if last := self.last_status():
            self._journal_bytes = last.journal_bytes
        folder = self._epoch_folder
        if self.is_superseded:
            raise UsageError(
                f"{self.ceremony.place}: the key has gone on to a later epoch, and this one's "
                "share is erased. Run the newer ceremony file; a member who missed this one gets "
                "a share by ",
                Option("reshare"),
                ".",
            )
        if self.succession and self._stored_name() is None:
            self.succession.check(self.name, is_guest=self.card is None)
        if not os.path.lexists(folder):
            return
        if self._stored_name() != self.name:
            # This may be the ceremony's own key with a damaged record. Then that is the error.
            epochs.require_records(self.home.key_folder(self.name), [self.ceremony.epoch])
            raise UsageError(
                f"{folder}: this home has a key named {self.name!r} already, and it is never "
                "replaced. Plan the ceremony with another ",
                Option("key"),
                ", or store this one under another name with `adkg run --key NAME`.",
            )
        record = self.key().record if self.card else epochs.read_record(folder)
        if self._can_work_out_lost_share():
            return  # The journal leads to the output once more, and `commit` stores it.
        self.record = record
        self.is_stored = True
        if epochs.has_retired(folder):
            self._load_farewell(record)

    def _can_work_out_lost_share(self) -> bool:
        if self._seed_path() is None or not self._journal_path.exists():
            return False
        return set_files.has_lost_share(self._epoch_folder, self.ceremony.terms)

    def _load_farewell(self, record: Record) -> None:
        """A member whose farewell is lost has still retired, but has nothing left to hand out."""
        try:
            self.farewell, self.departed = results.read_farewell(self._epoch_folder, record)
        except files.Unreadable:
            raise
        except UsageError:
            if self._seed_path() is None or not self._journal_path.exists():
                self.farewell = Farewell(done=False, randex={})

    def key(self) -> Key:
        return self.home.key_in(self._epoch_folder)

    def require_share(self) -> None:
        """Raise unless the stored share, or each one of a set, opens and is right."""
        results.read_share(self.home, self._epoch_folder).erase()

    def whole_record(self) -> Record:
        assert self.record is not None
        return set_files.read_whole(self._epoch_folder, self.record)

    def seed(self) -> Secret | None:
        """The seed of this member's card, unless it is erased or of no more use."""
        if self.has_share and self.succession and not self.succession.can_replay:
            return None
        if self.card and (path := self._seed_path()):
            return self.home.read_secret(path, self.card.encryption_key)
        return None

    def held(self) -> Held | None:
        """This member's share of the previous epoch."""
        return self.succession.share() if self.succession and not self.farewell else None

    def outcome(self) -> Outcome:
        assert self.record is not None
        return results.read_outcome(self._epoch_folder, self.record)

    def open_journal(self) -> None:
        """Read the steps for `replay`, and store further ones. Raises `DamagedJournal`."""
        if 0 < journal.size_of(self._journal_path) < self._journal_bytes:
            raise DamagedJournal("it is cut short")
        self._steps_to_replay = self.journal.open()

    def replay(self) -> Iterable[Entry]:
        """The journal's steps. They are handed over once, so that they do not stay in memory."""
        steps = self._steps_to_replay
        self._steps_to_replay = []
        return steps

    def last_status(self) -> status.Status | None:
        return status.load(self.folder)

    def leftovers(self) -> list[str]:
        """A warning for each old secret that a finished refresh or reshare could not erase."""
        if self.succession is None:
            return []
        return [*self.succession.leftovers(), *self.home.leftovers()]

    # Writing.

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep every other run away from the key of this name. Nothing is used up by it."""
        busy = UsageError(
            f"{self.home.path}: another adkg is running for the key {self.name!r} in this "
            "home. Follow it with `adkg status`, or stop it first."
        )
        self.home.require_writable()
        lock = self.home.lock_path(self.name)
        storage.make_folder(lock.parent)
        with self.home.in_use(), storage.locked(lock, busy):
            yield

    @contextmanager
    def prepared(self) -> Iterator[None]:
        """Hold the ceremony's folder, which runs under two key names would otherwise share."""
        busy = UsageError(
            f"{self.home.path}: another adkg is running this ceremony in this home. Follow it with "
            "`adkg status`, or stop it first."
        )
        storage.make_folder(self.folder)
        with storage.locked(self.folder / "lock", busy):
            file = self.home.ceremony_file(self.ceremony.fingerprint)
            storage.write(file, self.ceremony.to_toml())
            self._restore_marks()
            self._sync_earlier_runs()
            try:
                yield
            finally:
                self.journal.close()

    def begin(self) -> None:
        """Commit the card, and any old share, to this ceremony. Until now both were still free."""
        # The card is checked before it is locked too. Locking creates the file, and would bring
        # back an empty one in place of a seed that another ceremony has erased.
        self._check_card()
        if self.succession:
            self.succession.authorise()
        seed_path = self._seed_path()
        if self.card is None or seed_path is None:
            return
        with storage.locked(seed_path, self._card_used("that is starting")):
            self._check_card()
            if not self.has_begun:
                self._create_history()
                self.journal.create()
                marks.write(marks.of_card(self.home.path, self.card), self.ceremony.fingerprint)

    def commit(self, entry: Entry | None, events: list[Event]) -> None:
        """Make one step and its events durable. Only then may the step's messages be sent."""
        if entry:
            self.journal.append(entry)
            if entry.sent and self.journal.is_open:
                self._journal_bytes = journal.size_of(self._journal_path)

        output = None
        whole = None
        has_new_signature = False
        has_new_departure = False
        is_retiring = False
        for event in events:
            match event:
                case Output(outcome) if self.record is None:
                    output = event
                    whole = Record.of_outcome(self.ceremony.terms, outcome)
                    self.record = whole.key(1)
                case Confirmed(member, signature) if self.record:
                    if member not in self.record.signatures:
                        has_new_signature = True
                    self.record.signatures[member] = signature
                case Farewell():
                    self.farewell = event
                    is_retiring = True
                case Departed(member):
                    self.departed.add(member)
                    has_new_departure = True

        if output and whole and self.record and (output.share or self.card is None):
            self._store_key(output, whole.with_signatures(self.record.signatures))
        elif self.record and has_new_signature:
            results.write_record(self._record_folder, self.record)
        if self.farewell and is_retiring:
            self.retire(self.farewell)
        elif self.farewell and (has_new_signature or has_new_departure):
            self._store_farewell(self.farewell)

    def retire(self, farewell: Farewell) -> None:
        """Store what latecomers will need, and then erase every secret but the new share."""
        self.farewell = farewell
        self._store_farewell(farewell)
        if self.card:
            storage.shred(self.home.seed_path(self.card))
        if self.succession:
            self.succession.erase_earlier(self.name)
        self.journal.remove()

    def save_status(self, current: status.Status) -> bool:
        """Returns whether it was written."""
        current.journal_bytes = 0 if self.farewell else self._journal_bytes
        return current.save(self.folder)

    def _create_history(self) -> None:
        if (validators := self.ceremony.validators) and self.ceremony.operation != REFRESH:
            from adkg.home.slashing import history  # No other ceremony should wait for SQLite.

            folder = history.folder_for(self.home.path, self.ceremony.fingerprint)
            history.begin(folder, validators.network, is_reshare=self.succession is not None)

    def _confirm_history(self) -> None:
        if (validators := self.ceremony.validators) and self.ceremony.operation != REFRESH:
            from adkg.home.slashing import history

            folder = history.folder_for(self.home.path, self.ceremony.fingerprint)
            history.confirm(folder, validators.network)

    def _restore_marks(self) -> None:
        """Write again any mark that has been lost since this member began."""
        if self.card is None or not (self.has_begun or self.is_stored):
            return
        mark = marks.of_card(self.home.path, self.card)
        if marks.read(mark) is None:
            storage.make_folder(mark.parent)
            marks.write(mark, self.ceremony.fingerprint)
        # An abort erases the seed first, so this never undoes one.
        if self.succession and self._seed_path() and self.succession.lacks_marks:
            self.succession.authorise()

    def _sync_earlier_runs(self) -> None:
        """A run that died between a rename and its sync left what a power loss could still undo."""
        home = self.home.path
        folders = [home, home / "ceremonies", home / "keys", home / "cards"]
        if self.ceremony.epoch:
            folders.append(self.home.key_folder(self.name))
        for folder in (*folders, self._epoch_folder):
            with storage.reporting(folder):
                if folder.is_dir():
                    storage.sync_folder(folder)

    def _store_key(self, output: Output, whole: Record) -> None:
        assert self.record is not None
        folder = self._epoch_folder
        if output.share and epochs.fingerprint_in(folder) == self.ceremony.fingerprint:
            # Only the share was lost. Writing it checks it against the record that is there.
            stored = epochs.read_record(folder)
            checked = stored.with_table(whole.table) if whole.table else stored
            if checked.digest() != stored.digest():
                raise stored.invalid("it is not the outcome that the journal gives")
            results.write_share(
                self.home, folder, record=checked, index=self.me, share=output.share
            )
            self.record.signatures |= stored.signatures
            results.write_record(folder, self.record)
        else:
            if output.share:
                self._confirm_history()
            results.store(
                self.home,
                folder,
                record=whole,
                outcome=output.outcome,
                index=self.me,
                share=output.share,
            )
        self.is_stored = True

    def _store_farewell(self, farewell: Farewell) -> None:
        assert self.record is not None
        for member in self.record.signers:  # A member that has confirmed its share is owed nothing.
            farewell.randex.pop(member, None)
        results.write_farewell(self._epoch_folder, farewell, self.departed, self.ceremony.count)

    def _seed_path(self) -> Path | None:
        """None for a guest, and once the seed is erased."""
        if self.card and (path := self.home.seed_path(self.card)).exists():
            return path
        return None

    def _choose_name(self, asked: str | None) -> str:
        """A key that the home has already keeps its name."""
        if stored := self._stored_name():
            return stored
        name = asked
        if self.succession:
            name = self.succession.name or asked or self.succession.older_name()
        return clean_key_name(name or self.ceremony.key)

    def _stored_name(self) -> str | None:
        """The name under which this ceremony's key is stored already, if it is."""
        names = self.home.names_of_result(self.ceremony.fingerprint, self.ceremony.epoch)
        return names[0] if names else None

    def _check_card(self) -> None:
        used_by = marks.used_by(self.home.path, self.card) if self.card else None
        if used_by and used_by != self.ceremony.fingerprint:
            raise self._card_used(f"(fingerprint {abbreviated(used_by)})")

    def _card_used(self, which: str) -> UsageError:
        return UsageError(
            f"{self.ceremony.place}: the card of {self.ceremony.terms.label(self.me)} was "
            f"already used in another ceremony {which}, and a card serves only one. If this file "
            "is meant to be that ceremony, it has been changed: get the original. Otherwise run "
            "`adkg card`, and plan again with the new card."
        )


def _number_of(home: Home, ceremony: Ceremony) -> int:
    """The home's number in the ceremony, as a member or a guest."""
    committee = ceremony.committee
    for number, identity_key in committee.participants.items():
        if identity_key == home.identity.public_key:
            return number
    if committee.class_keys and home.identity.public_key in committee.identity_keys:
        raise UsageError(
            f"{ceremony.place}: the card of {home.path} had no class-group key for "
            f"{ceremony.curve}, so this member is absent, and the others go on without it. To get "
            "a share afterwards, give a fresh card (`adkg card`) to whoever plans a ",
            Option("reshare"),
            ".",
        )
    raise UsageError(
        f"{ceremony.place}: the home {home.path} is not a member: no card there has its identity. "
        "Check ",
        Option("home"),
        ", or send your card.json to whoever plans the ceremony.",
    )
