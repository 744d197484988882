"""A shop that registers its orders with Sika, has a Pay button for each, and ships each one once, when it is paid."""

import json
import os
import sqlite3
import sys
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta
from html import escape
from http.client import HTTPException
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.parse import parse_qsl, urlencode
from urllib.request import Request, urlopen
from uuid import uuid4

from standardwebhooks.webhooks import Webhook, WebhookVerificationError

SIKA_URL = os.environ.get("SIKA_URL", "http://127.0.0.1:9000").rstrip("/")
PORT = int(os.environ.get("PORT", "8000"))
SHOP_URL = os.environ.get("SHOP_URL", f"http://127.0.0.1:{PORT}").rstrip("/")
SOURCE = os.environ.get("SHOP_SOURCE")
MAX_EVENT_BYTES = 128 * 1024
TIME_TO_PAY = timedelta(hours=1)
FIELDS = {"phone": "Phone number", "network": "Network", "email": "E-mail address"}
HEAD = '<!doctype html><html lang="en"><meta name="viewport" content="width=device-width"><title>Pay</title>'
REFRESH = '<meta http-equiv="refresh" content="3">'

Page = tuple[int, str]  # A status and HTML, or 303 and an address.


def secrets(name: str) -> list[str]:
    """While a secret is being replaced, its setting holds several, with commas between them."""
    values = os.environ.get(name, "").replace(",", " ").split()
    return values or sys.exit(f"{name} is not set. Run: set -a; . ./.env; set +a")


def connect() -> sqlite3.Connection:
    db = sqlite3.connect(os.environ.get("SHOP_DB", Path(__file__).with_name("shop.db")), timeout=10)
    db.executescript("""
        CREATE TABLE IF NOT EXISTS checkouts (reference TEXT PRIMARY KEY, expires_at TEXT NOT NULL, status TEXT);
        CREATE TABLE IF NOT EXISTS orders (reference TEXT PRIMARY KEY, amount TEXT NOT NULL, currency TEXT NOT NULL);
        CREATE TABLE IF NOT EXISTS tries (key TEXT PRIMARY KEY, reference TEXT NOT NULL, attempt_id TEXT);
        CREATE TABLE IF NOT EXISTS events (id TEXT PRIMARY KEY, type TEXT NOT NULL);
        CREATE TABLE IF NOT EXISTS shipments (reference TEXT NOT NULL);
        CREATE INDEX IF NOT EXISTS shipments_by_reference ON shipments (reference);""")
    return db


def call_sika(path: str, body: dict[str, str] | None = None, key: str | None = None) -> Any:
    headers = {"Authorization": f"Bearer {secrets('SIKA_WRITE_KEYS')[0]}", "Content-Type": "application/json"}
    if key:
        headers["Idempotency-Key"] = key
    with urlopen(Request(SIKA_URL + path, json.dumps(body).encode() if body else None, headers), timeout=15) as answer:
        return json.load(answer)


def deadline(reference: str) -> str:
    """It is saved before Sika hears of it, because a repeated registration must give the same time."""
    with closing(connect()) as db, db:
        expires_at = f"{datetime.now(UTC) + TIME_TO_PAY:%Y-%m-%dT%H:%M:%SZ}"
        db.execute("INSERT OR IGNORE INTO checkouts VALUES (?, ?, NULL)", (reference, expires_at))
        return str(db.execute("SELECT expires_at FROM checkouts WHERE reference = ?", (reference,)).fetchone()[0])


def place_order(reference: str, amount: str, currency: str) -> None:
    """The amount is text, such as "100.00", because a float cannot hold money exactly."""
    terms = {"reference": reference, "amount": amount, "currency": currency, "expires_at": deadline(reference)}
    try:
        order = call_sika("/v1/orders", terms)
    except (OSError, HTTPException) as error:
        if isinstance(error, HTTPError) and error.code in (400, 401, 403, 409):
            sys.exit(f"Sika refused the order: {json.load(error)['message']}")
        sys.exit(f"Could not register the order at {SIKA_URL}: {error}. It is safe to try again.")
    with closing(connect()) as db, db:
        db.execute("INSERT OR REPLACE INTO orders VALUES (:reference, :amount, :currency)", order)
    print(f"{reference}: {order['currency']} {order['amount']}, {order['status']}")


def try_again(reference: str) -> str:
    return f'<p><a href="/pay?{urlencode({"order": reference})}">Try again</a>'


def form(order: sqlite3.Row, typed: dict[str, str], problem: str = "") -> str:
    """It posts to its own address. Sika says which fields the source needs, if one is missing."""
    html = f"<h1>{escape(order['reference'])}: {escape(order['currency'])} {escape(order['amount'])}</h1>"
    html += f'<p role="alert">{escape(problem)}</p><form method="post">'
    for name, label in FIELDS.items():
        html += f'<p><label>{label} (optional) <input name="{name}" value="{escape(typed.get(name, ""))}"></label>'
    return f"{html}<p><button>Pay</button></form>"


def start_attempt(source: str, key: str, order: sqlite3.Row, typed: dict[str, str]) -> Page:
    """Sika makes one attempt for one key, however often it is asked."""
    wish = {name: typed.get(name, "") for name in FIELDS}
    wish |= {"reference": order["reference"], "source": source, "return_url": f"{SHOP_URL}/pay?key={key}"}
    try:
        attempt = call_sika("/v1/attempts", wish, key)
    except (OSError, HTTPException) as error:
        if isinstance(error, HTTPError) and error.code in (400, 409):
            refusal = json.load(error)
            way_out = try_again(order["reference"]) if refusal["error"] == "conflict" else ""
            return error.code, form(order, typed, refusal["message"]) + way_out
        print(f"Could not start a payment at {SIKA_URL}: {error}", file=sys.stderr)
        return 502, form(order, typed, "Something went wrong. It is safe to press Pay again.")
    with closing(connect()) as db, db:
        db.execute("UPDATE tries SET attempt_id = ? WHERE key = ?", (attempt["id"], key))
    return 303, f"/pay?key={key}&onward=1"


def show_attempt(attempt_id: str, onward: bool) -> Page:
    """It ships nothing. Only `onward` redirects, so a payer who comes back from the provider is not sent away again."""
    try:
        attempt = call_sika(f"/v1/attempts/{attempt_id}")
    except (OSError, HTTPException) as error:
        print(f"Could not read {attempt_id} at {SIKA_URL}: {error}", file=sys.stderr)
        attempt = {"status": "unknown"}
    match attempt:
        case {"status": "paid"}:
            return 200, "<p>Thank you. Your payment has arrived."
        case {"status": "failed" | "expired"}:
            return 200, f"<p>{escape(attempt['reason'])}{try_again(attempt['reference'])}"
        case {"status": "waiting", "action": {"url": str(url)}}:
            return (303, url) if onward else (200, f'{REFRESH}<p><a href="{escape(url)}">Go to the payment page</a>')
        case {"status": "waiting"}:
            return 200, f"{REFRESH}<p>Approve {escape(attempt['currency'])} {escape(attempt['amount'])} on your phone."
    return 200, f"{REFRESH}<p>We are checking your payment. If your phone asks you to approve it, go ahead."


def pay_page(query: dict[str, str], typed: dict[str, str] | None) -> Page:
    """Each try has a random key in its address, so a double click, a reload and Back all have the same one."""
    if not SOURCE:
        return 503, "<p>SHOP_SOURCE is not set."
    key = query.get("key", "")
    with closing(connect()) as db, db:
        if "order" in query:
            key = uuid4().hex
            new_try = "INSERT INTO tries SELECT ?, reference, NULL FROM orders WHERE reference = ?"
            if db.execute(new_try, (key, query["order"])).rowcount:
                return 303, f"/pay?key={key}"
        db.row_factory = sqlite3.Row
        find = "SELECT * FROM tries JOIN orders USING (reference) LEFT JOIN checkouts USING (reference) WHERE key = ?"
        order = db.execute(find, (key,)).fetchone()
    if not order:
        return 404, "<p>There is no such order."
    if order["attempt_id"] and typed is not None:
        return 303, f"/pay?key={key}&onward=1"
    if order["attempt_id"]:
        return show_attempt(order["attempt_id"], "onward" in query)
    if order["status"] in ("paid", "cancelled", "expired"):
        return 200, f"<p>This order is {order['status']}."
    return (200, form(order, {})) if typed is None else start_attempt(SOURCE, key, order, typed)


def follow_order(db: sqlite3.Connection, kind: str, order: dict[str, Any]) -> None:
    """A closed order is kept, because it can be reopened. Its money ships nothing until then."""
    db.execute("UPDATE checkouts SET status = :status WHERE reference = :reference", order)
    if kind in ("order.expired", "order.cancelled"):
        print(f"releasing the goods of {order['reference']}", flush=True)
    if kind in ("order.expired", "order.cancelled", "order.paid_late") and order["paid_minor"] > 0:
        print(f"{order['reference']} is {order['status']} and holds money: refund it, or reopen it", flush=True)


def take_event(event: dict[str, Any]) -> int:
    """The event's id and the shipment are committed together, so a repeat finds the id and ships nothing."""
    with closing(connect()) as db, db:
        is_new = db.execute("INSERT OR IGNORE INTO events VALUES (:id, :type)", event).rowcount
        if is_new and event["type"].startswith("order."):
            follow_order(db, event["type"], event["data"])
        if not is_new or event["type"] != "order.paid":
            return 204
        reference = event["data"]["reference"]
        # After Sika is restored from a backup, an order that has shipped can be announced again.
        if db.execute("SELECT 1 FROM shipments WHERE reference = ?", (reference,)).fetchone():
            return 204
        # A person makes a payment link, so this shop has no order for it.
        is_link = reference.startswith("link-")
        if not is_link and not db.execute("SELECT 1 FROM orders WHERE reference = ?", (reference,)).fetchone():
            # The event can arrive before place_order has saved the order. Refuse it, and Sika sends it again.
            db.rollback()
            print(f"{reference} is paid, but this shop has no such order yet", file=sys.stderr)
            return 409
        db.execute("INSERT INTO shipments VALUES (?)", (reference,))
    print(f"shipping {reference}", flush=True)
    return 204


class Handler(BaseHTTPRequestHandler):
    def answer(self) -> None:
        status, text = 500, ""
        try:
            status, text = self.route()
        finally:
            self.send_response(status)
            self.send_header("Cache-Control", "no-store")
            if status == 303:
                self.send_header("Location", text)
            elif text:
                self.send_header("Content-Type", "text/html; charset=utf-8")
            self.end_headers()
            if text and status != 303:
                self.wfile.write((HEAD + text).encode())

    do_GET = do_POST = answer

    def route(self) -> Page:
        length = self.headers.get("Content-Length", "0")
        if not length.isdecimal() or int(length) > MAX_EVENT_BYTES:
            return 413, ""
        body = self.rfile.read(int(length))
        path, _, query = self.path.partition("?")
        if path != "/pay":
            return self.receive(body), ""
        typed = dict(parse_qsl(body.decode(errors="replace"))) if self.command == "POST" else None
        return pay_page(dict(parse_qsl(query)), typed)

    def receive(self, body: bytes) -> int:
        # The signature covers the bytes as they came, so nothing may parse them first.
        event = None
        for secret in secrets("SIKA_DESTINATION_SECRET"):
            with suppress(WebhookVerificationError, ValueError):
                event = Webhook(secret).verify(body, dict(self.headers))
        return take_event(event) if event else 401


class Server(ThreadingHTTPServer):
    request_queue_size = 128  # Sika sends up to 100 events at once.


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["order", reference, amount, currency]:
            place_order(reference, amount, currency)
        case ["serve"]:
            secrets("SIKA_DESTINATION_SECRET")  # A bad setting stops the shop now, not at its first event.
            if SOURCE:
                secrets("SIKA_WRITE_KEYS")
            connect().close()
            server = Server(("127.0.0.1", PORT), Handler)
            print(f"The shop is listening on http://127.0.0.1:{server.server_port}", flush=True)
            server.serve_forever()
        case _:
            sys.exit("Usage: shop.py order REFERENCE AMOUNT CURRENCY, or shop.py serve")
