"""What a vector says has come of it: its `record`, `shares` and `coins`."""

import json
from typing import Any

from . import signatures
from .ceremony import Ceremony
from .derivation import Derivation
from .hashes import H, sha256
from .refusal import require
from .run import Run
from .vector import Vector


def expected_record(c: Ceremony, derivation: Derivation) -> dict[str, Any]:
    """By "Record" in docs/formats.md. In a vector, every member who is not absent confirms."""
    file = c.file
    copied = ["version", "id", "curve", "faults", "threshold", "key", "domain", "epoch", "test"]
    copied += ["operation", "previous", "absent"] if file.epoch else []
    copied += [term for term in ("coin", "dispersal", "sole_successor") if getattr(file, term)]
    record: dict[str, Any] = {term: getattr(file, term) for term in copied}
    card_fields = ("index", "name", "identity_key", "encryption_key")
    record |= {
        "format": "adkg-record",
        "n": c.n,
        "fingerprint": c.sid.hex(),
        "dealers": [d for d in derivation.T if d <= c.n],
        "commitments_hash": sha256(derivation.vectors).hex(),
        "members": [{name: getattr(card, name) for name in card_fields} for card in file.members],
        "signatures": {
            str(j): signatures.sign(c.identity_seeds[j], derivation.digest).hex() for j in c.members
        },
    }
    keys = [
        {"public_key": row[0].hex(), "public_shares": [point.hex() for point in row[1:]]}
        for row in derivation.rows
    ]
    record |= {"count": c.B, "keys": keys} if c.B > 1 else keys[0]
    if c.old and file.operation == "reshare":
        record["endorsements"] = {}
        for d in (d for d in derivation.T if d > c.n):
            key = bytes.fromhex(c.old.members[d - c.n - 1].identity_key)
            endorsement = derivation.dealings[d].endorsement
            signatures.verify(key, H("endorsement", c.sid), endorsement, "an endorsement")
            record["endorsements"][str(d - c.n)] = endorsement.hex()
    return record


def check_results(run: Run, vector: Vector) -> None:
    c, derivation = run.c, run.derivation
    assert derivation, "every member has retired, and so confirmed"
    record = expected_record(c, derivation)
    require(record.keys() == vector.record.keys(), "the record has the wrong fields")
    for field, value in record.items():
        # As JSON, since 1 == True in Python.
        texts = {json.dumps(v, sort_keys=True) for v in (value, vector.record[field])}
        require(len(texts) == 1, f"the record's {field} is wrong")

    shares = {j: [c.group.encode(s).hex() for s in row] for j, row in derivation.shares.items()}
    require(vector.shares == shares, "the shares are wrong")

    for toss in vector.coins:
        coin = (toss.instance, toss.round)
        senders = {j for j in c.members if run.log.said(j, "COIN", *coin)}
        require(len(senders) > c.t, f"coin {coin} had too few shares to be tossed")
        value = run.coin(*coin).value(senders)
        require((toss.value, toss.bit) == (value.hex(), value[0] & 1), f"coin {coin} is wrong")
    listed = {(toss.instance, toss.round) for toss in vector.coins}
    require(run.coins_needed <= listed, "a coin that was tossed is not listed")
