"""Experiments on one AWS machine a member, across the paper's eight regions. See docs/aws.md."""

from collections.abc import Sequence
from contextlib import AbstractContextManager

from experiments.aws.settings import Settings
from experiments.runs import Backend, Run


def backend(
    runs: Sequence[Run], settings: dict[str, object], out: str
) -> AbstractContextManager[Backend]:
    """Use the deployment that is up. If there is none: ask, go up, and in the end go down."""
    from experiments.aws.lease import lease  # Other back ends should not wait for boto3.

    return lease(runs, Settings.read(settings))
