"""Searches the memory of members that linger. Each search first finds what it later must not."""

import asyncio
import gc
import re
import subprocess
import sys
from pathlib import Path
from random import Random
from types import FunctionType, ModuleType

import pytest

import adkg
from adkg import crypto, mpc
from adkg.crypto import InvalidData, Secret
from adkg.schemes.scheme import Request
from adkg.service.claims import API
from adkg.service.simulation import APPROVE_ALL
from adkg.sim import messages
from tests.protocols.dkg.class_group.support import stored_ceremony, stored_homes
from tests.support.memory import Hub, Port
from tests.support.presigned import ECDSA, sample_homes
from tests.support.validators import Services
from tests.support.world import World, carrying, eventually, make_homes, messages_in, virtually

FOREVER = float("inf")
ROOT = Path(__file__).parents[2]

# A party's erasure takes its shares of dealings, its coin keys and its evaluations with it.
KINDS = (
    *(Secret, crypto.Party, crypto.ClassParty, crypto.ClassSecret, crypto.Opening),
    *(crypto.Nonces, crypto.Presigner, crypto.Presignature, crypto.ResponsePart),
)
USES = {
    Secret: Secret.reveal,
    crypto.Party: lambda party: party.randomness(""),
    crypto.ClassParty: lambda party: party.share(b""),
    crypto.ClassSecret: lambda secret: secret.publish("secp256k1", b""),
    crypto.Opening: crypto.Opening.message,
    crypto.Presigner: lambda presigner: presigner.verify_dealing(1, b""),
    crypto.Presignature: lambda presignature: presignature.responders,
}


def kept_by_adkg():
    """All that its modules lead to, such as their caches, short of other packages' code."""

    def is_foreign(each):
        is_code = isinstance(each, type | FunctionType)
        return isinstance(each, ModuleType) or (is_code and not is_ours(each.__module__))

    def is_ours(name):
        return str(name).partition(".")[0] == "adkg"

    found = {}
    pending = [vars(module) for name, module in sys.modules.items() if is_ours(name)]
    while pending:
        new = {id(each): each for each in pending if id(each) not in found and not is_foreign(each)}
        found |= new
        pending = gc.get_referents(*new.values())
    return [each for each in found.values() if gc.is_tracked(each)]


def reachable(roots):
    """The collector tracks neither the extension's objects nor containers of nothing else."""
    found = {}
    pending = gc.get_objects() + roots
    while pending:
        referents = gc.get_referents(*pending)
        found |= {id(each): each for each in referents if type(each) in KINDS}
        pending = [
            each for each in referents if type(each) in (dict, tuple) and not gc.is_tracked(each)
        ]
    return found


def is_live(secret):
    """A kind that has no `erase` is wiped only when it is dropped."""
    try:
        USES.get(type(secret), id)(secret)
    except InvalidData as error:
        return "erased" not in str(error)
    return True


class Search:
    """Of the secrets made since it began. Garbage counts: no collection may do the wiping."""

    def __init__(self):
        self._roots = kept_by_adkg()
        self._earlier = reachable(self._roots)

    def __call__(self, *kinds):
        new = (each for key, each in reachable(self._roots).items() if key not in self._earlier)
        return [each for each in new if type(each) in kinds and is_live(each)]

    def values(self):
        return {secret.reveal() for secret in self(Secret)}


@pytest.fixture
def search():
    """The millions of objects of pytest and of earlier tests are frozen out of its way."""
    gc.disable()
    gc.freeze()
    yield Search()
    gc.unfreeze()
    gc.enable()


@pytest.fixture
def cache_of_a_module(monkeypatch):
    monkeypatch.setattr(crypto, "CACHE", [[]], raising=False)


def test_the_search_finds_a_secret_in_a_container_that_is_older(cache_of_a_module, search):
    assert not search(Secret)
    crypto.CACHE[0].append(Secret.from_bytes(bytes(32)))
    assert search.values() == {bytes(32)}


def seed_of(home):
    card = home.card()
    return home.read_secret(home.seed_path(card), card.encryption_key).reveal()


def share_of(home):
    return home.key().secret_share().reveal()


def keyed_homes(folder, **terms):
    homes = make_homes(folder, 4)
    virtually(World(homes, **terms).complete(1, 2, 3, 4))
    return homes


def have_retired(world, members):
    return all(world.nodes[j].monitor.phase == "retired" for j in members)


def planned(operation, folder):
    """The homes by number, the ceremony, and who runs it. Member 4 never comes."""
    if operation == "keygen":
        homes = make_homes(folder, 4)
        return homes, adkg.plan([home.card() for home in homes.values()]), [1, 2, 3]
    if operation == "class-group":
        return stored_homes(folder), stored_ceremony(), [1, 2, 3]
    homes = keyed_homes(folder)
    record = homes[1].key().record
    if operation == "reshare":  # Old member 3 leaves.
        homes |= {3: make_homes(folder / "new", 5)[5], 5: homes[3]}
    cards = [homes[j].new_card() for j in range(1, 5)]
    return homes, adkg.plan(cards, **{operation: record}), sorted(homes.keys() - {4})


def brought(homes, present):
    seeds = {seed_of(homes[j]) for j in present if j <= 4}
    return seeds | {share_of(homes[j]) for j in present if homes[j].key_names()}


@pytest.mark.parametrize(
    ("operation", "is_resumed"),
    [
        ("refresh", False),
        ("reshare", False),
        pytest.param("keygen", False, marks=pytest.mark.slow),
        pytest.param("refresh", True, marks=pytest.mark.slow),
        pytest.param("reshare", True, marks=pytest.mark.slow),
        pytest.param("class-group", False, marks=pytest.mark.slow),
    ],
)
def test_a_retired_participant_holds_no_seed_and_no_share(tmp_path, search, operation, is_resumed):
    homes, ceremony, present = planned(operation, tmp_path)
    secrets = brought(homes, present)
    world = World(homes, ceremony)

    async def main():
        world.start(1, 2, linger=FOREVER)
        await eventually(lambda: all(world.nodes[j].monitor.phase == "sharing" for j in (1, 2)))
        assert brought(homes, [1, 2]) <= search.values()
        assert search(crypto.Party)
        if is_resumed:
            await world.stop(1)
            assert not brought(homes, [1]) & search.values()
            world.start(1, linger=FOREVER)
        world.start(*present[2:], linger=FOREVER)
        await eventually(lambda: have_retired(world, present))

        new_shares = {share_of(homes[j]) for j in (1, 2, 3)}
        assert not (secrets | new_shares) & search.values()
        assert not search(crypto.Party, crypto.ClassParty, crypto.ClassSecret)
        assert not any(task.done() for task in world.tasks.values())
        await world.stop(*present)

    virtually(main())


@pytest.mark.slow
def test_a_member_without_its_card_keeps_no_old_share_once_it_has_dealt(tmp_path, search):
    homes, ceremony, _ = planned("reshare", tmp_path)
    old_share = share_of(homes[1])
    homes[1].seed_path(homes[1].card()).unlink()
    world = World(homes, ceremony)

    async def main():
        world.start(1)
        await asyncio.sleep(1)
        assert old_share in search.values()
        world.start(2)
        await asyncio.sleep(1)
        assert old_share not in search.values()
        await world.stop(1, 2)

    virtually(main())


@pytest.mark.slow
def test_a_run_that_is_cancelled_before_it_begins_keeps_nothing(tmp_path, search):
    homes, ceremony, _ = planned("refresh", tmp_path)
    world = World(homes, ceremony)

    async def main():
        world.start(1)
        await asyncio.sleep(1)
        assert brought(homes, [1]) <= search.values()
        await world.stop(1)
        assert not brought(homes, [1]) & search.values()

    virtually(main())


def test_a_simulated_report_outlives_its_successors():
    report = adkg.simulate(4)
    share = report.keys[1].export(secret=True)
    adkg.sim.refresh(report)
    adkg.sim.reshare(report, [2, 3, 4, None])
    assert report.keys[1].export(secret=True) == share


async def cancel(tasks):
    assert not any(task.done() for task in tasks)
    for task in tasks:
        task.cancel()
    await asyncio.wait(tasks)


@pytest.mark.parametrize(
    ("curve", "kinds"),
    [
        ("ed25519", [crypto.Nonces]),
        pytest.param("bls12-381", [], marks=pytest.mark.slow),
        pytest.param(ECDSA, [crypto.Presignature], marks=pytest.mark.slow),
    ],
)
def test_a_signer_that_only_lingers_holds_no_share(tmp_path, search, caplog, curve, kinds):
    caplog.set_level("INFO")
    if curve == ECDSA:
        homes = sample_homes(curve, tmp_path / "homes")
    else:
        homes = keyed_homes(tmp_path, curve=curve)
    key = homes[1].key()
    shares = {share_of(homes[j]) for j in (1, 2, 3)}
    is_last_round = carrying(messages.Partial | messages.Request | messages.Row)
    seen = []

    def look(packet):
        if not seen and is_last_round(packet):
            seen.append(bool(shares & search.values()))
            seen.extend(bool(search(kind)) for kind in kinds)
        return False

    async def main():
        hub = Hub(look)
        ports = {j: Port(hub, j) for j in homes}
        calls = [  # The second call of member 1 joins its first.
            asyncio.create_task(adkg.sign(homes[j], b"hello", transport=ports[j], linger=FOREVER))
            for j in (1, 1, 2, 3)
        ]
        await eventually(lambda: caplog.text.count("Signed.") == 3)
        assert seen
        assert all(seen)
        assert not shares & search.values()
        assert not search(*set(KINDS) - {Secret})
        await cancel(calls)

    virtually(main())
    assert key.secret_share().reveal() in shares


@pytest.mark.slow
def test_presigning_that_is_cancelled_keeps_nothing(tmp_path, search):
    homes = sample_homes(ECDSA, tmp_path / "homes")
    shares = {share_of(homes[j]) for j in (1, 2, 3)}
    kinds = crypto.Presigner, crypto.Presignature, crypto.ResponsePart

    def is_response(packet):
        return any(
            isinstance(message, messages.Echo) and message.inner_topic == messages.RESPONSES
            for message in messages_in(packet)
        )

    async def main():
        hub = Hub(is_response)
        calls = [
            asyncio.create_task(adkg.presign(homes[j], 1, transport=Port(hub, j)))
            for j in (1, 2, 3)
        ]
        await hub.stopped.wait()
        assert shares <= search.values()
        assert all(map(search, kinds))
        await cancel(calls)
        assert not shares & search.values()
        assert not search(*kinds, crypto.ClassSecret)

    virtually(main())


@pytest.mark.slow
def test_a_computation_that_has_ended_holds_no_seed_and_no_dealing(tmp_path, search):
    homes = make_homes(tmp_path, 4)
    ceremony = adkg.plan([home.card() for home in homes.values()])
    seeds = brought(homes, homes)
    kinds = crypto.Party, crypto.Opening

    async def program(session):
        x = await session.sample(1)
        await session.open(await session.multiply(x, x))
        if session.me == 1:
            assert seeds <= search.values()
            assert all(map(search, kinds))

    async def main():
        hub = Hub()
        await asyncio.gather(
            *(mpc.run(homes[j], ceremony, program, transport=Port(hub, j)) for j in homes)
        )
        assert not seeds & search.values()
        assert not search(*kinds)

    virtually(main())


PARTICIPANTS = """
import asyncio, sys, adkg
from adkg.node.ceremony import Participant
from tests.support.memory import Hub, Port
from tests.support.world import eventually

async def main(file, *homes):
    hub = Hub()
    nodes = []
    tasks = []
    for group, phase in ((homes[:2], "sharing"), (homes[2:], "retired")):
        for home in group:
            node = Participant(adkg.Home(home), adkg.Ceremony.load(file))
            nodes.append(node)
            tasks.append(asyncio.create_task(node.run(transport=Port(hub, node.ledger.me))))
        await eventually(lambda: all(node.monitor.phase == phase for node in nodes))
        print(phase, flush=True)
        input()

asyncio.run(main(*sys.argv[1:]))
"""


def in_memory(pid, secrets):
    """Those that are anywhere in what the process can write, but its main stack."""
    found = set()
    regions = Path(f"/proc/{pid}/maps").read_text()
    with Path(f"/proc/{pid}/mem").open("rb", buffering=0) as memory:
        for start, end, rest in re.findall(r"^(\w+)-(\w+) rw(.*)", regions, re.MULTILINE):
            if not rest.endswith("[stack]"):
                memory.seek(int(start, 16))
                data = memory.read(int(end, 16) - int(start, 16))
                # An allocator overwrites the start of what is freed, so half a secret counts.
                found |= {secret for secret in secrets if secret[16:] in data}
    return found


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
@pytest.mark.parametrize("operation", ["refresh", "reshare"])
def test_no_copy_is_left_in_the_memory_of_a_lingering_process(tmp_path, operation):
    homes, ceremony, present = planned(operation, tmp_path)
    secrets = brought(homes, present)
    ceremony.save(tmp_path / "ceremony.toml")
    command = [sys.executable, "-c", PARTICIPANTS, tmp_path / "ceremony.toml"]
    command += [homes[j].path for j in present]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=ROOT, text=True, **pipes) as child:
        try:
            assert child.stdout.readline() == "sharing\n"
            assert in_memory(child.pid, secrets) == brought(homes, [1, 2])
            print(file=child.stdin, flush=True)
            assert child.stdout.readline() == "retired\n"
            new_shares = {share_of(homes[j]) for j in (1, 2, 3)}
            assert not in_memory(child.pid, secrets | new_shares)
        finally:
            child.kill()


@pytest.mark.slow
def test_a_service_wipes_the_share_of_an_epoch_that_has_ended(tmp_path, search):
    homes = keyed_homes(tmp_path, curve="ed25519")
    old_shares = {share_of(home) for home in homes.values()}

    async def main():
        async with Services(Random(0), homes) as services:
            services.policies = dict.fromkeys(homes.values(), APPROVE_ALL)
            await services.start(*homes.values())
            desk = services.desks[homes[1]]
            claim = desk.ask(API, *desk.find(None), None, Request.of(b"m"))
            assert (await desk.outcome_of(claim)).signature
            cards = [home.new_card() for home in homes.values()]
            await World(homes, adkg.plan(cards, refresh=homes[1].record())).complete(*homes)
            assert old_shares <= search.values()

            await services.follow_homes()
            new_shares = {share_of(home) for home in homes.values()}
            assert search.values() & (old_shares | new_shares) == new_shares
        assert not new_shares & search.values()

    virtually(main())
