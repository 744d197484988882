"""One run of `sika dev` that sends every type of event, for all the tests that read them."""

import json
import re
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from harness import stored
from harness.items import record_text, with_record
from harness.local_aws import LocalAws
from harness.processes import until
from harness.project import SECRETS, Project
from harness.web import Server


def time_in(**span):
    return f"{datetime.now(UTC) + timedelta(**span):%Y-%m-%dT%H:%M:%S}Z"


def make_older(project, source, transaction_id, age):
    """Moves every time in a stored payment back by `age`."""
    aws, key = LocalAws(project), {"source": {"S": source}, "transactionId": {"S": transaction_id}}
    item = aws.call("dynamodb", "GetItem", TableName="payments", Key=key)["Item"]
    text = re.sub(
        r"\d{4}-\d\d-\d\dT[\d:]{8}", lambda at: (datetime.fromisoformat(at[0]) - age).isoformat(), record_text(item)
    )
    for name in ("createdAt", "lookupDueAt"):
        item[name] = {"N": str(int(item[name]["N"]) - age // timedelta(milliseconds=1))}
    aws.call("dynamodb", "PutItem", TableName="payments", Item=with_record(item, text))


class Story:
    """Takes steps, and after each waits for the events that it should send."""

    def __init__(self, project):
        self.project, self.deliveries, self.expected = project, {}, []

    def answer(self, method, path, headers, body):
        if method == "POST":
            self.deliveries.setdefault(body.decode(), dict(headers))
        return 200, b""

    def expect(self, *types):
        def sent():
            return sorted(json.loads(body)["type"] for body in list(self.deliveries))

        self.expected = sorted([*self.expected, *types])
        until(lambda: sent() == self.expected, what=lambda: f"sent {sent()}, and not {self.expected}")

    def post(self, under, path="", **body):
        status, answer = self.project.api("POST", path, body or None, SECRETS["SIKA_OPERATOR_KEYS"], under)
        assert status < 300, answer

    def order(self, reference, **more):
        self.post("orders", reference=reference, amount=100, currency="GHS", **more)

    def pay_and_refund_an_order(self):
        words = {"description": "Two hats", "return_url": "https://shop.example/thanks", "metadata": {"cart": [1]}}
        self.order("covered", instalments=True, payments_since=time_in(days=-7), **words)
        refunded = ["--outcome", "refunded", "--refund"]
        for options, types in [
            (["pi_1", "--amount", 80], ["payment.approved", "order.underpaid"]),
            (["pi_2", "--amount", 30], ["payment.approved", "order.paid", "order.overpaid"]),
            (["pi_2", "--amount", 30, *refunded, 10], ["payment.refunded", "order.updated"]),
            (["pi_1", "--amount", 80, *refunded, 5], ["payment.refunded", "order.refunded"]),
        ]:
            self.project.send("stripe", "--reference", "covered", "--id", *options)
            self.expect(*types)

    def close_orders(self):
        self.order("expired", expires_at=time_in(seconds=5))
        self.order("cancelled")
        self.post("orders", "/cancelled/cancel")
        self.expect("order.cancelled", "order.expired")
        self.post("transactions", "/euros/record", source="by-hand", amount=9, currency="EUR", reference="cancelled")
        self.post("transactions", "/cash/record", source="by-hand", amount=100, currency="GHS", reference="cancelled")
        self.expect("payment.approved", "payment.approved", "order.paid_late")

    def end_payments_in_other_ways(self):
        self.post("transactions", "/euros/void")
        self.expect("payment.corrected")
        self.project.send("generic", "--outcome", "failed")
        self.expect("payment.failed")
        self.project.register("generic", "short", "no-order", amount=200, currency="GHS", metadata="a note")
        self.project.send("generic", "--id", "short", "--currency", "GHS")
        self.expect("payment.mismatched")
        self.project.send("generic", "--id", "short", "--currency", "GHS", "--outcome", "reversed")
        self.expect("payment.reversed")
        for outcome, kind in [("approved", "approved"), ("disputed", "disputed"), ("dispute-won", "updated")]:
            self.project.send("stripe", "--id", "pi_3", "--outcome", outcome)
            self.expect(f"payment.{kind}")
        self.project.register("generic", "silent", "no-order")
        make_older(self.project, "generic", "silent", timedelta(hours=73))
        self.expect("payment.unresolved")


@cache
def every_event():
    """The body of each event, in the order in which they came, with the headers of its first attempt."""
    with TemporaryDirectory() as folder, Project(Path(folder)) as project:
        story = Story(project)
        project.enter_context(Server(story.answer, project.shop_port))
        project.configure(sources={"stripe": "stripe", "generic": "generic"})
        project.dev("--tick-seconds", 1)
        project.sika("doctor", status=None)
        story.expect("sika.test")
        story.pay_and_refund_an_order()
        story.close_orders()
        story.end_payments_in_other_ways()
        return story.deliveries


def older_event_bodies():
    """The events that earlier versions stored. This one still sends them as they are."""
    files = sorted(stored.FIXTURES.glob("*/dev/*events.jsonl"))
    return [body for file in files for body in file.read_text().splitlines()]
