"""What a refresh or a reshare means for the key that a home holds already."""

import os
from collections.abc import Iterator
from pathlib import Path

from adkg.ceremony import files
from adkg.ceremony.ceremony import Ceremony
from adkg.ceremony.record import Record
from adkg.ceremony.terms import abbreviated
from adkg.crypto import Held
from adkg.errors import AdkgError, Option, UsageError
from adkg.home import epochs, marks, results, set_files, storage
from adkg.home.home import Home
from adkg.home.pool import emptied_pools
from adkg.protocols.runtime.committee import REFRESH

_PLAN_AGAIN = (
    "Nothing was released. Plan again from the true record (`adkg export --format record`)."
)


class Succession:
    """The step from the previous epoch of a key to the one that a ceremony makes.

    It trusts the home's own records, and never the one that the ceremony file brings.
    """

    def __init__(self, home: Home, ceremony: Ceremony) -> None:
        assert ceremony.previous is not None
        self._home = home
        self._ceremony = ceremony
        self._previous = ceremony.previous
        self._previous_digest = self._previous.digest()
        self.name: str | None = None
        """The name of the key that this ceremony continues, if the home has its previous epoch."""
        self._previous_folder: Path | None = None
        if names := home.names_of_result(self._previous.fingerprint, self._previous.epoch):
            self.name = names[-1]
            self._previous_folder = epochs.folder_of(
                home.key_folder(self.name), self._previous.epoch
            )

    @property
    def holds_share(self) -> bool:
        """Whether the home has its share of the previous epoch."""
        return self._previous_folder is not None and epochs.has_share(self._previous_folder)

    @property
    def is_authorised(self) -> bool:
        """Whether that share has gone into this ceremony."""
        return self._marked_for() == self._ceremony.fingerprint

    @property
    def can_replay(self) -> bool:
        """A refresh adds to the old share, so it cannot be gone through again without that."""
        return self.holds_share or self._ceremony.operation != REFRESH

    @property
    def lacks_marks(self) -> bool:
        """Whether that share is here without a mark that `authorise` would write."""
        if not (self._previous_folder and self.holds_share):
            return False
        wanted = [marks.of_share(self._previous_folder)]
        if self._ceremony.sole_successor:
            wanted.append(marks.of_sole_successor(self._previous_folder))
        return not all(map(marks.read, wanted))

    def share(self) -> Held | None:
        """This member's share of the previous epoch."""
        if not (self._previous_folder and self.holds_share):
            return None
        self._home.unlock()  # A wrong passphrase must not get the advice for a damaged share.
        try:
            return results.read_share(self._home, self._previous_folder, self._previous)
        except files.Unreadable:
            raise
        except UsageError as error:
            raise UsageError(
                *error.parts,
                f" Without one, move {self._previous_folder / 'share.json'} away: a reshare then "
                "gives this member a new share.",
            ) from None

    def shares_before(self) -> list[Path]:
        """The folders, under any name, that hold a share of this key from an earlier epoch."""
        return [folder for name in self._home.key_names() for folder in self._earlier_shares(name)]

    def leftovers(self) -> list[str]:
        """A warning for each such share, for when the ceremony is over."""
        return [
            f"{folder} still holds an earlier share of this key. Delete its share.json."
            for folder in self.shares_before()
        ]

    def older_name(self) -> str | None:
        """The name under which a member that has missed an epoch keeps this key."""
        return next((name for name in self._home.key_names() if self._earlier_shares(name)), None)

    def keeps_earlier(self, name: str) -> bool:
        """Whether a share from before this ceremony is still stored under this name."""
        return any(map(epochs.has_share, self._earlier_folders(name)))

    def check(self, name: str, *, is_guest: bool) -> None:
        """Raise unless this home may take part, and store the result under this name."""
        place = self._ceremony.place
        if self._previous_folder:
            own = self._previous_folder / "record.json"
            if epochs.read_record(self._previous_folder).digest() != self._previous_digest:
                raise UsageError(
                    f"{place}: the record in it is not {own}, though both name the same ceremony. "
                    f"{_PLAN_AGAIN}"
                )
        for other in self._home.key_names():
            self._check_not_superseded(other)
        if self._previous_folder is None and os.path.lexists(self._home.key_folder(name)):
            self._check_older(name)
        # A guest without that share may still have older secrets to erase.
        if self._ceremony.operation == REFRESH and not self.holds_share and not is_guest:
            raise UsageError(
                f"{place}: {self._home.path} holds no share of epoch {self._previous.epoch} of "
                "this key, so it counts as absent. To restore its share, plan a ",
                Option("reshare"),
                " with a fresh card.",
            )
        self._check_mark()

    def authorise(self) -> None:
        """Mark the previous share as having gone into this ceremony.

        A share goes into one ceremony at a time, and endorses one sole successor ever (rule K.7).
        """
        if self._previous_folder and self.holds_share:
            self._check_mark()
            if self._ceremony.sole_successor:
                mark = marks.of_sole_successor(self._previous_folder)
                marks.write(mark, self._ceremony.fingerprint)
            marks.write(marks.of_share(self._previous_folder), self._ceremony.fingerprint)

    def keep_endorsement(self) -> None:
        """Write the sole successor's mark if it is lost. After an abort, nothing else tells."""
        if self._previous_folder and self._ceremony.sole_successor and self.is_authorised:
            mark = marks.of_sole_successor(self._previous_folder)
            if not os.path.lexists(mark):
                marks.write(mark, self._ceremony.fingerprint)

    def revoke(self) -> bool:
        """Free the share for another ceremony. Returns whether this one had it."""
        if not (self._previous_folder and self.is_authorised):
            return False
        storage.remove(marks.of_share(self._previous_folder))
        return True

    def erase_earlier(self, name: str) -> None:
        """Erase all that is secret of the epochs before, and of their unfinished ceremonies."""
        self._erase_ceremony(self._previous)  # A member that missed it has no folder for it.
        for folder in self._earlier_folders(name):
            if record := _readable_record(folder):
                self._erase_ceremony(record)
            with emptied_pools(folder):
                # share.json goes last, since it is what shows that something is left to erase.
                storage.shred(set_files.shares_path(folder))
                storage.shred(folder / "share.json")
            storage.remove(folder / "farewell.json")
            storage.remove(folder / "outcome.bin")
            storage.remove(marks.of_share(folder))
            storage.remove(marks.of_sole_successor(folder))

    def _erase_ceremony(self, record: Record) -> None:
        """Erase the seed, the journal and any half-stored share of an earlier ceremony.

        With the recorded traffic, t + 1 members' seeds would give the whole key.
        """
        home = self._home
        for member in record.terms.members:
            is_mine = member.identity_key == home.identity.public_key
            if is_mine and marks.used_by(home.path, member) in (None, record.fingerprint):
                storage.shred(home.seed_path(member))
        storage.remove(home.ceremony_folder(record.fingerprint) / "journal")
        home.discard_drafts(record.fingerprint)

    def _earlier_folders(self, name: str) -> list[Path]:
        folders = epochs.stored(self._home.key_folder(name))
        return [folder for epoch, folder in folders.items() if epoch < self._ceremony.epoch]

    def _earlier_shares(self, name: str) -> list[Path]:
        """Those of the earlier folders that hold a share of this very key."""
        found = []
        for folder in filter(epochs.has_share, self._earlier_folders(name)):
            record = _readable_record(folder)
            if record and record.public_key == self._previous.public_key:
                found.append(folder)
        return found

    def _check_not_superseded(self, name: str) -> None:
        """Raise if the home knows another record of this key, of the previous epoch or later."""
        previous = self._previous
        for epoch, folder in epochs.stored(self._home.key_folder(name)).items():
            if epoch < previous.epoch:
                continue
            record = _readable_record(folder)
            if record is None:
                return
            is_same_key = record.public_key == previous.public_key
            if is_same_key and record.digest() != self._previous_digest:
                raise UsageError(
                    f"{self._ceremony.place}: it continues from a record of epoch "
                    f"{previous.epoch} that is not this home's newest, {record.place} (epoch "
                    f"{record.epoch}). {_PLAN_AGAIN}"
                )

    def _check_older(self, name: str) -> None:
        """Raise unless what is stored under this name may be erased in the end.

        This member has missed an epoch. Its share may go only on its own committee's word.
        """
        key_folder = self._home.key_folder(name)
        folders = epochs.stored(key_folder).values()
        with_share = [folder for folder in folders if epochs.has_share(folder)]
        with_record = [folder for folder in folders if epochs.has_record(folder)]
        if with_share:
            newest = with_share[-1]
        elif with_record:
            newest = with_record[-1]
        elif key_folder.is_dir():
            return  # It holds nothing that could be lost.
        else:
            newest = key_folder  # It is no folder, and loading its record will say so.
        own = epochs.read_record(newest)
        previous = self._previous
        if own.public_key != previous.public_key:
            cause = f"this home has another key named {name!r}"
        elif with_share and not _vouches_for(set_files.read_whole(newest, own), previous):
            cause = f"its share of epoch {own.epoch} cannot be traced to epoch {previous.epoch}"
        else:
            return
        raise UsageError(
            f"{key_folder}: {cause}, and it is never replaced. If you trust this ceremony, store "
            "its result under another name with `adkg run --key NAME`."
        )

    def _marked_for(self) -> str | None:
        """The fingerprint of the ceremony that the previous share has gone into, if any."""
        if self._previous_folder is None:
            return None
        if marked := marks.read(marks.of_share(self._previous_folder)):
            return marked
        if not self.holds_share:
            return None
        for other in self._under_way():
            if other.previous and other.previous.digest() == self._previous_digest:
                return other.fingerprint
        return None

    def _under_way(self) -> Iterator[Ceremony]:
        """The ceremonies in which this home has sent something, as shown by other than marks."""
        home = self._home
        for other in marks.journalled(home.path):
            # Without its seed, the other ceremony has been aborted.
            if any(home.seed_path(card).exists() for card in other.cards):
                yield other
        yield from marks.attended_as_guest(home.path)

    def _check_mark(self) -> None:
        other = self._marked_for()
        if other and other != self._ceremony.fingerprint:
            file = self._home.ceremony_file(other)
            raise UsageError(
                f"{self._ceremony.place}: this home's share has gone into another refresh or "
                f"reshare (fingerprint {abbreviated(other)}), and may go into one only. Finish "
                f"that, or give it up with `adkg abort`, on {file}"
            )
        if self._ceremony.sole_successor and self._previous_folder:
            endorsed = marks.read(marks.of_sole_successor(self._previous_folder))
            if endorsed and endorsed != self._ceremony.fingerprint:
                plan_again: tuple[str, ...] = "plan again without ", Option("sole_successor")
                if self._ceremony.validators:
                    plan_again = "run a ", Option("refresh"), " first"
                raise UsageError(
                    f"{self._ceremony.place}: this home has endorsed another sole successor of "
                    f"epoch {self._previous.epoch} (fingerprint {abbreviated(endorsed)}), "
                    "and an abort cannot take that back. Let the other old members pass the key "
                    "on, or ",
                    *plan_again,
                    ".",
                )


def _vouches_for(own: Record, later: Record) -> bool:
    """Whether more than t members of `own` signed `later`, or passed the key straight on to it."""
    if own.public_keys != later.public_keys:
        return False
    signers = {later.identity_keys[j - 1] for j in later.signers}
    if len(signers.intersection(own.identity_keys)) > own.faults:
        return True
    try:
        later.verify(previous=own)
    except AdkgError:
        return False
    return True


def _readable_record(folder: Path) -> Record | None:
    """None if the record is missing or damaged, since another key's must not stop this one."""
    try:
        return Record.load(folder / "record.json").key(1)
    except AdkgError:
        return None
