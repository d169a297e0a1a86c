"""The package as users get it: installed by pip, and run far from the checkout."""

import fcntl
import json
import os
import platform
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]

pytestmark = pytest.mark.skipif(not (ROOT / ".git").exists(), reason="this is not a git checkout")


def run(*command, cwd, **variables):
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("PYTHON", "VIRTUAL_ENV"))}
    done = subprocess.run(
        command, cwd=cwd, env=inherited | variables, capture_output=True, text=True, timeout=1500
    )
    assert done.returncode == 0, f"{command}\n{done.stdout[-4000:]}{done.stderr[-4000:]}"
    return done.stdout


@contextmanager
def cargo_target():
    """Cargo tells copies of a crate apart only by time stamps. So builds take turns, and they
    stay out of the developer's own folder, except in CI, where every copy is the same."""
    usual = ROOT / "rust_ext" / "target"
    folder = usual if os.environ.get("CI") else usual / "packaging"
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "packaging.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield {"CARGO_TARGET_DIR": str(folder)}


@pytest.fixture
def tools(tmp_path):
    # Optimising the crate itself takes over a minute, and every other test has that build.
    (tmp_path / ".cargo").mkdir()
    (tmp_path / ".cargo" / "config.toml").write_text(
        "[profile.release.package.adkg-native]\nopt-level = 0\ncodegen-units = 16\n"
    )
    run(sys.executable, "-m", "venv", "venv", cwd=tmp_path)
    return tmp_path / "venv" / "bin"


def assert_makes_a_key(tools, folder):
    where = run(tools / "python", "-c", "import adkg; print(adkg.__file__)", cwd=folder)
    package = Path(where.strip()).parent
    assert package.is_relative_to(tools.parent)
    assert (package / "py.typed").is_file()
    assert not (package.parent / "experiments").exists()
    assert (package / "crypto" / "_native.pyi").is_file()
    if platform.machine() == "x86_64":
        # Both libraries choose at run time, so it is enough that the code is there.
        [extension] = (path.read_bytes() for path in package.glob("crypto/_native*.so"))
        assert b"spec_avx2" in extension, "curve25519-dalek has no vector back end"
        assert b"mulx_mont_384" in extension, "blst has no ADX assembly"

    result = json.loads(run(tools / "adkg", "local", "--out", "out", "--json", cwd=folder))
    assert [node["status"] for node in result["nodes"]] == ["done"] * 4
    verdict = json.loads(run(tools / "adkg", "verify", "out/record.json", "--json", cwd=folder))
    assert (verdict["valid"], verdict["public_key"]) == (True, result["public_key"])


@pytest.mark.sweep
def test_a_wheel_of_the_working_tree_runs(tools, tmp_path):
    source = tmp_path / "source"
    names = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    with cargo_target() as variables:
        for name in names.split("\0"):
            if (ROOT / name).is_file():
                (source / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(ROOT / name, source / name)
        run(tools / "pip", "wheel", "--no-deps", source, cwd=tmp_path, **variables)
    shutil.rmtree(source)

    [wheel] = tmp_path.glob("adkg-*-cp311-abi3-*.whl")
    run(tools / "pip", "install", wheel, cwd=tmp_path)
    assert_makes_a_key(tools, tmp_path)


@pytest.mark.slow
def test_an_install_of_the_last_commit_from_a_git_url_runs(tools, tmp_path):
    with cargo_target() as variables:
        url, variables["TMPDIR"] = f"git+{ROOT.as_uri()}", str(tmp_path)
        run(tools / "pip", "install", "--no-cache-dir", url, cwd=tmp_path, **variables)
    [tags] = tools.parent.glob("lib/*/site-packages/adkg-*.dist-info/WHEEL")
    assert "cp311-abi3-" in tags.read_text()
    assert_makes_a_key(tools, tmp_path)
