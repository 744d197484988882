// Uses the generated types as a shop would: node shop.js URL KEY

import createClient from "openapi-fetch";
import type { paths } from "./sika.js";

const [baseUrl, key] = process.argv.slice(2);
const sika = createClient<paths>({ baseUrl, headers: { Authorization: `Bearer ${key}` } });

const registered = await sika.POST("/v1/orders", {
  body: { reference: "order/1", amount: "100.00", currency: "GHS", metadata: { cart: 12 } },
});
console.log(registered.data?.status, registered.data?.due_minor);

const recorded = await sika.POST("/v1/transactions/{transaction_id}/record", {
  params: { path: { transaction_id: "cash-1" }, header: { "Sika-Actor": "Awa" } },
  body: { source: "by-hand", amount_minor: 10000, currency: "GHS", reference: "order/1" },
});
console.log(recorded.data?.status, recorded.data?.balance_minor);

const refunded = await sika.POST("/v1/refunds", {
  body: { source: "by-hand", transaction_id: "cash-1", refund_id: "return-1", amount: "20.00" },
});
console.log(refunded.data?.status, refunded.data?.balance_minor);

const order = await sika.GET("/v1/orders/{reference}", { params: { path: { reference: "order/1" } } });
if (order.data) {
  // An answer has the fields that an older event can lack.
  const refundedMinor: number = order.data.refunded_minor;
  console.log(order.data.status, refundedMinor);
}

const { error } = await sika.POST("/v1/orders/{reference}/cancel", { params: { path: { reference: "none" } } });
if (error?.error === "order_not_found") {
  console.log(error.error, error.reference);
}

await sika.POST("/v1/orders", { body: { reference: "order/2", amount: "25.00", currency: "GHS" } });
const start = (idempotencyKey: string) =>
  sika.POST("/v1/attempts", {
    params: { header: { "Idempotency-Key": idempotencyKey } },
    body: { reference: "order/2", source: "momo", phone: "024 000 0001" },
  });
const started = await start("try-1");
for (const { response, data } of [started, await start("try-1")]) {
  console.log(response.status, data?.status, data?.action.type);
}

const refused = await start("try-2");
if (refused.error?.error === "attempt_open" && Number(refused.response.headers.get("Retry-After")) > 0) {
  console.log(`${refused.error.error}, with Retry-After`);
}

if (started.data) {
  const attempt = await sika.GET("/v1/attempts/{id}", { params: { path: { id: started.data.id } } });
  console.log(attempt.data?.status, attempt.data?.amount_minor);
}

const attempts = await sika.GET("/v1/attempts", { params: { query: { reference: "order/2" } } });
console.log(attempts.data?.items.length, "listed");
