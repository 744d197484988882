"""The status API and the order events against its OpenAPI document."""

import json
import re

import jsonschema
import yaml
from standardwebhooks.webhooks import Webhook

from harness.processes import ROOT, until
from harness.project import SECRETS

DOCUMENT = yaml.safe_load((ROOT / "docs/openapi.yaml").read_text())
LIST, ONE, REFUNDS = "/v1/transactions", "/v1/transactions/{transaction_id}", "/v1/refunds"
ORDERS, ORDER = "/v1/orders", "/v1/orders/{reference}"
SCHEMAS = DOCUMENT["components"]["schemas"]
WRITE, READ = SECRETS["SIKA_WRITE_KEYS"], SECRETS["SIKA_READ_KEYS"]


def resolved(part):
    """What a response or a parameter refers to."""
    if "$ref" not in part:
        return part
    *_, kind, name = part["$ref"].split("/")
    return DOCUMENT["components"][kind][name]


def check_body(body, part):
    schema = resolved(part)["content"]["application/json"]["schema"]
    jsonschema.validate(body, {**schema, "components": DOCUMENT["components"]})


def check_answers(project, routes, calls):
    """Gives the status of each call. Together they must get every answer that `routes` have, except 503."""
    seen = []
    for method, route, path, body, key in calls:
        status, answer = project.api(method.upper(), path, body, key, under=route.split("/")[2])
        operation = DOCUMENT["paths"][route][method]
        check_body(answer, operation["responses"][str(status)])
        if body and status < 300:
            check_body(body, operation["requestBody"])
        seen.append((route, method, str(status)))
    items = [(route, DOCUMENT["paths"][route]) for route in routes]
    documented = {
        (route, method, status) for route, item in items for method in item for status in item[method]["responses"]
    }
    assert set(seen) == {answer for answer in documented if answer[2] != "503"}
    return [int(status) for *_, status in seen]


def check_keys(value, schema):
    """Nothing is served that the document lacks."""
    assert list(value) == SCHEMAS[schema]["required"] == list(SCHEMAS[schema]["properties"])


def names_offered(refusal):
    """The fields or parameters that Sika lists when it is given an unknown one."""
    return re.findall(r"\w+", refusal[1]["message"].split("use")[1])


def parameter_names(route):
    return [parameter["name"] for parameter in DOCUMENT["paths"][route]["get"]["parameters"]]


def test_every_documented_answer_is_given_in_its_documented_shape(project):
    project.configure(SIKA_RABBIT_API_KEY="wr_test_key")
    project.dev()
    project.send("rabbit", "--id", f"{1:012}", "--outcome", "corrected")
    project.send("generic", "--id", "paid")
    project.send("stripe", "--id", "pi_1")
    project.send("stripe", "--id", "pi_1", "--outcome", "disputed")
    until(lambda: len(project.payments()) == 3)
    refund = {"source": "generic", "transaction_id": "paid", "refund_id": "r", "amount": "5"}
    new = {"source": "generic", "transaction_id": "t", "amount": "5", "currency": "GHS", "metadata": {"a": 1}}
    calls = [
        ("post", LIST, "", new, WRITE),
        ("post", LIST, "", new, WRITE),
        ("post", LIST, "", {**new, "source": "wave"}, WRITE),
        ("post", LIST, "", {**new, "amount": "6"}, WRITE),
        ("post", LIST, "", {**new, "amount": "six"}, WRITE),
        ("post", LIST, "", {**new, "metadata": "m" * 40_000}, WRITE),
        ("post", LIST, "", new, READ),
        ("post", LIST, "", new, "wrong"),
        *[("get", LIST, query, None, READ) for query in ["", "?limit=1", "?x=1", "?source=rabbit&idempotency_key=k"]],
        ("get", LIST, "", None, "wrong"),
        *[("get", ONE, path, None, READ) for path in [f"/{1:012}", "/t", "/t?source=wave", "/t?x=1", "/none"]],
        ("get", ONE, "/t", None, "wrong"),
        *[("post", REFUNDS, "", refund, key) for key in [WRITE, WRITE, READ, "wrong"]],
        *[
            ("post", REFUNDS, "", {**refund, **change}, WRITE)
            for change in [{"amount": "6"}, {"amount": "0"}, {"transaction_id": "none"}, {"amount": "1" * 40_000}]
        ],
    ]
    check_answers(project, DOCUMENT["paths"].keys() - {ORDERS, ORDER}, calls)

    check_keys(project.api("GET", f"/{1:012}")[1], "Payment")
    for under, schema in [("transactions", "Registration"), ("refunds", "Refund")]:
        assert names_offered(project.api("POST", body={"x": 1}, under=under)) == list(SCHEMAS[schema]["properties"])
    assert names_offered(project.api("GET", "?x=1")) == parameter_names(LIST)


def test_every_documented_answer_about_orders_is_given_in_its_documented_shape(project):
    project.dev()
    project.register("generic", "pending", "o")
    project.send("generic", "--id", "paid", "--reference", "o", "--amount", 2)
    until(lambda: len(project.payments()) == 2)
    new = {"reference": "o", "amount": "5", "currency": "GHS"}

    def post(status, key=WRITE, **changes):
        return status, ("post", ORDERS, "", {**new, **changes}, key)

    def get(status, route, path, key=READ):
        return status, ("get", route, path, None, key)

    calls = [
        post(201),
        post(201, reference=77, amount=None, amount_minor=500),
        post(200, metadata={"cart": 1}),
        post(200, amount="6", previous_amount_minor=500),
        post(409),
        post(409, amount="7", previous_amount_minor=500),
        post(409, amount="6", currency="USD"),
        post(409, amount="6", metadata={"cart": 2}),
        post(409, reference="none", previous_amount_minor=400),
        *[post(400, reference="none", amount=amount) for amount in [None, "0", "-1", "0.001", "six"]],
        *[post(400, reference="none", currency=currency) for currency in [None, "XYZ"]],
        *[post(400, reference=reference) for reference in [None, " ", "r" * 256]],
        post(400, reference="none", metadata="m" * 9000),
        post(413, metadata="m" * 40_000),
        post(403, READ),
        post(401, "wrong"),
        *[get(200, ORDERS, query) for query in ["", "?limit=1", "?reference=o&status=underpaid&from=2020-01-01"]],
        *[get(400, ORDERS, query) for query in ["?x=1", "?reference=", "?status=approved", "?cursor=x"]],
        get(401, ORDERS, "", "wrong"),
        get(200, ORDER, "/o"),
        *[get(400, ORDER, path) for path in ["/", "/%20", "/o?x=1"]],
        get(404, ORDER, "/none"),
        get(401, ORDER, "/o", "wrong"),
    ]
    assert check_answers(project, [ORDERS, ORDER], [call for _, call in calls]) == [status for status, _ in calls]

    # The calls that were refused changed nothing.
    other, order = project.api("GET", under="orders")[1]["items"]
    assert (other["reference"], order["amount_minor"], order["metadata"]) == ("77", 600, {"cart": 1})
    check_keys(order, "Order")
    assert [payment["currency"] for payment in sorted(order["payments"], key=lambda p: p["status"])] == ["GHS", None]
    for payment in order["payments"]:
        check_keys(payment, "OrderPayment")
    fields = names_offered(project.api("POST", body={"x": 1}, under="orders"))
    assert sorted(fields) == sorted(SCHEMAS["OrderRegistration"]["properties"])
    assert sorted(names_offered(project.api("GET", "?x=1", under="orders"))) == sorted(parameter_names(ORDERS))


def test_every_documented_order_event_is_sent_signed_and_in_its_documented_shape(project, inbox):
    project.dev()
    assert project.api("POST", body={"reference": "o", "amount": 100, "currency": "GHS"}, under="orders")[0] == 201

    def deliveries():
        """Each of the order's events once, with the headers of one attempt."""
        return {body: headers for headers, body in inbox.deliveries[:] if json.loads(body)["type"].startswith("order.")}

    refunded = ["--outcome", "refunded", "--refund"]
    story = [
        (["pi_1", "--amount", 80], [("underpaid", "underpaid", 8000, 2000, 0)]),
        (["pi_2", "--amount", 30], [("paid", "paid", 11000, 0, 1000), ("overpaid", "paid", 11000, 0, 1000)]),
        (["pi_2", "--amount", 30, *refunded, 10], [("updated", "paid", 10000, 0, 0)]),
        (["pi_1", "--amount", 80, *refunded, 5], [("refunded", "refunded", 9500, 500, 0)]),
    ]
    expected = []
    for options, told in story:
        project.send("stripe", "--reference", "o", "--id", *options)
        expected.extend(told)
        until(lambda: len(deliveries()) >= len(expected))

    events = []
    for body, headers in deliveries().items():
        event = Webhook(SECRETS["SIKA_DESTINATION_SECRET"]).verify(body, headers)
        operation = DOCUMENT["webhooks"][event["type"]]["post"]
        check_body(event, operation["requestBody"])
        for header in map(resolved, operation["parameters"]):
            jsonschema.validate(headers[header["name"]], header["schema"])
        check_keys(event, "OrderEvent")
        check_keys(event["data"], "Order")
        assert headers["webhook-id"] == event["id"]
        events.append(event)
    fields = ["status", "paid_minor", "due_minor", "excess_minor"]
    assert [(e["type"].removeprefix("order."), *(e["data"][name] for name in fields)) for e in events] == expected
    assert [event["sequence"] for event in events] == [1, 2, 3, 4, 5]
    kinds = SCHEMAS["OrderEvent"]["properties"]["type"]["enum"]
    assert {event["type"] for event in events} == set(DOCUMENT["webhooks"]) == set(kinds)
