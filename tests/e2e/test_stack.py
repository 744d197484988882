"""The real template and binaries in ministack, with IAM enforced. The tests share one stack, and run in order."""

import base64
import csv
import io
import json
import subprocess
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from functools import partial

import pytest
import scenarios
from botocore.exceptions import ClientError
from playwright.sync_api import expect

from harness.browser import Console
from harness.checkout import EMAIL, MINOR, TILLS, attempts_of, pay_on, place, start, starts, tell, wish_for
from harness.expiry import expire
from harness.fakes.account import connect
from harness.fakes.mpesa import ACCEPTED, C2b, Stk
from harness.items import record_text, unpacked
from harness.processes import BUILT_FUNCTIONS, FUNCTIONS, ROOT, until
from harness.project import SECRETS, SOURCES, Project
from harness.relay import Front, intercept_starts
from harness.stack import Stack, pack_release
from harness.web import RecordingShop, Server, request


def lose_first_call(seen, body, pass_on):
    """An order's reference can ask for its first start call to be lost on the way there, or on the way back."""
    if b"lost" not in body or body in seen:
        return pass_on()
    seen.add(body)
    if b"answer" in body:
        pass_on()
    return 504, b""


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    with Project(tmp_path_factory.mktemp("stack")) as project, Stk("daraja") as daraja:
        stack = Stack(project)
        key = {"SIKA_PAYSTACK_API_KEY": SECRETS["SIKA_PAYSTACK_WEBHOOK_SECRET"]}
        project.configure(**key)
        stack.front = project.enter_context(Front(project))
        # First, or the simulator would want Daraja's port too.
        project.simulate("--url", stack.front.url)
        stack.daraja = daraja
        connect(project, daraja, sources=SOURCES, **key)
        # The gateway's address is not known before the deploy, so this one leads to it.
        project.set(f'public_url = "{stack.front.url}"')
        intercept_starts(project, partial(lose_first_call, set()))
        project.set_source("generic", 'typed_references = true\nreference_prefix = "BILL"')
        stack.release = pack_release(project.folder / "release")
        assert "--alarm-email" in project.run("deploy", "--release", stack.release, status=2).stderr
        stack.output = stack.deploy("--release", stack.release, "--alarm-email", "oncall@example.com")
        stack.published = stack.listen_to_alarms()
        stack.shop = project.shop()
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


def operate(project, transaction_id, action, body):
    """Makes an operator's call through the gateway, after a write key has been refused it."""
    path = f"/{transaction_id}/{action}"
    assert project.api("POST", path, body)[0] == 403
    return project.api("POST", path, body, SECRETS["SIKA_OPERATOR_KEYS"])


def told(project, reference):
    """The types of an order's events, once the shop has accepted them all."""
    scenarios.wait_until_delivered(project, reference)
    return [event["type"] for event in scenarios.shown_order(project, reference)["events"]]


def daily_messages(stack):
    # The emulator's alarms speak on the same topic.
    return [each for each in stack.published() if each["Subject"] == "Sika sika: payments or orders need attention"]


# The first concern brings the day's message, so this goes before every other test that raises one.
def test_unmatched_money_is_listed_told_once_without_its_payer_and_assigned(stack):
    project, transaction_id = stack.project, f"{81:012}"
    project.place_orders(["stray"])
    stack.tick()
    assert (project.concerns(), daily_messages(stack)) == ([], [])

    assert project.post_rabbit(81, subscriber_number="0209990081") == 200
    (concern,) = until(project.concerns)
    assert (concern["kind"], concern["source"], concern["transaction_id"]) == ("unmatched", "rabbit", transaction_id)
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda _: stack.tick(), range(3)))
    (message,) = until(lambda: daily_messages(stack))
    counts, _, advice = message["Message"].rpartition("\n\n")
    assert counts == "Open concerns: 1\n\n  unmatched: 1"
    # A phone number, an id or an amount would have a digit.
    assert not any(map(str.isdigit, advice)), advice

    status, payment = operate(project, transaction_id, "assign", {"reference": "stray"})
    assert (status, payment["reference"]) == (200, "stray")
    assert (until(lambda: project.shipped("stray")), project.concerns()) == (["stray"], [])


def test_an_order_expires_late_money_ships_nothing_and_a_reopened_order_ships_once(stack):
    project = stack.project
    project.check_out("python", "late", "100", "GHS")
    expire(project, "late")
    stack.shop.wait_for("releasing the goods of late\n")
    scenarios.pay(project, "late-1", "late", 10000)
    stack.shop.wait_for("late is expired and holds money")
    assert (told(project, "late"), project.shipped("late")) == (["order.expired", "order.paid_late"], [])
    assert [(each["kind"], each["reference"]) for each in project.concerns()] == [("closed_with_money", "late")]

    answers = [project.api("POST", "/late/reopen", under="orders") for _ in range(2)]
    assert [(status, order["status"]) for status, order in answers] == [(200, "paid")] * 2
    assert told(project, "late") == ["order.expired", "order.paid_late", "order.paid"]
    assert (project.shipped("late"), project.concerns()) == (["late"], [])
    assert project.api("POST", "/late/cancel", under="orders")[0] == 409


def test_a_typed_reference_finds_an_order_that_is_registered_before_or_after_it(stack):
    project = stack.project
    project.place_orders(["BILL-1042"])
    scenarios.pay(project, "typed-1", "bill 1042", 4250)
    scenarios.pay(project, "typed-2", "1043", 4250)
    until(lambda: "typed-2" in [concern["transaction_id"] for concern in project.concerns()])
    # The API's role finds the payment, which ends its concern. The processor then finishes the move.
    with stack.without("processor"):
        project.place_orders(["BILL-1043"])
        assert project.concerns() == []
    until(lambda: project.shipped("BILL-") == ["BILL-1042", "BILL-1043"])
    payments = [project.api("GET", f"/{name}")[1] for name in ("typed-1", "typed-2")]
    matched = [(payment["typed_reference"], payment["reference"]) for payment in payments]
    assert (matched, project.concerns()) == ([("bill 1042", "BILL-1042"), ("1043", "BILL-1043")], [])


def test_an_operator_s_key_records_and_voids_through_the_gateway(stack):
    project = stack.project
    # At a provider's source, the first receipt is also noted in the ledger's `#firsts` item.
    for source, transaction_id in [("by-hand", "cash-1"), ("generic", "receipt-1")]:
        order = f"recorded-{source}"
        project.place_orders([order])
        body = {"source": source, "amount": "42.50", "currency": "GHS", "reference": order}
        assert [operate(project, transaction_id, "record", body)[0] for _ in range(2)] == [201, 200]
        until(lambda order=order: project.shipped(order))
        status, payment = operate(project, transaction_id, "void", {"note": "a mistake"})
        assert (status, payment["balance_minor"]) == (200, 0)
        assert (told(project, order), project.shipped(order)) == (["order.paid", "order.refunded"], [order])


def test_the_operator_policy_mends_an_order_under_its_user_s_name_and_the_support_policy_cannot(stack):
    project, (arn, operator), (_, support) = (
        stack.project,
        stack.person("awa", "Operator"),
        stack.person("kofi", "Support"),
    )
    project.place_orders(["mended"])
    record = "record-payment cash-2 --source by-hand --amount 42.50 --currency GHS --order mended"
    for line, standing in [
        ("cancel mended", "cancelled"),
        (record, "cancelled"),
        ("reopen mended", "paid"),
        ("void cash-2", "refunded"),
    ]:
        command = [*line.split(), *project.target]
        assert "are not allowed" in project.run(*command, status=2, **support).stderr, line
        assert f"The order mended is {standing}: " in project.run(*command, **operator).stdout, line

    assert told(project, "mended") == ["order.cancelled", "order.paid_late", "order.paid", "order.refunded"]
    assert project.shipped("mended") == ["mended"]
    for subject in (["--order", "mended"], ["cash-2"]):
        history = json.loads(project.run("show", *subject, "--json", *project.target, **support).stdout)["history"]
        assert [note["by"] for note in history if note["kind"] == "operator"] == [arn, arn]


def test_mtn_and_the_status_api(stack):
    scenarios.mtn_callback_and_status_loop(stack.project)


def order_at(project, source, reference):
    """Does the example shop's part before an attempt, and gives the request for one."""
    project.in_shop("INSERT INTO orders VALUES (?, ?, ?)", [(reference, f"{MINOR / 100:.2f}", TILLS[source].currency)])
    place(project, source, reference)
    return wish_for(source, reference) | {"email": EMAIL}


def check_shipped_once(project, reference):
    until(lambda: project.shipped(reference), what=lambda: project.sika("orders", reference))
    assert (told(project, reference), project.shipped(reference)) == (["order.paid"], [reference])
    (attempt,) = until(lambda: [each for each in attempts_of(project, reference) if each["status"] == "paid"])
    return attempt


def token_of_callback(stack, attempt):
    return stack.front.wait_for(f"/webhooks/momo/([0-9a-f]+)/{attempt['transaction_id']}")[1]


def test_an_mtn_prompt_and_a_paystack_page_are_started_paid_and_called_back_through_the_gateway(stack):
    project = stack.project
    tell(project, "momo", payer="pays")
    answers = [start(project, order_at(project, source, f"started-{source}")) for source in ("momo", "paystack")]
    assert [(status, each["action"]["type"]) for status, each in answers] == [(201, "prompt"), (201, "redirect")]
    (_, prompt), (_, page) = answers
    pay_on(page["action"]["url"])

    token_of_callback(stack, prompt)
    stack.front.wait_for("/webhooks/paystack")
    for attempt in (prompt, page):
        assert check_shipped_once(project, attempt["reference"])["id"] == attempt["id"]
        assert len(starts(project, attempt["source"])) == 1


def test_the_processor_finds_a_prompt_whose_answer_was_lost_and_sends_again_one_that_never_arrived(stack):
    project, references = stack.project, ["lost-answer", "lost-request"]
    earlier = len(starts(project, "momo"))
    tell(project, "momo", payer="never_answers")
    for reference in references:
        status, attempt = start(project, order_at(project, "momo", reference))
        assert (status, attempt["status"]) == (201, "unknown")
    # No callback has come, and a list of attempts asks no provider.
    until(lambda: [each["status"] for name in references for each in attempts_of(project, name)] == ["waiting"] * 2)
    tell(project, "momo", payer="pays")
    assert len({token_of_callback(stack, check_shipped_once(project, name)) for name in references}) == 1
    assert len(starts(project, "momo")) == earlier + 2


def test_sika_pay_works_under_the_operator_policy_and_not_under_support_s(stack):
    project, earlier = stack.project, len(starts(stack.project, "momo"))
    phone = order_at(project, "momo", "by-command")["phone"]
    command = ["pay", "by-command", "--source", "momo", "--phone", phone, "--json", *project.target]
    assert "are not allowed" in project.run(*command, status=2, **stack.person("yaw", "Support")[1]).stderr
    attempt = json.loads(project.run(*command, **stack.person("esi", "Operator")[1]).stdout)
    token_of_callback(stack, attempt)
    assert check_shipped_once(project, "by-command")["id"] == attempt["id"]
    assert len(starts(project, "momo")) == earlier + 1


def test_each_function_s_settings_hold_only_the_secrets_that_it_needs(stack):
    (attempt,) = attempts_of(stack.project, "started-momo")
    token = token_of_callback(stack, attempt)
    settings = stack.parameters("/sika/sika/v2", [*BUILT_FUNCTIONS, "support"])

    def holders(secret):
        return {name for name, text in settings.items() if secret in text}

    callers = {"api", "processor"}
    expected = {name: {"ingest"} if name.endswith("_WEBHOOK_SECRET") else callers for name in SECRETS}
    expected |= {f"SIKA_{kind}_KEYS": {"api"} for kind in ("READ", "WRITE", "OPERATOR")}
    expected["SIKA_DESTINATION_SECRET"] = {"dispatcher"}
    # Paystack signs its webhooks with the API key.
    expected["SIKA_PAYSTACK_WEBHOOK_SECRET"] |= callers
    assert {name: holders(secret) for name, secret in SECRETS.items()} == expected
    assert (holders(stack.daraja.secret), holders(stack.daraja.keys["PASSKEY"])) == ({"ingest"}, callers)
    assert holders(token) == callers
    assert [name for name in FUNCTIONS if token in stack.log_of(f"/aws/lambda/sika-{name}")] == []


def test_a_refund_by_the_shop_is_recorded_once(stack):
    scenarios.refunds_by_the_shop(stack.project)


def test_ids_pass_the_gateway_whole(stack):
    scenarios.awkward_ids(stack.project)


def shown(stack, sale):
    return json.loads(stack.project.sika("show", sale.id, "--json"))


def push(stack, transaction_id, amount, outcome):
    """Does the shop's part of an STK push: its order, and the payment's registration."""
    sale = stack.daraja.sell(transaction_id, amount, f"stk-{transaction_id}", outcome)
    stack.project.in_shop("INSERT INTO orders VALUES (?, ?, 'KES')", [(sale.reference, str(amount))])
    scenarios.place_order(stack.project, sale.reference, str(amount), currency="KES")
    stack.daraja.register(stack.project, sale)
    return sale


def test_the_functions_and_the_commands_share_one_mpesa_token(stack):
    project, daraja = stack.project, stack.daraja

    def by_api(sale):
        with stack.without("processor"):
            daraja.register(project, sale)
            until(lambda: project.api("GET", f"/{sale.id}")[1]["status"] == "failed")

    def by_processor(sale):
        daraja.notify(project, sale)
        until(lambda: sale.id in daraja.asked)

    def by_operator(sale):
        assert json.loads(project.sika("refresh", sale.id, "--source", "daraja", "--json"))["status"] == "failed"
        assert "daraja: mpesa accepts the credentials" in project.sika("doctor", status=None)

    def ask(*askers):
        for asker in askers:
            asker(daraja.sell(f"ws_CO_10{len(daraja.sales)}", 10, outcome="failed"))

    ask(by_api, by_processor, by_operator)
    assert len(daraja.tokens) == 1
    # Another program voids it. This time the processor's role has to store the next.
    daraja.new_token()
    ask(by_processor, by_operator, by_api)
    assert len(daraja.tokens) == 3


def test_an_stk_callback_approves_once_with_the_registered_amount_and_its_receipt(stack):
    sale = push(stack, "ws_CO_201", 450, "pending")
    assert stack.daraja.notify(stack.project, sale) == (200, ACCEPTED)
    # Once the callback is on record, no poll can approve the payment without its receipt.
    until(lambda: any(sale.receipt in record_text(item) for item in stack.items()))
    sale.outcome = "paid"
    assert [stack.daraja.notify(stack.project, sale) for _ in range(3)] == [(200, ACCEPTED)] * 3

    until(lambda: stack.project.shipped(sale.reference))
    scenarios.wait_until_delivered(stack.project, sale.reference)
    (event,) = shown(stack, sale)["events"]
    told = (event["type"], event["data"]["amount"], event["data"]["currency"], event["data"]["provider_reference"])
    assert told == ("payment.approved", "450.00", "KES", sale.receipt)
    assert scenarios.shown_order(stack.project, sale.reference)["status"] == "paid"
    assert stack.project.shipped(sale.reference) == [sale.reference]


def test_an_stk_payment_with_no_callback_is_found_by_polling(stack):
    sale = push(stack, "ws_CO_202", 300, "pending")
    until(lambda: sale.id in stack.daraja.asked)
    sale.outcome = "paid"
    until(lambda: stack.project.shipped(sale.reference))
    assert (shown(stack, sale)["amount"], shown(stack, sale)["provider_reference"]) == ("300.00", None)


def test_an_stk_callback_that_tells_of_a_success_which_never_was_approves_nothing(stack):
    sale = push(stack, "ws_CO_203", 900, "pending")
    assert stack.daraja.notify(stack.project, sale) == (200, ACCEPTED)
    until(lambda: any(sale.receipt in record_text(item) for item in stack.items()))
    sale.outcome = "failed"
    payment = until(lambda: (now := shown(stack, sale))["events"] and now)
    assert [event["type"] for event in payment["events"]] == ["payment.failed"]
    assert payment["provider_reference"] is None
    assert scenarios.shown_order(stack.project, sale.reference)["status"] == "unpaid"
    assert stack.project.shipped(sale.reference) == []


def test_no_mpesa_token_can_be_read_in_the_table_or_a_log(stack):
    table, logs = json.dumps([unpacked(item) for item in stack.all_items()]), stack.logs()
    assert "#token/" in table
    assert "ws_CO_201" in logs
    assert stack.daraja.tokens
    for token in stack.daraja.tokens:
        for form in (token, base64.b64encode(token.encode()).decode().rstrip("="), token.encode().hex()):
            assert (form in table, form in logs) == (False, False)


def test_a_c2b_source_without_a_domain_is_refused_before_anything_changes(stack):
    def state():
        (deployed,) = stack.client("cloudformation").describe_stacks(StackName="sika")["Stacks"]
        parameters = stack.client("ssm").get_parameters_by_path(Path="/sika", Recursive=True, WithDecryption=True)
        return deployed, parameters["Parameters"]

    before = state()
    with C2b("paybill") as paybill:
        connect(stack.project, stack.daraja, paybill, sources=SOURCES)
        refusal = stack.project.run("deploy", "--release", stack.release, status=None)
    connect(stack.project, stack.daraja, sources=SOURCES)
    assert (refusal.returncode, "sources.paybill" in refusal.stderr, "DomainName" in refusal.stderr) == (2, True, True)
    assert state() == before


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


def test_the_log_the_search_and_forget_work_under_the_functions_roles(stack):
    assert stack.project.post("stripe", b"{}", {}) == 401
    until(lambda: scenarios.logged(stack.project, "--outcome", "refused"))
    assert "stripe: webhooks were refused" in stack.project.sika("doctor", status=1)
    scenarios.forget_a_payer(stack.project, stack.all_items)


def test_the_console_finds_a_payment_adds_up_the_day_and_redelivers(stack, browser):
    project, transaction_id = stack.project, f"{72:012}"
    with browser.new_context() as context:
        console = Console(project, context.new_page())
        console.go_until("/", ".notice", "stripe: webhooks were refused")
        console.search(f"#OUTAGE-{transaction_id}")
        console.follow(transaction_id)
        expect(console.page.locator("pre").first).to_contain_text("NET-72")
        console.follow("Send accepted events again")
        console.press("Yes, send them again")
        console.expect_notice("the shop accepted it")

        today = datetime.now(UTC).date()
        _, *lines = csv.reader(io.StringIO(project.sika("export", "--summary", "--date", today)))
        console.go_until(f"/sales?first={today}&last={today}", "#sources", "rabbit")
        assert [row[:3] for row in console.rows("#sources")] == [
            [s, n, f"{code} {sum_}"] for s, code, n, sum_, *_ in lines
        ]
        for path in ["/attention", "/orders", "/payments?status=approved", "/webhooks"]:
            assert console.go(path).status == 200
        assert len(console.rows("#webhooks")) == 50


def test_redrive(stack):
    scenarios.dead_letter(stack.project)


def test_a_bad_message_fails_alone_and_the_tick_runs_under_the_processor_s_role(stack):
    records = [
        {"messageId": "bad", "receiptHandle": "x", "body": "not one of Sika's"},
        {"messageId": "tick", "receiptHandle": "y", "body": '{"format":1,"kind":"tick"}'},
    ]
    answer = stack.client("lambda").invoke(FunctionName="sika-processor", Payload=json.dumps({"Records": records}))
    assert json.load(answer["Payload"]) == {"batchItemFailures": [{"itemIdentifier": "bad"}]}


def test_later_concerns_and_ticks_bring_no_second_daily_message(stack):
    assert stack.project.post_rabbit(83) == 200
    until(lambda: f"{83:012}" in [concern["transaction_id"] for concern in stack.project.concerns()])
    stack.tick()
    assert len(daily_messages(stack)) == 1


def test_no_role_was_refused_anything_but_ingest_s_while_its_policy_was_cut(stack):
    # Sika logs some failures and goes on, so a missing permission need not fail any other test.
    assert [name for name in FUNCTIONS if "AccessDenied" in stack.log_of(f"/aws/lambda/sika-{name}")] == ["ingest"]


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
