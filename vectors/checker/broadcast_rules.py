"""Section A of the protocol, and the proposals of D.1 and K.3."""

from . import bitmaps, fragments
from . import messages as m
from .hashes import H, sha256
from .messages import Sent
from .refusal import require
from .run import DEALINGS, PROPOSALS, Run


def propose(run: Run, sent: Sent[m.Propose | m.Handover]) -> None:
    c, topic, instance, left_out = run.c, sent.message.topic, sent.sender, 0
    if isinstance(sent.message, m.Handover):
        require(sent.sender in c.old_shares, "its sender holds no old share")
        instance = c.n + c.old_numbers[sent.sender]
    if topic == PROPOSALS:
        _read_proposal(run, sent.sender, sent.message.payload)
    elif c.fault and c.fault.dealer == instance and "PROPOSE" in c.fault.withholds:
        left_out = c.fault.victim
    require(sent.message.payload == run.payload(topic, instance), "wrong payload")
    run.log.to_all(sent, but=left_out)
    run.log.note(sent, "PROPOSE", topic, instance)


def _read_proposal(run: Run, j: int, payload: bytes) -> None:
    c = run.c
    require(j <= c.t + 1, "its sender is no proposer")
    bitmap = payload[: (c.dealing_count + 7) // 8]
    dealers = run.proposals[j] = bitmaps.read(bitmap, c.dealing_count)
    require(sum(d <= c.n for d in dealers) == c.n - c.t, "D.1: not n - t dealers")
    require(sum(d > c.n for d in dealers) == c.holders_needed, "K.3: wrong number of old holders")
    require(run.finds_valid(j, j), "D.1: a sharing is not complete")
    columns = zip(*(dealing.coin_commitment for dealing in run.coin_dealings(j)), strict=True)
    sums = b"".join(c.group.add(*column) for column in columns) if c.file.coin else b""
    run.payloads[PROPOSALS, j] = bitmap + sums


def _can_echo(run: Run, j: int, topic: int, instance: int) -> bool:
    """A.2, with the predicate of B.5, J.2 or D.2."""
    if not run.has_propose(j, topic, instance):
        return False
    if topic == PROPOSALS:
        return run.finds_valid(j, instance)
    has_piece = not run.c.file.dispersal or run.was_sent_piece(j, instance)
    return has_piece and (j, instance) in run.good_shares


def _can_ready(run: Run, j: int, topic: int, instance: int) -> bool:
    """A.3."""
    c, log = run.c, run.log
    has_echoes = log.count(j, "ECHO", topic, instance) > (c.n + c.t) // 2
    return has_echoes or log.count(j, "READY", topic, instance) > c.t


def vote(run: Run, sent: Sent[m.Echo | m.Ready | m.ShortEcho | m.ShortReady]) -> None:
    c, log, j, message = run.c, run.log, sent.sender, sent.message
    step, topic = m.name(message), message.topic
    instances = bitmaps.read(message.instances, run.instances(topic))
    digests = b"".join(run.digest(topic, i) for i in instances)
    is_long = c.file.dispersal and len(digests) > 32

    if isinstance(message, m.ShortEcho | m.ShortReady):
        require(is_long, "A.11: a short vote that is no shorter")
        require(message.hash == sha256(H("short-vote", c.sid, topic) + digests), "wrong hash")
        for i in instances:
            log.note(sent, "short", step, topic, i)
    elif step == "READY" and not message.digests:
        run.echoes_owed |= {(j, topic, i) for i in instances if not log.said(j, "ECHO", topic, i)}
    else:
        require(message.digests == digests, "wrong digests")
        if all(log.said(j, "short", step, topic, i) for i in instances):
            for i in instances:  # A.14
                log.answers(sent, "SPELL", step, topic, i)
                log.note(sent, "spelled", step, topic, i)
            return
        require(not is_long, "A.11: it should be short")

    can_vote = _can_echo if step == "ECHO" else _can_ready
    if c.file.dispersal and topic == DEALINGS:
        batches = [
            sum(can(run, j, topic, d) for d in run.dealings) for can in (can_vote, _can_ready)
        ]
        require(max(batches) >= c.n - c.t, "A.15: it has fewer than n - t to send")
    log.to_all(sent)
    for i in instances:
        require(can_vote(run, j, topic, i), f"A.2, A.3: no grounds for it in instance {i}")
        log.note(sent, step, topic, i)
        if step == "ECHO":
            run.echoes_owed.discard((j, topic, i))


def spell(run: Run, sent: Sent[m.Spell]) -> None:
    """A.12 and A.13."""
    step, topic = "READY" if sent.message.is_ready else "ECHO", sent.message.topic
    for i in bitmaps.read(sent.message.instances, run.instances(topic)):
        run.log.answers(sent, "short", step, topic, i)
        run.log.note(sent, "SPELL", step, topic, i)


def need(run: Run, sent: Sent[m.Need]) -> None:
    topic, instance = sent.message.topic, sent.message.instance
    require(run.is_fixed(sent.sender, topic, instance), "A.6: the digest is not fixed")
    run.log.to_all(sent)
    run.log.note(sent, "NEED", topic, instance)


def yours(run: Run, sent: Sent[m.Yours]) -> None:
    topic, instance, recipient = sent.message.topic, sent.message.instance, run.log.to_one(sent)
    require(run.has_delivered(sent.sender, topic, instance), "A.8: not delivered")
    expected = fragments.fragment(run.payload(topic, instance), run.c.t, recipient)
    require(sent.message.fragment == expected, "wrong fragment")
    run.log.answers(sent, "NEED", topic, instance)
    run.log.note(sent, "YOURS", topic, instance, recipient)


def mine(run: Run, sent: Sent[m.Mine]) -> None:
    j, topic, instance = sent.sender, sent.message.topic, sent.message.instance
    was_told = run.log.count(j, "YOURS", topic, instance, j) > run.c.t
    require(was_told or run.has_delivered(j, topic, instance), "A.8, A.9: it has no fragment")
    expected = fragments.fragment(run.payload(topic, instance), run.c.t, j)
    require(sent.message.fragment == expected, "wrong fragment")
    run.log.answers(sent, "NEED", topic, instance)
    run.log.note(sent, "MINE", topic, instance)
