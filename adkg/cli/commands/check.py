"""`check`."""

from typing import TYPE_CHECKING, Any

import click

from adkg.cli import options
from adkg.cli.opening import open_home
from adkg.cli.output import print_json
from adkg.errors import AdkgError

if TYPE_CHECKING:
    from adkg.ceremony.ceremony import Ceremony

_MOST_NAMED = 8


@click.command()
@options.home
@click.argument("file")
@options.listen
@click.option(
    "--wait",
    type=click.FloatRange(0, 86400),
    default=5.0,
    show_default=True,
    metavar="SECONDS",
    help="How long to wait for the others.",
)
@options.store_as
@options.passphrase_file
@options.as_json
def check(
    home: str | None, file: str, passphrase_file: str | None, as_json: bool, **arguments: Any
) -> None:
    """See who is reachable, and whether everything matches.

    Members answer while they are running `check` or `run`. Nothing is started or used up.
    """
    import msgspec

    from adkg.ceremony.ceremony import Ceremony
    from adkg.cli.flaws import report_flaws
    from adkg.cli.logs import logging_to_stderr
    from adkg.cli.signals import run_until_signalled
    from adkg.net.descriptors import allow_open_files
    from adkg.node.check import check
    from adkg.node.waiting import with_address
    from adkg.service import control

    opened = open_home(home, passphrase_file)
    flaws = report_flaws(opened)
    ceremony = Ceremony.load(file)
    click.echo(ceremony.describe(), err=as_json)
    allow_open_files(ceremony.n)
    with logging_to_stderr():
        if control.is_up(opened.path):
            order = {"text": ceremony.to_toml(), "place": file, **arguments}
            me, problems = control.call(opened.path, "check", **order)
        else:
            opened.unlock()
            me, problems = run_until_signalled(check(opened, ceremony, **arguments))
    problem_of = dict(sorted({me: None, **problems}.items()))
    # A refresh needs nothing from those who are absent from it.
    needed = [j for j in problems if j <= ceremony.n or ceremony.operation != "refresh"]
    missing = [j for j in needed if problems[j]]
    if as_json:
        members = [
            {"index": j, "name": ceremony.name_of(j), "ok": not problem, "problem": problem}
            for j, problem in problem_of.items()
        ]
        findings = {"members": members, "flaws": msgspec.to_builtins(flaws)}
        print_json({**ceremony.to_dict(), "index": me, "ok": not missing, **findings})
    else:
        is_sound = all(flaw.harmless for flaw in flaws)
        own = "its home is ready" if is_sound else "it can run, but see the warnings above"
        for j, problem in problem_of.items():
            fine = f"this member; {own}" if j == me else "reachable, same ceremony"
            address = ceremony.cards[j - 1].address if j <= ceremony.n else None
            finding = with_address(problem, address) if problem else fine
            click.echo(f"  {j:>3} {_name_and_role(ceremony, j)}: {finding}")
    if missing:
        labels = ", ".join(map(ceremony.label, missing[:_MOST_NAMED]))
        if len(missing) > _MOST_NAMED:
            labels += " and more"
        ready = [j for j, problem in problem_of.items() if not problem]
        raise AdkgError(
            f"{labels}: not reachable, or no match. {_quorums(ceremony, me, ready)} Members answer "
            "only while they run `adkg check` or `adkg run`; --wait waits longer."
        )


def _name_and_role(ceremony: "Ceremony", j: int) -> str:
    name = ceremony.name_of(j)
    if j <= ceremony.n:
        return name
    return f"{name} (leaving)" if ceremony.is_leaving(j) else f"{name} (absent)"


def _quorums(ceremony: "Ceremony", me: int, ready: list[int]) -> str:
    n = ceremony.n
    old = ceremony.previous
    text = (
        f"That leaves {sum(j <= n for j in ready)} of {n} ready, and a run finishes once "
        f"{n - ceremony.faults} take part."
    )
    if old and ceremony.operation == "reshare" and me <= n:  # A guest cannot see the other guests.
        holders = old.terms.committee().participants.values()
        count = sum(ceremony.committee.participants[j] in holders for j in ready)
        needed = old.needed_to_reshare(sole_successor=ceremony.sole_successor)
        text += f" It also takes {needed} old members with a share, and {count} answered."
    return text
