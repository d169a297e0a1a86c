"""Coverage-guided fuzzing of one of the parsers in `targets.py`.

    uv run --with atheris python -m tests.fuzz.run TARGET -max_total_time=60

The other arguments are libFuzzer's. An input that fails is saved as `crash-...`; to repeat it, give
that file in place of the options.
"""

import logging
import os
import sys
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import atheris

with atheris.instrument_imports(include=["adkg", "experiments"], enable_loader_override=False):
    from tests.fuzz.targets import TARGETS


def mutator_of(target):
    def mutate_bytes(data):
        return atheris.Mutate(data, len(data) + 16)

    def mutate(data, max_size, seed):
        return target.mutate(data, Random(seed), mutate_bytes)[:max_size]

    return mutate


def main():
    if len(sys.argv) < 2 or sys.argv[1] not in TARGETS:
        sys.exit(f"{__doc__}\nThe targets are: {', '.join(TARGETS)}.")
    name, arguments = sys.argv[1], sys.argv[2:]
    logging.disable()  # A damaged input may draw a warning, thousands of times a second.
    with TemporaryDirectory() as scratch:
        target = TARGETS[name](Path(scratch))
        if not any(Path(argument).is_file() for argument in arguments):
            corpus = Path(scratch) / "corpus"
            corpus.mkdir()
            for i, seed in enumerate(target.seeds):
                (corpus / f"valid-{i}").write_bytes(seed)
            arguments.append(str(corpus))
        # libFuzzer ends its process without unwinding, so a child runs it and the parent cleans up.
        if not (child := os.fork()):
            options = {"custom_mutator": mutator_of(target)} if hasattr(target, "mutate") else {}
            atheris.Setup([sys.argv[0], *arguments], target.feed, **options)
            atheris.Fuzz()
        sys.exit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))


if __name__ == "__main__":
    main()
