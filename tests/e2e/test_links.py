"""Making a payment link with `sika link`, in the console, and in `sika demo --open`."""

import json
import re
from urllib.parse import unquote

import pytest
from playwright.sync_api import expect

from harness.browser import Console
from harness.pay_page import NAME, Shop, payers, script_of
from harness.processes import until
from harness.web import request

PRICE = ["--amount", "80", "--currency", "GHS"]
HOSTILE = '1+1 & 50% "off" #2 <img src=x>?é'


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    with Shop(tmp_path_factory.mktemp("shop")) as shop:
        yield shop.open()


def orders(shop):
    """By their addresses."""
    listed = map(json.loads, shop.sika("orders", "--json").splitlines())
    return {order["pay_url"]: order for order in listed}


def test_link_prints_only_the_address_of_a_new_order_s_page(shop):
    printed = [shop.sika("link", *PRICE, "--description", "Two soaps") for _ in range(2)]
    assert printed[0] != printed[1]
    for output in printed:
        assert re.fullmatch(rf"{shop.url}/pay/[\w-]+\n", output)
        order = orders(shop)[output.strip()]
        assert re.fullmatch(r"link-\w+", order["reference"])
        assert (order["amount_minor"], order["currency"], order["expires_at"]) == (8000, "GHS", None)
        (note,) = json.loads(shop.sika("show", "--order", order["reference"], "--json"))["history"]
        assert (note["kind"], bool(note["by"])) == ("operator", True)
        status, page = request("GET", output.strip())
        assert (status, b"Two soaps" in page, b"<form" in page) == (200, True, True)


def test_link_gives_the_same_address_for_the_same_reference_and_the_order_as_json(shop):
    terms = ["--currency", "GHS", "--reference", "invoice-7", "--expires-at", "2099-10-05T18:00Z"]
    url = shop.sika("link", "--amount", "80", *terms).strip()
    order = json.loads(shop.sika("link", "--amount", "80.00", *terms, "--json"))
    assert (order["pay_url"], order["reference"]) == (url, "invoice-7")
    assert order["expires_at"].startswith("2099-10-05T18:00:00")
    assert order == shop.read(order)


def test_link_refuses_a_reference_that_has_another_amount_with_no_advice_that_only_the_api_can_take(shop):
    order = shop.order(amount="90")
    refused = shop.run("link", *PRICE, "--reference", order["reference"], status=2)
    assert (refused.stdout, shop.read(order)["amount_minor"]) == ("", 9000)
    assert "GHS 90.00" in refused.stderr
    assert "previous_amount_minor" not in refused.stderr


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        (["--amount", "eighty", "--currency", "GHS"], "--amount"),
        (["--amount", "0", "--currency", "GHS"], "--amount"),
        (["--amount", "80.5", "--currency", "XOF"], "--amount"),
        (["--amount", "80", "--currency", "EUR"], "none of the pay page's sources takes EUR"),
        ([*PRICE, "--description", "w" * 121], "--description"),
        ([*PRICE, "--expires-at", "2020-01-01T00:00"], "passed"),
    ],
)
def test_link_says_what_is_wrong_and_makes_no_order(shop, options, problem):
    refused = shop.run("link", *options, "--reference", "refused", status=2)
    assert (refused.stdout, problem in refused.stderr) == ("", True), refused.stderr
    assert shop.api("GET", "/refused", under="orders")[0] == 404


def test_with_no_pay_page_link_and_the_console_say_how_to_get_one(project, browser):
    project.dev()
    advice = "give [checkout] a name and sources"
    assert advice in project.run("link", *PRICE, status=2).stderr
    assert project.sika("orders", "--json") == ""
    with browser.new_context() as context:
        console = Console(project, context.new_page())
        console.go("/link")
        expect(console.page.locator("main")).to_contain_text(advice)
        expect(console.page.locator("main form")).to_have_count(0)


@pytest.fixture(params=[360, 1280])
def console(shop, browser, request):
    with browser.new_context(viewport={"width": request.param, "height": 800}) as context:
        console = Console(shop, context.new_page())
        console.menu("New link")
        yield console


def make_link(console, **typed):
    for name, value in typed.items():
        console.page.locator(f"main [name={name}]").fill(value)
    with console.page.expect_navigation() as navigation:
        console.press("Make the link")
    return navigation.value


def check_looks(console, state):
    console.check_looks(f"console-{state}-{console.page.viewport_size['width']}")


def test_the_console_s_form_keeps_a_mistake_and_makes_one_order_when_posted_twice(shop, console):
    before = orders(shop)
    check_looks(console, "new-link")
    typed = {"amount": "8o", "currency": "KES", "description": HOSTILE, "expires_at": "2099-10-05T18:00"}
    assert make_link(console, **typed).status == 400
    expect(console.page.get_by_role("alert")).to_contain_text(re.compile("No link was made.*amount"))
    assert {name: console.page.input_value(f"main [name={name}]") for name in typed} == typed
    check_looks(console, "mistake")

    made = make_link(console, amount="80")
    posted = made.request.redirected_from
    again = console.page.request.post(posted.url, data=posted.post_data, headers=posted.all_headers())
    assert (again.status, again.url) == (200, made.url)
    (order,) = [order for url, order in orders(shop).items() if url not in before]
    assert (order["amount_minor"], order["currency"], order["description"]) == (8000, "KES", HOSTILE)
    assert (order["reference"][:5], order["expires_at"][:16]) == ("link-", typed["expires_at"])
    console.menu("New link")
    expect(console.page.get_by_label("Currency")).to_have_value("KES")


def decode_qr_code(console):
    """What jsQR reads in the picture, at the size at which it is shown."""
    console.page.evaluate(script_of("jsqr/dist/jsQR.js"))
    script = """async picture => {
        await picture.decode();
        const {width, height} = picture, canvas = new OffscreenCanvas(width, height).getContext("2d");
        canvas.drawImage(picture, 0, 0, width, height);
        return jsQR(canvas.getImageData(0, 0, width, height).data, width, height)?.data;
    }"""
    return console.page.get_by_role("img", name="QR code").evaluate(script)


def test_the_console_shares_a_link_as_a_message_and_a_qr_code_until_it_is_paid(shop, console):
    make_link(console, amount="80", currency="GHS", description=HOSTILE)
    url = console.page.get_by_role("link", name=f"{shop.url}/pay/").get_attribute("href")
    order = orders(shop)[url]
    assert decode_qr_code(console) == url
    for name, start in [("Share on WhatsApp", "https://wa.me/?text="), ("Share by SMS", "sms:?&body=")]:
        address = console.page.get_by_role("link", name=name).get_attribute("href")
        assert re.fullmatch(re.escape(start) + r"[A-Za-z0-9%*._-]+", address)
        assert unquote(address.removeprefix(start)) == f"{NAME}: {HOSTILE}, GHS 80.00\n{url}"
    expect(console.page.locator("img")).to_have_count(1)
    check_looks(console, "share")

    shop.pay_in_cash(order, "80")
    console.page.reload()
    expect(console.page.locator("main")).to_contain_text(order["reference"])
    expect(console.page.locator("#link")).to_have_count(0)


def test_the_open_demo_ships_each_order_that_is_paid_in_a_browser_and_offers_the_next(project, browser, tmp_path):
    demo = project.start("demo", project.binary, "demo", "--open", TMPDIR=str(tmp_path))

    def link(number):
        return until(lambda: re.search(rf"order-{number} at\s+(\S+)\n", demo.output()), what=demo.output)[1]

    with payers(browser, tmp_path) as new_payer:
        payer = new_payer()
        payer.open(link(1))
        payer.check("demo")
        payer.pay("momo", phone=re.search(r"such as ([\d ]+)", demo.output())[1])
        payer.sees("Paid. Thank you!")
        demo.wait_for("The shop got order.paid for order-1.")

        payer.open(link(2))
        payer.pay("paystack")
        payer.press("Pay")
        payer.sees("Paid. Thank you!")
        demo.wait_for("The shop got order.paid for order-2.")
        assert len({link(1), link(2), link(3)}) == 3
    demo.popen.terminate()
    assert demo.popen.wait(60) == 0
