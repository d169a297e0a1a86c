"""The most that the figures of `bench adkg` may be."""

from experiments.bench.keygen.catalogue import attacks

_ATTACKED_SIZES = sorted({attack.n for attack in attacks()})

TARGETS: dict[str, float] = {
    "simulate_ristretto255_1024": 130_000,
    "simulate_ristretto255_1024_whole_peak_mib": 12 * 1024,
    "simulate_256_over_128": 4.5,
    "local_ristretto255_32": 3200,
    "local_bls12-381_64": 4000,
    "local_ristretto255_64_over_frost": 0.75,
    "local_ristretto255_128_over_frost": 0.42,
    "local_ristretto255_64_bytes": 270_000,
    "local_ristretto255_128_bytes": 800_000,
    "local_ristretto255_128_peak_mib": 100,
    **{f"worst_fault_ratio_{n}": 4 for n in _ATTACKED_SIZES},
    "lockstep_64_seconds": 13,
    "wan_16_seconds": 1.0,
    "help_ms": 150,
}

TARGETS_AGAINST_RELEASE: dict[str, float] = {
    "simulate_ristretto255_64_over_other": 0.65,
    "simulate_ristretto255_128_over_other": 0.55,
    "simulate_ristretto255_256_over_other": 0.50,
    "local_ristretto255_64_over_other": 0.65,
    "local_ristretto255_128_over_other": 0.60,
    "simulate_bls12-381_64_over_other": 0.80,
    "local_ristretto255_32_whole_seconds_over_other": 0.50,
    "local_ristretto255_32_whole_cpu_seconds_over_other": 0.50,
    "timed_64_seconds_over_other": 0.70,
    **{f"worst_fault_bytes_over_other_{n}": 1 for n in _ATTACKED_SIZES},
}
