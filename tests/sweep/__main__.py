"""`python -m tests.sweep START STOP` runs those seeds, up to STOP - 1, and names any that fail."""

import logging
import os
from collections import Counter
from multiprocessing import get_context

import click

from tests.sweep.families import attempt

_REPORT_EVERY = 5000


@click.command(help=__doc__)
@click.argument("start", type=int)
@click.argument("stop", type=int)
@click.option("--jobs", type=click.IntRange(1), default=os.cpu_count(), help="Processes.")
def main(start, stop, jobs):
    if stop <= start:
        raise click.UsageError("STOP must be above START.")
    counts, failed = Counter(), []
    with get_context("spawn").Pool(jobs, logging.disable, maxtasksperchild=200) as pool:
        for seed, family, failure in pool.imap(attempt, range(start, stop), chunksize=10):
            counts[family] += 1
            if failure:
                failed.append(seed)
                click.echo(f"Seed {seed} ({family}) fails:\n{failure}")
            if counts.total() % _REPORT_EVERY == 0:
                click.echo(f"Up to seed {seed}, {len(failed)} have failed.")
    click.echo(f"{counts.total()} seeds: {dict(counts)}. Failed: {failed or 'none'}.")
    raise SystemExit(bool(failed))


if __name__ == "__main__":
    main()
