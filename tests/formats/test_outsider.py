"""docs/formats.md is enough to check a card and a record with no code of adkg's."""

import json
from hashlib import sha256
from itertools import pairwise
from pathlib import Path

import pytest
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

FINISHED = Path(__file__).parent / "samples" / "0.1.0" / "finished"
unhex = bytes.fromhex


def h(*fields):
    def encode(field):
        if isinstance(field, int):
            return field.to_bytes(8, "big")
        return field.encode() if isinstance(field, str) else field

    parts = map(encode, ("adkg-v1", *fields))
    return sha256(b"".join(len(part).to_bytes(8, "big") + part for part in parts)).digest()


def verify(identity_key, signature, message):
    Ed25519PublicKey.from_public_bytes(unhex(identity_key)).verify(unhex(signature), message)


def fingerprint_of(record):
    fields = [record["curve"], unhex(record["id"]), record["key"], int(record["test"])]
    fields += [record["faults"], record["threshold"], record["n"]]
    for member in record["members"]:
        fields += [member["name"], unhex(member["identity_key"]), unhex(member["encryption_key"])]
    if record["epoch"]:
        absent = record["absent"]
        fields += [record["epoch"], unhex(record["previous"]), len(absent), *absent]
    if record.get("dispersal"):
        fields.append("dispersal")
    if "count" in record:
        fields += ["count", record["count"]]
    return h("sid", 1, record.get("operation", "keygen"), *fields)


def digest_of(record):
    n = record["n"]
    dealers = [*record["dealers"], *(n + int(i) for i in record.get("endorsements", ()))]
    return h(
        "outcome",
        fingerprint_of(record),
        sum(1 << (j - 1) for j in dealers).to_bytes((max(n, *dealers) + 7) // 8, "little"),
        unhex(record["commitments_hash"]),
        record["count"].to_bytes(8, "big") + root_of(record)
        if "count" in record
        else row_of(record),
    )


def row_of(record):
    return unhex(record["public_key"] + "".join(record["public_shares"]))


def root_of(record):
    node = sha256(b"\0" + record["number"].to_bytes(8, "big") + row_of(record)).digest()
    path = unhex(record["path"])
    for height in range(len(path) // 32):
        sibling = path[32 * height :][:32]
        is_right = (record["number"] - 1) >> height & 1
        node = sha256(b"\1" + (sibling + node if is_right else node + sibling)).digest()
    return node


def verify_signatures(record):
    signed = digest_of(record)
    for index, signature in record["signatures"].items():
        verify(record["members"][int(index) - 1]["identity_key"], signature, signed)


def test_record_checks_with_hashlib_and_cryptography_alone():
    record = json.loads((FINISHED / "record.json").read_bytes())
    assert fingerprint_of(record).hex() == record["fingerprint"]
    assert len(record["signatures"]) > record["faults"]
    verify_signatures(record)
    with pytest.raises(InvalidSignature):
        verify_signatures(record | {"public_key": record["public_shares"][0]})


def test_chain_checks_with_hashlib_and_cryptography_alone():
    folder = FINISHED.parent / "epochs" / "reshared"
    chain = [json.loads((folder / f"record-{epoch}.json").read_bytes()) for epoch in range(3)]
    for previous, record in pairwise(chain):
        assert fingerprint_of(record).hex() == record["fingerprint"]
        assert record["previous"] == digest_of(previous).hex()
        verify_signatures(record)
    assert len(record["endorsements"]) == previous["threshold"]
    for index, signature in record["endorsements"].items():
        holder = previous["members"][int(index) - 1]["identity_key"]
        verify(holder, signature, h("endorsement", unhex(record["fingerprint"])))


def test_card_checks_with_hashlib_and_cryptography_alone():
    card = json.loads((FINISHED / "node-3" / "card.json").read_bytes())
    identity, key = card["identity_key"], unhex(card["encryption_key"])
    verify(identity, card["signature"], h("card", card["name"], unhex(identity), key))
    verify(identity, card["address_signature"], h("address", key, card["address"]))
