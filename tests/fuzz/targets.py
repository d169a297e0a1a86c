"""The parsers of untrusted bytes, each with valid inputs to start from. `run.py` fuzzes them.

A target's `feed` says whether the bytes were accepted. It lets no documented refusal out, so any
exception is a finding.
"""

from tests.fuzz import control, databases, experiments, files, requests, typed, wire

TARGETS = {
    name: target
    for module in (wire, files, databases, typed, requests, control, experiments)
    for name, target in module.TARGETS.items()
}
