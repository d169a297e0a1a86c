"""All the code that a machine needs: the wheel, the `experiments` package, and what they import."""

import hashlib
import tomllib
from pathlib import Path
from typing import Self

from msgspec import Struct

from adkg.errors import UsageError
from experiments.aws.layout import SYSTEM
from experiments.aws.wheel import installs_on_machines, suitable_wheel, zipped

_ROOT = Path(__file__).parents[2]
_BESIDE_THE_WHEEL = ("gmpy2", "boto3")
"""For the baseline, and for reaching the bucket."""


class Bundle(Struct, frozen=True):
    archive: bytes
    requirements: str

    @classmethod
    def gather(cls, wheel_path: str | None) -> Self:
        wheel = suitable_wheel(wheel_path)
        sources = {
            path.relative_to(_ROOT).as_posix(): path.read_bytes()
            for package in sorted((_ROOT / "experiments").glob("**/__init__.py"))
            for path in sorted(package.parent.glob("*.py"))
        }
        return cls(zipped({wheel.name: wheel.data} | sources), requirements(_ROOT / "uv.lock"))

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.archive + self.requirements.encode()).hexdigest()


def requirements(lock: Path) -> str:
    """For pip: the locked versions, with the hashes of their wheels for Linux on x86-64."""
    packages = tomllib.loads(lock.read_text())["package"]
    lines: dict[str, str] = {}
    wanted = [{"name": name} for name in ("adkg", *_BESIDE_THE_WHEEL)]
    while wanted:
        need = wanted.pop()
        if "win32" in need.get("marker", "") and "!=" not in need["marker"]:
            continue
        (package,) = (
            each
            for each in packages
            if each["name"] == need["name"] and need.get("version") in (None, each["version"])
        )
        pin = f"{package['name']}=={package['version']}"
        wanted += package.get("dependencies", [])
        if package["name"] == "adkg":
            continue
        wheels = {
            each["url"].rpartition("/")[2]: each["hash"] for each in package.get("wheels", [])
        }
        if not any(map(installs_on_machines, wheels)):
            raise UsageError(f"{lock}: {pin} has no wheel for {SYSTEM}. Lock a version that has.")
        hashes = [
            f"--hash={digest}"
            for name, digest in wheels.items()
            if name.endswith("-any.whl") or ("manylinux" in name and "x86_64" in name)
        ]
        marker = [f"; {need['marker']}"] if "version" in need and "marker" in need else []
        lines[pin] = " ".join([pin, *marker, *hashes])
    return "\n".join(sorted(lines.values()))
