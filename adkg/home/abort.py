"""Giving up a ceremony for good."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from adkg.ceremony.card import Card
from adkg.ceremony.ceremony import Ceremony
from adkg.errors import Option, UsageError
from adkg.home import damage, epochs, hearsay, marks, set_files, status, storage
from adkg.home.home import Home
from adkg.home.succession import Succession


@dataclass(frozen=True, kw_only=True)
class Stakes:
    """What an abort does to one home, in the state that it is in."""

    is_member: bool
    """If not, it is a guest."""
    is_card_used: bool
    erases_seed: bool
    has_result: bool
    has_lost_share: bool
    """The result is stored, but this member's share of it is missing or damaged."""
    has_retired: bool
    has_old_share: bool
    has_dealt: bool
    """The old share has gone into this ceremony."""
    has_endorsed: bool
    """It has gone into it as the epoch's sole successor."""
    resumes_validators: bool
    """The old share, of validators, signs again."""
    keeps_validators_stopped: bool
    """It does not, since the new committee has the key."""
    others_have_finished: bool
    """As far as the home has heard."""

    @property
    def was_used(self) -> bool:
        return self.is_card_used or self.has_dealt or self.has_result

    @property
    def erases_old_share(self) -> bool:
        return self.has_old_share and self.has_retired


def abort(
    home: Home,
    ceremony: Ceremony,
    confirm: Callable[[Stakes], None] = lambda _: None,
    *,
    force: bool = False,
) -> bool:
    """Give up a ceremony for good, and erase its secrets. A share that is stored already stays.

    It takes `force` if the home has heard that the others have finished, or has lost the share
    that it stored. `confirm` is called before anything is erased, and may raise. Returns whether
    the ceremony had used the card or an old share. If not, they are left alone.
    """
    folder = home.ceremony_folder(ceremony.fingerprint)
    takes_part = home.identity.public_key in ceremony.committee.participants.values()
    if not (takes_part and folder.is_dir()):
        raise UsageError(
            f"{ceremony.place}: {home.path} has not started this ceremony, or has aborted it "
            "already, so there is nothing to abort. `adkg status` lists those that it has."
        )
    card = _own_card(home, ceremony)
    succession = Succession(home, ceremony) if ceremony.previous else None
    name = _locked_name(ceremony, succession, folder)
    lock = home.lock_path(name)
    busy = UsageError(f"{home.path}: the ceremony is running. Stop `adkg run` first.")
    storage.make_folder(lock.parent)  # A backup may have left out an empty folder.
    with home.in_use(), storage.locked(lock, busy):
        epochs.require_records(home.key_folder(name), (ceremony.epoch - 1, ceremony.epoch))
        stored_as = home.names_of_result(ceremony.fingerprint, ceremony.epoch)
        if stored_as:
            _check_can_give_up_result(home, ceremony, succession, stored_as[0])
        stakes = _stakes(home, ceremony, succession, stored_as[0] if stored_as else None)
        if not force:
            _check_nothing_is_thrown_away(ceremony, stakes)
        confirm(stakes)

        if succession and not stored_as:
            succession.keep_endorsement()
        if card and stakes.erases_seed:
            storage.shred(home.seed_path(card))
        if succession and stored_as:
            succession.erase_earlier(stored_as[0])
        elif succession and not stakes.keeps_validators_stopped:
            succession.revoke()
        home.discard_drafts(ceremony.fingerprint)
        if not stakes.keeps_validators_stopped:  # Or a second abort would not know why.
            _remove_ceremony_folder(folder)
    return stakes.was_used


def _stakes(
    home: Home, ceremony: Ceremony, succession: Succession | None, stored_as: str | None
) -> Stakes:
    card = _own_card(home, ceremony)
    folder = home.ceremony_folder(ceremony.fingerprint)
    has_retired = False
    has_old_share = succession is not None and bool(succession.shares_before())
    if stored_as and succession:
        has_retired = True  # A result that is still pending has been refused.
        has_old_share = succession.keeps_earlier(stored_as)
    elif stored_as:
        has_retired = epochs.has_retired(home.key_folder(stored_as))
    has_lost_share = False
    if stored_as and card:
        result = epochs.folder_of(home.key_folder(stored_as), ceremony.epoch)
        has_lost_share = set_files.has_lost_share(result, ceremony.terms)
    is_card_used = card is not None and marks.used_by(home.path, card) == ceremony.fingerprint
    has_dealt = succession is not None and succession.is_authorised
    has_stopped = has_dealt and ceremony.sole_successor and bool(ceremony.validators)
    others_have_finished = hearsay.others_have_finished(folder, ceremony)
    return Stakes(
        is_member=card is not None,
        is_card_used=is_card_used,
        erases_seed=card is not None and is_card_used and home.seed_path(card).exists(),
        has_result=stored_as is not None,
        has_lost_share=has_lost_share,
        has_retired=has_retired,
        has_old_share=has_old_share,
        has_dealt=has_dealt,
        has_endorsed=has_dealt and ceremony.sole_successor,
        resumes_validators=has_stopped and not others_have_finished,
        keeps_validators_stopped=has_stopped and others_have_finished,
        others_have_finished=others_have_finished,
    )


def _check_nothing_is_thrown_away(ceremony: Ceremony, stakes: Stakes) -> None:
    """If t of those who confirmed have lied, the key needs every honest member's share."""
    if stakes.has_lost_share:
        raise UsageError(
            f"{ceremony.place}: this member's share is missing or damaged, and an abort would "
            f"erase what may bring it back. {damage.ASK_STATUS} Only if that fails, abort with ",
            Option("force"),
            ".",
        )
    if stakes.has_retired or not stakes.others_have_finished:
        return
    if stakes.erases_seed and stakes.has_result:
        loss = "Slower members may need this one to get their shares."
    elif stakes.erases_seed:
        loss = "The key may need this member's share, which an abort would lose for good."
    elif stakes.has_dealt and not stakes.is_member:
        loss = "An abort would leave this member's old share unerased."
    else:
        return
    raise UsageError(
        f"{ceremony.place}: more than t members have said that they finished this ceremony. {loss} "
        "Run it again with `adkg run`, while they do too. Only if that says that no share can "
        "come, or they are lost for good, abort with ",
        Option("force"),
        ".",
    )


def _own_card(home: Home, ceremony: Ceremony) -> Card | None:
    """None for a guest."""
    for card in ceremony.cards:
        if card.identity_key == home.identity.public_key and card.address:
            return card
    return None


def _locked_name(ceremony: Ceremony, succession: Succession | None, folder: Path) -> str:
    """The name of the key whose lock a run of this ceremony would hold."""
    if succession and succession.name:
        return succession.name
    saved = status.load(folder)
    return saved.key if saved else ceremony.key


def _check_can_give_up_result(
    home: Home, ceremony: Ceremony, succession: Succession | None, name: str
) -> None:
    """Once the result is stored, all that an abort may do is erase the secrets that remain."""
    result = epochs.folder_of(home.key_folder(name), ceremony.epoch)
    if succession and epochs.is_pending(result):
        raise UsageError(
            f"{ceremony.place}: this member has the result already, and others may have "
            "erased their old shares. Run the ceremony again, together with the others. Only "
            "if more than t members are lost for good, and nobody has retired, move "
            f"{result} out of the home and abort again."
        )
    card = _own_card(home, ceremony)
    has_seed = card is not None and home.seed_path(card).exists()
    has_old_share = succession is not None and succession.keeps_earlier(name)
    if not (has_seed or has_old_share):
        raise UsageError(
            f"{ceremony.place}: this member has finished the ceremony and erased its secrets, "
            "so there is nothing to abort. `adkg status` shows the key."
        )


def _remove_ceremony_folder(folder: Path) -> None:
    """The ceremony file goes last, so that `adkg status` still lists a half-aborted ceremony."""
    for file in sorted(folder.iterdir(), key=lambda file: file.name == "ceremony.toml"):
        storage.remove(file)
    with storage.reporting(folder):
        folder.rmdir()
