"""Builds the program that signs through the frost crates."""

import json
import subprocess
from functools import cache
from pathlib import Path

CRATE = Path(__file__).parent / "frost_signer"


@cache
def frost_signer():
    command = ["cargo", "build", "--locked", "--message-format=json-render-diagnostics"]
    lines = subprocess.check_output(command, cwd=CRATE).splitlines()
    [path] = filter(None, (json.loads(line).get("executable") for line in lines))
    return path


def folder_of(package):
    """Where cargo has unpacked one of its dependencies."""
    command = ["cargo", "metadata", "--locked", "--format-version=1"]
    packages = json.loads(subprocess.check_output(command, cwd=CRATE))["packages"]
    [manifest] = (found["manifest_path"] for found in packages if found["name"] == package)
    return Path(manifest).parent
