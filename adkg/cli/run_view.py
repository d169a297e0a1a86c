"""What `simulate` and `local` print of a run that has finished."""

from collections import Counter
from collections.abc import Iterator
from statistics import mean
from typing import Any

import click
import msgspec

from adkg.cli.output import print_json, print_public_keys
from adkg.protocols.runtime import stall
from adkg.protocols.runtime.events import Phase
from adkg.sim.outputs import Outputs, summary
from adkg.sim.report import NodeReport, Report
from adkg.sim.schedules import Lockstep
from adkg.sim.setup import Setup
from adkg.sim.trial import Trial

_KINDS_SHOWN = 5
_LONGEST_RESULT = 200


def print_report(report: Report, trial: Trial, out: str | None, *, as_json: bool) -> None:
    if as_json:
        print_json(report.to_dict())
        return
    record = report.record
    done = _done(report.nodes)
    lines = [
        f"{len(done)} of {record.n} members hold a share; any {record.threshold} can use "
        + (f"each of the {record.count} keys." if record.count > 1 else "the key."),
        *([f"Variant: {report.variant}."] if report.variant else []),
        *_costs(done, _unit(trial, is_virtual=record.test), order=list(Phase)),
        *_idle_faults(report.nodes),
        f"Homes and record: {out}" if out else "No share was kept; --out DIR keeps them.",
    ]
    if record.test:
        lines.append(f"This is a TEST key: anyone can work it out from the seed, {report.seed}.")
    click.echo("\n".join(lines), err=True)
    print_public_keys(record)


def print_outputs(outputs: Outputs[Any], setup: Setup, trial: Trial, *, as_json: bool) -> None:
    """A result may be any object, so it is given as its `repr`."""
    results = {member: repr(result) for member, result in outputs.results.items()}
    if as_json:
        own = msgspec.to_builtins({"results": results, "setup": outputs.setup}, str_keys=True)
        print_json(summary(setup, outputs.nodes, trial.seed) | own)
        return
    done = _done(outputs.nodes)
    first = _done(outputs.setup)
    lines = [
        f"The program has returned at all {len(done)} honest members.",
        *_costs(done, _unit(trial, is_virtual=trial.seed is not None), order=[]),
        *_idle_faults(outputs.nodes),
        f"The key for its coins took {_cpu_and_bytes(first)} before that.",
    ]
    click.echo("\n".join(lines), err=True)
    members_of: dict[str, list[int]] = {}
    for member, text in results.items():
        members_of.setdefault(text, []).append(member)
    for text, members in members_of.items():
        shown = text if len(text) <= _LONGEST_RESULT else f"{text[:_LONGEST_RESULT]}..."
        click.echo(f"{stall.named(members).capitalize()}: {shown}")


def _done(nodes: list[NodeReport]) -> list[NodeReport]:
    return [node for node in nodes if node.status == "done"]


def _unit(trial: Trial, *, is_virtual: bool) -> str:
    if trial.schedule is Lockstep:
        return "ticks"
    return "virtual s" if is_virtual else "s"


def _costs(nodes: list[NodeReport], unit: str, order: list[str]) -> Iterator[str]:
    seconds = mean(node.seconds or 0 for node in nodes)
    yield f"Mean per member: {seconds:.2f} {unit} to output, {_cpu_and_bytes(nodes)}."
    yield from _phase_table(nodes, unit, order)
    yield _largest_kinds(nodes)
    faults: dict[int, set[str]] = {}
    for node in nodes:
        for evidence in node.evidence:
            faults.setdefault(evidence.member, set()).add(evidence.fault)
    for member in sorted(faults):
        yield f"Blamed: member {member} ({', '.join(sorted(faults[member]))})."


def _idle_faults(nodes: list[NodeReport]) -> Iterator[str]:
    if idle := [node.index for node in nodes if node.idle_fault]:
        yield (
            f"Note: the fault of {stall.named(idle)} never acted: it changed, added and dropped no "
            "message. Try another kind or another seed, or --dispersal if the kind needs that."
        )


def _cpu_and_bytes(nodes: list[NodeReport]) -> str:
    cpu_ms = 1000 * mean(node.cpu_seconds for node in nodes)
    return f"{cpu_ms:.0f} ms of CPU, {mean(node.bytes_sent for node in nodes) / 1000:.1f} kB sent"


def _phase_table(nodes: list[NodeReport], unit: str, order: list[str]) -> Iterator[str]:
    """The mean of each phase, in which a member that skipped it counts as zero."""
    yield f"  {'Until retirement':<16} {unit:>10} {'ms of CPU':>10} {'kB sent':>10}"
    for phase in dict.fromkeys([*order, *(name for node in nodes for name in node.phases)]):
        if costs := [node.phases[phase] for node in nodes if phase in node.phases]:
            seconds = sum(cost.seconds for cost in costs) / len(nodes)
            cpu_ms = 1000 * sum(cost.cpu_seconds for cost in costs) / len(nodes)
            kilobytes = sum(cost.bytes_sent for cost in costs) / 1000 / len(nodes)
            yield f"  {phase:<16} {seconds:>10.3f} {cpu_ms:>10.1f} {kilobytes:>10.1f}"


def _largest_kinds(nodes: list[NodeReport]) -> str:
    sizes = Counter[str]()
    for node in nodes:
        sizes.update(node.bytes_by_kind)
    largest = sizes.most_common(_KINDS_SHOWN)
    shares = ", ".join(f"{kind} {size / sizes.total():.0%}" for kind, size in largest)
    return f"Most bytes: {shares}."
