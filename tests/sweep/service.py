"""Services under random policies, requests, kills and one liar.

Only honest members who approve a request may answer it. Once all are up, it is signed if enough
honest members approve it, and never if too few do.
"""

import asyncio
from random import Random

import adkg
from adkg.service.simulation import APPROVE_ALL, simulate_service
from adkg.sim import Adversary
from tests.support.services import ASK, REFUSE, key_on, rule
from tests.sweep.mutator import Mutator

_REQUESTS = 4


def run_services(seed):
    """Returns how many requests were signed, and how many were not."""
    random = Random(f"service {seed}")
    [curve] = random.choices(["ed25519", "bls12-381", "secp256k1"], [6, 1, 1])
    scheme = "taproot" if curve == "secp256k1" else None
    key = key_on(curve, random.choice([4, 4, 4, 7]))
    record = key.record
    members = range(1, record.n + 1)
    liars = random.sample(members, random.randint(0, record.faults))
    honest = [j for j in members if j not in liars]

    policies, allowed = {}, {}
    for j in honest:
        some = random.sample(members, record.n - 1)
        names = ", ".join(f'"{record.terms.members[i - 1].name}"' for i in some)
        only_some = rule("approve", f"from = [{names}]") + REFUSE
        choices = [(APPROVE_ALL, members), (only_some, some), (ASK, [j]), (REFUSE, [])]
        [(policies[j], allowed[j])] = random.choices(choices, [6, 3, 1, 1])

    async def scenario(cluster):
        asked = {bytes([i]): random.choice(honest) for i in range(_REQUESTS)}
        for message, asker in asked.items():
            cluster.ask(asker, message, scheme)
            await asyncio.sleep(random.choice([0, 0.01, 0.03]))
            if random.random() < 0.3:
                await cluster.kill(victim := random.choice(honest))
                await asyncio.sleep(random.choice([0, 0.05]))
                await cluster.start(victim)
        signed = 0
        for message, asker in asked.items():
            outcome = await cluster.sign(asker, message, scheme, wait=5)
            approvers = [j for j in honest if asker in allowed[j]] * (asker in allowed[asker])
            if outcome.signature:
                signed += 1
                assert len(approvers) + len(liars) >= record.threshold
                signature = bytes.fromhex(outcome.signature)
                adkg.verify_signature(curve, key.public_key, signature, message, scheme=scheme)
            else:
                assert len(approvers) < record.threshold
            query = "SELECT 1 FROM entries WHERE id = ? AND decision = 'approved'"
            audited = {j for j in honest if cluster.audits[j].database.read(query, outcome.id)}
            assert audited <= set(approvers)
            assert not outcome.signature or len(audited) + len(liars) >= record.threshold
        for j in honest:
            assert {member for member, _ in cluster.desks[j].circles["default"].faults} <= {*liars}
        return signed, _REQUESTS - signed

    faulty = {j: random.choice([Mutator, Mutator, _Silent]) for j in liars}
    return simulate_service(key, scenario, policies=policies, faulty=faulty, seed=seed)


class _Silent(Adversary):
    def send(self, recipient, message):
        return []
