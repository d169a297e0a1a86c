"""The commands of `python -m experiments`."""

import json
from dataclasses import replace
from importlib import import_module
from typing import Any

import click

from adkg.cli.group import Commands
from adkg.errors import AdkgError
from experiments import cli
from experiments.bench import Options
from experiments.bench.against import prepare
from experiments.bench.machine import describe_machine

BENCHMARKS = {
    "adkg": "keygen",
    "aggregate": "aggregate",
    "keys": "keys",
    "service": "service",
    "mpc": "mpc",
    "amt": "amt",
    "ecdsa": "ecdsa",
}
"""The module in experiments.bench of each benchmark."""

_COMPARING = ("adkg", "aggregate")

_OPTIONAL_PACKAGES = ("boto3", "botocore", "gmpy2", "matplotlib")

_aws_placeholder = click.Group("aws", help="Machines in the paper's eight AWS regions.")
"""It stands in for the real group in `--help`, which then needs no boto3."""


class _ExperimentCommands(Commands):
    def describe(self, error: AdkgError) -> str:
        """The library's options are no flags of these commands."""
        return str(error)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, rest = super().resolve_command(ctx, args)
        if command is _aws_placeholder:
            from experiments.aws.cli import aws

            command = aws
        return name, command, rest

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except ModuleNotFoundError as error:
            if error.name not in _OPTIONAL_PACKAGES:
                raise
            raise click.ClickException(
                f"{error.name} is not installed. Run `uv sync --extra experiments`, or "
                "`pip install '.[experiments]'`."
            ) from None


@click.group(
    cls=_ExperimentCommands,
    commands=[cli.run, cli.report, cli.timeline, cli.scaling, _aws_placeholder],
)
def main() -> None:
    """Experiments and benchmarks. Run them on an otherwise idle machine."""


@main.command()
@click.argument("name", type=click.Choice(list(BENCHMARKS)))
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object, and no tables.")
@click.option("--only", multiple=True, metavar="PATTERN", help="Cases to run, as in 'local_*'.")
@click.option("--list", "listing", is_flag=True, help="Print the cases' names, and run nothing.")
@click.option("--size", "sizes", multiple=True, type=click.IntRange(4), help="Add a size.")
@click.option("--repeats", default=3, type=click.IntRange(1), help="Take the best of this many.")
@click.option("--out", type=click.Path(file_okay=False), help="Also write JSON and plots here.")
@click.option(
    "--against",
    metavar="COMMIT",
    help="Build that commit and run it in turn with this tree. Or a built checkout's folder.",
)
def bench(
    name: str,
    as_json: bool,
    only: tuple[str, ...],
    listing: bool,
    sizes: tuple[int, ...],
    repeats: int,
    out: str | None,
    against: str | None,
) -> None:
    """Measure the sizes that have targets."""
    module = import_module(f"experiments.bench.{BENCHMARKS[name]}")
    options = Options(only=only, sizes=sizes, repeats=repeats, out=out)
    if against is not None and name not in _COMPARING:
        raise click.UsageError(f"--against is for {' and '.join(_COMPARING)} only. Remove it.")
    chosen = options.select(module.cases(sizes))
    if listing:
        click.echo("\n".join(case.name for case in chosen))
        return
    folder = options.folder()
    heading = {"bench": name, **describe_machine()}
    if against is not None:
        other = prepare(against)
        options = replace(options, against=other)
        heading["against"] = other.label
    results = module.run(options)
    document = json.dumps(heading | results.to_dict(), indent=2)
    if folder:
        from experiments.saving import save

        save(folder / f"{name}.json", document + "\n")
    click.echo(document if as_json else results.to_markdown())
    if folder and name == "adkg":
        from experiments.scaling import write_picture_beside

        write_picture_beside(folder / f"{name}.json")
