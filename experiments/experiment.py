"""An experiment file: its sweeps, spelled out as runs, and the back ends' settings."""

import math
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from functools import cached_property, partial
from itertools import product
from pathlib import Path
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from adkg.ceremony.files import Fields, read_text
from adkg.ceremony.syntax import parse_toml
from adkg.crypto import CURVES
from adkg.errors import UsageError
from adkg.protocols.runtime.committee import MAX_MEMBERS
from adkg.sim.conditions import Conditions
from adkg.sim.faulty import ADVERSARIES
from adkg.sim.makers import class_of
from adkg.sim.schedules import SCHEDULES, Lockstep, Schedule
from adkg.sim.setup import KeyProtocol
from experiments import protocols, sources
from experiments.backends.settings import BACKENDS, REAL, REMOTE, check_settings
from experiments.protocols import PROTOCOLS, is_users, protocol_named, schedule_named
from experiments.runs import Run
from experiments.sources import Files

T = TypeVar("T")

THRESHOLDS: dict[str, Callable[[int, int], int]] = {
    "2t+1": lambda n, t: 2 * t + 1,
    "t+1": lambda n, t: t + 1,
    "n-t": lambda n, t: n - t,
}

_DEFAULTS: dict[str, object] = {
    "protocol": "adkg",
    "backend": "simulator",
    "wan": "none",
    "sizes": None,
    "curves": "ristretto255",
    "t": None,
    "thresholds": "2t+1",
    "faults": "none",
    "schedule": "random",
    "uplink_mbit": "unlimited",
    "pause_ms": "default",
    "repeats": 1,
}
_TOP_KEYS = ("title", "files", "labels", "sweep", *_DEFAULTS, *BACKENDS)
_OTHER_NAMES = {
    "adversary": "faults",
    "bandwidth": "uplink_mbit",
    "curve": "curves",
    "fault": "faults",
    "faulty": "faults",
    "k": "thresholds",
    "members": "sizes",
    "n": "sizes",
    "nodes": "sizes",
    "pause": "pause_ms",
    "program": "protocol",
    "schedules": "schedule",
    "seed": "repeats",
    "seeds": "repeats",
    "threshold": "thresholds",
}
"""What the command line, Python and the pytest marker call a sweep's keys."""
_MAX_LABEL = 60
_MIN_MEMBERS = 4
_MAX_REPEATS = 1000
_MAX_RUNS = 1_000_000
_LARGEST_INTEGER = 1 << 53
_NO_THRESHOLD = "a program makes no key, so it would be ignored. Remove it"


class Experiment(Struct, frozen=True):
    title: str
    runs: list[Run]
    settings: dict[str, dict[str, object]]
    """The table of each back end that has runs, in the order of their first runs."""
    labels: dict[str, str] = {}
    """What the report calls a protocol, a fault or a schedule."""


def load(path: Path) -> Experiment:
    """This also loads the user's files that it names, which the back ends then take from `COPY`."""
    top = _read(path)
    _check_keys(top, _TOP_KEYS)
    tables = {name: _table(top.values.get(name, {}), f"{path}: [{name}]") for name in BACKENDS}
    for name, table in tables.items():
        _check_no_sweep_keys(name, table)
        check_settings(name, table)

    sweeps = [_Sweep(own, top, path.parent) for own in _sweep_tables(top)]
    if sum(sweep.combinations() for sweep in sweeps) > _MAX_RUNS:
        raise UsageError(
            f"{path}: its lists combine to over {_MAX_RUNS:,} runs, the most in one experiment. "
            "Shorten them, or lower `repeats`."
        )
    files = _joined([files for sweep in sweeps for files in sweep.files.values()], top)
    sources.COPY.use(files, origins=_folders(path.parent))
    runs = [run for sweep in sweeps for run in sweep.runs()]
    _check_nothing_is_ignored(top, tables["timed"], runs)
    title = " ".join(top.text("title", default="").split())
    return Experiment(
        title=title or path.stem,
        runs=list(dict.fromkeys(runs)),  # Sweeps may overlap.
        settings={run.backend: tables[run.backend].values for run in runs},
        labels=_labels(top, runs),
    )


def settings_of(path: Path, backend: str) -> dict[str, object] | None:
    """The back end's table, if a sweep is on it. Nothing else is checked, and no code is loaded."""
    top = _read(path)
    _check_keys(top, _TOP_KEYS)
    if not any(backend in _Sweep(own, top, path.parent).backends for own in _sweep_tables(top)):
        return None
    return _table(top.values.get(backend, {}), f"{path}: [{backend}]").values


def _folders(beside: Path) -> list[Path]:
    """Where the user's modules are looked for."""
    return [beside, Path()]


def _check_keys(table: Fields, known: Collection[str]) -> None:
    for key in table.values:
        if ours := _OTHER_NAMES.get(key.lower().lstrip("-")):
            hint = " It takes their number: the seeds are 0, 1, ..." if ours == "repeats" else ""
            raise UsageError(
                f"{table.place}: the key {key!r:.40} is not known. Here it is called {ours!r}: "
                f"rename it.{hint}"
            )
    table.expect((), optional=known)


def _labels(top: Fields, runs: list[Run]) -> dict[str, str]:
    table = _table(top.values.get("labels", {}), f"{top.place}: [labels]")
    _check_no_sweep_keys("labels", table)
    names = {name for run in runs for name in run.names} - {"none", "random"}
    table.expect((), optional=names)
    labels = {name: " ".join(table.text(name).split()) for name in table.values}
    shown = [labels.get(name, name) for name in names]
    for name, label in labels.items():
        if not 0 < len(label) <= _MAX_LABEL:
            raise UsageError(f"{table.at(name)}: give a label of 1 to {_MAX_LABEL} characters.")
        if shown.count(label) > 1:
            raise UsageError(f"{table.at(name)}: {label!r} would name two things. Choose another.")
    return labels


def _check_no_sweep_keys(backend: str, table: Fields) -> None:
    for key in table.values:
        if key in _DEFAULTS and (backend, key) != ("timed", "uplink_mbit"):
            raise UsageError(
                f"{table.at(key)}: it is a key of a sweep, and not of this table. Move it into a "
                "[[sweep]], or above the first heading."
            )


def _check_nothing_is_ignored(top: Fields, timed: Fields, runs: list[Run]) -> None:
    timed_runs = [run for run in runs if run.backend == "timed"]
    if "uplink_mbit" in timed and (not timed_runs or any(run.uplink_mbit for run in timed_runs)):
        cause = "a sweep has its own" if timed_runs else "no run is on that back end"
        raise UsageError(
            f"{timed.at('uplink_mbit')}: it would be ignored, since {cause}. Remove it, or move it "
            "into a [[sweep]], where it acts on every back end."
        )
    if "slowdown" in timed and not timed_runs:
        raise UsageError(
            f"{timed.at('slowdown')}: it would be ignored, since no run is on that back end. "
            'Remove it, or set backend = "timed".'
        )
    if "files" in top and not any(run.source_sha256 for run in runs):
        raise UsageError(
            f"{top.at('files')}: no protocol, fault or schedule of your own reads them. Remove it."
        )
    if "thresholds" in top and all(run.is_program for run in runs):
        raise UsageError(f"{top.at('thresholds')}: {_NO_THRESHOLD}.")


def _joined(parts: list[Files], top: Fields) -> Files:
    files = {path: data for part in parts for path, data in part.items()}
    try:
        sources.check_size(files)
    except ValueError as error:
        raise UsageError(f"{top.place}: {error}.") from None
    return files


def _sweep_tables(top: Fields) -> list[Fields]:
    """`[[sweep]]` may come many times and `[sweep]` once. With neither, the top is the sweep."""
    sweeps = top.values.get("sweep", [])
    if not isinstance(sweeps, list):
        sweeps = [sweeps]
    if not sweeps:
        return [Fields({}, top.place)]
    return [_table(sweep, f"{top.place}: sweep {number}") for number, sweep in enumerate(sweeps, 1)]


def _read(path: Path) -> Fields:
    text = read_text(path)
    try:
        values = parse_toml(text)
    except ValueError as error:
        raise UsageError(
            f"{path}: it is not valid TOML: {str(error)[:200]}. Correct that. Text needs straight "
            'quotes, as in curves = ["ristretto255"].'
        ) from None
    return Fields(values, str(path))


def _table(values: object, place: str) -> Fields:
    if not isinstance(values, dict):
        raise UsageError(f"{place}: it must be a table, with its keys under a heading in brackets.")
    return Fields(values, place)


class _Sweep:
    """Every combination of its values. What it leaves out comes from the top of the file."""

    def __init__(self, own: Fields, top: Fields, folder: Path) -> None:
        _check_keys(own, _DEFAULTS)
        self._own = own
        self._top = top
        self._folder = folder
        self._protocols = self._each("protocol", partial(_name, known=PROTOCOLS))
        self._schedules = self._each("schedule", partial(_name, known=SCHEDULES))
        self._faults = self._each("faults", _fault)
        self.backends = self._each("backend", lambda item: _choice(item, BACKENDS))

    @cached_property
    def files(self) -> dict[str, Files]:
        """Those that each of the user's names needs."""
        return (
            self._files_of("protocol", self._protocols)
            | self._files_of("faults", self._faults)
            | self._files_of("schedule", self._schedules)
        )

    def combinations(self) -> int:
        """At least as many as its runs. Nothing is spelled out."""
        lists = [self._each(key, lambda item: item) for key in _DEFAULTS if key != "repeats"]
        return math.prod(map(len, lists)) * self._repeats()

    def runs(self) -> Iterator[Run]:
        """Call it once the files are in use."""
        if self._value("sizes") is None:
            raise UsageError(f"{self._own.place}: 'sizes' is missing. Add it, as in sizes = [16].")
        repeats = self._repeats()
        is_remote = any(backend in REMOTE for backend in self.backends)
        self._check_own("protocol", self._protocols, protocols.check_protocol, is_remote)
        self._check_own("faults", self._faults, protocols.check_adversary, is_remote)
        self._check_own("schedule", self._schedules, protocols.check_schedule, is_remote)
        if "thresholds" in self._own and all(map(_is_program, self._protocols)):
            raise self._error("thresholds", _NO_THRESHOLD)
        digests = {
            names: self._digest(names)
            for names in product(self._protocols, self._faults, self._schedules)
        }

        for backend, wan, curve, n, protocol, fault, schedule, uplink_mbit, pause_ms in product(
            self.backends,
            self._each("wan", lambda item: _choice(item, ("none", "aws"))),
            self._each("curves", lambda item: _choice(item, CURVES)),
            self._each("sizes", lambda item: _number(item, _MIN_MEMBERS, MAX_MEMBERS)),
            self._protocols,
            self._faults,
            self._schedules,
            self._each("uplink_mbit", partial(_condition, name="bandwidth", usual="unlimited")),
            self._each("pause_ms", partial(_condition, name="pause_ms", usual="default")),
        ):
            for t, k in self._thresholds(n, protocol):
                run = Run(
                    protocol=protocol,
                    backend=backend,
                    curve=curve,
                    n=n,
                    t=t,
                    k=k,
                    fault=fault,
                    wan=None if wan == "none" else wan,
                    schedule=schedule,
                    uplink_mbit=uplink_mbit,
                    pause_ms=pause_ms,
                    source_sha256=digests[protocol, fault, schedule],
                )
                self._check(run)
                yield from (replace(run, repeat=repeat) for repeat in range(repeats))

    def _repeats(self) -> int:
        with self._at("repeats"):
            return _number(self._value("repeats"), 1, _MAX_REPEATS)

    def _files_of(self, key: str, names: list[str]) -> dict[str, Files]:
        found = {}
        for name in filter(is_users, names):
            with self._at(key):
                found[name] = sources.gather(name.partition(":")[0], _folders(self._folder))
            if "files" in self._top:
                for data in self._each("files", self._data_files):
                    found[name] |= data
        return found

    def _data_files(self, item: object) -> Files:
        if not isinstance(item, str):
            raise ValueError(f'{item!r:.40} is no path. Give one in quotes, as in "data/*.json"')
        return sources.matching(item.strip(), self._folder)

    def _check_own(
        self, key: str, names: list[str], check: Callable[[str], None], is_remote: bool
    ) -> None:
        with self._at(key):
            for name in filter(is_users, names):
                if is_remote:
                    sources.check_self_contained(self.files[name])
                check(name)

    def _digest(self, names: tuple[str, ...]) -> str | None:
        files = {path: data for name in names for path, data in self.files.get(name, {}).items()}
        return sources.digest(files) if files else None

    def _check(self, run: Run) -> None:
        """Refuse the terms that do not go together."""
        if run.backend == "aws" and run.wan:
            raise self._error("wan", 'AWS has real delays. Set wan = "none" in its sweep')
        if run.faulty and not is_users(run.fault):
            subject = protocol_named(run.protocol)
            if isinstance(subject, KeyProtocol) and run.fault not in subject.adversaries:
                cause = f"the {run.protocol} has no {run.fault!r}. Give it a sweep of its own"
                raise self._error("faults", cause)
        kind: type[Schedule] = class_of(schedule_named(run.schedule))
        if issubclass(kind, Lockstep):
            self._check_lockstep(run)
        if kind.needs_virtual_time and run.backend in REAL:
            raise self._error(
                "schedule",
                f"{run.schedule} takes minutes of virtual time, which the back end {run.backend} "
                'lacks. Give it a sweep with backend = "simulator", or use "chaos" or your own',
            )

    def _check_lockstep(self, run: Run) -> None:
        if run.backend != "simulator":
            cause = f"{run.schedule} counts ticks, and the back end {run.backend} seconds"
            raise self._error("schedule", f'{cause}. Give it a sweep with backend = "simulator"')
        for key in ("wan", "uplink_mbit", "pause_ms"):
            if getattr(run, key) is not None:
                cause = f"it has no meaning under {run.schedule}, which counts ticks"
                raise self._error(key, f'{cause}. Set {key} = "{_DEFAULTS[key]}" in that sweep')

    def _thresholds(self, n: int, protocol: str) -> Iterator[tuple[int, int | None]]:
        for t in self._each("t", partial(_tolerance, n=n)):
            if _is_program(protocol):
                yield t, None
                continue
            for k in self._each("thresholds", partial(_threshold, n=n, t=t)):
                yield t, k

    def _each(self, key: str, read: Callable[[object], T]) -> list[T]:
        """A key's values, read one by one. A single value counts as a list of one."""
        with self._at(key):
            return [read(item) for item in self._items(key)]

    def _items(self, key: str) -> list[object]:
        if (value := self._value(key)) == []:
            raise ValueError("the list is empty. Give at least one value")
        return value if isinstance(value, list) else [value]

    def _value(self, key: str) -> object:
        return self._source(key).values.get(key, _DEFAULTS.get(key))

    def _source(self, key: str) -> Fields:
        return self._own if key in self._own.values else self._top

    @contextmanager
    def _at(self, key: str) -> Iterator[None]:
        """Give a mistake the place of this key."""
        try:
            yield
        except ValueError as error:
            raise self._error(key, str(error)) from None
        except OSError as error:
            raise self._error(key, f"cannot look for it: {error.strerror}. Correct it") from None

    def _error(self, key: str, cause: str) -> UsageError:
        return UsageError(f"{self._source(key).at(key)}: {cause}.")


def _choice(item: object, known: Collection[str]) -> str:
    name = "".join(item.lower().split()) if isinstance(item, str) else None
    if name is None or name not in known:
        nearest = get_close_matches(str(item)[:40].lower(), known, n=1)
        guess = f"The nearest known one is {nearest[0]!r}. " if nearest else ""
        raise ValueError(f"{item!r:.40} is not known. {guess}Choose from: {', '.join(known)}")
    return name


def _name(item: object, known: Collection[str]) -> str:
    """One of ours, or the user's `module:name`."""
    if not isinstance(item, str) or not is_users(item):
        try:
            return _choice(item, known)
        except ValueError as error:
            raise ValueError(f'{error}, or give your own as "module:name"') from None
    module, _, attribute = (part.strip() for part in item.partition(":"))
    module = module.removesuffix(".py")
    if not all(part.isidentifier() for part in f"{module}.{attribute}".split(".")):
        raise ValueError(
            f'{item!r:.80} is not "module:name". For `program` in mine.py give "mine:program", and '
            'in work/mine.py "work.mine:program"'
        )
    return f"{module}:{attribute}"


def _is_program(protocol: str) -> bool:
    return is_users(protocol) and not isinstance(protocol_named(protocol), KeyProtocol)


def _condition(item: object, name: str, usual: str) -> int | float | None:
    """One of the `Conditions`, or None for the usual. 10 and 10.0 are the same run."""
    if isinstance(item, str) and item.strip().lower() in (usual, "none"):
        return None
    if isinstance(item, bool) or not isinstance(item, int | float):
        raise ValueError(f'{item!r:.40} is not a number. Give one without quotes, or "{usual}"')
    try:
        Conditions.checked(**{name: item})  # type: ignore[arg-type]
    except UsageError as error:
        raise ValueError(str(error).removeprefix(f"{name} ").removesuffix(".")) from None
    if item == math.inf:
        return None
    return int(item) if item == int(item) < _LARGEST_INTEGER else float(item)


def _number(item: object, least: int, most: int, condition: str = "") -> int:
    if type(item) is not int:
        raise ValueError(f"{item!r:.40} is not a whole number. Give one without quotes or a point")
    if not least <= item <= most:
        raise ValueError(f"{item} is out of range{condition}. Give {least} to {most}")
    return item


def _tolerance(item: object, n: int) -> int:
    """By default it is the most that n allows."""
    most = (n - 1) // 3
    if item is None:
        return most
    return _number(item, 1, most, f" at n = {n}, since 3t + 1 <= n")


def _threshold(item: object, n: int, t: int) -> int:
    """A number, or one of the rules in THRESHOLDS."""
    if isinstance(item, str) and not item.strip().isdigit():
        return THRESHOLDS[_choice(item, THRESHOLDS)](n, t)
    return _number(item, t + 1, n - t, f" at n = {n} and t = {t}")


def _fault(item: object) -> str:
    if type(item) is int:
        raise ValueError(
            'it takes kinds, such as "none" or "silent", which t members then have. For the '
            "number that is tolerated, use the key `t`"
        )
    return _name(item, ("none", *ADVERSARIES))
