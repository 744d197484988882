"""What the emulator ignores, or cannot show, is asserted on the template itself."""

import json
import re
import tomllib

import pytest
from cfnlint.decode import cfn_yaml

from harness.local_aws import LocalAws
from harness.processes import BUILT_FUNCTIONS, ROOT

TEMPLATE = cfn_yaml.load(ROOT / "infra/template.yaml")
RESOURCES = TEMPLATE["Resources"]
LONGEST_BACK_OFF = 600
NO_VALUE = {"Ref": "AWS::NoValue"}


def of_type(kind):
    return {name: resource["Properties"] for name, resource in RESOURCES.items() if resource["Type"] == kind}


def test_the_table_expires_by_the_attribute_that_sika_writes_in_seconds_and_is_retained():
    table = RESOURCES["Table"]
    assert table["Properties"]["TimeToLiveSpecification"] == {"AttributeName": "expiresAt", "Enabled": True}
    assert table["Properties"]["PointInTimeRecoverySpecification"] == {"PointInTimeRecoveryEnabled": True}
    assert (table["DeletionPolicy"], table["UpdateReplacePolicy"]) == ("RetainExceptOnCreate", "Retain")
    # A rollback could not delete a protected table.
    assert table["Properties"]["DeletionProtectionEnabled"] == {"Fn::If": ["IsFirstDeploy", False, True]}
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
        "maxReceiveCount": 1000,
    }
    # A message must become a dead letter before the queue drops it, and not before two days are over.
    assert 2 * 86400 < 1000 * queue["VisibilityTimeout"] <= 1000 * LONGEST_BACK_OFF < queue["MessageRetentionPeriod"]
    assert queue["MessageRetentionPeriod"] < queues[f"{queue_name}Dead"]["MessageRetentionPeriod"] == 14 * 86400


def test_it_fits_a_new_account_s_ten_concurrent_executions():
    assert "ReservedConcurrentExecutions" not in json.dumps(TEMPLATE)
    assert sum(TEMPLATE["Parameters"][f"{name}Concurrency"]["Default"] for name in ("Processor", "Dispatcher")) <= 6
    limits = RESOURCES["Stage"]["Properties"]["RouteSettings"]
    assert limits["ANY /v1/{proxy+}"] == capped("CapsApi", "Api")
    assert RESOURCES["Stage"]["Properties"]["DefaultRouteSettings"] == capped("CapsPayPage", "Pay")


def capped(condition, prefix):
    limit = {"Fn::If": [condition, {"Ref": f"{prefix}RateCap"}, {"Ref": f"{prefix}RateLimit"}]}
    return {"ThrottlingRateLimit": limit, "ThrottlingBurstLimit": limit}


def without_a_page(node):
    """What is left of a part of the template where HasPayPage is false."""
    match node:
        case {"Fn::If": ["HasPayPage", _, otherwise]}:
            return without_a_page(otherwise)
        case dict():
            kept = {name: without_a_page(value) for name, value in node.items() if not is_of_the_page(value)}
            return {name: value for name, value in kept.items() if value != NO_VALUE}
        case list():
            return [without_a_page(value) for value in node]
    return node


def is_of_the_page(node):
    return isinstance(node, dict) and node.get("Condition") == "HasPayPage"


def test_a_stack_has_no_pay_page_and_no_part_of_one_unless_it_asks():
    assert TEMPLATE["Parameters"]["PayPage"]["Default"] == "false"
    assert TEMPLATE["Conditions"]["HasPayPage"] == {"Fn::Equals": [{"Ref": "PayPage"}, "true"]}
    left = without_a_page({**RESOURCES, **TEMPLATE["Outputs"]})
    # The dashboard only draws the function's own metrics, and costs the same with them or without.
    del left["Overview"]
    assert [name for name in left if re.search("(?i)checkout|/pay/|PayRoute", name + json.dumps(left[name]))] == []


def test_the_pay_page_adds_nothing_that_is_billed_by_the_month():
    assert sorted(resource["Type"] for resource in RESOURCES.values() if is_of_the_page(resource)) == [
        "AWS::ApiGatewayV2::Integration",
        "AWS::ApiGatewayV2::Route",
        "AWS::IAM::Role",
        "AWS::Lambda::Permission",
        "AWS::Logs::LogGroup",
        "AWS::Serverless::Function",
    ]


def test_every_route_has_a_limit_of_its_own_and_none_is_listed_for_a_route_that_can_go():
    stage, routes = RESOURCES["Stage"], of_type("AWS::ApiGatewayV2::Route")
    listed = {name for name, route in routes.items() if route["RouteKey"] in stage["Properties"]["RouteSettings"]}
    assert (listed, len(listed)) == (set(stage["DependsOn"]), len(stage["Properties"]["RouteSettings"]))
    assert routes.keys() - listed == {name for name in routes if "Condition" in RESOURCES[name]} == {"PayRoute"}


def role(function):
    return RESOURCES[f"{function.title()}Role"]["Properties"]


def parameters_in(policy):
    return re.findall(r"parameter/sika/\$\{AWS::StackName\}/([\w/*]+)", json.dumps(policy))


@pytest.mark.parametrize("function", BUILT_FUNCTIONS)
def test_each_role_reads_only_its_own_secrets_and_has_no_wildcard(function):
    (policy,) = role(function)["Policies"]
    assert parameters_in(policy) == [f"v2/{function}"]
    assert "*" not in json.dumps(policy).replace("/index/*", "").replace("sqs:SendMessage*", "")
    assert ("dynamodb" in json.dumps(policy)) == (function != "ingest")
    assert ("DestinationArn" in json.dumps(policy)) == (function == "dispatcher")


def test_the_pay_page_s_role_has_only_the_actions_that_one_order_needs():
    (policy,) = role("checkout")["Policies"]
    actions = {action for rule in policy["PolicyDocument"]["Statement"] for action in rule["Action"]}
    table = {f"dynamodb:{name}" for name in ("GetItem", "BatchGetItem", "PutItem", "Query")}
    assert actions == {"logs:CreateLogStream", "logs:PutLogEvents", "ssm:GetParameter", "sqs:SendMessage*", *table}
    (query,) = [rule for rule in policy["PolicyDocument"]["Statement"] if "dynamodb:Query" in rule["Action"]]
    indexes = [resource["Fn::Sub"][0].partition("/index/")[2] for resource in query["Resource"]]
    assert indexes == ["reference", "providerReference"]


@pytest.mark.parametrize("arn", ["arn:aws:sqs:eu-west-1:111122223333:*", "*", "arn:aws:s3:::bucket"])
def test_the_destination_is_one_queue_or_bus(arn):
    pattern = TEMPLATE["Parameters"]["DestinationArn"]["AllowedPattern"]
    assert re.fullmatch(pattern, "arn:aws:events:eu-west-1:111122223333:event-bus/shop")
    assert not re.fullmatch(pattern, arn)


def test_the_support_policy_only_reads_and_is_denied_the_tokens():
    statements = RESOURCES["SupportPolicy"]["Properties"]["PolicyDocument"]["Statement"]
    allowed = {action for rule in statements if rule["Effect"] == "Allow" for action in rule["Action"]}
    reads = {"dynamodb:GetItem", "dynamodb:BatchGetItem", "dynamodb:Query"}
    assert allowed == {"ssm:GetParameter", "sqs:GetQueueAttributes", *reads}
    assert parameters_in(statements) == ["resources", "v2/support"]
    (denial,) = [rule for rule in statements if rule["Effect"] == "Deny"]
    assert set(denial["Action"]) == reads
    assert denial["Condition"] == {"ForAnyValue:StringLike": {"dynamodb:LeadingKeys": ["#token/*"]}}
    assert 'Slot::Token => "#token"' in (ROOT / "shared/runtime/src/item.rs").read_text()


def test_the_boundary_binds_every_role_and_the_vpc_holds_every_function():
    boundary = {"Fn::If": ["HasBoundary", {"Ref": "PermissionsBoundaryArn"}, {"Ref": "AWS::NoValue"}]}
    assert all(each["PermissionsBoundary"] == boundary for each in of_type("AWS::IAM::Role").values())
    assert TEMPLATE["Globals"]["Function"]["VpcConfig"]["Fn::If"][0] == "InVpc"
    for function in BUILT_FUNCTIONS:
        assert role(function)["ManagedPolicyArns"]["Fn::If"][:2] == ["InVpc", [{"Ref": "VpcPolicy"}]]


def test_the_functions_know_the_address_that_callback_urls_begin_with():
    address = ["HasDomain", {"Fn::Sub": "https://${DomainName}"}, {"Fn::GetAtt": ["Gateway", "ApiEndpoint"]}]
    assert TEMPLATE["Globals"]["Function"]["Environment"]["Variables"]["SIKA_URL"] == {"Fn::If": address}


def test_the_template_names_this_version():
    version = tomllib.loads((ROOT / "Cargo.toml").read_text())["workspace"]["package"]["version"]
    assert TEMPLATE["Outputs"]["Version"]["Value"] == version


def test_the_schedule_sends_a_tick_every_minute():
    tick = RESOURCES["Tick"]["Properties"]
    assert (tick["ScheduleExpression"], tick["State"]) == ("rate(1 minute)", "ENABLED")
    assert json.loads(tick["Targets"][0]["Input"]) == {"format": 2, "kind": "tick"}


def test_every_alarm_is_mailed_watches_a_real_metric_and_has_a_runbook_entry():
    runbook, metrics = (ROOT / "docs/runbook.md").read_text(), (ROOT / "shared/core/src/metric.rs").read_text()
    (filtered,) = RESOURCES["TurnedAway"]["Properties"]["MetricTransformations"]
    for alarm in of_type("AWS::CloudWatch::Alarm").values():
        assert alarm["AlarmActions"] == [{"Fn::If": ["CreatesTopic", {"Ref": "Alarms"}, {"Ref": "AlarmTopicArn"}]}]
        assert f"## {alarm['AlarmName']['Fn::Sub'].removeprefix('${AWS::StackName}-')}\n" in runbook
        is_counted = f"    {alarm['MetricName']},\n" in metrics or alarm["MetricName"] == filtered["MetricName"]
        assert alarm["Namespace"] != "Sika" or is_counted


def test_every_alarm_is_reset_each_day_so_that_it_speaks_again():
    alarms = set(of_type("AWS::CloudWatch::Alarm"))
    resets = [json.loads(each["Target"]["Input"]["Fn::Sub"]) for each in of_type("AWS::Scheduler::Schedule").values()]
    assert {(reset["AlarmName"], reset["StateValue"]) for reset in resets} == {(f"${{{a}}}", "OK") for a in alarms}
    (rule,) = RESOURCES["ReminderRole"]["Properties"]["Policies"][0]["PolicyDocument"]["Statement"]
    assert {resource["Fn::GetAtt"][0] for resource in rule["Resource"]} == alarms


def test_the_tick_is_missed_by_the_minute_and_not_aloud_on_a_first_deploy():
    alarm = RESOURCES["TickAlarm"]["Properties"]
    assert (alarm["Period"], alarm["TreatMissingData"]) == (60, "breaching")
    assert 5 <= alarm["DatapointsToAlarm"] == alarm["EvaluationPeriods"] <= 8
    assert alarm["ActionsEnabled"] == {"Fn::If": ["IsFirstDeploy", False, True]}


def test_the_gateway_s_log_shows_429s_to_the_alarm_and_holds_no_path():
    fields = json.loads(RESOURCES["Stage"]["Properties"]["AccessLogSettings"]["Format"])
    named = {"id": "requestId", "status": "status", "route": "routeKey", "invoked": "integrationStatus"}
    assert fields == {field: f"$context.{variable}" for field, variable in named.items()}
    pattern = RESOURCES["TurnedAway"]["Properties"]["FilterPattern"]
    assert set(re.findall(r"\$\.(\w+)", pattern)) <= set(fields)
    assert re.findall(r'\$\.status = "(.+?)"', pattern) == ["429", "5*"]
    # A pay page at its own limit answers 429 too, and is no fault.
    assert re.search(r'\(\$\.status = "429"[^()|]* && \$\.invoked != "200"\)', pattern)


def test_one_refused_webhook_raises_its_alarm():
    alarm = RESOURCES["RefusedAlarm"]["Properties"]
    assert (alarm["Statistic"], alarm["Threshold"], alarm["DatapointsToAlarm"]) == ("Sum", 1, 1)
