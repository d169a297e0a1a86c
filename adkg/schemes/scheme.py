"""What a signature scheme is to the rest of adkg. `registry.py` lists them."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

from adkg.ceremony.key import Key
from adkg.ceremony.record import Record
from adkg.crypto import digest
from adkg.errors import Option, UsageError
from adkg.protocols.runtime.session import Program
from adkg.protocols.signing.signer import Signer
from adkg.schemes import limits
from adkg.schemes.bip32 import ExtendedKey
from adkg.schemes.paths import parse_path
from adkg.schemes.public_keys import compressed_key
from adkg.schemes.secp256k1 import encode


@dataclass(frozen=True)
class Request:
    """What is to be signed or verified."""

    message: bytes | None
    options: Mapping[str, Any]
    """Those that were given, of the ones that only some schemes have."""

    @classmethod
    def of(cls, message: bytes | None, **options: object) -> Self:
        given: dict[str, Any] = {
            name: v for name, v in options.items() if v is not None and v is not False
        }
        listed = given.get("messages")
        others = listed if isinstance(listed, list | tuple) else ()
        limits.require_size("message", message, given.get("header"), *others)
        if "path" in given:
            given["path"] = parse_path(given["path"])
            if "tweak" in given:
                raise UsageError(
                    Option("path"), " gives the ", Option("tweak"), " itself. Drop one."
                )
        return cls(message, given)

    def derived_from(self, root: Callable[[], ExtendedKey]) -> Self:
        """With the `tweak` that its path leads to. Only a path with steps needs the root."""
        if not (path := self.options.get("path")):
            return self
        return replace(self, options={**self.options, "tweak": encode(root().derive(path).offset)})

    def whole_message(self) -> bytes:
        if self.message is None:
            raise UsageError("there is nothing to sign or verify. Give the message itself.")
        return self.message


@dataclass(frozen=True, kw_only=True)
class Signing:
    """A request, as the session in which one member signs it."""

    sid: bytes
    """It must cover the key and all that is signed. Members take part only in a `sid` that they
    have computed themselves, and that is their only check of consent."""
    program: Program
    """It emits `Signed`."""
    needed: int
    """Honest members."""
    needed_from_pool: int | None = None
    """Fewer, who may be enough if their pools agree."""
    warning: str | None = None
    """What the operator should know before taking part."""
    encode: Callable[[bytes], bytes] = lambda signature: signature


def sid_of_message(signer: Signer, scheme: str, message: bytes) -> bytes:
    return digest("signing", signer.key_name, scheme, message)


@dataclass(frozen=True, kw_only=True)
class ExportRequest:
    record: Record
    open_key: Callable[[], Key]
    """Raises if the home has no share."""
    secret: bool
    ask_password: Callable[[], str]


@dataclass(frozen=True, kw_only=True)
class Export:
    """Another tool's format for a key."""

    name: str
    curves: Collection[str]
    write: Callable[[ExportRequest], str]
    notes: Mapping[str, str] = field(default_factory=dict)
    """By curve, what whoever exports should know."""

    def require_curve(self, record: Record) -> None:
        if record.curve not in self.curves:
            raise UsageError(
                f"the {self.name} format is only for keys on {', '.join(self.curves)}, and this "
                f"one is on {record.curve}. Use ",
                Option("format"),
                " json.",
            )


@dataclass(frozen=True, kw_only=True)
class Scheme:
    name: str
    title: str
    """As messages name it."""
    curves: Collection[str]
    prepare: Callable[[Signer, Request], Signing]
    verify: Callable[[str, bytes, bytes, Request], None]
    """Given the curve, the public key and the signature. It raises InvalidData."""
    read_key: Callable[[str, bytes], bytes] = compressed_key
    """From the curve and a public key as a verifier gives it, to the form of a record."""
    options: Collection[str] = ()
    exports: Collection[Export] = ()
    uses_presignatures: bool = False
