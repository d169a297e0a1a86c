"""python -m experiments"""

import json
from importlib import import_module

import click

from experiments.bench import Options
from experiments.bench.machine import describe_machine
from experiments.cli import COMMANDS, Commands

BENCHMARKS = {"adkg": "keygen"} | {name: name for name in ("aggregate", "mpc", "amt", "ecdsa")}


@click.group(cls=Commands, commands=COMMANDS)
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
def bench(
    name: str,
    as_json: bool,
    only: tuple[str, ...],
    listing: bool,
    sizes: tuple[int, ...],
    repeats: int,
    out: str | None,
) -> None:
    """Measure the sizes that have targets."""
    module = import_module(f"experiments.bench.{BENCHMARKS[name]}")
    options = Options(only, sizes, repeats, out)
    if listing:
        click.echo("\n".join(case.name for case in options.select(module.cases(sizes))))
        return
    folder = options.folder()
    results = module.run(options)
    whole = json.dumps({"bench": name, **describe_machine(), **results.to_dict()}, indent=2)
    if folder:
        (folder / f"{name}.json").write_text(whole + "\n")
    click.echo(whole if as_json else results.to_markdown())


if __name__ == "__main__":
    main(prog_name="python -m experiments")
