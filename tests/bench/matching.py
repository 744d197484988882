"""What it takes to match a typed reference, among few orders and among many."""

import hashlib
import json
import time
from collections import Counter
from statistics import median

from bench.rig import rig
from harness.items import record_text, unpacked, with_record
from harness.pipeline import api_event, signed_event
from harness.web import generic_body

MODEL = 999_999_999
SAMPLES = 30
# The payment, its order, and the payment again once it owes nothing. Matching must add none to these.
EXACT_WRITES = 3


def partition_hash(number):
    return hashlib.sha256(f"inv{number}".encode()).hexdigest()[:32]


def add_orders(bench, model, numbers):
    """Copies of the item `model`, under the references INV-number."""
    text = json.dumps({name: value for name, value in unpacked(model).items() if not name.startswith("lookup")})
    assert partition_hash(MODEL) in text
    for start in range(0, len(numbers), 25):
        copies = (
            json.loads(text.replace(str(MODEL), str(number)).replace(partition_hash(MODEL), partition_hash(number)))
            for number in numbers[start : start + 25]
        )
        puts = [{"PutRequest": {"Item": with_record(item, record_text(item))}} for item in copies]
        bench.meter.aws.call("dynamodb", "BatchWriteItem", RequestItems={"payments": puts})


def pay(bench, number, typed):
    """What the processor uses from the webhook until the order is paid, and how many seconds that takes."""
    key = f"pay-{number}"
    bench.invoke("ingest", signed_event("generic", generic_body(key, typed, 4250)))
    began = time.perf_counter()
    used = bench.consume("in", "processor")
    while bench.item(f"#order/INV-{number}", "#")["status"]["S"] != "paid":
        used += bench.work(bench.hint_when_due(key, "generic"))
    return used, time.perf_counter() - began


def sample(bench, size):
    """The most that one of the payments uses, and their median time. Their orders are spread over the ledger."""
    paid = [pay(bench, number, f"inv {number}") for number in range(size - 1, 0, -(size // SAMPLES))]
    most = Counter({name: max(used[name] for used, _ in paid) for name in ("reads", "writes", "write units")})
    return most, median(seconds for _, seconds in paid)


def typed(project):
    project.set_source("generic", 'typed_references = true\nreference_prefix = "INV"')
    with rig(project) as bench:
        terms = {"reference": f"INV-{MODEL}", "amount_minor": 4250, "currency": "GHS"}
        bench.invoke("api", api_event("/v1/orders", terms))
        model = bench.item(f"#order/INV-{MODEL}", "#")
        add_orders(bench, model, range(1000))
        few, few_seconds = sample(bench, 1000)
        add_orders(bench, model, range(1000, 100_000))
        many, many_seconds = sample(bench, 100_000)
        exact, _ = pay(bench, 50_000, "INV-50000")

    def words(used, seconds):
        return ", ".join([*(f"{count} {name}" for name, count in used.items()), f"{seconds * 1000:.1f} ms"])

    measured = f"{words(many, many_seconds)}, against {words(few, few_seconds)} among 1,000"
    is_met = many == few and many_seconds < few_seconds * 1.5
    yield "Matching a typed reference among 100,000 orders", measured, "the same calls, in under 1.5 times", is_met
    figure = "Writes for a payment with an exact reference, until its order is paid"
    yield figure, exact["writes"], f"at most {EXACT_WRITES}", exact["writes"] <= EXACT_WRITES
