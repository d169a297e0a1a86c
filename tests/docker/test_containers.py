"""One test, since every xdist worker would build the image for itself."""

import json
import subprocess
import sys
import time
from pathlib import Path

import pytest

from adkg.ceremony.record import Record
from tests.docker.deployed import serve_a_member
from tests.experiments.own_files import DATA, check_program, write_own_files

pytestmark = pytest.mark.slow


def test_a_cluster_survives_a_kill_and_a_partition_and_keeps_its_key(cluster, monkeypatch):
    refused = cluster("-t", "2", check=False)
    assert refused.returncode == 2, refused.stderr[-4000:]
    assert "could not plan the ceremony" in refused.stderr
    assert in_image(cluster, "id -u") != "0"
    assert (
        in_image(cluster, "find /opt/adkg -writable ! -type l; command -v cargo cc || true") == ""
    )

    cluster("prepare", "-n", "4")
    members = [f"{cluster.name}-member-{index}" for index in (1, 2, 3, 4)]
    key = finish_despite_faults(cluster, *members[:3])

    # The fourth has been away for the whole ceremony.
    announced = f"Public key (ristretto255): {key}\n"
    assert cluster(timeout=600).stdout == announced
    record = Record.load(cluster.folder / "record.json")
    record.verify()
    assert record.public_key.hex() == key
    assert list(record.signers) == [1, 2, 3, 4]
    for index, member in enumerate(members, 1):
        exported = json.loads(in_image(cluster, "adkg export --secret", member))
        assert (exported["index"], exported["public_key"]) == (index, key)
        assert exported["share"]
    assert cluster.docker("network", "inspect", "--format={{.Internal}}", cluster.network) == "true"

    # The volumes alone bring the cluster back, and neither tool removes them unasked.
    cluster.compose("down", "--volumes")
    for file in cluster.folder.iterdir():
        file.unlink()
    refused = cluster("-n", "5", check=False)
    assert refused.returncode == 2
    assert "planned with --nodes 4, not 5" in refused.stderr
    assert cluster(timeout=600).stdout == announced
    cluster("down")
    assert remains(cluster) == members

    cluster.docker("volume", "rm", members[0])
    refused = cluster(check=False)
    assert refused.returncode == 1
    assert f"no volume named {members[0]}" in refused.stderr
    cluster("down", "--destroy-keys")
    assert remains(cluster) == []

    monkeypatch.setenv("ADKG_PASSPHRASE", "correct horse")
    cluster("prepare", "-n", "5", "-k", "4", "--curve", "BLS12-381")
    monkeypatch.setenv("ADKG_PASSPHRASE", "wrong horse")
    refused = cluster(check=False, timeout=600)
    assert refused.returncode == 1
    assert "passphrase" in refused.stderr
    cluster("down")
    monkeypatch.setenv("ADKG_PASSPHRASE", "correct horse")
    assert cluster(timeout=600).stdout.startswith("Public key (bls12-381): ")
    record = Record.load(cluster.folder / "record.json")
    assert (record.n, record.threshold) == (5, 4)

    run_an_experiment(cluster)
    serve_a_member(cluster._compose, cluster.image, cluster.folder / "deploy")


def run_an_experiment(cluster):
    """The same containers serve every protocol in turn, and none of them outlives the sweep."""

    def left_over():
        only = ["--quiet", "--filter=label=adkg.experiment"]
        containers = cluster.docker("container", "ls", "--all", *only).split()
        return {*containers, *cluster.docker("network", "ls", *only).split()}

    file, out, before = cluster.folder / "sweep.toml", cluster.folder / "out", left_over()
    write_own_files(cluster.folder)
    file.write_text(f"""
        {DATA}
        backend = "docker"
        sizes = [4]
        sweep = [
            {{faults = "crash", wan = "aws"}},
            {{protocol = "baseline", thresholds = "t+1"}},
            {{protocol = "mine:program", schedule = "mine:SlowHello", uplink_mbit = 1}},
            {{protocol = "mine:VARIANT"}},
        ]
        docker = {{image = "{cluster.image}", build_network = "host", timeout_seconds = 120}}
    """)
    command = [sys.executable, "-m", "experiments", "run", file, "--out", out]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-4000:]
    crashed, baseline, program, variant = json.loads((out / "results.json").read_text())["runs"]
    assert (list(crashed["members"]), list(baseline["members"])) == (list("234"), list("1234"))
    assert crashed["public_key"] != baseline["public_key"]
    check_program(program)
    assert program["mean"]["seconds"] > 0.7
    assert "Hello" in variant["split"]["bytes_by_kind"]
    assert "Emulated: containers" in (out / "report.md").read_text()
    assert left_over() <= before


def finish_despite_faults(cluster, killed, cut_off, third):
    """It takes three members to finish, and until the last step at most two can talk. So both
    faults land mid-ceremony, and there is no key unless both victims take part again."""

    def is_under_way(member, peer):
        now = status(cluster, member)
        return now and now["phase"] == "sharing" and now["members"][peer - 1]["linked"]

    cluster.compose("up", "--detach", killed, cut_off)
    wait_until(cluster, lambda: is_under_way(killed, 2) and is_under_way(cut_off, 1))

    cluster.docker("network", "disconnect", cluster.network, cut_off)
    cluster.docker("kill", "--signal=KILL", killed)
    assert cluster.docker("wait", killed) == "137"
    cluster.docker("start", killed)
    cluster.compose("up", "--detach", third)
    wait_until(cluster, lambda: is_under_way(killed, 3) and is_under_way(third, 1))
    assert "Resuming from the journal" in cluster.docker("logs", killed)
    assert not status(cluster, third)["members"][1]["linked"]
    assert not any(status(cluster, member)["has_share"] for member in (killed, cut_off, third))

    cluster.docker("network", "connect", cluster.network, cut_off)
    for member in (killed, cut_off, third):
        wait_until(cluster, lambda member=member: status(cluster, member)["has_share"])
    finished = [status(cluster, member) for member in (killed, cut_off, third)]
    assert [member["blamed"] for member in finished] == [[], [], []]
    [key] = {member["public_key"] for member in finished}
    return key


def in_image(cluster, script, volume=None):
    mounts = [f"--volume={volume}:/var/lib/adkg"] if volume else []
    command = ["run", "--rm", "--network=none", "--entrypoint=sh", *mounts, cluster.image]
    return cluster.docker(*command, "-c", script)


def status(cluster, member):
    report = cluster.docker("exec", member, "adkg", "status", "--json")
    ceremonies = json.loads(report)["ceremonies"]
    return ceremonies[0] if ceremonies else None


def remains(cluster):
    kinds = {"container": ["--all"], "network": [], "volume": []}
    only = ["--quiet", f"--filter=name={cluster.name}"]
    return sorted(
        name
        for kind, options in kinds.items()
        for name in cluster.docker(kind, "ls", *options, *only).split()
    )


def wait_until(cluster, condition):
    for _ in range(150):
        if condition():
            return
        time.sleep(0.5)
    names = cluster.docker("ps", "--all", "--format={{.Names}}", f"--filter=name={cluster.name}")
    logs = [f"{name}:\n{cluster.docker('logs', name)}" for name in names.split()]
    pytest.fail("\n".join(["The cluster has stalled.", *logs]))
