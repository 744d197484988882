"""Who can use the console, and what outside text can do in it."""

import json
from urllib.parse import urlencode, urljoin

import scenarios
from playwright.sync_api import expect

from harness.processes import until
from harness.project import SECRETS
from harness.web import Server, generic_headers, request

HOSTILE = '=1+1<img src=x onerror="document.title=1">&"\u202e' + "w" * 80
PAGES = ["/", "/attention", "/payments", "/orders", "/sales", "/sales.csv", "/webhooks", "/style.css", "/nowhere"]


def test_outside_text_stays_text_in_every_page_the_terminal_and_the_csv(project, open_console):
    dev = project.dev()
    scenarios.place_order(project, HOSTILE, "100")
    sale = {
        "transactionId": HOSTILE,
        "reference": HOSTILE,
        "status": "successful",
        "amount": "42.50",
        "currency": "GHS",
    }
    for fields in [{**sale, "note": "</pre><img src=x>\x1b[2J\x9b"}, {**sale, "transactionId": "b", "amount": HOSTILE}]:
        body = json.dumps(fields, ensure_ascii=False).encode()
        assert project.post("generic", body, generic_headers(SECRETS["SIKA_GENERIC_WEBHOOK_SECRET"], body)) == 200
    with Server(lambda *_: (500, f"\x1b[2J{HOSTILE}".encode()), project.shop_port):
        until(lambda: "HTTP 500" in project.sika("orders", "--attention") and "unreadable" in project.sika("webhooks"))
        console, loaded = open_console(), []
        console.page.on("request", lambda request: loaded.append(request.url))
        payment = urlencode({"source": "generic", "transaction_id": HOSTILE})
        pages = ["/", "/attention", "/payments", "/orders", "/webhooks", f"/payment?{payment}"]
        pages += [f"/order?{urlencode({'reference': HOSTILE})}", f"/search?{urlencode({'q': HOSTILE})}"]
        pages += [f"/confirm?{payment}&action=assign&{urlencode({'order': HOSTILE})}"]
        for path in pages:
            console.go_until(path, "main", HOSTILE.replace("\u202e", "\\u202e"))
            assert (console.page.locator("img").count(), "\u202e" in console.page.content()) == (0, False), path
            console.check_looks("hostile")
        console.go(f"/payments?{urlencode({'source': HOSTILE})}")
        assert console.page.locator("img").count() == 0
        # The hidden character must survive the round trip through a form.
        console.go(f"/payment?{payment}")
        console.press("Redeliver")
        console.expect_notice("The shop had an error (HTTP 500)")
        assert all(url.startswith(console.origin) for url in loaded)

        commands = [["list"], ["list", "--attention"], ["orders"], ["webhooks"], ["webhooks", "--json"], ["doctor"]]
        commands += [["show", HOSTILE], ["show", HOSTILE, "--raw"], ["show", "--order", HOSTILE], ["show", HOSTILE * 2]]
        commands += [["redrive", "--dry-run"], ["redeliver", "--all", "--dry-run"], ["export", "--date", "today"]]
        for command in commands:
            done = project.run(*command, status=None)
            assert "<img" in done.stdout + done.stderr, command
            assert not set("\u202e\x1b\x9b") & set(done.stdout + done.stderr + dev.output()), command
    assert ",\"'=1+1<img" in done.stdout
    assert project.payments()[0]["reference"] == HOSTILE


def test_without_its_key_the_console_shows_nothing(project, inbox, open_console):
    project.dev()
    project.post_rabbit(7)
    console = open_console()
    assert "key" not in console.page.url
    (cookie,) = console.page.context.cookies()
    assert cookie["httpOnly"]
    for path in [*PAGES, "/?key=", "/?key=guess", f"/payment?source=rabbit&transaction_id={7:012}"]:
        for headers in [{}, {"Cookie": f"{cookie['name']}="}, {"Cookie": f"{cookie['name']}=guess"}]:
            status, body = request("GET", console.origin + path, headers=headers)
            assert (status, body.startswith(b"Open the whole address")) == (403, True), path
    assert request("POST", f"{console.origin}/redeliver-all")[0] == 403
    assert project.console().partition("key=")[2] != console.address.partition("key=")[2]


def test_another_site_can_neither_read_nor_drive_it(project, inbox, open_console):
    project.dev()
    project.post_rabbit(7)
    until(lambda: "delivered" in project.sika("list"))
    console = open_console()
    page, subject = console.page, f"source=rabbit&transaction_id={7:012}&action=send_again"
    console.go(f"/confirm?{subject}")
    token, act = page.locator("[name=token]").input_value(), f"{console.origin}/act?{subject}"
    (cookie,) = page.context.cookies()
    own = {"Cookie": f"{cookie['name']}={cookie['value']}"}
    assert request("GET", console.address, headers={**own, "Host": "rebound.example"})[0] == 403
    assert [request("POST", act, body, own)[0] for body in ("", "token=guess")] == [403, 403]

    # Even with the token, which it has no way to learn.
    html = f'<iframe src="{console.origin}"></iframe><form method="post" action="{act}">'
    html += f'<input name="token" value="{token}"><button>go</button></form>'
    with Server(lambda *_: (200, html.encode(), {"Content-Type": "text/html"})) as other:
        page.goto(other.url)
        read = "url => fetch(url, {credentials: 'include'}).then(answer => answer.text(), () => 'blocked')"
        assert page.evaluate(read, f"{console.origin}/payments") == "blocked"
        assert f"{7:012}" not in page.frames[1].content()
        page.get_by_role("button").click()
        expect(page.locator("body")).to_contain_text("only its own pages")
    assert "redelivery" not in project.sika("show", f"{7:012}")


def test_another_server_on_this_machine_never_receives_the_cookie(project, inbox, open_console):
    project.dev()
    console, cookies = open_console(), []

    def answer(method, path, headers, body):
        cookies.append(headers.get("Cookie"))
        return 200, b"<p>another server</p>", {"Content-Type": "text/html"}

    with Server(answer) as other:
        for path in ("/", "/payments"):
            console.page.goto(other.url + path)
        assert console.page.evaluate("document.cookie") == ""
    assert set(cookies) == {None}
    assert console.go("/payments").status == 200
    # Nor can it learn the cookie's path from the console.
    status, body = request("GET", urljoin(console.origin, "/"))
    assert (status, body.startswith(b"Open the whole address")) == (403, True)


def test_the_keyboard_alone_reaches_the_search_a_payment_and_its_raw_webhook(project, inbox, open_console):
    project.dev()
    project.post_rabbit(7)
    until(lambda: "recorded" in project.sika("webhooks"))
    page = open_console().page

    def tab_to(locator):
        for _ in range(40):
            page.keyboard.press("Tab")
            if locator.evaluate("element => element === document.activeElement"):
                return
        raise AssertionError("Tab never reached it")

    tab_to(page.get_by_role("searchbox"))
    page.keyboard.type("0240000001")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    tab_to(page.get_by_role("link", name=f"{7:012}"))
    with page.expect_navigation():
        page.keyboard.press("Enter")
    tab_to(page.get_by_text("Show the raw webhook"))
    page.keyboard.press("Enter")
    expect(page.locator("pre")).to_be_visible()
