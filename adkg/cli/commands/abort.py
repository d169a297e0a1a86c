"""`abort`."""

import sys
from contextlib import nullcontext
from typing import TYPE_CHECKING

import click

from adkg.cli import options
from adkg.cli.opening import open_home
from adkg.errors import UsageError

if TYPE_CHECKING:
    from adkg.home.abort import Stakes


@click.command()
@options.home
@click.argument("file")
@click.option("--yes", is_flag=True, help="Do not ask.")
@click.option("--force", is_flag=True, help="Even if that is known to cost a share.")
def abort(home: str | None, file: str, yes: bool, force: bool) -> None:
    """Give up an unfinished ceremony, and erase its secrets.

    First ask the others whether they have finished. If they have, or do later, this member can no
    longer get its share, which the key may need. An old share is freed for another refresh or
    reshare, but is of use only while the others keep theirs.
    """
    from adkg.ceremony.ceremony import Ceremony
    from adkg.home.abort import abort
    from adkg.service import control

    accepted: list[Stakes] = []

    def confirm(stakes: "Stakes") -> None:
        warning = " ".join([*_new_share(stakes), *_old_share(stakes)])
        if yes:
            click.echo(warning, err=True)
        elif sys.stdin and sys.stdin.isatty():
            click.confirm(f"{warning} Abort it?", abort=True, err=True)
        else:
            raise UsageError(f"abort cannot be undone. {warning} Add --yes to go ahead.")
        accepted.append(stakes)

    ceremony = Ceremony.load(file)
    opened = open_home(home)
    with control.holding(opened.path, "pause") if control.is_up(opened.path) else nullcontext():
        abort(opened, ceremony, confirm, force=force)
    [stakes] = accepted
    click.echo(_outcome(stakes))
    if ceremony.epoch and stakes.was_used:
        click.echo("`adkg status` shows which epoch's share this home keeps.")


def _new_share(stakes: "Stakes") -> list[str]:
    if not stakes.is_member:
        return ["This member gets no share from this ceremony in any case."]
    if stakes.has_lost_share:
        return [
            "This member's share is missing or damaged, and the key may need it. After this, only "
            "a backup or a reshare can give it one."
        ]
    if stakes.has_retired:
        return ["This member has finished, and keeps its result. Only leftover secrets are erased."]
    if stakes.has_result:
        return [
            "This member's share is stored, and stays. But slower members may need its help to get "
            "theirs, and the key may need those."
        ]
    if not stakes.erases_seed:
        return ["No card's secret is erased, so this costs the member no share that it could get."]
    return [
        "If the others finish this ceremony, this member will have no share of its key. They may "
        "have finished already, and if some lied in confirming, the key is lost without that "
        "share. Ask them first."
    ]


def _old_share(stakes: "Stakes") -> list[str]:
    if stakes.erases_old_share:
        return ["Its old share is erased, since the key has gone on to the new epoch."]
    if not stakes.has_old_share:
        return []
    stays = "Its old share stays."
    if stakes.has_dealt:
        stays = "Its old share stays, but what it has dealt of that cannot be taken back."
    sentences = [stays, "If the others finish they erase theirs, and it is then of no use."]
    if stakes.has_endorsed:
        sentences.append(
            "Its sole-successor.json stays too: that share endorses no other sole successor."
        )
    if stakes.resumes_validators:
        sentences.append(
            "This member then SIGNS AGAIN for the validators. If the new committee has finished, "
            "or ever does, both can sign, and the validators can be SLASHED. So before anyone "
            "aborts, every new member must stop for good, and say that it has no result."
        )
    if stakes.keeps_validators_stopped:
        sentences.append("It never signs for the validators again, since the others have finished.")
    return sentences


def _outcome(stakes: "Stakes") -> str:
    if stakes.was_used and stakes.is_member:
        return "The ceremony's secrets are erased. Make a card for the next with `adkg card`."
    if stakes.erases_old_share or stakes.keeps_validators_stopped:
        return "The ceremony's secrets are erased."
    if stakes.was_used:
        return "The ceremony is forgotten, and the old share is free for another."
    if stakes.is_member and not stakes.is_card_used:
        return "The ceremony is forgotten. It had not used the card, which is left as it was."
    return "The ceremony is forgotten. It had left no secret in this home."
