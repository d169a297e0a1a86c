"""The commands, from plan to down, on moto."""

import json
import os
import shutil
import signal
from collections import Counter
from pathlib import Path

import pytest

from adkg.errors import AdkgError, UsageError
from adkg.sim.wan import REGIONS
from experiments.aws import backend
from experiments.aws.bundle import Bundle
from experiments.aws.jobs import Job
from experiments.aws.layout import TAG
from experiments.member import NOT_LINKED
from tests.experiments.aws.fleet import FOUR, HOME_REGION, machines, remains, write_experiment

pytestmark = pytest.mark.usefixtures("fleet")


def outcomes(folder="out"):
    return json.loads(Path(folder, "results.json").read_text())["runs"]


def test_one_command_asks_spreads_every_size_evenly_and_leaves_nothing(account, command):
    write_experiment("sizes = [4, 9]")
    said = command("run e.toml --out out", typed="y\n")

    assert "Create 9 machines in account 123456789012?" in said
    assert [(each["error"], each["emulated"]) for each in outcomes()] == [(None, False)] * 2
    assert outcomes()[0]["hardware"]["processor"] == "AWS t3a.medium"
    for n in (4, 9):
        used = Counter()
        for call in account.made("SendCommand"):
            (script,) = call.parameters["Parameters"]["commands"]
            if f"-n{n}-" in call.parameters["Comment"] and " run " in script:
                used[call.region] += len(call.parameters["InstanceIds"])
        assert used == Counter((REGIONS * 2)[:n])
    assert remains(account) == []


@pytest.mark.slow
def test_step_by_step_and_down_touches_only_what_has_the_tag(account, command, monkeypatch):
    write_experiment(aws='name = "mine"')
    ec2, formation = (
        account.client("ec2", "eu-west-1"),
        account.client("cloudformation", "us-east-2"),
    )
    template = json.dumps({"Resources": {"Gateway": {"Type": "AWS::EC2::InternetGateway"}}})
    theirs = [{"Key": TAG, "Value": "mine2"}]
    formation.create_stack(StackName="adkg-mine-us-east-2", TemplateBody=template)
    formation.create_stack(StackName="adkg-mine2-us-east-2", TemplateBody=template, Tags=theirs)
    tags = [{"ResourceType": "instance", "Tags": theirs}]
    ec2.run_instances(ImageId="ami-1", MinCount=1, MaxCount=1, TagSpecifications=tags)
    account.client("s3", "us-east-1").create_bucket(Bucket="adkg-mine-store")
    before = remains(account)

    assert "is not up. Use `aws up e.toml`" in command("aws run e.toml --out out", 2)
    assert "costs money until `aws down`" in command("aws up e.toml --yes")
    assert "already has stacks or machines" in command("aws up e.toml --yes", 2)

    ours = [each for each in machines(account) if each["InstanceId"] not in before]
    assert [(each["InstanceType"], each.get("KeyName")) for each in ours] == [
        ("t3a.medium", None)
    ] * 4
    home = account.client("ec2", HOME_REGION)
    ids = [group["GroupId"] for group in ours[0]["SecurityGroups"]]
    ((rule,),) = [
        g["IpPermissions"] for g in home.describe_security_groups(GroupIds=ids)["SecurityGroups"]
    ]
    assert (rule["IpProtocol"], rule["FromPort"], rule["ToPort"]) == ("tcp", 7000, 7000)
    sources = {each["CidrIp"] for each in rule["IpRanges"]}
    assert sources == {f"{each['PublicIpAddress']}/32" for each in ours}

    said = command("aws run e.toml --out out")
    assert "stays up" in said
    assert "Installing" not in said
    assert [each["error"] for each in outcomes()] == [None]

    with monkeypatch.context() as patch:
        patch.setattr(Bundle, "gather", lambda path: Bundle(b"newer code", ""))
        with backend(FOUR, {"name": "mine"}, ""):
            assert account.made("SendCommand")[-1].parameters["Comment"] == "adkg: set-up"

    write_experiment("sizes = [5]", aws='name = "mine"')
    assert "has 4 machines, not 5" in command("run e.toml --out larger", 2)

    Path("e.toml").unlink()
    shutil.rmtree("out")
    assert "Other deployments, which --name removes: mine2." in command("aws down --name mine")
    assert remains(account) == before


def test_down_needs_none_of_the_users_code(account, command):
    write_experiment('sizes = [4]\nprotocol = "gone:program"', aws='name = "mine"')
    assert "there is no gone.py" in command("aws up e.toml --yes", 2)
    assert account.calls == []
    assert "Nothing of deployment 'mine' is left" in command("aws down e.toml")


@pytest.mark.slow
def test_results_outlive_the_coordinator_and_the_machines(account, command, monkeypatch):
    write_experiment("sizes = [4]\nrepeats = 2")
    command("aws up e.toml --yes")

    def die(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Job, "results", die)
        command("aws run e.toml --out lost", 1)
    (last,) = machines(account, ["us-east-1"])
    account.client("ec2", "us-east-1").terminate_instances(InstanceIds=[last["InstanceId"]])
    assert "has lost 1 of its machines" in command("aws run e.toml --out lost", 2)
    assert "1 finished run that nobody has fetched" in command("aws down")
    assert machines(account) == []

    assert "out has 1 of 2 runs" in command("aws collect e.toml --out out")
    (collected,) = outcomes()
    assert (collected["error"], len(collected["members"])) == (None, 4)
    assert "Nothing of deployment 'default' is left" in command("aws down e.toml")
    assert "has no bucket" in command("aws collect e.toml --out out", 2)

    assert "Resuming: 1 of 2" in command("run e.toml --out out", 2, typed="n\n")
    assert remains(account) == []


def test_plan_and_an_up_that_is_not_agreed_to_change_nothing(account, command):
    write_experiment("sizes = [16, 128]")
    said = command("aws plan e.toml")
    assert "ap-northeast-1 16 32" in said
    assert "$6.98 an hour" in said
    assert "has room" in said

    write_experiment()
    assert "Nothing was created" in command("aws up e.toml", 2, typed="")

    account.quotas["L-1216C47A"] = 1
    assert "us-east-1: needs 2 vCPUs" in command("aws up e.toml --yes", 2)
    assert account.changes() == []


def test_an_up_that_fails_in_one_region_cleans_up_in_all(account, command):
    write_experiment()
    account.fail("RunInstances", "VcpuLimitExceeded", region="us-west-1")
    said = command("aws up e.toml --yes", 1)
    assert "us-west-1: RunInstances failed (VcpuLimitExceeded" in said
    assert "Service Quotas" in said
    assert remains(account) == []


def test_an_up_that_is_killed_cleans_up(account, command):
    write_experiment()

    def kill(call, answer):
        if call.region == "eu-west-1":
            assert signal.getsignal(signal.SIGTERM) is signal.default_int_handler
            os.kill(os.getpid(), signal.SIGTERM)

    account.edit("RunInstances", kill)
    assert "Removing what there is of it" in command("aws up e.toml --yes", 1)
    assert remains(account) == []


def test_an_up_that_loses_a_race_for_the_name_deletes_nothing(account):
    account.fail("CreateStack", "AlreadyExistsException")
    with pytest.raises(UsageError, match="already has the stack"), backend(FOUR, {"yes": True}, ""):
        pass
    assert account.calls[-1].operation == "CreateStack"


@pytest.mark.slow
def test_a_start_that_came_too_soon_is_set_later_and_an_error_still_leads_down(account, capsys):
    failures = []

    def fail(call, answer):
        if call.region == HOME_REGION and failures:
            answer.update(Status="Failed", StandardErrorContent=failures.pop())

    account.edit("GetCommandInvocation", fail)

    def sweep():
        with backend(FOUR, {"yes": True}, "") as deployment:
            failures.append(f"member 1 {NOT_LINKED}")
            assert len(deployment.run(FOUR[0])) == 4
            assert "with a lead of 60 s" in capsys.readouterr().err

            failures.append("out of memory")
            with pytest.raises(AdkgError, match="out of memory"):
                deployment.run(FOUR[0])

            deployment._cloud._skew += 2 * 3600 - 600
            deployment.run(FOUR[0])

    with pytest.raises(AdkgError, match="would terminate within"):
        sweep()
    assert remains(account) == []


@pytest.mark.slow
def test_down_clears_the_other_regions_when_one_refuses(account, command):
    write_experiment()
    command("aws up e.toml --yes")
    account.fail("TerminateInstances", "UnauthorizedOperation", region="eu-west-1", times=1)
    said = command("aws down", 1)
    assert "may remain, and cost money: eu-west-1: these credentials may not" in said
    assert len(machines(account)) == 1

    # As if it had only just been launched, and its stack's network were slow to come free.
    account.fail("TerminateInstances", "InvalidInstanceID.NotFound", times=2)
    ignored = iter([{}, {}])
    account.answer("DeleteStack", lambda call: next(ignored, None))
    command("aws down")
    assert remains(account) == []


@pytest.mark.parametrize(
    ("table", "complaint"),
    [
        ("hours = 1000", "<= 24"),
        ("hours = nan", "hours"),
        ("hour = 1", "The nearest known one is 'hours'"),
        ('"\\u001b" = 1', "the key '\\x1b' is not known"),
        ('name = "*"', "name"),
        ("hours = 0.5\ntimeout_seconds = 1800", "must be shorter than `hours`"),
    ],
)
def test_bad_settings_are_refused_before_any_call(account, command, table, complaint):
    write_experiment(aws=table)
    assert complaint in command("aws up e.toml --yes", 2)
    assert account.calls == []


def test_down_takes_no_wildcard_for_a_name(account, command):
    assert "name" in command("aws down --name *", 2)
    assert account.calls == []
