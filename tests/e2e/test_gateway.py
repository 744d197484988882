"""The real api and ingest binaries, given paths as an HTTP API gives them: already decoded."""

import json

from harness.lambda_runtime import http_event
from harness.pipeline import Pipeline
from harness.processes import until
from harness.project import SECRETS

IDS = ["INV", "INV#1042", "INV%231042", "INV/../x", "x", "INV\\1", "INV/1", "INV 1+1 é"]


def test_an_id_in_a_decoded_path_finds_that_payment_and_no_other(project):
    project.dev()
    for transaction_id in IDS:
        project.register("generic", transaction_id, "order")
    project.register("paystack", "INV#1042", "order")
    with Pipeline(project) as pipeline:
        api, key = pipeline.start("api"), {"Authorization": f"Bearer {SECRETS['SIKA_READ_KEYS']}"}

        def get(path, query):
            return json.loads(api.invoke(http_event(path, headers=key, method="GET", query=query))["body"])

        assert [get(f"/v1/transactions/{name}", "source=generic")["transaction_id"] for name in IDS] == IDS
        (item,) = get("/v1/transactions", "transaction_id=INV+1%2B1%20%C3%A9&source=generic")["items"]
        assert item["transaction_id"] == "INV 1+1 é"
        assert get("/v1/transactions", "reference=&status=pending")["message"] == "reference: must not be blank"
        assert get("/v1/transactions", "status=pending&status=failed")["message"] == "status: given twice"


def test_a_token_in_a_decoded_path_is_compared_as_it_is(project):
    token = "to#ken%41\\x"
    project.dev(SIKA_MOMO_WEBHOOK_SECRET=token)
    with Pipeline(project) as pipeline:
        ingest = pipeline.start("ingest")

        def put(rest):
            event = http_event(f"/webhooks/momo/{rest}", b"{}", method="PUT")
            return until(lambda: (status := ingest.invoke(event)["statusCode"]) != 503 and status)

        assert [put("to%23ken%2541%5Cx"), put(f"{token}/id#1")] == [401, 200]
        messages = [json.loads(message["Body"]) for message in pipeline.aws.receive("in")]
        assert {(message["kind"], message.get("path_id")) for message in messages} == {
            ("refusal", None),
            ("webhook", "id#1"),
        }


def test_a_request_that_is_no_valid_url_is_answered(project):
    project.dev()
    project.register("generic", "1", 'say "é" <now>')
    with Pipeline(project) as pipeline:
        api, ingest = pipeline.start("api"), pipeline.start("ingest")
        key = {"Authorization": f"Bearer {SECRETS['SIKA_READ_KEYS']}"}
        found = api.invoke(http_event("/v1/transactions", headers=key, method="GET", query='reference=say+"é" <now>'))
        assert [item["transaction_id"] for item in json.loads(found["body"])["items"]] == ["1"]
        assert found["headers"]["content-type"] == "application/json"

        odd = [
            http_event("/health", method="GET", query='a="'),
            http_event("/health", method="GET", headers={"Host": "a b[", "X-Forwarded-Proto": "1"}),
            {**http_event("/webhooks/rabbit", b"not base64"), "isBase64Encoded": True},
        ]
        assert [ingest.invoke(event)["statusCode"] for event in odd] == [200, 200, 400]
