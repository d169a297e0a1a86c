"""What `local --serve` does after the ceremony."""

import json
import shlex
from contextlib import suppress
from pathlib import Path

import click

from adkg.ceremony.record import Record
from adkg.cluster.services import Services
from adkg.schemes import secp256k1
from adkg.sim.report import Report


def serve_cluster(folder: Path, report: Report, *, as_json: bool) -> None:
    homes = {j: folder.absolute() / f"node-{j}" for j in report.keys}
    with suppress(KeyboardInterrupt), Services(homes) as services:
        first = min(homes)
        port = services.reserve_port() if report.record.validators else None
        for member in homes:
            services.start(member, *([f"--web3signer={port}"] if port and member == first else []))
        services.wait_until_healthy(homes)
        for member, home in homes.items():
            process = services.processes[member].pid
            click.echo(
                f"Member {member}: {services.url(member)}, process {process}, {home}", err=True
            )
        if port:
            line = f"curl -s --noproxy 127.0.0.1 http://127.0.0.1:{port}/api/v1/eth2/publicKeys"
            ask = f"Member {first} is a remote signer. List its validators:"
        else:
            line = _curl_line(services, first, report.record)
            ask = "Ask for a signature:"
        click.echo(
            "Each approves all, by the policy.toml in its home, and logs to service.log there. "
            f"Ctrl-C stops them. {ask}",
            err=True,
        )
        click.echo(line, err=as_json)
        services.wait()


def _curl_line(services: Services, member: int, record: Record) -> str:
    body = {"key": "default/1" if record.count > 1 else "default", "message_hex": b"hello".hex()}
    if record.curve == secp256k1.CURVE:
        body["scheme"] = "taproot"
    token = shlex.quote(str(services.token_path(member)))
    return (
        f"curl -s --noproxy 127.0.0.1 {services.url(member)}/v1/sign "
        f'-H "Authorization: Bearer $(cat {token})" '
        f"-H 'Content-Type: application/json' -d '{json.dumps(body)}'"
    )
