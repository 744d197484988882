//! M-Pesa Kenya: STK pushes, and C2B payments with Pull.

use std::time::Duration;

use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::{Value, json};
use sika_core::{
    Timestamp,
    money::Unit::Major,
    time::{HOUR, SECOND, Window},
};
use sika_providers::Credential;

use super::{Answer, Format, amount, number, setting};
use crate::{Account, Cause, Fault, Feature, Oddity, Quirk, Sale, State, Step, call::Call};

const PULL_REACH: Duration = Duration::from_hours(48);

pub(super) const FORMAT: Format = Format {
    provider: "mpesa",
    source_name: "daraja",
    source_settings: || json!({ "shortcode": "600100" }),
    variant: Some(("payments", "c2b", &C2B)),
    features: &[
        Feature::NoReference,
        Feature::NoTimes,
        Feature::NoAmounts,
        Feature::WholeUnits,
        Feature::SingleDelivery,
        Feature::LateSuccess,
        Feature::HiddenRefunds,
    ],
    sample_id: |number, _| format!("ws_CO_05102026{number:012}"),
    events: push_events,
    ..DARAJA
};

const C2B: Format = Format {
    source_name: "paybill",
    source_settings: || json!({ "shortcode": "600200", "payments": "c2b" }),
    features: &[
        Feature::Lists,
        Feature::OnlyPaid,
        Feature::WholeUnits,
        Feature::SingleDelivery,
        Feature::HiddenRefunds,
    ],
    quirks: &[Quirk::EmptyIsAnError],
    dated: &[Cause::Collection],
    forgets_after: Some(PULL_REACH),
    sample_id: |number, _| receipt(number),
    events: confirmation,
    ..DARAJA
};

const DARAJA: Format = Format {
    provider: "mpesa",
    currencies: &["KES"],
    // The token call has one check, and the others another.
    is_authorised: |_, _| true,
    answer,
    ..Format::BASE
};

fn receipt(number: u64) -> String {
    format!("U{number:09X}")
}

fn shortcode(account: &Account) -> String {
    setting(&account.source, "shortcode").map(Value::to_string).unwrap_or_default().replace(['"', ' '], "")
}

/// A Kenyan clock's reading, as `2026-10-05T12:30:21`.
fn clock(at: Timestamp) -> String {
    (at + HOUR * 3).to_the_second().replace('Z', "")
}

fn digits(at: Timestamp) -> String {
    clock(at).replace(['-', 'T', ':'], "")
}

fn result(sale: &Sale) -> (u32, &'static str) {
    match (sale.state, sale.number % 3) {
        (State::Pending, _) => (4999, "The transaction is still under processing"),
        // Only a failure gets a code that no document has.
        (State::Failed, _) if sale.oddity == Some(Oddity::UnknownStatus) => {
            (2029, "Failed due to an unresolved reason type")
        }
        (State::Failed, 0) => (1, "The balance is insufficient for the transaction"),
        (State::Failed, 1) => (1032, "Request cancelled by user"),
        (State::Failed, _) => (1037, "DS timeout user cannot be reached"),
        _ => (0, "The service request is processed successfully."),
    }
}

fn push_events(_: &Account, sale: &Sale, step: Step, now: Timestamp) -> Vec<Value> {
    if !(step.collects() || step.fails()) {
        return Vec::new();
    }
    let (code, words) = result(sale);
    let mut callback = json!({
        "MerchantRequestID": format!("2911-{}-1", sale.number), "CheckoutRequestID": sale.id,
        "ResultCode": code, "ResultDesc": words,
    });
    if step.collects() {
        callback["CallbackMetadata"] = json!({ "Item": [
            { "Name": "Amount", "Value": number(sale.money, Major) },
            { "Name": "MpesaReceiptNumber", "Value": receipt(sale.number) },
            { "Name": "Balance" },
            { "Name": "TransactionDate", "Value": digits(now).parse::<u64>().ok() },
            { "Name": "PhoneNumber", "Value": sale.phone.parse::<u64>().ok() },
        ]});
    }
    vec![json!({ "Body": { "stkCallback": callback } })]
}

fn confirmation(account: &Account, sale: &Sale, step: Step, now: Timestamp) -> Vec<Value> {
    let body = || {
        json!({
            "TransactionType": "Pay Bill", "TransID": sale.id, "TransTime": digits(sale.shown(now)),
            "TransAmount": amount(sale.money, Major), "BusinessShortCode": shortcode(account),
            "BillRefNumber": sale.reference.as_deref().unwrap_or(""), "OrgAccountBalance": "49197.00", "MSISDN": "2547 ***** 001",
        })
    };
    step.collects().then(body).into_iter().collect()
}

fn error(code: &str, message: &str) -> Answer {
    Some((
        code[..3].parse().ok()?,
        json!({ "requestId": "4788-81090592-1", "errorCode": code, "errorMessage": message }),
    ))
}

fn answer(account: &Account, call: &Call<'_>) -> Answer {
    match call.path[..] {
        ["oauth", "v1", "generate"] if call.query("grant_type") != Some("client_credentials") => None,
        ["oauth", "v1", "generate"] if !account.has_basic(call) => {
            error("400.008.01", "Invalid Authentication passed")
        }
        ["oauth", "v1", "generate"] => {
            Some((200, json!({ "access_token": account.tokens.issue(call, 3599), "expires_in": "3599" })))
        }
        _ if !account.tokens.is_latest(call) => error("404.001.03", "Invalid Access Token"),
        ["mpesa", "stkpushquery", "v1", "query"] => query(account, &call.json()?),
        ["pulltransactions", "v1", "query"] => pull(account, call, &call.json()?),
        _ => None,
    }
}

fn query(account: &Account, body: &Value) -> Answer {
    let (shortcode, timestamp) = (shortcode(account), body["Timestamp"].as_str()?);
    if body["BusinessShortCode"] != shortcode {
        return error("400.002.02", "Bad Request - Invalid BusinessShortCode");
    }
    let password =
        STANDARD.encode(format!("{shortcode}{}{timestamp}", account.credential(Credential::Passkey)));
    if body["Password"] != password || timestamp.len() != 14 {
        return error("500.001.1001", "Wrong credentials");
    }
    let Some(sale) = account.sale(body["CheckoutRequestID"].as_str()?) else {
        return error("400.002.02", "Bad Request - Invalid CheckoutRequestID");
    };
    if sale.state == State::Pending && sale.number % 2 == 0 {
        return error("500.001.1001", "The transaction is being processed");
    }
    let (code, words) = result(sale);
    Some((
        200,
        json!({
            "ResponseCode": "0", "ResponseDescription": "The service request has been accepted successfully",
            "CheckoutRequestID": sale.id, "ResultCode": code.to_string(), "ResultDesc": words,
        }),
    ))
}

fn pull(account: &Account, call: &Call<'_>, body: &Value) -> Answer {
    let bound = |name: &str| Some(body[name].as_str()?.parse::<Timestamp>().ok()? - HOUR * 3);
    let window =
        Window { from: bound("StartDate")?.max(call.now - PULL_REACH), to: bound("EndDate")? + SECOND };
    let offset = if call.fault == Some(Fault::RepeatedPage) {
        0
    } else {
        body["OffSetValue"].as_str()?.parse().ok()?
    };
    let sales = account.collected_in(window).skip(offset).take(account.page_size);
    let rows: Vec<Value> = sales.filter_map(row).collect();
    Some(if !rows.is_empty() && body["ShortCode"] == shortcode(account) {
        (200, json!({ "ResponseCode": "1000", "ResponseMessage": "Success", "Response": [rows] }))
    } else if account.has(Quirk::EmptyIsAnError) {
        (500, json!({ "ResponseMessage": "Failed to retrieve transactions" }))
    } else {
        (
            200,
            json!({ "ResponseCode": "1001", "ResponseMessage": "No records found or Organization Name not available" }),
        )
    })
}

fn row(sale: &Sale) -> Option<Value> {
    Some(json!({
        "transactionId": sale.id, "trxDate": clock(sale.shown_settled_at()?) + "+03:00", "msisdn": sale.phone.parse::<u64>().ok(),
        "sender": "MPESA", "transactiontype": sale.said("c2b-pay-bill-debit"),
        "billreference": sale.reference.as_deref().unwrap_or(""), "amount": amount(sale.money, Major),
    }))
}
