"""deploy/compose.yaml in a real engine, by the instructions at its top."""

import json
import re
import shutil
import subprocess
import uuid
from pathlib import Path

from tests.support.commands import COMMAND, PATIENCE, adkg, environment, wait_for
from tests.support.services import Committee, fetch

DEPLOY = Path(__file__).parents[2] / "deploy"


def serve_a_member(compose, image, folder):
    """Alice is in the container. Two more are processes of this host, and the fourth is away."""
    shutil.copytree(DEPLOY, folder)
    (folder / "passphrase").write_text("correct horse\n")
    (folder / "passphrase").chmod(0o444)
    header = (folder / "compose.yaml").read_text().replace("\\\n#", "")
    name = f"adkg-test-{uuid.uuid4().hex[:8]}"

    with Committee(folder, 3) as committee:
        port, api = committee.reserve_port(), committee.reserve_port()
        options = {"cwd": folder, "shell": True, "text": True, "stdin": subprocess.DEVNULL}
        options["env"] = environment(
            COMPOSE_PROJECT_NAME=name,
            ADKG_IMAGE=image,
            ADKG_VOLUME=name,
            ADKG_PORT=f"127.0.0.1:{port}",
            ADKG_API_PORT=str(api),
        )

        def instruction(words):
            [line] = re.findall(rf"^#   (docker compose .*{words}.*)", header, re.MULTILINE)
            line = line.replace("alice.example.org:7400", f"127.0.0.1:{port}")
            return line.replace("exec adkg", "exec -T adkg")  # There is no terminal here.

        def shell(line):
            line = line.replace("docker compose", " ".join(compose))
            done = subprocess.run(line, capture_output=True, timeout=PATIENCE, **options)
            assert done.returncode == 0, f"{line}\n{done.stdout}{done.stderr}"
            return done.stdout.strip()

        def start(*words):
            process = subprocess.Popen([*COMMAND, *words], env=environment())
            committee.enter_context(process)
            committee.callback(process.kill)

        shell(f"docker volume create {name}")
        committee.callback(shell, f"docker volume rm {name}")
        committee.callback(shell, "docker compose down --volumes")
        for j in (1, 2):
            committee.start(j)
        shell(instruction("adkg init"))
        shell(instruction("up --detach"))
        container = shell(f"docker ps --all --quiet --filter=volume={name}")
        shell(instruction("card.json"))

        ceremony = folder / "ceremony.toml"
        cards = [home / "card.json" for home in committee.homes.values()]
        adkg("plan", *cards, folder / "alice.json", "--curve=ed25519", "-o", ceremony)
        wait_for(lambda: "The service is up" in shell(f"docker logs {container} 2>&1"))
        for j in (1, 2):
            wait_for(lambda j=j: "The service is up" in committee.log(j))
            start("run", f"--home={committee.homes[j]}", ceremony, "--linger=0")
        shell(instruction("adkg run") + " --linger=0")
        committee.wait_until_healthy([1, 2])

        id = committee.sign(1, b"hello", wait=0)[1]["id"]
        wait_for(lambda: id in shell(instruction("adkg requests")))
        shell(instruction("adkg approve").replace("ID", id))
        assert committee.sign(1, b"hello")[0] == 200

        token = shell(instruction("api.token"))
        headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        body = json.dumps({"message_hex": "00", "wait": PATIENCE})
        assert fetch(api, "/v1/sign", "POST", body, headers)[0] == 200
        health = f"docker inspect --format '{{{{.State.Health.Status}}}}' {container}"
        wait_for(lambda: shell(health) == "healthy")
