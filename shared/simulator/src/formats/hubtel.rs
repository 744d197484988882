//! Hubtel.

use serde_json::{Value, json};
use sika_core::money::Unit::Major;

use super::{Answer, Format, number};
use crate::{Account, Sale, Step, account::Call};

pub(super) const FORMAT: Format = Format {
    provider: "hubtel",
    features: &[],
    currency: "GHS",
    sample_id: |number| format!("pay-{number}"),
    rate_limit: |_| None,
    events: |_, sale, step, _| events(sale, step),
    is_authorised: Account::has_basic,
    answer,
};

fn events(sale: &Sale, step: Step) -> Vec<Value> {
    let (code, message) = match step {
        Step::Approve => ("0000", "success"),
        Step::Fail => ("2001", "failed"),
        _ => return Vec::new(),
    };
    vec![json!({ "ResponseCode": code, "Message": message, "Data": {
        "ClientReference": sale.id, "TransactionId": format!("{:032x}", sale.number), "PaymentDate": sale.changed_at,
        "Amount": number(sale.money, Major), "Charges": number(sale.fee(), Major), "AmountAfterCharges": number(sale.net(), Major),
    }})]
}

fn answer(account: &Account, call: &Call<'_>) -> Answer {
    if call.path
        != [
            "transactions",
            super::setting(&account.source, "account")?.to_string().trim_matches(['"', ' ']),
            "status",
        ]
    {
        return None;
    }
    let Some(sale) = account.sale(&call.query("clientReference")?) else {
        return Some((404, json!({ "message": "No such payment", "responseCode": "404" })));
    };
    let status = match sale.settled_at {
        None => "Unpaid",
        Some(_) if sale.balance() > 0 => "Paid",
        Some(_) => "Refunded",
    };
    Some((
        200,
        json!({ "message": "Successful", "responseCode": "0000", "data": {
            "status": status, "date": sale.settled_at.unwrap_or(sale.created_at), "clientReference": sale.id,
            "transactionId": format!("{:032x}", sale.number), "currencyCode": null, "isFulfilled": null,
            "amount": number(sale.money, Major), "charges": number(sale.fee(), Major), "amountAfterCharges": number(sale.net(), Major),
        }}),
    ))
}
