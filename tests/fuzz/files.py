"""Targets for files."""

import io
import json
import shutil
import struct
from pathlib import Path
from zlib import crc32

from msgspec import msgpack
from msgspec.structs import replace

import adkg
from adkg import amt, eth
from adkg.ceremony.card import Card
from adkg.ceremony.ceremony import Ceremony
from adkg.ceremony.record import Record
from adkg.crypto import CURVES, Secret
from adkg.errors import AdkgError
from adkg.home import journal
from adkg.home.identity import Identity, Stretching
from adkg.home.inspection import inspect
from adkg.home.pool import _read
from adkg.protocols.runtime.session import Entry
from tests.fuzz.recording import CURVE_NAMES, recording
from tests.fuzz.refusals import accepts
from tests.fuzz.structure import MSGPACK, Structured
from tests.support.keys import made
from tests.support.presigned import BBS, ECDSA, pool_of, sample_homes

FORMATS = Path(__file__).parents[1] / "formats"


class File(Structured):
    """A file as it lies on disk, so that its decoding into text is covered too."""

    def __init__(self, folder):
        self._path = folder / "input"
        texts = self.texts()
        windows = ("# A comment\n" + texts[0]).replace("\n", "\r\n").encode("utf-8-sig")
        self.seeds = [*(text.encode() for text in texts), windows]

    def feed(self, data):
        self._path.write_bytes(data)
        return accepts(self.load, self._path)


class CardFile(File):
    def texts(self):
        identity, seed = Secret.from_bytes(bytes(32)), Secret.from_bytes(bytes([1]) * 32)
        addresses = "node.example.org:7000", "192.0.2.1:7000", "[2001:db8::1]:7000"
        return [Card.signed("Zoë", address, identity, seed).to_json() for address in addresses]

    def load(self, path):
        card = Card.load(path)
        assert Card.from_json(card.to_json()) == card


class CeremonyFile(File):
    def texts(self):
        made = [recording(curve).ceremony.to_toml() for curve in CURVES]
        return made + [path.read_text() for path in sorted(FORMATS.glob("*/*.toml"))]

    def load(self, path):
        ceremony = Ceremony.load(path)
        saved = ceremony.to_toml().encode().decode()
        assert Ceremony.from_toml(saved).fingerprint == ceremony.fingerprint


class RecordFile(File):
    def texts(self):
        made = [recording(curve).record.to_json() for curve in CURVES]
        samples = "*/record*.json", "key_sets/set.json", "key_sets/key-3.json"
        texts = made + [path.read_text() for each in samples for path in sorted(FORMATS.glob(each))]
        self._real = [self._points(Record.from_json(text)) for text in texts]
        return texts

    @staticmethod
    def _points(record):
        return record.public_keys, record.public_shares

    def load(self, path):
        record = Record.load(path)
        record.verify()
        assert self._points(record) in self._real


class IdentityFile(File):
    def texts(self):
        plain, _ = Identity.create(Secret.from_bytes(bytes(32)), None)
        stretched = replace(plain, stretching=Stretching(bytes(16), 8, 1))
        return [plain.to_json(), stretched.to_json()]

    def load(self, path):
        identity = Identity.load(path)
        if identity.stretching is None:
            identity.unlock(None, path.parent)


class Journal(Structured):
    """A mode, then a whole journal, or the body of one block, which gets the right checksums."""

    HEADER = b"header"
    PREFIX = 1
    SYNTAXES = (MSGPACK,)

    def __init__(self, folder):
        steps = recording(CURVE_NAMES[0]).steps[-3:]
        bodies = [msgpack.encode([Entry(frames, tick, bytes(16))]) for frames, tick in steps]
        whole = self.HEADER + b"".join(map(self._block, bodies))
        self.seeds = [b"\0" + whole, *(b"\1" + body for body in bodies)]

    def feed(self, data):
        data = self.HEADER + self._block(data[1:]) if data[:1] == b"\1" else data[1:]
        try:
            entries, end = journal.read(data, self.HEADER)
        except journal.DamagedJournal:
            return False
        assert journal.read(data[:end], self.HEADER) == (entries, end)
        return end == len(data)

    @staticmethod
    def _block(body):
        head = struct.pack(">II", len(body), crc32(body))
        return head + crc32(head).to_bytes(4) + body


class PartialFile(File):
    """It is combined with two good ones."""

    def texts(self):
        self._record, keys = made("bls12-381")
        first, *self._others = (adkg.partial_sign(key, b"m") for key in keys[:3])
        self._signature = adkg.combine(self._record, [first, *self._others], b"m").value
        return [first.to_json(), adkg.partial_coin(keys[0], b"label").to_json()]

    def load(self, path):
        assert adkg.combine(self._record, [path, *self._others], b"m").value == self._signature


class EncryptedFile:
    def __init__(self, folder):
        self._record, self._keys = made("ristretto255")
        adkg.encrypt(self._record, io.BytesIO(b"plain"), encrypted := io.BytesIO(), label="label")
        self.seeds = [encrypted.getvalue()]

    def feed(self, data):
        try:
            partials = [adkg.partial_decrypt(key, io.BytesIO(data)) for key in self._keys]
            adkg.decrypt(self._record, io.BytesIO(data), partials, plain := io.BytesIO())
        except AdkgError:
            return False
        assert plain.getvalue() == b"plain"
        return True


class AmtParameters:
    def __init__(self, folder):
        self.seeds = [amt.Parameters.create(2).contribute().to_bytes()]

    def feed(self, data):
        try:
            return amt.Parameters.from_bytes(data).to_bytes() == data
        except AdkgError:
            return False


class AmtKey(Structured):
    """Its export is a dictionary, which programs keep as JSON."""

    def __init__(self, folder):
        self.seeds = [(FORMATS.parent / "amt" / "samples" / "key.json").read_bytes()]

    def feed(self, data):
        try:
            values = json.loads(data)
        except (ValueError, RecursionError):
            return False
        return accepts(self._load, values)

    def _load(self, values):
        exported = amt.Key.from_export(values).export(secret=True)
        assert exported["share"] == json.loads(self.seeds[0])["share"]
        assert amt.Key.from_export(exported).export(secret=True) == exported


class HomeFile(Structured):
    """The number of a file in a home, and its bytes. The home is then inspected and used."""

    PREFIX = 1
    SAMPLES = "validators/home", "key_sets/resharing/node-1"

    def __init__(self, folder):
        self._files = []
        for sample in self.SAMPLES:
            home = shutil.copytree(FORMATS / sample, folder / sample)
            paths = sorted(path for path in home.rglob("*") if path.is_file())
            self._files += [(home, path) for path in paths if 0 < path.stat().st_size < 20_000]
        self.seeds = [bytes([i]) + path.read_bytes() for i, (_, path) in enumerate(self._files)]

    def feed(self, data):
        if not data:
            return False
        folder, path = self._files[data[0] % len(self._files)]
        original = path.read_bytes()
        path.write_bytes(data[1:])
        flaws = []
        try:
            return accepts(self._use, folder, flaws) and not flaws
        finally:
            path.write_bytes(original)

    @staticmethod
    def _use(folder, flaws):
        home = adkg.Home(folder)
        flaws += inspect(home)
        home.key("default/2").export(secret=True)
        accepts(lambda: eth.deposits(home, key="default/2", force=True))


class PoolFile(Structured):
    """A curve, and a presignature's file, which gets the right stamp."""

    PREFIX = 1

    def __init__(self, folder):
        pools = [pool_of(sample_homes(curve, folder / curve)[1]) for curve in (ECDSA, BBS)]
        self._stored = [(pool, pool.ids()[0]) for pool in pools]
        texts = [pool._path(id).read_bytes() for pool, id in self._stored]
        self._sealed = [bytes.fromhex(json.loads(text)["sealed"]) for text in texts]
        self.seeds = [bytes([curve]) + text for curve, text in enumerate(texts)]

    def feed(self, data):
        curve = sum(data[:1]) % len(self._stored)
        pool, id = self._stored[curve]
        pool._path(id).write_bytes(data[1:])
        pool._path(id, "stamp").write_text(pool._stamp(id))
        if pool.load(id) is None:
            return False
        assert _read(pool._path(id), "presignature", "sealed") == self._sealed[curve]
        return True


TARGETS = {
    "card": CardFile,
    "ceremony": CeremonyFile,
    "record": RecordFile,
    "identity": IdentityFile,
    "journal": Journal,
    "partial": PartialFile,
    "encrypted": EncryptedFile,
    "amt-parameters": AmtParameters,
    "amt-key": AmtKey,
    "home": HomeFile,
    "pool": PoolFile,
}
