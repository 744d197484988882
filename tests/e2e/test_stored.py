"""A data folder that an earlier version left must open whole."""

import json
from datetime import datetime, timedelta

import pytest
import scenarios

from harness import checkout, reopening, stored
from harness.fakes.mpesa import C2b
from harness.items import record_text
from harness.local_aws import LocalAws
from harness.processes import until
from harness.web import RecordingShop, Server, request

VERSIONS = sorted(folder.name for folder in stored.FIXTURES.iterdir())


def history(project):
    return json.loads((project.folder / ".sika/settings.json").read_text())["history"]


@pytest.mark.parametrize("version", VERSIONS)
def test_a_data_folder_opens_with_the_same_payments_and_orders_and_sends_only_what_it_owed(project, inbox, version):
    reopening.restore(project, version)
    payments, bodies = (reopening.read_lines(version, name) for name in ("payments.jsonl", "events.jsonl"))
    orders = []
    if version != "v1":
        orders = [json.loads(line) for line in reopening.read_lines(version, "orders.jsonl")]
        bodies += reopening.read_lines(version, "order_events.jsonl")
    reopening.check_opens_whole(project, inbox.deliveries, [json.loads(line) for line in payments], bodies, orders)


def test_the_walk_after_an_upgrade_rewrites_what_differs_and_changes_no_payment_order_or_concern(project, inbox):
    reopening.restore(project, "v2")
    project.dev("--json-logs").wait_for('"Ticks":1')
    items = {
        item["transactionId"]["S"]: item
        for item in LocalAws(project).call("dynamodb", "Scan", TableName="payments")["Items"]
    }
    review = json.loads(record_text(items["#review/all"]))
    assert (review["format"], review["walk"], review["orders"]) == (3, "done", "done")
    assert items[stored.STK_PAID]["format"] == {"N": "3"}
    assert json.loads(record_text(items[stored.STK_PAID]))["moves_whole_units"]

    then = [json.loads(line) for line in reopening.read_lines("v2", "orders.jsonl")]
    assert (
        reopening.as_far_as(then, [json.loads(line) for line in project.sika("orders", "--json").splitlines()]) == then
    )
    assert reopening.open_concerns(project) == [
        ("000000000004", "mismatch"),
        ("cos-9h31kq77d2", "withheld"),
        ("flagged", "cannot_ask"),
        ("order order-4", "underpaid"),
    ]


def searches(version):
    """Each way to look for each of a fixture's payments, with that payment's id."""
    for payment in map(json.loads, reopening.read_lines(version, "payments.jsonl")):
        ways = [[payment["transaction_id"]]]
        if reference := payment["reference"]:
            ways += [[reference], [reference.upper()], [f"#{reference}"], ["--reference", reference]]
        if theirs := payment["provider_reference"]:
            ways += [[theirs], ["--provider-reference", theirs]]
        if phone := payment["payer"]["phone"]:
            ways += [[phone], ["--phone", phone]]
        if version != "v1" and (email := payment["payer"]["email"]):
            ways.append([email.upper()])
        yield from ((way, payment["transaction_id"]) for way in ways)


@pytest.mark.parametrize("version", ["v1", "v2"])
def test_old_records_are_found_by_every_search_before_during_and_after_the_walk(project, inbox, version):
    accounts = reopening.restore(project, version)
    # Only searches may touch the records below. So a payment that is polled ends first, and none is put back as due.
    polled = [stored.ORANGE_PENDING] if accounts else []
    for key in polled:
        accounts[1].sales[key].outcome = "paid"
    project.dev("--json-logs").wait_for('"Ticks":1')
    until(lambda: all("delivered" in project.sika("list", key) for key in polled), 120)
    aws = LocalAws(project)
    old = [item for item in map(json.loads, reopening.read_lines(version, "table.jsonl")) if "reference" in item]

    def partitions():
        keys = ({name: item[name] for name in ("transactionId", "source")} for item in old)
        return [aws.call("dynamodb", "GetItem", TableName="payments", Key=key)["Item"]["reference"] for key in keys]

    assert all(now != item["reference"] for now, item in zip(partitions(), old, strict=True)), "the walk moved each"
    # The walk is over, so it is undone: not at all, for every other record, and then for all.
    for unwalked in ([], old[::2], old):
        for item in unwalked:
            idle = {name: value for name, value in item.items() if not name.endswith("DueAt")}
            aws.call("dynamodb", "PutItem", TableName="payments", Item=idle)
        for way, wanted in searches(version):
            assert wanted in [payment["transaction_id"] for payment in project.payments(*way)], way
            if way[0] == "--reference":
                listed = project.api("GET", f"?reference={way[1]}")[1]["items"]
                assert wanted in [payment["transaction_id"] for payment in listed], way
    assert partitions() == [item["reference"] for item in old], "no search has rewritten one"


def test_a_stored_order_keeps_its_concern_and_its_payments_and_is_paid_only_once(project):
    reopening.restore(project, "v2")
    shop = RecordingShop()
    with Server(shop.answer, project.shop_port):
        project.dev()
        concerns = scenarios.shown_order(project, stored.UNDERPAID_ORDER)["concerns"]
        assert [concern["kind"] for concern in concerns] == ["underpaid"]
        for number, reference in [(11, stored.UNDERPAID_ORDER), (12, stored.PAID_ORDER)]:
            project.register("rabbit", f"{number:012}", reference)
            assert project.post_rabbit(number, amount="7.5", mode="live") == 200
        scenarios.wait_for_story(shop, stored.UNDERPAID_ORDER, ("order.paid", 5000))
        scenarios.wait_for_story(shop, stored.PAID_ORDER, ("order.overpaid", 5000))
    assert shop.events("order", stored.UNDERPAID_ORDER)[0]["sequence"] == 2
    assert scenarios.shown_order(project, stored.UNDERPAID_ORDER)["concerns"] == []


@pytest.mark.parametrize("version", VERSIONS[2:])
def test_a_stored_attempt_is_what_its_key_still_gives(project, inbox, version):
    reopening.restore(project, version)
    project.dev()
    for then in map(json.loads, reopening.read_lines(version, "attempts.jsonl")):
        if then["reference"] == stored.LINKED:
            continue
        status, now = checkout.start(project, stored.wish_for(then["reference"]))
        # Once the fixture is a day old, the open page has run out.
        lasting = ["id", "amount", "transaction_id", "created_at"] if then["status"] == "waiting" else then
        assert (status, [now[name] for name in lasting]) == (200, [then[name] for name in lasting])


@pytest.mark.parametrize("version", VERSIONS[2:])
def test_a_link_that_was_handed_out_still_opens_and_knows_its_payer_s_browser(project, inbox, version):
    reopening.restore(project, version)
    project.dev()
    orders = map(json.loads, reopening.read_lines(version, "orders.jsonl"))
    (page,) = (stored.page_of(project, order["pay_url"]) for order in orders if order["reference"] == stored.LINKED)
    own, other = (request("GET", page, headers=headers) for headers in (stored.COOKIE, {}))
    # Once the fixture is a day old, the provider's page has run out.
    told = [b"Continue the payment" in html or b"ran out" in html for _, html in (own, other)]
    assert (own[0], other[0], told) == (200, 200, [True, False])


def test_a_stored_receipt_outlasts_a_lookup_and_a_stored_lookup_token_confirms_its_payment(project, inbox):
    daraja, orange = reopening.restore(project, "v2")
    orange.sales[stored.ORANGE_PENDING].outcome = "paid"
    project.dev()
    stk, paid = (json.loads(project.sika("refresh", key, "--json")) for key in (stored.STK_PAID, stored.ORANGE_PENDING))
    assert stored.STK_PAID in daraja.asked
    assert (stk["amount"], stk["provider_reference"]) == ("450.00", daraja.sales[stored.STK_PAID].receipt)
    assert (paid["status"], paid["amount"]) == ("approved", "2500")


def test_the_stored_log_pointers_and_erasure_are_as_they_were(project, inbox):
    reopening.restore(project, "v2")
    project.set("webhook_log_days = 36500")
    project.dev()
    assert set(reopening.read_lines("v2", "webhooks.jsonl")) <= set(project.sika("webhooks", "--json").splitlines())
    for typed in (stored.KEPT_EMAIL, stored.MIXED_CASE.upper()):
        assert [payment["transaction_id"] for payment in project.payments(typed)] == [stored.MIXED_CASE]

    replay = stored.charge_of(stored.FORGOTTEN, "erased@example.com")
    count = len(scenarios.logged(project, "--source", "nokey"))
    for event in (replay, {**replay, "event": "customer.created"}):
        stored.post_signed(project, "nokey", "paystack", event)
    until(lambda: len(scenarios.logged(project, "--source", "nokey")) == count + 2)
    assert "erased@" not in project.sika("webhooks", "--json") + project.sika("show", stored.FORGOTTEN, "--json")


def test_a_stored_mpesa_source_keeps_its_kind_of_payments(project):
    reopening.restore(project, "v2")
    stored.configure(project, project.enter_context(C2b("daraja")))
    assert "sources.daraja.payments" in project.run("dev", "--port", 0, status=2).stderr


def test_an_order_counts_a_payment_that_format_1_stored(project):
    reopening.restore(project, "v1")
    shop = RecordingShop()
    with Server(shop.answer, project.shop_port):
        project.dev()
        scenarios.place_order(project, "order-1", "42.50")
        until(lambda: scenarios.shown_order(project, "order-1")["payments"])
        # Once the fixture is a day old, the payment is too old to count by itself.
        project.sika("assign", f"{stored.DELIVERED:012}", "--order", "order-1")
        scenarios.wait_for_story(shop, "order-1", ("order.paid", 4250))


def test_a_key_that_is_added_with_the_upgrade_is_used_for_a_payment_that_had_none(project, inbox):
    reopening.restore(project, "v1")
    asked = []

    def provider(method, path, headers, body):
        asked.append(path)
        return 500, b""

    with Server(provider, project.provider_port):
        project.dev("--tick-seconds", 1, SIKA_RABBIT_API_KEY="wr_live_key", SIKA_NOKEY_API_KEY="sk_live_key")
        for transaction_id in (f"{stored.PENDING:012}", "flagged"):
            until(lambda wanted=transaction_id: any(wanted in path for path in asked), what=lambda: str(set(asked)))


def test_a_source_in_use_starts_72_hours_before_its_first_payment(project):
    reopening.restore(project, "v1")
    project.dev()
    first_payments = {}
    for payment in map(json.loads, reversed(reopening.read_lines("v1", "payments.jsonl"))):
        first_payments.setdefault(payment["source"], datetime.fromisoformat(payment["created_at"]))
    starts = {name: datetime.fromisoformat(known["default_start"]) for name, known in history(project).items()}
    assert starts == {name: created_at - timedelta(hours=72) for name, created_at in first_payments.items()}

    for number, shift, state in [(11, -1, "withheld"), (12, 1, "failing")]:
        project.post_rabbit(number, mode="live", settled_at=(starts["rabbit"] + timedelta(seconds=shift)).isoformat())
        until(lambda number=number, state=state: state in project.sika("list", f"{number:012}"))


def test_a_name_that_only_its_payments_tell_of_keeps_its_provider(project):
    reopening.restore(project, "v1")
    stored.configure(project, retired="stripe")
    refusal = project.run("dev", "--port", 0, status=2).stderr
    assert "sources.retired.provider is stripe, but this ledger holds webrabbit payments" in refusal


def test_the_payments_tell_the_mode_when_the_settings_are_lost(project):
    reopening.restore(project, "v1")
    (project.folder / ".sika/settings.json").unlink()
    project.configure()
    assert "mode is test, but this ledger holds live payments" in project.run("dev", "--port", 0, status=2).stderr
