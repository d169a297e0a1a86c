"""`run`."""

from typing import TYPE_CHECKING, Any, NamedTuple

import click

from adkg.cli import options
from adkg.cli.opening import open_home
from adkg.cli.output import print_json, print_public_keys
from adkg.errors import AdkgError, UsageError

if TYPE_CHECKING:
    from adkg.ceremony.ceremony import Ceremony
    from adkg.ceremony.record import Record
    from adkg.home.home import Home
    from adkg.home.status import Status


class _Result(NamedTuple):
    ceremony: "Ceremony"
    status: "Status"
    record: "Record"


@click.command()
@options.home
@click.argument("file")
@options.listen
@options.linger(60.0, "How long to serve latecomers after retiring.")
@click.option("--stay", is_flag=True, help="Linger, and answer, even if all have retired.")
@options.store_as
@click.option(
    "--log-format",
    type=click.Choice(["auto", "text", "json"]),
    default="auto",
    help="On standard error.  [default: a live view on a terminal, else text]",
)
@click.option(
    "--metrics", metavar="[HOST:]PORT", help="Serve Prometheus metrics; on loopback, without HOST."
)
@options.passphrase_file
@options.as_json
def run(log_format: str, as_json: bool, **arguments: Any) -> None:
    """Take part in a ceremony, resume it, or serve latecomers.

    It ends when every member has confirmed its share, or --linger seconds after this one has
    retired. It is safe to interrupt, and to run again.
    """
    from adkg.cli.logs import print_json_error

    try:
        result = _take_part(log_format=log_format, **arguments)
    except AdkgError as error:
        is_usage = isinstance(error, UsageError)
        if as_json and not is_usage:
            print_json({"status": "failed", "error": error.for_command_line()})
        if log_format != "json":
            raise
        print_json_error(error)
        raise click.exceptions.Exit(2 if is_usage else 1) from None
    _print_result(result, as_json)


def _take_part(
    home: str | None,
    file: str,
    key: str | None,
    log_format: str,
    metrics: str | None,
    passphrase_file: str | None,
    **arguments: Any,
) -> _Result:
    from contextlib import ExitStack

    from adkg.ceremony.ceremony import Ceremony
    from adkg.cli.logs import node_progress
    from adkg.cli.signals import run_until_signalled
    from adkg.net.descriptors import allow_open_files
    from adkg.node.ceremony import CeremonyOptions, Participant
    from adkg.node.host import HostOptions
    from adkg.node.tuning import tune_process
    from adkg.service import control

    tune_process()
    ceremony = Ceremony.load(file)
    opened = open_home(home, passphrase_file)
    if control.is_up(opened.path):
        return _through_service(opened, ceremony, log_format, key=key, metrics=metrics, **arguments)
    node = Participant(opened, ceremony, key, CeremonyOptions(host=HostOptions(owns_loop=True)))
    allow_open_files(ceremony.n)
    opened.unlock()
    try:
        with ExitStack() as stack:
            if metrics:
                from adkg.node.metrics import serving

                stack.enter_context(serving(metrics, node.monitor.status))
            stack.enter_context(node_progress(node.monitor.status, log_format))
            run_until_signalled(node.run(**arguments))
    except KeyboardInterrupt:
        if not node.ledger.is_erased or node.lacks_deposits:
            raise AdkgError(
                "interrupted before the end. Nothing is lost: run the same command to carry on."
            ) from None
    return _Result(ceremony, node.monitor.status(running=False), node.ledger.whole_record())


def _through_service(
    home: "Home", ceremony: "Ceremony", log_format: str, **arguments: Any
) -> _Result:
    import msgspec

    from adkg.cli.logs import logging_to_stderr
    from adkg.home.status import Status
    from adkg.service import control

    order = {"text": ceremony.to_toml(), "place": ceremony.place, **arguments}
    try:
        with logging_to_stderr(log_format):
            status = msgspec.convert(control.call(home.path, "run", **order), Status)
    except KeyboardInterrupt:
        raise AdkgError(
            "interrupted. If the ceremony has begun, the service carries it on: see `adkg status`."
        ) from None
    return _Result(ceremony, status, home.record(status.key, ceremony.epoch))


def _print_result(result: _Result, as_json: bool) -> None:
    from adkg.node.backups import advice_on_backups, confirmations_lacking

    ceremony, status, record = result
    if as_json:
        print_json(
            {
                **ceremony.to_dict(),
                **record.describe_use(),
                "index": status.index if status.has_share else None,
                "status": "done",
                "key": status.key,
                "public_key": status.public_key,
                "public_keys": [key.hex() for key in record.public_keys],
                "dealers": record.dealers,
                "confirmed": status.confirmed,
                "unconfirmed": status.unconfirmed,
                "blamed": sorted({evidence.member for evidence in status.blamed}),
                "advice": status.advice,
            }
        )
        return
    if record.epoch:
        fate = "its new share" if status.has_share else "no share in it"
        holders = ", ".join(map(record.terms.label, record.signers))
        erased = "erased: destroy the home's earlier backups."
        if confirmations_lacking(record):
            erased = f"erased. {advice_on_backups(record)}"
        click.echo(
            f"The key is in epoch {record.epoch}, and this home has {fate}. Any old share is "
            f"{erased}\nConfirmed holders: {holders}.",
            err=True,
        )
    print_public_keys(record)
