"""The console, in headless Chromium."""

import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from harness.processes import free_port, until
from harness.web import Server, request

HOSTILE = '<img src=x onerror="document.title=1">&"' + "w" * 80
expect.set_options(timeout=60_000)
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture
def console(project):
    project.dev()
    port = free_port()
    project.start("console", project.binary, "console", "--port", port).wait_for("The console is at")
    return f"http://127.0.0.1:{port}"


@pytest.fixture
def page():
    with sync_playwright() as playwright:
        program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
        only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        browser = playwright.chromium.launch(executable_path=program, args=[*QUIET, only_loopback])
        yield browser.new_page(viewport={"width": 360, "height": 740})
        browser.close()


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_search_timeline_and_redeliver_on_a_narrow_screen(project, console, page):
    project.send("generic", "--id", "a/b&c", "--amount", "42.50", "--reference", HOSTILE)
    project.post_rabbit(7)
    until(lambda: project.sika("list").count("failing") == 2)
    loaded = []
    page.on("request", lambda request: loaded.append(request.url))

    page.goto(console)
    expect(page.locator("#attention li")).to_have_count(2)
    expect(page.locator("figcaption")).to_contain_text("GHS 85.00 today")
    assert fits(page)
    page.get_by_role("searchbox").fill("024 000 0001")
    page.get_by_role("button", name="Search").click()
    expect(page.locator("tbody a")).to_have_text(["000000000007"])

    page.get_by_role("searchbox").fill(HOSTILE)
    page.get_by_role("button", name="Search").click()
    page.get_by_role("link", name="a/b&c").click()
    expect(page.locator("dl")).to_contain_text(HOSTILE)
    expect(page.locator(".timeline")).to_contain_text("event 1 failed: Connection refused")
    assert (page.locator("img").count(), fits(page)) == (0, True)

    project.shop()
    page.get_by_role("button", name="Redeliver").click()
    expect(page.locator(".timeline")).to_contain_text("redelivery of 1 event(s)")
    until(lambda: "delivered" in project.sika("list", "a/b&c"))
    assert all(url.startswith(console) for url in loaded)


def test_a_payment_is_listed_once_with_each_concern_until_they_are_dismissed(project, console, page, inbox):
    project.register("stripe", "pi_1", "order-1", amount="120", currency="GHS")
    project.send("stripe", "--id", "pi_1")
    project.send("stripe", "--id", "pi_1", "--outcome", "disputed")
    until(lambda: [len(payment["concerns"]) for payment in project.payments("--attention")] == [2])

    page.goto(console)
    expect(page.locator("#attention li")).to_have_count(1)
    expect(page.locator("#attention li p")).to_contain_text(["registered as GHS 120.00", "is open"])
    assert fits(page)
    page.locator("#attention li a").click()
    expect(page.locator("dt", has_text="concern")).to_have_count(2)

    project.sika("dismiss", "pi_1")
    page.goto(console)
    expect(page.locator("#attention")).to_contain_text("Nothing does.")


def test_refresh_asks_the_provider(project, console, page):
    project.simulate()
    transaction_id = "5e1ca000-0000-4000-a000-000000000001"
    project.send("momo", "--simulated", "--id", transaction_id, "--outcome", "failed")
    until(lambda: project.payments("--status", "failed"))
    # Nothing polls a failed MTN payment, so only the button can find this.
    project.play("momo", "approve", transaction_id)
    page.goto(f"{console}/payment?source=momo&transaction_id={transaction_id}")
    expect(page.locator("h1 .status")).to_have_text("failed")
    page.get_by_role("button", name="Refresh").click()
    expect(page.locator("h1 .status")).to_have_text("approved")


def test_another_site_can_neither_read_nor_drive_it(project, console, page, inbox):
    project.post_rabbit(7)
    until(lambda: "delivered" in project.sika("list"))
    payment = f"{console}/payment?source=rabbit&transaction_id=000000000007"
    token = re.search(r'name="token" value="(\w+)"', request("GET", payment)[1].decode())[1]
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    assert request("GET", payment, headers={"Host": "rebound.example"})[0] == 403
    assert request("POST", payment, "action=redeliver&token=guess", form)[0] == 403

    # Even with the token, which it has no way to learn.
    html = (
        f'<iframe src="{console}"></iframe><form method="post" action="{payment}"><input name="token" value="{token}">'
    )
    html += '<button name="action" value="redeliver">go</button></form>'
    with Server(lambda *_: (200, html.encode(), {"Content-Type": "text/html"})) as other:
        page.goto(other.url)
        assert page.evaluate("url => fetch(url).then(answer => answer.text(), () => 'blocked')", payment) == "blocked"
        assert "000000000007" not in page.frames[1].content()
        page.get_by_role("button").click()
        expect(page.locator("body")).to_contain_text("only its own pages")
    assert "redelivery" not in project.sika("show", f"{7:012}")
