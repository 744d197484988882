//! Web Rabbit.

mod start;

use std::time::Duration;

use serde_json::{Value, json};
use sika_core::{Timestamp, money::Unit::Major, time::Window};

use super::{Answer, Format, number, object};
use crate::{Account, Feature, Reason, Sale, State, Step, call::Call};

pub(super) const FORMAT: Format = Format {
    provider: "webrabbit",
    source_name: "rabbit",
    features: &[
        Feature::Signed,
        Feature::Lists,
        Feature::NoReference,
        Feature::Reversals,
        Feature::Corrections,
        Feature::Fees,
    ],
    unlisted_returns_within: Some(Duration::from_hours(7 * 24)),
    sample_id: |number, _| format!("{number:012}"),
    rate_limit: |_| Some((60, 10)),
    events,
    answer,
    start: start::answer,
    ..Format::BASE
};

/// The status, the reason's code, the network's code and the reason in words.
fn standing(sale: &Sale) -> (&'static str, &'static str, Option<&'static str>, &'static str) {
    let (status, reason_code, code, reason) = match sale.state {
        State::Pending => ("pending", "prompt_sent", None, "Waiting for the payer"),
        State::Failed => match sale.reason() {
            None | Some(Reason::NoMoney) => {
                ("failed", "insufficient_funds", Some("01"), "Not enough in the wallet")
            }
            Some(Reason::Declined) => ("failed", "declined", Some("01"), "The payer declined"),
            Some(Reason::NoAnswer) => ("failed", "prompt_expired", Some("01"), "The prompt was not answered"),
            Some(Reason::UnknownPayer | Reason::Unavailable) => {
                ("failed", "upstream_error", None, "The network did not answer")
            }
        },
        State::Approved => ("approved", "approved", Some("00"), "Paid"),
        State::Reversed => ("reversed", "reversed", None, "Reversed by the network"),
        State::Corrected => ("failed", "settled_in_error", None, "Never collected"),
    };
    (sale.said(status), reason_code, code, reason)
}

/// The fee and the net amount. A sale that is not collected has no fee, and a reversed one no net amount either.
fn fee_and_net(sale: &Sale) -> (Value, Value) {
    let (fee, net) = match sale.state {
        State::Approved => (sale.fee(), sale.net()),
        State::Reversed => (sale.part(0), sale.part(0)),
        State::Pending | State::Failed | State::Corrected => (sale.part(0), sale.money),
    };
    (number(fee, Major), number(net, Major))
}

fn transaction(sale: &Sale) -> Value {
    let (fee, net) = fee_and_net(sale);
    let (status, reason_code, code, reason) = standing(sale);
    let changed_at = sale.changed_at.map(|at| sale.shown(at));
    let correction = (sale.state == State::Corrected)
        .then(|| json!({ "previously_reported_status": "approved", "corrected_at": changed_at }));
    json!({
        "transaction_id": sale.id, "provider_transaction_id": format!("UP-{}", sale.number),
        "status": status, "resolved_status": status, "reason_code": reason_code, "code": code, "reason": reason,
        "subscriber_number": sale.phone.replacen("233", "0", 1), "currency": sale.money.currency,
        "gross_amount": number(sale.money, Major), "fee_amount": fee, "net_amount": net,
        "created_at": sale.created_at,
        "settled_at": sale.shown_settled_at().filter(|_| sale.state != State::Corrected),
        "reversed_at": changed_at.filter(|_| sale.state == State::Reversed),
        "correction": correction,
    })
}

fn events(account: &Account, sale: &Sale, step: Step, now: Timestamp) -> Vec<Value> {
    let kind = match step {
        Step::Approve => "collection.approved",
        Step::Fail | Step::FailStranger | Step::Correct => "collection.failed",
        Step::Reverse => "collection.reversed",
        _ => return Vec::new(),
    };
    vec![json!({
        "id": format!("00000000-0000-4000-8000-{:012x}", now.millis()), "type": kind, "mode": account.source.mode, "created_at": sale.shown(now),
        "data": { "object": transaction(sale), "resource_type": "transaction", "resource_id": sale.id },
    })]
}

fn list_item(account: &Account, sale: &Sale) -> Value {
    let (status, _, code, reason) = standing(sale);
    let (fee, net) = fee_and_net(sale);
    sale.with_echo(json!({
        "description": sale.terms.as_ref().and(sale.reference.as_ref()),
        "provider_transaction_id": sale.id, "mode": account.source.mode, "type": "collection", "channel": "momo",
        "gross_amount": number(sale.money, Major), "fee_amount": fee, "net_amount": net, "currency": sale.money.currency,
        "status": status, "provider_code": code, "provider_reason": reason, "created_at": sale.created_at,
    }))
}

/// The sale that the request with this idempotency key made. For a sale that no request made, the shop's reference
/// stands for the key.
fn made_by<'a>(account: &'a Account, key: &str) -> Option<&'a Sale> {
    match account.keys.made_by(key) {
        Some(id) => account.sale(id),
        None => account.with_reference(key).find(|sale| sale.terms.is_none()),
    }
}

fn answer(account: &Account, call: &Call<'_>) -> Answer {
    match call.path[..] {
        ["v1", "transactions", id] => Some(match account.sale(id) {
            Some(sale) => (200, transaction(sale)),
            None => (404, json!({ "error": "transaction_not_found", "transaction_id": id })),
        }),
        ["v1", "transactions"] => {
            let mut window = Window::between(
                call.parsed("from"),
                call.parsed("to").map(|to: Timestamp| to + Duration::from_millis(1)),
            );
            window.to = window.to.min(call.cursor("cursor").unwrap_or(window.to));
            let limit = call.parsed("limit").unwrap_or(25).min(account.page_size);
            let mut sales: Box<dyn Iterator<Item = &Sale>> = match call.query("idempotency_key") {
                Some(key) => Box::new(made_by(account, key).into_iter()),
                None => Box::new(account.created_in(window)),
            };
            let page: Vec<&Sale> = sales.by_ref().take(limit).collect();
            let next_cursor = sales.next().and(page.last()).map(|sale| sale.created_at);
            let items = page.iter().map(|sale| list_item(account, sale)).collect();
            Some((
                200,
                object([("items", items), ("next_cursor", json!(next_cursor)), ("limit", limit.into())]),
            ))
        }
        _ => None,
    }
}
