"""What each kind of traffic uses, counted on the real binaries."""

import time
from collections import Counter
from datetime import UTC, datetime, timedelta

from bench.rig import SHOP_SECONDS, due_time, rig
from harness.pipeline import api_event, signed_event, webhook_event
from harness.web import generic_body

POLLS, RECHECKS, RETENTION_DAYS, LOG_DAYS = 7, 3, 400, 30
# A row stays in the sweeps' sight for five minutes, and one of Paystack or Stripe comes back six times.
SWEEPS_THAT_SEE_IT, LATER_READINGS = 6, 6
TICK = {"kind": "tick"}


def deliver_and_replay(bench, event):
    """What one webhook uses to be acknowledged, to be recorded and delivered, and to be recorded again."""
    acknowledgement = bench.invoke("ingest", event)
    first = bench.consume("in", "processor") + bench.consume("out", "dispatcher")
    bench.invoke("ingest", event)
    return acknowledgement, first, bench.consume("in", "processor")


def calls(project):
    """For a shop that registers no orders."""
    with rig(project) as bench:
        deliver_and_replay(bench, webhook_event(2))  # A ledger's first payment also stores its firsts.
        time.sleep(2)
        _, plain, _ = deliver_and_replay(bench, webhook_event(1))
        sale = signed_event("generic", generic_body("sale-1", "order-1", 4250))
        acknowledgement, first, replay = deliver_and_replay(bench, sale)
    for figure, count, most in [
        ("AWS calls per acknowledgement", sum(acknowledgement[f"{s} calls"] for s in ("sqs", "ssm", "dynamodb")), 1),
        ("DynamoDB calls per replay, besides the log's", replay["dynamodb calls"] - replay["log writes"], 1),
        ("Writes to the webhook log for each webhook", first["log writes"], 1),
        ("Writes for a payment delivered at once", first["writes"], 3),
        ("Reads for a payment delivered at once", plain["reads"], 2),
        ("Reads for one with a reference, whose order is looked for", first["reads"], 3),
        ("More reads, for erased payers, after 2 s with none", plain["looks for an erasure"], 1),
        ("More reads, for a first order or receipt, after 1 s with none", plain["looks at the firsts"], 1),
    ]:
        yield figure, count, f"at most {most}", 0 < count <= most


def kept(bench, item, days):
    """Storage is counted in byte-months, like the rest of a bill."""
    table, index = bench.meter.stored_bytes(item)
    return Counter({"table bytes": table * days / 30, "index bytes": index * days / 30, "bytes": table + index})


def open_sale(project, source, key):
    """The provider sends no webhook for it."""
    project.sika("send", source, "--simulated", "--id", key, "--amount", "42.5", "--outcome", "pending", "--copies", 0)


def quiet_tick(bench):
    """Each processor's first tick has more to do."""
    return [bench.ask(TICK) for _ in range(3)][-1]


def sightings(bench, tick, count):
    """The reads of `count` sweeps that each see one known row. Their other calls are shared by a page of rows."""
    return Counter({"read units": (bench.ask(TICK) - tick)["read units"] * count})


def registered_payment(project):
    """One quiet tick, a Web Rabbit payment from its registration to its last recheck, and its entry in the log."""
    key = f"{1:012}"
    project.configure(sources={"rabbit": "webrabbit"}, SIKA_RABBIT_API_KEY="wr_test_key")
    project.simulate()
    with rig(project) as bench:
        tick = quiet_tick(bench) + Counter({"sqs requests": 3, "write units": 0.1})
        open_sale(project, "rabbit", key)
        terms = {"reference": "order-1042", "amount": "42.5", "currency": "GHS"}
        used = bench.invoke("api", api_event("/v1/transactions", {"source": "rabbit", "transaction_id": key, **terms}))
        for _ in range(POLLS):
            poll = bench.ask(bench.meter.last_message)
            assert poll["messages"] == 1, "each poll sends the hint of the next"
            used += poll
        stale_hint = bench.meter.last_message

        # The provider's own webhook, so that it names the same payer and reference as the lookups do.
        (webhook,) = project.play("rabbit", "approve", key)
        used += bench.invoke("ingest", signed_event("rabbit", webhook))
        used += bench.consume("in", "processor") + bench.consume("out", "dispatcher", SHOP_SECONDS)
        overtaken = bench.work(stale_hint)
        rechecks, count = bench.look_up_all(key, "rabbit", overtaken)
        assert count == RECHECKS
        used += overtaken + rechecks + sightings(bench, tick, SWEEPS_THAT_SEE_IT)
        used += kept(bench, bench.item(key, "rabbit"), RETENTION_DAYS)
        entry = Counter({"write units": used["log write units"]})
        return tick, used - entry, entry + kept(bench, bench.meter.last_logged, LOG_DAYS)


def abandoned_checkouts(project):
    """Two Paystack checkouts that are never paid: one that Sika only sees on the list, and one that is registered."""

    def until_polling_ends(key, start):
        polls, _ = bench.look_up_all(key, "paystack", start)
        used = start + polls + seen
        if "delivery" in bench.item(key, "paystack"):
            used += bench.consume("out", "dispatcher", SHOP_SECONDS)
        item = bench.item(key, "paystack")
        assert (item["status"]["S"], "expiresAt" in item) == ("pending", True), "polling has ended"
        return used + kept(bench, item, RETENTION_DAYS)

    project.configure(sources={"paystack": "paystack"}, SIKA_PAYSTACK_API_KEY="sk_test_paystack-key-for-tests")
    project.simulate()
    with rig(project) as bench:
        tick = quiet_tick(bench)
        open_sale(project, "paystack", "order-1042")
        adoption = bench.ask(TICK) - tick
        seen = sightings(bench, tick, SWEEPS_THAT_SEE_IT + LATER_READINGS)
        listed = until_polling_ends("order-1042", adoption)
        open_sale(project, "paystack", "order-1043")
        registration = api_event("/v1/transactions", {"source": "paystack", "transaction_id": "order-1043"})
        return listed, until_polling_ends("order-1043", bench.invoke("api", registration))


def order(project):
    """What an order adds to its one payment, which comes between the order's two recounts."""

    def pay(reference):
        used = bench.invoke("ingest", signed_event("generic", generic_body(reference, reference, 4250)))
        return used + bench.consume("in", "processor") + bench.consume("out", "dispatcher", SHOP_SECONDS)

    def recount(due):
        return bench.work({"kind": "count_order", "reference": "with", "due": due})

    with rig(project) as bench:
        alone = pay("none")
        terms = {"reference": "with", "amount_minor": 4250, "currency": "GHS"}
        used = (
            bench.invoke("api", api_event("/v1/orders", terms)) + recount(datetime.now(UTC).isoformat()) + pay("with")
        )
        used += bench.work(bench.hint_when_due("with", "generic"))
        used += bench.consume("out", "dispatcher", SHOP_SECONDS)
        used += recount(due_time(bench.item("#order/with", "#")))
        item = bench.item("#order/with", "#")
        assert "delivery" not in item, "order.paid was delivered"
        assert datetime.fromisoformat(due_time(item)) > datetime.now(UTC) + timedelta(days=2), "no recount is left"
        return used - alone + kept(bench, item, RETENTION_DAYS)
