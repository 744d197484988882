"""Working the console's list down to zero."""

import json
import threading

import pytest
import scenarios
from playwright.sync_api import expect
from test_console import post_many

from harness.processes import until
from harness.web import RecordingShop, Server

PAYMENT = f"/payment?source=rabbit&transaction_id={7:012}"


def ask(console, name, fields=None):
    """Fills in one of a page's folded forms, and gives what its confirmation says will happen."""
    fold = console.page.locator("details", has_text=name)
    fold.get_by_text(name).click()
    for label, value in (fields or {}).items():
        field = fold.get_by_label(label)
        field.check() if value is True else field.fill(value)
    console.press("Continue", fold)
    return console.page.locator("#effects")


def test_a_short_payment_says_what_is_missing_and_leaves_the_list_when_paid_or_dismissed(project, inbox, open_console):
    project.dev()
    scenarios.place_order(project, "order-1", "100")
    for transaction_id, reference in [("pi_1", "order-1"), ("pi_2", "no-order")]:
        project.register("stripe", transaction_id, reference, amount="100", currency="GHS")
        project.send("stripe", "--id", transaction_id, "--amount", 80)
    console = open_console()
    rows = console.page.locator("#attention li")
    console.go_until("/attention", ".tabs", "Concerns (3)")
    expect(rows).to_contain_text(["GHS 20.00 is missing"] * 3)
    console.check_looks("attention")

    project.send("generic", "--reference", "order-1", "--amount", 20)
    console.go_until("/attention", ".tabs", "All (1)")
    # From the keyboard alone.
    console.page.get_by_label("Note").focus()
    console.page.keyboard.type("rest paid in cash")
    console.page.keyboard.press("Enter")
    console.expect_notice("Payment pi_2: 1 concern dismissed")
    expect(rows).to_have_count(0)
    assert "rest paid in cash" in project.sika("show", "pi_2")


def test_a_concern_that_came_after_the_page_is_not_dismissed_unseen(project, inbox, open_console):
    project.dev()
    project.register("stripe", "pi_1", "order-1", amount="120", currency="GHS")
    project.send("stripe", "--id", "pi_1")
    console = open_console()
    console.go_until("/attention", ".tabs", "All (1)")
    project.send("stripe", "--id", "pi_1", "--outcome", "disputed")
    until(lambda: len(project.payments("--attention")[0]["concerns"]) == 2)
    console.press("Dismiss")
    console.expect_notice("a concern that you had not seen")
    expect(console.page.locator("#attention li .reason")).to_contain_text(["registered as GHS 120.00", "is open"])


def test_redeliver_sends_only_what_is_owed_and_accepted_events_go_again_only_when_confirmed(project, open_console):
    project.dev()
    shop = RecordingShop(lambda event: event["type"] == "payment.reversed")
    with Server(shop.answer, project.shop_port):
        project.post_rabbit(7)
        until(lambda: shop.bodies)
        project.post_rabbit(7, status="reversed")
        until(lambda: "failing" in project.sika("list"))
        console = open_console()
        console.go(PAYMENT)
        for _ in range(2):
            with console.page.expect_navigation():
                console.press("Redeliver")
            console.expect_notice("still not delivered. The shop is down or too busy (HTTP 503)")
        console.check_looks("redeliver")
        shop.open()
        console.press("Redeliver")
        console.expect_notice("accepted")

        def types():
            return [json.loads(body)["type"] for body in shop.bodies]

        until(lambda: "delivered" in project.sika("list"))
        console.go(PAYMENT)
        expect(console.page.get_by_role("button", name="Redeliver")).to_have_count(0)
        console.follow("Send accepted events again")
        console.check_looks("confirm")
        assert types() == ["payment.approved", "payment.reversed"]
        console.press("Yes, send them again")
        console.expect_notice("the shop accepted it")
        assert types() == ["payment.approved", "payment.reversed"] * 2


@pytest.mark.parametrize("end", ["answers", "hangs"])
def test_a_row_stays_while_the_shop_is_slow_and_the_page_then_shows_the_result(project, open_console, end):
    project.set_delivery_timeout(60 if end == "answers" else 2)
    project.dev()
    calls, released = [], threading.Event()

    def shop(*_):
        """It is down at first, and asks for a long wait, so that only the button calls it again."""
        calls.append(1)
        return (503, b"", {"Retry-After": "900"}) if len(calls) == 1 else released.wait(120) and (200, b"")

    with Server(shop, project.shop_port):
        project.post_rabbit(7)
        console = open_console()
        row = console.page.locator("#attention li")
        console.go_until("/attention", ".tabs", "Not delivered (1)")
        since = row.locator("time").inner_text()
        console.press("Redeliver")
        if end == "answers":
            console.expect_notice("is sending it")
            expect(row.locator("time")).to_have_text(since)
            released.set()
            console.expect_notice("the shop accepted it")
            expect(row).to_have_count(0)
        else:
            console.expect_notice("no answer within 2 s")
            expect(row.locator("time")).to_have_text(since)
            released.set()


def test_seventy_failing_deliveries_are_counted_listed_once_and_all_sent(project, open_console):
    project.dev()
    project.register("rabbit", f"{7:012}", "short", amount="100", currency="GHS")
    shop = RecordingShop(lambda event: True)

    def answer(*request):
        # The long wait keeps Sika's own retries from doing the button's work.
        status, body, headers = shop.answer(*request)
        return status, body, {**headers, "Retry-After": "900"}

    with Server(answer, project.shop_port):
        post_many(project, range(70))
        console = open_console()
        console.go_until("/attention", ".tabs", "Not delivered (70)")
        titles = console.page.locator("#attention li b").all_inner_texts()
        console.follow("Next page")
        titles += console.page.locator("#attention li b").all_inner_texts()
        assert sorted(titles) == [f"Payment {number:012}" for number in range(70)]
        console.check_looks("failing")

        console.press("Redeliver all 70")
        console.expect_notice("has still not accepted 70")
        shop.open()
        console.press("Redeliver all 70")
        console.expect_notice("Sika sent 70 again, and the shop accepted them all")
        assert len(shop.bodies) == 70


def test_a_payment_is_refreshed_moved_to_its_order_and_refunded_each_with_its_result(project, inbox, open_console):
    simulator = project.simulate()
    project.dev()
    scenarios.place_order(project, "order-9", "100")
    transaction_id = "5e1ca000-0000-4000-a000-000000000001"
    project.send("momo", "--simulated", "--id", transaction_id, "--outcome", "failed")
    until(lambda: project.payments("--status", "failed"))
    # Nothing polls a failed MTN payment, so only the button can find this.
    project.play("momo", "approve", transaction_id)
    console = open_console()
    page = console.page
    console.follow(transaction_id)
    console.press("Refresh from the provider")
    console.expect_notice("It is now approved")

    ask(console, "Move it to another order", {"reference": "order-8"})
    console.expect_notice("That cannot be done. No order is registered")
    expect(page.get_by_role("button", name="Yes")).to_have_count(0)
    console.follow("Go back")
    ask(console, "Move it to another order", {"reference": "order-9"})
    console.press("Yes, move it")
    console.expect_notice("It belongs to the order order-9, which is paid")
    ask(console, "Record a refund", {"Amount": "20", "Your number": "r-1"})
    console.press("Yes, record it")
    console.expect_notice("The refund r-1 of GHS 20.00 is recorded")
    expect(page.locator(".headline .badge")).to_have_text("part refunded")
    console.check_looks("payment")

    simulator.kill()
    console.press("Refresh from the provider")
    console.expect_notice("nothing is listening at that address")


def test_each_fix_shows_what_will_happen_and_does_it_only_when_confirmed(project, inbox, open_console):
    project.dev()
    for reference in ["order-1", "order-2"]:
        scenarios.place_order(project, reference, "100")
    console = open_console()

    def status(reference):
        return project.api("GET", f"/{reference}", under="orders")[1]["status"]

    console.go("/order?reference=order-1")
    expect(ask(console, "Cancel it")).to_contain_text("The shop gets order.cancelled")
    assert status("order-1") == "unpaid"
    console.press("Yes, cancel it")
    effects = ask(
        console, "Record a payment for it", {"receipt": "cash-1", "Amount": "100", "When": "2026-01-05T14:30"}
    )
    expect(effects).to_contain_text("The shop gets order.paid_late")
    console.check_looks("confirmation")
    console.press("Yes, record it")
    expect(ask(console, "Reopen it")).to_contain_text("The shop gets order.paid for the order order-1, and ships it")
    console.press("Yes, reopen it")
    console.expect_notice("It is open, and paid")

    console.follow("cash-1")
    ask(console, "Move it to another order", {"reference": "order-2"})
    console.expect_notice("only a forced move takes it")
    console.follow("Go back")
    effects = ask(console, "Move it to another order", {"reference": "order-2", "Even if": True})
    expect(effects).to_contain_text("The order order-1 will be refunded: GHS 0.00 of GHS 100.00. It is now paid")
    console.press("Yes, move it")
    ask(console, "Record a refund", {"Amount": "90", "Your number": "r-1"})
    console.press("Yes, record it")
    expect(ask(console, "Void the refund r-1")).to_contain_text("will be approved, and holds GHS 100.00")
    console.press("Yes, void it")
    expect(ask(console, "Void it, as recorded", {"Why": "counted twice"})).to_contain_text("payment.corrected")
    console.press("Yes, void it")
    ask(console, "Record that it was paid", {"Amount": "100"})
    console.press("Yes, record it")
    console.expect_notice("The payment cash-1 of GHS 100.00 is recorded")
    assert [status("order-1"), status("order-2")] == ["refunded", "paid"]
    assert "voided: counted twice (by " in project.sika("show", "cash-1")


def test_money_on_no_order_and_the_order_that_waits_for_it_lead_to_each_other(project, inbox, open_console):
    project.dev()
    scenarios.place_order(project, "INV-7", "55")
    project.send("generic", "--id", "stray", "--reference", "fees", "--amount", 55)
    console = open_console()
    console.go_until("/order?reference=INV-7", "#leads", 'Unmatched; it is GHS 55.00 with the reference "fees"')
    console.follow("stray")
    expect(console.page.locator("#leads")).to_contain_text("INV-7")
    assert "generic/stray is unmatched" in project.sika("orders", "inv 7")
    assert "may be for    INV-7" in project.sika("show", "stray")


def test_a_withheld_payment_is_released_only_when_confirmed(project, inbox, open_console):
    project.configure(sources={"rabbit": "webrabbit"}, extra="start_at = 2026-06-01\n")
    project.dev()
    project.post_rabbit(7, settled_at="2026-05-01T00:00:00Z")
    console = open_console()
    console.go_until("/attention", "#attention li", "Release the payment")
    console.follow(f"Payment {7:012}")
    console.follow("Release to the shop")
    assert inbox.events() == []
    console.press("Yes, release it")
    console.expect_notice("the shop accepted it")
    assert [event["type"] for event in inbox.events()] == ["payment.approved"]
