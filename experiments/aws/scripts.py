"""The scripts that machines run, filled in from the files in machine/.

None may hold a doubled brace, which Systems Manager would take for a parameter.
"""

import shlex
from pathlib import Path

from experiments.aws.layout import HOME_REGION

_FOLDER = Path(__file__).parent / "machine"


def boot(expires: int) -> str:
    return _filled("boot.sh", EXPIRES=str(expires))


def install(bucket: str, requirements: str) -> str:
    source = (_FOLDER / "agent.py").read_text()
    return _filled("install.sh", REQUIREMENTS=requirements, AGENT=source, CALL_AGENT=agent(bucket))


def agent(bucket: str, *step: str) -> str:
    return shlex.join(
        ["/opt/adkg/venv/bin/python", "/opt/adkg/agent.py", HOME_REGION, bucket, *step]
    )


def _filled(name: str, **values: str) -> str:
    text = (_FOLDER / name).read_text()
    for key, value in values.items():
        text = text.replace(f"@{key}@", value)
    return text
