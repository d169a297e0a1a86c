"""What a sweep has measured so far: results.json, from which it resumes, and results.csv."""

import csv
import io
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from statistics import fmean
from typing import Any, Literal, Self

import msgspec
from msgspec import Struct
from msgspec.structs import asdict

from adkg.ceremony import files, syntax
from adkg.errors import UsageError
from adkg.sim.report import NodeReport
from experiments import saving
from experiments.backends.settings import BACKENDS
from experiments.load import Load
from experiments.runs import MemberResult, Run
from experiments.wording import for_spreadsheet

PHASES = ("sharing", "agreement", "sampling", "derivation")
"""They divide the time from the common start to a member's output, in a key generation."""

KIB = 1 << 10
MIB = 1 << 20

_DECIMALS = 6
_MAX_FIGURE = 1e20
"""The sums and ratios of a report stay finite."""

_COLUMNS = """
    protocol backend curve n t k fault repeat wan emulated status seconds cpu_seconds bytes_sent
    frames_sent peak_rss_bytes coins sharing_seconds agreement_seconds sampling_seconds
    derivation_seconds slowest_seconds public_key commit hardware error schedule uplink_mbit
    pause_ms source_sha256 setup_seconds setup_cpu_seconds setup_bytes_sent load_average
    other_cores idle_fault
"""
"""Of results.csv. A new one goes last, since scripts may count them."""


class Cost(Struct):
    """What a run cost one honest member, or the mean over several."""

    seconds: float
    cpu_seconds: float
    bytes_sent: float
    frames_sent: float
    peak_rss_bytes: float
    coins: float
    sharing_seconds: float
    agreement_seconds: float
    sampling_seconds: float
    derivation_seconds: float

    @classmethod
    def of(cls, result: MemberResult) -> Self:
        node = result.node
        assert node.seconds is not None
        # Going back from the output, a phase that the member skipped takes no time.
        boundaries = [node.seconds]
        for phase in reversed(PHASES[1:]):
            end = boundaries[0]
            boundaries.insert(0, min(end, result.phase_seconds.get(phase, end)))
        sharing, agreement, sampling, derivation = (
            round(end - start, _DECIMALS) for start, end in pairwise([0.0, *boundaries])
        )
        if result.setup:  # A program has phases of its own.
            sharing = agreement = sampling = derivation = 0
        return cls(
            seconds=node.seconds,
            cpu_seconds=round(node.cpu_seconds, _DECIMALS),
            bytes_sent=node.bytes_sent,
            frames_sent=node.frames_sent,
            peak_rss_bytes=node.peak_rss_bytes,
            coins=node.coins,
            sharing_seconds=sharing,
            agreement_seconds=agreement,
            sampling_seconds=sampling,
            derivation_seconds=derivation,
        )

    @classmethod
    def mean(cls, costs: Sequence["Cost"]) -> Self:
        means = {
            field: round(fmean(getattr(cost, field) for cost in costs), _DECIMALS)
            for field in cls.__struct_fields__
        }
        return cls(**means)

    @property
    def phase_seconds(self) -> list[float]:
        return [getattr(self, f"{phase}_seconds") for phase in PHASES]


class Split(Struct):
    """A mean cost by phase, until retirement, and its bytes by kind of message."""

    seconds: dict[str, float]
    cpu_seconds: dict[str, float]
    bytes_sent: dict[str, float]
    bytes_by_kind: dict[str, float]

    @classmethod
    def of(cls, node: NodeReport) -> Self:
        phases = node.phases.items()
        return cls(
            seconds={name: cost.seconds for name, cost in phases},
            cpu_seconds={name: cost.cpu_seconds for name, cost in phases},
            bytes_sent={name: cost.bytes_sent for name, cost in phases},
            bytes_by_kind=dict(node.bytes_by_kind),
        )

    @classmethod
    def mean(cls, splits: Sequence["Split"]) -> Self:
        means = {
            field: _mean_by_name([getattr(split, field) for split in splits])
            for field in cls.__struct_fields__
        }
        return cls(**means)


def _mean_by_name(parts: Sequence[Mapping[str, float]]) -> dict[str, float]:
    """A name that one of them lacks counts as zero there."""
    names = dict.fromkeys(name for each in parts for name in each)
    return {name: round(fmean(each.get(name, 0) for each in parts), _DECIMALS) for name in names}


class Outcome(Struct):
    """A valid run with its figures, or a run with an error."""

    run: Run
    emulated: bool
    commit: str | None
    hardware: dict[str, Any]
    finished_at: str
    error: str | None = None
    public_key: str | None = None
    mean: Cost | None = None
    members: dict[int, Cost] = {}
    split: Split | None = None
    setup: Cost | None = None
    """The mean cost of making the key for a program's coins. No other figure includes it."""
    load: Load | None = None
    idle_fault: bool = False
    """No faulty member's adversary ever acted, as far as the back end tells."""

    @property
    def was_disturbed(self) -> bool:
        """Other work kept the host busy."""
        return self.load is not None and self.load.is_busy

    def succeed(self, public_key: str | None, results: Sequence[MemberResult]) -> None:
        self.public_key = public_key
        self.idle_fault = 0 < len(self.run.faulty) == len(results[0].idle_faults)
        self.members = {result.node.index: Cost.of(result) for result in results}
        self.mean = Cost.mean(list(self.members.values()))
        self.split = Split.mean([Split.of(result.node) for result in results])
        if setups := [Cost.of(MemberResult(result.setup)) for result in results if result.setup]:
            self.setup = Cost.mean(setups)

    def to_row(self) -> dict[str, object]:
        """Its row of results.csv, with the means over the honest members."""
        seconds = [cost.seconds for cost in self.members.values()]
        row: dict[str, object] = {
            **asdict(self.run),
            "emulated": str(self.emulated).lower(),
            "status": "failed" if self.error else "valid",
            **(asdict(self.mean) if self.mean else {}),
            "slowest_seconds": max(seconds, default=None),
            "public_key": self.public_key,
            "commit": self.commit,
            "hardware": in_words(self.hardware),
            "error": self.error and for_spreadsheet(self.error),
        }
        if self.run.is_program:
            row |= {f"{phase}_seconds": None for phase in PHASES}
        if self.setup:
            row["setup_seconds"] = self.setup.seconds
            row["setup_cpu_seconds"] = self.setup.cpu_seconds
            row["setup_bytes_sent"] = self.setup.bytes_sent
        if self.idle_fault:
            row["idle_fault"] = "true"
        if self.load:
            row["load_average"] = self.load.average
            row["other_cores"] = self.load.other_cores
        return row


class Results(Struct, kw_only=True):
    format: Literal["adkg-results"] = "adkg-results"
    version: Literal[1] = 1
    title: str
    fingerprint: str
    """A hash of the runs, and of the settings that could change a figure."""
    settings: dict[str, dict[str, Any]]
    planned: int
    labels: dict[str, str] = {}
    runs: list[Outcome] = []

    @classmethod
    def load(cls, folder: Path) -> Self:
        path = folder / "results.json"
        try:
            text = files.decode(path.read_bytes(), str(path))
        except OSError as error:
            raise UsageError(f"{path}: cannot read it: {error.strerror}. Check the path.") from None
        try:
            results = msgspec.convert(syntax.parse_json(text), cls, str_keys=True)
            for number, outcome in enumerate(results.runs, 1):
                _check(outcome, f"run {number}")
        except (ValueError, msgspec.ValidationError) as error:
            raise UsageError(
                f"{path}: it does not hold an experiment's results ({error}). Restore it, or "
                "choose another folder."
            ) from None
        return results

    def save(self, folder: Path) -> None:
        document = msgspec.json.format(msgspec.json.encode(self), indent=1) + b"\n"
        saving.save(folder / "results.json", document)
        saving.save(folder / "results.csv", self._to_csv())

    def _to_csv(self) -> str:
        text = io.StringIO()
        writer = csv.DictWriter(text, _COLUMNS.split(), lineterminator="\n")
        writer.writeheader()
        for outcome in self.runs:
            row = outcome.to_row()
            if row["uplink_mbit"] is None:  # `[timed]` may set it for all its runs.
                row["uplink_mbit"] = self.settings.get(outcome.run.backend, {}).get("uplink_mbit")
            writer.writerow(row)
        return text.getvalue()


class _Hardware(Struct):
    """The fields that a report computes with. It prints any others as they are."""

    processor: str = ""
    cores: int | None = None
    regions: list[str] = []


def _check(outcome: Outcome, place: str) -> None:
    if outcome.run.backend not in BACKENDS:
        raise ValueError(f"{place} is on the unknown back end {files.quoted(outcome.run.backend)}")
    for figure in _numbers_in(outcome):
        if figure and not 1 / _MAX_FIGURE < abs(figure) < _MAX_FIGURE:
            raise ValueError(f"{place} has the figure {figure!r:.20}, which nothing measures")
    try:
        msgspec.convert(outcome.hardware, _Hardware)
    except msgspec.ValidationError as error:
        raise ValueError(f"the hardware of {place}: {error}") from None


def _numbers_in(value: object) -> Iterator[float]:
    """But for the limits that an experiment file sets, which may be of any size."""
    match value:
        case Struct():
            yield from _numbers_in(asdict(value))
        case dict():
            for key, item in value.items():
                if not (key in ("uplink_mbit", "pause_ms") and isinstance(item, float)):
                    yield from _numbers_in(item)
        case int() | float():
            yield value


def in_words(values: dict[str, Any]) -> str:
    """Hardware or settings on one line."""
    return "; ".join(f"{key}: {_value_in_words(value)}" for key, value in values.items())


def _value_in_words(value: object) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key} {item}" for key, item in value.items())
    if isinstance(value, list | tuple):
        return ", ".join(map(str, value))
    return str(value)
