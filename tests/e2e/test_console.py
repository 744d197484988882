"""Finding payments and reading the books in the console."""

import csv
import io
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import scenarios
from playwright.sync_api import expect

from harness.processes import until
from harness.project import SECRETS
from harness.web import Server, generic_body, generic_headers, rabbit_body, rabbit_headers


def post_many(project, numbers, **fields):
    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(lambda number: project.post_rabbit(number, **fields), numbers)) == {200}


def test_a_day_s_approved_payments_come_in_pages_and_can_be_narrowed_by_source(project, inbox, open_console):
    project.dev()
    post_many(project, range(70))
    post_many(project, range(70, 73), status="failed")
    for _ in range(2):
        project.send("wave")
    until(lambda: len(project.payments()) == 75)
    console = open_console()
    page, today = console.page, datetime.now(UTC).date().isoformat()
    console.check_looks("overview")

    console.menu("Payments")
    page.get_by_label("Status").select_option("approved")
    page.get_by_label("First day").fill(today)
    page.get_by_label("Last day").fill(today)
    with page.expect_navigation():
        console.press("Apply filters")
    first = console.rows("#payments")
    console.follow("Next page")
    second = console.rows("#payments")
    assert (len(first), len(second)) == (50, 22)
    assert [row[0] for row in first + second] == [p["transaction_id"] for p in project.payments("--status", "approved")]
    expect(page.get_by_role("link", name="Next page")).to_have_count(0)

    page.get_by_label("Source").select_option("wave")
    with page.expect_navigation():
        console.press("Apply filters")
    assert [(row[1], row[6]) for row in console.rows("#payments")] == [("approved", "wave")] * 2
    console.check_looks("payments")
    console.go("/payments?last=2020-01-01")
    expect(page.locator(".empty")).to_contain_text("Take away a filter")


def test_one_box_finds_what_is_typed_or_pasted_and_an_empty_result_says_what_to_try(project, inbox, open_console):
    project.dev()
    scenarios.place_order(project, "ORD-2001", "100")
    project.send("stripe", "--id", "pi_1", "--reference", "ORD-2001", "--phone", "+233209990001")
    project.send("stripe", "--id", "pi_2", "--reference", "order-77", "--phone", "+233209990002")
    until(lambda: project.sika("list").count("delivered") == 2 and "paid" in project.sika("orders", "--status", "paid"))
    project.send("paystack", "--id", "Ps-Mixed", "--phone", "+233209990003")
    until(lambda: project.payments("ps-mixed"))
    console = open_console()
    for typed, found in [
        ("#order-77", "pi_2"),
        ("\u202a020 999 0002\u202c", "pi_2"),
        ("PS-MIXED", "Ps-Mixed"),
        ("pi_1", "pi_1"),
        ("ord-2001", "pi_1"),
    ]:
        console.search(typed)
        assert [row[0] for row in console.rows("#payments")] == [found], typed
    assert [row[:2] for row in console.rows("#orders")] == [["ORD-2001", "paid"]]
    console.check_looks("search")
    console.search("PAYER@example.com")
    assert "Ps-Mixed" in [row[0] for row in console.rows("#payments")]

    console.search("ord-20")
    expect(console.page.locator(".empty")).to_contain_text("Type the whole phone number")
    console.check_looks("nothing-found")
    console.menu("Orders")
    console.follow("ORD-2001")
    assert [row[0] for row in console.rows("#payments")] == ["pi_1"]
    console.check_looks("order")


def test_refunds_chargebacks_and_corrections_show_in_both_lists(project, inbox, open_console):
    project.configure(SIKA_RABBIT_API_KEY="wr_test_key")
    project.simulate()
    project.dev()
    for name, *outcome in [
        ("pi_whole", "refunded"),
        ("pi_part", "refunded", "--refund", 30),
        ("pi_lost", "dispute-lost"),
    ]:
        project.send("stripe", "--id", name)
        project.send("stripe", "--id", name, "--outcome", *outcome)
    project.send("rabbit", "--simulated", "--id", f"{1:012}")
    until(lambda: project.payments("--source", "rabbit", "--status", "approved"))
    project.play("rabbit", "correct", f"{1:012}")
    project.sika("refresh", f"{1:012}")
    expected = {
        "pi_whole": ["refunded", "GHS 100.00", "GHS 0.00"],
        "pi_part": ["part refunded", "GHS 100.00", "GHS 70.00"],
        "pi_lost": ["charged back", "GHS 100.00", "GHS 0.00"],
        f"{1:012}": ["corrected", "GHS 100.00", "GHS 0.00"],
    }
    for name, words in expected.items():
        until(lambda name=name, words=words: " ".join(words) in " ".join(project.sika("list", name).split()))
    console = open_console()
    console.menu("Payments")
    expect(console.page.locator("h1")).to_have_text("Payments")
    assert {row[0]: row[1:4] for row in console.rows("#payments")} == expected
    console.check_looks("refunds")


def test_sales_are_in_text_by_day_week_and_month_and_equal_the_export(project, inbox, open_console):
    project.set('timezone = "Africa/Nairobi"')
    project.dev()
    # In Nairobi the first is on Monday 1 June, and the last on 1 July.
    sales = [
        ("05-31T21:30", "10"),
        ("06-01T12:00", "20.5"),
        ("06-07T20:59", "30"),
        ("06-08T09:00", "40"),
        ("06-30T21:00", "50"),
    ]
    for number, (at, amount) in enumerate(sales):
        project.post_rabbit(number, amount=amount, fee_amount=0.5, settled_at=f"2026-{at}:00Z")
    project.post_rabbit(9, amount="7", settled_at=(datetime.now(UTC) - timedelta(days=400)).isoformat())
    until(lambda: len(inbox.deliveries) == 6)
    console = open_console()
    page = console.page

    console.go_until("/sales?first=2026-06-01&last=2026-06-30", ".sales", "Total")
    total = ["Total", "4", "GHS 100.50", "GHS 0.00", "GHS 100.50", "GHS 2.00", "GHS 98.50"]
    assert [row[:3] for row in console.rows(".sales")] == [
        ["Mon 8 Jun 2026", "1", "GHS 40.00"],
        ["Sun 7 Jun 2026", "1", "GHS 30.00"],
        ["Mon 1 Jun 2026", "2", "GHS 30.50"],
        total[:3],
    ]
    expect(page.locator("#includes")).to_contain_text("Refunds, lost disputes and corrections")
    console.check_looks("sales")
    for tab, rows in [("By week", ["GHS 40.00", "GHS 60.50"]), ("By month", ["GHS 100.50"])]:
        console.follow(tab)
        expect(page.locator(".sales")).to_contain_text("Total")
        assert [row[2] for row in console.rows(".sales")[:-1]] == rows
        assert console.rows(".sales")[-1] == total

    for link, options in [("Download the summary", ["--summary"]), ("Download CSV", [])]:
        with page.expect_download() as download:
            page.get_by_role("link", name=link).click()
        text = download.value.path().read_text()
        assert text == project.sika("export", "--month", "2026-06", *options)
    *rows, last = csv.DictReader(io.StringIO(text))
    assert sum(Decimal(row["net"]) for row in rows) == Decimal(last["net"]) == Decimal("98.50")
    assert rows[0]["time"] == "2026-06-01T00:30:00.000+03:00"


def test_this_week_s_sales_leave_an_unknown_fee_unknown(project, inbox, open_console):
    project.dev()
    project.send("stripe", "--id", "pi_1")
    project.send("stripe", "--id", "pi_1", "--outcome", "refunded", "--refund", 30)
    project.send("wave", "--amount", 7500)
    until(lambda: len(inbox.deliveries) == 3)
    console = open_console()
    console.go_until("/sales", ".cards", "This week")
    for card in console.page.locator(".cards section").all():
        expect(card.locator(".figure")).to_have_text(["GHS 70.00", "XOF 7500"])
    expect(console.page.locator(".cards h2")).to_have_text(["Today", "This week", "This month"])
    assert console.rows("#sources")[0] == [
        "stripe",
        "1",
        "GHS 100.00",
        "GHS 30.00",
        "GHS 70.00",
        "not known",
        "not known",
    ]
    console.check_looks("sales-now")


def test_a_shop_outage_is_told_in_time_order_and_plain_words_with_the_raw_webhook(project, open_console):
    project.dev()
    project.post_rabbit(7)
    project.post_rabbit(7)
    until(lambda: "failing" in project.sika("list"))
    answers = [(502, b"<html><head><title>502 Bad Gateway</title></head><body><h1>nginx</h1>"), (200, b"")]
    with Server(lambda *_: answers.pop(0) if answers[1:] else answers[0], project.shop_port):
        until(lambda: project.sika("redeliver", "--all") and "delivered" in project.sika("list"))
    console = open_console()
    page = console.page
    # On a phone there are no column headings, so each value has its own label.
    expect(page.locator("#payments :is(th, .label):visible", has_text="Amount")).to_have_count(1)
    console.follow(f"{7:012}")

    story = page.locator(".timeline").inner_text()
    parts = ["sent a webhook", "could not be reached", "down or too busy (HTTP 502)", "The shop accepted"]
    assert [story.index(part) for part in parts] == sorted(story.index(part) for part in parts)
    assert story.rindex("could not deliver") < story.index("The shop accepted")
    assert ("the same webhook again" in story, "redelivery of 1 event." in story) == (True, True)
    assert not [noise for noise in ("os error", "<html", "nginx") if noise in story + project.sika("show", f"{7:012}")]
    page.get_by_text("Show the raw webhook").first.click()
    expect(page.locator("pre").first).to_have_text(rabbit_body(7).decode())
    console.check_looks("outage")


def test_refused_webhooks_are_named_with_their_source_and_reason_until_one_gets_in(project, inbox, open_console):
    project.dev()
    for number in range(13):
        body = rabbit_body(number)
        assert project.post("rabbit", body, rabbit_headers("whsec_another", body)) == 401
    body = generic_body("", "", 100)
    project.post("generic", body, generic_headers(SECRETS["SIKA_GENERIC_WEBHOOK_SECRET"], body))
    until(lambda: project.sika("webhooks").count("\n") == 3)
    console = open_console()
    console.go_until("/", ".notice", "rabbit: webhooks were refused")
    expect(console.page.locator(".notice").first).to_contain_text("the signature does not match")
    console.check_looks("refused")
    console.follow("See the refusals")
    assert [row[1:3] for row in console.rows("#webhooks")] == [["rabbit", "refused"]]

    project.post_rabbit(1)
    until(lambda: "recorded" in project.sika("webhooks"))
    console.menu("Webhooks")
    expect(console.page.locator("#webhooks .badge")).to_have_text(["recorded", "unreadable", "refused"])
    console.check_looks("webhooks")
    until(lambda: console.go("/") and "were refused" not in console.page.inner_text("main"))


def test_it_reconnects_when_sika_dev_is_restarted(project, inbox, open_console):
    dev = project.dev()
    project.post_rabbit(7)
    until(project.payments)
    console = open_console()
    dev.kill()
    console.menu("Payments")
    expect(console.page.locator("main")).to_contain_text("no `sika dev` is running")
    assert "DynamoDB" not in console.page.content()
    console.check_looks("down")
    project.dev()
    console.page.reload()
    assert [row[0] for row in console.rows("#payments")] == [f"{7:012}"]


def test_a_wrong_address_gets_a_page_and_every_page_fits_any_window(project, open_console):
    project.dev()
    long = "x" * 120
    scenarios.place_order(project, long, "1234567.89")
    project.send("paystack", "--id", long, "--amount", "1234567")
    until(lambda: "failing" in project.sika("orders"))
    console = open_console()
    for path, status, words in [
        ("/nowhere", 404, "no page at this address"),
        ("/act", 404, "only for a button"),
        ("/payment", 404, "names no payment"),
        ("/order?reference=none", 404, "no such payment or order"),
        ("/payments?status=odd", 400, "use pending, failed"),
        ("/payments?after=7", 400, "damaged"),
        ("/sales?first=2026-13-01", 400, "Write a date like"),
        ("/sales?first=2020-01-01", 400, "Choose fewer days"),
        ("/webhooks?first=2026-02-02&last=2026-02-01", 400, "after the last day"),
    ]:
        assert console.go(path).status == status, path
        expect(console.page.locator("main")).to_contain_text(words)
    console.check_looks("wrong")

    pages = ["/", "/attention", "/payments", "/orders", "/sales", "/webhooks", f"/order?reference={long}"]
    for width in [console.page.viewport_size["width"], 840, 1201]:
        console.page.set_viewport_size({"width": width, "height": 800})
        for number, path in enumerate([*pages, f"/payment?source=paystack&transaction_id={long}"]):
            console.go_until(path, "main", "Total" if path == "/sales" else "xxx")
            console.check_looks(f"fit-{width}-{number}")
