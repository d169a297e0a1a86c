"""A beacon's key signs its due rounds, and does nothing else, by every route."""

import asyncio
from io import BytesIO

import pytest

import adkg
from adkg import DrandRound, UsageError
from adkg.schemes import encryption
from adkg.schemes.uses import require_no_use, require_signable
from tests.support import commands
from tests.support.beacons import HOURLY, simulated_beacon
from tests.support.keys import CURVES, made
from tests.support.memory import Hub, Port

FUTURE = 10**6
REFUSED = [
    pytest.param(DrandRound(FUTURE), "is not due until 2137-", id="future"),
    pytest.param(DrandRound(2**64 - 1), "is not due until Unix time", id="last"),
    pytest.param(DrandRound(0), "no round 0", id="zero"),
    pytest.param(bytes(DrandRound(1)), "signs only its rounds", id="bare bytes"),
]


@pytest.fixture(scope="module")
def homes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("beacon")
    simulated_beacon(folder)
    return {j: adkg.Home(folder / f"node-{j}") for j in (1, 2, 3)}


def alone(call, home, *arguments, **options):
    """Run one member's call. If it is not refused, it waits for the others and times out."""
    running = call(home, *arguments, transport=Port(Hub(), 1), **options)
    return asyncio.run(asyncio.wait_for(running, 10))


def sign_together(homes, message):
    async def main():
        hub = Hub()
        calls = (adkg.sign(homes[j], message, transport=Port(hub, j), linger=0.1) for j in homes)
        return await asyncio.wait_for(asyncio.gather(*calls), 60)

    return asyncio.run(main())[0].value


def test_a_round_is_signable_from_the_instant_that_it_is_due(homes):
    record = homes[1].record()
    for number, so_far in ((1, "has not begun"), (5, "the latest is round 4")):
        due = HOURLY.due_at(number)
        require_signable(record, "bls", DrandRound(number), due)
        with pytest.raises(UsageError, match=f"in 1 s .* {so_far}"):
            require_signable(record, "bls", DrandRound(number), due - 0.001)


def test_due_rounds_are_signed_by_partials_and_in_a_session(homes):
    record = homes[1].record()
    partials = [adkg.partial_sign(home.key(), DrandRound(7)) for home in homes.values()]
    signature = adkg.combine(record, partials, DrandRound(7)).value
    adkg.verify_signature(record.curve, record.public_key, signature, bytes(DrandRound(7)))
    assert sign_together(homes, DrandRound(7)) == signature
    printed = commands.adkg("partial", "--home", homes[1].path, "--drand-round", 7).stdout
    assert printed == partials[0].to_json()


@pytest.mark.parametrize(("message", "cause"), REFUSED)
def test_python_signs_only_due_rounds(homes, message, cause):
    with pytest.raises(UsageError, match=cause):
        adkg.partial_sign(homes[1].key(), message)
    with pytest.raises(UsageError, match=cause):
        alone(adkg.sign, homes[1], message)


@pytest.mark.parametrize("command", ["partial", "sign"])
@pytest.mark.parametrize(("message", "cause"), REFUSED)
def test_commands_sign_only_due_rounds(homes, command, message, cause):
    if isinstance(message, DrandRound):
        words = "--drand-round", message.number
    else:
        words = "--message-hex", message.hex()
    assert cause in commands.refusal(command, "--home", homes[1].path, *words)


def test_a_due_number_does_not_vouch_for_other_bytes(homes):
    message = DrandRound(FUTURE)
    message._number = 1
    with pytest.raises(UsageError, match="signs only its rounds"):
        adkg.partial_sign(homes[1].key(), message)


@pytest.mark.parametrize(
    "route",
    [
        lambda home: alone(adkg.sign, home, DrandRound(1), scheme="bbs"),
        lambda home: alone(adkg.sign_bbs, home, [DrandRound(1)]),
        lambda home: alone(adkg.presign, home),
        lambda home: adkg.partial_coin(home.key(), DrandRound(1)),
        lambda home: adkg.encrypt(home.record(), BytesIO(b"text"), BytesIO()),
        lambda home: adkg.partial_decrypt(home.key(), BytesIO()),
        lambda home: encryption.contribute(home.key(), None, None),
    ],
)
def test_python_does_nothing_else_with_a_beacon(homes, route):
    with pytest.raises(UsageError, match="this key is a beacon"):
        route(homes[1])


def test_commands_do_nothing_else_with_a_beacon(homes, tmp_path):
    home = "--home", homes[1].path
    record = homes[1].record().place
    for words in (
        ("sign", *home, "--drand-round", 1, "--scheme", "bbs"),
        ("bbs", "sign", *home, "message"),
        ("presign", *home),
        ("partial-coin", *home, "--label", "label"),
        ("partial-decrypt", *home, record),
        ("encrypt", record, record, "-o", tmp_path / "encrypted"),
    ):
        assert "this key is a beacon" in commands.refusal(*words)
    assert list(tmp_path.iterdir()) == []


def test_a_share_can_still_be_exported(homes):
    assert "share" in commands.adkg_json("export", "--home", homes[1].path, "--secret")


def test_a_key_with_no_use_signs_any_round_as_its_bytes():
    record, keys = made("bls12-381-g2")
    require_no_use(record, "presign")
    for message in (DrandRound(0), DrandRound(FUTURE)):
        assert adkg.partial_sign(keys[0], message) == adkg.partial_sign(keys[0], bytes(message))


@pytest.mark.parametrize("curve", CURVES)
def test_every_curve_takes_a_round_as_a_message(curve):
    record, _ = made(curve)
    errors = []
    for message in (DrandRound(1), bytes(DrandRound(1))):
        with pytest.raises(adkg.AdkgError) as raised:
            adkg.verify_signature(curve, record.public_key, bytes(64), message)
        errors.append(str(raised.value))
    assert errors[0] == errors[1]
