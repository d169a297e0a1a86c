"""`plan`."""

from typing import Any

import click
from click.core import ParameterSource

from adkg.cli import options
from adkg.cli.output import print_json


@click.command()
@click.argument("cards", nargs=-1, required=True, metavar="CARD...")
@options.terms
@click.option("--key", default="default", show_default=True, metavar="NAME", help="Its name.")
@click.option(
    "--refresh", metavar="RECORD", help="Renew this key's shares, among the same members."
)
@click.option("--reshare", metavar="RECORD", help="Pass this key to the members on these cards.")
@click.option(
    "--sole-successor",
    is_flag=True,
    help="With --reshare: take so many old members that no other such reshare can finish.",
)
@click.option(
    "--beacon",
    type=int,
    metavar="SECONDS",
    help="Make a randomness beacon, with a round every so many seconds.",
)
@click.option(
    "--genesis-time",
    type=int,
    metavar="UNIX",
    help="With --beacon: when round 1 is due, in seconds.  [default: now]",
)
@options.validators
@click.option("-o", "--output", required=True, metavar="FILE", help="The ceremony file to write.")
@click.option("--force", is_flag=True, help="Replace FILE, if it is an earlier ceremony file.")
@options.as_json
def plan(cards: tuple[str, ...], output: str, force: bool, as_json: bool, **terms: Any) -> None:
    """Write a ceremony file from the members' cards.

    Members are numbered in the order given. With --refresh or --reshare, RECORD supplies the
    curve, domain, count and key name, and a member whose card it has used already is absent. In
    a refresh the members keep their numbers and thresholds, and a missing card is absent too.

    With --beacon, the key is on bls12-381-g2, and signs only the rounds that are due. Its
    threshold is at least, and by default, (n+t) // 2 + 1. A refresh or a reshare keeps it a beacon.

    With --validators, the keys are on bls12-381, with that threshold too. They sign only their
    deposits, their duties and their exits, and each reshare has a sole successor.

    With --method class-group, a member whose card has no class-group key counts as absent.

    Resharing and the class-group method have no published proof.
    """
    from adkg.ceremony.plan import plan
    from adkg.home.planning import check_plan

    # A term that the operator did not type may come from the record.
    source_of = click.get_current_context().get_parameter_source
    typed = {name: terms[name] for name in terms if source_of(name) is not ParameterSource.DEFAULT}
    ceremony = plan(cards, **typed)
    check_plan(ceremony, cards, replacing=output if force else None)
    ceremony.save(output, overwrite=force)
    if as_json:
        print_json({"file": output, **ceremony.to_dict()})
        return
    for index, member in enumerate(ceremony.cards, 1):
        where = f" at {member.address}" if member.address else ", absent"
        click.echo(f"  {index:>3} {member.name}{where}")
    click.echo(ceremony.describe())
    if ceremony.dispersal:
        click.echo("It uses dispersal. If a member's adkg is too old for that, add --no-dispersal.")
    click.echo(f"Send {output} to every member, and compare the fingerprint by another channel.")
