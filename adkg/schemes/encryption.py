"""Encrypting a file to a key, so that it takes k members to decrypt it.

    "adkg-encrypted", version | public key | label | chunks | capsule

The key and label each follow a two-byte length. A chunk is 64 KiB under ChaCha20-Poly1305, with its
number and a last-chunk flag as the nonce. The capsule (Shoup and Gennaro's TDH1) is bound to a hash
of all before it, so partials for an altered file say nothing about the original.
"""

import os
from hashlib import sha256
from itertools import count
from typing import IO, Self

from msgspec import Struct

from adkg.ceremony.key import Key
from adkg.ceremony.record import Record
from adkg.crypto import InvalidData, ThresholdBase
from adkg.errors import AdkgError, Option, UsageError
from adkg.schemes.partials import Partial, Pile, Rejection, combine_pile, key_prefix
from adkg.schemes.uses import require_no_use

_MAGIC = b"adkg-encrypted"
_VERSION = 1
_NUMBER_SIZE = 2
"""Of the version, and of a field's length."""
_MAX_LABEL_SIZE = 1024
_CHUNK_SIZE = 1 << 16
_TAG_SIZE = 16
_SEALED_CHUNK_SIZE = _CHUNK_SIZE + _TAG_SIZE
_COUNTER_SIZE = 11
"""The part of a nonce that holds the chunk's number."""
_HASHED_AT_ONCE = 1 << 20


def encrypt(record: Record, source: IO[bytes], target: IO[bytes], *, label: str = "") -> None:
    """Anyone may. The label is public and cannot be changed: members see it before they help."""
    record.verify_once()
    require_no_use(record, "decrypt what is encrypted to it")
    if not _is_label(label):
        raise UsageError(
            Option("label"), f" must be one line of at most {_MAX_LABEL_SIZE} printable bytes."
        )
    encryptor = record.shared_key().encryptor()
    body_key = encryptor.body_key()
    written = sha256()

    def write(data: bytes) -> None:
        written.update(data)
        target.write(data)

    write(_MAGIC + _VERSION.to_bytes(_NUMBER_SIZE))
    for field in (record.public_key, label.encode()):
        write(len(field).to_bytes(_NUMBER_SIZE) + field)
    # Reading one chunk ahead shows which is the last. An empty file has one empty chunk.
    chunk = _read(source, _CHUNK_SIZE)
    for number in count():
        next_chunk = _read(source, _CHUNK_SIZE)
        is_last = not next_chunk
        write(body_key.encrypt(_nonce(number, is_last), chunk))
        if is_last:
            break
        chunk = next_chunk
    target.write(encryptor.capsule(written.digest()))


def partial_decrypt(key: Key, source: IO[bytes], *, label: str | None = None) -> Partial:
    """This member's part in decrypting one file, which must bear `label` if one is given.

    Whoever gets k partials can read the file, so send them over a private channel.
    """
    return contribute(key, Ciphertext.open(key.record, source), label)


def contribute(key: Key, ciphertext: "Ciphertext", label: str | None) -> Partial:
    require_no_use(key.record, "decrypt")
    if label is not None and label != ciphertext.label:
        raise AdkgError(
            f"{ciphertext.place}: its label is {ciphertext.label!r}, not {label!r}. No partial was "
            "made: check that it is the file you mean to open."
        )
    value = ciphertext.base.contribute(key.index, key.secret_share())
    return Partial.of(key, "decryption", ciphertext.subject, value)


def decrypt(
    record: Record, source: IO[bytes], partials: Pile, target: IO[bytes]
) -> list[Rejection]:
    """Write the plaintext if k of the partials are good, and return those that were left out.

    If this raises, discard what has been written.
    """
    ciphertext = Ciphertext.open(record, source)
    body_key, rejected = combine_pile(
        record,
        partials,
        kind="decryption",
        subject=ciphertext.subject,
        combine=ciphertext.base.combine,
        find_bad=ciphertext.base.find_bad,
    )
    source.seek(ciphertext.start)
    for number, start in enumerate(range(ciphertext.start, ciphertext.end, _SEALED_CHUNK_SIZE)):
        remaining = ciphertext.end - start
        is_last = remaining <= _SEALED_CHUNK_SIZE
        sealed = _read(source, min(remaining, _SEALED_CHUNK_SIZE))
        try:
            target.write(body_key.decrypt(_nonce(number, is_last), sealed))
        except InvalidData:
            raise AdkgError(
                f"{ciphertext.place}: the partials are right, but chunk {number + 1} does not "
                "decrypt. Whoever encrypted it made it wrongly: ask for it again."
            ) from None
    return rejected


class Ciphertext(Struct, frozen=True):
    """A file whose capsule has been verified against all of its contents."""

    place: str
    label: str
    start: int
    """The offset of the first chunk."""
    end: int
    """The offset of the capsule."""
    subject: bytes
    """SHA-256 of the whole file."""
    base: ThresholdBase

    @classmethod
    def open(cls, record: Record, source: IO[bytes]) -> Self:
        require_no_use(record, "decrypt")
        place = str(getattr(source, "name", "ciphertext"))
        if not source.seekable():
            raise UsageError(f"{place}: a ciphertext is read twice. Save it to a file first.")
        key = record.shared_key()
        reader = _HashingReader(source, place)
        label = _read_header(reader, record).decode(errors="surrogateescape")

        start = source.tell()
        end = source.seek(0, os.SEEK_END) - key.capsule_size
        if end < start + _TAG_SIZE:
            raise reader.damaged()
        source.seek(start)
        for offset in range(start, end, _HASHED_AT_ONCE):
            reader.exactly(min(end - offset, _HASHED_AT_ONCE))
        before_capsule = reader.hash.digest()
        try:
            base = key.open_capsule(before_capsule, reader.exactly(key.capsule_size))
        except InvalidData:
            raise reader.damaged() from None
        if not _is_label(label):
            raise AdkgError(f"{place}: its label is not printable text. Ask for the file again.")
        subject = reader.hash.digest()
        return cls(place=place, label=label, start=start, end=end, subject=subject, base=base)


class _HashingReader:
    def __init__(self, source: IO[bytes], place: str) -> None:
        self.place = place
        self.hash = sha256()
        """Of all that has been read."""
        self._source = source

    def at_most(self, size: int) -> bytes:
        data = _read(self._source, size)
        self.hash.update(data)
        return data

    def exactly(self, size: int) -> bytes:
        data = self.at_most(size)
        if len(data) < size:
            raise self.damaged()
        return data

    def number(self) -> int:
        return int.from_bytes(self.exactly(_NUMBER_SIZE))

    def damaged(self) -> AdkgError:
        return AdkgError(f"{self.place}: it has been altered or cut short. Get a fresh copy.")


def _read_header(reader: _HashingReader, record: Record) -> bytes:
    """The label, if the file is in this format and for this key."""
    place = reader.place
    if reader.at_most(len(_MAGIC)) != _MAGIC:
        raise UsageError(f"{place}: it is not a file from `adkg encrypt`. Check the path.")
    version = reader.number()
    if version != _VERSION:
        raise UsageError(
            f"{place}: it has format version {version}, and this adkg reads version {_VERSION}. "
            "Upgrade adkg."
        )
    public_key = reader.exactly(reader.number())
    label = reader.exactly(reader.number())
    if public_key != record.public_key:
        raise UsageError(
            f"{place}: it is encrypted to another key, {key_prefix(public_key)}. Choose that key, "
            "or its record."
        )
    return label


def _is_label(text: str) -> bool:
    return text.isprintable() and len(text.encode()) <= _MAX_LABEL_SIZE


def _nonce(number: int, is_last: bool) -> bytes:
    return number.to_bytes(_COUNTER_SIZE) + bytes([is_last])


def _read(source: IO[bytes], size: int) -> bytes:
    """Fewer than `size` bytes only at the end, even from a pipe."""
    data = b""
    while len(data) < size and (more := source.read(size - len(data))):
        data += more
    return data
