"""What a deployment needs and costs. Nothing here talks to AWS."""

import textwrap
from collections.abc import Sequence

from experiments.aws.layout import DISK_GIB, INSTANCE_TYPE, SYSTEM, VCPUS, spread
from experiments.aws.settings import Settings
from experiments.aws.words import counted
from experiments.runs import Run

# US dollars. The first is from AWS's price list of 2026-02-09, as copied into
# aws/karpenter-provider-aws, pkg/providers/pricing/zz_generated.pricing_aws.go at commit 265ee0ba.
VIRGINIA_HOUR = 0.0376
ELSEWHERE_HOUR = 0.05
ADDRESS_HOUR = 0.005
DISK_GIB_HOUR = 0.10 / 730
SURPLUS_VCPU_HOUR = 0.05
TRANSFER_GB = 0.09

PRICES = f"""\
Prices are not looked up. ${VIRGINIA_HOUR} an hour for us-east-1 is from AWS's price list of \
2026-02-09, as copied in aws/karpenter-provider-aws. The others are round figures that were \
checked against no list: ${ELSEWHERE_HOUR} a machine elsewhere, ${ADDRESS_HOUR} an address, \
${SURPLUS_VCPU_HOUR} a vCPU-hour of credits, $0.10 a GiB-month of disk and ${TRANSFER_GB} a GB \
sent. Tax is left out. See https://aws.amazon.com/ec2/pricing/on-demand/."""

# What a member sends, over n squared: 3.32 MB and 18.9 MB at n = 64 (section 7.3 of the paper).
_BYTES = {"adkg": 3.32e6 / 64**2, "baseline": 18.9e6 / 64**2}


def machines_for(runs: Sequence[Run]) -> int:
    return max(run.n for run in runs)


def hourly(region: str) -> float:
    """One machine, with its address and disk."""
    machine = VIRGINIA_HOUR if region == "us-east-1" else ELSEWHERE_HOUR
    return machine + ADDRESS_HOUR + DISK_GIB * DISK_GIB_HOUR


def describe(runs: Sequence[Run], settings: Settings) -> str:
    n = machines_for(runs)
    counts = spread(n)
    hour = sum(count * hourly(region) for region, count in counts.items())
    credits = n * VCPUS * SURPLUS_VCPU_HOUR if settings.credits == "unlimited" else 0.0
    traffic = sum(_BYTES[run.protocol] * run.n**3 for run in runs) / 1e9 * TRANSFER_GB
    whole = hour * settings.hours + traffic
    return "\n".join(
        [
            f"Deployment {settings.name!r}: {n} {INSTANCE_TYPE} machines with {SYSTEM}, "
            f"for {counted(len(runs), 'run')}.",
            "",
            f"{'Region':<16}{'Machines':>9}{'vCPU quota needed':>19}{'$ an hour':>11}",
            *(
                f"{region:<16}{count:>9}{count * VCPUS:>19}{count * hourly(region):>11.2f}"
                for region, count in counts.items()
            ),
            "",
            f"Each region also needs room for one VPC, and for {n} security group rules a machine.",
            f"The machines terminate by themselves after {settings.hours:g} hours.",
            f"Estimated cost: ${hour:.2f} an hour, and ${traffic:.2f} for the runs' traffic.",
            f"Left up to the end: ${whole:.2f}, or ${whole + credits * settings.hours:.2f} "
            "with every vCPU always busy.",
            "",
            textwrap.fill(PRICES, 96, break_on_hyphens=False),
        ]
    )
