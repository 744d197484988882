"""A small shop that takes Sika's events and fulfils each order exactly once.

python shop.py order order-1042 100.00 GHS     # what a checkout would do
SIKA_DESTINATION_SECRET=whsec_... python shop.py serve
python shop.py orders
"""

import argparse
import os
import sqlite3
import sys
from contextlib import closing
from decimal import Decimal
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from standardwebhooks.webhooks import Webhook, WebhookVerificationError

MAX_EVENT_BYTES = 64 * 1024
CURRENCIES_WITHOUT_DECIMALS = {"XOF", "XAF", "GNF", "UGX", "RWF"}

SCHEMA = """
CREATE TABLE IF NOT EXISTS events (id TEXT NOT NULL UNIQUE, type TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS payments (
    source TEXT, transaction_id TEXT, reference TEXT, currency TEXT, balance_minor INTEGER NOT NULL,
    PRIMARY KEY (source, transaction_id));
CREATE INDEX IF NOT EXISTS payments_by_order ON payments (reference);
CREATE TABLE IF NOT EXISTS orders (
    reference TEXT PRIMARY KEY, currency TEXT NOT NULL, total_minor INTEGER NOT NULL);
CREATE TABLE IF NOT EXISTS shipments (reference TEXT NOT NULL);

-- An order can have several payments, so what it has been paid is their sum.
CREATE VIEW IF NOT EXISTS accounts AS
SELECT reference, currency, total_minor,
    (SELECT coalesce(sum(balance_minor), 0) FROM payments
     WHERE payments.reference = orders.reference AND payments.currency = orders.currency) AS paid_minor,
    (SELECT count(*) FROM shipments WHERE shipments.reference = orders.reference) AS shipped
FROM orders;
"""


def connect(path: str) -> sqlite3.Connection:
    return sqlite3.connect(path, timeout=10, isolation_level="IMMEDIATE")


def take_event(db: sqlite3.Connection, event: dict[str, Any]) -> None:
    """The event's id and its effects are committed together, so a repeat finds the id and does nothing."""
    payment = event["data"]
    with db:
        if db.execute("INSERT OR IGNORE INTO events VALUES (?, ?)", (event["id"], event["type"])).rowcount == 0:
            return
        # The balance is a total: set it, whatever the event's type, and never add or subtract.
        db.execute(
            "INSERT OR REPLACE INTO payments VALUES (:source, :transaction_id, :reference, :currency, :balance)",
            {**payment, "balance": payment["balance_minor"] or 0},
        )
        fulfil_if_paid(db, payment["reference"])


def place_order(db: sqlite3.Connection, reference: str, amount: Decimal, currency: str) -> None:
    total = amount * (1 if currency in CURRENCIES_WITHOUT_DECIMALS else 100)
    if total <= 0 or total % 1:
        sys.exit(f"{amount} is not an amount of {currency}")
    with db:
        if db.execute("INSERT OR IGNORE INTO orders VALUES (?, ?, ?)", (reference, currency, int(total))).rowcount == 0:
            sys.exit(f"there is an order {reference} already")
        fulfil_if_paid(db, reference)


def fulfil_if_paid(db: sqlite3.Connection, reference: str | None) -> None:
    ship = "INSERT INTO shipments SELECT reference FROM accounts WHERE reference = ? AND paid_minor >= total_minor"
    if db.execute(f"{ship} AND shipped = 0", (reference,)).rowcount:
        print(f"shipping {reference}", flush=True)


class Shop(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, port: int, db_path: str, secrets: list[str]) -> None:
        super().__init__(("127.0.0.1", port), Receiver)
        self.db_path = db_path
        self.verifiers = [Webhook(secret) for secret in secrets]

    def verify(self, body: bytes, headers: dict[str, str]) -> dict[str, Any] | None:
        for verifier in self.verifiers:
            try:
                event: dict[str, Any] = verifier.verify(body, headers)
                return event
            except (WebhookVerificationError, ValueError):
                continue
        return None


class Receiver(BaseHTTPRequestHandler):
    server: Shop

    def do_POST(self) -> None:
        self.send_response(self.receive())
        self.send_header("Content-Length", "0")
        self.end_headers()

    def receive(self) -> HTTPStatus:
        length = self.headers.get("Content-Length", "")
        if not length.isdecimal() or int(length) > MAX_EVENT_BYTES:
            return HTTPStatus.BAD_REQUEST
        # The signature is over the bytes as they came, so nothing parses them first.
        event = self.server.verify(self.rfile.read(int(length)), dict(self.headers.items()))
        if event is None:
            return HTTPStatus.UNAUTHORIZED
        with closing(connect(self.server.db_path)) as db:
            take_event(db, event)
        return HTTPStatus.NO_CONTENT


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--db", default="shop.db")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("serve").add_argument("--port", type=int, default=8000)
    commands.add_parser("orders")
    order = commands.add_parser("order")
    order.add_argument("reference")
    order.add_argument("amount", type=Decimal)
    order.add_argument("currency", type=str.upper)
    args = parser.parse_args()

    with closing(connect(args.db)) as db:
        db.executescript(SCHEMA)
        if args.command == "order":
            place_order(db, args.reference, args.amount, args.currency)
        elif args.command == "orders":
            for reference, currency, total, paid, shipped in db.execute("SELECT * FROM accounts"):
                print(f"{reference}: paid {paid} of {total} ({currency} minor units), shipped {shipped} time(s)")
    if args.command == "serve":
        secrets = os.environ.get("SIKA_DESTINATION_SECRET", "").replace(",", " ").split()
        if not secrets:
            sys.exit("set SIKA_DESTINATION_SECRET to the value in Sika's .env")
        shop = Shop(args.port, args.db, secrets)
        print(f"The shop is listening on http://127.0.0.1:{shop.server_port}", flush=True)
        shop.serve_forever()


if __name__ == "__main__":
    main()
