"""Puts every message, in order, before the rule for its kind."""

from collections.abc import Callable
from typing import Any

from . import agreement_rules, broadcast_rules, key_rules, sharing_rules
from . import messages as m
from .ceremony import Ceremony
from .refusal import Refusal, require
from .run import DEALINGS, PROPOSALS, Run
from .vector import Entry

RULES: dict[type[m.Message], Callable[[Run, m.Sent[Any]], None]] = {
    m.Propose: broadcast_rules.propose,
    m.Handover: broadcast_rules.propose,
    m.Echo: broadcast_rules.vote,
    m.Ready: broadcast_rules.vote,
    m.ShortEcho: broadcast_rules.vote,
    m.ShortReady: broadcast_rules.vote,
    m.Spell: broadcast_rules.spell,
    m.Need: broadcast_rules.need,
    m.Yours: broadcast_rules.yours,
    m.Mine: broadcast_rules.mine,
    m.Piece: sharing_rules.piece,
    m.Gather: sharing_rules.gather,
    m.Fragment: sharing_rules.fragment,
    m.Denounce: sharing_rules.denounce,
    m.Complain: sharing_rules.complain,
    m.DispersedComplain: sharing_rules.complain,
    m.Help: sharing_rules.help_victim,
    m.Vote: agreement_rules.vote,
    m.CoinShare: agreement_rules.coin_share,
    m.Randex: key_rules.randex,
    m.Key: key_rules.key,
    m.SetKey: key_rules.key,
    m.Confirm: key_rules.confirm,
    m.Done: key_rules.done,
    m.Retire: key_rules.retire,
    m.Retired: key_rules.retired,
    m.Fetch: key_rules.fetch,
    m.Outcome: key_rules.outcome,
}
OF_BROADCASTS = {"PROPOSE", "ECHO", "READY", "SPELL", "NEED", "YOURS", "MINE"}
OF_GUESTS = {"HANDOVER", "PIECE", "FETCH", "RETIRE", "RETIRED"}
AFTER_RETIRING = {"RANDEX", "OUTCOME"}
DISPERSAL_TAGS = range(33, 41)


def replay(c: Ceremony, entries: list[Entry]) -> Run:
    run = Run(c)
    for position, entry in enumerate(entries):
        try:
            sent = m.read(entry)
            _check_envelope(run, sent)
            RULES[type(sent.message)](run, sent)
        except Refusal as refusal:
            where = f"messages[{position}], {entry.kind} from {entry.sender}"
            raise Refusal(f"{where}: {refusal}") from refusal
    _check_nothing_is_missing(run)
    return run


def _check_envelope(run: Run, sent: m.Sent[m.Message]) -> None:
    c, name = run.c, m.name(sent.message)
    require(sent.sender in c.members or (sent.sender in c.guests and name in OF_GUESTS), "no seat")
    is_same_sender = all(j == sent.sender for j, _, _ in run.echoes_owed)
    require(is_same_sender, "it follows an empty READY whose ECHO has not come")
    others = c.identity_seeds.keys() - {sent.sender}
    require(sent.to and sent.to == sorted(others.intersection(sent.to)), "wrong recipients")
    topics = (DEALINGS, PROPOSALS) if name in OF_BROADCASTS else (0,)
    require(sent.message.topic in topics, "wrong topic")
    is_dispersed = sent.message.__struct_config__.tag in DISPERSAL_TAGS
    require(c.file.dispersal or not is_dispersed, "this ceremony has no dispersal")
    require(name in AFTER_RETIRING or not run.log.said(sent.sender, "RETIRED"), "G.3: it retired")


def _check_nothing_is_missing(run: Run) -> None:
    c, log = run.c, run.log
    log.check_answers()
    for d, dealer in c.dealers.items():
        require(log.said(dealer, "PROPOSE", DEALINGS, d), f"dealing {d} is missing")
        for j in c.members if c.file.dispersal else []:
            is_accounted = run.was_sent_piece(j, d) or sharing_rules.is_withheld(run, d, j)
            require(is_accounted, f"member {j}'s piece of dealing {d} is missing")
    for participant in c.identity_seeds:
        require(log.said(participant, "RETIRED"), f"participant {participant} never retires")
