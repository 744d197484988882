"""Orders on the real binaries: a race with processes killed, the commands, and what a shop with no orders pays."""

import json
import re
from datetime import UTC, datetime, timedelta
from urllib.parse import quote

import pytest
import scenarios
from scenarios import listed_orders, pay, place_order, shown_order, wait_for_story, wait_until_delivered

from bench.rig import rig
from bench.usage import deliver_and_replay
from harness import soak
from harness.fakes.mpesa import Stk
from harness.items import record_text, with_record
from harness.local_aws import LocalAws
from harness.pipeline import signed_event, webhook_event
from harness.processes import FUNCTIONS, until
from harness.web import RecordingShop, Server, generic_body, request


@pytest.fixture
def shop(project):
    shop = RecordingShop()
    with Server(shop.answer, project.shop_port):
        yield shop


def is_about_an_order(event):
    return event["type"].startswith("order.")


def references(project, *filters):
    return [order["reference"] for order in listed_orders(project, *filters)]


def concerns(project, reference):
    return sorted(concern["kind"] for concern in shown_order(project, reference)["concerns"])


def deliveries(project, reference):
    return [event["delivery"] for event in shown_order(project, reference)["events"]]


def replay(project, dev, *payment):
    """Sends a payment's webhook again, and waits until it has been handled."""
    handled = dev.output().count("webhook recorded")
    pay(project, *payment)
    until(lambda: dev.output().count("webhook recorded") > handled)


def refusal(project, *arguments):
    return project.run(*arguments, status=2).stderr


def test_50_payments_race_to_one_order_while_functions_are_killed_and_it_ships_once(project):
    shop, amounts = RecordingShop(), [1000 + 37 * number for number in range(50)]
    total = sum(amounts)
    deaths = soak.race_to_one_order(project, shop, "race", total // 2, amounts)
    assert all(deaths[name] for name in FUNCTIONS), deaths

    events = shop.events("order", "race")
    (paid,) = [event for event in events if event["type"] == "order.paid"]
    assert sum(payment["balance_minor"] for payment in paid["data"]["payments"]) >= total // 2
    assert [event["sequence"] for event in events] == list(range(1, len(events) + 1))
    assert len({event["id"] for event in events}) == len(events)
    assert events[-1]["data"]["paid_minor"] == total

    # No other `order.paid` waits behind those.
    order = shown_order(project, "race")
    assert {event["id"] for event in order["events"] if event["type"] == "order.paid"} <= {paid["id"]}
    assert (order["status"], order["paid_minor"], order["excess_minor"]) == ("paid", total, total - total // 2)
    assert sorted(payment["balance_minor"] for payment in order["payments"]) == amounts
    assert {payment["source"] for payment in order["payments"]} == {"generic", "stripe", "rabbit"}


def test_orders_paid_in_parts_early_and_by_assignment_ship_once(project, shop):
    project.dev()
    scenarios.orders_paid_in_parts_early_and_by_assignment(project, shop)


def test_orders_lists_filters_and_shows_and_a_dismissed_concern_stays_closed(project, shop):
    dev = project.dev()
    assert project.sika("orders", "--json") == ""
    for reference in ["o-unpaid", "o-short", "o-exact", "o-over", "o-back"]:
        place_order(project, reference, "100")
    for reference, minor in [("o-short", 8000), ("o-exact", 10000), ("o-over", 12500)]:
        pay(project, f"for-{reference}", reference, minor)
    project.send("stripe", "--id", "pi_1", "--reference", "o-back")
    wait_for_story(shop, "o-back", ("order.paid", 10000))
    project.send("stripe", "--id", "pi_1", "--reference", "o-back", "--outcome", "refunded", "--refund", 30)
    wait_for_story(shop, "o-back", ("order.paid", 10000), ("order.refunded", 7000))
    wait_for_story(shop, "o-short", ("order.underpaid", 8000))
    wait_for_story(shop, "o-exact", ("order.paid", 10000))
    wait_for_story(shop, "o-over", ("order.paid", 12500), ("order.overpaid", 12500))
    wait_until_delivered(project, "o-short", "o-exact", "o-over", "o-back")

    assert listed_orders(project) == project.api("GET", under="orders")[1]["items"]
    by_status = {
        "unpaid": ["o-unpaid"],
        "underpaid": ["o-short"],
        "paid": ["o-over", "o-exact"],
        "refunded": ["o-back"],
    }
    assert {status: references(project, "--status", status) for status in by_status} == by_status
    assert sorted(references(project, "--attention")) == ["o-over", "o-short"]
    assert references(project, "--attention", "--status", "paid") == ["o-over"]
    assert references(project, "o-short") == ["o-short"]
    (row,) = [line for line in project.sika("orders").splitlines() if "o-short" in line]
    assert all(text in row for text in ["underpaid", "100.00", "80.00"]), row
    assert "for-o-short" in project.sika("orders", "o-short")
    # An order is no payment, and a payment no order.
    assert (len(project.payments()), project.payments("--attention")) == (4, [])
    assert len(project.api("GET")[1]["items"]) == 4

    order = shown_order(project, "o-over")
    events, _, open_concerns = (order.pop(key) for key in ("events", "history", "concerns"))
    assert order == project.api("GET", "/o-over", under="orders")[1]
    assert all(sent.items() <= kept.items() for sent, kept in zip(shop.events("order", "o-over"), events, strict=True))
    assert [concern["kind"] for concern in open_concerns] == ["overpaid"]
    story = project.sika("show", "--order", "o-over")
    assert all(text in story for text in ["for-o-over", "GHS 25.00", "order.paid", "event 2 accepted"]), story
    assert re.search(r"warn .*\b2 order\(s\)", project.sika("doctor", status=None))

    assert "GHS 25.00" in project.sika("dismiss", "--order", "o-over", "--note", "gave 25 back in cash")
    assert "no open concern" in project.sika("dismiss", "--order", "o-over")
    assert "gave 25 back in cash" in project.sika("show", "--order", "o-over")
    replay(project, dev, "for-o-over", "o-over", 12500)
    assert project.api("GET", "/o-over", under="orders")[1] == order
    assert references(project, "--attention") == ["o-short"]
    pay(project, "again", "o-over", 100)
    assert until(lambda: concerns(project, "o-over")) == ["overpaid"]
    pay(project, "anew", "o-back", 3000)
    wait_for_story(shop, "o-back", ("order.paid", 10000), ("order.refunded", 7000), ("order.updated", 10000))
    assert concerns(project, "o-back") == ["paid_again"]


def test_a_command_refuses_an_order_that_is_unknown_blank_or_named_beside_a_payment(project, shop):
    project.dev()
    place_order(project, "o", "5")
    pay(project, "t", "elsewhere", 500)
    until(project.payments)
    for command in (["show"], ["dismiss"], ["redeliver"], ["assign", "t"]):
        assert "nothing" in refusal(project, *command, "--order", "nothing")
        assert refusal(project, *command, "--order", " ")
    for command in ("show", "dismiss", "redeliver"):
        assert "--order" in refusal(project, command, "t", "--order", "o")
    assert "--order" in refusal(project, "assign", "t")
    assert "no payment has the id" in refusal(project, "assign", "u", "--order", "o")
    assert "underpaid" in refusal(project, "orders", "--status", "approved")
    assert refusal(project, "orders", " ")
    assert [payment["reference"] for payment in project.payments()] == ["elsewhere"]


def test_assign_moves_a_payment_unless_an_order_that_was_paid_needs_it(project, shop):
    dev = project.dev()
    for reference, amount in [("twice", "50"), ("other", "50"), ("short", "90")]:
        place_order(project, reference, amount)
    pay(project, "first", "twice", 5000)
    wait_for_story(shop, "twice", ("order.paid", 5000))
    pay(project, "second", "twice", 5000)
    wait_for_story(shop, "twice", ("order.paid", 5000), ("order.overpaid", 10000))

    project.sika("assign", "second", "--order", "short")
    wait_for_story(shop, "twice", ("order.paid", 5000), ("order.overpaid", 10000), ("order.updated", 5000))
    wait_for_story(shop, "short", ("order.underpaid", 5000))
    assert (concerns(project, "twice"), concerns(project, "short")) == ([], ["underpaid"])

    # An order that was never paid gives up its last payment. Saying it twice moves it once.
    for _ in range(2):
        project.sika("assign", "second", "--order", "other")
    wait_for_story(shop, "short", ("order.underpaid", 5000), ("order.updated", 0))
    wait_for_story(shop, "other", ("order.paid", 5000))

    before = listed_orders(project)
    assert "twice" in refusal(project, "assign", "first", "--order", "short")
    assert listed_orders(project) == before
    held = {order["reference"]: [payment["transaction_id"] for payment in order["payments"]] for order in before}
    assert held == {"twice": ["first"], "other": ["second"], "short": []}

    # The provider's own reference does not take the payment back.
    replay(project, dev, "second", "twice", 5000)
    wait_until_delivered(project, "twice", "other")
    told = [json.loads(body) for body in dict.fromkeys(shop.bodies)]
    assert [(e["type"], e["data"]["reference"]) for e in told if e["data"].get("transaction_id") == "second"] == [
        ("payment.approved", "twice"),
        ("payment.updated", "short"),
        ("payment.updated", "other"),
    ]
    assert listed_orders(project) == before


def test_a_payment_from_days_before_its_order_ships_only_once_it_is_assigned(project, shop):
    project.dev()
    project.register("rabbit", f"{1:012}", "reused")
    assert project.post_rabbit(1, settled_at=(datetime.now(UTC) - timedelta(hours=25)).isoformat()) == 200
    until(lambda: shop.events("payment", "reused"))
    place_order(project, "reused", "42.50")
    assert until(lambda: concerns(project, "reused")) == ["too_old"]
    order = shown_order(project, "reused")
    assert (order["status"], len(order["payments"]), order["events"]) == ("unpaid", 1, [])

    project.sika("assign", f"{1:012}", "--order", "reused")
    wait_for_story(shop, "reused", ("order.paid", 4250))
    assert concerns(project, "reused") == []


def make_it_fail_for_a_week(project, reference):
    """Puts the first failure of the order's waiting event long ago, so that its next failure parks it."""
    aws = LocalAws(project)
    items = aws.call("dynamodb", "Scan", TableName="payments")["Items"]
    (item,) = [item for item in items if item["transactionId"]["S"] == f"#order/{reference}"]
    record = re.sub(r'"failing_since":"[^"]+"', '"failing_since":"2020-01-01T00:00:00.000Z"', record_text(item))
    write = {
        "TableName": "payments",
        "Item": with_record(item, record),
        "ConditionExpression": "version = :read",
        "ExpressionAttributeValues": {":read": item["version"]},
    }
    # This loses to a dispatcher that writes at the same time, so callers try again.
    aws.relay("DynamoDB_20120810.PutItem", json.dumps(write))


def test_doctor_and_every_form_of_redeliver_include_orders(project, shop):
    shop.refuses = is_about_an_order
    project.simulate()
    project.dev()
    for reference in ("parked", "failing"):
        place_order(project, reference, "5")
        pay(project, f"for-{reference}", reference, 500)
    until(lambda: make_it_fail_for_a_week(project, "parked") or deliveries(project, "parked") == ["parked"])
    until(lambda: deliveries(project, "failing") == ["failing"] and project.sika("list").count("delivered") == 2)

    assert sorted(references(project, "--attention")) == ["failing", "parked"]
    assert re.search(r"FAIL .*\b2 order\(s\).*HTTP 503.*\n.*sika redeliver --all", project.sika("doctor", status=1))
    for options, events, orders in [
        (["--parked"], 1, 1),
        (["--all"], 2, 2),
        (["--date", "today"], 4, 2),
        (["--order", "parked"], 1, 1),
    ]:
        summary = project.sika("redeliver", *options, "--dry-run")
        assert re.search(rf"Would queue {events} event\(s\) of .*\b{orders} order\(s\)", summary), summary
    assert "Would queue 0 event(s)" in project.sika("redeliver", "--date", "yesterday", "--dry-run")
    assert deliveries(project, "parked") == ["parked"]

    # Nothing but a command sends a parked event.
    shop.open()
    project.sika("redeliver", "--parked")
    wait_for_story(shop, "parked", ("order.paid", 500))
    project.sika("redeliver", "--all")
    wait_until_delivered(project, "parked", "failing")
    assert "no order delivery is failing" in project.sika("doctor")

    everything = {body for body in shop.bodies if json.loads(body)["type"] != "sika.test"}
    of_one_order = {body for body in everything if json.loads(body) in shop.events("order", "parked")}
    for options, expected in [(["--order", "parked"], of_one_order), (["--date", "today"], everything)]:
        shop.bodies.clear()
        project.sika("redeliver", *options)
        wait_until_delivered(project, "parked", "failing")
        assert set(shop.bodies) == expected
    assert (len(of_one_order), len(everything)) == (1, 4)


def test_an_awkward_reference_finds_its_own_order_and_no_other(project, shop):
    awkward = ["INV", "inv", "INV 7", "INV/7", "INV/", "INV#7", "INV%237", "100%", "INV?a=1", "Ɔdɔ-é-注文", "é" * 255]
    project.dev()
    for minor, reference in enumerate(awkward, 100):
        place_order(project, reference, None, amount_minor=minor)
        pay(project, f"sale-{minor}", reference, minor)
    for minor, reference in enumerate(awkward, 100):
        wait_for_story(shop, reference, ("order.paid", minor))
        encoded = quote(reference, safe="")
        (order,) = listed_orders(project, reference)
        assert (order["reference"], order["amount_minor"]) == (reference, minor)
        assert order.items() <= shown_order(project, reference).items()
        assert project.api("GET", f"/{encoded}", under="orders") == (200, order)
        assert project.api("GET", f"?reference={encoded}", under="orders")[1]["items"] == [order]

    paged, cursor = [], ""
    while cursor is not None:
        page = project.api("GET", f"?limit=1&cursor={cursor}", under="orders")[1]
        paged, cursor = paged + page["items"], page["next_cursor"]
    assert sorted(order["reference"] for order in paged) == sorted(awkward)

    odd = "Ɔdɔ 7/#%41"
    place_order(project, odd, "5")
    pay(project, "stray", "lost", 100)
    until(lambda: shop.events("payment", "lost"))
    project.sika("assign", "stray", "--order", odd)
    wait_for_story(shop, odd, ("order.underpaid", 100))
    assert odd in project.sika("dismiss", "--order", odd)
    assert concerns(project, odd) == []
    assert "Queued 1 event(s)" in project.sika("redeliver", "--order", odd)


def test_an_order_and_its_waiting_events_outlive_sigkill_and_wait_while_delivery_is_off(project, shop):
    shop.refuses = is_about_an_order
    dev = project.dev()
    place_order(project, "o", "100", metadata={"cart": 12})
    for count, (transaction_id, minor) in enumerate([("first", 8000), ("second", 2000)], 1):
        pay(project, transaction_id, "o", minor)
        until(lambda count=count: len(deliveries(project, "o")) == count)
    before = shown_order(project, "o")
    dev.kill()

    shop.open()
    project.set_destination("deliver = false")
    dev = project.dev("--json-logs").wait_for('"Ticks":1')
    assert listed_orders(project)[0].items() <= before.items()
    assert shop.story("o") == []
    dev.kill()

    project.configure()
    project.dev()
    wait_for_story(shop, "o", ("order.underpaid", 8000), ("order.paid", 10000))
    for sent, kept in zip(shop.events("order", "o"), before["events"], strict=True):
        assert sent.items() <= kept.items()
    pay(project, "third", "o", 1)
    wait_for_story(shop, "o", ("order.underpaid", 8000), ("order.paid", 10000), ("order.overpaid", 10001))


def test_a_shop_with_no_orders_pays_one_more_read_for_a_payment_with_a_reference(project):
    events = [webhook_event(1), signed_event("generic", generic_body("sale-1", "order-1", 4250))]
    with rig(project) as bench:
        deliver_and_replay(bench, webhook_event(2))  # A ledger's first payment also stores its firsts.
        (_, plain, plain_replay), (_, first, again) = (deliver_and_replay(bench, event) for event in events)

    def calls(used):
        return [used[name] for name in ("reads", "writes", "log writes", "dynamodb calls", "messages")]

    # The processor and the dispatcher each read it once. Only one with a reference can have an order.
    assert calls(plain) == [2, 3, 1, 6, 1]
    assert calls(first) == [3, 3, 1, 7, 1]
    # A replay is one read, and its entry in the log.
    assert calls(again) == calls(plain_replay) == [1, 0, 1, 2, 0]
    assert all(used["looks for an erasure"] <= 1 for used in (plain, plain_replay, first, again))
    assert plain_replay["looks at the firsts"] == again["looks at the firsts"] == 0


def test_the_simulated_mpesa_pays_an_order_with_cents_only_in_whole_shillings(project, inbox):
    account, base_url = project.enter_context(Stk("daraja")), f"http://127.0.0.1:{project.provider_port}/daraja"
    project.configure(sources={}, extra=account.section().replace(account.url, base_url), **account.variables())
    project.simulate()
    project.dev()
    place_order(project, "A", "1499.40", currency="KES")

    refusal = project.run("send", "daraja", "--simulated", "--amount", "1499.40", status=2).stderr
    assert "--amount: mpesa moves only whole units, so not KES 1499.40" in refusal
    money = {"minor": 149940, "currency": "KES"}
    sale = {"id": "ws_CO_1", "reference": "A", "money": money, "phone": "254712345678", "created_at": "2026-01-01"}
    answer = request("POST", f"{base_url}/_simulator", json.dumps({"play": [sale, "approve"]}))
    assert answer == (400, b"mpesa moves only whole units, so not KES 1499.40")

    project.send("daraja", "--simulated", "--amount", "1499", "--reference", "A")
    paid = until(lambda: [event["data"] for event in inbox.events() if event["type"] == "order.paid"])
    assert [(order["paid_minor"], order["due_minor"]) for order in paid] == [(149900, 0)]
