"""What the real processor and dispatcher do with a message that fails."""

import json
import time

import pytest

from harness.lambda_runtime import sqs_event
from harness.pipeline import Pipeline, webhook_event
from harness.processes import until
from harness.web import Server

TICK = '{"format":1,"kind":"tick"}'
LOOKUP = '{"format":1,"kind":"lookup","source":"rabbit","transaction_id":"1","due":"2026-01-01"}'
DELIVER = LOOKUP.replace("lookup", "deliver")


class Outage:
    """Passes calls on to the local AWS, but for those to the table while it is down, and notes each back-off."""

    def __init__(self):
        self.aws, self.is_on, self.waits, self.table_calls = None, True, [], 0

    def answer(self, method, path, headers, body):
        target = headers["X-Amz-Target"]
        self.table_calls += "DynamoDB" in target
        if "DynamoDB" in target and self.is_on:
            return 400, b'{"__type":"ResourceNotFoundException"}'
        if target.endswith("ChangeMessageVisibility"):
            self.waits.append(json.loads(body)["VisibilityTimeout"])
            return 200, b"{}"
        return self.aws.relay(target, body)


@pytest.fixture
def pipeline(project):
    project.dev()
    outage = Outage()
    with Server(outage.answer) as server, Pipeline(project, server.url) as pipeline:
        outage.aws, pipeline.outage = pipeline.aws, outage
        yield pipeline


def is_kept(function, body, receives=1, age=0):
    attributes = {"ApproximateReceiveCount": str(receives), "SentTimestamp": str(int((time.time() - age) * 1000))}
    message = {"MessageId": "1", "ReceiptHandle": "1", "Body": body, "Attributes": attributes}
    return bool(function.invoke(sqs_event([message]))["batchItemFailures"])


def queued_webhook(pipeline):
    ingest = pipeline.start("ingest")
    until(lambda: ingest.invoke(webhook_event(1))["statusCode"] == 200)
    return pipeline.aws.receive("in")[0]["Body"]


def test_in_an_outage_ticks_and_hints_are_given_up_and_a_webhook_never_is(pipeline):
    webhook, processor, dispatcher = queued_webhook(pipeline), pipeline.start("processor"), pipeline.start("dispatcher")
    assert not is_kept(processor, TICK)
    for function, hint in [(processor, LOOKUP), (dispatcher, DELIVER)]:
        assert [is_kept(function, hint, receives) for receives in (1, 2, 3)] == [True, True, False]
    assert all(is_kept(processor, webhook, receives) for receives in (1, 10, 999))
    until(lambda: 600 in pipeline.outage.waits)
    assert max(pipeline.outage.waits) == 600
    assert pipeline.aws.depth("inbox-dead") == 0


def test_a_webhook_that_has_waited_15_minutes_raises_the_alarm_whether_or_not_it_then_works(pipeline):
    webhook, processor = queued_webhook(pipeline), pipeline.start("processor")

    def alarms():
        return processor.process.output().count('"WebhooksFailing":1')

    assert (is_kept(processor, webhook, 8, age=600), is_kept(processor, LOOKUP, age=1000), alarms()) == (True, True, 0)
    assert (is_kept(processor, webhook, 9, age=1000), alarms()) == (True, 1)
    pipeline.outage.is_on = False
    assert (is_kept(processor, webhook, 10, age=1600), alarms()) == (False, 2)


def test_the_ticks_that_an_outage_left_on_the_queue_are_not_run(pipeline):
    processor = pipeline.start("processor")
    assert (is_kept(processor, TICK, receives=2), pipeline.outage.table_calls) == (False, 0)


def test_a_message_that_cannot_work_is_a_dead_letter_after_ten_tries(project, pipeline):
    pipeline.outage.is_on = False
    of_no_source = queued_webhook(pipeline).replace('"rabbit"', '"gone"')
    processor = pipeline.start("processor")
    for body in [of_no_source, "not one of Sika's"]:
        assert is_kept(processor, body, receives=9)
        until(lambda body=body: not is_kept(processor, body, receives=10))
    letters = project.sika("redrive", "--dry-run")
    assert "webhook to gone: the settings have no source named gone" in letters
    assert "message: not a Sika queue message" in letters
