"""The files of deploy/, without systemd or an engine: their commands run on paths of the test."""

import json
import re
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from adkg.service.policy_file import load_policy
from tests.support.commands import COMMAND, PATIENCE, adkg, environment, wait_for
from tests.support.services import Committee

DEPLOY = Path(__file__).parents[2] / "deploy"
UNIT = (DEPLOY / "adkg.service").read_text().replace("\\\n", "")
COMPOSE = (DEPLOY / "compose.yaml").read_text().replace("\\\n#", "")
SERVICE = yaml.safe_load(COMPOSE)["services"]["adkg"]

slow = pytest.mark.slow


def setting(name):
    [value] = re.findall(rf"^{name}=(.*)", UNIT, re.MULTILINE)
    return value


def instruction(text, name):
    """The header's command `adkg NAME`, from that name on."""
    [line] = re.findall(rf"^#   .* adkg ({name}\b.*)", text, re.MULTILINE)
    return shlex.split(line)


def run(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE, **options)


def test_the_policy_has_no_rule_until_its_example_is_taken_up(tmp_path):
    """A last rule that asks about everything would hold up the duties of validators."""
    assert not load_policy(str(DEPLOY / "policy.toml")).rules
    edited = tmp_path / "policy.toml"
    edited.write_text(re.sub(r"# (\[\[|\w+ = )", r"\1", (DEPLOY / "policy.toml").read_text()))
    assert [rule.action for rule in load_policy(str(edited)).rules] == ["approve"]


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="there is no systemd-analyze")
def test_systemd_finds_no_fault_with_the_unit(tmp_path):
    unit = tmp_path / "adkg.service"
    text = (DEPLOY / unit.name).read_text()
    unit.write_text(text.replace("ExecStart=/usr/local/bin/adkg", f"ExecStart={sys.executable}"))
    done = run("systemd-analyze", "verify", unit)
    assert done.returncode == 0, done.stderr
    assert unit.name not in done.stdout + done.stderr  # An unknown setting is only warned of.


@slow
def test_compose_reads_the_file_and_keeps_the_api_on_loopback(tmp_path):
    tools = [tool for tool in (["docker", "compose"], ["docker-compose"]) if shutil.which(tool[0])]
    compose = next((tool for tool in tools if run(*tool, "version").returncode == 0), None)
    if not compose:
        pytest.skip("there is neither `docker compose` nor `docker-compose`")
    shutil.copytree(DEPLOY, tmp_path, dirs_exist_ok=True)
    (tmp_path / "passphrase").write_text("correct horse")
    done = run(*compose, "config", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    service = yaml.safe_load(done.stdout)["services"]["adkg"]
    members, api = map(json.dumps, service["ports"])
    assert ("7400" in members, "127.0.0.1" in members) == (True, False)
    assert ("7500" in api, "127.0.0.1" in api) == (True, True)
    assert (service["read_only"], service["cap_drop"]) == (True, ["ALL"])


@slow
@pytest.mark.parametrize("text", [UNIT, COMPOSE], ids=["systemd", "compose"])
def test_the_commands_lead_from_an_empty_folder_to_a_signature(text, tmp_path):
    """Alice follows the file. The key takes all three who are up, so it takes her approval."""
    with Committee(tmp_path, 3) as committee:
        home, ceremony = tmp_path / "alice", tmp_path / "ceremony.toml"
        port, api = committee.reserve_port(), committee.reserve_port()
        places = {
            "/var/lib/adkg": home,
            "/etc/adkg": tmp_path,
            "/run/secrets": tmp_path,
            "${CREDENTIALS_DIRECTORY}": tmp_path,
            "alice.example.org": "127.0.0.1",
            "0.0.0.0": "127.0.0.1",
            "7400": port,
            "7500": api,
        }

        def here(words):
            pattern = "|".join(map(re.escape, places))
            return [re.sub(pattern, lambda found: str(places[found[0]]), word) for word in words]

        def start(*words, **options):
            options["env"] = environment(ADKG_HOME=str(home))
            process = committee.enter_context(subprocess.Popen([*COMMAND, *words], **options))
            committee.callback(process.kill)
            return process

        def is_healthy():
            check = here(SERVICE["healthcheck"]["test"][2:])
            return run(sys.executable, *check).returncode == 0

        home.mkdir(mode=0o700)
        shutil.copy(DEPLOY / "policy.toml", tmp_path)
        (tmp_path / "passphrase").write_text("correct horse\n")
        at_home = {"ADKG_HOME": str(home)}
        typed = {"ADKG_PASSPHRASE": "correct horse"} if text is UNIT else {}
        adkg(*here(instruction(text, "init")), env=at_home | typed)

        serve = shlex.split(setting("ExecStart"))[1:] if text is UNIT else SERVICE["command"]
        log = tmp_path / "log"
        service = start(*here(serve), stderr=committee.enter_context(log.open("w")))
        wait_for(lambda: "The service is up" in log.read_text() or service.poll() is not None)
        assert service.poll() is None, log.read_text()
        assert not is_healthy()

        cards = [path / "card.json" for path in (*committee.homes.values(), home)]
        adkg("plan", *cards, "--curve=ed25519", "-o", ceremony)
        for j in (1, 2):
            committee.start(j)
        for j in (1, 2):
            wait_for(lambda j=j: "The service is up" in committee.log(j))
            start("run", f"--home={committee.homes[j]}", ceremony, "--linger=0")
        words = here(instruction(text, "run"))
        joining = start(
            *(words[: words.index("<")] if "<" in words else words), stdin=subprocess.PIPE
        )
        joining.stdin.write(ceremony.read_bytes())
        joining.stdin.close()
        committee.wait_until_healthy([1, 2])
        wait_for(is_healthy)

        id = committee.sign(1, b"hello", wait=0)[1]["id"]
        listing = here(instruction(text, "requests"))
        wait_for(lambda: id in adkg(*listing, env=at_home).stdout)
        assert committee.sign(1, b"hello", wait=0)[0] == 202
        adkg(*here(instruction(text, "approve"))[:-1], id, env=at_home)
        assert committee.sign(1, b"hello")[0] == 200

        _, flag, process = setting("ExecReload").split()
        assert process == "$MAINPID"
        service.send_signal(signal.Signals[f"SIG{flag[1:]}"])
        wait_for(lambda: "The policy is reloaded" in log.read_text())
        service.terminate()
        assert service.wait(PATIENCE) == 0
