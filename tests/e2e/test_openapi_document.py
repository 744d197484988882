"""The OpenAPI document is well made, and lacks nothing that the source has."""

import json
import re

import pytest

from harness.openapi import DOCUMENT, PATH, SCHEMAS, run_tool
from harness.processes import ROOT


def variants(file, name):
    """The variants of a Rust enum, as they are written in JSON."""
    body = re.search(rf"(?s) enum {name} \{{(.*?)\n\}}", (ROOT / file).read_text())[1]
    return [re.sub(r"\B([A-Z])", r"_\1", variant).lower() for variant in re.findall(r"(?m)^    ([A-Z]\w*)", body)]


def test_redocly_finds_no_fault(tmp_path):
    done = run_tool(tmp_path, "redocly", "lint", PATH, "--extends", "recommended", "--format", "json")
    assert done.returncode == 0, done.stdout + done.stderr
    warnings = {(found["ruleId"], found["location"][0]["pointer"]) for found in json.loads(done.stdout)["problems"]}
    assert warnings == {
        # It refuses nothing.
        ("operation-4xx-response", "#/paths/~1health/get/responses"),
        # It is for a handler's code. Each webhook names its own type.
        ("no-unused-components", "#/components/schemas/Event"),
    }


def test_it_has_every_path_that_the_source_routes():
    routes = "".join((ROOT / "functions" / file).read_text() for file in ["api/src/route.rs", "ingest/src/lib.rs"])
    below = {
        "/v1/orders/": ["{reference}"]
        + [f"{{reference}}/{action}" for action in variants("functions/api/src/order_actions.rs", "OrderAction")],
        "/v1/attempts/": ["{id}"],
        "/v1/transactions/": ["{transaction_id}"]
        + [
            f"{{transaction_id}}/{action}"
            for action in variants("functions/api/src/payment_actions.rs", "PaymentAction")
        ],
        "/webhooks/": ["{source}", "{source}/{token}", "{source}/{token}/{transaction_id}"],
    }
    routed = {start + rest for start in re.findall(r'"(/\w[\w/]*)"', routes) for rest in below.get(start, [""])}
    assert set(DOCUMENT["paths"]) == routed


def test_it_has_every_type_of_event_that_the_source_has():
    kinds = variants("shared/core/src/ledger/record/event.rs", "EventKind")
    types = {kind.replace("_", ".", 1) if kind.startswith("order_") else f"payment.{kind}" for kind in kinds}
    mapping = SCHEMAS["Event"]["discriminator"]["mapping"]
    assert set(DOCUMENT["webhooks"]) == set(mapping) == types | {"sika.test"}
    assert [choice["$ref"] for choice in SCHEMAS["Event"]["oneOf"]] == list(mapping.values())


@pytest.mark.parametrize(
    ("schema", "file", "enum"),
    [
        ("Mode", "mode.rs", "Mode"),
        ("OrderStatus", "order.rs", "OrderStatus"),
        ("AttemptStatus", "attempt/mod.rs", "AttemptStatus"),
        ("ActionType", "attempt/mod.rs", "ActionKind"),
        ("PaymentStatus", "payment.rs", "Status"),
        ("ReasonCode", "payment.rs", "ReasonCode"),
        ("Dispute", "payment.rs", "Dispute"),
        ("LeftOut", "ledger/order/left_out.rs", "LeftOut"),
        ("ConcernKind", "ledger/record/concerns.rs", "ConcernKind"),
    ],
)
def test_it_has_every_value_that_the_source_has(schema, file, enum):
    assert sorted(SCHEMAS[schema]["enum"]) == sorted(variants(f"shared/core/src/{file}", enum))
