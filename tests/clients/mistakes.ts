// The compiler must refuse each line that is marked as wrong, and no other.

import createClient from "openapi-fetch";
import type { components, paths } from "./sika.js";

const sika = createClient<paths>();
const order = { reference: "o", amount: "5", currency: "GHS" };
const refund = { source: "s", transaction_id: "t", refund_id: "r", amount: "5" };
const params = { path: { transaction_id: "t" } };

sika.POST("/v1/orders", { body: order });
sika.POST("/v1/orders", { body: { reference: "o", amount: "5" } }); // wrong
sika.POST("/v1/orders", { body: { ...order, amount_minor: "500" } }); // wrong
sika.POST("/v1/refunds", { body: refund });
sika.POST("/v1/refunds", { body: { source: "s", transaction_id: "t", amount: "5" } }); // wrong
sika.POST("/v1/refunds", { body: { ...refund, refunded_at: 1 } }); // wrong
sika.POST("/v1/transactions/{transaction_id}/assign", { params, body: { reference: "o", force: "yes" } }); // wrong
sika.GET("/v1/concerns", { params: { query: { kind: "late" } } }); // wrong

const keyed = { header: { "Idempotency-Key": "k" } };
sika.POST("/v1/attempts", { params: keyed, body: { reference: "o", source: "s" } });
sika.POST("/v1/attempts", { params: keyed, body: { reference: "o", phone: "0240000001" } }); // wrong
sika.POST("/v1/attempts", { body: { reference: "o", source: "s" } }); // wrong
sika.GET("/v1/attempts", { params: { query: { limit: 1 } } }); // wrong

export const misspelt: components["schemas"]["OrderRegistration"] = { ...order, ammount: "5" }; // wrong

export function read(event: components["schemas"]["Event"]): number | null {
  if (event.type === "order.shipped") return 0; // wrong
  if (event.type === "payment.approved") return event.data.paid_minor; // wrong
  if (event.type === "order.paid") return event.data.refunded_minor; // wrong
  return null;
}

type Schemas = components["schemas"];
export const ofAnswer = (payment: Schemas["Payment"]): string | null => payment.attempt_id;
export const ofEvent = (payment: Schemas["EventPayment"]): string | null => payment.attempt_id; // wrong
