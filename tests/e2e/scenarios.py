"""Stories that must go the same way on a laptop and on the deployed template."""

import csv
import io
import json
import random
import subprocess
import uuid
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

from harness.items import unpacked
from harness.pipeline import signed
from harness.processes import until
from harness.project import SECRETS
from harness.web import generic_body, rabbit_headers, stripe_body


def replay_storm(project, first, payments, posts):
    """Many copies of some webhooks, 32 at a time, ship each order once."""
    numbers = range(first, first + payments)
    orders = [f"storm-{first}-{number:012}" for number in numbers]
    project.place_orders(orders)
    for number, order in zip(numbers, orders, strict=True):
        project.register("rabbit", f"{number:012}", order, amount="42.50", currency="GHS")
    copies = [numbers[place % payments] for place in range(posts)]
    random.Random(1).shuffle(copies)
    with ThreadPoolExecutor(32) as pool:
        statuses = list(pool.map(lambda number: project.post_rabbit(number, age=number % 7), copies))

    assert statuses == [200] * posts
    until(lambda: len(project.shipped(f"storm-{first}")) >= payments, 180)
    assert project.shipped(f"storm-{first}") == orders


def mtn_callback_and_status_loop(project):
    """A PUT behind the token is confirmed by lookup; with no callback, a shell loop on the status API ends."""
    called, silent = str(uuid.uuid4()), str(uuid.uuid4())
    project.place_orders([f"ref-{called}", f"ref-{silent}"])
    (body,) = project.play("momo", "approve", called)
    token = quote(SECRETS["SIKA_MOMO_WEBHOOK_SECRET"], safe="")
    assert project.post(f"momo/wrong/{called}", body, {}, "PUT") == 401
    assert project.post(f"momo/{token}/{called.upper()}/", body, {}, "PUT") == 200
    until(lambda: project.shipped(f"ref-{called}"))

    project.play("momo", "prompt", silent)
    project.register("momo", silent, f"ref-{silent}")
    loop = """
        while body=$(curl -sS -H "Authorization: Bearer $1" "$2"); echo "$body"
              case $body in *'"resolved_status":"pending"'*) true;; *) false;; esac
        do sleep 3; done"""
    arguments = ["sh", "-c", loop, "sh", SECRETS["SIKA_READ_KEYS"], f"{project.url}/v1/transactions/{silent}"]
    with subprocess.Popen(arguments, env=project.env, stdout=subprocess.PIPE, text=True) as shell:
        assert json.loads(shell.stdout.readline())["status"] == "pending"
        project.play("momo", "approve", silent)
        assert json.loads(shell.communicate(timeout=60)[0].splitlines()[-1])["status"] == "approved"
    until(lambda: project.shipped(f"ref-{silent}"))
    assert [item["transaction_id"] for item in project.api("GET", f"?reference=ref-{silent}")[1]["items"]] == [silent]
    assert json.loads(project.sika("refresh", silent.upper(), "--json"))["status"] == "approved"
    assert "momo: 2 compared, 0 differ" in project.sika("reconcile", "--date", "today", "--source", "momo")


def shop_outage(project, shop):
    """The shop is down: the payments are found by phone number, and redelivery ships each order once."""
    shop.kill()
    ids = [f"{number:012}" for number in (71, 72, 73)]
    orders = [f"outage-{transaction_id}" for transaction_id in ids]
    project.place_orders(orders)
    for transaction_id, order in zip(ids, orders, strict=True):
        project.register("rabbit", transaction_id, order)
        assert project.post_rabbit(int(transaction_id), subscriber_number="0209990001") == 200
    until(lambda: project.sika("list", "020", "999", "0001").count("failing") == 3)
    until(lambda: set(orders) <= {order["reference"] for order in listed_orders(project, "--attention")})

    assert [payment["transaction_id"] for payment in project.payments("--phone", "+233209990001")] == ids[::-1]
    assert [payment["reference"] for payment in project.payments("--provider-reference", "NET-72")] == [orders[1]]
    assert "event 1 failed: Connection refused" in project.sika("show", ids[0])
    assert "sika redeliver --all" in project.sika("doctor", status=1)
    assert "Would queue 6 event(s) of 3 payment(s) and 3 order(s)" in project.sika("redeliver", "--all", "--dry-run")

    project.shop()
    project.sika("redeliver", "--all")
    until(lambda: project.sika("list", "0209990001").count("delivered") == 3)
    accepted = project.sika("show", ids[0]).count("event 1 accepted: HTTP 204")
    project.sika("redeliver", ids[0])
    until(lambda: project.sika("show", ids[0]).count("event 1 accepted: HTTP 204") == accepted + 1)
    wait_until_delivered(project, *orders)
    assert project.shipped("outage-") == orders

    rows = list(csv.DictReader(io.StringIO(project.sika("export", "--date", "today"))))
    assert {f"'{transaction_id}" for transaction_id in ids} <= {row["transaction_id"] for row in rows}


def dead_letter(project):
    """A signed body that cannot be read is kept whole, with its reason, until somebody deals with it."""
    body = '{"type":"collection.approved","note":"\uffff'.encode()
    assert project.post("rabbit", body, rabbit_headers(SECRETS["SIKA_RABBIT_WEBHOOK_SECRET"], body)) == 200

    def letter():
        return json.loads(until(lambda: project.sika("redrive", "--dry-run", "--json")))

    first = letter()
    assert (first["body"].encode(), first["what"]) == (body, "webhook to rabbit")
    assert "not JSON" in first["reason"]
    assert "1 dead letter(s)" in project.sika("doctor", status=1)
    assert "1 dead letter(s) retried" in project.sika("redrive")
    again = letter()
    assert (again["body"], again["id"] != first["id"]) == (first["body"], True)
    project.sika("redrive", "--discard", "--id", again["id"])
    assert "0 dead letter(s)" in project.sika("redrive", "--dry-run")


def awkward_ids(project, *more):
    """An id in a path finds that payment and no other. The list filter also finds those that a gateway spoils."""
    in_path, in_query = ["INV", "INV#1042", "INV/1042 é", *more], ["INV?a=1", "100%", "INV/"]
    for transaction_id in in_path + in_query:
        project.register("generic", transaction_id, "awkward")
    for transaction_id in in_path:
        answer = project.api("GET", f"/{quote(transaction_id, safe='')}?source=generic")[1]
        assert answer["transaction_id"] == transaction_id
    for transaction_id in in_path + in_query:
        items = project.api("GET", f"?transaction_id={quote(transaction_id, safe='')}")[1]["items"]
        assert [item["transaction_id"] for item in items] == [transaction_id]
    for blank in ["/", "/%20", "?reference=&status=pending"]:
        assert project.api("GET", blank)[0] == 400, blank


def refunds_by_the_shop(project):
    """The shop tells of two refunds that MTN does not report, by the API and by the command. Each counts once."""
    paid = str(uuid.uuid4())
    project.place_orders([f"ref-{paid}"])
    project.play("momo", "approve", paid)
    project.register("momo", paid, f"ref-{paid}")
    until(lambda: project.shipped(f"ref-{paid}"))

    refund = {"source": "momo", "transaction_id": paid, "refund_id": "r-1", "amount": "10"}
    assert [project.api("POST", body=refund, under="refunds")[0] for _ in range(2)] == [201, 200]

    def record(refund_id, amount, status=0):
        options = ["--refund-id", refund_id, f"--amount={amount}", *project.target]
        done = project.run("record-refund", paid, *options, status=status)
        return done.stdout + done.stderr

    assert "was recorded already" in record("r-1", "10.00")
    assert "differs from the earlier refund" in record("r-1", "11", status=2)
    assert "balance, which is GHS 32.50" in record("r-2", "32.51", status=2)
    for wrong in ["0", "-1", "0.001"]:
        assert "--amount" in record("r-2", wrong, status=2)
    assert f"is recorded. The balance of momo/{paid} is GHS 30.00" in record("r-2", "2.50")

    until(lambda: "delivered" in project.sika("list", paid))
    events = json.loads(project.sika("show", paid, "--json"))["events"]
    told = [(event["type"].removeprefix("payment."), event["data"]["balance_minor"]) for event in events]
    assert told == [("approved", 4250), ("refunded", 3250), ("refunded", 3000)]
    rows = csv.DictReader(io.StringIO(project.sika("export", "--date", "today", "--source", "momo")))
    assert [row["amount"] for row in rows if row["kind"] == "refund"] == ["-10.00", "-2.50"]


def place_order(project, reference, amount, **more):
    body = {"reference": reference, "amount": amount, "currency": "GHS", **more}
    status, order = project.api("POST", body=body, under="orders")
    assert status == 201, order
    return order


def pay(project, transaction_id, reference, minor):
    body = generic_body(transaction_id, reference, minor)
    assert project.post("generic", body, signed("generic", body)) == 200


def listed_orders(project, *filters):
    return [json.loads(line) for line in project.sika("orders", "--json", *filters).splitlines()]


def shown_order(project, reference):
    return json.loads(project.sika("show", "--order", reference, "--json"))


def wait_for_story(shop, reference, *story):
    """Waits for as many of the order's events as `story` has, and checks that they are those."""
    until(lambda: len(shop.story(reference)) >= len(story), what=lambda: f"only {shop.story(reference)}")
    assert shop.story(reference) == list(story)


def wait_until_delivered(project, *references):
    """Until Sika knows that the shop has every event of these orders and of their payments."""
    for reference in references:
        until(lambda r=reference: all(event["delivery"] == "delivered" for event in shown_order(project, r)["events"]))
        count = len(project.payments("--reference", reference))
        until(lambda r=reference, n=count: project.sika("list", "--reference", r).count(" delivered ") == n)


def orders_paid_in_parts_early_and_by_assignment(project, shop):
    """Three orders ship once each: one paid in two parts, one paid before it was known, and one paid under a typo."""
    parts, early, typo = references = ["parts/1 é#", "early", "typo"]
    placed = place_order(project, parts, "100", metadata={"cart": 12})
    assert (placed["status"], placed["due_minor"], placed["payments"]) == ("unpaid", 10000, [])
    pay(project, "part-1", parts, 8000)
    wait_for_story(shop, parts, ("order.underpaid", 8000))
    assert [order["reference"] for order in listed_orders(project, "--attention")] == [parts]
    rest = stripe_body("pi_part2", parts, 2000)
    assert [project.post("stripe", rest, signed("stripe", rest)) for _ in range(3)] == [200] * 3
    pay(project, "part-1", parts, 8000)
    wait_for_story(shop, parts, ("order.underpaid", 8000), ("order.paid", 10000))

    pay(project, "early-1", early, 4250)
    until(lambda: shop.events("payment", early))
    place_order(project, early, "42.50")
    wait_for_story(shop, early, ("order.paid", 4250))

    place_order(project, typo, "5")
    pay(project, "typo-1", "tpyo", 500)
    until(lambda: shop.events("payment", "tpyo"))
    project.sika("assign", "typo-1", "--order", typo)
    wait_for_story(shop, typo, ("order.paid", 500))
    wait_until_delivered(project, *references)
    assert [event["type"] for event in shop.events("payment", typo)] == ["payment.updated"]

    status, order = project.api("GET", f"/{quote(parts, safe='')}", under="orders")
    assert (status, order) == (200, shop.events("order", parts)[-1]["data"])
    assert (order["status"], order["metadata"]) == ("paid", {"cart": 12})
    held = {(payment["source"], payment["balance_minor"]) for payment in order["payments"]}
    assert held == {("generic", 8000), ("stripe", 2000)}
    assert project.api("GET", "/tpyo", under="orders")[1]["error"] == "order_not_found"

    query = f"?status=paid&from={placed['created_at']}&limit=2"
    first = project.api("GET", query, under="orders")[1]
    second = project.api("GET", f"{query}&cursor={first['next_cursor']}", under="orders")[1]
    listed = first["items"] + second["items"]
    assert ([order["reference"] for order in listed], second["next_cursor"]) == (references[::-1], None)
    assert listed_orders(project)[:3] == listed
    assert listed_orders(project, "--attention") == []
    assert [[kind for kind, _ in shop.story(name)].count("order.paid") for name in references] == [1, 1, 1]


def logged(project, *filters):
    return [json.loads(line) for line in project.sika("webhooks", "--json", *filters).splitlines()]


def forget_a_payer(project, scan):
    """Paystack's simulator must be running, and `scan` gives every item of the table."""
    phone, email, sale = "+233555000111", "payer@example.com", ["--simulated", "--id", "to-forget"]

    def settle():
        project.send("paystack", *sale, "--phone", phone)
        until(lambda: project.payments("to-forget"))
        project.sika("refresh", "to-forget")
        until(lambda: "delivered" in project.sika("list", "to-forget"))

    def traces():
        everything = json.dumps(
            [[unpacked(item) for item in scan()], logged(project), project.sika("show", "to-forget", "--json")]
        )
        return [text for text in (phone[4:], email) if text in everything]

    settle()
    until(lambda: project.payments(email.upper()) and project.sika("show", "to-forget", "--raw"))
    assert len(traces()) == 2
    assert "from 1 payment(s)" in project.sika("forget", "055", "500", "0111")
    assert traces() == []

    count = len(logged(project))
    settle()
    project.sika("redeliver", "to-forget")
    until(lambda: len(logged(project)) > count and "delivered" in project.sika("list", "to-forget"))
    assert (traces(), project.payments(phone), project.payments(email)) == ([], [], [])
    assert project.payments("to-forget")[0]["balance_minor"] == 10000
