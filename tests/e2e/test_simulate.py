"""Testing a checkout against `sika simulate`, and dating a payment with `sika send --at`."""

import http.client
import json
from contextlib import closing
from urllib.parse import urlsplit

import pytest

from harness.checkout import starts, tell
from harness.processes import until
from harness.project import SECRETS, SOURCES, Project
from harness.web import Server, request

BEARERS = {
    "rabbit": "wr_test_key",
    "other": "wr_test_other",
    "wave": "wave-key",
    "paystack": SECRETS["SIKA_PAYSTACK_WEBHOOK_SECRET"],
}


@pytest.fixture
def project(tmp_path):
    with Project(tmp_path) as project:
        keys = {f"SIKA_{source.upper()}_API_KEY": key for source, key in BEARERS.items()}
        project.configure(sources={**SOURCES, "other": "webrabbit"}, SIKA_OTHER_WEBHOOK_SECRET="whsec_other", **keys)
        yield project


def call(project, source, path, body=None):
    headers = {"Authorization": f"Bearer {BEARERS[source]}", "Content-Type": "application/json"}
    url = f"http://127.0.0.1:{project.provider_port}/{source}{path}"
    status, answer = request("POST" if body else "GET", url, body and json.dumps(body), headers)
    return status, answer and json.loads(answer)


def prompt(project, source="rabbit"):
    body = {"amount": 10, "subscriber_number": "0240000001", "network": "MTN"}
    return call(project, source, "/v1/collect/momo", body)


def statuses(project):
    return {payment["transaction_id"]: payment["status"] for payment in project.payments()}


def test_a_prompt_is_paid_by_itself_and_sika_dev_is_told(project):
    simulator = project.simulate()
    project.dev()
    made = prompt(project)[1]
    assert made["status"] == "pending"
    simulator.wait_for("rabbit: sent a webhook, which got 200")
    until(lambda: statuses(project) == {made["transaction_id"]: "approved"})


def test_orders_decide_what_payers_and_the_provider_do(project):
    heard = []
    with Server(lambda *sent: heard.append(json.loads(sent[3])["data"]["object"]) or (200, b"")) as sika:
        project.set(f'public_url = "http://127.0.0.1:{sika.server_port}"')
        project.simulate()

        def choices(source):
            return [start["choice"] for start in starts(project, source)]

        def reasons(*expected):
            until(lambda: tuple(payment["reason_code"] for payment in heard) == expected)

        tell(project, "rabbit", payer="never_answers")
        prompt(project)
        # A later prompt at another source is paid by itself, so this one would have been by then.
        tell(project, "other", callbacks=False)
        prompt(project, "other")
        until(lambda: choices("other") == ["pays"])
        assert (choices("rabbit"), heard) == ([None], [])
        tell(project, "rabbit", payer="declines")
        reasons("declined")

        tell(project, "rabbit", payer="never_answers")
        prompt(project)
        tell(project, "rabbit", expire=True)
        reasons("declined", "prompt_expired")

        tell(project, "rabbit", refuse="unknown_payer")
        assert prompt(project)[0] == 422

        tell(project, "rabbit", callbacks=False)
        tell(project, "rabbit", payer="pays")
        tell(project, "rabbit", next_fault={"lost_answer_as": 504})
        assert prompt(project)[0] == 504
        until(lambda: choices("rabbit") == ["declines", "never_answers", "pays"])
        tell(project, "rabbit", callbacks=True)
        tell(project, "rabbit", payer="has_no_money")
        prompt(project)
        reasons("declined", "prompt_expired", "insufficient_funds")


def press(page, choice, origin):
    with closing(http.client.HTTPConnection(urlsplit(page).netloc)) as connection:
        connection.request("POST", urlsplit(page).path, f"choice={choice}", {"Origin": origin})
        answer = connection.getresponse()
        return answer.status, answer.getheader("Location")


def test_a_page_takes_only_its_own_form_and_sends_the_payer_back(project):
    project.simulate()
    shop, own = f"http://127.0.0.1:{project.shop_port}", f"http://127.0.0.1:{project.provider_port}"
    session = {"amount": "2500", "currency": "XOF", "client_reference": "<b>7</b>"}
    session |= {"success_url": f"{shop}/done", "error_url": f"{shop}/cart"}
    page = call(project, "wave", "/v1/checkout/sessions", session)[1]["wave_launch_url"]
    shown = request("GET", page)[1].decode()
    assert [text for text in ("XOF 2500", "&lt;b&gt;7", "No money") if text not in shown] == []

    assert press(page, "pays", shop) == (400, None)
    assert request("POST", f"{own}/wave/_simulator", '{"payer":"pays"}', {"Origin": own})[0] == 400
    assert press(page, "declines", own) == (303, f"{shop}/cart")
    assert press(page, "pays", own) == (303, f"{shop}/done")
    shown = request("GET", page)[1].decode()
    assert ("Paid." in shown, "<form" in shown) == (True, False)
    assert request("GET", f"{own}/wave/_pay/1")[0] == 404


def test_no_webhook_goes_to_an_address_that_is_not_loopback(project):
    heard = []
    with Server(lambda *sent: heard.append(sent) or (200, b"")) as server:
        # It is not written as a loopback address, yet it leads to this test's own server.
        address = f"http://[::ffff:127.0.0.1]:{server.server_port}"
        simulator = project.simulate("--url", address)
        tell(project, "rabbit", payer="pays")
        prompt(project)
        simulator.wait_for("posts only to this machine")
    assert not heard


def test_send_dates_a_payment_in_its_webhook_and_in_lists(project):
    project.simulate()
    project.dev()
    project.send("wave", "--simulated")
    for source, *options in [
        ("wave", "--simulated"),
        ("rabbit",),
        ("paystack", "--simulated", "--outcome", "refunded"),
    ]:
        made = project.send(source, "--at", "2026-03-05T14:30Z", *options).split()[1]

        def is_dated(made=made):
            found = [payment for payment in project.payments() if payment["transaction_id"] == made]
            return found and (found[0]["settled_at"] or "").startswith("2026-03-05T14:30:00")

        until(is_dated)
    rows = call(project, "wave", "/v1/transactions?date=2026-03-05")[1]["items"]
    assert [row["timestamp"] for row in rows] == ["2026-03-05T14:30:00Z"]
    assert "in the future" in project.run("send", "wave", "--at", "2099-01-01", status=2).stderr
    assert "no time" in project.run("send", "momo", "--at", "yesterday", status=2).stderr
