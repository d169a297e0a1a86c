"""Secret sharing with dispersed ciphertexts. Members 1 and 2 of 7 are corrupt."""

import pytest

from adkg.protocols.blocks import bitmap
from adkg.protocols.blocks.broadcast import payload_digest
from adkg.protocols.blocks.dispersed_acss import DispersedSharings
from adkg.protocols.blocks.pieces import dispersal_of, disperse, root_of
from adkg.protocols.runtime.events import Fault
from adkg.sim import lies
from adkg.sim.dispersal_faults import under_one_root
from adkg.sim.messages import (
    DEALINGS,
    Complain,
    ComplainWithCiphertext,
    Denounce,
    Echo,
    Fragment,
    Gather,
    Help,
    Piece,
    Propose,
    Ready,
    encode,
)
from tests.protocols.blocks.test_acss import assert_complete
from tests.protocols.runtime.test_budget import charge
from tests.support.stage import World

N, T = 7, 2
HOLDERS, VICTIMS = [3, 4, 5], [6, 7]


@pytest.fixture
def stage(stage_of):
    world = World(N)

    async def program(node):
        sharings = DispersedSharings(node, world.party(node.me))
        sharings.start()
        return sharings

    return stage_of(world, program, corrupt=[1, 2])


def dispersed(stage, dealer=1, dealing=None):
    party = stage.world.party(dealer)
    return disperse(party, N, T, dealer, dealing or party.deal())


def dispersal(stage, dealer=1):
    return dispersal_of(stage.world.party(1), N, T, dealer)


def deal(stage, common, pieces, to=None):
    """All get the common part, and these members their pieces. The corrupt vote for it."""
    stage.send(1, stage.honest, Propose(common))
    for j in stage.honest if to is None else to:
        stage.send(1, [j], Piece(1, pieces[j - 1]))
    vote = b"\x01", payload_digest(stage.world.sid, DEALINGS, 1, common)
    for liar in 1, 2:
        stage.send(liar, stage.honest, Echo(*vote), Ready(*vote))


def misencoded(stage, part):
    """Member 1's usual dealing, with the last member's ciphertext or fragment changed."""
    common, pieces = dispersed(stage)
    ciphertexts = [dispersal(stage).ciphertext(j, piece) for j, piece in enumerate(pieces, 1)]
    fragments = [piece[len(c) : -3 * 32] for c, piece in zip(ciphertexts, pieces, strict=True)]
    assert under_one_root(ciphertexts, fragments) == (root_of(common), pieces)
    spoiled = {"ciphertext": ciphertexts, "fragment": fragments}[part]
    spoiled[-1] = lies.other_bytes(spoiled[-1])
    root, pieces = under_one_root(ciphertexts, fragments)
    return root + common[32:], pieces


def echoers(stage):
    return [
        j
        for j in stage.honest
        if any(1 in bitmap.unpack(e.instances) for e in stage.sent(Echo, by=[j]))
    ]


def test_honest_sharings_complete_with_no_repair(stage):
    stage.deliver()
    for dealer in stage.honest:
        assert_complete(stage, dealer)
    assert not stage.sent((Gather, Complain, Denounce, Help))


@pytest.mark.parametrize("seed", range(4))
def test_no_order_of_honest_messages_brings_a_complaint(stage, seed):
    stage.shuffle(seed)
    for dealer in stage.honest:
        assert_complete(stage, dealer)
    assert not stage.sent((Complain, Denounce, Help))


def test_a_member_without_a_piece_does_not_echo_and_rebuilds_it(stage):
    deal(stage, *dispersed(stage), to=[4, 5, 6])  # Member 3 needs no ciphertext for its share.
    stage.deliver()
    assert echoers(stage) == [4, 5, 6]
    assert_complete(stage, 1)
    assert [j for j in stage.honest if stage.paths(j)["rebuild"]] == [3, 7]
    assert not stage.sent((Complain, Denounce, Help))
    assert not stage.blamed()


@pytest.mark.parametrize("where", [0, 200, -1], ids=["ciphertext", "fragment", "path"])
def test_a_piece_that_is_not_under_the_root_is_not_echoed(stage, where):
    common, pieces = dispersed(stage)
    wrong = bytearray(pieces[6])
    wrong[where] ^= 1
    deal(stage, common, [*pieces[:5], pieces[4], bytes(wrong)])
    stage.deliver()
    assert echoers(stage) == HOLDERS
    assert_complete(stage, 1)
    assert stage.blamed(by=6) == stage.blamed(by=7) == {(1, Fault.BAD_DEALING)}
    assert not stage.sent(Fragment, by=VICTIMS)


@pytest.mark.parametrize("to", [None, HOLDERS], ids=["sent", "rebuilt"])
def test_a_bad_share_is_proved_with_its_ciphertext(stage, to):
    dealing = stage.world.other_dealing(1, victims=VICTIMS)
    deal(stage, *dispersed(stage, dealing=dealing), to=to)
    stage.deliver()
    assert_complete(stage, 1, dealing)
    assert stage.sent(ComplainWithCiphertext, by=[6])
    assert all(stage.blamed(by=j) == {(1, Fault.BAD_SHARE)} for j in stage.honest)
    assert not stage.sent(Gather, by=HOLDERS)


@pytest.mark.parametrize("part", ["ciphertext", "fragment"])
def test_a_root_of_no_block_is_denounced_and_the_victims_get_help(stage, part):
    deal(stage, *misencoded(stage, part), to=HOLDERS)
    stage.deliver()
    assert_complete(stage, 1)
    assert all(stage.paths(j)["denounce"] == stage.paths(j)["recovery"] == 1 for j in VICTIMS)
    assert all(stage.blamed(by=j) == {(1, Fault.BAD_SHARE)} for j in stage.honest)
    assert all(stage.paths(j)["rebuild"] == 1 for j in stage.honest)


def test_wrong_fragments_that_come_first_are_blamed_and_frame_no_dealer(stage):
    common, pieces = dispersed(stage, 3)
    vote = b"\x04", payload_digest(stage.world.sid, DEALINGS, 3, common)
    stage.send(1, stage.honest, Echo(*vote), Ready(*vote))
    stage.pending = [x for x in stage.pending if (*x[:2], type(x.message)) != (3, 7, Piece)]
    stage.deliver(where=lambda letter: not isinstance(letter.message, Fragment))
    assert stage.sent(Gather, by=[7])
    true = dispersal(stage, 3).prove_fragment(1, pieces[0])
    stage.send(1, [7], Fragment(3, b"\1" * 8 + true[8:]))
    stage.send(2, [7], Fragment(3, true))  # It is member 1's.
    stage.deliver(Fragment)
    assert_complete(stage, 3)
    assert stage.blamed() == {(1, Fault.BAD_FRAGMENT), (2, Fault.BAD_FRAGMENT)}
    assert not stage.sent((Denounce, Help))


def test_a_false_denouncer_gets_no_help_and_causes_one_rebuild(stage):
    stage.deliver()
    stage.send(1, [3], *(Denounce(dealer) for dealer in stage.honest))
    stage.deliver()
    assert stage.blamed() == {(1, Fault.FALSE_COMPLAINT)}
    assert stage.paths(3)["rebuild"] == 1
    assert not stage.sent(Help)


@pytest.mark.parametrize("ciphertext", ["true", "forged", "of another member", "missing"])
def test_a_complaint_of_an_honest_dealer_opens_nothing(stage_of, ciphertext):
    world = World(N)

    async def program(node):
        DispersedSharings(node, world.party(node.me)).start()

    stage = stage_of(world, program, corrupt=[7])
    stage.deliver()
    common, pieces = dispersed(stage, 3)
    liar = world.party(7)
    proof = liar.complain(liar.receive_dealings({3: common}, {})[3][0])
    member = 6 if ciphertext == "of another member" else 7
    shown = dispersal(stage, 3).prove_ciphertext(member, pieces[member - 1])
    if ciphertext == "forged":
        shown = world.shift(shown, 1)
    has_none = ciphertext == "missing"
    stage.send(
        7, stage.honest, Complain(3, proof) if has_none else ComplainWithCiphertext(3, proof, shown)
    )
    stage.deliver()
    assert all(stage.blamed(by=j) == {(7, Fault.FALSE_COMPLAINT)} for j in stage.honest)
    assert not stage.sent(Help)


def test_a_piece_counts_only_from_its_dealer(stage):
    _, pieces = dispersed(stage, 3)
    stage.send(1, [7], Piece(3, lies.other_bytes(pieces[6])))
    stage.deliver()
    assert stage.blamed() == {(1, Fault.MALFORMED)}
    assert not stage.sent((Gather, Help))


def test_a_piece_of_another_dealing_is_not_served_as_one_of_the_delivered(stage):
    other, other_pieces = dispersed(stage, dealing=stage.world.other_dealing(1))
    stage.send(1, [7], Propose(other), Piece(1, other_pieces[6]))
    deal(stage, *dispersed(stage), to=HOLDERS)
    stage.deliver()
    assert_complete(stage, 1)
    assert not stage.sent(Fragment, by=[7])
    assert stage.paths(7)["dissemination"] == stage.paths(7)["rebuild"] == 1


def test_a_fragment_is_sent_once_and_only_after_delivery(stage):
    stage.deliver((Propose, Piece))
    stage.send(1, [3], Gather(4))
    assert not stage.sent(Fragment)
    stage.deliver()
    stage.send(1, [3], encode([Gather(4), Gather(4)]))
    assert len(stage.sent(Fragment)) == 1


@pytest.mark.parametrize("message", [Piece(8, b""), Gather(8), Denounce(8)], ids=repr)
def test_a_dealer_that_does_not_exist_is_blamed_on_the_sender(stage, message):
    stage.send(1, [3], message)
    assert stage.blamed() == {(1, Fault.MALFORMED)}


def test_a_second_piece_does_not_take_the_place_of_one_that_is_served(stage):
    common, pieces = dispersed(stage)
    deal(stage, common, pieces)
    stage.deliver()
    stage.send(1, [3], Piece(1, lies.other_bytes(pieces[2])), Gather(1))
    assert stage.sent(Fragment) == [Fragment(1, dispersal(stage).prove_fragment(3, pieces[2]))]
    assert stage.blamed() == {(1, Fault.EQUIVOCATION)}


def test_fragments_are_allowed_for_when_they_are_asked_for_and_ignored_until_then(stage):
    stage.deliver()
    _, pieces = dispersed(stage, 4)
    answer = Fragment(4, dispersal(stage, 4).prove_fragment(2, pieces[1]))
    stage.send(2, [3], Fragment(4, b"unasked"))
    before = stage.runners[3].node.allowed
    stage.send(1, [3], Denounce(4))
    assert stage.runners[3].node.allowed - before >= charge(answer)
    stage.deliver()
    assert stage.blamed() == {(1, Fault.FALSE_COMPLAINT)}


def test_a_member_whose_help_was_bad_is_ignored_from_then_on(stage):
    dealing = stage.world.other_dealing(1, victims=VICTIMS)
    deal(stage, *dispersed(stage, dealing=dealing))
    stage.deliver(where=lambda letter: not isinstance(letter.message, Help))
    stage.send(2, [7], Help(1, bytes(160)))
    stage.deliver()
    assert (stage.results[7].caught, stage.results[6].caught) == ({2}, set())


def test_a_stall_names_the_missing_dealings_and_pieces_and_no_votes(stage):
    stage.pending = [x for x in stage.pending if (x.sender, type(x.message)) != (4, Piece)]
    stage.deliver()
    waits = {(w.message, w.senders) for w in stage.runners[3].node.directory.awaited()}
    assert waits == {
        ("PROPOSE of dealing 1", (1,)),
        ("PROPOSE of dealing 2", (2,)),
        ("PIECE of dealing 4", (4,)),
    }
