"""A beacon's rounds on virtual time, drand's routes in this process, and then real services."""

import asyncio
import json
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import AsyncExitStack, asynccontextmanager, closing
from functools import cache
from hashlib import sha256
from pathlib import Path

import aiohttp
import pytest

import adkg
from adkg.ceremony.beacon import Beacon, DrandRound
from adkg.service import beacon, drand, http
from adkg.service.beacon import Chain, open_rounds
from adkg.service.drand import Drand
from adkg.service.notes import Known, Propose
from adkg.service.proposal import Proposal, name_of
from adkg.service.simulation import APPROVE_ALL, Cluster
from adkg.sim.clock import run_virtually
from tests.support import loopback
from tests.support.beacons import HOURLY, chain_of, simulated_beacon
from tests.support.commands import COMMAND, adkg_json, environment, finish, refusal, wait_for
from tests.support.commands import adkg as command_line
from tests.support.services import ASK, REFUSE, Committee, decisions, fetch, pending, rule

TERMS = Beacon(period=3, genesis_time=1_700_000_000, seed=bytes(range(32)))
MEMBERS = (1, 2, 3, 4)
FORMATS = Path(__file__).parents[1] / "formats"


@cache
def simulated():
    return simulated_beacon(beacon=TERMS)


@cache
def hourly_record():
    return simulated_beacon().record


@cache
def verify(public_key, round, signature):
    if sys.version_info >= (3, 13):  # drand-verify has no wheel there.
        adkg.verify_signature("bls12-381-g2", public_key, signature, DrandRound(round))
    else:
        import drand_verify

        drand_verify.verify_bls_unchained_g1_rfc9380(round, signature.hex(), public_key.hex())


def stored(chain):
    """The numbers of its rounds, each of which is verified."""
    rows = chain._rounds.read("SELECT round, signature FROM rounds ORDER BY round")
    for round, signature in rows:
        verify(chain.public_key, round, signature)
        assert chain.signature(round) == signature
    return [round for round, _ in rows]


def up_to(last):
    return list(range(1, last + 1))


class Beacons:
    """Simulated desks, each with a chain as `adkg serve` gives it one."""

    def __init__(self, policies=None, ahead=None):
        texts = dict.fromkeys(MEMBERS, "") | (policies or {})
        self.cluster = Cluster(simulated(), texts, {}, 0)
        self.ahead = dict.fromkeys(MEMBERS, 0) | (ahead or {})
        self.rounds = {j: open_rounds(None) for j in MEMBERS}
        self.chains = {}
        self.tasks = {}
        self.set_time(TERMS.genesis_time - 1)

    async def __aenter__(self):
        for j in MEMBERS:
            await self.start(j)
        return self

    async def __aexit__(self, *_):
        for j in list(self.tasks):
            await self.kill(j)
        await self.cluster.close()
        for rounds in self.rounds.values():
            await rounds.close()

    def set_time(self, now):
        self.cluster._began = now - asyncio.get_running_loop().time()

    async def start(self, j):
        await self.cluster.start(j)
        desk = self.cluster.desks[j]
        desk.clock = lambda: self.cluster.clock() + self.ahead[j]
        chain = self.chains[j] = Chain(desk, desk.find(None)[0], self.rounds[j])
        desk.recall = lambda proposal: proposal.round and chain.signature(proposal.round)
        self.tasks[j] = asyncio.create_task(chain.run())

    async def kill(self, j):
        await self.stop_chain(j)
        await self.cluster.kill(j)

    async def stop_chain(self, j):
        task = self.tasks.pop(j)
        assert task.cancel()
        await asyncio.wait([task])

    async def until(self, round, seconds=0.5):
        """So many seconds after that round is due by the right time."""
        await asyncio.sleep(TERMS.due_at(round) + seconds - self.cluster.clock())

    def tell(self, sender, recipient, note):
        self.cluster.desks[sender].circles["default"].tell(recipient, note)


def virtual(**options):
    """Makes a test of a scenario."""

    def decorate(scenario):
        async def main():
            async with Beacons(**options) as beacons:
                await scenario(beacons)

        return lambda: run_virtually(main())

    return decorate


def proposal(**content):
    return Proposal(public_key=simulated().record.public_key, scheme="bls", **content).encode()


def reasons(beacons, j, decision):
    query = "SELECT reason FROM entries WHERE decision = ?"
    return [row[0] for row in beacons.cluster.audits[j].database.read(query, decision)]


# The rounds.


@virtual()
async def test_each_round_comes_when_it_is_due_with_no_rule_and_no_proposal(beacons):
    for round in (1, 2, 3):
        await beacons.until(round, -0.01)
        assert all(stored(chain) == up_to(round - 1) for chain in beacons.chains.values())
        await beacons.until(round)
        assert all(stored(chain) == up_to(round) for chain in beacons.chains.values())
    for j in MEMBERS:
        query = "SELECT DISTINCT requester FROM entries"
        assert len(beacons.cluster.audits[j].database.read(query)) == 1


@pytest.mark.parametrize("ahead", [{4: 9}, {3: 9, 4: 9}], ids=["t", "k-1"])
def test_no_round_comes_early_for_members_whose_clocks_are_ahead(ahead):
    @virtual(ahead=ahead, policies=dict.fromkeys(MEMBERS, APPROVE_ALL))
    async def scenario(beacons):
        for round in (1, 2, 3, 4):
            await beacons.until(round, -0.01)
            assert all(chain.latest < round for chain in beacons.chains.values())
        assert any("is not due" in reason for reason in reasons(beacons, 1, "refused"))
        await beacons.until(4, 2.5)
        assert stored(beacons.chains[1]) == up_to(4)

    scenario()


@virtual(ahead={3: -4})
async def test_rounds_wait_for_a_slow_clock_that_is_needed(beacons):
    await beacons.kill(4)
    await beacons.until(1, 3.99)
    assert not any(chain.latest for chain in beacons.chains.values())
    await beacons.until(3, 4.5)
    assert all(stored(beacons.chains[j]) == up_to(3) for j in (1, 2, 3))


@pytest.mark.parametrize("policy", ["", APPROVE_ALL, ASK], ids=["none", "approve", "ask"])
def test_nobody_can_approve_what_is_not_a_due_round(policy):
    @virtual(policies=dict.fromkeys(MEMBERS, policy))
    async def scenario(beacons):
        await beacons.stop_chain(4)
        await beacons.until(1)
        wanted = [proposal(round=round) for round in (2, 0, -1, 2**63, 2**64 - 1)]
        wanted += [proposal(message=bytes(DrandRound(round))) for round in (1, 2)]
        wanted += [proposal(round=1, message=bytes(DrandRound(2)))]
        wanted += [proposal(digest=bytes(DrandRound(2))), proposal(round=1, path=(1,))]
        for j in (1, 2, 3):
            for encoded in wanted:
                beacons.tell(4, j, Propose(encoded))
        await asyncio.sleep(1)
        cluster = beacons.cluster
        for j in (1, 2, 3):
            assert not pending(cluster, j)
            for name in map(name_of, wanted):
                assert not await cluster.desks[j].decide(name, "approved")
                assert decisions(cluster, j, name.hex()) == ["refused"]
            assert not cluster.desks[j].circles["default"].sessions.open
            assert stored(beacons.chains[j]) == [1]
        with pytest.raises(adkg.AdkgError, match="signs only its rounds"):
            cluster.ask(1, bytes(DrandRound(2)))

    scenario()


@virtual()
async def test_after_an_outage_the_current_round_does_not_wait_and_all_are_made_up(beacons):
    await beacons.until(1)
    await beacons.kill(3)
    await beacons.kill(4)
    await beacons.until(14)
    assert stored(beacons.chains[1]) == stored(beacons.chains[2]) == [1]
    await beacons.start(3)
    assert await beacons.chains[1].wait_for(14, 2)
    assert len(stored(beacons.chains[1])) < 14
    await beacons.until(15, 2.5)
    for j in (1, 2, 3):
        assert stored(beacons.chains[j]) == up_to(15)
        assert beacons.chains[j].complete == 15
        assert not beacons.cluster.desks[j].claims()


@virtual()
async def test_an_outage_may_outlast_the_proposals(beacons):
    await beacons.kill(3)
    await beacons.kill(4)
    await beacons.until(2, 1.5)
    for j in (1, 2):
        desk = beacons.cluster.desks[j]
        for claim in desk.claims():
            desk._expire(claim, "expired")
        assert desk.counts["default", "expired"]
    await beacons.until(3)
    await beacons.start(3)
    await beacons.until(4)
    assert all(stored(beacons.chains[j]) == up_to(4) for j in (1, 2, 3))


@virtual()
async def test_a_damaged_row_counts_as_a_missed_round(beacons):
    await beacons.until(4)
    await beacons.kill(1)
    damage = "signature = 'text' WHERE round = 1", "signature = 7 WHERE round = 2"
    damage += "round = 'text' WHERE round = 3", "round = 0 WHERE round = 4"
    beacons.rounds[1].commit([(f"UPDATE rounds SET {each}", ()) for each in damage])
    await beacons.start(1)
    chain = beacons.chains[1]
    assert (chain.latest, chain.complete, chain.signature(0)) == (0, 0, None)
    await beacons.until(5)
    for round in up_to(5):
        verify(chain.public_key, round, chain.signature(round))


@virtual()
async def test_a_member_with_no_rounds_fetches_them_and_stores_no_wrong_one(beacons):
    await beacons.until(3, 1.5)
    right = {round: beacons.chains[4].signature(round) for round in (1, 2, 3)}
    for j in MEMBERS:
        await beacons.kill(j)
    await beacons.rounds[1].close()
    beacons.rounds[1] = open_rounds(None)
    await beacons.start(4)
    await beacons.stop_chain(4)
    lies = {1: right[2], 2: bytes(48), 3: b"\xc0" + bytes(47)}
    told = set()
    beacons.cluster.desks[4].recall = lambda asked: told.add(asked.round) or lies[asked.round]
    await beacons.start(1)
    await beacons.until(3, 2.9)
    beacons.tell(4, 1, Known(name_of(proposal(round=9)), right[1]))
    assert told == {1, 2, 3}
    assert stored(beacons.chains[1]) == []
    assert {member for member, _ in beacons.cluster.desks[1].circles["default"].faults} == {4}

    await beacons.cluster.kill(4)
    await beacons.start(2)  # Too few are up to sign, so the rounds can only come from its file.
    await beacons.until(4, 2)
    assert stored(beacons.chains[1]) == [1, 2, 3]


@virtual()
async def test_a_gap_behind_many_stored_rounds_is_found(beacons):
    await beacons.until(6)
    await beacons.kill(1)
    await beacons.rounds[1].write("DELETE FROM rounds WHERE round = ?", [5])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(beacon, "_SCANNED", 2)
        await beacons.start(1)
        assert (beacons.chains[1].latest, beacons.chains[1].complete) == (6, 0)
        await beacons.until(6, 2.5)
    assert stored(beacons.chains[1]) == up_to(6)
    assert beacons.chains[1].complete == 6


@virtual()
async def test_a_round_is_served_though_its_write_outlasts_its_period(beacons):
    rounds = beacons.rounds[1]
    write = rounds.write

    async def slowly(statement, row):
        await write(statement, row)
        await asyncio.sleep(TERMS.period)

    rounds.write = slowly
    await beacons.until(1)
    await beacons.kill(3)
    await beacons.kill(4)
    await beacons.until(3)
    assert stored(beacons.chains[1]) == [1]


@virtual(policies={3: REFUSE, 4: rule("approve", 'kind = "beacon-round"') + REFUSE})
async def test_a_policy_that_refuses_everything_stops_that_members_part(beacons):
    await beacons.until(2)
    assert [stored(beacons.chains[j]) for j in MEMBERS] == [[1, 2], [1, 2], [], [1, 2]]
    await beacons.kill(4)
    await beacons.until(4)
    assert stored(beacons.chains[1]) == [1, 2]
    assert set(reasons(beacons, 3, "refused")) == {"its policy refuses this"}
    assert not reasons(beacons, 3, "approved")

    await beacons.kill(3)
    beacons.cluster.policies[3] = ""
    await beacons.start(3)
    await beacons.until(5)
    assert all(stored(beacons.chains[j]) == up_to(5) for j in (1, 2, 3))


def test_a_file_of_version_1_still_opens(tmp_path):
    record = hourly_record()
    path = shutil.copy(FORMATS / "service" / beacon.FILE, tmp_path)
    with closing(sqlite3.connect(path)) as connection:
        assert connection.execute("PRAGMA user_version").fetchone() == (1,)

    async def main():
        rounds = open_rounds(tmp_path)
        chain = chain_of(record, rounds, now=HOURLY.due_at(7) + 10)
        assert stored(chain) == [1, 2, 3, 5]
        assert list(chain._missed()) == [4, 6, 7]
        assert (chain.latest, chain.complete) == (5, 3)
        other = chain_of(simulated().record, rounds)
        assert (other.latest, other.signature(1)) == (0, None)
        await rounds.close()

    run_virtually(main())


# The routes.


class Site:
    """Member 1's routes over HTTP. The time stands still, and rounds come only by `sign`."""

    def __init__(self, beacons):
        self.now = TERMS.genesis_time - 1000
        for desk in beacons.cluster.desks.values():
            desk.clock = lambda: self.now
        self.chain = beacons.chains[1]
        self.hash = self.chain.hash.hex()
        self.chains = {"default": self.chain}
        self.drand = Drand(self.chains, lambda: self.now)
        self.first = ["", f"/{self.hash}", f"/{self.hash.upper()}"]
        self.second = [f"/v2/chains/{self.hash}", "/v2/beacons/default"]
        self.rounds = [f"{prefix}/public" for prefix in self.first]
        self.rounds += [f"{prefix}/rounds" for prefix in self.second]

    async def sign(self, *rounds):
        self.now = max(self.now, TERMS.due_at(max(rounds)))
        for round in rounds:
            assert await self.chain._sign(round, propose=True)

    async def get(self, path, status=200, method="GET"):
        async with self.session.request(method, path) as response:
            assert response.status == status, path
            self.headers = response.headers
            assert self.headers["Access-Control-Allow-Origin"] == "*", path
            assert self.headers["Content-Type"] == "application/json"
            assert status == 200 or self.headers["Cache-Control"] == "no-cache"
            return await response.json()

    async def error(self, path, status, method="GET"):
        return (await self.get(path, status, method))["error"]

    def body(self, path, round):
        signature = self.chain.signature(round)
        verify(self.chain.public_key, round, signature)
        more = {"randomness": sha256(signature).hexdigest()} if "/public" in path else {}
        return {"round": round, "signature": signature.hex(), **more}


@asynccontextmanager
async def serving():
    async with AsyncExitStack() as stack:
        beacons = await stack.enter_async_context(Beacons(ahead=dict.fromkeys(MEMBERS, -1000)))
        for j in MEMBERS:
            await beacons.stop_chain(j)
        site = Site(beacons)
        address = stack.enter_context(loopback.Ports()).take()
        routes, guard = site.drand.routes, site.drand.guard
        await stack.enter_async_context(http.serving("beacon", address, routes, guard, None))
        site.session = await stack.enter_async_context(aiohttp.ClientSession(f"http://{address}"))
        yield site


def over_http(scenario):
    async def main():
        async with serving() as site:
            await scenario(site)

    def test(monkeypatch):
        monkeypatch.setattr(drand, "_LATE_SECONDS", 0)
        loopback.run(main())

    return test


@over_http
async def test_the_lists_and_the_info(site):
    key = site.chain.public_key
    hashed = (3).to_bytes(4) + (1_700_000_000).to_bytes(8) + key + TERMS.seed
    assert site.hash == sha256(hashed).hexdigest()
    assert await site.get("/chains") == await site.get("/v2/chains?1") == [site.hash]
    assert await site.get("/v2/beacons") == ["default"]
    common = {"public_key": key.hex(), "period": 3, "genesis_time": 1_700_000_000}
    scheme, seed = "bls-unchained-g1-rfc9380", TERMS.seed.hex()
    for prefix in site.first:
        own = {"hash": site.hash, "groupHash": seed, "schemeID": scheme}
        own["metadata"] = {"beaconID": "default"}
        assert await site.get(f"{prefix}/info?17") == common | own
    for prefix in site.second:
        own = {"chain_hash": site.hash, "genesis_seed": seed, "scheme": scheme}
        assert await site.get(f"{prefix}/info?a=b") == common | own | {"beacon_id": "default"}


@over_http
async def test_stored_rounds_and_those_that_are_not(site):
    await site.sign(1, 3)
    for path in site.rounds:
        for text, round in [("1", 1), ("003", 3), ("1?round=3", 1), ("3?8127361", 3)]:
            assert await site.get(f"{path}/{text}") == site.body(path, round)
            assert "immutable" in site.headers["Cache-Control"]
        for text in ("latest", "0", "latest?1"):
            assert await site.get(f"{path}/{text}") == site.body(path, 3)
            assert site.headers["Cache-Control"] == "no-cache"
        assert "does not have" in await site.error(f"{path}/2", 404)
        for round in (5, 2**63, 2**64 - 1):
            assert str(TERMS.due_at(round)) in await site.error(f"{path}/{round}", 425)


@over_http
async def test_what_is_not_a_round(site):
    texts = ["-1", "+1", "1.0", "0x1", "1_0", "%201", "%00", "%D9%A1", "%C2%B2", "%FF", "Latest"]
    for path in site.rounds[0], site.rounds[-1]:
        for text in (*texts, 2**64, "9" * 5000):
            assert "not a round" in await site.error(f"{path}/{text}", 400)
    assert "not a round" in await site.error("/public/next", 400)


@over_http
async def test_unknown_chains_paths_and_methods(site):
    other = "00" * 32
    paths = [f"/{other}/{end}" for end in ("info", "health", "public/1")]
    for prefix in (f"/v2/chains/{other}", "/v2/chains/default", f"/v2/beacons/{site.hash}"):
        paths += [f"{prefix}/{end}" for end in ("info", "health", "rounds/1")]
    for path in paths:
        assert "No such chain" in await site.error(path, 404)
    for path in ("/", "/public", "/public/1/2", "/rounds/1", f"/{site.hash[1:]}/info", "/v1/keys"):
        assert await site.error(path, 404) == "Not Found"
    assert await site.error("/public/1", 405, "POST") == "Method Not Allowed"
    assert site.headers["Allow"] == "GET,HEAD"


@over_http
async def test_before_genesis(site):
    assert await site.get("/health") == {"current": 0, "expected": 0}
    for path in site.rounds:
        for text in ("latest", "0"):
            assert "does not have" in await site.error(f"{path}/{text}", 404)
        assert "Round 1 is due at 1700000000" in await site.error(f"{path}/1", 425)
    assert "Round 1 is due" in await site.error("/v2/beacons/default/rounds/next", 425)


@over_http
async def test_health_allows_for_one_round(site):
    await site.sign(1)
    for due, status in [(1, 200), (2, 200), (3, 503)]:
        site.now = TERMS.due_at(due)
        for prefix in site.first + site.second:
            assert await site.get(f"{prefix}/health", status) == {"current": 1, "expected": due}


@over_http
async def test_a_request_for_the_next_round_waits_for_it(site):
    for round, now in [(1, TERMS.genesis_time - 300), (2, TERMS.genesis_time)]:
        site.now = now
        paths = [f"{path}/{round}" for path in site.rounds]
        paths += [f"{prefix}/rounds/next" for prefix in site.second]
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(drand, "_LATE_SECONDS", loopback.PATIENCE)
            patch.setattr(drand, "_MOST_WAITING", len(paths))
            answers = asyncio.gather(*map(site.get, paths))
            await loopback.until(lambda: site.drand._waiting == drand._MOST_WAITING)
            assert "is due at" in await site.error(paths[0], 425)  # One too many.
            await site.sign(round)
            assert await answers == [site.body(path, round) for path in paths]
        assert site.drand._waiting == 0
    site.now = TERMS.due_at(3)
    assert "does not have" in await site.error("/public/3", 404)


@over_http
async def test_the_default_among_no_chains_one_or_several(site):
    other = chain_of(hourly_record(), site.chain._rounds)
    for chains, default in [
        ({}, None),
        ({"dice": other}, other),
        ({"dice": other, "lots": site.chain}, None),
        ({"dice": other, "default": site.chain}, site.chain),
    ]:
        site.chains.clear()
        site.chains.update(chains)
        hashes = [chain.hash.hex() for chain in chains.values()]
        assert await site.get("/chains") == hashes
        assert [(await site.get(f"/{hash}/info"))["hash"] for hash in hashes] == hashes
        assert await site.get("/v2/beacons") == (["default"] if default else [])
        for path, field in [("/info", "hash"), ("/v2/beacons/default/info", "chain_hash")]:
            found = await site.get(path, 200 if default else 404)
            assert found.get(field) == (default and default.hash.hex())


# Real processes.


def run_together(committee, file, members):
    options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    processes = []
    for j in members:
        command = [*COMMAND, "run", f"--home={committee.homes[j]}", file]
        process = subprocess.Popen(command, text=True, env=environment(), **options)
        processes.append(committee.enter_context(process))
        committee.callback(process.kill)
    for process in processes:
        finish(process)


def read(port, path):
    return json.loads(fetch(port, path)[1])


def whole_chain(port, beyond=0):
    """Waits for a round that is yet to come, and for all before it. Returns them, verified."""
    key = bytes.fromhex(read(port, "/info")["public_key"])
    last = read(port, "/health")["expected"] + 1 + beyond
    rounds = {}
    for round in up_to(last):
        found = wait_for(lambda round=round: read(port, f"/public/{round}").get("signature"))
        verify(key, round, bytes.fromhex(found))
        rounds[round] = found
    return rounds


def only_due_rounds_are_signed(committee, rounds):
    home = f"--home={committee.homes[1]}"
    for message in (DrandRound(1), DrandRound(10**9), b"hello"):
        status, body = committee.sign(1, message)
        assert status == 403
        assert "signs only its rounds" in body["refusals"][0]["reason"]
    assert committee.http(1, "POST", "/v1/sign", {"round": 10**9})[0] == 400
    for flags in ([], ["--propose"]):
        assert "is not due" in refusal("sign", home, "--drand-round", 10**9, *flags)
        assert "from 1" in refusal("sign", home, "--drand-round", 0, *flags)
        bare = "--message-hex", DrandRound(1).hex()
        assert "signs only its rounds" in refusal("sign", home, *bare, *flags)
        signed = adkg_json("sign", home, "--drand-round", 1, "--json", *flags)
        assert signed["signature"] == rounds[1]


@pytest.mark.slow
def test_a_beacon_from_its_plan_through_an_outage_and_a_reshare(tmp_path):
    with Committee(tmp_path, 5) as committee:
        homes = committee.homes
        port, newcomers_port = committee.reserve_port(), committee.reserve_port()

        def plan(name, members, *flags):
            cards = (homes[j] / "card.json" for j in members)
            command_line("plan", *cards, *flags, "-o", tmp_path / name)
            return tmp_path / name

        def chain_hash_is_printed(j, name):
            path = tmp_path / name
            path.write_text(command_line("export", "--home", homes[j], "--format=record").stdout)
            assert info["hash"] in command_line("status", "--home", homes[j]).stdout
            assert info["hash"] in command_line("verify", *sorted(tmp_path.glob("*.json"))).stdout
            return path

        began = int(time.time())
        run_together(committee, plan("ceremony.toml", MEMBERS, "--beacon", 1), MEMBERS)
        for home in homes.values():
            (home / "policy.toml").write_text("")
        committee.start(1, f"--beacon={port}")
        committee.start(5, f"--beacon={newcomers_port}")
        committee.up(2, 3, 4)
        committee.wait_until_healthy([1])
        info = read(port, "/info")
        assert began <= info["genesis_time"] <= time.time()
        record = chain_hash_is_printed(1, "record-0.json")
        rounds = whole_chain(port)
        curl = ["curl", "-s", "--noproxy", "*", f"http://127.0.0.1:{port}/public/latest"]
        assert json.loads(subprocess.check_output(curl))["round"] >= len(rounds)
        only_due_rounds_are_signed(committee, rounds)

        committee.kill(3)
        committee.kill(4)
        last = read(port, "/health")["expected"]
        wait_for(lambda: read(port, "/health")["expected"] >= last + 3)
        assert fetch(port, "/health")[0] == 503
        assert read(port, "/public/latest")["round"] <= last
        assert fetch(port, f"/public/{last + 1}")[0] == 404
        for path in homes[3].glob(f"{beacon.FILE}*"):
            path.unlink()
        committee.up(3, 4)
        assert whole_chain(port).items() > rounds.items()

        wait_for(lambda: "The service is up" in committee.log(5))
        assert read(newcomers_port, "/chains") == []
        for j in (1, 2, 3):
            command_line("card", "--home", homes[j])
        run_together(committee, plan("reshare.toml", (1, 2, 3, 5), "--reshare", record), homes)
        committee.wait_until_healthy([5])
        wait_for(lambda: read(newcomers_port, "/chains"))
        assert read(newcomers_port, "/info") == read(port, "/info") == info
        chain_hash_is_printed(5, "record-1.json")
        committee.kill(4)
        committee.kill(2)  # No further round comes without the newcomer's share.
        rounds = whole_chain(newcomers_port)
        assert whole_chain(port, beyond=-1).items() >= rounds.items()

        def refilled():
            with closing(sqlite3.connect(homes[3] / beacon.FILE)) as connection:
                rows = connection.execute("SELECT round, lower(hex(signature)) FROM rounds")
                return dict(rows).items() >= rounds.items()

        wait_for(refilled)
        for j in homes:
            assert "Traceback" not in committee.log(j)
            assert "has failed" not in committee.log(j)
