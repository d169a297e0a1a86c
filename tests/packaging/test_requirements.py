"""What the lock files hold installs on every Python and Rust that the README names."""

import json
import re
import subprocess
import tomllib
from pathlib import Path

import pytest
from packaging import tags
from packaging.markers import Marker
from packaging.utils import parse_wheel_filename

ROOT = Path(__file__).parents[2]
PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
LOCK = (ROOT / "uv.lock").read_text()
PACKAGES = tomllib.loads(LOCK)["package"]

PYTHONS = re.findall(r"Python :: (3\.\d+)", "\n".join(PYPROJECT["project"]["classifiers"]))
GLIBC_MINOR = 28
MACOS = (14, 0)
SYSTEMS = [("Linux", "x86_64"), ("Linux", "aarch64"), ("Darwin", "arm64"), ("Darwin", "x86_64")]

# The README says what it takes to compile these.
COMPILED = {("Darwin", "x86_64"): {"cryptography", "json-comments", "lazy-object-proxy"}}

CRATES = [
    "rust_ext",
    "rust_ext/fuzz",
    "rust_ext/constant_time",
    "experiments/frost_dkg",
    "tests/interop/bbs_verifier",
    "tests/interop/frost_signer",
]


def numbers(version):
    return tuple(int(part) for part in version.split("."))


def accepted_tags(python, system, machine):
    if system == "Darwin":
        platforms = list(tags.mac_platforms(MACOS, machine))
    else:
        platforms = [f"manylinux_2_{minor}_{machine}" for minor in range(GLIBC_MINOR + 1)]
        platforms.append(f"manylinux2014_{machine}")
    abi = "cp" + python.replace(".", "")
    return {
        *tags.cpython_tags(numbers(python), [abi], platforms),
        *tags.compatible_tags(numbers(python), abi, platforms),
    }


def installed_packages(python, system, machine):
    """The entries of the lock that `uv sync --all-extras` takes there, but for adkg's own."""
    environment = {
        "implementation_name": "cpython",
        "os_name": "posix",
        "platform_machine": machine,
        "platform_python_implementation": "CPython",
        "platform_system": system,
        "python_full_version": f"{python}.0",
        "python_version": python,
        "sys_platform": system.lower(),
    }
    [project] = (package for package in PACKAGES if package["name"] == "adkg")
    wanted = [{"name": "adkg", "extra": project["optional-dependencies"]}]
    wanted += project["dev-dependencies"]["dev"]
    found = {}
    seen = []
    while wanted:
        need = wanted.pop()
        if need in seen or ("marker" in need and not Marker(need["marker"]).evaluate(environment)):
            continue
        seen.append(need)
        # A need has a version only if the lock has several.
        [package] = (
            each
            for each in PACKAGES
            if each["name"] == need["name"] and need.get("version") in (None, each["version"])
        )
        found[package["name"]] = package
        wanted += package.get("dependencies", [])
        for extra in need.get("extra", []):
            wanted += package["optional-dependencies"][extra]
    del found["adkg"]
    return found


def has_wheel(package, accepted):
    for wheel in package.get("wheels", []):
        *_, its_tags = parse_wheel_filename(wheel["url"].rpartition("/")[2])
        if its_tags & accepted:
            return True
    return False


@pytest.mark.parametrize(("system", "machine"), SYSTEMS)
@pytest.mark.parametrize("python", PYTHONS)
def test_every_locked_package_has_a_wheel(python, system, machine):
    packages = installed_packages(python, system, machine)
    assert {"uvloop", "gmpy2", "pytest", "botocore", "flask"} <= packages.keys()
    accepted = accepted_tags(python, system, machine)
    without = {name for name, package in packages.items() if not has_wheel(package, accepted)}
    without.discard("embit")  # It is published only as source, and has nothing to compile.
    assert without <= COMPILED.get((system, machine), set())


def test_the_lock_names_only_pypi():
    assert set(re.findall(r"://([^/\"]+)", LOCK)) == {"pypi.org", "files.pythonhosted.org"}


def minimum_rust(crate="rust_ext"):
    return tomllib.loads((ROOT / crate / "Cargo.toml").read_text())["package"]["rust-version"]


def test_the_same_versions_are_stated_everywhere():
    assert PYPROJECT["project"]["requires-python"] == f">={PYTHONS[0]}"
    assert f"Python {PYTHONS[0]} to {PYTHONS[-1]}" in (ROOT / "README.md").read_text()
    assert {minimum_rust(crate) for crate in CRATES} == {minimum_rust()}
    for page in ("README.md", "docs/docker.md", "docker/Dockerfile"):
        stated = re.findall(r"Rust\s+([\d.]+)\s+or\s+later", (ROOT / page).read_text())
        assert set(stated) == {minimum_rust()}, page


@pytest.mark.slow
def test_no_locked_crate_of_the_extension_needs_a_later_rust():
    """Clippy holds our own code to `rust-version`."""
    command = ["cargo", "metadata", "--locked", "--all-features", "--format-version=1"]
    listing = subprocess.run(command, cwd=ROOT / "rust_ext", stdout=subprocess.PIPE, check=True)
    crates = json.loads(listing.stdout)["packages"]
    needed = [numbers(crate["rust_version"])[:2] for crate in crates if crate["rust_version"]]
    assert max(needed) == numbers(minimum_rust())


def test_the_readme_runs_adkg_without_the_development_packages():
    flags = re.findall(r"uv run (.*?)adkg ", (ROOT / "README.md").read_text())
    assert set(flags) == {"--no-dev "}
