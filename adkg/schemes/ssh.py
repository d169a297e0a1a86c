"""What OpenSSH has an Ed25519 key sign, read so that a policy can judge it.

Bytes that a verifier might take for a certificate, a file's signature or a login are that, or are
refused. They never pass as a plain message.
"""

import base64
from typing import Self

from msgspec import Struct

from adkg.ceremony.record import Record
from adkg.crypto import InvalidData
from adkg.errors import Option, UsageError
from adkg.schemes.scheme import Export, ExportRequest

CURVE = "ed25519"
KEY_TYPE = b"ssh-ed25519"

_SSHSIG = b"SSHSIG"
_CERTIFICATE_SUFFIX = "-cert-v01@openssh.com"
_USERAUTH_REQUEST = b"\x32"
_LOGIN_SERVICE = b"ssh-connection"
_LOGIN_METHODS = ("publickey", "publickey-hostbound-v00@openssh.com")
_CERTIFICATE_TYPES = {1: "user", 2: "host"}
_MAX_TYPE_NAME = 64

_KEY_FIELDS = {
    "ssh-ed25519": 1,
    "ssh-rsa": 2,
    "ecdsa-sha2-nistp256": 2,
    "ecdsa-sha2-nistp384": 2,
    "ecdsa-sha2-nistp521": 2,
    "sk-ssh-ed25519": 2,
    "sk-ecdsa-sha2-nistp256": 3,
}
"""How many strings a certificate has for its subject's key."""


class Certificate(Struct, frozen=True, omit_defaults=True):
    certificate_type: str
    key_id: str
    serial: int
    principals: list[str]
    """With none, it is valid for all."""
    valid_after: int
    valid_before: int
    critical_options: dict[str, str]
    extensions: list[str]
    subject: str
    """The certified key, as a line of authorized_keys."""
    extension_values: dict[str, str] = {}
    """Of those that have one, such as the account that a code host lets it use."""


class FileSignature(Struct, frozen=True):
    """Of a file or a git commit, of which only the hash is here."""

    namespace: str
    hash_algorithm: str
    hash: str


class Login(Struct, frozen=True):
    user: str


class Reader:
    """RFC 4251's types. It raises InvalidData."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        self._position = 0

    @property
    def is_at_end(self) -> bool:
        return self._position == len(self._data)

    def take(self, size: int) -> bytes:
        start = self._position
        if start + size > len(self._data):
            raise InvalidData("it is cut short")
        self._position += size
        return self._data[start : self._position]

    def number(self, size: int) -> int:
        return int.from_bytes(self.take(size))

    def string(self) -> bytes:
        return self.take(self.number(4))

    def text(self) -> str:
        """OpenSSH drops a final NUL, so a name with one would not be the name that was judged."""
        try:
            text = self.string().decode()
        except UnicodeDecodeError:
            raise InvalidData("a name in it is not UTF-8") from None
        if "\0" in text:
            raise InvalidData("a name in it has a NUL")
        return text

    def inner(self) -> Self:
        return type(self)(self.string())

    def end(self) -> None:
        if not self.is_at_end:
            raise InvalidData("it goes on past its end")


def string(data: bytes) -> bytes:
    return len(data).to_bytes(4) + data


def blob(value: bytes) -> bytes:
    """Of an Ed25519 key or signature."""
    return string(KEY_TYPE) + string(value)


def recognise(data: bytes) -> Certificate | FileSignature | Login | None:
    """None for a plain message. Raises InvalidData if it only looks like one of the three."""
    if data.startswith(_SSHSIG):
        return _file_signature(Reader(data[len(_SSHSIG) :]))
    size = int.from_bytes(data[:4])
    first = data[4 : 4 + size] if len(data) >= 4 + size else b""
    if b"-cert-v0" in first or (size <= _MAX_TYPE_NAME and b"-cert" in first.lower()):
        return _certificate(Reader(data))
    # Anywhere, since for an old client a server leaves out the length of the session's id.
    if services := data.count(string(_LOGIN_SERVICE)):
        if services > 1:
            raise InvalidData("it can be read as more than one login")
        return _login(Reader(data))
    return None


def _certificate(reader: Reader) -> Certificate:
    name = reader.text()
    subject_type = name.removesuffix(_CERTIFICATE_SUFFIX)
    if subject_type == name or subject_type not in _KEY_FIELDS:
        raise InvalidData("it is a certificate of an unknown type")
    reader.string()  # The nonce.
    key = b"".join(string(reader.string()) for _ in range(_KEY_FIELDS[subject_type]))
    if subject_type.startswith("sk-"):
        subject_type += "@openssh.com"
    serial = reader.number(8)
    certificate_type = _CERTIFICATE_TYPES.get(reader.number(4))
    if certificate_type is None:
        raise InvalidData("it is neither a user's nor a host's certificate")
    certificate = Certificate(
        certificate_type=certificate_type,
        serial=serial,
        key_id=reader.text(),
        principals=_texts(reader.inner()),
        valid_after=reader.number(8),
        valid_before=reader.number(8),
        critical_options=_options(reader.inner()),
        extensions=list(extensions := _options(reader.inner())),
        extension_values={name: value for name, value in extensions.items() if value},
        subject=_line(subject_type, string(subject_type.encode()) + key),
    )
    reader.string()  # Reserved.
    reader.string()  # The authority's key. With any other than the signer's, it is void.
    reader.end()
    return certificate


def _texts(reader: Reader) -> list[str]:
    texts = []
    while not reader.is_at_end:
        texts.append(reader.text())
    return texts


def _options(reader: Reader) -> dict[str, str]:
    options = {}
    while not reader.is_at_end:
        name = reader.text()
        values = _texts(reader.inner())
        if name in options or len(values) > 1:
            raise InvalidData("it has an option twice")
        options[name] = "".join(values)
    return options


def _file_signature(reader: Reader) -> FileSignature:
    namespace = reader.text()
    reader.string()  # Reserved.
    signed = FileSignature(namespace, reader.text(), reader.string().hex())
    reader.end()
    return signed


def _login(reader: Reader) -> Login:
    reader.string()  # The session.
    is_request = reader.take(len(_USERAUTH_REQUEST)) == _USERAUTH_REQUEST
    user = reader.text()
    if not is_request or reader.string() != _LOGIN_SERVICE:
        raise InvalidData("it is not laid out as a login is")
    if reader.text() not in _LOGIN_METHODS:
        raise InvalidData("it is a login by another method than a user's key")
    return Login(user)


def _line(key_type: str, key_blob: bytes) -> str:
    return f"{key_type} {base64.b64encode(key_blob).decode()}"


def export_openssh(record: Record) -> str:
    """The public key, as a line of authorized_keys."""
    EXPORT.require_curve(record)
    record.require_one_key()
    name = record.terms.key + (f"/{record.number}" if record.count > 1 else "")
    return f"{_line(KEY_TYPE.decode(), blob(record.public_key))} adkg:{name}\n"


def _write(request: ExportRequest) -> str:
    if request.secret:
        raise UsageError("the openssh format holds no share. Drop ", Option("secret"), ".")
    return export_openssh(request.record)


EXPORT: Export = Export(name="openssh", curves=(CURVE,), write=_write)
