"""Calls that Schemathesis makes up from the OpenAPI document, valid and not, against `sika dev`.

FUZZ_SEED and FUZZ_EXAMPLES choose other calls, or more of them.
"""

import json
import os
import re
from collections import Counter
from urllib.parse import urlsplit

from harness.openapi import CLIENTS, OPERATIONS, PATH, output_of, tell_simulator
from harness.processes import until
from harness.project import SECRETS

KEY = SECRETS["SIKA_OPERATOR_KEYS"]
CHECKS = [
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_headers_conformance",
    "response_schema_conformance",
]


def make_records(project):
    """Those that tests/clients/schemathesis.toml names."""

    def post(under, path="", **body):
        status, answer = project.api("POST", path, body or None, KEY, under)
        assert status < 300, answer

    for reference in ["unpaid", "underpaid", "paid", "cancelled", "order-77", "order-78", "order-79"]:
        post("orders", reference=reference, amount=100, currency="GHS")
    post("orders", "/cancelled/cancel")
    for name, reference, amount in [("cash-1", "paid", 100), ("cash-2", "underpaid", 40), ("cash-3", None, 70)]:
        post("transactions", f"/{name}/record", source="by-hand", amount=amount, currency="GHS", reference=reference)
    post("refunds", source="by-hand", transaction_id="cash-3", refund_id="return-1", amount=1)
    post("transactions", "/shared/record", source="by-hand", amount=100, currency="GHS")
    project.register("generic", "shared", "unpaid")
    project.send("generic", "--id", "sale", "--currency", "GHS")
    until(lambda: len(project.payments()) == 6)
    # An attempt's id comes from its key.
    attempt = project.sika("pay", "unpaid", "--source", "momo", "--phone", "0240000001", "--key", "first-try", "--json")
    assert json.loads(attempt)["id"] in (CLIENTS / "schemathesis.toml").read_text()


def statuses(entries, operation):
    """How often `operation` got each status."""
    path = re.compile(re.sub(r"{\w+}", "[^/]+", operation["path"]))
    return Counter(
        entry["response"]["status"]
        for entry in entries
        if entry["request"]["method"] == operation["method"] and path.fullmatch(urlsplit(entry["request"]["url"]).path)
    )


def test_made_up_calls_get_no_server_error_and_no_answer_outside_the_document(project, inbox):
    sources = {"generic": "generic", "momo": "mtn-momo", "rabbit": "webrabbit"}
    checkout = '[checkout]\ndefault_email = "payer@shop.example"\n'
    project.configure(sources=sources, extra=checkout, SIKA_RABBIT_API_KEY="wr_test_key")
    project.set_source("momo", 'environment = "mtnghana"')
    project.simulate()
    tell_simulator(project, "momo", payer="declines")
    project.dev()
    make_records(project)
    options = {
        "--url": project.url,
        "--header": f"Authorization: Bearer {KEY}",
        "--checks": ",".join(CHECKS),
        "--phases": "examples,coverage,fuzzing",
        "--seed": os.environ.get("FUZZ_SEED", "1"),
        "--max-examples": os.environ.get("FUZZ_EXAMPLES", "50"),
        "--generation-database": "none",
        "--suppress-health-check": "too_slow",
        "--max-redirects": 0,
        "--report-har-path": "calls.har",
    }
    command = ["schemathesis", "--config-file", CLIENTS / "schemathesis.toml", "run", PATH]
    output_of(project.folder, *command, *[part for option in options.items() for part in option])

    entries = json.loads((project.folder / "calls.har").read_text())["log"]["entries"]
    for name, operation in OPERATIONS.items():
        given = statuses(entries, operation)
        # No made-up webhook is authentic.
        assert given[401] if operation["tags"] == ["Providers"] else given[200] + given[201], (name, given)
