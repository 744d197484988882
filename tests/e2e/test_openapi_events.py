"""The events that `sika dev` sends, against the OpenAPI document."""

import json

import pytest
from standardwebhooks.webhooks import Webhook

from harness.every_event import every_event, older_event_bodies
from harness.openapi import DOCUMENT, SCHEMAS, body_schema, check, check_keys, resolved, tell_simulator
from harness.processes import until
from harness.project import SECRETS


@pytest.mark.parametrize("kind", DOCUMENT["webhooks"])
def test_a_documented_event_is_sent_signed_and_in_its_documented_shape(kind):
    operation = DOCUMENT["webhooks"][kind]["post"]
    deliveries = {body: headers for body, headers in every_event().items() if json.loads(body)["type"] == kind}
    assert deliveries
    assert body_schema(operation["requestBody"]) == {"$ref": SCHEMAS["Event"]["discriminator"]["mapping"][kind]}
    for body, headers in deliveries.items():
        event = Webhook(SECRETS["SIKA_DESTINATION_SECRET"]).verify(body, headers)
        check(event, body_schema(operation["requestBody"]))
        check(event, SCHEMAS["Event"])
        # Only an older event may lack a field.
        check_keys(event["data"], "Order" if kind.startswith("order.") else "Payment")
        for header in map(resolved, operation["parameters"]):
            check(headers[header["name"]], header["schema"])
        assert (headers["webhook-id"], headers["content-type"]) == (event["id"], "application/json")


def test_an_orders_sums_are_as_the_document_describes_them():
    fields = ["status", "paid_minor", "refunded_minor", "due_minor", "excess_minor"]
    told = {}
    for event in map(json.loads, every_event()):
        if event["type"].startswith("order."):
            sums = [event["data"][name] for name in fields]
            told.setdefault(event["data"]["reference"], []).append((event["sequence"], event["type"], *sums))
    assert told == {
        "covered": [
            (1, "order.underpaid", "underpaid", 8000, 0, 2000, 0),
            (2, "order.paid", "paid", 11000, 0, 0, 1000),
            (3, "order.overpaid", "paid", 11000, 0, 0, 1000),
            (4, "order.updated", "paid", 10000, 1000, 0, 0),
            (5, "order.refunded", "refunded", 9500, 1500, 0, 0),
        ],
        "cancelled": [
            (1, "order.cancelled", "cancelled", 0, 0, 0, 0),
            (2, "order.paid_late", "cancelled", 10000, 0, 0, 0),
        ],
        "expired": [(1, "order.expired", "expired", 0, 0, 0, 0)],
    }


def test_the_events_of_a_payment_that_sika_started_name_its_attempt(project, inbox):
    project.set_source("momo", 'environment = "mtnghana"')
    project.simulate()
    project.dev()
    tell_simulator(project, "momo", payer="pays")
    assert project.api("POST", body={"reference": "o", "amount": 5, "currency": "GHS"}, under="orders")[0] == 201
    attempt = json.loads(project.sika("pay", "o", "--source", "momo", "--phone", "0240000001", "--json"))
    check_keys(attempt, "Attempt")
    until(lambda: {event["type"] for event in inbox.events()} == {"payment.approved", "order.paid"})
    for event in inbox.events():
        check(event, SCHEMAS["Event"])
    assert {e["data"]["attempt_id"] for e in inbox.events() if e["type"] == "payment.approved"} == {attempt["id"]}


def test_the_events_that_earlier_versions_stored_fit_the_document():
    events = [json.loads(body) for body in older_event_bodies()]
    for event in events:
        check(event, SCHEMAS["Event"])
    assert {"order.paid", "payment.approved"} <= {e["type"] for e in events if "typed_reference" not in e["data"]}
    assert any(event["type"].startswith("payment.") and "attempt_id" not in event["data"] for event in events)
    assert any("payments" in event["data"] and "expires_at" not in event["data"] for event in events)
