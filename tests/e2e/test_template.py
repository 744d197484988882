"""What the emulator ignores, or cannot show, is asserted on the template itself."""

import json
import re

import pytest
from cfnlint.decode import cfn_yaml

from harness.local_aws import LocalAws
from harness.processes import ROOT

TEMPLATE = cfn_yaml.load(ROOT / "infra/template.yaml")
RESOURCES = TEMPLATE["Resources"]


def of_type(kind):
    return {name: resource["Properties"] for name, resource in RESOURCES.items() if resource["Type"] == kind}


def test_the_table_expires_by_the_attribute_that_sika_writes_in_seconds_and_is_retained():
    table = RESOURCES["Table"]
    assert table["Properties"]["TimeToLiveSpecification"] == {"AttributeName": "expiresAt", "Enabled": True}
    assert table["Properties"]["PointInTimeRecoverySpecification"] == {"PointInTimeRecoveryEnabled": True}
    assert (table["DeletionPolicy"], table["UpdateReplacePolicy"]) == ("Retain", "Retain")
    items = json.loads((ROOT / "tests/fixtures/stored/v1/items.json").read_text())
    assert {len(item["expiresAt"]["N"]) for item in items if "expiresAt" in item} == {len("1800000000")}


def test_the_table_of_sika_dev_has_the_template_s_keys_and_indexes(project):
    def shape(table):
        indexes = {i["IndexName"]: (i["KeySchema"], i["Projection"]) for i in table["GlobalSecondaryIndexes"]}
        return (
            table["KeySchema"],
            {a["AttributeName"]: a["AttributeType"] for a in table["AttributeDefinitions"]},
            indexes,
        )

    project.dev()
    local = LocalAws(project).call("dynamodb", "DescribeTable", TableName="payments")["Table"]
    assert shape(local) == shape(RESOURCES["Table"]["Properties"])


@pytest.mark.parametrize(
    ("name", "queue_name", "longest_message"), [("Processor", "Inbox", 26), ("Dispatcher", "Outbox", 80)]
)
def test_a_queue_s_settings_fit_its_function(name, queue_name, longest_message):
    function, queues = RESOURCES[f"{name}Function"]["Properties"], of_type("AWS::SQS::Queue")
    mapping, queue = function["Events"]["Queue"]["Properties"], queues[queue_name]
    assert mapping["Queue"] == {"Fn::GetAtt": [queue_name, "Arn"]}
    assert mapping["FunctionResponseTypes"] == ["ReportBatchItemFailures"]
    assert mapping["BatchSize"] <= 10
    assert not {"MaximumBatchingWindowInSeconds", "FilterCriteria"} & set(mapping)
    assert longest_message + 2 < function["Timeout"] <= queue["VisibilityTimeout"] / 6
    assert function["RecursiveLoop"] == "Allow"
    assert queue["RedrivePolicy"] == {
        "deadLetterTargetArn": {"Fn::GetAtt": [f"{queue_name}Dead", "Arn"]},
        "maxReceiveCount": 10,
    }
    assert queue["MessageRetentionPeriod"] < queues[f"{queue_name}Dead"]["MessageRetentionPeriod"] == 14 * 86400


def test_it_fits_a_new_account_s_ten_concurrent_executions():
    assert "ReservedConcurrentExecutions" not in json.dumps(TEMPLATE)
    assert sum(TEMPLATE["Parameters"][f"{name}Concurrency"]["Default"] for name in ("Processor", "Dispatcher")) <= 6


def test_each_role_reads_only_its_own_secrets_and_has_no_wildcard():
    for name, role in of_type("AWS::IAM::Role").items():
        (policy,) = role["Policies"]
        text = json.dumps(policy)
        function = name.removesuffix("Role").lower()
        assert re.findall(r"parameter/sika/\$\{AWS::StackName\}/([\w/]+)", text) == [f"v2/{function}", function]
        assert "*" not in text.replace("/index/*", "")
    assert "dynamodb" not in json.dumps(RESOURCES["IngestRole"])


def test_the_schedule_sends_a_tick_every_minute():
    tick = RESOURCES["Tick"]["Properties"]
    assert (tick["ScheduleExpression"], tick["State"]) == ("rate(1 minute)", "ENABLED")
    assert json.loads(tick["Targets"][0]["Input"]) == {"format": 1, "kind": "tick"}


def test_every_alarm_is_mailed_watches_a_real_metric_and_has_a_runbook_entry():
    runbook, metrics = (ROOT / "docs/runbook.md").read_text(), (ROOT / "shared/core/src/metric.rs").read_text()
    for alarm in of_type("AWS::CloudWatch::Alarm").values():
        assert alarm["AlarmActions"] == [{"Ref": "Alarms"}]
        assert f"## {alarm['AlarmName']['Fn::Sub'].removeprefix('${AWS::StackName}-')}\n" in runbook
        assert alarm["Namespace"] != "Sika" or f"    {alarm['MetricName']},\n" in metrics
    assert RESOURCES["TickAlarm"]["Properties"]["TreatMissingData"] == "breaching"


def test_one_refused_webhook_raises_its_alarm():
    alarm = RESOURCES["RefusedAlarm"]["Properties"]
    assert (alarm["Statistic"], alarm["Threshold"], alarm["DatapointsToAlarm"]) == ("Sum", 1, 1)
