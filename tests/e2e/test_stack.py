"""The real template and binaries in ministack, with IAM enforced. The tests share one stack, and run in order."""

import json
import subprocess

import pytest
import scenarios
from botocore.exceptions import ClientError

from harness.processes import ROOT, until
from harness.project import SECRETS, SOURCES, Project
from harness.stack import Stack, pack_release
from harness.web import RecordingShop, Server, request


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    with Project(tmp_path_factory.mktemp("stack")) as project:
        stack = Stack(project)
        stack.release = pack_release(project.folder / "release")
        assert "--alarm-email" in project.run("deploy", "--release", stack.release, status=2).stderr
        stack.output = stack.deploy("--release", stack.release, "--alarm-email", "oncall@example.com")
        stack.shop = project.shop()
        project.simulate()
        yield stack


def test_deploy_prints_the_urls_and_keeps_secrets_in_ssm_only(stack):
    assert "/webhooks/rabbit\n" in stack.output
    assert "/webhooks/momo/$SIKA_MOMO_WEBHOOK_SECRET/" in stack.output
    assert request("GET", f"{stack.project.url}/health")[0] == 200
    assert stack.client("ssm").get_parameter(Name="/sika/sika/v2/ingest")["Parameter"]["Type"] == "SecureString"
    visible = stack.output + json.dumps(stack.client("lambda").list_functions()["Functions"])
    assert not [name for name, secret in SECRETS.items() if secret in visible]


def test_the_emulator_enforces_a_role(stack):
    role = stack.client("lambda").get_function_configuration(FunctionName="sika-ingest")["Role"]
    iam = stack.client("iam")
    policy = iam.get_role_policy(RoleName=role.split("/")[-1], PolicyName="ingest")
    names = {"RoleName": policy["RoleName"], "PolicyName": "ingest"}
    whole = policy["PolicyDocument"]
    without_sqs = {**whole, "Statement": [rule for rule in whole["Statement"] if "sqs" not in str(rule["Action"])]}
    iam.put_role_policy(**names, PolicyDocument=json.dumps(without_sqs))
    try:
        assert stack.project.post_rabbit(1, tries=1) == 503
    finally:
        iam.put_role_policy(**names, PolicyDocument=json.dumps(whole))


def test_1000_posts_of_70_payments_give_70_items_and_70_orders(stack):
    scenarios.replay_storm(stack.project, first=1000, payments=70, posts=1000)
    until(lambda: all("expiresAt" in item for item in stack.items()))
    assert len(stack.items()) == 70
    events = stack.project.in_shop("SELECT type, count(*) FROM events GROUP BY type")
    assert events == [("order.paid", 70), ("payment.approved", 70)]
    item = stack.items()[0]
    assert (int(item["expiresAt"]["N"]) - int(item["createdAt"]["N"]) // 1000) // 86400 == 400


def test_cargo_lambda_deploy_updates_the_stack_and_it_still_works(stack):
    def ingest():
        return stack.client("lambda").get_function_configuration(FunctionName="sika-ingest")

    before = ingest()
    command = ["cargo", "lambda", "deploy", "sika-ingest", "--lambda-dir", stack.release / "lambda"]
    subprocess.run([*command, "--endpoint-url", stack.endpoint], cwd=ROOT, env=stack.project.env, check=True)
    after = ingest()
    assert after["CodeSha256"] != before["CodeSha256"]
    assert (after["Environment"], after["Role"]) == (before["Environment"], before["Role"])
    scenarios.replay_storm(stack.project, first=2000, payments=3, posts=9)


def test_mtn_and_the_status_api(stack):
    scenarios.mtn_callback_and_status_loop(stack.project)


def test_a_refund_by_the_shop_is_recorded_once(stack):
    scenarios.refunds_by_the_shop(stack.project)


def test_ids_pass_the_gateway_whole(stack):
    scenarios.awkward_ids(stack.project)


def test_orders_paid_in_parts_early_and_by_assignment_ship_once(stack):
    shop = RecordingShop()
    # What the example shop is still owed must not go to this one.
    until(lambda: "Would queue 0 event(s)" in stack.project.sika("redeliver", "--all", "--dry-run"))
    stack.shop.kill()
    try:
        with Server(shop.answer, stack.project.shop_port):
            scenarios.orders_paid_in_parts_early_and_by_assignment(stack.project, shop)
    finally:
        stack.shop = stack.project.shop()


def test_list_show_doctor_redeliver_and_export(stack):
    scenarios.shop_outage(stack.project, stack.shop)


def test_redrive(stack):
    scenarios.dead_letter(stack.project)


def test_a_bad_message_fails_alone_and_the_tick_runs_under_the_processor_s_role(stack):
    records = [
        {"messageId": "bad", "receiptHandle": "x", "body": "not one of Sika's"},
        {"messageId": "tick", "receiptHandle": "y", "body": '{"format":1,"kind":"tick"}'},
    ]
    answer = stack.client("lambda").invoke(FunctionName="sika-processor", Payload=json.dumps({"Records": records}))
    assert json.load(answer["Payload"]) == {"batchItemFailures": [{"itemIdentifier": "bad"}]}


def test_a_stack_cannot_change_its_mode(stack):
    live = {"SIKA_PAYSTACK_WEBHOOK_SECRET": "sk_live_x"}
    stack.project.configure("live", {name: kind for name, kind in SOURCES.items() if name != "momo"}, **live)
    refusal = stack.project.run("deploy", "--release", stack.release, status=2).stderr
    assert "this ledger holds test payments" in refusal
    stack.project.configure()


def test_the_ledger_outlives_its_stack_and_the_next_one_takes_it_over(stack):
    count, formation = len(stack.items()), stack.client("cloudformation")
    formation.delete_stack(StackName="sika")
    formation.get_waiter("stack_delete_complete").wait(StackName="sika", WaiterConfig={"Delay": 1})
    with pytest.raises(ClientError):
        stack.queue_url("inbox")

    options = ["--alarm-email", "oncall@example.com", "--parameter", "Dashboard=true"]
    assert "Taking over the ledger" in stack.deploy("--release", stack.release, *options)
    assert len(stack.project.payments()) == count
    board = stack.client("cloudwatch").get_dashboard(DashboardName="sika-us-east-1")["DashboardBody"]
    assert "sika-inbox" in json.dumps(json.loads(board)["widgets"])


def test_an_update_adds_a_custom_domain_and_keeps_the_earlier_parameters(stack):
    certificate = stack.client("acm").request_certificate(DomainName="pay.example.com")["CertificateArn"]
    options = ["--parameter", "DomainName=pay.example.com", "--parameter", f"CertificateArn={certificate}"]
    assert "https://pay.example.com/webhooks/rabbit\n" in stack.deploy("--release", stack.release, *options)

    (mapping,) = stack.client("apigatewayv2").get_api_mappings(DomainName="pay.example.com")["Items"]
    assert f"/{mapping['ApiId']}/{mapping['Stage']}" in stack.project.url
    (deployed,) = stack.client("cloudformation").describe_stacks(StackName="sika")["Stacks"]
    parameters = {entry["ParameterKey"]: entry["ParameterValue"] for entry in deployed["Parameters"]}
    kept = {"AlarmEmail": "oncall@example.com", "Dashboard": "true", "ExistingTable": "true"}
    assert kept.items() <= parameters.items()
    scenarios.replay_storm(stack.project, first=3000, payments=3, posts=9)
