"""A provider's list whose usual page is larger than Sika takes."""

import json
from datetime import UTC, datetime
from urllib.parse import parse_qs, urlsplit

from harness.web import Server


def test_a_paid_row_on_a_page_of_over_4_mib_is_found_and_doctor_has_no_complaint(project, inbox):
    now = datetime.now(UTC)
    common = {"amount": 5000, "currency": "GHS", "created_at": now.isoformat(), "metadata": "x" * 50_000}
    rows = [{"id": n, "reference": f"cart-{n}", "status": "abandoned", **common} for n in range(90)]
    rows[-1] |= {"status": "success", "paid_at": now.isoformat()}

    def paystack(_method, target, *_):
        url = urlsplit(target)
        query = {name: values[0] for name, values in parse_qs(url.query).items()}
        if url.path.endswith("/transaction"):
            start = int(query.get("next", 0))
            end = start + int(query["perPage"])
            body = {"data": rows[start:end], "meta": {"next": str(end) if end < len(rows) else None}}
        elif "/verify/" in url.path:
            found = [row for row in rows if url.path.endswith("/" + row["reference"])]
            body = {"data": found[0]} if found else {"code": "transaction_not_found"}
        else:
            body = {"data": []}
        return 200, json.dumps(body).encode()

    project.configure(sources={"paystack": "paystack"}, SIKA_PAYSTACK_API_KEY="sk_test_paystack-key-for-tests")
    with Server(paystack, project.provider_port):
        project.dev()
        assert "cannot be read" not in project.sika("doctor")
        project.run("reconcile", "--date", now.date(), "--apply", *project.target, status=None)
        paid = [payment["transaction_id"] for payment in project.payments() if payment["status"] == "approved"]
    assert paid == ["cart-89"]
