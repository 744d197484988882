"""Calls counted on the real binaries, and the monthly bill that follows from them."""

import json
import time
from collections import Counter
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

from cfnlint.decode import cfn_yaml

from bench.meter import Meter
from harness.lambda_runtime import http_event, sqs_event
from harness.local_aws import LocalAws
from harness.pipeline import Pipeline, api_event, signed_event, webhook_event
from harness.processes import FUNCTIONS, ROOT
from harness.web import Server, generic_body

# US dollars in us-east-1, with no free tier.
PRICES = {
    "write units": 0.625e-6,
    "read units": 0.125e-6,
    "sqs requests": 0.40e-6,
    "invocations": 0.20e-6,
    "gb seconds": 0.0000166667,
    "gateway requests": 1.00e-6,
    "log bytes": (0.50 + 0.03) / 2**30,
    "table bytes": (0.25 + 0.20) / 2**30,
    "index bytes": 0.25 / 2**30,
    "decrypts": 0.03e-4,
    "alarms": 0.10,
    "metrics": 0.30,
}
GROUPS = {
    "DynamoDB requests": ["write units", "read units"],
    "DynamoDB storage and backup": ["table bytes", "index bytes"],
    "SQS": ["sqs requests"],
    "Lambda": ["invocations", "gb seconds"],
    "HTTP API": ["gateway requests"],
    "Logs": ["log bytes"],
    "KMS": ["decrypts"],
    "Alarms and metrics": ["alarms", "metrics"],
}
# What cannot be counted here is assumed.
AWS_CALL_SECONDS, PROVIDER_SECONDS, SHOP_SECONDS = 0.010, 0.3, 0.2
LAMBDA_LOG_BYTES, IDLE_POLLERS, POLLS, RECHECKS, SWEEPS_THAT_SEE_IT = 300, 5, 7, 3, 6
COLD_STARTS_A_DAY = 1000
VOLUMES = (40, 2000, 200_000)
COUNTED = ["invocations", "sqs requests", "write units", "read units"]
MINUTES = 30 * 24 * 60
RESOURCES = cfn_yaml.load(ROOT / "infra/template.yaml")["Resources"]


class Rig:
    """Runs one invocation at a time and gives what it used."""

    def __init__(self, project, meter, pipeline):
        self.project, self.meter, self.pipeline = project, meter, pipeline
        self.functions = {name: pipeline.start(name) for name in FUNCTIONS}
        for name, function in self.functions.items():
            function.invoke(http_event("/health") if name in ("ingest", "api") else sqs_event([]))
        meter.take()

    def invoke(self, name, event, waits=0):
        function = self.functions[name]
        cpu, logged = function.cpu_seconds(), len(function.process.output())
        answer = function.invoke(event)
        assert answer.get("statusCode", 200) < 300, answer
        assert not answer.get("batchItemFailures"), answer
        used = self.meter.take()
        megabytes = RESOURCES[f"{name.title()}Function"]["Properties"].get("MemorySize", 128)
        # A whole processor comes with 1,769 MB.
        seconds = (function.cpu_seconds() - cpu) * 1769 / megabytes + waits
        seconds += (used["sqs calls"] + used["dynamodb calls"]) * AWS_CALL_SECONDS
        # Each message is also received and deleted, at worst on its own.
        used["sqs requests"] = used["sqs calls"] + 2 * used["messages"]
        used["log bytes"] = len(function.process.output()) - logged + LAMBDA_LOG_BYTES
        used.update(
            {"invocations": 1, "gb seconds": seconds * megabytes / 1024, "gateway requests": "rawPath" in event}
        )
        return used

    def consume(self, queue, name, waits=0):
        """Leaves out the processor's hints, whose work is asked for by name."""
        received = self.pipeline.aws.receive(queue, 100)
        messages = [m for m in received if json.loads(m["Body"])["kind"] not in ("lookup", "count_order")]
        self.pipeline.aws.delete(queue, messages)
        return self.invoke(name, sqs_event(messages), waits)

    def task(self, **task):
        time.sleep(1)  # For the call budget.
        message = {"MessageId": "1", "ReceiptHandle": "1", "Body": json.dumps({"format": 1, **task})}
        return self.invoke("processor", sqs_event([message]), PROVIDER_SECONDS)

    def item(self, key=f"{1:012}", source="rabbit"):
        return self.meter.item({"transactionId": {"S": key}, "source": {"S": source}})

    def look_up(self):
        """A hint that names the stored due time is acted on at once, so the schedule need not be waited for."""
        return self.task(kind="lookup", source="rabbit", transaction_id=f"{1:012}", due=due_time(self.item()))

    def work_now(self, kind, due, **key):
        """The same, for work that calls no provider."""
        body = json.dumps({"format": 2, "kind": kind, "due": due, **key})
        return self.invoke("processor", sqs_event([{"MessageId": "1", "ReceiptHandle": "1", "Body": body}]))


def due_time(item):
    return (datetime.fromtimestamp(0, UTC) + timedelta(milliseconds=int(item["lookupDueAt"]["N"]))).isoformat()


@contextmanager
def rig(project):
    project.dev()
    meter = Meter(LocalAws(project))
    with (
        Server(meter.answer) as proxy,
        Server(lambda *_: (200, b""), project.shop_port),
        Pipeline(project, proxy.url) as pipeline,
    ):
        yield Rig(project, meter, pipeline)


def deliver_and_replay(bench, event):
    """What one webhook uses to be acknowledged, to be recorded and delivered, and to be recorded again."""
    acknowledgement = bench.invoke("ingest", event)
    first = bench.consume("in", "processor") + bench.consume("out", "dispatcher")
    bench.invoke("ingest", event)
    return acknowledgement, first, bench.consume("in", "processor")


def calls(project):
    """For a shop that registers no orders."""
    with rig(project) as bench:
        _, plain, _ = deliver_and_replay(bench, webhook_event(1))
        sale = signed_event("generic", generic_body("sale-1", "order-1", 4250))
        acknowledgement, first, replay = deliver_and_replay(bench, sale)
    for figure, count, most in [
        ("AWS calls per acknowledgement", sum(acknowledgement[f"{s} calls"] for s in ("sqs", "ssm", "dynamodb")), 1),
        ("DynamoDB calls per replay, besides the log's", replay["dynamodb calls"] - replay["log writes"], 1),
        ("Writes to the webhook log for each webhook", first["log writes"], 1),
        ("Writes for a payment delivered at once", first["writes"], 3),
        ("Reads for a payment delivered at once", plain["reads"], 1),
        ("Reads for one with a reference, whose order is looked for", first["reads"], 2),
    ]:
        yield figure, count, f"at most {most}", 0 < count <= most


def order(project):
    """What an order adds to its one payment, which comes after the order's fourth recount."""

    def pay(reference):
        used = bench.invoke("ingest", signed_event("generic", generic_body(reference, reference, 4250)))
        return used + bench.consume("in", "processor") + bench.consume("out", "dispatcher", SHOP_SECONDS)

    def recount(count):
        due_times = (due_time(bench.item("#order/with", "#")) for _ in range(count))
        return sum((bench.work_now("count_order", due, reference="with") for due in due_times), Counter())

    with rig(project) as bench:
        alone = pay("none")
        terms = {"reference": "with", "amount_minor": 4250, "currency": "GHS"}
        used = bench.invoke("api", api_event("/v1/orders", terms)) + recount(4) + pay("with")
        used += bench.work_now(
            "lookup", due_time(bench.item("with", "generic")), source="generic", transaction_id="with"
        )
        used += bench.consume("out", "dispatcher", SHOP_SECONDS) + recount(2)
        assert "delivery" not in bench.item("#order/with", "#"), "order.paid was delivered"
    used -= alone
    monthly = sum(count * PRICES.get(name, 0) for name, count in used.items()) * 30
    print("        One order:", *(f"{used[name]:.0f} {name}," for name in COUNTED), "without its storage")
    print("        USD a month:", *(f"{monthly * daily:.2f} at {daily:,} a day;" for daily in VOLUMES))
    return []


def times(counts, factor):
    return Counter({name: count * factor for name, count in counts.items()})


def measure(project):
    """What one quiet tick uses, and one registered Web Rabbit payment from its first poll to its last recheck."""
    project.configure(sources={"rabbit": "webrabbit"}, SIKA_RABBIT_API_KEY="wr_test_key")
    project.simulate()
    with rig(project) as bench:
        bench.task(kind="tick")
        tick = bench.task(kind="tick") + Counter({"sqs requests": 3, "write units": 0.1})

        def play(outcome):
            project.sika(
                "send",
                "rabbit",
                "--simulated",
                "--id",
                f"{1:012}",
                "--amount",
                "42.5",
                "--outcome",
                outcome,
                "--copies",
                0,
            )

        play("pending")
        body = {
            "source": "rabbit",
            "transaction_id": f"{1:012}",
            "reference": "order-1042",
            "amount": "42.5",
            "currency": "GHS",
        }
        payment = bench.invoke("api", api_event("/v1/transactions", body))
        for _ in range(POLLS):
            payment += bench.look_up()
        play("approved")
        payment += bench.invoke("ingest", webhook_event(1, settled_at=datetime.now(UTC).isoformat()))
        payment += bench.consume("in", "processor") + bench.consume("out", "dispatcher", SHOP_SECONDS)
        for _ in range(RECHECKS):
            payment += bench.look_up()
        assert "lookupDueAt" not in bench.item(), "that was the last recheck"
        # The tick's hint for each recheck, the poll hint that the webhook made stale, and the sweeps' reads.
        payment += Counter({"sqs requests": 3 * RECHECKS, "invocations": 1, "read units": 1 + SWEEPS_THAT_SEE_IT})
        return tick, payment, bench.meter.stored_bytes(bench.item())


def monthly_bill(project):
    tick, payment, (table_bytes, index_bytes) = measure(project)
    print(
        "        One payment:",
        *(f"{payment[name]:.0f} {name}," for name in COUNTED),
        table_bytes + index_bytes,
        "bytes",
    )
    bills = {}
    for daily in VOLUMES:
        used = times(tick, MINUTES) + times(payment, daily * 30)
        used["sqs requests"] += 2 * IDLE_POLLERS * MINUTES * 3
        used["table bytes"], used["index bytes"] = table_bytes * daily * 400, index_bytes * daily * 400
        used["table bytes"] += payment["logged bytes"] * daily * 30
        # Settings are decrypted at each cold start. The tick keeps one processor warm.
        used["decrypts"] = min(daily * 3, COLD_STARTS_A_DAY) * 30
        used["alarms"] = sum(resource["Type"] == "AWS::CloudWatch::Alarm" for resource in RESOURCES.values())
        used["metrics"] = 1
        bills[daily] = {group: sum(used[name] * PRICES[name] for name in names) for group, names in GROUPS.items()}
        bills[daily]["Total"] = sum(bills[daily].values())
    print(f"        {'USD a month, at so many a day':30}" + "".join(f"{daily:>10,}" for daily in bills))
    for group in bills[40]:
        print(f"        {group:30}" + "".join(f"{bill[group]:10.2f}" for bill in bills.values()))
    yield "Monthly bill at 40 payments a day", f"{bills[40]['Total']:.2f} USD", "at most 2 USD", bills[40]["Total"] <= 2
