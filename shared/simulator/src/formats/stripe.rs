//! Stripe.

use serde_json::{Value, json};
use sika_core::{Mode, Timestamp, time::Window};
use sika_providers::{Source, stripe};

use super::{Answer, Format, number};
use crate::{Account, Sale, State, Step, account::Call};

pub(super) const FORMAT: Format = Format {
    provider: "stripe",
    features: &[],
    currency: "GHS",
    sample_id: |number| format!("pi_{number:x}"),
    rate_limit: |_| Some((25, 1)),
    events,
    is_authorised: Account::has_bearer,
    answer,
};

fn sum(sale: &Sale, minor: i64) -> String {
    number(sale.part(minor), stripe::unit(sale.money.currency))
}

fn currency(sale: &Sale) -> String {
    sale.money.currency.code().to_lowercase()
}

fn charge(sale: &Sale) -> Value {
    let is_paid = sale.settled_at.is_some();
    json!({
        "id": format!("ch_{}", sale.number), "object": "charge", "payment_intent": sale.id, "currency": currency(sale),
        "status": if is_paid { "succeeded" } else { "failed" }, "captured": is_paid, "disputed": sale.disputed,
        "amount": sum(sale, sale.money.minor), "amount_refunded": sum(sale, sale.refunded()),
        "created": sale.settled_at.unwrap_or(sale.created_at).seconds(), "metadata": { "reference": sale.reference },
    })
}

fn intent(source: &Source, sale: &Sale, expand: bool) -> Value {
    let (status, received) = match sale.state {
        State::Pending => ("processing", 0),
        State::Failed => ("requires_payment_method", 0),
        _ => ("succeeded", sale.money.minor),
    };
    let latest_charge =
        (sale.state != State::Pending).then(|| if expand { charge(sale) } else { charge(sale)["id"].take() });
    let error = json!({ "code": "card_declined", "decline_code": "insufficient_funds", "message": "The card was declined" });
    json!({
        "id": sale.id, "object": "payment_intent", "status": status, "livemode": source.mode == Mode::Live,
        "amount": sum(sale, sale.money.minor), "amount_received": sum(sale, received), "currency": currency(sale),
        "created": sale.created_at.seconds(), "latest_charge": latest_charge, "metadata": { "reference": sale.reference },
        "last_payment_error": (sale.state == State::Failed).then_some(error),
    })
}

fn dispute(sale: &Sale) -> Value {
    let status = if sale.state == State::Reversed { "lost" } else { "won" };
    json!({ "id": format!("dp_{}", sale.number), "object": "dispute", "payment_intent": sale.id, "status": status })
}

fn events(source: &Source, sale: &Sale, step: Step, now: Timestamp) -> Vec<Value> {
    let intent = intent(source, sale, false);
    let objects = match step {
        Step::Prompt => vec![("payment_intent.processing", intent)],
        Step::Fail => vec![("payment_intent.payment_failed", intent)],
        Step::Approve => vec![("payment_intent.succeeded", intent), ("charge.succeeded", charge(sale))],
        Step::Refund(_) => vec![("charge.refunded", charge(sale))],
        Step::FailRefund => vec![(
            "refund.failed",
            json!({ "object": "refund", "payment_intent": sale.id, "status": "failed" }),
        )],
        Step::Reverse | Step::Restore => vec![("charge.dispute.closed", dispute(sale))],
        Step::Correct => Vec::new(),
    };
    let event = |(kind, object): (&str, Value)| {
        json!({
            "id": format!("evt_{:x}", now.millis()), "object": "event", "type": kind, "created": now.seconds(),
            "livemode": source.mode == Mode::Live, "data": { "object": object },
        })
    };
    objects.into_iter().map(event).collect()
}

fn answer(account: &Account, call: &Call<'_>) -> Answer {
    let list = |data: Vec<Value>, has_more: bool| {
        Some((200, json!({ "object": "list", "data": data, "has_more": has_more })))
    };
    let expand = call.query("expand[]").is_some_and(|path| path.ends_with("latest_charge"));
    match call.path[..] {
        ["v1", "payment_intents", id] => Some(match account.sale(id) {
            Some(sale) => (200, intent(&account.source, sale, expand)),
            None => (404, json!({ "error": { "code": "resource_missing" } })),
        }),
        ["v1", "disputes"] => {
            let sale = account.sale(&call.query("payment_intent")?).filter(|sale| sale.disputed);
            list(sale.map(dispute).into_iter().collect(), false)
        }
        ["v1", "checkout", "sessions"] => list(Vec::new(), false),
        ["v1", "payment_intents"] => {
            let bound = |name| call.parsed(name).map(Timestamp::from_seconds);
            let mut sales = account.created_in(Window::between(bound("created[gte]"), bound("created[lt]")));
            if let Some(after) = call.query("starting_after") {
                sales.find(|sale| sale.id == after)?;
            }
            let limit = call.parsed("limit").unwrap_or(10).min(account.page_size);
            let data = sales.by_ref().take(limit).map(|sale| intent(&account.source, sale, expand)).collect();
            list(data, sales.next().is_some())
        }
        _ => None,
    }
}
