// A shop that registers its orders with Sika, and ships each one once, when it is paid.

import { createServer } from "node:http";
import { join } from "node:path";
import Database from "libsql";
import { Webhook } from "standardwebhooks";

/** @typedef {{ reference: string, amount: string, currency: string, status: string, paid_minor: number }} Order */
/** @typedef {{ id: string, type: string, data: Order }} SikaEvent Only an order's events have this `data`. */

const SIKA_URL = (process.env.SIKA_URL ?? "http://127.0.0.1:9000").replace(/\/$/, "");
const MAX_EVENT_BYTES = 128 * 1024;
const MILLISECONDS_TO_PAY = 60 * 60 * 1000;

const db = new Database(process.env.SHOP_DB ?? join(import.meta.dirname, "shop.db"), { timeout: 10_000 });
db.exec(`
  CREATE TABLE IF NOT EXISTS checkouts (reference TEXT PRIMARY KEY, expires_at TEXT NOT NULL, status TEXT);
  CREATE TABLE IF NOT EXISTS orders (reference TEXT PRIMARY KEY, amount TEXT NOT NULL, currency TEXT NOT NULL);
  CREATE TABLE IF NOT EXISTS events (id TEXT PRIMARY KEY, type TEXT NOT NULL);
  CREATE TABLE IF NOT EXISTS shipments (reference TEXT NOT NULL);
  CREATE INDEX IF NOT EXISTS shipments_by_reference ON shipments (reference);`);

/** @type {(message: string) => never} */
function fail(message) {
  console.error(message);
  process.exit(1);
}

/** While a secret is being replaced, its setting holds several, with commas between them. */
function secrets(/** @type {string} */ name) {
  return process.env[name]?.match(/[^,\s]+/g) ?? fail(`${name} is not set. Run: set -a; . ./.env; set +a`);
}

/** It is saved before Sika hears of it, because a repeated registration must give the same time. */
function deadline(/** @type {string} */ reference) {
  const expiresAt = new Date(Date.now() + MILLISECONDS_TO_PAY).toISOString();
  db.prepare("INSERT OR IGNORE INTO checkouts VALUES (?, ?, NULL)").run(reference, expiresAt);
  return db.prepare("SELECT expires_at FROM checkouts WHERE reference = ?").pluck().all(reference)[0];
}

/**
 * The amount is text, such as "100.00", because a float cannot hold money exactly.
 * @type {(reference: string, amount: string, currency: string) => Promise<void>}
 */
async function placeOrder(reference, amount, currency) {
  const tryAgain = (/** @type {string} */ reason) =>
    fail(`Could not register the order at ${SIKA_URL}: ${reason}. It is safe to try again.`);
  const response = await fetch(`${SIKA_URL}/v1/orders`, {
    method: "POST",
    headers: { Authorization: `Bearer ${secrets("SIKA_WRITE_KEYS")[0]}`, "Content-Type": "application/json" },
    body: JSON.stringify({ reference, amount, currency, expires_at: deadline(reference) }),
    signal: AbortSignal.timeout(10_000),
  }).catch((error) => tryAgain(error.cause?.message ?? error.message));
  const body = await response.text().catch((error) => tryAgain(error.message));
  if ([400, 401, 403, 409].includes(response.status)) fail(`Sika refused the order: ${JSON.parse(body).message}`);
  if (!response.ok) tryAgain(`HTTP ${response.status}`);
  const order = /** @type {Order} */ (JSON.parse(body));
  db.prepare("INSERT OR REPLACE INTO orders VALUES (?, ?, ?)").run(order.reference, order.amount, order.currency);
  console.log(`${reference}: ${order.currency} ${order.amount}, ${order.status}`);
}

/** A closed order is kept, because it can be reopened. Its money ships nothing until then. */
function followOrder(/** @type {string} */ type, /** @type {Order} */ { reference, status, paid_minor }) {
  db.prepare("UPDATE checkouts SET status = ? WHERE reference = ?").run(status, reference);
  if (["order.expired", "order.cancelled"].includes(type)) console.log(`releasing the goods of ${reference}`);
  if (["order.expired", "order.cancelled", "order.paid_late"].includes(type) && paid_minor > 0) {
    console.log(`${reference} is ${status} and holds money: refund it, or reopen it`);
  }
}

class UnknownOrder extends Error {}

// The event's id and the shipment are committed together, so a repeat finds the id and ships nothing.
const takeEvent = db.transaction((/** @type {SikaEvent} */ { id, type, data }) => {
  const isNew = db.prepare("INSERT OR IGNORE INTO events VALUES (?, ?)").run(id, type).changes;
  if (isNew && type.startsWith("order.")) followOrder(type, data);
  if (!isNew || type !== "order.paid") return false;
  // After Sika is restored from a backup, an order that has shipped can be announced again.
  if (db.prepare("SELECT 1 FROM shipments WHERE reference = ?").get(data.reference)) return false;
  const ship = db.prepare("INSERT INTO shipments SELECT reference FROM orders WHERE reference = ?");
  if (ship.run(data.reference).changes) return true;
  // The event can arrive before placeOrder has saved the order. Refuse it, and Sika sends it again.
  throw new UnknownOrder(`${data.reference} is paid, but this shop has no such order yet`);
});

/** @type {(request: import("node:http").IncomingMessage, verifiers: Webhook[]) => Promise<number>} */
async function receive(request, verifiers) {
  // The signature covers the bytes as they came, so nothing may parse them first.
  let body = Buffer.alloc(0);
  for await (const chunk of request) {
    if (body.length <= MAX_EVENT_BYTES) body = Buffer.concat([body, chunk]);
  }
  if (body.length > MAX_EVENT_BYTES) return 413;
  const headers = /** @type {Record<string, string>} */ (request.headers);
  const [event] = verifiers.flatMap((verifier) => {
    try {
      return [/** @type {SikaEvent} */ (verifier.verify(body, headers))];
    } catch {
      return [];
    }
  });
  if (!event) return 401;
  if (takeEvent(event)) console.log(`shipping ${event.data.reference}`);
  return 204;
}

const [command, ...args] = process.argv.slice(2);
if (command === "order" && args.length === 3) {
  await placeOrder(args[0], args[1], args[2]);
} else if (command === "serve" && args.length === 0) {
  const verifiers = secrets("SIKA_DESTINATION_SECRET").map((secret) => new Webhook(secret));
  const port = Number(process.env.PORT ?? 8000);
  createServer(async (request, response) => {
    const status = await receive(request, verifiers).catch((error) => {
      console.error(error.message);
      return error instanceof UnknownOrder ? 409 : 500;
    });
    response.writeHead(status).end();
  }).listen(port, "127.0.0.1", () => console.log(`The shop is listening on http://127.0.0.1:${port}`));
} else {
  fail("Usage: shop.js order REFERENCE AMOUNT CURRENCY, or shop.js serve");
}
