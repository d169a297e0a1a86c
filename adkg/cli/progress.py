"""A whole committee's progress on standard error: bars on a terminal, plain lines otherwise."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import click

from adkg.protocols.runtime.events import Phase

_CHECKED = "Dealings checked"
_ENDED_BY = {
    Phase.AGREEMENT: "Secrets shared",
    Phase.SAMPLING: "Dealers agreed",
    Phase.DERIVATION: "Polynomial sampled",
    Phase.RETIRING: "Key derived",
    Phase.RETIRED: "Secrets erased",
}
"""Entering each of these phases ends a stage."""

_LINES_PER_STAGE = 10
_SLOW_FROM = 256
"""From so many members a stage takes long enough to get several lines."""

_Show = Callable[[str, int], None]
"""Told of a stage, or of the title for the start, and of how many members have now passed it."""


class Progress:
    """Who has passed each stage. A member that catches up passes several at once."""

    def __init__(self, stages: list[str], show: _Show) -> None:
        self._passed: dict[str, set[int]] = {stage: set() for stage in stages}
        self._start = stages[0]
        self._show = show

    def entered(self, member: int, phase: Phase, _: float) -> None:
        if phase is not Phase.CONNECTING:
            self._pass(member, _ENDED_BY.get(phase, self._start))

    def checked(self, member: int) -> None:
        self._pass(member, _CHECKED)

    def _pass(self, member: int, last: str) -> None:
        for stage, members in self._passed.items():
            if member not in members:
                members.add(member)
                self._show(stage, len(members))
            if stage == last:
                return


@contextmanager
def committee_progress(
    title: str, honest: int, *, with_checks: bool, is_slow: bool = False
) -> Iterator[Progress]:
    """Shows how many of the honest members have passed each stage."""
    stages = [title, *[_CHECKED] * with_checks, *_ENDED_BY.values()]
    if not sys.stderr.isatty():
        yield Progress(stages, partial(_print_line, title, honest, is_slow or honest >= _SLOW_FROM))
        return

    from rich import progress
    from rich.console import Console

    columns = progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeElapsedColumn()
    with progress.Progress(
        "{task.description}",
        *columns,
        console=Console(stderr=True),
        refresh_per_second=4,
        transient=True,
    ) as bars:
        bar_of = {stage: bars.add_task(stage, total=honest) for stage in stages}
        yield Progress(stages, lambda stage, count: bars.update(bar_of[stage], completed=count))


def _print_line(title: str, honest: int, is_slow: bool, stage: str, count: int) -> None:
    every = max(1, honest // _LINES_PER_STAGE) if is_slow else honest
    if stage == title:
        if count == 1:
            click.echo(f"{title}: {honest} honest members are under way.", err=True)
    elif (honest - count) % every == 0 and count >= every:
        click.echo(f"{stage}: {count}/{honest}", err=True)
