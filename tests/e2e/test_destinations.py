"""The destinations other than a plain URL, under `sika dev`."""

import json

import pytest

from harness.pipeline import Pipeline
from harness.processes import until
from harness.web import Server

QUEUE = 'sqs_queue = "arn:aws:sqs:eu-west-1:123456789012:payments.fifo"'
BUS = 'event_bus = "arn:aws:events:eu-west-1:123456789012:event-bus/shop"'


@pytest.mark.parametrize("setting", [QUEUE, BUS])
def test_sika_dev_prints_the_events_for_a_queue_or_a_bus(project, setting):
    project.configure(SIKA_DESTINATION_SECRET="")
    config = project.folder / "sika.toml"
    config.write_text(config.read_text().replace(f'url = "http://127.0.0.1:{project.shop_port}/hooks"', setting))
    dev, arn = project.dev(), setting.split('"')[1]

    def printed():
        return [json.loads(line)["type"] for line in dev.output().splitlines() if line.startswith('{"id"')]

    assert "Events are printed here, and not sent to the " in dev.output()
    project.post_rabbit(1)
    until(lambda: "delivered" in project.sika("list"))
    assert printed() == ["payment.approved"]
    assert f"{arn}, which is not checked" in project.sika("doctor", status=None)

    # `sika dev --watch` runs the dispatcher's own binary in the same way.
    with Pipeline(project) as pipeline:
        tested = pipeline.start("dispatcher").invoke({"test_event": True})
    assert (tested["destination"].endswith(arn), tested["failure"]) == (True, None)
    assert printed() == ["payment.approved", "sika.test"]


def test_a_shop_behind_basic_authentication_gets_the_login_and_its_echo_is_not_kept(project):
    def shop(method, path, headers, body):
        if headers["Authorization"] == "Basic c2hvcDpwQHNzOncwcmQ=" and headers["Webhook-Signature"]:
            return 200, b""
        return 401, f"no entry for {headers['Authorization']}".encode()

    with Server(shop, project.shop_port):
        assert "set SIKA_DESTINATION_AUTH" in project.sika("doctor", status=1)
        dev = project.dev(SIKA_DESTINATION_AUTH="shop:wrong1")
        project.post_rabbit(1)
        until(lambda: "failing" in project.sika("list"))
        assert "HTTP 401 no entry for Basic ***" in project.sika("show", f"{1:012}")
        dev.kill()

        project.configure(SIKA_DESTINATION_AUTH="shop:p@ss:w0rd")
        project.dev()
        until(lambda: "delivered" in project.sika("list"))
        assert "accepts a signed sika.test event" in project.sika("doctor", status=None)
