"""A page that waits for an MTN prompt, in Chromium: how soon it shows the outcome, and what the provider sees of it."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from email.message import Message

from playwright.sync_api import Browser, Page

from bench.attempt_writes import Figure
from bench.pay_page_shop import new_page, phone_of
from harness.browser import chromium
from harness.checkout import attempts_of, open_page, tell
from harness.processes import until
from harness.project import Project
from harness.relay import Answer, forward
from harness.web import Server

SCRIPTS = {"with JavaScript": True, "without JavaScript": False}
OUTCOMES = {"pays": "Paid. Thank you!", "declines": "The payment did not go through"}
# Payers answer at moments that are spread over the time between two of a page's looks.
PAYERS, LOOKS_APART = 12, 2
MOST_SECONDS, POLLS, POLLS_APART = 3, 7, 3


class Tap(Server):
    """Passes requests on to `target()`, and notes when each came."""

    def __init__(self, target: Callable[[], str]) -> None:
        super().__init__(self.answer)
        self.target = target
        self.seen: list[tuple[float, str]] = []

    def answer(self, method: str, path: str, headers: Message, body: bytes) -> Answer:
        self.seen.append((time.monotonic(), f"{path} {headers['X-Reference-Id']}"))
        return forward(self.target(), method, path, headers, body)

    def times_of(self, payment: str) -> list[float]:
        return [at for at, about in self.seen if payment in about]


class Waits:
    def __init__(self, project: Project, browser: Browser) -> None:
        self.project, self.browser, self.payers = project, browser, 0
        open_page(project, ["momo"])
        project.simulate()
        simulator, config = f"http://127.0.0.1:{project.provider_port}", project.folder / "sika.toml"
        self.calls = project.enter_context(Tap(lambda: simulator))
        self.webhooks = project.enter_context(Tap(lambda: project.url))
        config.write_text(config.read_text().replace(f"{simulator}/", f"{self.calls.url}/"))
        project.set(f'public_url = "{self.webhooks.url}"')
        project.enter_context(Server(lambda *_: (200, b""), project.shop_port))
        project.dev()

    def prompt(self, has_script: bool) -> tuple[Page, str, str]:
        """A new payer's waiting page, with the reference of its order and the id of its payment."""
        self.payers += 1
        page, reference = self.browser.new_page(java_script_enabled=has_script), f"order-{self.payers}"
        tell(self.project, "momo", payer="never_answers")
        page.goto(self.project.url + new_page(self.project, reference))
        page.locator("[name=phone]").fill(phone_of(self.payers))
        page.get_by_role("button").click()
        page.get_by_role("heading", name="Check your phone").wait_for()
        (attempt,) = attempts_of(self.project, reference)
        return page, reference, attempt["transaction_id"]

    def known_at(self, reference: str) -> float:
        """The last moment at which Sika did not yet know the outcome. Looking asks no provider."""
        unknown_at = time.monotonic()
        for _ in range(3000):
            asked_at = time.monotonic()
            if attempts_of(self.project, reference)[0]["status"] != "waiting":
                return unknown_at
            unknown_at = asked_at
            time.sleep(0.02)
        raise TimeoutError(f"{reference} has no outcome")

    def delays(self, has_script: bool, choice: str, payer_takes: float) -> tuple[float, float]:
        """The seconds until the outcome shows, from Sika's knowing it and from the webhook."""
        (page, reference, payment), loads = self.prompt(has_script), []
        page.on("domcontentloaded", lambda _: loads.append(time.monotonic()))
        with ThreadPoolExecutor(1) as pool:
            known_at = pool.submit(self.known_at, reference)
            page.wait_for_timeout(payer_takes * 1000)
            tell(self.project, "momo", payer=choice)
            page.locator("main").get_by_text(OUTCOMES[choice]).wait_for()
            page.wait_for_load_state()
        page.close()
        webhook_at = until(lambda: self.webhooks.times_of(payment))[0]
        return loads[-1] - known_at.result(), loads[-1] - webhook_at

    def outcome(self, what: str, has_script: bool) -> Figure:
        choices = [*OUTCOMES] * (PAYERS // 2)
        delays = [self.delays(has_script, choice, LOOKS_APART * n / PAYERS) for n, choice in enumerate(choices)]
        known, webhook = map(max, zip(*delays, strict=True))
        measured = f"at worst {known:.2f} s after Sika knew, {webhook:.2f} s after the webhook, of {PAYERS} payers"
        is_met = max(known, webhook) <= MOST_SECONDS
        return f"A waiting page shows the outcome, {what}", measured, f"within {MOST_SECONDS} s", is_met

    def provider_calls(self) -> Figure:
        """Each attempt is watched for as long, which ends halfway between two polls of the one with no page."""
        closed, _, alone = self.prompt(has_script=True)
        closed.close()
        watched = {what: self.prompt(has_script)[2] for what, has_script in SCRIPTS.items()}
        times = until(lambda: len(found := self.calls.times_of(alone)) > POLLS and found, 120)
        seconds = times[POLLS] - times[0] + POLLS_APART / 2
        time.sleep(max(0, max(self.calls.times_of(each)[0] for each in watched.values()) + seconds - time.monotonic()))

        def count(payment: str) -> int:
            times = self.calls.times_of(payment)
            return sum(at <= times[0] + seconds for at in times)

        measured = ", ".join(f"{count(payment)} {what}" for what, payment in watched.items())
        target = f"at most the {count(alone)} with no page open"
        is_met = max(map(count, watched.values())) <= count(alone)
        return f"Provider calls while a page waits for {seconds:.0f} s", measured, target, is_met


def figures(project: Project) -> Iterator[Figure]:
    with chromium() as browser:
        waits = Waits(project, browser)
        for what, has_script in SCRIPTS.items():
            yield waits.outcome(what, has_script)
        yield waits.provider_calls()
