"""The checker of vectors/checker passes every vector, and refuses each way of spoiling one."""

import ast
import json
import subprocess
import sys
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

import msgspec
import pytest

pytest.importorskip("rbcl")  # These two are installed only where they have wheels.
pytest.importorskip("py_arkworks_bls12381")

from vectors.checker import extractor, messages, proofs, vector
from vectors.checker.ceremony import Ceremony
from vectors.checker.check import check
from vectors.checker.forms import Form
from vectors.checker.groups import WORKING_GROUPS
from vectors.checker.record import check_results
from vectors.checker.refusal import Refusal
from vectors.checker.replay import RULES, replay
from vectors.checker.secrecy import Secrecy

pytestmark = pytest.mark.model

ROOT = Path(__file__).parents[2]
FILES = {path.stem: path for path in sorted((ROOT / "vectors").glob("*.json"))}


def load(name: str) -> Any:
    return json.loads(FILES[name].read_bytes())


def refuse(document: Any, reason: str | None = None) -> None:
    with pytest.raises(Refusal, match=reason):
        check(json.dumps(document).encode())


def fields_of(entry: Any) -> list[Any]:
    return msgspec.msgpack.decode(bytes.fromhex(entry["bytes"]))


def flipped(data: bytes, position: int) -> bytes:
    spoiled = bytearray(data)
    spoiled[position] ^= 1
    return bytes(spoiled)


def first_of_each_kind() -> dict[tuple[int, int], tuple[str, int]]:
    """By tag and topic, a vector and a position in its messages. Small vectors are quicker."""
    found: dict[tuple[int, int], tuple[str, int]] = {}
    for name in sorted(FILES, key=lambda name: FILES[name].stat().st_size):
        for position, entry in enumerate(load(name)["messages"]):
            fields = fields_of(entry)
            found.setdefault((fields[0], fields[-1]), (name, position))
    return found


EXAMPLES = first_of_each_kind()


def test_the_command_passes_every_vector_without_adkg():
    program = (
        "import runpy, sys; sys.modules['adkg'] = None; "
        "runpy.run_module('vectors.checker', run_name='__main__')"
    )
    command = [sys.executable, "-c", program, *FILES.values()]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stdout + result.stderr
    assert result.stdout.count(": ok, ") == len(FILES) > 0


def test_the_command_fails_on_a_bad_vector(tmp_path):
    bad = tmp_path / "bad.json"
    bad.write_text(json.dumps(load("key") | {"shares": {}}))
    command = [sys.executable, "-m", "vectors.checker", bad, FILES["key"]]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=300)
    assert result.returncode == 1
    assert "REFUSED: the shares are wrong" in result.stdout


def test_it_imports_only_outside_libraries():
    imported = set()
    for path in (ROOT / "vectors" / "checker").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                imported |= {alias.name.partition(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and node.level != 1:
                imported.add("." * node.level + (node.module or "").partition(".")[0])
    libraries = {"cryptography", "ecdsa", "msgspec", "py_arkworks_bls12381", "rbcl"}
    assert imported - sys.stdlib_module_names == libraries


def test_every_kind_has_a_rule_and_an_example():
    tested = {messages.KINDS[tag] for tag, _ in EXAMPLES} | {messages.ShortReady}
    assert tested == set(messages.KINDS.values()) == set(RULES)


def test_a_short_ready():
    """No vector has one, so it takes the place of an empty READY."""
    document = load("complaint")
    entries = document["messages"]
    ready = next(e for e in entries if e["kind"] == "READY")
    echo = next(e for e in entries if fields_of(e)[:2] == [33, fields_of(ready)[1]])
    _, instances, hashed, topic = fields_of(echo)
    ready["bytes"] = msgspec.msgpack.encode([34, instances, hashed, topic]).hex()
    check(json.dumps(document).encode())
    ready["bytes"] = msgspec.msgpack.encode([34, instances, flipped(hashed, 0), topic]).hex()
    refuse(document, "wrong hash")


@pytest.mark.parametrize(("name", "position"), EXAMPLES.values(), ids=map(str, EXAMPLES))
def test_a_spoiled_field_of_a_message_is_refused(name, position):
    document = load(name)
    entry = document["messages"][position]
    fields = fields_of(entry)
    for i, field in enumerate(fields):
        if isinstance(field, bytes):
            spoilings = {flipped(field, at) for at in (0, len(field) // 2, -1) if field}
            spoilings.add(field + b"\0")
        else:
            spoilings = {not field} if isinstance(field, bool) else {field ^ 1, field + 64}
        for spoiled in spoilings:
            entry["bytes"] = msgspec.msgpack.encode([*fields[:i], spoiled, *fields[i + 1 :]]).hex()
            refuse(document, r"^messages\[")


@pytest.mark.parametrize(("name", "position"), EXAMPLES.values(), ids=map(str, EXAMPLES))
def test_a_repeated_message_is_refused(name, position):
    document = load(name)
    document["messages"].insert(position, document["messages"][position])
    refuse(document, rf"^messages\[{position + 1}\]")


def needs_grounds(tag: int, topic: int) -> bool:
    dealing = (messages.Propose, messages.Handover, messages.Piece)
    return topic == 1 or messages.KINDS[tag] not in dealing


@pytest.mark.parametrize("kind", [kind for kind in EXAMPLES if needs_grounds(*kind)], ids=str)
def test_a_true_message_is_refused_before_its_grounds(kind):
    name, position = EXAMPLES[kind]
    document = load(name)
    document["messages"].insert(0, document["messages"].pop(position))
    refuse(document, r"^messages\[0\]")


@pytest.mark.parametrize("kind", ["READY", "VOTE", "COIN", "KEY", "CONFIRM", "RETIRE", "RETIRED"])
def test_a_message_is_refused_before_its_quorum(kind):
    """The first of each kind, and of each step of VOTE, moves up to its sender's last message."""
    document = load("coin" if kind == "COIN" else "key-set-refresh")
    entries = document["messages"]
    firsts: dict[int, int] = {}
    for position, entry in enumerate(entries):
        if entry["kind"] == kind:
            firsts.setdefault(fields_of(entry)[1] if kind == "VOTE" else 0, position)
    assert firsts
    for position in firsts.values():
        early = entries[position]
        start = max(i for i in range(position) if entries[i]["from"] == early["from"]) + 1
        if start == position:
            start -= 1
        document["messages"] = [*entries[:start], early]
        refuse(document, rf"^messages\[{start}\], {kind}")


def test_an_estimate_against_the_coin_is_refused():
    document = load("coin")
    entry = next(e for e in document["messages"] if fields_of(e)[:3] == [9, 1, 2])
    fields = fields_of(entry)
    fields[3] = flipped(fields[3], 0)
    entry["bytes"] = msgspec.msgpack.encode(fields).hex()
    refuse(document, "no grounds for the estimate")


def test_an_empty_ready_needs_its_echo():
    document = load("key-set")
    entries = document["messages"]
    position = next(
        i
        for i, (a, b) in enumerate(pairwise(entries))
        if (a["kind"], b["kind"], a["from"]) == ("READY", "ECHO", b["from"])
        and fields_of(a)[1:3] == [fields_of(b)[1], b""]
    )
    del entries[position + 1]
    refuse(document, "an empty READY")


def test_unknown_and_missing_things_are_refused():
    document = load("key")
    entries = document["messages"]
    partial = {"from": 1, "to": [2], "kind": "PARTIAL", "bytes": "9313c40000"}
    refuse(document | {"messages": [partial, *entries]}, "unknown tag")
    refuse(document | {"messages": [entries[0] | {"to": [2]}]}, "wrong recipients")
    refuse(document | {"messages": entries[:-1]}, "never retires")
    refuse(document | {"notes": ""}, "unknown field")
    refuse(load("coin") | {"coins": []}, "not listed")
    refuse(load("complaint") | {"fault": None}, "wrong payload")


def spoilings_of(value: Any) -> Iterator[Any]:
    """The value with one leaf changed: under each key, and in the last item of each list."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from (value | {key: spoiled} for spoiled in spoilings_of(inner))
    elif isinstance(value, list):
        yield value[:-1] if value else [1]
        for inner in value[-1:]:
            yield from ([*value[:-1], spoiled] for spoiled in spoilings_of(inner))
    elif isinstance(value, str):
        yield value[:-1] + ("1" if value.endswith("0") else "0")
    else:
        yield not value if isinstance(value, bool) else value + 1


@pytest.mark.parametrize("name", ["coin", "options", "reshare", "key-set-refresh"])
def test_a_spoiled_result_is_refused(name):
    document = load(name)
    published = vector.parse(FILES[name].read_bytes())
    run = replay(Ceremony(published), published.messages)
    check_results(run, published)
    fields = ["record", "shares", "coins"] if document["coins"] else ["record", "shares"]
    for spoiled in spoilings_of({field: document[field] for field in fields}):
        with pytest.raises(Refusal, match=r"record|shares|coin"):
            check_results(run, vector.parse(json.dumps(document | spoiled).encode()))


@pytest.mark.parametrize("field", ["record", "shares", "h"])
def test_the_whole_check_covers_the_results(field):
    document = load("key")
    refuse(document | {field: next(spoilings_of(document[field]))})


@pytest.mark.parametrize("curve", WORKING_GROUPS)
def test_a_false_proof_does_not_verify(curve):
    group = WORKING_GROUPS[curve]
    U, V = group.mul(2, group.G), group.mul(3, group.H)
    statement = proofs.Statement(group, ("test",), [group.G, group.H], [U, V])
    proofs.verify_key(statement, proofs.prove_key(statement, b"", 2, 3), U, V)
    with pytest.raises(Refusal):
        proofs.verify_key(statement, proofs.prove_key(statement, b"", 2, 4), U, V)
    with pytest.raises(Refusal):
        proofs.verify(statement, proofs.prove(statement, b"", 2))


def secrecy_of(name: str) -> Secrecy:
    published = vector.parse(FILES[name].read_bytes())
    return Secrecy(replay(Ceremony(published), published.messages), published)


@pytest.mark.parametrize("name", FILES)
def test_one_member_more_breaks_secrecy(name):
    secrecy = secrecy_of(name)
    c, reason = secrecy.c, "learn of a key$"
    coalition = c.members[: c.t + 1]
    if c.file.operation == "refresh":
        # It never sends the key. They learn the update, and with that one member joins two epochs.
        update = [form for x in range(c.k) for form in secrecy.z(x)]
        assert secrecy.view(coalition).freedom(update) == 0
        secrecy.public += update
        coalition, reason = coalition[:1], "learn of a key with the shares"
    with pytest.raises(Refusal, match=reason):
        secrecy.check_coalition(coalition)


def test_a_faulty_dealer_counts_among_the_t():
    secrecy = secrecy_of("denounce")
    assert secrecy.c.fault
    with pytest.raises(Refusal, match="secrecy fails"):
        secrecy.check_coalition([secrecy.c.fault.victim])


def test_a_pad_that_serves_twice_breaks_secrecy(monkeypatch):
    published = vector.parse(FILES["key"].read_bytes())
    run = replay(Ceremony(published), published.messages)
    assert run.derivation
    monkeypatch.setattr(run.c, "randex_pads", lambda sender, recipient: [sender, sender + 10])
    for entry in published.messages:
        if entry.kind == "RANDEX":
            ciphertext = run.derivation.randex(entry.sender, entry.to[0])
            entry.encoded = msgspec.msgpack.encode([11, ciphertext, 0]).hex()
    with pytest.raises(Refusal, match="secrecy fails"):
        Secrecy(run, published).check()


def test_a_weak_extractor_breaks_secrecy(monkeypatch):
    """With one coefficient twice, t members learn nothing until they have k - 1 shares."""
    secrecy = secrecy_of("key")
    terms = extractor.terms
    monkeypatch.setattr(extractor, "terms", lambda c, T, b, i: terms(c, T, b, min(i, 1)))
    secrecy.shares = {j: secrecy.z(j)[::2] for j in secrecy.shares}
    with pytest.raises(Refusal, match="learn of a key with the shares"):
        secrecy.check_coalition([1])


def test_forms_are_tied_to_the_real_values(monkeypatch):
    monkeypatch.setattr(Form, "unknown", lambda value: Form({value: 2}))
    with pytest.raises(Refusal, match="does not have the real value"):
        secrecy_of("key")
