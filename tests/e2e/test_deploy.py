"""What `sika deploy` remembers of a live stack's sources. The tests share one stack in ministack, and run in order."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from harness import reopening, stored
from harness.processes import BUILT_FUNCTIONS, FUNCTIONS, until
from harness.project import SECRETS, Project
from harness.stack import Stack, pack_release
from harness.web import Server

FORMAT_1 = {name: (stored.FIXTURES / f"v1/ssm/{name}.json").read_text().strip() for name in FUNCTIONS}


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    with Project(tmp_path_factory.mktemp("deploy")) as project:
        stack = Stack(project)
        stack.options = ["--release", pack_release(project.folder / "release"), "--alarm-email", "oncall@example.com"]
        project.configure("live", {"rabbit": "webrabbit"})
        stack.began = datetime.now(UTC)
        stack.deploy(*stack.options)
        yield stack


def default_starts(stack):
    (history,) = {json.dumps(json.loads(text)["history"]) for text in stack.parameters("/sika/sika/v2").values()}
    return {name: datetime.fromisoformat(known["default_start"]) for name, known in json.loads(history).items()}


def delete_settings(stack, prefix):
    stack.client("ssm").delete_parameters(Names=[f"{prefix}/{name}" for name in [*BUILT_FUNCTIONS, "support"]])


def test_a_payment_from_before_the_first_deploy_is_recorded_and_not_approved(stack):
    project, sent = stack.project, []

    def shop(method, path, headers, body):
        sent.append(json.loads(body)["data"]["transaction_id"])
        return 200, b""

    with Server(shop, project.shop_port):
        for number, paid_at in [(101, stack.began), (102, datetime.now(UTC))]:
            assert project.post_rabbit(number, mode="live", settled_at=paid_at.isoformat()) == 200
        until(lambda: len(project.payments()) == 2 and "delivered" in project.sika("list", f"{102:012}"))
    assert "withheld" in project.sika("list", f"{101:012}")
    assert set(sent) == {f"{102:012}"}


def test_a_later_deploy_moves_no_start_and_remembers_a_removed_source(stack):
    first = default_starts(stack)["rabbit"]
    assert stack.began < first < datetime.now(UTC)
    stack.project.configure("live", {"wave": "wave"})
    stack.deploy(*stack.options)
    starts = default_starts(stack)
    assert starts["rabbit"] == first < starts["wave"]

    stack.project.configure("live", {"rabbit": "stripe"})
    assert "holds webrabbit payments under that name" in stack.project.run("deploy", *stack.options, status=2).stderr


def test_a_rename_is_refused_and_support_can_read_nothing_by_which_to_test_a_secret(stack):
    project = stack.project
    project.configure("live", {"bank": "webrabbit"}, SIKA_BANK_WEBHOOK_SECRET=SECRETS["SIKA_RABBIT_WEBHOOK_SECRET"])
    assert "call the source rabbit again" in project.run("deploy", *stack.options, status=2).stderr

    found = stack.client("ssm").get_parameters_by_path(Path="/sika/sika", Recursive=True, WithDecryption=True)
    texts = {parameter["Name"].rpartition("/")[2]: parameter["Value"] for parameter in found["Parameters"]}
    assert {name for name, text in texts.items() if "ledger_key" in text} == {"processor", "api"}
    assert {name for name, text in texts.items() if "fingerprints" in text} == {"processor"}


def test_settings_over_8_kb_are_refused_before_any_is_written(stack):
    before = stack.parameters("/sika/sika/v2")
    stack.project.configure("live", {"rabbit": "webrabbit"}, SIKA_READ_KEYS="k" * 8000)
    assert "the api function's settings take" in stack.project.run("deploy", *stack.options, status=2).stderr
    assert stack.parameters("/sika/sika/v2") == before


def test_a_deploy_reads_format_1_settings_and_starts_their_sources_before_their_payments(stack):
    project = stack.project
    delete_settings(stack, "/sika/sika/v2")
    for name, text in FORMAT_1.items():
        stack.client("ssm").put_parameter(Name=f"/sika/sika/{name}", Value=text, Type="SecureString")
    for line in reopening.read_lines("v1", "table.jsonl"):
        stack.client("dynamodb").put_item(TableName="sika-payments", Item=json.loads(line))
    assert "run `sika deploy`" in project.run("list", *project.target, status=2).stderr

    stored.configure(project, retired="stripe")
    assert "holds webrabbit payments under that name" in project.run("deploy", *stack.options, status=2).stderr
    stored.configure(project)
    config, key = project.folder / "sika.toml", stored.LIVE_SECRETS["SIKA_PAYSTACK_API_KEY"]
    config.write_text(config.read_text().replace("[sources.paystack]", "[sources.cards]"))
    refusal = project.run("deploy", *stack.options, status=2, SIKA_CARDS_API_KEY=key).stderr
    assert "sources.cards has the SIKA_CARDS_API_KEY that paystack had" in refusal
    stored.configure(project)
    stack.deploy(*stack.options)

    first_payments = {payment["source"]: payment["created_at"] for payment in project.payments()}
    expected = {name: datetime.fromisoformat(at) - timedelta(hours=72) for name, at in first_payments.items()}
    assert default_starts(stack) == expected
    assert stack.parameters("/sika/sika") == FORMAT_1
    listing = project.run("list", "--source", "retired", *project.target)
    assert (f"{stored.RETIRED:012}" in listing.stdout, listing.stderr) == (True, "")


def test_a_table_that_is_taken_over_tells_its_mode_and_its_sources(stack):
    starts, formation = default_starts(stack), stack.client("cloudformation")
    formation.delete_stack(StackName="sika")
    formation.get_waiter("stack_delete_complete").wait(StackName="sika", WaiterConfig={"Delay": 1})
    for prefix in ("/sika/sika", "/sika/sika/v2"):
        delete_settings(stack, prefix)

    stack.project.configure()
    assert "this ledger holds live payments" in stack.project.run("deploy", *stack.options, status=2).stderr
    stack.project.configure("live", {"rabbit": "webrabbit"})
    assert "Taking over the ledger" in stack.deploy(*stack.options)
    assert default_starts(stack) == starts
