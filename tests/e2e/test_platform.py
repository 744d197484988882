"""A stack that another tool creates, and then a restore of its table. The tests share it, and run in order."""

import json
import re
import subprocess

import pytest

from harness.pages import Page
from harness.processes import ROOT, until
from harness.project import Project
from harness.stack import Stack, pack_release
from harness.web import RecordingShop, Server

SOURCES = {"rabbit": "webrabbit"}
HUBTEL = '[sources.hubtel]\nprovider = "hubtel"\naccount = "2010001"\n'
HUBTEL_KEYS = {"SIKA_HUBTEL_API_USER": "id", "SIKA_HUBTEL_API_KEY": "key", "SIKA_HUBTEL_WEBHOOK_SECRET": "t" * 32}
ALLOW_ALL = {"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "*", "Resource": "*"}]}


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    shop = RecordingShop()
    with Project(tmp_path_factory.mktemp("platform")) as project, Server(shop.answer, project.shop_port):
        stack = Stack(project)
        project.configure(sources=SOURCES)
        stack.shop, stack.release = shop, pack_release(project.folder / "release")
        yield stack


def events_of(stack, number):
    events = map(json.loads, stack.shop.bodies)
    return [event["id"] for event in events if event["data"].get("transaction_id") == f"{number:012}"]


def pay(stack, number):
    assert stack.project.post_rabbit(number) == 200
    until(lambda: " delivered " in stack.project.sika("list", f"{number:012}"))


def check_hubtel(stack, proxy, status):
    """Only a dry run, so that no function can call Hubtel."""
    stack.project.configure(sources=SOURCES, extra=HUBTEL + proxy, **HUBTEL_KEYS)
    try:
        options = ["--dry-run", "--release", stack.release, "--alarm-email", "oncall@example.com"]
        return stack.project.run("deploy", *options, status=status).stderr
    finally:
        stack.project.configure(sources=SOURCES)


def test_hubtel_needs_a_proxy_that_aws_can_reach(stack):
    assert "sources.hubtel.proxy is missing" in check_hubtel(stack, "", 2)
    assert "sources.hubtel.proxy is on this machine" in check_hubtel(stack, 'proxy = "http://127.0.0.1:8888"', 2)
    assert check_hubtel(stack, 'proxy = "http://proxy.invalid:8888"', 0) == ""


def test_settings_come_before_a_stack_with_the_team_s_topic_boundary_and_vpc(stack):
    project, network = stack.project, stack.client("ec2")
    assert "FirstDeploy=true" in project.run("deploy", "--settings-only").stdout
    assert [name for name, found in stack.state().items() if found] == ["settings"]

    topic = stack.client("sns").create_topic(Name="on-call")["TopicArn"]
    stack.client("sns").subscribe(TopicArn=topic, Protocol="email", Endpoint="team@example.com")
    boundary = stack.client("iam").create_policy(PolicyName="boundary", PolicyDocument=json.dumps(ALLOW_ALL))
    vpc = network.create_vpc(CidrBlock="10.0.0.0/16")["Vpc"]["VpcId"]
    subnets = [network.create_subnet(VpcId=vpc, CidrBlock=f"10.0.{n}.0/24")["Subnet"]["SubnetId"] for n in (1, 2)]
    group = network.create_security_group(VpcId=vpc, GroupName="sika", Description="sika")["GroupId"]
    parameters = {
        "AlarmTopicArn": topic,
        "PermissionsBoundaryArn": boundary["Policy"]["Arn"],
        "SubnetIds": ",".join(subnets),
        "SecurityGroupIds": group,
    }
    stack.client("s3").create_bucket(Bucket="artifacts")
    (packaging,) = [text for text in Page(ROOT / "docs/platform.md").code("sh") if text.startswith("mkdir ")]
    subprocess.run(["sh", "-ec", packaging], cwd=stack.release, env={**project.env, "BUCKET": "artifacts"}, check=True)
    stack.client("s3").upload_file(stack.release / "packaged.yaml", "artifacts", "sika.yaml")
    formation = stack.client("cloudformation")
    formation.create_stack(
        StackName="sika",
        TemplateURL=f"{stack.endpoint}/artifacts/sika.yaml",
        Capabilities=["CAPABILITY_IAM", "CAPABILITY_AUTO_EXPAND"],
        Parameters=[{"ParameterKey": name, "ParameterValue": value} for name, value in parameters.items()],
    )
    formation.get_waiter("stack_create_complete").wait(StackName="sika", WaiterConfig={"Delay": 1})
    stack.find_gateway()

    pay(stack, 1)
    assert [each["TopicArn"] for each in stack.client("sns").list_topics()["Topics"]] == [topic]
    alarms = stack.client("cloudwatch").describe_alarms()["MetricAlarms"]
    assert {action for alarm in alarms for action in alarm["AlarmActions"]} == {topic}
    assert stack.describe()[2]["AlarmTopicArn"] == topic


def test_in_a_vpc_hubtel_needs_no_proxy(stack):
    assert check_hubtel(stack, "", 0) == ""


def test_settings_come_after_the_stack_too_but_not_for_a_queue_that_it_may_not_use(stack):
    project, before = stack.project, stack.state()
    config = project.folder / "sika.toml"
    config.write_text(
        re.sub(r"(?m)^url = .*", 'sqs_queue = "arn:aws:sqs:us-east-1:000000000000:shop"', config.read_text())
    )
    assert "with that as DestinationArn" in project.run("deploy", "--settings-only", status=2).stderr

    project.configure(sources=SOURCES)
    project.set("retention_days = 90")
    assert "change retention_days from 400 to 90" in project.run("deploy", "--settings-only", "--dry-run").stdout
    assert stack.state() == before
    assert "/webhooks/rabbit\n" in project.run("deploy", "--settings-only").stdout
    assert all('"retention_days":90' in text for text in stack.parameters("/sika/sika/v2").values())
    assert stack.state()["stacks"] == before["stacks"]


def test_the_operator_policy_runs_the_commands_and_cannot_deploy(stack):
    iam = stack.client("iam")
    iam.create_user(UserName="operator")
    iam.attach_user_policy(UserName="operator", PolicyArn=stack.describe()[2]["OperatorPolicyArn"])
    key = iam.create_access_key(UserName="operator")["AccessKey"]
    login = {"AWS_ACCESS_KEY_ID": key["AccessKeyId"], "AWS_SECRET_ACCESS_KEY": key["SecretAccessKey"]}

    def run(*arguments, status=0):
        return stack.project.run(*arguments, "--stack", "sika", status=status, **login)

    assert "the alarms reach 1 subscriber(s)" in run("doctor").stdout
    assert "0 dead letter(s)" in run("redrive").stdout
    assert "Erased" in run("forget", "+233240000001").stdout
    run("redeliver", f"{1:012}")
    until(lambda: len(events_of(stack, 1)) == 2)
    assert "AccessDenied" in run("deploy", "--settings-only", status=2).stderr


def test_doctor_calls_a_url_that_is_no_emulator_s_invention(stack):
    ssm, name = stack.client("ssm"), "/sika/sika/resources"
    resources = ssm.get_parameter(Name=name)["Parameter"]["Value"]

    def doctor(url, status):
        ssm.put_parameter(Name=name, Value=json.dumps({**json.loads(resources), "url": url}), Overwrite=True)
        return stack.project.sika("doctor", status=status)

    try:
        assert f"ok    {stack.project.url} leads to ingest" in doctor(stack.project.url, 0)
        assert "does not lead to ingest: something else answered" in doctor(
            f"http://127.0.0.1:{stack.project.shop_port}", 1
        )
    finally:
        ssm.put_parameter(Name=name, Value=resources, Overwrite=True)


def test_a_table_that_is_no_ledger_is_not_taken_over(stack):
    stack.client("dynamodb").create_table(
        TableName="customers",
        BillingMode="PAY_PER_REQUEST",
        KeySchema=[{"AttributeName": "id", "KeyType": "HASH"}],
        AttributeDefinitions=[{"AttributeName": "id", "AttributeType": "S"}],
    )
    before = stack.state()
    refusal = stack.project.run("deploy", "--release", stack.release, "--table", "customers", status=2).stderr
    assert "not a ledger of Sika's" in refusal
    assert stack.state() == before


def indexes(table):
    return {index["IndexName"]: (index["KeySchema"], index["Projection"]) for index in table["GlobalSecondaryIndexes"]}


def test_a_restored_table_is_completed_and_used_and_a_lost_payment_comes_again_with_its_event_id(stack):
    project, tables = stack.project, stack.client("dynamodb")
    original = tables.describe_table(TableName="sika-payments")["Table"]
    kept = [index for index in original["GlobalSecondaryIndexes"] if index["IndexName"] not in ("created", "payer")]
    tables.restore_table_to_point_in_time(
        SourceTableName="sika-payments",
        TargetTableName="sika-restored",
        UseLatestRestorableTime=True,
        GlobalSecondaryIndexOverride=[{key: i[key] for key in ("IndexName", "KeySchema", "Projection")} for i in kept],
    )
    pay(stack, 2)
    options = ["--release", stack.release, "--table", "sika-restored"]
    preview = project.run("deploy", "--dry-run", *options).stdout
    lacks = [
        "deletion protection",
        "point-in-time recovery",
        "expiry by expiresAt",
        "the index created",
        "the index payer",
    ]
    assert "take over sika-restored\n" + "".join(f"  add {lack}\n" for lack in lacks) in preview

    stack.deploy(*options)
    restored = tables.describe_table(TableName="sika-restored")["Table"]
    assert (indexes(restored), restored["DeletionProtectionEnabled"]) == (indexes(original), True)
    expiry = tables.describe_time_to_live(TableName="sika-restored")["TimeToLiveDescription"]
    assert expiry == {"TimeToLiveStatus": "ENABLED", "AttributeName": "expiresAt"}
    backups = tables.describe_continuous_backups(TableName="sika-restored")["ContinuousBackupsDescription"]
    assert backups["PointInTimeRecoveryDescription"]["PointInTimeRecoveryStatus"] == "ENABLED"
    assert [payment["transaction_id"] for payment in project.payments()] == [f"{1:012}"]

    pay(stack, 2)
    first, again = events_of(stack, 2)
    assert first == again
    assert len(stack.items()) == 2, "the table that was replaced is kept"


def test_the_next_stack_of_that_name_keeps_to_the_restored_table(stack):
    formation = stack.client("cloudformation")
    formation.delete_stack(StackName="sika")
    formation.get_waiter("stack_delete_complete").wait(StackName="sika", WaiterConfig={"Delay": 1})
    options = ["--dry-run", "--release", stack.release, "--alarm-email", "oncall@example.com"]
    assert "take over sika-restored\n\n" in stack.project.run("deploy", *options).stdout
