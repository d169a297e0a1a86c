"""Deposits from the ceremony, and exits, as ethstaker-deposit judges them."""

import asyncio
import json

import pytest

import adkg
from adkg import AdkgError, eth
from adkg.home import deposits
from adkg.protocols.signing import bls_set
from tests.support import commands
from tests.support.commands import refusal
from tests.support.validators import FLAGS, OWNER, STAKING
from tests.support.world import World, carrying, make_homes, virtually


def ethstaker(module):
    return pytest.importorskip(f"ethstaker_deposit.{module}")


def accepts(entries, network):
    chain = ethstaker("settings").get_chain_setting(network)
    return all(ethstaker("utils.validation").validate_deposit(entry, chain) for entry in entries)


@pytest.mark.slow
@pytest.mark.parametrize(
    "terms",
    [
        {"validators": 2, "network": "hoodi"},
        {"validators": 1, "network": "mainnet", "compounding": True, "amount": "2048"},
        {"validators": 1, "network": "sepolia", "amount": "1.5"},
    ],
    ids=lambda terms: terms["network"],
)
def test_ethstaker_accepts_the_deposits(tmp_path, terms):
    homes = make_homes(tmp_path, 4)
    virtually(World(homes, **STAKING | terms).complete(*homes))
    file = tmp_path / "deposit_data.json"
    assert OWNER in commands.adkg("eth", "deposits", "--home", homes[2].path, "-o", file).stderr
    entries = json.loads(file.read_text())
    assert all(eth.deposits(home) == entries for home in homes.values())
    assert [entry["pubkey"] for entry in entries] == [
        k.hex() for k in homes[1].record().public_keys
    ]
    prefix = "02" if "compounding" in terms else "01"
    assert entries[0]["withdrawal_credentials"] == prefix + "00" * 11 + OWNER[2:].lower()
    assert entries[0]["amount"] == float(terms.get("amount", 32)) * 10**9
    assert accepts(entries, terms["network"])
    assert not accepts([entries[0] | {"amount": 2 * 10**9}], terms["network"])
    assert eth.deposits(homes[1], key=f"default/{len(entries)}") == entries[-1:]


def test_an_absent_member_is_named_until_it_has_come_and_then_has_the_deposits_too(tmp_path):
    homes = make_homes(tmp_path, 4)
    world = World(homes, validators=3, **STAKING)
    virtually(world.complete(1, 2, 3))
    command = ("eth", "deposits", "--home", homes[1].path, "-o", "-")
    assert "member 4 (node-4)" in refusal(*command, status=1)
    forced = json.loads(commands.adkg(*command, "--force").stdout)
    virtually(world.complete(1, 2, 4))  # Those are too few to sign them anew.
    assert eth.deposits(homes[1]) == eth.deposits(homes[4], force=True) == forced


@pytest.mark.parametrize("lie", ["_partial", "offer"])
def test_a_liar_is_blamed_and_the_deposits_are_right(tmp_path, monkeypatch, caplog, lie):
    honest = bls_set.SetSigning._partial

    def wrong_for_the_last_key(self, shares, b):
        return honest(self, shares, 0 if self._node.me == 1 else b)

    async def false_offer(self, shares, sign=bls_set.SetSigning.sign):
        if self._node.me == 1:
            values = b"".join(honest(self, shares, b) for b in range(3))
            self._node.send_all(bls_set.SetSignatures(values))
            self._node.emit(bls_set.Holds(1))
            await self._node.signal().until(lambda: False)
        await sign(self, shares)

    patch = ("_partial", wrong_for_the_last_key) if lie == "_partial" else ("sign", false_offer)
    monkeypatch.setattr(bls_set.SetSigning, *patch)
    monkeypatch.setattr(bls_set, "_AT_ONCE", 2)
    homes = make_homes(tmp_path, 4)
    virtually(World(homes, validators=3, **STAKING).complete(*homes))
    blamed = {r.message.partition(" is faulty")[0] for r in caplog.records if "faulty" in r.message}
    assert blamed == {"member 1 (node-1)"}
    assert all(len(eth.deposits(homes[j])) == 3 for j in (2, 3, 4))


def test_a_run_that_is_cut_off_before_the_deposits_signs_them_when_it_runs_again(tmp_path):
    homes = make_homes(tmp_path, 4)
    world = World(homes, validators=2, **STAKING)
    route = world.route
    is_partials = carrying(bls_set.SetPartials)

    async def cut_off():
        world.route = lambda *sent: None if is_partials(sent[2]) else route(*sent)
        world.start(*homes)
        await asyncio.sleep(300)
        assert all(node.ledger.is_erased for node in world.nodes.values())
        assert not any(task.done() for task in world.tasks.values())
        await world.stop(*homes)
        world.route = route

    virtually(cut_off())
    with pytest.raises(AdkgError, match="adkg run"):
        eth.deposits(homes[1])
    virtually(world.complete(*homes))
    assert len(eth.deposits(homes[1])) == 2


def test_damaged_deposits_are_never_written_out_or_offered_and_come_back(tmp_path, caplog):
    homes = make_homes(tmp_path, 4)
    world = World(homes, validators=2, **STAKING)
    virtually(world.complete(*homes))
    folder, first = homes[1].key_folder("default"), homes[1].record()
    good = deposits.read(folder, first)
    swapped = good.signature(2) + good.signature(1)
    deposits.write(folder, first, good._replace(signatures=swapped))
    with pytest.raises(AdkgError, match="does not verify"):
        eth.deposits(homes[1])
    path = deposits.path_in(folder)
    path.write_text(path.read_text().replace(swapped.hex(), swapped[::-1].hex()))
    with pytest.raises(AdkgError, match="missing or damaged"):
        eth.deposits(homes[1])

    async def again():
        world.start(2, stay=True)
        await world.complete(1)
        await world.finish(2)

    virtually(again())
    assert eth.deposits(homes[1]) == eth.deposits(homes[2])
    assert "faulty" not in caplog.text


def test_a_new_committee_has_the_same_deposits(tmp_path):
    homes = make_homes(tmp_path, 8)
    old = {j: homes[j] for j in range(1, 5)}
    virtually(World(old, validators=2, **STAKING).complete(*old))
    reshare = adkg.plan([homes[j].card() for j in range(5, 9)], reshare=homes[1].record())
    world = World({(j + 3) % 8 + 1: home for j, home in homes.items()}, reshare)

    async def hand_over():
        world.start(*homes)
        await asyncio.gather(*world.tasks.values())

    before = eth.deposits(homes[1])
    virtually(hand_over())
    assert eth.deposits(homes[8]) == before


@pytest.mark.slow
def test_local_makes_validators_and_k_operators_sign_an_exit(tmp_path):
    made = commands.adkg(
        "local", "--validators", 2, *FLAGS, "--out", tmp_path, "--fault", "silent:4"
    )
    assert "Deposit no real ether" in made.stderr
    homes = {j: adkg.Home(tmp_path / f"node-{j}") for j in (1, 2, 3)}
    assert accepts(eth.deposits(homes[3], force=True), "hoodi")

    async def sign():
        terms = {"key": "default/2", "validator_index": 7, "epoch": 300, "linger": 0.2}
        return await asyncio.gather(*(eth.exit(home, **terms) for home in homes.values()))

    signed, *others = asyncio.run(sign())
    assert others == [signed, signed]
    assert signed["message"] == {"epoch": "300", "validator_index": "7"}
    check = ethstaker("utils.validation").validate_signed_exit
    public_key = homes[1].record().public_keys[1].hex()
    chain = ethstaker("settings").get_chain_setting("hoodi")
    assert check("7", "300", signed["signature"], public_key, chain)
    assert not check("8", "300", signed["signature"], public_key, chain)
    exit = ("eth", "exit", "--home", homes[1].path, "--epoch", 1, "--validator-index")
    assert "default/1 to default/2" in refusal(*exit, 1)
    assert "--validator-index -1" in refusal(*exit, -1, "--key", "default/1")
