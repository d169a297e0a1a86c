"""`local` and `simulate`."""

import re
import sys
from collections.abc import Callable, Iterable
from contextlib import ExitStack, redirect_stdout
from functools import partial
from typing import TYPE_CHECKING, Any, cast

import click
from click.core import ParameterSource

from adkg.cli import options
from adkg.cli.output import print_json
from adkg.errors import AdkgError, UsageError

if TYPE_CHECKING:
    from adkg.sim.outputs import Outputs
    from adkg.sim.report import Report
    from adkg.sim.setup import Setup
    from adkg.sim.trial import Trial

_FAULT_HELP = (
    "Make members faulty, as in silent:3,4 or garbage:5-7. Repeatable. Kinds: silent, crash, "
    "equivocate, withhold, bad-share, false-complaint, bad-fragment, split-vote, bad-coin, "
    "bad-randex, bad-key, garbage, flood, or MODULE:NAME for an Adversary of your own. "
    "With dispersal also: bad-piece, bad-encoding, false-denounce, bad-echo."
)

_MANY_KEYS = 100


def _committee(command: options.F) -> options.F:
    return options.combined(
        click.option(
            "-n", "--nodes", "n", default=4, show_default=True, help="Members, 4 to 1024."
        ),
        options.terms,
        click.option("--fault", "faults", multiple=True, metavar="KIND:IDS", help=_FAULT_HELP),
        click.option("--wan", metavar="aws", help="Delay links as among eight AWS regions."),
        click.option(
            "--bandwidth", type=float, metavar="MBIT", help="Each member's uplink, in Mbit/s."
        ),
        click.option(
            "--pause",
            "--pause-ms",
            "pause_ms",
            type=float,
            metavar="MS",
            help="The pause between steps.  [default: about 0.1 n^1.5, by the load]",
        ),
        click.option(
            "--trace", metavar="FILE", help="Record every message and phase, for Perfetto."
        ),
        click.option(
            "--protocol",
            metavar="MODULE:NAME",
            help="Run a program of adkg.blocks, or a variant of the ADKG, in place of ours.",
        ),
        click.option("--out", metavar="DIR", help="Keep the members' homes and record.json here."),
        options.as_json,
    )(command)


@click.command()
@_committee
@click.option(
    "--schedule",
    help="chaos holds messages back, for up to ten seconds each. MODULE:NAME is your own.",
)
@options.validators
@click.option("--serve", is_flag=True, help="Then keep the members up as services, until Ctrl-C.")
def local(serve: bool, out: str | None, **arguments: Any) -> None:
    """Make a key among n node processes on this machine."""
    from pathlib import Path
    from tempfile import TemporaryDirectory

    from adkg.cluster.launcher import launch, launch_program

    with ExitStack() as stack:
        if serve and out is None:
            out = stack.enter_context(TemporaryDirectory(prefix="adkg-"))
        report = _run(launch, launch_program, "Starting the node processes", out=out, **arguments)
        if serve and out and report:
            from adkg.cli.local_services import serve_cluster

            serve_cluster(Path(out), report, as_json=arguments["as_json"])


@click.command()
@_committee
@click.option("--seed", type=int, help="Repeat a run.  [default: random, and printed]")
@click.option(
    "--schedule",
    default="random",
    show_default=True,
    help="random, lockstep (one tick per message), split (forces coins), chaos, laggard, "
    "slow-help, or MODULE:NAME for your own.",
)
@click.option(
    "--allow-more-faults", is_flag=True, help="Allow more than t, to see where a protocol breaks."
)
def simulate(seed: int | None, **arguments: Any) -> None:
    """Make a test key in one process, on virtual time."""
    from adkg.sim.programs import simulate_program
    from adkg.sim.simulation import simulate_key
    from adkg.sim.trial import fresh_seed

    seed = fresh_seed() if seed is None else seed
    title = f"Simulating with seed {seed}"
    _run(simulate_key, simulate_program, title, shows_checks=True, seed=seed, **arguments)


def _run(
    make_key: Callable[..., "Report"],
    run_program: Callable[..., "Outputs[Any]"],
    title: str,
    *,
    as_json: bool,
    out: str | None,
    trace: str | None,
    shows_checks: bool = False,
    **arguments: Any,
) -> "Report | None":
    from adkg.cli import run_view
    from adkg.cli.progress import committee_progress
    from adkg.sim.mistakes import explained
    from adkg.sim.report import Unfinished
    from adkg.sim.setup import KeyProtocol

    if out == "":
        raise UsageError("--out is empty. Give a new or empty folder.")
    setup, trial = _checked(**arguments)
    try:
        if isinstance(trial.subject, KeyProtocol):
            honest = len(trial.honest(setup.n))
            with (
                redirect_stdout(sys.stderr),  # A user's code may print.
                committee_progress(
                    title, honest, with_checks=shows_checks, is_slow=setup.count >= _MANY_KEYS
                ) as progress,
            ):
                if shows_checks:
                    make_key = partial(make_key, on_checked=progress.checked)
                report = make_key(setup, trial, out=out, trace=trace, on_phase=progress.entered)
            run_view.print_report(report, trial, out, as_json=as_json)
            return report
        _refuse_for_a_program(
            "k", "domain", "coin", "method", "count", "out", "serve", "validators"
        )
        click.echo(f"{title}.", err=True)
        with redirect_stdout(sys.stderr):
            outputs = run_program(setup, trial, trace=trace)
        run_view.print_outputs(outputs, setup, trial, as_json=as_json)
        return None
    except Unfinished as failure:
        if as_json:
            variant = {"variant": trial.variant} if trial.variant else {}
            print_json(failure.summary | variant | {"error": str(failure)})
        raise
    except Exception as error:
        if (text := explained(error)) is None:
            raise
        raise (UsageError if isinstance(error, UsageError) else AdkgError)(text) from error


def _checked(
    *, n: int, faults: Iterable[str], protocol: str | None, schedule: str | None, **arguments: Any
) -> tuple["Setup", "Trial"]:
    from adkg.ceremony.validators import Staking
    from adkg.sim import Adversary, Schedule
    from adkg.sim.conditions import Conditions
    from adkg.sim.setup import ADKG, Setup
    from adkg.sim.trial import Trial, subject_named

    names = "t", "k", "curve", "domain", "coin", "method", "dispersal", "count"
    terms = {name: arguments.pop(name) for name in names}
    source_of = click.get_current_context().get_parameter_source
    for name in ("curve", "count"):
        if source_of(name) is ParameterSource.DEFAULT:
            terms[name] = None
    staking = cast(Staking, {name: arguments.pop(name, None) for name in Staking.__annotations__})
    setup = Setup.with_staking(n, arguments.pop("validators", None), staking, **terms)
    if setup.validators:
        click.echo("Warning: this machine sees every share. Deposit no real ether.", err=True)
    network = {name: arguments.pop(name) for name in ("wan", "bandwidth", "pause_ms")}
    with redirect_stdout(sys.stderr):
        subject = ADKG if protocol is None else subject_named(protocol)
        faulty = {j: _own("fault", kind, Adversary) for j, kind in _parse_faults(faults).items()}
        arguments["schedule"] = schedule and _own("schedule", schedule, Schedule)
    conditions = Conditions.checked(**network)
    trial = Trial.checked(setup, subject=subject, faulty=faulty, conditions=conditions, **arguments)
    return setup, trial


def _own(option: str, name: str, base: type) -> Any:
    """What MODULE:NAME stands for. A built-in name has no colon, and stays as it is."""
    from adkg.sim import names
    from adkg.sim.makers import class_of

    if ":" not in name:
        return name
    maker = names.load(option, name)
    if not issubclass(class_of(maker), base):
        cause = f"it is no {base.__name__}. Name a subclass, or an instance or a partial of one"
        raise names.refusal(option, name, cause)
    return maker


def _refuse_for_a_program(*names: str) -> None:
    context = click.get_current_context()
    for option in context.command.params:
        is_given = context.get_parameter_source(option.name or "") is ParameterSource.COMMANDLINE
        if option.name in names and is_given:
            raise UsageError(f"{option.opts[-1]} is about a key, which no program makes. Drop it.")


def _parse_faults(faults: Iterable[str]) -> dict[int, str]:
    from adkg.sim.names import is_reference

    faulty: dict[int, str] = {}
    for fault in faults:
        kind, _, spans = fault.rpartition(":")
        if not is_reference(kind := kind.strip()):
            kind, _, spans = fault.lower().partition(":")
        for span in spans.split(","):
            members = _members_in(span)
            if not members:
                raise UsageError(
                    f"--fault {fault!r} is not KIND:IDS. Write it as in silent:3,4, or as in "
                    "mine:Liar:4 for an adversary of your own."
                )
            for member in members:
                if member in faulty:
                    raise UsageError(f"--fault: member {member} is named twice. Give it one kind.")
                faulty[member] = kind.strip()
    return faulty


def _members_in(span: str) -> range:
    """The members that `3` or `5-7` names. Anything else names none."""
    found = re.fullmatch(r"(?P<first>[0-9]{1,4})(-(?P<last>[0-9]{1,4}))?", span.strip())
    if not found:
        return range(0)
    return range(int(found["first"]), int(found["last"] or found["first"]) + 1)
