"""Where the samples are, and what they were made from."""

from pathlib import Path

from adkg.net import packets
from adkg.sim import messages as m

SAMPLES = Path(__file__).parents[1] / "formats" / "samples"
FIRST = SAMPLES / "0.1.0"
FIRST_EPOCHS = FIRST / "epochs"
WIRE = SAMPLES.parent / "wire"
"""One file for each version of the wire, which is not stored and may change between releases."""
NAMES = ("alice", "bob", "Zoë", "dave")
ADDRESSES = ("127.0.0.1:7001", "localhost:7002", "[::1]:7003", "127.0.0.1:7004")
PASSPHRASE = "corrèct horse"
RESHARE_ORDER = (3, 5, 1, 2, 4)
"""The homes of the sample reshare, by their numbers in it. node-5 joins, and node-4 leaves."""

MESSAGES = (
    m.Propose(b"payload"),
    m.Echo(b"\x05", bytes(range(64)), topic=m.PROPOSALS),
    m.Ready(b"\x05", b""),
    m.Need(300),
    m.Yours(2, b"your fragment"),
    m.Mine(3, b"my fragment"),
    m.Complain(4, b"proof"),
    m.Help(1, b"ciphertext"),
    *(m.Vote(step, 2, m.ONE, b"\x03") for step in m.Step),
    m.Coin(2, 7, b"share"),
    m.Randex(bytes(range(64))),
    m.Key(b"claim"),
    m.Confirm(bytes(range(64, 128))),
    m.Done(bytes(range(32))),
    m.Retire(),
    m.Retired(),
    m.Fetch(),
    m.Outcome(b"\x07", b"vectors", b"points"),
    m.Partial(b"partial"),
    m.Invite(bytes(range(64))),
    m.Request([(1, bytes(64)), (300, bytes(range(64)))]),
    m.Reply(bytes(64), bytes(range(32)), bytes(range(64))),
    m.Signature(b"signature"),
    m.Handover(b"dealing"),
    m.Open(b"shares", topic=m.TOPICS * 300),
    m.Hello(bytes(range(32)), bytes(32), bytes(range(64))),
    m.Wanted(bytes(range(32))),
    m.Certificate(bytes(m.CERTIFICATE_SIZE)),
    m.Convene([(1, bytes(32), bytes(range(32))), (300, bytes(range(32)), bytes(32))]),
    m.Bind(bytes(range(32)), bytes(32)),
    m.Row(b"head", b"\x05", b"entries", topic=bytes(range(32)) + bytes(1)),
)
"""One of each kind of the first release."""

LATER_MESSAGES = (m.Complete(bytes(range(32))),)

DISPERSAL = SAMPLES.parent / "dispersal"
"""Ceremonies of file version 3, and the messages that only they have."""
DISPERSAL_MESSAGES = (
    m.ShortEcho(b"\x05", bytes(range(32)), topic=m.PROPOSALS),
    m.ShortReady(b"\x05", bytes(range(32))),
    m.Spell(True, b"\x04"),
    m.Piece(300, b"piece"),
    m.Gather(2),
    m.Fragment(2, b"proof"),
    m.ComplainWithCiphertext(4, b"proof", b"ciphertext"),
    m.Denounce(3),
)

KEY_SETS = DISPERSAL.with_name("key_sets")
KEY_SET_MESSAGES = (m.SetKey(b"claim"), m.ChainShare(b"share"), m.HasChainCode())

VALIDATORS = DISPERSAL.with_name("validators")
VALIDATOR_MESSAGES = (m.SetPartials(b"values"), m.SetSignatures(b"values"))

_SID = bytes(range(32))
PACKETS = {
    "OPEN": packets.Open(
        _SID, handle=1, run=70_000, call=2, heard_run=300, position=4, is_check=False
    ),
    "CLOSE": packets.Close(_SID, run=70_000),
    "FRAME by handle": packets.Frame(1, run=70_000, number=5, body=b"frame"),
    "FRAME by sid": packets.Frame(_SID, run=70_000, number=5, body=b"frame"),
    "PIECE": packets.Piece(
        1, run=70_000, number=6, body=b"piece", offset=65_422, frame_size=65_427
    ),
    "AGAIN": packets.Again(_SID, numbers=[2, 3], onwards=300),
    "DIFFERS": packets.Differs({"ceremony": b"summary"}, wants_reply=True),
    "NOTE": packets.Note(1, body=b"note"),
}


def name_of(message):
    step = f" {message.step.name}" if isinstance(message, m.Vote) else ""
    return type(message).__name__.upper() + step
