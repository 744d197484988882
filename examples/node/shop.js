// A shop that registers its orders with Sika, has a Pay button for each, and ships each one once, when it is paid.

import { randomUUID } from "node:crypto";
import { createServer } from "node:http";
import { join } from "node:path";
import Database from "libsql";
import { Webhook } from "standardwebhooks";

/** @typedef {{ reference: string, amount: string, currency: string, status: string, paid_minor: number }} Order */
/** @typedef {{ id: string, type: string, data: Order }} SikaEvent Only an order's events have this `data`. */
/** @typedef {Omit<Order, "paid_minor"> & { key: string, attempt_id: string | null }} Try One try at paying an order. */
/** @typedef {[number, string]} Page A status and HTML, or 303 and an address. */

const SIKA_URL = (process.env.SIKA_URL ?? "http://127.0.0.1:9000").replace(/\/$/, "");
const PORT = Number(process.env.PORT ?? 8000);
const SHOP_URL = (process.env.SHOP_URL ?? `http://127.0.0.1:${PORT}`).replace(/\/$/, "");
const SOURCE = process.env.SHOP_SOURCE;
const MAX_EVENT_BYTES = 128 * 1024;
const MILLISECONDS_TO_PAY = 60 * 60 * 1000;
const FIELDS = { phone: "Phone number", network: "Network", email: "E-mail address" };
const HEAD = '<!doctype html><html lang="en"><meta name="viewport" content="width=device-width"><title>Pay</title>';
const REFRESH = '<meta http-equiv="refresh" content="3">';

const db = new Database(process.env.SHOP_DB ?? join(import.meta.dirname, "shop.db"), { timeout: 10_000 });
db.exec(`
  CREATE TABLE IF NOT EXISTS checkouts (reference TEXT PRIMARY KEY, expires_at TEXT NOT NULL, status TEXT);
  CREATE TABLE IF NOT EXISTS orders (reference TEXT PRIMARY KEY, amount TEXT NOT NULL, currency TEXT NOT NULL);
  CREATE TABLE IF NOT EXISTS tries (key TEXT PRIMARY KEY, reference TEXT NOT NULL, attempt_id TEXT);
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

/** @type {(path: string, body?: object, headers?: Record<string, string>) => Promise<Response>} */
function callSika(path, body, headers) {
  const key = secrets("SIKA_WRITE_KEYS")[0];
  return fetch(SIKA_URL + path, {
    method: body ? "POST" : "GET",
    headers: { Authorization: `Bearer ${key}`, "Content-Type": "application/json", ...headers },
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(15_000),
  });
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
  const terms = { reference, amount, currency, expires_at: deadline(reference) };
  const response = await callSika("/v1/orders", terms).catch((error) =>
    tryAgain(error.cause?.message ?? error.message),
  );
  const body = await response.text().catch((error) => tryAgain(error.message));
  if ([400, 401, 403, 409].includes(response.status)) fail(`Sika refused the order: ${JSON.parse(body).message}`);
  if (!response.ok) tryAgain(`HTTP ${response.status}`);
  const order = /** @type {Order} */ (JSON.parse(body));
  db.prepare("INSERT OR REPLACE INTO orders VALUES (?, ?, ?)").run(order.reference, order.amount, order.currency);
  console.log(`${reference}: ${order.currency} ${order.amount}, ${order.status}`);
}

function escaped(/** @type {string} */ text) {
  return text.replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

function tryAgainLink(/** @type {string} */ reference) {
  return `<p><a href="/pay?order=${encodeURIComponent(reference)}">Try again</a>`;
}

/** It posts to its own address. Sika says which fields the source needs, if one is missing. */
function form(/** @type {Try} */ { reference, currency, amount }, typed = new URLSearchParams(), problem = "") {
  let html = `<h1>${escaped(`${reference}: ${currency} ${amount}`)}</h1>`;
  html += `<p role="alert">${escaped(problem)}</p><form method="post">`;
  for (const [name, label] of Object.entries(FIELDS)) {
    html += `<p><label>${label} (optional) <input name="${name}" value="${escaped(typed.get(name) ?? "")}"></label>`;
  }
  return `${html}<p><button>Pay</button></form>`;
}

/**
 * Sika makes one attempt for one key, however often it is asked.
 * @type {(order: Try, typed: URLSearchParams) => Promise<Page>}
 */
async function startAttempt(order, typed) {
  const { key, reference } = order;
  const fields = Object.fromEntries(Object.keys(FIELDS).map((name) => [name, typed.get(name) ?? ""]));
  const wish = { ...fields, reference, source: SOURCE, return_url: `${SHOP_URL}/pay?key=${key}` };
  try {
    const response = await callSika("/v1/attempts", wish, { "Idempotency-Key": key });
    if (![200, 201, 400, 409].includes(response.status)) throw new Error(`HTTP ${response.status}`);
    const answer = JSON.parse(await response.text());
    const wayOut = answer.error === "conflict" ? tryAgainLink(reference) : "";
    if (!response.ok) return [response.status, form(order, typed, answer.message) + wayOut];
    db.prepare("UPDATE tries SET attempt_id = ? WHERE key = ?").run(answer.id, key);
    return [303, `/pay?key=${key}&onward=1`];
  } catch (error) {
    console.error(`Could not start a payment at ${SIKA_URL}: ${error}`);
    return [502, form(order, typed, "Something went wrong. It is safe to press Pay again.")];
  }
}

/**
 * It ships nothing. Only `onward` redirects, so a payer who comes back from the provider is not sent away again.
 * @type {(id: string, onward: boolean) => Promise<Page>}
 */
async function showAttempt(id, onward) {
  const { status, action, reason, reference, currency, amount } = await callSika(`/v1/attempts/${id}`)
    .then(async (response) => (response.ok ? JSON.parse(await response.text()) : Promise.reject(response.status)))
    .catch((error) => {
      console.error(`Could not read ${id} at ${SIKA_URL}: ${error}`);
      return { status: "unknown" };
    });
  if (status === "paid") return [200, "<p>Thank you. Your payment has arrived."];
  if (["failed", "expired"].includes(status)) return [200, `<p>${escaped(reason)}${tryAgainLink(reference)}`];
  if (status === "waiting" && action.url) {
    return onward
      ? [303, action.url]
      : [200, `${REFRESH}<p><a href="${escaped(action.url)}">Go to the payment page</a>`];
  }
  if (status === "waiting") return [200, `${REFRESH}<p>Approve ${escaped(`${currency} ${amount}`)} on your phone.`];
  return [200, `${REFRESH}<p>We are checking your payment. If your phone asks you to approve it, go ahead.`];
}

/**
 * Each try has a random key in its address, so a double click, a reload and Back all have the same one.
 * @type {(query: URLSearchParams, typed?: URLSearchParams) => Promise<Page>}
 */
async function payPage(query, typed) {
  if (!SOURCE) return [503, "<p>SHOP_SOURCE is not set."];
  const key = query.has("order") ? randomUUID() : (query.get("key") ?? "");
  const newTry = db.prepare("INSERT INTO tries SELECT ?, reference, NULL FROM orders WHERE reference = ?");
  if (query.has("order") && newTry.run(key, query.get("order")).changes) return [303, `/pay?key=${key}`];
  const find = "SELECT * FROM tries JOIN orders USING (reference) LEFT JOIN checkouts USING (reference) WHERE key = ?";
  const order = /** @type {Try | undefined} */ (db.prepare(find).get(key));
  if (!order) return [404, "<p>There is no such order."];
  if (order.attempt_id && typed) return [303, `/pay?key=${key}&onward=1`];
  if (order.attempt_id) return showAttempt(order.attempt_id, query.has("onward"));
  if (["paid", "cancelled", "expired"].includes(order.status)) return [200, `<p>This order is ${order.status}.`];
  return typed ? startAttempt(order, typed) : [200, form(order)];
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
  // A person makes a payment link, so this shop has no order for it.
  const isLink = data.reference.startsWith("link-");
  if (!isLink && !db.prepare("SELECT 1 FROM orders WHERE reference = ?").get(data.reference)) {
    // The event can arrive before placeOrder has saved the order. Refuse it, and Sika sends it again.
    throw new UnknownOrder(`${data.reference} is paid, but this shop has no such order yet`);
  }
  db.prepare("INSERT INTO shipments VALUES (?)").run(data.reference);
  return true;
});

/** @type {(body: Buffer, headers: Record<string, string>, verifiers: Webhook[]) => number} */
function receive(body, headers, verifiers) {
  // The signature covers the bytes as they came, so nothing may parse them first.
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

/** @type {(request: import("node:http").IncomingMessage, verifiers: Webhook[]) => Promise<Page>} */
async function route(request, verifiers) {
  let body = Buffer.alloc(0);
  for await (const chunk of request) {
    if (body.length <= MAX_EVENT_BYTES) body = Buffer.concat([body, chunk]);
  }
  if (body.length > MAX_EVENT_BYTES) return [413, ""];
  const [path, ...query] = (request.url ?? "").split("?");
  if (path !== "/pay") return [receive(body, /** @type {Record<string, string>} */ (request.headers), verifiers), ""];
  const typed = request.method === "POST" ? new URLSearchParams(body.toString()) : undefined;
  return payPage(new URLSearchParams(query.join("?")), typed);
}

const [command, ...args] = process.argv.slice(2);
if (command === "order" && args.length === 3) {
  await placeOrder(args[0], args[1], args[2]);
} else if (command === "serve" && args.length === 0) {
  const verifiers = secrets("SIKA_DESTINATION_SECRET").map((secret) => new Webhook(secret));
  if (SOURCE) secrets("SIKA_WRITE_KEYS"); // A bad setting stops the shop now, not at its first payment.
  createServer(async (request, response) => {
    const [status, text] = await route(request, verifiers).catch((error) => {
      console.error(error.message);
      return /** @type {Page} */ ([error instanceof UnknownOrder ? 409 : 500, ""]);
    });
    response.setHeader("Cache-Control", "no-store");
    if (status === 303) response.writeHead(status, { Location: text }).end();
    else if (text) response.writeHead(status, { "Content-Type": "text/html; charset=utf-8" }).end(HEAD + text);
    else response.writeHead(status).end();
  }).listen(PORT, "127.0.0.1", () => console.log(`The shop is listening on http://127.0.0.1:${PORT}`));
} else {
  fail("Usage: shop.js order REFERENCE AMOUNT CURRENCY, or shop.js serve");
}
