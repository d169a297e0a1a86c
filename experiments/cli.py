"""The commands that run an experiment and report on it. They import what they need as they run."""

import signal
from pathlib import Path

import click

from adkg.errors import AdkgError

redo_changed = click.option(
    "--redo-changed",
    is_flag=True,
    help="Discard the results of your files that have changed since, and run those again.",
)


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--out", metavar="DIR", help="Gets the results, the report and the figures.")
@click.option("--list", "listing", is_flag=True, help="Print the runs' names, and run nothing.")
@redo_changed
def run(file: Path, out: str | None, listing: bool, redo_changed: bool) -> None:
    """Run the experiment in FILE, or resume it."""
    from experiments.experiment import load
    from experiments.sources import COPY

    click.get_current_context().with_resource(COPY.original_paths_in_warnings())
    experiment = load(file)
    if listing:
        click.echo("\n".join(run.name for run in experiment.runs))
        return
    if not out:
        raise click.UsageError("Missing option '--out'.")

    from experiments.report import write_report
    from experiments.sweep import sweep

    for number in (signal.SIGTERM, signal.SIGHUP):  # A back end must get to clean up.
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)
    try:
        results = sweep(experiment, Path(out), redo_changed=redo_changed)
    except KeyboardInterrupt:
        raise AdkgError(
            f"interrupted. The finished runs are in {out}, and the same command resumes."
        ) from None
    click.echo(write_report(results, Path(out)))
    if failed := [outcome for outcome in results.runs if outcome.error]:
        raise AdkgError(
            f"{len(failed)} of {len(results.runs)} runs failed, and the report lists why. The same "
            "command tries them again."
        )


@click.command()
@click.argument("folder", type=click.Path(path_type=Path))
def report(folder: Path) -> None:
    """Draw the report again from FOLDER/results.json."""
    from experiments.report import write_report
    from experiments.results import Results

    click.echo(write_report(Results.load(folder), folder))


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.option(
    "-o", "--out", required=True, type=click.Path(path_type=Path), help="A .png, .pdf or .svg."
)
def timeline(file: Path, out: Path) -> None:
    """Draw the trace in FILE, from `adkg simulate --trace` or `adkg local --trace`."""
    from experiments.timeline import write_timeline

    write_timeline(file, out)


@click.command()
@click.argument("files", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option(
    "-o", "--out", required=True, type=click.Path(path_type=Path), help="A .png, .pdf or .svg."
)
def scaling(files: tuple[Path, ...], out: Path) -> None:
    """Draw CPU and bytes against n, from the JSON of one or more runs of `bench adkg`."""
    from experiments.scaling import write_picture

    write_picture(files, out)
