"""The remote signer's API, and its safety, with real processes."""

import asyncio
import json
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from random import Random

import aiohttp
import pytest
from py_ecc.bls import G2ProofOfPossession

import adkg
from adkg import eth
from adkg.net.descriptors import allow_all_open_files
from tests.support import commands
from tests.support.commands import COMMAND, adkg_json, environment, wait_for
from tests.support.services import PATIENCE, Committee, fetch
from tests.support.validators import (
    FEES,
    STAKING,
    attestation,
    block,
    duty,
    history_folder,
    registration,
    request,
    root,
    slashable_pairs,
    slot_now,
)

JSON = {"Content-Type": "application/json", "Accept": "application/json"}


class Signers(Committee):
    def __init__(self, folder, n=4):
        super().__init__(folder, n)
        self.record = self.make_key(validators=2, **STAKING)
        self.ports = {j: self.reserve_port() for j in self.homes}
        for home in self.homes.values():
            (home / "policy.toml").write_text("")

    def start(self, member, *flags, **options):
        super().start(member, f"--web3signer={self.ports[member]}", *flags, **options)

    def ask(self, member, body, key=None, headers=JSON):
        path = f"/api/v1/eth2/sign/0x{(key or self.record.public_key).hex()}"
        return fetch(self.ports[member], path, "POST", json.dumps(body), headers)

    def command(self, *words):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        process = subprocess.Popen([*COMMAND, *map(str, words)], env=environment(), **pipes)
        self.enter_context(process)
        self.callback(process.kill)
        return process


@pytest.mark.slow
def test_a_validator_client_is_served(tmp_path):
    with Signers(tmp_path) as signers:
        signers.up(1, 2, 3)
        port, keys = signers.ports[1], signers.record.public_keys
        assert fetch(port, "/upcheck") == (200, "OK")
        assert json.loads(fetch(port, "/healthcheck")[1])["outcome"] == "UP"
        listed = json.loads(fetch(port, "/api/v1/eth2/publicKeys")[1])
        assert listed == [f"0x{key.hex()}" for key in keys]

        body = block(slot_now())
        status, text = signers.ask(1, body | {"signingRoot": f"0x{duty(body).hex()}"}, keys[1])
        signature = json.loads(text)["signature"]
        assert G2ProofOfPossession.Verify(keys[1], bytes(duty(body)), bytes.fromhex(signature[2:]))
        plain = {"Content-Type": "application/json; charset=utf-8", "Host": "signer:9000"}
        assert signers.ask(2, body, keys[1], plain) == (200, signature)
        other = block(body["beacon_block"]["block_header"]["slot"], body=1)
        for expected, cause, (status, text) in [
            (412, "its history", signers.ask(3, other, keys[1])),
            (412, "fee recipient", signers.ask(1, registration(keys[0], FEES))),
            (400, "signingRoot", signers.ask(1, body | {"signingRoot": root(1)})),
            (404, "No such validator", signers.ask(1, body, bytes(48))),
            (415, "Content-Type", signers.ask(1, body, headers={"Content-Type": "text/plain"})),
            (421, "Host", signers.ask(1, body, headers=JSON | {"Host": "rebound.example"})),
        ]:
            assert (status, cause in text) == (expected, True), text
        status, answer = signers.sign(1, bytes(duty(other)), key="default/2")
        assert (status, "is a validator" in answer["refusals"][0]["reason"]) == (403, True)

        homes = signers.homes
        terms = ("--key", "default/1", "--validator-index", 7, "--epoch", 9)
        first = signers.command("eth", "exit", "--home", homes[1], *terms)
        [waiting] = wait_for(
            lambda: adkg_json("requests", "--home", homes[2], "--json")["requests"]
        )
        assert (waiting["kind"], waiting["validator_index"]) == ("exit", 7)
        commands.adkg("approve", "--home", homes[2], waiting["id"])
        signed = adkg_json("eth", "exit", "--home", homes[3], *terms)
        assert json.loads(commands.finish(first)[0]) == signed

        signers.kill(3)
        wait_for(lambda: fetch(port, "/healthcheck")[0] == 503)
        [_, recorded] = eth.export_slashing(signers.opened[3])["data"]
        assert recorded["signed_blocks"][0]["signing_root"] == f"0x{duty(body).hex()}"


@pytest.mark.slow
def test_a_request_past_the_bound_is_answered(tmp_path):
    """The one member that is up cannot sign, so all the others stay open."""
    allow_all_open_files()

    async def flood(url):
        async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
            bodies = (
                request("AGGREGATION_SLOT", aggregation_slot={"slot": i}) for i in range(2049)
            )
            posts = [asyncio.ensure_future(session.post(url, json=body)) for body in bodies]
            done, waiting = await asyncio.wait(posts, return_when=asyncio.FIRST_COMPLETED)
            for post in waiting:
                post.cancel()
            return [post.result().status for post in done]

    with Signers(tmp_path) as signers:
        signers.start(1)
        wait_for(lambda: "The service is up" in signers.log(1))
        path = f"/api/v1/eth2/sign/0x{signers.record.public_key.hex()}"
        assert asyncio.run(flood(f"http://127.0.0.1:{signers.ports[1]}{path}")) == [429]


@pytest.mark.slow
def test_no_slashable_pair_is_signed_through_kills_a_restore_and_a_reshare(tmp_path):
    """Member 4 is faulty: its share completes whatever two honest members have approved."""
    random = Random(0)
    with Signers(tmp_path, 5) as signers, ThreadPoolExecutor(8) as clients:
        signers.up(1, 2, 3, 4)
        asked = {}
        base = slot_now() - 32 * 400

        def ask(member, body):
            asked[f"0x{duty(body).hex()}"] = duty(body)
            with suppress(OSError):
                return signers.ask(member, body)[0]

        def conflicts(step, members):
            epoch = base // 32 + step
            bodies = [
                *(block(base + step, variant) for variant in range(2)),
                *(attestation(epoch - random.choice([1, 1, 3]), epoch, v) for v in range(2)),
            ]
            return [clients.submit(ask, random.choice(members), body) for body in bodies]

        def audit(member):
            return adkg_json("audit", "--home", signers.homes[member], "--json")["entries"]

        def statuses(futures):
            return {future.result(PATIENCE) for future in futures}

        seen = set()
        for step in range(12):
            futures = conflicts(step, (1, 2, 3, 4))
            if step % 4 == 1:
                victim = 1 + step // 4
                wait_for(futures[0].done)
                signers.kill(victim)
                signers.up(victim)
                futures += conflicts(step, (victim,))
            seen |= statuses(futures)
        assert {200, 412} <= seen
        assert not any("slashing history" in signers.log(j) for j in (1, 2, 3))

        folder = history_folder(signers.opened[3])
        backup = shutil.copytree(folder, tmp_path / "backup")
        assert ask(3, block(base + 50)) == 200
        signers.kill(3)
        shutil.copytree(backup, folder, dirs_exist_ok=True)
        signers.start(3)
        wait_for(lambda: "has been restored" in signers.log(3))
        wait_for(lambda: ask(3, block(base + 50, body=1)))
        assert ask(3, block(base + 50, body=1)) == 412
        signers.kill(3)
        assert eth.resume(signers.opened[3])
        signers.up(3)
        assert ask(3, block(base + 50, body=1)) == 412

        cards = [signers.opened[j].new_card() for j in (1, 2, 5, 4)]
        adkg.plan(cards, reshare=signers.opened[1].record()).save(tmp_path / "reshare.toml")
        signers.start(5)
        wait_for(lambda: "The service is up" in signers.log(5))
        runs = []
        steps = iter(range(60, 360))
        for j in (3, 1, 5, 2, 4):
            runs.append(
                signers.command("run", "--home", signers.homes[j], tmp_path / "reshare.toml")
            )
        seen = set()
        while any(run.poll() is None for run in runs):
            seen |= statuses(conflicts(next(steps, 360), (1, 2, 3, 4)))
            time.sleep(0.05)
        assert 412 in seen
        assert any("has stopped signing" in str(audit(j)) for j in (1, 2, 3, 4))
        for run in runs:
            commands.finish(run)
        signers.wait_until_healthy((1, 2, 4, 5))
        assert statuses(conflicts(390, (1, 2, 4, 5))) == {412}
        assert ask(5, registration(signers.record.public_key)) == 200

        approvals = {}
        for j in (1, 2, 3, 5):
            for entry in audit(j):
                if entry["decision"] == "approved":
                    approvals.setdefault(entry["details"]["signing_root"], set()).add(j)
        signed = [asked[name] for name, members in approvals.items() if len(members) >= 2]
        assert len(signed) > 10
        assert slashable_pairs(signed) == []
