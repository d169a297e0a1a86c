"""Trees that stand in for adkg's: they report fixed costs, and note how they were run."""

import json
import sys

from experiments.bench.checkout import Checkout

_ADKG = """
import json, os, sys

with open({log!r}, "a") as log:
    seen = dict(os.environ, tree={name!r}, words=sys.argv[1:], cwd=os.getcwd())
    print(json.dumps(seen), file=log)
words = " ".join(sys.argv)
if {refused!r} and {refused!r} in words:
    sys.exit("Usage: adkg\\nError: it is not known.")
factor = 100 if "flood:" in words else 3 if "--fault" in words else 1
node = dict(status="done", kernel_seconds=0, frames_sent=9, peak_rss_bytes=1 << 20)
node |= dict(cpu_seconds={cpu} * factor, bytes_sent={sent} * factor, seconds={seconds})
print(json.dumps(dict(nodes=[node, dict(status="faulty")])))
"""

_PROBE = """
import json

print(json.dumps(dict.fromkeys(["rust_ns", *{phases!r}], 1)))
"""

_EXPERIMENTS = """
import json, sys

[name] = (word.removeprefix("--only=") for word in sys.argv if word.startswith("--only="))
print(json.dumps(dict(figures={name: 1000})))
"""


def fake_checkout(root, log, *, cpu=1e-5, sent=1000, seconds=1, refused="", phases=()):
    """With faults it costs three times as much, and with a flood a hundred times."""
    terms = {"cpu": cpu, "sent": sent, "seconds": seconds, "refused": refused}
    files = {
        "adkg/__init__.py": "",
        "adkg/crypto.py": "",
        "adkg/__main__.py": _ADKG.format(log=str(log), name=root.name, **terms),
        "experiments/__init__.py": "",
        "experiments/__main__.py": _EXPERIMENTS,
        "experiments/bench/probe.py": _PROBE.format(phases=phases),
    }
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    interpreter = root / ".venv" / "bin" / "python"
    interpreter.parent.mkdir(parents=True)
    interpreter.symlink_to(sys.executable)
    return Checkout(root, interpreter)


def runs_in(log):
    return [json.loads(line) for line in log.read_text().splitlines()]
