"""The progress of a whole committee."""

import os
import pty
import subprocess
import sys
from contextlib import suppress

from adkg.cli.progress import committee_progress
from adkg.protocols.runtime.events import Phase


def test_a_terminal_gets_a_bar_for_each_stage():
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "adkg", "simulate", "-n", "4"]
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "100"}
    shown = b""
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=theirs, env=environment
    ) as run:
        os.close(theirs)
        with suppress(OSError):  # That is how Linux says that the other end has closed.
            while data := os.read(ours, 4096):
                shown += data
    os.close(ours)
    assert run.returncode == 0
    assert all(
        text in shown.decode() for text in ("Dealings checked", "Secrets erased", "━", "4/4")
    )


def test_a_large_committee_gets_ten_lines_while_it_checks_dealings(capsys):
    with committee_progress("Simulating", 1024, with_checks=True) as progress:
        for member in range(1, 1025):
            progress.entered(member, Phase.SHARING, 0)
            progress.checked(member)
    first, *lines = capsys.readouterr().err.splitlines()
    assert first == "Simulating: 1024 honest members are under way."
    assert (len(lines), lines[-1]) == (10, "Dealings checked: 1024/1024")
