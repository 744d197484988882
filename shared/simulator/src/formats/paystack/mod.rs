//! Paystack.

mod start;

use std::time::Duration;

use serde_json::{Value, json};
use sika_core::{Mode, Timestamp, money::Unit::Hundredths, time::Window};

use super::{Answer, Format, amount, number, object, page_of};
use crate::{
    Account, Cause, Dispute, DisputeState, Feature, Quirk, Reason, Refund, RefundState, Sale, State, Step,
    call::Call,
};

pub(super) const FORMAT: Format = Format {
    provider: "paystack",
    source_name: "paystack",
    features: &[
        Feature::Signed,
        Feature::Lists,
        Feature::IdIsReference,
        Feature::AnyCase,
        Feature::Retries,
        Feature::Refunds,
        Feature::PartialRefunds,
        Feature::SlowRefunds,
        Feature::Disputes,
        Feature::Concessions,
        Feature::Fees,
    ],
    quirks: &[Quirk::PartialRefundReadsReversed],
    dated: &[Cause::Collection, Cause::Refund, Cause::SlowRefund, Cause::Chargeback],
    currencies: &["GHS", "NGN", "XOF"],
    rate_limit: |mode| Some((if mode == Mode::Live { 600 } else { 100 }, 60)),
    events,
    answer,
    start: start::answer,
    ..Format::BASE
};

fn status(account: &Account, sale: &Sale) -> (&'static str, &'static str) {
    let is_refunding = sale.refunds.iter().any(|refund| refund.state == RefundState::Pending);
    let reads_reversed = sale.refunded() > 0 && account.has(Quirk::PartialRefundReadsReversed);
    match sale.state {
        State::Pending => ("abandoned", "The transaction was not completed"),
        State::Failed if sale.reason() == Some(Reason::NoMoney) => ("failed", "Insufficient Funds"),
        State::Failed | State::Corrected => ("failed", "Declined"),
        State::Approved if is_refunding => ("reversal-pending", "Approved"),
        State::Approved if sale.balance() > 0 && !reads_reversed => ("success", "Approved"),
        State::Approved | State::Reversed => ("reversed", "Approved"),
    }
}

fn transaction(account: &Account, sale: &Sale) -> Value {
    let (status, response) = status(account, sale);
    let payer = sale.latest_payer();
    sale.with_echo(json!({
        "id": sale.number, "domain": account.source.mode, "status": sale.said(status), "reference": sale.id,
        "amount": number(sale.money, Hundredths), "fees": sale.settled_at.map(|_| number(sale.fee(), Hundredths)),
        "currency": sale.money.currency, "channel": "mobile_money", "metadata": "", "gateway_response": response,
        "created_at": sale.created_at, "paid_at": sale.shown_settled_at(), "paidAt": sale.shown_settled_at(),
        "authorization": { "mobile_money_number": format!("+{}", sale.phone_of(payer)) }, "customer": { "email": payer.email() },
    }))
}

fn refund_status(refund: &Refund) -> &'static str {
    match refund.state {
        RefundState::Pending => "pending",
        RefundState::Done => "processed",
        RefundState::Failed => "failed",
    }
}

fn refund_row(sale: &Sale, refund: &Refund) -> Value {
    let refunded_at = refund.done_at.filter(|_| refund.state == RefundState::Done);
    json!({
        "id": refund.number, "transaction": sale.number, "dispute": refund.dispute, "status": refund_status(refund),
        "amount": number(sale.part(refund.minor), Hundredths), "currency": sale.money.currency,
        "refunded_at": refunded_at.map(|at| sale.shown(at)), "createdAt": refund.at,
    })
}

fn dispute_row(account: &Account, sale: &Sale, dispute: &Dispute) -> Value {
    let (status, resolution) = match dispute.state {
        DisputeState::Open => ("awaiting-merchant-feedback", None),
        DisputeState::Won => ("resolved", Some("declined")),
        DisputeState::Lost => ("resolved", Some("auto-accepted")),
        DisputeState::Conceded => ("resolved", Some("merchant-accepted")),
    };
    json!({
        "id": dispute.number, "status": status, "resolution": resolution, "domain": account.source.mode,
        "refund_amount": number(sale.part(dispute.minor), Hundredths), "currency": sale.money.currency,
        "category": "chargeback", "transaction_reference": null, "transaction": transaction(account, sale),
        "createdAt": dispute.at, "resolvedAt": dispute.closed_at.map(|at| sale.shown(at)),
    })
}

fn events(account: &Account, sale: &Sale, step: Step, _: Timestamp) -> Vec<Value> {
    let mut events = Vec::new();
    if step.collects() {
        events.push(json!({ "event": "charge.success", "data": transaction(account, sale) }));
    }
    if let Some(dispute) = sale.dispute_of(step) {
        let what = if dispute.state == DisputeState::Open { "create" } else { "resolve" };
        events.push(
            json!({ "event": format!("charge.dispute.{what}"), "data": dispute_row(account, sale, dispute) }),
        );
    }
    if let Some(refund) = sale.refund_of(step) {
        // It has no id and no time.
        let status = refund_status(refund);
        events.push(json!({ "event": format!("refund.{status}"), "data": {
            "status": status, "transaction_reference": sale.id, "refund_reference": null, "domain": account.source.mode,
            "amount": amount(sale.part(refund.minor), Hundredths), "currency": sale.money.currency,
        }}));
    }
    events
}

fn found(data: Value, meta: Value) -> Answer {
    Some((200, object([("status", true.into()), ("data", data), ("meta", meta)])))
}

fn page_size(account: &Account, call: &Call<'_>) -> usize {
    call.parsed("perPage").unwrap_or(50).min(account.page_size).max(1)
}

fn list<T>(account: &Account, call: &Call<'_>, rows: &[T], row: impl Fn(&T) -> Value) -> Answer {
    let (page, size) = (call.cursor("page").unwrap_or(1), page_size(account, call));
    let meta =
        json!({ "total": rows.len(), "perPage": size, "page": page, "pageCount": rows.len().div_ceil(size) });
    found(page_of(rows, page, size).iter().map(row).collect(), meta)
}

fn answer(account: &Account, call: &Call<'_>) -> Answer {
    let one = |sale: Option<&Sale>, status| match sale {
        Some(sale) => found(transaction(account, sale), Value::Null),
        None => Some((
            status,
            json!({ "status": false, "message": "Transaction reference not found", "code": "transaction_not_found" }),
        )),
    };
    let numbered = |digits: &str| account.numbered(digits.parse().ok()?);
    let window = Window::between(
        call.parsed("from"),
        call.parsed("to").map(|to: Timestamp| to + Duration::from_millis(1)),
    );
    let of = match call.query("transaction").map(numbered) {
        Some(None) => return list(account, call, &[], Value::clone),
        of => of.flatten(),
    };
    match call.path[..] {
        ["transaction", "verify", reference] => one(account.sale(reference), 400),
        ["transaction", digits] => one(numbered(digits), 404),
        ["transaction"] => {
            let start: Option<u64> = call.cursor("next");
            let mut sales =
                account.created_in(window).skip_while(|sale| start.is_some_and(|start| sale.number != start));
            let size = page_size(account, call);
            let items = sales.by_ref().take(size).map(|sale| transaction(account, sale)).collect();
            found(items, json!({ "next": sales.next().map(|sale| sale.number.to_string()), "perPage": size }))
        }
        ["refund"] => {
            list(account, call, &account.refunds_in(window, of), |(sale, refund)| refund_row(sale, refund))
        }
        ["dispute"] => list(account, call, &account.disputes_in(window, of), |(sale, dispute)| {
            dispute_row(account, sale, dispute)
        }),
        _ => None,
    }
}
