// Prints a line for each event. The test writes them into events.ts, so that the compiler checks every one.

import { events } from "./events.js";
import type { components } from "./sika.js";

function held(event: components["schemas"]["Event"]): number | null {
  switch (event.type) {
    case "order.paid":
    case "order.underpaid":
    case "order.overpaid":
    case "order.refunded":
    case "order.updated":
    case "order.cancelled":
    case "order.expired":
    case "order.paid_late":
      return event.data.paid_minor;
    default:
      return event.data.balance_minor;
  }
}

for (const event of events) {
  console.log(JSON.stringify([event.id, event.type, held(event)]));
}
