"""The models in `models/`, which docs/models.md explains. Every search visits all states."""

import re

import pytest

from tests.model.spin import MODELS, SearchFailed, search

FORK = "RIVAL HASTY UNTIL_DEALT"
"""Two ceremonies for one epoch, with aborts at any time."""

RETIRING = "erasure_before_k_shares guest_erases_first retired_without_done latecomer_finishes"
SERVING = f"{RETIRING} only_t_plus_1_serve"
PASSING_ON = (
    "neither_epoch_has_k_stored crash_while_erasing abort_beside_a_result latecomer_finishes"
)
RACING = "this_wins rival_wins"
BINDING = (
    "signed_without_the_faulty signed_despite_a_rival promises_split both_sessions_read_it "
    "crash_inside_bind restored_after_use"
)
SIGNING = "block_signed attestation_signed"
RESHARING = f"{SIGNING} both_committees_are_asked signs_again_after_abort"

# The model, its switches, and the witnesses that some run must come to.
QUICK = [
    ("retirement", "N=4", SERVING),
    ("retirement", "N=5", SERVING),
    ("retirement", "N=6", SERVING),
    ("succession", "REFRESH", PASSING_ON),
    ("succession", "REFRESH N=6 K=5", PASSING_ON),
    ("succession", "LEAVERS=1", PASSING_ON),
    ("succession", "HASTY", f"{PASSING_ON} hasty_abort_loses_key"),
    ("succession", FORK, f"{RACING} fork_after_abort"),
    ("succession", f"{FORK} REFRESH K=2", f"{RACING} fork"),
    ("succession", f"{FORK} SOLE N=5", RACING),
    ("binding", "N=4", BINDING),
    ("binding", "N=5 K=4 MISHAPS=1", BINDING),
    ("slashing", "N=4", f"{SIGNING} one_partial_short"),
    ("slashing", "N=6", f"{SIGNING} one_partial_short"),
    ("slashing", "RESHARE", RESHARING),
]

LARGE = [
    ("retirement", "N=7", SERVING),
    ("retirement", "N=10", SERVING),
    ("succession", "REFRESH N=7", PASSING_ON),
    ("succession", "N=5 K=4 LEAVERS=1", PASSING_ON),
    ("succession", "LEAVERS=3", PASSING_ON),
    ("succession", "HASTY LEAVERS=1", f"{PASSING_ON} hasty_abort_loses_key"),
    ("succession", "RIVAL HASTY SOLE LEAVERS=1", RACING),
    ("succession", f"{FORK} N=5", f"{RACING} fork"),
    ("succession", f"{FORK} SOLE N=6", RACING),
    ("succession", f"{FORK} SOLE REFRESH K=2", RACING),
    ("binding", "N=4 K=3 MISHAPS=4", BINDING),
    ("binding", "N=6", BINDING),
    ("slashing", "N=7 LAST=5", f"{SIGNING} one_partial_short"),
    ("slashing", "RESHARE LAST=4", RESHARING),
    ("slashing", "RESHARE N=5", RESHARING),
    ("slashing", "RESHARE LEAVERS=1", RESHARING),
    ("slashing", "RESHARE LEAVERS=3", RESHARING),
    ("slashing", "RESHARE LEAVERS=3 MEMBERS_FIRST", RESHARING),
]

# The model, its switches with one guard less, and a property that then breaks.
GUARDS = [
    ("retirement", "NO_WAITING", "all_finish"),
    ("retirement", "NO_RANDEX_BEFORE_DONE", "never_stranded"),
    ("retirement", "NO_DONE_QUORUM", "no_early_erasure"),
    ("retirement", "NO_ECHO", "all_finish"),
    ("retirement", "NO_ECHO_QUORUM", "no_early_erasure"),
    ("retirement", "NO_RETIRE_QUORUM", "all_finish"),
    ("retirement", "NO_RETIRED_RULE", "all_finish"),
    ("retirement", "NO_SEAT_CHECK", "no_early_erasure"),
    ("retirement", "NO_KEPT_RANDEX", "never_stranded"),
    ("retirement", "NO_CATCHING_UP", "all_finish"),
    ("retirement", "NO_VOUCHING", "one_outcome"),
    ("succession", "REFRESH NO_WAITING", "key_remains"),
    ("succession", "REFRESH NO_STORE_BEFORE_DONE", "no_early_erasure"),
    ("succession", "REFRESH NO_FAREWELL_FIRST", "key_remains"),
    ("succession", "REFRESH NO_RESUMED_ERASURE", "all_finish"),
    ("succession", "REFRESH NO_REFUSAL_WITH_RESULT", "key_remains"),
    ("succession", "REFRESH NO_HEARSAY", "key_remains"),
    ("succession", f"{FORK} NO_SHARE_MARK", "one_heir"),
    ("succession", f"{FORK} NO_MARK_BEFORE_DEALING", "one_heir"),
    ("succession", f"{FORK} SOLE N=5 NO_SOLE_QUORUM", "sole_successor"),
    ("succession", f"{FORK} SOLE N=5 NO_LASTING_ENDORSEMENT", "sole_successor"),
    ("binding", "NO_QUORUM", "one_signature"),
    ("binding", "N=5 MISHAPS=1 NO_OVERLAP", "one_request"),
    ("binding", "NO_TOLERANCE", "lone_request_signs"),
    ("binding", "NO_WRITE_BEFORE_PROMISE", "one_signature"),
    ("binding", "NO_SECOND_LOOK", "one_promise"),
    ("binding", "NO_LOOK_BEFORE_UPDATE", "one_signature"),
    ("binding", "NO_STAMP", "one_signature"),
    ("slashing", "NO_SOURCE_MARK", "no_slashable_pair"),
    ("slashing", "NO_LASTING_MARKS", "no_slashable_pair"),
    ("slashing", "NO_HORIZON", "no_slashable_pair"),
    ("slashing", "NO_ORDER_CHECK", "no_slashable_pair"),
    ("slashing", "NO_SOURCE_FLOOR", "no_slashable_pair"),
    ("slashing", "NO_SKEW_MARGIN", "no_slashable_pair"),
    ("slashing", "RESHARE LEAVERS=1 NO_FLOOR", "no_slashable_pair"),
    ("slashing", "RESHARE LEAVERS=1 NO_HOLD", "no_slashable_pair"),
    ("slashing", "RESHARE LEAVERS=1 NO_STOP", "no_slashable_pair"),
    ("slashing", "RESHARE LEAVERS=1 NO_MARK_BEFORE_DEALING", "no_slashable_pair"),
    ("slashing", "RESHARE LEAVERS=1 NO_LOOK_AT_REFRESH", "no_slashable_pair"),
    ("slashing", "RESHARE LEAVERS=1 NO_LOOK_AT_RESULT", "no_slashable_pair"),
]

# The same, with every guard in place, where an assumption fails.
LIMITS = [
    ("binding", "K=3 F=2", "one_signature"),
    ("binding", "ROLLBACK MISHAPS=0", "one_signature"),
    ("slashing", "K=2", "no_slashable_pair"),
    ("slashing", "RESHARE LEAVERS=1 MEMBERS_FIRST", "no_slashable_pair"),
]


def cases(rows):
    return pytest.mark.parametrize(
        ("model", "switches", "expected"),
        [
            pytest.param(MODELS / f"{name}.pml", switches, expected, id=f"{name} {switches}")
            for name, switches, expected in rows
        ],
    )


def check_holds(verdict, witnesses):
    print(f"{verdict.states:,} states")
    assert verdict.broken is None
    assert verdict.reached >= set(witnesses.split())


@pytest.mark.model
@cases(QUICK)
def test_every_property_holds_and_is_put_to_the_test(model, switches, expected, tmp_path):
    check_holds(search(model, switches, tmp_path), expected)


@pytest.mark.sweep
@cases(LARGE)
def test_every_property_holds_at_a_larger_size(model, switches, expected, tmp_path):
    check_holds(search(model, switches, tmp_path, is_large=True), expected)


@pytest.mark.model
@cases(GUARDS)
def test_without_a_guard_the_fault_is_found(model, switches, expected, tmp_path):
    assert search(model, f"{switches} ONLY={expected}", tmp_path).broken == expected


@pytest.mark.model
@cases(LIMITS)
def test_beyond_an_assumption_the_fault_is_found(model, switches, expected, tmp_path):
    assert search(model, f"{switches} ONLY={expected}", tmp_path).broken == expected


@pytest.mark.sweep
@pytest.mark.parametrize(
    ("name", "switches"),
    [("retirement", ""), ("succession", "HASTY"), ("binding", ""), ("slashing", "RESHARE")],
)
def test_symmetry_saves_states_and_changes_no_verdict(name, switches, tmp_path):
    model = MODELS / f"{name}.pml"
    reduced = search(model, switches, tmp_path, is_large=True)
    whole = search(model, f"{switches} UNSORTED", tmp_path, is_large=True)
    assert (whole.broken, whole.reached) == (reduced.broken, reduced.reached)
    assert whole.states > reduced.states


@pytest.mark.model
@pytest.mark.parametrize("name", ["retirement", "succession", "binding", "slashing"])
def test_every_guard_property_and_witness_has_a_case_and_is_documented(name):
    text = (MODELS / f"{name}.pml").read_text()

    def words_of(rows):
        return {word for row in rows if row[0] == name for word in " ".join(row[1:]).split()}

    guards = set(re.findall(r"\bNO_[A-Z_]+", text))
    properties = set(re.findall(r"require\((\w+),", text))
    witnesses = set(re.findall(r"witness\((\w+),", text))
    assert all((guards, properties, witnesses))
    assert guards | properties <= words_of(GUARDS)
    assert witnesses <= words_of(QUICK)
    page = (MODELS.parent / "docs" / "models.md").read_text()
    assert guards | properties <= set(re.findall(r"`(\w+)`", page))


@pytest.mark.model
@pytest.mark.parametrize(
    "bound",
    [{"depth": 20}, {"megabytes": 10}, {"compiler_flags": ("-DBITSTATE",)}],
    ids=["depth", "memory", "bitstate"],
)
def test_an_incomplete_search_has_no_verdict(bound, tmp_path):
    with pytest.raises(SearchFailed, match="incomplete"):
        search(MODELS / "binding.pml", "", tmp_path, **bound)


@pytest.mark.model
def test_a_misspelt_switch_is_refused(tmp_path):
    with pytest.raises(SearchFailed, match="does not know RESHAER"):
        search(MODELS / "slashing.pml", "RESHAER", tmp_path)


@pytest.mark.model
def test_without_spin_the_error_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(SearchFailed, match="apt-get install spin"):
        search(MODELS / "binding.pml", "", tmp_path)
