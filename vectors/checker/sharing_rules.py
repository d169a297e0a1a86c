"""Sections B and J of the protocol: pieces, complaints and help."""

from . import messages as m
from .hashes import sha256
from .messages import Sent
from .refusal import require
from .run import DEALINGS, Run


def _require_delivery(run: Run, j: int, d: int) -> None:
    require(run.has_delivered(j, DEALINGS, d), f"dealing {d} is not delivered")


def is_withheld(run: Run, d: int, recipient: int) -> bool:
    fault = run.dealings[d].fault
    return fault is not None and fault.victim == recipient and "PIECE" in fault.withholds


def piece(run: Run, sent: Sent[m.Piece]) -> None:
    d, recipient = sent.message.dealer, run.log.to_one(sent)
    require(run.c.dealers.get(d) == sent.sender, "J.1: not its sender's dealing")
    require(not is_withheld(run, d, recipient), "the fault withholds it")
    require(sent.message.piece == run.dispersals[d].piece(recipient), "wrong piece")
    run.log.note(sent, "PIECE", d)


def gather(run: Run, sent: Sent[m.Gather]) -> None:
    """J.5 and J.8. A piece that was sent may not have come, so it is no objection."""
    _require_delivery(run, sent.sender, sent.message.dealer)
    run.log.to_all(sent)
    run.log.note(sent, "GATHER", sent.message.dealer)


def fragment(run: Run, sent: Sent[m.Fragment]) -> None:
    j, d = sent.sender, sent.message.dealer
    _require_delivery(run, j, d)
    require(run.has_ciphertext(j, d), "J.4: it has no piece")
    require(sent.message.proof == run.dispersals[d].fragment_proof(j), "wrong fragment or path")
    run.log.answers(sent, "GATHER", d)
    run.log.note(sent, "FRAGMENT", d)


def denounce(run: Run, sent: Sent[m.Denounce]) -> None:
    j, d = sent.sender, sent.message.dealer
    _require_delivery(run, j, d)
    require(run.finds_roots_differ(j, d), "J.6: it has not found that the roots differ")
    require(j > run.c.t + 1, "J.6: its pads alone are a good share")
    run.log.to_all(sent)
    run.log.note(sent, "DENOUNCE", d)


def complain(run: Run, sent: Sent[m.Complain | m.DispersedComplain]) -> None:
    j, d, message = sent.sender, sent.message.dealer, sent.message
    _require_delivery(run, j, d)
    require(run.has_ciphertext(j, d), "J.6: it has no piece")
    require((j, d) not in run.good_shares, "B.7: its share is good")
    expected = run.dealings[d].complaint(j, sha256(run.payload(DEALINGS, d)))
    require(message.proof == expected, "wrong shared point or proof")
    if isinstance(message, m.DispersedComplain):
        expected = run.dispersals[d].ciphertext_proof(j)
        require(message.ciphertext == expected, "wrong ciphertext or path")
    else:
        require(not run.c.file.dispersal, "J.6: it lacks the ciphertext")
    run.log.to_all(sent)
    run.log.note(sent, "COMPLAIN", d)


def help_victim(run: Run, sent: Sent[m.Help]) -> None:
    log, j, d, victim = run.log, sent.sender, sent.message.dealer, run.log.to_one(sent)
    require(run.is_complete(j, d), "B.9: it has no share to give")
    is_upheld = log.has(j, victim, "COMPLAIN", d) or (
        log.has(j, victim, "DENOUNCE", d) and run.finds_roots_differ(j, d)
    )
    require(is_upheld, "B.8, J.8: no complaint is upheld")
    require(sent.message.ciphertext == run.dealings[d].help(j, victim), "wrong ciphertext")
    log.note(sent, "HELP", d, victim)
