"""`verify` and `verify-signature`."""

from typing import TYPE_CHECKING, Any

import click

from adkg.cli import options
from adkg.cli.byte_options import bytes_option, from_hex, hex_option
from adkg.cli.output import print_json, print_public_keys, reporting_invalid, reporting_verdict
from adkg.errors import UsageError

if TYPE_CHECKING:
    from adkg.ceremony.record import Record

_COMPUTED_FROM = {"digest": "the message", "tweak": "the derivation path"}


@click.command()
@click.argument("records", nargs=-1, required=True, metavar="RECORD...")
@options.as_json
def verify(records: tuple[str, ...], as_json: bool) -> None:
    """Check a record: the degree, the key, and who signed.

    Given the records of several epochs, in any order, also check that each committee passed the
    key to the next. It then reports on the last.
    """
    from adkg.ceremony.chain import verify_chain
    from adkg.ceremony.record import Record

    with reporting_invalid(as_json):
        chain = verify_chain(map(Record.load, records))
    if as_json:
        print_json(_verdict_on(chain))
    else:
        _print_verdict(chain)


def _verdict_on(chain: list["Record"]) -> dict[str, object]:
    from adkg.ceremony.handover import epochs_that_may_have_forked

    found = chain[-1]
    return {
        "valid": True,
        "curve": found.curve,
        "n": found.n,
        "faults": found.faults,
        "threshold": found.threshold,
        "epoch": found.epoch,
        "test": found.test,
        "domain": found.domain,
        "epochs": [record.epoch for record in chain],
        "fingerprint": found.fingerprint,
        "public_key": found.public_key.hex(),
        "public_keys": [key.hex() for key in found.public_keys],
        "count": found.count,
        "number": None if found.is_set else found.number,
        "confirmed": found.signers,
        "unconfirmed": _unsigned(found),
        "sole_successor": found.sole_successor,
        "may_have_forked": epochs_that_may_have_forked(chain),
        **found.describe_use(),
    }


def _unsigned(record: "Record") -> list[int]:
    return [j for j in range(1, record.n + 1) if j not in record.signers]


def _print_verdict(chain: list["Record"]) -> None:
    from adkg.ceremony.handover import describe_successors
    from adkg.ceremony.terms import spaced

    found = chain[-1]
    label = found.terms.label
    what = "this key"
    if found.count > 1:
        what = f"{'each key' if found.is_set else f'key {found.number}'} of a set of {found.count}"
    click.echo(f"Valid: exactly {found.threshold} of the {found.n} shares determine {what}.")
    print_public_keys(found)
    if use := found.terms.use:
        click.echo(use.in_words())
    if beacon := found.beacon:
        click.echo(f"Chain hash: {beacon.chain_hash(found.public_key).hex()}")
    click.echo(f"Fingerprint: {spaced(found.fingerprint)}")
    if len(chain) > 1:
        click.echo(
            f"Epoch {found.epoch}, in an unbroken chain from epoch {chain[0].epoch}, whose "
            f"fingerprint is {spaced(chain[0].fingerprint)}"
        )
    elif found.epoch:
        click.echo(
            f"Epoch {found.epoch}. Give the earlier records too, to check that the key's holders "
            "passed it to these members."
        )
    for line in describe_successors(chain):
        click.echo(line)
    click.echo(f"Signed by: {', '.join(map(label, found.signers))}")
    if unsigned := _unsigned(found):
        click.echo(f"Not signed by: {', '.join(map(label, unsigned))}")
    if warning := found.shortfall():
        click.echo(f"Warning: {warning}")
    if found.test:
        click.echo(
            "Warning: this is a TEST key from the simulator. Anyone can work out its secret."
        )


@click.command()
@click.option(
    "--curve", help="The key's curve, as in its record.  [required, unless --xpub is given]"
)
@click.option(
    "--public-key", metavar="HEX", help="Compressed or not. For Schnorr, x alone will do."
)
@click.option("--xpub", help="In place of --public-key, to follow a --path.")
@click.option("--signature", required=True, metavar="HEX")
@bytes_option("message", drand=True, digest=True)
@hex_option("--tweak", "ECDSA: what was added to the key. Compute it yourself.")
@options.path
@hex_option("--merkle-root", "Taproot: that of the output's scripts.  [default: it has none]")
@options.scheme
@options.as_json
def verify_signature(
    curve: str | None,
    public_key: str | None,
    xpub: str | None,
    signature: str,
    as_json: bool,
    **request: Any,
) -> None:
    """Check a signature under a public key.

    Only the signature may come from whoever presents it. You must know the key, and compute any
    --digest or --tweak yourself: whoever may choose one of them can forge a signature.
    """
    from adkg.schemes.verification import verify_signature

    if (public_key is None) == (xpub is None):
        raise UsageError("give the key once: as --public-key with its --curve, or as --xpub.")
    if curve is None and xpub is None:
        raise UsageError("--curve is missing. Give the one in the key's record.")
    with reporting_verdict(as_json):
        key = from_hex(public_key or "", "--public-key") if xpub is None else xpub
        value = from_hex(signature, "--signature")
        verify_signature("secp256k1" if curve is None else curve, key, value, **request)
    for name, source in _COMPUTED_FROM.items():
        if request[name] is not None:
            click.echo(
                f"Note: this holds only if you computed --{name} yourself, from {source}. Whoever "
                "may choose it can forge a signature.",
                err=True,
            )
