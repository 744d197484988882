"""What a hasty payer, a stranger and outside text can do on the pay page."""

import re
import signal
from contextlib import contextmanager
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from harness.checkout import pay_on
from harness.pay_page import EMAIL, Shop, in_full, new_phone, payers
from harness.processes import until
from harness.web import Server, request

HOSTILE = """"'></title><img src=x onerror=alert(1)>&amp;{}"""
PROMPTED, PAID = "Check your phone", "Paid. Thank you!"


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    with Shop(tmp_path_factory.mktemp("shop")) as shop:
        yield shop.open(name=HOSTILE)


@pytest.fixture
def new_payer(shop, browser, tmp_path):
    shop.reset()
    with payers(browser, tmp_path) as new_payer:
        yield new_payer


@pytest.fixture(params=[True, False], ids=["script", "no-script"])
def payer(new_payer, request):
    return new_payer(has_script=request.param)


@contextmanager
def slow_providers(shop):
    """They answer nothing until this ends."""
    shop.simulator.popen.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        shop.simulator.popen.send_signal(signal.SIGCONT)


def tap_twice(shop, order, payer):
    """The second tap comes while Sika waits for the provider, and makes the browser drop the first request."""
    button = payer.page.get_by_role("button")
    button.scroll_into_view_if_needed()
    box = button.bounding_box()
    with slow_providers(shop):
        for _ in range(2):
            with payer.page.expect_request(lambda request: request.method == "POST"):
                payer.page.mouse.click(box["x"] + 20, box["y"] + 20)
            until(lambda: shop.attempts(order))


def test_a_double_tap_makes_one_prompt(shop, payer):
    order = shop.order()
    payer.open(order["pay_url"])
    # This provider makes a prompt of every request that reaches it.
    payer.fill("rabbit", phone=new_phone())
    tap_twice(shop, order, payer)
    payer.sees(PROMPTED)
    assert (len(shop.starts()), len(shop.attempts(order))) == (1, 1)


def test_a_double_tap_makes_one_page_and_leads_to_it(shop, payer):
    order = shop.order()
    payer.open(order["pay_url"])
    payer.fill("paystack", email=EMAIL)
    tap_twice(shop, order, payer)
    expect(payer.page).to_have_title("Simulated paystack")
    assert [start["page"] for start in shop.starts()] == [payer.page.url]


def test_a_second_tab_a_reload_and_back_make_no_second_prompt(shop, payer):
    order, tab, phone = shop.order(), payer.new_tab(), new_phone()
    payer.open(order["pay_url"])
    tab.open(order["pay_url"])
    payer.pay("rabbit", phone=phone)
    tab.pay("momo", phone=new_phone())
    tab.sees(PROMPTED)
    payer.steadily(payer.page.reload)
    payer.sees(PROMPTED)
    payer.steadily(payer.page.go_back)
    payer.sees(PROMPTED)
    assert [start["phone"] for start in shop.starts()] == [in_full(phone)]


def test_a_second_tab_and_back_lead_to_the_same_page_and_to_none_once_it_is_paid(shop, payer):
    order, tab, late_tab = shop.order(), payer.new_tab(), payer.new_tab()
    for each in (payer, tab, late_tab):
        each.open(order["pay_url"])
    page = payer.pay("paystack", email=EMAIL).url
    assert tab.pay("paystack", email=EMAIL).url == page
    payer.page.go_back()
    assert payer.pay("paystack", email=EMAIL).url == page

    payer.press("Pay")
    payer.sees(PAID)
    late_tab.pay("momo", phone=new_phone())
    late_tab.sees(PAID)
    assert [start["page"] for start in shop.starts()] == [page]


def test_a_reload_that_posts_a_failed_form_again_sends_nothing(shop, payer):
    order = shop.order()
    # Only one request is refused, so a second would make a prompt.
    shop.tell("rabbit", refuse="unknown_payer")
    payer.open(order["pay_url"])
    payer.pay("rabbit", phone=new_phone())
    payer.sees("That number has no wallet")
    assert payer.page.reload().request.method == "POST"
    payer.sees("That number has no wallet")
    assert (shop.starts(), len(shop.attempts(order))) == ([], 1)

    payer.pay("rabbit", phone=new_phone())
    payer.sees(PROMPTED)
    assert len(shop.starts()) == 1


def test_outside_text_stays_text(shop, new_payer):
    description, return_url = HOSTILE + "w" * 70, f"{shop.site}/?\"'><img/src=x>&amp;"
    order, payer = shop.order(description=description, return_url=return_url), new_payer()

    def check(state):
        expect(payer.page.locator(".shop")).to_have_text(HOSTILE)
        expect(payer.page.locator(".what")).to_have_text(description)
        assert (payer.page.title().endswith(HOSTILE), payer.page.locator("img").count()) == (True, 0)
        payer.check(state)

    payer.open(order["pay_url"])
    expect(payer.page.locator("[property='og:description']")).to_have_attribute("content", description)
    for source, field in [("momo", "phone"), ("paystack", "email")]:
        assert payer.pay(source, **{field: HOSTILE}).status == 400
        expect(payer.page.get_by_role("textbox")).to_have_value(HOSTILE)
        check(f"outside-text-{field}")

    shop.pay_in_cash(order, "1250.50")
    payer.open(order["pay_url"])
    expect(payer.page.get_by_role("link")).to_have_attribute("href", return_url)
    check("outside-text-receipt")


def test_another_browser_sees_no_number_no_reason_and_no_provider_s_page(shop, new_payer):
    order, phone = shop.order(metadata={"customer": "Kofi"}), new_phone()
    payer, stranger = new_payer(), new_payer()

    def check_hidden(*secrets):
        for view in ("", "?wait", "?again", "?back"):
            html = stranger.open(order["pay_url"] + view).text()
            assert "Shea butter" in html
            hidden = [phone[1:], in_full(phone)[3:], EMAIL, "Kofi", order["reference"], *secrets]
            assert [secret for secret in hidden if secret in html] == [], view

    payer.open(order["pay_url"])
    payer.pay("momo", phone=phone)
    payer.sees(PROMPTED)
    check_hidden(PROMPTED)
    stranger.sees("A payment is under way")
    stranger.check("under-way-elsewhere")

    shop.tell("momo", payer="has_no_money")
    payer.sees("not enough money")
    check_hidden("not enough money", "did not go through")

    late_tab = stranger.new_tab()
    late_tab.open(order["pay_url"])
    page = payer.pay("paystack", email=EMAIL).url
    check_hidden(page)
    assert page not in (answer := late_tab.pay("paystack", email=EMAIL)).url + answer.text()


def test_a_wrong_or_altered_token_gets_404_and_starts_nothing(shop, new_payer):
    order = shop.order()
    token = order["pay_url"].rpartition("/")[2]
    altered = [token[:at] + ("B" if token[at] == "A" else "A") + token[at + 1 :] for at in (0, 25, len(token) - 1)]
    form = urlencode({"source": "momo", "phone": new_phone()})
    for wrong in [*altered, token[:-1], f"{token}A", token.swapcase(), order["reference"], ""]:
        url = f"{shop.url}/pay/{wrong}"
        answers = [request("GET", url), request("GET", f"{url}?back"), request("POST", url, form)]
        assert [status for status, _ in answers] == [404] * 3, wrong
    assert shop.starts() == []
    assert (request("POST", order["pay_url"], form)[0], len(shop.starts())) == (303, 1)


def test_a_sixth_try_in_an_hour_gets_429_and_sends_nothing(shop, new_payer):
    order, payer = shop.order(), new_payer()
    payer.open(order["pay_url"])
    for _ in range(5):
        shop.tell("rabbit", refuse="unknown_payer")
        assert payer.pay("rabbit", phone=new_phone()).status == 200

    phone = new_phone()
    refused = payer.pay("momo", phone=phone)
    assert (refused.status, refused.headers["retry-after"].isdigit()) == (429, True)
    payer.sees("Nothing was sent. This order has had too many tries.")
    expect(payer.page.get_by_role("textbox")).to_have_value(phone)
    payer.check("too-many-tries")
    assert (shop.starts(), len(shop.attempts(order))) == ([], 5)


def test_a_forged_return_url_or_amount_is_passed_over(shop, new_payer):
    order, payer = shop.order(), new_payer()
    forged = {"return_url": f"{shop.site}/forged", "amount": "1", "amount_minor": "100", "currency": "KES"}
    payer.open(f"{order['pay_url']}?{urlencode(forged)}")
    add = """fields => Object.entries(fields).forEach(([name, value]) =>
        document.forms[0].append(Object.assign(document.createElement("input"), {type: "hidden", name, value})))"""
    payer.page.evaluate(add, forged)
    payer.pay("paystack", email=EMAIL)
    assert [start["money"] for start in shop.starts()] == [{"minor": 125_050, "currency": "GHS"}]

    payer.press("Pay")
    payer.sees(PAID)
    payer.open(f"{order['pay_url']}?back&{urlencode(forged)}")
    expect(payer.page.get_by_role("link")).to_have_attribute("href", f"{shop.site}/thanks")


def test_no_other_site_can_frame_the_page(shop, new_payer):
    payer = new_payer()
    frames = f'<iframe src="{shop.site}"></iframe><iframe src="{shop.order()["pay_url"]}"></iframe>'
    with Server(lambda *_: (200, frames.encode(), {"Content-Type": "text/html"})) as other:
        payer.page.goto(other.url)
    control, framed = payer.page.main_frame.child_frames
    assert (control.inner_text("h1"), framed.url) == ("The shop", "chrome-error://chromewebdata/")
    assert re.search("frame-ancestors|X-Frame-Options", str(payer.messages))


def test_neither_the_provider_nor_the_shop_is_told_the_page_s_address(shop, new_payer):
    order, payer = shop.order(), new_payer()
    assert payer.open(order["pay_url"]).headers["cache-control"] == "no-store"
    to_provider = payer.pay("paystack", email=EMAIL).request
    assert to_provider.url == shop.starts()[0]["page"]
    assert to_provider.all_headers().get("referer", "") == payer.page.evaluate("document.referrer") == ""

    pay_on(to_provider.url)
    payer.open(f"{order['pay_url']}?back")
    payer.page.get_by_role("link", name="Back to the shop").click()
    expect(payer.page.get_by_role("heading")).to_have_text("The shop")
    assert payer.page.evaluate("document.referrer") == ""
