"""What the benchmarks share: choosing cases, and presenting figures against their targets."""

import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from fnmatch import fnmatch
from pathlib import Path
from typing import Protocol, TypeVar

import click

from experiments.bench.checkout import Checkout

RELEASE = "0b97170e8c2147d53d48db0983d5e4d0975c63cd"
"""Release 0.1.0. The targets that are ratios to another commit are ratios to this one."""


class Named(Protocol):
    @property
    def name(self) -> str: ...


C = TypeVar("C", bound=Named)
Row = dict[str, str | float | None]


@dataclass(frozen=True)
class Options:
    only: Sequence[str] = ()
    sizes: Sequence[int] = ()
    repeats: int = 3
    out: str | None = None
    against: Checkout | None = None

    def select(self, cases: Iterable[C]) -> list[C]:
        cases = list(cases)
        for pattern in self.only:
            if not any(fnmatch(case.name, pattern) for case in cases):
                raise click.UsageError(f"--only {pattern!r} matches no case. --list names them.")
        return [c for c in cases if not self.only or any(fnmatch(c.name, p) for p in self.only)]

    def folder(self) -> Path | None:
        if self.out is None:
            return None
        try:
            Path(self.out).mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise click.UsageError(f"--out {self.out}: {error.strerror}. Choose another.") from None
        return Path(self.out)


@dataclass
class Results:
    figures: dict[str, float] = field(default_factory=dict)
    targets: dict[str, float] = field(default_factory=dict)
    """The most that some of the figures may be."""
    tables: dict[str, list[Row]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def note_not_compared(self, case: Named, other: Checkout, cause: str) -> None:
        self.note(f"{case.name} is not compared, since {other.label} cannot run it. {cause}")

    def add_targets_against_release(
        self, targets: dict[str, float], other: Checkout | None
    ) -> None:
        if other and other.commit == RELEASE:
            self.targets |= targets
        elif other:
            self.note(f"The ratios to {other.label} have no targets: those are for {RELEASE[:7]}.")

    def add_row(self, title: str, row: Row) -> None:
        self.tables.setdefault(title, []).append(row)

    def to_dict(self) -> dict[str, object]:
        return asdict(self) | {"targets": self._verdicts()}

    def to_markdown(self) -> str:
        tables = {**self.tables, "Targets": self._verdicts()}
        parts = [f"{title}\n\n{_table(rows)}" for title, rows in tables.items() if rows]
        return "\n\n".join([*parts, *self.notes])

    def _verdicts(self) -> list[Row]:
        return [
            {"figure": name, "measured": value, "at most": most, "met": _yes(value <= most)}
            for name, most in self.targets.items()
            if (value := self.figures.get(name)) is not None
        ]


def progress(text: str) -> None:
    click.echo(text, err=True)


def announced(cases: Sequence[C]) -> Iterator[C]:
    """Say of each case that its turn has come."""
    for position, case in enumerate(cases, 1):
        progress(f"[{position}/{len(cases)}] {case.name}")
        yield case


@contextmanager
def ticking(job: str, seconds: float = 10) -> Iterator[None]:
    """Say now and then that a long job is still at work."""
    done = threading.Event()
    started = time.monotonic()

    def tick() -> None:
        while not done.wait(seconds):
            progress(f"    {job}: {time.monotonic() - started:.0f} s")

    threading.Thread(target=tick, daemon=True).start()
    try:
        yield
    finally:
        done.set()


def _yes(holds: bool) -> str:
    return "yes" if holds else "NO"


def _table(rows: list[Row]) -> str:
    def show(value: str | float | None) -> str:
        if isinstance(value, str | None):
            return value or ""
        return f"{value:,.0f}" if value >= 100 or value == int(value) else f"{value:.3g}"

    columns = list(dict.fromkeys(column for row in rows for column in row))
    cells = [columns, *([show(row.get(column)) for column in columns] for row in rows)]
    widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in cells)
