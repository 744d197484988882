//! Hubtel.

mod start;

use std::time::Duration;

use serde_json::{Value, json};
use sika_core::{Timestamp, money::Unit::Major};

use super::{Answer, Format, number, number_setting};
use crate::{Account, Cause, Feature, Sale, Step, call::Call};

pub(super) const FORMAT: Format = Format {
    provider: "hubtel",
    source_name: "hubtel",
    source_settings: || json!({ "account": "2010001" }),
    gives_phone: |_| false,
    features: &[
        Feature::FailsOnlyByWebhook,
        Feature::IdIsReference,
        Feature::Retries,
        Feature::Refunds,
        Feature::Fees,
    ],
    dated: &[Cause::Collection],
    unlisted_returns_within: Some(Duration::from_hours(45 * 24)),
    events,
    is_authorised: Account::has_basic,
    answer,
    start: start::answer,
    ..Format::BASE
};

fn merchant(account: &Account) -> Option<String> {
    number_setting(account, "account")
}

fn own_id(sale: &Sale) -> String {
    format!("{:032x}", sale.number)
}

fn events(_: &Account, sale: &Sale, step: Step, now: Timestamp) -> Vec<Value> {
    if let Some(terms) = sale.terms.as_ref().filter(|_| step.collects() || step.fails()) {
        return vec![start::callback(sale, terms, step)];
    }
    let (code, message) = match step {
        Step::Approve => ("0000", "success"),
        Step::Fail | Step::FailStranger => ("2001", "failed"),
        Step::Refund(minor) => {
            let data = json!({ "orderId": own_id(sale), "amount": number(sale.part(minor), Major) });
            return vec![json!({ "responseCode": "0000", "data": data })];
        }
        _ => return Vec::new(),
    };
    vec![json!({ "ResponseCode": code, "Message": message, "Data": {
        "ClientReference": sale.id, "TransactionId": own_id(sale), "OrderId": own_id(sale), "PaymentDate": sale.shown(now),
        "Amount": number(sale.money, Major), "Charges": number(sale.fee(), Major), "AmountAfterCharges": number(sale.net(), Major),
    }})]
}

fn answer(account: &Account, call: &Call<'_>) -> Answer {
    if call.path != ["transactions", &merchant(account)?, "status"] {
        return None;
    }
    let sale = match call.query("clientReference") {
        Some(reference) => account.sale(reference),
        None => {
            let number = u64::from_str_radix(call.query("hubtelTransactionId")?, 16);
            number.ok().and_then(|number| account.numbered(number))
        }
    };
    let Some(sale) = sale else {
        return Some((404, json!({ "message": "No such payment", "responseCode": "404" })));
    };
    let status = match sale.settled_at {
        None => "Unpaid",
        Some(_) if sale.balance() > 0 => "Paid",
        Some(_) => "Refunded",
    };
    let data = json!({
        "status": sale.said(status), "date": sale.shown_settled_at().unwrap_or(sale.created_at), "clientReference": sale.id,
        "transactionId": own_id(sale), "currencyCode": null, "isFulfilled": null,
        "amount": number(sale.money, Major), "charges": number(sale.fee(), Major), "amountAfterCharges": number(sale.net(), Major),
    });
    Some((200, json!({ "message": "Successful", "responseCode": "0000", "data": data })))
}
