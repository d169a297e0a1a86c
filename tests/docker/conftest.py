"""Base images made on this machine, so that the real Dockerfile builds without a registry."""

import fcntl
import hashlib
import os
import shutil
import ssl
import subprocess
import sys
import tempfile
import uuid
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
LABEL = "adkg.test"
"""Every layer that is built on the bases inherits it."""

CERTIFICATES = "/etc/ssl/certs/ca-certificates.crt"
INSTALL = "RUN apt-get update && apt-get install --yes --no-install-recommends"


def run(*command, check=True, **options):
    options.setdefault("timeout", 1500)
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert not (check and done.returncode), f"{command}\n{done.stdout[-4000:]}{done.stderr[-4000:]}"
    return done


def works(*command):
    return shutil.which(command[0]) and run(*command, check=False).returncode == 0


def debian_base():
    tag = "adkg-test-debian:bookworm"
    if works("docker", "image", "inspect", tag):
        return tag
    if not shutil.which("debootstrap") or os.geteuid():
        pytest.skip("making the base image needs debootstrap, run as root")
    with tempfile.TemporaryDirectory() as folder:
        tree, archive = Path(folder, "tree"), Path(folder, "tree.tar")
        run("debootstrap", "--variant=minbase", "bookworm", tree)
        run("tar", "-cf", archive, "-C", tree, "--exclude=./dev/*", "--exclude=*.deb", ".")
        run("docker", "import", f"--change=LABEL {LABEL}=1", archive, tag)
    return tag


def derived_base(*arguments, **options):
    """Workers take turns, so that the second finds the first one's Debian."""
    with Path(tempfile.gettempdir(), f"adkg-test-bases-{os.getuid()}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        return _derived_base(*arguments, **options)


def _derived_base(name, steps, version="", fill=lambda context: None):
    """The tag covers all that goes in, so an image that has it can be used again."""
    trusted = Path(ssl.get_default_verify_paths().cafile or CERTIFICATES).read_bytes()
    steps = [f"FROM {debian_base()}", *steps, "COPY trusted.crt /etc/trusted.crt"]
    steps.append("ENV PIP_CERT=/etc/trusted.crt CARGO_HTTP_CAINFO=/etc/trusted.crt")
    recipe = "\n".join(steps)
    digest = hashlib.sha256((recipe + version).encode() + trusted).hexdigest()
    tag = f"adkg-test-{name}:{digest[:12]}"
    if not works("docker", "image", "inspect", tag):
        with tempfile.TemporaryDirectory() as context:
            Path(context, "Dockerfile").write_text(recipe)
            Path(context, "trusted.crt").write_bytes(trusted)
            fill(Path(context))
            run("docker", "build", "--force-rm", "--network=host", f"--tag={tag}", context)
    return tag


def copy_toolchain(context):
    sysroot = Path(run("rustc", "--print=sysroot").stdout.strip())
    if not (sysroot / "lib" / "rustlib" / "multirust-channel-manifest.toml").exists():
        pytest.skip("making the base image needs a Rust toolchain from rustup")
    shutil.copytree(sysroot / "lib", context / "rust" / "lib", symlinks=True)
    (context / "rust" / "bin").mkdir()
    for tool in ("cargo", "rustc"):
        shutil.copy(sysroot / "bin" / tool, context / "rust" / "bin")


def build_arguments():
    """Like the public images, the one has no Python and the other no compiler."""
    steps = [f"{INSTALL} gcc libc6-dev", "COPY rust /usr/local"]
    # Optimising once more would take minutes, and show nothing. Passphrases alone need it.
    quick = r'[profile.release]\nlto = "off"\nopt-level = 0\npackage.argon2.opt-level = 2\n'
    steps.append(f"RUN mkdir /.cargo && printf '{quick}' > /.cargo/config.toml")
    rust = derived_base("rust", steps, run("rustc", "-vV").stdout, copy_toolchain)
    python = derived_base("python", [f"{INSTALL} python3-venv"])
    return [f"--build-arg=RUST_IMAGE={rust}", f"--build-arg=PYTHON_IMAGE={python}"]


class Cluster:
    """Runs docker/cluster.py on a cluster and an image that nothing else uses."""

    def __init__(self, compose, folder):
        self.name = f"adkg-test-{uuid.uuid4().hex[:8]}"
        self.image, self.network, self.folder = self.name, f"{self.name}_default", folder
        self._compose, self._build = compose, build_arguments()

    def __call__(self, *arguments, **options):
        command = [sys.executable, ROOT / "docker" / "cluster.py", f"--name={self.name}"]
        command += [f"--image={self.image}", f"--dir={self.folder}", "--build-network=host"]
        return run(*command, *self._build, *arguments, **options)

    def compose(self, *arguments):
        run(*self._compose, "-p", self.name, "-f", self.folder / "compose.json", *arguments)

    def docker(self, *arguments):
        done = run("docker", *arguments)
        return done.stdout + done.stderr if arguments[0] == "logs" else done.stdout.strip()

    def remove(self):
        """Only the bases stay, and the newest `wheel` stage, which has the compiled crates."""
        self("down", "--destroy-keys")
        if works("docker", "image", "inspect", self.image):
            command = ["docker", "build", "--force-rm", "--network=host", *self._build]
            command += ["--target=wheel", "--tag=adkg-test-wheel", "--file=docker/Dockerfile", "."]
            run(*command, cwd=ROOT, check=False)
            run("docker", "rmi", self.image)
            run("docker", "image", "prune", "--force", f"--filter=label={LABEL}")


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    if not works("docker", "version"):
        pytest.skip("there is no Docker engine")
    composes = [c for c in (["docker", "compose"], ["docker-compose"]) if works(*c, "version")]
    if not composes:
        pytest.skip("there is neither `docker compose` nor `docker-compose`")
    monkeypatch.delenv("ADKG_PASSPHRASE", raising=False)
    made = Cluster(composes[0], tmp_path / "cluster")
    yield made
    made.remove()
