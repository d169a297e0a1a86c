"""EIP-3076's file, in which signers pass their histories on."""

from collections.abc import Mapping
from typing import Any

from adkg.ceremony import files, syntax
from adkg.ceremony.eth_json import field, hex_bytes, items, number
from adkg.crypto import InvalidData
from adkg.errors import UsageError
from adkg.home.slashing.marks import NONE, Marks

_VERSION = 5
_KEY_SIZE = 48
_ROOT_SIZE = 32
_MAX_PARSER_MESSAGE = 200


def parse(text: str, place: str) -> tuple[bytes, dict[bytes, Marks]]:
    """The genesis validators root, and each key's marks."""
    try:
        values = syntax.parse_json(text)
    except ValueError as error:
        cause = f"it is not valid JSON: {str(error)[:_MAX_PARSER_MESSAGE]}"
        raise UsageError(f"{place}: {cause}. {files.FRESH_COPY}") from None
    try:
        return _read(values)
    except InvalidData as error:
        raise UsageError(
            f"{place}: it is no EIP-3076 file: {error}. Export it again. Nothing was imported."
        ) from None


def to_values(genesis_root: bytes, history: Mapping[bytes, Marks]) -> dict[str, Any]:
    metadata = {
        "interchange_format_version": str(_VERSION),
        "genesis_validators_root": f"0x{genesis_root.hex()}",
    }
    return {"metadata": metadata, "data": [_entry(key, marks) for key, marks in history.items()]}


def _read(values: object) -> tuple[bytes, dict[bytes, Marks]]:
    metadata = field(values, "metadata", "it")
    if _number(metadata, "interchange_format_version", "metadata") != _VERSION:
        raise InvalidData(f"its interchange_format_version is not {_VERSION}")
    name = "genesis_validators_root"
    genesis_root = hex_bytes(field(metadata, name, "metadata"), name, _ROOT_SIZE)
    history: dict[bytes, Marks] = {}
    for position, entry in enumerate(items(field(values, "data", "it"), "data")):
        place = f"data[{position}]"
        key = hex_bytes(field(entry, "pubkey", place), f"{place}.pubkey", _KEY_SIZE)
        marks = history.get(key, Marks())
        for block, at in _listed(entry, "signed_blocks", place):
            marks = marks.merged(
                Marks(slot=_number(block, "slot", at), block_root=_root(block, at))
            )
        for attestation, at in _listed(entry, "signed_attestations", place):
            signed = Marks(
                source=_number(attestation, "source_epoch", at),
                target=_number(attestation, "target_epoch", at),
                attestation_root=_root(attestation, at),
            )
            marks = marks.merged(signed)
        history[key] = marks
    return genesis_root, history


def _listed(entry: object, name: str, place: str) -> list[tuple[Any, str]]:
    listed = items(field(entry, name, place), f"{place}.{name}")
    return [(item, f"{place}.{name}[{position}]") for position, item in enumerate(listed)]


def _number(table: object, name: str, place: str) -> int:
    return number(field(table, name, place), f"{place}.{name}")


def _root(signed: dict[str, Any], place: str) -> bytes | None:
    root = signed.get("signing_root")
    return None if root is None else hex_bytes(root, f"{place}.signing_root", _ROOT_SIZE)


def _entry(public_key: bytes, marks: Marks) -> dict[str, Any]:
    def signed(root: bytes | None, **numbers: int) -> list[dict[str, str]]:
        if NONE in numbers.values():
            return []
        texts = {name: str(value) for name, value in numbers.items()}
        return [texts | ({"signing_root": f"0x{root.hex()}"} if root else {})]

    return {
        "pubkey": f"0x{public_key.hex()}",
        "signed_blocks": signed(marks.block_root, slot=marks.slot),
        "signed_attestations": signed(
            marks.attestation_root, source_epoch=marks.source, target_epoch=marks.target
        ),
    }
