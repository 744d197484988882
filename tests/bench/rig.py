"""Runs the real binaries one invocation at a time, and gives what each used."""

import json
import time
from collections import Counter
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from itertools import cycle

from cfnlint.decode import cfn_yaml

from bench.meter import Meter
from harness.lambda_runtime import http_event, sqs_event
from harness.local_aws import LocalAws
from harness.pipeline import Pipeline
from harness.processes import FUNCTIONS, ROOT
from harness.web import Server

# What cannot be counted here is assumed.
AWS_CALL_SECONDS, PROVIDER_SECONDS, SHOP_SECONDS = 0.010, 0.3, 0.2
LAMBDA_LOG_BYTES, GATEWAY_LOG_BYTES = 300, 111
RESOURCES = cfn_yaml.load(ROOT / "infra/template.yaml")["Resources"]


class Rig:
    """Two processors take turns, so neither can count on what it remembers."""

    def __init__(self, meter, pipeline, names):
        self.meter, self.pipeline, self.functions = meter, pipeline, {}
        for name in names:
            processes = [pipeline.start(name) for _ in range(2 if name == "processor" else 1)]
            for function in processes:
                function.invoke(sqs_event([]) if name in ("processor", "dispatcher") else http_event("/health"))
            self.functions[name] = cycle(processes)
        meter.take()

    def invoke(self, name, event, waits=0):
        function = next(self.functions[name])
        cpu, logged = function.cpu_seconds(), len(function.process.output())
        answer = self.last_answer = function.invoke(event)
        assert answer.get("statusCode", 200) in (*range(200, 300), 303), answer
        assert not answer.get("batchItemFailures"), answer
        used, is_request = self.meter.take(), "rawPath" in event
        megabytes = RESOURCES[f"{name.title()}Function"]["Properties"].get("MemorySize", 128)
        # A whole processor comes with 1,769 MB.
        seconds = (function.cpu_seconds() - cpu) * 1769 / megabytes + waits
        seconds += (used["sqs calls"] + used["dynamodb calls"]) * AWS_CALL_SECONDS
        # Each message is also received and deleted, at worst on its own.
        used["sqs requests"] = used["sqs calls"] + 2 * used["messages"]
        used["log bytes"] = len(function.process.output()) - logged + LAMBDA_LOG_BYTES + is_request * GATEWAY_LOG_BYTES
        used.update({"invocations": 1, "gb seconds": seconds * megabytes / 1024, "gateway requests": is_request})
        return used

    def consume(self, queue, name, waits=0):
        """Leaves out the processor's hints, whose work is asked for by name."""
        received = self.pipeline.aws.receive(queue, 100)
        messages = [m for m in received if json.loads(m["Body"])["kind"] not in ("lookup", "count_order")]
        self.pipeline.aws.delete(queue, messages)
        return self.invoke(name, sqs_event(messages), waits)

    def work(self, task, waits=0):
        body = json.dumps({"format": 2, **task})
        return self.invoke("processor", sqs_event([{"MessageId": "1", "ReceiptHandle": "1", "Body": body}]), waits)

    def ask(self, task):
        """The same, for work that calls a provider."""
        time.sleep(2)  # For the call budget. Real polls are further apart still.
        return self.work(task, PROVIDER_SECONDS)

    def item(self, key, source):
        return self.meter.item({"transactionId": {"S": key}, "source": {"S": source}})

    def hint_when_due(self, key, source):
        """The tick's hint. One that names the stored due time is acted on at once, so that need not be waited for."""
        return {"kind": "lookup", "source": source, "transaction_id": key, "due": due_time(self.item(key, source))}

    def look_up_all(self, key, source, last):
        """Every lookup that is left, after work that used `last`. Gives what they used, and their number."""
        used, count = Counter(), 0
        while "lookupDueAt" in self.item(key, source):
            if last["messages"]:
                last = self.ask(self.meter.last_message)
            else:
                last = self.ask(self.hint_when_due(key, source)) + Counter({"sqs requests": 3})
            used, count = used + last, count + 1
        return used, count


def due_time(item):
    return (datetime.fromtimestamp(0, UTC) + timedelta(milliseconds=int(item["lookupDueAt"]["N"]))).isoformat()


@contextmanager
def rig(project, names=FUNCTIONS):
    project.dev()
    meter = Meter(LocalAws(project))
    with (
        Server(meter.answer) as proxy,
        Server(lambda *_: (200, b""), project.shop_port),
        Pipeline(project, proxy.url) as pipeline,
    ):
        yield Rig(meter, pipeline, names)
