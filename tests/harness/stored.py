"""The stored fixtures: what one version of Sika leaves in a data folder and in SSM, as text.

To capture a new format, with a folder of that version's binaries:

    PYTHONPATH=tests .tools/test/bin/python -m harness.stored target/debug tests/fixtures/stored/v3
"""

import hmac
import json
import sqlite3
import sys
import tempfile
import time
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from harness import checkout
from harness.fakes.account import settings_of
from harness.fakes.mpesa import Stk
from harness.fakes.orange import Orange
from harness.lambda_runtime import http_event
from harness.local_aws import LocalAws
from harness.pipeline import Pipeline
from harness.processes import FUNCTIONS, ROOT, until
from harness.project import SECRETS, Project
from harness.web import Server, rabbit_body, rabbit_headers, request

FIXTURES = ROOT / "tests/fixtures/stored"
# Only `paystack` has an API key. `wave` is last, so that START_AT is its setting.
SOURCES = {"rabbit": "webrabbit", "stripe": "stripe", "paystack": "paystack", "nokey": "paystack", "wave": "wave"}
START_AT = "start_at = 2026-11-01T00:00:00Z\n"
LIVE_SECRETS = {
    "SIKA_PAYSTACK_WEBHOOK_SECRET": "sk_live_paystack-key-for-tests",
    "SIKA_PAYSTACK_API_KEY": "sk_live_paystack-key-for-tests",
    "SIKA_NOKEY_WEBHOOK_SECRET": "sk_live_other-paystack-key-for-tests",
    "SIKA_RETIRED_WEBHOOK_SECRET": SECRETS["SIKA_RABBIT_WEBHOOK_SECRET"],
}
# Web Rabbit payments, by number.
DELIVERED, WAITING, PENDING, MISMATCHED, QUEUED, RETIRED = range(1, 7)
# Orders, by the references of payments that are there anyway.
PAID_ORDER, UNDERPAID_ORDER, WAITING_ORDER = "order-1", "order-4", "flagged"
# Since format 2: an M-Pesa payment with its callback's receipt, and a pending one at Orange.
STK_PAID, ORANGE_PENDING = "ws_CO_05102026123000001700000001", "order-7"
# Also since format 2: Paystack payments whose payers gave an e-mail address.
MIXED_CASE, KEPT_EMAIL, FORGOTTEN = "Basket-8", "ama@example.com", "basket-9"
# Since format 3: M-Pesa payments for an order with cents, and with a callback of less, of which one is assigned.
STK_WHOLE, STK_QUESTIONED, STK_ASSIGNED = (f"ws_CO_0510202612300000170000000{number}" for number in (2, 3, 4))
# Also since format 3: orders with one attempt each at Paystack, whose idempotency keys are their references.
ATTEMPTS = {"page-paid": "paid", "page-open": "waiting", "page-refused": "failed"}
# Also since format 3: an order with an attempt from its pay page, by the browser that has this cookie.
LINKED, COOKIE = "linked", {"Cookie": f"sika_pay={'7' * 32}"}
# The settings have had this format since the records had it.
SETTINGS_FOLDER = "v2"


def configure(project, *accounts, **more_sources):
    """The settings that the fixtures were made under."""
    sections, variables = settings_of(accounts)
    project.configure("live", {**more_sources, **SOURCES}, START_AT + sections, **LIVE_SECRETS, **variables)


def add_pay_page(project):
    """The settings that format 3 has besides."""
    project.set('public_url = "https://pay.example"')
    project.set('checkout = { name = "Shop", sources = ["paystack"] }')


def open_accounts(project):
    """The M-Pesa and Orange accounts of format 2, each with its one sale. They close with `project`."""
    daraja, orange = project.enter_context(Stk("daraja")), project.enter_context(Orange("orange"))
    daraja.sell(STK_PAID, 450, "order-6")
    orange.sell(ORANGE_PENDING, 2500, ORANGE_PENDING, "pending")
    return daraja, orange


def post_signed(project, source, provider, event):
    body, now = json.dumps(event).encode(), int(time.time())
    secret = {**SECRETS, **LIVE_SECRETS}[f"SIKA_{source.upper()}_WEBHOOK_SECRET"].encode()
    name, digest, prefix = {
        "stripe": ("Stripe-Signature", "sha256", f"{now}."),
        "wave": ("Wave-Signature", "sha256", f"{now}"),
        "paystack": ("x-paystack-signature", "sha512", ""),
    }[provider]
    signature = hmac.new(secret, prefix.encode() + body, digest).hexdigest()
    assert project.post(source, body, {name: f"t={now},v1={signature}" if prefix else signature}) == 200


class Shop:
    """Keeps each event's body by its id, and refuses those of one payment and of one order."""

    def __init__(self):
        self.bodies, self.order_bodies = {}, {}

    def answer(self, method, path, headers, body):
        bodies = self.order_bodies if json.loads(body)["type"].startswith("order.") else self.bodies
        bodies[headers["webhook-id"]] = body.decode()
        return (503, b"closed") if subject(body) in (f"{WAITING:012}", f"order {WAITING_ORDER}") else (200, b"")


def subject(body):
    """The payment or the order that an event is about."""
    data = json.loads(body)["data"]
    return data.get("transaction_id") or f"order {data['reference']}"


class Paystack:
    """An account with one payment, and the refunds that it is given. It makes a page for whoever asks."""

    def __init__(self):
        now = datetime.now(UTC).isoformat()
        self.common = {"domain": "live", "currency": "GHS", "created_at": now}
        sale = {"id": 71, "status": "success", "reference": "refunded", "amount": 4250, "paid_at": now}
        self.sale, self.refunds = {**self.common, **sale}, []

    def refund(self, amount):
        refund = {"id": 81, "status": "processed", "transaction": 71, "transaction_reference": "refunded"}
        self.refunds.append({**self.common, **refund, "amount": amount, "refunded_at": self.common["created_at"]})
        return self.refunds[-1]

    def answer(self, method, path, headers, body):
        if path == "/paystack/transaction/initialize":
            return self.make_page(json.loads(body))
        routes = {"/paystack/transaction/verify/refunded": self.sale, "/paystack/refund": self.refunds}
        return 200, json.dumps({"status": True, "data": routes.get(path.split("?")[0], [])}).encode()

    def make_page(self, wish):
        if ATTEMPTS.get(wish["metadata"]["order"]) == "failed":
            return 400, json.dumps({"status": False, "message": "Currency not supported by merchant"}).encode()
        page = {"authorization_url": f"https://checkout.example.com/{wish['reference']}"}
        return 200, json.dumps({"status": True, "data": page}).encode()


def live_a_little(project, paystack):
    """Leaves one payment of each kind that an upgrade has to carry over."""

    def told(transaction_id, text):
        until(lambda: project.payments(transaction_id) and text in project.sika("show", transaction_id))

    project.register("rabbit", f"{DELIVERED:012}", "order-1", amount="42.50", currency="GHS", metadata={"cart": 1})
    project.register("rabbit", f"{PENDING:012}", "order-3")
    project.register("rabbit", f"{MISMATCHED:012}", "order-4", amount="50", currency="GHS")
    for number, outcome in [(DELIVERED, "accepted"), (WAITING, "failed"), (MISMATCHED, "accepted")]:
        assert project.post_rabbit(number, mode="live") == 200
        told(f"{number:012}", f"event 1 {outcome}")

    # Rounded up, so that it is not before the default start.
    now = int(time.time()) + 1
    intent = {"id": "pi_disputed", "status": "succeeded", "amount": 9000, "amount_received": 9000, "created": now}
    dispute = {"id": "dp_1", "payment_intent": "pi_disputed", "status": "lost", "amount": 1500, "created": now}
    for sequence, kind, thing in [(1, "payment_intent.succeeded", intent), (2, "charge.dispute.closed", dispute)]:
        data = {"object": {**thing, "currency": "usd"}}
        post_signed(project, "stripe", "stripe", {"type": kind, "created": now, "livemode": True, "data": data})
        told("pi_disputed", f"event {sequence} accepted")

    post_signed(project, "paystack", "paystack", {"event": "charge.success", "data": paystack.sale})
    told("refunded", "event 1 accepted")
    post_signed(project, "paystack", "paystack", {"event": "refund.processed", "data": paystack.refund(1000)})
    told("refunded", "event 2 accepted")

    charge = {"domain": "live", "status": "success", "reference": "flagged", "amount": 5000, "currency": "GHS"}
    post_signed(project, "nokey", "paystack", {"event": "charge.success", "data": charge})
    told("flagged", "event 1 accepted")
    refund = {"domain": "live", "status": "processed", "transaction_reference": "flagged", "amount": 500}
    post_signed(project, "nokey", "paystack", {"event": "refund.processed", "data": {**refund, "currency": "GHS"}})
    told("flagged", "SIKA_NOKEY_API_KEY")

    checkout = json.loads((ROOT / "tests/fixtures/providers/wave/approved.json").read_text())
    post_signed(project, "wave", "wave", checkout)
    told(checkout["data"]["id"], "withheld")

    secret, aws = SECRETS["SIKA_RABBIT_WEBHOOK_SECRET"], LocalAws(project)
    assert project.post("rabbit", b'{"type":', rabbit_headers(secret, b'{"type":')) == 200
    until(lambda: aws.depth("inbox-dead"))
    # The delay keeps this one in the queue until the process has ended.
    body = rabbit_body(QUEUED, mode="live")
    with Pipeline(project) as pipeline:
        pipeline.start("ingest").invoke(http_event("/webhooks/rabbit", body, rabbit_headers(secret, body)))
    (message,) = aws.receive("in")
    aws.delete("in", [message])
    aws.call("sqs", "SendMessage", QueueUrl="/inbox", MessageBody=message["Body"], DelaySeconds=900)


def place_orders(project):
    """Leaves an order that is paid, one that is underpaid, and one whose `order.paid` waits."""
    for reference, amount, outcome, more in [
        (PAID_ORDER, "42.50", "accepted", {"metadata": {"cart": 1}}),
        (UNDERPAID_ORDER, "50", "accepted", {}),
        (WAITING_ORDER, "50", "failed", {}),
    ]:
        order = {"reference": reference, "amount": amount, "currency": "GHS", **more}
        assert project.api("POST", body=order, under="orders")[0] == 201
        until(lambda r=reference, text=f"event 1 {outcome}": text in project.sika("show", "--order", r))


def serve_customers(project):
    """Leaves a payment that only its pointers find, an erased payer, and a refused webhook."""
    for reference, email in [(MIXED_CASE, KEPT_EMAIL), (FORGOTTEN, "erased@example.com")]:
        post_signed(project, "nokey", "paystack", charge_of(reference, email))
        until(lambda r=reference: "delivered" in project.sika("list", r) and project.sika("show", r, "--raw"))
    project.sika("forget", "erased@example.com")
    # The shop keeps the latest body of each event.
    project.sika("redeliver", FORGOTTEN)
    until(lambda: "delivered" in project.sika("list", FORGOTTEN))
    assert project.post("stripe", b"{}", {}) == 401
    until(lambda: project.sika("webhooks", "--outcome", "refused"))


def charge_of(reference, email):
    charge = {"domain": "live", "status": "success", "reference": reference, "amount": 900, "currency": "GHS"}
    return {"event": "charge.success", "data": {**charge, "customer": {"email": email}}}


def take_mobile_money(project, daraja, orange):
    """Leaves what only a callback said, a lookup token, and each account's access token."""
    paid = daraja.sales[STK_PAID]
    daraja.register(project, paid)
    assert daraja.notify(project, paid)[0] == 200
    until(lambda: project.payments(paid.receipt) and "delivered" in project.sika("list", STK_PAID))
    orange.register(project, orange.sales[ORANGE_PENDING])
    project.sika("refresh", ORANGE_PENDING)


def vary_the_sums(project, daraja):
    """Leaves orders whose sums depend on whole units, a callback's amount or a fee. Format 3 adds these up anew."""

    def settle(transaction_id):
        until(lambda: project.payments(transaction_id) and "delivered" in project.sika("list", transaction_id))

    def place(reference, amount, currency, payments=1):
        body = {"reference": reference, "amount": amount, "currency": currency}
        status, order = project.api("POST", body=body, under="orders")
        assert (status, len(order["payments"])) == (201, payments), order

    for transaction_id, reference, price, pushed, claimed in [
        (STK_WHOLE, "cents", "1499.40", 1499, 1499),
        (STK_QUESTIONED, "questioned", "4500", 4500, 450),
        (STK_ASSIGNED, "assigned", "4500", 4500, 450),
    ]:
        sale = daraja.sell(transaction_id, pushed, reference)
        daraja.register(project, sale)
        assert daraja.notify(project, replace(sale, amount=claimed))[0] == 200
        until(lambda receipt=sale.receipt: project.payments(receipt))
        settle(transaction_id)
        place(reference, price, "KES")
    project.sika("assign", STK_ASSIGNED, "--order", "assigned")

    for transaction_id, reference, figures in [
        ("with-fee", "payer-fee", {"amount": 40333, "requested_amount": 30050, "fees": 10283}),
        ("exact", "spare", {"amount": 100000, "fees": 2000}),
        ("more", "spare", {"amount": 2000}),
    ]:
        project.register("nokey", transaction_id, reference)
        charge = {"domain": "live", "status": "success", "reference": transaction_id, "currency": "GHS", **figures}
        post_signed(project, "nokey", "paystack", {"event": "charge.success", "data": charge})
        settle(transaction_id)
    place("payer-fee", "400", "GHS")
    place("spare", "1000", "GHS", payments=2)
    until(lambda: "sending" not in project.sika("list") + project.sika("orders"))


def put_things_right(project):
    """Leaves cash with a voided refund on a cancelled order, a voided payment, and an order that is yet to expire."""
    for reference in ["closed", "expiring"]:
        terms = {"amount": "10", "currency": "GHS", "expires_at": "2099-01-01T00:00:00Z", "description": "A ticket"}
        assert project.api("POST", body={"reference": reference, **terms}, under="orders")[0] == 201
    project.sika("cancel", "closed")
    money = ["--source", "by-hand", "--amount", "4", "--currency", "GHS"]
    for cash, reference in [("cash-1", "closed"), ("cash-2", "expiring")]:
        project.sika("record-payment", cash, *money, "--order", reference)
    project.sika("record-refund", "cash-1", "--refund-id", "r-1", "--amount", "1")
    project.sika("void", "cash-1", "--refund-id", "r-1")
    project.sika("void", "cash-2")
    until(lambda: "sending" not in project.sika("list") + project.sika("orders"))


def wish_for(reference):
    return {"reference": reference, "source": "paystack", "email": "kofi@example.com"}


def start_payments(project):
    """Leaves an attempt that is paid, one whose page is open, and one that the provider refused."""
    for reference, status in ATTEMPTS.items():
        order = {"reference": reference, "amount": "9", "currency": "GHS"}
        assert project.api("POST", body=order, under="orders")[0] == 201
        code, attempt = checkout.start(project, wish_for(reference))
        assert code == 201, attempt
        if status == "paid":
            charge = charge_of(attempt["transaction_id"], "kofi@example.com")
            post_signed(project, "paystack", "paystack", charge)
            until(lambda r=reference: "event 1 accepted" in project.sika("show", "--order", r))
        assert [attempt["status"] for attempt in checkout.attempts_of(project, reference)] == [status]
    until(lambda: "sending" not in project.sika("list") + project.sika("orders"))


def page_of(project, pay_url):
    return pay_url.replace("https://pay.example", project.url)


def use_the_pay_page(project):
    """Leaves an attempt that a payer made on the page, and came back from."""
    order = {"reference": LINKED, "amount": "9", "currency": "GHS"}
    page = page_of(project, project.api("POST", body=order, under="orders")[1]["pay_url"])
    assert request("POST", page, b"source=paystack&email=kofi@example.com", COOKIE)[0] == 303
    assert request("GET", f"{page}?back", headers=COOKIE)[0] == 303


def fill_data_folder(project, version, *more_steps):
    """Runs `sika dev` twice, the second time without the source `retired`. Gives the running process and the shop.

    The folder gets all that the fixtures of `version` have and the released version can make, and then `more_steps`.
    """
    shop = Shop()
    with Server(shop.answer, project.shop_port):
        configure(project, retired="webrabbit")
        dev = project.dev()
        assert project.post_rabbit(RETIRED, mode="live", source="retired") == 200
        until(lambda: "delivered" in project.sika("list"))
        dev.kill()
        accounts = () if version == "v1" else open_accounts(project)
        configure(project, *accounts)
        if use_the_pay_page in more_steps:
            add_pay_page(project)
        paystack = Paystack()
        with Server(paystack.answer, project.provider_port):
            dev = project.dev()
            live_a_little(project, paystack)
            if version != "v1":
                take_mobile_money(project, *accounts)
                place_orders(project)
                serve_customers(project)
            if version not in ("v1", "v2"):
                vary_the_sums(project, accounts[0])
            for step in more_steps:
                step(project)
    return dev, shop


def capture(binaries, into):
    with tempfile.TemporaryDirectory() as folder, Project(Path(folder)) as project:
        project.use(binaries)
        more_steps = [] if into.name in ("v1", "v2") else [put_things_right, start_payments, use_the_pay_page]
        dev, shop = fill_data_folder(project, into.name, *more_steps)
        aws, data = LocalAws(project), project.folder / ".sika"
        prefix, files = "/sika/sika-dev" if into.name == "v1" else f"/sika/sika-dev/{SETTINGS_FOLDER}", {}
        for name in FUNCTIONS if into.name == "v1" else [*FUNCTIONS, "support", *(["checkout"] if more_steps else [])]:
            files[f"ssm/{name}.json"] = aws.call("ssm", "GetParameter", Name=f"{prefix}/{name}")["Parameter"]["Value"]
        items = aws.call("dynamodb", "Scan", TableName="payments")["Items"]
        files["dev/table.jsonl"] = "\n".join(json.dumps(item, sort_keys=True) for item in items)
        files["dev/payments.jsonl"] = project.sika("list", "--json").rstrip()
        files["dev/events.jsonl"] = "\n".join(shop.bodies.values())
        if shop.order_bodies:
            files["dev/orders.jsonl"] = project.sika("orders", "--json").rstrip()
            files["dev/order_events.jsonl"] = "\n".join(shop.order_bodies.values())
            files["dev/webhooks.jsonl"] = project.sika("webhooks", "--json").rstrip()
        if more_steps:
            attempts = (each for reference in [*ATTEMPTS, LINKED] for each in checkout.attempts_of(project, reference))
            files["dev/attempts.jsonl"] = "\n".join(map(json.dumps, attempts))
        dev.kill()
        files["dev/settings.json"] = (data / "settings.json").read_text()
        with closing(sqlite3.connect(data / "queues.db")) as queues:
            files["dev/queues.sql"] = "\n".join(queues.iterdump())
    for name, text in files.items():
        (into / name).parent.mkdir(parents=True, exist_ok=True)
        with (into / name).open("x") as file:
            print(text, file=file)


if __name__ == "__main__":
    capture(Path(sys.argv[1]).resolve(), Path(sys.argv[2]))
