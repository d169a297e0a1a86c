"""Another instance type and other regions, and what is checked before anything is created."""

import json
from pathlib import Path

import botocore
import msgspec
import pytest
from msgspec.structs import replace

from adkg.sim.wan import REGIONS
from experiments.aws.cloud import Cloud
from experiments.aws.deployment import Manifest
from experiments.aws.instance_types import LISTED, ask_about, launch_properties
from experiments.aws.layout import TAG
from tests.experiments.aws.account import MANUAL, OTHER_REGIONS
from tests.experiments.aws.fleet import machines, remains, write_experiment

pytestmark = pytest.mark.usefixtures("fleet")

FRANKFURT, STOCKHOLM = OTHER_REGIONS
ONE_REGION = 'regions = "us-east-1"'
NOT_ELIGIBLE = "The specified instance type is not eligible for Free Tier."


@pytest.mark.slow
def test_flags_choose_the_machines_and_down_finds_them_by_name_alone(account, command):
    write_experiment("sizes = [5]\nrepeats = 2", aws='name = "mine"')
    command(f"aws up e.toml --yes --instance-type C6i.xlarge --regions {FRANKFURT},{STOCKHOLM}")
    for region, count in [(FRANKFURT, 3), (STOCKHOLM, 2)]:
        assert [each["InstanceType"] for each in machines(account, [region])] == [
            "c6i.xlarge"
        ] * count
    assert {call.region for call in account.changes()} == {FRANKFURT, STOCKHOLM}
    assert "CreditSpecification" not in str(account.made("CreateStack"))
    assert f"already has stacks or machines in {FRANKFURT}" in command("aws up e.toml --yes", 2)

    command("aws run e.toml --out out")
    results = json.loads(Path("out/results.json").read_text())
    hardware = results["runs"][0]["hardware"]
    assert (hardware["processor"], hardware["cores"]) == ("AWS c6i.xlarge", 4)
    assert (hardware["regions"], hardware["cpu_credits"]) == ([FRANKFURT, STOCKHOLM], "none")
    (script,) = account.made("SendCommand")[-1].parameters["Parameters"]["commands"]
    assert f"agent.py {FRANKFURT} " in script

    original = Path("e.toml").read_text()
    for line, has in [('instance_type = "t3a.medium"', "c6i.xlarge"), (ONE_REGION, STOCKHOLM)]:
        Path("e.toml").write_text(original + line)
        said = command("aws run e.toml --out other", 2)
        assert "is up with" in said
        assert has in said
    Path("e.toml").write_text(original)

    # As if its first run had been on the paper's machines, before results named their regions.
    results["runs"].pop()
    older = json.loads(json.dumps(results))
    older["runs"][0]["hardware"] = {"processor": "AWS t3a.medium"}
    Path("out/results.json").write_text(json.dumps(older))
    for verb in ("run", "collect"):
        assert "it would mix runs" in command(f"aws {verb} e.toml --out out", 2)

    assert "Nothing of deployment 'mine' is left" in command("aws down --name mine")
    assert remains(account) == []

    Path("out/results.json").write_text(json.dumps(results))
    assert "--instance-type c6i.xlarge --regions" in command("run e.toml --out out", 2, "y\n")
    assert remains(account) == []


def test_an_account_that_may_use_only_one_region_runs_there(account, command):
    for region in (*REGIONS, STOCKHOLM):
        account.fail("DescribeStacks", "AccessDenied", region=region)
        account.fail("DescribeRegions", "UnauthorizedOperation", region=region)
    account.fail("GetAccountPlanState", "AccessDeniedException")
    write_experiment(aws=f'instance_type = "t3.small"\nregions = ["{FRANKFURT}"]\nyes = true')
    assert "4 t3.small machines" in command("run e.toml --out out")
    assert remains(account) == []
    assert "may not look into ap-northeast-1" in command(f"aws down --regions {FRANKFURT}")
    assert "may remain" in command("aws down", 1)


def test_down_does_not_call_a_region_empty_that_did_not_answer(account, command):
    account.fail("DescribeStacks", "InternalFailure", region=STOCKHOLM)
    said = command(f"aws down --regions {FRANKFURT}", 1)
    assert f"may remain, and cost money: {STOCKHOLM}" in said
    assert f"down --name default --regions {FRANKFURT}`" in said


def test_an_up_gives_way_to_one_with_its_name_in_another_region(account, command):
    def rival(call, answer):
        account.client("cloudformation", STOCKHOLM).create_stack(
            StackName="adkg-default-store",
            TemplateBody=json.dumps({"Resources": {"G": {"Type": "AWS::EC2::InternetGateway"}}}),
            Tags=[{"Key": TAG, "Value": "default"}],
        )

    account.edit("CreateStack", rival)
    write_experiment(aws=ONE_REGION)
    assert f"adkg-default-store in {STOCKHOLM}" in command("aws up e.toml --yes", 2)
    assert [call.region for call in account.made("DeleteStack")] == ["us-east-1"]
    assert remains(account) == ["adkg-default-store"]


@pytest.mark.parametrize("line", ["plan e.toml", "up e.toml --yes"])
@pytest.mark.parametrize("told_by", ["dry run", "plan"])
def test_a_free_plan_is_found_out_before_anything_exists(account, command, line, told_by):
    def described(name, architecture):
        return {"InstanceType": name, "ProcessorInfo": {"SupportedArchitectures": [architecture]}}

    eligible = [described("t4g.small", "arm64"), described("t3.small", "x86_64")]
    account.answer(
        "DescribeInstanceTypes",
        lambda call: {"InstanceTypes": eligible} if "Filters" in call.parameters else None,
    )
    if told_by == "plan":
        account.answer("GetAccountPlanState", lambda call: {"accountPlanType": "FREE"})
    else:
        account.fail("DryRun", "InvalidParameterCombination", NOT_ELIGIBLE)
    write_experiment(aws=ONE_REGION)
    said = command(f"aws {line}", 2)
    assert "free plan, which cannot launch t3a.medium" in said
    assert said.endswith("in us-east-1: t3.small.")
    assert account.changes() == []


def test_a_free_plan_may_have_an_eligible_type(account, command):
    account.answer("GetAccountPlanState", lambda call: {"accountPlanType": "FREE"})
    eligible = {"InstanceTypes": [{"FreeTierEligible": True}]}
    account.answer("DescribeInstanceTypes", lambda call: eligible)
    write_experiment(aws=ONE_REGION)
    assert "has room" in command("aws plan e.toml --instance-type t3.small")


def test_the_dry_run_is_of_the_real_machine_in_every_region_that_gets_one(account, command):
    write_experiment()
    account.fail("DryRun", "VPCIdNotSpecified", region="us-west-1")
    assert "the dry run in us-west-1 proved nothing" in command("aws plan e.toml")
    assert sorted(call.region for call in account.made("DryRun")) == sorted(REGIONS[:4])
    asked = account.made("DryRun")[0].parameters
    real = launch_properties(LISTED["t3a.medium"], asked["ImageId"], "unlimited")
    assert real.items() <= asked.items()
    assert remains(account) == []

    account.fail("DryRun", "UnauthorizedOperation", region="eu-west-1")
    assert "eu-west-1: these credentials may not" in command("aws up e.toml --yes", 2)
    assert account.changes() == []


def test_price_and_quota_follow_the_type(account, command):
    write_experiment(aws=ONE_REGION)
    said = command("aws plan e.toml --offline --instance-type c6a.xlarge")
    assert "us-east-1 4 16 0.64" in said  # 4 * (0.153 + 0.005 + 8 * 0.10 / 730)
    assert "$1.27, or $1.27 with every vCPU" in said
    assert account.calls == []

    account.quotas["L-1216C47A"] = 31
    said = command("aws plan e.toml --instance-type m5.2xlarge", 2)
    assert "us-east-1 4 32 unknown" in said
    assert "there is no estimate" in said
    assert "needs 32 vCPUs" in said
    assert "quota of its own" in command("aws plan e.toml --instance-type g4dn.2xlarge")


def test_the_listed_types_are_as_aws_describes_them_and_in_the_manual(account):
    cloud = Cloud(["us-east-1"])
    for name, kind in LISTED.items():
        assert ask_about(cloud, name) == replace(kind, virginia_hour=None)
        assert name in MANUAL


@pytest.mark.parametrize(
    ("table", "flags", "complaint"),
    [
        ('instance_type = "t4g.small"', "", "is arm64, and the machines' image"),
        ('instance_type = "t3.smal"', "", "has no instance type t3.smal"),
        ('instance_type = "large"', "", "[aws]: 'large' is no instance type"),
        ("instance_type = 3", "", "instance_type"),
        ("", "--instance-type=", "--instance-type: '' is no instance type"),
        ('credits = "standard"', "--instance-type c6a.large", "has no CPU credits"),
        ("regions = []", "", "is empty"),
        ("regions = [1]", "", "regions"),
        ('regions = ["us-east-1a"]', "", "is no region"),
        ("", "--regions us-east-1 --regions US-EAST-1", "--regions: `regions` has us-east-1 more"),
        ("", "--regions af-south-1", "has no region af-south-1. Enable it"),
    ],
)
def test_a_bad_choice_is_refused_with_nothing_created(account, command, table, flags, complaint):
    write_experiment(aws=table)
    for verb in ("plan", "up --yes"):
        assert complaint in command(f"aws {verb} e.toml {flags}", 2)
    assert account.changes() == []


def test_offline_knows_only_the_listed_types(account, command):
    write_experiment()
    assert "Drop --offline" in command("aws plan e.toml --offline --instance-type m5.large", 2)
    assert account.calls == []


def test_an_old_botocore_creates_nothing_but_may_still_remove(account, command, monkeypatch):
    monkeypatch.setattr(botocore, "__version__", "1.43.2")
    write_experiment(aws=ONE_REGION)
    assert "botocore 1.43.2 would ask" in command("aws up e.toml --yes", 2)
    assert account.changes() == []
    command("aws down e.toml")


def test_a_manifest_without_type_or_regions_is_of_the_papers_set_up():
    older = b'{"machines":[],"port":7000,"credits":"unlimited","expires":1,"code":""}'
    manifest = msgspec.json.decode(older, type=Manifest)
    assert (manifest.kind.name, manifest.regions) == ("t3a.medium", REGIONS)
