"""A queue and a bus as destinations, and the support policy, in ministack with IAM enforced. The tests run in order."""

import csv
import io
import json
import re
import uuid

import boto3
import pytest
from botocore.exceptions import ClientError

from harness.browser import Console
from harness.processes import BUILT_FUNCTIONS, until
from harness.project import SECRETS, Project
from harness.stack import Stack, pack_release

PAYMENT = f"{1:012}"


def send_events_to(stack, setting, arn):
    config = stack.project.folder / "sika.toml"
    config.write_text(re.sub(r"(?<=\[destination\]\n).*", f'{setting} = "{arn}"', config.read_text()))


def create_queue(stack, name, **attributes):
    sqs = stack.client("sqs")
    url = sqs.create_queue(QueueName=name, Attributes=attributes)["QueueUrl"]
    return url, sqs.get_queue_attributes(QueueUrl=url, AttributeNames=["QueueArn"])["Attributes"]["QueueArn"]


def receive(stack, url, count):
    """Takes `count` messages off a queue, in the order in which it gives them."""
    sqs, messages = stack.client("sqs"), []

    def has_all():
        for message in sqs.receive_message(QueueUrl=url, AttributeNames=["All"]).get("Messages", []):
            messages.append(message)
            sqs.delete_message(QueueUrl=url, ReceiptHandle=message["ReceiptHandle"])
        return len(messages) == count

    until(has_all, what=stack.logs)
    return messages


def restart_dispatcher(stack):
    """Saves the minute in which a warm one keeps its settings."""
    client = stack.client("lambda")
    variables = client.get_function_configuration(FunctionName="sika-dispatcher")["Environment"]["Variables"]
    environment = {"Variables": {**variables, "RESTARTED": uuid.uuid4().hex}}
    client.update_function_configuration(FunctionName="sika-dispatcher", Environment=environment)


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    with Project(tmp_path_factory.mktemp("destinations")) as project:
        stack = Stack(project)
        project.configure(sources={"rabbit": "webrabbit"}, SIKA_DESTINATION_SECRET="", SIKA_RABBIT_API_KEY="rabbit-key")
        stack.queue, stack.queue_arn = create_queue(stack, "shop.fifo", FifoQueue="true")
        send_events_to(stack, "sqs_queue", stack.queue_arn)
        project.simulate()
        stack.release = pack_release(project.folder / "release")
        stack.deploy("--release", stack.release, "--alarm-email", "oncall@example.com")
        yield stack


def test_a_fifo_queue_gets_a_payment_s_events_in_order_and_in_one_group(stack):
    project = stack.project
    project.send("rabbit", "--id", PAYMENT, "--simulated")
    until(lambda: "delivered" in project.sika("list"))
    project.send("rabbit", "--id", PAYMENT, "--simulated", "--outcome", "reversed")
    messages = receive(stack, stack.queue, 2)
    events = [json.loads(message["Body"]) for message in messages]
    assert [(event["type"], event["sequence"]) for event in events] == [
        ("payment.approved", 1),
        ("payment.reversed", 2),
    ]
    assert [message["Attributes"]["MessageDeduplicationId"] for message in messages] == [e["id"] for e in events]
    assert len({message["Attributes"]["MessageGroupId"] for message in messages}) == 1

    assert f"ok    the queue {stack.queue_arn} accepts a sika.test event" in project.sika("doctor", status=None)
    assert json.loads(receive(stack, stack.queue, 1)[0]["Body"])["type"] == "sika.test"


def test_one_of_the_stack_s_own_queues_is_refused(stack):
    send_events_to(stack, "sqs_queue", stack.queue_arn.replace("shop.fifo", "sika-inbox"))
    assert "uses itself" in stack.project.run("deploy", "--release", stack.release, status=2).stderr


def test_the_dispatcher_s_role_reaches_no_other_queue_and_the_event_then_goes_to_a_bus(stack):
    project, (other, other_arn) = stack.project, create_queue(stack, "other")
    # By hand, since `sika deploy` would not let the settings and the role differ.
    for name, text in stack.parameters("/sika/sika/v2").items():
        value = text.replace(stack.queue_arn, other_arn)
        stack.client("ssm").put_parameter(
            Name=f"/sika/sika/v2/{name}", Value=value, Type="SecureString", Overwrite=True
        )
    restart_dispatcher(stack)
    until(lambda: "AWS refused it (AccessDenied" in project.sika("doctor", status=1), 120)
    project.send("rabbit", "--id", f"{2:012}", "--simulated")
    until(lambda: "AWS refused it (AccessDenied" in project.sika("show", f"{2:012}", status=None))
    assert "Messages" not in stack.client("sqs").receive_message(QueueUrl=other)

    events = stack.client("events")
    bus = events.create_event_bus(Name="shop")["EventBusArn"]
    pattern = json.dumps({"source": ["sika"], "detail-type": ["payment.approved"]})
    rule = events.put_rule(Name="approved", EventBusName="shop", EventPattern=pattern)["RuleArn"]
    allow = {"Effect": "Allow", "Principal": {"Service": "events.amazonaws.com"}, "Action": "sqs:SendMessage"}
    allow |= {"Resource": other_arn, "Condition": {"ArnEquals": {"aws:SourceArn": rule}}}
    stack.client("sqs").set_queue_attributes(QueueUrl=other, Attributes={"Policy": json.dumps({"Statement": [allow]})})
    events.put_targets(Rule="approved", EventBusName="shop", Targets=[{"Id": "queue", "Arn": other_arn}])
    send_events_to(stack, "event_bus", bus)
    stack.deploy("--release", stack.release)
    restart_dispatcher(stack)
    until(lambda: f"ok    the bus {bus} accepts a sika.test event" in project.sika("doctor", status=None), 120)
    project.sika("redeliver", "--all")

    event = json.loads(receive(stack, other, 1)[0]["Body"])
    assert (event["source"], event["detail-type"]) == ("sika", "payment.approved")
    assert (event["detail"]["type"], event["detail"]["data"]["transaction_id"]) == ("payment.approved", f"{2:012}")
    until(lambda: project.sika("list").count("delivered") == 2)


@pytest.fixture
def support(stack):
    """Gives the credentials of a person who has only the support policy."""
    iam, name = stack.client("iam"), uuid.uuid4().hex
    (deployed,) = stack.client("cloudformation").describe_stacks(StackName="sika")["Stacks"]
    outputs = {output["OutputKey"]: output["OutputValue"] for output in deployed["Outputs"]}
    iam.create_user(UserName=name)
    iam.attach_user_policy(UserName=name, PolicyArn=outputs["SupportPolicyArn"])
    key = iam.create_access_key(UserName=name)["AccessKey"]
    return {"AWS_ACCESS_KEY_ID": key["AccessKeyId"], "AWS_SECRET_ACCESS_KEY": key["SecretAccessKey"]}


def test_the_support_policy_shows_what_an_administrator_sees(stack, support):
    project, outputs = stack.project, {}
    for command in ["list", f"show {PAYMENT}", f"show {PAYMENT} --raw", "orders", "webhooks", "export --date today"]:
        arguments = [*command.split(), *project.target]
        outputs[command] = until(
            lambda a=arguments: (seen := project.run(*a, **support).stdout) == project.run(*a).stdout and [seen]
        )[0]
    assert PAYMENT in outputs["list"]
    assert "payment.reversed" in outputs[f"show {PAYMENT}"]
    assert "reversal" in {row["kind"] for row in csv.DictReader(io.StringIO(outputs["export --date today"]))}


def test_the_support_policy_is_refused_every_secret_and_every_change(stack, support):
    project, session = stack.project, boto3.Session(*support.values(), region_name="us-east-1")
    ssm, table = (session.client(service, endpoint_url=stack.endpoint) for service in ("ssm", "dynamodb"))
    readable = ssm.get_parameter(Name="/sika/sika/v2/support", WithDecryption=True)["Parameter"]["Value"]
    assert not [secret for secret in [*SECRETS.values(), "rabbit-key"] if secret in readable]
    for call in [
        *[lambda n=n: ssm.get_parameter(Name=f"/sika/sika/v2/{n}", WithDecryption=True) for n in BUILT_FUNCTIONS],
        lambda: ssm.get_parameters_by_path(Path="/sika", Recursive=True, WithDecryption=True),
        # It would show the providers' tokens, whatever the policy says of their keys.
        lambda: table.scan(TableName="sika-payments"),
    ]:
        with pytest.raises(ClientError, match="AccessDenied"):
            call()

    before = project.sika("show", PAYMENT, "--json")
    for command, words in [
        (f"refresh {PAYMENT}", "this needs secrets"),
        ("reconcile --date today", "this needs secrets"),
        (f"redeliver {PAYMENT}", "are not allowed"),
        ("forget ama@example.com", "are not allowed"),
        ("redrive", "are not allowed"),
    ]:
        assert words in project.run(*command.split(), *project.target, status=2, **support).stderr, command
    assert json.loads(project.sika("show", PAYMENT, "--json"))["events"] == json.loads(before)["events"]


def test_the_support_policy_opens_the_console_s_pages_and_is_refused_its_actions(stack, support, browser):
    project = stack.project
    assert project.post("rabbit", b"{}", {}) == 401
    project.env |= support
    with browser.new_context() as context:
        console = Console(project, context.new_page())
        # It can tell that the secret has not changed since.
        console.go_until("/", ".notice", "rabbit: webhooks were refused")
        for path in ["/attention", "/orders", "/payments", "/webhooks", "/sales"]:
            assert console.go(path).status == 200
        console.go(f"/payment?source=rabbit&transaction_id={PAYMENT}")
        console.press("Refresh from the provider")
        console.expect_notice("Your AWS permissions do not allow it")
        console.follow("Send accepted events again")
        console.press("Yes, send them again")
        console.expect_notice("Your AWS permissions do not allow it")
