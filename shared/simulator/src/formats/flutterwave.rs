//! Flutterwave v3.

use serde_json::{Value, json};
use sika_core::{
    Timestamp,
    money::{Currency, Unit::Major},
    time::{DAY, Window},
};

use super::{Answer, Format, number};
use crate::{Account, Refund, Sale, State, Step, account::Call};

pub(super) const FORMAT: Format = Format {
    provider: "flutterwave",
    features: &[],
    currency: "GHS",
    sample_id: |number| number.to_string(),
    rate_limit: |_| None,
    events: |_, sale, step, _| events(sale, step),
    is_authorised: Account::has_bearer,
    answer,
};

fn id(sale: &Sale) -> Value {
    sale.id.parse::<u64>().map_or(sale.id.as_str().into(), Value::from)
}

fn transaction(sale: &Sale) -> Value {
    let (status, response) = match sale.state {
        State::Pending => ("pending", "Transaction in progress"),
        State::Failed => ("failed", "Declined"),
        _ => ("successful", "Approved"),
    };
    json!({
        "id": id(sale), "tx_ref": sale.reference, "flw_ref": format!("FLW-{}", sale.number), "status": status,
        "amount": number(sale.money, Major), "app_fee": number(sale.fee(), Major), "currency": sale.money.currency,
        "processor_response": response, "created_at": sale.created_at, "customer": { "phone_number": sale.phone },
    })
}

fn refund(sale: &Sale, refund: &Refund) -> Value {
    json!({
        "id": refund.number, "TransactionId": id(sale), "AmountRefunded": number(sale.part(refund.minor), Major),
        "FlwRef": format!("FLW-{}", sale.number), "status": if refund.failed { "failed" } else { "completed-momo" },
    })
}

fn events(sale: &Sale, step: Step) -> Vec<Value> {
    match step {
        Step::Approve | Step::Fail => vec![json!({ "event": "charge.completed", "data": transaction(sale) })],
        Step::Refund(_) | Step::FailRefund => {
            sale.refunds.last().map(|last| refund(sale, last)).into_iter().collect()
        }
        _ => Vec::new(),
    }
}

fn answer(account: &Account, call: &Call<'_>) -> Answer {
    let found = |data: Option<Value>| match data {
        Some(data) => Some((200, json!({ "status": "success", "data": data }))),
        None => Some((
            400,
            json!({ "status": "error", "message": "No transaction was found for this id", "data": null }),
        )),
    };
    match call.path[..] {
        ["v3", "transactions", id, "verify"] => found(account.sale(id).map(transaction)),
        ["v3", "refunds", id] => {
            let number: u64 = id.parse().ok()?;
            let sale = account.numbered(number / 1000);
            found(sale.and_then(|sale| {
                Some(refund(sale, sale.refunds.iter().find(|refund| refund.number == number)?))
            }))
        }
        ["v3", "transactions"] => {
            let currency: Currency = call.query("currency").as_deref().unwrap_or("NGN").parse().ok()?;
            let window =
                Window::between(call.parsed("from"), call.parsed("to").map(|to: Timestamp| to + DAY));
            let sales: Vec<&Sale> =
                account.created_in(window).filter(|sale| sale.money.currency == currency).collect();
            let (page, size): (usize, _) = (call.parsed("page").unwrap_or(1), account.page_size.min(10));
            let data: Vec<Value> = sales
                .iter()
                .skip(page.checked_sub(1)? * size)
                .take(size)
                .map(|sale| transaction(sale))
                .collect();
            let page_info = json!({ "total": sales.len(), "current_page": page, "total_pages": sales.len().div_ceil(size) });
            Some((200, json!({ "status": "success", "meta": { "page_info": page_info }, "data": data })))
        }
        _ => None,
    }
}
