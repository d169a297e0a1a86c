"""What docker/cluster.py refuses before it touches an engine. `docker` here is a stand-in."""

import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

SCRIPT = Path(__file__).parents[2] / "docker" / "cluster.py"


def cluster(tmp_path, *arguments, tools):
    for name, body in tools.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / name).chmod(0o755)
    command = [sys.executable, "-S", SCRIPT, f"--dir={tmp_path / 'cluster'}", *arguments]
    done = subprocess.run(command, env={"PATH": str(tmp_path)}, capture_output=True, text=True)
    assert done.stdout == ""
    assert "Traceback" not in done.stderr
    return done


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-n", "3"], "Give 4 to 128"),
        (["-n", "129"], "Give 4 to 128"),
        (["-n", "four"], "invalid int value"),
        (["--name", "../Keys"], "cannot be part of a host name"),
        (["--image=--privileged"], "not an image's name"),
        (["--destroy-keys"], "only with `down`"),
        (["down", "--destroy"], "unrecognized arguments"),
    ],
)
def test_bad_input_is_wrong_usage(tmp_path, arguments, message):
    done = cluster(tmp_path, *arguments, tools={})
    assert done.returncode == 2
    assert message in done.stderr


@pytest.mark.parametrize(
    ("tools", "message"),
    [
        ({}, "there is no `docker` command"),
        ({"docker": "echo no daemon >&2; exit 1"}, "could not reach the Docker engine:\nno daemon"),
        ({"docker": '[ "$1" = version ]'}, "neither `docker compose` nor `docker-compose`"),
        ({"docker": '[ "$1" = version ]', "docker-compose": "true"}, "could not build the image"),
        ({"docker": '[ "$1" = version ] || [ "$1" = compose ]'}, "could not build the image"),
    ],
)
def test_what_is_missing_is_named(tmp_path, tools, message):
    done = cluster(tmp_path, tools=tools)
    assert done.returncode == 1
    assert message in done.stderr


def test_a_folder_that_cannot_be_made_is_named(tmp_path):
    (tmp_path / "cluster").touch()
    done = cluster(tmp_path, tools={"docker": "true"})
    assert done.returncode == 2
    assert f"{tmp_path / 'cluster'}: File exists" in done.stderr
