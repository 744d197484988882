"""A shop that registers its orders with Sika, and ships each one once, when it is paid."""

import json
import os
import sqlite3
import sys
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta
from http.client import HTTPException
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from standardwebhooks.webhooks import Webhook, WebhookVerificationError

SIKA_URL = os.environ.get("SIKA_URL", "http://127.0.0.1:9000").rstrip("/")
MAX_EVENT_BYTES = 128 * 1024
TIME_TO_PAY = timedelta(hours=1)


def secrets(name: str) -> list[str]:
    """While a secret is being replaced, its setting holds several, with commas between them."""
    values = os.environ.get(name, "").replace(",", " ").split()
    return values or sys.exit(f"{name} is not set. Run: set -a; . ./.env; set +a")


def connect() -> sqlite3.Connection:
    db = sqlite3.connect(os.environ.get("SHOP_DB", Path(__file__).with_name("shop.db")), timeout=10)
    db.executescript("""
        CREATE TABLE IF NOT EXISTS checkouts (reference TEXT PRIMARY KEY, expires_at TEXT NOT NULL, status TEXT);
        CREATE TABLE IF NOT EXISTS orders (reference TEXT PRIMARY KEY, amount TEXT NOT NULL, currency TEXT NOT NULL);
        CREATE TABLE IF NOT EXISTS events (id TEXT PRIMARY KEY, type TEXT NOT NULL);
        CREATE TABLE IF NOT EXISTS shipments (reference TEXT NOT NULL);
        CREATE INDEX IF NOT EXISTS shipments_by_reference ON shipments (reference);""")
    return db


def deadline(reference: str) -> str:
    """It is saved before Sika hears of it, because a repeated registration must give the same time."""
    with closing(connect()) as db, db:
        expires_at = f"{datetime.now(UTC) + TIME_TO_PAY:%Y-%m-%dT%H:%M:%SZ}"
        db.execute("INSERT OR IGNORE INTO checkouts VALUES (?, ?, NULL)", (reference, expires_at))
        return str(db.execute("SELECT expires_at FROM checkouts WHERE reference = ?", (reference,)).fetchone()[0])


def place_order(reference: str, amount: str, currency: str) -> None:
    """The amount is text, such as "100.00", because a float cannot hold money exactly."""
    terms = {"reference": reference, "amount": amount, "currency": currency, "expires_at": deadline(reference)}
    headers = {"Authorization": f"Bearer {secrets('SIKA_WRITE_KEYS')[0]}", "Content-Type": "application/json"}
    try:
        with urlopen(Request(f"{SIKA_URL}/v1/orders", json.dumps(terms).encode(), headers), timeout=10) as response:
            order = json.load(response)
    except (OSError, HTTPException) as error:
        if isinstance(error, HTTPError) and error.code in (400, 401, 403, 409):
            sys.exit(f"Sika refused the order: {json.load(error)['message']}")
        sys.exit(f"Could not register the order at {SIKA_URL}: {error}. It is safe to try again.")
    with closing(connect()) as db, db:
        db.execute("INSERT OR REPLACE INTO orders VALUES (:reference, :amount, :currency)", order)
    print(f"{reference}: {order['currency']} {order['amount']}, {order['status']}")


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
        ship = db.execute("INSERT INTO shipments SELECT reference FROM orders WHERE reference = ?", (reference,))
        if not ship.rowcount:
            # The event can arrive before place_order has saved the order. Refuse it, and Sika sends it again.
            db.rollback()
            print(f"{reference} is paid, but this shop has no such order yet", file=sys.stderr)
            return 409
    print(f"shipping {reference}", flush=True)
    return 204


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        status = 500
        try:
            status = self.receive()
        finally:
            self.send_response(status)
            self.end_headers()

    def receive(self) -> int:
        length = self.headers.get("Content-Length", "0")
        if not length.isdecimal() or int(length) > MAX_EVENT_BYTES:
            return 413
        # The signature covers the bytes as they came, so nothing may parse them first.
        body, event = self.rfile.read(int(length)), None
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
            connect().close()
            server = Server(("127.0.0.1", int(os.environ.get("PORT", "8000"))), Handler)
            print(f"The shop is listening on http://127.0.0.1:{server.server_port}", flush=True)
            server.serve_forever()
        case _:
            sys.exit("Usage: shop.py order REFERENCE AMOUNT CURRENCY, or shop.py serve")
