"""Sections F and G of the protocol: from T to the key, and retiring."""

from . import messages as m
from . import signatures
from .agreement_rules import chosen_instance
from .derivation import Derivation
from .messages import Sent
from .refusal import Refusal, require
from .run import DEALINGS, PROPOSALS, Run


def _own_derivation(run: Run, j: int) -> Derivation:
    instance = chosen_instance(run, j)
    if instance is None or not run.has_delivered(j, PROPOSALS, instance):
        raise Refusal("D.5: it cannot know T")
    T = run.proposals[instance]
    require(all(run.has_delivered(j, DEALINGS, d) for d in T), "it lacks a dealing of T")
    return run.derive(T)


def _derivation(run: Run) -> Derivation:
    if run.derivation is None:
        raise Refusal("nobody knows T yet")
    return run.derivation


def _require_share(run: Run, j: int) -> None:
    """F.2. A member's RANDEX to itself is not listed."""
    senders = run.log.senders(j, "RANDEX", j)
    if chosen_instance(run, j) and all(run.is_complete(j, d) for d in _derivation(run).T):
        senders.add(j)
    require(len(senders) > run.c.t, "F.2: fewer than t + 1 RANDEX")


def randex(run: Run, sent: Sent[m.Randex]) -> None:
    j, recipient = sent.sender, run.log.to_one(sent)
    derivation = _own_derivation(run, j)
    require(all(run.is_complete(j, d) for d in derivation.T), "F.1: a sharing is not complete")
    require(sent.message.ciphertext == derivation.randex(j, recipient), "wrong ciphertext")
    run.log.note(sent, "RANDEX", recipient)


def key(run: Run, sent: Sent[m.Key | m.SetKey]) -> None:
    require(isinstance(sent.message, m.SetKey) == (run.c.B > 1), "wrong tag for this many keys")
    derivation = _own_derivation(run, sent.sender)
    _require_share(run, sent.sender)
    require(sent.message.claim == derivation.claim(sent.sender), "wrong claim")
    run.log.to_all(sent)
    run.log.note(sent, "KEY")


def confirm(run: Run, sent: Sent[m.Confirm]) -> None:
    c, log, j, signature = run.c, run.log, sent.sender, sent.message.signature
    if not log.count(j, "OUTCOME", j):
        _own_derivation(run, j)
        require(log.count(j, "KEY") >= c.k, "F.4, G.4: neither k KEY nor an OUTCOME")
    _require_share(run, j)
    digest = _derivation(run).digest
    signatures.verify(c.identity_key(j), digest, signature, "the signature")
    require(signature == signatures.sign(c.identity_seeds[j], digest), "not RFC 8032's signature")
    log.to_all(sent, guests=True)
    log.note(sent, "CONFIRM")


def done(run: Run, sent: Sent[m.Done]) -> None:
    log, j = run.log, sent.sender
    require(log.said(j, "CONFIRM"), "G.1: it has no output")
    require(all(log.said(j, "RANDEX", i) for i in run.c.members if i != j), "G.1: it owes RANDEX")
    require(sent.message.digest == _derivation(run).digest, "wrong digest")
    log.to_all(sent, guests=True)
    log.note(sent, "DONE")


def _can_stop(run: Run, j: int) -> bool:
    """G.3. A guest's output is an OUTCOME."""
    log, t = run.log, run.c.t
    has_output = log.said(j, "CONFIRM") if j <= run.c.n else log.count(j, "OUTCOME", j) > 0
    others_stop = log.count(j, "RETIRE") > 2 * t or log.count(j, "RETIRED") > t
    return has_output and log.count(j, "CONFIRM") > t and others_stop


def retire(run: Run, sent: Sent[m.Retire]) -> None:
    c, log, j = run.c, run.log, sent.sender
    is_due = log.count(j, "DONE") >= c.n - c.t or log.count(j, "RETIRE") > c.t
    require(is_due or _can_stop(run, j), "G.2: too few DONE or RETIRE")
    log.to_all(sent, guests=True)
    log.note(sent, "RETIRE")


def retired(run: Run, sent: Sent[m.Retired]) -> None:
    require(_can_stop(run, sent.sender), "G.3: too early")
    require(run.log.said(sent.sender, "RETIRE"), "G.3: it has not sent RETIRE")
    run.log.to_all(sent, guests=True)
    run.log.note(sent, "RETIRED")


def fetch(run: Run, sent: Sent[m.Fetch]) -> None:
    require(run.log.count(sent.sender, "DONE") > run.c.t, "G.4: fewer than t + 1 DONE")
    require(not run.log.said(sent.sender, "CONFIRM"), "G.4: it has its output")
    run.log.answers(sent, "DONE")
    run.log.note(sent, "FETCH")


def outcome(run: Run, sent: Sent[m.Outcome]) -> None:
    message, derivation = sent.message, _derivation(run)
    require(run.log.said(sent.sender, "CONFIRM"), "G.4: it has no output")
    require(message.dealers == derivation.bitmap, "wrong dealers")
    require(message.vectors == derivation.vectors, "wrong vectors")
    require(message.points == derivation.points, "wrong points")
    run.log.answers(sent, "FETCH")
    for recipient in sent.to:
        run.log.note(sent, "OUTCOME", recipient)
