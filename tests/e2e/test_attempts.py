"""Sika starts payments: `sika dev` and `sika pay` against `sika simulate`."""

import json
import re
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import pytest
from scenarios import shown_order, wait_until_delivered

from harness.checkout import (
    MINOR,
    TILLS,
    attempts_of,
    headers_for,
    open_tills,
    pay_on,
    place,
    secrets_of,
    start,
    starts,
    tell,
    wish_for,
)
from harness.items import unpacked
from harness.lambda_runtime import http_event
from harness.local_aws import LocalAws
from harness.pipeline import Pipeline
from harness.processes import until
from harness.project import Project
from harness.relay import Front, forward
from harness.web import RecordingShop, Server

# What follows the source's name in the callback URL, where the request carries one.
TOKEN, OWN = "(?P<token>[0-9a-z]{16,})", "{id}-(?P<secret>[0-9a-f]{{32}})"
CALLBACKS = {
    "momo": "/{transaction_id}",
    "stk": f"/{OWN}",
    "c2b": f"/{OWN}",
    "orange": "/{transaction_id}",
    "hubtel": "",
}


@pytest.fixture(scope="module")
def system(tmp_path_factory):
    """Every provider, with a public address in front of Sika."""
    with Project(tmp_path_factory.mktemp("attempts")) as project:
        project.front, project.heard = project.enter_context(Front(project)), RecordingShop()
        project.enter_context(Server(project.heard.answer, project.shop_port))
        open_tills(project, *TILLS)
        project.set(f'public_url = "{project.front.url}"')
        project.logs = [project.simulate(), project.dev("--json-logs")]
        yield project


@pytest.fixture(scope="module")
def usual(system):
    """One attempt at each source, as it was first answered. Its payer pays."""
    made = {}
    for source in TILLS:
        tell(system, source, payer="never_answers")
        place(system, source, f"usual-{source}")
        status, made[source] = start(system, wish_for(source, f"usual-{source}"))
        assert status == 201, made[source]
        if page := made[source]["action"]["url"]:
            pay_on(page)
        else:
            tell(system, source, payer="pays")
    return made


def check_paid_once(project, shop, reference):
    until(lambda: shop.story(reference), what=lambda: project.sika("orders", reference))
    wait_until_delivered(project, reference)
    assert shop.story(reference) == [("order.paid", MINOR)]
    assert [event["type"] for event in shown_order(project, reference)["events"]] == ["order.paid"]


def callback_of(project, attempt):
    """The match of the one path that was called back for `attempt`."""
    source = attempt["source"]
    return project.front.wait_for(f"/webhooks/{source}/{TOKEN}{CALLBACKS[source].format(**attempt)}")


def test_no_provider_that_can_start_a_payment_is_left_out(system):
    providers = re.search(r"possible values: ([^]]+)", system.sika("init", "--help"))[1].replace(",", " ").split()
    assert {till.provider for till in TILLS.values()} == set(providers) - {"generic"}


@pytest.mark.parametrize("source", TILLS)
def test_a_provider_s_usual_way_is_paid_and_gives_one_order_paid(system, usual, source):
    attempt, reference = usual[source], f"usual-{source}"
    assert (attempt["status"], attempt["action"]["type"]) == (
        "waiting",
        "prompt" if TILLS[source].phone else "redirect",
    )
    check_paid_once(system, system.heard, reference)

    (asked,) = starts(system, source)
    assert (asked["money"], asked["page"]) == (
        {"minor": MINOR, "currency": TILLS[source].currency},
        attempt["action"]["url"],
    )
    paid = until(lambda: [each for each in attempts_of(system, reference) if each["status"] == "paid"])[0]
    (payment,) = system.api("GET", f"?reference={reference}")[1]["items"]
    assert (payment["attempt_id"], payment["transaction_id"]) == (attempt["id"], paid["transaction_id"])
    if source in CALLBACKS:
        assert callback_of(system, attempt)["token"] not in secrets_of(source).values()


def test_no_log_holds_a_callback_url_s_token_or_secret(system, usual):
    hidden = {value for source in TILLS for value in secrets_of(source).values()}
    for source in CALLBACKS:
        check_paid_once(system, system.heard, f"usual-{source}")
        callback = callback_of(system, usual[source])
        hidden.update(callback.groupdict().values())
        # A webhook that cannot be read, and one that is refused, are logged in other words.
        system.post(callback[0].removeprefix("/webhooks/"), b"<html>", {})
        assert system.post(callback[0].removeprefix("/webhooks/").replace(source, "rabbit", 1), b"{}", {}) >= 400
    until(lambda: "refused" in system.sika("webhooks"))
    logs = "".join(process.output() for process in system.logs) + system.sika("webhooks", "--json")
    assert usual["stk"]["id"] in logs
    assert [secret for secret in hidden if secret in logs] == []


@pytest.fixture
def shop(project):
    shop = RecordingShop()
    with Server(shop.answer, project.shop_port):
        yield shop


def run(project, *sources, orders=("order-1",)):
    """Starts both programs, with orders in the first source's currency. Payers wait until they are told."""
    open_tills(project, *sources)
    simulator, dev = project.simulate(), project.dev()
    for source in sources:
        tell(project, source, payer="never_answers")
    for reference in orders:
        place(project, sources[0], reference)
    return simulator, dev


def test_sika_pay_prompts_once_for_a_key_and_sika_orders_names_the_attempt(project, shop):
    simulator, _ = run(project, "momo")
    command = ["pay", "order-1", "--source", "momo", "--phone", "024 000 0001", "--key", "first"]
    said = project.sika(*command)
    attempt = json.loads(project.sika(*command, "--json"))
    standing = f"{attempt['id']}: GHS 45.00 at momo, waiting for the payer to approve it on their phone."
    assert said == f"The attempt {standing}\n"
    assert standing in project.sika("orders", "order-1")
    assert attempts_of(project, "order-1") == [attempt]
    assert "another" in project.run(*command, "--amount", "5", status=2).stderr
    assert "may still be paid" in project.run(*command[:-1], "second", status=2).stderr

    tell(project, "momo", payer="pays")
    # With no public_url, the callback goes to the address of `sika dev`.
    simulator.wait_for("momo: sent a webhook, which got 200")
    check_paid_once(project, shop, "order-1")
    assert project.sika(*command) == f"The attempt {attempt['id']}: GHS 45.00 at momo, paid.\n"
    assert [each["phone"] for each in starts(project, "momo")] == ["233240000001"]


def test_sika_pay_exits_with_2_for_a_missing_phone_and_1_for_a_refusal_and_prints_a_page(project, shop):
    run(project, "rabbit", "flutterwave4", "paystack")
    missing = project.run("pay", "order-1", "--source", "flutterwave4", status=2)
    assert (missing.stdout, "phone: missing; flutterwave4 asks the payer on their phone" in missing.stderr) == (
        "",
        True,
    )
    assert attempts_of(project, "order-1") == []

    tell(project, "rabbit", refuse="unknown_payer")
    command = ["pay", "order-1", "--source", "rabbit", "--phone", "0240000001", "--key", "refused"]
    assert "GHS 45.00 at rabbit, failed." in project.sika(*command, status=1)
    assert json.loads(project.sika(*command, "--json", status=1))["status"] == "failed"
    assert starts(project, "flutterwave4") == starts(project, "rabbit") == []

    said, page = project.sika("pay", "order-1", "--source", "paystack").splitlines()
    assert said.endswith("at paystack, waiting for the payer to pay on the provider's page.")
    pay_on(page)
    check_paid_once(project, shop, "order-1")


def test_a_provider_that_is_down_fails_the_attempt_and_frees_the_order(project, shop):
    simulator, _ = run(project, "stk")
    # Sika then has a token, so it is the push itself that finds nobody listening.
    place(project, "stk", "earlier")
    assert start(project, wish_for("stk", "earlier", payer=2))[1]["status"] == "waiting"
    simulator.kill()
    status, failed = start(project, wish_for("stk", "order-1"), "first")
    assert (status, failed["status"], failed["reason_code"]) == (201, "failed", "upstream_error"), failed

    project.simulate()
    tell(project, "stk", payer="pays")
    status, second = start(project, wish_for("stk", "order-1"), "second")
    assert (status, second["status"]) == (201, "waiting"), second
    check_paid_once(project, shop, "order-1")
    assert [each["status"] for each in attempts_of(project, "order-1")] == ["paid", "failed"]


def test_a_provider_that_hangs_gets_201_unknown_within_10_seconds_and_forget_erases_its_payer(project, shop):
    def traces():
        items = [unpacked(item) for item in LocalAws(project).items()]
        return {item["transactionId"]["S"] for item in items if "712000077" in json.dumps(item)}

    run(project, "stk", orders=["paid", "hung"])
    tell(project, "stk", payer="pays")
    paid = start(project, wish_for("stk", "paid", payer=77))[1]
    check_paid_once(project, shop, "paid")

    tell(project, "stk", fault="hang")
    began = time.monotonic()
    status, hung = start(project, wish_for("stk", "hung", payer=77))
    assert time.monotonic() - began < 10
    assert (status, hung["status"], hung["transaction_id"]) == (201, "unknown", None)
    status, refusal = start(project, wish_for("stk", "hung", payer=77), "another")
    assert (status, refusal["error"]) == (409, "attempt_open")

    # An attempt keeps the number only until it is answered, so this needs one that is not.
    assert {f"#attempt/{hung['id']}", paid["transaction_id"]} <= traces()
    assert "Erased the payer from 1 attempt(s)." in project.sika("forget", "+254712000077")
    assert traces() == set()
    assert [attempts_of(project, name)[0]["status"] for name in ("paid", "hung")] == ["paid", "unknown"]


def test_attempts_survive_a_restart_even_in_the_middle_of_their_call(project, shop):
    _, dev = run(project, "stk", orders=["answered", "cut-off"])
    answered = start(project, wish_for("stk", "answered"))[1]
    tell(project, "stk", fault="lost_answer")
    with ThreadPoolExecutor(1) as pool:
        call = pool.submit(start, project, wish_for("stk", "cut-off", payer=2))
        until(lambda: len(starts(project, "stk")) == 2)
        dev.kill()
        assert isinstance(call.exception(), ConnectionError)
    tell(project, "stk", fault=None)

    project.dev(port=urlsplit(project.url).port)
    assert start(project, wish_for("stk", "answered")) == (200, answered)
    assert [each["status"] for each in attempts_of(project, "cut-off")] == ["unknown"]
    tell(project, "stk", payer="pays")
    for reference in ("answered", "cut-off"):
        check_paid_once(project, shop, reference)
    status, repeat = start(project, wish_for("stk", "cut-off", payer=2))
    assert (status, repeat["status"], len(starts(project, "stk"))) == (200, "paid", 2)


def test_a_function_s_callback_urls_begin_with_sika_url(project, shop):
    run(project, "momo")
    tell(project, "momo", payer="pays")
    with Front(project) as front, Pipeline(project) as pipeline:
        pipeline.env["SIKA_URL"] = front.url
        event = http_event("/v1/attempts", json.dumps(wish_for("momo", "order-1")).encode(), headers_for("first"))
        attempt = json.loads(pipeline.start("api").invoke(event)["body"])
        front.wait_for(f"/webhooks/momo/{TOKEN}/{attempt['transaction_id']}")


def test_a_source_s_proxy_carries_the_start_call(project):
    carried = []

    def proxy(method, url, headers, body):
        carried.append((method, url))
        return forward("", method, url, headers, body)

    with Server(proxy) as server:
        open_tills(project, "hubtel", setting=f'proxy = "{server.url}"')
        project.simulate()
        project.dev()
        place(project, "hubtel", "order-1")
        assert start(project, wish_for("hubtel", "order-1"))[1]["status"] == "waiting"
    assert carried[0] == ("POST", f"http://127.0.0.1:{project.provider_port}/hubtel/items/initiate")
    assert len(starts(project, "hubtel")) == 1


def test_hubtel_s_checkout_goes_to_its_own_host_through_the_proxy(project):
    asked = []

    def proxy(method, target, *_):
        asked.append(f"{method} {target}")
        return 403, b""

    # This proxy opens no tunnel, so Hubtel's name is never looked up.
    with Server(proxy) as server:
        open_tills(project, "hubtel", setting=f'proxy = "{server.url}"')
        config = project.folder / "sika.toml"
        config.write_text(re.sub(r"(?m)^base_url = .*\n", "", config.read_text()))
        project.set('public_url = "https://sika.invalid"')
        project.dev()
        place(project, "hubtel", "order-1")
        status, attempt = start(project, wish_for("hubtel", "order-1") | {"return_url": "https://shop.invalid/"})
    assert (status, attempt["status"], asked) == (201, "failed", ["CONNECT payproxyapi.hubtel.com:443"])
