"""Deploys that fail, are only previewed, or repair a stack. The tests share one ministack, and run in order."""

import io
import json
import re
import signal
import zipfile

import pytest
from botocore.exceptions import ClientError

from harness.processes import FUNCTIONS, until
from harness.project import SECRETS, Project
from harness.stack import Stack, doomed_release, edit_release, pack_release, stand_in
from harness.web import RecordingShop, Server

SOURCES = {"rabbit": "webrabbit"}
EMAIL = ["--alarm-email", "oncall@example.com"]


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    shop = RecordingShop()
    with Project(tmp_path_factory.mktemp("failures")) as project, Server(shop.answer, project.shop_port):
        stack = Stack(project, concurrent_executions=10)
        project.configure("live", SOURCES)
        stack.shop, stack.release = shop, pack_release(project.folder / "release")
        yield stack


def pay(stack, number):
    """Waits until the shop has heard of a new payment."""
    assert stack.project.post_rabbit(number) == 200
    until(lambda: f"{number:012}" in [json.loads(body)["data"].get("transaction_id") for body in stack.shop.bodies])


def findings(stack, level, status):
    return re.findall(rf"(?m)^{level}  (.*)", stack.project.sika("doctor", status=status))


def test_a_dry_run_of_a_first_deploy_creates_nothing(stack):
    preview = stack.project.run("deploy", "--dry-run", "--release", stack.release, *EMAIL).stdout
    for line in ["would be created", "add sika-ingest", "create sika-payments", "add SIKA_RABBIT_WEBHOOK_SECRET\n"]:
        assert line in preview
    assert not any(stack.state().values())


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--parameter", "Dashbord=true"], "no such parameter"),
        (["--parameter", "ProcessorConcurrency=10"], "13 of this account's 10 concurrent executions"),
        (["--parameter", "SubnetIds=subnet-01"], "SecurityGroupIds"),
        (["--table", "nowhere"], "no table named nowhere"),
    ],
)
def test_a_stack_that_could_not_work_is_refused_before_anything_is_created(stack, options, cause):
    assert cause in stack.project.run("deploy", "--release", stack.release, *EMAIL, *options, status=2).stderr
    assert not any(stack.state().values())


def test_a_failed_first_deploy_leaves_no_table_and_is_tried_again(stack):
    doomed = doomed_release(stack.release, after=["Table", "Directory"])
    assert "run the same command again" in stack.project.run("deploy", "--release", doomed, *EMAIL, status=2).stderr
    events = stack.client("cloudformation").describe_stack_events(StackName="sika")["StackEvents"]
    assert ("Table", "CREATE_COMPLETE") in [(event["LogicalResourceId"], event["ResourceStatus"]) for event in events]
    status, parameters, _ = stack.describe()
    assert (status, parameters["FirstDeploy"], stack.state()["tables"]) == ("ROLLBACK_COMPLETE", "true", [])

    # The settings of the failed try bind nothing, not even the mode. The next tests upgrade this stack.
    stack.project.configure("test", SOURCES)
    version = re.search(r'    Value: "\d.*', (stack.release / "template.yaml").read_text())[0]
    output = stack.deploy("--release", edit_release(stack.release, "older", version, '    Value: "0.0.1"'), *EMAIL)
    assert [name for name in FUNCTIONS if f"ok    the function sika-{name} answers" not in output] == []
    status, parameters, outputs = stack.describe()
    assert (status, parameters["ExistingTable"], outputs["TableName"]) == ("CREATE_COMPLETE", "false", "sika-payments")
    pay(stack, 1)


def test_a_new_table_cannot_be_deleted_and_a_new_stack_s_alarms_speak(stack):
    with pytest.raises(ClientError, match="protect"):
        stack.client("dynamodb").delete_table(TableName="sika-payments")
    alarms = stack.client("cloudwatch").describe_alarms()["MetricAlarms"]
    assert {alarm["ActionsEnabled"] for alarm in alarms} == {True}


def test_status_calls_cannot_take_a_new_account_s_executions(stack):
    assert stack.describe()[1]["ApiRateCap"] == "3"
    warning = "the account allows 10 concurrent executions, and the status API takes only 3 calls a second"
    assert warning in findings(stack, "warn", 0)


def test_a_dry_run_names_each_change_shows_no_secret_and_changes_nothing(stack):
    before = stack.state()
    stack.project.configure("test", {**SOURCES, "wave": "wave"}, SIKA_READ_KEYS="another-key-that-only-reads")
    stack.project.set("retention_days = 90")
    options = ["--dry-run", "--release", stack.release, "--parameter", "LogRetentionDays=90"]
    preview = stack.project.run("deploy", *options).stdout
    for line in [
        "would be upgraded",
        "change LogRetentionDays from 30 to 90",
        "Code: no change",
        "Table: no change",
        "change retention_days from 400 to 90",
        "add sources.wave.provider = wave",
        "Secrets:\n  change SIKA_READ_KEYS\n  add SIKA_WAVE_WEBHOOK_SECRET\n\n",
    ]:
        assert line in preview
    assert not [secret for secret in [*SECRETS.values(), "another-key"] if secret in preview]
    assert stack.state() == before


def test_settings_alone_are_not_given_to_the_code_of_another_version(stack):
    before = stack.state()
    assert "the stack runs Sika 0.0.1" in stack.project.run("deploy", "--settings-only", status=2).stderr
    assert stack.state() == before


@pytest.mark.parametrize(("number", "ending"), [(2, "fails"), (3, "is interrupted")])
def test_an_upgrade_holds_the_queues_and_if_it_ends_badly_frees_them_and_writes_no_settings(stack, number, ending):
    project, before = stack.project, stack.state()
    folder = project.folder / f"sam-{number}"
    waits = f'[ "$1" = deploy ] || exit 0\necho sam is running\nuntil [ -e {folder}/go ]; do sleep 0.1; done\nexit 1'
    command = [project.binary, "deploy", "--release", stack.release]
    deploy = project.start(f"deploy-{number}", *command, PATH=stand_in(folder, "sam", waits))
    try:
        deploy.wait_for("sam is running")
        assert stack.state() == {**before, "triggers": ["Disabled", "Disabled"]}
        assert project.post_rabbit(number) == 200
        if ending == "is interrupted":
            deploy.popen.send_signal(signal.SIGINT)
            deploy.popen.wait(60)
    finally:
        (folder / "go").touch()
    assert deploy.popen.wait(60) == 2
    after = stack.state()
    assert (after["settings"], after["triggers"]) == (before["settings"], ["Enabled", "Enabled"])
    until(lambda: project.payments(f"{number:012}"))


def test_doctor_names_what_has_gone_wrong_with_a_stack_and_a_deploy_mends_it(stack):
    topics, topic = stack.client("sns"), stack.describe()[2]["AlarmTopicArn"]
    stack.deploy("--release", stack.release)
    assert '"retention_days":90' in stack.parameters("/sika/sika/v2")["ingest"]

    # As SNS does to a subscription that nobody confirms.
    (subscription,) = topics.list_subscriptions_by_topic(TopicArn=topic)["Subscriptions"]
    topics.unsubscribe(SubscriptionArn=subscription["SubscriptionArn"])
    stack.client("lambda").update_event_source_mapping(UUID=stack.triggers()[0]["UUID"], Enabled=False)
    stack.client("dynamodb").update_table(TableName="sika-payments", DeletionProtectionEnabled=False)
    stack.client("cloudwatch").disable_alarm_actions(AlarmNames=["sika-missing-tick"])
    stack.client("cloudwatch").set_alarm_state(AlarmName="sika-inbox-dead-letters", StateValue="ALARM", StateReason="x")
    report = stack.project.sika("doctor", status=1)
    for line in [
        "FAIL  the alarms reach nobody",
        "FAIL  the alarm sika-missing-tick notifies nobody",
        "gets nothing from its queue",
        "warn  the table sika-payments lacks deletion protection",
        "warn  the alarm sika-inbox-dead-letters has gone off",
    ]:
        assert line in report

    assert "AWS has mailed oncall@example.com a link" in stack.deploy("--release", stack.release)
    assert "deletion protection" not in "".join(findings(stack, "warn", 0))
    pay(stack, 4)


def test_the_final_check_fails_a_deploy_whose_function_does_not_start(stack):
    broken = edit_release(stack.release, "broken", "\nResources:\n", "\nResources:\n")
    code, bootstrap = io.BytesIO(), zipfile.ZipInfo("bootstrap")
    bootstrap.external_attr = 0o755 << 16
    with zipfile.ZipFile(code, "w") as archive:
        archive.writestr(bootstrap, "#!/bin/sh\nexit 1\n")
    (broken / "functions/x86_64/sika-api.zip").unlink()
    (broken / "functions/x86_64/sika-api.zip").write_bytes(code.getvalue())
    assert "Code:\n  replace sika-api\n\n" in stack.project.run("deploy", "--dry-run", "--release", broken).stdout

    output = stack.project.run("deploy", "--release", broken, status=1).stdout
    assert re.findall(r"FAIL  the function (\S+) does not answer", output) == ["sika-api"]
    assert "is up" not in output
    (failure,) = findings(stack, "FAIL", 1)
    assert failure.startswith("the function sika-api does not answer")
