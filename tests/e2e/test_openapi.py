"""The answers that `sika dev` gives, against the OpenAPI document."""

import http.client
import json
import re
import sqlite3
from contextlib import closing, contextmanager
from urllib.parse import quote
from uuid import uuid4

import pytest

from harness.every_event import time_in
from harness.fakes.account import connect
from harness.fakes.mpesa import Stk
from harness.openapi import (
    DOCUMENT,
    OPERATIONS,
    SCHEMAS,
    body_schema,
    check,
    check_keys,
    flattened,
    resolved,
    simulated_starts,
    tell_simulator,
)
from harness.processes import until
from harness.project import SECRETS
from harness.web import generic_body, generic_headers

KEYS = {f"{kind}Key": SECRETS[f"SIKA_{kind.upper()}_KEYS"] for kind in ["read", "write", "operator"]}
MONEY = {"amount": "5", "currency": "GHS"}
# A body that each call takes, where none will not do.
BODIES = {
    "registerOrder": {"reference": "o", **MONEY},
    "startAttempt": {"reference": "o", "source": "momo", "phone": "024 000 0001"},
    "registerPayment": {"source": "generic", "transaction_id": "t"},
    "assignPayment": {"reference": "o"},
    "recordPayment": {"source": "by-hand", **MONEY},
    "recordRefund": {"source": "generic", "transaction_id": "t", "refund_id": "r", "amount": "1"},
}
# The same for a path and a query.
PATHS = {"retrieveAttempt": ["att_" + "0" * 18]}
QUERIES = {"listAttempts": "?reference=o"}


def tagged(*tags):
    return [name for name, operation in OPERATIONS.items() if operation["tags"][0] in tags]


def keys_for(name):
    return [KEYS[kind] for choice in OPERATIONS[name]["security"] for kind in choice]


def parameters(name, place):
    return [found["name"] for found in map(resolved, OPERATIONS[name].get("parameters", [])) if found["in"] == place]


def documented_answers(name):
    """Each status of a call, with each error code that it can have."""
    for status, response in OPERATIONS[name]["responses"].items():
        schema = resolved(body_schema(response))
        for choice in map(flattened, schema.get("oneOf", [schema])):
            yield name, int(status), choice["properties"].get("error", {}).get("const")


def exchange(project, method, target, body=None, headers=None):
    with closing(http.client.HTTPConnection(project.url.removeprefix("http://"), timeout=120)) as connection:
        connection.request(method, target, body, headers or {})
        response = connection.getresponse()
        return response.status, response.headers, json.loads(response.read())


class Caller:
    """Makes calls as the document describes them, checks each answer against it, and notes which it has had."""

    def __init__(self, project):
        self.project, self.seen = project, set()

    def __call__(self, status, name, *path, query="", body=None, key=None, headers=None, **changes):
        """It has the least key that the call lists, a new idempotency key, and its body in BODIES with `changes`."""
        operation = OPERATIONS[name]
        names = parameters(name, "path")
        values = {name: quote(value, safe="") for name, value in zip(names, path or ["x"] * len(names), strict=True)}
        headers = dict(headers or {})
        if "Idempotency-Key" in parameters(name, "header"):
            headers.setdefault("Idempotency-Key", str(uuid4()))
        if operation["security"]:
            headers["Authorization"] = f"Bearer {key or keys_for(name)[0]}"
        fields = {**BODIES.get(name, {}), **changes}
        body = body or (json.dumps(fields) if fields else None)
        target = operation["path"].format(**values) + query
        given, answer_headers, answer = exchange(self.project, operation["method"], target, body, headers)
        assert given == status, (name, target, changes, answer)

        response = resolved(operation["responses"][str(status)])
        assert list(response["content"]) == [answer_headers["Content-Type"]]
        check(answer, body_schema(response))
        for header, described in response.get("headers", {}).items():
            if described.get("required") or header in answer_headers:
                read = int if described["schema"]["type"] == "integer" else str
                assert header in answer_headers
                check(read(answer_headers[header]), described["schema"])
        assert ("Retry-After" in answer_headers) == (answer.get("error") == "attempt_open")
        assert "Retry-After" not in answer_headers or "Retry-After" in response["headers"]
        if status < 300 and fields:
            check(fields, body_schema(operation["requestBody"]))
        if status < 300 and not body:
            assert not operation.get("requestBody", {}).get("required")
        self.seen.add((name, status, answer.get("error")))
        return answer

    def be_refused(self, names):
        """Gets the refusals that all calls with a key share. It ends with a ledger that cannot be reached."""
        for name in names:
            self(401, name, key="wrong")
            for key in set(KEYS.values()) - set(keys_for(name)):
                self(403, name, key=key)
            for key in keys_for(name):
                if OPERATIONS[name]["method"] == "GET":
                    self(400, name, key=key, query="?unknown=1")
                else:
                    self(400, name, key=key, unknown=1)
                    self(413, name, key=key, unknown="x" * 33_000)
            if "Sika-Actor" in parameters(name, "header"):
                assert self(400, name, headers={"Sika-Actor": "a" * 201})["message"].startswith("Sika-Actor")
        until_sending(self.project)
        lose_table(self.project, "payments.db", "payments")
        for name in names:
            self(503, name, *PATHS.get(name, []), query=QUERIES.get(name, ""))

    def check_has_had_every_answer(self, names):
        assert {seen for seen in self.seen if seen[0] in names} == {
            answer for name in names for answer in documented_answers(name)
        }


def until_sending(project):
    """`sika dev` answers calls before it has finished starting, and ends if it loses its ledger in between."""
    assert project.api("POST", body={"reference": "sent", **MONEY}, under="orders")[0] == 201
    project.sika("cancel", "sent")
    until(lambda: "event 1 failed" in project.sika("show", "--order", "sent"))


def lose_table(project, file, table):
    with closing(sqlite3.connect(project.folder / ".sika" / file, timeout=30)) as database:
        database.execute(f"ALTER TABLE {table} RENAME TO lost")


@contextmanager
def delivery_off(project, dev):
    config = project.folder / "sika.toml"
    before = config.read_text()
    dev.kill()
    project.set_destination("deliver = false")
    dev = project.dev()
    yield
    dev.kill()
    config.write_text(before)
    project.dev()


@pytest.fixture
def call(project):
    return Caller(project)


def test_the_tests_of_answers_leave_out_no_call():
    assert tagged("Orders", "Attempts", "Payments", "Concerns", "Providers", "Health") == list(OPERATIONS)
    assert len(OPERATIONS) == sum(map(len, DOCUMENT["paths"].values()))


def test_every_documented_answer_about_orders_is_given_in_its_documented_shape(project, call):
    dev = project.dev()
    project.register("generic", "pending", "o")
    call(201, "recordPayment", "cedis", reference="o", amount=2)
    call(201, "recordPayment", "euros", reference="o", currency="EUR")

    call(201, "registerOrder")
    call(200, "registerOrder", metadata={"cart": 1})
    call(200, "registerOrder", amount="6", previous_amount_minor=500)
    terms = {"description": "Hats", "return_url": "https://shop.example/", "instalments": True}
    times = {"expires_at": time_in(days=1), "payments_since": time_in(days=-1)}
    call(201, "registerOrder", reference=77, amount=None, amount_minor=500, **terms, **times)
    for contradiction in [
        {},
        {"amount": "7", "previous_amount_minor": 500},
        {"amount": "6", "currency": "USD"},
        {"amount": "6", "metadata": {"cart": 2}},
        {"reference": "none", "previous_amount_minor": 400},
    ]:
        call(409, "registerOrder", **contradiction)
    for field, values in {
        "amount": [None, "0", "-1", "0.001", "six"],
        "currency": [None, "XYZ"],
        "reference": [None, " ", "r" * 256],
        "metadata": ["m" * 9000],
        "expires_at": [time_in(days=-1)],
        "description": ["d" * 121],
        "return_url": ["http://shop.example/"],
    }.items():
        for value in values:
            assert call(400, "registerOrder", **{"reference": "none", field: value})["message"].startswith(field)

    # The calls that were refused changed nothing.
    other, order = call(200, "listOrders")["items"]
    assert (other["reference"], order["amount_minor"], order["metadata"]) == ("77", 600, {"cart": 1})
    assert call(200, "listOrders", query="?limit=1")["next_cursor"]
    assert call(200, "listOrders", query="?reference=o&status=underpaid&from=2020-01-01")["items"] == [order]
    for query in ["?reference=", "?status=approved", "?cursor=x"]:
        call(400, "listOrders", query=query)
    order = call(200, "retrieveOrder", "o")
    check_keys(order, "Order")
    shares = {(payment["currency"], payment["left_out"]) for payment in order["payments"]}
    assert shares == {(None, None), ("GHS", None), ("EUR", "other_currency")}
    for blank in ["", " "]:
        call(400, "retrieveOrder", blank)

    assert call(200, "cancelOrder", "77")["status"] == "cancelled"
    assert call(200, "reopenOrder", "77")["expires_at"] is None
    assert call(200, "reopenOrder", "77", expires_at=time_in(days=2))["expires_at"]
    call(201, "recordPayment", "in-full", reference="77")
    until(lambda: call(200, "retrieveOrder", "77")["status"] == "paid")
    call(409, "cancelOrder", "77")
    call(409, "reopenOrder", "77", expires_at=time_in(days=3))
    call(200, "dismissOrderConcerns", "o")
    call(200, "dismissOrderConcerns", "o", note="Seen", headers={"Sika-Actor": "Awa"})
    call(200, "redeliverOrderEvents", "o")
    for name in tagged("Orders"):
        if parameters(name, "path"):
            assert call(404, name, "none")["reference"] == "none"

    with delivery_off(project, dev):
        call(409, "redeliverOrderEvents", "o")
    call.be_refused(tagged("Orders"))
    call.check_has_had_every_answer(tagged("Orders"))


def test_every_documented_answer_about_attempts_is_given_in_its_documented_shape(project, call):
    project.configure(SIKA_RABBIT_API_KEY="wr_test_key")
    project.set_source("momo", 'environment = "mtnghana"')
    project.simulate()
    project.dev()
    tell_simulator(project, "momo", payer="never_answers")
    call(201, "registerOrder")
    once = {"headers": {"Idempotency-Key": "k" * 255}}

    # None of these uses the key up.
    for field, values in {
        "reference": [None, " ", "r" * 256],
        "source": [None, "none", "generic"],
        "phone": [None, " ", "12", "0" * 101],
        "network": ["n" * 101],
        "email": ["nobody", "a@b." + "c" * 251],
        "return_url": ["http://shop.example/"],
        "amount": ["0", "0.001", "six"],
        "amount_minor": [0],
    }.items():
        for value in values:
            assert call(400, "startAttempt", **once, **{field: value})["message"].startswith(field)
    assert call(404, "startAttempt", **once, reference="none")["reference"] == "none"
    assert call(409, "startAttempt", **once, amount="5.01")["error"] == "conflict"
    for key in ["", "k" * 256]:
        assert call(400, "startAttempt", headers={"Idempotency-Key": key})["message"].startswith("Idempotency-Key")

    page = call(201, "startAttempt", source="rabbit", phone="", network=" ", email="a@shop.example", amount_minor=200)
    assert (page["status"], page["action"]["type"], page["amount"]) == ("waiting", "redirect", "2.00")
    assert page["action"]["url"]
    prompt = call(201, "startAttempt", **once)
    check_keys(prompt, "Attempt")
    assert (prompt["status"], prompt["action"]) == ("waiting", {"type": "prompt", "url": None})
    assert call(200, "startAttempt", **once)["id"] == prompt["id"]
    assert call(409, "startAttempt", **once, amount="1")["error"] == "conflict"
    assert call(409, "startAttempt")["error"] == "attempt_open"
    assert len(simulated_starts(project, "momo")) == 1

    tell_simulator(project, "momo", payer="has_no_money")
    until(lambda: call(200, "retrieveAttempt", prompt["id"])["reason_code"] == "insufficient_funds")
    tell_simulator(project, "momo", payer="pays")
    last = call(201, "startAttempt", network="mtn", email="", return_url="https://shop.example/", amount=5)
    until(lambda: call(200, "retrieveOrder", "o")["status"] == "paid")
    payment = call(200, "retrievePayment", call(200, "retrieveAttempt", last["id"])["transaction_id"])
    assert payment["attempt_id"] == last["id"]
    assert call(409, "startAttempt")["error"] == "conflict"

    first = call(200, "listAttempts", query="?reference=o&limit=2")
    rest = call(200, "listAttempts", query=f"?reference=o&cursor={first['next_cursor']}")
    listed = [(attempt["id"], attempt["status"]) for attempt in first["items"] + rest["items"]]
    assert listed == [(last["id"], "paid"), (prompt["id"], "failed"), (page["id"], "expired")]
    assert call(200, "listAttempts", query="?reference=none") == {"items": [], "next_cursor": None}
    for query in ["", "?reference=", "?reference=o&cursor=x", "?reference=o&limit=101"]:
        call(400, "listAttempts", query=query)
    for unknown in ["none", *PATHS["retrieveAttempt"]]:
        assert call(404, "retrieveAttempt", unknown)["id"] == unknown

    call(201, "registerOrder", reference=77)
    tell_simulator(project, "rabbit", next_fault={"status": 504})
    doubt = call(201, "startAttempt", reference=77, source="rabbit")
    assert "504" in doubt["detail"]
    assert {"waiting", doubt["status"], *dict(listed).values()} == set(SCHEMAS["AttemptStatus"]["enum"])

    call.be_refused(tagged("Attempts"))
    call.check_has_had_every_answer(tagged("Attempts"))


def test_every_documented_answer_about_payments_is_given_in_its_documented_shape(project, call):
    project.configure(SIKA_RABBIT_API_KEY="wr_test_key")
    dev = project.dev()
    project.send("rabbit", "--id", f"{1:012}", "--outcome", "corrected")
    project.send("generic", "--id", "paid")
    project.send("stripe", "--id", "pi_1")
    project.send("stripe", "--id", "pi_1", "--outcome", "disputed")
    until(lambda: len(project.payments()) == 3 and call(200, "retrievePayment", "pi_1")["dispute"])

    call(201, "registerPayment", metadata={"a": 1}, **MONEY)
    call(200, "registerPayment", **MONEY)
    call(201, "registerPayment", source="wave")
    call(409, "registerPayment", amount="6", currency="GHS")
    call(400, "registerPayment", amount="six", currency="GHS")
    assert len(call(200, "listPayments")["items"]) == 5
    assert call(200, "listPayments", query="?limit=1")["next_cursor"]
    call(502, "listPayments", query="?source=rabbit&idempotency_key=k")
    corrected = call(200, "retrievePayment", f"{1:012}")
    check_keys(corrected, "Payment")
    assert corrected["correction"]
    call(200, "retrievePayment", "t", query="?source=wave")
    for name in [
        "retrievePayment",
        "assignPayment",
        "voidRecording",
        "dismissPaymentConcerns",
        "redeliverPaymentEvents",
    ]:
        assert call(404, name, "none")["transaction_id"] == "none"
        assert call(409, name, "t")["error"] == "ambiguous_transaction"

    call(201, "recordRefund", transaction_id="paid")
    call(200, "recordRefund", transaction_id="paid", amount=None, amount_minor=100)
    call(409, "recordRefund", transaction_id="paid", amount="6")
    call(400, "recordRefund", transaction_id="paid", amount="0")
    call(404, "recordRefund", transaction_id="none")

    call(201, "registerOrder")
    call(201, "registerOrder", reference="other")
    recording = {"reference": "o", "settled_at": time_in(hours=-2), "note": "Cash"}
    assert call(201, "recordPayment", "cash", **recording)["provider"] == "by-hand"
    call(200, "recordPayment", "cash", **recording)
    call(409, "recordPayment", "cash", amount="6")
    call(404, "recordPayment", "more-cash", reference="none")
    call(400, "recordPayment", "more-cash", settled_at=time_in(days=1))

    until(lambda: call(200, "retrieveOrder", "o")["status"] == "paid")
    call(409, "assignPayment", "cash", reference="other")
    call(404, "assignPayment", "cash", reference="none")
    assert call(200, "assignPayment", "cash", source="by-hand", reference="other", force=True)["reference"] == "other"

    call(400, "recordRefund", source="by-hand", transaction_id="cash", refunded_at=time_in(days=1))
    call(201, "recordRefund", source="by-hand", transaction_id="cash", refunded_at=time_in(hours=-1))
    assert call(404, "voidRecording", "cash", refund_id="none")["refund_id"] == "none"
    assert call(200, "voidRecording", "cash", source="by-hand", refund_id="r", note="Wrong")["refunded_minor"] == 0
    assert call(200, "voidRecording", "cash")["reason_code"] == "settled_in_error"
    call(409, "voidRecording", "paid")

    call(200, "dismissPaymentConcerns", "pi_1")
    call(200, "dismissPaymentConcerns", "t", source="wave", note="Seen")
    call(200, "redeliverPaymentEvents", "paid")
    call(200, "redeliverPaymentEvents", "paid", source="generic", withheld=True)

    with delivery_off(project, dev):
        call(409, "redeliverPaymentEvents", "paid")
    call.be_refused(tagged("Payments"))
    call.check_has_had_every_answer(tagged("Payments"))


def test_every_documented_answer_about_concerns_is_given_in_its_documented_shape(project, call):
    project.dev()
    call(201, "registerOrder")
    call(201, "recordPayment", "part", reference="o", amount="2")
    project.send("generic", "--id", "stray", "--reference", "none")
    until(lambda: len(call(200, "listConcerns")["items"]) == 2)

    first = call(200, "listConcerns", query="?limit=1")
    concerns = first["items"] + call(200, "listConcerns", query=f"?cursor={first['next_cursor']}")["items"]
    assert {(concern["kind"], concern["transaction_id"]) for concern in concerns} == {
        ("unmatched", "stray"),
        ("underpaid", None),
    }
    (concern,) = call(200, "listConcerns", query="?kind=underpaid")["items"]
    check_keys(concern, "Concern")
    call.be_refused(tagged("Concerns"))
    call.check_has_had_every_answer(tagged("Concerns"))


def test_every_documented_answer_that_needs_no_key_is_given_in_its_documented_shape(project, call):
    mpesa = project.enter_context(Stk("till"))
    connect(project, mpesa, sources={"generic": "generic", "momo": "mtn-momo"})
    project.dev()
    body, momo = generic_body("t", "o", 500), ["momo", SECRETS["SIKA_MOMO_WEBHOOK_SECRET"]]
    signed = {"body": body, "headers": generic_headers(SECRETS["SIKA_GENERIC_WEBHOOK_SECRET"], body)}
    paths = {1: ["generic"], 2: ["till", mpesa.secret], 3: [*momo, "5e1ca000-0000-4000-a000-000000000001"]}
    webhooks = {name: paths[len(parameters(name, "path"))] for name in tagged("Providers")}

    call(200, "checkHealth")
    for name, (source, *rest) in webhooks.items():
        assert ("ResultCode" in call(200, name, source, *rest, **signed)) == (source == "till")
        call(401, name, source, *["wrong" for _ in rest], body=body)
        call(404, name, "none", *rest, **signed)
        call(413, name, source, *rest, body=b"x" * (256 * 1024 + 1))
    lose_table(project, "queues.db", "messages")
    for name, path in webhooks.items():
        call(503, name, *path, **signed)
    call.check_has_had_every_answer(tagged("Providers", "Health"))


def test_each_call_takes_the_documented_fields_and_parameters_and_no_others(project, call):
    """Sika lists those that it takes when it is given an unknown one."""
    project.dev()
    for name in tagged("Orders", "Attempts", "Payments", "Concerns"):
        operation = OPERATIONS[name]
        if operation["method"] == "GET":
            refusal, documented = call(400, name, query="?x=1"), parameters(name, "query")
        else:
            refusal, documented = call(400, name, x=1), []
            if "requestBody" in operation:
                documented = resolved(body_schema(operation["requestBody"]))["properties"]
        assert sorted(re.findall(r"\w+", refusal["message"].partition("; use ")[2])) == sorted(documented), name


def test_an_unknown_path_and_a_wrong_method_are_answered_as_the_introduction_says(project):
    project.dev()
    key = {"Authorization": f"Bearer {KEYS['operatorKey']}"}
    status, _, answer = exchange(project, "GET", "/v1/none", headers=key)
    assert (status, answer["error"]) == (404, "not_found")
    for path in DOCUMENT["paths"].keys() - {"/health"}:
        status, headers, answer = exchange(project, "DELETE", re.sub(r"{\w+}", "generic", path), headers=key)
        assert (status, answer["error"]) == (405, "method_not_allowed"), path
        assert set(DOCUMENT["paths"][path]) <= set(headers["Allow"].lower().split(", ")), path
