"""Planning a ceremony: from the members' cards and the planner's choices to its terms."""

import os
from collections.abc import Sequence
from typing import cast

from adkg.ceremony.beacon import Beacon
from adkg.ceremony.card import Card
from adkg.ceremony.ceremony import Ceremony, check_capacity
from adkg.ceremony.count import resolve_count
from adkg.ceremony.files import StrPath
from adkg.ceremony.members import absent_card, members_of, refuse_duplicates
from adkg.ceremony.method import (
    CLASS_GROUP,
    PEDERSEN,
    ClassRoster,
    resolve_dispersal,
    resolve_method,
)
from adkg.ceremony.record import Record
from adkg.ceremony.sizes import CEREMONY_ID_SIZE
from adkg.ceremony.terms import Terms, Transition, clean_key_name
from adkg.ceremony.use import (
    Use,
    check_key_for,
    count_of_validators,
    least_threshold,
    plan_validators,
)
from adkg.ceremony.validators import Amount, Staking, Validators
from adkg.errors import AdkgError, Option, UsageError
from adkg.protocols.runtime.committee import (
    INTEGERS,
    LAZY,
    REFRESH,
    RESHARE,
    resolve_coin,
    resolve_curve,
    resolve_domain,
    resolve_thresholds,
)

__all__ = ["Ceremony", "plan"]

_MAX_NAMES_IN_MESSAGE = 12


def plan(
    cards: Sequence[Card | StrPath],
    *,
    t: int | None = None,
    k: int | None = None,
    curve: str | None = None,
    key: str | None = None,
    domain: str | None = None,
    coin: str = LAZY,
    method: str = PEDERSEN,
    refresh: Record | StrPath | None = None,
    reshare: Record | StrPath | None = None,
    sole_successor: bool = False,
    dispersal: bool | None = None,
    count: int | None = None,
    beacon: int | None = None,
    genesis_time: int | None = None,
    validators: int | None = None,
    network: str | None = None,
    withdrawal_address: str | None = None,
    amount: Amount | None = None,
    compounding: bool = False,
    fee_recipient: str | None = None,
) -> Ceremony:
    """A new ceremony among these cards, or card files. Members are numbered in the order given.

    With the record of a key to `refresh` or `reshare`, that supplies the curve, name and domain. A
    card that the record has used already makes its member absent. In a refresh the members keep
    their numbers, and those without a card, or absent from the record, are absent too. A reshare
    with a `sole_successor` takes so many old members that no other such reshare can finish.

    With the experimental `method` "class-group", a card without such a key makes its member absent.

    `dispersal` saves bytes, and is on by default from 16 members. Earlier releases cannot run such
    a ceremony, or read its record.

    A `count` above 1 makes a set of so many keys, which is refreshed and reshared as a whole.

    With `beacon`, the key signs only a round every so many seconds, from the Unix time
    `genesis_time`, which is by default now. It is on bls12-381-g2, and k is at least, and by
    default, (n + t) // 2 + 1. A refresh or a reshare keeps all of that.

    `validators` makes a set of so many Ethereum validators, on bls12-381 and with the same k. They
    need a `network` and a `withdrawal_address`, which is by default the `fee_recipient` too. The
    `amount` is in ether, by default 32. Each of their reshares has a sole successor.
    """
    previous = _previous_record(refresh, reshare)
    is_refresh = refresh is not None
    if sole_successor and reshare is None:
        raise UsageError(
            Option("sole_successor"), " is only for a ", Option("reshare"), ". Drop it."
        )

    # The settings come first, so that a mistake in them is found before any card is read.
    staking = Staking(
        network=network,
        withdrawal_address=withdrawal_address,
        amount=amount,
        compounding=compounding,
        fee_recipient=fee_recipient,
    )
    use = _one_use(
        _choose_beacon(beacon, genesis_time, previous),
        _choose_validators(validators, staking, previous),
    )
    if validators is not None:
        count = count_of_validators(validators, count)
    curve = _choose_curve(curve, previous, use.CURVE if use else "ristretto255")
    if domain is None:
        domain = previous.domain if previous else INTEGERS
    domain = resolve_domain(domain, curve)
    if previous and is_refresh:
        _check_refresh_keeps(previous, faults=t, threshold=k, domain=domain)
        t = previous.faults
        k = previous.threshold
    elif use and k is None:
        t, _ = resolve_thresholds(len(cards), t, None)
        k = least_threshold(len(cards), t)
    else:
        t, k = resolve_thresholds(len(cards), t, k)
    method = resolve_method(method, curve, len(cards))
    is_class_group = method == CLASS_GROUP
    if is_class_group and previous:
        raise UsageError(
            Option("method"),
            f" {CLASS_GROUP} only makes new keys. Drop it: any key can be refreshed or reshared "
            "without.",
        )
    if previous is None:
        count = 1 if count is None else count
        option = "count" if validators is None else "validators"
        count = resolve_count(
            count, n=len(cards), t=t, k=k, curve=curve, method=method, option=option
        )
    elif count in (None, previous.count):
        count = previous.count
    else:
        raise _cannot_change(previous, "count", count, "Drop it: a set stays whole.")
    if use:
        check_key_for(use, n=len(cards), t=t, k=k, curve=curve, count=count)

    loaded, places = _load_cards(cards)
    if is_class_group:
        loaded = _with_class_keys(loaded, places, curve=curve, t=t)
    else:
        loaded = [card.without_class_key() for card in loaded]
    if previous:
        loaded = _without_spent_cards(loaded, previous)
    _refuse_shared_addresses(loaded, places)

    transition = None
    if previous:
        if is_refresh:
            loaded = _in_previous_order(loaded, places, previous)
        transition = Transition(
            operation=REFRESH if is_refresh else RESHARE,
            epoch=previous.epoch + 1,
            previous=previous.digest(),
            absent=_absent_members(loaded, t),
            sole_successor=bool(sole_successor or (previous.validators and not is_refresh)),
        )

    if key is None:
        key = previous.terms.key if previous else "default"
    terms = Terms(
        id=os.urandom(CEREMONY_ID_SIZE),
        curve=curve,
        faults=t,
        threshold=k,
        key=clean_key_name(key),
        members=members_of(loaded),
        test=previous.test if previous else False,
        domain=domain,
        coin=resolve_coin(coin),
        transition=transition,
        class_roster=ClassRoster.of(loaded) if is_class_group else None,
        dispersal=resolve_dispersal(dispersal, method, len(loaded)),
        count=count,
        use=use,
    )
    check_capacity(terms, previous)
    return Ceremony(terms, loaded, previous=previous)


def _previous_record(
    refresh: Record | StrPath | None, reshare: Record | StrPath | None
) -> Record | None:
    """The verified record of the key to continue, if there is one."""
    if refresh is not None and reshare is not None:
        raise UsageError(
            Option("refresh"), " and ", Option("reshare"), " contradict each other. Drop one."
        )
    source = reshare if refresh is None else refresh
    if source is None:
        return None
    try:
        record = source if isinstance(source, Record) else Record.load(source)
        record.verify()
    except AdkgError as error:  # An invalid record is a wrong argument here.
        raise UsageError(*error.parts) from None
    if record.count > 1 and not record.is_set:
        raise UsageError(
            f"{record.place}: it has only key {record.number} of a set of {record.count}, whose "
            "keys change epoch together. Give the whole set's record, from "
            f"`adkg export --format record --key {record.terms.key}`."
        )
    return record


def _one_use(beacon: Beacon | None, validators: Validators | None) -> Use | None:
    if beacon and validators:
        raise UsageError(
            "a key has one use. Drop ", Option("beacon"), " or ", Option("validators"), "."
        )
    return beacon or validators


def _choose_validators(
    count: int | None, staking: Staking, previous: Record | None
) -> Validators | None:
    """A key that had no use may have signed another deposit, so it cannot become a validator."""
    if previous is None:
        return plan_validators(count, staking)
    kept = previous.validators
    asked = {name: v for name, v in staking.items() if v is not None and v is not False}
    for name, value in asked.items():
        if not kept or Validators.planned(kept.staking() | cast(Staking, {name: value})) != kept:
            raise _keeps_its_use(name, previous)
    if count is not None and not (kept and count == previous.count):
        raise _keeps_its_use("validators", previous)
    return kept


def _keeps_its_use(option: str, previous: Record) -> UsageError:
    state = "has other terms" if previous.validators else "is not a validator"
    return UsageError(
        Option(option),
        f": the key of {previous.place} {state}, and that never changes. Drop it, or make a new "
        "key.",
    )


def _choose_beacon(
    period: int | None, genesis_time: int | None, previous: Record | None
) -> Beacon | None:
    if previous:
        _check_keeps_beacon(previous, period, genesis_time)
        return previous.beacon
    if period is not None:
        return Beacon.planned(period, genesis_time)
    if genesis_time is not None:
        raise UsageError(
            Option("genesis_time"), " is only for a ", Option("beacon"), ". Add that, or drop it."
        )
    return None


def _check_keeps_beacon(previous: Record, period: int | None, genesis_time: int | None) -> None:
    """A key that had no use may have signed any round already, so it cannot become a beacon."""
    kept = previous.beacon
    if kept is None:
        state = "is not a beacon"
    else:
        state = f"has a round every {kept.period} s from Unix time {kept.genesis_time}"
    for option, asked, held in (
        ("beacon", period, kept.period if kept else None),
        ("genesis_time", genesis_time, kept.genesis_time if kept else None),
    ):
        if asked not in (None, held):
            raise UsageError(
                Option(option),
                f" {asked!r:.40}: the key of {previous.place} {state}, and that never changes. "
                "Drop it, or make a new key.",
            )


def _choose_curve(asked: str | None, previous: Record | None, usual: str) -> str:
    if previous is None:
        return resolve_curve(usual if asked is None else asked)
    curve = resolve_curve(asked) if asked else asked
    if curve not in (None, previous.curve):
        raise _cannot_change(previous, "curve", curve, "Make a new key.")
    return previous.curve


def _check_refresh_keeps(previous: Record, **asked: object) -> None:
    for field, value in asked.items():
        if value not in (None, getattr(previous, field)):
            remedy = "A refresh cannot change it: use ", Option("reshare"), "."
            raise _cannot_change(previous, field, value, *remedy)


def _cannot_change(previous: Record, field: str, asked: object, *remedy: str) -> UsageError:
    return UsageError(
        Option(field),
        f" {asked}: the key of {previous.place} has {field} = {getattr(previous, field)}. ",
        *remedy,
    )


def _load_cards(given: Sequence[Card | StrPath]) -> tuple[list[Card], list[str]]:
    """The cards, and what messages call each."""
    cards = []
    places = []
    for position, item in enumerate(given, 1):
        if isinstance(item, Card):
            cards.append(item)
            places.append(f"card {position}")
        else:
            cards.append(Card.load(item))
            places.append(str(item))
    refuse_duplicates(members_of(cards), places)
    return cards, places


def _with_class_keys(cards: list[Card], places: list[str], *, curve: str, t: int) -> list[Card]:
    """A member whose card has no class-group key for this curve becomes absent."""
    lacking = [card.name for card in cards if card.class_group != curve]
    if len(lacking) > t:
        names = ", ".join(lacking[:_MAX_NAMES_IN_MESSAGE])
        raise UsageError(
            f"{len(lacking)} cards have no class-group key for {curve} ({names}), and at most "
            f"t = {t} members may be absent. Ask them to run `adkg card --class-group {curve}`, "
            "or drop ",
            Option("method"),
            ".",
        )
    for card, place in zip(cards, places, strict=True):
        if card.class_group == curve:
            card.verify_class_key(place)
    return [card if card.class_group == curve else absent_card(card) for card in cards]


def _without_spent_cards(cards: list[Card], previous: Record) -> list[Card]:
    """A member whose card went into the previous epoch becomes absent."""
    spent = {member.encryption_key for member in previous.terms.members}
    return [absent_card(card) if card.encryption_key in spent else card for card in cards]


def _in_previous_order(cards: list[Card], places: list[str], previous: Record) -> list[Card]:
    """One card for each member of the record. Those who gave none, or hold no share, are absent."""
    by_identity = {member.identity_key: absent_card(member) for member in previous.terms.members}
    shareholders = previous.terms.committee().participants.values()
    for card, place in zip(cards, places, strict=True):
        if card.identity_key not in by_identity:
            raise UsageError(
                f"{place}: {card.name} is not a member in {previous.place}, and a refresh cannot "
                "change the members. Use ",
                Option("reshare"),
                ".",
            )
        if card.identity_key in shareholders:
            by_identity[card.identity_key] = card
    ordered = list(by_identity.values())
    refuse_duplicates(members_of(ordered))
    return ordered


def _absent_members(cards: list[Card], t: int) -> tuple[int, ...]:
    absent = tuple(j for j, card in enumerate(cards, 1) if not card.address)
    if len(absent) > t:
        names = ", ".join(cards[j - 1].name for j in absent[:_MAX_NAMES_IN_MESSAGE])
        raise UsageError(
            f"{len(absent)} members would be absent ({names}), and at most t = {t} may be. Each "
            "needs a fresh card: ask them to run `adkg card`. One who was absent last time has no "
            "share to refresh, and needs a ",
            Option("reshare"),
            ".",
        )
    return absent


def _refuse_shared_addresses(cards: list[Card], places: list[str]) -> None:
    seen_at: dict[str, str] = {}
    for card, place in zip(cards, places, strict=True):
        if card.address in seen_at:
            raise UsageError(
                f"{seen_at[card.address]} and {place} ({card.name}) have the same address, "
                f"{card.address}. Ask one of them for a new card, made with "
                "`adkg card --address HOST:PORT`."
            )
        if card.address:  # An absent member has none.
            seen_at[card.address] = place
