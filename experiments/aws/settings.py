"""The `[aws]` table of an experiment file."""

import re
from datetime import timedelta
from typing import Annotated, Literal, Self

import msgspec
from msgspec import Meta, Struct

from adkg.ceremony.files import Fields
from adkg.errors import UsageError
from adkg.sim.wan import REGIONS
from experiments.runs import PAPER_TYPE

_INSTANCE_TYPE = re.compile(r"[a-z][a-z0-9-]{1,20}\.[a-z0-9-]{1,20}")
_REGION = re.compile(r"[a-z]{2}-[a-z]{4,9}-[0-9]{1,2}")


class Settings(Struct, frozen=True, forbid_unknown_fields=True):
    name: Annotated[str, Meta(pattern=r"\A[a-z][a-z0-9]{0,15}\Z")] = "default"
    """It tells deployments in one account apart. It is the value of their tag."""
    instance_type: str = PAPER_TYPE
    regions: tuple[str, ...] = REGIONS
    """Members are dealt out to them in this order. The first also holds the bucket."""
    hours: Annotated[float, Meta(ge=0.5, le=24)] = 2.0
    """The time from the start of `up` until the machines terminate by themselves."""
    timeout_seconds: Annotated[int, Meta(ge=1)] = 900
    """The limit for one key generation."""
    lead_seconds: Annotated[int, Meta(ge=1)] = 30
    """The time from giving the orders to the common start."""
    port: Annotated[int, Meta(ge=1024, le=65535)] = 7000
    credits: Literal["unlimited", "standard"] = "unlimited"
    """A new T3a has no CPU credits, so `standard` holds it to a fifth of each vCPU."""
    wheel: str | None = None
    """By default, one is packed from the adkg that is running."""
    yes: bool = False
    """Create machines without asking."""

    def __post_init__(self) -> None:
        if not _INSTANCE_TYPE.fullmatch(self.instance_type):
            raise ValueError(
                f"{self.instance_type!r:.50} is no instance type. Give one like {PAPER_TYPE}"
            )
        if not self.regions:
            raise ValueError("`regions` is empty. Give at least one")
        for region in self.regions:
            if not _REGION.fullmatch(region):
                raise ValueError(f"{region!r:.50} is no region. Give its code, like us-east-1")
            if self.regions.count(region) > 1:
                raise ValueError(f"`regions` has {region} more than once. Give it once")
        if self.lead_seconds + self.timeout_seconds >= self.lifetime_seconds:
            raise ValueError("`lead_seconds` and `timeout_seconds` must be shorter than `hours`")

    @property
    def lifetime_seconds(self) -> float:
        return timedelta(hours=self.hours).total_seconds()

    @classmethod
    def read(cls, table: dict[str, object], place: str = "[aws]") -> Self:
        """As in a sweep, case and spaces do not count, and one region needs no list."""
        Fields(table, place).expect((), cls.__struct_fields__)
        table = dict(table)
        if "instance_type" in table:
            table["instance_type"] = _tidied(table["instance_type"])
        if isinstance(regions := table.get("regions"), str):
            regions = regions.replace(",", " ").split()
        if isinstance(regions, list):
            table["regions"] = [_tidied(region) for region in regions]
        try:
            return msgspec.convert(table, cls)
        except msgspec.ValidationError as error:
            raise UsageError(f"{place}: {error}. docs/aws.md lists the settings.") from None


def _tidied(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value
