"""The real ingest binary, between a stand-in for Lambda and an AWS that can fail."""

import base64
import json
import threading
import time

import pytest

from harness.lambda_runtime import Function, http_event
from harness.local_aws import LocalAws
from harness.pipeline import Pipeline, webhook_event
from harness.processes import TARGET, until
from harness.project import SECRETS
from harness.web import Server, rabbit_body, rabbit_headers

SECRET = SECRETS["SIKA_RABBIT_WEBHOOK_SECRET"]


class Flaky:
    """Passes calls on to the local AWS, unless SQS is set to fail or to hang."""

    def __init__(self, aws):
        self.aws, self.sqs, self.ended = aws, "well", threading.Event()

    def answer(self, method, path, headers, body):
        if self.sqs != "well" and "SQS" in headers["X-Amz-Target"]:
            self.ended.wait(0 if self.sqs == "fails" else 600)
            return 500, b"{}"
        return self.aws.relay(headers["X-Amz-Target"], body)


@pytest.fixture
def ingest(project):
    project.dev()
    flaky = Flaky(LocalAws(project))
    with Server(flaky.answer) as server:
        env = {**flaky.aws.function_environment(server.url), "SIKA_INBOX": f"{server.url}/inbox"}
        with Function([TARGET / "debug/sika-ingest"], env, project.folder / "ingest.log") as function:
            function.flaky = flaky
            yield function
        flaky.ended.set()


def status_of(ingest, event):
    """The answer that a provider ends with: it sends again after a 503, which a busy machine rightly causes."""
    return until(lambda: (status := ingest.invoke(event)["statusCode"]) != 503 and status)


@pytest.mark.parametrize("trouble", ["fails", "hangs"])
def test_no_200_until_sqs_has_it(ingest, inbox, trouble):
    body = rabbit_body(1)
    event = http_event("/webhooks/rabbit", body, rabbit_headers(SECRET, body))
    ingest.flaky.sqs = trouble
    answer = ingest.invoke(event)
    assert (answer["statusCode"], json.loads(answer["body"])["error"]) == (503, "not_stored")
    if trouble == "hangs":
        assert "SQS did not answer in time" in ingest.process.output(), "Sika's own deadline ended it"

    ingest.flaky.sqs = "well"
    assert status_of(ingest, event) == 200
    assert [event["type"] for event in until(inbox.events)] == ["payment.approved"]


def test_the_deadline_counts_from_when_the_gateway_got_the_webhook(ingest):
    ingest.flaky.sqs = "hangs"

    def gives_up_early():
        event, began = webhook_event(1), time.monotonic()
        event["requestContext"]["timeEpoch"] = int(time.time() * 1000) - 600
        assert ingest.invoke(event)["statusCode"] == 503
        return time.monotonic() - began < 1.6

    until(gives_up_early)


def test_a_start_outlasts_throttling_by_ssm_and_a_webhook_throttling_by_sqs(project):
    project.dev()
    aws, throttles, sent_at = LocalAws(project), {"AmazonSSM": 4, "AmazonSQS": 0}, []

    def answer(method, path, headers, body):
        service = headers["X-Amz-Target"].split(".")[0]
        if throttles[service]:
            throttles[service] -= 1
            sent_at.append(time.monotonic())
            return 400, b'{"__type":"ThrottlingException"}'
        return aws.relay(headers["X-Amz-Target"], body)

    with Server(answer) as server, Pipeline(project, server.url) as pipeline:
        ingest = pipeline.start("ingest")
        assert status_of(ingest, webhook_event(1)) == 200

        # The waits are random. Those of 50 ms could never add up to this.
        def tries_are_spread():
            throttles["AmazonSQS"], sent_at[:] = 3, []
            assert ingest.invoke(webhook_event(2))["statusCode"] == 503
            return len(sent_at) == 3 and sent_at[2] - sent_at[0] > 0.3

        until(tries_are_spread)


@pytest.mark.parametrize("as_base64", [False, True])
def test_the_raw_bytes_are_what_is_checked_and_queued(ingest, inbox, as_base64):
    pretty = json.dumps(json.loads(rabbit_body(1, reason="Ɛfua à Kumasi 1/2")), indent=2, ensure_ascii=False)
    body = (pretty.replace("1/2", "1\\/2").replace("42.5", "10.50") + "\n").encode()
    headers = rabbit_headers(SECRET, body)
    again = json.dumps(json.loads(body)).encode()
    assert status_of(ingest, http_event("/webhooks/rabbit", again, headers, as_base64=as_base64)) == 401
    assert status_of(ingest, http_event("/webhooks/rabbit", body, headers, as_base64=as_base64)) == 200
    payment = until(inbox.events)[0]["data"]
    assert (payment["amount_minor"], payment["reason"]) == (1050, "Ɛfua à Kumasi 1/2")


def test_a_body_that_is_not_text_reaches_the_dead_letters_whole(ingest):
    body = bytes(range(256)) * 1024
    assert status_of(ingest, http_event("/webhooks/rabbit", body, rabbit_headers(SECRET, body), as_base64=True)) == 200
    letter = until(lambda: ingest.flaky.aws.receive("inbox-dead"))[0]
    assert base64.b64decode(json.loads(letter["Body"])["body_base64"]) == body
