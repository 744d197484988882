//! Paystack.

use serde_json::{Value, json};
use sika_core::{
    money::Unit::Hundredths,
    time::{SECOND, Window},
};
use sika_providers::Source;

use super::{Answer, Format, amount, number};
use crate::{Account, Sale, State, Step, account::Call};

pub(super) const FORMAT: Format = Format {
    provider: "paystack",
    features: &[],
    currency: "GHS",
    sample_id: |number| format!("pay-{number}"),
    rate_limit: |mode| Some((if mode == sika_core::Mode::Live { 600 } else { 100 }, 60)),
    events: |source, sale, step, _| events(source, sale, step),
    is_authorised: Account::has_bearer,
    answer,
};

fn transaction(source: &Source, sale: &Sale) -> Value {
    let (status, response) = match sale.state {
        State::Pending => ("abandoned", "The transaction was not completed"),
        State::Failed | State::Corrected => ("failed", "Declined"),
        State::Approved if sale.balance() > 0 => ("success", "Approved"),
        State::Approved | State::Reversed => ("reversed", "Approved"),
    };
    json!({
        "id": sale.number, "domain": source.mode, "status": status, "reference": sale.id, "gateway_response": response,
        "amount": number(sale.money, Hundredths), "fees": sale.settled_at.map(|_| number(sale.fee(), Hundredths)),
        "currency": sale.money.currency, "channel": "mobile_money", "metadata": "",
        "created_at": sale.created_at, "paid_at": sale.settled_at, "paidAt": sale.settled_at,
        "authorization": { "mobile_money_number": format!("+{}", sale.phone) }, "customer": { "email": "payer@example.com" },
    })
}

fn events(source: &Source, sale: &Sale, step: Step) -> Vec<Value> {
    let refund = |status: &str| {
        let sum = sale.part(sale.refunds.last().map_or(0, |refund| refund.minor));
        json!({ "event": format!("refund.{status}"), "data": {
            "status": status, "transaction_reference": sale.id, "refund_reference": null,
            "amount": amount(sum, Hundredths), "currency": sum.currency, "domain": source.mode,
        }})
    };
    vec![match step {
        Step::Approve => json!({ "event": "charge.success", "data": transaction(source, sale) }),
        Step::Refund(_) => refund("processed"),
        Step::FailRefund => refund("failed"),
        Step::Reverse => json!({ "event": "charge.dispute.resolve", "data": {
            "id": sale.number + 1, "status": "resolved", "resolution": "auto-accepted", "domain": source.mode,
            "transaction_reference": null, "transaction": transaction(source, sale),
        }}),
        _ => return Vec::new(),
    }]
}

fn answer(account: &Account, call: &Call<'_>) -> Answer {
    let found = |data: Value, meta: Value| Some((200, json!({ "status": true, "data": data, "meta": meta })));
    match call.path[..] {
        ["transaction", "verify", id] => match account.sale(id) {
            Some(sale) => found(transaction(&account.source, sale), Value::Null),
            None => Some((
                400,
                json!({ "status": false, "message": "Transaction reference not found", "code": "transaction_not_found" }),
            )),
        },
        ["refund"] => {
            let sale = account.numbered(call.parsed("transaction")?)?;
            let items = sale.refunds.iter().map(|refund| json!({
                "id": refund.number, "transaction": sale.number, "amount": number(sale.part(refund.minor), Hundredths),
                "status": if refund.failed { "failed" } else { "processed" },
            }));
            found(items.collect(), json!({ "page": 1, "pageCount": 1 }))
        }
        ["transaction"] => {
            let window = Window::between(
                call.parsed("from"),
                call.parsed("to").map(|to: sika_core::Timestamp| to + SECOND / 1000),
            );
            let start: Option<u64> = call.parsed("next");
            let mut sales =
                account.created_in(window).skip_while(|sale| start.is_some_and(|start| sale.number != start));
            let limit = call.parsed("perPage").unwrap_or(50).min(account.page_size);
            let items = sales.by_ref().take(limit).map(|sale| transaction(&account.source, sale)).collect();
            found(
                items,
                json!({ "next": sales.next().map(|sale| sale.number.to_string()), "perPage": limit }),
            )
        }
        _ => None,
    }
}
