"""The least that a member must do: decode and check n dealings."""

from functools import cache

from adkg.protocols.blocks.pieces import dispersal_of, disperse
from adkg.sim.actors import made_up_ceremony
from adkg.sim.setup import Setup
from experiments.bench.machine import cpu_seconds

_MOST_DEALINGS = 256
"""Making more would take minutes. Each costs the same to check, so their time is scaled up to n."""


@cache
def floor_seconds(n: int, curve: str) -> float:
    """The mean at a few members of 1..n."""
    t = (n - 1) // 3
    ceremony, actors = made_up_ceremony(Setup.checked(n, t=t, k=2 * t + 1, curve=curve), seed=0)
    seeds = {j: actor.seed for j, actor in enumerate(actors, 1) if actor.seed}
    dealers = range(1, min(n, _MOST_DEALINGS) + 1)
    dealings = {j: ceremony.committee.party(j, seeds[j]).deal() for j in dealers}
    sample = range(n // 8 + 1, n + 1, n // 4)
    parties = {j: ceremony.committee.party(j, seeds[j]) for j in sample}
    ciphertexts: dict[int, dict[int, bytes] | None] = dict.fromkeys(sample)
    if ceremony.committee.dispersal:
        any_party = parties[sample[0]]
        found: dict[int, dict[int, bytes]] = {j: {} for j in sample}
        for dealer in dealers:
            dealings[dealer], pieces = disperse(any_party, n, t, dealer, dealings[dealer])
            for j in sample:
                found[j][dealer] = dispersal_of(any_party, n, t, dealer).ciphertext(
                    j, pieces[j - 1]
                )
        ciphertexts.update(found)

    def check() -> None:
        for j, party in parties.items():
            party.receive_dealings(dealings, ciphertexts[j])

    return cpu_seconds(check, repeats=2) / len(sample) * n / len(dealings)
