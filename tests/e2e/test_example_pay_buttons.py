"""The Pay buttons of the example shops, against `sika dev` and `sika simulate`."""

import http.client
import json
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from html import unescape
from urllib.parse import urlencode, urljoin, urlsplit

import pytest
from playwright.sync_api import expect

from harness.openapi import simulated_starts, tell_simulator
from harness.processes import until
from harness.project import SECRETS, SOURCES
from harness.web import Server, request

PHONE = {"phone": "024 000 0001"}


@dataclass
class Visit:
    url: str
    status: int
    headers: http.client.HTTPMessage
    html: str

    def link(self, name):
        return urljoin(self.url, unescape(re.search(f'<a href="([^"]*)">{name}</a>', self.html)[1]))

    def problem(self):
        return unescape(re.search('<p role="alert">([^<]*)</p>', self.html)[1])

    def typed(self):
        return {
            name: unescape(value) for name, value in re.findall(r'name="(\w+)" value="([^"]*)">', self.html) if value
        }

    def refreshes(self):
        return 'http-equiv="refresh"' in self.html


def visit(url, form=None):
    """Gets a page or posts its form, and follows redirects until one leaves the shop."""
    parts = urlsplit(url)
    assert parts.hostname == "127.0.0.1"
    with closing(http.client.HTTPConnection(parts.netloc, timeout=60)) as connection:
        method, body = ("GET", None) if form is None else ("POST", urlencode(form))
        headers = {"Content-Type": "application/x-www-form-urlencoded"}
        connection.request(method, f"{parts.path}?{parts.query}", body, headers)
        answer = connection.getresponse()
        found = Visit(url, answer.status, answer.headers, answer.read().decode())
    location = found.headers.get("Location", "")
    return visit(urljoin(url, location)) if location.startswith("/") else found


def visit_until(url, text):
    return until(lambda: text in (found := visit(url)).html and found, what=lambda: visit(url).html)


def pay_url(project, reference="order-1"):
    return f"http://127.0.0.1:{project.shop_port}/pay?{urlencode({'order': reference})}"


@pytest.fixture
def open_shop(project, language):
    """Gives a function that starts Sika, the simulator, and a shop with one order, whose payer waits to be told."""

    def open_shop(source, reference="order-1", currency="GHS", through=None):
        keys = {"SIKA_RABBIT_API_KEY": "wr_test_key", "SIKA_PAYSTACK_API_KEY": SECRETS["SIKA_PAYSTACK_WEBHOOK_SECRET"]}
        keys |= {"SIKA_PAWA_API_KEY": "pawa-key", "SIKA_PAWA_WEBHOOK_SECRET": "pawa-url-token-for-tests"}
        project.configure(sources={source: {**SOURCES, "pawa": "pawapay"}[source]}, **keys)
        project.set_source("momo", 'environment = "mtnghana"')
        project.simulate()
        project.dev()
        tell_simulator(project, source, payer="never_answers")
        project.shop(language, SIKA_URL=through or project.url, SHOP_SOURCE=source)
        project.check_out(language, reference, "100", currency)
        return pay_url(project, reference)

    return open_shop


@pytest.fixture
def tab(browser):
    with browser.new_context(viewport={"width": 390, "height": 800}) as context:
        context.set_default_timeout(60_000)
        yield context.new_page()


def press_pay(tab, **typed):
    for name, value in typed.items():
        tab.locator(f"[name={name}]").fill(value)
    tab.get_by_role("button", name="Pay", exact=True).click()


def test_a_payer_is_prompted_fails_tries_again_and_the_order_ships_once(project, open_shop, tab):
    reference = '<b id="x">1/é & #?\''
    tab.goto(open_shop("momo", reference))
    expect(tab.get_by_role("heading")).to_have_text(f"{reference}: GHS 100.00")
    press_pay(tab, **PHONE)
    expect(tab.get_by_text("Approve GHS 100.00 on your phone")).to_be_visible()
    tab.reload()
    tab.go_back()
    expect(tab.get_by_text("Approve GHS 100.00 on your phone")).to_be_visible()
    assert [start["phone"] for start in simulated_starts(project, "momo")] == ["233240000001"]

    tell_simulator(project, "momo", payer="has_no_money")
    expect(tab.get_by_text("There is not enough money in the account")).to_be_visible()
    assert project.shipped() == []
    tell_simulator(project, "momo", payer="pays")
    tab.get_by_role("link", name="Try again").click()
    press_pay(tab, **PHONE)
    expect(tab.get_by_text("Your payment has arrived")).to_be_visible()
    assert until(project.shipped) == [reference]
    assert [start["choice"] for start in simulated_starts(project, "momo")] == ["has_no_money", "pays"]

    tab.goto(pay_url(project, reference))
    expect(tab.locator("body")).to_have_text("This order is paid.")


def test_a_payer_is_sent_to_the_provider_s_page_can_go_back_and_returns_when_they_have_paid(project, open_shop, tab):
    tab.goto(open_shop("paystack"))
    press_pay(tab, **PHONE)
    expect(tab.get_by_role("alert")).to_contain_text("email: missing")
    expect(tab.get_by_label("Phone number")).to_have_value(PHONE["phone"])

    tab.goto(pay_url(project))
    press_pay(tab, email="awa@shop.example")
    (start,) = until(lambda: simulated_starts(project, "paystack"))
    tab.wait_for_url(start["page"])
    tab.go_back()
    tab.get_by_role("link", name="Go to the payment page").click()
    assert project.shipped() == []
    press_pay(tab)
    expect(tab.get_by_text("Your payment has arrived")).to_be_visible()
    assert until(project.shipped) == ["order-1"]
    assert len(simulated_starts(project, "paystack")) == 1


def test_a_prompt_that_becomes_a_redirect_takes_the_payer_there(project, open_shop, tab):
    tab.goto(open_shop("pawa", currency="XOF"))
    press_pay(tab, phone="+221 77 000 00 01", network="wave")
    (start,) = until(lambda: simulated_starts(project, "pawa"))
    tab.wait_for_url(start["page"])
    press_pay(tab)
    expect(tab.get_by_text("Your payment has arrived")).to_be_visible()
    assert until(project.shipped) == ["order-1"]


def test_a_double_post_gives_one_prompt_and_a_second_tab_is_told_to_wait(project, open_shop):
    # This provider makes a prompt of every request that reaches it with a new key.
    url = open_shop("rabbit")
    form, other = visit(url), visit(url)
    assert (visit(form.url).url, form.headers["Cache-Control"]) == (form.url, "no-store")
    with ThreadPoolExecutor(4) as pool:
        pages = list(pool.map(lambda _: visit(form.url, PHONE), range(4)))
    pages.append(visit(form.url, {"phone": "024 000 0002"}))
    assert [("on your phone" in page.html, page.refreshes()) for page in pages] == [(True, True)] * 5

    refused = visit(other.url, PHONE)
    assert (refused.status, refused.typed(), "try again in" in refused.problem()) == (409, PHONE, True)
    assert len(simulated_starts(project, "rabbit")) == 1

    tell_simulator(project, "rabbit", expire=True)
    assert not visit_until(form.url, "The request ran out").refreshes()
    assert "on your phone" in visit(other.url, PHONE).html
    assert len(simulated_starts(project, "rabbit")) == 2


def test_a_refusal_says_what_is_wrong_and_keeps_what_was_typed_as_text(project, open_shop):
    form = visit(open_shop("rabbit"))
    typed = {"phone": '"><script>é', "network": "'><i>&amp;", "email": "<u>@shop.example"}
    refused = visit(form.url, typed)
    assert (refused.status, refused.typed()) == (400, typed)
    assert refused.problem().startswith("phone: not a mobile number")
    assert not re.search("<(script|i|u)>", refused.html)
    assert simulated_starts(project, "rabbit") == []

    # The form has no say in the order, the source or the amount.
    extra = {"reference": "other", "source": "other", "amount": "1", "return_url": "https://other.example/"}
    assert "Approve GHS 100.00" in visit(form.url, {**PHONE, **extra}).html

    project.sika("cancel", "order-1")
    assert "<form" not in visit_until(pay_url(project), "This order is cancelled").html


def test_an_answer_that_the_shop_lost_is_asked_for_again_with_the_same_key(project, open_shop):
    losses = [(502, b"<html>Bad gateway</html>")]

    def lose_the_first_answer(method, path, headers, body):
        answer = request(method, project.url + path, body, dict(headers))
        return losses.pop() if losses else answer

    with Server(lose_the_first_answer) as gateway:
        form = visit(open_shop("rabbit", through=gateway.url))
        lost = visit(form.url, PHONE)
        assert (lost.status, lost.typed(), "safe to press Pay again" in lost.problem()) == (502, PHONE, True)
        changed = visit(form.url, {"phone": "024 000 0002"})
        assert (changed.status, changed.link("Try again")) == (409, pay_url(project))
        assert "on your phone" in visit(form.url, PHONE).html
    assert len(simulated_starts(project, "rabbit")) == 1


def test_an_attempt_is_followed_through_every_state_and_only_its_key_shows_it(project, language):
    attempt = {"id": "att_1", "reference": "order-1", "amount": "100.00", "currency": "GHS", "status": "unpaid"}
    asked, statuses = [], [200]

    def answer(method, path, headers, body):
        asked.append((method, path, headers["Idempotency-Key"], body and json.loads(body)))
        return statuses[-1], json.dumps(attempt if statuses[-1] == 200 else {"error": "unavailable"}).encode()

    with Server(answer) as sika:
        project.check_out(language, "order-1", "100", "GHS", SIKA_URL=sika.url)
        project.shop(language, SIKA_URL=sika.url, SHOP_SOURCE="any", SHOP_URL="https://shop.example/")
        form = visit(pay_url(project))
        key = form.url.partition("?key=")[2]
        assert len(key) >= 32

        attempt |= {"status": "unknown", "action": {"type": "prompt", "url": None}, "detail": "for the developer"}
        page = visit(form.url, PHONE)
        assert ("We are checking" in page.html, page.refreshes()) == (True, True)
        wish = {"reference": "order-1", "source": "any", "return_url": f"https://shop.example/pay?key={key}"}
        assert asked[1:] == [
            ("POST", "/v1/attempts", key, {**wish, **PHONE, "network": "", "email": ""}),
            ("GET", "/v1/attempts/att_1", None, b""),
        ]
        statuses.append(503)
        assert visit(page.url).html == page.html
        statuses.pop()
        attempt["status"] = "waiting"
        assert "on your phone" in visit(page.url).html

        address = "https://provider.example/?a=1&copy='2'"
        attempt["action"] = {"type": "redirect", "url": address}
        sent, back = visit(page.url), visit(form.url)
        assert (sent.status, sent.headers["Location"]) == (303, address)
        assert (back.link("Go to the payment page"), back.refreshes()) == (address, True)

        attempt |= {"status": "failed", "reason": "<b>No</b>"}
        failed = visit(page.url)
        assert ("<b>" in failed.html, "<b>No</b>" in unescape(failed.html), failed.refreshes()) == (False, True, False)
        assert "for the developer" not in page.html + failed.html
        assert visit(failed.link("Try again")).url != form.url

        attempt["status"] = "paid"
        assert "Your payment has arrived" in visit(page.url).html
        assert project.shipped() == []

        asked.clear()
        for query in ["", "key=", "key=att_1", f"key={key[:-1]}", f"key[]={key}", "key=%25", f"order=none&key={key}"]:
            guess = urljoin(form.url, f"/pay?{query}")
            assert (visit(guess).status, visit(guess, PHONE).status) == (404, 404), query
        assert "<form" in visit(f"{pay_url(project)}&key={key}&id=att_1").html
        assert asked == []
