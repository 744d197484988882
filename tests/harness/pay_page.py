"""A shop that has a pay page, and a payer who opens it in Chromium."""

import re
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from itertools import count

from playwright.sync_api import Error, expect

from harness import checkout
from harness.processes import TOOLS, until
from harness.project import Project
from harness.web import Server

NAME = "Awa Cosmetics"
SOURCES = ("momo", "rabbit", "paystack", "wave")
EMAIL = "awa@example.com"
NUMBERS = count(1)


def add_pay_page(project, name=NAME):
    checkout.open_page(project, SOURCES, name)
    project.set_source("momo", 'environment = "mtnghana"')


def new_phone():
    """No two tests share a number, or its limit."""
    return f"024 000 {next(NUMBERS):04}"


def in_full(phone):
    return "233" + phone.replace(" ", "")[1:]


class Shop(Project):
    """`sika dev`, the simulator and the shop's own site, for all the tests of a module."""

    def open(self, name=NAME):
        add_pay_page(self, name)
        self.site = self.enter_context(Server(self.welcome, self.shop_port)).url
        self.simulator = self.simulate()
        self.dev()
        return self

    def welcome(self, *_):
        return 200, b"<h1>The shop</h1>", {"Content-Type": "text/html"}

    def reset(self):
        """Has the providers work and their payers wait, and leaves what they have started out of `starts`."""
        for source in SOURCES:
            self.tell(source, payer="never_answers", callbacks=True, fault=None, refuse=None)
        self.earlier = {source: len(checkout.starts(self, source)) for source in SOURCES}

    def tell(self, source, **orders):
        checkout.tell(self, source, **orders)

    def starts(self):
        """The prompts and pages in the providers' own books."""
        return [
            {**start, "source": source}
            for source in SOURCES
            for start in checkout.starts(self, source)[self.earlier[source] :]
        ]

    def started(self):
        return [(start["source"], start["money"]["minor"]) for start in self.starts()]

    def order(self, **terms):
        usual = {"amount": "1250.50", "currency": "GHS", "description": "Shea butter, 500 g"}
        status, order = self.api("POST", body={"reference": f"order-{next(NUMBERS)}", **usual, **terms}, under="orders")
        assert status == 201, order
        return order

    def attempts(self, order):
        return checkout.attempts_of(self, order["reference"])

    def pay_in_cash(self, order, amount):
        money = ["--amount", amount, "--currency", order["currency"], "--order", order["reference"]]
        self.sika("record-payment", f"cash-{next(NUMBERS)}", "--source", "by-hand", *money)
        until(lambda: self.read(order)["paid_minor"])

    def read(self, order):
        return self.api("GET", f"/{order['reference']}", under="orders")[1]


@cache
def script_of(path):
    """One of the scripts that `tests/install node` installs. Evaluating it leaves a page's own policy in force."""
    return (TOOLS / "node/node_modules" / path).read_text() + "\n;null"


def plain(text):
    """With every kind of space as the usual one."""
    return re.sub(r"\s", " ", text)


class Payer:
    """One tab, with every request that it has made and all that its console has said."""

    def __init__(self, page, folder, language="en", has_script=True):
        self.page, self.folder, self.language, self.has_script = page, folder, language, has_script
        self.requests, self.messages = [], []
        page.on("request", lambda request: self.requests.append(request))
        page.on("console", lambda message: self.messages.append(message.text))
        page.on("pageerror", lambda error: self.messages.append(str(error)))

    def new_tab(self):
        return Payer(self.page.context.new_page(), self.folder, self.language, self.has_script)

    def open(self, url):
        self.origin = url.partition("/pay/")[0]
        return self.page.goto(url)

    def fill(self, source, **typed):
        self.page.locator(f"[name=source][value={source}]").check()
        for name, value in typed.items():
            self.page.locator(f"[name={name}]").fill(value)

    def pay(self, source, **typed):
        """Gives the answer that the form leads to."""
        self.fill(source, **typed)
        with self.page.expect_navigation() as navigation:
            self.page.get_by_role("button").click()
        return navigation.value

    def press(self, name):
        with self.page.expect_navigation():
            self.page.get_by_role("button", name=name, exact=True).click()

    def words(self, english, french=None):
        return {"en": english, "fr": french}[self.language]

    def sees(self, english, french=None):
        expect(self.page.locator("main")).to_contain_text(self.words(english, french))

    def money(self, amount, currency="GHS"):
        """As Chromium writes it."""
        script = "([language, currency, n]) => new Intl.NumberFormat(language, {style: 'currency', currency}).format(n)"
        return plain(self.steadily(lambda: self.page.evaluate(script, [self.language, currency, amount])))

    def steadily(self, look):
        """With no script a waiting page loads itself again, which can cut a look at it short."""
        for _ in range(20):
            with suppress(Error):
                self.page.wait_for_load_state()
                return look()
        return look()

    def violations(self):
        self.page.evaluate(script_of("axe-core/axe.min.js"))
        found = self.page.evaluate("axe.run().then(results => results.violations)")
        return [(rule["id"], [node["html"] for node in rule["nodes"]]) for rule in found]

    def complaints(self):
        """What the console has said, but for a page's own status."""
        return [message for message in self.messages if "the server responded with a status of 4" not in message]

    def check(self, state):
        """Takes a screenshot, and checks what must be true of every page."""
        script = "script" if self.has_script else "no-script"
        path = self.folder / f"{state}-{self.language}-{self.page.viewport_size['width']}-{script}.png"
        too_wide = """[...document.querySelectorAll("html, main, section, header")]
            .filter(box => box.scrollWidth > box.clientWidth).map(box => box.outerHTML.slice(0, 80))"""
        self.steadily(lambda: self.page.screenshot(path=path, full_page=True, caret="initial"))
        assert not (boxes := self.steadily(lambda: self.page.evaluate(too_wide))), boxes
        expect(self.page.locator("html")).to_have_attribute("lang", self.language)
        fetched = [request.url for request in self.requests if not request.is_navigation_request()]
        assert all(url.startswith(f"{self.origin}/pay/") for url in fetched), fetched
        assert not self.complaints(), self.complaints()
        if self.has_script:
            assert not (violations := self.violations()), violations


@contextmanager
def payers(browser, folder):
    """Gives a function that opens a browser of its own for a new payer. Screenshots go into `folder`."""
    with ExitStack() as contexts:

        def new_payer(width=360, locale="en-GH", has_script=True):
            options = {"viewport": {"width": width, "height": 720}, "java_script_enabled": has_script}
            context = contexts.enter_context(browser.new_context(locale=locale, **options))
            context.set_default_timeout(60_000)
            return Payer(context.new_page(), folder, locale[:2], has_script)

        yield new_payer
