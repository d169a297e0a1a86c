"""Every signature scheme. Nothing else chooses one."""

from adkg.errors import Option, UsageError
from adkg.schemes import bbs, bls, ecdsa, frost, taproot
from adkg.schemes.scheme import Export, Request, Scheme

SCHEMES: list[Scheme] = [
    bls.SCHEME,
    frost.SCHEME,
    ecdsa.SCHEME,
    bbs.SCHEME,
    taproot.BIP340,
    taproot.TAPROOT,
]
"""A curve's usual scheme is the first that has it."""


def find(curve: str, name: str | None, request: Request) -> Scheme:
    """The scheme of this name, or the curve's usual one. Raises unless it suits the request."""
    scheme = _usual(curve) if name is None else _named(name, curve)
    for option in request.options:
        if option not in scheme.options:
            titles = " and ".join(other.title for other in SCHEMES if option in other.options)
            raise UsageError(
                Option(option),
                f" is for {titles}, and this is {scheme.title} on {curve}. Leave it out.",
            )
    return scheme


def exports() -> dict[str, Export]:
    return {export.name: export for scheme in SCHEMES for export in scheme.exports}


def require_presigning(curve: str) -> None:
    schemes = [scheme for scheme in SCHEMES if scheme.uses_presignatures]
    if not any(curve in scheme.curves for scheme in schemes):
        users = " and ".join(f"{scheme.title} ({', '.join(scheme.curves)})" for scheme in schemes)
        raise UsageError(
            f"this key is on {curve}, and only {users} use presignatures. Run `adkg sign` without "
            "them."
        )


def _usual(curve: str) -> Scheme:
    for scheme in SCHEMES:
        if curve in scheme.curves:
            return scheme
    raise UsageError(f"no signature scheme takes a key on {curve}. Use a key on another curve.")


def _named(name: str, curve: str) -> Scheme:
    by_name = {scheme.name: scheme for scheme in SCHEMES}
    scheme = by_name.get(name.strip().lower())
    if scheme is None:
        raise UsageError(
            Option("scheme"), f" {name[:40]!r} is not known. Choose one of: {', '.join(by_name)}."
        )
    if curve not in scheme.curves:
        raise UsageError(
            f"this key is on {curve}, and {scheme.title} needs one on {' or '.join(scheme.curves)}"
            ". Choose another key or scheme, or make a key with "
            f"`adkg plan --curve {next(iter(scheme.curves))}`."
        )
    return scheme
