"""This machine, as the hardware of the back ends that stay on it."""

import os
import platform

from experiments.bench.machine import describe_machine


def describe_host() -> dict[str, object]:
    machine = {key: value for key, value in describe_machine().items() if key != "commit"}
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    return machine | {"memory_gib": round(memory / 2**30), "system": platform.system()}
